"""Where a generator's decisions come from: a seeded PRNG, a recording, or any other source of bounded integers."""

import random
from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
_STEPS = 1024


class Choices(ABC):
    """Every decision is one bounded integer. Zero is the plainest answer, so that shrinking them simplifies a case."""

    @abstractmethod
    def below(self, bound: int) -> int:
        """A number from 0 up to, but not including, the bound."""

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, probability: float) -> bool:
        return self.below(_STEPS) >= _STEPS * (1 - probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, options: Sequence[T], totals: Sequence[float]) -> T:
        """One of the options, given the running totals of their weights."""
        return options[bisect(totals, self.below(_STEPS**2) * totals[-1] / _STEPS**2)]

    def sample(self, options: Iterable[T], count: int) -> list[T]:
        """Up to `count` different options, in the order drawn."""
        left = list(options)
        return [left.pop(self.below(len(left))) for _ in range(min(count, len(left)))]


class Seeded(Choices):
    def __init__(self, seed: int | str) -> None:
        # Of Python's generator, only `random()` is promised to give the same numbers in every release.
        self._fraction = random.Random(seed).random

    def below(self, bound: int) -> int:
        if bound > 1 << 32:
            return (self.below(1 << 32) + (self.below(-(-bound >> 32)) << 32)) % bound
        return int(self._fraction() * bound)


class Recorded(Choices):
    """Replays a sequence. Any sequence is valid: a number that is too large wraps, and past the end all are zero."""

    def __init__(self, numbers: Iterable[int]) -> None:
        self._numbers = iter(numbers)

    def below(self, bound: int) -> int:
        return next(self._numbers, 0) % bound


class Drawn(Choices):
    """Asks a function, and records its answers. For Hypothesis: `Drawn(lambda n: draw(integers(0, n - 1)))`."""

    def __init__(self, draw: Callable[[int], int]) -> None:
        self._draw = draw
        self.numbers: list[int] = []

    def below(self, bound: int) -> int:
        self.numbers.append(self._draw(bound))
        return self.numbers[-1]
