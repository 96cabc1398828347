"""Evaluates one launch of a module."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Launch
from spvfuzz.cases.parameters import required_local_size
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.reference import instructions  # noqa: F401 (fills the table of handlers)
from spvfuzz.reference.control import by_value, call
from spvfuzz.reference.encoding import from_bytes, stored_size
from spvfuzz.reference.machine import Machine, Shared, StopError, zero
from spvfuzz.reference.memory import Object, pointer_to
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import Outcome, Trace
from spvfuzz.reference.pointers import make_buffer, make_private, make_shared
from spvfuzz.reference.races import WRITE, find_conflicts
from spvfuzz.reference.value import UNDEFINED, UNSPECIFIED, Value, mark, shadow
from spvfuzz.reference.workitems import WorkItems, group_count
from spvfuzz.spirv.module import Id, Inst, Module
from spvfuzz.spirv.names import spellings

_ORDERS = 3  # besides that of the lanes
BATCH_LANES = 8192
MAX_GROUP_SIZE = 1 << 16
_SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)


def evaluate(module: Module, launch: Launch, options: Options | None = None) -> Outcome:
    """The module must be valid. Raises InputError if the launch does not fit the kernel."""
    options = options or Options()
    if launch.kernel not in module.entry_points:
        raise InputError(f"there is no kernel named {launch.kernel[:60]!r}")
    entry = module.entry_points[launch.kernel].args[1]
    try:
        with np.errstate(all="ignore"):
            return _under_every_choice(Shared(module, launch, options, entry))
    except UnsupportedError as error:
        return Outcome("unsupported", str(error))
    except RecursionError:
        return Outcome("unsupported", "constants nested too deeply")


def _under_every_choice(first: Shared) -> Outcome:
    """What the launch leaves to the driver is tried in several ways, and what changes with it is unspecified."""
    launch, options = first.launch, first.options
    outcome = None
    for local_size in local_sizes(first.module, launch):
        items = math.prod(local_size)
        if items > MAX_GROUP_SIZE:
            raise UnsupportedError(f"a work-group of more than {MAX_GROUP_SIZE} work-items")
        largest = _SUBGROUP_SIZES[-1] if first.module.is_shader else items
        choices = [largest, local_size[0], *(size for size in _SUBGROUP_SIZES if size < items)]
        for subgroup_size in dict.fromkeys([options.subgroup_size] if options.subgroup_size else choices):
            shared, other = _settled(first, local_size, subgroup_size)
            for seed in range(_ORDERS if "order" in shared.depends_on else 0):
                if other.status == "ok":
                    other = _either(other, _settled(first, local_size, subgroup_size, seed)[1], launch)
            outcome = other if outcome is None else _either(outcome, other, launch)
            if outcome.status != "ok":
                return outcome
            if "subgroup size" not in shared.depends_on:
                break
        if not shared.depends_on & {"local size", "subgroup size"}:
            break
    assert outcome is not None
    return outcome


def local_sizes(module: Module, launch: Launch) -> list[tuple[int, ...]]:
    """The work-group size that is stated, or else some that a driver might pick."""
    if required := required_local_size(module, launch.kernel, launch.spec):
        return [
            required[: len(launch.global_size)] if math.prod(required[len(launch.global_size) :]) == 1 else required
        ]
    if launch.local_size:
        return [launch.local_size]

    def up_to(most: int) -> tuple[int, ...]:
        sizes = []
        for whole in launch.global_size:
            sizes.append(next(size for size in range(min(whole, most), 0, -1) if whole % size == 0))
            most //= sizes[-1]
        return tuple(sizes)

    return list(dict.fromkeys(map(up_to, (256, 1, 2, 8, 32, 64, 1024))))


def _either(a: Outcome, b: Outcome, launch: Launch) -> Outcome:
    if b.status != "ok":
        status = "inconclusive" if b.status == "undefined" else b.status
        return replace(b, status=status, reason=f"{b.reason}, if the driver picks other group sizes")
    buffers = {}
    for index, raw in a.buffers.items():
        other = b.buffers[index]
        differ = raw.data != other.data
        if raw.cause is not None or other.cause is not None:
            (cause, bits), (other_cause, other_bits) = shadow(raw), shadow(other)
            differ |= (cause >> 24 != other_cause >> 24) | (bits != other_bits)
        # Some size that was not tried may differ in the bytes next to these.
        size = math.gcd(differ.shape[1], max(4, values.dtype(launch.args[index].type).itemsize))
        buffers[index] = mark(raw, differ.reshape(1, -1, size).any(axis=2).repeat(size, axis=1), UNSPECIFIED)
    return replace(a, buffers=buffers, steps=max(a.steps, b.steps))


def _settled(
    template: Shared, local_size: tuple[int, ...], subgroup_size: int, seed: int | None = None
) -> tuple[Shared, Outcome]:
    """Run again for as long as the race log shows more atomics whose order is open."""
    contended: frozenset[int] = frozenset()
    unordered: frozenset[int] = frozenset()
    while True:
        shared = Shared(template.module, template.launch, template.options, template.entry, contended, unordered)
        shared.plans = template.plans
        shared.shuffle = None if seed is None else np.random.default_rng(seed)
        shared.trace = Trace() if shared.options.trace else None
        stop = None
        try:
            for groups in _batches(shared, local_size):
                launch = shared.launch
                _run(
                    Machine(
                        shared, WorkItems(launch.global_size, local_size, launch.offset or (), groups, subgroup_size)
                    )
                )
        except StopError as error:
            stop = error
        finished = stop is None
        stop = shared.first_stop or stop
        conflicts = [
            find_conflicts(target.log, shared.options.strict)
            for target in shared.retired
            if target.log and target.written
        ]
        contended = contended.union(*(found.contended for found in conflicts))
        unordered = unordered.union(*(found.unordered for found in conflicts))
        if shared.options.any_order and not unordered:
            shared.depends_on |= {"order"} if _any_result_used(shared.module, contended) else set()
        elif unordered != shared.unordered or _any_result_used(shared.module, contended - shared.contended):
            continue
        race = next((found.race for found in conflicts if found.race), None)
        if race and (stop is None or not shared.options.keep_going):
            who = "work-items {} and {}".format(*race.items)
            if contended:  # atomics may order the two, which only a memory model can tell
                stop = stop or StopError("inconclusive", "accesses that only atomics could order", race.insts[0], who)
            elif shared.options.origin is Origin.LLVM and "OpLoad" in (inst.op for inst in race.insts):
                stop = stop or StopError("inconclusive", "a racing load, which may be speculative", race.insts[0], who)
            else:
                stop = StopError("undefined", "data race", race.insts[0], who)
        equal_stores = any(found.equal_stores for found in conflicts)
        return shared, replace(_outcome(shared, stop, finished), equal_stores=equal_stores)


def _any_result_used(module: Module, sites: frozenset[int]) -> bool:
    if not sites:
        return False
    results = {inst.result for inst in module.insts if id(inst) in sites}
    return any(not results.isdisjoint(inst.args) and not results.isdisjoint(inst.uses()) for inst in module.insts)


def _batches(shared: Shared, local_size: tuple[int, ...]) -> Iterator[np.ndarray]:
    chosen = shared.options.groups
    groups = range(group_count(shared.launch.global_size, local_size)) if chosen is None else chosen
    step = max(1, BATCH_LANES // math.prod(local_size))
    for start in range(0, len(groups), step):
        yield np.array(groups[start : start + step], np.int64)


def _run(m: Machine) -> None:
    function = m.module.functions[m.shared.entry]
    args = m.shared.launch.args
    if not m.is_shader and (missing := [index for index in range(len(function.params)) if index not in args]):
        raise InputError(f"the launch gives no value for argument {missing[0]}")
    if not m.is_shader and len(args) > len(function.params):
        raise InputError(f"the launch gives {len(args)} arguments, but the kernel takes {len(function.params)}")
    before = set(m.memory.objects)
    call(m, function, [_argument(m, index, param) for index, param in enumerate(function.params)], function.head)
    for number in m.memory.objects.keys() - before:
        if m.memory.objects[number].storage in ("Function", "Private", "Input", "Workgroup"):
            m.memory.free(m.memory.objects[number])
    m.release()


def _argument(m: Machine, index: int, param: Inst) -> Value:
    arg, type = m.shared.launch.args[index], m.types[param.type]
    if type.kind == "opaque":
        raise UnsupportedError("an argument of an opaque type, such as an image")
    raw = Value(np.frombuffer(arg.data, np.uint8)[None])
    in_memory = type.kind == "pointer" and (by_value(m, param) or type.storage == "Function")
    if type.kind != "pointer" or in_memory:
        type = m.types[type.pointee] if in_memory else type
        if arg.kind != "value" or len(arg.data) != type.size:
            raise InputError(f"argument {index} must be a value of {type.size} bytes")
        value = from_bytes(Value(raw.data[:, : stored_size(type)]), type)
        return make_private(m, "Function", type, value) if in_memory else value
    if type.storage == "Workgroup" and arg.kind != "value":
        m.shared.depends_on.add("local size")
        unset = mark(Value(np.zeros((1, 1), np.uint8)), True, UNDEFINED | m.site(param, "an unset value"))
        return pointer_to(make_shared(m, "Workgroup", unset, max(len(arg.data), 1), 128))
    if arg.kind == "null":
        return zero(type)
    if arg.kind != "buffer":
        raise InputError(f"argument {index} must be a buffer")
    return make_buffer(m, index, type.storage)


def _outcome(shared: Shared, stop: StopError | None, finished: bool) -> Outcome:
    launch = shared.launch
    buffers = {}
    for index, arg in launch.args.items():
        if finished and arg.kind == "buffer":
            target = shared.buffers.get(index)
            raw = target.contents() if target else Value(np.frombuffer(arg.data, np.uint8)[None])
            buffers[index] = raw if shared.options.groups is None else mark(raw, ~_written(target, raw), UNSPECIFIED)
    lanes = None
    if shared.options.keep_going:
        lanes = np.zeros(math.prod(launch.global_size), bool)
        for dropped in shared.dropped:
            lanes[dropped] = True
    outcome = Outcome("ok", buffers=buffers, steps=shared.steps, undefined_lanes=lanes, trace=shared.trace)
    if stop is None:
        return replace(outcome, some_orders="order" in shared.depends_on)
    place = ", ".join(filter(None, [*(_place(shared.module, stop.inst) if stop.inst else ()), stop.who]))
    return replace(outcome, status=stop.status, reason=stop.reason, place=place)


def _written(target: Object | None, raw: Value) -> np.ndarray:
    """The bytes that plain stores of the chosen work-groups wrote. Atomics of other groups would change the rest."""
    written = np.zeros(raw.data.shape, bool)
    for access in (target and target.log) or ():
        if access.kind == WRITE:
            written[0, access.offsets[:, None] + np.arange(access.size)] = True
    return written


def _place(module: Module, inst: Inst) -> list[str]:
    names = spellings(module)
    operation = inst.args[1] if inst.op == "OpExtInst" else inst.op
    subject: Id | None = inst.result or next(iter(inst.uses()), None)
    text = (
        f"%{names[inst.result]} = {operation}"
        if inst.result
        else f"{operation} %{names[subject]}"
        if subject
        else operation
    )
    line = None
    for other in module.insts:
        if other is inst:
            return [text, f"line {line}"] if line else [text]
        if other.op in ("OpLine", "OpNoLine", "OpFunctionEnd"):
            line = other.args[1] if other.args else None
    return [text]
