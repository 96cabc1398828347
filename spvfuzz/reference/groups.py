"""Barriers, and the instructions in which a work-group or a subgroup acts together."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.access import load, store
from spvfuzz.reference.floats import finish
from spvfuzz.reference.integers import limits, signed
from spvfuzz.reference.intervals import bound
from spvfuzz.reference.machine import CONVERGENT, Handler, Machine, handles
from spvfuzz.reference.pointers import advance
from spvfuzz.reference.value import UNSPECIFIED, Value, derive, mark, move, ones, shadowed, tall, unknown
from spvfuzz.spirv.module import Inst

WORKGROUP, SUBGROUP = 2, 3
_IDEMPOTENT = re.compile(r"(Min|Max|And|Or|All|Any|AllEqual|Broadcast|BroadcastFirst|Shuffle)$")
_ORDERS = (0x240, 0x100)  # the bits of the memory semantics for global and for local memory; 0x40 is Vulkan's buffers


def convergent(*opcodes: str) -> Callable[[Handler], Handler]:
    CONVERGENT.update(opcodes)
    return handles(*opcodes)


def teams(m: Machine, inst: Inst) -> np.ndarray:
    """For each lane, the number of the group that executes this instruction together."""
    scope = m.uniform(inst, inst.args[0])
    if scope not in (WORKGROUP, SUBGROUP):
        raise UnsupportedError(f"{inst.op} with the execution scope {scope}")
    if scope == WORKGROUP or not _same_for_any_subgroup(m, inst):
        m.shared.depends_on.add("local size" if scope == WORKGROUP else "subgroup size")
    return m.items.row if scope == WORKGROUP else m.items.subgroup


def _same_for_any_subgroup(m: Machine, inst: Inst) -> bool:
    """Whether whole work-groups ask for the extreme, the vote or the first of a value on which they agree."""
    if not _IDEMPOTENT.search(inst.op) or "ExclusiveScan" in inst.args or incomplete(m, m.items.row, m.mask).any():
        return False
    operand, *index = (m.regs[id] for id in inst.uses()[1:])
    row = m.items.row
    data = tall(operand.data, m.lanes)
    agreed = ((data == data[np.searchsorted(row, row)]) | ~m.mask).all() and not any(each.data.any() for each in index)
    m.shared.depends_on.add("local size")
    return bool(agreed)


def incomplete(m: Machine, team: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The lanes of `mask` whose team has live lanes outside it."""
    absent = np.bincount(team, (m.alive & ~mask)[:, 0]) > 0
    return mask & absent[team, None]


def _assemble(m: Machine, inst: Inst) -> np.ndarray:
    team = teams(m, inst)
    if m.count != m.lanes and "NonUniform" not in inst.op:
        m.fault(inst, incomplete(m, team, m.mask), "barrier divergence")
    return team


def _synchronise(m: Machine, semantics: int, whole_group: bool) -> None:
    for memory, clock in enumerate(m.clocks):
        if semantics & _ORDERS[memory] and whole_group:
            m.clocks[memory] = clock._replace(barriers=clock.barriers + m.mask[:, 0])
        elif semantics & _ORDERS[memory]:
            m.clocks[memory] = clock._replace(subgroup_barriers=clock.subgroup_barriers + m.mask[:, 0])


@convergent("OpControlBarrier")
def _barrier(m: Machine, inst: Inst) -> None:
    _assemble(m, inst)
    scope, memory_scope, semantics = (m.uniform(inst, id) for id in inst.args)
    if memory_scope <= SUBGROUP or memory_scope == 5:  # QueueFamily
        _synchronise(m, semantics | m.fenced, scope == WORKGROUP and memory_scope != SUBGROUP)
    m.fenced = 0


@handles("OpMemoryBarrier")
def _fence(m: Machine, inst: Inst) -> None:
    """GLSL writes a barrier on buffers as a fence, then a barrier."""
    if m.is_shader:
        m.fenced |= m.uniform(inst, inst.args[1])


class _Teams:
    """Active lanes as a matrix with a row for each team."""

    def __init__(self, m: Machine, inst: Inst, cluster: int = 0) -> None:
        team = _assemble(m, inst)
        self.first = np.searchsorted(team, team)
        self.place = np.arange(m.lanes) - self.first
        if cluster:
            team = np.cumsum(self.place % cluster == 0) - 1
            self.place = self.place % cluster
        self.team, self.mask, self.lanes = team, m.mask, m.lanes
        self.size = np.bincount(team)[team]

    def scan(self, data: np.ndarray, ufunc: np.ufunc, identity: Any, operation: str = "Reduce") -> np.ndarray:
        table = np.full((self.team[-1] + 1, self.place.max() + 2, data.shape[1]), identity, data.dtype)
        table[self.team, self.place + 1] = np.where(self.mask, data, table[0, 0])
        table = ufunc.accumulate(table, axis=1, dtype=data.dtype)
        return table[self.team, {"InclusiveScan": self.place + 1, "ExclusiveScan": self.place}.get(operation, -1)]

    def carry(self, data: np.ndarray, operand: Value, operation: str = "Reduce") -> Value:
        """A result that depends on the operand of every lane that went into it."""
        if operand.cause is None:
            return Value(data)
        cause = self.scan(unknown(operand)[0], np.maximum, 0, operation)
        return shadowed(data, cause if cause.shape == data.shape else cause.max(axis=1, keepdims=True), ones(data))

    def leader(self) -> np.ndarray:
        """Each team's first active lane."""
        return self.scan(np.arange(self.lanes)[:, None], np.minimum, self.lanes - 1)[:, 0]


_FOLDS: dict[str, np.ufunc] = {
    **dict.fromkeys(("IAdd", "FAdd"), np.add),
    **dict.fromkeys(("IMul", "FMul"), np.multiply),
    **dict.fromkeys(("SMin", "UMin"), np.minimum),
    **dict.fromkeys(("SMax", "UMax"), np.maximum),
    "FMin": np.fmin,
    "FMax": np.fmax,
    **{
        f"{kind}{name}": ufunc
        for kind in ("Bitwise", "Logical")
        for name, ufunc in (("And", np.bitwise_and), ("Or", np.bitwise_or), ("Xor", np.bitwise_xor))
    },
}
_UNIFORM_FOLDS = ("IAdd", "FAdd", "FMin", "UMin", "SMin", "FMax", "UMax", "SMax")


@convergent(*(f"OpGroup{name}" for name in _UNIFORM_FOLDS), *(f"OpGroupNonUniform{name}" for name in _FOLDS))
def _fold(m: Machine, inst: Inst) -> Value:
    name = inst.op.removeprefix("OpGroup").removeprefix("NonUniform")
    ufunc, operation, operand = _FOLDS[name], inst.args[1], m.regs[inst.args[2]]
    type = m.types[inst.type]
    group = _Teams(m, inst, m.uniform(inst, inst.args[3]) if operation == "ClusteredReduce" else 0)
    data = signed(operand.data, type.width) if name[0] == "S" else operand.data
    least, most = (-np.inf, np.inf) if name[0] == "F" else limits(type.width, name[0] == "S")
    identity = {"Min": most, "Max": least, "And": most, "Mul": 1}.get(name[-3:], 0)
    result = group.carry(group.scan(data, ufunc, identity, operation).view(type.dtype), operand, operation)
    if name[0] != "F":
        return result
    if name == "FAdd":  # in any order, only small whole numbers add up exactly
        whole = np.where(data == np.rint(data), abs(data), np.inf).astype(np.float64)
        unsure = ~(group.scan(whole, np.add, 0, operation) <= 2.0 ** np.finfo(data.dtype).nmant)
    else:
        ordinary = abs(data) == 1 if name == "FMul" else ~np.isnan(data)
        unsure = group.scan(~ordinary, np.bitwise_or, False, operation)
    doubted = finish(m, inst, data, (operand,))
    if doubted.cause is not None:
        unsure = unsure | group.scan(doubted.cause >= UNSPECIFIED, np.bitwise_or, False, operation)
    return mark(bound(result, result.data == 0, 0, m.site(inst)), unsure, UNSPECIFIED | m.site(inst))


@convergent("OpGroupAll", "OpGroupAny", "OpGroupNonUniformAll", "OpGroupNonUniformAny")
def _vote(m: Machine, inst: Inst) -> Value:
    group, operand, is_all = _Teams(m, inst), m.regs[inst.args[1]], inst.op.endswith("All")
    return group.carry(group.scan(operand.data, np.bitwise_and if is_all else np.bitwise_or, is_all), operand)


@convergent("OpGroupNonUniformAllEqual")
def _all_equal(m: Machine, inst: Inst) -> Value:
    group, operand = _Teams(m, inst), m.regs[inst.args[1]]
    data = tall(operand.data, m.lanes)
    same = (data == data[group.leader()]).all(axis=1, keepdims=True)
    return group.carry(group.scan(same, np.bitwise_and, True), operand)


@convergent("OpGroupNonUniformElect")
def _elect(m: Machine, inst: Inst) -> Value:
    return Value((_Teams(m, inst).leader() == np.arange(m.lanes))[:, None])


@convergent("OpGroupNonUniformBroadcastFirst")
def _broadcast_first(m: Machine, inst: Inst) -> Value:
    leader = _Teams(m, inst).leader()
    return move(lambda data: tall(data, m.lanes)[leader], m.regs[inst.args[1]])


_SOURCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "OpGroupBroadcast": lambda place, given: given,
    "OpGroupNonUniformBroadcast": lambda place, given: given,
    "OpGroupNonUniformShuffle": lambda place, given: given,
    "OpGroupNonUniformShuffleXor": np.bitwise_xor,
    "OpGroupNonUniformShuffleUp": np.subtract,
    "OpGroupNonUniformShuffleDown": np.add,
}


@convergent(*_SOURCES)
def _from_other_lane(m: Machine, inst: Inst) -> Value:
    group, index = _Teams(m, inst), m.regs[inst.args[2]]
    m.observe(inst, index, "the index of a work-item")
    given = np.minimum(index.data.astype(np.uint64), 1 << 20).astype(np.int64)
    outside: Any = False
    if given.shape[1] > 1:
        size = m.items.local_size[:, : given.shape[1]]
        outside = (given >= size).any(axis=1)
        given = (given * np.cumprod(size, axis=1) // size).sum(axis=1, keepdims=True)
    place = np.broadcast_to(_SOURCES[inst.op](group.place, given[:, 0]), m.lanes)
    if inst.op.endswith("Broadcast"):
        m.fault(inst, (place != place[group.leader()])[:, None], "a broadcast whose index is not uniform")
    outside = outside | (place < 0) | (place >= group.size)
    source = group.first + np.where(outside, 0, place)
    result = move(lambda data: tall(data, m.lanes)[source], m.regs[inst.args[1]])
    return m.undefined_where(inst, result, outside[:, None] | ~m.mask[source], "a read from an absent work-item")


@convergent("OpGroupNonUniformBallot")
def _ballot(m: Machine, inst: Inst) -> Value:
    group, operand = _Teams(m, inst), m.regs[inst.args[1]]
    place = group.place[:, None]
    bits = (operand.data & (place // 32 == np.arange(4))).astype(np.uint32) << (place % 32).astype(np.uint32)
    return group.carry(group.scan(bits, np.bitwise_or, 0), operand)


@convergent("OpGroupAsyncCopy")
def _async_copy(m: Machine, inst: Inst) -> Value:
    """The lanes share the elements out and copy them at once; `OpGroupWaitEvents` then orders like a barrier."""
    group = _Teams(m, inst)
    target, source, count, stride = (m.regs[id] for id in inst.args[1:5])
    m.observe(inst, derive(count.data, count, stride), "the size of a copy")
    to_local = m.type_of(inst.args[1]).storage == "Workgroup"
    type = m.types[m.type_of(inst.args[1]).pointee]
    saved = m.mask, m.count
    index = group.place[:, None].astype(np.uint64)
    while (mask := saved[0] & m.alive & (index < count.data)).any():
        m.mask, m.count = mask, int(mask.sum())
        strided = index * stride.data
        element = load(m, inst, advance(m, source, Value(strided if to_local else index), 64, type.size), type)
        store(m, inst, advance(m, target, Value(index if to_local else strided), 64, type.size), element, type)
        index = index + group.size[:, None].astype(np.uint64)
    m.mask, m.count = saved
    return m.regs[inst.args[5]]


@convergent("OpGroupWaitEvents")
def _wait(m: Machine, inst: Inst) -> None:
    _assemble(m, inst)
    _synchronise(m, sum(_ORDERS), True)
