"""A whole campaign in one call: what `spvfuzz fuzz` does, for Python too."""

import logging
import math
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from spvfuzz import units
from spvfuzz.campaign import gaps, log, runs, store
from spvfuzz.campaign.baseline import Baseline
from spvfuzz.campaign.coordinator import Campaign
from spvfuzz.campaign.listing import Listed, ignored, listing
from spvfuzz.campaign.orders import Orders
from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.progress import Progress
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.settings import Settings, load_settings
from spvfuzz.campaign.streams import plan
from spvfuzz.campaign.workers import Pool
from spvfuzz.cases.files import SUFFIXES
from spvfuzz.errors import InputError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import parse_flags
from spvfuzz.tools import scratch
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox, parse_overrides

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """The options of `spvfuzz fuzz`, spelt as they are there. Each overrides the campaign file."""

    campaign: str = "quick"
    out: Path = Path("spvfuzz-out")
    time: str | None = None
    cases: int | None = None
    seed: int | None = None
    jobs: int | None = None
    reduce: bool = True
    corpus: Sequence[Path] = ()
    baseline: Sequence[Path] = ()
    routes: Sequence[str] = ()
    tools: Sequence[str] = ()  # NAME=PATH
    flags: Sequence[str] = ()  # NAME=FLAGS
    target_env: str | None = None
    timeout: str | None = None
    memory: str | None = None


@dataclass(frozen=True)
class Summary:
    """Of all the runs in the folder."""

    totals: Totals
    listed: list[Listed]
    ignored: list[Listed]  # the known faults of the campaign file
    gaps: list[dict[str, Any]]
    seed: int
    skipped: dict[str, int]  # corpus files, for each kind of reason
    unconfirmed: int
    interrupted: bool

    @property
    def findings(self) -> list[store.Stored]:
        return [one.stored for one in self.listed]

    def record(self) -> dict[str, Any]:
        """As `--json` writes it."""
        totals = self.totals
        return {
            "cases": totals.cases,
            "seconds": round(totals.seconds, 3),
            "cpu": {"tools": round(totals.tools, 3), "own": round(totals.own, 3)},
            "triage_cpu": round(totals.triage, 3),
            "routes": totals.routes,
            "findings": [finding.record() for finding in self.listed],
            "ignored": [finding.record() for finding in self.ignored],
            "gaps": self.gaps,
            "weak": totals.weak,
            "seed": self.seed,
            "errors": totals.errors,
            "mutants": totals.mutants,
            "skipped": self.skipped,
            "unconfirmed": self.unconfirmed,
        }


def _corpus(folders: Sequence[Path]) -> list[Path]:
    found = []
    for folder in map(Path, folders):
        paths = [path for path in (folder, *sorted(folder.rglob("*"))) if path.suffix.lower() in SUFFIXES]
        if not (cases := [path.absolute() for path in paths if path.is_file()]):
            raise InputError(f"--corpus {folder} holds no case files")
        found += cases
    return found


def _orders(request: Request, settings: Settings, toolbox: Toolbox) -> Orders:
    time = settings.time if request.time is None and request.cases is None else request.time
    return Orders(
        seconds=math.inf if time is None else units.seconds(time, "--time"),
        cases=request.cases or math.inf,
        seed=request.seed,
        jobs=request.jobs or (len(psutil.Process().cpu_affinity()) if psutil.LINUX else os.cpu_count() or 1),
        reduce=request.reduce,
        reduction_share=settings.reduction,
        corpus=_corpus(request.corpus),
        mutants=settings.mutants,
        seeds=settings.seeds,
        flags=parse_flags(request.flags, toolbox),
        target_env=request.target_env and request.target_env.lower(),
    )


def fuzz(request: Request, announce: Callable[[str], None] = _log.info) -> Summary:
    """Raises InputError or SetupError. Ctrl-C ends the campaign in good order, and the summary says so."""
    settings = load_settings(request.campaign)
    limits = Limits.parse(request.timeout or settings.timeout, request.memory or settings.memory)
    baseline = Baseline.of(list(map(Path, request.baseline))) if request.baseline else None
    scratch.remove_abandoned()
    with ExitStack() as stack:
        toolbox = stack.enter_context(Toolbox(parse_overrides(request.tools)))
        for name in settings.tools:
            toolbox.define(name, Path(settings.file))
        orders = _orders(request, settings, toolbox)
        streams = plan(toolbox, settings, request.routes, orders.target_env)
        tools = [tool for stream in streams for tool in stream.tools]
        labels, described = ", ".join(dict.fromkeys(tool.label for tool in tools)), runs.describe(tools)
        folder = stack.enter_context(store.writing(Path(request.out)))
        if baseline := baseline or Baseline.kept_in(folder):
            baseline.keep_in(folder)
        stack.enter_context(log.logging_to(folder.folder))
        pool = stack.enter_context(closing(Pool(orders.jobs, Performer(Judge(toolbox, limits), streams, orders))))
        campaign = Campaign(pool, folder, orders, Progress(len(folder.findings()), baseline))
        runs.record(folder, campaign.seed, {"options": request, "campaign": settings}, described)
        _log.info("seed %d: %s", campaign.seed, "; ".join(stream.key for stream in streams))
        announce(
            f"Fuzzing {labels or 'the reference'} with seed {campaign.seed}, {pool.size} at a time, into {request.out}"
        )
        campaign.run()
        if baseline:
            baseline.keep_in(folder)
        return Summary(
            campaign.books.totals,
            listing(folder, baseline),
            ignored(folder),
            gaps.listed(folder),
            campaign.seed,
            campaign.corpus.skipped,
            campaign.books.ledger.unconfirmed(),
            campaign.interrupted,
        )
