"""Data races and contended atomics, found in bulk from a log of the accesses to one shared object."""

import math
from typing import NamedTuple

import numpy as np

from spvfuzz.spirv.module import Inst

READ, WRITE, ATOMIC_READ = 0, 1, 2  # larger kinds are atomic writes; those of one kind commute with each other
UNORDERED = 3  # an atomic write that commutes with nothing


class Clock(NamedTuple):
    """For each lane: who it is, and how many barriers that order this kind of memory it has passed."""

    item: np.ndarray
    subgroup: np.ndarray
    group: np.ndarray
    barriers: np.ndarray
    subgroup_barriers: np.ndarray


class Access(NamedTuple):
    inst: Inst
    kind: int
    size: int
    offsets: np.ndarray  # of the lanes in `lanes`
    lanes: np.ndarray
    clock: Clock
    stored: np.ndarray | None  # the bytes of a plain write: a row for all lanes, or one for each of the machine's


class Race(NamedTuple):
    insts: tuple[Inst, Inst]
    items: tuple[int, int]


class Conflicts(NamedTuple):
    race: Race | None
    contended: set[int]  # by `id`, the atomic instructions whose result depends on the schedule
    unordered: set[int]  # those among them for which the final value does too
    equal_stores: bool = False  # a race was let by because all store one value


def find_conflicts(log: list[Access], strict: bool) -> Conflicts:
    """Unless `strict`, work-items that only store the same value to one place do not race: real kernels rely on it."""
    contended: set[int] = set()
    unordered: set[int] = set()
    if all(access.kind in (READ, ATOMIC_READ) for access in log):
        return Conflicts(None, contended, unordered)

    # Split every access into cells: the largest units that no access divides.
    offsets = np.concatenate([access.offsets for access in log])
    entry = np.repeat(np.arange(len(log)), [len(access.lanes) for access in log])
    combined = int(np.bitwise_or.reduce(offsets))
    unit = math.gcd(combined & -combined, *(access.size for access in log))
    spans = np.array([access.size // unit for access in log])[entry]
    source = np.repeat(np.arange(len(entry)), spans)
    cell = (offsets // unit)[source] + np.arange(len(source)) - (np.cumsum(spans) - spans)[source]
    entry = entry[source]
    kind = np.array([access.kind for access in log])[entry]

    def column(field: int) -> np.ndarray:
        return np.concatenate([access.clock[field][access.lanes] for access in log])[source]

    item = column(0)
    writes = (kind == WRITE) | (kind >= UNORDERED)
    owner = np.full(cell.max() + 1, -1)
    owner[cell[writes]] = item[writes]
    shared = np.zeros(len(owner), bool)
    shared[cell[(owner[cell] != item) & (owner[cell] >= 0)]] = True
    keep = shared[cell]
    if not keep.any():
        return Conflicts(None, contended, unordered)

    subgroup, group, barriers, subgroup_barriers = (column(field)[keep] for field in range(1, 5))
    cell, kind, item, entry, writes = cell[keep], kind[keep], item[keep], entry[keep], writes[keep]
    # Nothing orders two work-groups; only a barrier orders two subgroups; either kind of barrier orders two lanes.
    levels = [
        ((cell,), group),
        ((cell, group, barriers), subgroup),
        ((cell, subgroup, barriers, subgroup_barriers), item),
    ]
    race, equal_stores = None, False
    content = None if strict else _contents(log, unit)[keep]
    for keys, who in levels:
        slot = _slots(keys)
        plain_read, atomic_write = kind == READ, kind >= UNORDERED
        for first, second in ((kind == WRITE, np.ones(len(kind), bool)), (atomic_write, plain_read)):
            clash = _differ(slot, who, first | second) & _present(slot, first) & _present(slot, second)
            if content is not None:
                equal_stores |= bool(clash.any())
                clash &= _present(slot, kind != WRITE) | _differ(slot, content, kind == WRITE)
            if race is None and clash.any():
                here = slot == slot[clash.argmax()]
                for a in np.flatnonzero(here & first).tolist():
                    if len(others := np.flatnonzero(here & second & (who != who[a]))):
                        b = others[0]
                        race = Race((log[entry[a]].inst, log[entry[b]].inst), (int(item[a]), int(item[b])))
                        break
        atomic = kind >= ATOMIC_READ
        clash = atomic & _differ(slot, who, atomic) & _present(slot, atomic_write)
        mixed = _differ(slot, kind, atomic_write) | _present(slot, kind == UNORDERED)
        mixed &= clash & atomic_write & _differ(slot, who, atomic_write)
        contended.update(id(log[at].inst) for at in np.unique(entry[clash]))
        unordered.update(id(log[at].inst) for at in np.unique(entry[mixed]))
    return Conflicts(race, contended, unordered, equal_stores)


def _contents(log: list[Access], unit: int) -> np.ndarray:
    """For each cell of each access, a number that is the same where the same bytes are stored."""
    cells = []
    for access in log:
        stored = np.zeros((1, access.size), np.uint8) if access.stored is None else access.stored
        cells.append(stored[access.lanes % len(stored)].reshape(-1, unit))
    return np.unique(np.concatenate(cells).view(f"V{unit}")[:, 0], return_inverse=True)[1]


def _slots(keys: tuple[np.ndarray, ...]) -> np.ndarray:
    """A small number for each distinct combination of the keys."""
    slot = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        if key.any():
            slot = np.unique(slot * (int(key.max()) + 1) + key, return_inverse=True)[1]
    return slot


def _present(slot: np.ndarray, among: np.ndarray) -> np.ndarray:
    found = np.zeros(slot.max() + 1, bool)
    found[slot[among]] = True
    return found[slot]


def _differ(slot: np.ndarray, who: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether the chosen entries of each entry's slot hold two different values of `who`."""
    one = np.zeros(slot.max() + 1, who.dtype)
    one[slot[among]] = who[among]
    return _present(slot, among & (one[slot] != who))
