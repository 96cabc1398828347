"""Declares types and constants, with the capabilities that they need."""

from spvfuzz.kernel.layout import Argument
from spvfuzz.kernel.tree import Const, Dialect, Spec, Target, const
from spvfuzz.kernel.types import (
    HALF,
    UINT,
    Array,
    Matrix,
    Num,
    Pointer,
    Space,
    Struct,
    Type,
    c_name,
    offsets,
    parts,
    size,
)
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID, Id, Inst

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
# By width: the capability, its extension, and the version that took the extension in.
_NARROW_STORAGE = {
    8: ("StorageBuffer8BitAccess", "SPV_KHR_8bit_storage", (1, 5)),
    16: ("StorageBuffer16BitAccess", "SPV_KHR_16bit_storage", (1, 3)),
}


class Declarations:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.styles = target.styles
        self.vulkan = target.dialect is Dialect.VULKAN
        self.out = Builder(target.spirv)
        self.size_t = Num("u", 32 if self.vulkan else target.address_bits)
        self.constants: dict[Id, bool] = {}  # whether each depends on a specialization constant
        self.specs: dict[int, Spec] = {}
        self.imports: list[Inst] = []  # the declaration of a function, which goes before all definitions
        self._types: dict[Type, Id] = {}
        self._laid_out: dict[Type, Id] = {}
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
            declare = self.laid_out if self.vulkan and type.space is Space.GLOBAL else self.type
            return out.type("OpTypePointer", self.storage(type.space), declare(type.pointee))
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

    def laid_out(self, type: Type) -> Id:
        """The type as it stands in a Vulkan buffer, with OpenCL's offsets, which satisfy Vulkan's rules too."""
        if type in self._laid_out:
            return self._laid_out[type]
        out = self.out
        if isinstance(type, Num):
            result = self.type(type)
            if type.bits in _NARROW_STORAGE:
                capability, extension, since = _NARROW_STORAGE[type.bits]
                self.capability(capability)
                if self.target.spirv < since:
                    out.note("OpExtension", extension)
        elif isinstance(type, Array):
            result = out.declare("OpTypeArray", NO_ID, self.laid_out(type.element), self.word(type.count))
            out.note("OpDecorate", result, "ArrayStride", size(type.element))
        else:
            result = out.declare("OpTypeStruct", NO_ID, *map(self.laid_out, parts(type)))
            for position, offset in enumerate(offsets(type)):
                out.note("OpMemberDecorate", result, position, "Offset", offset)
        self._laid_out[type] = result
        return result

    def binding(self, argument: Argument, element: Type) -> Id:
        """A new variable for a Vulkan buffer."""
        out, storage = self.out, self.storage(Space.GLOBAL)
        array = out.type("OpTypeRuntimeArray", self.laid_out(element))
        block = out.declare("OpTypeStruct", NO_ID, array)
        pointer = out.type("OpTypePointer", storage, block)
        variable = out.declare("OpVariable", pointer, storage, result=out.fresh(argument.name))
        out.note("OpDecorate", array, "ArrayStride", size(element))
        out.note("OpDecorate", block, "Block" if storage == "StorageBuffer" else "BufferBlock")
        out.note("OpMemberDecorate", block, 0, "Offset", 0)
        out.note("OpDecorate", variable, "DescriptorSet", 0)
        out.note("OpDecorate", variable, "Binding", argument.index)
        if argument.role == "shared":
            out.note("OpMemberDecorate", block, 0, "Coherent")
        return variable

    def word(self, number: int) -> Id:
        return self.constant(Const(UINT, (number,)))

    def length(self, number: int) -> Id:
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

    def composite(self, type: Type, pieces: list[Id]) -> Id:
        special = any(self.constants[piece] for piece in pieces)
        found = self.out.shared(
            "OpSpecConstantComposite" if special else "OpConstantComposite", self.type(type), *pieces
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
