"""Lists and searches a project's categories, and counts their documents."""

import bisect
import collections

from sqlalchemy import Connection, func, select

from classmark import schemes
from classmark.messages.categories import Categories, Category, CategoryFilter
from classmark.schemes import fold
from classmark.server.store.documents.categories import RankedCategory, StoredScheme, load
from classmark.server.store.documents.rename_log import RenameLog, unpack
from classmark.server.store.tables import documents, projects


def in_use(db: Connection, project_id: str) -> list[Category]:
    """List the categories that are declared or have documents, with their parents, commonest first."""
    scheme = load(db, project_id)
    return [one.describe(scheme) for one in _rank(db, project_id, scheme)]


def page(db: Connection, project_id: str, wanted: CategoryFilter) -> Categories:
    """Return one page of the categories in use: the commonest first, and on a tie the oldest.

    A search puts the closest names first.
    """
    scheme = load(db, project_id)
    revision = db.scalar(select(projects.c.revision).where(projects.c.id == project_id))
    ranked_at, ranked = scheme.ranking
    if ranked_at != revision:  # counting takes too long to repeat for each letter of a search
        ranked = _rank(db, project_id, scheme)
        scheme.ranking = revision, ranked
    if wanted.parent is not None:
        parent = fold(wanted.parent) or None
        ranked = [one for one in ranked if schemes.parent_of(one.folded) == parent]
    if phrase := fold(wanted.search):
        texts = scheme.search_texts
        for word in phrase.split():
            ranked = [one for one in ranked if word in texts[one.folded]]
        ranked = sorted(ranked, key=lambda one: one.position(phrase))
    start = 0
    if wanted.after:
        distance, size, seq = map(int, wanted.after.split("-"))
        start = bisect.bisect_right(ranked, (distance, -size, seq), key=lambda one: one.position(phrase))
    listed, has_more = ranked[start : start + wanted.limit], start + wanted.limit < len(ranked)
    return Categories(
        [one.describe(scheme) for one in listed],
        total=len(ranked),
        next="-".join(str(abs(part)) for part in listed[-1].position(phrase)) if has_more else None,
        closed=scheme.closed,
    )


def _rank(db: Connection, project_id: str, scheme: StoredScheme) -> list[RankedCategory]:
    counts = collections.Counter[str]()
    for label, count in label_counts(db, project_id).items():
        counts[fold(label)] += count
    shown = (scheme.declared_labels | schemes.with_ancestors(counts)) & scheme.rows.keys()
    children = collections.Counter(map(schemes.parent_of, shown))
    ranked = (
        RankedCategory(folded, category, counts.get(folded, 0), children.get(folded, 0), rows[0].seq)
        for (folded, rows), category in zip(scheme.rows.items(), scheme.categories, strict=True)
        if folded in shown
    )
    return sorted(ranked, key=lambda one: (-one.documents, one.seq))


def sizes(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents of each category."""
    scheme, counts = load(db, project_id), collections.Counter[str]()
    for label, count in label_counts(db, project_id).items():
        counts[category.label if (category := scheme.get(label)) else label] += count
    return counts


def label_sets(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents that have each combination of labels, keyed by the labels as a JSON list."""
    given = documents.c["labels", "last_rename"]
    groups = select(*given, func.count().label("size")).where(
        documents.c.project_id == project_id, documents.c.current
    )
    log, counts = RenameLog(db, project_id), collections.Counter[str]()
    for row in db.execute(groups.group_by(*given)):
        counts[log.apply(row.labels, row.last_rename)] += row.size
    return counts


def label_counts(db: Connection, project_id: str) -> collections.Counter[str]:
    """Count the documents that have each label, as they spell it."""
    counts: collections.Counter[str] = collections.Counter()
    for labels, count in label_sets(db, project_id).items():
        for label in unpack(labels):
            counts[label] += count
    return counts
