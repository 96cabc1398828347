"""Shows a reduction: its size against time while it runs, and one line at the end."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from spvfuzz.judge.finding import Finding
from spvfuzz.reduce.engine import Summary
from spvfuzz.reduce.problem import Watch

_LOG_EVERY = 5  # seconds, where stderr is no terminal
_DRAW_EVERY = 0.1
_BARS, _WIDTH = "▁▂▃▄▅▆▇█", 24


def _curve(history: list[tuple[float, int]], now: float) -> str:
    """The size at even steps of time, by its number of bits."""
    sizes = [min(size for when, size in history if when <= max(now * n / _WIDTH, history[0][0])) for n in range(_WIDTH)]
    top = max(sizes[0].bit_length(), 1)
    return "".join(_BARS[(len(_BARS) - 1) * size.bit_length() // top] for size in sizes)


@contextmanager
def _display() -> Iterator[Callable[[str, str], None]]:
    """Shows a curve and a line, or where stderr is no terminal only the line."""
    if not sys.stderr.isatty():  # and rich, which is slow to load, is not needed
        yield lambda _, line: print(line, file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # No thread redraws it, since the reducer forks.
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as live:
        yield lambda curve, line: live.update(Text(f"{curve} {line}"), refresh=True)


@contextmanager
def progress() -> Iterator[Watch]:
    started, every = time.monotonic(), _DRAW_EVERY if sys.stderr.isatty() else _LOG_EVERY
    history: list[tuple[float, int]] = []
    shown = 0.0
    with _display() as show:

        def watch(name: str, size: int, calls: int) -> None:
            nonlocal shown
            now = time.monotonic() - started
            if not history or size != history[-1][1]:
                history.append((now, size))
            if now - shown >= every:
                shown = now
                show(_curve(history, now), f"{now:4.0f} s  size {size:,}  {calls:,} calls  {name}")

        yield watch


def describe(summary: Summary, out: Path, finding: Finding | None) -> str:
    line = (
        f"{out}: size {summary.before:,} to {summary.after:,}, in {summary.calls:,} calls and {summary.seconds:.1f} s"
    )
    if not summary.complete:
        line += "; stopped early"
    if summary.rate < 1:
        line += f"; flaky, shows in {summary.rate:.0%} of runs"
    return f"{line}\n{finding.kind} of {finding.tool} {finding.version}: {finding.signature}" if finding else line
