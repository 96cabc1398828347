"""The table of features by tool: which were tested, and which go with refusals or with failures.

A program has most of the features at once, so one failure says little about each. A feature is marked only where the
programs that have it end in that way far more often than chance explains, or where none of them passed.
"""

import math
from dataclasses import dataclass

from spvfuzz.campaign.statistics import Counts, End, Tally

_FEWEST = 20  # programs, before "none passed" means something
_PROOF = 10  # nats of likelihood ratio: chance gets there in about one cell of 250,000
_FACTOR = 2  # by which a feature must raise the odds, since in a long campaign any slight bias is proven


@dataclass
class Cell:
    """Programs with the feature, by how they ended for the tool."""

    passed: int = 0
    unsupported: int = 0
    failing: int = 0
    status: str = "tested"  # or "unsupported", or "failing"

    @property
    def programs(self) -> int:
        return self.passed + self.unsupported + self.failing


def _log_likelihood(*counts: int) -> float:
    return sum(count * math.log(count / sum(counts)) for count in counts if count)


def _goes_with(feature: str, end: End, tallies: dict[End, Tally]) -> bool:
    """A G-test on the programs with and without the feature, that did and did not end so."""
    ended = tallies.get(end, Tally())
    others = [tally for tally in tallies.values() if tally is not ended]
    hit, missed = ended.features.get(feature, 0), sum(tally.features.get(feature, 0) for tally in others)
    hit_without, missed_without = ended.programs - hit, sum(tally.programs for tally in others) - missed
    apart = _log_likelihood(hit, missed) + _log_likelihood(hit_without, missed_without)
    together = _log_likelihood(hit + hit_without, missed + missed_without)
    return hit * missed_without > _FACTOR * hit_without * missed and apart - together >= _PROOF


def _column(languages: dict[str, dict[End, Tally]]) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for tallies in languages.values():
        for end, tally in tallies.items():
            for feature, count in tally.features.items():
                cell = cells.setdefault(feature, Cell())
                setattr(cell, end, getattr(cell, end) + count)
    ends: tuple[End, ...] = ("unsupported", "failing")
    for feature, cell in cells.items():
        if not cell.passed and cell.programs >= _FEWEST:
            cell.status = "failing" if cell.failing > cell.unsupported else "unsupported"
        for end in ends:  # each language by itself, or all the features of a shaky one would be marked
            if any(_goes_with(feature, end, tallies) for tallies in languages.values()):
                cell.status = end
    return dict(sorted(cells.items()))


def by_tool(counts: Counts) -> dict[str, dict[str, Cell]]:
    """A feature that no program brought to a tool has no cell."""
    return {tool: _column(languages) for tool, languages in sorted(counts.tools.items())}
