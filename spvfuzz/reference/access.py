"""Loads and stores through pointers that may differ in every lane, with all their checks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spvfuzz.reference.encoding import OBJECT_SHIFT, from_bytes, object_of, stored_size, to_bytes
from spvfuzz.reference.machine import Machine, StopError
from spvfuzz.reference.memory import WILD, Object, Pointer
from spvfuzz.reference.options import Origin
from spvfuzz.reference.races import READ, WRITE, Access
from spvfuzz.reference.value import PADDING, SITE, UNDEFINED, Value, choose, move, tall
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

MAX_LOGGED = 1 << 24  # accesses to one object, counted lane by lane, that the race check holds
_ALL = slice(None)


def reach(
    m: Machine, inst: Inst, pointer: Value, size: int, align: int, kind: int, stored: np.ndarray | None = None
) -> Iterator[tuple[Object, Any, tuple]]:
    """For each object that active lanes access: the object, those lanes, and the index of their bytes in it."""
    m.observe(inst, pointer, "an address")
    if type(pointer) is Pointer and pointer.past_end is not None:
        m.fault(inst, pointer.past_end, "out-of-bounds access")
    data = pointer.data
    mask = m.mask if m.alive is m.everyone else m.mask & m.alive
    while True:
        first = int(mask.argmax())
        if not mask[first, 0]:
            return
        number = int(data[first if len(data) > 1 else 0, 0]) + (1 << OBJECT_SHIFT - 1) >> OBJECT_SHIFT
        target = m.memory.objects.get(number)
        offsets = data - (number << OBJECT_SHIFT) % (1 << 64)
        if target is None or size > target.size:
            bad = True
        elif len(data) == 1:
            bad = (offset := int(offsets[0, 0])) > target.size - size or offset % align != 0
        else:
            bad = bool((((offsets > target.size - size) | (offsets & align - 1 != 0)) & mask).any())
        here = mask
        if bad:
            here = mask & (object_of(data) == number)
            mask = mask & ~here
            _refuse(m, inst, target, number, here, offsets, size, align)
            here = here & m.alive
        if target is not None and (not bad or here.any()):
            _check_object(m, inst, target, here, align, kind)
            yield _index(m, inst, target, here, offsets, size, kind, stored)
        if not bad:
            return


def _refuse(
    m: Machine,
    inst: Inst,
    target: Object | None,
    number: int,
    here: np.ndarray,
    offsets: np.ndarray,
    size: int,
    align: int,
) -> None:
    if target is None:
        reasons = {0: "access through a null pointer", WILD: "out-of-bounds access"}
        m.fault(inst, here, reasons.get(number, "access through a dangling pointer"))
    else:
        m.fault(inst, here & (size > target.size or offsets > target.size - size), "out-of-bounds access")
        m.fault(inst, here & (offsets & align - 1 != 0), "misaligned access")


def _check_object(m: Machine, inst: Inst, target: Object, here: np.ndarray, align: int, kind: int) -> None:
    if target.held is not None:
        target.spill()
    if target.ended is not None and not (m.from_llvm and kind == READ):  # LLVM may speculate such a load
        m.fault(inst, here & target.ended, "access through a dangling pointer")
    if target.read_only and kind != READ:
        m.fault(inst, here, "a store to constant memory")
    if align > target.align and m.options.origin is Origin.C:
        m.fault(inst, here, "misaligned access")


def _index(
    m: Machine, inst: Inst, target: Object, here: np.ndarray, offsets: np.ndarray, size: int, kind: int, stored: Any
) -> tuple[Object, Any, tuple]:
    everyone = here is m.mask and m.count == m.lanes
    lanes: Any = _ALL if everyone else np.flatnonzero(here)
    start = offsets.view(np.int64)
    if target.log is None:
        if len(start) == 1:
            return (
                target,
                lanes,
                (lanes if target.rows > 1 or not target.read_only else _ALL, slice(start[0, 0], start[0, 0] + size)),
            )
        rows = 0 if target.read_only and target.rows == 1 else np.flatnonzero(here)[:, None]
        return target, lanes, (rows, start[lanes] + np.arange(size))
    start = tall(start, m.lanes)[lanes]
    rows = m.items.row[lanes, None] if target.storage == "Workgroup" else 0
    target.written |= kind != READ
    target.logged += len(start)
    if target.logged <= MAX_LOGGED:
        flat = (start + rows * target.size)[:, 0]
        target.log.append(Access(inst, kind, size, flat, np.flatnonzero(here), m.clock(target.storage), stored))
    elif target.written:
        raise StopError("inconclusive", "too many accesses to one object to check for races", inst)
    return target, lanes, (rows, start + np.arange(size))


def spread(m: Machine, lanes: Any, part: Value, into: Value | None) -> Value:
    """The rows of some lanes as rows among all, laid over those that `into` has so far."""
    if lanes is _ALL or (into is None and len(part.data) == 1):
        return part

    def place(new: np.ndarray, old: np.ndarray | None = None) -> np.ndarray:
        result = np.zeros((m.lanes, new.shape[1]), new.dtype) if old is None else tall(old, m.lanes).copy()
        result[lanes] = new
        return result

    return move(place, part) if into is None else move(place, part, into)


def rows_of(value: Value, lanes: Any) -> Value:
    return value if lanes is _ALL or len(value.data) == 1 else move(lambda data: data[lanes], value)


def load_bytes(m: Machine, inst: Inst, pointer: Value, size: int, align: int) -> Value:
    result = None
    for target, lanes, where in reach(m, inst, pointer, size, align, READ):
        result = spread(m, lanes, target.read(where), result)
    return result or Value(np.zeros((1, size), np.uint8))


def store_bytes(m: Machine, inst: Inst, pointer: Value, raw: Value, align: int, is_copy: bool = False) -> None:
    """A copy of whole objects may carry unset bytes into a buffer; any other store of them is observed there."""
    for target, lanes, where in reach(m, inst, pointer, raw.data.shape[1], align, WRITE, raw.data):
        stored = raw
        if raw.cause is not None and target.is_buffer and not m.options.keep_undefined:
            if is_copy:
                stored = Value(
                    raw.data, np.where(raw.cause >= UNDEFINED, raw.cause & SITE | PADDING, raw.cause), raw.bits
                )
            else:
                here = np.zeros((m.lanes, 1), bool)
                here[lanes] = True
                m.observe(inst, Value(raw.data, raw.cause * here, raw.bits), "a buffer", least=UNDEFINED)
        target.write(where, rows_of(stored, lanes))


def _held(pointer: Value, type: Type) -> Object | None:
    """The object that keeps a value of this type whole, if that is where the pointer points."""
    target = getattr(pointer, "target", None)
    if target is None or target.held is None or target.ended is not None:
        return None
    return target if target.held_type is type or target.held_type.kind == type.kind == "pointer" else None


def load(m: Machine, inst: Inst, pointer: Value, type: Type, align: int | None = None) -> Value:
    if (target := _held(pointer, type)) and (value := target.held):
        return value if value.cause is None or m.active(value.cause != 0) else Value(value.data)
    return from_bytes(load_bytes(m, inst, pointer, stored_size(type), align or natural(m, type)), type)


def store(m: Machine, inst: Inst, pointer: Value, value: Value, type: Type, align: int | None = None) -> None:
    if (target := _held(pointer, type)) and target.held and not target.read_only:
        target.held = value if m.count == target.lanes else choose(m.mask, value, target.held)
    else:
        store_bytes(m, inst, pointer, to_bytes(value, type), align or natural(m, type), type.is_aggregate)


def natural(m: Machine, type: Type) -> int:
    """The alignment of an access that states none. Members of packed structs are reached without saying so."""
    return 1 if m.is_shader or m.has_packed_structs else type.align
