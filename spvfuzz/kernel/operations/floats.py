"""Rows for floats. What is exact follows OpenCL's ULP table and Vulkan's "Precision of Individual Operations"."""

from collections.abc import Iterator
from math import inf, pi
from typing import Any

import numpy as np

from spvfuzz.kernel.operations.row import (
    VECTORS,
    Domain,
    Operation,
    Range,
    Signature,
    between,
    builtin,
    glsl,
    listed,
    numbers,
    over,
)
from spvfuzz.kernel.types import DOUBLE, FLOAT, UINT, Matrix, Num

FLOATS = numbers("f")
SINGLES = numbers("f", (32,))
_NARROW = numbers("f", (16, 32))
_FLOAT_VECTORS = numbers("f", counts=VECTORS)
_POINTS = numbers("f", counts=(1, 2, 3, 4))


def finite(type: Num, _: Signature | None = None) -> Range:
    largest = float(np.finfo(f"f{type.bits // 8}").max)
    return Range(-largest, largest)


def finite_nonzero(type: Num, _: Signature | None = None) -> Range:
    return finite(type)._replace(holes=(0,))


NUMBER = between(-inf, inf)  # the sign and payload of a NaN are unspecified, so nothing may look at them
SMALL_NUMBERS = Range(-8, 8, grain=0.25)  # sums and products of these are exact however they are rounded or regrouped
SMALL = between(*SMALL_NUMBERS)
_SMALL_DIVISOR = between(-8, 8, (0,), 0.25)
_MODERATE = between(-100, 100)
_MODERATE_NONZERO = between(-100, 100, (0,))
_POSITIVE = between(2**-10, 1000)
_UNIT = between(-1, 1)
_FRACTION = between(0, 1)
_ANGLE = between(-pi, pi)
_BELOW, _ABOVE = between(-100, -0.25), between(0.25, 100)
_EXPONENT = between(-12, 12)


def _arithmetic() -> Iterator[Operation]:
    feature, binary = "float-arithmetic", over("T:TT", FLOATS)
    for name, symbol in (("add", "+"), ("sub", "-"), ("mul", "*")):
        opcode = f"OpF{name.title()}"
        yield Operation(f"f{name}", feature, binary, opcode, f"{{0}} {symbol} {{1}}", "ck", weight=4)
        # Vulkan may round either way, and may regroup what is not marked NoContraction.
        yield Operation(f"f{name}.small", feature, binary, opcode, "", "v", (SMALL, SMALL), weight=2)
        yield Operation(f"f{name}.rounded", feature, binary, opcode, "", "v", exact=False, decoration="NoContraction")
    yield Operation("fneg", feature, over("T:T", FLOATS), "OpFNegate", "-{0}", weight=2)
    yield Operation("fdiv", feature, binary, "OpFDiv", "{0} / {1}", exact=False, decoration="NoContraction", weight=2)
    yield Operation("fdiv.double", feature, over("T:TT", numbers("f", (64,))), "OpFDiv", "{0} / {1}", "ck")
    scale = over("T:TS", _FLOAT_VECTORS)
    yield Operation("scale", feature, scale, "OpVectorTimesScalar", "{0} * {1}", "ck")
    yield Operation("scale.small", feature, scale, "OpVectorTimesScalar", "", "v", (SMALL, SMALL))
    for name in ("FRem", "FMod"):
        yield Operation(name, "float-remainders", binary, f"Op{name}", "", "k", (finite, finite_nonzero), exact=False)
        yield Operation(
            f"{name}.small", "float-remainders", binary, f"Op{name}", "", "v", (SMALL, _SMALL_DIVISOR), exact=False
        )
    yield Operation("quantize", "quantize", over("T:T", SINGLES), "OpQuantizeToF16", "", "v", (_MODERATE,), exact=False)


def _comparisons() -> Iterator[Operation]:
    feature, compare = "float-comparisons", over("B:TT", FLOATS)
    for name, relation, ordered, unordered in (
        ("eq", "Equal", "{0} == {1}", "!islessgreater({0}, {1})"),
        ("ne", "NotEqual", "islessgreater({0}, {1})", "{0} != {1}"),
        ("lt", "LessThan", "{0} < {1}", "!({0} >= {1})"),
        ("le", "LessThanEqual", "{0} <= {1}", "!({0} > {1})"),
        ("gt", "GreaterThan", "{0} > {1}", "!({0} <= {1})"),
        ("ge", "GreaterThanEqual", "{0} >= {1}", "!({0} < {1})"),
    ):
        yield Operation(f"f{name}", feature, compare, f"OpFOrd{relation}", ordered)
        yield Operation(f"f{name}.unordered", feature, compare, f"OpFUnord{relation}", unordered)
    feature = "relational-builtins"
    for name in ("isequal", "isnotequal", "isgreater", "isgreaterequal", "isless", "islessequal"):
        yield builtin(name, feature, "B:TT", FLOATS, dialects="c")
    yield from (builtin(name, feature, "B:TT", FLOATS) for name in ("isordered", "isunordered"))
    yield from (builtin(name, feature, "B:T", FLOATS) for name in ("isfinite", "isnormal"))
    yield from (builtin(name, feature, "B:T", FLOATS, dialects="ckv") for name in ("isnan", "isinf"))
    yield builtin("signbit", feature, "B:T", FLOATS, domains=(NUMBER,))
    yield Operation("less_or_greater", "less-or-greater", compare, "OpLessOrGreater", "", "k")


def _opencl() -> Iterator[Operation]:
    def rows(feature: str, shape: str, names: str, *domains: Domain | None, **more: Any) -> Iterator[Operation]:
        for name in names.split():
            yield builtin(name, feature, shape, FLOATS, domains=domains, **more)

    feature = "exact-maths"
    yield from rows(feature, "T:T", "ceil floor trunc rint round fabs logb")
    yield from rows(feature, "T:TT", "fdim fmod remainder nextafter")
    yield from rows(feature, "T:TT", "copysign", None, NUMBER)
    yield from rows(feature, "T:TTT", "fma")
    yield from rows(feature, "T:TI", "ldexp", None, between(-300, 300))
    yield from rows(feature, "I:T", "ilogb", finite_nonzero)
    # Exact but for which zero they choose.
    yield from rows(feature, "T:TT", "fmin fmax minmag maxmag", exact=False)
    yield builtin("nan", feature, "T:U", FLOATS, exact=False, weight=0.5)

    feature = "maths"
    yield from rows(feature, "T:T", "acos acospi asin asinpi atanh", _UNIT, exact=False)
    yield from rows(feature, "T:T", "acosh log log2 log10 log1p rsqrt sqrt", _POSITIVE, exact=False)
    yield from rows(feature, "T:T", "cosh sinh exp exp2 exp10 expm1 erfc tgamma lgamma", _EXPONENT, exact=False)
    yield from rows(feature, "T:T", "asinh atan atanpi cbrt cos cospi erf sin sinpi tan tanh tanpi", exact=False)
    yield from rows(feature, "T:TT", "atan2 atan2pi hypot pow", exact=False)
    yield from rows(feature, "T:TT", "powr", _POSITIVE, _EXPONENT, exact=False)
    yield from rows(feature, "T:TI", "pown rootn", None, _EXPONENT, exact=False)
    yield from rows(feature, "T:TTT", "mad", SMALL, SMALL, SMALL, exact=False)
    for name in ("acos", "atanh", "log", "log1p", "rsqrt", "sqrt", "exp", "sinh"):
        yield builtin(name, feature, "T:T", FLOATS, f"{name}.edges", exact=False, weight=0.3)

    feature = "maths-with-pointers"
    yield from rows(feature, "T:Tp", "fract modf sincos", exact=False, effect=True)
    yield from rows(feature, "T:Tq", "frexp", finite, exact=False, effect=True)
    yield from rows(feature, "T:Tq", "lgamma_r", _POSITIVE, exact=False, effect=True)
    yield from rows(feature, "T:TTq", "remquo", SMALL, _SMALL_DIVISOR, exact=False, effect=True)

    for prefix, weight in (
        ("half_", 1),
        ("native_", 0.3),
    ):  # native results are unspecified: they can only crash a tool
        for shape, names, domains in (
            ("T:T", "cos sin tan exp exp2 exp10", (_EXPONENT,)),
            ("T:T", "log log2 log10 recip rsqrt sqrt", (_POSITIVE,)),
            ("T:TT", "divide powr", (_POSITIVE, between(0.25, 8))),
        ):
            for name in names.split():
                yield builtin(
                    prefix + name, "reduced-precision", shape, SINGLES, domains=domains, exact=False, weight=weight
                )

    feature = "common-builtins"
    yield from rows(feature, "T:T", "sign", NUMBER)  # that of a NaN is either zero
    yield from rows(feature, "T:TT", "step", NUMBER, NUMBER)
    yield from rows(feature, "T:T", "degrees radians", _MODERATE, exact=False)
    yield from rows(feature, "T:TTT", "mix", _MODERATE, _MODERATE, _FRACTION, exact=False)
    yield from rows(feature, "T:TTT", "smoothstep", _BELOW, _ABOVE, _MODERATE, exact=False)
    yield builtin("clamp", feature, "T:TTT", FLOATS, "fclamp", domains=(NUMBER, _BELOW, _ABOVE))
    for name in ("min", "max"):
        yield builtin(name, feature, "T:TT", FLOATS, f"{name}.float", domains=(finite, finite), exact=False)

    for name, shape, types, domain in (
        ("cross", "T:TT", numbers("f", counts=(3, 4)), _MODERATE),
        ("length", "S:T", _POINTS, _MODERATE),
        ("distance", "S:TT", _POINTS, _MODERATE),
        ("normalize", "T:T", _POINTS, _POSITIVE),
        ("fast_length", "S:T", numbers("f", (32,), (1, 2, 3, 4)), _POSITIVE),
        ("fast_distance", "S:TT", numbers("f", (32,), (1, 2, 3, 4)), SMALL),
        ("fast_normalize", "T:T", numbers("f", (32,), (1, 2, 3, 4)), _POSITIVE),
    ):
        yield builtin(name, "geometric", shape, types, domains=(domain, domain), exact=False)
    vectors = numbers("f", counts=(2, 3, 4))
    yield builtin("dot", "geometric", "S:TT", vectors, dialects="ckv", domains=(SMALL, SMALL), exact=False, weight=2)


def _vulkan() -> Iterator[Operation]:
    def rows(feature: str, shape: str, types: list[Num], names: str, *domains: Domain | None) -> Iterator[Operation]:
        for name in names.split():
            yield glsl(name, feature, shape, types, domains=domains, exact=False)

    for name in ("RoundEven", "Trunc", "FAbs", "FSign", "Floor", "Ceil"):
        yield glsl(name, "exact-maths", "T:T", FLOATS)
    for name in ("FMin", "FMax", "NMin", "NMax", "Step"):
        yield glsl(name, "common-builtins", "T:TT", FLOATS)
    for name in ("FClamp", "NClamp"):
        yield glsl(name, "common-builtins", "T:TTT", FLOATS, domains=(None, _BELOW, _ABOVE))
    yield from rows("exact-maths", "T:T", FLOATS, "Round Fract", _MODERATE)
    yield from rows("exact-maths", "T:TTT", FLOATS, "Fma", SMALL, SMALL, SMALL)
    yield from rows("exact-maths", "T:TI", FLOATS, "Ldexp", _MODERATE, between(-6, 6))
    yield from rows("exact-maths", "2:T", FLOATS, "ModfStruct")
    yield from rows("exact-maths", "E:T", FLOATS, "FrexpStruct", finite_nonzero)
    yield glsl("Modf", "maths-with-pointers", "T:Tp", FLOATS, exact=False, effect=True)
    yield glsl("Frexp", "maths-with-pointers", "T:Tq", FLOATS, domains=(finite_nonzero,), exact=False, effect=True)
    yield from rows("maths", "T:T", _NARROW, "Sin Cos Tan Atan Sinh Cosh Tanh Asinh Exp Exp2", _ANGLE)
    yield from rows("maths", "T:T", _NARROW, "Asin Acos", _UNIT)
    yield from rows("maths", "T:T", _NARROW, "Atanh", between(-0.875, 0.875))
    yield from rows("maths", "T:T", _NARROW, "Acosh", between(1, 100))
    yield from rows("maths", "T:T", _NARROW, "Log Log2", _POSITIVE)
    yield from rows("maths", "T:T", FLOATS, "Sqrt InverseSqrt", _POSITIVE)
    yield from rows("maths", "T:TT", _NARROW, "Pow", _ABOVE, between(-2, 2))
    yield from rows("maths", "T:TT", _NARROW, "Atan2", _MODERATE_NONZERO, _MODERATE_NONZERO)
    yield from rows("common-builtins", "T:T", _NARROW, "Radians Degrees", _MODERATE)
    yield from rows("common-builtins", "T:TTT", FLOATS, "FMix", _MODERATE, _MODERATE, _FRACTION)
    yield from rows("common-builtins", "T:TTT", FLOATS, "SmoothStep", _BELOW, _ABOVE, _MODERATE)
    yield from rows("geometric", "S:T", FLOATS, "Length", SMALL)
    yield from rows("geometric", "S:TT", FLOATS, "Distance", SMALL, SMALL)
    yield from rows("geometric", "T:T", FLOATS, "Normalize", _SMALL_DIVISOR)
    yield from rows("geometric", "T:TT", numbers("f", counts=(3,)), "Cross", SMALL, SMALL)
    yield from rows("geometric", "T:TT", FLOATS, "Reflect", SMALL, SMALL)
    yield from rows("geometric", "T:TTT", FLOATS, "FaceForward", SMALL, SMALL, SMALL)

    for name, count in (("Snorm4x8", 4), ("Unorm4x8", 4), ("Snorm2x16", 2), ("Unorm2x16", 2), ("Half2x16", 2)):
        vector = FLOAT.times(count)
        pack, unpack = f"Pack{name}", f"Unpack{name}"
        # Whole numbers, and halves that are exact, leave no room for the rounding that the format does not fix.
        domain = between(0.25, 8, grain=0.25) if name == "Half2x16" else between(-2, 2, grain=1)
        yield Operation(pack, "packing", listed(UINT, vector), pack, "", "v", (domain,), exact=False)
        yield Operation(unpack, "packing", listed(vector, UINT), unpack, "", "v", exact=False)
    name = "UnpackDouble2x32"
    yield Operation(name, "packing", listed(UINT.times(2), DOUBLE), name, "", "v", (finite_nonzero,), exact=False)


def _matrices() -> Iterator[Operation]:
    products: dict[str, list[Signature]] = {}
    for scalar in (FLOAT, DOUBLE):
        for height in (2, 3, 4):
            for width in (2, 3, 4):
                column, row = scalar.times(height), scalar.times(width)
                matrix, turned = Matrix(column, width), Matrix(row, height)
                shapes = {
                    "OpTranspose": Signature(turned, (matrix,)),
                    "OpMatrixTimesScalar": Signature(matrix, (matrix, scalar)),
                    "OpMatrixTimesVector": Signature(column, (matrix, row)),
                    "OpVectorTimesMatrix": Signature(row, (column, matrix)),
                    "OpMatrixTimesMatrix": Signature(Matrix(column, height), (matrix, turned)),
                    "OpOuterProduct": Signature(matrix, (column, row)),
                    "Determinant": Signature(scalar, (Matrix(column, height),)),
                }
                for opcode, signature in shapes.items():
                    products.setdefault(opcode, []).append(signature)
    for opcode, signatures in products.items():
        yield Operation(opcode, "matrices", signatures.copy, opcode, "", "v", (SMALL, SMALL), exact=False)


ROWS = [*_arithmetic(), *_comparisons(), *_opencl(), *_vulkan(), *_matrices()]
