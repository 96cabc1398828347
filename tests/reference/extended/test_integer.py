"""The integer and data-moving instructions against Python's integers."""

import itertools
import json

import numpy as np
import pytest

from spvfuzz.reference.machine import EXTENDED
from spvfuzz.toolchain.store import grammar_dir

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def saturate(info, number):
    return max(info.min, min(info.max, number))


def binary(info, number):
    return format(number % 2**info.bits, f"0{info.bits}b")


BY_SIGN = {
    "abs": lambda info, x: abs(x),
    "abs_diff": lambda info, x, y: abs(x - y),
    "add_sat": lambda info, x, y: saturate(info, x + y),
    "sub_sat": lambda info, x, y: saturate(info, x - y),
    "mad_sat": lambda info, x, y, z: saturate(info, x * y + z),
    "hadd": lambda info, x, y: (x + y) // 2,
    "rhadd": lambda info, x, y: (x + y + 1) // 2,
    "mul_hi": lambda info, x, y: x * y // 2**info.bits,
    "mad_hi": lambda info, x, y, z: x * y // 2**info.bits + z,
    "min": lambda info, x, y: min(x, y),
    "max": lambda info, x, y: max(x, y),
    "clamp": lambda info, x, low, high: sorted([x, low, high])[1] if low <= high else None,
}
SIGNLESS = {
    "clz": lambda info, x: (binary(info, x) + "1").index("1"),
    "ctz": lambda info, x: (binary(info, x)[::-1] + "1").index("1"),
    "popcount": lambda info, x: binary(info, x).count("1"),
    "rotate": lambda info, x, n: int((binary(info, x) * 2)[n % info.bits :][: info.bits], 2),
    "bitselect": lambda info, a, b, c: a & ~c | b & c,
    "select": lambda info, a, b, c: b if c else a,
}


def check(run, name, dtype, function, result=None):
    """`function` gives None where the result is unspecified."""
    info = np.iinfo(dtype)
    edges = [0, 1, 2, 3, info.bits, 100, info.max, info.max - 1, info.max // 2 + 1, info.min, max(info.min, -1)]
    rows = list(itertools.product(edges, repeat=function.__code__.co_argcount - 1))
    rows += np.random.default_rng(0).integers(info.min, info.max, (50, len(rows[0])), dtype).tolist()
    found = run(name, *np.array(rows, dtype).T, result=result)
    modulus = 256**found.data.itemsize
    actual = [
        number % modulus if exact else None for number, exact in zip(found.data.tolist(), found.exact, strict=True)
    ]
    assert actual == [None if (true := function(info, *row)) is None else true % modulus for row in rows]


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", [*BY_SIGN, *SIGNLESS])
def test_every_width(run, name, dtype):
    prefix = "" if name in SIGNLESS else "s_" if np.iinfo(dtype).min else "u_"
    check(run, prefix + name, dtype, (BY_SIGN | SIGNLESS)[name])


def test_upsample_and_24_bit_products(run):
    check(run, "s_upsample", np.int32, lambda info, high, low: high * 2**32 + low % 2**32, np.int64)
    check(run, "u_upsample", np.uint8, lambda info, high, low: high * 256 + low, np.uint16)
    check(run, "u_mul24", np.uint32, lambda info, x, y: x * y if max(x, y) < 2**24 else None)
    check(run, "s_mad24", np.int32, lambda info, x, y, z: x * y + z if max(x, y, ~x, ~y) < 2**23 else None)


def test_glsl_integers(run):
    check(run, "SSign", np.int32, lambda info, x: (x > 0) - (x < 0))
    check(run, "SAbs", np.int32, BY_SIGN["abs"])
    check(run, "UClamp", np.uint32, BY_SIGN["clamp"])
    check(run, "FindILsb", np.int32, lambda info, x: binary(info, x)[::-1].find("1"))
    check(run, "FindUMsb", np.uint32, lambda info, x: x.bit_length() - 1)
    check(run, "FindSMsb", np.int32, lambda info, x: max(x, ~x).bit_length() - 1)


def test_a_vector_select_looks_at_the_top_bit_only(run):
    assert run("select", np.float32([[1, 2]]), np.float32([[3, 4]]), np.int32([[1, -8]])).data.tolist() == [1, 4]


def test_shuffles_ignore_the_high_bits_of_the_mask(run):
    x, y, mask = np.float32([[1, 2]]), np.float32([[3, 4]]), np.uint32([[1, 2, 7, 2**31]])
    assert run("shuffle", x, mask, count=4).data.tolist() == [2, 1, 2, 1]
    assert run("shuffle2", x, y, mask, count=4).data.tolist() == [2, 3, 4, 1]


@pytest.mark.parametrize(
    ("name", "file", "left_out"),
    [
        ("OpenCL.std", "opencl.std.100", set()),
        (
            "GLSL.std.450",
            "glsl.std.450",
            {"IMix", "InterpolateAtCentroid", "InterpolateAtSample", "InterpolateAtOffset"},
        ),
    ],
)
def test_the_sets_are_complete(name, file, left_out):
    grammar = json.loads((grammar_dir() / f"extinst.{file}.grammar.json").read_text())
    assert set(EXTENDED[name]) == {inst["opname"] for inst in grammar["instructions"]} - left_out
