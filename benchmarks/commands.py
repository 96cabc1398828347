"""CPU time of every command and of the Python API, on a small input, a usual one, and one ten times that.

    PYTHONPATH=tests python benchmarks/commands.py [PATTERN]

It prints a Markdown table. Tools' time is included. PATTERN picks rows by their titles.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from support import rewriting_optimiser

import spvfuzz
from spvfuzz.cli.main import COMMANDS

BODIES, FILES, CASES = (1, 8, 80), (1, 10, 100), (8, 40, 400)
BUILD = "--route spirv-opt --tool spirv-opt=./spirv-opt"
ROWS: list[tuple[str, str, Sequence[int], str]] = [
    (
        "`run`, SPIR-V on spirv-opt",
        "bodies",
        BODIES,
        "run {n}.spvasm --route spirv-opt --flags spirv-opt=--compact-ids",
    ),
    (
        "`run`, OpenCL C on clang and llvm-spirv",
        "bodies",
        BODIES,
        "run {n}.cl --route clang,llvm-spirv --flags clang=-O0",
    ),
    ("`reduce`", "bodies", BODIES, f"reduce {{n}}.spvasm -o small.spvasm -j1 {BUILD}"),
    ("`bisect`, installed releases", "bodies", BODIES, f"bisect {{n}}.spvasm --releases installed -j1 {BUILD}"),
    ("`export --format pytest`", "bodies", BODIES, f"export {{n}}.spvasm --format pytest -o test_case.py {BUILD}"),
    ("`mutate -n 5`", "bodies", BODIES, "mutate {n}.spvasm -n 5 --out mutants"),
    ("`generate`", "files", FILES, "generate --lang spirv-kernel -n {n} -j1"),
    ("`model`", "files", FILES, "model litmus-{n}/* -j1"),
    ("`replay`", "files", FILES, "replay saved-{n} --latest -j1"),
    ("`fuzz`, no reduction", "cases", CASES, f"fuzz --cases {{n}} --seed 1 -j1 --no-reduce --out {{n}} {BUILD}"),
    ("`findings`", "cases", CASES, "findings {n}"),
    ("`show`", "cases", CASES[1:], "show {n} $(basename $(ls -d {n}/findings/* | head -1))"),
    ("`report`", "cases", CASES, "report {n}"),
    ("`doctor`", "", (1,), "doctor"),
    ("`toolchain list`", "", (1,), "toolchain list"),
]


def cpu(work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    work()
    return used() - before


def command(line: str) -> float:
    def work() -> None:
        done = subprocess.run(f"{sys.executable} -m spvfuzz {line}", shell=True, capture_output=True, text=True)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            sys.exit(f"spvfuzz {line}: exit {done.returncode}: {done.stderr}")

    return cpu(work)


def prepare() -> None:
    """Cases of each size on which a planted fault shows, and folders of each size."""
    tools = {"spirv-opt": rewriting_optimiser(Path.cwd(), "s/OpBitwiseXor/OpBitwiseAnd/")}
    for bodies in BODIES:
        cases = (spvfuzz.generate("spirv-kernel", seed, bodies=bodies) for seed in count())
        spvfuzz.save(
            next(case for case in cases if spvfuzz.run(case, "spirv-opt", tools=tools).findings), f"{bodies}.spvasm"
        )
        spvfuzz.save(spvfuzz.generate("opencl-c", 1, bodies=bodies), f"{bodies}.cl")
    spvfuzz.save(spvfuzz.reduce("1.spvasm", "spirv-opt", tools=tools, recipe="fast"), "saved.spvasm")
    for files in FILES:
        Path(f"saved-{files}").mkdir()
        for number in range(files):
            shutil.copy("saved.spvasm", f"saved-{files}/{number}.spvasm")
            spvfuzz.save(spvfuzz.generate("litmus", number), f"litmus-{files}/{number}.litmus")


def api_rows() -> list[tuple[str, str, Sequence[int], Callable[[int], object]]]:
    cases = {bodies: spvfuzz.load(f"{bodies}.spvasm") for bodies in BODIES}
    small, flags = spvfuzz.load("saved.spvasm"), {"spirv-opt": "--compact-ids"}

    def has_xor(case: spvfuzz.Case) -> bool:
        return b"\xc6\x00\x05\x00" in spvfuzz.binary(case)  # OpBitwiseXor

    return [
        ("`spvfuzz.load`", "bodies", BODIES, lambda n: spvfuzz.load(f"{n}.spvasm")),
        ("`spvfuzz.generate`", "bodies", BODIES, lambda n: spvfuzz.generate("spirv-kernel", 1, bodies=n)),
        ("`spvfuzz.run`", "bodies", BODIES, lambda n: spvfuzz.run(cases[n], "spirv-opt", flags=flags)),
        (
            "`spvfuzz.run` of a reduced case",
            "calls",
            FILES,
            lambda n: [spvfuzz.run(small, "spirv-opt") for _ in range(n)],
        ),
        ("`spvfuzz.reduce`, with `test`", "bodies", BODIES, lambda n: spvfuzz.reduce(cases[n], test=has_xor)),
    ]


def show(title: str, unit: str, sizes: Sequence[int], seconds: Sequence[float]) -> None:
    sized = f"{', '.join(map(str, sizes))} {unit}" if unit else ""
    cells = [f"{each:.3f}" if each < 0.1 else f"{each:.2f}" for each in seconds]
    cells = [""] * (len(cells) == 2) + cells + [""] * 2 * (len(cells) == 1)
    print(f"| {' | '.join([title, sized, *cells])} |", flush=True)


def main(pattern: str = "") -> None:
    print("| What | Sizes | Small | Usual | Ten times |\n| --- | --- | --- | --- | --- |")
    if re.search(pattern, "--help"):
        helps = [min(command(f"{name} --help") for _ in range(3)) for name in ("", *COMMANDS)]
        show("`--help`, the slowest command", "", (1,), [max(helps)])
    prepare()
    for title, unit, sizes, line in ROWS:
        if re.search(pattern, title):
            show(title, unit, sizes, [command(line.format(n=size)) for size in sizes])
    for title, unit, sizes, work in api_rows():
        if re.search(pattern, title):
            show(title, unit, sizes, [cpu(lambda size=size, work=work: work(size)) for size in sizes])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYTHONPATH"] = str(Path(spvfuzz.__file__).parents[1])
        os.chdir(folder)
        main(*sys.argv[1:2])
