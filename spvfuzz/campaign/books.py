"""Enters what the workers report into the store."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from spvfuzz.campaign import examples, gaps, known
from spvfuzz.campaign.curves import Curves
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.merging import Merger
from spvfuzz.campaign.progress import Progress
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.statistics import Statistics
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.tasks import Batch, Casualty, Checked, Confirmed, Hit, Refuted, Spent, Triage

_log = logging.getLogger(__name__)


class Books:
    def __init__(self, store: Store, progress: Progress, faults: Sequence[known.Known] = ()) -> None:
        self._store, self._progress, self._faults = store, progress, faults
        known.mark(store, store.findings(known=None), faults)
        self.ledger, self.totals = Ledger(store), msgspec.convert(store.get("totals", {}), Totals)
        self.statistics, self._curves = Statistics(store), Curves(store)

    def elapse(self, seconds: float, cpu: float) -> None:
        self.totals.seconds += seconds
        self.totals.own += cpu
        self._curves.sample(self.totals.seconds)
        self._store.put("totals", self.totals)
        self._store.commit()

    def spent(self, task: Batch | Triage, spent: Spent) -> None:
        self.totals.own += spent.own
        self.totals.tools += spent.tools
        if isinstance(task, Triage):
            self.totals.triage += spent.own + spent.tools

    def problem(self, message: str) -> None:
        self.totals.errors += 1
        self._progress.problem(message)

    def hit(self, hit: Hit) -> Hit:
        """Gives it as the ledger entered it."""
        self.statistics.seen(hit.bucket, self.totals.seconds)
        entered = self.ledger.add(replace(hit, saved=b""))
        examples.keep(self._store, entered, hit.saved)
        return entered

    def insist(self, entered: Hit, saved: bytes) -> None:
        self.ledger.insist(entered)
        examples.keep(self._store, entered, saved)

    def checked(self, report: Checked) -> Checked:
        """Gives it with its hits as the ledger entered them."""
        totals = self.totals
        totals.cases += report.origin.bodies if report.routes else 0
        totals.mutants += bool(report.routes and report.origin.mutate)
        for route in report.routes:
            totals.routes[route] = totals.routes.get(route, 0) + report.origin.bodies
        for driver, seen, allowed in report.weak:
            old = totals.weak.get(driver, {"seen": 0, "allowed": 0})
            totals.weak[driver] = {"seen": old["seen"] + seen, "allowed": old["allowed"] + allowed}
        for gap in report.gaps:
            gaps.note(self._store, gap)
        return replace(report, hits=tuple(map(self.hit, report.hits))) if report.hits else report

    def _filed(self, id: str, announce: bool) -> None:
        self.statistics.seen(id, self.totals.seconds)
        known.mark(self._store, [self._store.resolve(id)], self._faults)
        self._store.commit()
        if announce and not (finding := self._store.resolve(id)).known:
            self._progress.found(finding)

    def casualty(self, report: Casualty) -> None:
        filed, store = report.finding, self._store
        sizes = store.query("SELECT json_extract(filed, '$.size') FROM findings WHERE id = ?", filed.id)
        if not sizes or filed.size < sizes[0][0]:
            store.save(filed.id, filed, dict(report.files))
        store.query("UPDATE findings SET count = count + 1 WHERE id = ?", filed.id)
        _log.warning("finding %s from %s: %s", filed.id, filed.origin, filed.signature)
        self._filed(filed.id, announce=not sizes)
        if report.bucket:  # or every later run would do the same again
            self.ledger.done(report.bucket)

    def confirmed(self, task: Triage, report: Confirmed) -> None:
        final = report.finding.reduced_from is not None or task.seconds is None
        id = self.ledger.file(task.hit, report)
        if id:
            self._filed(id, announce=final and not task.hit.resumed)
        elif self._faults:  # a finding has taken it in, and perhaps a third
            known.mark(self._store, self._store.findings(known=None), self._faults)
            self._store.commit()
        if id and final:
            _log.info("finding %s from %r: %s", id, task.hit.origin, report.finding.signature)
        elif final:
            _log.info("a duplicate from %r: %s", task.hit.origin, report.finding.signature)
            self.ledger.back_off(task.hit)

    def polished(self, hit: Hit, report: Confirmed) -> None:
        Merger(self._store).improve(hit.resumed, hit.size, report)
        self._filed(self._store.resolve(hit.resumed).filed.id, announce=False)

    def refuted(self, task: Triage, report: Refuted) -> None:
        hit = task.hit
        _log.info("dropping %s of %r on %s: %s", hit.bucket, hit.origin, hit.route, report.reason)
        self.ledger.refute(hit.bucket)
        if not report.only_slow:
            self.ledger.back_off(hit)
        for other in report.instead:
            self.hit(other)

    def triaged(self, task: Triage) -> None:
        if task.seconds is not None or not self.ledger.is_reported(task.hit.bucket):
            self.ledger.done(task.hit.bucket, resumed=bool(task.hit.resumed))
