"""The scripts that benchmarks/reduction.py gives to the reducers, and its check of their results on Oclgrind."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from spvfuzz.cases import files, values
from spvfuzz.cases.case import Language
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.signatures import first_error
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain.find import find
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job

_PRINT_ELEMENTS = """import importlib, json, pathlib, sys
host, plan, *programs = map(pathlib.Path, sys.argv[1:])
for program in programs:
    data = importlib.import_module(host.stem).run(program.read_bytes(), json.loads(plan.read_text()))[{launch}]["{arg}"]
    print([data[start : start + {digits}] for start in {starts}])
"""
# The driver that says what is right: the first that can run the case. Oclgrind's check for unset values often crashes.
_WITNESSES = (
    ("oclgrind", "OCLGRIND_DATA_RACES=1 OCLGRIND_UNINITIALIZED=1"),
    ("oclgrind", "OCLGRIND_DATA_RACES=1"),
    ("rusticl", ""),
    ("intel", ""),
)
_FROM_BITCODE = """import launcher, pyopencl, run_opencl
def build(context, program, options, spec):
    return pyopencl.Program(context, context.devices, [program]).build()._get_prg()
run_opencl.build = build
launcher.main(run_opencl.run, list, run_opencl.explain)
"""
_OCLGRIND_REPORT = "Invalid|Uninit|data race|diverg|FATAL"


def _commands(judge: Judge, finding: Finding, name: str, folder: Path) -> list[str]:
    """The finding's own commands, from a binary if it is a module. The files that they need are put in `folder`."""
    script = reproduction(judge, finding, name)
    for file, text in script.files.items():
        (folder / file).write_text(text)
    return [
        re.sub(r" (run_\w+\.py) (\S+) (launch-\w+\.json)", rf" {folder}/elements.py \1 {folder}/\3 \2", line)
        for line in script.commands[isinstance(finding.case.program, Module) :]
    ]


def _disagreement(judge: Judge, finding: Finding, file: Path) -> Iterator[list[str]]:
    """Ways to ask whether two runs differ in the elements that were wrong. The cheapest check comes first in each."""
    folder, case = file.parent, finding.case
    *lines, last = _commands(judge, finding, file.name, folder)
    if not finding.differences or "elements.py" not in last:  # only the reference sees it
        return
    launch, first = finding.differences[0]
    digits = 2 * values.dtype(case.launches[launch].args[first.arg].type).itemsize
    starts = [digits * each.element for at, each in finding.differences if (at, each.arg) == (launch, first.arg)]
    (folder / "elements.py").write_text(
        _PRINT_ELEMENTS.format(launch=launch, arg=first.arg, digits=digits, starts=starts)
    )
    if isinstance(case.program, Module):  # one process runs the module before and after
        yield [*lines, f"timeout 20 env {last} {file.name} >both", '[ "$(uniq both | wc -l)" = 2 ]']
        return
    options = shlex.join(jobs.build_options(case))
    lines.insert(0, f"{find('clang').path} -fsyntax-only -target spir64 -Werror=uninitialized {options} {file.name}")
    lines.insert(1, f"grep -qw {case.launches[launch].kernel} {file.name}")
    for witness, checks in _WITNESSES:
        good = replace(finding, case=replace(case, route=witness, flags={}))
        right = _commands(judge, good, file.name, folder)[-1]
        yield [
            *lines,
            f"timeout 20 env {checks} {right} >right 2>log",
            f"! grep -qE '{_OCLGRIND_REPORT}' log || exit 1",
            f"timeout 20 env {last} >wrong",
            "! cmp -s right wrong || exit 1",
        ]


def _same_failure(judge: Judge, finding: Finding, file: Path) -> Iterator[list[str]]:
    """The same exit status and message."""
    folder = file.parent
    *lines, last = _commands(judge, finding, file.name, folder)
    lines.append(f"status=0; timeout 20 env {last} >log 2>&1 || status=$?")
    said = subprocess.run(
        ["sh", "-c", "\n".join([*lines, "exit $status"])], cwd=folder, capture_output=True, check=False
    )
    log = (folder / "log").read_text(errors="replace")
    phrases = re.findall(r"[A-Za-z][A-Za-z:_ ]{7,}", finding.symptom + "." + first_error(log))
    greps = [f"grep -qF {shlex.quote(phrase)} log" for phrase in phrases if phrase in log]
    yield [*lines, f"[ $status = {said.returncode} ]", *greps[:2]]


def write_script(judge: Judge, finding: Finding, file: Path, test: Path) -> bool:
    """What a person would write. False if no script shows the fault."""
    folder, case = file.parent, finding.case
    # spirv-reduce names its candidate, and C-Vise leaves it in the working folder.
    fetch = f'work=$(mktemp -d); trap \'rm -r "$work"\' EXIT; cp "${{1:-{file.name}}}" "$work/{file.name}"; cd "$work"'
    head = ["#!/bin/sh", "set -e", f"echo >>{folder}/calls", fetch]
    if isinstance(case.program, Module):
        head.append(f"{find('spirv-val').path} --target-env {case.target_env} case.spv")
    for lines in (_disagreement if finding.kind is Kind.WRONG_RESULT else _same_failure)(judge, finding, file):
        test.write_text("\n".join([*head, *lines, f"cp {file.name} {folder}/accepted{file.suffix}", ""]))
        test.chmod(0o755)
        if not subprocess.run([test], cwd=folder, capture_output=True, check=False).returncode:
            return True
    return False


def on_oclgrind(judge: Judge, path: Path) -> str:
    """Whether Oclgrind gets the values of the header, and reports nothing. A module is translated to its LLVM."""
    case, folder, oclgrind = files.load(path), path.parent, judge.toolbox.get("oclgrind")
    if not case.is_opencl:
        return "not OpenCL"
    # Its clang would store a vector of three with a fourth, unset component, which it then reports.
    flags = () if isinstance(case.program, Module) else ("-fpreserve-vec3-type",)
    job = Job(Artifact(Form.SOURCE, b""), replace(case, language=Language.OPENCL_C), "opencl1.2", flags)
    for name, text in {**oclgrind.files(job), "from_bitcode.py": _FROM_BITCODE}.items():
        (folder / name).write_text(text)
    (command,) = oclgrind.commands(job, path.name, "")
    if isinstance(case.program, Module):
        if not (translator := shutil.which("llvm-spirv-14")):
            return "needs llvm-spirv-14"
        (folder / "out.spv").write_bytes(binary.encode(case.program))
        command = command.replace(f"run_opencl.py {path.name}", "from_bitcode.py out.bc")
        command = f"{translator} -r out.spv -o out.bc && {command}"
    for checks in (checks for name, checks in _WITNESSES if name == "oclgrind"):
        ran = subprocess.run(
            ["sh", "-c", f"export {checks}; {command}"], cwd=folder, capture_output=True, text=True, check=False
        )
        if "plugins/Uninitialized" in ran.stderr:  # that check's own failure
            continue
        if report := re.search(f".*({_OCLGRIND_REPORT}).*", ran.stderr):
            return report[0]
        if ran.returncode == 0 or ran.stdout:
            return f"no report with {checks}; {' '.join(ran.stdout.split())[:200]}"
    return f"it cannot run it: {ran.stderr.strip()[-200:]}"
