"""Where a chart's marks go, in percent of its area, so that text keeps its size on any screen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import NamedTuple

from burnish.report.sections import LineChart

SHADES = 5  # as in style.css


def known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float | None], *, format: str = "g") -> Axis:
        """Round ticks that span the values, and that `format` can tell apart."""
        seen = [value for value in values if value is not None and known(value)] or [0.0]
        low, high = min(seen), max(seen)
        if math.isclose(low, high, abs_tol=1e-12):
            low, high = (min(low, 0), max(high, 0)) if abs(low) > 1e-12 else (0, 1)
        rough = (high - low) / 5
        if all(value == int(value) for value in seen) and "%" not in format and "f" not in format:
            rough = max(rough, 1)
        power = 10 ** math.floor(math.log10(rough))
        for step in (power * size for size in (1, 2, 5, 10, 20, 50, 100) if power * size >= rough):
            first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
            ticks = [round(number * step, 14) for number in range(first, last + 1)]
            if len({f"{tick:{format}}" for tick in ticks}) == len(ticks):
                break
        return cls(ticks)

    def at(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def down(self, value: float) -> float:
        """As `at`, from the top."""
        return round(100 - self.at(value), 2)


class Dot(NamedTuple):
    x: float
    y: float
    label: str


class PlottedLine(NamedTuple):
    dots: list[Dot]
    path: str


def plot(chart: LineChart) -> tuple[Axis, Axis, list[PlottedLine]]:
    points = [point for series in chart.series for point in series.points if all(map(known, point))]
    across = Axis.over((x for x, _ in points), format=chart.x_format)
    up = Axis.over((y for _, y in points), format=chart.y_format)
    lines = []
    for series in chart.series:
        dots = [
            Dot(across.at(x), up.down(y), f"{label}: {y:{chart.y_format}} at {x:{chart.x_format}}")
            for (x, y), label in zip(series.points, chain(series.labels, repeat(series.name)), strict=False)
            if known(x) and known(y)
        ]
        lines.append(PlottedLine(dots, " ".join(f"{dot.x},{dot.y}" for dot in dots) if series.joined else ""))
    return across, up, lines


def shade(value: float | None, largest: float) -> int:
    """From 0, for nothing, to SHADES."""
    return math.ceil(SHADES * abs(value) / largest) if value and known(value) else 0


def largest(rows: Iterable[Iterable[float | None]]) -> float:
    return max((abs(value) for row in rows for value in row if value and known(value)), default=1)
