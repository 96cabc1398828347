"""Distinct confirmed faults against CPU time, for spvfuzz and for CLSmith's kernels, on the same tools.

    python benchmarks/faults.py OUT --clsmith PROGRAM --headers FOLDER [--seconds 300] [--seeds 1 2 3]

Each side fuzzes for `--seconds` of CPU. For spvfuzz that is all of it: generating, the reference, the tools and the
coordinator. For CLSmith it is its generator and the tools, on the campaign's routes for OpenCL C with flags drawn in
the same way. Both sides' failures are then confirmed, reduced and merged by the same code, which is *triage*.

Each step leaves its result in OUT and is not done again, so the steps can be run apart with `--steps`.
"""

import argparse
import gc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import rival
from watching import Hunt, watch

from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.streams import plan
from spvfuzz.cli.options import limits
from spvfuzz.judge.check import Judge
from spvfuzz.kernel.tree import Dialect
from spvfuzz.tools.toolbox import Toolbox

T = TypeVar("T")
STEPS = ("spvfuzz", "clsmith", "values", "triage")
_MARKS = (1 / 10, 1 / 3, 1)  # of the time, at which the faults so far are counted


def _row(side: str, seed: int, hunt: Hunt, seconds: float) -> str:
    so_far = [sum(fault.fuzzing <= mark * seconds for fault in hunt.faults) for mark in _MARKS[:-1]]
    cells = [
        *(side, seed, hunt.bodies, hunt.messages, *so_far, len(hunt.faults)),
        sum(fault.kind == "wrong-result" for fault in hunt.faults),
        round(hunt.triage),
        sum(fault.in_all <= seconds for fault in hunt.faults),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def _print(rows: Sequence[str], seconds: float) -> None:
    marks = " | ".join(f"Faults by {mark * seconds:.0f} s" for mark in _MARKS)
    print(f"| Side | Seed | Bodies or kernels | Messages | {marks} | Wrong results | Triage, s | ", end="")
    print(f"Faults by {seconds:.0f} s with triage |\n{'| --- ' * (7 + len(_MARKS))}|", *rows, sep="\n")


def _seed(options: argparse.Namespace, judge: Judge, seed: int) -> list[str]:
    def step(name: str, kind: type[T], make: Callable[[], T] | None) -> T | None:
        path = options.out / f"{name}-{seed}.json"
        if not path.exists() and name in options.steps and make:
            path.write_bytes(msgspec.json.encode(make()))
        return msgspec.json.decode(path.read_bytes(), type=kind) if path.exists() else None

    def enough(fuzzing: float, triage: float, _: object) -> bool:
        return fuzzing + triage * options.with_triage >= options.seconds

    eager = options.out / "campaign.toml"  # every failure is looked into at once, as CLSmith's are
    eager.write_text("reduction = 1\n" + Path(load_settings(options.campaign).file).read_text())
    out = options.out / f"spvfuzz-{seed}"
    ours = step("spvfuzz", Hunt, partial(watch, str(eager), seed, enough, out, jobs=options.jobs))
    rows = [_row("spvfuzz", seed, ours, options.seconds)] if ours else []
    streams = plan(judge.toolbox, load_settings(options.campaign), (), None)
    in_c = [stream for stream in streams if stream.language is Dialect.OPENCL_C]
    given = options.clsmith, options.headers, seed, options.seconds, options.out / f"kernels-{seed}"
    run = step("clsmith", rival.Run, options.clsmith and partial(rival.fuzz, judge, in_c, *given))
    if run is None:
        return rows
    run = step("values", rival.Run, partial(rival.judge_values, judge, run, options.values)) or run
    print(
        f"CLSmith, seed {seed}: {len({seen.hit.bucket for seen in run.sightings})} messages in {run.kernels} kernels;",
        f"{len(run.passages)} left a route valid, of which the reference tried {run.judged} and ran {run.answered}",
    )
    theirs = step(
        "triage", Hunt, partial(rival.confirm, judge, run, options.reduction, options.out / f"clsmith-{seed}")
    )
    return rows + ([_row("CLSmith", seed, theirs, options.seconds)] if theirs else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--clsmith", type=lambda text: Path(text).absolute(), help="its executable")
    parser.add_argument("--headers", type=Path, default=Path(), help="the folder of CLSmith.h and what that includes")
    parser.add_argument("--campaign", default="compilers")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--with-triage", action="store_true", help="spvfuzz's triage is part of its seconds")
    parser.add_argument("--jobs", type=int, default=1, help="spvfuzz's; the seconds are those of all together")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS)
    parser.add_argument("--values", type=float, default=3600, help="CPU seconds for the reference on CLSmith's kernels")
    parser.add_argument("--reduction", type=float, default=180, help="seconds to reduce one of them; as in a campaign")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    gc.set_threshold(300_000, 10, 10)  # as the command line does
    with Toolbox() as toolbox:
        judge = Judge(toolbox, limits(None, None))
        rows = [row for seed in options.seeds for row in _seed(options, judge, seed)]
    _print(rows, options.seconds)


if __name__ == "__main__":
    main()
