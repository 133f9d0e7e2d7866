"""Turns the concepts of a scheme file, which name their parents, into categories with one path each."""

import collections
import graphlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from classmark import limits, schemes
from classmark.messages.categories import SchemeCategory
from classmark.schemes import SEPARATOR, fold, invalid_scheme

_SEPARATOR_IN_NAME = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"


class SchemeFile(NamedTuple):
    """The scheme that a file holds. It is `closed` to other labels if the file gives ids or parents."""

    categories: list[SchemeCategory]
    closed: bool
    notes: list[str]


@dataclass(eq=False, slots=True)
class Concept:
    """A category as a file gives it. It may have several parents."""

    place: str
    name: str
    id: str = ""
    description: str = ""
    aliases: Sequence[str] = ()
    retired: bool = False
    parents: list["Concept"] = field(default_factory=list)


def choose_language(name: str, available: Iterable[str], wanted: str | None) -> list[str]:
    """Return the language tags to read a file's names in, the best first.

    `wanted` is English by default, and `en` also matches `en-GB`. The tag "" stands for names without a
    language, and comes last. If nothing matches, raise `Invalid`, unless none was asked for and the file has
    only one language.
    """
    tags = list(dict.fromkeys(available))
    asked = (wanted or "en").lower().replace("_", "-")
    fitting = [tag for tag in tags if tag.partition("-")[0] == asked.partition("-")[0]]
    if not fitting and "" not in tags:
        if wanted or len(tags) > 1:
            listed = ", ".join(sorted(tags))
            raise invalid_scheme(f"{name} has no names in {asked}. Choose with --language from {listed}.")
        return tags
    return [*sorted(fitting, key=lambda tag: tag != asked), ""]


def to_scheme(concepts: Sequence[Concept], *, closed: bool, notes: Iterable[str] = ()) -> SchemeFile:
    """Turn concepts into categories, each labelled with its path from the top level.

    A concept with several parents goes under the one nearest the top, and on a tie the one with the lowest
    id. A retired concept is left out, and its children take its place.
    """
    parent: dict[Concept, Concept | None] = {}
    depth: dict[Concept | None, int] = {None: 0}
    for concept in _parents_first(concepts):
        candidates = [
            live for above in concept.parents if (live := parent[above] if above.retired else above)
        ]
        parent[concept] = min(candidates, key=lambda c: (depth[c], _id_order(c.id)), default=None)
        depth[concept] = depth[parent[concept]] + 1
        if depth[concept] > limits.PATH_LEVELS:
            raise invalid_scheme(f"{concept.place} is more than {limits.PATH_LEVELS} levels deep.")

    live_concepts = [concept for concept in parent if not concept.retired]
    namesakes = collections.Counter((parent[concept], fold(concept.name)) for concept in live_concepts)
    labels: dict[Concept, str] = {}
    for concept in live_concepts:
        name = " ".join(_SEPARATOR_IN_NAME if word == ">" else word for word in concept.name.split())
        if concept.id and namesakes[parent[concept], fold(concept.name)] > 1:
            name = f"{name} ({concept.id})"
        labels[concept] = labels[above] + SEPARATOR + name if (above := parent[concept]) else name
        if problem := schemes.label_problem(labels[concept]):
            raise invalid_scheme(f"{concept.place}: {problem}")

    categories = schemes.validated(
        (
            c.place,
            SchemeCategory(label=labels[c], id=c.id, description=c.description, aliases=list(c.aliases)),
        )
        for c in concepts
        if not c.retired
    )
    retired = len(concepts) - len(live_concepts)
    left_out = [f"Retired categories that were left out: {retired:,}."] if retired else []
    return SchemeFile(categories, closed, [*notes, *left_out])


def _parents_first(concepts: Sequence[Concept]) -> list[Concept]:
    try:
        return list(graphlib.TopologicalSorter({c: c.parents for c in concepts}).static_order())
    except graphlib.CycleError as error:
        cycle: list[Concept] = error.args[1]
        path = SEPARATOR.join(concept.name for concept in cycle[:10])
        raise invalid_scheme(f"{cycle[0].place} is in a cycle of parents: {path}.") from None


def _id_order(code: str) -> tuple[int, str]:
    """Return a key by which 9 comes before 10."""
    return len(code) if code.isdigit() else limits.ID_BYTES, code
