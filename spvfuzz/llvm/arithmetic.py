"""LLVM's arithmetic, comparisons and casts, with the flags that make a result poison."""

from collections.abc import Sequence

from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import GENERIC, Type

# `afn` allows any approximation, and no narrower SPIR-V flag says that.
_FAST_MATH = {
    "nnan": "NotNaN",
    "ninf": "NotInf",
    "nsz": "NSZ",
    "arcp": "AllowRecip",
    "fast": "Fast",
    "afn": "Fast",
    "contract": "AllowContract",
    "reassoc": "AllowReassoc",
}
_WRAPS = {"nsw": "NoSignedWrap", "nuw": "NoUnsignedWrap"}
FLAGS = frozenset({*_FAST_MATH, *_WRAPS, "exact", "disjoint", "nneg", "samesign", "inbounds", "nusw", "volatile"})

BINARY = {
    "add": "OpIAdd",
    "sub": "OpISub",
    "mul": "OpIMul",
    "udiv": "OpUDiv",
    "sdiv": "OpSDiv",
    "urem": "OpUMod",
    "srem": "OpSRem",
    "shl": "OpShiftLeftLogical",
    "lshr": "OpShiftRightLogical",
    "ashr": "OpShiftRightArithmetic",
    "and": "OpBitwiseAnd",
    "or": "OpBitwiseOr",
    "xor": "OpBitwiseXor",
    "fadd": "OpFAdd",
    "fsub": "OpFSub",
    "fmul": "OpFMul",
    "fdiv": "OpFDiv",
    "frem": "OpFRem",
}
_LOGICAL = {"and": "OpLogicalAnd", "or": "OpLogicalOr", "xor": "OpLogicalNotEqual"}
_UNDOES = {"udiv": "OpIMul", "sdiv": "OpIMul", "lshr": "OpShiftLeftLogical", "ashr": "OpShiftLeftLogical"}

_ORDERS = {"gt": "GreaterThan", "ge": "GreaterThanEqual", "lt": "LessThan", "le": "LessThanEqual"}
_EQUALITIES = {"eq": "Equal", "ne": "NotEqual"}
_INTEGER_TESTS = {
    **{short: f"OpI{name}" for short, name in _EQUALITIES.items()},
    **{sign.lower() + short: f"Op{sign}{name}" for sign in "SU" for short, name in _ORDERS.items()},
}
_FLOAT_TESTS = {
    **{f"o{short}": f"OpFOrd{name}" for short, name in (_ORDERS | _EQUALITIES).items()},
    **{f"u{short}": f"OpFUnord{name}" for short, name in (_ORDERS | _EQUALITIES).items()},
    "ord": "OpOrdered",
    "uno": "OpUnordered",
}

_CONVERSIONS = {
    "fptrunc": "OpFConvert",
    "fpext": "OpFConvert",
    "fptoui": "OpConvertFToU",
    "fptosi": "OpConvertFToS",
    "uitofp": "OpConvertUToF",
    "sitofp": "OpConvertSToF",
    "ptrtoint": "OpConvertPtrToU",
    "ptrtoaddr": "OpConvertPtrToU",
    "inttoptr": "OpConvertUToPtr",
}
CASTS = frozenset({*_CONVERSIONS, "trunc", "zext", "sext", "bitcast", "addrspacecast"})


def fast_math(out: Emitter, value: Value, flags: Sequence[str]) -> Value:
    """Mark an instruction that has just been written."""
    modes = sorted({_FAST_MATH[flag] for flag in flags if flag in _FAST_MATH})
    if modes:
        out.may_contract |= "Fast" in modes or "AllowContract" in modes
        out.decorate(value, "FPFastMathMode", "|".join(modes))
    return value


def binary(out: Emitter, name: str, flags: Sequence[str], left: Value, right: Value) -> Value:
    if left.type.scalar.kind == "bool":
        if name in _LOGICAL and not flags:
            return out.arith(_LOGICAL[name], left, right)
        return out.resize(binary(out, name, flags, out.as_integer(left), out.as_integer(right)), left.type)
    if "disjoint" in flags and not out.addresses.isdisjoint((left.id, right.id)):
        return out.arith("OpIAdd", left, right)  # the same, but the reference can follow an address through a sum
    result = out.op(BINARY[name], left.type, left, right)
    if not flags:
        return result
    if left.type.scalar.kind == "float":
        return fast_math(out, result, flags)
    if "exact" in flags:
        return out.poison_if(out.test("OpINotEqual", out.arith(_UNDOES[name], result, right), left), result)
    if "disjoint" in flags:
        return out.poison_if(out.test("OpINotEqual", out.arith("OpBitwiseAnd", left, right), 0), result)
    for flag in flags:
        out.decorate(result, _WRAPS[flag])
    return result


def compare(out: Emitter, predicate: str, flags: Sequence[str], left: Value, right: Value) -> Value:
    """`icmp` or `fcmp`."""
    if left.type.scalar.kind == "float":
        if predicate in ("true", "false"):
            return out.constant(out.types.like(left.type, out.types.boolean), predicate == "true")
        return fast_math(out, out.test(_FLOAT_TESTS[predicate], left, right), flags)
    if left.type.kind == "pointer" and predicate in _EQUALITIES:
        return out.test(f"OpPtr{_EQUALITIES[predicate]}", left, right)
    if left.type.scalar.kind == "bool":
        left, right = out.as_integer(left), out.as_integer(right)
    result = out.test(_INTEGER_TESTS[predicate], left, right)
    if "samesign" in flags:
        return out.poison_if(out.test("OpSLessThan", out.arith("OpBitwiseXor", left, right), 0), result)
    return result


def cast(out: Emitter, name: str, flags: Sequence[str], value: Value, type: Type) -> Value:
    if "nneg" in flags:
        value = out.poison_if(out.test("OpSLessThan", out.as_integer(value), 0), value)
    if name == "bitcast":
        return out.bitcast(value, type)
    if name == "addrspacecast":
        if value.type.scalar.kind != "pointer":  # as a constant, this gets past the verifier and into bitcode
            return out.special("OpUndef", type)
        if GENERIC not in (type.space, value.type.space):
            return out.op("OpBitcast", type, value)
        return out.op("OpPtrCastToGeneric" if type.space == GENERIC else "OpGenericCastToPtr", type, value)
    if name in _CONVERSIONS:
        if value.type.scalar.kind == "bool":
            value = out.widen(value, 8, signed=name == "sitofp")
        if type.scalar.kind == "bool":
            return out.resize(out.op(_CONVERSIONS[name], out.types.integer_like(type, 1), value), type)
        result = out.op(_CONVERSIONS[name], type, value)
        if value.type.kind == "pointer":
            out.addresses.add(result.id)
        return fast_math(out, result, flags)
    result = out.resize(value, type, signed=name == "sext")
    for flag in flags:
        if flag in _WRAPS:
            restored = out.resize(result, value.type, signed=flag == "nsw")
            result = out.poison_if(out.test("OpINotEqual", restored, value), result)
    return result
