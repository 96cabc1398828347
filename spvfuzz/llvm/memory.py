"""Addresses, loads and stores, for types that have a SPIR-V layout and for those that lack one."""

from collections.abc import Iterator, Sequence

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import MACHINE_WIDTHS, Type
from spvfuzz.spirv.module import Id


def _laid_out(type: Type) -> Type:
    if not type.has_spirv_layout:
        raise UnsupportedError(f"the memory layout of {type.name}")
    return type


def allocated_bytes(type: Type) -> int:
    """Of a scalar or vector, with its padding."""
    size = -(-type.width * type.count // 8)
    return 1 << (size - 1).bit_length() if type.kind == "vector" or size <= 8 else -(-size // 8) * 8


def room_for(out: Emitter, type: Type) -> Id:
    """The type of a variable that holds one `type`. Odd scalars and vectors get bytes to be loaded piece by piece."""
    if type.width and not type.is_machine:
        return out.builder.type("OpTypeArray", out.types.integer(8).id, out.word(allocated_bytes(type)).id)
    return _laid_out(type).id


def element_pointer(out: Emitter, type: Type, base: Value, indices: Sequence[Value]) -> Value:
    """`getelementptr`."""
    if any(index.type.kind != "int" for index in indices):
        raise UnsupportedError("getelementptr with a vector or i1 index")
    if all(out.numbers.get(index.id) == 0 for index in indices):
        return base
    reached = _laid_out(type)
    for index in indices[1:]:
        reached = reached.part(out.number(index) if reached.kind == "struct" else 0)
    base = out.pointing_to(base, type)
    if out.numbers.get(indices[0].id) == 0:
        return out.pointer_op("OpAccessChain", base.type, reached.id, base, *indices[1:])
    return out.pointer_op("OpPtrAccessChain", base.type, reached.id, base, *indices)


def _pieces(out: Emitter, pointer: Value, bits: int, align: int) -> Iterator[tuple[Value, int, Type, int]]:
    """Machine integers that cover just the bytes of a value: address, bit position, type and alignment of each."""
    at = 0
    end = -(-bits // 8) * 8
    while at < end:
        width = max(width for width in MACHINE_WIDTHS if at + width <= end)
        address = out.byte_offset(pointer, out.word(at // 8)) if at else pointer
        yield address, at, out.types.integer(width), 1 if at else align
        at += width


def _alignment(align: int) -> tuple[str | int, ...]:
    return ("Aligned", align) if align else ()


def load(out: Emitter, type: Type, pointer: Value, align: int = 0) -> Value:
    if type.is_machine or not type.width:
        return out.op("OpLoad", _laid_out(type), pointer, *_alignment(align))
    bits = type.width * type.count
    parts = [load(out, piece, address, least) for address, _, piece, least in _pieces(out, pointer, bits, align)]
    return out.bitcast(out.widen(out.join_bits(parts), bits), type)


def store(out: Emitter, pointer: Value, value: Value, align: int = 0) -> Value:
    type = value.type
    if type.is_machine or not type.width:
        _laid_out(type)
        return out.effect("OpStore", pointer, value, *_alignment(align))
    bits = type.width * type.count
    whole = out.bitcast(value, out.types.integer(bits))
    for address, at, piece, least in _pieces(out, pointer, bits, align):
        store(out, address, out.take_bits(whole, at, piece), least)
    return out.nothing
