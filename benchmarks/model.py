"""Measures the memory-model checker and its oracles.

verdicts DIR   the checker against the verdicts in DIR/expected.csv (Dat3M's tests), with CPU times
planted        how soon a stand-in that weakens one thing is caught, and that a faithful one never is
"""

import argparse
import csv
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from spvfuzz.campaign.sources import SOURCES
from spvfuzz.cases.files import Options
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import Route
from spvfuzz.model import cat
from spvfuzz.model.check import Answer, check
from spvfuzz.model.files import load
from spvfuzz.tools.toolbox import Toolbox

WEAKENER = Path(__file__).parents[1] / "tests" / "model" / "weakener.py"
FAULTS = ("drop-fence", "relax-acquire", "relax-release", "narrow-scope")


def verdict(answer: Answer, property: str) -> str:
    """In Dartagnan's words; "open" if there is none."""
    passes, found = (answer.holds, answer.witness)
    if property == "cat_spec":
        passes, found = None if answer.racy is None else not answer.racy, answer.race
    return "open" if passes is None else "UNKNOWN" if not (found or answer.complete) else "PASS" if passes else "FAIL"


def verdicts(folder: Path, models: Path | None, seconds: float) -> None:
    own = {vulkan: cat.load(models / ("vulkan.cat" if vulkan else "opencl.cat")) for vulkan in (False, True) if models}
    rows = defaultdict(list)
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        rows[row["file"], int(row["bound"])].append(row)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    times = defaultdict(list)
    for (file, bound), asked in rows.items():
        start, kind = time.process_time(), file.partition("/")[0]
        program = load(str(folder / file), Options(), str)
        answer = check(program, own.get(program.is_vulkan) or cat.shipped(program.is_vulkan), bound, seconds)
        times[kind].append(time.process_time() - start)
        for row in asked:
            ours, theirs = verdict(answer, row["property"]), row["expected"]
            how = "open" if ours in ("open", "UNKNOWN") else "beyond its bound" if theirs == "UNKNOWN" else "differs"
            counts[kind]["same" if ours == theirs else how] += 1
            if ours != theirs:
                print(f"{how}: {file} {row['property']}: {ours}, not {theirs} {answer.reason}", flush=True)
    for kind, spent in times.items():
        print(f"{kind}: {dict(counts[kind])}; {sum(spent):.1f} CPU s, median {statistics.median(spent):.3f}")


def planted(fault: str, cases: int, first_seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, fault)
        script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{WEAKENER}" {fault} "$@"\n')
        script.chmod(0o755)
        with Toolbox({"spirv-opt": script}) as toolbox:
            judge, start, statuses = Judge(toolbox), time.process_time(), Counter[str]()
            for seed in range(first_seed, first_seed + cases):
                case = SOURCES["litmus-vulkan" if seed % 3 == 0 else "litmus-kernel"].make(seed, None)
                result = judge.check(case, [Route(("spirv-opt",))])
                statuses.update(each.status for each in result.routes)
                if result.findings:
                    print(f"{fault}: seed {seed}: {result.findings[0].signature}")
                    break
            print(f"{fault}: {dict(statuses)}; {time.process_time() - start + toolbox.cpu:.1f} CPU s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("verdicts", "planted"))
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--models", type=Path, help="a folder with another opencl.cat and vulkan.cat")
    parser.add_argument("--seconds", type=float, default=20, help="CPU time for one file")
    parser.add_argument("--cases", type=int, default=5000, help="for each stand-in")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.what == "verdicts" and not args.folder:
        parser.error("verdicts needs the folder that holds expected.csv")
    if args.what == "verdicts":
        verdicts(args.folder, args.models, args.seconds)
    for fault in (*FAULTS, "faithful") if args.what == "planted" else ():
        planted(fault, args.cases, args.seed)


if __name__ == "__main__":
    main()
