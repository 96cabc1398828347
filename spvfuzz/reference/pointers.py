"""Variables, access chains, and the instructions that load, store and copy."""

from typing import Any

import numpy as np

from spvfuzz.cases.case import descriptor
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.reference.access import load, load_bytes, natural, store, store_bytes
from spvfuzz.reference.encoding import OBJECT_SHIFT, object_of, stored_size, to_bytes
from spvfuzz.reference.integers import certain, signed, unsigned
from spvfuzz.reference.machine import Machine, handles, zero
from spvfuzz.reference.memory import WILD, Object, Pointer, pointer_to
from spvfuzz.reference.value import UNDEFINED, UNSPECIFIED, Value, choose, derive, mark, move
from spvfuzz.reference.workitems import GROUP_BUILTINS, LAUNCH_BUILTINS, SUBGROUP_BUILTINS
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

_FAR = 1 << OBJECT_SHIFT - 3  # bytes; no object is nearly this large
_PRIVATE = ("Function", "Private", "Input")


def make_private(m: Machine, storage: str, type: Type, value: Value, align: int = 0) -> Pointer:
    target = m.memory.allocate(storage, type.size, m.lanes, align or type.align, m.count)
    target.held, target.held_type = value, type
    if storage == "Function":
        m.locals.append(target)
    return pointer_to(target)


def make_shared(m: Machine, storage: str, raw: Value, size: int, align: int) -> Object:
    rows = int(m.items.row[-1]) + 1 if storage == "Workgroup" else 1
    target = m.memory.allocate(storage, size, rows, align, m.lanes)
    target.fill(raw)
    target.read_only = storage in ("UniformConstant", "PushConstant")
    if not target.read_only:
        target.log = []
        m.shared.retired.append(target)
    return target


def make_buffer(m: Machine, index: int, storage: str) -> Pointer:
    """The buffer of an argument or binding; every batch of work-groups sees the same."""
    if index not in m.shared.buffers:
        data = m.shared.launch.args[index].data
        # OpenCL aligns a buffer for its largest type, long16.
        target = make_shared(m, storage, Value(np.frombuffer(data, np.uint8)[None]), len(data), 128)
        target.is_buffer = True
        m.shared.buffers[index] = target
    return pointer_to(m.shared.buffers[index])


def _builtin(m: Machine, name: str, type: Type) -> Value:
    for table, depends_on in (
        (LAUNCH_BUILTINS, ""),
        (GROUP_BUILTINS, "local size"),
        (SUBGROUP_BUILTINS, "subgroup size"),
    ):
        if name in table:
            m.shared.depends_on.add(depends_on)
            compute = table["SubgroupMaxSize" if name == "SubgroupSize" and m.is_shader else name]
            return Value(compute(m.items).astype(type.dtype))
    raise UnsupportedError(f"the built-in {name}")


@handles("OpVariable")
def _variable(m: Machine, inst: Inst) -> Value:
    if inst.result in m.shared.variables:
        return m.shared.variables[inst.result]
    storage = inst.args[0]
    type = m.types[m.types[inst.type].pointee]
    decorations = m.decorations.get(inst.result, {})
    align = decorations.get("Alignment", (type.align,))[0]
    if "BuiltIn" in decorations:
        return make_private(m, "Input", type, _builtin(m, decorations["BuiltIn"][0], type))
    if "Binding" in decorations and storage in ("Uniform", "StorageBuffer"):
        binding = descriptor(decorations.get("DescriptorSet", (0,))[0], decorations["Binding"][0])
        if type.kind != "struct":
            raise UnsupportedError("a descriptor array")
        if binding not in m.shared.launch.args:
            raise InputError(f"the launch gives no buffer for binding {binding}")
        return make_buffer(m, binding, storage)
    if storage == "PushConstant":
        data = next((arg.data for arg in m.shared.launch.args.values() if arg.kind == "value"), None)
        if data is None:
            raise InputError("the launch gives no value for the push constants")
        return pointer_to(make_shared(m, storage, Value(np.frombuffer(data, np.uint8)[None]), len(data), 128))
    if storage not in (*_PRIVATE, "Workgroup", "CrossWorkgroup", "UniformConstant") or storage == "Input":
        raise UnsupportedError(f"a variable in the storage class {storage}")
    if "Import" in decorations.get("LinkageAttributes", ()):
        raise UnsupportedError("an imported variable")

    def initial() -> Value:
        if len(inst.args) > 1:
            return m.regs[inst.args[1]]
        return zero(type) if storage == "CrossWorkgroup" and m.from_llvm else m.unset(inst, type, "an unset value")

    if storage in _PRIVATE:
        return make_private(m, storage, type, initial(), align)
    # It has its address before its value, which may point back at it.
    target = make_shared(m, storage, Value(np.zeros((1, type.size), np.uint8)), type.size, align)
    pointer = m.globals[inst.result] = pointer_to(target)
    if storage != "Workgroup":
        m.shared.variables[inst.result] = pointer
    target.fill(to_bytes(initial(), type))
    return pointer


def advance(m: Machine, pointer: Value, index: Value, width: int, stride: int) -> Value:
    """The pointer moved by a signed number of elements."""
    number = signed(index.data, width)
    if len(number) == 1 and abs(step := int(number[0, 0]) * stride) < _FAR:
        if not step and index.cause is None:
            return pointer
        data = pointer.data + step % (1 << 64)
    else:
        wide = unsigned(number, pointer.data.dtype, 64)
        data = pointer.data + wide * stride
        if stride << width - 1 > _FAR and np.maximum.reduce(wide, axis=None) > _FAR // stride:
            far = (number > _FAR // stride) | (number < -(_FAR // stride))
            data = np.where(far & (object_of(pointer.data) != 0), WILD << OBJECT_SHIFT, data)
    return Value(data) if pointer.cause is None and index.cause is None else derive(data, pointer, index)


@handles("OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain")
def _access_chain(m: Machine, inst: Inst) -> Value:
    pointer = m.regs[inst.args[0]]
    base = m.type_of(inst.args[0]).scalar
    type = m.types[base.pointee]
    indexes = inst.args[1:]
    if "Ptr" in inst.op:
        pointer = advance(m, pointer, m.regs[indexes[0]], m.type_of(indexes[0]).width, base.stride or type.size)
        indexes = indexes[1:]
    past_end = None
    fixed = 0  # the bytes that constant indexes add
    for id in indexes:
        index = m.regs[id]
        known = int(index.data[0, 0]) if len(index.data) == 1 and index.cause is None else type.count
        if type.element is None or known < type.count:
            type, offset = type.part(known)
            fixed += offset
            continue
        pointer = advance(m, pointer, index, m.type_of(id).width, type.stride)
        # LLVM lets an index run on into the next row. A shader's pointers do not, whatever it was compiled from.
        if type.count and (m.is_shader or not m.from_llvm) and m.active(outside := index.data >= type.count):
            outside = outside & certain(index)
            # C may point just past an array, as long as nothing is accessed there.
            allowed = not (m.is_shader or m.options.strict) and index.data == type.count
            m.fault(inst, outside & np.logical_not(allowed), "an array index out of bounds")
            past_end = outside if past_end is None else past_end | outside
        type = type.element
    if fixed:
        pointer = Value(pointer.data + fixed, pointer.cause, pointer.bits)
    return pointer if past_end is None or pointer.cause is not None else Pointer(pointer.data, past_end=past_end)


def _alignments(operands: tuple[Any, ...]) -> list[int | None]:
    """The `Aligned` of each set of memory operands. It comes before any other parameter of its mask."""
    masks = [at for at, operand in enumerate(operands) if isinstance(operand, str)]
    return [operands[at + 1] if "Aligned" in operands[at] else None for at in masks] or [None]


@handles("OpLoad")
def _load(m: Machine, inst: Inst) -> Value:
    args = inst.args
    return load(m, inst, m.regs[args[0]], m.types[inst.type], _alignments(args[1:])[0] if len(args) > 1 else None)


@handles("OpStore")
def _store(m: Machine, inst: Inst) -> None:
    args = inst.args
    store(
        m,
        inst,
        m.regs[args[0]],
        m.regs[args[1]],
        m.type_of(args[1]),
        _alignments(args[2:])[0] if len(args) > 2 else None,
    )


@handles("OpCopyMemory")
def _copy(m: Machine, inst: Inst) -> None:
    type = m.types[m.type_of(inst.args[0]).pointee]
    aligns = [align or natural(m, type) for align in _alignments(inst.args[2:])]
    raw = load_bytes(m, inst, m.regs[inst.args[1]], stored_size(type), aligns[-1])
    store_bytes(m, inst, m.regs[inst.args[0]], raw, aligns[0], is_copy=True)


@handles("OpCopyMemorySized", "OpFill")
def _copy_sized(m: Machine, inst: Inst) -> None:
    target, source, sizes = (m.regs[id] for id in inst.args[:3])
    m.observe(inst, sizes, "the size of a copy")
    aligns = [align or 1 for align in _alignments(inst.args[3:])]
    saved = m.mask, m.count
    for size in np.unique(np.broadcast_to(sizes.data, m.mask.shape)[m.mask & m.alive]).tolist():
        m.mask = saved[0] & (sizes.data == size)
        m.count = int(m.mask.sum())
        if size > max((found.size for found in m.memory.objects.values()), default=0):
            m.fault(inst, True, "out-of-bounds access")
        elif size and inst.op == "OpFill":
            store_bytes(
                m, inst, target, move(lambda byte, size=size: byte.repeat(size, axis=1), source), 1, is_copy=True
            )
        elif size:
            store_bytes(m, inst, target, load_bytes(m, inst, source, size, aligns[-1]), aligns[0], is_copy=True)
    m.mask, m.count = saved


@handles("OpLifetimeStart", "OpLifetimeStop")
def _lifetime(m: Machine, inst: Inst) -> None:
    pointer = m.regs[inst.args[0]]
    number, offset = divmod(int(pointer.data[0, 0]), 1 << OBJECT_SHIFT)
    target = m.memory.objects.get(number)
    if (
        len(pointer.data) > 1
        or offset
        or target is None
        or target.storage != "Function"
        or 0 < inst.args[1] < target.size
    ):
        return
    ended = m.mask if inst.op == "OpLifetimeStop" else ~m.everyone
    ended = ended if target.ended is None else np.where(m.mask, ended, target.ended)
    target.ended = ended if ended.any() else None
    if inst.op == "OpLifetimeStop":
        return
    if target.held is not None and target.held_type is not None:
        unset = m.unset(inst, target.held_type, "an unset value")
        target.held = unset if m.count == target.lanes else choose(m.mask, unset, target.held)
    elif target.size:
        raw = mark(Value(np.zeros((1, target.size), np.uint8)), True, UNDEFINED | m.site(inst, "an unset value"))
        target.write(m.active_lanes() * target.size, raw)


@handles("OpArrayLength")
def _array_length(m: Machine, inst: Inst) -> Value:
    array, offset = m.types[m.type_of(inst.args[0]).pointee].part(inst.args[1])
    sizes = _of_objects(m, m.regs[inst.args[0]], lambda target: target.size if target else 0)
    return Value((np.maximum(sizes - offset, 0) // array.stride).astype(m.types[inst.type].dtype))


def _of_objects(m: Machine, pointer: Value, fact: Any) -> np.ndarray:
    numbers, inverse = np.unique(object_of(pointer.data), return_inverse=True)
    return np.array([fact(m.memory.objects.get(number)) for number in numbers.tolist()])[inverse].reshape(-1, 1)


@handles("OpGenericCastToPtrExplicit")
def _cast_if_in(m: Machine, inst: Inst) -> Value:
    pointer = m.regs[inst.args[0]]
    inside = _of_objects(m, pointer, lambda target: target is not None and target.storage == inst.args[1])
    return derive(pointer.data * inside, pointer)


@handles("OpGenericPtrMemSemantics")
def _memory_semantics(m: Machine, inst: Inst) -> Value:
    """Implementations differ in which fences they name, and any that is enough will do."""
    return mark(zero(m.types[inst.type]), True, UNSPECIFIED | m.site(inst))


@handles("OpPtrDiff")
def _pointer_difference(m: Machine, inst: Inst) -> Value:
    a, b = m.regs[inst.args[0]], m.regs[inst.args[1]]
    type, base = m.types[inst.type], m.type_of(inst.args[0])
    m.fault(inst, (object_of(a.data) != object_of(b.data)) & certain(a, b), "the difference of pointers to two objects")
    m.fault(inst, (object_of(a.data) == 0) & certain(a, b), "the difference of null pointers")
    elements = (a.data - b.data).view(np.int64) // (base.stride or m.types[base.pointee].size)
    return derive(unsigned(elements, type.dtype, type.width), a, b)


@handles("OpSizeOf")
def _size_of(m: Machine, inst: Inst) -> Value:
    return Value(np.array([[m.types[m.type_of(inst.args[0]).pointee].size]], m.types[inst.type].dtype))
