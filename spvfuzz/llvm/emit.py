"""Typed values, and the small SPIR-V idioms that the lowering of instructions and calls is written in."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.syntax import Source
from spvfuzz.llvm.types import PRIVATE, Type, TypeTable
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID, Id, Inst

FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class Value(NamedTuple):
    id: Id
    type: Type


def _ids(operands: Sequence[Any]) -> list[Any]:
    return [operand.id if type(operand) is Value else operand for operand in operands]


class Emitter:
    """Operands are values, or literals as a module holds them."""

    def __init__(self, source: Source, address_bits: int) -> None:
        self.builder = Builder((1, 4))
        self.types = TypeTable(source, self.builder, address_bits)
        self.nothing = Value(NO_ID, self.types.void)
        self.variables: dict[Id, Inst] = {}  # of the function being written
        self.numbers: dict[Id, int] = {}  # the bit pattern of each scalar constant
        self.undefined: set[Id] = set()  # the constants `undef` and `poison`
        self.addresses: set[Id] = set()  # the results of `ptrtoint`
        self.pointees: dict[Id, Id] = {}  # of the pointers whose SPIR-V type is not the plain one
        self.folding = False  # within a constant expression
        self.may_contract = False
        self._built_ins: dict[str, Id] = {}

    @contextmanager
    def constant_expression(self) -> Iterator[None]:
        """Within this, operations on constants give constants."""
        outer, self.folding = self.folding, True
        try:
            yield
        finally:
            self.folding = outer

    def op(self, opcode: str, type: Type, *operands: Any) -> Value:
        return Value(self.raw(opcode, type.id, *operands), type)

    def raw(self, opcode: str, type: Id, *operands: Any) -> Id:
        if self.folding:
            return self.builder.shared("OpSpecConstantOp", type, opcode[2:], *_ids(operands))
        return self.builder.value(opcode, type, *_ids(operands))

    def effect(self, opcode: str, *operands: Any) -> Value:
        self.builder.effect(opcode, *_ids(operands))
        return self.nothing

    def call(self, operation: str, type: Type, *operands: Any) -> Value:
        """A core opcode or an OpenCL.std instruction."""
        if operation.startswith("Op"):
            return self.op(operation, type, *operands)
        return self.op(
            "OpExtInst", type, self.builder.shared("OpExtInstImport", NO_ID, "OpenCL.std"), operation, *operands
        )

    def decorate(self, value: Value, *decoration: Any) -> Value:
        self.builder.note("OpDecorate", value.id, *decoration)
        return value

    def constant(self, type: Type, bits: int) -> Value:
        """A scalar, or a vector of equal components, from its bit pattern."""
        if type.kind == "vector":
            component = self.constant(type.element, bits).id
            return Value(self.builder.shared("OpConstantComposite", type.id, *[component] * type.count), type)
        type_id = type.id
        bits &= (1 << type.width) - 1
        if type.kind == "bool":
            id = self.builder.shared("OpConstantTrue" if bits else "OpConstantFalse", type_id)
        elif type.kind in ("int", "float"):
            id = self.builder.shared("OpConstant", type_id, bits)
        else:
            raise ValueError(f"a number of type {type.name}")
        self.numbers[id] = bits
        return Value(id, type)

    def real(self, type: Type, number: float) -> Value:
        return self.constant(type, int.from_bytes(struct.pack(FLOAT_FORMATS[type.width], number), "little"))

    def word(self, number: int) -> Value:
        return self.constant(self.types.integer(32), number)

    def special(self, opcode: str, type: Type) -> Value:
        """OpConstantNull, OpUndef or OpPoison."""
        id = self.builder.shared(opcode, type.id)
        if opcode != "OpConstantNull":
            self.undefined.add(id)
        return Value(id, type)

    def number(self, value: Value) -> int:
        if value.id not in self.numbers:
            raise UnsupportedError("a run-time value where only a constant is understood")
        return self.numbers[value.id]

    def arith(self, opcode: str, left: Value, right: Value | int) -> Value:
        """An operation that keeps the type of its first operand."""
        return self.op(opcode, left.type, left, self.constant(left.type, right) if isinstance(right, int) else right)

    def test(self, opcode: str, first: Value, *others: Value | int) -> Value:
        """An operation that gives a Boolean for each component."""
        rest = [self.constant(first.type, other) if isinstance(other, int) else other for other in others]
        return self.op(opcode, self.types.like(first.type, self.types.boolean), first, *rest)

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        if yes.type.kind == "vector":
            condition = self.splat(condition, yes.type)
        return self.op("OpSelect", yes.type, condition, yes, no)

    def poison_if(self, condition: Value, value: Value) -> Value:
        return self.op("OpPoisonIf", value.type, condition, value)

    def splat(self, value: Value, shape: Type) -> Value:
        """A scalar as a vector as long as `shape`; a vector as it is."""
        if value.type.kind == "vector" or shape.kind != "vector":
            return value
        return self.op("OpCompositeConstruct", self.types.like(shape, value.type), *[value] * shape.count)

    def components(self, value: Value) -> list[Value]:
        if value.type.kind != "vector":
            return [value]
        return [self.op("OpCompositeExtract", value.type.element, value, at) for at in range(value.type.count)]

    def combine(self, type: Type, parts: Sequence[Value]) -> Value:
        return self.op("OpCompositeConstruct", type, *parts) if type.kind in ("vector", "struct") else parts[0]

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """Extend or truncate integers, where a Boolean counts as one of a single bit."""
        if value.type is type:
            return value
        if value.type.scalar.kind == "bool":
            return self.select(value, self.constant(type, -1 if signed else 1), self.constant(type, 0))
        if type.scalar.kind == "bool":
            return self.test("OpINotEqual", self.arith("OpBitwiseAnd", value, 1), 0)
        return self.op("OpSConvert" if signed else "OpUConvert", type, value)

    def widen(self, value: Value, width: int, signed: bool = False) -> Value:
        return self.resize(value, self.types.integer_like(value.type, width), signed)

    def as_integer(self, value: Value) -> Value:
        """Booleans, floats and pointers as integers of the same bits."""
        kind = value.type.scalar.kind
        type = self.types.integer_like(value.type, value.type.width)
        if kind in ("int", "bool"):
            return self.resize(value, type)
        return self.op("OpBitcast" if kind == "float" else "OpConvertPtrToU", type, value)

    def take_bits(self, value: Value, at: int, type: Type) -> Value:
        return self.resize(self.arith("OpShiftRightLogical", value, at) if at else value, type)

    def bitcast(self, value: Value, type: Type) -> Value:
        if value.type is type:
            return value
        if value.type.width * value.type.count != type.width * type.count or not type.width:
            raise ValueError(f"a bitcast from {value.type.name} to {type.name}")
        return self.op("OpBitcast", type, value)

    def pointer_op(self, opcode: str, type: Type, pointee: Id, *operands: Any) -> Value:
        """An operation whose result is a pointer with a pointee that matters."""
        result = self.raw(opcode, type.pointing_to(pointee), *operands)
        self.pointees[result] = pointee
        return Value(result, type)

    def pointing_to(self, pointer: Value, pointee: Type) -> Value:
        if pointer.type.kind != "pointer":
            raise UnsupportedError(f"a {pointer.type.name} in place of a pointer")
        if self.pointees.get(pointer.id, self.types.integer(8).id) == pointee.id:
            return pointer
        return self.pointer_op("OpBitcast", pointer.type, pointee.id, pointer)

    def byte_offset(self, pointer: Value, offset: Value) -> Value:
        return self.op("OpPtrAccessChain", pointer.type, self.pointing_to(pointer, self.types.integer(8)), offset)

    def variable(self, type: Id) -> Value:
        """New private memory, for the whole of the function."""
        pointer = self.types.pointer(PRIVATE)
        result = self.builder.fresh()
        self.variables[result] = Inst("OpVariable", pointer.pointing_to(type), result, ("Function",))
        self.pointees[result] = type
        return Value(result, pointer)

    def built_in(self, name: str, type: Type) -> Value:
        """The input variable with this BuiltIn decoration."""
        if name not in self._built_ins:
            pointer = self.builder.type("OpTypePointer", "Input", type.id)
            variable = self._built_ins[name] = self.builder.declare("OpVariable", pointer, "Input")
            self.builder.note("OpDecorate", variable, "BuiltIn", name)
            self.pointees[variable] = type.id
        return Value(self._built_ins[name], self.types.pointer(PRIVATE))
