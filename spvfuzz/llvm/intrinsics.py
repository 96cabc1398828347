"""LLVM's intrinsic functions. Those on integers work at any width, so most are spelled out in core instructions."""

import re
from collections.abc import Callable
from functools import partial, reduce

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import arithmetic, builtins, memory
from spvfuzz.llvm.calls import Call, Lowering
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import MACHINE_WIDTHS

# These say nothing that changes a result, and some take metadata, which is no value.
IGNORED = ("llvm.dbg.", "llvm.experimental.noalias.", "llvm.donothing", "llvm.sideeffect", "llvm.prefetch")

_TYPE_SUFFIX = re.compile(r"\.[vifp]\d")
_SAME_IN_OPENCL = (
    "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma ldexp log log10 log2 pow rint round "
    "sin sinh sqrt tan tanh trunc"
)
_OPENCL_STD = {
    **{name: name for name in _SAME_IN_OPENCL.split()},
    **dict.fromkeys(("nearbyint", "roundeven"), "rint"),
    "minnum": "fmin",
    "maxnum": "fmax",
    "fmuladd": "mad",
}
_FIRST_WINS = {"smin": "OpSLessThan", "smax": "OpSGreaterThan", "umin": "OpULessThan", "umax": "OpUGreaterThan"}


def _opencl_std(out: Emitter, call: Call) -> Value:
    out.may_contract |= call.name == "fmuladd"
    return out.call(_OPENCL_STD[call.name], call.type, *(out.splat(arg, call.type) for arg in call.args))


def _extreme(name: str, out: Emitter, left: Value, right: Value) -> Value:
    return out.select(out.test(_FIRST_WINS[name], left, right), left, right)


def _abs(out: Emitter, value: Value, least_is_poison: Value) -> Value:
    negated = out.arith("OpISub", out.constant(value.type, 0), value)
    if out.number(least_is_poison):
        out.decorate(negated, "NoSignedWrap")
    return out.select(out.test("OpSLessThan", value, 0), negated, value)


def _overflowing(name: str, out: Emitter, left: Value, right: Value) -> tuple[Value, Value]:
    """The wrapped result of `sadd`, `umul` and the like, and whether it wrapped."""
    signed, opcode, width = name[0] == "s", arithmetic.BINARY[name[1:]], left.type.width
    result = out.arith(opcode, left, right)
    if opcode == "OpIMul" and width == 64:
        high = out.call(f"{name[0]}_mul_hi", left.type, left, right)
        return result, out.test("OpINotEqual", high, out.arith("OpShiftRightArithmetic", result, 63) if signed else 0)
    if opcode == "OpIMul":
        wide_left, wide_right, wide = (out.widen(value, 2 * width, signed) for value in (left, right, result))
        return result, out.test("OpINotEqual", out.arith(opcode, wide_left, wide_right), wide)
    moved = out.test(f"Op{name[0].upper()}{'LessThan' if opcode == 'OpIAdd' else 'GreaterThan'}", result, left)
    return result, out.arith("OpLogicalNotEqual", moved, out.test("OpSLessThan", right, 0)) if signed else moved


def _with_overflow(out: Emitter, call: Call) -> Value:
    result, wrapped = _overflowing(call.name[:4], out, *map(out.as_integer, call.args))
    return out.combine(call.type, [out.resize(result, call.args[0].type), wrapped])


def _saturating(name: str, out: Emitter, left: Value, right: Value) -> Value:
    if name.endswith("shl"):
        result = out.arith("OpShiftLeftLogical", left, right)
        back = out.arith(arithmetic.BINARY["ashr" if name[0] == "s" else "lshr"], result, right)
        wrapped = out.test("OpINotEqual", back, left)
    else:
        result, wrapped = _overflowing(name, out, left, right)
    if name[0] == "u":
        return out.select(wrapped, out.constant(left.type, 0 if name == "usub" else -1), result)
    least = 1 << left.type.width - 1
    limit = out.select(out.test("OpSLessThan", left, 0), *(out.constant(left.type, least - step) for step in (0, 1)))
    return out.select(wrapped, limit, result)


def _funnel(leftwards: bool, out: Emitter, high: Value, low: Value, amount: Value) -> Value:
    width = high.type.width
    amount = out.arith("OpUMod", amount, width)
    rest = out.arith("OpUMod", out.arith("OpISub", out.constant(high.type, width), amount), width)
    up, down = (amount, rest) if leftwards else (rest, amount)
    both = out.arith(
        "OpBitwiseOr", out.arith("OpShiftLeftLogical", high, up), out.arith("OpShiftRightLogical", low, down)
    )
    return out.select(out.test("OpIEqual", amount, 0), high if leftwards else low, both)


def _count_zeros(operation: str, out: Emitter, value: Value, zero_is_poison: Value) -> Value:
    if value.type.width > MACHINE_WIDTHS[-1]:
        raise UnsupportedError(f"counting the zeros of {value.type.name}")
    wide = out.widen(value, min(width for width in MACHINE_WIDTHS if width >= value.type.width))
    extra = wide.type.width - value.type.width
    if extra and operation == "ctz":
        wide = out.arith("OpBitwiseOr", wide, 1 << value.type.width)
    count = out.call(operation, wide.type, wide)
    count = out.resize(out.arith("OpISub", count, extra) if extra and operation == "clz" else count, value.type)
    if out.number(zero_is_poison):
        return out.poison_if(out.test("OpIEqual", value, 0), count)
    return count


def _swap_bytes(out: Emitter, value: Value) -> Value:
    width = value.type.width
    moved = []
    for at in range(0, width, 8):
        byte = out.arith("OpBitwiseAnd", out.arith("OpShiftRightLogical", value, at), 0xFF)
        moved.append(out.arith("OpShiftLeftLogical", byte, width - 8 - at))
    return reduce(partial(out.arith, "OpBitwiseOr"), moved)


def _three_way(out: Emitter, call: Call) -> Value:
    left, right = map(out.as_integer, call.args)
    above, below = (out.test(_FIRST_WINS[call.name[0] + name], left, right) for name in ("max", "min"))
    return out.select(below, out.constant(call.type, -1), out.resize(above, call.type))


def _float_extreme(name: str, out: Emitter, left: Value, right: Value) -> Value:
    """`minimum`, `maximum` and their `num` forms, which unlike `minnum` put -0 below +0."""
    least = name.startswith("min")
    negative = out.test("OpSignBitSet", left)
    tie = out.select(negative, left, right) if least else out.select(negative, right, left)
    apart = out.select(out.test("OpFOrdLessThan" if least else "OpFOrdGreaterThan", left, right), left, right)
    result = out.select(out.test("OpFOrdEqual", left, right), tie, apart)
    if name.endswith("num"):
        return out.select(out.test("OpIsNan", right), left, result)
    return out.select(out.test("OpIsNan", left), left, result)


def _float_class(out: Emitter, call: Call) -> Value:
    """The mask's bits are: signalling and quiet NaN, then the classes from -infinity up to +infinity."""
    value, mask = call.args[0], out.number(call.args[1])

    def wanted(bit: int) -> Value:
        return out.constant(call.type, mask >> bit & 1)

    negative = out.test("OpSignBitSet", value)

    def signed(bit: int) -> Value:
        same = wanted(bit) == wanted(11 - bit)
        return wanted(bit) if same else out.select(negative, wanted(bit), wanted(11 - bit))

    result = out.select(out.test("OpFOrdEqual", value, 0), signed(5), signed(4))
    result = out.select(out.test("OpIsNormal", value), signed(3), result)
    result = out.select(out.test("OpIsInf", value), signed(2), result)
    nan = wanted(0)
    if nan != wanted(1):
        quiet = out.take_bits(out.as_integer(value), {16: 9, 32: 22, 64: 51}[value.type.width], call.type)
        nan = out.select(quiet, wanted(1), nan)
    return out.select(out.test("OpIsNan", value), nan, result)


def _reduction(out: Emitter, call: Call) -> Value:
    name = call.name.rpartition(".")[2]

    def step(left: Value, right: Value) -> Value:
        if name in arithmetic.BINARY:
            return arithmetic.binary(out, name, call.flags if name[0] == "f" else (), left, right)
        binary = {"fmin": "minnum", "fmax": "maxnum"}.get(name, name.removeprefix("f"))
        return _BY_NAME[binary](out, Call(binary, call.type, [left, right]))

    return reduce(step, [*call.args[:-1], *out.components(call.args[-1])])


def _two_results(out: Emitter, call: Call) -> Value:
    """`frexp` and `modf`, or `sincos`, which all return a struct."""
    first, second = call.type.body[0]
    stored = out.types.integer_like(second, 32) if call.name == "frexp" else second
    scratch = out.variable(stored.id)
    result = out.call(call.name, first, call.args[0], scratch)
    return out.combine(call.type, [result, out.resize(memory.load(out, stored, scratch), second, signed=True)])


def _to_integer(out: Emitter, call: Call) -> Value:
    if call.name.endswith(".sat"):
        opcode = "OpConvertFToS" if call.name == "fptosi.sat" else "OpConvertFToU"
        integer = out.types.integer_like(call.type, call.type.width)
        return out.resize(builtins.conversion(out, opcode, integer, call.args[0], True, None), call.type)
    return out.op("OpConvertFToS", call.type, out.call(call.name.lstrip("l"), call.args[0].type, call.args[0]))


def _lifetime(out: Emitter, call: Call) -> Value:
    """Only a marker for a whole variable counts. Before LLVM 22 a size comes first."""
    pointer = call.args[-1]
    if pointer.id not in out.variables:
        return out.nothing
    return out.effect("OpLifetimeStart" if call.name.endswith("start") else "OpLifetimeStop", pointer, 0)


def _mask_pointer(out: Emitter, call: Call) -> Value:
    address = out.as_integer(call.args[0])
    return out.byte_offset(call.args[0], out.arith("OpISub", out.arith("OpBitwiseAnd", address, call.args[1]), address))


def _on_values(function: Callable[..., Value]) -> Lowering:
    return lambda out, call: function(out, *call.args)


def _on_integers(function: Callable[..., Value], flags: int = 0) -> Lowering:
    """For operands of the result's type, which may be `i1`, followed by some constant flags."""

    def lower(out: Emitter, call: Call) -> Value:
        split = len(call.args) - flags
        return out.resize(function(out, *map(out.as_integer, call.args[:split]), *call.args[split:]), call.type)

    return lower


_ARITHMETIC = ("sadd", "uadd", "ssub", "usub")
_REDUCTIONS = "add mul and or xor smin smax umin umax fadd fmul fmin fmax fminimum fmaximum"
_BY_NAME: dict[str, Lowering] = {
    **dict.fromkeys(_OPENCL_STD, _opencl_std),
    **{name: _on_integers(partial(_extreme, name)) for name in _FIRST_WINS},
    **{f"{name}.with.overflow": _with_overflow for name in (*_ARITHMETIC, "smul", "umul")},
    **{f"{name}.sat": _on_integers(partial(_saturating, name)) for name in (*_ARITHMETIC, "sshl", "ushl")},
    **{name: _on_values(partial(_float_extreme, name)) for name in ("minimum", "maximum", "minimumnum", "maximumnum")},
    **{f"vector.reduce.{name}": _reduction for name in _REDUCTIONS.split()},
    **dict.fromkeys(("scmp", "ucmp"), _three_way),
    **dict.fromkeys(("frexp", "modf", "sincos"), _two_results),
    **dict.fromkeys(("fptosi.sat", "fptoui.sat", "lrint", "llrint", "lround", "llround"), _to_integer),
    **dict.fromkeys(("lifetime.start", "lifetime.end"), _lifetime),
    **dict.fromkeys(("memcpy", "memmove"), lambda out, call: out.effect("OpCopyMemorySized", *call.args[:3])),
    **dict.fromkeys(
        (
            "expect",
            "expect.with.probability",
            "annotation",
            "ptr.annotation",
            "launder.invariant.group",
            "strip.invariant.group",
            "arithmetic.fence",
        ),
        lambda out, call: call.args[0],
    ),
    **dict.fromkeys(("var.annotation", "invariant.end"), builtins.no_effect),
    **dict.fromkeys(
        ("trap", "ubsantrap"), lambda out, call: out.effect("OpAssumeTrueKHR", out.constant(out.types.boolean, 0))
    ),
    # Each optimiser may answer differently.
    "is.constant": lambda out, call: out.op("OpFreeze", call.type, out.special("OpUndef", call.type)),
    "invariant.start": lambda out, call: out.special("OpConstantNull", call.type),
    "abs": _on_integers(_abs, flags=1),
    "fshl": _on_integers(partial(_funnel, True)),
    "fshr": _on_integers(partial(_funnel, False)),
    "ctlz": _on_integers(partial(_count_zeros, "clz"), flags=1),
    "cttz": _on_integers(partial(_count_zeros, "ctz"), flags=1),
    "ctpop": _on_integers(lambda out, value: out.op("OpBitCount", value.type, value)),
    "bitreverse": _on_integers(lambda out, value: out.op("OpBitReverse", value.type, value)),
    "bswap": _on_integers(_swap_bytes),
    "is.fpclass": _float_class,
    "canonicalize": lambda out, call: out.arith("OpFMul", call.args[0], out.real(call.type, 1)),
    "memset": lambda out, call: out.effect("OpFill", *call.args[:3]),
    "assume": lambda out, call: out.effect("OpAssumeTrueKHR", call.args[0]),
    "ptrmask": _mask_pointer,
    "spv.generic.cast.to.ptr.explicit": builtins.to_space,
}


def find(symbol: str) -> tuple[str, Lowering] | None:
    """The name and lowering of an intrinsic, whose symbol goes on with the types that it is used at."""
    name = _TYPE_SUFFIX.split(symbol.removeprefix("llvm."), maxsplit=1)[0].removesuffix(".inline")
    return (name, _BY_NAME[name]) if name in _BY_NAME else None
