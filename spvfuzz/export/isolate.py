"""The blamed tool alone with its input as text, which is all that a test in that tool's own suite has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from spvfuzz.cases.case import Language
from spvfuzz.export.material import Inexpressible, Material
from spvfuzz.judge import validity, wrong_code
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.reproduction import MISCOMPILED
from spvfuzz.judge.signatures import symptom
from spvfuzz.judge.trail import Step, listing
from spvfuzz.spirv import binary
from spvfuzz.spirv import text as assembly
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.mlir import SERIALIZE, Mlir
from spvfuzz.tools.scripts.match_code import matches
from spvfuzz.tools.spirv_opt import SpirvOpt

_NUMBERED = re.compile(r'"[^"\n]*"|(?:(?<=%)(\d+)\b|^(\d+)(?=:))', re.MULTILINE)
_OPENING = re.compile(r"^(define .*\{)\n(?=\s)", re.MULTILINE)


@dataclass(frozen=True)
class Isolated:
    step: Step
    text: str  # its input
    suffix: str
    wrong: list[wrong_code.Check]  # of a wrong result: the code that must not be written


def _one_pass(material: Material) -> Material:
    """With spirv-opt's faulty pass alone, on what the earlier ones left, if that is enough."""
    step, finding = material.last, material.finding
    if not isinstance(step.tool, SpirvOpt) or step.job.flags == (finding.culprit,):
        return material
    passes = step.tool.expand_flags(step.job.flags)
    for at in (at for at, flag in enumerate(passes) if flag.partition("=")[0] == finding.culprit):
        if not (before := step.tool.run(replace(step.job, flags=passes[:at])).output):
            break
        module = binary.decode(before.data)
        case = replace(step.job.case, language=Language.SPIRV, program=module, twin=None, build_options=())
        case = replace(
            case, route=step.tool.spec, flags={step.tool.name: (passes[at],)}, target_env=step.job.target_env
        )
        if alone := material.judge.reproduces(finding, case):
            return replace(material, case=alone.case, found=alone)
    return material


def _named(ir: str) -> str:
    """LLVM's tests name their values and blocks, so that they can be edited."""

    def labelled(opening: re.Match[str]) -> str:
        unnamed = re.findall(r"%\d+(?=[,)])", opening[1])  # the entry block has the number after theirs
        return f"{opening[1]}\n{len(unnamed)}:\n"

    ir = re.sub(r"[ \t]+; preds = .*", "", _OPENING.sub(labelled, ir))
    return _NUMBERED.sub(lambda found: f"v{found[0]}" if found.lastindex else found[0], ir)


def _texts(material: Material, step: Step) -> Iterator[tuple[str, Artifact]]:
    """Ways to write the input, the tidiest first."""
    given = step.job.input
    if isinstance(step.tool, Mlir) and (written := step.tool.files(step.job)):
        text = next(iter(written.values()))
        yield text, Artifact(Form.MLIR, text.encode())
    elif given.form is Form.SPIRV:
        own = step.job.case.program  # which still has its names
        text = assembly.render(own if isinstance(own, Module) and not step.before else jobs.module_of(given.data))
        yield text, Artifact(Form.SPIRV, binary.encode(assembly.parse(text)))
    elif given.form is Form.LLVM and step.before:
        text = material.judge.toolbox.llvm_text(given, step.before.tool, material.judge.limits)
        text = re.sub(r"^(;|source_filename ).*\n", "", text, flags=re.MULTILINE)
        yield from ((each, Artifact(Form.LLVM, each.encode())) for each in (_named(text), text))
    else:
        yield given.data.decode(errors="replace"), given


def _alike(material: Material, step: Step, other: Step, wrong: list[wrong_code.Check]) -> bool:
    """Whether `other` shows the fault as `step` does."""
    judge, kind, output = material.judge, material.finding.kind, other.reply.output
    if kind in MISCOMPILED:
        return bool(output) and matches(listing(judge, other), (check.line("") for check in wrong))
    if kind is Kind.INVALID_OUTPUT:
        env = other.output_environment
        return bool(output and validity.objection(judge.toolbox, output.data, other.job.case, env, judge.limits))
    return other.reply.status is step.reply.status and symptom(other.reply) == symptom(step.reply)


def isolate(material: Material) -> Isolated:
    """Raises Inexpressible."""
    if isinstance(material.last.tool, Driver):
        raise Inexpressible("it takes a driver to show it")
    if material.last.tool.name != material.finding.tool:
        raise Inexpressible(f"it takes {material.last.tool.name} too to show it")
    material = _one_pass(material)
    step, wrong = material.last, []
    if material.finding.kind in MISCOMPILED and not (
        wrong := wrong_code.describe(listing(material.judge, step), step.writes)
    ):
        raise Inexpressible(
            f"it cannot run the output, nor describe the wrong code in {wrong_code.MOST_LINES} lines "
            "(`spvfuzz reduce` may help)"
        )
    for text, given in _texts(material, step):
        flags = tuple(flag for flag in step.job.flags if flag != SERIALIZE)
        alone = replace(step, job=replace(step.job, input=given, flags=flags), hangs=False)
        if given == step.job.input or _alike(material, step, alone, wrong):
            suffix = {Form.SPIRV: ".spvasm", Form.LLVM: ".ll", Form.MLIR: ".mlir"}.get(given.form)
            return Isolated(
                replace(alone, hangs=step.hangs), text.strip("\n") + "\n", suffix or step.job.case.language.value, wrong
            )
    raise Inexpressible("the fault does not show once the tool's input is written as text")
