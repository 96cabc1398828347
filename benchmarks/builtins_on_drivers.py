"""Runs OpenCL C's built-in functions on drivers and on the reference, and lists the results that the reference forbids.

python benchmarks/builtins_on_drivers.py pocl intel
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Case, Language, Launch
from spvfuzz.llvm.reader import read
from spvfuzz.reference.compare import exact, spell, wrong_bytes
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import elements
from spvfuzz.reference.run import evaluate
from spvfuzz.reference.value import UNSPECIFIED, shadow
from spvfuzz.spirv.opencl_c import FUNCTIONS
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Status
from spvfuzz.tools.toolbox import Toolbox

LIMITS = Limits(seconds=300)
BINARY = (
    "atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder half_divide half_powr "
    "step max min abs_diff add_sat hadd rhadd mul_hi sub_sat rotate mul24"
)
TERNARY = "fma mad mix smoothstep clamp mad_hi mad_sat mad24 bitselect"
# How the others are called, on the operands x, y and z and the integer n. `t` and `e` take second results.
CALLS = {
    **{name: [f"{name}(x, y)"] for name in BINARY.split()},
    **{name: [f"{name}(x, y, z)"] for name in TERNARY.split()},
    **{name: [f"{name}(x, n)"] for name in ("ldexp", "pown", "rootn")},
    **{name: [f"{name}(x, &t)", f"({name}(x, &t), t)"] for name in ("fract", "modf", "sincos")},
    **{name: [f"{name}(x, &e)", f"CONVERT(({name}(x, &e), e))"] for name in ("frexp", "lgamma_r")},
    **{name: [f"{name}(x, y)"] for name in ("distance", "fast_distance", "cross", "dot")},
    **{name: [f"AS({name}({operands}))"] for name, operands in (("abs", "x"), ("abs_diff", "x, y"))},
    "remquo": ["remquo(x, y, &e)", "CONVERT((remquo(x, y, &e), e & 127))"],
    "ilogb": ["CONVERT(ilogb(x))"],
    "nan": ["nan(BITS(n))"],
    "select": ["select(x, y, BITS(n))"],
    "shuffle": ["shuffle(x, BITS(n))"],
    "shuffle2": ["shuffle2(x, y, BITS(n))"],
    "upsample": ["CONVERT(upsample(x, BITS(n)) >> 4)"],
}


def calls(scalar: str, width: int, skip: list[str]) -> Iterator[str]:
    kind = {"f": "float", "i": "signed", "u": "unsigned"}[values.dtype(scalar).kind]
    for name, builtin in FUNCTIONS.items():
        left_out = (
            name in skip,
            not getattr(builtin, kind) and name != "nan",
            name == "nan" and kind != "float",
            name.startswith(("native_", "bit_", "bitfield_")),
            name.startswith(("half_", "fast_")) and scalar != "float",
            name.endswith("24") and scalar not in ("int", "uint"),
            name == "upsample" and "long" in scalar,
            name.startswith("shuffle") and width == 1,
            name == "cross" and width != 4,
            name.endswith(("dot", "length", "distance", "normalize")) and width > 4,
        )
        if not any(left_out):
            yield from CALLS.get(name, [f"{name}(x)"])


def operands(dtype: np.dtype, count: int, rng: np.random.Generator) -> np.ndarray:
    """Three rows: every pair of boundary values, then random bit patterns, then moderate numbers."""
    if dtype.kind == "f":
        info = np.finfo(dtype)
        positive = [0, 0.5, 1, 1.5, 2, 2.5, 3, 1 + info.eps, 1 - info.epsneg, np.pi, 100, 2.0**info.nmant + 1]
        positive += [info.smallest_subnormal, info.smallest_normal, info.max, np.inf]
        edges = np.array([*positive, *(-float(x) for x in positive), np.nan], dtype)
    else:
        top, bits = np.iinfo(dtype).max // 2 + 1, 8 * dtype.itemsize
        near = [0, 2, bits, 1 << bits // 2, top, 2 * top, -top, 1 << 23]
        edges = np.array([(x + step) % 2**64 for x in near for step in (-1, 0, 1)], np.uint64).astype(dtype)
    pairs = np.array(list(itertools.product(edges, repeat=2)), dtype).T
    rest = count - pairs.shape[1]
    wild = np.frombuffer(rng.bytes(3 * (rest // 3) * dtype.itemsize), dtype).reshape(3, -1)
    shape = (3, rest - rest // 3)
    moderate = (rng.normal(size=shape) * rng.choice([0.5, 4, 40], shape[1])).astype(dtype if dtype.kind == "f" else int)
    rows = [np.vstack([pairs, rng.choice(edges, pairs.shape[1])]), np.where(wild == wild, wild, 1), moderate]
    return np.hstack([row.astype(dtype) for row in rows])


def build(
    scalar: str, width: int, count: int, seed: int, skip: list[str]
) -> tuple[Case, list[str], np.ndarray, np.ndarray]:
    dtype, rng = values.dtype(scalar), np.random.default_rng(seed)
    type, ints, bits = (values.type_name(each, width) for each in (dtype, "i4", f"u{dtype.itemsize}"))
    expressions = list(calls(scalar, width, skip))
    stores = "\n".join(f"out[{row} * items + i] = {call};" for row, call in enumerate(expressions))
    source = f"""
        #pragma OPENCL EXTENSION cl_khr_fp{16 if scalar == "half" else 64} : enable
        #define CONVERT convert_{type}
        #define AS as_{type}
        #define BITS convert_{bits}
        kernel void k(global {type} *out, global {type} *in, global {ints} *counts) {{
            size_t i = get_global_id(0), items = get_global_size(0);
            {type} x = in[i], y = in[items + i], z = in[2 * items + i], t;
            {ints} n = counts[i], e;
            {stores}
        }}"""
    inputs = operands(dtype, count, rng)
    counts = rng.choice([0, 1, -1, 2, -2, 3, -3, 7, 31, -150, 200, 2**31 - 1, -(2**31)], count).astype(np.int32)
    buffers = [(type, bytes(len(expressions) * count * dtype.itemsize)), (type, inputs.tobytes())]
    args = {index: Arg("buffer", *each) for index, each in enumerate([*buffers, (ints, counts.tobytes())])}
    launch = Launch("k", (count // width,), (4,), args)
    return Case(Language.OPENCL_C, source, (launch,), ("-cl-std=CL3.0",)), expressions, inputs, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="+")
    parser.add_argument("--types", nargs="+", default=list(values.SCALARS))
    parser.add_argument("--widths", nargs="+", type=int, choices=(1, 2, 4, 8, 16), default=[1, 4])
    parser.add_argument("--skip", nargs="+", default=[], help="functions that a driver cannot build")
    parser.add_argument("--count", type=int, default=2560, help="inputs for each function; a multiple of 64")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--examples", type=int, default=2)
    given = parser.parse_args()
    checked: dict[str, int] = defaultdict(int)
    forbidden: dict[str, int] = defaultdict(int)
    with Toolbox() as toolbox:
        for scalar, width in itertools.product(given.types, given.widths):
            case, expressions, inputs, counts = build(scalar, width, given.count, given.seed, given.skip)
            reading = toolbox.lower_source(case, LIMITS)
            assert reading.reply.status is Status.OK, reading.reply.log
            outcome = evaluate(read(reading.text), case.launches[0], Options(Origin.C, max_steps=10**8))
            assert outcome.status == "ok", outcome.explain()
            dtype = values.dtype(scalar)
            allowed = elements(outcome.buffers[0], dtype)
            for name in given.drivers:
                job = Job(Artifact(Form.SOURCE, str(case.program).encode()), case, "opencl2.0", limits=LIMITS)
                reply = toolbox.get(name).run(job)
                if reply.status is not Status.OK:
                    print(f"{name} {scalar}x{width}: {reply.status} {reply.log.strip()[:200]!r}")
                    continue
                actual = exact(reply.buffers[0][0])
                wrong = wrong_bytes(outcome.buffers[0], actual).reshape(len(expressions), given.count, -1).any(axis=2)
                checked[name] += int((shadow(allowed)[0] < UNSPECIFIED).sum())
                forbidden[name] += int(wrong.sum())
                for row in np.flatnonzero(wrong.any(axis=1)):
                    print(f"{name} {scalar}x{width} {expressions[row]}: {wrong[row].sum()} forbidden")
                    places = np.flatnonzero(wrong[row])
                    for at in places[np.unique(np.linspace(0, len(places) - 1, given.examples).astype(int))]:
                        sides = (allowed, elements(actual, dtype))
                        want, got = (spell(side, row * given.count + at, dtype) for side in sides)
                        x, y, z = values.format_numbers(inputs[:, at].copy())
                        print(f"    x={x} y={y} z={z} n={counts[at]}: {got}, not {want}")
    for name in given.drivers:
        print(f"{name}: {forbidden[name]} forbidden of {checked[name]} results checked")


if __name__ == "__main__":
    main()
