"""Conversions between floats and integers, with rounding modes and saturation, and bit casts."""

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.access import reinterpret
from spvfuzz.reference.encoding import address, as_bits, as_float, pointer_at, to_bytes
from spvfuzz.reference.floats import finish
from spvfuzz.reference.integers import limits, signed, unsigned
from spvfuzz.reference.intervals import bounds
from spvfuzz.reference.machine import Machine, handles
from spvfuzz.reference.value import UNSPECIFIED, Value, derive, mark, masked, shadow, unknown
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

_TO_INTEGER = {"RTE": np.rint, "RTZ": np.trunc, "RTP": np.ceil, "RTN": np.floor}


def round_to(number: np.ndarray, dtype: np.dtype, mode: str) -> np.ndarray:
    """Integers or floats, rounded to a float type in an FPRoundingMode."""
    if number.dtype == object:
        raise UnsupportedError("a conversion between a float and an integer of more than 64 bits")
    nearest = number.astype(dtype)
    if mode == "RTE":
        return nearest
    # Python compares an integer with a float exactly.
    wide = object if number.dtype.kind != "f" and number.itemsize == 8 else np.float64
    true, rounded = number.astype(wide), nearest.astype(np.float64).astype(wide)
    down = (rounded > true) & (mode == "RTN" or (mode == "RTZ" and number > 0))
    up = (rounded < true) & (mode == "RTP" or (mode == "RTZ" and number < 0))
    return np.where(down | up, np.nextafter(nearest, np.where(up, np.inf, -np.inf).astype(dtype)), nearest)


def _rounding(m: Machine, inst: Inst) -> str | None:
    return m.decorations.get(inst.result, {}).get("FPRoundingMode", (None,))[0]


@handles("OpConvertSToF", "OpConvertUToF", "OpFConvert")
def _to_float(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    dtype = m.types[inst.type].dtype
    number = signed(a.data, m.type_of(inst.args[0]).width) if inst.op == "OpConvertSToF" else a.data
    mode = _rounding(m, inst)
    is_float = inst.op == "OpFConvert"
    low, high = bounds(a) if is_float else (number, number)
    interval = None
    if m.is_shader and mode is None:
        interval = round_to(low, dtype, "RTN"), round_to(high, dtype, "RTP")
    elif low is not high:
        interval = round_to(low, dtype, mode or "RTE"), round_to(high, dtype, mode or "RTE")
    return finish(m, inst, round_to(number, dtype, mode or "RTE"), (a,), interval, covers_operands=is_float)


@handles("OpQuantizeToF16")
def _quantize(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    half = np.dtype(np.float16)
    tiny = abs(a.data) < np.finfo(half).smallest_normal
    low, data, high = (round_to(a.data, half, mode).astype(a.data.dtype) for mode in ("RTN", "RTE", "RTP"))
    # Too small a number becomes zero, unless it rounds up to the least normal half.
    flushed = tiny & (np.maximum(abs(low), abs(high)) < np.finfo(half).smallest_normal)
    low, data, high = (np.where(flushed, np.copysign(0, a.data), part) for part in (low, data, high))
    return mark(finish(m, inst, data, (a,), (low, high)), tiny & ~flushed, UNSPECIFIED | m.site(inst))


@handles("OpConvertFToS", "OpConvertFToU")
def _to_integer(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    type = m.types[inst.type]
    if type.width > 64:
        raise UnsupportedError("a conversion between a float and an integer of more than 64 bits")
    is_signed = inst.op == "OpConvertFToS"
    to_integer = _TO_INTEGER[_rounding(m, inst) or "RTZ"]
    least, most = limits(type.width, is_signed)
    number = to_integer(a.data.astype(np.float64))
    below, above, nan = number < float(least), number >= float(most + 1), np.isnan(number)
    data = np.where(below | above | nan, 0, number).astype(np.int64 if is_signed else np.uint64)
    data = np.where(below, least, np.where(above, most, data))
    result = finish(m, inst, unsigned(data, type.dtype, type.width), (a,), covers_operands=True)
    if a.cause is not None:
        low, high = bounds(a)
        result = mark(result, to_integer(low) < to_integer(high), UNSPECIFIED | m.site(inst))
    if "SaturatedConversion" in m.decorations.get(inst.result, ()):
        return result
    # Vulkan's lowering may saturate or convert through a signed integer, so even -0.5 is out of range there.
    outside = below | above | nan | (m.is_shader and not is_signed and a.data < 0)
    known = shadow(a)[0] < UNSPECIFIED
    return m.undefined_where(inst, result, outside & known, "a float out of its integer's range")


def _bit_string(value: Value, source: Type, type: Type) -> Value:
    """A cast in which components do not fill whole bytes, such as between a vector of booleans and an integer."""
    if source.scalar.kind == "float":
        value = as_bits(value)
    dtype = np.dtype(f"u{type.scalar.size}") if type.scalar.kind == "float" else type.dtype

    def repack(data: np.ndarray) -> np.ndarray:
        places = np.arange(source.count).astype(object) * source.width
        string = ((data.astype(object) & (1 << source.width) - 1) << places).sum(axis=1, keepdims=True)
        return (string >> np.arange(type.count).astype(object) * type.width & (1 << type.width) - 1).astype(dtype)

    cause, bits = unknown(value)
    result = masked(repack(value.data), cause.max(axis=1, keepdims=True), repack(bits))
    return as_float(result) if type.scalar.kind == "float" else result


@handles("OpBitcast")
def _bitcast(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    source, type = m.type_of(inst.args[0]), m.types[inst.type]
    if source.scalar.kind == type.scalar.kind and source.width == type.width:
        return a
    if source.width != 8 * source.scalar.size or type.width != 8 * type.scalar.size:
        return _bit_string(a, source, type)
    result = reinterpret(m, to_bytes(a, source), type)
    if m.is_shader and "float" in (source.scalar.kind, type.scalar.kind):  # no infinity or subnormal need survive
        floats = (a if source.scalar.kind == "float" else result).data
        odd = ~np.isfinite(floats) | ((abs(floats) < np.finfo(floats.dtype).smallest_normal) & (floats != 0))
        return mark(result, odd if source.count == type.count else odd.any(axis=1, keepdims=True), UNSPECIFIED)
    return result


@handles("OpConvertPtrToU")
def _pointer_to_integer(m: Machine, inst: Inst) -> Value:
    type, bits = m.types[inst.type], m.module.address_bits
    number = address(m.regs[inst.args[0]], bits)
    if type.width < bits:
        return derive(unsigned(number.data, type.dtype, type.width), number)
    cause, mask = shadow(number)
    return masked(number.data.astype(type.dtype), cause, mask.astype(type.dtype))


@handles("OpConvertUToPtr")
def _integer_to_pointer(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    dtype = np.dtype(f"u{m.module.address_bits // 8}")
    return pointer_at(Value(unsigned(a.data, dtype, m.module.address_bits), a.cause, a.bits))
