"""The figures of `terms`: each group's top terms, and their spellings."""

from collections.abc import Iterator
from typing import Any

from classmark.figures.kinds import Bars, Figure, Panel, Table


def figures(result: dict[str, Any]) -> Iterator[Figure]:
    yield Bars(
        "What marks each group",
        "Its words and phrases by their scores. Each group has its own scale.",
        ("group", "terms"),
        [
            Panel(group, list(zip(terms, result["scores"][group], strict=True)))
            for group, terms in result["groups"].items()
        ],
    )
    yield Table(
        "Spellings",
        "The terms that were written in several ways.",
        ["term", "spellings"],
        [[term, ", ".join(spellings)] for term, spellings in sorted(result["spellings"].items())],
    )
