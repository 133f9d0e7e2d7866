"""The `tree` analysis: a dendrogram of a corpus's groups, or of its documents."""

from typing import Any, Literal, NamedTuple

import numpy as np

from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.document_vectors import CorpusSpace
from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.contract import EngineError
from classmark_engine.text.sampling import even_sample

_DEFAULT_LEAVES = {"groups": 200, "documents": 60}
_GROUP_SAMPLE = 500  # the most documents that are averaged to give a group's vector


class Leaves(NamedTuple):
    """The leaves of a dendrogram: as the result describes them, and as vectors."""

    described: list[dict[str, Any]]
    vectors: Floats
    notes: list[str]


def run(
    corpus: Corpus,
    *,
    of: Literal["groups", "documents"] | None = None,
    linkage: str = "ward",
    count: int | None = None,
) -> dict[str, Any]:
    """Return up to `count` leaves, and the merges that join them under `linkage`."""
    method = lookup.find("clusters.methods", linkage)
    if not hasattr(method, "tree"):
        raise EngineError(f"`{linkage}` builds no tree. Choose an agglomerative method, such as `ward`.")
    grouped = len(corpus.members()) > 1
    if of == "groups" and not grouped:
        raise EngineError("A tree of groups takes two categories or clusters. Ask for one of documents.")
    of = of or ("groups" if grouped else "documents")
    leaves = (_groups if of == "groups" else _documents)(
        corpus, CorpusSpace(corpus), count or _DEFAULT_LEAVES[of]
    )
    merges = [
        {"left": int(left), "right": int(right), "height": round(height, 4)}
        for left, right, height in method.tree(
            leaves.vectors, np.ones(len(leaves.vectors), np.float32)
        ).tolist()
    ]
    return {"leaves": leaves.described, "merges": merges, "notes": leaves.notes}


def _documents(corpus: Corpus, space: CorpusSpace, most: int) -> Leaves:
    rows, notes = space.sample(most)
    described = [
        {"id": corpus.ids[row], "name": corpus.title(row), "size": 1, "group": space.group(row)}
        for row in rows
    ]
    return Leaves(described, space.vectors(rows), notes)


def _groups(corpus: Corpus, space: CorpusSpace, most: int) -> Leaves:
    """Make a leaf of each of the largest groups. A document with several categories counts in each."""
    members = corpus.members()
    names = list(members)[:most]
    centres = np.array(
        [space.vectors(even_sample(members[name], _GROUP_SAMPLE)).mean(axis=0) for name in names]
    )
    notes = [f"Shows the {most:,} largest of {len(members):,} groups."] if len(members) > most else []
    described = [{"name": name, "size": len(members[name]), "group": name} for name in names]
    return Leaves(described, unit_rows(centres), notes)
