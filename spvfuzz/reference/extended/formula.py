"""Error bounds for results whose precision is that of a formula, however a driver rearranges it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spvfuzz.reference.extended.common import unspecified
from spvfuzz.reference.extended.precision import as_summand, settle, within
from spvfuzz.reference.extended.truth import widened
from spvfuzz.reference.intervals import bounds
from spvfuzz.reference.machine import Machine
from spvfuzz.reference.value import Value
from spvfuzz.spirv.module import Inst

Array = np.ndarray
REARRANGED = 2  # a formula that is multiplied out rounds more often than the one written here


@dataclass(frozen=True)
class Term:
    """A real number and how far a device may be from it. An error of NaN allows anything.

    `size` is what the formula gives with every term taken positive. Charging each rounding at that size, and not at the
    result's, covers every other order of the same sums and products.
    """

    true: Array
    error: Any
    size: Array
    info: np.finfo  # of the precision that the device has to keep

    __array_ufunc__ = None  # makes NumPy leave `array * term` to the term

    def _term(self, other: Any) -> "Term":
        if isinstance(other, Term):
            return other
        number = np.asarray(other, self.true.dtype)
        return Term(number, 0, abs(number), self.info)

    def _rounded(self, true: Array, error: Any, size: Array, ulps: Any = 1) -> "Term":
        error = error + ulps * self.info.eps * (size + error) + self.info.smallest_normal
        return Term(true, np.where(size + error < self.info.max, error, np.nan), size, self.info)

    def __neg__(self) -> "Term":
        return Term(-self.true, self.error, self.size, self.info)

    def __add__(self, other: Any) -> "Term":
        b = self._term(other)
        return self._rounded(self.true + b.true, self.error + b.error, self.size + b.size)

    def __sub__(self, other: Any) -> "Term":
        return self + -self._term(other)

    def __rsub__(self, other: Any) -> "Term":
        return -self + other

    def __mul__(self, other: Any) -> "Term":
        b = self._term(other)
        error = self.size * b.error + b.size * self.error + self.error * b.error
        return self._rounded(self.true * b.true, error, self.size * b.size)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> "Term":
        divisor = self._term(other)
        in_range = (abs(divisor.true) > divisor.error) & (abs(divisor.true) * self.info.smallest_normal < 1)
        return self * divisor.only(in_range).through(np.reciprocal, 2.5)

    def only(self, where: Any) -> "Term":
        """Anything is allowed elsewhere."""
        return Term(self.true, np.where(where, self.error, np.nan), self.size, self.info)

    def plus_error(self, error: Any) -> "Term":
        return Term(self.true, self.error + error, self.size, self.info)

    def through(self, function: Callable[[Array], Array], ulps: Any) -> "Term":
        """A function that is monotonic around the value, and computed to so many ULPs."""
        true = function(self.true)
        moved = np.maximum(abs(function(self.true - self.error) - true), abs(function(self.true + self.error) - true))
        return self._rounded(true, moved, abs(true), ulps)

    def __getitem__(self, components: Any) -> "Term":
        true, error, size = (part[:, components] for part in np.broadcast_arrays(self.true, self.error, self.size))
        return Term(true, error, size, self.info)

    def total(self) -> "Term":
        """The sum of the components."""
        parts = np.broadcast_arrays(self.true, self.error, self.size)
        true, error, size = (part.sum(axis=1, keepdims=True) for part in parts)
        count = parts[0].shape[1]
        return self._rounded(true, error + count * self.info.smallest_normal, size, count)


def where(condition: Array, a: Term, b: Term) -> Term:
    pairs = ((a.true, b.true), (a.error, b.error), (a.size, b.size))
    true, error, size = (np.where(condition, x, y) for x, y in pairs)
    return Term(true, error, size, a.info)


def cross(x: Term, y: Term) -> Term:
    return x[[1, 2, 0]] * y[[2, 0, 1]] - y[[1, 2, 0]] * x[[2, 0, 1]]


def smoothstep(edge0: Term, edge1: Term, x: Term) -> Term:
    t = ((x - edge0) / (edge1 - edge0)).through(lambda ratio: np.clip(ratio, 0, 1), 0)
    return (t * t * (3 - 2 * t)).only(edge0.true < edge1.true)


def inherited(m: Machine, inst: Inst, formula: Callable[..., Term], given: list[Value], across: bool = False) -> Value:
    """The result of a formula over these operands. A double need only be as precise as a float."""
    given = [as_summand(m, inst, value) for value in given]
    dtype = m.types[inst.type].dtype
    info = np.finfo(np.float16 if dtype.itemsize == 2 else np.float32)
    terms = []
    for value in given:
        true, (low, high) = widened(value.data), bounds(value)
        terms.append(Term(true, np.maximum(true - low, high - true), abs(true), info))
    term = formula(*terms)
    interval = within(term.true, REARRANGED * term.error, dtype)
    result = settle(m, inst, term.true.astype(dtype), given, interval, covers_operands=True, across=across)
    return unspecified(m, inst, result, ~np.isfinite(term.error) | ~np.isfinite(term.true))
