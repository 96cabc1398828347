"""The last stage of a reduced finding's route: what it was given, and what it wrote."""

from contextlib import suppress
from functools import cached_property

from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import form_of, parse_route
from spvfuzz.judge.stage import Stage
from spvfuzz.judge.walk import Walk
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Artifact, Form, Job


class Scene:
    """Nothing is run until it is asked for, and nothing twice. What cannot be had or read is None."""

    def __init__(self, judge: Judge, finding: Finding) -> None:
        self.judge, self.finding = judge, finding

    @cached_property
    def oracle(self) -> Oracle:
        return self.judge.consult(self.finding.case)

    @cached_property
    def walk(self) -> Walk:
        return Walk(self.judge.toolbox, self.judge.limits, self.oracle)

    @cached_property
    def stages(self) -> list[Stage]:
        case = self.finding.case
        tools = self.judge.toolbox.chain(parse_route(str(case.route)).specs, form_of(case)) or ()
        return [(tool, case.flags.get(tool.name, ())) for tool in tools]

    @cached_property
    def given(self) -> Artifact | None:
        return self.walk.follow(self.stages[:-1], heading_for=self.stages[-1][0].name).artifact if self.stages else None

    @cached_property
    def written(self) -> Artifact | None:
        """A driver writes nothing."""
        if not self.given or not self.stages[-1][0].writes(self.given.form):
            return None
        tool, flags = self.stages[-1]
        with suppress(SpvfuzzError):
            return tool.run(Job(self.given, self.walk.case, self.walk.env, flags, limits=self.judge.limits)).output
        return None

    @cached_property
    def given_ir(self) -> str:
        """Empty unless an earlier stage wrote IR."""
        with suppress(SpvfuzzError):
            if self.stages[1:] and self.given and self.given.form is Form.LLVM:
                return self.judge.toolbox.llvm_text(self.given, self.stages[-2][0], self.judge.limits)
        return ""

    @cached_property
    def given_module(self) -> Module | None:
        return self._module(self.given, -2) if self.stages[1:] else self.oracle.module

    @cached_property
    def written_module(self) -> Module | None:
        return self._module(self.written, -1)

    def _module(self, artifact: Artifact | None, writer: int) -> Module | None:
        with suppress(SpvfuzzError):
            return self.walk.module_of(artifact, self.stages[writer][0]) if artifact else None
        return None
