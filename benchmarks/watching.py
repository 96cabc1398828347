"""Runs `spvfuzz fuzz` with one job until it has done enough, and notes when each finding turned up."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from spvfuzz.campaign import store
from spvfuzz.campaign.records import Totals
from spvfuzz.errors import SpvfuzzError

_LONG_ENOUGH = "100h"


@dataclass(frozen=True)
class Fault:
    id: str
    kind: str
    tool: str
    signature: str
    fuzzing: float  # CPU seconds of fuzzing before it was confirmed
    in_all: float  # the same, with confirming and reducing


@dataclass(frozen=True)
class Hunt:
    bodies: int
    fuzzing: float
    triage: float
    messages: int  # distinct signatures before any reduction or merging
    faults: tuple[Fault, ...]
    own: float = 0  # of fuzzing and triage, the part outside the tools


Enough = Callable[[float, float, Sequence[store.Stored]], bool]  # the CPU of fuzzing and of triage, and the findings


def watch(campaign: str, seed: int, enough: Enough, out: Path, options: Sequence[str] = (), jobs: int = 1) -> Hunt:
    """Fuzzing is all but triage: generating, the tools, judging and the coordinator."""
    words = [campaign, "--seed", str(seed), "--time", _LONG_ENOUGH, "--jobs", str(jobs), "--out", str(out), *options]
    seen: dict[str, tuple[float, float]] = {}

    def look() -> tuple[Hunt, bool]:
        with store.reading(out) as folder:
            totals, stored = msgspec.convert(folder.get("totals", {}), Totals), folder.findings()
            messages = len({id.partition("~")[0] for (id,) in folder.query("SELECT id FROM buckets")})
        fuzzing = totals.own + totals.tools - totals.triage
        final = [found for found in stored if found.filed.reduced_from is not None or "--no-reduce" in options]
        faults = tuple(
            Fault(
                one.id, one.kind, one.tool, one.signature, *seen.setdefault(one.id, (fuzzing, fuzzing + totals.triage))
            )
            for one in (found.filed for found in final)
        )
        return Hunt(totals.cases, fuzzing, totals.triage, messages, faults, totals.own), enough(
            fuzzing, totals.triage, final
        )

    with subprocess.Popen([sys.executable, "-m", "spvfuzz", "fuzz", *words], stdout=subprocess.DEVNULL) as running:
        try:
            while running.poll() is None:
                time.sleep(2)
                with suppress(SpvfuzzError, FileNotFoundError):  # the folder is being made, or a case replaced
                    if look()[1]:
                        break
        finally:
            running.send_signal(signal.SIGINT)
    return look()[0]
