"""Atomic instructions. Lanes take turns in order; what depends on that order is marked once the race log shows it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.access import reach, rows_of, spread
from spvfuzz.reference.encoding import from_bytes, to_bytes
from spvfuzz.reference.integers import signed
from spvfuzz.reference.machine import Machine, handles, zero
from spvfuzz.reference.races import ATOMIC_READ, UNORDERED
from spvfuzz.reference.value import UNSPECIFIED, Value, derive, mark, move, tall
from spvfuzz.spirv.module import NO_ID, Inst
from spvfuzz.spirv.types import Type


def _signed(pick: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: pick(signed(x, 8 * x.itemsize), signed(y, 8 * y.itemsize)).view(x.dtype)


def _second(old: np.ndarray, value: np.ndarray) -> np.ndarray:
    return value


# The new value from the old one and the operands, and the family within which order does not matter.
_UPDATES: dict[str, tuple[Callable[..., Any], str | None]] = {
    "OpAtomicIAdd": (np.add, "add"),
    "OpAtomicISub": (np.subtract, "add"),
    "OpAtomicIIncrement": (lambda old: old + 1, "add"),
    "OpAtomicIDecrement": (lambda old: old - 1, "add"),
    "OpAtomicUMin": (np.minimum, "umin"),
    "OpAtomicUMax": (np.maximum, "umax"),
    "OpAtomicSMin": (_signed(np.minimum), "smin"),
    "OpAtomicSMax": (_signed(np.maximum), "smax"),
    "OpAtomicAnd": (np.bitwise_and, "and"),
    "OpAtomicOr": (np.bitwise_or, "or"),
    "OpAtomicXor": (np.bitwise_xor, "xor"),
    "OpAtomicFlagTestAndSet": (np.ones_like, "set"),
    "OpAtomicFlagClear": (np.zeros_like, "clear"),
    "OpAtomicExchange": (_second, None),
    "OpAtomicStore": (_second, None),
    "OpAtomicCompareExchange": (lambda old, value, comparator: np.where(old == comparator, value, old), None),
}
_UPDATES["OpAtomicCompareExchangeWeak"] = _UPDATES["OpAtomicCompareExchange"]  # the specification gives it no freedom
_FAMILIES = [None, *sorted({family for _, family in _UPDATES.values() if family})]
_FLAG = Type(NO_ID, "int", 4, 4, 32)


@handles("OpAtomicLoad", *_UPDATES)
def _atomic(m: Machine, inst: Inst) -> Value | None:
    operands = [m.regs[id] for id in inst.args[4 if "Compare" in inst.op else 3 :]]
    type = _FLAG if "Flag" in inst.op else m.types[inst.type or m.defs[inst.args[3]].type]
    if type.kind not in ("int", "float"):
        raise UnsupportedError(f"{inst.op} on a {type.kind}")
    update, family = _UPDATES.get(inst.op, (None, None))
    kind = ATOMIC_READ if update is None else UNORDERED + _FAMILIES.index(family)
    result = None
    for target, lanes, (rows, columns) in reach(m, inst, m.regs[inst.args[0]], type.size, type.size, kind):
        count = len(m.everyone[lanes])
        if target.log is None:  # nobody else can see it, so all lanes go at once
            turns: list[Any] = [slice(None)]
        else:
            rows = np.broadcast_to(rows, (count, 1))
            turns = _turns(rows[:, 0] * target.size + columns[:, 0])
        olds = []
        for turn in turns:
            where = (rows, columns) if target.log is None else (rows[turn], columns[turn])
            old = from_bytes(target.read(where), type)
            olds.append(old)
            if update is not None:
                given = [rows_of(rows_of(operand, lanes), turn) for operand in operands]
                data = update(old.data, *[value.data for value in given])
                new = given[0] if update is _second else derive(data, *given, *[old] * ("Flag" not in inst.op))
                target.write(where, to_bytes(mark(new, id(inst) in m.shared.unordered, UNSPECIFIED), type))
        if len(turns) > 1:
            order = np.argsort(np.concatenate(turns))
            olds = [move(lambda *parts, order=order: np.concatenate(parts)[order], *olds)]
        result = spread(m, lanes, move(lambda data, count=count: tall(data, count), olds[0]), result)
    if not inst.result:
        return None
    result = mark(result or zero(type), id(inst) in m.shared.contended, UNSPECIFIED | m.site(inst))
    return derive(result.data != 0, result) if "Flag" in inst.op else result


def _turns(places: np.ndarray) -> list[np.ndarray]:
    """The lanes split into turns, so that no two in a turn touch the same place."""
    order = np.argsort(places, kind="stable")
    rank = np.empty(len(places), np.intp)
    rank[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    by_rank = np.argsort(rank, kind="stable")
    return np.split(by_rank, np.cumsum(np.bincount(rank))[:-1])
