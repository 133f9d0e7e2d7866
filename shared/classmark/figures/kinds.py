"""The four kinds of figure, as plain data. Their texts are unescaped and may come from documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class _Titled:
    title: str
    explanation: str


@dataclass(frozen=True)
class Table(_Titled):
    """A table of strings; `items` are its rows."""

    columns: Sequence[str]
    items: Sequence[Sequence[str]]


class Panel(NamedTuple):
    """One named bar chart, as (label, value) pairs."""

    name: str
    bars: list[tuple[str, float | None]]


@dataclass(frozen=True)
class Bars(_Titled):
    """Several bar charts side by side."""

    columns: tuple[str, str]  # the terminal's headings for a panel's name and for its bars
    items: Sequence[Panel]


class Axis(NamedTuple):
    """The name and scale of a scatter plot's axis."""

    name: str
    logarithmic: bool = False


class Point(NamedTuple):
    """A point in a scatter plot."""

    x: float
    y: float
    label: str = ""  # written beside the point if there is room; earlier points' labels are placed first
    hint: str = ""  # shown on hovering
    group: str | None = None
    radius: float = 4


class Link(NamedTuple):
    """An arrow between two points, which are given by their indexes."""

    start: int
    end: int
    strength: float  # up to 1


@dataclass(frozen=True)
class Scatter(_Titled):
    """A scatter plot. Without axes it is drawn as a map, and with links as a network."""

    items: Sequence[Point]
    axes: tuple[Axis, Axis] | None = None
    guide: tuple[Point, Point] | None = None  # the two ends of a dashed reference line
    links: Sequence[Link] = ()
    names_groups: bool = False  # write each group's name where its points are densest


class Leaf(NamedTuple):
    """A dendrogram's leaf, which is coloured by its group."""

    name: str
    group: str | None = None


class Merge(NamedTuple):
    """The joining of two branches, which `left` and `right` give by number.

    With n leaves, leaf i has the number i and merge i has n + i, as in SciPy's linkage matrix.
    """

    left: int
    right: int
    height: float


@dataclass(frozen=True)
class Dendrogram(_Titled):
    """A tree of merges; `items` are its leaves."""

    items: Sequence[Leaf]
    merges: Sequence[Merge]

    def order(self) -> list[int]:
        """Return the leaves' numbers from top to bottom, so that no branches cross."""
        leaves, order = len(self.items), []
        waiting = [leaves + len(self.merges) - 1]
        while waiting:
            if (node := waiting.pop()) < leaves:
                order.append(node)
            else:
                waiting += self.merges[node - leaves].right, self.merges[node - leaves].left
        return order


Figure = Table | Bars | Scatter | Dendrogram


def short_number(value: float | None) -> str:
    """Format a number with three significant digits, or as a whole number from 100 up."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
