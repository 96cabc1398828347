"""Whether one set of buffers is among those that another allows."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Expected, Launch
from spvfuzz.reference.encoding import as_bits
from spvfuzz.reference.intervals import bound, bounds, distance, ordinal
from spvfuzz.reference.outcome import Outcome, elements
from spvfuzz.reference.value import (
    ADDRESS,
    BOUNDED,
    NAN,
    PADDING,
    UNSPECIFIED,
    Value,
    columns,
    has,
    mark,
    of_width,
    shadow,
    shadowed,
    unknown,
)


class Difference(NamedTuple):
    arg: int
    element: int  # counted in scalars of the argument's type
    expected: str
    actual: str
    exact: bool  # each side is one number, with no tolerance and no doubt


def exact(data: bytes) -> Value:
    """A buffer that a driver gave."""
    return Value(np.frombuffer(data, np.uint8)[None])


def wrong_bytes(allowed: Value, actual: Value, refine: bool = False) -> np.ndarray:
    """The bytes of `actual` that are newly undefined, or that cannot be what `allowed` is.

    With `refine`, so are those that were exact and now need not be. That is safe only where both sides speak the
    same language: between languages, what the reference can follow differs.
    """
    if allowed.cause is None and actual.cause is None:
        return (allowed.data != actual.data)[0]
    cause, free = unknown(allowed)
    actual_cause, actual_free = unknown(actual)
    wrong = (allowed.data ^ actual.data) & ~free & ~actual_free != 0
    wrong |= (actual_cause >= PADDING) & (actual_free & ~free != 0)
    floats = np.zeros(wrong.shape, bool)
    allowed_kinds, actual_kinds = shadow(allowed)[0], shadow(actual)[0]
    for width in (16, 32, 64):
        here = np.zeros(wrong.shape, bool)
        for kinds in (allowed_kinds, actual_kinds):
            here |= has(kinds, of_width(BOUNDED, width)) | has(kinds, of_width(NAN, width))
        if here.any():
            floats |= here
            dtype = np.dtype(f"f{width // 8}")
            apart = _apart(elements(allowed, dtype), elements(actual, dtype), refine)
            apart = apart.repeat(width // 8, axis=1)
            wrong[:, : apart.shape[1]] |= apart & here[:, : apart.shape[1]]
    if refine:
        wrong |= (cause == 0) & has(actual_kinds, UNSPECIFIED) & ~floats & (allowed.data != actual.data)
    return wrong[0]


def _apart(allowed: Value, actual: Value, refine: bool) -> np.ndarray:
    (low, high), (actual_low, actual_high) = bounds(allowed), bounds(actual)
    cause, actual_cause = shadow(allowed)[0], shadow(actual)[0]
    nan, actual_nan = np.isnan(allowed.data), np.isnan(actual.data)
    apart = (ordinal(high) < ordinal(actual_low)) | (ordinal(actual_high) < ordinal(low))
    if refine:
        apart |= (cause < ADDRESS) & (actual_low < actual_high)
    apart = np.where(nan | actual_nan, nan != actual_nan, apart)
    return (cause < UNSPECIFIED) & np.where(actual_cause < UNSPECIFIED, apart, actual_cause >= PADDING)


def differences(
    allowed: Mapping[int, Value], actual: Mapping[int, Value], launch: Launch, refine: bool = False, most: int = 256
) -> list[Difference]:
    """The first elements that are wrong."""
    found = []
    for index, raw in allowed.items():
        wrong = wrong_bytes(raw, actual[index], refine)
        if wrong.any():
            dtype = values.dtype((launch.expected.get(index) or launch.args[index]).type)
            dtype = np.dtype(np.uint8) if len(wrong) % dtype.itemsize else dtype
            want, got = elements(raw, dtype), elements(actual[index], dtype)
            for at in np.unique(np.flatnonzero(wrong) // dtype.itemsize)[:most].tolist():
                is_exact = not (_doubt(want, at, dtype) or _doubt(got, at, dtype))
                found.append(Difference(index, at, spell(want, at, dtype), spell(got, at, dtype), is_exact))
    return found[:most]


def spell(row: Value, at: int, dtype: np.dtype) -> str:
    """One element of `elements(buffer, dtype)`, for a person."""
    if row.cause is not None and row.cause[0, at] >= PADDING:
        return "undefined"
    return values.format_numbers(np.ascontiguousarray(row.data[0, at : at + 1]).view(dtype))[0] + _doubt(row, at, dtype)


def _doubt(row: Value, at: int, dtype: np.dtype) -> str:
    """What follows the number of an element that may hold another."""
    if row.cause is None or (cause := row.cause[0, at]) < ADDRESS:
        return ""
    if cause < PADDING and has(cause, BOUNDED) and dtype.kind == "f":
        return f"±{row.bits[0, at]}ulp" if row.bits[0, at] else ""
    return "?"


def stated(expected: Expected) -> Value:
    """The buffer that a header allows. An integer's tolerance has no shadow, so such elements are unspecified."""
    dtype = values.dtype(expected.type)
    data = np.frombuffer(expected.data, dtype)[None]
    free = np.zeros(data.shape, bool)
    free[0, list(expected.unspecified)] = True
    if dtype.kind == "f":
        with np.errstate(all="ignore"):
            away = [distance(data, data + dtype.type(sign * expected.tolerance)) for sign in (-1, 1)]
        radius = np.maximum(np.maximum(*away), min(expected.ulps, np.iinfo(away[0].dtype).max))
        value = as_bits(bound(Value(data), (radius > 0) | (data == 0), radius, 0))  # piglit takes -0 for +0
    else:
        value = Value(data.view(f"u{dtype.itemsize}"))
        free |= bool(expected.tolerance)
    value = mark(value, free, UNSPECIFIED)
    cause, bits = shadow(value)
    return shadowed(value.data.view(np.uint8), cause.repeat(dtype.itemsize, axis=1), bits.view(np.uint8))


def rules_out(expected: Expected, data: bytes) -> bool:
    """Whether a header forbids the buffer that a driver gave."""
    return bool(wrong_bytes(stated(expected), exact(data[: len(expected.data)])).any())


def against_header(outcome: Outcome, launch: Launch) -> Literal["match", "mismatch"] | None:
    """How the reference's result stands to the header's `arg_out` values. None if there is nothing to tell from."""
    verdict: Literal["match"] | None = "match" if launch.expected and outcome.buffers else None
    for index, expected in launch.expected.items():
        if index not in outcome.buffers:
            return None
        allowed = stated(expected)
        size = min(allowed.data.shape[1], outcome.buffers[index].data.shape[1])
        allowed, raw = columns(allowed, slice(size)), columns(outcome.buffers[index], slice(size))
        dtype = values.dtype(expected.type)
        if dtype.kind != "f" and expected.tolerance:
            want, got = (np.ascontiguousarray(side.data).view(dtype).astype(object) for side in (allowed, raw))
            if (abs(want - got) > expected.tolerance).any():
                return "mismatch"
        if wrong_bytes(allowed, raw).any():
            return "mismatch"
        # Where the reference leaves an element open, only the result it happened to compute can confirm the header.
        if raw.cause is not None and (wrong_bytes(allowed, Value(raw.data)) & (raw.cause[0] >= UNSPECIFIED)).any():
            verdict = None
    return verdict
