"""Lay out a line chart. `parts/chart.html` draws it, stretched over a square of 100 by 100."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

_MOST_STEPS = 4


@dataclass(frozen=True)
class Point:
    label: str
    value: Decimal
    x: float
    y: float


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    levels: list[str]
    """The labels of the grid lines, from the top."""

    @property
    def line(self) -> str:
        return " ".join(f"{point.x},{point.y}" for point in self.points)

    @property
    def spacing(self) -> float:
        return self.points[1].x

    @property
    def labels(self) -> list[str]:
        middle = [self.points[len(self.points) // 2]] if len(self.points) > 20 else []
        return [point.label for point in (self.points[0], *middle, self.points[-1])]


def line_chart(series: Sequence[tuple[str, Decimal]]) -> Chart | None:
    """Space the values evenly between round grid lines. Fewer than two make no line."""
    if len(series) < 2:
        return None
    low, high = float(min(value for _, value in series)), float(max(value for _, value in series))
    margin = max((high - low) * 0.05, abs(high) * 0.001) or 1
    rough = (high - low + 2 * margin) / _MOST_STEPS
    power = math.floor(math.log10(rough))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= rough)
    bottom, top = math.floor((low - margin) / step), math.ceil((high + margin) / step)

    def point(nth: int, label: str, value: Decimal) -> Point:
        from_top = (top - float(value) / step) / (top - bottom)
        return Point(label, value, round(100 * nth / (len(series) - 1), 2), round(100 * from_top, 2))

    return Chart(
        [point(nth, label, value) for nth, (label, value) in enumerate(series)],
        [f"{level * step:,.{max(0, -power)}f}" for level in range(top, bottom - 1, -1)],
    )
