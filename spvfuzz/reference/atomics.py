"""Atomic instructions. Lanes take turns in order; what depends on that order is marked once the race log shows it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.access import reach, rows_of, spread
from spvfuzz.reference.encoding import from_bytes, to_bytes
from spvfuzz.reference.integers import signed
from spvfuzz.reference.machine import Machine, handles, zero
from spvfuzz.reference.races import ATOMIC_READ, UNORDERED
from spvfuzz.reference.value import UNSPECIFIED, Value, derive, mark, tall
from spvfuzz.spirv.module import NO_ID, Inst
from spvfuzz.spirv.types import Type


def _signed(pick: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda x, y: pick(signed(x, 8 * x.itemsize), signed(y, 8 * y.itemsize)).view(x.dtype)


def _second(old: np.ndarray, value: np.ndarray) -> np.ndarray:
    return value


# The new value from the old one and the operands, and the family within which order does not matter.
UPDATES: dict[str, tuple[Callable[..., Any], str | None]] = {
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
UPDATES["OpAtomicCompareExchangeWeak"] = UPDATES["OpAtomicCompareExchange"]  # the specification gives it no freedom
_FAMILIES = [None, *sorted({family for _, family in UPDATES.values() if family})]
FLAG = Type(NO_ID, "int", 4, 4, 32)


@handles("OpAtomicLoad", *UPDATES)
def _atomic(m: Machine, inst: Inst) -> Value | None:
    operands = [m.regs[id] for id in inst.args[4 if "Compare" in inst.op else 3 :]]
    type = FLAG if "Flag" in inst.op else m.types[inst.type or m.defs[inst.args[3]].type]
    if type.kind not in ("int", "float"):
        raise UnsupportedError(f"{inst.op} on a {type.kind}")
    update, family = UPDATES.get(inst.op, (None, None))
    kind = ATOMIC_READ if update is None else UNORDERED + _FAMILIES.index(family)
    result = None
    for target, lanes, starts in reach(m, inst, m.regs[inst.args[0]], type.size, type.size, kind):
        old = from_bytes(target.read(starts, type.size), type)
        if update is not None and not target.read_only:
            given = [rows_of(operand, lanes) for operand in operands]
            queue = m.shared.shuffle.permutation(len(lanes)) if m.shared.shuffle else np.arange(len(lanes))
            rows = [tall(value.data, len(lanes)) for value in given]
            before, after, last = _in_turn(update, starts, queue, old.data, rows)
            inputs = given if update is _second else [] if "Flag" in inst.op else [old, *given]
            old, new = derive(before, old), derive(after, *inputs)
            if new.cause is not None and len(last) < len(lanes):  # what one lane spoils stays spoilt for the next
                worst = int(new.cause.max())
                old, new = mark(old, True, worst), mark(new, True, worst)
            new = mark(new, id(inst) in m.shared.unordered, UNSPECIFIED)
            target.write(starts[last], to_bytes(rows_of(new, last), type))
        result = spread(m, lanes, old, result)
    if not inst.result:
        return None
    result = mark(result or zero(type), id(inst) in m.shared.contended, UNSPECIFIED | m.site(inst))
    return derive(result.data != 0, result) if "Flag" in inst.op else result


def _in_turn(
    update: Callable[..., Any], places: np.ndarray, queue: np.ndarray, old: np.ndarray, operands: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What each lane finds and leaves when those at one place go one after another; and the last lane at each place."""
    order = np.lexsort((queue, places))
    rank = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    before, after = old.copy(), np.array(update(old, *operands))
    by_rank = np.argsort(rank, kind="stable")
    ends = np.cumsum(np.bincount(rank)).tolist()
    for start, end in pairwise(ends):
        turn = by_rank[start:end]
        lanes = order[turn]
        found = before[lanes] = after[order[turn - 1]]
        after[lanes] = update(found, *[operand[lanes] for operand in operands])
    return before, after, np.sort(order[np.append(rank[1:] == 0, True)])
