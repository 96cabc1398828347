"""OpenCL.std's maths and common instructions.

The bounds are those of the OpenCL SPIR-V environment specification, "ULP Values for Math Instructions - Full Profile".
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spvfuzz.reference.extended import formula, truth
from spvfuzz.reference.extended.common import OPENCL, defines, operands, tainted, unspecified, with_second
from spvfuzz.reference.extended.formula import REARRANGED, Term, inherited
from spvfuzz.reference.extended.precision import Function, settle, ulp, within
from spvfuzz.reference.floats import flushes, is_subnormal
from spvfuzz.reference.intervals import bounds
from spvfuzz.reference.machine import Machine
from spvfuzz.reference.value import BOUNDED, Value, choose, has, shadow
from spvfuzz.spirv.module import Inst

Array = np.ndarray
Predicate = Callable[..., Any]


def _at_edges(true: Array, *numbers: Array) -> Array:
    """Where "Edge Case Behavior" prescribes the result: at a zero or an infinity, if it is a float at all."""
    edge = np.any(np.broadcast_arrays(*((x == 0) | ~np.isfinite(x) for x in numbers)), axis=0)
    return edge & (true == true.astype(np.float16))


def _at_edges_and_roots(true: Array, *numbers: Array) -> Array:
    return _at_edges(true, *numbers) | (true == 0)


def _inexact(
    function: Callable[..., Array],
    ulps: float,
    half_ulps: float = 2,
    *,
    monotone: bool = False,
    prescribed: Predicate = _at_edges,
    double_ulps: float | None = None,
) -> Function:
    by_size = {2: half_ulps, 4: ulps, 8: ulps if double_ulps is None else double_ulps}

    def compute(x: Array, *others: Array) -> tuple[Array, Array, Array]:
        first = truth.widened(x)
        numbers = [first, *(other.astype(first.dtype) for other in others)]
        true = function(*numbers)
        error = np.where(prescribed(true, *numbers), 0, by_size[x.itemsize] * ulp(true, x.dtype))
        return true.astype(x.dtype), *within(true, error, x.dtype)

    return Function(compute, monotone)


def _wave(function: Callable[[Array], Array]) -> Callable[[Machine, Inst], Value]:
    """A sine or cosine moves no faster than its operand, so a bounded operand gives a bounded result."""
    plain = _inexact(function, 4)

    def widened(x: Term) -> Term:
        true = function(x.true)
        return Term(true, x.error + 4 * ulp(true, x.info.dtype), abs(true), x.info)

    def handler(m: Machine, inst: Inst) -> Value:
        x = m.regs[inst.args[2]]
        result = plain.of(m, inst, [x])
        if x.cause is None:
            return result
        return choose(has(x.cause, BOUNDED) & (x.bits != 0), inherited(m, inst, widened, [x]), result)

    return handler


def _sqrt(x: Array) -> Any:
    return np.sqrt(x) if x.itemsize == 8 else _inexact(np.sqrt, 3, 1.5).compute(x)


def _mad(a: Array, b: Array, c: Array) -> tuple[Array, Array, Array]:
    fused, separate = truth.fma(a, b, c), a * b + c
    return fused, np.minimum(fused, separate), np.maximum(fused, separate)


def _product_underflows(a: Array, b: Array, c: Array) -> Array:
    """Then a fused result can round to one zero where the separate steps cancel to the other."""
    return (a != 0) & (b != 0) & (abs(a * b) * np.finfo(a.dtype).eps <= np.finfo(a.dtype).smallest_normal)


def _anything(*numbers: Array) -> bool:
    return True


def _not_finite(*numbers: Array) -> Array:
    return ~np.all(np.broadcast_arrays(*map(np.isfinite, numbers)), axis=0)


def _zeros_differ(*numbers: Array) -> Array:
    """No rule orders the two zeros, and drivers differ."""
    spread = np.stack(np.broadcast_arrays(*numbers))
    return ((spread == 0) & np.signbit(spread)).any(axis=0) & ((spread == 0) & ~np.signbit(spread)).any(axis=0)


def _picks(function: Callable[..., Array], open_where: Predicate | None = None, monotone: bool = True) -> Function:
    return Function(function, monotone, open_where, _zeros_differ)


_INEXACT: dict[str, Function] = {
    "acos": _inexact(np.arccos, 4, monotone=True, prescribed=_at_edges_and_roots),
    "acosh": _inexact(np.arccosh, 4, monotone=True, prescribed=_at_edges_and_roots),
    "acospi": _inexact(truth.over_pi(np.arccos), 5, monotone=True, prescribed=lambda true, x: x == 1),
    "asin": _inexact(np.arcsin, 4, monotone=True),
    "asinh": _inexact(np.arcsinh, 4, monotone=True),
    "asinpi": _inexact(truth.over_pi(np.arcsin), 5, monotone=True),
    "atan": _inexact(np.arctan, 5, monotone=True),
    "atan2": _inexact(np.arctan2, 6, prescribed=lambda true, y, x: _at_edges(true, y, x) & (true == 0)),
    "atan2pi": _inexact(truth.over_pi(np.arctan2), 6),
    "atanh": _inexact(np.arctanh, 5, monotone=True),
    "atanpi": _inexact(truth.over_pi(np.arctan), 5, monotone=True),
    "cbrt": _inexact(np.cbrt, 2, monotone=True),
    "cosh": _inexact(np.cosh, 4),
    "cospi": _inexact(truth.cospi, 4, prescribed=_at_edges_and_roots),
    "degrees": _inexact(lambda x: x * (180 / truth.pi(x)), 2, monotone=True, prescribed=lambda true, x: False),
    "erf": _inexact(truth.special("erf"), 16, 4, monotone=True),
    "erfc": _inexact(truth.special("erfc"), 16, 4, monotone=True, prescribed=lambda true, x: np.isinf(x)),
    "exp": _inexact(np.exp, 3, monotone=True),
    "exp2": _inexact(np.exp2, 3, monotone=True),
    "exp10": _inexact(lambda x: np.power(10, x), 3, monotone=True),
    "expm1": _inexact(np.expm1, 3, monotone=True),
    "hypot": _inexact(np.hypot, 4, prescribed=lambda true, x, y: true == 0),
    "log": _inexact(np.log, 3, monotone=True, prescribed=_at_edges_and_roots),
    "log2": _inexact(np.log2, 3, monotone=True, prescribed=_at_edges_and_roots),
    "log10": _inexact(np.log10, 3, monotone=True, prescribed=_at_edges_and_roots),
    "log1p": _inexact(np.log1p, 2, monotone=True),
    "pow": _inexact(np.power, 16, 4, prescribed=lambda true, x, y: _at_edges(true, x, y) | (x == 1)),
    "pown": _inexact(np.power, 16, 4),
    "powr": _inexact(truth.powr, 16, 4, prescribed=lambda true, x, y: _at_edges(true, x, y) | (x == 1)),
    "radians": _inexact(lambda x: x * (truth.pi(x) / 180), 2, monotone=True, prescribed=lambda true, x: False),
    "rootn": _inexact(truth.rootn, 16, 4, double_ulps=17),  # one more for the rounding of 1/n here
    "rsqrt": _inexact(lambda x: 1 / np.sqrt(x), 2, 1, monotone=True),
    "sinh": _inexact(np.sinh, 4, monotone=True),
    "sinpi": _inexact(truth.sinpi, 4, prescribed=_at_edges_and_roots),
    "sqrt": Function(_sqrt, monotone=True),
    "tan": _inexact(np.tan, 5, 2.5),
    "tanh": _inexact(np.tanh, 5, monotone=True),
    "tanpi": _inexact(truth.tanpi, 6, prescribed=_at_edges_and_roots),
    "tgamma": _inexact(truth.special("gamma"), 16, 4),
}
EXACT: dict[str, Function] = {
    "ceil": Function(np.ceil, monotone=True),
    "copysign": Function(np.copysign, open_where=lambda x, y: np.isnan(y) & ~np.isnan(x)),  # a NaN has any sign
    "fclamp": _picks(truth.clamp, lambda x, low, high: ~(low <= high)),
    "fdim": Function(truth.fdim, monotone=True, adds=True),
    "floor": Function(np.floor, monotone=True),
    "fma": Function(truth.fma, monotone=True),
    "fmax": _picks(truth.fmax),
    "fmax_common": _picks(truth.fmax, _not_finite),
    "fmin": _picks(truth.fmin),
    "fmin_common": _picks(truth.fmin, _not_finite),
    "fmod": Function(np.fmod),
    "ldexp": Function(truth.ldexp, monotone=True),
    "logb": Function(truth.logb),
    "mad": Function(_mad, monotone=True, adds=True, any_zero_where=_product_underflows),
    "maxmag": _picks(truth.maxmag, monotone=False),
    "minmag": _picks(truth.minmag, monotone=False),
    "remainder": Function(lambda x, y: truth.remquo(x, y)[0]),
    "rint": Function(np.rint, monotone=True),
    "round": Function(truth.round_away, monotone=True),
    "sign": Function(truth.sign, monotone=True, any_zero_where=np.isnan),
    "step": Function(truth.step, monotone=True),
    "trunc": Function(np.trunc, monotone=True),
}
# Its precision is up to the device, so only its prescribed values can be checked.
_LGAMMA = replace(
    _inexact(truth.special("lgamma"), 0, 0),
    open_where=lambda x: np.isfinite(x) & (x != 1) & (x != 2) & ~truth.is_pole_of_gamma(x),
)
OPENCL.update({**_INEXACT, **EXACT}, lgamma=_LGAMMA, sin=_wave(np.sin), cos=_wave(np.cos))


def _coarse(name: str, function: Callable[..., Array]) -> Function:
    """A half_ function. Those may flush subnormals whatever the device does, and take angles up to 2^16."""
    plain = _inexact(function, 8192, 8, prescribed=lambda true, *numbers: False, double_ulps=8192 << 29)

    def open_where(*numbers: Array) -> Array:
        tiny = np.finfo(numbers[0].dtype).smallest_normal
        free = abs(plain.compute(*numbers)[0]) < 2 * tiny
        for x in numbers:
            free = free | is_subnormal(x) | (abs(x) > 2.0**16 if name in ("cos", "sin", "tan") else False)
        return free | (np.isfinite(numbers[-1]) & (abs(numbers[-1]) > 1 / tiny) if name == "divide" else False)

    return replace(plain, open_where=open_where)


_APPROXIMATED: dict[str, Callable[..., Array]] = {
    "cos": np.cos,
    "divide": np.divide,
    "exp": np.exp,
    "exp2": np.exp2,
    "exp10": lambda x: np.power(10, x),
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "powr": truth.powr,
    "recip": np.reciprocal,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
}
for _name, _function in _APPROXIMATED.items():
    OPENCL[f"half_{_name}"] = _coarse(_name, _function)
    OPENCL[f"native_{_name}"] = replace(_inexact(_function, 0, 0), open_where=_anything)


@defines(OPENCL, "fabs")
def absolute(m: Machine, inst: Inst) -> Value:
    (x,) = operands(m, inst)
    low, high = bounds(x)
    data = abs(x.data)
    interval = np.where((low < 0) & (high > 0), 0, np.minimum(abs(low), abs(high))), np.maximum(abs(low), abs(high))
    return settle(m, inst, data, [x], None if x.cause is None else interval, covers_operands=True)


@defines(OPENCL, "nextafter")
def _nextafter(m: Machine, inst: Inst) -> Value:
    x, y = operands(m, inst)
    result = Function(truth.nextafter).of(m, inst, [x, y])
    return unspecified(m, inst, result, flushes(m, x.data) and abs(x.data) <= np.finfo(x.data.dtype).smallest_normal)


@defines(OPENCL, "nan")
def _nan(m: Machine, inst: Inst) -> Value:
    (code,) = operands(m, inst)
    return settle(m, inst, np.full(code.data.shape, np.nan, m.types[inst.type].dtype), [code])


def _integers(m: Machine, inst: Inst, numbers: Array, given: list[Value]) -> Value:
    return settle(m, inst, numbers.astype(np.int32).view(np.uint32), given)


@defines(OPENCL, "ilogb")
def _ilogb(m: Machine, inst: Inst) -> Value:
    (x,) = operands(m, inst)
    exponent = np.where(np.isfinite(x.data), np.frexp(x.data)[1] - 1, 2**31 - 1)
    result = _integers(m, inst, np.where(x.data == 0, -(2**31), exponent), [x])
    return unspecified(m, inst, result, (x.data == 0) | np.isnan(x.data))  # FP_ILOGB0 and FP_ILOGBNAN are the device's


def frexp(m: Machine, inst: Inst) -> tuple[Value, Value]:
    x = m.regs[inst.args[2]]
    exponent = np.where(np.isfinite(x.data), np.frexp(x.data)[1], 0)
    return Function(lambda x: np.frexp(x)[0]).of(m, inst, [x]), _integers(m, inst, exponent, [x])


def modf(m: Machine, inst: Inst) -> tuple[Value, Value]:
    x = [m.regs[inst.args[2]]]
    return Function(lambda x: np.modf(x)[0]).of(m, inst, x), EXACT["trunc"].of(m, inst, x)


def _fract(m: Machine, inst: Inst) -> tuple[Value, Value]:
    x = [m.regs[inst.args[2]]]
    return Function(truth.fract, adds=True).of(m, inst, x), EXACT["floor"].of(m, inst, x)


def _sincos(m: Machine, inst: Inst) -> tuple[Value, Value]:
    return OPENCL["sin"](m, inst), OPENCL["cos"](m, inst)


def _lgamma_r(m: Machine, inst: Inst) -> tuple[Value, Value]:
    x = m.regs[inst.args[2]]
    sign = np.where(truth.is_pole_of_gamma(x.data), 0, np.where((x.data < 0) & (np.floor(x.data) % 2 == 1), -1, 1))
    # At a pole OpenCL asks for 0 and C for 1 or -1. Drivers follow C, and a sign there means nothing.
    free = truth.is_pole_of_gamma(x.data) | ~np.isfinite(x.data)
    return _LGAMMA.of(m, inst, [x]), unspecified(m, inst, _integers(m, inst, sign, [x]), free)


def _remquo(m: Machine, inst: Inst) -> tuple[Value, Value]:
    x, y = given = operands(m, inst)[:2]
    rest, quotient = truth.remquo(x.data, y.data)
    longer = (truth.widened(abs(x.data)) >= 127 * truth.widened(abs(y.data))) & ~np.isnan(rest)
    low_bits = unspecified(m, inst, _integers(m, inst, quotient, given), longer, np.uint32(0xFFFF_FF80))
    sure = settle(m, inst, np.zeros(quotient.shape, np.uint32), given)
    return EXACT["remainder"].of(m, inst, given), tainted(low_bits, shadow(sure)[0])


def through_pointer(pair: Callable[[Machine, Inst], tuple[Value, Value]]) -> Callable[[Machine, Inst], Value]:
    return lambda m, inst: with_second(m, inst, *pair(m, inst))


_PAIRS = {"frexp": frexp, "modf": modf, "fract": _fract, "sincos": _sincos, "lgamma_r": _lgamma_r, "remquo": _remquo}
OPENCL.update({name: through_pointer(pair) for name, pair in _PAIRS.items()})


def _blend(x: Term, y: Term, a: Term) -> Term:
    return (x + (y - x) * a).only((a.true - a.error >= 0) & (a.true + a.error <= 1))


@defines(OPENCL, "mix", "smoothstep")
def _interpolate(m: Machine, inst: Inst) -> Value:
    """The stated tolerance is absolute and for floats alone. On large numbers nobody could keep it, so it is added."""
    function, tolerance = (_blend, 1e-3) if inst.args[1] == "mix" else (formula.smoothstep, 1e-5)
    result = inherited(m, inst, lambda *terms: function(*terms).plus_error(tolerance / REARRANGED), operands(m, inst))
    return unspecified(m, inst, result, result.data.itemsize != 4)
