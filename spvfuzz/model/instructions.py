"""The instructions that make events, and those that only move scalars about, which may be pointers or symbols."""

from collections.abc import Sequence
from typing import Any

from spvfuzz.errors import UnsupportedError
from spvfuzz.model import events
from spvfuzz.model.arithmetic import Scalars
from spvfuzz.model.budget import LimitError
from spvfuzz.model.events import MAX_EVENTS, SCOPES, Event, Location, Ordering
from spvfuzz.model.terms import Scalar, Symbol, Term
from spvfuzz.model.thread import Assumption, Run, handles
from spvfuzz.reference.atomics import FLAG, UPDATES
from spvfuzz.spirv.module import Inst
from spvfuzz.spirv.types import Type

_MAX_PLACES = 256  # that an unknown index is tried at
_PLAIN = Ordering("")


def _address(run: Run, pointer: Scalar, align: int) -> int:
    """An address that depends on an unknown index is taken to lie within its object."""
    program, base = run.program, pointer
    while isinstance(base, Term) and base.operation is program.logic.advance:
        base = base.args[0]
    places: Sequence[int] = ()
    if isinstance(base, int) and base != pointer:
        number = program.split(base)[0]
        sizes = [*(target.size for target in program.objects), *run.variables]
        start = number << program.shift
        places = range(start, start + sizes[number], align) if number < len(sizes) else ()
    return run.decide(pointer, places if len(places) <= _MAX_PLACES else ())


def _locate(run: Run, address: int, size: int) -> tuple[str, Location]:
    program = run.program
    number, offset = program.split(address)
    offset = offset % (1 << 32) if program.is_vulkan else offset  # clspv relies on offsets of 32 bits
    if number >= len(program.objects):
        if number >= len(program.objects) + len(run.variables):
            raise UnsupportedError("undefined behaviour: an access through a stray pointer")
        run.strayed |= not 0 <= offset <= run.variables[number - len(program.objects)] - size
        return "private", Location(number, 0, offset)
    target = program.objects[number]
    run.strayed |= not 0 <= offset <= target.size - size
    return target.space, Location(number, program.threads[run.thread].place[1] * (target.space == "local"), offset)


def _event(run: Run, ordering: Ordering, **details: Any) -> Event:
    if SCOPES.get(ordering.scope or 0) == "SG" and not run.program.knows_subgroups:
        raise UnsupportedError("the scope of a subgroup, whose size the launch does not give")
    if len(run.steps) > MAX_EVENTS:
        raise LimitError(f"an execution has more than {MAX_EVENTS} events")
    event = Event(run.thread, events.tags(run.program.dialect, ordering), **details)
    run.steps.append(event)
    return event


def _private_byte(run: Run, address: int) -> tuple[Scalar, int, int]:
    if address in run.private:
        return run.private[address]
    program = run.program
    number, offset = program.split(address)
    if number >= len(program.objects):
        return Symbol("input", 8), 0, 1
    target = program.objects[number]
    if not target.builtin:
        return program.initial(Location(number, run.thread * (target.space == "private"), offset), 1), 0, 1
    assert target.type is not None
    numbers, size = program.threads[run.thread].builtins.get(target.builtin), target.type.scalar.size
    if numbers is None:
        raise UnsupportedError(f"the built-in {target.builtin}")
    return [*numbers, 0][min(offset // size, len(numbers))], offset % size, size


def _read(run: Run, address: int, type: Type, ordering: Ordering = _PLAIN) -> Scalar:
    program, size = run.program, type.size
    space, location = _locate(run, address, size)
    if space == "sink":
        raise UnsupportedError("a read of the buffer of results")
    if space in ("global", "local"):
        program.claim(location, size)
        symbol = Symbol("read", type.width)
        _event(run, ordering._replace(kind="R", is_local=space == "local"), location=location, value=symbol)
        return symbol
    if space == "constant":
        return program.initial(location, size)
    if location.object >= len(program.objects) and not any(address + at in run.private for at in range(size)):
        _write(run, address, Symbol("input", type.width), size)
    cells = [_private_byte(run, address + at) for at in range(size)]
    if all(cell == (cells[0][0], at, size) for at, cell in enumerate(cells)):
        return cells[0][0]
    return program.logic.join(*(program.logic.bits(value, 8 * at, 8) for value, at, _ in cells))


def _write(run: Run, address: int, value: Scalar, size: int, ordering: Ordering = _PLAIN) -> None:
    space, location = _locate(run, address, size)
    if space == "constant":
        raise UnsupportedError("undefined behaviour: a write to constant memory")
    if space == "private":
        run.private.update({address + at: (value, at, size) for at in range(size)})
        return
    run.program.claim(location, size)
    run.effects += 1
    if space == "sink":
        run.results[location] = value
        return
    reads = (step for step in reversed(run.steps) if isinstance(step, Event))
    ordering = ordering._replace(kind="W", is_local=space == "local")
    _event(run, ordering, location=location, value=value, partner=next(reads) if ordering.is_update else None)


def _memory_operands(run: Run, operands: tuple[Any, ...]) -> Ordering:
    if not operands or "Pointer" not in operands[0]:
        return _PLAIN
    scope = run.constant(operands[1 + ("Aligned" in operands[0])], "a scope") if "MakePointer" in operands[0] else None
    return Ordering("", scope, is_non_private=True)


def _load_all(run: Run, address: int, type: Type, ordering: Ordering) -> Scalars:
    return tuple(_read(run, address + offset, leaf, ordering) for offset, leaf in run.program.arithmetic.layout(type))


def _store_all(run: Run, address: int, type: Type, value: Scalars, ordering: Ordering) -> None:
    for (offset, leaf), scalar in zip(run.program.arithmetic.layout(type), value, strict=True):
        _write(run, address + offset, scalar, leaf.size, ordering)


@handles("OpLoad")
def _load(run: Run, inst: Inst) -> Scalars:
    type = run.program.types[inst.type]
    return _load_all(run, _address(run, run[inst.args[0]][0], type.align), type, _memory_operands(run, inst.args[1:]))


@handles("OpStore")
def _store(run: Run, inst: Inst) -> None:
    type = run.type_of(inst.args[1])
    address = _address(run, run[inst.args[0]][0], type.align)
    _store_all(run, address, type, run[inst.args[1]], _memory_operands(run, inst.args[2:]))


@handles("OpCopyMemory")
def _copy(run: Run, inst: Inst) -> None:
    if any(isinstance(operand, str) and "Pointer" in operand for operand in inst.args):
        raise UnsupportedError("OpCopyMemory with operands of the Vulkan memory model")
    type = run.program.types[run.type_of(inst.args[0]).pointee]
    target, source = (_address(run, run[id][0], type.align) for id in inst.args[:2])
    _store_all(run, target, type, _load_all(run, source, type, _PLAIN), _PLAIN)


@handles("OpCopyMemorySized", "OpFill")
def _copy_sized(run: Run, inst: Inst) -> None:
    """Word by word: shared memory that is otherwise used in other sizes is refused."""
    size = run.constant(inst.args[2], "the size of a copy")
    if size % FLAG.size or size > 1 << 14:
        raise UnsupportedError(f"a copy of {size} bytes")
    target, source = _address(run, run[inst.args[0]][0], FLAG.size), run[inst.args[1]][0]
    start = 0 if inst.op == "OpFill" else _address(run, source, FLAG.size)
    for at in range(0, size, FLAG.size):
        word = run.program.logic.join(*[source] * FLAG.size) if inst.op == "OpFill" else _read(run, start + at, FLAG)
        _write(run, target + at, word, FLAG.size)


@handles("OpAtomicLoad", *UPDATES)
def _atomic(run: Run, inst: Inst) -> Scalars | None:
    program, compares = run.program, "Compare" in inst.op
    type = FLAG if "Flag" in inst.op else program.types[inst.type] if inst.type else run.type_of(inst.args[3])
    address = _address(run, run[inst.args[0]][0], type.size)
    scope, semantics = (run.constant(id, "a scope or an order") for id in inst.args[1:3])
    operands = [run[id][0] for id in inst.args[3 + compares :]]
    ordering = Ordering("", scope, semantics, is_update=bool(inst.type) and inst.op != "OpAtomicLoad")
    if not inst.type:
        _write(run, address, operands[0] if operands else 0, type.size, ordering)
        return None
    succeeds = ordering.is_update
    if compares:  # the order of the read depends on what it finds, so that is settled first
        key = ("compare", run.thread)
        succeeds = bool(run.decide(key))
        del run.known[key]
        ordering = ordering if succeeds else ordering._replace(semantics=run.constant(inst.args[3], "an order"))
    old = _read(run, address, type, ordering)
    if compares:
        run.steps.append(Assumption(program.logic.equal(old, operands[1]), int(succeeds)))
    if succeeds:
        replaces = "Exchange" in inst.op
        new = operands[0] if replaces else program.arithmetic.update(inst.op, type)(old, *operands)
        _write(run, address, new, type.size, ordering)
    return (program.logic.negate(program.logic.negate(old)) if "Flag" in inst.op else old,)


@handles("OpMemoryBarrier")
def _fence(run: Run, inst: Inst) -> None:
    scope, semantics = (run.constant(id, "a scope or an order") for id in inst.args)
    _event(run, Ordering("F", scope, semantics))


@handles("OpControlBarrier")
def _barrier(run: Run, inst: Inst) -> None:
    program = run.program
    execution, scope, semantics = (run.constant(id, "a scope or an order") for id in inst.args)
    depth = {"WG": 2, "SG": 3 * program.knows_subgroups}.get(SCOPES.get(execution, ""))
    if not depth:
        raise UnsupportedError("a barrier for anything but a work-group, or a subgroup of known size")
    place = program.threads[run.thread].place[:depth]
    party = tuple(at for at, thread in enumerate(program.threads) if thread.place[:depth] == place)
    site, party = program.labels.get(id(inst)) or (tuple(id(frame.inst) for frame in run.frames), party)
    rounds = tuple(each.number for frame in run.frames for each in frame.loops.values())
    run.effects += 1
    _event(run, Ordering("CBAR", scope, semantics), instance=(site, rounds, party), party=party)


@handles("OpVariable")
def _variable(run: Run, inst: Inst) -> Scalars:
    program = run.program
    type = program.types[program.types[inst.type].pointee]
    address = len(program.objects) + len(run.variables) << program.shift
    run.variables.append(type.size)
    if len(inst.args) > 1:
        _store_all(run, address, type, run[inst.args[1]], _PLAIN)
    return (address,)


@handles("OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain")
def _access_chain(run: Run, inst: Inst) -> Scalars:
    program, base = run.program, run.type_of(inst.args[0])
    if base.kind != "pointer":
        raise UnsupportedError("a vector of pointers")
    type, pointer, mask = program.types[base.pointee], run[inst.args[0]][0], (1 << base.width) - 1
    for at, id in enumerate(inst.args[1:]):
        index, sign = run[id][0], 1 << run.type_of(id).width - 1
        if at == 0 and "Ptr" in inst.op:
            stride = base.stride or type.size
        elif type.element:
            type, stride = type.element, type.stride
        else:
            (type, stride), index = type.part(run.constant(id, "a member's index")), 1
        pointer = pointer if index == 0 else program.logic.advance(pointer, index, sign, stride, mask)
    return (pointer,)


@handles("OpArrayLength")
def _array_length(run: Run, inst: Inst) -> Scalars:
    program = run.program
    array, offset = program.types[run.type_of(inst.args[0]).pointee].part(inst.args[1])
    return ((program.objects[program.split(run.constant(inst.args[0], "a buffer"))[0]].size - offset) // array.stride,)


@handles("OpCopyObject", "OpCopyLogical", "OpPtrCastToGeneric", "OpGenericCastToPtr", "OpExpectKHR", "OpFreeze")
def _same(run: Run, inst: Inst) -> Scalars:
    return run[inst.args[0]]


@handles("OpPoisonIf")
def _poison_if(run: Run, inst: Inst) -> Scalars:
    return run[inst.args[1]]  # poison may stand for this value, as for any other


@handles("OpLifetimeStart", "OpLifetimeStop", "OpAssumeTrueKHR")
def _hint(run: Run, inst: Inst) -> None:
    pass


@handles("OpUndef", "OpPoison")
def _undefined(run: Run, inst: Inst) -> Scalars:
    return run.program.unknown(run.program.types[inst.type])


@handles("OpBitcast", "OpConvertPtrToU", "OpConvertUToPtr")
def _cast(run: Run, inst: Inst) -> Scalars:
    source, type, logic = run.type_of(inst.args[0]), run.program.types[inst.type], run.program.logic
    value = run[inst.args[0]]
    if source.width == type.width:
        return value
    if inst.op != "OpBitcast":
        return tuple(logic.bits(scalar, 0, type.width) for scalar in value)
    return tuple(operation(*value) for operation in run.program.arithmetic.operations(inst))


@handles("OpCompositeConstruct")
def _construct(run: Run, inst: Inst) -> Scalars:
    return tuple(scalar for id in inst.args for scalar in run[id])


@handles("OpCompositeExtract")
def _extract(run: Run, inst: Inst) -> Scalars:
    return run[inst.args[0]][run.program.arithmetic.part(run.type_of(inst.args[0]), inst.args[1:])]


@handles("OpCompositeInsert")
def _insert(run: Run, inst: Inst) -> Scalars:
    whole, part = run[inst.args[1]], run.program.arithmetic.part(run.type_of(inst.args[1]), inst.args[2:])
    return whole[: part.start] + run[inst.args[0]] + whole[part.stop :]


@handles("OpVectorShuffle")
def _shuffle(run: Run, inst: Inst) -> Scalars:
    both, width = run[inst.args[0]] + run[inst.args[1]], run.program.types[inst.type].width
    return tuple(both[pick] if pick < len(both) else Symbol("input", width) for pick in inst.args[2:])


@handles("OpSelect")
def _select(run: Run, inst: Inst) -> Scalars:
    conditions, a, b = (run[id] for id in inst.args)
    if run.program.types[inst.type].kind == "pointer":
        return a if run.decide(conditions[0]) else b
    return tuple(map(run.program.logic.select, conditions * (len(a) // len(conditions)), a, b))
