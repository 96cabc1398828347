"""A whole campaign in one call: what `spvfuzz fuzz` does, for Python too."""

import logging
import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spvfuzz.campaign import flights, gaps, log, runs, store
from spvfuzz.campaign.baseline import Baseline
from spvfuzz.campaign.coordinator import Campaign
from spvfuzz.campaign.listing import Listed, ignored, listing
from spvfuzz.campaign.parcels import Setup
from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.pool import Pool
from spvfuzz.campaign.progress import Progress
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.request import Request, completed, orders_for
from spvfuzz.campaign.settings import Settings, load_settings
from spvfuzz.campaign.workers import Workers
from spvfuzz.tools import scratch
from spvfuzz.tools.base import Limits

__all__ = ["Request", "Summary", "fuzz"]

_log = logging.getLogger(__name__)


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


def _open(stack: ExitStack, request: Request, settings: Settings, jobs: int) -> tuple[store.Store, Pool]:
    """The tools are tried, or the scheduler is, before any folder is made."""

    def opened() -> store.Store:
        folder = stack.enter_context(store.writing(Path(request.out)))
        stack.enter_context(log.logging_to(folder.folder))
        return folder

    if request.scheduler is None:
        performer = Performer(request, settings, Path(request.out).absolute() / flights.FOLDER)
        return opened(), stack.enter_context(closing(Workers(jobs, performer)))

    from spvfuzz.campaign.cluster import Cluster

    Limits.parse(request.timeout, request.memory)
    cluster = stack.enter_context(closing(Cluster(request)))
    folder = opened()
    folder.put("name", name := folder.get("name", secrets.token_hex(8)))
    cluster.recruit(Setup(name, secrets.token_hex(8), request, settings, Path(settings.file).read_bytes()))
    return folder, cluster


def fuzz(request: Request, announce: Callable[[str], None] = _log.info) -> Summary:
    """Raises InputError or SetupError. Ctrl-C ends the campaign in good order, and the summary says so."""
    settings = load_settings(request.campaign)
    request = completed(request, settings)
    orders = orders_for(request, settings)
    baseline = Baseline.of(list(map(Path, request.baseline))) if request.baseline else None
    scratch.remove_abandoned()
    with ExitStack() as stack:
        folder, pool = _open(stack, request, settings, orders.jobs)
        if baseline := baseline or Baseline.kept_in(folder):
            baseline.keep_in(folder)
        campaign = Campaign(pool, folder, orders, Progress(len(folder.findings()), baseline))
        runs.record(folder, campaign.seed, {"options": request, "campaign": settings})
        folder.commit()
        if request.scheduler:
            announce(f"Waiting for a worker of {request.scheduler} to set its tools up")
        campaign.muster()
        _log.info("seed %d: %s", campaign.seed, "; ".join(campaign.streams))
        labels = dict.fromkeys(tool.label for stream in campaign.streams.values() for tool in stream.tools)
        where = f"on {request.scheduler}" if request.scheduler else f"{pool.size} at a time"
        announce(
            f"Fuzzing {', '.join(labels) or 'the reference'} with seed {campaign.seed}, {where}, into {request.out}"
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
