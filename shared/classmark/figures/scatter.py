"""Draws scatter plots, maps and networks."""

import math
from collections.abc import Iterator, Sequence

from classmark.figures.elements import Element, element, scrolling
from classmark.figures.kinds import Axis, Link, Point, Scatter
from classmark.figures.labels import Box, find_room, shorten
from classmark.figures.marks import Marks
from classmark.figures.scales import Scale, tick_label

WIDTH = 960
_LABEL_PIXELS = 230
_NEIGHBOURHOOD_PIXELS = 40


def draw(figure: Scatter) -> list[Element]:
    """Return the SVG plot and its legend."""
    labels = sum(bool(point.label) for point in figure.items)
    height = 680 if figure.names_groups else min(1200, 460 + 4 * labels)
    frame = Box(76, 1, WIDTH - 1, height - 50) if figure.axes else Box(1, 1, WIDTH - 1, height - 1)
    inset = 18 + max(point.radius for point in figure.items)
    across, down = figure.axes or (Axis(""), Axis(""))
    xs, ys = [point.x for point in figure.items], [point.y for point in figure.items]
    x = Scale(xs, frame.left + 2 * inset, frame.right - 2 * inset, across.logarithmic)
    y = Scale(ys, frame.bottom - inset, frame.top + inset, down.logarithmic)
    points = [point._replace(x=x(point.x), y=y(point.y)) for point in figure.items]
    marks = Marks(point.group for point in points)
    back_to_front = sorted(points, key=lambda point: (point.group in marks.numbers, -point.radius))
    ends = [(x(end.x), y(end.y)) for end in figure.guide or ()]
    plot = element(
        "svg.drawing",
        _rectangle("frame", frame),
        _axes(frame, x, y, across.name, down.name) if figure.axes else [],
        [_clipped(frame, _line("guide", *ends))] if ends else [],
        (_arrow(points[start], points[end], strength) for start, end, strength in figure.links),
        (marks.mark(one.group, one.x, one.y, one.radius, one.hint or one.label) for one in back_to_front),
        _labels(list(_group_labels(points, marks)) if figure.names_groups else points, figure.links, frame),
        viewBox=f"0 0 {WIDTH} {height}",
        role="img",
        aria_label=figure.title,
    )
    return [scrolling(figure.title, plot), *marks.legend()]


def _line(css_class: str, start: Sequence[float], end: Sequence[float]) -> Element:
    return element(f"line.{css_class}", x1=start[0], y1=start[1], x2=end[0], y2=end[1])


def _rectangle(css_class: str, box: Box) -> Element:
    return element(
        f"rect.{css_class}", x=box.left, y=box.top, width=box.right - box.left, height=box.bottom - box.top
    )


def _arrow(start: Point, end: Point, strength: float) -> Element:
    tip, half = math.dist(start[:2], end[:2]) - end.radius, 0.5 + 1.5 * strength
    neck, barb = tip - 8, half + 3
    corners = [(0, half), (neck, half), (neck, barb), (tip, 0), (neck, -barb), (neck, -half), (0, -half)]
    angle = math.degrees(math.atan2(end.y - start.y, end.x - start.x))
    return element(
        "path.link",
        d="M" + " ".join(f"{along:.1f} {aside:.1f}" for along, aside in corners),
        transform=f"translate({start.x:.1f} {start.y:.1f}) rotate({angle:.1f})",
    )


def _clipped(frame: Box, content: Element) -> Element:
    size = {"width": frame.right - frame.left, "height": frame.bottom - frame.top}
    view = f"{frame.left} {frame.top} {size['width']} {size['height']}"
    return element("svg", content, x=frame.left, y=frame.top, viewBox=view, **size)


def _axes(frame: Box, x: Scale, y: Scale, across: str, down: str) -> Iterator[Element]:
    for tick in x.ticks():
        yield _line("grid", (x(tick), frame.top), (x(tick), frame.bottom))
        yield element("text.tick.middle", tick_label(tick), x=x(tick), y=frame.bottom + 14)
    for tick in y.ticks():
        yield _line("grid", (frame.left, y(tick)), (frame.right, y(tick)))
        yield element("text.tick.end", tick_label(tick), x=frame.left - 6, y=y(tick))
    middle = (frame.left + frame.right) / 2
    yield element("text.middle", shorten(across, frame.right - frame.left), x=middle, y=frame.bottom + 38)
    upright = f"translate(9 {frame.bottom / 2}) rotate(-90)"
    yield element("text.middle", shorten(down, frame.bottom), transform=upright)


def _labels(points: Sequence[Point], links: Sequence[Link], frame: Box) -> list[Element]:
    """Place labels clear of points, arrows and each other. A label with no room is left out."""
    taken = [Box.around(point.x, point.y, point.radius, point.radius) for point in points if point.radius]
    for start, end in ((points[link.start], points[link.end]) for link in links):
        for share in (0.25, 0.5, 0.75):
            taken.append(
                Box.around(start.x + share * (end.x - start.x), start.y + share * (end.y - start.y), 2, 2)
            )
    leaders, labels = [], []
    for point in (point for point in points if point.label):
        text = shorten(point.label, _LABEL_PIXELS)
        if box := find_room(text, point.x, point.y, point.radius, frame, taken):
            edge = box.nearest(point.x, point.y)
            if math.dist(edge, point[:2]) > point.radius + 9:
                leaders.append(_line("leader", point[:2], edge))
            # Drawn from the side that faces its point, since a narrower font leaves part of the box empty.
            side, x = "middle", (box.left + box.right) / 2
            if not box.left < point.x < box.right:
                side, x = ("start", box.left + 1) if point.x <= box.left else ("end", box.right - 1)
            if not point.radius:  # a group's name, which needs a background since it covers points
                side, x = "middle", (box.left + box.right) / 2
                labels.append(_rectangle("plate", box))
            labels.append(element(f"text.label.{side}", text, x=x, y=(box.top + box.bottom) / 2))
    return leaders + labels


def _group_labels(points: Sequence[Point], marks: Marks) -> Iterator[Point]:
    """Yield a label for each group, at the centre of its densest neighbourhood."""
    for group in marks.numbers:
        members = [point[:2] for point in points if point.group == group][:200]
        neighbourhoods = (
            [other for other in members if math.dist(member, other) < _NEIGHBOURHOOD_PIXELS]
            for member in members
        )
        densest = max(neighbourhoods, key=len)
        x, y = (sum(values) / len(densest) for values in zip(*densest, strict=True))
        yield Point(x, y, group, radius=0)
