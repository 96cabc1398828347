"""Has findings reduced a second time, with the recipe of `spvfuzz reduce`, once a long campaign has time to spare."""

from collections.abc import Iterator
from dataclasses import replace

from spvfuzz.campaign import examples
from spvfuzz.campaign.ledger import as_finding
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.tasks import Hit, Origin
from spvfuzz.judge.finding import Kind

_DONE = "polished"


class Polishing:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self) -> Iterator[Hit]:
        """The largest first. Each try of a hang or of a flaky fault costs too much."""
        rows = self._store.query(
            """SELECT id FROM findings WHERE json_extract(filed, '$.reduced_from') AND json_extract(filed, '$.rate') = 1
            AND json_extract(filed, '$.kind') != ?
            AND id NOT IN (SELECT each.value FROM state, json_each(state.value) AS each WHERE state.key = ?)
            AND id NOT IN (SELECT finding FROM ignored) ORDER BY json_extract(filed, '$.size') DESC""",
            Kind.HANG.value,
            _DONE,
        )
        for (id,) in rows:
            stored = self._store.resolve(id)
            filed, unrefined = stored.filed, replace(as_finding(stored.filed), operations=None)
            hit = Hit(f"{unrefined.id}~{_DONE} {id}", filed.tool, False, Origin(), filed.route, filed.flags, None)
            yield replace(hit, kind=filed.kind, resumed=id, saved=examples.of_finding(stored))

    def done(self, hit: Hit) -> None:
        self._store.put(_DONE, [*self._store.get(_DONE, []), hit.resumed])
