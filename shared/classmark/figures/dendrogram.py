"""Draws a dendrogram, with its leaves' names on the left and its root on the right."""

from classmark.figures.elements import Element, element, scrolling
from classmark.figures.kinds import Dendrogram, short_number
from classmark.figures.labels import shorten, width
from classmark.figures.marks import Marks
from classmark.figures.scales import Scale
from classmark.figures.scatter import WIDTH

_ROW_PIXELS = 22
_NAME_PIXELS = 400
_TOP = 44


def draw(figure: Dendrogram) -> list[Element]:
    """Return the dendrogram's legend and SVG plot."""
    names = [shorten(leaf.name, _NAME_PIXELS) for leaf in figure.items]
    left, bottom = max(map(width, names)) + 24, _TOP + _ROW_PIXELS * len(names)
    x = Scale([0, max((merge.height for merge in figure.merges), default=0) or 1], left, WIDTH - 20)
    rows = {leaf: _TOP + _ROW_PIXELS * (row + 0.5) for row, leaf in enumerate(figure.order())}
    positions = [(left, rows[leaf]) for leaf in range(len(names))]
    branches = []
    for merge in figure.merges:
        (x1, y1), (x2, y2), merge_x = positions[merge.left], positions[merge.right], x(merge.height)
        branches.append(f"M{x1:.1f} {y1:.1f}H{merge_x:.1f}V{y2:.1f}H{x2:.1f}")
        positions.append((merge_x, (y1 + y2) / 2))
    marks = Marks(leaf.group for leaf in figure.items)
    plot = element(
        "svg.drawing",
        element("text.middle", "Distance at which they merge", x=(left + WIDTH) / 2, y=10),
        (element("text.tick.middle", short_number(tick), x=x(tick), y=_TOP - 12) for tick in x.ticks()),
        (element("path.grid", d=f"M{x(tick):.1f} {_TOP}V{bottom}") for tick in x.ticks()),
        element("path.branch", d="".join(branches)),
        (element("text.end", names[leaf], x=left - 12, y=y) for leaf, y in rows.items()),
        (
            marks.mark(figure.items[leaf].group, left, y, 4.5, figure.items[leaf].name)
            for leaf, y in rows.items()
        ),
        viewBox=f"0 0 {WIDTH} {bottom}",
        role="img",
        aria_label=figure.title,
    )
    return [*marks.legend(), scrolling(figure.title, plot)]
