"""The integer instructions of both sets, at any width."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spvfuzz.reference.extended.common import GLSL, OPENCL, defines, operands, unspecified
from spvfuzz.reference.integers import bit_count, certain, limits, signed, unsigned, whole, wrap
from spvfuzz.reference.machine import Handler, Machine
from spvfuzz.reference.value import Value, derive
from spvfuzz.spirv.module import Inst

Array = np.ndarray
Rule = Callable[..., Any]  # takes the width, whether the numbers are signed, and the numbers


def _saturate(width: int, is_signed: bool, number: Array) -> Array:
    least, most = limits(width, is_signed)
    return np.minimum(np.maximum(number, least), most)


def _beyond_24_bits(width: int, is_signed: bool, x: Array, y: Array, *_: Array) -> Array:
    return (_saturate(24, is_signed, x) != x) | (_saturate(24, is_signed, y) != y)


def _bit_length(width: int, x: Array) -> Array:
    for step in range((width - 1).bit_length()):
        x = x | x >> (1 << step)
    return bit_count(x).astype(np.int64)


def _trailing_zeros(width: int, x: Array) -> Array:
    return bit_count(wrap((x & 0 - x) - 1, width)).astype(np.int64)


def _rotate(width: int, x: Array, count: Array) -> Array:
    count = count % width
    return x << count | x >> (width - count) % width


def _handler(rule: Rule, is_signed: bool, *, room: bool = False, open_where: Rule | None = None) -> Handler:
    """`room`: the rule's sums and products must not wrap."""

    def handler(m: Machine, inst: Inst) -> Value:
        given, type = operands(m, inst), m.types[inst.type]
        width = m.type_of(inst.args[2]).width
        numbers = [
            whole(value.data, width, is_signed) if room else signed(value.data, width) if is_signed else value.data
            for value in given
        ]
        result = derive(unsigned(rule(width, is_signed, *numbers), type.dtype, type.width), *given)
        return unspecified(m, inst, result, open_where(width, is_signed, *numbers)) if open_where else result

    return handler


_WIDENING: dict[str, Rule] = {
    "abs_diff": lambda w, s, x, y: abs(x - y),
    "add_sat": lambda w, s, x, y: _saturate(w, s, x + y),
    "sub_sat": lambda w, s, x, y: _saturate(w, s, x - y),
    "mad_sat": lambda w, s, x, y, z: _saturate(w, s, x * y + z),
    "hadd": lambda w, s, x, y: x + y >> 1,
    "rhadd": lambda w, s, x, y: x + y + 1 >> 1,
    "mul_hi": lambda w, s, x, y: x * y >> w,
    "mad_hi": lambda w, s, x, y, z: (x * y >> w) + z,
    "upsample": lambda w, s, high, low: high << w | low & (1 << w) - 1,
}
_24_BIT: dict[str, Rule] = {"mul24": lambda w, s, x, y: x * y, "mad24": lambda w, s, x, y, z: x * y + z}

for _sign, _is_signed in (("s", True), ("u", False)):
    for _name, _rule in _WIDENING.items():
        OPENCL[f"{_sign}_{_name}"] = _handler(_rule, _is_signed, room=True)
    for _name, _rule in _24_BIT.items():
        OPENCL[f"{_sign}_{_name}"] = _handler(_rule, _is_signed, open_where=_beyond_24_bits)
    OPENCL[f"{_sign}_min"] = GLSL[f"{_sign.upper()}Min"] = _handler(lambda w, s, x, y: np.minimum(x, y), _is_signed)
    OPENCL[f"{_sign}_max"] = GLSL[f"{_sign.upper()}Max"] = _handler(lambda w, s, x, y: np.maximum(x, y), _is_signed)
    OPENCL[f"{_sign}_clamp"] = GLSL[f"{_sign.upper()}Clamp"] = _handler(
        lambda w, s, x, low, high: np.minimum(np.maximum(x, low), high),
        _is_signed,
        open_where=lambda w, s, x, low, high: low > high,
    )

OPENCL.update(
    u_abs=_handler(lambda w, s, x: x, False),
    clz=_handler(lambda w, s, x: w - _bit_length(w, x), False),
    ctz=_handler(lambda w, s, x: _trailing_zeros(w, x), False),
    popcount=_handler(lambda w, s, x: bit_count(x), False),
    rotate=_handler(lambda w, s, x, count: _rotate(w, x, count), False),
)
GLSL.update(
    SSign=_handler(lambda w, s, x: np.sign(x), True),
    FindILsb=_handler(lambda w, s, x: np.where(x == 0, -1, _trailing_zeros(w, x)), False),
    FindUMsb=_handler(lambda w, s, x: _bit_length(w, x) - 1, False),
    FindSMsb=_handler(lambda w, s, x: _bit_length(w, np.where(x < 0, ~x, x)) - 1, True),
)
_MAGNITUDE = _handler(lambda w, s, x: abs(x), True)


@defines(OPENCL, "s_abs")
@defines(GLSL, "SAbs")
def _absolute(m: Machine, inst: Inst) -> Value:
    result, x = _MAGNITUDE(m, inst), m.regs[inst.args[2]]
    if "NoSignedWrap" not in m.decorations.get(inst.result, ()):
        return result
    wrapped = (x.data == 1 << m.types[inst.type].width - 1) & certain(x)
    return m.undefined_where(inst, result, wrapped, "signed overflow")
