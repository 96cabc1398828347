"""Plain shell commands that show a finding without spvfuzz."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from spvfuzz.cases import files
from spvfuzz.cases.case import Language
from spvfuzz.errors import SetupError
from spvfuzz.judge import concurrent, validity
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import form_of, parse_route
from spvfuzz.judge.walk import Stage
from spvfuzz.reference.compare import exact, stated, wrong_bytes
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain import find
from spvfuzz.tools.base import Artifact, Form, Job, Reply, Status
from spvfuzz.tools.dartagnan import Dartagnan
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import suffix

_WITNESSES = ("pocl", "intel", "lavapipe")  # drivers that can run what a stage wrote


@dataclass(frozen=True)
class Script:
    """To be run in a folder that holds the case and `files`. Only the last command fails, or ought to."""

    commands: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _State:
    script: Script
    name: str  # of the file that the last stage wrote
    job: Job  # whose input is that file
    reply: Reply = field(default_factory=lambda: Reply(Status.OK))

    def then(self, *commands: str) -> Script:
        return replace(self.script, commands=(*self.script.commands, *commands))


def _advance(state: _State, stage: Stage, consumer: str | None = None, run: bool = True) -> _State:
    tool, flags = stage
    env = validity.vulkan_environment(state.job.input, state.job.case) or state.job.target_env
    job = replace(state.job, flags=flags, consumer=consumer, target_env=env)
    form = tool.writes(job.input.form)
    assert form
    name = f"{tool.name}{suffix(form, job.case)}"
    name = f"{len(state.script.commands)}-{name}" if any(name in line for line in state.script.commands) else name
    script = Script(state.then(*tool.commands(job, state.name, name)).commands, state.script.files | tool.files(job))
    reply = tool.run(job) if run else state.reply
    if reply.output is None or reply.output is job.input:
        return _State(script, state.name, job, reply)
    return _State(script, name, replace(job, input=reply.output), reply)


def _program(name: str, *arguments: str) -> str:
    return shlex.join([str(find.find(name).path), *arguments])


def reproduction(judge: Judge, finding: Finding, case_name: str, with_driver: bool = True) -> Script:
    """`finding.case` is what the file `case_name` holds."""
    if finding.case.language is Language.LITMUS or finding.kind in concurrent.KINDS:
        return _concurrent(judge, finding)
    return _staged(judge, finding, case_name, with_driver)


def _concurrent(judge: Judge, finding: Finding) -> Script:
    """From the files that the tools were given, which are made of the case."""
    route = parse_route(str(finding.case.route))
    if finding.kind is Kind.MODEL_MISMATCH:
        tool = judge.toolbox.get(route.specs[-1])
        assert isinstance(tool, Dartagnan)
        batches = concurrent.batches_of(judge.toolbox, judge.limits, finding, route, judge.consult)
        texts = {name: text for batch in batches for name, text in batch.files.items()}
        return Script(tuple(tool.command(batch, judge.limits) for batch in batches), texts)
    kernel = concurrent.kernel_of(judge.toolbox, finding, route, judge.consult)
    name = f"kernel{kernel.language.value}"
    script = _staged(judge, replace(finding, case=kernel), name, with_driver=False)
    return replace(script, files={name: files.render(replace(kernel, launches=())), **script.files})


def _staged(judge: Judge, finding: Finding, case_name: str, with_driver: bool) -> Script:
    case, form = finding.case, form_of(finding.case)
    data = binary.encode(case.program) if isinstance(case.program, Module) else case.program.encode(errors="replace")
    env = case.target_env or str(judge.consult(case).case.target_env)
    state = _State(Script(), case_name, Job(Artifact(form, data), case, env, limits=judge.limits))
    if isinstance(case.program, Module):
        assemble = _program(
            "spirv-as", "--target-env", validity.universal(case.program.version), case_name, "-o", "case.spv"
        )
        state = replace(state, script=Script((assemble,)), name="case.spv")
    tools = judge.toolbox.chain(parse_route(str(case.route)).specs, form) or []
    tools = tools[:1] if form is Form.MLIR and "," not in str(case.route) else tools  # without the way back
    stages = [(tool, case.flags.get(tool.name, tool.default_flags[0])) for tool in tools]
    for stage, consumer in zip(stages, tools[1:], strict=False):
        state = _advance(state, stage, consumer.name)
    kinds = Kind.INVALID_OUTPUT, Kind.WRONG_RESULT, Kind.LATE_DIAGNOSTIC, Kind.FORBIDDEN_OUTCOME
    emits = finding.kind in kinds and not isinstance(tools[-1], Driver)
    last = _advance(state, stages[-1], run=emits)
    emits &= finding.kind is not Kind.LATE_DIAGNOSTIC or last.reply.status is Status.OK
    if finding.kind is Kind.HANG:
        *before, line = last.script.commands
        return replace(last.script, commands=(*before, f"timeout {judge.limits.seconds:g} env {line}"))
    if not emits:
        return last.script
    if finding.kind not in (Kind.WRONG_RESULT, Kind.FORBIDDEN_OUTCOME):
        from_llvm = any(not tool.forms.keys().isdisjoint((Form.SOURCE, Form.LLVM)) for tool in tools)
        job = replace(last.job, target_env=validity.output_environment(last.job.input.data, case, env, from_llvm))
        return _advance(replace(last, job=job), (judge.toolbox.stock("spirv-val"), ()), run=False).script
    return (with_driver and _witnessed(judge, last)) or _listing(last, stages)


def _witnessed(judge: Judge, state: _State) -> Script | None:
    """With a driver that runs the wrong output and gets a wrong value, if one is installed."""
    try:
        if state.job.input.form is Form.LLVM:
            state = _advance(state, (judge.toolbox.stock("llvm-spirv"), ()))
        for name in filter(find.is_present, _WITNESSES) if state.job.input.form is Form.SPIRV else ():
            driver = judge.toolbox.stock(name)
            if not driver.writes(Form.SPIRV) or driver.refusal(state.job):
                continue
            ran = _advance(state, (driver, ()))
            for launch, buffers in zip(state.job.case.launches, ran.reply.buffers, strict=False):
                pairs = [(stated(held), buffers[index][: len(held.data)]) for index, held in launch.expected.items()]
                if any(wrong_bytes(allowed, exact(data)).any() for allowed, data in pairs):
                    return ran.script
    except SetupError:
        pass
    return None


def _listing(state: _State, stages: Sequence[Stage]) -> Script:
    """Where nothing can run the output, it is there to be read."""
    tool = stages[-1][0]
    if state.job.input.form is Form.LLVM and isinstance(tool, LlvmTool):
        return state.then(shlex.join([str(tool.disassembler), state.name, "-o", "-"]))
    return state.then(_program("spirv-dis", state.name))
