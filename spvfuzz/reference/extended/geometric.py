"""OpenCL.std's geometric instructions, with the bounds of the environment specification's ULP table."""

from collections.abc import Callable

import numpy as np

from spvfuzz.reference.extended import formula
from spvfuzz.reference.extended.common import OPENCL, defines, operands, unspecified
from spvfuzz.reference.extended.formula import REARRANGED, Term, inherited
from spvfuzz.reference.extended.precision import as_summand, settle, ulp, within
from spvfuzz.reference.extended.truth import widened
from spvfuzz.reference.intervals import bound
from spvfuzz.reference.machine import Machine
from spvfuzz.reference.value import Value, columns, join
from spvfuzz.spirv.module import Inst

Array = np.ndarray

# For n components, by the size of the type. The fast_ forms exist for float alone.
_ULPS: dict[str, Callable[[int], dict[int, float]]] = {
    "distance": lambda n: {2: 2 * n, 4: 2.5 + 2 * n, 8: 5.5 + 2 * n},
    "length": lambda n: {2: 0.25 + n / 2, 4: 2.75 + n / 2, 8: 5.5 + n},
    "normalize": lambda n: {2: 1 + n, 4: 2 + n, 8: 4.5 + n},
    "fast_distance": lambda n: {4: 8191.5 + 2 * n},
    "fast_length": lambda n: {4: 8191.5 + n},
    "fast_normalize": lambda n: {4: 8192 + n},
}


def _length(vector: Array) -> Array:
    return np.hypot.reduce(abs(vector), axis=1, keepdims=True)


def _direction(vector: Array) -> Array:
    infinite = np.isinf(vector)
    vector = np.where(infinite.any(axis=1, keepdims=True), np.where(infinite, np.sign(vector), 0 * vector), vector)
    length = _length(vector)
    return np.where(length == 0, vector, vector / length)


@defines(OPENCL, *_ULPS)
def _measure(m: Machine, inst: Inst) -> Value:
    name, given = inst.args[1], operands(m, inst)
    if name.endswith("distance"):
        given = [as_summand(m, inst, value) for value in given]
    dtype = given[0].data.dtype
    vector = widened(given[0].data) - (given[1].data if name.endswith("distance") else 0)
    true = _direction(vector) if name.endswith("normalize") else _length(vector)
    ulps = _ULPS[name](vector.shape[1]).get(dtype.itemsize)
    interval = within(true, (ulps or 0) * ulp(true, dtype), dtype)
    result = settle(m, inst, true.astype(dtype), given, interval, across=True)
    # Nothing says whether an infinity or a NaN decides a length.
    free = np.isinf(true) & np.isnan(vector).any(axis=1, keepdims=True)
    if name.startswith("fast_"):  # these square the components as they are, and may flush
        info = np.finfo(dtype)
        squares = vector * vector
        in_range = squares.sum(axis=1, keepdims=True) < info.max / 2
        free = ~in_range | ((squares != 0) & (squares < 2 * info.smallest_normal)).any(axis=1, keepdims=True)
        free = free | (ulps is None) | ((true != 0) & (abs(true) < 2 * info.smallest_normal))
    return unspecified(m, inst, result, free)


def _cross(x: Term, y: Term) -> Term:
    largest = np.maximum(x.size.max(axis=1, keepdims=True), y.size.max(axis=1, keepdims=True))
    return formula.cross(x, y).plus_error(3 * x.info.eps * largest * largest / REARRANGED)


@defines(OPENCL, "cross")
def _cross_product(m: Machine, inst: Inst) -> Value:
    given = [columns(value, slice(3)) for value in operands(m, inst)]
    result = inherited(m, inst, _cross, given, across=True)
    if m.types[inst.type].count == 3:
        return result
    return join([result, bound(Value(np.zeros((1, 1), result.data.dtype)), np.ones((1, 1), bool), 0, m.site(inst))])
