"""Takes one case through routes, stage by stage, and finds the first stage that departs from the reference."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spvfuzz.cases import reflection
from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError, SetupError, SpvfuzzError, UnsupportedError
from spvfuzz.judge import diagnostics, validity
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle, interpret, relaxed
from spvfuzz.judge.referee import Ruling, rule_on
from spvfuzz.judge.routes import form_of
from spvfuzz.judge.signatures import excerpt, first_error, generalise, symptom
from spvfuzz.judge.standing import VALIDATOR, Standing
from spvfuzz.llvm.reader import read
from spvfuzz.reference.compare import Difference, differences, exact
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import Outcome
from spvfuzz.reference.value import Value
from spvfuzz.rules.book import Violation
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Reply, Status
from spvfuzz.tools.clang import Clang
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.tool import Flags, Tool
from spvfuzz.tools.toolbox import Toolbox

Stage = tuple[Tool, Flags]
Buffers = Sequence[Mapping[int, Value]]  # for each launch

_KINDS = {
    Status.REJECTED: Kind.FALSE_REJECT,
    Status.CRASH: Kind.CRASH,
    Status.OUT_OF_MEMORY: Kind.CRASH,
    Status.HANG: Kind.HANG,
}
_BUILT_ON_TRANSLATOR = ("pocl", "intel")
_BACK_ENDS = ("llvm-spirv", "llc")
_BRIEF_STEPS = 100_000  # a launch this short ends well within any time limit, even on a simulator
_SHOWN = 8
_DECORATIONS = re.compile(r",? !spirv\.(Parameter)?Decorations !\d+")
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


def _next(before: Point, stage: Stage) -> Point:
    return Point((*before.stages, stage), None, None, before.unchecked, before.from_llvm, to_vulkan=before.to_vulkan)


class Walk:
    def __init__(
        self, toolbox: Toolbox, limits: Limits, oracle: Oracle, hasty: bool = False, trusting: bool = False
    ) -> None:
        """A `hasty` walk does not ask whether an earlier stage should have refused what a later one fails on.

        A `trusting` one does not interpret IR that is about to become SPIR-V, so it cannot blame a wrong result.
        """
        self._hasty, self._trusting, self.has_trusted = hasty, trusting, False
        self.names_passes = True
        self.toolbox, self.limits, self.oracle = toolbox, limits, oracle
        self.case = oracle.case
        self.env = str(self.case.target_env)
        self._points: dict[tuple[Any, ...], Point] = {}

    @cached_property
    def _start(self) -> Point:
        program, form = self.case.program, form_of(self.case)
        data = binary.encode(program) if isinstance(program, Module) else program.encode(errors="surrogateescape")
        outcomes = self.oracle.outcomes if self.oracle.status == "ok" else None
        return Point((), Artifact(form, data), outcomes, from_llvm=form in (Form.SOURCE, Form.LLVM))

    def follow(self, stages: Sequence[Stage], heading_for: str | None = None) -> Point:
        """Where the route ends, or its first part if it is `heading_for` a tool. No prefix is run twice."""
        point = self._start
        for at, stage in enumerate(stages):
            if self.oracle.status == "invalid" and stage[0].name != VALIDATOR:
                return Point((), None, status="not run", note="the input is not valid")
            consumer = stages[at + 1][0].name if at + 1 < len(stages) else heading_for
            trusted = self._trusting and consumer in _BACK_ENDS
            consumer = consumer if stage[0].heeds(consumer) else None
            key = (id(point), stage, consumer, trusted)
            if key not in self._points:
                self._points[key] = self._blame(point, stage, consumer, trusted)
            point = self._points[key]
            if point.artifact is None:
                break
        return point

    def _blame(self, before: Point, stage: Stage, consumer: str | None, trusted: bool) -> Point:
        point = self._advance(before, stage, consumer, trusted)
        tool, flags = stage
        if not self._hasty and (late := self._too_late(before, point)):
            return late
        if point.finding is None or before.artifact is None:
            return point
        if not self._hasty and tool.name != VALIDATOR and (excuse := self._misled(before, point)):
            return excuse
        if tool.name in _BUILT_ON_TRANSLATOR and before.artifact.form is Form.SPIRV:
            inner = self._in_translator(before)
            if inner and (inner.kind is Kind.WRONG_RESULT) == (point.finding.kind is Kind.WRONG_RESULT):
                return replace(point, finding=inner, status=inner.kind, note=f"{point.note} (as llvm-spirv -r alone)")
        if not self._hasty and self._over_decorations(before, point):
            back = self.follow([*before.stages, before.stages[-1]])
            if back.artifact is None:
                return replace(point, finding=back.finding, status=back.status, note=f"llvm-spirv: {back.note}")
        if tool.has_passes and self.names_passes and point.finding.kind is not Kind.HANG:
            return replace(
                point, finding=replace(point.finding, culprit=self._culprit(before, tool, flags, point.finding))
            )
        return point

    def _too_late(self, before: Point, point: Point) -> Point | None:
        """Where a stage cannot make SPIR-V of what clang gave it, clang may have owed the user an error."""
        (front_end, flags), failed = point.stages[0], point.stages[-1]
        refused = point.status in ("unsupported", Kind.FALSE_REJECT, Kind.CRASH, Kind.INVALID_OUTPUT)
        if not refused or not isinstance(front_end, Clang) or failed[0].name not in _BACK_ENDS:
            return None
        if not before.artifact or not self._start.artifact or before.artifact.form is not Form.LLVM:
            return None
        job = Job(self._start.artifact, self.case, self.env, flags, point.stages[1][0].name, self.limits)
        said = point.finding.evidence if point.finding else point.note
        if not (ruling := diagnostics.too_late(self.toolbox, front_end, job, before.artifact, failed, said)):
            return None
        return self._earlier(front_end, point, replace(ruling, note=point.note))

    def _earlier(self, tool: Tool, point: Point, ruling: Ruling) -> Point:
        """A finding against an earlier stage, which it takes the whole route to show."""
        point = self._ruled(point, ruling)
        return replace(point, finding=point.finding and replace(point.finding, tool=tool.name, version=tool.version))

    def _ruled(self, point: Point, ruling: Ruling) -> Point:
        if not ruling.symptom:
            return replace(point, status=ruling.status, note=ruling.note, gaps=ruling.gaps) if ruling.note else point
        point = replace(point, note=ruling.note, unchecked=())
        return self._found(point, Kind(ruling.status), ruling.symptom, ruling.evidence)

    def _standing(self, artifact: Artifact, env: str) -> Standing:
        return Standing(self.toolbox, artifact.data, self.case, env, self.limits)

    def _misled(self, before: Point, point: Point) -> Point | None:
        """No tool is at fault over a module that the released validator should not have let through."""
        for source in (self._start, before):
            if source.artifact and source.artifact.form is Form.SPIRV:
                env = validity.output_environment(source.artifact.data, self.case, self.env, source.from_llvm)
                standing = self._standing(source.artifact, env)
                if not (breach := standing.breach):
                    continue
                if not (makers := tuple(stage for stage in source.stages if stage[0].name != VALIDATOR)):
                    return Point(point.stages, None, status="unchecked", note=f"the input is not valid: {breach}")
                title = standing.inspection.binding[0].title
                evidence = f"{makers[-1][0].label} exits 0, but in its output {breach}"
                return self._earlier(
                    makers[-1][0], point, Ruling(Kind.INVALID_OUTPUT, breach, f"breaks {title}", evidence)
                )
        return None

    def _validated(self, before: Point, point: Point, job: Job, reply: Reply) -> Point:
        tool = point.stages[-1][0]
        ruling = rule_on(self._standing(job.input, job.target_env), tool, reply, bool(job.flags))
        return self._ruled(replace(before, stages=point.stages) if reply.status is Status.OK else point, ruling)

    def _over_decorations(self, before: Point, point: Point) -> bool:
        """Whether llc fails only on the decorations that the translator left in IR as metadata, which no verifier
        checks. If the translator cannot take those back either, it wrote nonsense."""
        (tool, flags), writer = point.stages[-1], before.stages[-1][0] if before.stages else None
        if tool.name != "llc" or not writer or writer.name != "llvm-spirv" or not before.artifact:
            return False
        try:
            text, count = _DECORATIONS.subn("", self.toolbox.llvm_text(before.artifact, writer, self.limits))
        except UnsupportedError:
            return False
        plain = replace(before, artifact=Artifact(Form.LLVM, text.encode()))
        return bool(count) and self._advance(plain, (tool, flags), None, False).status != point.status

    def _in_translator(self, before: Point) -> Finding | None:
        try:
            return self.follow([*before.stages, (self.toolbox.stock("llvm-spirv"), ())]).finding
        except SetupError:
            return None

    def _culprit(self, before: Point, tool: Tool, flags: Flags, finding: Finding) -> str:
        """The pass that ends the shortest failing prefix of the pass list, if the fault needs any pass at all."""
        passes = tool.expand_flags(flags)
        verdicts: dict[Artifact, bool] = {}  # most passes change nothing

        def fails(count: int) -> bool:
            stage = tool, passes[:count]
            assert before.artifact is not None
            reply = tool.run(Job(before.artifact, self.case, self.env, stage[1], None, self.limits))
            if reply.output is None:
                return (_KINDS.get(reply.status), symptom(reply)) == (finding.kind, finding.symptom)
            if finding.kind not in (Kind.WRONG_RESULT, Kind.INVALID_OUTPUT, Kind.FORBIDDEN_OUTCOME):
                return False
            if reply.output not in verdicts:
                other = self._emitted(before, _next(before, stage), reply.output).finding
                verdicts[reply.output] = bool(other and (other.kind, other.symptom) == (finding.kind, finding.symptom))
            return verdicts[reply.output]

        good, bad = -1, len(passes)
        while bad - good > 1:
            middle = (good + bad) // 2 if bad - good > 4 else bad - 1
            good, bad = (good, middle) if fails(middle) else (middle, bad)
        if not bad or (bad == len(passes) and passes != flags and not fails(bad)):
            return ""
        return passes[bad - 1].partition("=")[0]

    def _advance(self, before: Point, stage: Stage, consumer: str | None, trusted: bool) -> Point:
        tool, flags = stage
        assert before.artifact is not None
        point = _next(before, stage)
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
        return self._found(replace(point, unchecked=()), _KINDS[reply.status], symptom(reply), evidence)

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
            if complaint:
                point = replace(point, note=first_error(complaint), unchecked=())
                evidence = (
                    f"{tool.label} exits 0, but spirv-val --target-env {env} refuses its output:\n{complaint[:4000]}"
                )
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
                return self._found(replace(point, note=outcome.reason), Kind.WRONG_RESULT, "wrong result", evidence)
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
        with suppress(SpvfuzzError):
            allowed = self._interpret(before.artifact, compiler, from_llvm=True, typical=False)
            if all(outcome.status == "ok" for outcome in allowed) and self._differences(allowed, actual, False):
                return finding
        evidence = f"{finding.evidence}\nOpenCL forbids this; the module that {compiler.label} wrote seems not to."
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
