"""Integer and boolean instructions, at any width. Unknown bits are followed one by one where compilers rely on that."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from spvfuzz.reference.encoding import object_of, pointer_at, to_bytes
from spvfuzz.reference.machine import HANDLERS, Machine, handles
from spvfuzz.reference.options import Origin
from spvfuzz.reference.value import (
    ADDRESS,
    POISON,
    UNSPECIFIED,
    Value,
    derive,
    has,
    join,
    mark,
    masked,
    ones,
    shadow,
    shadowed,
    softened,
    unknown,
)
from spvfuzz.spirv.module import Inst

_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}


def wrap(data: np.ndarray, width: int) -> np.ndarray:
    """Drop the bits of an odd-width integer that only its container has."""
    return data if width == 8 * data.itemsize and data.dtype != object else data & (1 << width) - 1


def signed(data: np.ndarray, width: int) -> np.ndarray:
    if data.dtype == object:
        return data - (data >> width - 1 << width)
    spare = 8 * data.itemsize - width
    return (data << spare).view(_SIGNED[data.itemsize]) >> spare if spare else data.view(_SIGNED[data.itemsize])


def unsigned(data: np.ndarray, dtype: np.dtype, width: int) -> np.ndarray:
    """Any integers, wrapped to `width` bits and held in `dtype`."""
    if data.dtype == object:
        return (data & (1 << width) - 1).astype(dtype)
    return wrap(data.astype(dtype), width)


def whole(data: np.ndarray, width: int, is_signed: bool) -> np.ndarray:
    """The numbers in a type in which sums and products of two do not overflow."""
    return (signed(data, width) if is_signed else data).astype(np.int64 if width + (not is_signed) <= 32 else object)


def limits(width: int, is_signed: bool) -> tuple[int, int]:
    return (-(1 << width - 1), (1 << width - 1) - 1) if is_signed else (0, (1 << width) - 1)


def certain(*operands: Value) -> Any:
    """Where nothing is unknown of any operand."""
    result: Any = True
    for operand in operands:
        if operand.cause is not None:
            result = result & (operand.cause < ADDRESS)
    return result


def poison_spreads(m: Machine, result: Value, *operands: Value) -> Value:
    """In LLVM no operation masks poison off."""
    if m.options.origin is Origin.LLVM:
        for operand in operands:
            if operand.cause is not None:
                result = mark(result, operand.cause >= POISON, int(operand.cause.max()))
    return result


def _no_wrap(m: Machine, inst: Inst, result: Value, true_value: Callable[[bool], np.ndarray], known: Any) -> Value:
    decorations = m.decorations[inst.result]
    width = m.types[inst.type].width
    for decoration, is_signed in (("NoSignedWrap", True), ("NoUnsignedWrap", False)):
        if decoration in decorations:
            wrapped = (true_value(is_signed) != whole(result.data, width, is_signed)) & known
            what = f"{'signed' if is_signed else 'unsigned'} overflow"
            if m.from_llvm:
                result = m.undefined_where(inst, result, wrapped, what)
            else:
                m.fault(inst, wrapped, what)
    return result


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Machine, Inst], Value]:
    def handler(m: Machine, inst: Inst) -> Value:
        a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
        width = m.types[inst.type].width
        data = wrap(operation(a.data, b.data), width)
        result = Value(data) if a.cause is None and b.cause is None else _carry(m, operation, data, a, b)
        if inst.result in m.decorations:
            return _no_wrap(
                m, inst, result, lambda s: operation(whole(a.data, width, s), whole(b.data, width, s)), certain(a, b)
            )
        return result

    return handler


def _carry(m: Machine, operation: Callable[[Any, Any], Any], data: np.ndarray, a: Value, b: Value) -> Value:
    """Unknown bits spread upwards. An address plus a number is an address, and two within an object subtract."""
    (cause_a, bits_a), (cause_b, bits_b) = unknown(a), unknown(b)
    cause, bits = np.maximum(cause_a, cause_b), bits_a | bits_b
    bits = bits | 0 - bits
    if operation is operator.mul:
        bits = bits * ~(((a.data == 0) & (cause_a == 0)) | ((b.data == 0) & (cause_b == 0)))
    elif 8 * data.itemsize == m.module.address_bits:
        is_a, is_b = has(shadow(a)[0], ADDRESS), has(shadow(b)[0], ADDRESS)
        moved = (
            is_a & (cause_b == 0) if operation is operator.sub else (is_a & (cause_b == 0)) | (is_b & (cause_a == 0))
        )
        cause = np.where(moved, ADDRESS, cause)
        if operation is operator.sub and (is_a & is_b).any():
            bits = bits * ~(is_a & is_b & _same_object(a, b))
    return poison_spreads(m, masked(data, cause, bits), a, b)


def _same_object(a: Value, b: Value) -> np.ndarray:
    return object_of(pointer_at(a).data) == object_of(pointer_at(b).data)


HANDLERS.update(OpIAdd=_arithmetic(operator.add), OpISub=_arithmetic(operator.sub), OpIMul=_arithmetic(operator.mul))


@handles("OpSNegate")
def _negate(m: Machine, inst: Inst) -> Value:
    a, width = m.regs[inst.args[0]], m.types[inst.type].width
    result = derive(wrap(0 - a.data, width), a)
    if inst.result in m.decorations:
        return _no_wrap(m, inst, result, lambda s: -whole(a.data, width, s), certain(a))
    return result


@handles("OpUDiv", "OpUMod", "OpSDiv", "OpSRem", "OpSMod")
def _divide(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    type = m.types[inst.type]
    m.observe(inst, b, "a divisor")
    zero = b.data == 0
    m.fault(inst, zero, "division by zero")
    if inst.op[2] == "U":
        y = np.where(zero, 1, b.data)
        return derive(a.data // y if inst.op == "OpUDiv" else a.data % y, a)
    x, y = signed(a.data, type.width), signed(b.data, type.width)
    overflow = (y == -1) & (x == -(1 << type.width - 1))
    m.fault(inst, overflow & certain(a), "overflow in a division")
    y = np.where(zero | overflow, 1, y)
    data = modulus = x % y
    if inst.op != "OpSMod":
        inexact_negative = (modulus != 0) & ((x < 0) != (y < 0))
        data = x // y + inexact_negative if inst.op == "OpSDiv" else modulus - y * inexact_negative
    result = derive(unsigned(data, type.dtype, type.width), a)
    if m.is_shader and inst.op != "OpSDiv":  # Vulkan, "Precision and Operation of SPIR-V Instructions"
        return m.undefined_where(inst, result, (x < 0) | (y < 0), "a remainder with a negative operand")
    return result


@handles("OpShiftLeftLogical", "OpShiftRightLogical", "OpShiftRightArithmetic")
def _shift(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    type = m.types[inst.type]
    width = type.width
    too_far = b.data >= width
    count = (np.where(too_far, 0, b.data) if np.count_nonzero(too_far) else b.data).astype(type.dtype, copy=False)

    def shifted(data: np.ndarray) -> np.ndarray:
        if inst.op == "OpShiftLeftLogical":
            return wrap(data << count, width)
        if inst.op == "OpShiftRightLogical":
            return data >> count
        x = signed(data, width)
        return unsigned(x >> count.astype(x.dtype), type.dtype, width)

    result = Value(shifted(a.data))
    if a.cause is not None:
        cause, bits = unknown(a)
        result = poison_spreads(m, masked(result.data, cause, shifted(wrap(bits, width))), a)
    if b.cause is not None:
        cause = unknown(b)[0]
        result = mark(result, cause != 0, int(cause.max()))
    result = m.undefined_where(
        inst, result, too_far if b.cause is None else too_far & certain(b), "a shift by the width or more"
    )
    if inst.result in m.decorations and inst.op == "OpShiftLeftLogical":

        def true_value(is_signed: bool) -> np.ndarray:
            x = whole(a.data, width, is_signed)
            return x << count.astype(x.dtype)

        return _no_wrap(m, inst, result, true_value, certain(a, b) & ~too_far)
    return result


def bitwise(m: Machine, operation: Callable[[Any, Any], Any], a: Value, b: Value) -> Value:
    data = operation(a.data, b.data)
    if a.cause is None and b.cause is None:
        return Value(data)
    if m.options.is_output:
        a, b = softened(a, b), softened(b, a)
    (cause_a, bits_a), (cause_b, bits_b) = unknown(a), unknown(b)
    bits = bits_a | bits_b
    if operation is operator.and_:
        bits = bits & (a.data | bits_a) & (b.data | bits_b)
    elif operation is operator.or_:
        bits = bits & (~a.data | bits_a) & (~b.data | bits_b)
    return poison_spreads(m, masked(data, np.maximum(cause_a, cause_b), bits), a, b)


def _bitwise(operation: Callable[[Any, Any], Any]) -> Callable[[Machine, Inst], Value]:
    return lambda m, inst: bitwise(m, operation, m.regs[inst.args[0]], m.regs[inst.args[1]])


HANDLERS.update(
    OpBitwiseAnd=_bitwise(operator.and_),
    OpBitwiseOr=_bitwise(operator.or_),
    OpBitwiseXor=_bitwise(operator.xor),
    OpLogicalAnd=_bitwise(operator.and_),
    OpLogicalOr=_bitwise(operator.or_),
    OpLogicalNotEqual=_bitwise(operator.xor),
    OpLogicalEqual=_bitwise(operator.eq),
)


@handles("OpNot", "OpLogicalNot")
def _not(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    data = ~a.data if inst.op == "OpLogicalNot" else wrap(~a.data, m.types[inst.type].width)
    return Value(data) if a.cause is None else masked(data, *unknown(a))


@handles("OpAny", "OpAll")
def _reduce(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    deciding = a.data if inst.op == "OpAny" else ~a.data
    found = np.asarray(deciding.any(axis=1, keepdims=True))
    result = derive(found if inst.op == "OpAny" else ~found, a)
    if result.cause is None:
        return result
    decided = (deciding & certain(a)).any(axis=1, keepdims=True) & (result.cause < POISON)
    return masked(result.data, result.cause, ~decided)


_RELATIONS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    "OpPtrEqual": operator.eq,
    "OpPtrNotEqual": operator.ne,
    **{f"Op{sign}{name}": relation for sign in "SU" for name, relation in _RELATIONS.items()},
}


@handles(*COMPARISONS)
def _compare(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    relation = COMPARISONS[inst.op]
    type = m.type_of(inst.args[0])
    is_equality = relation in (operator.eq, operator.ne)
    if type.scalar.kind == "pointer":
        result = derive(relation(a.data, b.data), a, b)
        apart = False if is_equality else object_of(a.data) != object_of(b.data)
        return mark(result, apart, UNSPECIFIED)

    def holds(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return relation(signed(x, type.width), signed(y, type.width)) if inst.op[2] == "S" else relation(x, y)

    data = holds(a.data, b.data)
    if a.cause is None and b.cause is None:
        return Value(data)
    (cause_a, bits_a), (cause_b, bits_b) = unknown(a), unknown(b)
    bits_a, bits_b = wrap(bits_a, type.width), wrap(bits_b, type.width)
    if is_equality:
        decided = (a.data ^ b.data) & ~(bits_a | bits_b) != 0
    else:
        sign = np.array(1 << type.width - 1 if inst.op[2] == "S" else 0, type.dtype)
        (low_a, high_a), (low_b, high_b) = (
            ((x ^ sign) & ~bits ^ sign, ((x ^ sign) | bits) ^ sign) for x, bits in ((a.data, bits_a), (b.data, bits_b))
        )
        decided = holds(low_a, high_b) == holds(high_a, low_b)
    if type.width == m.module.address_bits:
        is_a, is_b = has(shadow(a)[0], ADDRESS), has(shadow(b)[0], ADDRESS)
        if is_equality:
            decided = decided | ((is_a | ((a.data == 0) & (cause_a == 0))) & (is_b | ((b.data == 0) & (cause_b == 0))))
        elif (is_a & is_b).any():
            decided = decided | (is_a & is_b & _same_object(a, b))
    return poison_spreads(m, masked(data, np.maximum(cause_a, cause_b), ~decided), a, b)


def bit_count(data: np.ndarray) -> np.ndarray:
    return np.frompyfunc(int.bit_count, 1, 1)(data) if data.dtype == object else np.bitwise_count(data)


@handles("OpBitCount")
def _bit_count(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    return derive(bit_count(a.data).astype(m.types[inst.type].dtype), a)


@handles("OpBitReverse")
def _bit_reverse(m: Machine, inst: Inst) -> Value:
    a, width = m.regs[inst.args[0]], m.types[inst.type].width

    def reverse(data: np.ndarray) -> np.ndarray:
        places = np.arange(width).astype(data.dtype)
        return ((data[..., None] >> places & 1) << places[::-1]).sum(axis=2, dtype=data.dtype)

    if a.cause is None:
        return Value(reverse(a.data))
    cause, bits = unknown(a)
    return masked(reverse(a.data), cause, reverse(bits))


@handles("OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract")
def _bit_field(m: Machine, inst: Inst) -> Value:
    operands = [m.regs[id] for id in inst.args]
    type = m.types[inst.type]
    base, width = operands[0].data, type.width
    offset, count = (
        np.minimum(operand.data.astype(np.uint64), width + 1).astype(type.dtype) for operand in operands[-2:]
    )
    outside = offset + count > width
    field = ~(ones(base) << count)  # NumPy shifts everything out at the width and beyond
    if inst.op == "OpBitFieldInsert":
        data = base & ~(field << offset) | (operands[1].data & field) << offset
    else:
        data = base >> offset & field
        if inst.op == "OpBitFieldSExtract":
            sign = field ^ field >> 1
            data = (data ^ sign) - sign
    result = derive(wrap(data, width), *operands)
    return m.undefined_where(inst, result, outside & certain(*operands[-2:]), "a bit field outside its integer")


_EXTENDED = {
    "OpIAddCarry": operator.add,
    "OpISubBorrow": operator.sub,
    "OpUMulExtended": operator.mul,
    "OpSMulExtended": operator.mul,
}


@handles(*_EXTENDED)
def _extended(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    type = m.types[inst.type].members[0]
    is_signed = inst.op == "OpSMulExtended"
    full = _EXTENDED[inst.op](whole(a.data, type.width, is_signed), whole(b.data, type.width, is_signed))
    high = -(full >> type.width) if inst.op == "OpISubBorrow" else full >> type.width
    halves = [to_bytes(derive(unsigned(half, type.dtype, type.width), a, b), type) for half in (full, high)]
    gap = Value(np.zeros((1, type.size - halves[0].data.shape[1]), np.uint8))
    return join([halves[0], gap, halves[1], gap])


@handles("OpUConvert", "OpSConvert", "OpSatConvertSToU", "OpSatConvertUToS")
def _convert(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    source, type = m.type_of(inst.args[0]), m.types[inst.type]
    from_signed = inst.op in ("OpSConvert", "OpSatConvertSToU")
    if inst.op.startswith("OpSat") or "SaturatedConversion" in m.decorations.get(inst.result, ()):
        low, high = limits(type.width, from_signed != inst.op.startswith("OpSat"))
        least, most = limits(source.width, from_signed)
        number = signed(a.data, source.width) if from_signed else a.data
        return derive(unsigned(np.clip(number, max(low, least), min(high, most)), type.dtype, type.width), a)

    def resized(data: np.ndarray) -> np.ndarray:
        return unsigned(signed(data, source.width) if from_signed else data, type.dtype, type.width)

    if a.cause is None:
        return Value(resized(a.data))
    cause, bits = unknown(a)
    return poison_spreads(m, masked(resized(a.data), cause, resized(wrap(bits, source.width))), a)


@handles("OpFreeze")
def _freeze(m: Machine, inst: Inst) -> Value:
    a = m.regs[inst.args[0]]
    if a.cause is None:
        return a
    return shadowed(a.data, np.where(a.cause > UNSPECIFIED, np.uint32(UNSPECIFIED), a.cause), a.bits)


@handles("OpPoisonIf")
def _poison_if(m: Machine, inst: Inst) -> Value:
    condition, value = m.regs[inst.args[0]], m.regs[inst.args[1]]
    return m.undefined_where(inst, value, condition.data & certain(condition), "an operation whose flags do not hold")
