"""The workers on this machine."""

import logging
import multiprocessing
import os
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import wait

from spvfuzz.campaign.life import LAST_WORDS, serve
from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.pool import Event, Pool, Site
from spvfuzz.campaign.tasks import Finished, Task

_FORK = multiprocessing.get_context("fork")
_log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, name: str, performer: Performer) -> None:
        self.task: Task | None = None
        self.connection, theirs = _FORK.Pipe()
        self.process = _FORK.Process(
            target=serve, args=(theirs, os.getpid(), performer, performer.recorder.clear), name=name
        )
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.terminate()
        self.process.join(3 * LAST_WORDS)
        self.process.kill()
        self.process.join()
        self.connection.close()


class Workers(Pool):
    def __init__(self, size: int, performer: Performer) -> None:
        super().__init__()
        self._performer, self._site = performer, Site("this machine", size, performer.offer, performer.recorder.jobs)
        self._workers = [_Worker(f"worker-{number + 1}", performer) for number in range(size)]

    def _send(self, site: Site, task: Task) -> None:
        worker = next(worker for worker in self._workers if worker.task is None)
        worker.task = task
        with suppress(ConnectionError):  # a dead worker is noticed when its reports are read
            worker.connection.send(task)

    def _receive(self, timeout: float) -> Iterator[Event]:
        """A worker that died is replaced, and its task is `Finished`."""
        if not self.sites:
            self._join(self._site)
            yield self._site, None, self._site.offer
            return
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
                yield self._site, task, report

    def close(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        for worker in self._workers:
            worker.end()
