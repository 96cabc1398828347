"""Has Dartagnan and the built-in checker answer the same questions under the same model.

Beside a case's own condition and its races, Dartagnan is asked whether each outcome of ours exists, and whether there
is no other. The questions on one property go in one batch, since starting Java costs as much as twenty of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spvfuzz.cases import dartagnan as headers
from spvfuzz.cases.case import Case, Launch
from spvfuzz.cases.parameters import parameters
from spvfuzz.errors import UnsupportedError
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.stage import Point, Stage
from spvfuzz.model import cat, kernels
from spvfuzz.model.check import Answer, Execution, check
from spvfuzz.model.conditions import Condition, Formula
from spvfuzz.model.litmus import programs, to_c
from spvfuzz.model.litmus.tree import Access, Test
from spvfuzz.model.program import Program
from spvfuzz.model.witness import Witness
from spvfuzz.spirv import text as assembly
from spvfuzz.spirv.module import Module
from spvfuzz.spirv.names import spellings
from spvfuzz.tools.base import Limits
from spvfuzz.tools.dartagnan import BOUND, Batch, Dartagnan, Property

_MOST_OUTCOMES = 16  # that are asked for one by one
_MOST_ELEMENTS = 64
_LACKING = ("OpTypeFloat", "OpSwitch", "OpAtomicUM", "OpCopyMemory", "OpLifetime", "OpGroup")
_load = lru_cache(maxsize=4)(cat.load)


@dataclass(frozen=True)
class Exhibit:
    """A case in a form that both checkers read."""

    program: Program
    suffix: str
    text: Callable[[Condition | None], str]  # the case with another condition


def of_test(test: Test) -> Exhibit:
    """Raises UnsupportedError where Dartagnan is known to read the test in another way."""
    comparisons = [each for each in test.statements() if isinstance(each, Access) and each.op == "compare"]
    on_failure = {"release": "relaxed", "acq_rel": "acquire"}
    if any(each.failure != on_failure.get(str(each.order), each.order) for each in comparisons):
        raise UnsupportedError("Dartagnan gives a comparison that fails the order of one that succeeds")
    if len({each.expected for each in comparisons}) < len(comparisons):
        raise UnsupportedError("Dartagnan takes the accesses to an expected value as atomic")
    return Exhibit(
        programs.program(test), ".litmus", lambda condition: to_c.litmus(replace(test, condition=condition, shown=()))
    )


def of_module(module: Module, launch: Launch) -> Exhibit:
    """Raises UnsupportedError unless the kernel keeps to what Dartagnan has, with buffers of ints for arguments."""
    for inst in module.insts:
        if inst.op.startswith(_LACKING):
            raise UnsupportedError(f"Dartagnan has no {inst.op}")
        if inst.op == "OpTypePointer" and inst.args[0] == "Workgroup" and not module.is_shader:
            raise UnsupportedError("Dartagnan's barriers do not order the local memory of an OpenCL module")
    if (
        len(module.entry_points) > 1
        or len(launch.global_size) > 1
        or not launch.local_size
        or launch.offset
        or launch.spec
    ):
        raise UnsupportedError("Dartagnan's header cannot state this launch")
    names, lines, probes = spellings(module), [], []
    for index, parameter in parameters(module, launch.kernel).items():
        type, data = parameter.type, launch.args[index].data
        wrapped = bool(type and parameter.is_binding and len(type.members) == 1)
        type = type.members[0].element if type and wrapped else type
        if (
            parameter.kind != "buffer"
            or (type and (type.kind, type.width) != ("int", 32))
            or len(data) > 4 * _MOST_ELEMENTS
        ):
            raise UnsupportedError("Dartagnan is given only short buffers of ints")
        numbers = "{" + ", ".join(map(str, np.frombuffer(data, "<i4", len(data) // 4))) + "}"
        lines.append(f"; @Input: %{names[parameter.id]} = {'{' * wrapped}{numbers}{'}' * wrapped}")
        probes += [f"%{names[parameter.id]}{'[0]' * wrapped}[{at}]" for at in range(len(data) // 4)]
    lines.append(f"; @Config: 1, {launch.local_size[0]}, {launch.global_size[0] // launch.local_size[0]}")
    code = assembly.render(module)

    def text(condition: Condition | None) -> str:
        output = str(condition).replace("=", " == ").replace("/\\", "and").replace("\\/", "or")
        return "\n".join([*lines, *[f"; @Output: {output}"] * bool(condition), code])

    watching = text(Condition("forall", Formula("all_of", tuple(Formula("=", (name, name)) for name in probes))))
    header = headers.read(watching)
    assert header
    program = kernels.with_header(assembly.parse(code), header)
    program.condition = None
    return Exhibit(program, ".spvasm", text)


class _Ours(NamedTuple):
    """What is asked, whether it should pass, and an execution that shows so."""

    what: str
    holds: bool
    answer: Answer
    execution: Execution | None


def _conditions(answer: Answer) -> Iterator[tuple[Condition, bool, Execution | None]]:
    """Each with our answer, and its witness."""
    if answer.program.condition and answer.holds is not None and (answer.witness or "circular" not in answer.oddities):
        yield answer.program.condition, answer.holds, answer.witness
    outcomes = [answer.named(outcome) for outcome in answer.outcomes]
    if outcomes and answer.program.observed and all(None not in outcome.values() for outcome in outcomes):
        each = [Formula("all_of", tuple(Formula("=", pair) for pair in outcome.items())) for outcome in outcomes]
        for formula, execution in zip(each[:_MOST_OUTCOMES], answer.outcomes.values(), strict=False):
            yield Condition("exists", formula), True, execution
        yield Condition("forall", Formula("any_of", tuple(each))), True, None


def questions(exhibit: Exhibit, flags: Sequence[str]) -> list[tuple[Batch, dict[str, _Ours]]]:
    """The batches, and our answer for each file in them. Raises UnsupportedError."""
    empty = Batch({}, "cat_spec", exhibit.program.is_vulkan, tuple(flags))
    answer = check(exhibit.program, _load(empty.model()), BOUND, list_all=True)
    if not answer.exhaustive or not answer.complete or answer.oddities & {"stuck", "strayed"}:
        raise UnsupportedError(
            f"the built-in checker does not decide it: {answer.reason or 'it may not end, or is undefined'}"
        )
    asked: dict[Property, list[tuple[Condition | None, _Ours]]] = {
        "program_spec": [(each, _Ours(str(each), holds, answer, shown)) for each, holds, shown in _conditions(answer)],
        "cat_spec": [(None, _Ours("there is no race", not answer.racy, answer, answer.race))],
    }
    found = []
    for property, entries in asked.items():
        named = {f"{property}-{at}{exhibit.suffix}": entry for at, entry in enumerate(entries)}
        batch = replace(empty, files={name: exhibit.text(entry[0]) for name, entry in named.items()}, property=property)
        found += [(batch, {name: entry[1] for name, entry in named.items()})] * bool(named)
    return found


def compare(exhibit: Exhibit, stages: tuple[Stage, ...], saved: Case, limits: Limits) -> Point:
    """The last stage is Dartagnan. Raises UnsupportedError."""
    tool, flags = stages[-1]
    assert isinstance(tool, Dartagnan)
    agreed, excuse = 0, ""
    for batch, ours in questions(exhibit, flags):
        theirs, excuse = tool.ask(batch, limits)
        if not theirs and len(batch.files) > 1:  # one file may have stopped them all
            theirs, excuse = tool.ask(replace(batch, files=dict([*batch.files.items()][:1])), limits)
        for name, verdict in theirs.items():
            what, holds, answer, execution = ours[name]
            if verdict.passed is None:
                excuse = f"{verdict.result} {verdict.details}"
            elif verdict.passed == holds:
                agreed += 1
            else:
                note = f"{verdict.result} on {what[:200]}"
                said = f"{tool.label}: {verdict.result}\nmodel: {'PASS' if holds else 'FAIL'}"
                evidence = f"Under {batch.model().name}, in {name}: {what}\n{said}"
                symptom = f"the checkers differ on {'a race' if batch.property == 'cat_spec' else 'an outcome'}"
                finding = Finding(
                    Kind.MODEL_MISMATCH,
                    tool.name,
                    tool.version,
                    symptom,
                    evidence,
                    saved,
                    suspects=(tool.name, "model"),
                    witness=Witness(answer, execution).svg() if execution else "",
                )
                return Point(stages, None, status=finding.kind, note=note, finding=finding)
    if not agreed:
        raise UnsupportedError(excuse[:300])
    return Point(stages, None, note=f"agrees with the model on {agreed} questions")
