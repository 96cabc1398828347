"""Loads and stores through pointers that may differ in every lane, with all their checks."""

from collections.abc import Iterator

import numpy as np

from spvfuzz.reference.encoding import OBJECT_SHIFT, from_bytes, object_of, stored_size, to_bytes
from spvfuzz.reference.machine import Machine, StopError
from spvfuzz.reference.memory import WILD, Object, Pointer
from spvfuzz.reference.options import Origin
from spvfuzz.reference.races import READ, WRITE, Access
from spvfuzz.reference.value import PADDING, SITE, UNDEFINED, Value, choose, move, softened, tall
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

MAX_LOGGED = 1 << 24  # accesses to one object, counted lane by lane, that the race check holds


def reach(
    m: Machine, inst: Inst, pointer: Value, size: int, align: int, kind: int, stored: np.ndarray | None = None
) -> Iterator[tuple[Object, np.ndarray, np.ndarray]]:
    """For each object that active lanes access: the object, those lanes, and where in it each one's bytes start.

    For a constant that all read at one place, that place is given once.
    """
    if pointer.cause is not None:
        m.observe(inst, pointer, "an address")
    elif type(pointer) is Pointer and pointer.past_end is not None:
        m.fault(inst, pointer.past_end, "out-of-bounds access")
    for target, lanes, offsets in _resolve(m, inst, pointer.data[:, 0], m.active_lanes(), size, align):
        _check_object(m, inst, target, lanes, align, kind)
        starts = offsets.view(np.int64)
        if target.storage == "Workgroup":
            starts = starts + m.items.row[lanes] * target.size
        elif target.rows > 1:
            starts = starts + lanes * target.size
        elif not target.read_only:
            starts = tall(starts, len(lanes))
        if target.log is not None:
            target.written |= kind != READ
            target.logged += len(lanes)
            if target.logged <= MAX_LOGGED:
                target.log.append(
                    Access(inst, kind, size, starts, lanes, m.clocks[target.storage == "Workgroup"], stored)
                )
            elif target.written:
                raise StopError("inconclusive", "too many accesses to one object to check for races", inst)
        yield target, lanes, starts


def _resolve(
    m: Machine, inst: Inst, pointers: np.ndarray, lanes: np.ndarray, size: int, align: int
) -> Iterator[tuple[Object, np.ndarray, np.ndarray]]:
    """Nearly always all lanes are within the first one's object, which two reductions prove."""
    while len(lanes):
        addresses = pointers if len(pointers) in (1, len(lanes)) else pointers[lanes]
        number = int(addresses[0]) + (1 << OBJECT_SHIFT - 1) >> OBJECT_SHIFT
        target = m.memory.objects.get(number)
        offsets = addresses - (number << OBJECT_SHIFT) % (1 << 64)
        if target is not None:
            if len(offsets) == 1:
                furthest = low_bits = int(offsets[0])
            else:
                furthest, low_bits = int(np.maximum.reduce(offsets)), int(np.bitwise_or.reduce(offsets))
            if furthest + size <= target.size and not low_bits & align - 1:
                yield target, lanes, offsets
                return
        same = tall(object_of(addresses) == number % (1 << 64 - OBJECT_SHIFT), len(lanes))
        here, offsets, lanes = lanes[same], tall(offsets, len(lanes))[same], lanes[~same]
        if target is None:
            reasons = {0: "access through a null pointer", WILD: "out-of-bounds access"}
            m.fault(inst, m.only(here), reasons.get(number, "access through a dangling pointer"))
            continue
        outside, crooked = offsets >= max(target.size - size + 1, 0), offsets & align - 1 != 0
        m.fault(inst, m.only(here[outside]), "out-of-bounds access")
        m.fault(inst, m.only(here[crooked]), "misaligned access")
        if (fine := ~(outside | crooked)).any():
            yield target, here[fine], offsets[fine]


def _check_object(m: Machine, inst: Inst, target: Object, lanes: np.ndarray, align: int, kind: int) -> None:
    if target.held is not None:
        target.spill()
    if target.ended is not None and not (m.from_llvm and kind == READ):  # LLVM may speculate such a load
        m.fault(inst, m.only(lanes) & target.ended, "access through a dangling pointer")
    if target.read_only and kind != READ:
        m.fault(inst, m.only(lanes), "a store to constant memory")
    if align > target.align and m.options.origin is Origin.C:
        m.fault(inst, m.only(lanes), "misaligned access")


def spread(m: Machine, lanes: np.ndarray, part: Value, into: Value | None) -> Value:
    """The rows of some lanes as rows among all, laid over those that `into` has so far."""
    if into is None and len(part.data) in (1, m.lanes):
        return part

    def place(new: np.ndarray, old: np.ndarray | None = None) -> np.ndarray:
        result = np.zeros((m.lanes, new.shape[1]), new.dtype) if old is None else tall(old, m.lanes).copy()
        result[lanes] = new
        return result

    return move(place, part) if into is None else move(place, part, into)


def rows_of(value: Value, lanes: np.ndarray) -> Value:
    """`lanes` is in ascending order."""
    return value if len(value.data) in (1, len(lanes)) else move(lambda data: data.take(lanes, axis=0), value)


def load_bytes(m: Machine, inst: Inst, pointer: Value, size: int, align: int) -> Value:
    result = None
    for target, lanes, starts in reach(m, inst, pointer, size, align, READ) if size else ():
        result = spread(m, lanes, target.read(starts, size), result)
    return result or Value(np.zeros((1, size), np.uint8))


def store_bytes(m: Machine, inst: Inst, pointer: Value, raw: Value, align: int, is_copy: bool = False) -> None:
    """A copy of whole objects may carry unset bytes into a buffer; any other store of them is observed there."""
    size = raw.data.shape[1]
    for target, lanes, starts in reach(m, inst, pointer, size, align, WRITE, raw.data) if size else ():
        stored = raw
        if raw.cause is not None and target.is_buffer and not m.options.is_output:
            if is_copy:
                stored = Value(
                    raw.data, np.where(raw.cause >= UNDEFINED, raw.cause & SITE | PADDING, raw.cause), raw.bits
                )
            elif raw.cause.max() >= UNDEFINED:
                m.observe(inst, Value(raw.data, raw.cause * m.only(lanes), raw.bits), "a buffer", least=UNDEFINED)
        if not target.read_only:
            target.write(starts, rows_of(stored, lanes))


def _held(pointer: Value, type: Type) -> Object | None:
    """The object that keeps a value of this type whole, if that is where the pointer points."""
    target = getattr(pointer, "target", None)
    if target is None or target.held is None or target.ended is not None:
        return None
    return target if target.held_type is type or target.held_type.kind == type.kind == "pointer" else None


def load(m: Machine, inst: Inst, pointer: Value, type: Type, align: int | None = None) -> Value:
    if (target := _held(pointer, type)) and (value := target.held):
        return value if value.cause is None or m.active(value.cause != 0) else Value(value.data)
    return reinterpret(m, load_bytes(m, inst, pointer, stored_size(type), align or natural(m, type)), type)


def reinterpret(m: Machine, raw: Value, type: Type) -> Value:
    """Compilers move whole structs, padding and all, as integers."""
    packed = raw.cause is not None and m.options.is_output and not type.is_aggregate and type.scalar.kind == "int"
    return from_bytes(softened(raw, raw) if packed else raw, type)


def store(m: Machine, inst: Inst, pointer: Value, value: Value, type: Type, align: int | None = None) -> None:
    if (target := _held(pointer, type)) and target.held and not target.read_only:
        target.held = value if m.count == target.lanes else choose(m.mask, value, target.held)
    else:
        store_bytes(m, inst, pointer, to_bytes(value, type), align or natural(m, type), type.is_aggregate)


def natural(m: Machine, type: Type) -> int:
    """The alignment of an access that states none.

    Whether the member of a packed struct needs an `Aligned` is open, so a case must say it and a tool need not.
    """
    return 1 if m.is_shader or (m.has_packed_structs and m.options.is_output) else type.align
