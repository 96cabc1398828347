"""Numbers for inputs and constants, leaning on 0, ±1, limits, equal operands, NaN, infinities, subnormals."""

from functools import cache

import numpy as np

from spvfuzz.generate.choices import Choices
from spvfuzz.kernel.operations.row import Range
from spvfuzz.kernel.tree import Const
from spvfuzz.kernel.types import Num, to_bits

# A pool holds small numbers, then boundaries, then arbitrary ones. These are where each part ends.
_SMALL, _BOUNDARY, _ALL = 64, 320, 1024
# How far into a pool each of eight neighbouring work-items reaches. The last takes the same place in every pool.
_REACH = (_ALL, _SMALL, _BOUNDARY, _ALL, _BOUNDARY, _SMALL, _ALL, _BOUNDARY)


def _integer_tiers(type: Num, within: Range | None, noise: np.ndarray) -> list[np.ndarray]:
    low, high, holes, _ = within or Range(type.least, type.most)
    low, high = int(low), int(high)
    powers = [sign * (1 << bit) + step for bit in range(type.bits + 1) for sign in (1, -1) for step in (-1, 0, 1)]
    patterns = [0x5555555555555555 & type.most, 0xAAAAAAAAAAAAAAAA & type.most, 10, 100, 255, 1000]
    edges = [low, low + 1, high - 1, high, 0, 1, -1]
    words = noise.tolist()
    tiers = (
        [0, 1, 2, 3, -1, 0, 1, 4, 5, -2, 7, 8, 6, -3, low, high],
        edges * (len(powers) // 12 + 1) + powers + patterns,
        [low + word % (high - low + 1) for word in words] + [(word & type.most) >> word % type.bits for word in words],
    )
    kept = ([n for n in tier if low <= n <= high and n not in holes] for tier in tiers)
    return [np.array([to_bits(type, n) for n in tier], np.uint64) for tier in kept]


def _float_tiers(type: Num, within: Range | None, tame: bool, noise: np.ndarray) -> list[np.ndarray]:
    dtype, word = np.dtype(f"f{type.bits // 8}"), f"u{type.bits // 8}"
    info = np.finfo(dtype)
    low, high, holes, grain = within or Range(-np.inf, np.inf)
    limits = [float(n) for n in (info.max, info.smallest_normal, info.smallest_subnormal, info.eps)]
    powers = [2.0**bit for bit in (7, 8, 11, 15, 16, 23, 24, 31, 32, 53, 63, 64)]
    edges = np.array([0, 1, 0.5, 1.5, 2.5, 127.5, 255.5, np.pi, 0.1, *limits, *powers, low, high]).astype(dtype)
    edges = np.concatenate([edges, np.nextafter(edges, dtype.type(0)), np.nextafter(edges, dtype.type(np.inf))])
    fractions = (noise >> np.uint64(11)) * 2.0**-53
    tiers = (
        np.array([0, 1, -1, 2, 0.5, -0.0, 3, -2, 0.25, 1.5, -0.5, 4, -2.5, 0.75, 8, 5, low, high]),
        np.concatenate([edges, -edges, [0, -0.0, np.inf, -np.inf, np.nan, np.nan] * 6]),
        np.concatenate(
            [
                noise.astype(word).view(dtype),
                np.ldexp(fractions * 2 - 1, (noise % np.uint64(16)).astype(int) - 3),
                max(low, -1000) + fractions * (min(high, 1000) - max(low, -1000)),
            ]
        ),
    )
    found = []
    for tier in tiers:
        numbers = (np.round(tier / grain) * grain if grain else tier).astype(dtype)
        numbers[np.isnan(numbers)] = np.nan  # OpenCL need not support signalling NaNs
        wide = numbers.astype(np.float64)
        keep = (wide >= low) & (wide <= high) & ~np.isin(wide, holes) if within else np.ones(len(wide), bool)
        if tame:
            keep &= np.isfinite(wide) & ((abs(wide) >= info.smallest_normal) | (numbers.view(word) == 0))
        found.append(numbers[keep].view(word).astype(np.uint64))
    return found


@cache
def _pool(type: Num, within: Range | None, tame: bool) -> np.ndarray:
    """Bit patterns of a scalar type. Tame floats are those that Vulkan must keep: normal numbers and +0."""
    source = np.random.PCG64(type.bits)  # its raw output, unlike NumPy's distributions, is the same in every release
    with np.errstate(all="ignore"):
        noise = source.random_raw(_ALL)
        tiers = _float_tiers(type, within, tame, noise) if type.kind == "f" else _integer_tiers(type, within, noise)
    sizes = (_SMALL, _BOUNDARY - _SMALL, _ALL - _BOUNDARY)
    spread = [tier[np.arange(size) * len(tier) // size] for tier, size in zip(tiers, sizes, strict=True)]
    return np.concatenate(spread)


class Samples:
    def __init__(self, choices: Choices, items: int, tame: bool) -> None:
        self._choices = choices
        self._tame = tame
        self._raw = np.random.PCG64(choices.below(1 << 32)).random_raw
        self._reach = np.resize(np.array(_REACH, np.uint64), items)[:, None]
        self._common = self._raw((items, 1))[7::8]

    def constant(self, type: Num, within: Range | None = None) -> Const:
        choices = self._choices
        if type.kind == "b":
            return Const(type, tuple(choices.below(2) for _ in range(type.count)))
        pool = _pool(type.scalar, within, self._tame)
        reach = choices.pick((_SMALL, _SMALL, _BOUNDARY, _ALL))
        if type.count == 1 or choices.chance(0.4):
            return Const(type, (int(pool[choices.below(reach)]),) * type.count)
        return Const(type, tuple(int(pool[choices.below(reach)]) for _ in range(type.count)))

    def column(self, scalar: Num, count: int, within: Range | None = None, shared: bool = False) -> np.ndarray:
        """Bit patterns of an input: a row of `count` for each work-item, or one row for all."""
        pool = _pool(scalar, within, self._tame)
        if shared:
            bits = pool[self._raw((1, count)) % np.uint64(_ALL)]
        else:
            raw = self._raw((len(self._reach), count))
            raw[7::8] = self._common
            bits = pool[raw % self._reach]
            if within is None and scalar.is_int:
                bits[::8] = raw[::8]
        return bits.astype(f"<u{scalar.bits // 8}")

    def among(self, scalar: Num, patterns: list[int]) -> np.ndarray:
        """An input that mostly has one of these bit patterns."""
        bits = self.column(scalar, 1)
        picks = self._raw(len(bits)) % np.uint64(len(patterns) + 1)
        for number, pattern in enumerate(patterns):
            bits[picks == number] = pattern
        return bits
