"""Shows how a campaign is doing, on stderr: a live line on a terminal, otherwise a plain one now and then."""

import math
import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.store import Stored

_MOST_PROBLEMS = 3  # the rest are in the log


class Progress:
    def __init__(self, found: int = 0) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._live = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._found = found
        self._problems: set[str] = set()
        self._start = self._printed = time.monotonic()

    def __enter__(self) -> Self:
        self._start = self._printed = time.monotonic()
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def update(self, totals: Totals, left: float, reducing: int) -> None:
        now = time.monotonic()
        parts = [f"{totals.cases:,} cases ({totals.cases / max(totals.seconds, 1):.0f}/s)", f"{self._found} found"]
        parts += [f"{reducing} being reduced"] if reducing else []
        parts += [f"{_clock(left)} left"] if 0 < left < math.inf else []
        line = f"{_clock(now - self._start)}  {', '.join(parts)}"
        if self._console.is_terminal:
            self._live.update(Text(line), refresh=True)
        elif now - self._printed >= min(max(10, (now - self._start) / 10), 300):
            self._printed = now
            self._console.print(line)

    def found(self, finding: Stored) -> None:
        self._found += 1
        filed = finding.filed
        line = f"{_clock(time.monotonic() - self._start)}  {filed.id}  {filed.kind} in {filed.tool}: {filed.signature}"
        self._console.print(line, style="red")

    def problem(self, message: str) -> None:
        line = " ".join(message.split())[:200]
        if line not in self._problems and len(self._problems) < _MOST_PROBLEMS:
            self._problems.add(line)
            self._console.print(f"skipped: {line}", style="yellow")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
