"""Holds the tasks that are under way, and says when their reports take effect.

In a timed campaign that is at once. A counted one must not depend on which worker was quicker. There each task is due
a fixed number of tasks later, and a task is planned from exactly the reports that are due before it.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from spvfuzz.campaign.store import Store
from spvfuzz.campaign.tasks import Batch, Checked, Finished, Hit, Task

# The lag is also how many tasks can run at once. It grows with the campaign, so that a short one still learns.
_LEAST_LAG, _MOST_LAG, _LAG_SHARE = 8, 4096, 3
_TRIAGE_LAGS = 2


@dataclass(order=True)
class _Entry:
    due: int
    number: int
    task: Task = field(compare=False)
    reports: list[object] = field(default_factory=list, compare=False)

    @property
    def finished(self) -> bool:
        return bool(self.reports) and isinstance(self.reports[-1], Finished)


class Sequence:
    def __init__(self, store: Store, counted: bool) -> None:
        self._store, self._counted, self._planned = store, counted, 0
        self._entries: dict[int, _Entry] = {}  # by the task's identity
        self._by_due: list[_Entry] = []
        self.batches: dict[int, Batch] = {}
        self.buckets: set[str] = set()  # that are in triage
        self.bodies = 0  # in those batches

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, task: Task) -> None:
        self._planned += 1
        lag = min(max(_LEAST_LAG, self._planned // _LAG_SHARE), _MOST_LAG)
        if isinstance(task, Batch):
            self.batches[id(task)] = task
            self.bodies += sum(origin.bodies for origin in task.origins)
        else:
            self.buckets.add(task.hit.bucket)
            lag *= _TRIAGE_LAGS
        entry = self._entries[id(task)] = _Entry(self._planned + lag, self._planned, task)
        if self._counted:
            heapq.heappush(self._by_due, entry)

    def _remove(self, task: Task) -> None:
        del self._entries[id(task)]
        if isinstance(task, Batch):
            del self.batches[id(task)]
            self.bodies -= sum(origin.bodies for origin in task.origins)
        else:
            self.buckets.remove(task.hit.bucket)

    def receive(self, task: Task, report: object) -> bool:
        """Whether the report takes effect now."""
        if not self._counted:
            if isinstance(report, Finished):
                self._remove(task)
            return True
        entry = self._entries[id(task)]
        entry.reports.append(report)
        for hit in report.hits if isinstance(report, Checked) else ():  # a kill must not lose it while it is held
            self._store.query("INSERT INTO early VALUES (?, ?)", entry.number, msgspec.json.encode(hit).decode())
        return False

    @property
    def overdue(self) -> bool:
        """Nothing may be planned until the next report has been released."""
        return bool(self._by_due) and self._by_due[0].due <= self._planned

    @property
    def releasable(self) -> bool:
        return bool(self._by_due) and self._by_due[0].finished

    def release(self) -> Iterator[tuple[Task, object]]:
        """The reports of the task that is due next."""
        entry = heapq.heappop(self._by_due)
        self._remove(entry.task)
        yield from ((entry.task, report) for report in entry.reports)
        self._store.query("DELETE FROM early WHERE task = ?", entry.number)

    def release_all(self) -> Iterator[tuple[Task, object]]:
        while self._by_due:
            yield from self.release()

    def left_over(self) -> Iterator[Hit]:
        """The hits that a killed run was holding."""
        for row, hit in self._store.query("SELECT rowid, hit FROM early ORDER BY task, rowid"):
            self._store.query("DELETE FROM early WHERE rowid = ?", row)
            yield msgspec.json.decode(hit, type=Hit)
