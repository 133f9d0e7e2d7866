"""The figures of `topics`: the topics, their words, their map and recommendations."""

from collections.abc import Iterator
from typing import Any

from classmark.figures.kinds import Bars, Figure, Panel, Point, Scatter, Table, short_number
from classmark.figures.labels import shorten

_DOCUMENTS = 3
_GROUPS = 2
_TITLE_PIXELS = 260


def figures(result: dict[str, Any]) -> Iterator[Figure]:
    topics = {f"{number}. {topic['name']}": topic for number, topic in enumerate(result["topics"], 1)}
    if not topics:
        return
    titles = result["titles"]
    compared = any(topic.get("difference") for topic in topics.values())
    yield Table(
        "Topics",
        f"Coherence (NPMI) is {result['coherence']:.2f}; "
        f"{result['diversity']:.0%} of their leading words are distinct.",
        ["topic", "share", "coherence", "groups", "related documents"]
        + ["Jensen–Shannon", "rank overlap"] * compared,
        [_row(name, topic, titles, compared) for name, topic in topics.items()],
    )
    yield Bars(
        "Their words",
        "Each word's probability in its topic, in percent.",
        ("topic", "words"),
        [
            Panel(
                name,
                [
                    (word["word"], word["probability"] and 100 * word["probability"])
                    for word in topic["words"]
                ],
            )
            for name, topic in topics.items()
        ],
    )
    largest = max((topic["share"] for topic in topics.values()), default=0) or 1
    yield Scatter(
        "Map of the topics",
        "Near topics use similar words. A circle's area is the topic's share of the documents.",
        [
            Point(topic["x"], topic["y"], name, radius=max(3, 20 * (topic["share"] / largest) ** 0.5))
            for name, topic in topics.items()
        ],
    )
    yield Table(
        "Recommendations",
        "The documents with the most similar mix of topics.",
        ["for", "document", "title", "score"],
        [
            [document, other["id"], titles.get(other["id"], ""), f"{other['score']:.2f}"]
            for document, others in result.get("recommendations", {}).items()
            for other in others
        ],
    )


def _row(name: str, topic: dict[str, Any], titles: dict[str, str], compared: bool) -> list[str]:
    groups = sorted(topic["groups"].items(), key=lambda item: -item[1])[:_GROUPS]
    difference = topic.get("difference") or {}
    return [
        name,
        f"{topic['share']:.1%}",
        f"{topic['coherence']:.2f}",
        "; ".join(f"{share:.0%} of {group}" for group, share in groups if share >= 0.005),
        "; ".join(shorten(titles.get(one, one), _TITLE_PIXELS) for one in topic["documents"][:_DOCUMENTS]),
        *(
            short_number(difference.get(measure))
            for measure in ("jensen_shannon", "rank_overlap")
            if compared
        ),
    ]
