"""Test bodies a CPU second, and how cost grows with cores and with size.

    python benchmarks/throughput.py routes [--seconds 60] [LANGUAGE:ROUTE ...]
    python benchmarks/throughput.py cores [--seconds 60] [LANGUAGE:ROUTE]
    python benchmarks/throughput.py sizes

`routes` sets a campaign against one fresh process a test. All of the campaign's CPU counts, but it leaves its findings
unconfirmed. A fresh test is one body out of a pack, and only its tools' CPU counts. `cores` runs a campaign with one
job, and then for half as long with two, so that both get as far in steering. It needs a quiet machine.
"""

import argparse
import gc
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path
from random import Random

from msgspec.structs import replace as changed
from watching import watch

from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.streams import plan
from spvfuzz.generate.cases import generate, realise
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import parse_route
from spvfuzz.kernel.walk import prune
from spvfuzz.tools.toolbox import Toolbox

STREAMS = (
    *("opencl-c:pocl", "spirv-kernel:pocl", "spirv-vulkan:lavapipe", "spirv-vulkan:spirv-opt"),
    *("spirv-kernel:spirv-opt", "spirv-kernel:llvm-spirv", "opencl-c:clang,llvm-spirv", "opencl-c:clang,llc"),
)
_FRESH_TESTS = 16


def _campaign_file(stream: str, folder: Path) -> str:
    language, _, route = stream.partition(":")
    (folder / "one.toml").write_text(f'reduction = 0.001\n[[streams]]\nlanguage = "{language}"\nroutes = ["{route}"]\n')
    return str(folder / "one.toml")


def _fresh(judge: Judge, campaign: str, seed: int) -> float:
    """Tests a CPU second."""
    (stream,) = plan(judge.toolbox, load_settings(campaign), (), None)
    seconds = 0.0
    for number in range(_FRESH_TESTS):
        pack = generate(stream.language, seed + number, bodies=_FRESH_TESTS, profile=stream.profile).kernel
        made = realise(prune(changed(pack, bodies=(pack.bodies[number],))))
        assert made
        flags = {tool.name: tool.random_flags(Random(number), made.case) for tool in stream.tools}
        judge.toolbox.close()
        before = sum(tool.cpu for tool in set(stream.tools))
        judge.check(made.case, [replace(stream.routes[0], flags=flags)], made.outcome)
        seconds += sum(tool.cpu for tool in set(stream.tools)) - before
    return _FRESH_TESTS / seconds


def routes(judge: Judge, options: argparse.Namespace) -> None:
    print("| Stream | Bodies a CPU s | Own CPU a body | Fresh processes | Ratio |\n" + "| --- " * 5 + "|")
    for stream in options.streams or STREAMS:
        with tempfile.TemporaryDirectory() as scratch:
            campaign, out = _campaign_file(stream, Path(scratch)), Path(scratch) / "out"
            done = watch(campaign, options.seed, lambda cpu, *_: cpu >= options.seconds, out, ["--no-reduce"])
            rate, fresh = done.bodies / done.fuzzing, _fresh(judge, campaign, options.seed)
        own = 1000 * done.own / done.bodies
        print(f"| {stream} | {rate:.1f} | {own:.1f} ms | {fresh:.2f} | {rate / fresh:.1f} |", flush=True)


def cores(_: Judge, options: argparse.Namespace) -> None:
    rates = []
    for jobs in (1, 2):
        with tempfile.TemporaryDirectory() as scratch:
            words = [_campaign_file((options.streams or STREAMS)[0], Path(scratch)), "--out", f"{scratch}/out"]
            words += ["--time", f"{options.seconds / jobs}s", "--seed", str(options.seed), "--jobs", str(jobs)]
            command = [sys.executable, "-m", "spvfuzz", "fuzz", *words, "--no-reduce", "--json"]
            summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        rates.append((summary["cases"] * jobs / options.seconds, summary["cases"] / summary["seconds"]))
        print(
            f"{jobs} at a time: {summary['cases']} bodies in {summary['seconds']:.1f} s; CPU {summary['cpu']}",
            flush=True,
        )
    fuzzing, in_all = (two / one for one, two in zip(*rates, strict=True))
    print(f"two cores give {fuzzing:.2f} times one while fuzzing, and {in_all:.2f} with the confirming that follows")


def _in_process(judge: Judge, bodies: int, cases: int, seed: int) -> float:
    """CPU seconds a body, to generate and check cases of this size. One cheap pass leaves no fault to track down."""
    start = time.process_time() + judge.toolbox.cpu
    for number in range(cases):
        made = generate(("spirv-kernel", "spirv-vulkan")[number % 2], seed + number, bodies=bodies)
        judge.check(made.case, [parse_route("spirv-opt", {"spirv-opt": ("--compact-ids",)})], made.outcome)
    return (time.process_time() + judge.toolbox.cpu - start) / (bodies * cases)


def sizes(judge: Judge, options: argparse.Namespace) -> None:
    _in_process(judge, 1, 2, 0)  # loads the grammar and tries the tools
    for bodies, cases in ((1, 100), (8, 30), (80, 6)):
        tools = judge.toolbox.cpu
        seconds = _in_process(judge, bodies, cases, options.seed)
        tools = (judge.toolbox.cpu - tools) / (bodies * cases)
        tracemalloc.start()
        _in_process(judge, bodies, 2, options.seed)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{bodies:3} bodies a case: {1000 * (seconds - tools):.1f} ms own and {1000 * tools:.1f} ms", end=" ")
        print(f"in tools a body; peak {peak / bodies / 1024:.0f} KiB a body", flush=True)


def main() -> None:
    modes = {mode.__name__: mode for mode in (routes, cores, sizes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("streams", nargs="*", metavar="LANGUAGE:ROUTE")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU, for each campaign")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_intermixed_args()
    gc.set_threshold(300_000, 10, 10)  # as the command line does
    with Toolbox() as toolbox:
        modes[options.mode](Judge(toolbox), options)


if __name__ == "__main__":
    main()
