"""The kinds of figure. Their texts are plain, and may be anything that a document holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class _Titled:
    title: str
    explanation: str


@dataclass(frozen=True)
class Table(_Titled):
    columns: Sequence[str]
    items: Sequence[Sequence[str]]


class Panel(NamedTuple):
    name: str
    bars: list[tuple[str, float | None]]


@dataclass(frozen=True)
class Bars(_Titled):
    columns: tuple[str, str]  # what a panel is, and what its bars are
    items: Sequence[Panel]


class Axis(NamedTuple):
    name: str
    logarithmic: bool = False


class Point(NamedTuple):
    x: float
    y: float
    label: str = ""  # written beside it, if there is room once the earlier points have theirs
    hint: str = ""  # shown on hovering
    group: str | None = None
    radius: float = 4


class Link(NamedTuple):
    start: int
    end: int
    strength: float  # up to 1


@dataclass(frozen=True)
class Scatter(_Titled):
    """Without axes it is a map, where only nearness means something; with links, a network."""

    items: Sequence[Point]
    axes: tuple[Axis, Axis] | None = None
    guide: tuple[Point, Point] | None = None  # the ends of a line to compare with
    links: Sequence[Link] = ()
    names_groups: bool = False  # each where it is densest


class Leaf(NamedTuple):
    name: str
    group: str | None = None


class Merge(NamedTuple):
    """Of n leaves, leaf i is number i and merge i is number n + i."""

    left: int
    right: int
    height: float


@dataclass(frozen=True)
class Dendrogram(_Titled):
    items: Sequence[Leaf]
    merges: Sequence[Merge]

    def order(self) -> list[int]:
        """The leaves from top to bottom, so that no branches cross."""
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
    """Three digits, or all of a whole part that has more."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
