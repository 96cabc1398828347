"""Takes one case through routes, stage by stage, and finds the first stage that departs from the reference."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from spvfuzz.errors import SetupError, UnsupportedError
from spvfuzz.judge import diagnostics, validity
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.referee import Ruling
from spvfuzz.judge.routes import artifact_of
from spvfuzz.judge.signatures import symptom
from spvfuzz.judge.stage import KINDS, Examiner, Point, Stage, after
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Status
from spvfuzz.tools.clang import Clang
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.llvm_spirv import forward_flags
from spvfuzz.tools.tool import Flags, Tool
from spvfuzz.tools.toolbox import Toolbox

BREAKS = "breaks "  # starts the symptom of an invalid output that spirv-val lets through
_BUILT_ON_TRANSLATOR = {"pocl": Form.SPIRV, "intel": Form.SPIRV, "rusticl": Form.SOURCE}  # for that input
_BACK_ENDS = ("llvm-spirv", "llc")
_DECORATIONS = re.compile(r",? !spirv\.(Parameter)?Decorations !\d+")


def _outcome(point: Point) -> str:
    return point.finding.id if point.finding else point.status


class Walk(Examiner):
    def __init__(
        self, toolbox: Toolbox, limits: Limits, oracle: Oracle, hasty: bool = False, trusting: bool = False
    ) -> None:
        """A `hasty` walk does not ask whether an earlier stage should have refused what a later one fails on.

        A `trusting` one does not interpret IR that is about to become SPIR-V, so it cannot blame a wrong result.
        Nor does it ask whether the case keeps the rules that spirv-val does not check.
        """
        super().__init__(toolbox, limits, oracle)
        self._hasty, self._trusting = hasty, trusting
        self.names_passes = True
        self._points: dict[tuple[Any, ...], Point] = {}

    @cached_property
    def _start(self) -> Point:
        given = artifact_of(self.case)
        outcomes = self.oracle.outcomes if self.oracle.status == "ok" else None
        return Point((), given, outcomes, from_llvm=given.form in (Form.SOURCE, Form.LLVM))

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
        # Each of these gives the point with the blame moved elsewhere, or None.
        excuses = [self._misled, self._over_buffers, self._in_translator, self._over_decorations]
        for excuse in [self._in_translator] if self._hasty else excuses:
            if moved := excuse(before, point):
                return moved
        if not (tool.has_passes and self.names_passes) or point.finding.kind is Kind.HANG:
            return point
        passes = self._failing_passes(before, tool, flags, point.finding)
        # No pass is at fault over an invalid module that those before it left.
        if passes[1:] and self._advance(before, (tool, passes[:-1]), None, False).status == Kind.INVALID_OUTPUT:
            return self._blame(before, (tool, passes[:-1]), None, False)
        return replace(point, finding=replace(point.finding, culprit=passes[-1].partition("=")[0] if passes else ""))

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

    def _misled(self, before: Point, point: Point) -> Point | None:
        """No tool is at fault over a module that the released validator should not have let through."""
        if point.stages[-1][0].name == VALIDATOR:
            return None
        for source in (self._start, before):
            if self._trusting and source is self._start:
                continue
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
                    makers[-1][0], point, Ruling(Kind.INVALID_OUTPUT, breach, BREAKS + title, evidence)
                )
        return None

    def _over_buffers(self, before: Point, point: Point) -> Point | None:
        """Vulkan lets the invocations of a subgroup reach different buffers by one access only if that is marked
        `NonUniform`. OpenCL has no such rule, and clspv marks none unless it is asked to."""
        assert before.artifact
        if not before.to_vulkan or not isinstance(point.stages[-1][0], Driver):
            return None
        module = jobs.module_of(before.artifact.data)
        pointers = {inst.result for inst in module.all("OpTypePointer") if inst.args[0] == "StorageBuffer"}
        chooses = any(inst.op in ("OpSelect", "OpPhi") and inst.type in pointers for inst in module.insts)
        if not chooses or all(math.prod(launch.global_size) == 1 for launch in self.case.launches):
            return None
        return Point(point.stages, None, status="unchecked", note="work-items may choose between buffers, unmarked")

    def _in_translator(self, before: Point, point: Point) -> Point | None:
        """A driver is not at fault where the translator that it is built on fails in the same way by itself."""
        assert before.artifact and point.finding
        form = before.artifact.form
        if _BUILT_ON_TRANSLATOR.get(point.stages[-1][0].name) is not form:
            return None
        try:
            # A finding keeps one set of flags for each tool, and a driver translates back with none.
            so_far = [(tool, forward_flags(flags)) for tool, flags in before.stages]
            stages = [(self.toolbox.front_end, ("-O0",))] if form is Form.SOURCE else so_far
            translator = self.toolbox.stock("llvm-spirv"), ()
            if point.status == Kind.FALSE_REJECT and not stages:  # no value explains that, so none is computed
                inner = self._advance(before, translator, None, trusted=True).finding
            else:
                inner = self.follow([*stages, translator]).finding
        except SetupError:
            return None
        if not inner or inner.tool != "llvm-spirv":
            return None
        if (inner.kind is Kind.WRONG_RESULT) != (point.finding.kind is Kind.WRONG_RESULT):
            # A wrong value explains only another, but code that has become undefined explains any end of a launch.
            undefined = inner.undefined or any(each.actual == "undefined" for _, each in inner.differences)
            driver, flags = point.stages[-1]
            build = Job(before.artifact, replace(self.case, launches=()), self.env, flags, None, self.limits)
            if not undefined or point.status == Kind.FALSE_REJECT or driver.run(build).status is not Status.OK:
                return None
        return replace(point, finding=inner, status=inner.kind, note=f"{point.note} (as llvm-spirv alone)")

    def _over_decorations(self, before: Point, point: Point) -> Point | None:
        """llc may fail only on the decorations that the translator left in IR as metadata, which no verifier checks.
        If the translator cannot take those back either, it wrote nonsense."""
        assert before.artifact
        if [tool.name for tool, _ in point.stages[-2:]] != ["llvm-spirv", "llc"]:
            return None
        writer, stage = point.stages[-2:]
        try:
            text, count = _DECORATIONS.subn("", self.toolbox.llvm_text(before.artifact, writer[0], self.limits))
        except UnsupportedError:
            return None
        plain = replace(before, artifact=Artifact(Form.LLVM, text.encode()))
        if not count or _outcome(self._advance(plain, stage, None, False)) == _outcome(point):
            return None
        back = self.follow([*before.stages, writer])
        if back.artifact:
            return None
        return replace(point, finding=back.finding, status=back.status, note=f"llvm-spirv: {back.note}")

    def _failing_passes(self, before: Point, tool: Tool, flags: Flags, finding: Finding) -> Flags:
        """The shortest failing prefix of the pass list, which is empty if the fault needs no pass at all."""
        passes = tool.expand_flags(flags)
        verdicts: dict[Artifact, bool] = {}  # most passes change nothing

        def fails(count: int) -> bool:
            stage = tool, passes[:count]
            assert before.artifact is not None
            reply = tool.run(Job(before.artifact, self.case, self.env, stage[1], None, self.limits))
            if reply.output is None:
                return (KINDS.get(reply.status), symptom(reply)) == (finding.kind, finding.symptom)
            if finding.kind not in (Kind.WRONG_RESULT, Kind.INVALID_OUTPUT, Kind.FORBIDDEN_OUTCOME):
                return False
            if reply.output not in verdicts:
                other = self._emitted(before, after(before, stage), reply.output).finding
                verdicts[reply.output] = bool(other and (other.kind, other.symptom) == (finding.kind, finding.symptom))
            return verdicts[reply.output]

        good, bad = -1, len(passes)
        while bad - good > 1:
            middle = (good + bad) // 2 if bad - good > 4 else bad - 1
            good, bad = (good, middle) if fails(middle) else (middle, bad)
        return () if bad == len(passes) and passes != flags and not fails(bad) else passes[:bad]
