"""Labels that differ only in case or spacing are one category, spelled as it was first given."""

import collections
import unicodedata
from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection, delete, func, select

from classmark.messages.validation import tidy_label
from classmark.server.store.database import slices, upsert
from classmark.server.store.tables import categories, documents


def fold(label: str) -> str:
    return unicodedata.normalize("NFC", tidy_label(label).casefold())


def pack(labels: Iterable[str]) -> str:
    return msgspec.json.encode(sorted(set(labels))).decode()


def unpack(labels: str) -> list[str]:
    return msgspec.json.decode(labels, type=list[str])


def respelled(labels: str, spelled: dict[str, str]) -> str:
    """Packed labels, each replaced by what `spelled` has under its folded form."""
    return pack(spelled.get(fold(label), label) for label in unpack(labels))


def spellings(db: Connection, project_id: str) -> dict[str, str]:
    known = select(categories.c.folded, categories.c.label).where(categories.c.project_id == project_id)
    return {folded: label for folded, label in db.execute(known)}  # noqa: C416 (a result is no mapping)


def register(db: Connection, project_id: str, labels: Iterable[str]) -> dict[str, str]:
    """Map each label to its category's spelling. The caller holds the project's lock."""
    known = spellings(db, project_id)
    before = set(known)
    spelled = {label: known.setdefault(fold(label), label) for label in dict.fromkeys(labels)}
    respell(db, project_id, [known[folded] for folded in known.keys() - before])
    return spelled


def respell(db: Connection, project_id: str, labels: Iterable[str]) -> None:
    if rows := [{"project_id": project_id, "folded": fold(label), "label": label} for label in labels]:
        new = upsert(db, categories)
        db.execute(
            new.on_conflict_do_update(
                index_elements=["project_id", "folded"], set_={"label": new.excluded.label}
            ),
            rows,
        )


def sizes(db: Connection, project_id: str) -> collections.Counter[str]:
    spelled, counts = spellings(db, project_id), collections.Counter[str]()
    for label, count in _used(db, project_id).items():
        counts[spelled.get(fold(label), label)] += count
    return counts


def _used(db: Connection, project_id: str) -> collections.Counter[str]:
    groups = (
        select(documents.c.labels, func.count())
        .where(documents.c.project_id == project_id, documents.c.current)
        .group_by(documents.c.labels)
    )
    counts: collections.Counter[str] = collections.Counter()
    for labels, count in db.execute(groups):
        counts.update(dict.fromkeys(unpack(labels), count))
    return counts


def refresh(db: Connection, project_id: str) -> None:
    """After a removal, keep just the spellings that documents still use."""
    used = _used(db, project_id)
    for unused in slices(spellings(db, project_id).keys() - {fold(label) for label in used}):
        db.execute(
            delete(categories).where(categories.c.project_id == project_id, categories.c.folded.in_(unused))
        )
    respell(db, project_id, {fold(label): label for label, _ in reversed(used.most_common())}.values())
