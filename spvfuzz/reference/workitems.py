"""Which work-item each lane is, and the built-in variables that tell it so."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np


def _unravel(linear: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.stack(np.unravel_index(linear, tuple(size[::-1]))[::-1], axis=1)


def _linear(ids: np.ndarray, size: np.ndarray) -> np.ndarray:
    return ids[:, 0] + size[..., 0] * (ids[:, 1] + size[..., 1] * ids[:, 2])


def _three(numbers: Sequence[int], filler: int) -> np.ndarray:
    return np.array([*numbers, filler, filler, filler][:3], np.int64)


def group_count(global_size: Sequence[int], local_size: Sequence[int]) -> int:
    return math.prod(-(-whole // part) for whole, part in zip(global_size, local_size, strict=False))


class WorkItems:
    """The lanes of some whole work-groups, group after group. Groups at the far edges may be smaller."""

    def __init__(
        self,
        global_size: Sequence[int],
        local_size: Sequence[int],
        offset: Sequence[int],
        groups: np.ndarray,
        subgroup_size: int,
    ) -> None:
        self.dimensions = len(global_size)
        self.global_size, self.enqueued, self.offset = _three(global_size, 1), _three(local_size, 1), _three(offset, 0)
        self.groups = -(-self.global_size // self.enqueued)
        self.subgroup_size = subgroup_size
        each = int(self.enqueued.prod())
        row, place = np.divmod(np.arange(len(groups) * each), each)
        group_id = _unravel(groups, self.groups)[row]
        local_id = _unravel(place, self.enqueued)
        global_id = group_id * self.enqueued + local_id
        inside = (global_id < self.global_size).all(axis=1)
        self.group_id, self.local_id, self.global_id = group_id[inside], local_id[inside], global_id[inside]
        self.row = row[inside]  # each lane's work-group, counted within these lanes
        self.group = groups[self.row]  # and within the launch
        self.number = _linear(self.global_id, self.global_size)
        self.lanes = len(self.row)

    @cached_property
    def local_size(self) -> np.ndarray:
        return np.minimum(self.enqueued, self.global_size - self.group_id * self.enqueued)

    @cached_property
    def local_index(self) -> np.ndarray:
        return _linear(self.local_id, self.local_size)

    @cached_property
    def subgroup(self) -> np.ndarray:
        """Each lane's subgroup, counted within these lanes."""
        return np.cumsum(self.local_index % self.subgroup_size == 0) - 1

    def name(self, lane: int) -> str:
        ids = (self.global_id[lane] + self.offset)[: self.dimensions].tolist()
        return f"work-item {ids[0] if self.dimensions == 1 else tuple(ids)}"


Builtin = Callable[[WorkItems], np.ndarray]

LAUNCH_BUILTINS: dict[str, Builtin] = {
    "GlobalInvocationId": lambda w: w.global_id + w.offset,
    "GlobalLinearId": lambda w: w.number[:, None],
    "GlobalSize": lambda w: w.global_size[None],
    "GlobalOffset": lambda w: w.offset[None],
    "WorkDim": lambda w: np.array([[w.dimensions]]),
}
GROUP_BUILTINS: dict[str, Builtin] = {
    "LocalInvocationId": lambda w: w.local_id,
    "LocalInvocationIndex": lambda w: w.local_index[:, None],
    "WorkgroupId": lambda w: w.group_id,
    "WorkgroupSize": lambda w: w.local_size,
    "EnqueuedWorkgroupSize": lambda w: w.enqueued[None],
    "NumWorkgroups": lambda w: w.groups[None],
}
SUBGROUP_BUILTINS: dict[str, Builtin] = {
    "SubgroupLocalInvocationId": lambda w: w.local_index[:, None] % w.subgroup_size,
    "SubgroupId": lambda w: w.local_index[:, None] // w.subgroup_size,
    "SubgroupSize": lambda w: np.bincount(w.subgroup)[w.subgroup, None],
    "SubgroupMaxSize": lambda w: np.array([[w.subgroup_size]]),
    "NumSubgroups": lambda w: -(-w.local_size.prod(axis=1, keepdims=True) // w.subgroup_size),
    "NumEnqueuedSubgroups": lambda w: np.array([[-(-w.enqueued.prod() // w.subgroup_size)]]),
}
