"""Runs one stage of a route, and judges what it gives against the reference."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from spvfuzz.cases import reflection
from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError, SetupError, SpvfuzzError
from spvfuzz.judge import diagnostics, validity
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle, interpret, relaxed
from spvfuzz.judge.referee import Ruling, rule_on
from spvfuzz.judge.signatures import excerpt, first_error, generalise, symptom
from spvfuzz.judge.standing import VALIDATOR, Standing
from spvfuzz.llvm.reader import read
from spvfuzz.reference.compare import Difference, differences, exact
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import Outcome
from spvfuzz.reference.value import Value
from spvfuzz.rules.book import Violation
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Reply, Status
from spvfuzz.tools.clang import Clang
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.tool import Flags, Tool
from spvfuzz.tools.toolbox import Toolbox

Stage = tuple[Tool, Flags]
Buffers = Sequence[Mapping[int, Value]]  # for each launch

KINDS = {
    Status.REJECTED: Kind.FALSE_REJECT,
    Status.CRASH: Kind.CRASH,
    Status.OUT_OF_MEMORY: Kind.CRASH,
    Status.HANG: Kind.HANG,
}
_BRIEF_STEPS = 100_000  # a launch this short ends well within any time limit, even on a simulator
_OF_DEBUG_INFO = re.compile(r"OpenCL\.DebugInfo\.100 Debug\w+: ")
_SHOWN = 8
_ENDLESS = "its output did not end within the reference's budget"


@dataclass(frozen=True)
class Point:
    """How far a route has come."""

    stages: tuple[Stage, ...]
    artifact: Artifact | None  # None once the route cannot go on
    outcomes: tuple[Outcome, ...] | None = None  # of the artifact, where the reference found it right
    unchecked: tuple[str, ...] = ()  # the tools whose output, since the last that was found right, could not be judged
    from_llvm: bool = False
    status: str = "ok"  # or "unsupported", "unchecked", "not run", or the kind of the finding
    note: str = ""
    finding: Finding | None = None
    buffers: tuple[Mapping[int, bytes], ...] = ()  # what a driver gave
    to_vulkan: "Point | None" = None  # where a stage turned an OpenCL case into a Vulkan module
    gaps: tuple[Violation, ...] = ()  # what a validator let through, as every release does
    weak: tuple[int, int] | None = None  # of the weak outcomes that a concurrent case allows: those seen, and all


def after(before: Point, stage: Stage) -> Point:
    return Point((*before.stages, stage), None, None, before.unchecked, before.from_llvm, to_vulkan=before.to_vulkan)


class Examiner:
    def __init__(self, toolbox: Toolbox, limits: Limits, oracle: Oracle) -> None:
        self.toolbox, self.limits, self.oracle = toolbox, limits, oracle
        self.case = oracle.case
        self.env = str(self.case.target_env)
        self.has_trusted = False

    def _ruled(self, point: Point, ruling: Ruling) -> Point:
        if not ruling.symptom:
            return replace(point, status=ruling.status, note=ruling.note, gaps=ruling.gaps) if ruling.note else point
        point = replace(point, note=ruling.note, unchecked=())
        return self._found(point, Kind(ruling.status), ruling.symptom, ruling.evidence)

    def _standing(self, artifact: Artifact, env: str) -> Standing:
        return Standing(self.toolbox, artifact.data, self.case, env, self.limits)

    def _validated(self, before: Point, point: Point, job: Job, reply: Reply) -> Point:
        tool = point.stages[-1][0]
        ruling = rule_on(self._standing(job.input, job.target_env), tool, reply, bool(job.flags))
        return self._ruled(replace(before, stages=point.stages) if reply.status is Status.OK else point, ruling)

    def _advance(self, before: Point, stage: Stage, consumer: str | None, trusted: bool) -> Point:
        tool, flags = stage
        assert before.artifact is not None
        point = after(before, stage)
        is_driver = isinstance(tool, Driver)
        if is_driver and (self.oracle.status == "undefined" or before.note == _ENDLESS):
            return replace(point, status="not run", note="the kernel is undefined, or may not end")
        env = before.to_vulkan and validity.vulkan_environment(before.artifact, self.case)
        job = Job(before.artifact, self.case, env or self.env, flags, consumer, self.limits)
        reply = tool.run(job)
        if isinstance(tool, Clang) and (ruling := diagnostics.refusal(tool, job, reply)):
            return self._ruled(point, ruling)
        if reply.status is Status.UNSUPPORTED:
            return replace(point, status="unsupported", note=first_error(reply.log) or reply.ending)
        if tool.name == VALIDATOR and reply.status in (Status.OK, Status.REJECTED):
            return self._validated(before, point, job, reply)
        if reply.status is not Status.OK:
            return self._failed(point, job, reply)
        if is_driver:
            return self._ran(before, replace(point, buffers=reply.buffers))
        assert reply.output is not None
        if reply.output == before.artifact:
            return replace(before, stages=point.stages)
        if trusted and reply.output.form is Form.LLVM:
            self.has_trusted = True
            return replace(point, artifact=reply.output, outcomes=before.outcomes, from_llvm=True)
        return self._emitted(before, point, reply.output)

    def _failed(self, point: Point, job: Job, reply: Reply) -> Point:
        tool = point.stages[-1][0]
        note = first_error(reply.log) if reply.status is Status.REJECTED else ""
        point = replace(point, note=note or reply.ending)
        if reply.status is Status.REJECTED and job.flags and job.flags not in tool.default_flags:
            plain = tool.run(replace(tool.sample(), flags=job.flags))
            if plain.status is Status.REJECTED and symptom(plain) == symptom(reply):
                return replace(point, status="unsupported", note=f"it fails on anything with these flags: {point.note}")
        exhausted = reply.status in (Status.HANG, Status.OUT_OF_MEMORY)
        if exhausted and tool.run(replace(tool.sample(), limits=self.limits)).status is reply.status:
            return replace(point, status="unchecked", note="the limits are too tight for it even on a trivial case")
        excused = self.case.expect_build_fail and reply.status is Status.REJECTED
        if isinstance(tool, Driver):
            # What happens at run time is the driver's fault only if the kernel is known to be defined, and brief.
            long = any(outcome.steps > _BRIEF_STEPS for outcome in self.oracle.outcomes) or self._sampled
            if self.oracle.status != "ok" or point.unchecked or (long and exhausted):
                excused |= reply.status is Status.REJECTED or (
                    tool.run(replace(job, case=replace(self.case, launches=()))).status is not reply.status
                )
        elif reply.status is Status.REJECTED and self.oracle.module is None and len(point.stages) == 1:
            excused = not tool.admits(job)  # nothing else has vouched for the input
        if excused:
            return replace(point, status="unchecked")
        evidence = f"{tool.label}: {reply.ending}\n{excerpt(reply.log)}".strip()
        return self._found(replace(point, unchecked=()), KINDS[reply.status], symptom(reply), evidence)

    @property
    def _some_orders(self) -> bool:
        return any(outcome.some_orders for outcome in self.oracle.outcomes)

    @property
    def _sampled(self) -> bool:
        return any(options.groups is not None for options in self.oracle.options)

    def _emitted(self, before: Point, point: Point, output: Artifact) -> Point:
        tool = point.stages[-1][0]
        assert before.artifact is not None
        if validity.vulkan_environment(output, self.case) and not point.to_vulkan:
            point = replace(point, to_vulkan=point)
        same_language = before.artifact.form is output.form is Form.SPIRV and not point.to_vulkan
        point = replace(point, from_llvm=before.from_llvm or output.form is Form.LLVM)
        if output.form is Form.SPIRV:
            env = validity.output_environment(output.data, self.case, self.env, point.from_llvm)
            complaint = validity.objection(self.toolbox, output.data, self.case, env, self.limits)
            if complaint is None:
                return replace(point, status="unchecked", note="spirv-val crashed or hung on its output")
            if complaint and before.artifact.form is Form.MLIR and self.oracle.module is None:
                note = f"MLIR allows more than SPIR-V, so the input may be to blame for: {first_error(complaint)}"
                return replace(point, status="unchecked", note=note)
            if _OF_DEBUG_INFO.search(complaint) and not same_language:
                note = f"spirv-val asks more of debug information than its specification: {first_error(complaint)}"
                return replace(point, status="unchecked", note=note)
            if complaint:
                point = replace(point, note=first_error(complaint), unchecked=())
                asked = VALIDATOR + f" --target-env {env}" * (not env.startswith("spv"))  # any version would do
                evidence = f"{tool.label} exits 0, but {asked} refuses its output:\n{complaint[:4000]}"
                return self._found(point, Kind.INVALID_OUTPUT, generalise(point.note), evidence)
        unchecked = replace(point, artifact=output, unchecked=(*point.unchecked, tool.name), status="unchecked")
        if self.oracle.status != "ok":
            return replace(unchecked, note="its output is valid" if output.form is Form.SPIRV else "it compiles")
        try:
            outcomes = self._interpret(output, tool, point.from_llvm, typical=bool(point.to_vulkan))
        except SetupError:
            raise
        except SpvfuzzError as error:
            if isinstance(error, InputError) and same_language and before.outcomes:
                return self._found(
                    replace(point, note=str(error)), Kind.WRONG_RESULT, "the kernel's interface changed", str(error)
                )
            return replace(unchecked, note=str(error))
        for outcome, original in zip(outcomes, self.oracle.outcomes, strict=True):
            endless = outcome.steps > _budget(original)
            if (
                outcome.status == "undefined"
                and before.outcomes
                and not (self._relaxations(point) or self._some_orders)
            ):
                evidence = f"The output of {tool.label} is undefined, and its input was not: {outcome.explain()}"
                point = self._found(replace(point, note=outcome.reason), Kind.WRONG_RESULT, "wrong result", evidence)
                return replace(point, finding=point.finding and replace(point.finding, undefined=outcome.reason))
            if outcome.status != "ok":
                return replace(unchecked, note=_ENDLESS if endless else outcome.explain())
        checked = replace(point, artifact=output, outcomes=outcomes, unchecked=())
        return self._compare(before, point, [outcome.buffers for outcome in outcomes], same_language) or checked

    def module_of(self, output: Artifact, tool: Tool) -> Module:
        """What a tool wrote, as the reference reads it."""
        if output.form is Form.LLVM:
            return read(self.toolbox.llvm_text(output, tool, self.limits))
        return jobs.module_of(output.data)

    def _interpret(self, output: Artifact, tool: Tool, from_llvm: bool, typical: bool) -> tuple[Outcome, ...]:
        module = self.module_of(output, tool)
        origin = Origin.LLVM if output.form is Form.LLVM else Origin.TRANSLATED if from_llvm else Origin.SPIRV
        outcomes = []
        for launch, options, original in zip(
            self.case.launches, self.oracle.options, self.oracle.outcomes, strict=True
        ):
            bound = reflection.bind(self.case, module, launch)
            options = replace(options, origin=origin, strict=False, is_output=True, max_steps=_budget(original))
            outcome = interpret(module, bound.launch, replace(options, typical=typical))
            outcomes.append(replace(outcome, buffers=bound.back(outcome.buffers)))
        return tuple(outcomes)

    def _ran(self, before: Point, point: Point) -> Point:
        if self.oracle.status != "ok":
            return replace(point, status="unchecked", note="it ran" if self.case.launches else "it compiles")
        actual = [{index: exact(data) for index, data in buffers.items()} for buffers in point.buffers]
        return self._compare(before, point, actual, False) or point

    def _relaxations(self, point: Point) -> list[Options]:
        """For each launch, the options under the flags and device of this route; empty if they allow no more."""
        last = point.stages[-1][0]
        flush = isinstance(last, Driver) and not last.capabilities.denormals
        flags = [flag for _, each in point.stages for flag in each]
        looser = [relaxed(options, flags, flush) for options in self.oracle.options]
        looser = [replace(options, on_vulkan=bool(point.to_vulkan)) for options in looser]
        return looser if looser != list(self.oracle.options) else []

    def _differences(self, allowed: Sequence[Outcome], actual: Buffers, refine: bool) -> list[tuple[int, Difference]]:
        return [
            (at, difference)
            for at, launch in enumerate(self.case.launches)
            for difference in differences(allowed[at].buffers, actual[at], launch, refine)
        ]

    def _compare(self, before: Point, point: Point, actual: Buffers, same_language: bool) -> Point | None:
        """A stage is at fault if what it gives is allowed neither by the case nor by the stage's own input."""
        found = self._differences(
            before.outcomes or self.oracle.outcomes, actual, same_language and bool(before.outcomes)
        )
        if found and before.stages:
            found = self._differences(self.oracle.outcomes, actual, same_language)
        if found and (looser := self._relaxations(point)) and self.oracle.module:
            pairs = zip(self.case.launches, looser, strict=True)
            outcomes = [interpret(self.oracle.module, launch, options) for launch, options in pairs]
            if any(outcome.status != "ok" for outcome in outcomes):
                return replace(point, status="unchecked", note="its flags or its device leave the result open")
            found = self._differences(outcomes, actual, False)
        if not found:
            return None
        if self._some_orders:
            return replace(point, status="unchecked", note="it differs, but not every order of atomics was tried")
        lines = [
            f"test {at + 1}, " * (len(actual) > 1) + f"arg {d.arg}[{d.element}] is {d.actual}, expected {d.expected}"
            for at, d in found[:_SHOWN]
        ]
        evidence = "\n".join([*lines, *["and more"] * (len(found) > _SHOWN)])
        point = self._found(replace(point, note=lines[0]), Kind.WRONG_RESULT, "wrong result", evidence)
        assert point.finding
        return replace(point, finding=self._by_vulkan(before, actual, replace(point.finding, differences=tuple(found))))

    def _by_vulkan(self, before: Point, actual: Buffers, finding: Finding) -> Finding:
        """Unless Vulkan too forbids what a stage made of a Vulkan module, the fault is in compiling OpenCL to that."""
        if not (before.to_vulkan and before.artifact):
            return finding
        compiler = before.to_vulkan.stages[-1][0]
        verdict = "seems not to"
        with suppress(SpvfuzzError):
            allowed = self._interpret(before.artifact, compiler, from_llvm=True, typical=False)
            verdict = next(
                (f"may be undefined: {one.explain()}" for one in allowed if one.status == "undefined"), verdict
            )
            if all(outcome.status == "ok" for outcome in allowed) and self._differences(allowed, actual, False):
                return finding
        evidence = f"{finding.evidence}\nOpenCL forbids this; the module that {compiler.label} wrote {verdict}."
        suspects = compiler.name, finding.tool
        return replace(finding, tool=compiler.name, version=compiler.version, evidence=evidence, suspects=suspects)

    def _found(self, point: Point, kind: Kind, symptom: str, evidence: str) -> Point:
        tool = point.stages[-1][0]
        suspects = (tool.name, *reversed(point.unchecked)) if point.unchecked else ()
        case = self.case_along(point.stages)
        finding = Finding(
            kind, tool.name, tool.version, symptom, evidence, case, suspects=suspects, reference=self.oracle.status
        )
        return replace(point, artifact=None, status=kind, finding=finding)

    def case_along(self, stages: Sequence[Stage]) -> Case:
        """The case as it is saved: with the reference's values, and the route and flags that show the finding."""
        flags = {tool.name: flags for tool, flags in stages if flags or tool.default_flags != ((),)}
        return replace(self._with_expected, route=",".join(tool.spec for tool, _ in stages), flags=flags)

    @cached_property
    def _with_expected(self) -> Case:
        return self.oracle.with_expected()


def _budget(original: Outcome) -> int:
    """Lanes that a transformation sends apart take turns, so an output may need many more steps than its input."""
    return 40 * original.steps + 20_000
