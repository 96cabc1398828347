"""Counts the OpenCL execution tests of Debian's piglit whose expected values the reference reproduces.

Each file goes through `clang -O0`, the LLVM reader and the reference. Every file that falls short is listed.
"""

import argparse
from collections import Counter
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.errors import InputError
from spvfuzz.judge.check import Judge
from spvfuzz.reference.compare import against_header
from spvfuzz.tools.toolbox import Toolbox

FOLDERS = ("tests/cl/program/execute", "generated_tests/cl")
ASIDE = ("amdgcn", "image", "sampler", "should-skip")  # the last tests piglit's own runner


def verdicts(judge: Judge, path: Path) -> list[tuple[str, str]]:
    """For each [test] of the file, how it came out and what there is to say."""
    try:
        case = files.load(path)
        oracle = judge.consult(case)
    except InputError as error:
        return [("unreadable", str(error))]
    if not oracle.outcomes:
        return [(oracle.status, oracle.reason)] * max(1, len(case.launches))
    return [
        (against_header(outcome, launch) or "unspecified", launch.name)
        if outcome.status == "ok"
        else (outcome.status, f"{launch.name}: {outcome.explain()}")
        for outcome, launch in zip(oracle.outcomes, oracle.case.launches, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path("/usr/lib/x86_64-linux-gnu/piglit"))
    root = parser.parse_args().root
    paths = sorted(path for folder in FOLDERS for path in (root / folder).rglob("*") if path.suffix in files.SUFFIXES)
    if not paths:
        parser.error(f"there are no tests under {root}")
    counts: dict[str, Counter[str]] = {"tests": Counter(), "files": Counter()}
    with Toolbox() as toolbox:
        judge = Judge(toolbox)
        for path in paths:
            if any(word in path.name for word in ASIDE):
                continue
            found = verdicts(judge, path)
            short = [each for each in found if each[0] != "match"]
            counts["tests"].update(verdict for verdict, _ in found)
            counts["files"][short[0][0] if short else "match"] += 1
            if short:
                print(f"{path.name}: {len(short)} of {len(found)} {short[0][0]}; {short[0][1]}", flush=True)
    for unit, count in counts.items():
        shares = ", ".join(f"{number} {verdict}" for verdict, number in count.most_common())
        print(f"{count.total()} {unit}: {count['match'] / count.total():.1%} reproduced ({shares})")


if __name__ == "__main__":
    main()
