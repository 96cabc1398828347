"""The true values of the maths functions that NumPy lacks, with the special cases of C99 F.9 and of OpenCL.

The inexact ones take and give a type wider than the instruction's; the exact ones work in its own.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

Array = np.ndarray


def widened(data: Array) -> Array:
    """In a type whose own rounding is small beside a ULP of the data's."""
    return data.astype(np.longdouble if data.itemsize == 8 else np.float64)


def pi(like: Array) -> Array:
    return np.arccos(like.dtype.type(-1))


def over_pi(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *numbers: function(*numbers) / pi(numbers[0])


def _quarter_turns(x: Array) -> tuple[Array, Array]:
    """The sine and cosine of pi * x. The argument is reduced before it is multiplied, which is exact."""
    turns = np.fmod(x, 2)
    quarter = np.rint(2 * turns)
    angle = (turns - quarter / 2) * pi(x)
    sine, cosine, odd = np.sin(angle), np.cos(angle), quarter % 2 == 1
    sign = np.where(quarter % 4 >= 2, -1, 1)
    return sign * np.where(odd, cosine, sine), sign * np.where(odd, -sine, cosine) + 0.0


def sinpi(x: Array) -> Array:
    sine = _quarter_turns(x)[0]
    return np.where(sine == 0, np.copysign(0, x), sine)


def cospi(x: Array) -> Array:
    return _quarter_turns(x)[1]


def tanpi(x: Array) -> Array:
    return sinpi(x) / cospi(x)


def powr(x: Array, y: Array) -> Array:
    indeterminate = ((y == 0) & ((x == 0) | np.isinf(x))) | ((x == 1) & np.isinf(y))
    return np.where(indeterminate | (x < 0) | np.isnan(x) | np.isnan(y), np.nan, np.power(abs(x), y))


def rootn(x: Array, n: Array) -> Array:
    root, odd = np.power(abs(x), 1 / n), n % 2 == 1
    return np.where((n == 0) | ((x < 0) & ~odd) | np.isnan(x), np.nan, np.where(odd, np.copysign(root, x), root))


def special(name: str) -> Callable[[Array], Array]:
    """erf, erfc, gamma or lgamma. Python's own are good to some ULPs of a double, so doubles go to mpmath."""

    def one(x: float) -> float:
        try:
            return getattr(math, name)(x)
        except OverflowError:
            return math.copysign(math.inf, x) if name == "gamma" else math.inf
        except ValueError:  # a pole, or gamma(-inf)
            return math.inf if name == "lgamma" else math.nan if x else math.copysign(math.inf, x)

    def function(x: Array) -> Array:
        result = np.vectorize(one, otypes=[np.float64])(x.astype(np.float64)).astype(x.dtype)
        if x.dtype.type is np.longdouble and name != "lgamma":
            import mpmath

            ordinary = np.isfinite(result) & (result != 0) & (abs(x) < 200)
            distinct, places = np.unique(x[ordinary].astype(np.float64), return_inverse=True)
            with mpmath.workprec(72):
                digits = [mpmath.nstr(getattr(mpmath, name)(number), 22) for number in distinct.tolist()]
            result[ordinary] = np.array(digits, np.longdouble)[places]
        return result

    return function


def is_pole_of_gamma(x: Array) -> Array:
    return (x <= 0) & (x == np.floor(x))


def round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.copysign(abs(whole) + (abs(x - whole) >= 0.5), x)


def fmax(x: Array, y: Array) -> Array:
    return np.where((x < y) | np.isnan(x), y, x)


def fmin(x: Array, y: Array) -> Array:
    return np.where((y < x) | np.isnan(x), y, x)


def clamp(x: Array, low: Array, high: Array) -> Array:
    return fmin(fmax(x, low), high)


def maxmag(x: Array, y: Array) -> Array:
    return np.where(abs(x) > abs(y), x, np.where(abs(y) > abs(x), y, fmax(x, y)))


def minmag(x: Array, y: Array) -> Array:
    return np.where(abs(x) < abs(y), x, np.where(abs(y) < abs(x), y, fmin(x, y)))


def fdim(x: Array, y: Array) -> Array:
    return np.where(x <= y, 0, x - y)


def step(edge: Array, x: Array) -> Array:
    return (~(x < edge)).astype(x.dtype)


def sign(x: Array) -> Array:
    return np.where(np.isnan(x), 0, np.copysign(abs(np.sign(x)), x))


def logb(x: Array) -> Array:
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), (np.frexp(x)[1] - 1).astype(x.dtype), abs(x)))


def ldexp(x: Array, exponent: Array) -> Array:
    return np.ldexp(x, np.clip(exponent.astype(np.int64), -4096, 4096).astype(np.int32))


def nextafter(x: Array, y: Array) -> Array:
    return np.where(x == y, y, np.nextafter(x, y))


def fract(x: Array) -> Array:
    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    return np.where(np.isinf(x) | (x == 0), np.copysign(0, x), np.minimum(x - np.floor(x), below_one))


def remquo(x: Array, y: Array) -> tuple[Array, Array]:
    """The IEEE remainder, and the low seven bits of the quotient with its sign."""
    size, divisor = widened(abs(x)), widened(abs(y))
    reduced = np.fmod(size, 128 * divisor)
    rest = np.fmod(reduced, divisor)
    quotient = np.nan_to_num(np.rint((reduced - rest) / divisor)).astype(np.int32)
    up = (rest > divisor - rest) | ((rest == divisor - rest) & (quotient % 2 == 1))
    rest = np.where(up, rest - divisor, rest).astype(x.dtype)
    quotient = (quotient + up) % 128
    return np.where(np.signbit(x), -rest, rest), np.where(np.signbit(x) != np.signbit(y), -quotient, quotient)


def _two_sum(x: Array, y: Array) -> tuple[Array, Array]:
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def _sum_to_odd(x: Array, y: Array) -> Array:
    """Rounded to odd, so that rounding it again to fewer bits gives what a single rounding would."""
    total, error = _two_sum(x, y)
    move = np.isfinite(total) & (error != 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(move, np.nextafter(total, np.copysign(np.inf, error)), total)


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _rational_fma(a: float, b: float, c: float) -> float:
    total = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def fma(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's emulation by rounding to odd; in rationals where its steps could leave the range."""
    if a.itemsize < 8:
        return _sum_to_odd(a.astype(np.float64) * b, c.astype(np.float64)).astype(a.dtype)
    a, b, c = np.broadcast_arrays(a, b, c)
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    lost = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    total, error = _two_sum(c, product)
    ordinary = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    result = np.where(ordinary, np.where(np.isfinite(c), total + _sum_to_odd(error, lost), c), product + c)
    extreme = ordinary & np.isfinite(c) & (np.max([abs(np.frexp(part)[1]) for part in (a, b, c)], axis=0) > 400)
    result[extreme] = [_rational_fma(*row) for row in np.stack([a, b, c], axis=-1)[extreme].tolist()]
    return result
