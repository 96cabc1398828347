"""Runs a campaign: hands tasks to the workers, and is the only one to write the store."""

import secrets
import signal
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from spvfuzz.campaign import examples, polishing, runs
from spvfuzz.campaign.books import Books
from spvfuzz.campaign.corpus import Corpus
from spvfuzz.campaign.orders import Orders
from spvfuzz.campaign.pool import Offer, Pool
from spvfuzz.campaign.progress import Progress
from spvfuzz.campaign.rationing import LAST_WRITE_UP, Rationing
from spvfuzz.campaign.scheduler import Scheduler
from spvfuzz.campaign.sequence import Sequence
from spvfuzz.campaign.statistics import Counts
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import (
    Batch,
    Casualty,
    Checked,
    Confirmed,
    Finished,
    Lost,
    Notice,
    Refuted,
    Spent,
    Task,
    Triage,
)
from spvfuzz.errors import SetupError
from spvfuzz.tools import scratch

_LAST_CASE = 3.0  # seconds for which a batch that overruns is waited for
_ACCOUNT_EVERY = 0.25


class Campaign:
    def __init__(self, pool: Pool, store: Store, orders: Orders, progress: Progress) -> None:
        self._pool, self._store, self._orders, self._progress = pool, store, orders, progress
        self.seed: int = store.get("seed", secrets.randbelow(10**9)) if orders.seed is None else orders.seed
        store.put("seed", self.seed)
        self.streams: dict[str, Stream] = {}
        self.corpus = Corpus(store, orders.corpus, orders.seeds)
        self.books = Books(store, progress, orders.known)
        self._scheduler = Scheduler(store, (), self.corpus, orders.mutant_share, self.seed, timed=not orders.counted)
        self._rationing = Rationing(self.books.ledger, orders)
        self._sequence = Sequence(store, orders.counted)
        self._goal = self.books.totals.cases + orders.cases
        self.interrupted = False

    def muster(self) -> None:
        """Wait for the first workers, so that setting them up is no part of the campaign's time."""
        while not self._pool.size:
            self._listen()

    def run(self) -> None:
        try:
            self._run()
        except (OSError, sqlite3.Error):
            self._require_room()
            raise

    def _run(self) -> None:
        for hit in self._sequence.left_over():
            self.books.hit(hit)
        with ExitStack() as stack:
            stack.enter_context(self._catching_signals())
            stack.enter_context(self._progress)
            self._clock = time.monotonic(), time.process_time()
            self._end = self._clock[0] + self._orders.seconds
            stack.callback(self._account)
            stack.callback(self.books.statistics.save)
            while not self.interrupted and self._dispatch():
                self._listen()
                if time.monotonic() - self._clock[0] > _ACCOUNT_EVERY:
                    self._require_room()
                    self._account()
            for task, report in self._sequence.release_all():
                self._take(task, report)

    def _listen(self) -> None:
        for task, report in self._pool.reports(0.2):
            if isinstance(report, Checked | Finished) and report.error:
                self._require_room()
            if isinstance(report, Offer):
                self._welcome(report)
            elif isinstance(report, Casualty):
                self.books.casualty(report)
            elif isinstance(report, Lost):
                self._progress.problem(f"{report.spec} no longer works, so the campaign goes on without it")
            elif isinstance(report, Notice):
                self._progress.problem(report.text)
            elif task and self._sequence.receive(task, report):
                self._take(task, report)

    def _welcome(self, offer: Offer) -> None:
        runs.add_tools(self._store, offer.tools)
        for stream in offer.streams:
            if self.streams.setdefault(stream.key, stream) is stream:
                self._scheduler.add(stream)
        for casualty in offer.casualties:
            self.books.casualty(casualty)

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            self.interrupted = True

        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _require_room(self) -> None:
        """Stop while there is still room to do so in good order."""
        try:
            scratch.require_room(self._store.folder)
            scratch.require_room()
        except SetupError as error:
            raise SetupError(f"{error}; make room, and the same command resumes the campaign") from None

    def _account(self) -> None:
        before, self._clock = self._clock, (time.monotonic(), time.process_time())
        self.books.elapse(self._clock[0] - before[0], self._clock[1] - before[1])
        self._progress.update(self.books.totals, self._end - self._clock[0], len(self._sequence.buckets))

    def _dispatch(self) -> bool:
        """Give work to the idle, and say whether any that is worth waiting for is going on."""
        sequence = self._sequence
        while self._pool.has_room:
            if not sequence.overdue and (task := self._plan()):
                sequence.add(task)
                self._pool.start(task)
            elif sequence.releasable:
                for task, report in sequence.release():
                    self._take(task, report)
            else:
                break
        overtime = time.monotonic() - self._end
        last_triage = self._orders.reduction_seconds + LAST_WRITE_UP
        if not sequence:
            return self._pool.may_grow and overtime < 0 and self.books.totals.cases < self._goal
        return overtime < (last_triage if sequence.buckets else _LAST_CASE + 2 * self._pool.batch_seconds)

    def _plan(self) -> Task | None:
        sequence, now = self._sequence, time.monotonic()
        missing = self._goal - self.books.totals.cases
        if missing <= 0 and not self._orders.counted:
            self._end = min(self._end, now)
        wanted, left = missing - sequence.bodies, self._end - now
        fuzzing = left > 0 and wanted > 0
        # What a counted campaign plans must not depend on who is idle.
        pool, counted = self._pool, self._orders.counted
        can_run = (lambda _: True) if counted else pool.can_triage
        if triage := self._rationing.next(sequence.buckets, fuzzing, left, pool.size, can_run):
            return replace(triage, hit=examples.restored(self._store, triage.hit))
        if not fuzzing:
            return None
        begin = partial(polishing.begin_next, self._store, pool.has_idle_tools)
        if polish := self._rationing.polish(len(sequence.buckets), left, begin):
            return polish
        among, seconds = (pool.survivors(), 0) if counted else (pool.openings(), pool.batch_seconds)
        return self._scheduler.next_batch(wanted, self._end, list(sequence.batches.values()), among, seconds)

    def _take(self, task: Task, report: object) -> None:
        if isinstance(report, Checked | Finished) and report.error:
            self.books.problem(report.error)
        if isinstance(report, Spent):
            self.books.spent(task, report)
            self._rationing.charge(task, report.wall)
        if isinstance(task, Batch):
            self._take_fuzzing(task, report)
        elif not task.polishing:
            self._take_triage(task, report)
        elif isinstance(report, Confirmed):  # whatever else comes of it, the finding stands as it was
            self.books.polished(task.hit, report)

    def _take_fuzzing(self, batch: Batch, report: object) -> None:
        if isinstance(report, Checked):
            entered = self.books.checked(report)
            convicting = self._scheduler.observe(batch, entered)
            for hit, given in zip(entered.hits, report.hits, strict=True):
                if hit.signature_id in convicting:  # its cause is about to become rare, and may be a new one
                    self.books.insist(hit, given.saved)
        elif isinstance(report, Counts):
            self.books.statistics.add(report)
        elif isinstance(report, Spent):
            self._scheduler.charge(batch, report.own + report.tools)
        elif isinstance(report, Finished) and report.error:
            self._scheduler.failed(batch, report.error)

    def _take_triage(self, task: Triage, report: object) -> None:
        if isinstance(report, Confirmed):
            self.books.confirmed(task, report)
        elif isinstance(report, Refuted):
            self.books.refuted(task, report)
        elif isinstance(report, Finished) and report.error and task.first:
            self._rationing.postponed.add(task.hit.bucket)
        elif isinstance(report, Finished):
            self.books.triaged(task)
