"""Addresses, loads and stores."""

from collections.abc import Sequence

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import Type
from spvfuzz.spirv.module import Id, Inst

_DERIVES = ("OpAccessChain", "OpPtrAccessChain", "OpBitcast", "OpPtrCastToGeneric")
_ACCESSES = ("OpLoad", "OpCopyMemorySized", "OpFill", "OpLifetimeStart", "OpLifetimeStop", "OpExtInst")


def _laid_out(type: Type) -> Type:
    if not type.has_spirv_layout:
        raise UnsupportedError(f"the memory layout of {type.name}")
    return type


def stored_as(out: Emitter, type: Type) -> Type:
    """The type whose bytes in memory are those of `type`. A vector of odd elements is one integer of all their bits."""
    if type.kind == "vector" and not type.is_machine:
        return out.types.integer(type.width * type.count)
    return type if type.kind == "int" else _laid_out(type)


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


def escapes(variables: set[Id], code: Sequence[Inst]) -> bool:
    """Whether a pointer into one of these variables is used for anything but to access it."""
    pointers = set(variables)
    for inst in code:
        if inst.op in _DERIVES and inst.args[0] in pointers:
            pointers.add(inst.result)
    kept = (inst.uses()[inst.op == "OpStore" :] for inst in code if inst.op not in _DERIVES + _ACCESSES)
    return not all(map(pointers.isdisjoint, kept))


def _alignment(align: int) -> tuple[str | int, ...]:
    return ("Aligned", align) if align else ()


def load(out: Emitter, type: Type, pointer: Value, align: int = 0) -> Value:
    return out.bitcast(out.op("OpLoad", stored_as(out, type), pointer, *_alignment(align)), type)


def store(out: Emitter, pointer: Value, value: Value, align: int = 0) -> Value:
    return out.effect("OpStore", pointer, out.bitcast(value, stored_as(out, value.type)), *_alignment(align))
