"""The figures of `tree`: a dendrogram."""

from collections.abc import Iterator
from typing import Any

from classmark.figures.kinds import Dendrogram, Figure, Leaf, Merge


def figures(result: dict[str, Any]) -> Iterator[Figure]:
    yield Dendrogram(
        "Tree",
        "The nearer to their names two branches join, the more alike they are.",
        [
            Leaf(leaf["name"], leaf["group"]) if "id" in leaf else Leaf(f"{leaf['name']} ({leaf['size']:,})")
            for leaf in result["leaves"]
        ],
        [Merge(merge["left"], merge["right"], merge["height"]) for merge in result["merges"]],
    )
