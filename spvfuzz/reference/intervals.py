"""Bounded floats as intervals. Distances count representable numbers, and the two zeros are one of them."""

import numpy as np

from spvfuzz.reference.value import BOUNDED, Value, bits_dtype, has, mark, of_width

_INFINITY = {2: 0x7C00, 4: 0x7F80_0000, 8: 0x7FF0_0000_0000_0000}


def ordinal(data: np.ndarray) -> np.ndarray:
    """Each float's place among those of its width, from 0 for minus infinity. A NaN stands with its sign's infinity."""
    infinity = _INFINITY[data.itemsize]
    magnitude = np.minimum(abs(data).view(bits_dtype(data)), infinity)
    return np.where(np.signbit(data), infinity - magnitude, infinity + magnitude)


def _at(place: np.ndarray) -> np.ndarray:
    infinity = _INFINITY[place.itemsize]
    negative = place < infinity
    magnitude = np.where(negative, infinity - place, place - infinity).view(f"f{place.itemsize}")
    return np.where(negative, -magnitude, magnitude)


def widen(data: np.ndarray, radius: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """The floats that lie `radius` places below and above, stopping at the infinities."""
    place = ordinal(data)
    room = 2 * _INFINITY[data.itemsize] - place
    same = np.isnan(data) | (radius == 0)
    low, high = _at(place - np.minimum(place, radius)), _at(place + np.minimum(room, radius))
    return np.where(same, data, low), np.where(same, data, high)


def bounds(value: Value) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest number that a float may be. Causes other than BOUNDED are the caller's to pass on."""
    if value.cause is None:
        return value.data, value.data
    return widen(value.data, value.bits * has(value.cause, BOUNDED))


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    x, y = ordinal(a), ordinal(b)
    return np.maximum(x, y) - np.minimum(x, y)


def bound(value: Value, where: np.ndarray, radius: np.ndarray | int, site: int) -> Value:
    """The float, allowed to lie at least `radius` places from its data. A radius of 0 only frees the sign of zero."""
    data = value.data
    radius = np.asarray(radius, bits_dtype(data))
    where = where & ~np.isnan(data)
    if value.cause is not None:
        bounded = has(value.cause, BOUNDED)
        radius = np.maximum(radius, value.bits * bounded)
        # The new radius covers the old one, whose cause would outrank this if it came from later in the file.
        value = Value(data, np.where(where & bounded, 0, value.cause).astype(value.cause.dtype), value.bits)
    return mark(value, where, of_width(BOUNDED, 8 * data.itemsize) | site, radius)
