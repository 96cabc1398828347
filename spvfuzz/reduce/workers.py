"""Runs a test on several candidates at once, in forked processes that inherit it.

A reduction often has only one question. A worker that would wait is then given the question that is likely to come
next. A scout finds it: a fork of the reducer that is told the likely answers, runs on, and reports what it would ask.
The reducer itself sees only true answers, in its own order.
"""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from spvfuzz.errors import SetupError

Work = Callable[[Any], Any]
# Takes the items, and what to assume of one that has no answer yet; None forbids looking ahead.
Map = Callable[[Sequence[Any], Any], Iterator[Any]]


class OutOfTimeError(Exception):
    """The deadline has passed."""


def check_clock(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() >= deadline:
        raise OutOfTimeError


@dataclass(eq=False)
class _Task:
    item: Any
    started: bool = False
    done: bool = False
    answer: Any = None  # or what the work raised


def _serve(work: Work, line: Connection, inherited: Sequence[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    for other in inherited:  # or a parent that is killed would go unnoticed
        other.close()
    with suppress(EOFError, ConnectionError):
        while True:
            item = line.recv()
            try:
                answer = work(item)
            except Exception as error:
                answer = error
            line.send(answer)


class _Pool:
    def __init__(self, work: Work, jobs: int, deadline: float | None) -> None:
        self._work, self._jobs, self._deadline = work, jobs, deadline
        self._workers: dict[Connection, multiprocessing.process.BaseProcess] = {}
        self._running: dict[Connection, _Task] = {}
        self._guesses: list[_Task] = []
        self._scout: tuple[int, Connection] | None = None
        self._report: Connection | None = None  # set in a scout, with how many items it has yet to report
        self._wanted = 0
        self._owner = os.getpid()

    def map(self, items: Sequence[Any], likely: Any) -> Iterator[Any]:
        if self._report:
            yield from self._foretell(items, likely)
            return
        self._recall_scout()
        tasks = [self._claim(item) for item in items]
        self._guesses = [task for task in self._guesses if task.started][-2 * self._jobs :]
        scouted = likely is None
        for at, task in enumerate(tasks):
            while not task.done:
                self._hand_out([*tasks, *self._guesses])
                if not scouted and len(self._running) < self._jobs:
                    scouted = True
                    if self._become_scout():
                        yield from (each.answer if each.done else likely for each in tasks[at:])
                        return
                self._collect()
            if isinstance(task.answer, Exception):
                raise task.answer
            yield task.answer

    def _claim(self, item: Any) -> _Task:
        task = next((guess for guess in self._guesses if guess.item == item), None)
        if task:
            self._guesses.remove(task)
        return task or _Task(item)

    def _hand_out(self, tasks: Sequence[_Task]) -> None:
        for task in [task for task in tasks if not task.started][: self._jobs - len(self._running)]:
            line = next((line for line in self._workers if line not in self._running), None) or self._hire()
            line.send(task.item)
            task.started, self._running[line] = True, task

    def _hire(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            arguments = self._work, theirs, [ours, *self._workers]
            self._workers[ours] = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
            self._workers[ours].start()
        return ours

    def _collect(self) -> None:
        check_clock(self._deadline)
        lines = [*self._running, *(self._scout[1:] if self._scout else ())]
        for line in wait(lines, self._deadline and self._deadline - time.monotonic()):
            assert isinstance(line, Connection)
            if task := self._running.pop(line, None):
                task.answer, task.done = line.recv(), True
                continue
            try:
                item = line.recv()
            except (EOFError, OSError):
                self._recall_scout()
                continue
            if all(guess.item != item for guess in self._guesses):
                self._guesses.append(_Task(item))

    def _become_scout(self) -> bool:
        """Forks, and is true in the child."""
        ours, theirs = Pipe(duplex=False)
        if pid := os.fork():
            theirs.close()
            self._scout = pid, ours
            return False
        self._report, self._wanted = theirs, self._jobs
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        logging.disable()
        ours.close()
        return True

    def _foretell(self, items: Sequence[Any], likely: Any) -> Iterator[Any]:
        assert self._report
        for item in items:
            self._report.send(item)
            self._wanted -= 1
            if not self._wanted or likely is None:
                os._exit(0)
            yield likely

    def _recall_scout(self) -> None:
        if self._scout:
            (pid, line), self._scout = self._scout, None
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            line.close()

    def close(self) -> None:
        if os.getpid() != self._owner:  # a scout must not outlive the problem, however that ends
            os._exit(0)
        self._recall_scout()
        for line, worker in self._workers.items():
            worker.kill()  # it may be deep in a slow tool run, which its watchdog then ends
            worker.join()
            line.close()


@contextmanager
def workers(work: Work, jobs: int, deadline: float | None = None) -> Iterator[Map]:
    """A `map` of `work` that keeps the order. With one job it forks nothing."""

    def in_turn(items: Sequence[Any], _: Any) -> Iterator[Any]:
        for item in items:
            check_clock(deadline)
            yield work(item)

    def side_by_side(items: Sequence[Any], likely: Any) -> Iterator[Any]:
        try:
            yield from pool.map(items, likely)
        except (EOFError, ConnectionError):
            raise SetupError("a worker of the reducer was killed; try fewer --jobs") from None

    pool = _Pool(work, jobs, deadline)
    try:
        yield in_turn if jobs <= 1 else side_by_side
    finally:
        pool.close()
