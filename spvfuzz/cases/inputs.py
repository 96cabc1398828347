"""Made-up inputs for a kernel that came without any."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from spvfuzz.cases.parameters import component
from spvfuzz.spirv.types import Type

Style = Literal["boundary", "moderate", "small", "ones", "zeros"]


def _boundaries(dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        info = np.finfo(dtype)
        positive = [0, 0.1, 0.5, 1, 1.5, 2, 3, 100.25, 1 + info.eps, info.tiny, info.max, np.inf]
        return np.array([*positive, *(-float(x) for x in positive), np.nan, info.smallest_subnormal], dtype)
    limits = np.iinfo(dtype)
    root = 1 << (limits.bits // 2)
    edges = [limits.max, limits.max - 1, limits.min, limits.min + 1, root, root - 1, limits.bits, limits.bits - 1]
    return np.array([0, 1, -1, 2, -2, 3, 5, -7, 100, *edges], dtype)


def _moderate(rng: np.random.Generator, dtype: np.dtype, count: int) -> np.ndarray:
    return rng.integers(1, 100, count) * rng.choice([-1, 1], count) / (8 if dtype.kind == "f" else 1)


_STYLES: dict[Style, Callable[[np.random.Generator, np.dtype, int], np.ndarray]] = {
    "boundary": lambda rng, dtype, count: rng.choice(_boundaries(dtype), count),
    "moderate": _moderate,
    "small": lambda rng, dtype, count: np.resize(rng.permutation(16) + 1, count),  # as indices they do not collide
    "ones": lambda rng, dtype, count: np.ones(count),
    "zeros": lambda rng, dtype, count: np.zeros(count),
}


def fill(type: Type, count: int, style: Style, rng: np.random.Generator, open_length: int = 0) -> np.ndarray:
    """The bytes of `count` values, one a row. A runtime array gets `open_length` elements; pointers are null."""
    if type.kind in ("int", "float"):
        dtype = component(type)
        return _STYLES[style](rng, dtype, count).astype(dtype).view(np.uint8).reshape(count, type.size)
    if type.kind == "bool":
        return (_STYLES[style](rng, np.dtype("i1"), count) % 2).astype(np.uint8).reshape(count, 1)
    rows = np.zeros((count, extent(type, open_length)), np.uint8)
    if type.element:
        length = type.count or open_length
        elements = fill(type.element, count * length, style, rng, open_length)[:, : type.stride]
        spaced = np.pad(elements, ((0, 0), (0, type.stride - elements.shape[1])))
        rows[:, : length * type.stride] = spaced.reshape(count, length * type.stride)
    for member, offset in zip(type.members, type.offsets, strict=True):
        if size := extent(member, open_length):
            rows[:, offset : offset + size] = fill(member, count, style, rng, open_length)
    return rows


def extent(type: Type, open_length: int) -> int:
    """The size in bytes, when a runtime array has that many elements."""
    if type.kind == "array" and not type.count:
        return open_length * type.stride
    if not type.members:
        return type.size
    return max(type.size, type.offsets[-1] + extent(type.members[-1], open_length))
