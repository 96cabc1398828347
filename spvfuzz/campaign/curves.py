"""Records a campaign's own use of memory and disk over time, in a bounded number of points."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from spvfuzz.campaign.store import Store
from spvfuzz.tools import family, scratch

KEY = "curves"
_MOST_POINTS = 512
_SHORTEST_STEP = 2.0  # seconds
_SHARE = 0.005  # of a core, for measuring


def _resident(processes: Iterable[psutil.Process]) -> int:
    """A page that forks share is counted once, where the system can tell."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
    return total


def _bytes_in(folders: Iterable[Path]) -> int:
    total = 0
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):  # scratch files come and go
                    total += os.lstat(f"{parent}/{name}").st_size
    return total


class Curves:
    """A point is the seconds so far, then bytes: resident in all its processes, in the folder, and in scratch."""

    def __init__(self, store: Store) -> None:
        self._store, self._due = store, 0.0
        self._points: list[list[float]] = store.get(KEY, [])

    def sample(self, seconds: float) -> None:
        if seconds < self._due:
            return
        before = time.thread_time()
        members = family.members(os.getpid())
        roots = (root for member in members for root in scratch.roots(member.pid))
        sizes = _resident(members), _bytes_in([self._store.folder]), _bytes_in(roots)
        self._points.append([round(seconds, 1), *sizes])
        if len(self._points) > _MOST_POINTS:
            del self._points[1:-1:2]
        self._store.put(KEY, self._points)
        self._due = seconds + max(_SHORTEST_STEP, seconds / _MOST_POINTS, (time.thread_time() - before) / _SHARE)
