"""Float arithmetic and comparisons, and the precision rules that every float result goes through."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spvfuzz.reference.integers import certain
from spvfuzz.reference.intervals import bound, bounds, distance, widen
from spvfuzz.reference.machine import Machine, handles
from spvfuzz.reference.value import (
    BOUNDED,
    FUSABLE,
    UNSPECIFIED,
    Value,
    derive,
    has,
    mark,
    shadowed,
)
from spvfuzz.spirv.module import Inst

_ANYTHING = frozenset({"Fast", "AllowReassoc", "AllowTransform"})


def fast_math(m: Machine, inst: Inst) -> frozenset[str]:
    stated = m.decorations.get(inst.result, {}).get("FPFastMathMode")
    return m.options.fast_math | frozenset(stated[0].split("|")) if stated else m.options.fast_math


def flushes(m: Machine, data: np.ndarray) -> bool:
    """Whether subnormal numbers of this type may be taken for zero."""
    return m.is_shader or m.options.on_vulkan or (m.options.flush and data.itemsize < 8)


def is_subnormal(data: np.ndarray) -> np.ndarray:
    return (abs(data) < np.finfo(data.dtype).smallest_normal) & (data != 0)


def may_contract(m: Machine, inst: Inst) -> bool:
    if m.is_shader:
        return "NoContraction" not in m.decorations.get(inst.result, ())
    return m.options.contract or "ContractionOff" not in m.modes or "AllowContract" in fast_math(m, inst)


def _without_bounds(value: Value) -> Value:
    return (
        value if value.cause is None else shadowed(value.data, value.cause * (value.cause >= UNSPECIFIED), value.bits)
    )


def _doubt(m: Machine, inst: Inst, result: Value, floats: Sequence[np.ndarray], across: bool = False) -> Value:
    """What the environment leaves open once one of these floats is subnormal, infinite or a NaN."""
    flags = fast_math(m, inst)
    if not (flags or m.is_shader or m.options.flush or m.options.on_vulkan):
        return result
    count = result.data.shape[1]

    def fit(where: np.ndarray) -> Any:
        return where.any(axis=1, keepdims=True) if across or where.shape[1] != count else where

    for data in floats:
        if m.is_shader or m.options.on_vulkan:
            result = mark(result, fit(~np.isfinite(data)), UNSPECIFIED | m.site(inst))
        if flushes(m, data) and data is not result.data:
            result = mark(result, fit(is_subnormal(data)), UNSPECIFIED | m.site(inst))
        if flags & {"NotNaN", "Fast"}:
            result = m.undefined_where(inst, result, fit(np.isnan(data)), "fast maths on a NaN")
        if flags & {"NotInf", "Fast"}:
            result = m.undefined_where(inst, result, fit(np.isinf(data)), "fast maths on an infinity")
    return result


def finish(
    m: Machine,
    inst: Inst,
    data: np.ndarray,
    operands: Sequence[Value],
    interval: tuple[np.ndarray, np.ndarray] | None = None,
    *,
    covers_operands: bool = False,
    across: bool = False,
) -> Value:
    """The result of a float instruction, with all that its operands and the environment leave open.

    `data` is the correctly rounded result, or the integer or boolean one. `interval` holds the least and greatest
    results allowed, of the same type. A bounded operand makes the result unspecified, unless `covers_operands` says
    that the caller has allowed for it. `across` is as in `derive`.
    """
    result = derive(data, *(map(_without_bounds, operands) if covers_operands else operands), across=across)
    floats = [operand.data for operand in operands if operand.data.dtype.kind == "f"]
    if data.dtype.kind != "f":
        return _doubt(m, inst, result, floats, across)
    flags = fast_math(m, inst)
    low, high = interval or (data, data)
    if flushes(m, data):
        tiny = is_subnormal(low) | is_subnormal(high)
        if tiny.any():
            low, high = np.where(tiny, np.minimum(low, 0), low), np.where(tiny, np.maximum(high, 0), high)
    if low is not data or high is not data:
        radius = np.maximum(distance(data, low), distance(data, high))
        unsure = (np.isnan(low) | np.isnan(high)) != np.isnan(data)
        if m.is_shader:
            unsure = unsure | np.isinf(low) | np.isinf(high)
        result = mark(bound(result, radius > 0, radius, m.site(inst)), unsure, UNSPECIFIED | m.site(inst))
    if flushes(m, data) or "NSZ" in flags:
        result = bound(result, data == 0, 0, m.site(inst))
    elif covers_operands:
        for operand in operands:
            if operand.cause is not None and operand.data.shape[1] in (1, data.shape[1]):
                result = bound(result, (data == 0) & has(operand.cause, BOUNDED), 0, m.site(inst))
    if flags & _ANYTHING:
        result = mark(result, True, UNSPECIFIED | m.site(inst))
    return _doubt(m, inst, result, [*floats, result.data], across)


def corners(
    function: Callable[..., np.ndarray], ranges: Sequence[tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """The range of a function that is monotonic in each operand. NaN where a corner gives one."""
    results = np.broadcast_arrays(*itertools.starmap(function, itertools.product(*ranges)))
    return np.min(results, axis=0), np.max(results, axis=0)


def sum_is_inexact(x: np.ndarray, y: np.ndarray, total: np.ndarray) -> np.ndarray:
    return ((total - x != y) | (total - y != x)) & np.isfinite(x) & np.isfinite(y)


def product_is_inexact(x: np.ndarray, y: np.ndarray, product: np.ndarray) -> np.ndarray:
    if x.itemsize < 8:
        return (x.astype(np.float64) * y != product) & np.isfinite(x) & np.isfinite(y)
    a, b = np.frexp(x)[0], np.frexp(y)[0]
    a_high, b_high = (part * (2**27 + 1) - (part * (2**27 + 1) - part) for part in (a, b))  # Dekker's product
    a_low, b_low = a - a_high, b - b_high
    error = a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low
    return ((error != 0) | (abs(np.frexp(product)[0]) != abs(np.frexp(a * b)[0]))) & np.isfinite(x) & np.isfinite(y)


def _rounded(
    m: Machine,
    inst: Inst,
    operation: Callable[[Any, Any], Any],
    a: Value,
    b: Value,
    is_inexact: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> Value:
    """A correctly rounded sum or product. Vulkan does not say in which direction, and lets chains be regrouped."""
    data = operation(a.data, b.data)
    interval = None
    if a.cause is not None or b.cause is not None:
        interval = corners(operation, [bounds(a), bounds(b)])
    if m.is_shader:
        low, high = interval or (data, data)
        step = (is_inexact(a.data, b.data, data) | (low < high)).astype(f"u{data.itemsize}")
        interval = widen(low, step)[0], widen(high, step)[1]
    result = finish(m, inst, data, (a, b), interval, covers_operands=True)
    if m.is_shader and may_contract(m, inst):
        for operand in (a, b):
            if operand.cause is not None:
                result = mark(result, has(operand.cause, BOUNDED) & (operand.bits != 0), UNSPECIFIED | m.site(inst))
    return result


def add(m: Machine, inst: Inst, a: Value, b: Value) -> Value:
    def unfused(value: Value) -> Value:
        if value.cause is None or not may_contract(m, inst):
            return value
        return bound(value, has(value.cause, FUSABLE), 1, m.site(inst))

    result = _rounded(m, inst, operator.add, unfused(a), unfused(b), sum_is_inexact)
    for operand in (a, b):  # a product that overflowed may not have, had it been fused
        if operand.cause is not None and may_contract(m, inst):
            result = mark(result, has(operand.cause, FUSABLE) & np.isinf(operand.data), UNSPECIFIED | m.site(inst))
    return result


def multiply(m: Machine, inst: Inst, a: Value, b: Value) -> Value:
    result = _rounded(m, inst, operator.mul, a, b, product_is_inexact)
    if m.is_shader or not may_contract(m, inst):
        return result
    inexact = product_is_inexact(a.data, b.data, result.data)
    if result.cause is not None:  # fused, the ends of the interval are not rounded either
        result = bound(result, has(result.cause, BOUNDED), result.bits + 1, m.site(inst))
    return mark(result, inexact & certain(result), FUSABLE, np.zeros((), f"u{result.data.itemsize}"))


@handles("OpFAdd", "OpFSub")
def _add(m: Machine, inst: Inst) -> Value:
    b = m.regs[inst.args[1]]
    return add(m, inst, m.regs[inst.args[0]], b if inst.op == "OpFAdd" else Value(-b.data, b.cause, b.bits))


@handles("OpFMul", "OpVectorTimesScalar")
def _multiply(m: Machine, inst: Inst) -> Value:
    return multiply(m, inst, m.regs[inst.args[0]], m.regs[inst.args[1]])


@handles("OpFNegate")
def _negate(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    result = Value(-a.data, a.cause, a.bits)
    if flushes(m, a.data) or "NSZ" in fast_math(m, inst):
        result = bound(result, a.data == 0, 0, m.site(inst))
    return _doubt(m, inst, result, [a.data])


@handles("OpFDiv")
def _divide(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    data = a.data / b.data
    low, high = bounds(b)
    interval = (
        (data, data) if a.cause is None and b.cause is None else corners(operator.truediv, [bounds(a), (low, high)])
    )
    # 2.5 ULP from the true quotient is at most 3 numbers from the rounded one, or twice that below a power of two.
    places = {2: 6, 4: 6, 8: 6 << 29} if m.is_shader else {2: 2, 4: 6, 8: 0}
    radius = max(places[data.itemsize], 6 * ("AllowRecip" in fast_math(m, inst)))
    ordinary = np.isfinite(a.data) & np.isfinite(b.data) & (b.data != 0) & ((a.data != 0) | (interval[0] < interval[1]))
    step = ordinary * np.array(radius, f"u{data.itemsize}")
    result = finish(
        m, inst, data, (a, b), (widen(interval[0], step)[0], widen(interval[1], step)[1]), covers_operands=True
    )
    free = (low <= 0) & (high >= 0) & np.logical_not(certain(b))
    if m.is_shader or "AllowRecip" in fast_math(m, inst):  # the bound holds only while the reciprocal is normal
        info = np.finfo(np.float16 if data.itemsize == 2 else np.float32)
        free = free | (abs(b.data) < info.smallest_normal) | (abs(b.data) > 1 / info.smallest_normal)
    return mark(result, free, UNSPECIFIED | m.site(inst))


@handles("OpFRem", "OpFMod")
def _remainder(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    x, y = a.data, b.data
    data = np.fmod(x, y) if inst.op == "OpFRem" else np.mod(x, y)
    if m.is_shader:
        # Inherited from x - y * trunc(x / y), so the quotient may land on the next integer, and the product is rounded.
        quotient = x.astype(np.float64) / y
        eps = np.finfo(np.float16 if data.itemsize == 2 else np.float32).eps
        near_integer = abs(quotient - np.rint(quotient)) <= 8 * eps * abs(quotient)
        error = (4 * eps * (abs(x) + abs(y))).astype(data.dtype)
        result = finish(m, inst, data, (a, b), (data - error, data + error))
        result = mark(result, near_integer | (abs(y) > eps / np.finfo(eps).smallest_normal), UNSPECIFIED | m.site(inst))
    else:
        result = finish(m, inst, data, (a, b))
        if (
            inst.op == "OpFMod"
        ):  # only a result that is not zero has a stated sign, and no rule covers an infinite divisor
            result = mark(bound(result, data == 0, 0, m.site(inst)), np.isinf(y), UNSPECIFIED | m.site(inst))
    if m.from_llvm and not m.is_shader:  # `frem` gives a NaN
        return result
    return m.undefined_where(inst, result, (y == 0) & certain(_without_bounds(b)), "a float remainder by zero")


def sum_of_products(m: Machine, inst: Inst, a: Value, b: Value) -> Value:
    """A dot product, in any order and fused or not."""
    dtype = a.data.dtype
    products = a.data.astype(np.longdouble) * b.data
    total = products.sum(axis=1, keepdims=True)
    count = products.shape[1]
    info = np.finfo(dtype)
    magnitude = abs(products).sum(axis=1, keepdims=True)
    if not m.is_shader:  # the OpenCL environment's bound is by the largest operand, not by the products
        largest = np.maximum(abs(a.data), abs(b.data)).max(axis=1, keepdims=True).astype(np.longdouble)
        magnitude = np.maximum(magnitude, largest * largest)
    error = (2 * count - 1) * info.eps * magnitude + count * info.smallest_normal
    interval = widen((total - error).astype(dtype), 1)[0], widen((total + error).astype(dtype), 1)[1]
    result = finish(m, inst, total.astype(dtype), (a, b), interval, across=True)
    return mark(result, ~(magnitude < info.max), UNSPECIFIED | m.site(inst))


@handles("OpDot")
def _dot(m: Machine, inst: Inst) -> Value:
    return sum_of_products(m, inst, m.regs[inst.args[0]], m.regs[inst.args[1]])


def _less_or_greater(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x < y) | (x > y)


def _unordered(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.isnan(x) | np.isnan(y)


_ORDERED = {
    "Equal": operator.eq,
    "NotEqual": _less_or_greater,
    "LessThan": operator.lt,
    "GreaterThan": operator.gt,
    "LessThanEqual": operator.le,
    "GreaterThanEqual": operator.ge,
}
_COMPARISONS: dict[str, tuple[Callable[[Any, Any], Any], bool]] = {  # the relation, and whether a NaN satisfies it
    **{f"OpFOrd{name}": (relation, False) for name, relation in _ORDERED.items()},
    **{f"OpFUnord{name}": (relation, True) for name, relation in _ORDERED.items()},
    "OpLessOrGreater": (_less_or_greater, False),
    "OpOrdered": (lambda x, y: ~_unordered(x, y), False),
    "OpUnordered": (_unordered, True),
}


@handles(*_COMPARISONS)
def _compare(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    relation, or_unordered = _COMPARISONS[inst.op]
    data = relation(a.data, b.data)
    result = finish(m, inst, data | _unordered(a.data, b.data) if or_unordered else data, (a, b), covers_operands=True)
    if a.cause is None and b.cause is None:
        return result
    (low_a, high_a), (low_b, high_b) = bounds(a), bounds(b)
    overlap = (low_a <= high_b) & (low_b <= high_a) & ((low_a < high_a) | (low_b < high_b))
    return mark(result, overlap, UNSPECIFIED | m.site(inst))


_CLASSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "OpIsNan": np.isnan,
    "OpIsInf": np.isinf,
    "OpIsFinite": np.isfinite,
    "OpIsNormal": lambda x: np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).smallest_normal),
    "OpSignBitSet": np.signbit,
}


@handles(*_CLASSES)
def _classify(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    test = _CLASSES[inst.op]
    data = test(a.data)
    result = finish(m, inst, data, (a,), covers_operands=True)
    unsure = np.isnan(a.data) if inst.op == "OpSignBitSet" else False
    if a.cause is not None:
        low, high = bounds(a)
        unsure = unsure | (test(low) != data) | (test(high) != data)
        if inst.op in ("OpIsNormal", "OpSignBitSet"):
            unsure = unsure | (has(a.cause, BOUNDED) & (low <= 0) & (high >= 0))
    return mark(result, unsure, UNSPECIFIED | m.site(inst))
