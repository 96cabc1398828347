"""The types of the kernel tree, with their OpenCL layout.

Types and tree nodes are frozen msgspec structs: they behave as frozen dataclasses, and are built, compared and hashed
several times faster, which is most of what generating and printing do.
"""

from enum import StrEnum
from functools import cache, lru_cache
from typing import Literal

import msgspec
import numpy as np

Kind = Literal["b", "s", "u", "f"]  # boolean, signed, unsigned, float
by_type = lru_cache(maxsize=1 << 13)  # every case has new structs, so an unbounded cache would grow all night


class Space(StrEnum):
    """Where a variable lives, or a pointer points."""

    REGISTER = "register"  # private, and has no address: SPIR-V keeps it in SSA form
    PRIVATE = "private"
    STATIC = "static"  # Vulkan's Private: one copy a work-item, at module scope
    LOCAL = "local"
    GLOBAL = "global"
    CONSTANT = "constant"
    GENERIC = "generic"


class Type(msgspec.Struct, frozen=True, cache_hash=True):
    pass


class Void(Type, frozen=True):
    pass


class Num(Type, frozen=True):
    """A scalar or a vector. An integer of a width that OpenCL C has no name for is a `_BitInt`.

    A scalar boolean has 1 bit. A boolean vector has the width of the mask that stands for it in OpenCL C, which is that
    of the vectors it compares or selects.
    """

    kind: Kind
    bits: int
    count: int = 1

    @property
    def scalar(self) -> "Num":
        return BOOL if self.kind == "b" else Num(self.kind, self.bits)

    @property
    def mask(self) -> "Num":
        """The type of a comparison of two of these."""
        return BOOL if self.count == 1 else Num("b", self.bits, self.count)

    @property
    def is_int(self) -> bool:
        return self.kind in "su"

    @property
    def is_bit_int(self) -> bool:
        return self.kind in "su" and self.bits not in _INT_NAMES

    @property
    def least(self) -> int:
        return -(1 << self.bits - 1) if self.kind == "s" else 0

    @property
    def most(self) -> int:
        return (1 << self.bits - (self.kind == "s")) - 1

    def times(self, count: int) -> "Num":
        return Num(self.kind, self.bits, count)

    def as_kind(self, kind: Kind) -> "Num":
        return Num(kind, self.bits, self.count)


class Matrix(Type, frozen=True):
    column: Num
    count: int


class Array(Type, frozen=True):
    element: Type
    count: int


class Struct(Type, frozen=True):
    """A struct or a union. A union's members are of one size, have no padding, and the first is the most aligned."""

    name: str  # unique in a kernel
    members: tuple[Type, ...]
    packed: bool = False
    union: bool = False


class Pointer(Type, frozen=True):
    pointee: Type
    space: Space


VOID = Void()
BOOL = Num("b", 1)
UCHAR = Num("u", 8)
INT = Num("s", 32)
UINT = Num("u", 32)
HALF = Num("f", 16)
FLOAT = Num("f", 32)
DOUBLE = Num("f", 64)

_INT_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}


@cache
def c_name(type: Num) -> str:
    if type == BOOL:
        return "bool"
    if type.is_bit_int:
        return f"{'unsigned ' * (type.kind == 'u')}_BitInt({type.bits})"
    name = _FLOAT_NAMES[type.bits] if type.kind == "f" else "u" * (type.kind == "u") + _INT_NAMES[type.bits]
    return name if type.count == 1 else f"{name}{type.count}"


@by_type
def parts(type: Type) -> tuple[Type, ...]:
    """The types of the members, elements, columns or components; none for a scalar or a pointer."""
    if isinstance(type, Num):
        return (type.scalar,) * type.count if type.count > 1 else ()
    if isinstance(type, Struct):
        return type.members
    if isinstance(type, Array):
        return (type.element,) * type.count
    return (type.column,) * type.count if isinstance(type, Matrix) else ()


@by_type
def holds_pointer(type: Type) -> bool:
    return isinstance(type, Pointer) or any(map(holds_pointer, parts(type)))


@by_type
def alignment(type: Type) -> int:
    """In bytes, for a type that holds no pointer or boolean."""
    if isinstance(type, Num):
        return size(type)
    return 1 if isinstance(type, Struct) and type.packed else max(map(alignment, parts(type)))


@by_type
def size(type: Type) -> int:
    """In bytes, for a type that holds no pointer or boolean. A 3-vector takes the room of four."""
    if isinstance(type, Num):
        return type.bits // 8 * (4 if type.count == 3 else type.count)
    end = max(offset + size(part) for offset, part in zip(offsets(type), parts(type), strict=True))
    return end + -end % alignment(type)


@by_type
def offsets(type: Type) -> tuple[int, ...]:
    """Where each of the parts starts."""
    found, end = [], 0
    for part in parts(type):
        if isinstance(type, Struct) and type.union:
            end = 0
        elif not (isinstance(type, Struct) and type.packed):
            end += -end % alignment(part)
        found.append(end)
        end += size(part)
    return tuple(found)


def to_bits(type: Num, number: float) -> int:
    """The bit pattern of one component. An integer wraps, and a float is rounded."""
    if type.kind == "f":
        return int.from_bytes(np.array(number, f"<f{type.bits // 8}").tobytes(), "little")
    return int(number) & (1 if type.kind == "b" else (1 << type.bits) - 1)


def from_bits(type: Num, bits: int) -> float:
    """The number that one component's bit pattern stands for."""
    if type.kind == "f":
        return float(np.frombuffer(bits.to_bytes(type.bits // 8, "little"), f"<f{type.bits // 8}")[0])
    return bits - (1 << type.bits) if type.kind == "s" and bits > type.most else bits
