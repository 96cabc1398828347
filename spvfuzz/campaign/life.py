"""The life of a worker. It does one task at a time, retires as it ages, and never outlives its campaign.

A keeper stands between the two, and inherits whatever the worker's tools leave behind. Whichever of the three
processes is killed, one of the others ends the rest.
"""

import math
import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import psutil

from spvfuzz.campaign.tasks import Finished
from spvfuzz.tools import family, scratch

LAST_WORDS = 3  # seconds that a worker gets to end in good order
# Python's heap does not shrink after one large case, and caches fill.
_MOST_GROWTH, _MOST_SECONDS = 150 << 20, 900
_LOOK_EVERY = 0.1


def _leave(*_: object) -> NoReturn:
    raise SystemExit


def _keep(worker: int, parent: int, after: Callable[[int], None]) -> NoReturn:
    process, deadline, code = psutil.Process(worker), math.inf, -signal.SIGKILL.value

    def dismiss(*_: object) -> None:
        nonlocal deadline
        deadline = min(deadline, time.monotonic() + LAST_WORDS)
        with suppress(psutil.Error):
            process.terminate()

    signal.signal(signal.SIGTERM, dismiss)
    while os.getppid() == parent and time.monotonic() < deadline:
        with suppress(psutil.TimeoutExpired):
            code = process.wait(0) or 0
            break
        time.sleep(_LOOK_EVERY if deadline == math.inf else 0.01)
    with suppress(psutil.Error):
        process.kill()
    if psutil.LINUX:  # elsewhere orphans are not inherited, and the worker's watchdog is left to do this
        family.end_orphans((), patience=2)
        for root in scratch.roots(worker):
            shutil.rmtree(root, ignore_errors=True)
    after(worker)
    os._exit(code if code >= 0 else 128 - code)


def _follow(keeper: int) -> None:
    while os.getppid() == keeper:
        time.sleep(_LOOK_EVERY)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(LAST_WORDS)
    os._exit(1)


def _work(connection: Connection, perform: Callable[[Any], Iterator[object]]) -> None:
    born, fresh_size, retiring = time.monotonic(), 0, False
    while not retiring:
        for report in perform(connection.recv()):
            if isinstance(report, Finished):
                size = psutil.Process().memory_info().rss
                fresh_size = fresh_size or size
                retiring = size > fresh_size + _MOST_GROWTH or time.monotonic() > born + _MOST_SECONDS
                report = replace(report, retiring=retiring)
            connection.send(report)


def serve(
    connection: Connection, parent: int, perform: Callable[[Any], Iterator[object]], after: Callable[[int], None]
) -> None:
    """In a new child of `parent`, which becomes the keeper. It calls `after` with the id of the ended worker."""
    signal.signal(signal.SIGTERM, _leave)
    os.setsid()  # a signal to the campaign's whole group must leave somebody to clean up
    family.adopt_orphans()
    keeper = os.getpid()
    if worker := os.fork():
        connection.close()
        _keep(worker, parent, after)
    family.adopt_orphans()
    threading.Thread(target=_follow, args=[keeper], daemon=True).start()
    try:
        with suppress(EOFError, ConnectionError):
            _work(connection, perform)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        scratch.clean_up()
