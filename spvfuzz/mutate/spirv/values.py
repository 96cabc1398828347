"""Preserving mutators that give an operand its value in a roundabout way."""

from spvfuzz.edit.editor import Patch
from spvfuzz.kernel.types import Num
from spvfuzz.mutate.spirv import opaque
from spvfuzz.mutate.spirv.bench import Bench
from spvfuzz.mutate.spirv.opaque import UINT
from spvfuzz.spirv.module import NO_ID, Id

# Opcodes with the second operand that leaves the first as it is.
_NEUTRAL = (
    *((op, 0) for op in ("OpIAdd", "OpISub", "OpBitwiseOr", "OpBitwiseXor")),
    *((op, 0) for op in ("OpShiftLeftLogical", "OpShiftRightLogical", "OpShiftRightArithmetic")),
    *((op, 1) for op in ("OpIMul", "OpUDiv")),
    ("OpBitwiseAnd", -1),
)
_NEUTRAL_TRUTH = (
    ("OpLogicalAnd", True),
    ("OpLogicalOr", False),
    ("OpLogicalEqual", True),
    ("OpLogicalNotEqual", False),
)
_INVERSES = (("OpIAdd", "OpISub"), ("OpISub", "OpIAdd"), ("OpBitwiseXor", "OpBitwiseXor"))
_SELF_INVERSE = {"b": ("OpLogicalNot",), "f": ("OpFNegate",), "s": ("OpNot", "OpSNegate"), "u": ("OpNot", "OpSNegate")}
_PLAIN_CONSTANTS = ("OpConstant", "OpConstantTrue", "OpConstantFalse")


def _selected(bench: Bench, value: Id, type: Num) -> Id:
    return opaque.choose(bench, value, bench.sample(type))


def _twice(bench: Bench, value: Id, type: Num) -> Id:
    op = bench.dice.pick(_SELF_INVERSE[type.kind])
    return bench.emit(op, bench.type(type), bench.emit(op, bench.type(type), value))


def _with_neutral(bench: Bench, value: Id, type: Num) -> Id:
    if type.kind == "b":
        op, truth = bench.dice.pick(_NEUTRAL_TRUTH)
        return bench.emit(op, bench.type(type), value, opaque.condition(bench, truth, type.count))
    op, number = bench.dice.pick([pair for pair in _NEUTRAL if type.kind == "u" or pair[0] != "OpUDiv"])
    return bench.emit(op, bench.type(type), value, opaque.hidden(bench, type, number))


def _there_and_back(bench: Bench, value: Id, type: Num) -> Id:
    (there, back), step = bench.dice.pick(_INVERSES), bench.sample(type)
    moved = bench.emit(there, bench.type(type), value, step)
    return bench.emit(back, bench.type(type), moved, _selected(bench, step, type) if bench.dice.chance(0.5) else step)


def _widened(bench: Bench, value: Id, type: Num) -> Id:
    wider = [Num(type.kind, bits, type.count) for bits in (16, 32, 64) if bits > type.bits]
    if not (wider := list(filter(bench.can_have, wider))):
        return _twice(bench, value, type)
    return opaque.convert(bench, opaque.convert(bench, value, bench.dice.pick(wider)), type)


def _taken_apart(bench: Bench, value: Id, type: Num) -> Id:
    vector = bench.type(type)
    order = bench.dice.sample(range(type.count), type.count)
    if bench.dice.chance(0.5):
        mixed = bench.emit("OpVectorShuffle", vector, bench.sample(type), value, *(type.count + n for n in order))
        return bench.emit("OpVectorShuffle", vector, mixed, mixed, *map(order.index, range(type.count)))
    part = bench.emit("OpCompositeExtract", bench.type(type.times(1)), value, order[0])
    return bench.emit("OpVectorInsertDynamic", vector, value, part, opaque.hidden(bench, UINT, order[0]))


def opaque_identity(bench: Bench) -> Patch | None:
    """Pass an operand through operations that give it back, most with a condition that a compiler cannot know."""
    for use in bench.uses(bench.number_of):
        value = bench.operand(use)
        type = bench.number_of(value)
        assert type is not None
        ways = [_selected, _twice]
        ways += [_with_neutral] * (type.kind != "f") + [_taken_apart] * (type.count > 1)
        ways += [_with_neutral, _there_and_back, _widened] * type.is_int
        return bench.replacing(use, bench.dice.pick(ways)(bench, value, type))
    return None


def _room_for(bench: Bench, type: Id) -> tuple[Id, Id]:
    """Two pointers to the same new memory: a variable, an element of an array, or a member of a struct."""
    shape, pointer = bench.dice.pick(("variable", "array", "struct")), bench.private_pointer(type)
    if shape == "variable":
        variable = bench.variable(type)
        return variable, variable
    count = bench.dice.between(1, 4)
    number = bench.dice.below(count)
    index = other = bench.literal(UINT, number)
    if shape == "array":
        variable = bench.variable(bench.declare("OpTypeArray", NO_ID, type, bench.literal(UINT, count)))
        other = opaque.hidden(bench, UINT, number)
    else:
        members = [type if n == number else bench.type(UINT) for n in range(count)]
        variable = bench.variable(bench.declare("OpTypeStruct", NO_ID, *members))
    return bench.emit("OpAccessChain", pointer, variable, index), bench.emit("OpAccessChain", pointer, variable, other)


def through_memory(bench: Bench) -> Patch | None:
    """Store an operand to new private memory and load it again, perhaps after a copy. In OpenCL, pointers too."""
    for use in bench.uses(lambda value: bench.is_storable(bench.defs[value].type)):
        type = bench.defs[bench.operand(use)].type
        target, source = bench.dice.sample(_room_for(bench, type), 2)
        bench.effect("OpStore", target, bench.operand(use))
        if bench.dice.chance(0.3):
            copy = bench.variable(type)
            bench.effect("OpCopyMemory", copy, source)
            source = copy
        return bench.replacing(use, bench.emit("OpLoad", type, source, *["Volatile"] * bench.dice.chance(0.2)))
    return None


def _specialized(bench: Bench, constant: Id) -> Id:
    inst, type = bench.defs[constant], bench.number_of(constant)
    assert type is not None
    if inst.op == "OpConstantComposite":
        chosen = bench.dice.pick(inst.args)
        special = _specialized(bench, chosen) if bench.defs[chosen].op in _PLAIN_CONSTANTS else chosen
        return bench.declare("OpSpecConstantComposite", inst.type, *inst.substitute({chosen: special}).args)
    if not type.is_int or bench.dice.chance(0.4):
        return opaque.specializable(bench, inst.op.replace("Op", "OpSpec"), inst.type, *inst.args)
    value, step = inst.args[0], bench.dice.below(1 << type.bits)
    op, start = bench.dice.pick((("IAdd", value - step), ("ISub", value + step), ("BitwiseXor", value ^ step)))
    special = opaque.specializable(bench, "OpSpecConstant", inst.type, start % (1 << type.bits))
    return bench.declare("OpSpecConstantOp", inst.type, op, special, bench.literal(type, step))


def spec_constant(bench: Bench) -> Patch | None:
    """Turn a constant operand into a specialization constant, a composite of them, or an operation on one."""
    kinds = (*_PLAIN_CONSTANTS, "OpConstantComposite")
    for use in bench.uses(lambda value: bench.defs[value].op in kinds and bench.number_of(value)):
        return bench.replacing(use, _specialized(bench, bench.operand(use)))
    return None
