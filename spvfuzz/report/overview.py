"""All that a report says of a campaign, read from its folder at one moment; and the same as JSON and as JUnit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from spvfuzz.campaign import baseline, gaps, statistics
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.listing import Listed, ignored, listing
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.store import reading
from spvfuzz.report import details, features, junit

_CURVES = ("seconds", "memory", "folder", "scratch")


@dataclass(frozen=True)
class Overview:
    folder: Path
    totals: Totals
    seed: int | None
    tools: dict[str, str]  # the version of each
    findings: Sequence[Listed]
    ignored: Sequence[Listed]
    has_baseline: bool
    unconfirmed: int
    first_seen: dict[str, float]  # by id, where the folder has it
    counts: statistics.Counts
    curves: Sequence[Sequence[float]]  # rows of `_CURVES`
    gaps: Sequence[dict[str, Any]]

    def seen(self, listed: Listed) -> float | None:
        ids = listed.stored.filed.id, *listed.stored.merged
        return min((self.first_seen[id] for id in ids if id in self.first_seen), default=None)

    def record(self, listed: Listed) -> dict[str, Any]:
        return listed.record() | {"first_seen": self.seen(listed)}


def read(folder: Path, baselines: Sequence[Path] | None = None) -> Overview:
    with reading(folder) as store:
        store.query("BEGIN")  # the campaign may be running
        earlier = baseline.chosen(store, baselines)
        return Overview(
            store.folder,
            msgspec.convert(store.get("totals", {}), Totals),
            store.get("seed", None),
            {spec: version for spec, (version, *_) in store.get("tools", {}).items()},
            listing(store, earlier),
            ignored(store),
            earlier is not None,
            Ledger(store).unconfirmed(),
            statistics.first_seen(store),
            statistics.counts(store),
            store.get("curves", []),
            gaps.listed(store),
        )


def as_json(overview: Overview) -> bytes:
    totals = overview.totals
    document = {
        "cases": totals.cases,
        "seconds": totals.seconds,
        "cpu": {"tools": totals.tools, "own": totals.own},
        "triage_cpu": totals.triage,
        "errors": totals.errors,
        "unconfirmed": overview.unconfirmed,
        "seed": overview.seed,
        "tools": overview.tools,
        "routes": totals.routes,
        "cpu_by_route": overview.counts.cpu,
        "findings": [overview.record(listed) for listed in overview.findings],
        "ignored": [overview.record(listed) for listed in overview.ignored],
        "features": msgspec.to_builtins(features.by_tool(overview.counts)),
        "gaps": overview.gaps,
        "curves": [dict(zip(_CURVES, row, strict=False)) for row in overview.curves],
    }
    return (json.dumps(document) + "\n").encode()


def _check(listed: Listed) -> junit.Check:
    stored, filed = listed.stored, listed.stored.filed
    sections = [
        "\n".join(f"{name}: {fact}" for name, fact in details.facts(listed).items()),
        details.shortened(filed.evidence, 30, 4000),
        details.shortened(details.case_text(stored), 100, 8000),
        details.commands(stored),
    ]
    excuse = f"a known fault: {stored.known}" if stored.known else f"in the baseline, as {listed.earlier}"
    return junit.Check(
        f"{filed.id} {filed.kind}: {filed.signature}",
        f"spvfuzz.{filed.tool}",
        failure=f"{details.title(stored)}: {filed.signature}" if listed.fails else None,
        skipped=None if listed.fails else excuse,
        text="\n\n".join(sections),
    )


def as_junit(overview: Overview) -> bytes:
    """A test for each finding, and one for each route, so that a clean night is not an empty file."""
    checks = [_check(listed) for listed in (*overview.findings, *overview.ignored)]
    checks += [
        junit.Check(f"{route} checks cases", "spvfuzz.routes", text=f"{cases:,} cases", seconds=seconds)
        for route, cases in overview.totals.routes.items()
        for seconds in [overview.counts.cpu.get(route, 0)]
    ]
    if not overview.totals.cases:
        checks.append(junit.Check("the campaign checks cases", "spvfuzz.routes", error="no case could be checked"))
    return junit.document("spvfuzz", checks)
