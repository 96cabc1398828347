"""Values as the bytes that hold them in memory and in aggregates, shadows included."""

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.value import (
    ADDRESS,
    BOUNDED,
    NAN,
    SITE,
    UNSPECIFIED,
    Value,
    bits_dtype,
    has,
    mark,
    move,
    of_width,
    ones,
    shadow,
    shadowed,
)
from spvfuzz.spirv.types import Type

# A pointer is its object's number times 2**40, plus a signed offset. Object 0 is null.
OBJECT_SHIFT = 40
_SHORT_SHIFT = 20  # the same, for an address that has to fit 32 bits


def object_of(pointers: np.ndarray) -> np.ndarray:
    return pointers + (1 << OBJECT_SHIFT - 1) >> OBJECT_SHIFT


def stored_size(type: Type) -> int:
    """The bytes that a load or store touches: no padding after a 3-vector or an odd integer."""
    if type.kind == "vector":
        return type.count * type.stride
    return (type.width + 7) // 8 if type.kind == "int" else type.size


def address(pointer: Value, width: int) -> Value:
    """A pointer as the integer that a device of this address width would see."""
    data = pointer.data
    if width == 32:
        number = object_of(data)
        offset = (data - (number << OBJECT_SHIFT)).view(np.int64)
        fits = (number < 1 << 32 - _SHORT_SHIFT) & (abs(offset) < 1 << _SHORT_SHIFT - 1)
        short = ((number << _SHORT_SHIFT) + offset.view(np.uint64)).astype(np.uint32)
        cause = shadow(pointer)[0]
        pointer = mark(shadowed(short, cause, ones(short)), ~fits, UNSPECIFIED)
    return mark(pointer, object_of(data) != 0, ADDRESS)


def pointer_at(value: Value) -> Value:
    """The inverse of `address`. Only null can be made of a number that never was a pointer."""
    data = value.data
    cause = shadow(value)[0]
    if data.dtype == np.uint32:
        number = data + (1 << _SHORT_SHIFT - 1) >> _SHORT_SHIFT
        offset = (data - (number << _SHORT_SHIFT)).view(np.int32).astype(np.int64)
        data = (number.astype(np.uint64) << OBJECT_SHIFT) + offset.view(np.uint64)
    forged = (cause < ADDRESS) & (object_of(data) != 0)
    cause = np.where(cause >= NAN, np.maximum(cause, UNSPECIFIED), 0)
    return mark(shadowed(data, cause, ones(data)), forged, UNSPECIFIED)


def payload_mask(width: int) -> int:
    """The bits that differ between NaNs."""
    return 1 << width - 1 | (1 << np.finfo(f"f{width // 8}").nmant) - 1


def as_bits(value: Value) -> Value:
    """A float's bit pattern. Which NaN an operation gives is not specified."""
    data = value.data
    result = Value(data.view(bits_dtype(data)), value.cause, value.bits)
    nan = np.isnan(data)
    if not np.count_nonzero(nan):
        return result
    width = 8 * data.itemsize
    return mark(result, nan, of_width(NAN, width), np.array(payload_mask(width), result.data.dtype))


def as_float(value: Value) -> Value:
    """The float with this bit pattern."""
    data = value.data.view(f"f{value.data.itemsize}")
    if value.cause is None:
        return Value(data)
    cause, width = value.cause, 8 * data.itemsize
    cause = cause * ~(has(cause, of_width(NAN, width)) & np.isnan(data))
    foreign = (cause >= ADDRESS) & (cause < UNSPECIFIED) & ~has(cause, of_width(BOUNDED, width))
    return mark(shadowed(data, cause, value.bits), foreign, UNSPECIFIED)


def _split(array: np.ndarray, size: int) -> np.ndarray:
    if array.dtype != object:
        return np.ascontiguousarray(array).view(np.uint8)
    return np.stack([array >> 8 * byte & 0xFF for byte in range(size)], axis=2).astype(np.uint8).reshape(len(array), -1)


def _gather(raw: np.ndarray, dtype: np.dtype, size: int) -> np.ndarray:
    if dtype.kind == "O":
        parts = raw.reshape(len(raw), -1, size).astype(object)
        return np.sum([parts[:, :, byte] << 8 * byte for byte in range(size)], axis=0)
    return raw != 0 if dtype.kind == "b" else np.ascontiguousarray(raw).view(dtype)


def to_bytes(value: Value, type: Type) -> Value:
    """The `stored_size` bytes of a value."""
    if type.is_aggregate:
        return value
    scalar = type.scalar
    if scalar.kind == "float":
        value = as_bits(value)
    elif scalar.kind == "pointer":
        value = address(value, scalar.width)
    elif scalar.kind == "opaque" or (type.kind == "vector" and type.width != 8 * scalar.size and type.width > 1):
        raise UnsupportedError("a value that has no layout in memory")
    size = stored_size(type)
    data = _split(value.data, scalar.size)[:, :size]
    if value.cause is None:
        return Value(data)
    bits = _split(value.bits, scalar.size)[:, :size]
    cause = value.cause.repeat(scalar.size, axis=1)[:, :size]
    return shadowed(data, cause * ((bits != 0) | (cause < UNSPECIFIED)), bits)


def from_bytes(raw: Value, type: Type) -> Value:
    if type.is_aggregate:
        return raw
    scalar = type.scalar
    if scalar.kind == "opaque":
        raise UnsupportedError("a value that has no layout in memory")
    odd = scalar.kind == "int" and scalar.width != 8 * scalar.size
    if raw.cause is None and not odd and scalar.kind in ("int", "float") and scalar.size <= 8:
        return Value(np.ascontiguousarray(raw.data).view(type.dtype))
    if odd and (missing := scalar.size * type.count - raw.data.shape[1]):
        raw = move(lambda part: np.pad(part, ((0, 0), (0, missing))), raw)
    value = regroup(
        raw, scalar.size, np.dtype(f"u{scalar.size}") if scalar.kind in ("float", "pointer") else type.dtype
    )
    if scalar.kind == "float":
        return as_float(value)
    if scalar.kind == "pointer":
        return pointer_at(value)
    return Value(value.data & (1 << scalar.width) - 1, value.cause, value.bits) if odd else value


def regroup(raw: Value, size: int, dtype: np.dtype) -> Value:
    """Bytes as integers of `size` bytes. What is known of a float or an address lasts only while it stays whole."""
    data = _gather(raw.data, dtype, size)
    if raw.cause is None:
        return Value(data)
    causes = raw.cause.reshape(len(data), -1, size)
    cause = causes.max(axis=2)
    bits = raw.bits
    if ((raw.cause >= ADDRESS) & (raw.cause < UNSPECIFIED)).any():
        float_size = 1 << (cause >> 24 & 3)
        whole = (causes.min(axis=2) >> 24 == cause >> 24) & (float_size <= size)
        bits = np.where(has(raw.cause, BOUNDED) & ~whole.repeat(size, axis=1), np.uint8(0xFF), bits)
        cause = np.where(~whole & (cause >= ADDRESS) & (cause < UNSPECIFIED), cause & SITE | UNSPECIFIED, cause)
    return shadowed(data, cause, _gather(bits, dtype, size))
