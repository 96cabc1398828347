"""Counts what a report plots: when each finding was first seen, CPU by route, and features by tool.

All of it lies in the store's `state`, where a folder may lack it. Only the first sightings grow, by one a signature.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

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


def _add(totals: dict[str, Any], more: Iterable[tuple[str, Any]]) -> None:
    for key, amount in more:
        totals[key] = totals.get(key, 0) + amount


@dataclass
class Counts:
    cpu: dict[str, float] = field(default_factory=dict)  # seconds of fuzzing, by route
    tools: dict[str, dict[str, dict[End, Tally]]] = field(default_factory=dict)  # by tool, then by language

    def _tally(self, tool: str, language: str, end: End) -> Tally:
        return self.tools.setdefault(tool, {}).setdefault(language, {}).setdefault(end, Tally())

    def observe(self, language: str, features: Collection[str], usage: Usage) -> None:
        """A worker sums its batch up, which spares the coordinator a third of its work."""
        _add(self.cpu, usage.cpu)
        for tool, end in usage.ends if features else ():
            tally = self._tally(tool, str(language), end)
            tally.programs += 1
            _add(tally.features, dict.fromkeys(features, 1).items())

    def add(self, more: "Counts") -> None:
        _add(self.cpu, more.cpu.items())
        for tool, languages in more.tools.items():
            for language, ends in languages.items():
                for end, other in ends.items():
                    tally = self._tally(tool, language, end)
                    tally.programs += other.programs
                    _add(tally.features, other.features.items())


class Statistics:
    """In the coordinator. Nothing here commits."""

    def __init__(self, store: Store) -> None:
        self._store, self._saved = store, time.monotonic()
        self.counts = counts(store)
        for (id,) in store.query("SELECT id FROM findings"):  # from a run that kept no statistics
            self.seen(id, None)

    def add(self, more: Counts) -> None:
        self.counts.add(more)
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
