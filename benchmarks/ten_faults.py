"""Plants ten faults at once, drawn by the seed, and counts the findings that one campaign makes of them.

Each finding's case is then run on each fault alone, which shows duplicates and faults that were missed.
"""

import argparse
import json
import random
import subprocess
import tempfile
from pathlib import Path

import standin
from planted import SPVFUZZ, through


def lines(*arguments: str) -> list[dict]:
    done = subprocess.run([*SPVFUZZ, *arguments, "--json"], stdout=subprocess.PIPE, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", default="1")
    parser.add_argument("--cases", default="3000")
    parser.add_argument("--out", type=Path, help="keep the campaign here")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    groups = (standin.FAULTS, 6), (standin.FAILURES, 3), (standin.INVALID, 1)
    names = [name for group, count in groups for name in rng.sample(sorted(group), count)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        budget = ["--seed", options.seed, "--cases", options.cases, "--out", str(options.out or folder / "out")]
        (summary,) = lines("fuzz", *through(folder, "+".join(names)), *budget, "--jobs", "1")
        findings = {finding["case"]: finding for finding in summary["findings"]}
        for name in names:
            shown = [
                findings[run["file"]] for run in lines("run", *findings, *through(folder, name)) if run["findings"]
            ]
            print(f"{name:32}", " | ".join(f"{one['id']} {one['signature']}" for one in shown) or "missed")
    print(f"{len(findings)} findings from {summary['cases']} cases in {sum(summary['cpu'].values()):.0f} CPU s")


if __name__ == "__main__":
    main()
