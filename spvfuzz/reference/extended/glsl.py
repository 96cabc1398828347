"""GLSL.std.450's float instructions, by Vulkan's table "Precision of GLSL.std.450 Instructions"."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spvfuzz.reference.composites import assemble
from spvfuzz.reference.extended import formula, maths, truth
from spvfuzz.reference.extended.common import GLSL, defines, operands, unspecified, with_second
from spvfuzz.reference.extended.formula import REARRANGED, Term, inherited
from spvfuzz.reference.extended.precision import Function
from spvfuzz.reference.floats import add, multiply, sum_is_inexact
from spvfuzz.reference.integers import signed, unsigned
from spvfuzz.reference.intervals import widen
from spvfuzz.reference.machine import Handler, Machine
from spvfuzz.reference.matrices import matrix_columns
from spvfuzz.reference.value import Value, choose, derive, join, shadow
from spvfuzz.spirv.module import Inst

Array = np.ndarray


def _by_width(x: Term, for_half: Any, for_float: Any) -> Any:
    return for_half if x.info.bits == 16 else for_float


def _exponential(function: Callable[[Array], Array]) -> Callable[[Term], Term]:
    return lambda x: x.through(function, _by_width(x, 1, 3) + 2 * (abs(x.true) + x.error))


def _logarithm(function: Callable[[Array], Array]) -> Callable[[Term], Term]:
    def term(x: Term) -> Term:
        near_one = (x.true + x.error >= 0.5) & (x.true - x.error <= 2)
        return x.through(function, 3).plus_error(near_one * _by_width(x, 2**-7, 2**-21))

    return term


def _wave(function: Callable[[Array], Array]) -> Callable[[Term], Term]:
    def term(x: Term) -> Term:
        true = function(x.true)
        return Term(true, x.error + _by_width(x, 2**-7, 2**-11), abs(true), x.info).only(abs(x.true) + x.error <= np.pi)

    return term


_exp, _exp2, _log, _log2 = _exponential(np.exp), _exponential(np.exp2), _logarithm(np.log), _logarithm(np.log2)
_sin, _cos = _wave(np.sin), _wave(np.cos)


def _inverse_sqrt(x: Term) -> Term:
    return x.through(lambda number: 1 / np.sqrt(number), 2)


def _sqrt(x: Term) -> Term:
    """1 / inversesqrt(x). That goes through an infinity at zero, which a shader need not keep."""
    return x.through(np.sqrt, 2 + 2.5).only(x.true - x.error >= x.info.smallest_normal)


def _atan2(y: Term, x: Term) -> Term:
    true = np.arctan2(y.true, x.true)
    moved = y.error + x.error
    clearance = np.hypot(y.true, x.true) - moved
    # An angle too small for a normal number may be flushed, and along the negative axis it jumps.
    error = moved / clearance + _by_width(x, 5, 4096) * x.info.eps * (abs(true) + moved / clearance)
    settled = (clearance > x.info.smallest_normal) & ((x.true - x.error > 0) | (abs(y.true) > y.error))
    divisible = np.maximum(x.size, y.size) * x.info.smallest_normal < 1
    return Term(true, error + x.info.smallest_normal, abs(true), x.info).only(settled & divisible)


def _times_constant(x: Term, constant: Array) -> Term:
    return x * Term(constant, x.info.eps * constant, constant, x.info)


def _sinh(x: Term) -> Term:
    return (_exp(x) - _exp(-x)) * 0.5


def _cosh(x: Term) -> Term:
    return (_exp(x) + _exp(-x)) * 0.5


def _dot(x: Term, y: Term) -> Term:
    return (x * y).total()


def _by_sign(test: Term, negative: Term, other: Term) -> Term:
    return formula.where(test.true < 0, negative, other).only(abs(test.true) > REARRANGED * test.error)


def _refract(incident: Term, normal: Term, eta: Term) -> Term:
    cosine = _dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    return _by_sign(k, incident * 0, eta * incident - (eta * cosine + _sqrt(k)) * normal)


_BY_COMPONENT: dict[str, Callable[..., Term]] = {
    "Radians": lambda x: _times_constant(x, truth.pi(x.true) / 180),
    "Degrees": lambda x: _times_constant(x, 180 / truth.pi(x.true)),
    "Sin": _sin,
    "Cos": _cos,
    "Tan": lambda x: _sin(x) / _cos(x),
    "Asin": lambda x: _atan2(x, _sqrt(1 - x * x)),
    "Acos": lambda x: _atan2(_sqrt(1 - x * x), x),
    "Atan": lambda x: x.through(np.arctan, _by_width(x, 5, 4096)),
    "Atan2": _atan2,
    "Sinh": _sinh,
    "Cosh": _cosh,
    "Tanh": lambda x: _sinh(x) / _cosh(x),
    "Asinh": lambda x: _log(x + _sqrt(x * x + 1)),
    "Acosh": lambda x: _log(x + _sqrt(x * x - 1)),
    "Atanh": lambda x: _log((1 + x) / (1 - x)) * 0.5,
    "Pow": lambda x, y: _exp2(y * _log2(x)),
    "Exp": _exp,
    "Log": _log,
    "Exp2": _exp2,
    "Log2": _log2,
    "Sqrt": _sqrt,
    "InverseSqrt": _inverse_sqrt,
    "FMix": lambda x, y, a: x * (1 - a) + y * a,
    "SmoothStep": formula.smoothstep,
}
_BY_VECTOR: dict[str, Callable[..., Term]] = {
    "Length": lambda x: _sqrt(_dot(x, x)),
    "Distance": lambda x, y: _sqrt(_dot(x - y, x - y)),
    "Cross": formula.cross,
    "Normalize": lambda x: x * _inverse_sqrt(_dot(x, x)),
    "FaceForward": lambda normal, incident, reference: _by_sign(_dot(reference, incident), normal, -normal),
    "Reflect": lambda incident, normal: incident - 2 * _dot(normal, incident) * normal,
    "Refract": _refract,
}


@defines(GLSL, *_BY_COMPONENT, *_BY_VECTOR)
def _formula(m: Machine, inst: Inst) -> Value:
    name = inst.args[1]
    return inherited(m, inst, _BY_VECTOR.get(name) or _BY_COMPONENT[name], operands(m, inst), name in _BY_VECTOR)


def _round(x: Array) -> tuple[Array, Array, Array]:
    nearest, halfway = np.rint(x), abs(x - np.trunc(x)) == 0.5
    return nearest, np.where(halfway, np.floor(x), nearest), np.where(halfway, np.ceil(x), nearest)


def _fract(x: Array) -> tuple[Array, Array, Array]:
    data = x - np.floor(x)
    return data, *widen(data, sum_is_inexact(x, -np.floor(x), data).astype(f"u{x.itemsize}"))


def _ldexp_is_open(x: Array, exponent: Array) -> Array:
    info = np.finfo(x.dtype)
    exponent = exponent.astype(np.int64)
    underflows = (x != 0) & (abs(truth.ldexp(x, exponent)) <= info.smallest_normal)
    return (exponent > info.maxexp) | (exponent < info.minexp) | underflows


_AS_IN_OPENCL = {
    "RoundEven": "rint",
    "Trunc": "trunc",
    "FSign": "sign",
    "Floor": "floor",
    "Ceil": "ceil",
    "Step": "step",
    **{f"{kind}{name}": f"f{name.lower()}" for kind in "FN" for name in ("Min", "Max", "Clamp")},
}
GLSL.update(
    {name: maths.EXACT[twin] for name, twin in _AS_IN_OPENCL.items()},
    FAbs=maths.absolute,
    Round=Function(_round, monotone=True),
    Fract=Function(_fract),
    Ldexp=Function(truth.ldexp, monotone=True, open_where=_ldexp_is_open),
)


@defines(GLSL, "Fma")
def _fma(m: Machine, inst: Inst) -> Value:
    """Inherited from a product and a sum: as far from the true value as those could be, on either side."""
    a, b, c = given = operands(m, inst)
    separate = add(m, inst, multiply(m, inst, a, b), c)
    return choose(shadow(separate)[1] == 0, separate, inherited(m, inst, lambda x, y, z: x * y + z, given))


def _two_results(pair: Callable[[Machine, Inst], tuple[Value, Value]]) -> Handler:
    def handler(m: Machine, inst: Inst) -> Value:
        first, second = pair(m, inst)
        in_struct = inst.args[1].endswith("Struct")
        type = m.types[inst.type].members[1] if in_struct else m.types[m.type_of(inst.args[3]).pointee]
        if second.data.dtype != type.dtype:  # an exponent may have any width
            second = derive(unsigned(signed(second.data, 32), type.dtype, type.width), second)
        return assemble(m.types[inst.type], [first, second]) if in_struct else with_second(m, inst, first, second)

    return handler


for _name, _pair in (("Modf", maths.modf), ("Frexp", maths.frexp)):
    GLSL[_name] = GLSL[f"{_name}Struct"] = _two_results(_pair)


@defines(GLSL, "Determinant", "MatrixInverse")
def _linear_algebra(m: Machine, inst: Inst) -> Value:
    """The table leaves these out, so their precision is up to the device."""
    vectors = matrix_columns(m, inst.args[2])
    flat, size = join(vectors), len(vectors)
    matrices = np.nan_to_num(flat.data.astype(np.float64), posinf=0, neginf=0).reshape(-1, size, size)
    determinants = np.linalg.det(matrices)

    def result(data: Array) -> Value:
        return unspecified(m, inst, derive(data.astype(flat.data.dtype), flat, across=True))

    if inst.args[1] == "Determinant":
        return result(determinants[:, None])
    regular = np.isfinite(determinants) & (determinants != 0)
    inverses = np.linalg.inv(np.where(regular[:, None, None], matrices, np.eye(size)))
    return assemble(m.types[inst.type], [result(inverses[:, index]) for index in range(size)])
