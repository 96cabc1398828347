"""The workers on this machine."""

import logging
import multiprocessing
import os
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import wait

from spvfuzz.campaign.life import LAST_WORDS, serve
from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.sequence import Task
from spvfuzz.campaign.tasks import Finished

_FORK = multiprocessing.get_context("fork")
_log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, name: str, performer: Performer) -> None:
        self.task: Task | None = None
        self.connection, theirs = _FORK.Pipe()
        self.process = _FORK.Process(target=serve, args=(theirs, os.getpid(), performer), name=name)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.terminate()
        self.process.join(3 * LAST_WORDS)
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
                if worker.connection.closed or report.retiring:
                    worker.end()
                    self._workers[index] = _Worker(worker.process.name, self._performer)
            if task is not None:
                yield task, report

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        for worker in self._workers:
            worker.end()
