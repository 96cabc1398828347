"""Turns a true value and a permitted error into a result, for operands that may themselves be only bounded."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spvfuzz.reference.extended.common import operands, unspecified
from spvfuzz.reference.floats import fast_math, finish, may_contract
from spvfuzz.reference.integers import signed
from spvfuzz.reference.intervals import bound, bounds
from spvfuzz.reference.machine import Machine
from spvfuzz.reference.value import BOUNDED, FUSABLE, Value, bits_dtype, has
from spvfuzz.spirv.module import Inst

Array = np.ndarray
Interval = tuple[Array, Array]
_OWN_ERROR = 8  # of the host's maths library, in ULPs of the wide type


def ulp(true: Array, dtype: Any) -> Array:
    """The gap between the numbers of that type around a real one; at a power of two, the wider gap."""
    info = np.finfo(dtype)
    exponent = np.frexp(np.clip(np.nan_to_num(abs(true)), info.smallest_normal, info.max))[1]
    return np.ldexp(np.ones_like(true), exponent - 1 - info.nmant)


def within(true: Array, error: Any, dtype: Any) -> Interval:
    """The least and greatest result. Rounding to nearest keeps the correctly rounded one, and an overflow, inside."""
    own = _OWN_ERROR * np.finfo(true.dtype).eps * abs(true)
    error = np.where(np.isfinite(true) & (error != 0), error + own, 0)
    return (true - error).astype(dtype), (true + error).astype(dtype)


def settle(
    m: Machine, inst: Inst, data: Array, given: Sequence[Value], interval: Interval | None = None, **how: bool
) -> Value:
    """As `finish`. A signalling NaN need not act as a quiet one, and RelaxedPrecision promises too little to check."""
    result = finish(m, inst, data, given, interval, **how)
    for value in given:
        if value.data.dtype.kind == "f" and (nan := np.isnan(value.data)).any():
            quiet = value.data.view(bits_dtype(value.data)) >> np.finfo(value.data.dtype).nmant - 1 & 1
            signalling = nan & (quiet == 0)
            if how.get("across") or signalling.shape[1] != data.shape[1]:
                signalling = signalling.any(axis=1, keepdims=True)
            result = unspecified(m, inst, result, signalling & (data == data))
    return unspecified(m, inst, result, "RelaxedPrecision" in m.decorations.get(inst.result, ()))


def as_summand(m: Machine, inst: Inst, value: Value) -> Value:
    """An operand that the instruction adds to something: if it is a product, its rounding may be skipped."""
    if value.cause is None or not may_contract(m, inst):
        return value
    fusable = has(value.cause, FUSABLE)
    return unspecified(m, inst, bound(value, fusable, 1, m.site(inst)), fusable & np.isinf(value.data))


def _ends(m: Machine, inst: Inst, value: Value) -> tuple[Array, Array, Any]:
    """The least and greatest that an operand may be, the sign of zero included, and where those differ."""
    data = value.data
    loose: Any = False if value.cause is None else has(value.cause, BOUNDED)
    if m.is_shader or "NSZ" in fast_math(m, inst):
        loose = loose | (data == 0)
    if data.dtype.kind != "f" or not np.any(loose):
        return data, data, False
    low, high = bounds(value)
    return np.where(loose & (low == 0), -0.0, low), np.where(loose & (high == 0), 0.0, high), loose


@dataclass(frozen=True)
class Function:
    """A function of each component. Integer operands reach it as signed numbers."""

    compute: Callable[..., Any]  # gives the exact result, or (the nearest, the least allowed, the greatest allowed)
    monotone: bool = False  # in each operand, so that bounded operands give a bounded result
    open_where: Callable[..., Any] | None = None  # the operands for which the result is undefined or up to the device
    any_zero_where: Callable[..., Any] | None = None  # those for which a zero result may have either sign
    adds: bool = False  # see `as_summand`

    def __call__(self, m: Machine, inst: Inst) -> Value:
        return self.of(m, inst, operands(m, inst))

    def _triple(self, numbers: Sequence[Array]) -> tuple[Array, Array, Array]:
        result = self.compute(*numbers)
        return result if isinstance(result, tuple) else (result, result, result)

    def of(self, m: Machine, inst: Inst, given: Sequence[Value]) -> Value:
        given = [as_summand(m, inst, value) for value in given] if self.adds else given
        numbers = [
            value.data if value.data.dtype.kind == "f" else signed(value.data, 8 * value.data.itemsize)
            for value in given
        ]
        data, low, high = self._triple(numbers)
        free = self.open_where(*numbers) if self.open_where else False
        any_zero = self.any_zero_where(*numbers) if self.any_zero_where else False
        if m.options.on_vulkan:  # clspv claims only the relaxed accuracies, and for some functions none
            free = free | (low < high)
        ends = [_ends(m, inst, value) for value in given]
        loose = np.any(np.broadcast_arrays(data != data, *(end[2] for end in ends))[1:], axis=0)
        if loose.any():
            spans = [end[:2] if np.any(end[2]) else (number,) for number, end in zip(numbers, ends, strict=True)]
            for corner in itertools.product(*spans):
                there, least, most = self._triple(corner)
                low, high = np.minimum(low, least), np.maximum(high, most)
                # Between the corners there may be a pole, or the edge of the domain.
                free = free | (loose & ~(np.isfinite(there) & np.isfinite(data)))
                free = free | (self.open_where(*corner) if self.open_where else False)
            if not self.monotone:
                for least, most, _ in ends:
                    free = free | (least < most)
        result = settle(m, inst, data, given, (low, high), covers_operands=True)
        if data.dtype.kind == "f":
            result = bound(result, (data == 0) & (loose | any_zero), 0, m.site(inst))
        return unspecified(m, inst, result, free)
