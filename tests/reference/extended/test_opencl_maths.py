"""OpenCL.std's float instructions against mpmath, rationals and the values that the specification prescribes."""

import math
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest

FLOATS = [np.float16, np.float32, np.float64]
INF, NAN = math.inf, math.nan

# The true function, and the ULPs allowed for float and double, and for half.
INEXACT = {
    **{name: (getattr(mp, name), 4, 2) for name in ["acos", "acosh", "asin", "asinh", "cos", "cosh", "cospi"]},
    **{name: (getattr(mp, name), 4, 2) for name in ["sin", "sinh", "sinpi"]},
    **{name: (getattr(mp, name), 5, 2) for name in ["atan", "atanh", "tanh"]},
    **{name: (getattr(mp, name), 3, 2) for name in ["exp", "expm1", "log", "log10"]},
    **{name: (getattr(mp, name), 2, 2) for name in ["log1p", "degrees", "radians"]},
    **{f"{name}pi": (lambda x, name=name: getattr(mp, name)(x) / mp.pi, 5, 2) for name in ["acos", "asin", "atan"]},
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), 2, 2),
    "erf": (mp.erf, 16, 4),
    "erfc": (mp.erfc, 16, 4),
    "exp2": (lambda x: 2**x, 3, 2),
    "exp10": (lambda x: 10**x, 3, 2),
    "log2": (lambda x: mp.log(x, 2), 3, 2),
    "rsqrt": (lambda x: 1 / mp.sqrt(x), 2, 1),
    "tan": (mp.tan, 5, 2.5),
    "tanpi": (lambda x: mp.sinpi(x) / mp.cospi(x), 6, 2),
    "tgamma": (mp.gamma, 16, 4),
    "atan2": (lambda y, x: mp.atan2(y, x), 6, 2),
    "atan2pi": (lambda y, x: mp.atan2(y, x) / mp.pi, 6, 2),
    "hypot": (lambda x, y: mp.hypot(x, y), 4, 2),
    "pow": (lambda x, y: x**y, 16, 4),
    "powr": (lambda x, y: x**y if x > 0 else mp.mpc(0, 1), 16, 4),
}
BINARY = {"atan2", "atan2pi", "hypot", "pow", "powr"}


def moderate(dtype, seed, count=40):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=count) * rng.choice([0.01, 0.5, 3], count)).astype(dtype)
    return np.where(numbers * 2 == np.rint(numbers * 2), dtype(0.3), numbers)


def any_finite(dtype, seed, count=300):
    numbers = np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(numbers) & (numbers != 0), numbers, dtype(1.5))


def nearest(number: Fraction, dtype):
    """A rational, rounded once."""
    info = np.finfo(dtype)
    exponent = abs(number.numerator).bit_length() - number.denominator.bit_length()
    exponent -= abs(number) < Fraction(2) ** exponent
    gap = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(number / gap) * gap
    return (INF if number > 0 else -INF) if abs(rounded) >= 2**info.maxexp else float(rounded)


def same(actual, expected):
    expected = np.array(expected, actual.dtype)
    signs_agree = (np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)
    return np.array_equal(actual, expected, equal_nan=True) and signs_agree.all()


def check_bound(result, at, true, ulps, dtype):
    """Every float that the specification allows is inside, and little else."""
    info = np.finfo(dtype)
    if abs(true) > float(info.max) / 2:
        return
    gap = mp.ldexp(1, max(mp.frexp(true)[1] - 1, info.minexp) - info.nmant)
    below, above = np.nextafter(result.low[at], dtype(-INF)), np.nextafter(result.high[at], dtype(INF))
    assert not result.open[at]
    assert float(below) < true - ulps * gap and true + ulps * gap < float(above)
    assert abs(float(result.data[at]) - true) <= gap
    assert float(result.high[at]) - float(result.low[at]) <= (4 * ulps + 4) * gap


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", INEXACT)
def test_bounds_hold_what_is_allowed_and_are_tight(run, name, dtype):
    function, ulps, half_ulps = INEXACT[name]
    operands = [moderate(dtype, seed) for seed in range(1 + (name in BINARY))]
    result = run(name, *operands)
    with mp.workprec(120):
        for at, row in enumerate(zip(*(operand.tolist() for operand in operands), strict=True)):
            true = function(*map(mp.mpf, row))
            if isinstance(true, mp.mpc):
                assert np.isnan(result.data[at])
            else:
                check_bound(result, at, true, half_ulps if dtype is np.float16 else ulps, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sin", "tan", "asinh", "cbrt", "rootn"])
def test_bounds_hold_over_the_whole_range(run, name, dtype):
    x = any_finite(dtype, 1, 60)
    function, ulps, half_ulps = INEXACT.get(name, (lambda x: mp.sign(x) * mp.root(abs(x), 3), 16, 4))
    result = run(name, x, *[np.full(60, 3, np.int32)] * (name == "rootn"))
    with mp.workprec(120):
        for at, number in enumerate(x.tolist()):
            check_bound(result, at, function(mp.mpf(number)), half_ulps if dtype is np.float16 else ulps, dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_fma_rounds_once(run, dtype):
    a, b = (np.concatenate([moderate(dtype, seed, 300), any_finite(dtype, seed)]) for seed in (1, 2))
    with np.errstate(all="ignore"):
        cancelling = np.nan_to_num(-(a * b))
    for c in (cancelling, np.concatenate([moderate(dtype, 3, 300), any_finite(dtype, 3)])):
        result = run("fma", a, b, c)
        rows = zip(*(map(Fraction, each.tolist()) for each in (a, b, c)), strict=True)
        assert result.data.tolist() == [nearest(x * y + z, dtype) for x, y, z in rows]
        assert result.exact.all()


def test_fma_does_not_round_twice_through_double(run):
    a, b, c = np.float32([[1 + 2**-12], [1 + 2**-12], [2**-80]])
    assert run("fma", a, b, c).data[0] == 1 + 2**-11 + 2**-23 != np.float32(float(a[0]) * float(b[0]) + float(c[0]))


def test_mad_may_be_fused_or_not(run):
    x = np.float32([1 + 2**-12, 3])
    result = run("mad", x, x, np.float32([-1, 1]))
    assert result.low[0] <= 2**-11 < 2**-11 + 2**-24 <= result.high[0] < 2**-11 + 2**-22
    assert result.exact[1] and result.data[1] == 10


@pytest.mark.parametrize("dtype", FLOATS)
def test_remainders_are_exact(run, dtype):
    x, y = (np.concatenate([moderate(dtype, seed), any_finite(dtype, seed), dtype([5, 7]) / seed]) for seed in (1, 2))
    y[-2:] = 2
    pairs = list(zip(map(Fraction, x.tolist()), map(Fraction, y.tolist()), strict=True))
    assert run("fmod", x, y).data.tolist() == [a - b * math.trunc(a / b) for a, b in pairs]
    rest, quotient = run("remquo", x, y, second=np.int32)
    assert rest.exact.all()
    assert rest.data.tolist() == run("remainder", x, y).data.tolist() == [a - b * round(a / b) for a, b in pairs]
    assert (quotient.data % 128).tolist() == [round(a / b) % 128 for a, b in pairs]
    assert all(abs(a / b) < 128 for (a, b), exact in zip(pairs, quotient.exact, strict=True) if exact)


PRESCRIBED = [
    ("acospi", [1], [0.0]),
    ("atan2pi", [-0.0, 0.0, INF, -1], [-0.0, 0.0, -INF, 0], [-1, 0.0, 0.75, -0.5]),
    ("ceil", [-0.5], [-0.0]),
    ("cospi", [0, 0.5, -1.5, INF], [1, 0.0, 0.0, NAN]),
    ("exp10", [0, -INF, INF], [1, 0.0, INF]),
    ("fdim", [1, NAN, 3, INF], [2, 1, 1, INF], [0.0, NAN, 2, 0.0]),
    ("fmax", [NAN, 1, -INF], [2, NAN, -1], [2, 1, -1]),
    ("fmod", [3, INF, -4], [INF, 1, 2], [3, NAN, -0.0]),
    ("lgamma", [1, 2, 0, -3], [0.0, 0.0, INF, INF]),
    ("log", [1, 0, -1, INF], [0.0, -INF, NAN, INF]),
    ("logb", [0, -INF, 10, 0.25], [-INF, INF, 3, -2]),
    ("maxmag", [-3, 2], [2, -2], [-3, 2]),
    ("minmag", [-3, 2], [2, -2], [2, -2]),
    ("nextafter", [0.0, 1], [-0.0, 1], [-0.0, 1]),
    ("pow", [-0.0, 1, NAN, -1, -0.0], [-INF, NAN, 0, INF, -3], [INF, 1, 1, 1, -INF]),
    ("powr", [0, INF, 1, -1, -0.0, 1], [0, 0, INF, 2, 3, 5], [NAN, NAN, NAN, NAN, 0.0, 1]),
    ("rint", [-0.5, 2.5], [-0.0, 2]),
    ("round", [-0.25, 2.5, -0.5, INF], [-0.0, 3, -1, INF]),
    ("sign", [-0.0, -7, INF], [-0.0, -1, 1]),
    ("sinpi", [-0.0, 1, -1, 2], [-0.0, 0.0, -0.0, 0.0]),
    ("sqrt", [-0.0, -1, INF], [-0.0, NAN, INF]),
    ("step", [1, 1, NAN], [0, 1, 0], [0, 1, 1]),
    ("tanh", [INF, -0.0], [1, -0.0]),
    ("tanpi", [2, 1, -1, 0.5, 1.5], [0.0, -0.0, 0.0, INF, -INF]),
    ("tgamma", [0.0, -0.0, -2, -INF], [INF, -INF, NAN, NAN]),
]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("row", PRESCRIBED, ids=lambda row: row[0])
def test_prescribed_values_are_exact(run, row, dtype):
    name, *operands, expected = row
    result = run(name, *map(dtype, operands))
    assert same(result.data, expected)
    assert result.exact.all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_integer_operands_and_second_results(run, dtype):
    assert same(run("pown", dtype([NAN, -0.0, -0.0]), np.int32([0, -3, 2])).data, [1, -INF, 0.0])
    assert same(run("rootn", dtype([-8, -8, 5, -0.0]), np.int32([3, 2, 0, -1])).data, [-2, NAN, NAN, -INF])
    assert same(run("ldexp", dtype([3, 3, -3]), np.int32([-1, 2**31 - 1, -(2**31)])).data, [1.5, INF, -0.0])
    assert run("ilogb", dtype([10, 0.25, INF]), result=np.int32).data.tolist() == [3, -2, 2**31 - 1]
    x = dtype([-2.75, -0.0, -INF])
    for name, first, second in [
        ("fract", [0.25, -0.0, -0.0], dtype([-3, -0.0, -INF])),
        ("modf", [-0.75, -0.0, -0.0], dtype([-2, -0.0, -INF])),
        ("frexp", [-0.6875, -0.0, -INF], np.int32([2, 0, 0])),
    ]:
        results = run(name, x, second=second.dtype)
        assert same(results[0].data, first) and same(results[1].data, second)
    assert run("fract", dtype([-(2.0**-14)]), second=dtype)[0].data[0] < 1
    assert run("lgamma_r", dtype([-0.5, -1.5, 3]), second=np.int32)[1].data.tolist() == [-1, 1, 1]
    assert [part.data[0] for part in run("sincos", dtype([0]), second=dtype)] == [0, 1]


@pytest.mark.parametrize(
    "row",
    [
        ("native_sin", 1),
        ("lgamma", 3.5),
        ("half_sin", 2**17),
        ("half_sqrt", 1e-40),
        ("fclamp", 1, 3, 2),
        ("fmax_common", 1, INF),
        ("mix", 1, 2, 1.5),
        ("smoothstep", 2, 1, 0),
        ("copysign", 1, NAN),
        ("fast_length", 1e30),
    ],
    ids=lambda row: row[0],
)
def test_what_is_up_to_the_device_is_unspecified(run, row):
    assert run(row[0], *(np.float32([number]) for number in row[1:])).open.all()


def test_the_zeros_are_not_ordered(run):
    assert run("fmax", np.float32([0.0, 0.0]), np.float32([-0.0, 0.0])).exact.tolist() == [False, True]


def test_a_signalling_nan_need_not_be_ignored(run):
    nans = np.uint32([0x7F800001, 0x7FC00001]).view(np.float32)
    assert run("fmax", nans, np.float32([1, 1])).open.tolist() == [True, False]


def test_only_a_double_square_root_is_correctly_rounded(run):
    assert run("sqrt", np.float64([2])).exact[0]
    check_bound(run("sqrt", np.float32([2])), 0, mp.sqrt(2), 3, np.float32)
    check_bound(run("half_sqrt", np.float32([2])), 0, mp.sqrt(2), 8192, np.float32)


def test_a_device_that_flushes(run):
    x = np.float32([-100, 1e-40])
    assert run("exp", x).low[0] > 0
    flushed = run("exp", x, flush=True)
    assert flushed.low[0] <= 0 and flushed.open[1]


@pytest.mark.parametrize("outer", ["exp", "log", "sin", "fabs", "sqrt"])
def test_a_bounded_operand_gives_a_bound_that_covers_both_its_ends(run, outer):
    x = moderate(np.float32, 4)
    inner, result = run("cosh", x), run(f"cosh {outer}", x)
    usable = np.isfinite(result.high) & (inner.low > 1)
    assert usable.sum() > 20 and not result.open[usable].any()
    for end in (run(outer, inner.low), run(outer, inner.high)):
        assert ((result.low <= end.low) & (end.high <= result.high))[usable].all()


def test_a_bounded_operand_may_straddle_a_step_or_an_edge(run):
    floors = run("sqrt floor", np.float32([4, 5]))
    assert floors.low[0] <= 1 and floors.high[0] >= 2 and floors.low[1] == floors.high[1] == 2
    assert run("sqrt acos", np.float32([1])).open[0]
    assert run("sqrt tan", np.float32([2])).open[0]


@pytest.mark.parametrize("dtype", FLOATS)
def test_geometry(run, dtype):
    big = float(np.finfo(dtype).max) / 8
    length = run("length", dtype([[3, 4], [3 * big, 4 * big]]), count=1)
    assert (length.low <= [5, 5 * big]).all() and (length.high >= [5, 5 * big]).all()
    assert (length.high / length.low < 1.01).all()
    assert run("distance", dtype([[4, 6]]), dtype([[1, 2]]), count=1).data[0] == 5
    directions = run("normalize", dtype([[0, -2], [0, 0], [-INF, 3], [NAN, 1]]))
    assert same(directions.data, [0, -1, 0, 0, -1, 0, NAN, NAN])
    cross = run("cross", dtype([[1, 2, 3, 9]]), dtype([[4, 5, 6, 9]]))
    assert cross.data.tolist() == [-3, 6, -3, 0] and (cross.high - cross.low < 1).all()


def test_interpolation(run):
    mixed = run("mix", *np.float32([[2], [6], [0.25]]))
    assert mixed.low[0] <= 3 - 1e-3 and 3 + 1e-3 <= mixed.high[0] < 3.002
    smooth = run("smoothstep", *np.float32([[0], [4], [1]]))
    assert smooth.low[0] <= 0.15625 - 1e-5 and 0.15625 + 1e-5 <= smooth.high[0] < 0.1563
