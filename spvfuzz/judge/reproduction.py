"""Plain commands that show a finding without spvfuzz, each with what a sound tool does there."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

import numpy as np

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import UnsupportedError
from spvfuzz.judge import concurrent, validity, wrong_code
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import parse_route
from spvfuzz.judge.signatures import OUT_OF_MEMORY
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.subjects import Subject
from spvfuzz.judge.trail import ASSEMBLED, Step, last_step, listing, with_disputed_buffers
from spvfuzz.judge.walk import BREAKS
from spvfuzz.judge.witness import witness
from spvfuzz.model.litmus.placement import INSTANCES
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain import find
from spvfuzz.toolchain.catalog import SOURCES
from spvfuzz.tools.base import Form
from spvfuzz.tools.dartagnan import Batch, Dartagnan
from spvfuzz.tools.driver import SCRIPTS, Driver
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Tool, shell_line

MISCOMPILED = (Kind.WRONG_RESULT, Kind.FORBIDDEN_OUTCOME)
MATCHER = SCRIPTS / "match_code.py"


class Must(Enum):
    HELP = auto()  # it is not under test: if it fails, nothing is known
    SUCCEED = auto()
    REFUSE = auto()
    END = auto()  # accept or refuse, in good order
    DIAGNOSE = auto()  # refuse and name a source line, or else all that follows must succeed
    CONFIRM = auto()  # a driver that is not under test must get the expected values
    PASS = auto()  # Dartagnan's answers
    FAIL = auto()


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    must: Must
    env: Mapping[str, str] = field(default_factory=dict)
    tool: Tool | None = None

    @property
    def program(self) -> str:
        """Its name on PATH, whichever release or build it is here."""
        known = SOURCES.get(self.tool.name) if self.tool and self.argv[0] == str(self.tool.release.path) else None
        if self.argv[0] == sys.executable:
            return "python3"
        return (known and known.program) or re.sub(r"-\d+$", "", Path(self.argv[0]).name)


@dataclass(frozen=True)
class Script:
    """To be run in a folder that holds the case and `files`. Only the last command fails, or ought to."""

    run: tuple[Command, ...]
    files: Mapping[str, str]
    later: tuple[Command, ...] = ()  # checks on what a repaired tool writes
    patience: float | None = None  # seconds for the last command, if it hangs
    memory: int | None = None  # bytes for it, if it would take all that there is
    gap: str = ""  # why no command can show the fault

    def limited(self, last: str) -> str:
        if self.memory:
            return f"prlimit --data={self.memory} env {last}"
        return f"timeout {self.patience:g} env {last}" if self.patience else last

    @property
    def commands(self) -> tuple[str, ...]:
        *before, last = (shell_line(command.env, command.argv) for command in self.run)
        comment = f"# {self.gap}; `spvfuzz run` on the case judges this output"
        return (*before, self.limited(last), *[comment] * bool(self.gap))


def _command(line: str, must: Must, tool: Tool) -> Command:
    words = shlex.split(line)
    start = next(at for at, word in enumerate(words) if not re.match(r"[A-Za-z_]\w*=", word))
    return Command(tuple(words[start:]), must, dict(word.split("=", 1) for word in words[:start]), tool)


def _of_step(step: Step, must: Must) -> Iterator[Command]:
    for line in step.tool.commands(step.job, step.source, step.target):
        command = _command(line, must, step.tool)
        yield replace(command, must=Must.HELP) if command.program == "llvm-as" else command


def _files(steps: Iterable[Step]) -> dict[str, str]:
    return {name: text for step in steps for name, text in step.tool.files(step.job).items()}


def given_case(judge: Judge, finding: Finding) -> Case:
    """What the first tool of the route is given: of a concurrent case, a kernel that is made of it."""
    if concurrent.is_for_model(finding.case, finding.kind):
        return concurrent.kernel_of(judge.toolbox, finding, parse_route(str(finding.case.route)), judge.consult)
    return with_disputed_buffers(finding)


def disputed_question(judge: Judge, finding: Finding) -> tuple[Batch, bool]:
    """Of a model mismatch: the one file on which the checkers differ, and whether the built-in one passes it."""
    route = parse_route(str(finding.case.route))
    for batch, passes in concurrent.questions_of(judge.toolbox, judge.limits, finding, route, judge.consult):
        if any(f" in {name}: " in finding.evidence for name in batch.files):
            return batch, passes
    raise UnsupportedError("the question on which the checkers differed is no longer asked")


def _second_opinion(judge: Judge, finding: Finding) -> Script:
    tool = judge.toolbox.get(parse_route(str(finding.case.route)).specs[-1])
    assert isinstance(tool, Dartagnan)
    batch, passes = disputed_question(judge, finding)
    command, model = (
        _command(tool.command(batch, judge.limits), Must.PASS if passes else Must.FAIL, tool),
        batch.model(),
    )
    argv = tuple(model.name if word == str(model) else word for word in command.argv)
    return Script((replace(command, argv=argv),), {**batch.files, model.name: model.read_text(errors="replace")})


def reproduction(
    judge: Judge, finding: Finding, case_name: str, with_driver: bool = True, install: bool = False
) -> Script:
    """`finding.case` is what the file `case_name` holds. With `install`, a driver may be fetched to show a value."""
    if finding.kind is Kind.MODEL_MISMATCH:
        return _second_opinion(judge, finding)
    case, texts = given_case(judge, finding), {}
    if concurrent.is_for_model(finding.case, finding.kind):
        case_name = f"kernel{case.language.value}"
        texts[case_name] = files.render(replace(case, launches=()))
    last = last_step(judge, case, case_name, finding.kind is Kind.HANG)
    if unnoticed := finding.kind is Kind.INVALID_OUTPUT and finding.symptom.startswith(BREAKS):
        last = next(step for step in reversed(last.chain[:-1]) if step.tool.name != VALIDATOR)
    script = Script((*_assembling(case, case_name), *_along(last, finding)), texts | _files(last.chain))
    if finding.kind is Kind.HANG:
        script = replace(script, patience=judge.limits.seconds)
    elif finding.symptom == OUT_OF_MEMORY:
        script = replace(script, memory=judge.limits.memory)
    if isinstance(last.tool, Driver):
        return _with_outcomes(judge, finding, script) if finding.kind is Kind.FORBIDDEN_OUTCOME else script
    validation = tuple(_validating(judge, finding, last))
    if unnoticed:
        read = Command((str(find.find("spirv-dis").path), last.target), Must.HELP)
        return replace(script, run=(*script.run, read), gap=f"the output {finding.symptom}, which spirv-val lets by")
    if finding.kind in MISCOMPILED:
        ran = with_driver and finding.kind is Kind.WRONG_RESULT and witness(judge, last, install)
        return replace(_witnessed(script, last, ran) if ran else _listed(judge, script, last), later=validation)
    if finding.kind in (Kind.INVALID_OUTPUT, Kind.LATE_DIAGNOSTIC) and last.reply.output:
        return replace(script, run=script.run + validation)
    end = len(script.run) - (last.reply.unrun if len(list(_of_step(last, Must.HELP))) > 1 else 0)
    return replace(script, run=script.run[:end], later=script.run[end:] + validation)


def _assembling(case: Case, name: str) -> Iterator[Command]:
    if isinstance(case.program, Module):
        words = "--target-env", validity.universal(case.program.version), name, "-o", ASSEMBLED
        yield Command((str(find.find("spirv-as").path), *words), Must.HELP)


def duty(finding: Finding) -> Must:
    """Of the blamed tool."""
    if finding.tool == VALIDATOR and finding.kind in (Kind.CRASH, Kind.HANG):
        return Must.END
    return {Kind.FALSE_ACCEPT: Must.REFUSE, Kind.LATE_DIAGNOSTIC: Must.DIAGNOSE}.get(finding.kind, Must.SUCCEED)


def _along(last: Step, finding: Finding) -> Iterator[Command]:
    steps = last.chain
    blamed = max((at for at, step in enumerate(steps) if step.tool.name == finding.tool), default=len(steps) - 1)
    for at, step in enumerate(steps):
        yield from _of_step(step, Must.HELP if at < blamed else duty(finding) if at == blamed else Must.SUCCEED)


def owes_valid_output(finding: Finding, step: Step) -> bool:
    """MLIR allows more than SPIR-V does, so of its own text a valid module can be asked only if there is one."""
    vouched = finding.case.language is not Language.MLIR or finding.reference == "ok" or bool(step.reply.output)
    return step.writes is Form.SPIRV and step.target != step.source and vouched


def _validating(judge: Judge, finding: Finding, step: Step) -> Iterator[Command]:
    if owes_valid_output(finding, step):
        validator = judge.toolbox.stock(VALIDATOR)
        job = replace(step.job, target_env=step.output_environment, flags=())
        yield from _of_step(Step(validator, job, step.target), Must.SUCCEED)


def _witnessed(script: Script, last: Step, ran: Step) -> Script:
    added = ran.chain[len(last.chain) :]
    commands = (each for step in added for each in _of_step(step, Must.CONFIRM if step is ran else Must.HELP))
    return Script((*script.run, *commands), {**script.files, **_files(added)})


def _listed(judge: Judge, script: Script, last: Step) -> Script:
    """Where no driver shows the fault, the output is read instead."""
    tool = last.tool
    reader = (
        tool.disassembler if last.writes is Form.LLVM and isinstance(tool, LlvmTool) else find.find("spirv-dis").path
    )
    checks = []
    with suppress(UnsupportedError):
        checks = wrong_code.describe(listing(judge, last), last.writes)
    read = Command((str(reader), last.target, "-o", "output.txt" if checks else "-"), Must.HELP)
    if not checks:
        gap = "no installed driver shows the fault, and the wrong code fits no short pattern"
        return replace(script, run=(*script.run, read), gap=gap)
    match = Command((sys.executable, MATCHER.name, "output.txt", "wrong-code.txt"), Must.SUCCEED)
    texts = {MATCHER.name: MATCHER.read_text(), "wrong-code.txt": "".join(f"{c.line('WRONG')}\n" for c in checks)}
    return Script((*script.run, read, match), {**script.files, **texts})


def _with_outcomes(judge: Judge, finding: Finding, script: Script) -> Script:
    """The host is told which outcomes the memory model allows."""
    subject = concurrent.subject_of(judge.toolbox, finding, parse_route(str(finding.case.route)), judge.consult)
    name = script.run[-1].argv[-1]
    plan = json.loads(script.files[name]) | {"outcomes": _outcomes(subject)}
    return replace(script, files={**script.files, name: json.dumps(plan) + "\n"})


def _outcomes(subject: Subject) -> dict[str, object]:
    """As tools/scripts/launcher.py reads them."""
    placement, indexes = subject.placement, subject.allowed.question.buffers
    dtype = "<i4" if placement else "u1"
    allowed = [np.frombuffer(b"".join(outcome), dtype).tolist() for outcome in subject.allowed.executions]
    if not placement:
        return {"dtype": dtype, "instances": 1, "widths": dict.fromkeys(indexes), "flags": None, "allowed": allowed}
    widths = [*(len(each.initial) for each in placement.buffers), len(placement.slots)]
    layout = {"instances": INSTANCES, "widths": dict(zip(indexes, widths, strict=False)), "flags": len(placement.slots)}
    return {"dtype": dtype, **layout, "allowed": allowed}
