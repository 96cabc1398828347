"""A finding's route as plain steps: what each tool is given, and under which file names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from spvfuzz.cases import values
from spvfuzz.cases.case import Case, Expected
from spvfuzz.errors import UnsupportedError
from spvfuzz.judge import validity
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.oracle import interpret, relaxed
from spvfuzz.judge.routes import artifact_of, form_of, parse_route
from spvfuzz.reference.compare import Difference
from spvfuzz.reference.options import Options
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain import find
from spvfuzz.tools import jobs, process, scratch
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Reply, Status
from spvfuzz.tools.clspv import Clspv
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.scripts import launcher
from spvfuzz.tools.tool import Flags, Tool, suffix

ASSEMBLED = "case.spv"


@dataclass(frozen=True)
class Step:
    tool: Tool
    job: Job
    source: str
    before: "Step | None" = None
    hangs: bool = False  # as is known, so it need not be waited for again

    @property
    def chain(self) -> "list[Step]":
        """From the first step to this one."""
        return [*(self.before.chain if self.before else ()), self]

    @property
    def writes(self) -> Form:
        form = self.tool.writes(self.job.input.form)
        assert form
        return form

    @property
    def target(self) -> str:
        """The file that the next step reads."""
        if getattr(self.tool, "validates", False):
            return self.source
        earlier = sum(step.tool.name == self.tool.name and step.writes is self.writes for step in self.chain[:-1])
        return f"{self.tool.name}{f'-{earlier + 1}' * bool(earlier)}{suffix(self.writes, self.job.case)}"

    @cached_property
    def reply(self) -> Reply:
        return Reply(Status.HANG) if self.hangs else self.tool.run(self.job)

    def then(self, tool: Tool, flags: Flags = (), consumer: str | None = None) -> "Step":
        """Runs this step. Where it writes nothing, the next has an empty input, enough to spell its command."""
        output = self.reply.output or Artifact(self.writes, b"BC" * (self.writes is Form.LLVM))
        env = validity.vulkan_environment(output, self.job.case) or self.job.target_env
        return Step(
            tool, replace(self.job, input=output, target_env=env, flags=flags, consumer=consumer), self.target, self
        )

    @property
    def output_environment(self) -> str:
        """In which whatever module it may rightly write is valid."""
        job = self.job
        if any(isinstance(step.tool, Clspv) for step in self.chain):
            written = self.reply.output and validity.vulkan_environment(self.reply.output, job.case)
            return written or "vulkan1.3"
        if all(step.job.input.form in (Form.SPIRV, Form.MLIR) for step in self.chain):
            return job.target_env
        # A compiler takes the oldest version that will do, and a repaired one may need a later.
        minor = int.from_bytes(self.reply.output.data[5:6]) if self.reply.output else 0
        return validity.universal(max(jobs.spirv_version(job.target_env), (1, minor)))


def last_step(judge: Judge, case: Case, name: str, hangs: bool) -> Step:
    """Of the case's own route. The file `name` holds the case; a module is first assembled to ASSEMBLED."""
    form, is_module = form_of(case), isinstance(case.program, Module)
    tools = judge.toolbox.chain(parse_route(str(case.route)).specs, form) or []
    tools = tools[:1] if form is Form.MLIR and "," not in str(case.route) else tools  # without the way back
    stages = [(tool, case.flags.get(tool.name, tool.default_flags[0])) for tool in tools]
    if isinstance(tools[-1], Driver):
        case = as_allowed(judge, case, stages)
    env = case.target_env or str(judge.consult(case).case.target_env)
    consumers = [*(tool.name for tool in tools[1:]), None]
    job = Job(artifact_of(case), case, env, stages[0][1], consumers[0], judge.limits)
    step = Step(tools[0], job, ASSEMBLED if is_module else name)
    for stage, consumer in zip(stages[1:], consumers[1:], strict=True):
        step = step.then(*stage, consumer)
    return replace(step, hangs=hangs)


def _sharpened(expected: Expected, found: Sequence[Difference]) -> Expected:
    """A buffer's tolerance is that of its vaguest element. If that hides every difference from the host script,
    and all are exact, only those elements count."""
    dtype = values.dtype(expected.type)
    if not expected.ulps or dtype.kind != "f" or not all(each.exact for each in found):
        return expected
    wanted = {"values": " ".join(each.expected for each in found), "ulps": expected.ulps, "tolerance": 0}
    if launcher.differences(values.parse_numbers([each.actual for each in found], dtype), wanted):
        return expected
    others = frozenset(range(len(expected.data) // dtype.itemsize)) - {each.element for each in found}
    return replace(expected, ulps=0, unspecified=others)


def with_disputed_buffers(finding: Finding) -> Case:
    """A header states the buffers that a kernel changes, but a faulty tool may change another."""
    launches = list(finding.case.launches)
    for at, index in {(at, difference.arg) for at, difference in finding.differences}:
        unchanged = Expected(launches[at].args[index].type, launches[at].args[index].data)
        found = [each for launch, each in finding.differences if (launch, each.arg) == (at, index)]
        stated = _sharpened(launches[at].expected.get(index, unchanged), found)
        launches[at] = replace(launches[at], expected={**launches[at].expected, index: stated})
    return replace(finding.case, launches=tuple(launches))


def as_allowed(judge: Judge, case: Case, stages: Sequence[tuple[Tool, Flags]]) -> Case:
    """With expected values that leave open all that the flags and the device of a route do."""
    flags = [flag for _, each in stages for flag in each]
    flush = any(isinstance(tool, Driver) and not tool.capabilities.denormals for tool, _ in stages)
    to_vulkan = any(isinstance(tool, Clspv) for tool, _ in stages)
    strict = relaxed(Options(), flags, flush) == Options() and not to_vulkan
    if strict or not any(launch.expected for launch in case.launches):
        return case
    oracle, launches = judge.consult(case), []
    if oracle.status != "ok" or oracle.module is None:
        return case
    for launch, options in zip(case.launches, oracle.options, strict=True):
        outcome = interpret(oracle.module, launch, replace(relaxed(options, flags, flush), on_vulkan=to_vulkan))
        expected = {**launch.expected, **outcome.expected(launch)} if outcome.status == "ok" else {}
        launches.append(replace(launch, expected=expected))
    return replace(case, launches=tuple(launches))


def listing(judge: Judge, step: Step) -> str:
    """What a step wrote, as spirv-dis or llvm-dis shows it. Raises UnsupportedError."""
    output = step.reply.output
    if output is None:
        raise UnsupportedError(f"{step.tool.label} wrote nothing this time")
    if output.form is Form.LLVM:
        return judge.toolbox.llvm_text(output, step.tool, judge.limits)
    with scratch.folder() as folder:
        (folder / "input.spv").write_bytes(output.data)
        ended = process.run([str(find.find("spirv-dis").path), "input.spv", "-o", "output"], folder, Limits())
        if ended.status is not Status.OK:
            raise UnsupportedError(f"spirv-dis cannot read what {step.tool.label} wrote")
        return (folder / "output").read_text(errors="replace")
