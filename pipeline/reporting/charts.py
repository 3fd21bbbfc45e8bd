"""Where a chart's marks go. The page's template draws them, as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 36, 306, 8, 172  # of the plotting area, in a box of 320 by 204

Point = tuple[float, float]
Ticks = list[tuple[float, str]]  # a position, and its label


@dataclass(frozen=True)
class Chart:
    series: dict[str, list[Point]]
    x_ticks: Ticks
    y_ticks: Ticks


def chart(series: Mapping[str, Sequence[Point]], log_x: bool = False, zero: bool = True) -> Chart:
    """`zero` starts the y axis there."""
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    warp = math.log if log_x else float
    x_range, y_range = (warp(min(xs)), warp(max(xs))), (0 if zero else min(ys), max(ys))

    def across(x: float) -> float:
        return _scaled(warp(x), x_range, LEFT + 8, RIGHT - 8)

    def up(y: float) -> float:
        return _scaled(y, y_range, BOTTOM, TOP)

    return Chart(
        {name: [(across(x), up(y)) for x, y in points] for name, points in series.items()},
        [(across(x), _label(x)) for x in (sorted(set(xs)) if log_x else _round_values(*x_range))],
        [(up(y), _label(y)) for y in _round_values(*y_range)],
    )


def _scaled(value: float, span: Point, start: float, end: float) -> float:
    share = (value - span[0]) / (span[1] - span[0]) if span[1] > span[0] else 0.5
    return round(start + share * (end - start), 1)


def _round_values(low: float, high: float) -> list[float]:
    if high <= low:
        return [low]
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) <= 6)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _label(value: float) -> str:
    return f"{value / 1000:g}k" if value >= 10_000 else f"{value:g}"
