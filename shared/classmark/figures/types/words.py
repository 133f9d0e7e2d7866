"""The figures of `words`: frequencies, Zipf's law, contrasts, word pairs and text measures."""

from collections.abc import Iterator
from typing import Any

from classmark.figures.kinds import Axis, Bars, Figure, Link, Panel, Point, Scatter, Table, short_number

_Rows = list[dict[str, Any]]


def figures(result: dict[str, Any]) -> Iterator[Figure]:
    nodes, edges = result["bigrams"]["nodes"], result["bigrams"]["edges"]
    panels = [
        Panel("Words", [(word["word"], word["count"]) for word in result["commonest"]]),
        Panel("Pairs", [(" ".join(edge["words"]), edge["count"]) for edge in edges]),
        Panel(
            "Correlations", [(" + ".join(two["words"]), two["correlation"]) for two in result["correlations"]]
        ),
    ]
    yield Bars(
        "Words and their company",
        "The commonest words and pairs, and the words most often found in the same documents.",
        ("list", "first to last"),
        [panel for panel in panels if panel.bars],
    )
    if result["zipf"]:
        yield _zipf(result["frequencies"], result["zipf"]["slope"], result["zipf"]["intercept"])
    if result["contrast"] and result["contrast"]["words"]:
        yield from _contrast(result["contrast"]["groups"], result["contrast"]["words"])
    yield _network(nodes, edges)
    names = list(next(iter(result["measures"].values()), []))
    yield Table(
        "Text measures",
        "The mean for a document of each group.",
        ["group", *(name.replace("_percent", ", %").replace("_", " ") for name in names)],
        [
            [group, *(short_number(means[name]) for name in names)]
            for group, means in result["measures"].items()
        ],
    )


def _zipf(words: _Rows, slope: float, intercept: float) -> Figure:
    """Plot each word's frequency against its rank, with the fitted line."""
    first, last = (Point(rank, 10**intercept * rank**slope) for rank in (1, words[-1]["rank"]))
    points, next_named = [], 1
    for word in words:
        named = word["rank"] >= next_named
        next_named = 1.7 * word["rank"] if named else next_named
        points.append(Point(word["rank"], word["count"], word["word"] * named, word["word"]))
    return Scatter(
        "Frequency against rank",
        f"The dashed line is Zipf's law, with a slope of {slope:.2f}.",
        points,
        (Axis("Rank", logarithmic=True), Axis("Uses", logarithmic=True)),
        (first, last),
    )


def _contrast(groups: list[str], words: _Rows) -> Iterator[Figure]:
    """Yield the figures that compare the word frequencies of two groups."""
    rates = [rate for word in words for rate in word["rates"] if rate] or [1]
    least, most = min(rates) / 2, max(rates)
    panels, points = [Panel(group, []) for group in groups], []
    for word in words:
        first, second = word["rates"]
        panel = panels[second > first]
        panel.bars.append((word["word"], max(first, second)))
        points.append(Point(max(first, least), max(second, least), word["word"], group=panel.name, radius=5))
    across, down = (Axis(f"Uses in 10,000 words of {group}", logarithmic=True) for group in groups)
    yield Scatter(
        " against ".join(groups),
        "On the dashed line a word is as common in both. One that a group never uses lies at the edge.",
        points,
        (across, down),
        (Point(least, least), Point(most, most)),
    )
    yield Bars(
        "What tells them apart",
        "Most telling first, with its uses in 10,000 words.",
        ("group", "words"),
        panels,
    )


def _network(nodes: _Rows, edges: _Rows) -> Figure:
    """Plot the commonest word pairs as arrows between words."""
    numbers = {node["word"]: number for number, node in enumerate(nodes)}
    most = max((edge["count"] for edge in edges), default=1)
    return Scatter(
        "Words that follow each other",
        "An arrow leads to the next word, and is thicker for a commoner pair.",
        [Point(node["x"], -node["y"], node["word"]) for node in nodes],  # laid out to read downwards
        links=[
            Link(numbers[edge["words"][0]], numbers[edge["words"][1]], edge["count"] / most) for edge in edges
        ],
    )
