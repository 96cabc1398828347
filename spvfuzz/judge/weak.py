"""Takes a concurrent case through routes. What a tool emits may allow only the outcomes that the case allows, and may
add no race; a driver may show only those outcomes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np

from spvfuzz.cases import reflection
from spvfuzz.cases.case import Case
from spvfuzz.errors import SetupError, SpvfuzzError, UnsupportedError
from spvfuzz.judge import signatures
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.stage import Point, Stage
from spvfuzz.judge.subjects import Subject
from spvfuzz.judge.walk import Walk
from spvfuzz.model.check import Answer
from spvfuzz.model.litmus import tree
from spvfuzz.model.litmus.placement import Flavour
from spvfuzz.model.outcomes import Allowed, Buffers
from spvfuzz.model.witness import Witness
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Reply, Status
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.opencl import OpenCL
from spvfuzz.tools.tool import Tool
from spvfuzz.tools.toolbox import Toolbox

_REPEATS = 200  # launches of a kernel that is no litmus test
_SHOWN = 4
# What an output can have lost, the coarsest first, by the sets of the events that have it.
_LOSSES = {
    "a barrier": {"CBAR"},
    "a fence": {"F"},
    "an atomic": {"A", "ATOM"},
    "seq_cst": {"SC"},
    "an acquire": {"ACQ", "ACQ_REL", "SC"},
    "a release": {"REL", "ACQ_REL", "SC"},
    "scope": {"QF", "DV", "ALL"},
    "work-group scope": {"WG", "QF", "DV", "ALL"},
    "a fence's global memory": {"GLOBAL", "SEMSC0"},
    "a fence's local memory": {"LOCAL", "SEMSC1"},
    "availability or visibility": {"SEMAV", "SEMVIS", "NONPRIV"},
}
_NEVER_BY = {"an acquire": "W", "a release": "R"}
_CLAIMS = {
    **dict.fromkeys(("acquire", "release", "acq_rel"), "__opencl_c_atomic_order_acq_rel"),
    "seq_cst": "__opencl_c_atomic_order_seq_cst",
    "device": "__opencl_c_atomic_scope_device",
    "all_svm_devices": "__opencl_c_atomic_scope_all_devices",
}


def runs_litmus_tests(tool: Tool) -> bool:
    """A test that could show anything has atomics, which reach across the device."""
    return not isinstance(tool, OpenCL) or tool.capabilities.has([_CLAIMS["device"]])


def _strengths(answer: Answer) -> Counter[str]:
    """For each of `_LOSSES`, the most events that have it in any one of the answer's executions."""
    most: Counter[str] = Counter()
    for execution in [*answer.outcomes.values(), *filter(None, [answer.race])]:
        events = [event for thread in execution.state.events for event in thread]
        having = ((name, event.tags) for event in events for name, sets in _LOSSES.items() if event.tags & sets)
        most |= Counter(name for name, tags in having if _NEVER_BY.get(name) not in tags)
    return most


def _explaining(allowed: Allowed, outcome: Buffers) -> Witness | None:
    """An execution that would give a forbidden outcome. There is none for a value that no thread writes."""
    try:
        anything = allowed.question.without_axioms()
        execution = anything.executions.get(outcome)
    except UnsupportedError:
        return None
    return Witness(anything.answer, execution) if execution else None


class _Saving(Walk):
    def __init__(self, toolbox: Toolbox, limits: Limits, subject: Subject, kernel: Case) -> None:
        super().__init__(toolbox, limits, replace(subject.oracle, case=kernel, status="inconclusive", outcomes=()))
        self.subject = subject

    def _found(self, point: Point, kind: Kind, symptom: str, evidence: str) -> Point:
        point = super()._found(point, kind, symptom, evidence)
        return replace(point, finding=point.finding and replace(point.finding, reference=self.subject.oracle.status))

    def _forbidden(self, point: Point, symptom: str, evidence: str, witness: Witness | None) -> Point:
        point = self._found(point, Kind.FORBIDDEN_OUTCOME, symptom, evidence)
        return replace(
            point, finding=point.finding and replace(point.finding, witness=witness.svg() if witness else "")
        )

    def case_along(self, stages: Sequence[Stage]) -> Case:
        along = super().case_along(stages)
        return replace(self.subject.saved, route=along.route, flags=along.flags)


class WeakWalk(_Saving):
    def __init__(self, toolbox: Toolbox, limits: Limits, subject: Subject) -> None:
        super().__init__(toolbox, limits, subject, subject.oracle.case)

    def judge(self, stages: Sequence[Stage]) -> Point:
        if self.subject.allowed.answer.racy:
            return Point((), None, status="not run", note="the kernel has a race")
        if not isinstance(driver := stages[-1][0], Driver):
            return self.follow(stages)
        point = self.follow(stages[:-1])
        if point.artifact is None:
            return point
        if reason := self._unfit_for(driver, point):
            return Point((*point.stages, stages[-1]), None, status="unsupported", note=reason)
        return self._stressed.follow(stages)

    def _unfit_for(self, driver: Driver, before: Point) -> str:
        subject = self.subject
        if "spinning" in subject.allowed.answer.oddities:
            return "a thread waits for another, and a device need not run both at once"
        if before.to_vulkan and before.status != "ok":
            return before.note
        if "compare_exchange_weak" in str(subject.oracle.case.program if not subject.placement else ""):
            return "the model knows no comparison that fails spuriously"
        statements = subject.placement.test.statements() if subject.placement and isinstance(driver, OpenCL) else []
        ordered = [each for each in statements if isinstance(each, tree.Access | tree.Fence) and each.order]
        for word in (
            sorted({"device"} | {word for each in ordered for word in (each.order, each.scope) if word})
            if ordered
            else ()
        ):
            if word in _CLAIMS and not driver.capabilities.has([_CLAIMS[word]]):
                return f"{driver.name} does not claim to support {_CLAIMS[word]}"
        return ""

    @cached_property
    def _stressed(self) -> "_Stress":
        return _Stress(self.toolbox, self.limits, self.subject, stressed(self.subject))

    def _emitted(self, before: Point, point: Point, output: Artifact) -> Point:
        point = super()._emitted(before, point, output)
        if point.artifact is None:
            return point
        try:
            return self._refines(point, self._allowed_by(point, output))
        except SetupError:
            raise
        except SpvfuzzError as error:
            return replace(point, note=f"the model cannot judge its output: {error}")

    def _allowed_by(self, point: Point, output: Artifact) -> Allowed:
        tool, question = point.stages[-1][0], self.subject.allowed.question
        if output.form not in (Form.LLVM, Form.SPIRV):
            raise UnsupportedError("it is neither LLVM IR nor SPIR-V")
        if point.to_vulkan and _strengths(self.subject.allowed.answer)["seq_cst"]:
            raise UnsupportedError("Vulkan has no sequential consistency")
        module = self.module_of(output, tool)
        launch, places = reflection.bind(self.case, module, question.launch)
        buffers, sinks = (tuple(places[index] for index in each) for each in (question.buffers, question.sinks))
        return replace(question, module=module, launch=launch, buffers=buffers, sinks=sinks).ask(lenient=True)

    def _refines(self, point: Point, output: Allowed) -> Point:
        subject, race, label = self.subject, output.answer.race, point.stages[-1][0].label
        # LLVM may load early what it might need later. Such a load races, but its value is never used.
        harmless = (
            race and point.from_llvm and any("R" in event.tags and "A" not in event.tags for event in race.racing)
        )
        if race and not harmless:
            note, execution = "its output has a race", race
        elif added := [outcome for outcome in output.executions if outcome not in subject.allowed.executions]:
            note, execution = f"its output allows {subject.spell(added[0])}", output.executions[added[0]]
        elif race:
            return replace(point, note="its output has a load that races, which may be speculative")
        else:
            return replace(
                point,
                status="ok",
                unchecked=(),
                note=f"{len(output.executions)} of {len(subject.allowed.executions)} allowed outcomes",
            )
        lost = _strengths(subject.allowed.answer) - _strengths(output.answer)
        symptom = next((f"loses {name}" for name in _LOSSES if lost[name]), "allows more than its input")
        witness = Witness(output.answer, execution)
        evidence = f"{label}: {note}, unlike the case. In the output:\n{witness.text()}"
        return self._forbidden(replace(point, note=note, unchecked=point.unchecked[:-1]), symptom, evidence, witness)


def stressed(subject: Subject) -> Case:
    """What a driver is given."""
    case = subject.oracle.case
    if subject.placement:
        return subject.placement.stressed(Flavour(str(case.target_env)), Random(subject.placement.test.name))
    return replace(case, launches=(replace(case.launches[0], expected={}),) * _REPEATS)


class _Stress(_Saving):
    def _seen(self, point: Point) -> Iterable[Buffers]:
        subject, indexes = self.subject, self.subject.allowed.question.buffers
        for buffers in point.buffers:
            if not subject.placement:
                yield tuple(buffers[index] for index in indexes)
                continue
            cuts = np.cumsum([len(each.initial) for each in subject.placement.buffers])
            parts = np.split(subject.placement.instances([buffers[index] for index in indexes]), cuts, axis=1)
            yield from zip(*(map(bytes, np.ascontiguousarray(part)) for part in parts), strict=True)

    def _failed(self, point: Point, job: Job, reply: Reply) -> Point:
        """The kernel of a test is defined and brief, so a crash is a fault even if it comes at run time."""
        if self.subject.placement and reply.status is Status.CRASH and not point.unchecked:
            evidence = f"{point.stages[-1][0].label}: {reply.ending}\n{reply.log.strip()[:4000]}"
            return self._found(replace(point, note=reply.ending), Kind.CRASH, signatures.symptom(reply), evidence)
        return super()._failed(point, job, reply)

    def _ran(self, before: Point, point: Point) -> Point:
        subject, seen = self.subject, Counter(self._seen(point))
        allowed, total = subject.allowed.executions, seen.total()
        if not total:
            return replace(point, status="unchecked", note="no instance ran to its end")
        if forbidden := [outcome for outcome, _ in seen.most_common() if outcome not in allowed]:
            lines = [
                f"{subject.spell(outcome)}, in {seen[outcome]} of {total} instances" for outcome in forbidden[:_SHOWN]
            ]
            evidence = "\n".join(
                ["The memory model forbids:", *lines, "It allows:", *sorted(map(subject.spell, allowed))[:32]]
            )
            witness = _explaining(subject.allowed, forbidden[0])
            return self._forbidden(replace(point, note=lines[0]), "shows a forbidden outcome", evidence, witness)
        try:
            weak = subject.allowed.weak
        except UnsupportedError:
            return replace(
                point, status="ok", note=f"{len(seen)} of {len(allowed)} allowed outcomes in {total} instances"
            )
        shown = [
            f"{subject.spell(outcome)} ({count} times)" for outcome, count in seen.most_common() if outcome in weak
        ]
        note = f"{len(seen)} of {len(allowed)} allowed outcomes in {total} instances; {len(shown)} of {len(weak)} weak"
        return replace(
            point, status="ok", note=note + f": {', '.join(shown[:_SHOWN])}" * bool(shown), weak=(len(shown), len(weak))
        )
