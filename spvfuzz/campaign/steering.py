"""Turns down the features that keep leading to the same outcome, so that the faults behind it can surface."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

_TOO_OFTEN = 0.02  # the share of cases that one known outcome may take
_FEWEST_HITS = 6
_SURPRISE = 8.0  # nats: among some 150 features, chance alone gets this far about once in a hundred tries
_STEP, _FLOOR = 0.25, 0.02


@dataclass
class _Tally:
    cases: int = 0
    features: Counter[str] = field(default_factory=Counter)

    def add(self, features: Collection[str]) -> None:
        self.cases += 1
        self.features.update(features)


def _surprise(share: float, usual: float, count: int) -> float:
    """Chernoff's exponent for seeing a feature in `share` of `count` cases, where `usual` is expected."""
    if share <= usual or usual <= 0:
        return 0
    rest = (1 - share) * math.log((1 - share) / (1 - usual)) if share < 1 else 0
    return count * (share * math.log(share / usual) + rest)


class Steering:
    def __init__(self, weights: dict[str, dict[str, float]]) -> None:
        self.weights = weights  # for each tool and language
        self._all: defaultdict[str, _Tally] = defaultdict(_Tally)
        self._hits: defaultdict[str, defaultdict[str, _Tally]] = defaultdict(lambda: defaultdict(_Tally))

    def weights_for(self, tools: Iterable[str], language: str) -> dict[str, float]:
        lowest: dict[str, float] = {}
        for tool in tools:
            for feature, weight in self.weights.get(f"{tool} {language}", {}).items():
                lowest[feature] = min(weight, lowest.get(feature, 1))
        return lowest

    def observe(
        self, stream: str, language: str, features: Collection[str], outcomes: Iterable[tuple[str, str]]
    ) -> tuple[str, str] | None:
        """Take in a case and its outcomes, each a tool and a signature. Gives the tool and feature turned down."""
        everything = self._all[stream]
        everything.add(features)
        for tool, signature in outcomes:
            hits = self._hits[stream][f"{tool} {signature}"]
            hits.add(features)
            if hits.cases < max(_FEWEST_HITS, _TOO_OFTEN * everything.cases):
                continue
            weights = self.weights.setdefault(f"{tool} {language}", {})
            surprise, feature = max(
                (
                    (_surprise(seen / hits.cases, everything.features[name] / everything.cases, hits.cases), name)
                    for name, seen in hits.features.items()
                    if weights.get(name, 1) > _FLOOR
                ),
                default=(0, ""),
            )
            if surprise >= _SURPRISE:
                weights[feature] = max(_FLOOR, weights.get(feature, 1) * _STEP)
                del self._hits[stream][f"{tool} {signature}"]
                return tool, feature
        return None
