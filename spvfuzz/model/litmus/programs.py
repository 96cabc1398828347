"""A test as a concurrent program for the checker: just as it is written, whether or not a device could run it."""

from dataclasses import replace

import numpy as np

from spvfuzz.cases.case import Arg, Launch
from spvfuzz.model import kernels
from spvfuzz.model.events import Location
from spvfuzz.model.litmus import to_spirv, tree
from spvfuzz.model.litmus.to_c import KERNEL
from spvfuzz.model.litmus.tree import Access, Barrier, Body, If, Kernel, Op, Test, Variable
from spvfuzz.model.program import Probe, Program

RESULTS = "_out"


def buffer(numbers: "np.typing.ArrayLike") -> Arg:
    return Arg("buffer", "int", np.asarray(numbers, "<i4").tobytes())


def element(name: str) -> tuple[str, int]:
    """Of `x` or `x[1]`."""
    variable, _, index = name.rstrip("]").partition("[")
    return variable, int(index or 0)


def reporting(test: Test, thread: int, slots: list[str], start: tree.Expr = 0) -> Body:
    """A thread's code with registers of its own, and then stores of those that have a slot among the results."""
    own = [(at, name.partition(":")[2]) for at, name in enumerate(slots) if name.startswith(f"{thread}:")]
    stores = [Access("store", RESULTS, value=f"p{thread}_{name}", index=plus(start, at)) for at, name in own]
    return (*tree.prefixed(test.threads[thread].body, f"p{thread}_"), *stores)


def plus(a: tree.Expr, b: tree.Expr) -> tree.Expr:
    return b if a == 0 else a if b == 0 else Op("+", (a, b))


def program(test: Test) -> Program:
    asked = list(dict.fromkeys([*test.observed, *(test.filter.names() if test.filter else ())]))
    slots = [name for name in asked if ":" in name]
    count, buffers = len(test.threads), (*test.variables, Variable(RESULTS, (0,) * len(slots)))
    body = tuple(If(Op("==", (Op("get_global_id"), at)), reporting(test, at, slots)) for at in range(count))
    module = to_spirv.module(Kernel(buffers, (), body, count))
    launch = Launch(KERNEL, (count,), (count,), {at: buffer(each.initial) for at, each in enumerate(buffers)})
    found = kernels.launched(module, launch, sinks=[len(test.variables)])
    found.dialect, found.knows_subgroups = "litmus", True
    places = [(thread.device, thread.group, 0) for thread in test.threads]
    found.threads = [replace(thread, place=place) for thread, place in zip(found.threads, places, strict=True)]
    numbers = {}
    for number, target in enumerate(found.objects):
        if target.argument is not None:
            variable = buffers[target.argument]
            numbers[variable.name], target.name = number, variable.name
            target.type = target.type if len(variable.initial) > 1 else None
            target.tags = frozenset([*map(str.upper, variable.spaces), *["NAL"] * (not variable.is_atomic)])
    for name in asked:
        where, index = (RESULTS, slots.index(name)) if ":" in name else element(name)
        found.probes[name] = Probe(Location(numbers[where], 0, 4 * index), 4)
    found.condition, found.filter, found.observed = test.condition, test.filter, test.observed or None
    barriers = (inst for inst in module.insts if inst.op == "OpControlBarrier")
    labels = [_labels(thread.body) for thread in test.threads]
    for thread, own in enumerate(labels):
        for label in own:
            party = tuple(at for at in range(count) if places[at] == places[thread] and label in labels[at])
            found.labels[id(next(barriers))] = label, party
    return found


def _labels(body: Body) -> list[str]:
    """A barrier without a label meets those that are as far into their threads."""
    barriers = (each for each in tree.walk(body) if isinstance(each, Barrier))
    return [each.label or str(at) for at, each in enumerate(barriers)]
