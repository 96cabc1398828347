"""Turns down what keeps leading a tool to a known failure, so that the faults behind it can surface.

What can be turned down is a feature, an ingredient or a flag. The suspects of a failure are those of its case. One is
convicted when it turns up in a signature's failures far more often than in the cases that the tool passes. Its weight
then falls with each further failure and rises with each pass. A conviction that nothing bears out soon lapses.
"""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

_SLOTS = 1 << 18  # names are counted by their hash, which keeps reports small and the coordinator quick
_OWN_SHARE = 0.75  # of a signature's failures, the share that one cause is assumed to have
# In nats. The more names there are of a kind, the likelier it is that one fits a few failures by chance.
_PROOF_OF_WORD, _PROOF_OF_PHRASE, _PROOF_OF_PAIR = 7.5, 10.0, 12.5
_FEWEST_FAILURES = 2
_TOO_OFTEN = 0.12  # of the cases that have a suspect, the share that must fail before it is worth giving up
_CONVICTED, _FAILED, _PASSED, _FLOOR = 0.04, 0.25, 1.4, 0.002  # a weight, two factors on it, and its least
_PAROLE = 40  # cases that the tool passes, after which a conviction lapses unless a failure has borne it out
_MOST_SUSPECTS = 4000  # kept for one signature


@lru_cache(maxsize=1 << 16)
def _slot(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) % _SLOTS


def _proof(name: str) -> float:
    plain = " " not in name or name.startswith("flag ")
    return _PROOF_OF_WORD if plain else _PROOF_OF_PAIR if " on " in name else _PROOF_OF_PHRASE


@dataclass(frozen=True)
class Failure:
    tool: str  # the last that ran, as the route names it
    signature: str
    throughout: tuple[str, ...]  # suspects that belong to the whole case: features and flags
    inside: tuple[str, ...]  # those of the code that may be at fault
    bodies: float  # how much code that is
    general: bool = False  # many faults may share the signature
    wrong: bool = False  # the tool did its work, and only a value is off


@dataclass(frozen=True)
class Lesson:
    """What one generated case says about its tools."""

    passed: tuple[str, ...] = ()  # tools
    failures: tuple[Failure, ...] = ()
    counts: bytes = b""  # the slots of the case's names, then how many bodies have each
    bodies: int = 0


def counted(throughout: Collection[str], bodies: Sequence[Collection[str]]) -> bytes:
    counts: Counter[int] = Counter()
    for names in (throughout, *bodies):
        counts.update(map(_slot, names))
    return np.array([list(counts), list(counts.values())], np.uint32).tobytes()


@dataclass
class _Dossier:
    """Of one signature."""

    since: int  # the cases that the tool had passed when it first came up
    scores: dict[str, tuple[float, int]] = field(default_factory=dict)  # the evidence, and the failures that gave it
    convicted: set[str] = field(default_factory=set)


class _Record:
    """Of one tool, in one language."""

    def __init__(self, weights: dict[str, float]) -> None:
        self._weights = weights
        self._cases = self._bodies = 0  # that passed
        self._cases_with, self._bodies_with = np.zeros(_SLOTS, np.uint32), np.zeros(_SLOTS, np.uint32)
        self._credited = dict.fromkeys(weights, 0)  # the passes that a weight already reflects
        self._dossiers: dict[str, _Dossier] = {}
        self._paroles: dict[str, int] = {}  # when each lapses

    def passed(self, lesson: Lesson) -> None:
        slots, bodies = np.frombuffer(lesson.counts, np.uint32).reshape(2, -1)
        slots = slots.astype(np.intp)
        self._cases += 1
        self._bodies += lesson.bodies
        self._cases_with[slots] += 1
        self._bodies_with[slots] += bodies

    def weights(self) -> dict[str, float]:
        passes = self._cases_with[[_slot(name) for name in self._credited]].tolist()
        for (name, credited), count in zip(list(self._credited.items()), passes, strict=True):
            if count > credited:
                self._credited[name] = count
                self._weights[name] *= _PASSED ** min(count - credited, 50)
            if self._weights[name] >= 1 or self._cases >= self._paroles.get(name, math.inf):
                del self._weights[name], self._credited[name]
                self._paroles.pop(name, None)
        return self._weights

    def _chances(self, failure: Failure) -> dict[str, float]:
        """For each suspect, how likely it was to be there if it has nothing to do with the failure."""
        in_case = (self._cases_with[[_slot(name) for name in failure.throughout]] + 1) / (self._cases + 2)
        in_body = (self._bodies_with[[_slot(name) for name in failure.inside]] + 0.5) / (self._bodies + 2)
        in_code = 1 - (1 - np.minimum(in_body, 1)) ** failure.bodies
        return dict(zip((*failure.throughout, *failure.inside), (*in_case.tolist(), *in_code.tolist()), strict=True))

    def _turn_down(self, name: str, factor: float) -> None:
        self._weights[name] = max(_FLOOR, min(_CONVICTED, self._weights.get(name, 1) * factor))
        self._credited[name] = int(self._cases_with[_slot(name)])

    def failed(self, failure: Failure) -> str | None:
        """Gives the suspect that this failure convicts, if any."""
        dossier = self._dossiers.setdefault(failure.signature, _Dossier(self._cases))
        chances, weights = self._chances(failure), self.weights()
        # One that has been let off is turned down again only if it is unlikely to be here by chance.
        suspects = sorted(dossier.convicted & chances.keys(), key=lambda name: (chances[name], name))
        if again := next((name for name in suspects if name in weights or chances[name] < _TOO_OFTEN), None):
            self._turn_down(again, _FAILED)
            self._paroles.pop(again, None)
            return None
        # A running sum of log-likelihood ratios that never goes below zero (Page's CUSUM).
        own = _OWN_SHARE / 2 if failure.general else _OWN_SHARE
        absent, scores = math.log(1 - own), dossier.scores
        kept = {name: (score + absent, seen) for name, (score, seen) in scores.items() if score + absent > 0}
        candidates, passes = [], self._cases - dossier.since
        for name, chance in chances.items():
            score, seen = scores.get(name, (0, 0))
            score, seen = kept[name] = score + math.log(own / chance + 1 - own), seen + 1
            if seen >= max(_FEWEST_FAILURES, _TOO_OFTEN * chance * passes) and score >= _proof(name):
                candidates.append((score - _proof(name), name))
        if len(kept) > _MOST_SUSPECTS:
            kept = dict(sorted(kept.items(), key=lambda item: -item[1][0])[: _MOST_SUSPECTS // 2])
        dossier.scores = kept
        if not candidates:
            return None
        name = max(candidates)[1]
        dossier.convicted.add(name)
        if name not in weights:
            self._paroles[name] = self._cases + _PAROLE
        self._turn_down(name, 1)
        return name


class Steering:
    def __init__(self, weights: dict[str, dict[str, float]]) -> None:
        self.weights = defaultdict(dict, weights)  # for each tool and language
        self._records: dict[str, _Record] = {}

    def _record(self, tool: str, language: str) -> _Record:
        key = f"{tool} {language}"
        return self._records.get(key) or self._records.setdefault(key, _Record(self.weights[key]))

    def weights_for(self, tools: Iterable[str], language: str) -> dict[str, float]:
        lowest: dict[str, float] = {}
        for tool in tools:
            for name, weight in self._record(tool, language).weights().items():
                lowest[name] = min(weight, lowest.get(name, 1))
        return lowest

    def observe(self, language: str, lesson: Lesson) -> list[tuple[Failure, str]]:
        """Gives each failure that led to a conviction, with what is now turned down."""
        for tool in lesson.passed:
            self._record(tool, language).passed(lesson)
        verdicts = ((failure, self._record(failure.tool, language).failed(failure)) for failure in lesson.failures)
        return [(failure, name) for failure, name in verdicts if name]
