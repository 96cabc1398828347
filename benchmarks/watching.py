"""Runs `spvfuzz fuzz` with one job until it has used so much CPU, and notes when each finding turned up."""

import signal
import subprocess
import sys
import time
from collections.abc import Sequence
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


def watch(campaign: str, seed: int, seconds: float, out: Path, options: Sequence[str] = ()) -> Hunt:
    """`seconds` are of fuzzing: generating, the tools, judging and the coordinator, but not triage."""
    words = [campaign, "--seed", str(seed), "--time", _LONG_ENOUGH, "--jobs", "1", "--out", str(out), *options]
    seen: dict[str, tuple[float, float]] = {}
    fuzzing = 0.0

    def look() -> tuple[Totals, list[store.Stored], int]:
        nonlocal fuzzing
        with store.reading(out) as folder:
            totals, findings = msgspec.convert(folder.get("totals", {}), Totals), folder.findings()
            messages = len({id.partition("~")[0] for (id,) in folder.query("SELECT id FROM buckets")})
        fuzzing = totals.own + totals.tools - totals.triage
        for found in findings:
            if found.filed.reduced_from is not None or "--no-reduce" in options:
                seen.setdefault(found.filed.id, (fuzzing, fuzzing + totals.triage))
        return totals, findings, messages

    with subprocess.Popen([sys.executable, "-m", "spvfuzz", "fuzz", *words], stdout=subprocess.DEVNULL) as running:
        try:
            while running.poll() is None and fuzzing < seconds:
                time.sleep(1)
                with suppress(SpvfuzzError):  # the folder is not there yet
                    look()
        finally:
            running.send_signal(signal.SIGINT)
    totals, findings, messages = look()
    faults = (
        Fault(filed.id, filed.kind, filed.tool, filed.signature, *seen[filed.id])
        for filed in (found.filed for found in findings)
        if filed.id in seen
    )
    return Hunt(totals.cases, fuzzing, totals.triage, messages, tuple(faults))
