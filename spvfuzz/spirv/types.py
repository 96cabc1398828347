"""A module's types with their memory layout: explicit where decorated, otherwise OpenCL C's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

MAX_NESTING = 100


@dataclass(frozen=True, eq=False)
class Type:
    id: Id
    kind: str  # bool, int, float, pointer, vector, matrix, array, struct, or opaque for all without a layout
    size: int = 0
    align: int = 1
    width: int = 0  # bits of a scalar or pointer, or of a vector's element
    signed: bool = False
    element: "Type | None" = None  # of a vector, matrix or array
    count: int = 1  # its elements; 0 for a runtime array
    stride: int = 0
    members: tuple["Type", ...] = ()
    offsets: tuple[int, ...] = ()
    storage: str = ""  # of a pointer
    pointee: Id = NO_ID  # an id, since a struct may point to itself

    @cached_property
    def scalar(self) -> "Type":
        """A vector's element; any other type itself."""
        return self.element if self.kind == "vector" and self.element else self

    @cached_property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct", "matrix")

    @cached_property
    def dtype(self) -> np.dtype:
        """How NumPy holds a component: integers are unsigned, and an aggregate is its bytes."""
        scalar = self.scalar
        if scalar.kind == "int" and scalar.width > 64:
            return np.dtype(object)
        if scalar.kind in ("int", "float"):
            return np.dtype(f"{'u' if scalar.kind == 'int' else 'f'}{scalar.size}")
        return np.dtype({"bool": "?", "pointer": "u8"}.get(scalar.kind, "u1"))

    def part(self, index: int) -> tuple["Type", int]:
        """The type and byte offset of a member or element."""
        if self.element is not None:
            return self.element, index * self.stride
        return self.members[index], self.offsets[index]


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align


class Types(dict[Id, Type]):
    """Types by id, laid out on first use. `length` gives the value of an array's length, if it is no plain constant."""

    def __init__(self, module: Module, length: Callable[[Id], int] | None = None) -> None:
        self._module = module
        self._length = length
        self._depth = 0
        self._members: dict[tuple[Id, int], dict[str, tuple]] = {}
        for inst in module.all("OpMemberDecorate"):
            self._members.setdefault(inst.args[:2], {})[inst.args[2]] = inst.args[3:]

    def __missing__(self, id: Id) -> Type:
        if self._depth > MAX_NESTING:
            raise UnsupportedError(f"types nested more than {MAX_NESTING} deep")
        self._depth += 1
        try:
            found = self[id] = self._lay_out(self._module.defs[id])
        finally:
            self._depth -= 1
        return found

    def _lay_out(self, inst: Inst) -> Type:
        id = inst.result
        decorations = self._module.decorations.get(id, {})
        stated_stride = decorations.get("ArrayStride", (0,))[0]
        match inst.op, inst.args:
            case "OpTypeBool", _:
                return Type(id, "bool", 1, 1, 1)
            case "OpTypeInt", (width, signedness):
                size = _power_of_two(-(-width // 8))
                return Type(id, "int", size, min(size, 8), width, bool(signedness))
            case "OpTypeFloat", (16 | 32 | 64 as width,):
                return Type(id, "float", width // 8, width // 8, width)
            case "OpTypePointer", (storage, pointee):
                bits = self._module.address_bits
                return Type(
                    id, "pointer", bits // 8, bits // 8, bits, stride=stated_stride, storage=storage, pointee=pointee
                )
            case "OpTypeVector", (element_id, count):
                element = self[element_id]
                size = element.size * _power_of_two(count)
                align = element.size if self._module.is_shader else size
                return Type(id, "vector", size, align, element.width, element.signed, element, count, element.size)
            case "OpTypeMatrix" | "OpTypeArray" | "OpTypeRuntimeArray", (element_id, *length):
                element = self[element_id]
                kind = "matrix" if inst.op == "OpTypeMatrix" else "array"
                count = 0 if not length else length[0] if kind == "matrix" else self._array_length(length[0])
                stride = stated_stride or element.size
                return Type(id, kind, stride * count, element.align, element=element, count=count, stride=stride)
            case "OpTypeEvent", _:  # a handle, which is only ever passed on
                size = self._module.address_bits // 8
                return Type(id, "int", size, size, 8 * size)
            case "OpTypeStruct", _:
                return self._struct(inst, packed="CPacked" in decorations)
            case "OpTypeFloat", _:
                raise UnsupportedError(f"OpTypeFloat {' '.join(map(str, inst.args))}")
        return Type(id, "opaque")

    def _array_length(self, id: Id) -> int:
        length = self._module.defs[id]
        if length.op == "OpConstant" or (length.op == "OpSpecConstant" and not self._length):
            return int(length.args[0])
        if not self._length:
            raise UnsupportedError(f"an array whose length is an {length.op}")
        return self._length(id)

    def _struct(self, inst: Inst, packed: bool) -> Type:
        members = tuple(self[member] for member in inst.args)
        offsets = []
        end = 0
        for index, member in enumerate(members):
            decorations = self._members.get((inst.result, index), {})
            if "MatrixStride" in decorations:
                matrix = member
                while matrix.kind == "array" and matrix.element:
                    matrix = matrix.element
                if "RowMajor" in decorations or decorations["MatrixStride"][0] != matrix.stride:
                    raise UnsupportedError("a matrix with a layout of its own")
            offsets.append(decorations.get("Offset", (end if packed else _round_up(end, member.align),))[0])
            end = max(end, offsets[-1] + member.size)
        align = 1 if packed else max((member.align for member in members), default=1)
        return Type(inst.result, "struct", _round_up(end, align), align, members=members, offsets=tuple(offsets))
