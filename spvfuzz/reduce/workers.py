"""Runs a test on several candidates at once, in forked processes that inherit it.

A reduction often has only one question. A worker that would wait is then given the question that is likely to come
next. A scout finds it: a fork of the reducer that assumes the likely answers, runs on, and reports what it would ask.
It lives until one of its assumptions proves wrong, or a test has taken so long that it is likely to pass after all.
The reducer itself sees only true answers, in its own order.
"""

import logging
import math
import multiprocessing
import os
import signal
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NamedTuple

from spvfuzz.errors import SetupError
from spvfuzz.tools import process

_GRACE = 0.25  # seconds
_TIMED, _FEWEST_TIMED = 12, 3  # the latest answers of each kind


class Question(NamedTuple):
    item: Any
    yes: Any = None  # stands in for a true answer until there is one; None forbids looking past the question
    likely: bool = True


Work = Callable[[Any], tuple[int, Any]]  # gives the calls that it took, and an answer that is true or false
Map = Callable[[Sequence[Question]], Iterator[tuple[int, Any]]]


class OutOfTimeError(Exception):
    """The deadline has passed."""


def check_clock(deadline: float | None) -> None:
    if deadline is not None and time.monotonic() >= deadline:
        raise OutOfTimeError


@dataclass(eq=False)
class _Task:
    item: Any
    assumed: bool | None = None  # by the scout
    started: float | None = None
    reply: Any = None  # or what the work raised


class _Pace:
    """A test that passes may take far longer than one that fails: a crashing compiler prints its stack, for one."""

    def __init__(self) -> None:
        self._seconds: dict[bool, deque[float]] = {answer: deque(maxlen=_TIMED) for answer in (False, True)}

    def note(self, answer: bool, seconds: float) -> None:
        self._seconds[answer].append(seconds)

    @property
    def telling(self) -> float:
        """The time after which a test that still runs is likely to pass, if there is one."""
        if min(map(len, self._seconds.values())) < _FEWEST_TIMED:
            return math.inf
        late = 1.15 * statistics.quantiles(self._seconds[False], n=10, method="inclusive")[-1]
        return late if statistics.median(self._seconds[True]) > 2 * late else math.inf


def _serve(work: Work, line: Connection, inherited: Sequence[Connection]) -> None:
    """Each item gets one reply. A None that comes in the meantime says that it is no longer wanted."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    for other in inherited:  # or a parent that is killed would go unnoticed
        other.close()
    process.abandon_on(line.fileno())
    with suppress(EOFError, ConnectionError):
        while True:
            if (item := line.recv()) is None:
                continue
            reply: object
            try:
                reply = work(item)
            except (Exception, process.Abandoned) as error:
                reply = error
            line.send(reply)


class _Pool:
    def __init__(self, work: Work, jobs: int, deadline: float | None) -> None:
        self._work, self._jobs, self._deadline = work, jobs, deadline
        self._workers: dict[Connection, multiprocessing.process.BaseProcess] = {}
        self._running: dict[Connection, _Task] = {}
        self._foreseen: deque[_Task] = deque()  # what the scout has asked, in order
        self._scout: tuple[int, Connection] | None = None
        self._credit = 0  # the questions that the scout may yet report
        self._ended: list[int] = []  # scouts, which take a while to go
        self._report: Connection | None = None  # set in a scout
        self._owner = os.getpid()
        self._pace = _Pace()

    def map(self, questions: Sequence[Question]) -> Iterator[tuple[int, Any]]:
        if self._report:
            yield from self._foretell(questions)
            return
        tasks = [self._claim(question.item) for question in questions]
        if not self._scout:
            self._drop_foreseen()
        may_scout = guessable = all(question.yes is not None for question in questions)
        guesses = [question.likely and question.yes for question in questions]
        for at, task in enumerate(tasks):
            while task.reply is None:
                self._hand_out([*tasks, *self._foreseen])
                open_tasks = sum(each.reply is None for each in tasks)
                is_doubted = guessable and task.started is not None and not guesses[at]
                hopeful_from = (task.started or 0) + self._pace.telling if is_doubted else math.inf
                if time.monotonic() >= hopeful_from:
                    self._recall_scout()
                    guesses[at], may_scout, hopeful_from = questions[at].yes, True, math.inf
                if may_scout and not self._scout and open_tasks <= self._jobs:
                    replies = [each.reply or (1, guess) for each, guess in zip(tasks, guesses, strict=True)]
                    if self._become_scout():
                        yield from replies[at:]
                        return
                    for each, reply in zip(tasks, replies, strict=True):
                        each.assumed = isinstance(reply, tuple) and bool(reply[1])
                may_scout &= not self._scout  # one that finds nothing more to ask is not sent again
                self._urge_scout(open_tasks)
                self._collect(hopeful_from)
            if isinstance(task.reply, BaseException):
                raise task.reply
            if task.assumed != bool(task.reply[1]):
                self._recall_scout()
                may_scout = guessable
            yield task.reply

    def _claim(self, item: Any) -> _Task:
        """A scout that asks anything else next has gone astray, though what it asked may yet be of use."""
        while self._scout and self._credit and not self._foreseen:
            self._collect()
        task = next((task for task in self._foreseen if task.item == item), None)
        if not task or task is not self._foreseen[0]:
            self._recall_scout()
        if task:
            self._foreseen.remove(task)
        return task or _Task(item)

    def _drop_foreseen(self) -> None:
        for line, task in self._running.items():
            if task in self._foreseen:
                line.send(None)
        self._foreseen.clear()

    def _hand_out(self, tasks: Sequence[_Task]) -> None:
        for task in [task for task in tasks if task.started is None][: self._jobs - len(self._running)]:
            line = next((line for line in self._workers if line not in self._running), None) or self._hire()
            line.send(task.item)
            task.started, self._running[line] = time.monotonic(), task

    def _hire(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            arguments = self._work, theirs, [ours, *self._workers, *(self._scout[1:] if self._scout else ())]
            self._workers[ours] = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
            self._workers[ours].start()
        return ours

    def _collect(self, until: float = math.inf) -> None:
        check_clock(self._deadline)
        until = min(until, self._deadline or math.inf)
        lines = [*self._running, *(self._scout[1:] if self._scout else ())]
        for line in wait(lines, until - time.monotonic() if until < math.inf else None):
            assert isinstance(line, Connection)
            if task := self._running.pop(line, None):
                task.reply = line.recv()
                if isinstance(task.reply, tuple) and task.started is not None:
                    self._pace.note(bool(task.reply[1]), time.monotonic() - task.started)
                continue
            try:
                self._foreseen.append(_Task(*line.recv()))
                self._credit -= 1
            except (EOFError, OSError):
                self._recall_scout()

    def _become_scout(self) -> bool:
        """Forks, and is true in the child."""
        self._ended = [pid for pid in self._ended if not os.waitpid(pid, os.WNOHANG)[0]]
        self._drop_foreseen()
        ours, theirs = Pipe()
        if pid := os.fork():
            theirs.close()
            self._scout, self._credit = (pid, ours), 0
            return False
        self._report = theirs
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        logging.disable()
        for line in (ours, *self._workers):
            line.close()
        return True

    def _urge_scout(self, open_tasks: int) -> None:
        """It keeps one question in hand for the next worker to come free."""
        ahead = open_tasks + sum(task.reply is None for task in self._foreseen)
        with suppress(ConnectionError):
            while self._scout and ahead + self._credit <= self._jobs:
                self._scout[1].send_bytes(b"")
                self._credit += 1

    def _foretell(self, questions: Sequence[Question]) -> Iterator[tuple[int, Any]]:
        assert self._report
        with suppress(EOFError, OSError):
            for item, yes, likely in questions:
                self._report.recv_bytes()
                self._report.send((item, likely))
                if yes is None:
                    break
                yield 1, likely and yes
            else:
                return
        os._exit(0)

    def _recall_scout(self) -> None:
        if self._scout:
            (pid, line), self._scout = self._scout, None
            os.kill(pid, signal.SIGKILL)
            self._ended.append(pid)
            line.close()

    def close(self) -> None:
        if os.getpid() != self._owner:  # a scout must not outlive the problem, however that ends
            os._exit(0)
        self._recall_scout()
        for line in self._workers:
            line.close()  # at which a worker ends the program that it has started, or is just starting
        give_up = time.monotonic() + _GRACE
        for worker in self._workers.values():
            worker.join(max(0, give_up - time.monotonic()))
            worker.kill()  # it may be waiting for a driver, which its watchdog then ends
            worker.join()
        for pid in self._ended:
            os.waitpid(pid, 0)


@contextmanager
def workers(work: Work, jobs: int, deadline: float | None = None) -> Iterator[Map]:
    """A `map` of `work` that keeps the order. With one job it forks nothing."""

    def in_turn(questions: Sequence[Question]) -> Iterator[tuple[int, Any]]:
        for question in questions:
            check_clock(deadline)
            yield work(question.item)

    def side_by_side(questions: Sequence[Question]) -> Iterator[tuple[int, Any]]:
        try:
            yield from pool.map(questions)
        except (EOFError, ConnectionError):
            raise SetupError("a worker of the reducer was killed; try fewer --jobs") from None

    pool = _Pool(work, jobs, deadline)
    try:
        yield in_turn if jobs <= 1 else side_by_side
    finally:
        pool.close()
