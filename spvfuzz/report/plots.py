"""The geometry of the report's plots. Each lies in a square of 100 by 100, which the page stretches."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Point = tuple[float, float]
_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_TICKS = 4


@dataclass(frozen=True)
class Plot:
    lines: Mapping[str, str]  # SVG paths, by the name of the series
    x_ticks: Sequence[tuple[float, str]]  # each at a percentage of its axis
    y_ticks: Sequence[tuple[float, str]]


def duration(seconds: float) -> str:
    """In its two largest units."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count) or "0 s"


def size(count: float) -> str:
    """In bytes."""
    power = min(int(math.log10(max(count, 1))) // 3, 4)
    return f"{count / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}" if count else "0"


def _round_step(top: float) -> float:
    least = max(top / _TICKS, 1)
    unit = 10 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)


def over_time(series: Mapping[str, Sequence[Point]], end: float, spell: Callable[[float], str]) -> Plot:
    end = max(end, 1, *(x for points in series.values() for x, _ in points))
    highest = max((y for points in series.values() for _, y in points), default=0)
    y_step = _round_step(highest)
    x_step = next((step for step in _TIME_STEPS if step * _TICKS >= end), math.ceil(end / _TICKS / 86400) * 86400)
    rungs = int(highest // y_step) + 1
    top = rungs * y_step

    def path(points: Sequence[Point]) -> str:
        spots = dict.fromkeys(f"{100 * x / end:.1f} {100 - 100 * y / top:.1f}" for x, y in points)
        return "M" + "L".join(spots)

    return Plot(
        {name: path(points) for name, points in series.items() if points},
        [(100 * at / end, duration(at) if at else "0") for at in range(0, int(end) + 1, x_step)],
        [(100 * rung / rungs, spell(rung * y_step)) for rung in range(rungs + 1)],
    )


def staircase(moments: Sequence[float], end: float, before: int = 0) -> list[Point]:
    """A count that rises by one at each moment."""
    points: list[Point] = [(0, before)]
    for count, moment in enumerate(sorted(moments), before):
        points += [(moment, count), (moment, count + 1)]
    return [*points, (max(end, points[-1][0]), points[-1][1])]
