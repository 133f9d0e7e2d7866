"""Changes a project's stored categories: adds, describes and removes them. The caller locks the project.

`renaming` renames and merges them, and `scheme_import` replaces them all.
"""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, update

from classmark import schemes
from classmark.errors import Conflict, Invalid
from classmark.messages.categories import CategoryEdit, SchemeCategory
from classmark.schemes import fold
from classmark.server.store import tables
from classmark.server.store.database import in_clause_slices
from classmark.server.store.documents import categories, category_listing, rename_log
from classmark.server.store.documents.categories import StoredScheme


def register(db: Connection, project_id: str, labels: Iterable[str]) -> dict[str, str]:
    """Map each label to its category's spelling, and store the categories and parents that are new."""
    scheme, given = categories.load(db, project_id), dict.fromkeys(labels)
    known = {label: category.label for label in given if (category := scheme.get(label))}
    if len(known) == len(given):
        return known
    spellings = scheme.spellings()
    spelled = {label: schemes.spell_path(label, spellings) for label in given}
    new = [SchemeCategory(label) for folded, label in spellings.items() if folded not in scheme.rows]
    insert_rows(db, project_id, new, declared=False)
    return spelled


def add(db: Connection, project_id: str, given: CategoryEdit) -> str:
    """Add a category, which stays even without documents. Return its label."""
    scheme = categories.load(db, project_id)
    if (known := scheme.get(given.label)) and fold(known.label) in scheme.declared_labels:
        raise Conflict("category_exists", f"The project has the category {known.label!r} already.")
    label = schemes.validated([("The category", SchemeCategory(given.label))])[-1].label
    register(db, project_id, [label])
    return edit(db, project_id, given)


def edit(db: Connection, project_id: str, given: CategoryEdit) -> str:
    """Change a category's id, description or aliases. Return its label."""
    scheme = categories.load(db, project_id)
    before = scheme.find(given.label)
    changes = {name: value for name, value in msgspec.structs.asdict(given).items() if value is not None}
    edited = msgspec.structs.replace(before, **changes | {"label": before.label})
    after = schemes.validated([("The category", edited)])[-1]
    if after.id and (other := next((c for c in scheme.categories if c.id == after.id and c != before), None)):
        raise Invalid("invalid_categories", f"{other.label!r} has the id {after.id!r} already.")
    store_details(db, project_id, scheme, [after], declared=True)
    return before.label


def remove(db: Connection, project_id: str, label: str) -> int:
    """Remove a category and its descendants, and return how many. Raise Conflict if any has documents."""
    scheme = categories.load(db, project_id)
    top = fold(scheme.find(label).label)
    branch = {folded for folded in scheme.rows if folded == top or folded.startswith(top + schemes.SEPARATOR)}
    for used, size in category_listing.sizes(db, project_id).most_common():
        if fold(used) in branch:
            raise Conflict(
                "category_in_use",
                f"{used!r} still has documents ({size:,}). Relabel them, or merge it into another category.",
            )
    delete_rows(db, project_id, scheme, branch)
    return len(branch)


def apply_setting(db: Connection, project_id: str, setting: Mapping[str, str]) -> dict[str, str]:
    """Store the descriptions of a new `categories` setting, and drop those of the one before.

    Return the setting under present labels.
    """
    scheme = categories.load(db, project_id)
    texts: dict[str, list[str]] = {}
    for name, description in setting.items():
        name = " ".join(name.split())
        if problem := schemes.label_problem(name):
            raise Invalid("invalid_setting", f"In `categories`: {problem}")
        label = scheme.require(name) if scheme.closed else scheme.resolve(name, by_name=False) or name
        texts.setdefault(name if fold(label) == fold(name) else label, []).append(description)
    descriptions = {label: categories.join_descriptions(parts) for label, parts in texts.items()}
    spelled = register(db, project_id, descriptions)

    scheme = categories.load(db, project_id)
    wanted = {spelled[label]: description for label, description in descriptions.items()}
    dropped = dict.fromkeys(scheme.setting().keys() - wanted.keys(), "")
    for texts_by_label, in_setting in ((dropped, False), (wanted, True)):
        described = [
            msgspec.structs.replace(scheme.find(label), description=description)
            for label, description in texts_by_label.items()
        ]
        store_details(db, project_id, scheme, described, in_setting=in_setting)
    return descriptions


def refresh(db: Connection, project_id: str) -> None:
    """After a removal, keep just the categories that are declared or that documents still use."""
    used = category_listing.label_counts(db, project_id)
    register(db, project_id, (label for label, _ in used.most_common()))
    scheme = categories.load(db, project_id)
    needed = schemes.with_ancestors(map(fold, used)) | scheme.declared_labels
    respelled = {
        main.seq: {"label": label}
        for folded, label in {fold(label): label for label, _ in reversed(used.most_common())}.items()
        if (main := scheme.rows[folded][0]).label == scheme.find(label).label
        and main.label not in used
        and schemes.parent_of(main.label) == schemes.parent_of(label)
        and folded not in scheme.declared_labels
    }
    update_rows(db, project_id, respelled)
    delete_rows(db, project_id, scheme, scheme.rows.keys() - needed)


def store_details(
    db: Connection, project_id: str, scheme: StoredScheme, changed: Iterable[SchemeCategory], **flags: bool
) -> None:
    """Write the id, description and aliases of categories that exist, and set `flags` on their rows."""
    changes: dict[int, dict[str, Any]] = {}
    for after in changed:
        before, (main, *merged) = scheme.find(after.label), scheme.rows[fold(after.label)]
        if before == after and all(
            getattr(row, f) == on for row in (main, *merged) for f, on in flags.items()
        ):
            continue
        old, new = _details(before), _details(after)
        different = {name: value for name, value in new.items() if value != old[name]}
        cleared = {name: _details(SchemeCategory(""))[name] for name in different}
        for row, values in [(main, different | flags), *((row, cleared | flags) for row in merged)]:
            if any(getattr(row, name) != value for name, value in values.items()):
                changes[row.seq] = values
    update_rows(db, project_id, changes)


def insert_rows(db: Connection, project_id: str, new: Iterable[SchemeCategory], *, declared: bool) -> None:
    """Store categories that the project does not have."""
    shared = {
        "project_id": project_id,
        "last_rename": rename_log.last_rename(db, project_id),
        "declared": declared,
    }
    for part in in_clause_slices(new):
        rows = [shared | {"label": category.label} | _details(category) for category in part]
        db.execute(insert(tables.categories), rows)
        mark_scheme_changed(db, project_id)


def update_rows(db: Connection, project_id: str, changes: Mapping[int, Mapping[str, Any]]) -> None:
    """Set columns of the rows of `categories`, by their `seq`."""
    by_columns: dict[frozenset[str], list[dict[str, Any]]] = {}
    for seq, values in changes.items():
        by_columns.setdefault(frozenset(values), []).append({**values, "row": seq})
    for rows in by_columns.values():
        db.execute(update(tables.categories).where(tables.categories.c.seq == bindparam("row")), rows)
        mark_scheme_changed(db, project_id)


def delete_rows(db: Connection, project_id: str, scheme: StoredScheme, folded: Iterable[str]) -> None:
    """Delete the categories that have these folded labels."""
    for part in in_clause_slices(row.seq for label in folded for row in scheme.rows[label]):
        db.execute(delete(tables.categories).where(tables.categories.c.seq.in_(part)))
        mark_scheme_changed(db, project_id)


def mark_scheme_changed(db: Connection, project_id: str, **columns: Any) -> None:
    """Invalidate every process's cached copy of the scheme, and set `columns` of the project's row.

    The new `scheme_token` is random, since a counter would repeat a value after a transaction is rolled back.
    """
    mine = update(tables.projects).where(tables.projects.c.id == project_id)
    db.execute(mine.values(scheme_token=secrets.token_hex(8), **columns))


def _details(category: SchemeCategory) -> dict[str, Any]:
    aliases = msgspec.json.encode(category.aliases).decode()
    return {"id": category.id, "description": category.description, "aliases": aliases}
