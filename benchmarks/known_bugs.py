"""Which of the faults in tests/known-bugs a campaign finds unaided, and how soon.

    python benchmarks/known_bugs.py OUT [--seconds 400] [--seed 1] [--only llc pocl]

Each hunt is a stock preset on old releases, with one job, and never sees those files. It ends when it has found all
that its tools are known for, or after `--seconds` of CPU, triage included. A finding is a known fault if

1. it has the kind, tool and words that the known file gives on the same releases,
2. its own case does not give that finding on the release that fixed the fault, where there is one, and
3. where the words fit many faults (wrong results, mute crashes), or the file gives another fault's words on some
   release, its signature and reduced case have what `TRIGGERS` lists.
"""

import argparse
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from watching import watch

from spvfuzz.campaign.merging import as_finding
from spvfuzz.campaign.store import Stored
from spvfuzz.cases import files
from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.duplicates import same_fault
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.routes import parse_flags, parse_route
from spvfuzz.tools.tool import Flags
from spvfuzz.tools.toolbox import Toolbox

FOLDER = Path(__file__).parents[1] / "tests" / "known-bugs"
# The files that each is meant to find again, by the start of their names; its preset; and its routes.
HUNTS = {
    "spirv-val": ("val-", "validator", ()),
    "diagnostics": ("late-", "diagnostics", ()),
    "mlir": ("mlir-", "mlir", ("mlir@17",)),
    "oclgrind": ("oclgrind-", "drivers", ("oclgrind",)),
    "llc": ("backend-", "compilers", ("clang@19,llc@21",)),
    "llvm-spirv": ("translator-", "compilers", ("clang@19,llvm-spirv@19", "clang@15,llvm-spirv@15", "llvm-spirv@19")),
    "spirv-opt": ("opt-", "optimizer", ("spirv-opt@2023.2",)),
    "pocl": ("pocl-", "drivers", ("pocl@7.1",)),
}
_FLOAT_OF_MASK = (r"\b(half|float|double)", r" [<>!=]=? ", r"OpConvertSToF", r"\A(?![\s\S]*(_rt[enpz]|_BitInt))")
TRIGGERS = {
    "backend-convert-long-sign": (r"convert_u?(short|int|long)\d*\(", r"\A(?![\s\S]*(half|float|double|_sat|_BitInt))"),
    "backend-narrow-int-signed-compare": (r"(?<!unsigned )_BitInt", r"OpS(Less|Greater)Than"),
    "backend-sitofp-bool": _FLOAT_OF_MASK,
    "backend-umul-overflow-idiom": (r" \* .* / ",),
    "oclgrind-mad-sat-long": (r"mad_sat", r"\blong"),
    "oclgrind-sitofp-bool": _FLOAT_OF_MASK,
    "opt-cfg-cleanup-declaration": (r"--cfg-cleanup", r"LinkageAttributes .* Import"),
    "opt-dead-branch-crash": (r"--eliminate-dead-branches", r"OpBranchConditional|OpSwitch"),
    "opt-negate-udiv": (r"OpUDiv", r"OpSNegate"),
    "opt-smod-fold-overflow": (r"SMod",),
    "opt-store-through-loaded-pointer": (r"(%\S+) = OpTypePointer Function[\s\S]*OpTypePointer Function \1\s",),
    "pocl-barrier-in-varying-loop": (r"\b(for|while) \([\s\S]*if \(.*\)\s*\{?\s*barrier",),
    "pocl-dead-infinite-loop-local-id": (r"for \(;\s*;\s*\)\s*(;|\{\s*\})",),
    "pocl-load-redone-after-barrier": (r"barrier[\s\S]*barrier", r"\A(?![\s\S]*\b(for|while|goto|if)\b)"),
    "translator-block-before-dominator": (r"before its dominator",),
    "translator-loop-merge-placement": (r"must immediately precede",),
    "translator-sitofp-bool": _FLOAT_OF_MASK,
    "translator-user-function-named-convert": (r"\bconvert_\w+\([^)]*\)\s*\{",),
}


@dataclass(frozen=True)
class Bug:
    file: str
    kind: str
    tool: str
    flags: tuple[str, ...]
    target_env: str
    good_route: str | None = None


@dataclass(frozen=True)
class Match:
    bug: str
    finding: str
    signature: str
    seconds: float  # of the hunt's CPU


@dataclass(frozen=True)
class Outcome:
    seconds: float
    findings: int
    matches: tuple[Match, ...]


def _findings(judge: Judge, path: Path, route: str, flags: Mapping[str, Flags], env: str | None) -> Sequence[Finding]:
    try:
        case = files.load(path)
        return judge.check(replace(case, target_env=env or case.target_env), [parse_route(route, flags)]).findings
    except SpvfuzzError:  # the route is not for this file
        return ()


def _code(found: Stored) -> str:
    text = (found.folder / found.filed.case_name).read_text()
    return re.sub(r"/\*!.*?!\*/|^;[^\n]*", "", text, flags=re.DOTALL | re.MULTILINE)


def _is(judge: Judge, bug: Bug, found: Stored, known: dict[tuple[Bug, str], Sequence[Finding]]) -> bool:
    filed, triggers = found.filed, TRIGGERS.get(Path(bug.file).stem)
    if (filed.kind, filed.tool) != (bug.kind, bug.tool):
        return False
    if (bug, filed.route) not in known:
        flags = parse_flags(bug.flags, judge.toolbox)
        known[bug, filed.route] = _findings(judge, FOLDER / bug.file, filed.route, flags, bug.target_env)
    alike = [one for one in known[bug, filed.route] if (one.kind, one.tool) == (bug.kind, bug.tool)]
    if triggers:
        text = f"{filed.signature}\n{_code(found)}"
        fits = any(one.symptom == filed.symptom for one in alike) and all(re.search(each, text) for each in triggers)
    else:
        fits = any(not one.provisional and same_fault(one, as_finding(filed)) for one in alike)
    if not fits or not bug.good_route:
        return fits
    later = _findings(judge, found.folder / filed.case_name, bug.good_route, filed.flags, None)
    return not any((one.kind, one.tool, one.symptom) == (filed.kind, filed.tool, filed.symptom) for one in later)


def hunt(judge: Judge, name: str, bugs: Sequence[Bug], seed: int, seconds: float, out: Path) -> Outcome:
    _, preset, routes = HUNTS[name]
    matches: dict[Bug, Match] = {}
    known: dict[tuple[Bug, str], Sequence[Finding]] = {}
    looked_at = set()

    def enough(fuzzing: float, triage: float, findings: Sequence[Stored]) -> bool:
        for found in findings:
            if (key := (found.filed.id, found.filed.size)) not in looked_at:
                looked_at.add(key)
                for bug in bugs:
                    if bug not in matches and _is(judge, bug, found, known):
                        matches[bug] = Match(bug.file, found.filed.id, found.filed.signature, fuzzing + triage)
        return len(matches) == len(bugs) or fuzzing + triage >= seconds

    done = watch(preset, seed, enough, out, [word for route in routes for word in ("--route", route)])
    return Outcome(done.fuzzing + done.triage, len(done.faults), tuple(matches.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="a hunt whose result is here is not run again")
    parser.add_argument("--seconds", type=float, default=3600 / len(HUNTS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="*", choices=HUNTS, default=HUNTS)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    every = msgspec.convert(tomllib.loads((FOLDER / "cases.toml").read_text())["case"], list[Bug])
    found, spent = 0, 0.0
    with Toolbox() as toolbox:
        for name, (start, _, _) in HUNTS.items():
            bugs, path = [bug for bug in every if bug.file.startswith(start)], options.out / f"{name}.json"
            if not path.exists() and name in options.only:
                outcome = hunt(Judge(toolbox), name, bugs, options.seed, options.seconds, options.out / name)
                path.write_bytes(msgspec.json.encode(outcome))
            if not path.exists():
                continue
            outcome = msgspec.json.decode(path.read_bytes(), type=Outcome)
            print(f"{name}: {outcome.seconds:.0f} CPU s, {outcome.findings} findings")
            matches = {match.bug: match for match in outcome.matches}
            for bug in bugs:
                match = matches.get(bug.file)
                said = f"{match.seconds:.0f} s, {match.finding}, {match.signature}" if match else "MISSED"
                print(f"  {bug.file}: {said}", flush=True)
            found, spent = found + len(matches), spent + outcome.seconds
    print(f"{found} of {len(every)} in {spent / 60:.1f} CPU minutes")


if __name__ == "__main__":
    main()
