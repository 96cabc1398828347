"""Runs a test on several candidates at once, in forked processes that inherit it."""

import multiprocessing
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from spvfuzz.errors import SetupError

Map = Callable[[Sequence[Any]], Iterator[Any]]

_inherited: list[Callable[[Any], Any]] = []


def _start(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    _inherited[:] = [work]


def _work(item: Any) -> Any:
    return _inherited[0](item)


@contextmanager
def workers(work: Callable[[Any], Any], jobs: int) -> Iterator[Map]:
    """A `map` of `work` that keeps the order. With one job it forks nothing."""
    if jobs <= 1:
        yield lambda items: map(work, items)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start, (work,))
    others = set(multiprocessing.active_children())
    try:
        yield lambda items: pool.map(_work, items)
    except BrokenProcessPool:
        raise SetupError("a worker of the reducer was killed; try fewer --jobs") from None
    finally:
        # A worker may be deep in a slow tool run. Its watchdog ends the tool once the worker is gone.
        for child in set(multiprocessing.active_children()) - others:
            child.kill()
        pool.shutdown(cancel_futures=True)
