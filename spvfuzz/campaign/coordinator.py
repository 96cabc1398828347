"""Runs a campaign: hands tasks to the workers, and is the only one to write the store."""

import logging
import math
import secrets
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from spvfuzz.campaign import gaps
from spvfuzz.campaign.corpus import Corpus
from spvfuzz.campaign.fuzzing import Fuzzer
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.progress import Progress
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.scheduler import Scheduler
from spvfuzz.campaign.statistics import Statistics
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import Batch, Checked, Confirmed, Refuted, Spent, Triage
from spvfuzz.campaign.triage import triage
from spvfuzz.campaign.workers import Finished, Pool, logging_to
from spvfuzz.judge.check import Judge
from spvfuzz.reduce.recipe import load_recipe
from spvfuzz.tools.tool import Flags

LOG = "campaign.log"
_RESAMPLING_SHARE = 0.2  # of the CPU, for reducing further samples of a provisional signature
_MUTANTS, _MUTANTS_WITH_CORPUS = 0.05, 0.6
_SHORTEST_REDUCTION = 8.0
_LAST_CASE, _LAST_WRITE_UP = 3.0, 20.0  # seconds for which work that overruns is waited for
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orders:
    seconds: float = math.inf
    cases: float = math.inf
    seed: int | None = None  # None keeps the folder's, or draws one
    jobs: int = 1
    reduce: bool = True
    corpus: Sequence[Path] = ()
    mutants: float | None = None  # their share of each stream; None for the usual one
    seeds: bool = True
    flags: Mapping[str, Flags] = field(default_factory=dict)
    target_env: str | None = None

    @property
    def reduction_seconds(self) -> float:
        """For one reduction, and for all that are left when fuzzing ends."""
        return min(max(self.seconds / 6, 15), 180)


class Campaign:
    def __init__(
        self, judge: Judge, streams: Sequence[Stream], store: Store, orders: Orders, progress: Progress
    ) -> None:
        self._judge, self._store, self._orders, self._progress = judge, store, orders, progress
        self._fuzzer = Fuzzer(judge, {stream.key: stream for stream in streams}, orders.flags, orders.target_env)
        self._ledger, self._recipe = Ledger(store), load_recipe("fast")
        self._postponed: list[str] = []  # buckets whose triage failed, left in the queue for the next run
        self.seed: int = store.get("seed", secrets.randbelow(10**9)) if orders.seed is None else orders.seed
        store.put("seed", self.seed)
        store.put(
            "tools", {tool.spec: [tool.version, str(tool.release.path)] for each in streams for tool in each.tools}
        )
        self.corpus = Corpus(store, orders.corpus, orders.seeds)
        usual = _MUTANTS_WITH_CORPUS if orders.corpus else _MUTANTS
        mutants = usual if orders.mutants is None else orders.mutants
        self._scheduler = Scheduler(store, streams, self.corpus, mutants, self.seed, timed=orders.seconds < math.inf)
        self.totals = msgspec.convert(store.get("totals", {}), Totals)
        self._statistics = Statistics(store)
        self._goal = self.totals.cases + orders.cases
        self._cpu = {"all": 0.0, "resampling": 0.0, "triage": 0.0}
        self._triaged = 0
        self.interrupted = False

    def _perform(self, task: Batch | Triage) -> Iterator[Any]:
        """In a worker."""
        own, tools = time.process_time(), self._judge.toolbox.cpu
        yield from self._fuzzer.run(task) if isinstance(task, Batch) else triage(self._judge, self._recipe, task)
        yield Spent(time.process_time() - own, self._judge.toolbox.cpu - tools)

    def run(self) -> None:
        self._judge.toolbox.close()
        with ExitStack() as stack:
            stack.enter_context(logging_to(self._store.folder / LOG))
            _log.info("seed %d: %s", self.seed, "; ".join(self._fuzzer.streams))
            self._pool = stack.enter_context(closing(Pool(self._orders.jobs, self._perform)))
            stack.enter_context(self._catching_signals())
            stack.enter_context(self._progress)
            self._clock = time.monotonic(), time.process_time()
            self._end = self._clock[0] + self._orders.seconds
            stack.callback(self._account)
            stack.callback(self._statistics.save)
            while not self.interrupted and self._dispatch():
                for task, report in self._pool.reports(0.2):
                    self._take(task, report)
                if time.monotonic() - self._clock[0] > 0.25:
                    self._account()

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            self.interrupted = True

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _account(self) -> None:
        now = time.monotonic(), time.process_time()
        self.totals.seconds += now[0] - self._clock[0]
        self.totals.own += now[1] - self._clock[1]
        self._clock = now
        self._store.put("totals", self.totals)
        self._store.commit()
        reducing = sum(isinstance(task, Triage) for task in self._pool.tasks)
        self._progress.update(self.totals, self._end - now[0], reducing)

    def _dispatch(self) -> bool:
        """Give work to the idle, and say whether any that is worth waiting for is going on."""
        for worker in self._pool.idle:
            batches = [task for task in self._pool.tasks if isinstance(task, Batch)]
            now = time.monotonic()
            if self.totals.cases >= self._goal:
                self._end = min(self._end, now)
            wanted = self._goal - self.totals.cases - sum(one.bodies for batch in batches for one in batch.origins)
            fuzzing = now < self._end and wanted > 0
            task: Batch | Triage | None = self._next_triage(fuzzing)
            if task is None and fuzzing:
                task = self._scheduler.next_batch(wanted, self._end, batches)
            if task:
                worker.start(task)
        overtime = time.monotonic() - self._end
        allowed = {Batch: _LAST_CASE, Triage: self._orders.reduction_seconds + _LAST_WRITE_UP}
        return any(overtime < allowed[type(task)] for task in self._pool.tasks)

    def _next_triage(self, fuzzing: bool) -> Triage | None:
        orders, left = self._orders, self._end - time.monotonic()
        busy = [task.hit.bucket for task in self._pool.tasks if isinstance(task, Triage)]
        waiting = self._ledger.waiting([*busy, *self._postponed])
        if not orders.reduce:  # what is confirmed stays in the queue for a later run that reduces
            new = [hit for hit, _ in waiting if not self._ledger.is_reported(hit.bucket)]
            return Triage(new[0], True, None) if new else None
        firsts = [hit for hit, first in waiting if first]
        # One worker keeps fuzzing for as long as the others can work off the queue in time.
        backlog = len(firsts) * (self._cpu["triage"] + _SHORTEST_REDUCTION) / (self._triaged + 1)
        if fuzzing and busy and len(busy) >= orders.jobs - 1 and backlog < left * len(busy):
            return None
        if firsts:
            share = (left + orders.reduction_seconds) * min(1, orders.jobs / len(firsts))
            if share <= 0 and not self._ledger.is_reported(firsts[0].bucket):
                return None
            return Triage(firsts[0], True, min(max(share, _SHORTEST_REDUCTION), orders.reduction_seconds))
        affordable = self._cpu["resampling"] < _RESAMPLING_SHARE * self._cpu["all"]
        if waiting and fuzzing and affordable and left > _SHORTEST_REDUCTION:
            return Triage(waiting[0][0], False, orders.reduction_seconds)
        return None

    def _take(self, task: Batch | Triage, report: object) -> None:
        if isinstance(report, Spent):
            self._charge(task, report)
        elif isinstance(task, Batch):
            self._take_fuzzing(task, report)
        else:
            self._take_triage(task, report)
        if isinstance(report, Checked | Finished) and report.error:
            self.totals.errors += 1
            self._progress.problem(report.error)

    def _charge(self, task: Batch | Triage, spent: Spent) -> None:
        self.totals.own += spent.own
        self.totals.tools += spent.tools
        seconds = spent.own + spent.tools
        self._cpu["all"] += seconds
        if isinstance(task, Batch):
            self._scheduler.charge(task, seconds)
        else:
            self._cpu["triage" if task.first else "resampling"] += seconds
            self._triaged += task.first
            self.totals.triage += seconds

    def _take_fuzzing(self, batch: Batch, report: object) -> None:
        if isinstance(report, Checked):
            self.totals.cases += report.origin.bodies if report.routes else 0
            self.totals.mutants += bool(report.routes and report.origin.mutate)
            for route in report.routes:
                self.totals.routes[route] = self.totals.routes.get(route, 0) + report.origin.bodies
            for hit in report.hits:
                self._statistics.seen(hit.bucket, self.totals.seconds)
            report = replace(report, hits=tuple(map(self._ledger.add, report.hits)))
            for driver, seen, allowed in report.weak:
                old = self.totals.weak.get(driver, {"seen": 0, "allowed": 0})
                self.totals.weak[driver] = {"seen": old["seen"] + seen, "allowed": old["allowed"] + allowed}
            for gap in report.gaps:
                gaps.note(self._store, gap)
            self._statistics.observe(report.origin.language, report.features, report.usage)
            self._scheduler.observe(batch, report)
        elif isinstance(report, Finished) and report.error:
            self._scheduler.failed(batch, report.error)

    def _take_triage(self, task: Triage, report: object) -> None:
        bucket = task.hit.bucket
        if isinstance(report, Confirmed):
            final = report.finding.reduced_from is not None or task.seconds is None
            id = self._ledger.file(task.hit, report)
            if id:
                self._statistics.seen(id, self.totals.seconds)
            if id and final:
                _log.info("finding %s from %r: %s", id, task.hit.origin, report.finding.signature)
                self._progress.found(self._store.resolve(id))
            elif final:
                _log.info("a duplicate from %r: %s", task.hit.origin, report.finding.signature)
                self._ledger.back_off(bucket)
        elif isinstance(report, Refuted):
            _log.info("dropping %s of %r on %s: %s", bucket, task.hit.origin, task.hit.route, report.reason)
            self._ledger.refute(bucket)
            self._ledger.back_off(bucket)
        elif isinstance(report, Finished):
            if report.error and task.first:
                self._postponed.append(bucket)
            elif task.seconds is not None or not self._ledger.is_reported(bucket):
                self._ledger.done(bucket)

    @property
    def unconfirmed(self) -> int:
        return self._ledger.unconfirmed()
