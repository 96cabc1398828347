"""What a run of the reference gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Expected, Launch
from spvfuzz.reference.encoding import as_float, regroup
from spvfuzz.reference.value import ADDRESS, BOUNDED, Value, columns, has
from spvfuzz.spirv.module import Id

TRACED_EXECUTIONS = 8
_WIDEST_TOLERANCE = 8192  # ULPs; an element with a wider bound is written as unspecified


@dataclass
class Trace:
    """Of each instruction, its first results with the lanes that ran it. Lanes are rows, as in `Value`."""

    values: dict[Id, list[tuple[Value, np.ndarray]]] = field(default_factory=dict)
    cut: set[Id] = field(default_factory=set)  # ran more than TRACED_EXECUTIONS times
    edges: set[tuple[Id, Id]] = field(default_factory=set)
    entered: set[Id] = field(default_factory=set)  # labels


@dataclass(frozen=True)
class Outcome:
    status: Literal["ok", "undefined", "inconclusive", "unsupported"]
    reason: str = ""  # what happened, in general words
    place: str = ""  # the instruction, work-item and source line
    buffers: Mapping[int, Value] = field(default_factory=dict)  # one row of bytes for each buffer argument
    steps: int = 0
    undefined_lanes: np.ndarray | None = None  # with `keep_going`: a flag for each work-item, dimension 0 fastest
    trace: Trace | None = None
    some_orders: bool = False  # with `any_order`: atomics were contended, so another order might give other values
    equal_stores: bool = False  # work-items race to store one value, which only a `strict` run minds

    def explain(self) -> str:
        return f"{self.reason} ({self.place})" if self.place else self.reason

    def expected(self, launch: Launch) -> dict[int, Expected]:
        """The buffers that the kernel changed, or all if it changed none, as a case's header states them."""
        every = {index: _expected(raw, launch.args[index].type) for index, raw in self.buffers.items()}
        changed = {
            index: found
            for index, found in every.items()
            if found.data != launch.args[index].data or found.unspecified or found.ulps
        }
        return changed or every


def elements(raw: Value, dtype: np.dtype) -> Value:
    """A buffer's bytes as one row of numbers; bytes that do not fill the last are left out."""
    size = dtype.itemsize
    end = raw.data.shape[1] // size * size
    value = regroup(columns(raw, slice(end)), size, np.dtype(f"u{size}"))
    return as_float(value) if dtype.kind == "f" else value


def _expected(raw: Value, type: str) -> Expected:
    dtype = values.dtype(type)
    value = elements(raw, dtype)
    if value.cause is None:
        return Expected(type, raw.data.tobytes())
    bounded = has(value.cause, BOUNDED) & (value.bits <= _WIDEST_TOLERANCE if dtype.kind == "f" else False)
    ulps = max(1, int(value.bits[bounded].max())) if bounded.any() else 0
    unspecified = np.flatnonzero((value.cause >= ADDRESS) & ~bounded)
    return Expected(type, raw.data.tobytes(), ulps, unspecified=frozenset(unspecified.tolist()))
