"""Declares types and constants, with the capabilities that they need."""

from spvfuzz.kernel.tree import Const, Dialect, Spec, Target, const
from spvfuzz.kernel.types import HALF, UINT, Array, Matrix, Num, Pointer, Space, Struct, Type, c_name
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID, Id

_STORAGE = {
    Space.PRIVATE: "Function",
    Space.STATIC: "Private",
    Space.LOCAL: "Workgroup",
    Space.GLOBAL: "CrossWorkgroup",
    Space.CONSTANT: "UniformConstant",
    Space.GENERIC: "Generic",
}
_INT_CAPABILITIES = {8: "Int8", 16: "Int16", 64: "Int64"}
_FLOAT_CAPABILITIES = {16: "Float16", 64: "Float64"}


class Declarations:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.styles = target.styles
        self.vulkan = target.dialect is Dialect.VULKAN
        self.out = Builder(target.spirv)
        self.size_t = Num("u", 32 if self.vulkan else target.address_bits)
        self.constants: dict[Id, bool] = {}  # whether each depends on a specialization constant
        self.specs: dict[int, Spec] = {}
        self._types: dict[Type, Id] = {}
        self._values: dict[Const | Spec, Id] = {}

    def capability(self, name: str) -> None:
        self.out.note("OpCapability", name)

    def storage(self, space: Space) -> str:
        if space is Space.GLOBAL and self.vulkan:
            return "StorageBuffer" if self.target.spirv >= (1, 3) else "Uniform"
        return _STORAGE[space]

    def type(self, type: Type) -> Id:
        found = self._types.get(type)
        if found is None:
            found = self._types[type] = self._new_type(type)
        return found

    def _new_type(self, type: Type) -> Id:
        out = self.out
        if isinstance(type, Num):
            return self._number(type)
        if isinstance(type, Pointer):
            if type.space is Space.GENERIC:
                self.capability("GenericPointer")
            if type.pointee == HALF and not self.vulkan:  # a pointer to halves needs no arithmetic on them
                self.capability("Float16Buffer")
                return out.type("OpTypePointer", self.storage(type.space), out.type("OpTypeFloat", 16))
            return out.type("OpTypePointer", self.storage(type.space), self.type(type.pointee))
        if isinstance(type, Array):
            return out.type("OpTypeArray", self.type(type.element), self.word(type.count))
        if isinstance(type, Matrix):
            return out.type("OpTypeMatrix", self.type(type.column), type.count)
        if isinstance(type, Struct):
            return self._struct(type)
        return out.type("OpTypeVoid")

    def _number(self, type: Num) -> Id:
        if type.count > 1:
            if type.count > 4:
                self.capability("Vector16")
            return self.out.type("OpTypeVector", self.type(type.scalar), type.count)
        if type.kind == "b":
            return self.out.type("OpTypeBool")
        if needed := (_FLOAT_CAPABILITIES if type.kind == "f" else _INT_CAPABILITIES).get(type.bits):
            self.capability(needed)
        if type.kind == "f":
            return self.out.type("OpTypeFloat", type.bits)
        return self.out.type("OpTypeInt", type.bits, int(self.vulkan and type.kind == "s"))

    def _struct(self, type: Struct) -> Id:
        members = [self.type(member) for member in type.members[: 1 if type.union else None]]
        result = self.out.declare("OpTypeStruct", NO_ID, *members, result=self.out.fresh(type.name))
        if type.packed:
            self.out.note("OpDecorate", result, "CPacked")
        if "debug-info" in self.styles:
            self.out.note("OpName", result, type.name)
            self.out.note("OpMemberName", result, 0, "m0")
        return result

    def word(self, number: int) -> Id:
        return self.constant(Const(UINT, (number,)))

    def size(self, number: int) -> Id:
        return self.constant(const(self.size_t, number))

    def constant(self, node: Const) -> Id:
        found = self._values.get(node)
        if found is None:
            type = node.type
            if type.count > 1:
                scalar = type.scalar
                found = self.composite(type, [self.constant(Const(scalar, (bits,))) for bits in node.bits])
            elif type.kind == "b":
                found = self.out.shared("OpConstantTrue" if node.bits[0] else "OpConstantFalse", self.type(type))
            else:
                found = self.out.shared("OpConstant", self.type(type), node.bits[0])
            self._values[node] = found
            self.constants[found] = False
        return found

    def null(self, type: Type) -> Id:
        found = self.out.shared("OpConstantNull", self.type(type))
        self.constants[found] = False
        return found

    def composite(self, type: Type, parts: list[Id]) -> Id:
        special = any(self.constants[part] for part in parts)
        found = self.out.shared(
            "OpSpecConstantComposite" if special else "OpConstantComposite", self.type(type), *parts
        )
        self.constants[found] = special
        return found

    def spec(self, node: Spec) -> Id:
        found = self._values.get(node)
        if found is None:
            type, result = self.type(node.type), self.out.fresh(f"spec_{c_name(node.type)}_{node.id}")
            if node.type.kind == "b":
                self.out.declare("OpSpecConstantTrue" if node.default else "OpSpecConstantFalse", type, result=result)
            else:
                self.out.declare("OpSpecConstant", type, node.default, result=result)
            self.out.note("OpDecorate", result, "SpecId", node.id)
            found = self._values[node] = result
            self.constants[found] = True
            self.specs[node.id] = node
        return found
