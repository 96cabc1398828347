"""Reduces real faults with spvfuzz and with a peer, and prints CPU time, calls and size.

python benchmarks/reduction.py FAULTS OUT [--runs own,script,peer]
python benchmarks/reduction.py FAULTS OUT --speed-up

Each line of FAULTS is a case file, with --route and --flags if its header has none. A fault is reduced three times: by
spvfuzz on its own, by spvfuzz under a script, and under that script by C-Vise or spirv-reduce. OUT gets the scripts,
the results and results.jsonl, which has the size against CPU time of each run under a script. A run that is already
there is not repeated, unless --again names it, so a peer need run only once. CPU time is that of all the reducer's
processes, with one job.

--speed-up times spvfuzz by the clock with one job and with two, on its own and under the scripts that OUT has. It needs
two idle cores.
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
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from reduction_scripts import on_oclgrind, write_script

from spvfuzz.cases import files, piglit
from spvfuzz.errors import InputError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request, check_file
from spvfuzz.judge.finding import Kind, size
from spvfuzz.judge.routes import parse_flags, parse_route
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain.find import find
from spvfuzz.tools.toolbox import Toolbox

Record = dict[str, Any]
_RUNS = ("own", "script", "peer")
_LONG = 5  # seconds with one job; a shorter reduction is mostly start-up


def _usage(root: psutil.Process) -> tuple[float, int]:
    """The CPU seconds of all the processes, and the resident MiB of the largest."""
    cpu, memory = 0.0, 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            cpu += sum(process.cpu_times()[:4])
            memory = max(memory, process.memory_info().rss >> 20)
    return cpu, memory


def _measure(command: list[Any], folder: Path, cap: float, accepted: Path | None = None) -> Record:
    """Past `cap` CPU seconds the reducer is interrupted, and keeps what it had."""
    folder.mkdir(exist_ok=True)
    with (folder / "output").open("w") as output:
        child = subprocess.Popen(list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL, stdout=output,
                                 stderr=subprocess.STDOUT, process_group=0)  # fmt: skip
    cpu, memory, capped = 0.0, 0, False
    curve: list[tuple[float, int]] = []
    seen = b""
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        cpu, memory = map(max, (cpu, memory), _usage(psutil.Process(child.pid)))
        if accepted and accepted.exists() and seen != (seen := accepted.read_bytes()):
            with suppress(InputError):  # read while it was being written
                if (now := _size(accepted)) and (not curve or now < curve[-1][1]):
                    curve.append((round(cpu, 1), now))
        if cpu > cap + 5 * capped:
            os.killpg(child.pid, signal.SIGKILL if capped else signal.SIGINT)
            capped = True
        time.sleep(0.3)
    _, status, usage = ended
    cpu = cap if capped else max(cpu, usage.ru_utime + usage.ru_stime)
    ending = "capped" if capped else f"exit {os.waitstatus_to_exitcode(status)}"
    return {"cpu": round(cpu, 2), "MiB": memory, "ending": ending, "curve": curve}


def _size(path: Path) -> int | None:
    """Without the header or any other comment."""
    if not path.exists():
        return None
    if path.suffix != ".cl":
        return size(files.load(path))
    text = re.sub(r"//.*|/\*[\s\S]*?\*/", " ", piglit.split(path.read_text(errors="replace"))[1])
    return len(re.findall(r"\w+|[^\w\s]", text))


def _ours(file: Path, out: Path, *options: object, jobs: int = 1) -> list[Any]:
    return [sys.executable, "-m", "spvfuzz", "reduce", file, "-o", out, "--jobs", str(jobs), "--json", *options]


def _definedness(judge: Judge, out: Path) -> Record:
    case = files.load(out)
    reference = judge.check(case, [parse_route("reference")]).reference
    return {"reference": f"{reference.status}, {reference.header}", "oclgrind": on_oclgrind(judge, out)}


def _compare(judge: Judge, words: list[str], folder: Path, cap: float, wanted: Collection[str]) -> Record:
    parser = argparse.ArgumentParser(prog="a line of FAULTS")
    parser.add_argument("file", type=Path)
    parser.add_argument("--route", action="append", default=[])
    parser.add_argument("--flags", action="append", default=[])
    fault = parser.parse_args(words)
    request = Request(routes=fault.route, flags=parse_flags(fault.flags, judge.toolbox))
    result = check_file(judge, str(fault.file), request)
    if isinstance(result, str) or not result.findings:
        return {"skipped": "it shows no fault"}
    finding = result.findings[0]
    module = finding.case.program if isinstance(finding.case.program, Module) else None
    suffix = finding.case.language.value
    file, test, calls = folder / ("case.spv" if module else f"case{suffix}"), folder / "test.sh", folder / "calls"
    file.write_bytes(binary.encode(module) if module else fault.file.read_bytes())
    record: Record = {"kind": finding.kind.value, "tool": finding.tool, "size": _size(file)}
    if "own" in wanted:
        out = folder / "own" / f"out{suffix}"
        record["own"] = _measure(_ours(fault.file.absolute(), out, *words[1:]), out.parent, cap) | {"size": _size(out)}
        record["own"] |= _definedness(judge, out) if finding.kind is Kind.WRONG_RESULT else {}
    if set(wanted) == {"own"}:
        return record
    if not write_script(judge, finding, file, test):
        return record | {"skipped": "no script shows it"}
    script, peer = folder / "script" / file.name, folder / "peer" / file.name
    peer.parent.mkdir(exist_ok=True)
    if "peer" in wanted:
        shutil.copy(file, peer)
    reducer = [find("spirv-val").path.with_name("spirv-reduce"), file, "-o", peer, "--step-limit=100000", "--", test]
    runs = {
        "peer": (peer, reducer if module else ["cvise", "--n", "1", "--tidy", test, file.name]),
        "script": (script, _ours(file, script, "--test", test)),
    }
    for name in sorted(runs.keys() & wanted):
        out, command = runs[name]
        calls.write_text("")
        (accepted := folder / f"accepted{file.suffix}").unlink(missing_ok=True)
        record[name] = _measure(command, out.parent, cap, accepted) | {
            "calls": len(calls.read_text()),
            "size": _size(out),
        }
        if record[name]["ending"] != "exit 0" and record[name]["curve"]:  # spirv-reduce writes only at its end
            record[name]["size"] = record[name]["curve"][-1][1]
    return record


def _cell(run: Record | None) -> str:
    if not run:
        return "-"
    note = "" if run["ending"] in ("exit 0", "capped") else f" ({run['ending']})"
    return f"{'>' * (run['ending'] == 'capped')}{run['cpu']:.1f} s, {run['size']}{note}"


def _report(records: list[Record]) -> None:
    """A peer that crashed or refused the file has no time to compare. One that met the cap gives a lower bound."""
    for record in records:
        cells = [record.get(key, "-") for key in ("name", "kind", "tool", "size")]
        print("|", " | ".join(map(str, [*cells, *(_cell(record.get(key)) for key in _RUNS)])), "|")
    for name in ("own", "script"):
        pairs = {one["name"]: (one[name], one["peer"]) for one in records if name in one and "peer" in one}
        for title, suffixes in (("all", ""), ("C-Vise", ".cl"), ("spirv-reduce", (".spv", ".spvasm"))):
            runs = [pair for fault, pair in pairs.items() if fault.endswith(suffixes)]
            if ratios := [peer["cpu"] / ours["cpu"] for ours, peer in runs if peer["ending"] in ("exit 0", "capped")]:
                mean = statistics.geometric_mean(ratios)
                print(f"{name}: the peer takes {mean:.1f}x the CPU time ({title}: {len(ratios)} faults)")
        larger = [fault for fault, (ours, peer) in pairs.items() if ours["size"] > peer["size"]]
        print(f"{name}: larger than the peer's on {len(larger)} of {len(pairs)}", *larger)
    for record in records:
        if "oclgrind" in (own := record.get("own", {})):
            print(f"{record['name']}: reference {own['reference']}; Oclgrind: {own['oclgrind']}")


def _speed_up(title: str, runs: dict[str, list[Any]], out: Path) -> list[list[float]]:
    """Each run is a file and its options. Gives the seconds of each with one job and with two."""
    times = []
    for name, (file, *options) in runs.items():
        seconds, results = [], set()
        for jobs in (1, 2):
            result = out / f"{title}-{jobs}-jobs{Path(file).suffix}"
            started = time.monotonic()
            subprocess.run(_ours(file, result, *options, jobs=jobs), capture_output=True, check=True)
            seconds.append(time.monotonic() - started)
            results.add(result.read_bytes())
        times.append(seconds)
        same = f"the same result, of size {_size(result)}" if len(results) == 1 else "ANOTHER RESULT"
        print(f"{name}: {seconds[0]:.1f} s and {seconds[1]:.1f} s, {seconds[0] / seconds[1]:.2f}x, {same}", flush=True)
    return times


def _sum_up(title: str, times: list[list[float]]) -> None:
    for which, least in (("all", 0), (f"over {_LONG} s", _LONG)):
        if ratios := [one / two for one, two in times if one > least]:
            mean = statistics.geometric_mean(ratios)
            print(f"{title}: two jobs are {mean:.2f}x as fast ({which}: {len(ratios)} faults)")
    one, two = (sum(each[at] for each in times) for at in (0, 1))
    print(f"{title}: all together take {one:.0f} s and {two:.0f} s, {one / (two or 1):.2f}x")


def _speed_ups(faults: list[list[str]], records: dict[str, Record], out: Path) -> None:
    own = {Path(words[0]).name: words for words in faults}
    scripted = {
        name: [out / name / next((out / name / "script").glob("case.*")).name, "--test", out / name / "test.sh"]
        for name in own
        if "script" in records.get(name, {})
    }
    times = {"own": _speed_up("own", own, out), "script": _speed_up("script", scripted, out)}
    for title, each in {**times, "both": times["own"] + times["script"]}.items():
        _sum_up(title, each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("faults", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cap", type=float, default=300, help="CPU seconds for each reducer on each fault")
    parser.add_argument("--runs", type=lambda text: set(text.split(",")), default=set(_RUNS))
    parser.add_argument("--again", action="append", default=[], choices=_RUNS)
    parser.add_argument("--speed-up", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    faults = [shlex.split(line) for line in options.faults.read_text().splitlines() if line.strip()]
    results = options.out / "results.jsonl"
    results.touch()
    records: dict[str, Record] = {}
    for record in map(json.loads, results.read_text().splitlines()):
        records.setdefault(record["name"], {}).update(record)
    if options.speed_up:
        _speed_ups(faults, records, options.out)
        return
    with Toolbox() as toolbox, results.open("a") as log:
        for words in faults:
            record = records.setdefault(name := Path(words[0]).name, {"name": name})
            if wanted := [run for run in _RUNS if run in options.runs and (run in options.again or run not in record)]:
                (folder := options.out.absolute() / name).mkdir(exist_ok=True)
                news = {"name": name, **_compare(Judge(toolbox), words, folder, options.cap, wanted)}
                print(json.dumps(news), file=log, flush=True)
                record.update(news)
                toolbox.close()
    _report([records[Path(words[0]).name] for words in faults])


if __name__ == "__main__":
    main()
