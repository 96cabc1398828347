"""Launches too large to interpret whole: a few work-groups are, and then those whose output is in dispute."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from spvfuzz.cases.case import Launch
from spvfuzz.reference.options import Options
from spvfuzz.reference.outcome import Outcome
from spvfuzz.reference.run import local_sizes
from spvfuzz.reference.workitems import group_count
from spvfuzz.spirv.module import Module

LARGE = 1 << 16  # work-items
_SAMPLED = 4
_DISPUTED = 8


def within_budget(
    module: Module, launch: Launch, options: Options, interpret: Callable[[Module, Launch, Options], Outcome]
) -> tuple[Launch, Options]:
    """The launch as it is if that is affordable; else with a fixed work-group size, and options that name a sample."""
    local_size = local_sizes(module, launch)[0]
    count = group_count(launch.global_size, local_size)
    groups = tuple(np.unique(np.linspace(0, count - 1, _SAMPLED).astype(np.int64)).tolist())
    fixed, sample = replace(launch, local_size=local_size), replace(options, groups=groups)
    cost = interpret(module, fixed, sample).steps * count / len(groups)
    return (launch, options) if cost < options.max_steps / 8 else (fixed, sample)


def disputed_groups(launch: Launch, answers: Iterable[Mapping[int, bytes]]) -> set[int]:
    """Work-groups that may have written bytes on which these answers differ.

    The guess is that a buffer is laid out as the work-items are. A wrong guess costs a verdict, never a false one,
    since only what the interpreted groups do write is compared.
    """
    assert launch.local_size is not None
    first: dict[int, bytes] = {}
    places: list[float] = []
    for answer in answers:
        for index, data in answer.items():
            if len(first.setdefault(index, data)) == len(data):
                differ = np.flatnonzero(np.frombuffer(first[index], np.uint8) != np.frombuffer(data, np.uint8))
                places += ((differ[:: max(1, len(differ) // _DISPUTED)] + 0.5) / len(data)).tolist()
    whole, part = np.array(launch.global_size[::-1]), np.array(launch.local_size[::-1])
    items = np.unravel_index((np.array(places) * whole.prod()).astype(np.int64), tuple(whole))
    groups = np.ravel_multi_index(
        tuple(ids // size for ids, size in zip(items, part, strict=True)), tuple(-(-whole // part))
    )
    return set(groups.tolist())
