"""Draws that are true when Hypothesis generates, and that it tries to make false when it shrinks.

None of its public strategies has such odds, so this file, and no other, uses the interface that they are built on.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from hypothesis.strategies import SearchStrategy

T = TypeVar("T")
_ALMOST_SURELY = 1 - 2**-24


class Keeper:
    def __init__(self, data: Any) -> None:
        self._data = data
        self.dropped = False

    def keeps(self) -> bool:
        kept: bool = self._data.draw_boolean(_ALMOST_SURELY)
        self.dropped |= not kept
        return kept

    def part(self, decide: Callable[[], T]) -> T:
        """Marks the draws of one part, so that the shrinker can drop them at once and keep the later ones in place."""
        made: T = self._data.draw(_Deciding(lambda _: decide()))
        return made


class _Deciding(SearchStrategy[T], Generic[T]):
    def __init__(self, decide: Callable[[Keeper], T]) -> None:
        super().__init__()
        self._decide = decide

    def calc_label(self) -> int:
        """Hypothesis copies draws between parts of one label, which here would only give the same case again."""
        return id(self._decide)

    def do_draw(self, data: Any) -> T:
        return self._decide(Keeper(data))


def deciding(decide: Callable[[Keeper], T]) -> SearchStrategy[T]:
    return _Deciding(decide)
