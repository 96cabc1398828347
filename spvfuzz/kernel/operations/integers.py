"""Rows for integers and booleans."""

from collections.abc import Iterator

from spvfuzz.kernel.operations.row import (
    VECTORS,
    Operation,
    Range,
    Signature,
    bit_ints,
    builtin,
    glsl,
    numbers,
    over,
)
from spvfuzz.kernel.tree import Expr, Op, Zero, const
from spvfuzz.kernel.types import Num

INTS = numbers("su")
SIGNED = numbers("s")
UNSIGNED = numbers("u")
WORDS = numbers("su", (32,))
ANY_INT = INTS + bit_ints()
ANY_SIGNED = SIGNED + bit_ints("s")
BOOLS = numbers("b")
_UNPROMOTED = [type for type in INTS if type.count > 1 or type.bits >= 32]


def _half(type: Num, _: Signature) -> Range:
    """Two of these can be added or subtracted."""
    return Range(type.least >> 1, type.most >> 1)


def _root(type: Num, _: Signature) -> Range:
    """Two of these can be multiplied."""
    shift = (type.bits + 1) // 2
    return Range(type.least >> shift, type.most >> shift)


def _lower(type: Num, _: Signature) -> Range:
    return Range(type.least, 7)


def _upper(type: Num, _: Signature) -> Range:
    return Range(7, type.most)


def _top_half(type: Num, _: Signature) -> Range:
    return Range(type.most >> 1, type.most)


def _negatable(type: Num, _: Signature) -> Range:
    return Range(type.least + 1, type.most)


def _divisor(type: Num, _: Signature) -> Range:
    return Range(type.least, type.most, (0, -1) if type.kind == "s" else (0,))


def _nonzero(type: Num, _: Signature) -> Range:
    return Range(type.least, type.most, (0,))


def _natural(type: Num, _: Signature) -> Range:
    return Range(0, type.most)


def _positive(type: Num, _: Signature) -> Range:
    return Range(1, type.most)


def _shift(_: Num, signature: Signature) -> Range:
    assert isinstance(signature.result, Num)
    return Range(0, signature.result.bits - 1)


def _field(type: Num, signature: Signature) -> Range:
    """An offset and a count of this range stay inside the word."""
    return Range(0, _shift(type, signature).high // 2 + 1)


def _mixed_shifts() -> Iterator[Signature]:
    for type in INTS:
        for amount in numbers("u", counts=(type.count,)):
            if amount.bits != type.bits:
                yield Signature(type, (type, amount))


def _masked_shift(op: Op) -> Expr:
    assert isinstance(op.type, Num)
    amount = Op(op.type, "and", (op.args[1], const(op.type, op.type.bits - 1)))
    return Op(op.type, op.name.partition(".")[0], (op.args[0], amount))


def _mask_value(op: Op) -> Expr:
    assert isinstance(op.type, Num)
    return Op(op.type, "select", (op.args[0], const(op.type, -1), Zero(op.type)))


def _shuffles(sources: int) -> Iterator[Signature]:
    for type in numbers("suf", counts=(2, 4, 8, 16)):
        for count in (2, 4, 8, 16):
            yield Signature(type.times(count), (*[type] * sources, Num("u", type.bits, count)))


def _arithmetic() -> Iterator[Operation]:
    for name, symbol, domain in (("add", "+", _half), ("sub", "-", _half), ("mul", "*", _root)):
        opcode, c = f"OpI{name.title()}", f"{{0}} {symbol} {{1}}"
        yield Operation(name, "arithmetic", over("T:TT", ANY_INT), opcode, c, wraps=True, weight=4)
        yield Operation(
            f"{name}.nsw", "no-wrap", over("T:TT", ANY_SIGNED), opcode, c, "ckv", (domain, domain),
            risky=name != "mul", decoration="NoSignedWrap", weight=2,
        )  # fmt: skip
        yield Operation(
            f"{name}.nuw", "no-wrap", over("T:TT", UNSIGNED), opcode, "", "kv",
            (_top_half, _half) if name == "sub" else (domain, domain), decoration="NoUnsignedWrap",
        )  # fmt: skip
    yield Operation("neg", "arithmetic", over("T:T", ANY_INT), "OpSNegate", "-{0}", wraps=True, weight=2)
    yield Operation(
        "neg.nsw", "no-wrap", over("T:T", ANY_SIGNED), "OpSNegate", "-{0}", "ckv", (_negatable,),
        risky=True, decoration="NoSignedWrap",
    )  # fmt: skip


def _division() -> Iterator[Operation]:
    both, signed, unsigned = over("T:TT", ANY_INT), over("T:TT", SIGNED), over("T:TT", UNSIGNED)
    for name, signatures, opcode, c, dialects, domains in (
        ("div", both, "s=OpSDiv u=OpUDiv", "{0} / {1}", "ckv", (None, _divisor)),
        ("div.any", signed, "OpSDiv", "{0} / {1}", "ckv", (_negatable, _nonzero)),
        ("rem", both, "s=OpSRem u=OpUMod", "{0} % {1}", "ck", (None, _divisor)),
        ("rem.unsigned", unsigned, "OpUMod", "{0} % {1}", "ckv", (None, _divisor)),
        ("mod", signed, "OpSMod", "", "k", (None, _divisor)),
    ):
        yield Operation(name, "division", signatures, opcode, c, dialects, domains, risky=True, weight=2)
    # Vulkan leaves a remainder undefined if either operand is negative.
    yield Operation("rem.natural", "division", signed, "OpSRem", "", "v", (_natural, _positive))
    yield Operation("mod.natural", "division", signed, "OpSMod", "", "v", (_natural, _positive))


def _bits() -> Iterator[Operation]:
    for name, symbol in (("and", "&"), ("or", "|"), ("xor", "^")):
        c = f"{{0}} {symbol} {{1}}"
        yield Operation(name, "bitwise", over("T:TT", ANY_INT), f"OpBitwise{name.title()}", c, weight=2)
    yield Operation("not", "bitwise", over("T:T", ANY_INT), "OpNot", "~{0}")
    for name, opcode, c in (
        ("shl", "OpShiftLeftLogical", "{0} << {1}"),
        ("shr", "s=OpShiftRightArithmetic u=OpShiftRightLogical", "{0} >> {1}"),
    ):
        yield Operation(name, "shifts", over("T:TT", INTS), opcode, c, "ckv", (None, _shift), weight=3)
        yield Operation(f"{name}.mixed", "mixed-width-shifts", _mixed_shifts, opcode, "", "kv", (None, _shift))
        yield Operation(f"{name}.masked", "shifts", over("T:TT", _UNPROMOTED), "", c, "c", meaning=_masked_shift)
    # Vulkan has these for 32 bits only.
    for dialects, suffix, types in (("k", "", INTS), ("v", ".word", WORDS)):
        yield Operation(f"bit_count{suffix}", "bitwise", over("T:T", types), "OpBitCount", "", dialects)
        for name, shape, opcode, domains in (
            ("bit_reverse", "T:T", "OpBitReverse", ()),
            ("bit_insert", "T:TTnn", "OpBitFieldInsert", (None, None, _field, _field)),
            ("bit_extract_signed", "T:Tnn", "OpBitFieldSExtract", (None, _field, _field)),
            ("bit_extract_unsigned", "T:Tnn", "OpBitFieldUExtract", (None, _field, _field)),
        ):
            yield Operation(name + suffix, "bit-fields", over(shape, types), opcode, "", dialects, domains)


def _logic() -> Iterator[Operation]:
    for name, symbol, opcode in (
        ("eq", "==", "OpIEqual"),
        ("ne", "!=", "OpINotEqual"),
        ("lt", "<", "s=OpSLessThan u=OpULessThan"),
        ("le", "<=", "s=OpSLessThanEqual u=OpULessThanEqual"),
        ("gt", ">", "s=OpSGreaterThan u=OpUGreaterThan"),
        ("ge", ">=", "s=OpSGreaterThanEqual u=OpUGreaterThanEqual"),
    ):
        yield Operation(name, "comparisons", over("B:TT", ANY_INT), opcode, f"{{0}} {symbol} {{1}}", weight=2)
    for name, symbol, opcode in (
        ("both", "&&", "OpLogicalAnd"),
        ("either", "||", "OpLogicalOr"),
        ("same", "==", "OpLogicalEqual"),
        ("differ", "!=", "OpLogicalNotEqual"),
    ):
        yield Operation(name, "logic", over("T:TT", BOOLS), opcode, f"{{0}} {symbol} {{1}}")
    yield Operation("negate", "logic", over("T:T", BOOLS), "OpLogicalNot", "!{0}")
    yield Operation("any", "any-all", over("b:T", numbers("b", counts=VECTORS)), "OpAny", "any({0})")
    yield Operation("all", "any-all", over("b:T", numbers("b", counts=VECTORS)), "OpAll", "all({0})")
    selectable = numbers("bsuf") + bit_ints()
    yield Operation("select", "logic", over("T:BTT", selectable), "OpSelect", "{0} ? {1} : {2}", weight=2)
    vectors = numbers("suf", counts=VECTORS)
    yield Operation("select.whole", "select-whole", over("T:bTT", vectors), "OpSelect", "{0} ? {1} : {2}")
    yield Operation(
        "mask_value", "logic", over("T:B", numbers("s", counts=VECTORS)), "", "{0}", "c", meaning=_mask_value
    )
    yield Operation("copy", "copies", over("T:T", selectable), "OpCopyObject", "", "kv")


def _functions() -> Iterator[Operation]:
    feature = "integer-builtins"
    for shape, names in (
        ("U:T", "abs"),
        ("U:TT", "abs_diff"),
        ("T:T", "clz popcount"),
        ("T:TT", "add_sat sub_sat hadd rhadd mul_hi rotate min max"),
        ("T:TTT", "mad_hi mad_sat bitselect"),
    ):
        yield from (builtin(name, feature, shape, INTS) for name in names.split())
    yield builtin("ctz", "ctz", "T:T", INTS)
    yield builtin("clamp", feature, "T:TTT", INTS, domains=(None, _lower, _upper))
    yield builtin("upsample", feature, "W:TU", numbers("su", (8, 16, 32)))
    yield builtin("mul24", feature, "T:TT", WORDS, domains=(_root, _root))
    yield builtin("mad24", feature, "T:TTT", WORDS, domains=(_root, _root, _half))
    yield builtin("select", feature, "T:TTJ", numbers("suf"), "select.builtin")
    yield Operation("shuffle", "shuffles", lambda: _shuffles(1), "shuffle", "shuffle({0}, {1})", "ck")
    yield Operation("shuffle2", "shuffles", lambda: _shuffles(2), "shuffle2", "shuffle2({0}, {1}, {2})", "ck")

    yield glsl("SAbs", feature, "T:T", SIGNED, domains=(_negatable,))
    yield glsl("SSign", feature, "T:T", SIGNED)
    yield glsl("FindILsb", feature, "T:T", WORDS)
    for sign, types in (("S", SIGNED), ("U", UNSIGNED)):
        yield glsl(f"{sign}Min", feature, "T:TT", types)
        yield glsl(f"{sign}Max", feature, "T:TT", types)
        yield glsl(f"{sign}Clamp", feature, "T:TTT", types, domains=(None, _lower, _upper))
        yield glsl(f"Find{sign}Msb", feature, "T:T", [type for type in types if type.bits == 32])

    for name, types in (
        ("IAddCarry", UNSIGNED),
        ("ISubBorrow", UNSIGNED),
        ("UMulExtended", UNSIGNED),
        ("SMulExtended", SIGNED),
    ):
        yield Operation(name, "extended-arithmetic", over("2:TT", types), f"Op{name}", "", "kv")


ROWS = [*_arithmetic(), *_division(), *_bits(), *_logic(), *_functions()]
