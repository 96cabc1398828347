"""GLSL.std.450's instructions that pack a vector into one word, and unpack it."""

from typing import Any

import numpy as np

from spvfuzz.reference.conversions import round_to
from spvfuzz.reference.encoding import from_bytes, to_bytes
from spvfuzz.reference.extended.common import GLSL, defines, layout, operands, unspecified
from spvfuzz.reference.extended.precision import settle, ulp, within
from spvfuzz.reference.floats import is_subnormal
from spvfuzz.reference.integers import certain
from spvfuzz.reference.machine import Machine
from spvfuzz.reference.value import Value
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

_FIELDS: dict[str, Any] = {"Snorm4x8": np.int8, "Unorm4x8": np.uint8, "Snorm2x16": np.int16, "Unorm2x16": np.uint16}


def _recast(value: Value, type: Type) -> Value:
    return from_bytes(to_bytes(value, layout(value.data.dtype, value.data.shape[1])), type)


@defines(GLSL, *(f"Pack{name}" for name in _FIELDS))
def _pack(m: Machine, inst: Inst) -> Value:
    (vector,) = operands(m, inst)
    field = np.iinfo(_FIELDS[inst.args[1].removeprefix("Pack")])
    scaled = np.clip(np.nan_to_num(vector.data.astype(np.float64)), -1 if field.min else 0, 1) * field.max
    fields = settle(m, inst, np.rint(scaled).astype(field.dtype).view(f"u{field.bits // 8}"), [vector])
    # The product is rounded either way, and so is a half.
    near_half = abs(abs(scaled - np.trunc(scaled)) - 0.5) <= ulp(scaled, np.float32)
    return _recast(unspecified(m, inst, fields, near_half), m.types[inst.type])


@defines(GLSL, *(f"Unpack{name}" for name in _FIELDS))
def _unpack(m: Machine, inst: Inst) -> Value:
    field = np.iinfo(_FIELDS[inst.args[1].removeprefix("Unpack")])
    fields = _recast(m.regs[inst.args[2]], layout(field.dtype, 32 // field.bits))
    true = np.maximum(fields.data.view(field.dtype) / field.max, -1)
    return settle(m, inst, true.astype(np.float32), [fields], within(true, 2.5 * ulp(true, np.float32), np.float32))


@defines(GLSL, "PackHalf2x16")
def _pack_half(m: Machine, inst: Inst) -> Value:
    (vector,) = operands(m, inst)
    half = round_to(vector.data, np.dtype(np.float16), "RTE")
    fields = settle(m, inst, half.view(np.uint16), [vector])
    # The rounding is up to the device, as are the sign of zero and whether a subnormal survives.
    fields = unspecified(m, inst, fields, (half == 0) & certain(fields), np.uint16(0x8000))
    return _recast(unspecified(m, inst, fields, (half != vector.data) | is_subnormal(half)), m.types[inst.type])


@defines(GLSL, "UnpackHalf2x16")
def _unpack_half(m: Machine, inst: Inst) -> Value:
    halves = _recast(m.regs[inst.args[2]], layout(np.float16, 2))
    return settle(m, inst, halves.data.astype(np.float32), [halves])


@defines(GLSL, "PackDouble2x32")
def _pack_double(m: Machine, inst: Inst) -> Value:
    double = _recast(m.regs[inst.args[2]], m.types[inst.type])
    return settle(m, inst, double.data, [double])


@defines(GLSL, "UnpackDouble2x32")
def _unpack_double(m: Machine, inst: Inst) -> Value:
    (double,) = operands(m, inst)
    return _recast(settle(m, inst, double.data, [double]), m.types[inst.type])
