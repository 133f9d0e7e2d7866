"""Draws a dendrogram, with its leaves' names on the left and its root on the right.

The names and the branches are separate SVGs. The branches' x coordinates are in percent, so they stretch to
fit any screen.
"""

from classmark.figures.elements import Element, element
from classmark.figures.kinds import Dendrogram
from classmark.figures.labels import shorten, width
from classmark.figures.marks import Marks
from classmark.figures.scales import Scale, tick_label

_ROW_PIXELS = 22
_NAME_PIXELS = 400
_MARK_PIXELS = 18
_TOP = 44


def draw(figure: Dendrogram) -> list[Element]:
    """Return the dendrogram's legend and SVG plot."""
    rows = {leaf: _TOP + _ROW_PIXELS * (row + 0.5) for row, leaf in enumerate(figure.order())}
    bottom = _TOP + _ROW_PIXELS * len(rows)
    names = [shorten(leaf.name, _NAME_PIXELS) for leaf in figure.items]
    marks = Marks(leaf.group for leaf in figure.items)
    leaves = element(
        "svg.drawing",
        (element("text", names[leaf], x=_MARK_PIXELS, y=y) for leaf, y in rows.items()),
        (
            marks.mark(figure.items[leaf].group, 7, y, 4.5, figure.items[leaf].name)
            for leaf, y in rows.items()
        ),
        width=max(map(width, names)) + 2 * _MARK_PIXELS,
        height=bottom,
    )
    plot = element(
        "div.dendrogram", leaves, _branches(figure, rows, bottom), role="img", aria_label=figure.title
    )
    return [*marks.legend(), plot]


def _branches(figure: Dendrogram, rows: dict[int, float], bottom: int) -> Element:
    """Draw the branches and their axis. `rows` maps each leaf's number to its y coordinate in pixels."""
    x = Scale([0, max((merge.height for merge in figure.merges), default=0) or 1], 2, 94)
    positions = [(x(0), rows[leaf]) for leaf in range(len(rows))]
    joins = []
    for merge in figure.merges:
        (x1, y1), (x2, y2), merge_x = positions[merge.left], positions[merge.right], x(merge.height)
        joins.append(f"M{x1:.2f} {y1:.1f}H{merge_x:.2f}V{y2:.1f}H{x2:.2f}")
        positions.append((merge_x, (y1 + y2) / 2))
    lines = element(
        "svg",
        (element("path.grid", d=f"M{x(tick):.2f} {_TOP}V{bottom}") for tick in x.ticks()),
        element("path.branch", d="".join(joins)),
        viewBox=f"0 0 100 {bottom}",
        preserveAspectRatio="none",
    )
    return element(
        "svg.drawing",
        element("text.middle", "Distance at which they merge", x="50%", y=10),
        (
            element("text.tick.middle", tick_label(tick), x=f"{x(tick):.2f}%", y=_TOP - 12)
            for tick in x.ticks()
        ),
        lines,
        height=bottom,
    )
