"""Gives each group in a plot a colour and a marker shape, and draws the legend."""

import collections
from collections.abc import Iterable

from classmark.figures.elements import Element, element

COLOURS = 10
_OUTLINES = (  # SVG paths around a point, for a radius of r
    "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0",
    "m0 -{t}l{t} {d}h-{w}z",
    "m-{r} -{r}h{d}v{d}h-{d}z",
    "m0 -{t}l{t} {t}l-{t} {t}l-{t} -{t}z",
    "m0 {t}l{t} -{d}h-{w}z",
)


class Marks:
    """The markers of one plot. The 50 largest groups get one of their own, and the rest share one."""

    def __init__(self, groups: Iterable[str | None]) -> None:
        sizes = collections.Counter(groups)
        largest = [group for group, _ in sizes.most_common() if group is not None]
        distinguished = sorted(largest[: COLOURS * len(_OUTLINES)])
        self.numbers = {group: number for number, group in enumerate(distinguished)}
        self._rest = ["smaller groups"] * (len(largest) > len(distinguished)) + ["no group"] * (None in sizes)

    def colour(self, group: str | None) -> str:
        """Return the CSS class of a group's colour."""
        if group in self.numbers:
            return f"colour-{self.numbers[group] % COLOURS}"
        return "colour-rest" if self.numbers else "colour-0"

    def mark(self, group: str | None, x: float, y: float, radius: float, hint: str = "") -> Element:
        """Draw a group's marker at (x, y), with `hint` as its tooltip."""
        number = 0 if group is None else self.numbers.get(group, 0)
        radius = round(radius, 1)  # rounded first, since two arcs make a circle only if d is exactly 2r
        sizes = {"r": radius, "d": 2 * radius, "t": 1.25 * radius, "w": 2.5 * radius}
        outline = _OUTLINES[number // COLOURS].format_map(
            {name: f"{size:.1f}" for name, size in sizes.items()}
        )
        title = [element("title", hint)] if hint else []
        return element(f"path.mark.{self.colour(group)}", title, d=f"M{x:.1f} {y:.1f}{outline}")

    def legend(self) -> list[Element]:
        def entry(group: str | None, name: str) -> Element:
            sample = element("svg", self.mark(group, 7, 7, 5), viewBox="0 0 14 14", aria_hidden="true")
            return element("li", sample, element("bdi", name))

        entries = [entry(group, group) for group in self.numbers]
        rest = [entry(None, ", or ".join(self._rest))] if self._rest else []
        return [element("ul.key", entries, rest)] if entries else []
