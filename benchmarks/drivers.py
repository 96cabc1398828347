"""Runs the same generated OpenCL C bodies on several drivers, and keeps every difference from the reference.

Each pack of bodies leaves one file in the folder, so a sweep can be stopped and taken up again.
`driver_classes.py` sorts what it found.
"""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from spvfuzz.campaign.settings import Settings, StreamSettings
from spvfuzz.campaign.streams import plan
from spvfuzz.cases import values
from spvfuzz.generate.cases import Generated, generate, realise
from spvfuzz.judge.oracle import trusting
from spvfuzz.judge.walk import Walk
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.types import size
from spvfuzz.reference.compare import exact, spell, wrong_bytes
from spvfuzz.reference.outcome import elements
from spvfuzz.tools.base import Limits
from spvfuzz.tools.tool import Flags, Tool
from spvfuzz.tools.toolbox import Toolbox

JUDGED = ("ok", "wrong-result")
# Oclgrind gives up on most packs that LLVM has optimised, as it lacks many intrinsics.
_FALLBACK = {"oclgrind": ("-cl-opt-disable",)}

Run = dict[str, Any]  # driver, flags, bodies (their numbers), status, symptom, evidence, wrong


def wrong_elements(made: Generated, buffers: dict[int, bytes]) -> dict[str, dict[int, tuple[str, str]]]:
    """For each slot, the positions in it that are wrong, with what was expected and what was given."""
    layout, found = Layout(made.kernel), {}
    for slot in layout.slots:
        argument, first = layout.homes[slot.name]
        if argument.role == "value":
            continue
        allowed, actual = made.outcome.buffers[argument.index], exact(buffers[argument.index])
        dtype, width = values.dtype(made.case.launches[0].args[argument.index].type), size(slot.type)
        start, copies = first * width, 1 if slot.shared else made.kernel.grid.items
        wrong = np.flatnonzero(wrong_bytes(allowed, actual)[start : start + copies * width])
        if wrong.size:
            sides, base = (elements(allowed, dtype), elements(actual, dtype)), start // dtype.itemsize
            found[slot.name] = {
                at: (spell(sides[0], base + at, dtype), spell(sides[1], base + at, dtype))
                for at in np.unique(wrong // dtype.itemsize).tolist()
            }
    return found


def run(toolbox: Toolbox, limits: Limits, made: Generated, driver: Tool, flags: Flags = ()) -> Run:
    point = Walk(toolbox, limits, trusting(made.case, made.outcome)).follow([(driver, flags)])
    return {
        "driver": driver.name,
        "flags": flags,
        "status": str(point.status),
        "symptom": point.finding.symptom if point.finding else point.note,
        "evidence": point.finding.evidence if point.finding else "",
        "wrong": wrong_elements(made, dict(point.buffers[0])) if point.status == "wrong-result" else {},
    }


def runs(toolbox: Toolbox, limits: Limits, pack: Generated, driver: Tool, split: bool) -> Iterator[Run]:
    """The pack; if that is lost, the pack with the driver's fallback flags; then, with `split`, each body alone."""
    numbers, fallback = tuple(range(len(pack.kernel.bodies))), _FALLBACK.get(driver.name, ())
    for flags in dict.fromkeys([(), fallback]):
        yield (last := run(toolbox, limits, pack, driver, flags) | {"bodies": numbers})
        if last["status"] in JUDGED:
            return
    for number, body in enumerate(pack.kernel.bodies if split else ()):
        if alone := realise(replace(pack.kernel, bodies=(body,))):
            yield run(toolbox, limits, alone, driver, fallback) | {"bodies": (number,)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--drivers", nargs="+", default=["pocl", "intel", "oclgrind"])
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 430], metavar=("FIRST", "END"))
    parser.add_argument("--bodies", type=int, default=12, help="in one pack")
    parser.add_argument("--timeout", type=float, default=5, help="seconds for one run")
    parser.add_argument("--split", action=argparse.BooleanOptionalAction, default=True, help="a pack that is lost")
    args = parser.parse_args()
    limits = Limits(args.timeout)
    args.folder.mkdir(parents=True, exist_ok=True)
    with Toolbox({}) as toolbox:
        (stream,) = plan(toolbox, Settings((StreamSettings("opencl-c", tuple(args.drivers)),)), (), None)
        for seed in range(*args.seeds):
            if not (path := args.folder / f"{seed}.pickle").exists():
                pack = generate("opencl-c", seed, bodies=args.bodies, profile=stream.profile)
                done = [each for tool in stream.tools for each in runs(toolbox, limits, pack, tool, args.split)]
                path.write_bytes(pickle.dumps((pack.kernel, done)))


if __name__ == "__main__":
    main()
