"""Values of all lanes at once, each with a lazy shadow that says what is not known about it.

`data` has the shape (lanes, components), or (1, components) when all lanes agree. Integers are unsigned, and an
aggregate is a row of bytes. Arrays are never changed in place. Inactive lanes hold anything.

Nearly every value is exact, and has no shadow. Otherwise `cause` says for each component why it is not, or is 0, and
`bits` says how: the mask of unknown bits, or for a bounded float the radius around `data` in representable numbers.
Where a value is not exact, `data` still holds one of the results that are allowed.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

# A cause is a kind, a float's width where that matters, and the index of the instruction it came from.
# The larger cause wins where two meet.
SITE = (1 << 24) - 1
_KIND = 1 << 26
FUSABLE = 1 * _KIND  # a rounded product: exact, unless it is added to something
ADDRESS = 2 * _KIND  # depends on where an object lies
NAN = 3 * _KIND  # a NaN, with any sign and payload
BOUNDED = 4 * _KIND
UNSPECIFIED = 5 * _KIND  # any value is right
PADDING = 6 * _KIND  # undefined, but harmless in a buffer
UNDEFINED = 7 * _KIND
POISON = 8 * _KIND

UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def of_width(kind: int, width: int) -> int:
    """NAN or BOUNDED for a float of this width."""
    return kind | {16: 1, 32: 2, 64: 3}[width] << 24


def has(cause: np.ndarray, kind: int) -> np.ndarray:
    """Where the cause is of this kind; of this width too, if the kind names one."""
    shift = 24 if kind & (_KIND - 1) else 26
    return cause >> shift == kind >> shift


class Value:
    __slots__ = ("bits", "cause", "data")

    def __init__(self, data: np.ndarray, cause: Any = None, bits: Any = None) -> None:
        self.data = data
        self.cause = cause
        self.bits = bits


def bits_dtype(data: np.ndarray) -> np.dtype:
    return UNSIGNED[data.itemsize] if data.dtype.kind == "f" else data.dtype


def ones(data: np.ndarray) -> np.ndarray:
    """All bits of one component of `data`, as an array without dimensions."""
    return _ones(bits_dtype(data))


@cache
def _ones(dtype: np.dtype) -> np.ndarray:
    return np.array(-1).astype(dtype)


def shadowed(data: np.ndarray, cause: np.ndarray, bits: Any) -> Value:
    """A value from parts that broadcast together; exact if there is no cause."""
    if not np.count_nonzero(cause):
        return Value(data)
    bits = np.where(cause, bits, np.zeros((), bits_dtype(data)))
    if not data.shape == cause.shape == bits.shape:
        data, cause, bits = np.broadcast_arrays(data, cause, bits)
    return Value(data, cause, bits)


def masked(data: np.ndarray, cause: np.ndarray, bits: np.ndarray) -> Value:
    """As `shadowed`, where a component without unknown bits is exact."""
    return shadowed(data, cause * (bits != 0), bits)


def shadow(value: Value) -> tuple[np.ndarray, np.ndarray]:
    """`cause` and `bits`, of an exact value too."""
    if value.cause is None:
        return np.zeros(value.data.shape, np.uint32), np.zeros(value.data.shape, bits_dtype(value.data))
    return value.cause, value.bits


def unknown(value: Value) -> tuple[np.ndarray, np.ndarray]:
    """`cause` and the mask of unknown bits, for an operation that knows nothing of floats or addresses."""
    cause, bits = shadow(value)
    if value.cause is None:
        return cause, bits
    cause = cause * (cause >= ADDRESS)
    bits = np.where(has(cause, BOUNDED), ones(value.data), bits)
    return np.where((cause != 0) & (cause < UNSPECIFIED), cause & SITE | UNSPECIFIED, cause), bits


def mark(value: Value, where: Any, cause: int, bits: Any = None) -> Value:
    """The value with this cause added at the components `where`: for all their bits, unless `bits` is given."""
    if where is False or not np.count_nonzero(where):
        return value
    old_cause, old_bits = shadow(value)
    everything = ones(value.data)
    new_bits = everything if bits is None else np.where(old_cause > cause, everything, bits)
    return shadowed(
        value.data, np.where(where, np.maximum(old_cause, cause), old_cause), np.where(where, new_bits, old_bits)
    )


def softened(value: Value, beside: Value) -> Value:
    """For parts of a tool's output that are about to share one integer, and so one cause. Beside inexact bits the
    undefined ones become unspecified, or the inexact ones would count as undefined once they are taken out again."""
    if value.cause is None or beside.cause is None:
        return value
    inexact = ((beside.cause >= ADDRESS) & (beside.cause < PADDING)).any(axis=1, keepdims=True)
    soft = inexact & (value.cause >= PADDING) & (value.cause < POISON)
    return shadowed(value.data, np.where(soft, value.cause & SITE | UNSPECIFIED, value.cause), value.bits)


def derive(data: np.ndarray, *operands: Value, across: bool = False) -> Value:
    """A result of which nothing is known wherever something is unknown of an operand.

    Components correspond one to one, unless their numbers differ or `across` says that each depends on all.
    """
    cause = None
    for operand in operands:
        if operand.cause is not None:
            part = unknown(operand)[0]
            if across or part.shape[1] != data.shape[1]:
                part = part.max(axis=1, keepdims=True)
            cause = part if cause is None else np.maximum(cause, part)
    return Value(data) if cause is None else shadowed(data, cause, ones(data))


def move(rearrange: Callable[..., Any], *values: Value) -> Value:
    """Apply a function that only picks and places components to data and shadow alike."""
    data = rearrange(*[value.data for value in values])
    for value in values:
        if value.cause is not None:
            break
    else:
        return Value(data)
    causes, bits = zip(*map(shadow, values), strict=True)
    cause = rearrange(*causes)
    return Value(data, cause, rearrange(*bits)) if cause.any() else Value(data)


def choose(condition: np.ndarray, a: Value, b: Value) -> Value:
    if a.cause is None and b.cause is None:
        return Value(np.where(condition, a.data, b.data))
    return move(lambda x, y: np.where(condition, x, y), a, b)


def tall(array: np.ndarray, lanes: int) -> np.ndarray:
    """The array with a row for every lane."""
    return array if len(array) == lanes else array.repeat(lanes, axis=0)


def join(values: list[Value]) -> Value:
    """The components of all these values side by side."""
    lanes = max(len(value.data) for value in values)
    return move(lambda *parts: np.concatenate([tall(part, lanes) for part in parts], axis=1), *values)


def columns(value: Value, which: Any) -> Value:
    return move(lambda array: array[:, which], value)
