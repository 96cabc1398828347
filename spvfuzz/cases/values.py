"""OpenCL C type names, and numbers of those types as text and as bytes."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from spvfuzz.errors import InputError

SCALARS: dict[str, np.dtype[Any]] = {
    "char": np.dtype("<i1"),
    "uchar": np.dtype("<u1"),
    "short": np.dtype("<i2"),
    "ushort": np.dtype("<u2"),
    "int": np.dtype("<i4"),
    "uint": np.dtype("<u4"),
    "long": np.dtype("<i8"),
    "ulong": np.dtype("<u8"),
    "half": np.dtype("<f2"),
    "float": np.dtype("<f4"),
    "double": np.dtype("<f8"),
}
TYPES: dict[str, tuple[str, int]] = {
    f"{scalar}{count if count > 1 else ''}": (scalar, count) for scalar in SCALARS for count in (1, 2, 3, 4, 8, 16)
}
_NAMES = {found: name for name, found in SCALARS.items()}
_INTEGER = re.compile(r"([+-]?)(?:0x([0-9a-f]{1,32})|(0[0-7]{0,32})|([1-9][0-9]{0,32}))", re.IGNORECASE)


def _split(type_name: str) -> tuple[str, int]:
    if type_name not in TYPES:
        raise InputError(f"{type_name[:40]!r} is not an OpenCL C scalar or vector type")
    return TYPES[type_name]


def scalar(type_name: str) -> str:
    """The component type: `float` for `float4`."""
    return _split(type_name)[0]


def dtype(type_name: str) -> np.dtype[Any]:
    """The NumPy type of one component."""
    return SCALARS[scalar(type_name)]


def components(type_name: str) -> int:
    """3 for "int3"."""
    return _split(type_name)[1]


def slots(type_name: str) -> int:
    """How many components' room a value takes: 4 for "int3"."""
    count = components(type_name)
    return 4 if count == 3 else count


def size(type_name: str) -> int:
    """In bytes, as `sizeof` gives it."""
    return slots(type_name) * dtype(type_name).itemsize


def type_name(component: Any, count: int = 1) -> str:
    """The OpenCL C name for `count` components of a NumPy type."""
    return f"{_NAMES[np.dtype(component)]}{count if count > 1 else ''}"


def unpack(type_name: str, data: bytes) -> np.ndarray:
    """The components in `data` as a flat array, without the padding of 3-vectors."""
    flat = np.frombuffer(data, dtype(type_name))
    return flat.reshape(-1, 4)[:, :3].reshape(-1) if components(type_name) == 3 else flat


def pack(type_name: str, values: Any) -> bytes:
    """The inverse of `unpack`. Padding is zero."""
    flat = np.asarray(values, dtype(type_name)).reshape(-1)
    if components(type_name) == 3:
        return np.pad(flat.reshape(-1, 3), ((0, 0), (0, 1))).tobytes()
    return flat.tobytes()


def parse_integer(text: str) -> int:
    """An integer as C spells it: decimal, hexadecimal, or octal after a leading zero."""
    match = _INTEGER.fullmatch(text)
    if not match:
        raise InputError(f"{text[:40]!r} is not an integer")
    sign, hexadecimal, octal, decimal = match.groups()
    value = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
    return -value if sign == "-" else value


def parse_float(text: str) -> float:
    """A decimal or hexadecimal float, `inf` or `nan`, as C's strtod reads it."""
    try:
        return float.fromhex(text) if "x" in text.lower() else float(text)
    except OverflowError:
        return -math.inf if text.startswith("-") else math.inf
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a number") from None


def parse_numbers(words: Sequence[str], component: np.dtype[Any]) -> np.ndarray:
    """Numbers as an array of that type. Integers wrap, as a C cast does; floats round through double, as in piglit."""
    if component.kind == "f":
        with np.errstate(over="ignore"):
            return np.array([parse_float(word) for word in words], np.float64).astype(component)
    return np.array([parse_integer(word) % (1 << 64) for word in words], np.uint64).astype(component)


def format_numbers(values: np.ndarray) -> list[str]:
    """Short text that `parse_numbers` reads back bit for bit, but for the payload of a NaN."""
    if values.dtype.kind != "f":
        return [str(value) for value in values.tolist()]
    # piglit cuts a half off rather than round it, so a half gets all its digits.
    words = [str(value) for value in (values.tolist() if values.itemsize == 2 else values)]
    # The shortest decimal of a float can round to its neighbour on the way through double (7.038531e-26 does).
    for index in np.flatnonzero(parse_numbers(words, values.dtype) != values):
        value = values[index]
        words[index] = ("-nan" if np.signbit(value) else "nan") if np.isnan(value) else repr(float(value))
    return words
