"""Instructions and intrinsics against their definitions in the LLVM Language Reference, worked out in Python."""

import itertools
import math
import operator
import struct

import pytest

from spvfuzz.spirv.literals import signed

WIDTHS = (1, 3, 8, 24, 32, 33, 64)
OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}


def edges(width):
    top = 1 << width
    return sorted(
        {n % top for n in (0, 1, 2, 3, width - 1, width, -1, -2, top // 2, top // 2 - 1, top // 3, 1 << width // 2)}
    )


def pairs(width):
    return list(itertools.product(edges(width), repeat=2))


def number(bits, width, sign):
    return signed(bits, width) if sign == "s" else bits


def clamp(value, width, sign):
    low = -(1 << width - 1) if sign == "s" else 0
    return max(low, min(value, low + (1 << width) - 1))


def check(kernels, body, width, model, rows=None, result_width=None):
    """`T` in the body is the operands' type. The model gives None for poison."""
    rows, result_width = rows or pairs(width), result_width or width
    wanted = [None if (value := model(*row)) is None else value % (1 << result_width) for row in rows]
    assert kernels.narrow(body.replace("T", f"i{width}"), width, result_width, rows) == wanted


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("sign", "su")
class TestBySign:
    @pytest.mark.parametrize("name", OPERATORS)
    def test_no_wrap_flags_give_poison(self, kernels, name, sign, width):
        def model(a, b):
            if name == "shl" and b >= width:
                return None
            exact = OPERATORS[name](number(a, width, sign), b if name == "shl" else number(b, width, sign))
            return exact if exact == clamp(exact, width, sign) else None

        check(kernels, f"%r = {name} n{sign}w T %a, %b", width, model)

    @pytest.mark.parametrize("name", ["add", "sub", "mul"])
    def test_with_overflow(self, kernels, name, sign, width):
        def exact(a, b):
            return OPERATORS[name](number(a, width, sign), number(b, width, sign))

        call = (
            f"%p = call {{ T, i1 }} @llvm.{sign}{name}.with.overflow.T(T %a, T %b)\n%r = extractvalue {{ T, i1 }} %p, "
        )
        check(kernels, call + "0", width, exact)
        check(kernels, call + "1", width, lambda a, b: exact(a, b) != clamp(exact(a, b), width, sign), result_width=1)

    @pytest.mark.parametrize("name", ["add", "sub", "shl"])
    def test_saturating(self, kernels, name, sign, width):
        def model(a, b):
            if name == "shl":
                return None if b >= width else clamp(number(a, width, sign) << b, width, sign)
            return clamp(OPERATORS[name](number(a, width, sign), number(b, width, sign)), width, sign)

        check(kernels, f"%r = call T @llvm.{sign}{name}.sat.T(T %a, T %b)", width, model)

    def test_orders(self, kernels, sign, width):
        def key(bits):
            return number(bits, width, sign)

        for pick in (min, max):
            body = f"%r = call T @llvm.{sign}{pick.__name__}.T(T %a, T %b)"
            check(kernels, body, width, lambda a, b, pick=pick: pick(a, b, key=key))
        body = f"%r = call i2 @llvm.{sign}cmp.i2.T(T %a, T %b)"
        check(kernels, body, width, lambda a, b: (key(a) > key(b)) - (key(a) < key(b)), result_width=2)
        for name in ("lt", "le", "gt", "ge"):

            def model(a, b, name=name):
                return getattr(operator, name)(key(a), key(b))

            check(kernels, f"%r = icmp {sign}{name} T %a, %b", width, model, result_width=1)

    def test_exact_division_and_shift(self, kernels, sign, width):
        def divide(a, b):
            quotient, rest = divmod(number(a, width, sign), number(b, width, sign))
            return None if rest else quotient

        def shift(a, b):
            return None if b >= width or a % (1 << b) else number(a, width, sign) >> b

        safe = [(a, b) for a, b in pairs(width) if b and (a, b) != (1 << width - 1, (1 << width) - 1)] or [(0, 1)]
        check(kernels, f"%r = {sign}div exact T %a, %b", width, divide, safe)
        check(kernels, f"%r = {'ashr' if sign == 's' else 'lshr'} exact T %a, %b", width, shift)

    def test_truncation_flags(self, kernels, sign, width):
        if width > 1:
            half = width // 2

            def model(a, b):
                return a if number(a, width, sign) == clamp(number(a, width, sign), half, sign) else None

            check(kernels, f"%r = trunc n{sign}w T %a to i{half}", width, model, result_width=half)

    def test_integer_to_float(self, kernels, sign, width):
        body = f"%f = {sign}itofp T %a to double\n%r = bitcast double %f to i64"
        check(kernels, body, width, lambda a, b: double_bits(number(a, width, sign)), result_width=64)


def text_of(bits, width):
    return f"{bits:0{width}b}"


UNARY = {
    "ctpop.T(T %a)": lambda a, w: a.bit_count(),
    "ctlz.T(T %a, i1 false)": lambda a, w: w - a.bit_length(),
    "ctlz.T(T %a, i1 true)": lambda a, w: w - a.bit_length() if a else None,
    "cttz.T(T %a, i1 false)": lambda a, w: w - len(text_of(a, w).rstrip("0")),
    "cttz.T(T %a, i1 true)": lambda a, w: w - len(text_of(a, w).rstrip("0")) if a else None,
    "bitreverse.T(T %a)": lambda a, w: int(text_of(a, w)[::-1], 2),
    "abs.T(T %a, i1 false)": lambda a, w: abs(signed(a, w)),
    "abs.T(T %a, i1 true)": lambda a, w: None if a == 1 << w - 1 else abs(signed(a, w)),
}


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("call", UNARY)
def test_unary_intrinsics(kernels, call, width):
    check(kernels, f"%r = call T @llvm.{call}", width, lambda a, b: UNARY[call](a, width))


@pytest.mark.parametrize("width", [16, 48, 64])
def test_byte_swap(kernels, width):
    check(
        kernels, "%r = call T @llvm.bswap.T(T %a)", width, lambda a, b: int.from_bytes(a.to_bytes(width // 8, "little"))
    )


@pytest.mark.parametrize("width", WIDTHS)
def test_funnel_shifts(kernels, width):
    rows = list(itertools.product(edges(width)[-4:], edges(width)[-4:], edges(width)))
    body = "%r = call T @llvm.fsh{}.T(T %a, T %b, T %c)"
    check(kernels, body.format("l"), width, lambda a, b, c: (a << width | b) << c % width >> width, rows)
    check(kernels, body.format("r"), width, lambda a, b, c: (a << width | b) >> c % width, rows)


@pytest.mark.parametrize("width", [1, 8, 33])
def test_other_poison_flags(kernels, width):
    sign = 1 << width - 1
    check(kernels, "%r = or disjoint T %a, %b", width, lambda a, b: None if a & b else a | b)
    check(kernels, "%r = zext nneg T %a to i40", width, lambda a, b: None if a & sign else a, result_width=40)
    body = "%r = icmp samesign ult T %a, %b"
    check(kernels, body, width, lambda a, b: None if (a ^ b) & sign else a < b, result_width=1)


def test_select_blocks_poison_but_and_does_not(kernels):
    poison = "%p = add nuw T %a, 255\n%keep = icmp eq T %a, 0\n"
    check(kernels, poison + "%r = select i1 %keep, T %p, T 7", 8, lambda a, b: 7 if a else 255)
    check(kernels, poison + "%r = and T %p, 0", 8, lambda a, b: None if a else 0)
    check(kernels, poison + "%f = freeze T %p\n%r = and T %f, 0", 8, lambda a, b: 0)


def test_integers_wider_than_a_machine_word(kernels):
    body = """%x = zext T %a to i128
              %y = sext T %b to i128
              %p = mul i128 %x, %y
              %v = bitcast i128 %p to <2 x i64>
              %r = extractelement <2 x i64> %v, i32 1"""
    check(kernels, body, 64, lambda a, b: a * signed(b, 64) >> 64)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("add", sum),
        ("mul", math.prod),
        ("xor", lambda parts: parts[0] ^ parts[1] ^ parts[2]),
        ("umax", max),
        ("smin", lambda parts: min(parts, key=lambda part: signed(part, 8))),
    ],
)
def test_reductions(kernels, name, model):
    body = f"%v = bitcast T %a to <3 x i8>\n%r = call i8 @llvm.vector.reduce.{name}.v3i8(<3 x i8> %v)"
    check(kernels, body, 24, lambda a, b: model(a.to_bytes(3, "little")), result_width=8)


def test_vectors_of_booleans_are_packed_in_memory(kernels):
    body = """%slot = alloca <5 x i1>
              %v = bitcast T %a to <5 x i1>
              %w = shufflevector <5 x i1> %v, <5 x i1> splat (i1 true), <5 x i32> <i32 4, i32 3, i32 7, i32 1, i32 0>
              store <5 x i1> %w, ptr %slot
              %r = load i5, ptr %slot"""
    check(kernels, body, 5, lambda a: int(text_of(a | 4, 5)[::-1], 2), [(a,) for a in range(32)])


def double_bits(value):
    return int.from_bytes(struct.pack("<d", value), "little")


CLASSES = [-math.inf, -1.5, -5e-324, -0.0, 0.0, 5e-324, 2.5, math.inf]
AS_DOUBLES = "%x = bitcast T %a to double\n%y = bitcast T %b to double\n"


@pytest.mark.parametrize("mask", [3, 0x3FC, 0x207, 0x1F8, 0x93, *(4 << bit for bit in range(8))])
def test_float_classes(kernels, mask):
    bit_of = {double_bits(value): at + 2 for at, value in enumerate(CLASSES)} | {double_bits(math.nan): 1}
    body = AS_DOUBLES + f"%r = call i1 @llvm.is.fpclass.f64(double %x, i32 {mask})"
    check(kernels, body, 64, lambda a: mask >> bit_of[a] & 1, [(a,) for a in bit_of], 1)


@pytest.mark.parametrize("name", ["minimum", "maximum", "minimumnum", "maximumnum"])
def test_float_extremes_order_zeros(kernels, name):
    ranked, nan = [double_bits(value) for value in CLASSES], double_bits(math.nan)

    def model(a, b):
        numbers = [bits for bits in (a, b) if bits != nan]
        if len(numbers) < (1 if name.endswith("num") else 2):
            return 1234
        return (min if name.startswith("min") else max)(numbers, key=ranked.index)

    body = f"""%z = call double @llvm.{name}.f64(double %x, double %y)
               %nan = fcmp uno double %z, 0.0
               %bits = bitcast double %z to T
               %r = select i1 %nan, T 1234, T %bits"""
    check(kernels, AS_DOUBLES + body, 64, model, list(itertools.product([*ranked, nan], repeat=2)))


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("%r = fptosi double %x to i8", [None, -2, 0, 2, None, None]),
        ("%r = fptoui double %x to i8", [None, None, 0, 2, 200, None]),
        ("%r = call i8 @llvm.fptosi.sat.i8.f64(double %x)", [-128, -2, 0, 2, 127, 0]),
        ("%r = call i8 @llvm.fptoui.sat.i8.f64(double %x)", [0, 0, 0, 2, 200, 0]),
        ("%r = call i8 @llvm.lround.i8.f64(double %x)", [None, -3, -1, 3, None, None]),
        ("%r = call i8 @llvm.lrint.i8.f64(double %x)", [None, -2, 0, 2, None, None]),
    ],
)
def test_float_to_integer(kernels, body, wanted):
    results = dict(zip(map(double_bits, (-1e9, -2.5, -0.5, 2.5, 200.0, math.nan)), wanted, strict=True))
    check(kernels, AS_DOUBLES + body, 64, results.get, [(a,) for a in results], 8)


@pytest.mark.parametrize(
    ("constant", "bits"),
    [
        ("float 1.500000e+00 to i32", 0x3FC00000),
        ("float 0x3FB99999A0000000 to i32", 0x3DCCCCCD),
        ("float 0xFFF0000000000000 to i32", 0xFF800000),
        ("float 0x36A0000000000000 to i32", 1),
        ("half 0xH3C01 to i16", 0x3C01),
        ("double -0.000000e+00 to i64", 1 << 63),
    ],
)
def test_float_literals(kernels, constant, bits):
    assert kernels.narrow(f"%r = bitcast {constant}", 8, int(constant[-2:]), [(0,)]) == [bits]
