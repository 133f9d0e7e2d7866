"""Replaces a project's scheme by an imported one, and carries its documents over."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection

from classmark import schemes
from classmark.errors import Invalid
from classmark.messages.categories import ImportedScheme, SchemeCategory
from classmark.schemes import Scheme, fold
from classmark.server.store import projects
from classmark.server.store.documents import (
    categories,
    category_edits,
    category_listing,
    rename_log,
    renaming,
)
from classmark.server.store.documents.categories import StoredScheme


def import_scheme(
    db: Connection, project_id: str, given: Sequence[SchemeCategory], *, closed: bool
) -> ImportedScheme:
    """Make these categories the project's scheme. A `closed` one refuses other labels.

    A category that the project has already keeps its documents, even under a new label. One that the
    scheme lacks is removed, unless it has documents.
    """
    numbered = ((f"category {number}", category) for number, category in enumerate(given, 1))
    new = Scheme(schemes.validated(numbered), closed)
    categories.load(db, project_id)  # into the cache, before the lock
    if not projects.lock(db, project_id).capabilities.uses_labels:
        raise Invalid("invalid_categories", "Only a categories project has a scheme.")
    old, label_sets = categories.load(db, project_id), category_listing.label_sets(db, project_id)
    used = {fold(label) for labels in label_sets for label in rename_log.unpack(labels)}
    matches = _matches(old, new, used)
    unmatched = old.rows.keys() - map(fold, matches)
    removed = unmatched - schemes.with_ancestors(unmatched & used)
    category_edits.delete_rows(db, project_id, old, removed)

    notes = []
    if moves := {before: after for before, after in matches.items() if before != after}:
        batch = renaming.log_rename(db, project_id, moves, label_sets).batch
        before, after = next(iter(moves.items()))
        notes.append(
            f"Categories that took the scheme's label, as batch {batch}: {len(moves):,}, "
            f"such as {before!r}, now {after!r}."
        )
    if outside := sorted(old.find(folded).label for folded in unmatched & used):
        notes.append(
            f"Categories outside the scheme that stay for their documents: {len(outside):,}, "
            f"such as {outside[0]!r}. Rename them to merge them into it."
        )
    category_edits.register(db, project_id, schemes.with_ancestors(outside))
    created = _update_known(db, project_id, new)
    projects.follow_scheme(db, project_id)
    # The new rows go last, so that nothing reads them back while the lock is held.
    category_edits.insert_rows(db, project_id, created, declared=True)
    category_edits.mark_scheme_changed(db, project_id, scheme_closed=closed)
    return ImportedScheme(
        categories=len(new.categories),
        created=len(created),
        renamed=len(moves),
        removed=len(removed),
        closed=closed,
        notes=notes,
    )


def _matches(old: StoredScheme, new: Scheme, used: set[str]) -> dict[str, str]:
    """Map the project's labels to those of the same categories in the new scheme.

    They match by id or by path. A leaf category that has documents (it is in `used`) and no id may also match
    by name or alias.
    """
    by_id = _matches_by_id(old, new, used)
    parents = {schemes.parent_of(folded) for folded in old.rows}
    matches = {}
    for category in old.categories:
        folded = fold(category.label)
        if same := by_id.get(category.label) or new.get(category.label):
            matches[category.label] = same.label
        elif folded in used and folded not in parents and not category.id:
            try:
                if label := new.resolve(category.label):
                    matches[category.label] = label
            except Invalid as error:
                cause = error.detail.removesuffix(" Give its path or id.")
                raise Invalid(error.code, f"{cause} Stored documents have it, so rename it first.") from None
    return matches


def _matches_by_id(old: StoredScheme, new: Scheme, used: set[str]) -> dict[str, SchemeCategory]:
    """Map the project's labels to the new categories that have their ids, where the id can be trusted.

    A URI always can. A plain id may be just a row number, so it is used only if neither category's path is in
    the other scheme. Raise `Invalid` if most plain ids now belong to categories with other names.
    """
    by_id = {category.id: category for category in new.categories if category.id}
    matches, plain = {}, []
    for category in old.categories:
        if not (same := by_id.get(category.id or "")):
            continue
        is_uri = "://" in (same.id or "")
        if is_uri or not (new.get(category.label) or old.get(same.label)):
            matches[category.label] = same
        if not is_uri:
            plain.append(category.label)

    def is_other(label: str) -> bool:
        return label in matches and schemes.name_of(fold(label)) != schemes.name_of(
            fold(matches[label].label)
        )

    with_documents = [label for label in plain if fold(label) in used]
    if all(2 * sum(map(is_other, labels)) > len(labels) for labels in (plain, with_documents)):
        label = next(filter(is_other, with_documents))
        raise Invalid(
            "invalid_categories",
            f"Most ids name other categories than before, so documents would move: {matches[label].id!r} "
            f"was {label!r}, and is {matches[label].label!r}. If these are the same categories, rename them "
            "first. Otherwise give the new ones other ids.",
        )
    return matches


def _update_known(db: Connection, project_id: str, new: Scheme) -> list[SchemeCategory]:
    """Write the details of the categories that the project has already. Return the others."""
    stored = categories.load(db, project_id)
    known, created = [], []
    for category in new.categories:
        if before := stored.get(category.label):
            known.append(
                msgspec.structs.replace(category, description=category.description or before.description)
            )
        else:
            created.append(category)
    taken = {category.id for category in new.categories}
    others = [
        msgspec.structs.replace(category, id=None) if category.id in taken else category
        for category in stored.categories
        if not new.get(category.label)
    ]
    category_edits.store_details(db, project_id, stored, known, declared=True)
    category_edits.store_details(db, project_id, stored, others, declared=False)
    return created
