"""Updates the `rules` setting when categories are renamed, moved or merged, so each keeps its category."""

import contextlib
from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection

from classmark.errors import Invalid
from classmark.messages.projects import Rule
from classmark.schemes import fold
from classmark.server.store import projects
from classmark.server.store.documents import categories
from classmark.server.store.documents.categories import StoredScheme


def follow(rules: Sequence[Rule], before: StoredScheme, after: StoredScheme) -> list[Rule]:
    """Return rules that were written for the scheme `before` as they must read in the scheme `after`."""
    if not rules:
        return []
    labels = {row.seq: folded for folded, rows in after.rows.items() for row in rows}
    return [msgspec.structs.replace(rule, then=_then(rule.then, before, after, labels)) for rule in rules]


def since(db: Connection, project_id: str, rules: Sequence[Rule], last_rename: int) -> list[Rule]:
    """Return `rules` with their labels updated for every category rename after `last_rename`."""
    return follow(rules, categories.as_of(db, project_id, last_rename), categories.load(db, project_id))


def update_restored(db: Connection, project_id: str, last_rename: int) -> None:
    """Bring the rules that a rollback has restored up to date. The caller locks the project."""
    rules = projects.by_id(db, project_id).settings.rules
    if rules and (present := since(db, project_id, rules, last_rename)) != rules:
        projects.follow_scheme(db, project_id, rules=present)


def _then(text: str, before: StoredScheme, after: StoredScheme, labels: dict[int, str]) -> str:
    """Return a rule's `then`, which was `text` in the scheme `before`, as it must read in the scheme `after`.

    `labels` maps the `seq` of each category row in `after` to its folded label.
    """
    old, reached = _resolve(before, text), _resolve(after, text)
    rows = before.rows[fold(old)] if old else []
    if not (old and rows[0].seq in labels):
        return text
    new = after.find(labels[rows[0].seq])
    # Keep the old label of a merged category: it still resolves, and is right again if the merge is undone.
    if before.successor(text) and reached and fold(reached) in {labels.get(row.seq) for row in rows}:
        return text
    if after.rows[fold(new.label)][0].seq != rows[0].seq and after.successor(old) == new.label:
        return old
    return text if reached == new.label and (old == new.label or text == new.id) else new.label


def _resolve(scheme: StoredScheme, text: str) -> str | None:
    with contextlib.suppress(Invalid):  # it is ambiguous, which the next training reports
        return scheme.resolve(text)
    return None
