"""Passes that use what the reference saw: the value of each instruction, the branches taken, and the wrong outputs."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.edit.liveness import WRITES, origin, private_target
from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.oracle import interpret
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import is_wrong_result, resized
from spvfuzz.reduce.spirv.code import blocks_of, computed, jump, replaced
from spvfuzz.reduce.spirv.interface import Interface
from spvfuzz.reference.encoding import OBJECT_SHIFT
from spvfuzz.reference.options import Options
from spvfuzz.reference.outcome import Trace
from spvfuzz.reference.value import bits_dtype, tall
from spvfuzz.spirv.module import Id, Inst, Module

MOST_LANES = 8192  # the reference runs more than these in batches, and a trace is of one
_MOST_STEPS = 200_000
_MOST_GUESSES = 4
_MOST_PROBES = 100  # a kernel may have 255 parameters, and drivers allow 1024 bytes of them


@dataclass(frozen=True, eq=False)
class _Same:
    """Lets a cache tell cases apart by identity."""

    case: Case

    def __hash__(self) -> int:
        return id(self.case)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.case is self.case


@lru_cache(maxsize=1)
def _traced(key: _Same) -> Trace:
    case = key.case
    if len(case.launches) != 1 or math.prod(case.launches[0].global_size) > MOST_LANES:
        return Trace()
    assert isinstance(case.program, Module)
    try:
        outcome = interpret(case.program, case.launches[0], Options(trace=True, max_steps=_MOST_STEPS))
    except SpvfuzzError:
        return Trace()
    return outcome.trace if outcome.status == "ok" and outcome.trace else Trace()


def _trace(editor: Editor) -> Trace:
    """Empty where the reference cannot run the case. It is only a guide: every candidate is judged afresh."""
    return _traced(_Same(editor.case))


def _seen(trace: Trace, id: Id, lane: int | None = None) -> list[tuple[int, ...]]:
    """The bits of each execution of an instruction, in this lane or else in the first that ran it."""
    found = []
    for value, mask in trace.values.get(id, ()):
        row = int(np.argmax(mask)) if lane is None else lane
        if mask[row, 0] and value.data.size:
            found.append(tuple(value.data[row % len(value.data)].copy().view(bits_dtype(value.data)).tolist()))
    return found


def _is_numeric(editor: Editor, inst: Inst) -> bool:
    return editor.definition(inst.type).op in ("OpTypeInt", "OpTypeFloat", "OpTypeBool", "OpTypeVector")


def _as_value(editor: Editor, inst: Inst, bits: Sequence[int]) -> Patch | None:
    constant = editor.constant(inst.type, bits) if _is_numeric(editor, inst) else None
    return editor.substitute(inst, constant) if constant else None


def _outputs(editor: Editor) -> list[int]:
    """The positions of the stores that can be seen from outside."""

    def is_output(inst: Inst) -> bool:
        if inst.op == "OpExtInst":
            return str(inst.args[1]).startswith("vstore") and not _is_private(editor, inst.uses()[-1])
        return inst.op in WRITES and not private_target(inst, editor.defs) and not _is_private(editor, inst.args[0])

    return [at for at, inst in editor.code() if is_output(inst)]


def _is_private(editor: Editor, pointer: Id) -> bool:
    kind = editor.definition(editor.definition(pointer).type)
    return kind.op == "OpTypePointer" and kind.args[0] in ("Function", "Private", "Workgroup")


def _wrong_stores(editor: Editor, finding: Finding) -> Iterator[tuple[int, int]]:
    """Each store, with its lane, that wrote at or just before the first wrong element. The last store comes first."""
    if not finding.differences or editor.kernel is None:
        return
    difference = finding.differences[0][1]
    offset = difference.element * values.dtype(editor.case.launches[0].args[difference.arg].type).itemsize
    found = []
    for at in _outputs(editor):
        pointer = editor.insts[at].args[0]
        root = origin(pointer, editor.defs)
        if root in editor.kernel.params and editor.kernel.params.index(root) != difference.arg:
            continue
        if root and editor.module.decorations.get(root.result, {}).get("Binding", (difference.arg,)) != (
            difference.arg,
        ):
            continue
        for value, mask in _trace(editor).values.get(pointer, ()):
            gaps = offset - (tall(value.data, len(mask))[:, 0] % (1 << OBJECT_SHIFT)).astype(np.int64)
            # A lane that skipped the store mostly has its address too, and its fault may be that it did not skip.
            gaps = np.where(gaps >= 0, 2 * gaps + ~mask[:, 0], 1 << 62)
            found.append((int(gaps.min()), -at, int(gaps.argmin())))
    yield from dict.fromkeys((-at, lane) for gap, at, lane in sorted(found)[:_MOST_GUESSES] if gap < 1 << 62)


def _as_lane(editor: Editor, lane: int) -> list[Patch]:
    """The patches that give every read of a built-in the value that it had in this lane."""
    patches = []
    for inst in computed(editor):
        root = origin(inst.args[0], editor.defs) if inst.op == "OpLoad" else None
        if root and "BuiltIn" in editor.module.decorations.get(root.result, {}):
            patches.append(_as_value(editor, inst, (*_seen(_trace(editor), inst.result, lane), (0,))[0]))
    return [patch for patch in patches if patch]


def focus(problem: Problem[Case]) -> None:
    """Keep one work-item and one wrong output, with the slice that computes it."""
    editor, finding = Editor(problem.best), problem.evidence
    if not isinstance(finding, Finding) or (_is_single(editor) and len(_outputs(editor)) == 1):
        return
    outputs = _outputs(editor)

    def make(guess: tuple[int | None, int | None]) -> Case | None:
        store, lane = guess
        patches = [editor.delete(at) for at in outputs if store not in (None, at)]
        case = editor.apply(patches if lane is None else patches + _as_lane(editor, lane))
        return resized(case, (1,), (1,)) if case and lane is not None else case

    wrong = list(_wrong_stores(editor, finding))
    guesses = [*wrong, *((None, lane) for _, lane in wrong[:1]), *((store, None) for store, _ in wrong[:1])]
    problem.choose(guesses, make)


def taken(editor: Editor) -> Iterator[Patch]:
    """Keep only the branches that were taken."""
    trace = _trace(editor)
    for _, block, end in blocks_of(editor):
        targets = [label for label in block.successors() if (block.label, label) in trace.edges]
        if len(targets) == 1 and block.insts[-1].op != "OpBranch":
            yield jump(end, targets[0])


def steady(trace: Trace, id: Id) -> tuple[int, ...] | None:
    """The bits of a result that was the same in every lane and execution."""
    history = trace.values.get(id, ())
    if not history or id in trace.cut or len(seen := set(_seen(trace, id))) != 1:
        return None
    rows = (tall(value.data, len(mask))[mask[:, 0]] for value, mask in history if len(value.data) > 1)
    return seen.pop() if all((part == part[0]).all() for part in rows) else None


def for_wrong_results(run: Callable[[Problem[Case]], None]) -> Callable[[Problem[Case]], None]:
    """Other faults seldom depend on a value, and `zeros` and `cuts` serve them in fewer calls."""
    return lambda problem: (
        None if isinstance(problem.evidence, Finding) and not is_wrong_result(problem) else run(problem)
    )


def known_values(editor: Editor) -> Iterator[Patch]:
    """Replace instructions by the value that they had. In a loop, that is the value of the last round seen."""
    trace = _trace(editor)
    for inst in computed(editor) if trace.entered else ():
        seen = _seen(trace, inst.result)
        patch = _as_value(editor, inst, seen[-1]) if seen else _is_numeric(editor, inst) and replaced(editor, inst, 0)
        if patch:
            yield patch


def _checkable(editor: Editor) -> list[Inst]:
    """The kernel's instructions that ran and whose results are specified, in order."""
    trace = _trace(editor)
    return [
        inst
        for inst in computed(editor)[::-1]
        if _in_kernel(editor, inst) and inst.result in trace.values
        if all(value.cause is None or value.data.dtype.kind == "f" for value, _ in trace.values[inst.result])
    ]


def _keep_a_wrong_probe(problem: Problem[Case], editor: Editor, silence: list[Patch], probes: list[Patch]) -> bool:
    """Run all the probes at once, and keep the first that shows the fault alone too."""
    assert editor.kernel
    if len(probes) > 1:
        watched = editor.apply([*silence, *probes[:_MOST_PROBES]])
        seen = problem.ask(watched) if watched else None
        differing = {difference.arg for _, difference in seen.differences} if seen else set()
        numbered = enumerate(probes, len(editor.kernel.params))
        probes = [probe for number, probe in numbered if (probe.arguments[0].binding or number) in differing]
    return problem.choose(probes[:_MOST_GUESSES], lambda probe: editor.apply([*silence, probe]))


def first_wrong(problem: Problem[Case]) -> None:
    """Store every intermediate value in one run, and keep only the first that differs."""
    editor = Editor(problem.best)
    if not is_wrong_result(problem) or not _is_single(editor):
        return
    interface, outputs = Interface(editor), _outputs(editor)
    probes = {inst.result: probe for inst in _checkable(editor) if (probe := interface.output(inst))}
    silence = [editor.delete(at) for at in outputs]
    if _keep_a_wrong_probe(problem, editor, silence, list(probes.values())):
        return
    # Watching a value hides a fault that needs it to have one use. So walk back from the output while it stays wrong.
    stored = [id for at in outputs for id in editor.insts[at].uses()[1:]]
    frontier = list(stored)
    for id in frontier:  # grows as it is read
        if id not in probes or problem.attempt(editor.apply([*silence, probes[id]])) or id in stored:
            frontier += [operand for operand in editor.definition(id).uses() if operand not in frontier]


def isolate(problem: Problem[Case]) -> None:
    """Keep one instruction with the operands that it last had, and none of the control flow around it."""
    editor = Editor(problem.best)
    if not is_wrong_result(problem) or not _is_single(editor) or not editor.kernel or len(editor.kernel.blocks) < 2:
        return
    trace, interface, probes = _trace(editor), Interface(editor), []
    start, end = editor.position[editor.kernel.blocks[0].label], editor.span(editor.kernel)[-1]
    for inst in _checkable(editor):
        operands = {
            id: editor.constant(editor.defs[id].type, seen[-1])
            if (seen := _seen(trace, id)) and _is_numeric(editor, editor.defs[id])
            else None
            for id in inst.uses()
            if editor.position.get(id, 0) >= start
        }
        stored = interface.store(inst)
        if stored and all(operands.values()) and inst.op not in ("OpPhi", "OpLoad", "OpFunctionCall"):
            alone = inst.substitute({id: constant for id, constant in operands.items() if constant})
            probes.append(Patch(after={start: [alone, *stored[0]]}, arguments=(stored[1],)))
    emptied = Patch({**dict.fromkeys(range(start + 1, end), ()), start + 1: [Inst("OpReturn")]})
    _keep_a_wrong_probe(problem, editor, [emptied], probes)


def _is_single(editor: Editor) -> bool:
    return editor.kernel is not None and math.prod(editor.case.launches[0].global_size) == 1


def _in_kernel(editor: Editor, inst: Inst) -> bool:
    return editor.kernel is not None and editor.homes[editor.position[inst.result]][0] == editor.kernel.head.result


def cuts(problem: Problem[Case]) -> None:
    """From the outputs back, cut each value off from its past: make it a constant, or else an input."""
    editor = Editor(problem.best)
    trace = _trace(editor)
    if not trace.entered:
        return
    interface, patches = Interface(editor), []
    stored = {editor.insts[at].args[1] for at in _outputs(editor)}
    wrong = is_wrong_result(problem)
    for inst in computed(editor):
        seen = _seen(trace, inst.result)
        if seen and _is_numeric(editor, inst) and not (wrong and len(stored) == 1 and inst.result in stored):
            patches.append(_as_value(editor, inst, seen[-1]))
            patches.append(interface.input(inst, seen[-1]) if _in_kernel(editor, inst) else None)
    problem.search([patch for patch in patches if patch], editor.apply, singly=True)


def echoes(editor: Editor) -> Iterator[Patch]:
    """Replace a result by an earlier one that had the same value, which skips copies, phis and trips through memory."""
    trace = _trace(editor)
    first: dict[tuple[Id, tuple[int, ...]], list[Id]] = {}
    patches = []
    for inst in computed(editor)[::-1]:
        if (bits := steady(trace, inst.result)) is not None:
            at, same = editor.position[inst.result], first.setdefault((inst.type, bits), [])
            earlier = next((id for id in same[:_MOST_GUESSES] if editor.dominates(editor.position[id], at)), None)
            same.append(inst.result)
            patches += [editor.substitute(inst, earlier)] if earlier else []
    return reversed(patches)
