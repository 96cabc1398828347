"""GLSL.std.450 against the formulas that Vulkan lets a driver use, worked out in the shader's own precision."""

import numpy as np
import pytest


def dot(x, y):
    return (x * y).sum(axis=1, keepdims=True)


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return 3 * t * t - 2 * t * t * t


def refract(incident, normal, eta):
    k = 1 - eta * eta * (1 - dot(normal, incident) ** 2)
    return np.where(k < 0, 0, eta * incident - (eta * dot(normal, incident) + np.sqrt(k)) * normal)


FORMULAS = {
    "Radians": lambda x: x * (np.pi / 180),
    "Degrees": lambda x: x * (180 / np.pi),
    "Sin": lambda x: np.sin(x) + 2**-12,
    "Cos": lambda x: np.cos(x) - 2**-12,
    "Tan": lambda x: np.sin(x) / np.cos(x),
    "Asin": lambda x: np.arctan2(x, np.sqrt(1 - x * x)),
    "Acos": lambda x: np.arctan2(np.sqrt(1 - x * x), x),
    "Atan": lambda x: np.arctan(x),
    "Atan2": lambda y, x: np.arctan2(y, x),
    "Sinh": lambda x: (np.exp(x) - np.exp(-x)) * 0.5,
    "Cosh": lambda x: (np.exp(x) + np.exp(-x)) * 0.5,
    "Tanh": lambda x: (np.exp(x) - np.exp(-x)) / (np.exp(x) + np.exp(-x)),
    "Asinh": lambda x: np.log(x + np.sqrt(x * x + 1)),
    "Acosh": lambda x: np.log(x + np.sqrt(x * x - 1)),
    "Atanh": lambda x: np.log((1 + x) / (1 - x)) * 0.5,
    "Pow": lambda x, y: np.exp2(y * np.log2(x)),
    "Exp": lambda x: np.exp(x),
    "Exp2": lambda x: np.exp2(x),
    "Log": lambda x: np.log(x),
    "Log2": lambda x: np.log2(x),
    "Sqrt": lambda x: 1 / (1 / np.sqrt(x)),
    "InverseSqrt": lambda x: 1 / np.sqrt(x),
    "Fract": lambda x: x - np.floor(x),
    "Fma": lambda a, b, c: a * b + c,
    "FMix": lambda x, y, a: x + (y - x) * a,
    "SmoothStep": smoothstep,
    "Length": lambda x: np.sqrt(dot(x, x)),
    "Distance": lambda x, y: np.sqrt(dot(x - y, x - y)),
    "Cross": lambda x, y: np.cross(x, y),
    "Normalize": lambda x: x / np.sqrt(dot(x, x)),
    "FaceForward": lambda normal, incident, reference: np.where(dot(reference, incident) < 0, normal, -normal),
    "Reflect": lambda incident, normal: incident - 2 * dot(normal, incident) * normal,
    "Refract": refract,
}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_drivers_formula_is_inside_and_a_wrong_one_is_not(run, name, dtype):
    operands = list(np.random.default_rng(1).normal(size=(FORMULAS[name].__code__.co_argcount, 200, 3)).astype(dtype))
    if name == "Refract":
        operands[2] = operands[2][:, :1]
    with np.errstate(all="ignore"):
        computed = FORMULAS[name](*operands).astype(dtype)
    result, computed = run(name, *operands, count=computed.shape[1]), computed.ravel()
    checked = ~result.open & (computed != 0)
    assert checked.sum() > 50
    assert ((result.low <= computed) & (computed <= result.high))[checked].all()
    off = computed * (1.5 if dtype is np.float16 else 1.02)
    assert ((off < result.low) | (result.high < off))[checked].mean() > 0.6


@pytest.mark.parametrize(
    "row",
    [("Sin", 4), ("Pow", -2, 2), ("Log", 0), ("Atan2", 0, -1), ("FMin", np.nan, 1), ("Exp", 89), ("FAbs", 1e-40)],
    ids=lambda row: row[0],
)
def test_outside_the_stated_domain_anything_goes(run, row):
    assert run(row[0], *(np.float32([number]) for number in row[1:])).open.all()


def test_round_may_take_a_half_either_way(run):
    result = run("Round", np.float32([2.5, 2.75]))
    assert result.low[0] <= 2 and result.high[0] >= 3
    assert result.exact[1] and result.data[1] == 3
    assert run("RoundEven", np.float32([2.5])).exact[0]


def test_exact_results(run):
    assert run("Fma", *np.float32([[3], [4], [5]])).exact[0]
    assert run("Ldexp", np.float32([3, 1e-10]), np.int32([4, 129])).exact.tolist() == [True, False]
    assert [part.data[0] for part in run("Frexp", np.float32([12]), second=np.int16)] == [0.75, 4]
    assert [part.data[0] for part in run("Modf", np.float32([-2.5]), second=np.float32)] == [-0.5, -2]


@pytest.mark.parametrize(
    ("name", "vector", "word"),
    [
        ("Unorm4x8", [0, 1, 0.2, 1], 0xFF33FF00),
        ("Snorm4x8", [-1, 1, 0, 3 / 127], 0x03007F81),
        ("Unorm2x16", [1, 0.2], 0x3333FFFF),
        ("Snorm2x16", [-1, 1], 0x7FFF8001),
        ("Half2x16", [1, -2.5], 0xC1003C00),
    ],
)
def test_packing(run, name, vector, word):
    packed = run(f"Pack{name}", np.float32([vector]), result=np.uint32, count=1)
    assert packed.exact[0] and packed.data[0] == word
    unpacked = run(f"Unpack{name}", np.uint32([word]), result=np.float32, count=len(vector))
    assert unpacked.data.tolist() == np.float32(vector).tolist()


def test_packing_that_rounds_either_way_is_open(run):
    assert run("PackUnorm2x16", np.float32([[0.5, 0]]), result=np.uint32, count=1).open[0]
    assert run("PackHalf2x16", np.float32([[0.1, 1]]), result=np.uint32, count=1).open[0]


def test_doubles_as_words(run):
    assert run("PackDouble2x32", np.uint32([[1, 0x3FF00000]]), result=np.float64, count=1).data[0] == 1 + 2**-52
    assert run("UnpackDouble2x32", np.float64([-2]), result=np.uint32, count=2).data.tolist() == [0, 0xC0000000]
