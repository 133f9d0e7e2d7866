"""Maps data values to pixels, and chooses the ticks of an axis."""

import math
from collections.abc import Iterable


class Scale:
    """A linear or logarithmic mapping from the range of `values` to the pixels from `start` to `end`."""

    def __init__(self, values: Iterable[float], start: float, end: float, logarithmic: bool = False) -> None:
        self.start, self.end, self.logarithmic = start, end, logarithmic
        transformed = [self._transform(value) for value in values]
        self.low, self.high = min(transformed), max(transformed)
        if self.low == self.high:
            self.low, self.high = self.low - 0.5, self.high + 0.5

    def __call__(self, value: float) -> float:
        share = (self._transform(value) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[float]:
        """Return round values within the range, to label the axis with."""
        span = self.high - self.low
        if self.logarithmic:
            factors = (1,) if span > 3 else (1, 2, 5) if span > 0.9 else range(1, 10)
            powers = range(math.floor(self.low), math.ceil(self.high) + 1)
            candidates = [factor * 10.0**power for power in powers for factor in factors]
            return [value for value in candidates if self.low <= math.log10(value) <= self.high]
        unit = 10.0 ** math.floor(math.log10(span / 7))
        step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 7.01)
        return [step * at for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def _transform(self, value: float) -> float:
        return math.log10(value) if self.logarithmic else value


def tick_label(tick: float) -> str:
    """Format a tick with all its digits, so that neighbours such as 100 and 100.2 differ."""
    return f"{tick:,.10g}"
