"""Test bodies a CPU second on a route, through the command line and through Python, and how cost grows with size."""

import argparse
import gc
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc

from spvfuzz.generate.cases import generate
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import parse_route
from spvfuzz.tools.toolbox import Toolbox

LANGUAGES = ("spirv-kernel", "spirv-vulkan")


def campaign(route: str, seconds: str, seed: int) -> str:
    """Fuzzing includes mutants and naming the pass at fault; the rest is confirming each finding."""
    with tempfile.TemporaryDirectory() as out:
        words = ["--route", route, "--time", seconds, "--seed", str(seed), "--jobs", "1", "--no-reduce", "--json"]
        done = subprocess.run([sys.executable, "-m", "spvfuzz", "fuzz", *words, "--out", out], capture_output=True)
    summary = json.loads(done.stdout)
    cases, cpu = summary["cases"], sum(summary["cpu"].values())
    rates = f"{cases / (cpu - summary['triage_cpu']):.1f} bodies a CPU second of fuzzing, {cases / cpu:.1f} in all"
    return f"{rates}; {len(summary['findings'])} findings"


def in_process(judge: Judge, route: str, bodies: int, cases: int, seed: int) -> float:
    """CPU seconds a body, to generate and check cases of this size. One cheap pass leaves no fault to track down."""
    start = time.process_time() + judge.toolbox.cpu
    for number in range(cases):
        made = generate(LANGUAGES[number % 2], seed + number, bodies=bodies)
        judge.check(made.case, [parse_route(route, {"spirv-opt": ("--compact-ids",)})], made.outcome)
    return (time.process_time() + judge.toolbox.cpu - start) / (bodies * cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--route", default="spirv-opt")
    parser.add_argument("--time", default="2m")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("campaign:", campaign(options.route, options.time, options.seed), flush=True)
    gc.set_threshold(300_000, 10, 10)  # as the command line does
    with Toolbox() as toolbox:
        judge = Judge(toolbox)
        in_process(judge, options.route, 1, 2, 0)  # loads the grammar and tries the tools
        for bodies, cases in ((1, 100), (8, 30), (80, 6)):
            tools = toolbox.cpu
            seconds = in_process(judge, options.route, bodies, cases, options.seed)
            tools = (toolbox.cpu - tools) / (bodies * cases)
            tracemalloc.start()
            in_process(judge, options.route, bodies, 2, options.seed)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{bodies:3} bodies a case: {1000 * (seconds - tools):.1f} ms own and {1000 * tools:.1f} ms in tools",
                end=" ",
            )
            print(f"a body; peak {peak / bodies / 1024:.0f} KiB a body", flush=True)


if __name__ == "__main__":
    main()
