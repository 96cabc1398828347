"""Forked workers that each do one task at a time, are replaced as they age, and never outlive the campaign."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn

import psutil

from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.sequence import Task
from spvfuzz.campaign.tasks import Finished
from spvfuzz.tools import family, scratch

_FORK = multiprocessing.get_context("fork")
# Python's heap does not shrink after one large case, and caches fill.
_MOST_GROWTH, _MOST_SECONDS = 150 << 20, 900
_LAST_WORDS = 5  # seconds that a worker gets to end its tools
_log = logging.getLogger(__name__)


def _leave(*_: object) -> NoReturn:
    raise SystemExit


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(_LAST_WORDS)
    os._exit(1)  # the watchdog then ends this worker's tools


def serve(connection: Connection, parent: int, perform: Callable[[Any], Iterator[object]]) -> None:
    """The life of a worker."""
    signal.signal(signal.SIGTERM, _leave)
    os.setsid()  # a signal to the campaign's whole group leaves this process time to end its tools
    family.adopt_orphans()
    threading.Thread(target=_follow, args=[parent], daemon=True).start()
    try:
        while True:
            for report in perform(connection.recv()):
                connection.send(report)
    except (EOFError, ConnectionError):
        pass
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        scratch.clean_up()
        if os.getppid() != parent:  # nobody is left to take what it has logged
            os._exit(1)


class Age:
    def __init__(self, pid: int) -> None:
        self._process, self._born, self._fresh_size = psutil.Process(pid), time.monotonic(), 0

    def is_up(self) -> bool:
        """Asked after each task."""
        size = family.usage([self._process])[0]
        self._fresh_size = self._fresh_size or size
        return size > self._fresh_size + _MOST_GROWTH or time.monotonic() > self._born + _MOST_SECONDS


class _Worker:
    def __init__(self, name: str, performer: Performer) -> None:
        self.task: Task | None = None
        self.connection, theirs = _FORK.Pipe()
        self.process = _FORK.Process(target=serve, args=(theirs, os.getpid(), performer), name=name)
        self.process.start()
        theirs.close()
        self.age = Age(self.process.pid or 0)

    def end(self) -> None:
        self.process.terminate()
        self.process.join(_LAST_WORDS)
        self.process.kill()
        self.process.join()
        self.connection.close()


class Pool:
    def __init__(self, size: int, performer: Performer) -> None:
        performer.judge.toolbox.close()
        self.size, self.streams, self._performer = size, performer.streams, performer
        self._workers = [_Worker(f"worker-{number + 1}", performer) for number in range(size)]

    @property
    def has_room(self) -> bool:
        return any(worker.task is None for worker in self._workers)

    def start(self, task: Task) -> None:
        worker = next(worker for worker in self._workers if worker.task is None)
        worker.task = task
        with suppress(ConnectionError):  # a dead worker is noticed when its reports are read
            worker.connection.send(task)

    def reports(self, timeout: float) -> Iterator[tuple[Task, object]]:
        """What has come in, each with its task. A worker that died is replaced, and its task is `Finished`."""
        ready = wait([worker.connection for worker in self._workers], timeout)
        for index, worker in enumerate(self._workers):
            if worker.connection not in ready:
                continue
            task = worker.task
            try:
                report = worker.connection.recv()
            except (EOFError, OSError):
                worker.end()
                report = Finished(f"{worker.process.name} died with exit code {worker.process.exitcode}")
                _log.error("%s, on %r", report.error, task)
            if isinstance(report, Finished):
                worker.task = None
                if worker.connection.closed or worker.age.is_up():
                    worker.end()
                    self._workers[index] = _Worker(worker.process.name, self._performer)
            if task is not None:
                yield task, report

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        for worker in self._workers:
            worker.end()
