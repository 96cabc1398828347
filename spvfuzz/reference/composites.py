"""Constants, and the instructions that build, take apart and choose between values."""

from collections.abc import Sequence

import numpy as np

from spvfuzz.cases.values import parse_numbers
from spvfuzz.reference.encoding import from_bytes, stored_size, to_bytes
from spvfuzz.reference.integers import certain, wrap
from spvfuzz.reference.machine import Machine, handles, zero
from spvfuzz.reference.value import (
    PADDING,
    POISON,
    Value,
    bits_dtype,
    choose,
    columns,
    join,
    mark,
    move,
    tall,
    unknown,
)
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

_UNDEFINED_COMPONENT = 0xFFFFFFFF


def _specialised(m: Machine, inst: Inst) -> str | None:
    spec_id = m.decorations.get(inst.result, {}).get("SpecId")
    return m.shared.launch.spec.get(spec_id[0]) if spec_id and inst.op.startswith("OpSpec") else None


@handles("OpConstant", "OpSpecConstant")
def _constant(m: Machine, inst: Inst) -> Value:
    type = m.types[inst.type]
    if inst.op != "OpConstant" and (text := _specialised(m, inst)) is not None:
        data = parse_numbers([text], type.dtype)[None]
        return Value(data if type.kind == "float" else wrap(data, type.width))
    if type.kind == "float":
        return Value(np.array([inst.args], f"u{type.size}").view(type.dtype))
    return Value(np.array([inst.args], type.dtype))


@handles("OpConstantTrue", "OpConstantFalse", "OpSpecConstantTrue", "OpSpecConstantFalse")
def _boolean(m: Machine, inst: Inst) -> Value:
    text = _specialised(m, inst)
    return Value(np.array([[inst.op.endswith("True") if text is None else text.lower() not in ("0", "false")]]))


@handles("OpConstantNull")
def _null(m: Machine, inst: Inst) -> Value:
    return zero(m.types[inst.type])


@handles("OpUndef", "OpPoison")
def _undefined(m: Machine, inst: Inst) -> Value:
    if inst.op == "OpPoison":
        return m.unset(inst, m.types[inst.type], "poison", POISON)
    return m.unset(inst, m.types[inst.type], "an undefined value")


@handles("OpSpecConstantOp")
def _constant_operation(m: Machine, inst: Inst) -> Value:
    return m.execute(Inst(f"Op{inst.args[0]}", inst.type, inst.result, inst.args[1:]))


def assemble(type: Type, parts: Sequence[Value]) -> Value:
    """An aggregate from its members or elements. The bytes between them are padding."""
    pieces = []
    end = 0
    placed = sorted(((*type.part(index), part) for index, part in enumerate(parts)), key=lambda entry: entry[1])
    for member, offset, part in placed:
        if offset > end:
            pieces.append(_padding(offset - end))
        pieces.append(to_bytes(part, member))
        end = offset + stored_size(member)
    return join([*pieces, _padding(type.size - end)])


def _padding(size: int) -> Value:
    return mark(Value(np.zeros((1, size), np.uint8)), size > 0, PADDING)


def extract(value: Value, type: Type, indexes: Sequence[int]) -> Value:
    if type.kind == "vector":
        return columns(value, slice(indexes[0], indexes[0] + 1))
    part, offset = _locate(type, indexes)
    return from_bytes(columns(value, slice(offset, offset + stored_size(part))), part)


def _locate(type: Type, indexes: Sequence[int]) -> tuple[Type, int]:
    offset = 0
    for index in indexes:
        type, step = type.part(index)
        offset += step
    return type, offset


@handles("OpCompositeConstruct", "OpConstantComposite", "OpSpecConstantComposite")
def _construct(m: Machine, inst: Inst) -> Value:
    type, parts = m.types[inst.type], [m.regs[id] for id in inst.args]
    return assemble(type, parts) if type.is_aggregate else join(parts)


@handles("OpCompositeExtract")
def _extract(m: Machine, inst: Inst) -> Value:
    return extract(m.regs[inst.args[0]], m.type_of(inst.args[0]), inst.args[1:])


@handles("OpCompositeInsert")
def _insert(m: Machine, inst: Inst) -> Value:
    part, whole = m.regs[inst.args[0]], m.regs[inst.args[1]]
    type, start = m.types[inst.type], inst.args[2]
    if type.is_aggregate:
        member, start = _locate(type, inst.args[2:])
        part = to_bytes(part, member)
    lanes = max(len(part.data), len(whole.data))

    def place(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        result = tall(old, lanes).copy()
        result[:, start : start + new.shape[1]] = new
        return result

    return move(place, whole, part)


@handles("OpCopyObject", "OpPtrCastToGeneric", "OpGenericCastToPtr", "OpExpectKHR")
def _copy(m: Machine, inst: Inst) -> Value:
    return m.regs[inst.args[0]]


@handles("OpCopyLogical")
def _copy_logical(m: Machine, inst: Inst) -> Value:
    def convert(value: Value, source: Type, type: Type) -> Value:
        if source is type or not type.is_aggregate:
            return value
        indexes = range(len(type.members) or type.count)
        return assemble(
            type, [convert(extract(value, source, [i]), source.part(i)[0], type.part(i)[0]) for i in indexes]
        )

    return convert(m.regs[inst.args[0]], m.type_of(inst.args[0]), m.types[inst.type])


@handles("OpVectorShuffle")
def _shuffle(m: Machine, inst: Inst) -> Value:
    picks = np.array(inst.args[2:])
    missing = picks == _UNDEFINED_COMPONENT
    result = columns(join([m.regs[inst.args[0]], m.regs[inst.args[1]]]), np.where(missing, 0, picks))
    return mark(result, missing[None], PADDING | m.site(inst, "a component that a shuffle leaves undefined"))


def _decided_by(result: Value, selector: Value) -> Value:
    """Nothing is known of a result where the operand that picks it is not known."""
    if selector.cause is None:
        return result
    cause = unknown(selector)[0]
    for worst in np.unique(cause[cause != 0]).tolist():
        result = mark(result, cause == worst, worst)
    return result


@handles("OpVectorExtractDynamic", "OpVectorInsertDynamic")
def _dynamic_component(m: Machine, inst: Inst) -> Value:
    vector, index = m.regs[inst.args[0]], m.regs[inst.args[-1]]
    count = vector.data.shape[1]
    outside = index.data >= count
    at = np.where(outside, 0, index.data).astype(np.intp)
    if inst.op == "OpVectorInsertDynamic":
        result = choose(at == np.arange(count), m.regs[inst.args[1]], vector)
    else:
        result = move(lambda data: np.take_along_axis(data, at, axis=1), vector)
    outside = outside & certain(index)
    if not m.from_llvm:
        m.fault(inst, outside, "a vector index out of range")
    return m.undefined_where(inst, _decided_by(result, index), outside, "a vector index out of range")


@handles("OpSelect")
def _select(m: Machine, inst: Inst) -> Value:
    condition, a, b = (m.regs[id] for id in inst.args)
    result = choose(condition.data, a, b)
    if condition.cause is None:
        return result
    # Either way is the same way where both are exact and equal; not so for poison.
    raw_a, raw_b = (
        side.data.view(bits_dtype(side.data)) if side.data.dtype.kind == "f" else side.data for side in (a, b)
    )
    same = (raw_a == raw_b) & certain(a, b) & (condition.cause < POISON)
    return choose(same, result, _decided_by(result, condition))
