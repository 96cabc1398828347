"""Counts what a report plots: when each finding was first seen, CPU by route, and features by tool.

All of it lies in the store's `state`, where a folder may lack it. Only the first sightings grow, by one a signature.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import msgspec

from spvfuzz.campaign.store import Store

if TYPE_CHECKING:
    from spvfuzz.judge.check import Result
    from spvfuzz.tools.toolbox import Toolbox

End = Literal["passed", "unsupported", "failing"]
_GRAVITY: tuple[End, ...] = ("passed", "unsupported", "failing")
_PASSED = ("ok", "gap", "diagnosed")
_KEY, _SEEN = "statistics", "seen "
_SAVE_EVERY = 10  # seconds


@dataclass(frozen=True)
class Usage:
    """What one program cost, and how it ended for each tool that gave an answer."""

    cpu: tuple[tuple[str, float], ...] = ()  # by route
    ends: tuple[tuple[str, End], ...] = ()


def _ends(result: "Result") -> dict[str, End]:
    ends: list[tuple[str, End]] = []
    for each in result.routes:
        tools = [label.partition("@")[0] for label in each.stages]
        if each.finding:  # the tool at fault need not be the last, and those after it are neither right nor wrong
            blamed = each.finding.tool
            ends += [(tool, "passed") for tool in tools[: tools.index(blamed) if blamed in tools else 0]]
            ends.append((blamed, "failing"))
        elif each.status in _PASSED:
            ends += [(tool, "passed") for tool in tools]
        elif each.status == "unsupported" and tools:
            ends += [(tool, "passed") for tool in tools[:-1]]
            ends.append((tools[-1], "unsupported"))
    return dict(sorted(ends, key=lambda pair: _GRAVITY.index(pair[1])))


class Meter:
    """In a worker: measures from its making to `read`."""

    def __init__(self, toolbox: "Toolbox") -> None:
        self._toolbox, self._own, self._tools = toolbox, time.process_time(), toolbox.cpu_by_tool

    def read(self, result: "Result") -> Usage:
        """A tool's time is split between the routes through it; the rest, between all the routes."""
        routes: dict[str, set[str]] = {}
        for each in result.routes:
            routes.setdefault(str(each.route), set()).update(label.partition("@")[0] for label in each.stages)
        spent = {tool: cpu - self._tools.get(tool, 0) for tool, cpu in self._toolbox.cpu_by_tool.items()}
        cpu = dict.fromkeys(routes, 0.0)
        for tool, seconds in (*spent.items(), ("", time.process_time() - self._own)):
            payers = [route for route, tools in routes.items() if tool in tools] or list(routes)
            for route in payers:
                cpu[route] += seconds / len(payers)
        return Usage(tuple(cpu.items()), tuple(_ends(result).items()))


@dataclass
class Tally:
    """Generated programs, and how many of them had each feature."""

    programs: int = 0
    features: dict[str, int] = field(default_factory=dict)


@dataclass
class Counts:
    cpu: dict[str, float] = field(default_factory=dict)  # seconds of fuzzing, by route
    tools: dict[str, dict[str, dict[End, Tally]]] = field(default_factory=dict)  # by tool, then by language


class Statistics:
    """In the coordinator. Nothing here commits."""

    def __init__(self, store: Store) -> None:
        self._store, self._saved = store, time.monotonic()
        self.counts = counts(store)
        for (id,) in store.query("SELECT id FROM findings"):  # from a run that kept no statistics
            self.seen(id, None)

    def observe(self, language: str, features: Collection[str], usage: Usage) -> None:
        for route, seconds in usage.cpu:
            self.counts.cpu[route] = self.counts.cpu.get(route, 0) + seconds
        for tool, end in usage.ends if features else ():
            tally = self.counts.tools.setdefault(tool, {}).setdefault(str(language), {}).setdefault(end, Tally())
            tally.programs += 1
            for feature in features:
                tally.features[feature] = tally.features.get(feature, 0) + 1
        if time.monotonic() - self._saved > _SAVE_EVERY:
            self.save()

    def seen(self, id: str, seconds: float | None) -> None:
        """A signature or a finding turned up after so many seconds of the campaign. The first time counts."""
        self._store.query(
            "INSERT OR IGNORE INTO state VALUES (?, ?)", _SEEN + id, msgspec.json.encode(seconds).decode()
        )

    def save(self) -> None:
        self._saved = time.monotonic()
        self._store.put(_KEY, self.counts)


def counts(store: Store) -> Counts:
    return msgspec.convert(store.get(_KEY, {}), Counts)


def first_seen(store: Store) -> dict[str, float]:
    """By id, in seconds of the campaign's running time."""
    rows = store.query("SELECT key, value FROM state WHERE key GLOB ? AND value != 'null'", f"{_SEEN}*")
    return {key.removeprefix(_SEEN): msgspec.json.decode(value, type=float) for key, value in rows}
