"""Shows how a campaign is doing, on stderr: a live table on a terminal, otherwise a plain line now and then."""

import math
import time
from collections import deque
from datetime import timedelta
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from spvfuzz.campaign.baseline import Baseline
from spvfuzz.campaign.listing import judged
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.store import Stored
from spvfuzz.printable import one_line

_MOST_PROBLEMS = 3  # the rest are in the log
_DRAW_EVERY = 0.5  # seconds
_WINDOW = 60  # seconds over which rates are taken: routes take turns, and a batch on a driver is slow
_ROUTES_IN_A_LINE = 4
_BAR = 20


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _rate(per_second: float) -> str:
    return f"{per_second:,.{int(per_second < 10)}f}/s"


class Progress:
    def __init__(self, found: int = 0, baseline: Baseline | None = None) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._is_live = self._console.is_terminal and not self._console.is_dumb_terminal
        # No thread redraws it, since the campaign forks.
        self._live = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._found, self._baseline = found, baseline
        self._problems: set[str] = set()
        self._start = self._printed = time.monotonic()
        self._samples: deque[tuple[float, dict[str, int]]] = deque()  # the cases so far by route, and in all under ""

    def __enter__(self) -> Self:
        self._start = self._printed = time.monotonic()
        if self._is_live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def update(self, totals: Totals, left: float, reducing: int) -> None:
        now = time.monotonic()
        if self._samples and now - self._samples[-1][0] < _DRAW_EVERY:
            return
        counts = {"": totals.cases, **totals.routes}
        self._samples.append((now, counts))
        while len(self._samples) > 2 and now - self._samples[0][0] > _WINDOW:
            self._samples.popleft()
        then, before = self._samples[0]
        rates = {route: (count - before.get(route, 0)) / max(now - then, 1) for route, count in counts.items()}
        parts = [f"{totals.cases:,} cases ({_rate(rates.pop(''))})", f"{self._found:,} found"]
        parts += [f"{reducing} being reduced"] if reducing else []
        parts += [f"{_clock(left)} left"] if 0 < left < math.inf else []
        line = f"{_clock(now - self._start)}  {', '.join(parts)}"
        if self._is_live:
            self._live.update(self._view(line, now - self._start, left, totals, rates), refresh=True)
        elif now - self._printed >= min(max(10, (now - self._start) / 10), 300):
            self._printed = now
            fastest = sorted(rates, key=lambda route: -rates[route])[:_ROUTES_IN_A_LINE]
            by_route = "  ".join(f"{route} {_rate(rates[route])}" for route in fastest)
            self._say(line + f"  [{by_route}]" * (len(rates) > 1))

    def _view(self, line: str, elapsed: float, left: float, totals: Totals, rates: dict[str, float]) -> RenderableType:
        table = Table(box=None, pad_edge=False, header_style="dim")
        table.add_column("route", no_wrap=True, max_width=max(self._console.width - 24, 8))
        table.add_column("cases", justify="right", no_wrap=True)
        table.add_column("rate", justify="right", no_wrap=True, min_width=7)
        with_bars = self._console.width > max(map(len, rates), default=0) + 24 + _BAR
        room = max(self._console.height // 2 - 2, 2)  # the rest of the screen is for the findings
        busiest = sorted(rates, key=lambda route: -totals.routes[route])
        for route in sorted(busiest[:room]):
            bar = Text("▪" * math.ceil(_BAR * rates[route] / (max(rates.values()) or 1)), "cyan")
            table.add_row(Text(one_line(route)), f"{totals.routes[route]:,}", _rate(rates[route]), *[bar] * with_bars)
        if rest := busiest[room:]:
            cases, rate = (sum(each[route] for route in rest) for each in (totals.routes, rates))
            table.add_row(f"{len(rest)} more", f"{cases:,}", _rate(rate), style="dim")
        parts: list[RenderableType] = [Text(), *[table] * bool(rates), Text(line, "bold")]
        if left < math.inf:
            parts.append(ProgressBar(elapsed + max(left, 0), elapsed, min(self._console.width, 60)))
        return Group(*parts)

    def found(self, finding: Stored) -> None:
        filed, listed = finding.filed, judged(finding, self._baseline)
        self._found += listed.status != "ignored"
        what = one_line(f"{listed.status or ''} {filed.kind} in {filed.tool}: {filed.signature}")
        self._say(f"{_clock(time.monotonic() - self._start)}  {filed.id}  {what}", "red" if listed.fails else "dim")

    def problem(self, message: str) -> None:
        line = one_line(message)[:200]
        if line not in self._problems and len(self._problems) < _MOST_PROBLEMS:
            self._problems.add(line)
            self._say(f"skipped: {line}", "yellow")

    def _say(self, line: str, style: str = "") -> None:
        self._console.print(Text(line, style), soft_wrap=not self._is_live)
