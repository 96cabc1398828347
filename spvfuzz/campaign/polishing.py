"""Has findings reduced a second time, with the recipe of `spvfuzz reduce`, once a long campaign has time to spare."""

from collections.abc import Callable
from dataclasses import replace

from spvfuzz.campaign import examples
from spvfuzz.campaign.merging import as_finding
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.tasks import Hit, Origin
from spvfuzz.judge.finding import Kind

_BEGUN = "polished"
# Each try of a hang or of a flaky fault costs too much. One in `samples` has yet to end its first reduction.
_WAITING = f"""
    SELECT id, json_extract(filed, '$.route') FROM findings
    WHERE json_extract(filed, '$.reduced_from') AND json_extract(filed, '$.rate') = 1
    AND json_extract(filed, '$.kind') != '{Kind.HANG}'
    AND id NOT IN (SELECT each.value FROM state, json_each(state.value) AS each WHERE state.key = '{_BEGUN}')
    AND id NOT IN (SELECT finding FROM ignored)
    AND id NOT IN (SELECT ifnull(json_extract(hit, '$.resumed'), '') FROM samples)
    ORDER BY json_extract(filed, '$.size') DESC"""


def begin_next(store: Store, has_tools: Callable[[str], bool]) -> Hit | None:
    """The largest finding that waits and whose route can be run. It is never given again, since it may take a GPU's
    machine down."""
    id = next((id for id, route in store.query(_WAITING) if has_tools(route)), None)
    if id is None:
        return None
    store.put(_BEGUN, [*store.get(_BEGUN, []), id])
    store.commit()
    stored = store.resolve(id)
    filed, unrefined = stored.filed, replace(as_finding(stored.filed), operations=None)
    hit = Hit(f"{unrefined.id}~{_BEGUN} {id}", filed.tool, False, Origin(), filed.route, filed.flags, None)
    return replace(hit, kind=filed.kind, size=filed.size, resumed=id, saved=examples.of_finding(stored))
