"""The `lit` format, in the dialect of the blamed project."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from spvfuzz.export.isolate import Isolated, isolate
from spvfuzz.export.material import Fixture, Inexpressible, Material, unused
from spvfuzz.judge import diagnostics, validity
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.reproduction import MISCOMPILED, Command, Must, duty, owes_valid_output
from spvfuzz.judge.signatures import symptom
from spvfuzz.judge.trail import Step, listing
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form
from spvfuzz.tools.llc import Llc
from spvfuzz.tools.tool import Program

_PLACE = "\0"  # stands for the % of lit's own substitutions until the others are escaped
_SOURCE, _TEMPORARY = f"{_PLACE}s", f"{_PLACE}t"
_SPIRV_TOOLS = ("spirv-as", "spirv-dis", "spirv-val")
_VERIFY = "-verify-machineinstrs"


@dataclass(frozen=True)
class _Dialect:
    home: str
    features: dict[str, str] = field(default_factory=dict)  # for each program that a build may lack, lit's feature


_IN_LLVM = dict.fromkeys(_SPIRV_TOOLS, "spirv-tools")
_DIALECTS = {
    "llvm-spirv": _Dialect("test/ of SPIRV-LLVM-Translator", {name: name for name in ("spirv-as", "spirv-dis")}),
    "llc": _Dialect("llvm/test/CodeGen/SPIRV", _IN_LLVM),
    "mlir": _Dialect("mlir/test/Target/SPIRV", _IN_LLVM),
    "clang": _Dialect("clang/test"),
    "opt": _Dialect("llvm/test/Transforms"),
    "clspv": _Dialect("test/ of clspv"),
}
_ANY = _Dialect("any lit suite that has the tools on PATH")


@dataclass
class _Test:
    text: str
    around: str  # all else in the file that is not ours, where no FileCheck prefix may stand
    runs: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    def prefix(self, word: str) -> str:
        return unused(word, self.text + self.around)

    def filecheck(self, word: str) -> str:
        return "FileCheck %s" + f" --check-prefix={self.prefix(word)}" * (self.prefix(word) != "CHECK")


def _word(word: str) -> str:
    if not word.replace(_PLACE, "").isprintable():
        raise Inexpressible("a flag holds a control character, which a RUN line cannot")
    return shlex.quote(word.replace("%", "%%").replace(_PLACE, "%"))


def _line(tool: Program, argv: Sequence[str]) -> str:
    program = Command(tuple(argv), Must.SUCCEED, tool=tool).program
    settings = [f"{name}={value}" for name, value in tool.environment().items()]
    words = [*["env"] * bool(settings), *map(_word, settings), "%clang" if program == "clang" else _word(program)]
    return " ".join([*words, *map(_word, argv[1:])])


def _lines(step: Step, source: str, target: str) -> list[str]:
    assert isinstance(step.tool, Program)
    steps = step.tool.steps(step.job, source, target)
    # What a tool puts beside its input must not land among the tests.
    return [_line(step.tool, [re.sub(f"^{_SOURCE}(?=\\.)", _TEMPORARY, word) for word in argv]) for argv in steps]


def _back_end(test: _Test, step: Step) -> None:
    """LLVM's builds may lack SPIRV-Tools, so its tests first compile to text, with the machine verifier on."""
    verified = replace(step, job=replace(step.job, flags=tuple(dict.fromkeys((_VERIFY, *step.job.flags)))))
    same = verified.reply.status is step.reply.status and symptom(verified.reply) == symptom(step.reply)
    (line,) = _lines(verified if same else step, _SOURCE, "-")
    test.runs.append(f"{line.replace(' -filetype=obj', '', 1)} | {test.filecheck('CHECK')}")
    test.checks.append(f"{test.prefix('CHECK')}: OpMemoryModel")


def _output_checks(test: _Test, material: Material, alone: Isolated, output: str) -> Iterator[str]:
    step = alone.step
    if owes_valid_output(material.finding, step):
        yield f"spirv-val --target-env {_word(step.output_environment)} {output}"
    if step.writes is Form.LLVM:
        yield f"llvm-dis {output} -o %t.txt"
    if alone.wrong:
        yield from [f"spirv-dis {output} -o %t.txt"] * (step.writes is Form.SPIRV)
        # `not` would also be content with an empty listing.
        yield f"{test.filecheck('CHECK')} < %t.txt"
        yield f"not {test.filecheck('WRONG')} --match-full-lines < %t.txt"
        test.checks += [f"{test.prefix('CHECK')}: {'OpFunctionEnd' if step.writes is Form.SPIRV else 'define'}"] * (
            not test.checks
        )
        test.checks += ["", "This code is wrong, and must not be generated:"]
        test.checks += (check.line(test.prefix("WRONG")) for check in alone.wrong)


def _of_tool(material: Material, alone: Isolated) -> _Test:
    step, finding = alone.step, material.finding
    test, source = _Test(alone.text, " ".join([*material.about, *step.job.flags])), _SOURCE
    if step.job.input.form is Form.SPIRV:
        version = validity.universal(jobs.module_of(step.job.input.data).version)
        test.runs.append(f"spirv-as --target-env {version} %s -o %t.in.spv")
        source = f"{_TEMPORARY}.in.spv"
    output = f"{_TEMPORARY}{'.spv' if step.writes is Form.SPIRV else '.out.bc'}"
    *before, line = _lines(step, source, output)
    if isinstance(step.tool, Llc) and finding.kind is not Kind.HANG:
        _back_end(test, step)
    if finding.kind is Kind.HANG:
        *before, line = (f"timeout {material.judge.limits.seconds:g} {each}" for each in [*before, line])
    refusal = f"not {line} 2>&1 | {test.filecheck('CHECK')}"
    if duty(finding) in (Must.REFUSE, Must.END):
        test.runs.append(refusal if duty(finding) is Must.REFUSE else f"{line} || {refusal}")
        test.checks.append(f"{test.prefix('CHECK')}: error: {{{{(line )?[0-9]+}}}}:")
    else:
        test.runs += [*before, line, *_output_checks(test, material, alone, output.replace(_PLACE, "%"))]
    return test


def _of_front_end(material: Material) -> _Test:
    """Either way of mending it passes: an error that names a line, or IR without the type."""
    first, last = material.last.chain[0], material.last
    test = _Test(str(first.job.case.program).strip("\n") + "\n", " ".join([*material.about, *first.job.flags]))
    (line,) = _lines(replace(first, job=replace(first.job, flags=(*first.job.flags, "-S"))), _SOURCE, "-")
    test.runs.append(f"{line} > %t.ll 2> %t.err || {test.filecheck('ERROR')} < %t.err")
    test.checks.append(f"{test.prefix('ERROR')}: :{{{{[0-9]+}}}}:{{{{[0-9]+}}}}: error:")
    if first.reply.output:
        ir = listing(material.judge, first)
        types = dict(diagnostics.foreign_types(ir, first.job.case, last.tool, last.job.flags))
        patterns = [each if each[0] in "[<" else f"{{{{[ (]{each}([^0-9a-z_.:]|$)}}}}" for each in types]
        if not any(each[0] in "[<" or re.search(rf"(?m)[ (]{each}([^0-9a-z_.:]|$)", ir) for each in types):
            raise Inexpressible("the type that is at fault does not stand in clang's own output")
        test.runs.append(f"{test.filecheck('CHECK')} --allow-empty < %t.ll")
        test.checks += (f"{test.prefix('CHECK')}-NOT: {pattern.strip()}" for pattern in patterns)
    return test


def _guarded(runs: list[str], dialect: _Dialect, kind: Kind) -> Iterator[str]:
    """Without a program that it needs in order to fail, a test must be skipped rather than pass."""
    needs = {run: dialect.features.get(run.split()[0]) for run in runs}
    essential = kind is Kind.INVALID_OUTPUT or kind in MISCOMPILED
    required = {feature for run, feature in needs.items() if feature and (essential or run.startswith("spirv-as"))}
    yield from [f"REQUIRES: {', '.join(sorted(required))}"] * bool(required)
    for run in runs:
        optional = needs[run] and needs[run] not in required
        yield f"RUN: %if {needs[run]} %{{ {run} %}}" if optional else f"RUN: {run}"


def write(material: Material) -> Fixture:
    finding = material.finding
    if finding.kind is Kind.LATE_DIAGNOSTIC:
        test, suffix = _of_front_end(material), material.case.language.value
    else:
        alone = isolate(material)
        test, suffix = _of_tool(material, alone), alone.suffix
    dialect = _DIALECTS.get(finding.tool, _ANY)
    rest = [*material.about, "", *test.checks]
    # lit would take a word such as RUN: in the case for its own.
    stop = ["END."] * bool(re.search(r"[A-Z]{3}:|END\.", test.text + test.around))
    mark = ";" if suffix in (".ll", ".spvasm") else "//"
    lines = [
        f"{mark} {line}" if line else "" for line in [*_guarded(test.runs, dialect, finding.kind), *stop, "", *rest]
    ]
    return Fixture("\n".join(lines).rstrip() + "\n\n" + test.text, suffix, f"it belongs in {dialect.home}")
