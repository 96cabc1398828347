"""Passes that use the values of a kernel tree. They see a value by storing it in an output of its own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from spvfuzz.cases import values as numbers
from spvfuzz.generate.cases import realise
from spvfuzz.judge.finding import Finding
from spvfuzz.kernel import tree
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.tree import Assign, Block, Expr, Kernel, Node, Slot
from spvfuzz.kernel.types import BOOL, UINT, Num, size
from spvfuzz.kernel.walk import Path, paths, prune, splice, transform, walk
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import is_wrong_result
from spvfuzz.reduce.tree.edits import Edit, applier, has_effect, sliced
from spvfuzz.reduce.tree.structure import is_output, only_items, repeats, values

_MOST_GUESSES = 3


class _Probe(NamedTuple):
    statement: Path
    path: Path
    value: Expr
    slot: Slot
    store: Assign


def _wrong_slots(kernel: Kernel, finding: object) -> list[tuple[Slot, int]]:
    """The outputs that differ, each with its work-item."""
    layout, found = Layout(kernel), []
    for _, difference in finding.differences if isinstance(finding, Finding) else ():
        name = layout.arguments[difference.arg].element
        found.append(layout.locate(difference.arg, difference.element * size(name.scalar)))
    return [place for place in dict.fromkeys(found) if place]


def _only_output(kernel: Kernel, slot: Slot | None) -> Kernel:
    def drop(node: Node) -> Node:
        if not isinstance(node, Block):
            return node
        return Block(tuple(s for s in node.stmts if not is_output(s) or tree.root(s.place) == slot))  # type: ignore[attr-defined]

    return transform(kernel, drop)


def wrong_part(kernel: Kernel, finding: object) -> tuple[Kernel, Kernel, int] | None:
    """Of the first wrong output: the body that writes it, the slice that computes it, and its work-item."""
    for slot, item in _wrong_slots(kernel, finding)[:1]:
        body = prune(replace(kernel, bodies=tuple(body for body in kernel.bodies if slot in walk(body))))
        return body, sliced(_only_output(body, slot)), item
    return None


def focus(problem: Problem[Kernel]) -> None:
    """Keep one work-item and one wrong output, with the slice that computes it."""
    if part := wrong_part(problem.best, problem.evidence):
        body, alone, item = part
        problem.choose([only_items(alone, [item]), only_items(body, [item]), alone, body], lambda made: made)


def _wrong_item(problem: Problem[Kernel]) -> int:
    return next((item for _, item in _wrong_slots(problem.best, problem.evidence)), 0)


def items(problem: Problem[Kernel]) -> None:
    """Keep one work-item: a wrong one, the first, or the one that halving them leads to."""
    if problem.attempt(only_items(problem.best, [_wrong_item(problem)])):
        return
    while (total := problem.best.grid.items) > 1:
        halves = (range(total // 2), range(total // 2, total))
        if not problem.choose([only_items(problem.best, list(half)) for half in halves], lambda kernel: kernel):
            return


def _is_storable(type: object) -> bool:
    return isinstance(type, Num) and type.kind != "b" and not type.is_bit_int


def _fresh_names(kernel: Kernel, stem: str) -> Iterator[str]:
    taken = {node.name for node in walk(kernel) if isinstance(node, Slot)}
    return (f"{stem}{number}" for number in range(1 << 30) if f"{stem}{number}" not in taken)


def _probes(kernel: Kernel) -> list[_Probe]:
    """One for each value that a statement of the bodies always computes, in the order of evaluation."""
    found, names = [], _fresh_names(kernel, "probe")
    for where, stmt in paths(replace(kernel, definitions=())):
        if not where or where[-1][0] != "stmts" or isinstance(stmt, Block | tree.Loop | tree.Graph):
            continue
        for path, value in reversed(list(values(stmt, where))):
            steps = {name for name, _ in path[len(where) :]}
            if steps & {"then", "otherwise", "arms"} or has_effect(value) or isinstance(value, tree.Const | tree.Zero):
                continue
            shown = value
            if value.type == BOOL:
                shown = tree.Conditional(UINT, value, tree.const(UINT, 1), tree.const(UINT, 0))
            if _is_storable(shown.type):
                slot = Slot(shown.type, next(names), "out")
                found.append(_Probe(where, path, value, slot, Assign(slot, shown)))
    return found


def _at(node: Node, path: Path) -> Node:
    for name, position in path:
        node = getattr(node, name) if position is None else getattr(node, name)[position]
    return node


def _watching(kernel: Kernel, probes: Sequence[_Probe]) -> Kernel:
    """The kernel with the probes as its only outputs."""
    stores: dict[Path, list[Node]] = {}
    for probe in probes:
        stores.setdefault(probe.statement, []).append(probe.store)
    silenced = {path for path, stmt in paths(kernel) if is_output(stmt)}
    for where in sorted({*stores, *silenced}, reverse=True):  # so that the positions left stay right
        kernel = splice(kernel, where, [*stores.get(where, ()), *(() if where in silenced else [_at(kernel, where)])])
    return kernel


def _observed(kernel: Kernel, probes: Sequence[_Probe], item: int) -> dict[str, tuple[int, ...]]:
    """The bits that each probe last held in this work-item."""
    watched = _watching(kernel, probes)
    if (generated := realise(watched)) is None:
        return {}
    layout, seen = Layout(watched), {}
    for probe in probes:
        type = probe.slot.type
        assert isinstance(type, Num)
        argument, first = layout.homes[probe.slot.name]
        raw = generated.outcome.buffers[argument.index].data[0, (first + item) * size(type) :][: size(type)]
        seen[probe.slot.name] = tuple(np.frombuffer(raw.tobytes(), f"u{type.bits // 8}")[: type.count].tolist())
    return seen


def first_wrong(problem: Problem[Kernel]) -> None:
    """Store every intermediate value in one run, and keep only the first that differs."""
    kernel = problem.best
    if not is_wrong_result(problem):
        return
    probes = [probe for probe in _probes(kernel) if not isinstance(probe.value, Slot)]
    if len(probes) < 2:
        return
    watched = prune(_watching(kernel, probes))
    wrong = {slot for slot, _ in _wrong_slots(watched, problem.ask(watched))}
    guesses = [probe for probe in probes if probe.slot in wrong][:_MOST_GUESSES]
    problem.choose(guesses, lambda probe: sliced(_watching(kernel, [probe])))


def cuts(problem: Problem[Kernel]) -> None:
    """From the outputs back, cut each value off from its past: make it a constant, or else an input."""
    kernel = problem.best
    probes = _probes(kernel)
    seen, names = _observed(kernel, probes, _wrong_item(problem)), _fresh_names(kernel, "given")
    stores = [path for path, stmt in paths(kernel) if is_output(stmt)]
    is_wrong = is_wrong_result(problem)
    edits, places = [], repeats(kernel)
    for probe in reversed(probes if seen else []):
        type, bits = probe.value.type, seen[probe.slot.name]
        assert isinstance(type, Num)
        if is_wrong and stores == [probe.path[:-1]] and probe.path[-1][0] == "value":
            continue  # a right value in place of the only output cannot be wrong
        alike = [path for path in places[probe.value] if path[: len(probe.statement)] == probe.statement]
        if probe.path != alike[0]:
            continue
        edits.append(Edit(probe.path, [tree.Const(type, bits)], alike=alike))
        if type != BOOL and not isinstance(probe.value, Slot):
            slot = Slot(type, next(names), "in")
            held = numbers.pack(numbers.type_name(f"u{type.bits // 8}", type.count), bits)
            edits.append(Edit(probe.path, [slot], {slot.name: held * kernel.grid.items}, alike))
    problem.search(edits, applier(kernel), singly=True)
