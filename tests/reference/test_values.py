"""Instructions against Python's own arithmetic, and what stays unknown of a result."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import buffer, kernel, launch

from spvfuzz.reference.compare import differences, exact
from spvfuzz.reference.conversions import round_to
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.run import evaluate

NAMES = {8: "uchar", 16: "ushort", 32: "uint", 64: "ulong"}
FLOAT = "OpTypeFloat 32"


def run(body, a, b, name="uint", options=None, **parts):
    given = launch(len(a), buffer(name, [0] * len(a)), buffer(name, a), buffer(name, b))
    return evaluate(kernel(body, **parts), given, options), given


def allows(result, numbers):
    outcome, given = result
    assert outcome.status == "ok", outcome.explain()
    return not differences({0: outcome.buffers[0]}, {0: exact(buffer(given.args[0].type, numbers).data)}, given)


def quotient(x, y):
    return int(Fraction(x, y))


UNSIGNED = {
    "IAdd": operator.add,
    "ISub": operator.sub,
    "IMul": operator.mul,
    "UDiv": operator.floordiv,
    "UMod": operator.mod,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "ShiftLeftLogical": operator.lshift,
    "ShiftRightLogical": operator.rshift,
}
SIGNED = {
    "SDiv": quotient,
    "SRem": lambda x, y: x - y * quotient(x, y),
    "SMod": operator.mod,
    "ShiftRightArithmetic": operator.rshift,
}


@pytest.mark.parametrize("op", [*UNSIGNED, *SIGNED])
@pytest.mark.parametrize("width", NAMES)
def test_integer_operations(op, width):
    top = 1 << width
    edges = [0, 1, 2, 7, top // 2 - 1, top // 2, top // 2 + 1, top - 7, top - 1]
    seconds = [0, 1, width - 1] if "Shift" in op else edges[1:]
    pairs = [(x, y) for x in edges for y in seconds if (x, y) != (top // 2, top - 1)]

    def number(x):
        return x - top if op in SIGNED and x >= top // 2 else x

    want = [(UNSIGNED | SIGNED)[op](number(x), number(y)) % top for x, y in pairs]
    result = run(f"%r = Op{op} %t %a %b", *zip(*pairs, strict=True), NAMES[width], type=f"OpTypeInt {width} 0")
    assert allows(result, want)
    assert not allows(result, [want[0] ^ 1, *want[1:]])


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("%r = OpBitFieldSExtract %t %a %one %b", 0xFFFFFFF9),
        ("%r = OpBitFieldUExtract %t %a %one %b", 9),
        ("%r = OpBitFieldInsert %t %a %one %one %b", 0xF0000003),
        ("%r = OpBitReverse %t %a", 0xC800000F),
        ("%r = OpBitCount %t %a", 7),
        ("%s = OpUMulExtended %pair %a %b %r = OpCompositeExtract %t %s 1", 3),
        ("%s = OpSMulExtended %pair %a %b %r = OpCompositeExtract %t %s 1", 0xFFFFFFFF),
        ("%s = OpIAddCarry %pair %a %a %r = OpCompositeExtract %t %s 1", 1),
        ("%s = OpISubBorrow %pair %b %a %r = OpCompositeExtract %t %s 1", 1),
        ("%r = OpSatConvertSToU %t %a", 0),
        ("%r = OpSatConvertUToS %t %a", 0x7FFFFFFF),
    ],
)
def test_bit_fields_and_extended_arithmetic(body, want):
    assert allows(run(body, [0xF0000013], [4], declarations="%pair = OpTypeStruct %t %t"), [want])


@given(st.integers(-(2**63), 2**63 - 1), st.sampled_from(["f2", "f4", "f8"]))
def test_directed_rounding_brackets_the_number(number, type):
    with np.errstate(over="ignore"):
        down, up, to_zero = (round_to(np.array([number]), np.dtype(type), mode)[0] for mode in ("RTN", "RTP", "RTZ"))
        assert float(down) <= number <= float(up)
        assert down == up if number in (float(down), float(up)) else np.nextafter(down, up) == up
    assert to_zero == (down if number > 0 else up)


def test_division_has_a_bound_and_a_sum_has_none():
    third = np.float32(1) / 3
    near, far = np.nextafter(third, np.float32(1)), third * np.float32(1.00001)
    divided = run("%r = OpFDiv %t %a %b", [1], [3], "float", type=FLOAT)
    assert allows(divided, [near]) and not allows(divided, [far])
    added = run("%r = OpFAdd %t %a %b", [third], [0], "float", type=FLOAT)
    assert allows(added, [third]) and not allows(added, [near])


def test_a_product_may_be_fused_only_where_contraction_is_on():
    x = np.float32(1 + 2**-12)
    body, fused = "%m = OpFMul %t %a %a OpStore %var %m %n = OpLoad %t %var %r = OpFSub %t %n %b", [2**-24]
    assert not allows(run(body, [x], [x * x], "float", type=FLOAT), fused)
    assert allows(run(body, [x], [x * x], "float", type=FLOAT, modes=""), fused)
    alone = run("%r = OpFMul %t %a %a", [x], [0], "float", type=FLOAT, modes="")
    assert not allows(alone, [np.nextafter(x * x, np.float32(2))])


def test_any_nan_matches_a_nan_but_infinity_does_not():
    result = run("%r = OpFSub %t %a %b", [np.inf], [np.inf], "float", type=FLOAT)
    assert allows(result, np.array([0x7FC12345], "u4").view("f4")) and allows(result, [-np.nan])
    assert not allows(result, [np.inf])


def test_subnormals_may_be_flushed_only_if_the_device_says_so():
    arguments = "%r = OpFMul %t %a %b", [2**-100], [2**-40], "float"
    assert not allows(run(*arguments, type=FLOAT), [0])
    assert allows(run(*arguments, Options(flush=True), type=FLOAT), [0])


def test_an_inexact_value_in_a_branch_is_inconclusive_unless_its_bound_decides():
    body = """%q = OpFDiv %t %a %b %c = OpFOrdLessThan %bool %q %one OpBranchConditional %c %x %y
              %x = OpLabel OpBranch %y %y = OpLabel %r = OpCopyObject %t %a"""
    assert run(body, [3], [3], "float", type=FLOAT)[0].status == "inconclusive"
    assert run(body, [1], [3], "float", type=FLOAT)[0].status == "ok"


GUARDED = "%s = OpIAdd %t %a %b %c = OpIEqual %bool %b %zero %r = OpSelect %t %c %s %one"
NO_WRAP = "OpDecorate %s NoSignedWrap"


def test_overflow_is_undefined_in_spirv_and_poison_after_llvm():
    top = [2**31 - 1]
    assert run(GUARDED, top, [1], decorations=NO_WRAP)[0].reason == "signed overflow"
    translated = Options(origin=Origin.TRANSLATED)
    assert allows(run(GUARDED, top, [1], options=translated, decorations=NO_WRAP), [1])
    observed = run(GUARDED.replace("%s %one", "%one %s"), top, [1], options=translated, decorations=NO_WRAP)[0]
    assert observed.status == "undefined"


def test_unset_bits_that_are_masked_off_are_harmless():
    masked = (
        "%u = OpLoad %t %var %h = OpShiftLeftLogical %t %u %b %o = OpBitwiseOr %t %h %one %r = OpBitwiseAnd %t %o %a"
    )
    assert allows(run(masked, [0xFF], [8]), [1])
    assert run(masked, [0x1FF], [8])[0].reason == "an unset value reaches a buffer"


def test_keep_going_lists_the_undefined_lanes():
    outcome, _ = run("%r = OpUDiv %t %a %b", [1, 2, 3, 4], [1, 0, 1, 0], options=Options(keep_going=True))
    assert outcome.undefined_lanes.tolist() == [False, True, False, True]
    assert (outcome.reason, outcome.place) == ("division by zero", "%r = OpUDiv, work-item 1")


def test_lanes_leave_an_irreducible_loop_with_their_own_values():
    body = """%c = OpINotEqual %bool %b %zero OpBranchConditional %c %x %y
        %x = OpLabel %n = OpPhi %t %zero %entry %m1 %y  %n1 = OpIAdd %t %n %one OpBranch %y
        %y = OpLabel %m = OpPhi %t %zero %entry %n1 %x  %m1 = OpIAdd %t %m %one
        %more = OpULessThan %bool %m1 %a OpBranchConditional %more %x %end
        %end = OpLabel %r = OpCopyObject %t %m1"""
    assert allows(run(body, [0, 0, 4, 4, 9, 9], [0, 1] * 3), [1, 2, 5, 4, 9, 10])


@pytest.mark.parametrize(
    ("operand", "is_output", "status"), [("Aligned 1", False, "ok"), ("", False, "undefined"), ("", True, "ok")]
)
def test_a_case_must_say_that_a_packed_member_is_unaligned(operand, is_output, status):
    types = "%byte = OpTypeInt 8 0  %s = OpTypeStruct %byte %t  %ps = OpTypePointer Function %s"
    body = f"""%own = OpVariable %ps Function  %member = OpAccessChain %private %own %one
        OpStore %member %a {operand}  %r = OpLoad %t %member {operand}"""
    options = Options(is_output=is_output)
    outcome, _ = run(body, [1], [2], options=options, declarations=types, decorations="OpDecorate %s CPacked")
    assert outcome.status == status


@pytest.mark.parametrize(
    ("left", "right", "status"), [("%pa", "%as", "ok"), ("%pa", "%bs", "undefined"), ("%null", "%null", "undefined")]
)
def test_only_pointers_into_one_object_have_a_difference(left, right, status):
    outcome, _ = run(f"%r = OpPtrDiff %t {left} {right}", [1], [1], declarations="%null = OpConstantNull %p")
    assert outcome.status == status
