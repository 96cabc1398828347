"""Reduces real faults with spvfuzz and with a peer, and prints CPU time, calls and size.

python benchmarks/reduction.py FAULTS OUT

Each line of FAULTS is a case file, with --route and --flags if its header has none. A fault is reduced three times: by
spvfuzz on its own, by spvfuzz under a script, and under that script by C-Vise or spirv-reduce. OUT gets the scripts,
the results and results.jsonl. A run that is already there is not repeated, unless --again names it. CPU time is that of
all the reducer's processes, with one job.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from spvfuzz.cases import files, piglit
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request, check_file
from spvfuzz.judge.finding import Finding, Kind, size
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.routes import parse_flags
from spvfuzz.judge.signatures import first_error
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain.find import find
from spvfuzz.tools.toolbox import Toolbox

Record = dict[str, Any]
_PRINT_BUFFERS = """import importlib, json, pathlib, sys
host, program, plan = map(pathlib.Path, sys.argv[1:])
print(importlib.import_module(host.stem).run(program.read_bytes(), json.loads(plan.read_text())))
"""


def _commands(judge: Judge, finding: Finding, name: str, folder: Path) -> list[str]:
    """The finding's own commands, from a binary if it is a module. The files that they need are put in `folder`."""
    script = reproduction(judge, finding, name)
    for file, text in {**script.files, "print_buffers.py": _PRINT_BUFFERS}.items():
        (folder / file).write_text(text)
    commands = script.commands[isinstance(finding.case.program, Module) :]
    commands = tuple(re.sub(r" (run_\w+\.py) ", rf" {folder}/print_buffers.py \1 ", line) for line in commands)
    return [re.sub(r" (launch-\w+\.json)", rf" {folder}/\1", line) for line in commands]


def _script(judge: Judge, finding: Finding, file: Path) -> str:
    """What a person would write: the same exit status and message, or two runs that disagree."""
    folder, case = file.parent, finding.case
    *lines, last = _commands(judge, finding, file.name, folder)
    if finding.kind is Kind.WRONG_RESULT:
        drivers = re.findall(r"launch-(\w+)\.json", last)
        if not drivers:  # only the reference sees it
            return "#!/bin/sh\nexit 1\n"
        witness = drivers[0] if isinstance(case.program, Module) else "oclgrind"
        good = replace(finding, case=replace(case, route=witness, flags={}))
        *before, right = _commands(judge, good, file.name, folder)
        lines += [*before, f"timeout 20 env {right} >right 2>log", f"timeout 20 env {last} >wrong"]
        lines += ["! cmp -s right wrong || exit 1", "! grep -qiE 'invalid|uninit|race|diverg' log"]
    else:
        lines.append(f"status=0; timeout 20 env {last} >log 2>&1 || status=$?")
        said = subprocess.run(
            ["sh", "-c", "\n".join([*lines, "exit $status"])], cwd=folder, capture_output=True, check=False
        )
        lines.append(f"[ $status = {said.returncode} ]")
        log = (folder / "log").read_text(errors="replace")
        phrases = re.findall(r"[A-Za-z][A-Za-z:_ ]{7,}", finding.symptom + "." + first_error(log))
        lines += [f"grep -qF {shlex.quote(phrase)} log" for phrase in phrases if phrase in log][:2]
    if isinstance(case.program, Module):
        lines.insert(0, f"{find('spirv-val').path} --target-env {case.target_env} case.spv")
    # spirv-reduce names its candidate, and C-Vise leaves it in the working folder.
    fetch = f'work=$(mktemp -d); trap \'rm -r "$work"\' EXIT; cp "${{1:-{file.name}}}" "$work/{file.name}"; cd "$work"'
    return "\n".join(["#!/bin/sh", "set -e", f"echo >>{folder}/calls", fetch, *lines, ""])


def _cpu(root: psutil.Process) -> float:
    total = 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def _measure(command: list[Any], folder: Path, cap: float) -> Record:
    """Past `cap` CPU seconds the reducer is interrupted, and keeps what it had."""
    folder.mkdir(exist_ok=True)
    with (folder / "output").open("w") as output:
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL, stdout=output,
                                 stderr=subprocess.STDOUT, process_group=0)  # fmt: skip
    cpu, capped = 0.0, False
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        cpu = max(cpu, _cpu(psutil.Process(child.pid)))
        if cpu > cap + 5 * capped:
            os.killpg(child.pid, signal.SIGKILL if capped else signal.SIGINT)
            capped = True
        time.sleep(0.3)
    _, status, usage = ended
    cpu = cap if capped else max(cpu, usage.ru_utime + usage.ru_stime)
    ending = "capped" if capped else f"exit {os.waitstatus_to_exitcode(status)}"
    return {"cpu": round(cpu, 2), "ending": ending}


def _size(path: Path) -> int | None:
    """Without the header or any other comment."""
    if not path.exists():
        return None
    if path.suffix != ".cl":
        return size(files.load(path))
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", " ", piglit.split(path.read_text(errors="replace"))[1])
    return len(re.findall(r"\w+|[^\w\s]", text))


def _ours(file: Path, out: Path, *options: object) -> list[object]:
    return [sys.executable, "-m", "spvfuzz", "reduce", file, "-o", out, "--jobs", "1", "--json", *options]


def _compare(judge: Judge, line: str, folder: Path, cap: float, done: Record) -> Record:
    parser = argparse.ArgumentParser(prog="a line of FAULTS")
    parser.add_argument("file", type=Path)
    parser.add_argument("--route", action="append", default=[])
    parser.add_argument("--flags", action="append", default=[])
    words = shlex.split(line)
    fault = parser.parse_args(words)
    result = check_file(judge, fault.file, Request(routes=fault.route, flags=parse_flags(fault.flags, judge.toolbox)))
    if isinstance(result, str) or not result.findings:
        return {"skipped": "it shows no fault"}
    finding = result.findings[0]
    module = finding.case.program if isinstance(finding.case.program, Module) else None
    file, test, calls = folder / ("case.spv" if module else "case.cl"), folder / "test.sh", folder / "calls"
    file.write_bytes(binary.encode(module) if module else fault.file.read_bytes())
    test.write_text(_script(judge, finding, file))
    test.chmod(0o755)
    record: Record = {"kind": finding.kind.value, "tool": finding.tool, "size": _size(file)}
    out = folder / "own" / ("out.spvasm" if module else "out.cl")
    record = done | record
    if "own" not in done:
        record["own"] = _measure(_ours(fault.file.absolute(), out, *words[1:]), out.parent, cap) | {"size": _size(out)}
    if subprocess.run([test], cwd=folder, capture_output=True, check=False).returncode:
        return record | {"skipped": "the script does not show it"}
    script, peer = folder / "script" / file.name, folder / "peer" / file.name
    peer.parent.mkdir(exist_ok=True)
    if "peer" not in done:
        shutil.copy(file, peer)
    reducer = [find("spirv-val").path.with_name("spirv-reduce"), file, "-o", peer, "--step-limit=100000", "--", test]
    runs = {"peer": (peer, reducer if module else ["cvise", "--n", "1", "--tidy", test, file.name])}
    if finding.kind is not Kind.WRONG_RESULT:  # such a script starts two drivers, and both reducers would meet the cap
        runs["script"] = (script, _ours(file, script, "--test", test))
    for name in sorted(runs.keys() - done.keys()):
        out, command = runs[name]
        calls.write_text("")
        record[name] = _measure(command, out.parent, cap) | {"calls": len(calls.read_text()), "size": _size(out)}
    return record


def _cell(run: Record | None) -> str:
    if not run:
        return "-"
    note = "" if run["ending"] in ("exit 0", "capped") else f" ({run['ending']})"
    return f"{'>' * (run['ending'] == 'capped')}{run['cpu']:.1f} s, {run['size']}{note}"


def _report(records: list[Record]) -> None:
    """A peer that crashed or refused the file has no time to compare. One that met the cap gives a lower bound."""
    records = [record for record in records if "peer" in record]
    for record in records:
        cells = [record[key] for key in ("name", "kind", "tool", "size")]
        print("|", " | ".join(map(str, [*cells, *(_cell(record.get(key)) for key in ("own", "script", "peer"))])), "|")
    for name in ("own", "script"):
        pairs = [(one[name], one["peer"]) for one in records if one.get(name, {}).get("ending") == "exit 0"]
        if ratios := [peer["cpu"] / ours["cpu"] for ours, peer in pairs if peer["ending"] in ("exit 0", "capped")]:
            print(
                f"{name}: the peer takes {statistics.geometric_mean(ratios):.1f}x the CPU time on {len(ratios)} faults"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("faults", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cap", type=float, default=600, help="CPU seconds for each reducer on each fault")
    parser.add_argument("--again", action="append", default=[], choices=["own", "script", "peer"])
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    results = options.out / "results.jsonl"
    results.touch()
    records = {record["name"]: record for record in map(json.loads, results.read_text().splitlines())}
    with Toolbox() as toolbox, results.open("a") as log:
        for line in filter(str.strip, options.faults.read_text().splitlines()):
            name = Path(shlex.split(line)[0]).name
            if options.again or name not in records:
                done = {key: value for key, value in records.get(name, {}).items() if key not in options.again}
                (folder := options.out.absolute() / name).mkdir(exist_ok=True)
                records[name] = {"name": name, **_compare(Judge(toolbox), line, folder, options.cap, done)}
                print(json.dumps(records[name]), file=log, flush=True)
    _report(list(records.values()))


if __name__ == "__main__":
    main()
