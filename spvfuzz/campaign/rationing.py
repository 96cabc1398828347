"""Decides when a waiting sample is looked into, so that confirming and reducing keep to their share of the time."""

from collections.abc import Callable, Collection

from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.orders import Orders
from spvfuzz.campaign.tasks import Batch, Hit, Triage

LAST_WRITE_UP = 20.0  # seconds beyond the last reduction
_RESAMPLING_SHARE = 0.05  # at most, for samples that a known fault would explain
_POLISHING_SHARE, _POLISHING_AFTER = 0.15, 600.0  # seconds of work, by which new faults have become rare
_LONGEST_POLISH = 30.0
_SHORTEST_REDUCTION = 8.0
# Seconds. A counted campaign goes by these, since what it measures would differ from run to run.
_USUAL_CASE, _USUAL_TRIAGE = 0.2, 3.0


class Rationing:
    def __init__(self, ledger: Ledger, orders: Orders) -> None:
        self._ledger, self._orders = ledger, orders
        self._all = self._triage = self._resampling = self._polished = 0.0  # seconds of workers' time
        self._triaged, self._next_polish = 0, _POLISHING_AFTER
        self.postponed: set[str] = set()  # buckets whose triage failed, left in the queue for the next run

    def charge(self, task: Batch | Triage, seconds: float) -> None:
        if self._orders.counted:
            seconds = _USUAL_CASE * len(task.origins) if isinstance(task, Batch) else _USUAL_TRIAGE
        self._all += seconds
        if isinstance(task, Triage):
            self._triaged += 1
            self._triage += seconds
            self._resampling += seconds * (task.hit.explained and not task.polishing)
            self._polished += seconds * task.polishing

    def _within(self, spent: float, share: float, busy: int) -> bool:
        promised = busy * (self._triage + _USUAL_TRIAGE) / (self._triaged + 1)
        return spent + promised <= share * (self._all + promised)

    def next(
        self, busy: Collection[str], fuzzing: bool, left: float, workers: int, can_run: Callable[[Hit], bool]
    ) -> Triage | None:
        """`left` is the seconds until time is up, and below zero after that."""
        orders = self._orders
        affordable = self._within(self._triage, orders.reduction_share, len(busy))
        if fuzzing and not affordable:
            return None
        waiting = [(hit, first) for hit, first in self._ledger.waiting({*busy, *self.postponed}) if can_run(hit)]
        firsts = [hit for hit, first in waiting if first]
        room = left + orders.reduction_seconds
        if not orders.reduce or room <= 0:  # what is only confirmed stays in the queue for a later run to reduce
            new = next((hit for hit in firsts if not self._ledger.is_reported(hit.bucket)), None)
            return Triage(new, True, None) if new and room > -LAST_WRITE_UP / 2 else None
        if firsts:
            seconds = max(room * min(1, workers / len(firsts)), _SHORTEST_REDUCTION)
            return Triage(firsts[0], True, min(seconds, orders.reduction_seconds))
        if not waiting or room < _SHORTEST_REDUCTION:
            return None
        hit = waiting[0][0]
        if hit.explained and not (fuzzing and self._within(self._resampling, _RESAMPLING_SHARE, len(busy))):
            return None
        return Triage(hit, False, min(room, orders.reduction_seconds))

    def polish(self, busy: int, left: float, begin: Callable[[], Hit | None]) -> Triage | None:
        """For when `next` has nothing. A counted campaign has none: it gives the same cases on any machine."""
        orders = self._orders
        if orders.counted or not orders.reduce or self._all < self._next_polish or left < _LONGEST_POLISH:
            return None
        if not self._within(self._triage, orders.reduction_share, busy):
            return None
        if not self._within(self._polished, _POLISHING_SHARE, busy):
            return None
        if hit := begin():
            return Triage(hit, False, _LONGEST_POLISH, polishing=True)
        self._next_polish = self._all + _LONGEST_POLISH
        return None
