"""Forked workers that each do one task at a time, log through the campaign, and never outlive it."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NoReturn

from multiprocessing_logging import MultiProcessingHandler

from spvfuzz.errors import SetupError
from spvfuzz.tools import scratch

Perform = Callable[[Any], Iterator[Any]]  # a task's reports, which reach the campaign as they are made

_FORK = multiprocessing.get_context("fork")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    """The last report of every task."""

    error: str | None = None  # spvfuzz's own failure, or the loss of the worker


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """While this is open, what spvfuzz logs here and in workers forked from here goes to one file."""
    file = logging.FileHandler(path, encoding="utf-8", errors="replace")
    file.setFormatter(logging.Formatter("%(asctime)s %(processName)s %(levelname)s %(message)s"))
    handler, logger = MultiProcessingHandler("campaign-log", file), logging.getLogger("spvfuzz")
    before = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before[0])
        logger.propagate = before[1]
        handler.close()


def _leave(*_: object) -> NoReturn:
    raise SystemExit


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)  # the watchdog then ends this worker's tools


def _serve(connection: Connection, perform: Perform) -> None:
    # Ctrl-C reaches the whole foreground group, and is the campaign's to act on. SIG_IGN would pass on to the tools.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, _leave)
    threading.Thread(target=_follow_parent, daemon=True).start()
    try:
        while True:
            task = connection.recv()
            last = Finished()
            try:
                for report in perform(task):
                    connection.send(report)
            except SetupError as error:
                _log.error("%s", error)
                last = Finished(str(error))
            except Exception as error:
                _log.exception("spvfuzz failed on %r", task)
                last = Finished(repr(error))
            connection.send(last)
    except (EOFError, ConnectionError):
        pass
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        scratch.clean_up()


class Worker:
    def __init__(self, name: str, perform: Perform) -> None:
        self.task: Any = None
        self.connection, theirs = _FORK.Pipe()
        self.process: BaseProcess = _FORK.Process(target=_serve, args=(theirs, perform), name=name)
        self.process.start()
        theirs.close()

    def start(self, task: Any) -> None:
        self.task = task
        with suppress(ConnectionError):  # a dead worker is noticed when its reports are read
            self.connection.send(task)

    def end(self) -> None:
        self.process.terminate()
        self.process.join(3)
        self.process.kill()
        self.process.join()
        self.connection.close()


class Pool:
    def __init__(self, size: int, perform: Perform) -> None:
        self._perform = perform
        self.workers = [Worker(f"worker-{number + 1}", perform) for number in range(size)]

    @property
    def tasks(self) -> list[Any]:
        return [worker.task for worker in self.workers if worker.task is not None]

    @property
    def idle(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.task is None]

    def reports(self, timeout: float) -> Iterator[tuple[Any, Any]]:
        """What has come in, each with its task. A worker that died is replaced, and its task is `Finished`."""
        ready = wait([worker.connection for worker in self.workers], timeout)
        for index, worker in enumerate(self.workers):
            if worker.connection not in ready:
                continue
            task = worker.task
            try:
                report = worker.connection.recv()
            except (EOFError, OSError):
                worker.end()
                report = Finished(f"{worker.process.name} died with exit code {worker.process.exitcode}")
                _log.error("%s, on %r", report.error, task)
                self.workers[index] = Worker(worker.process.name, self._perform)
            if isinstance(report, Finished):
                worker.task = None
            if task is not None:
                yield task, report

    def close(self) -> None:
        for worker in self.workers:
            worker.process.terminate()
        for worker in self.workers:
            worker.end()
