"""Does the same work on each of several items, in forked processes."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.util import Finalize
from typing import Any, TypeVar

_WORTH_A_PROCESS = 4  # items; a new process has its drivers to warm up
Item = TypeVar("Item")
Answer = TypeVar("Answer")

_work: Callable[[Any], Any]


def _start_worker(work: Callable[[Any], Any], close: Callable[[], None] | None) -> None:
    global _work
    _work = work
    if close:
        Finalize(None, close, exitpriority=0)


def _in_worker(item: Any) -> Any:
    return _work(item)


def in_order(
    work: Callable[[Item], Answer], items: Sequence[Item], jobs: int | None, close: Callable[[], None] | None = None
) -> Iterator[Answer]:
    """The first is done here, so that workers inherit tools that are installed and trusted. Each ends with `close`."""
    jobs = min(jobs or os.cpu_count() or 1, len(items) // _WORTH_A_PROCESS)
    alone = items[:1] if jobs > 1 else items
    yield from map(work, alone)
    if rest := items[len(alone) :]:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (work, close))
        try:
            yield from pool.map(_in_worker, rest)
        finally:
            pool.shutdown(cancel_futures=True)
