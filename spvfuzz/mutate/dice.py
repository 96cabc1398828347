"""The random decisions of one mutation."""

import zlib
from collections.abc import Callable, Iterable
from typing import TypeVar

from spvfuzz.generate.choices import Seeded

T = TypeVar("T")
_WORD = (1 << 64) - 1


class Dice(Seeded):
    def ranked(self, sites: Iterable[T], name: Callable[[T], object]) -> list[T]:
        """The sites in a random order that depends on their names, and not on which other sites there are.

        So a mutation mostly finds its place again when one before it is dropped.
        """
        salt = self.below(1 << 32) << 32

        def rank(site: T) -> int:
            number = (salt | zlib.crc32(str(name(site)).encode(errors="replace"))) * 0x9E3779B97F4A7C15 & _WORD
            return (number ^ number >> 29) * 0xBF58476D1CE4E5B9 & _WORD

        return sorted(sites, key=rank)
