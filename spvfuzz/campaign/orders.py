"""What one run of a campaign is to do, once the campaign file and the options have been put together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from spvfuzz.campaign.known import Known

REDUCTION_SHARE = 0.7  # with less, wrong results queue for an hour behind the crashes of a first night
_MUTANTS, _MUTANTS_WITH_CORPUS = 0.05, 0.6


@dataclass(frozen=True)
class Orders:
    seconds: float = math.inf
    cases: float = math.inf
    seed: int | None = None  # None keeps the folder's, or draws one
    jobs: int = 1
    reduce: bool = True
    reduction_share: float = REDUCTION_SHARE  # of the workers' time while they fuzz
    corpus: Sequence[Path] = ()
    mutants: float | None = None  # their share of each stream; None for the usual one
    seeds: bool = True
    known: Sequence[Known] = ()

    @property
    def counted(self) -> bool:
        """It ends after so many cases, and has to repeat exactly."""
        return self.seconds == math.inf and self.cases < math.inf

    @property
    def mutant_share(self) -> float:
        usual = _MUTANTS_WITH_CORPUS if self.corpus else _MUTANTS
        return usual if self.mutants is None else self.mutants

    @property
    def reduction_seconds(self) -> float:
        """For one reduction, and for all that are left when time is up."""
        return min(max(self.seconds / 6, 15), 180)
