"""A campaign's findings, each with how it stands to the baseline and to the known faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from spvfuzz.campaign.baseline import Baseline
from spvfuzz.campaign.store import Store, Stored

Status = Literal["new", "known", "ignored"]


@dataclass(frozen=True)
class Listed:
    stored: Stored
    status: Status | None  # None without a baseline
    earlier: str | None = None  # its id in the baseline

    @property
    def fails(self) -> bool:
        """Whether it makes a run fail."""
        return self.status in (None, "new")

    def record(self) -> dict[str, Any]:
        """As `--json` writes it."""
        return self.stored.record() | ({"status": self.status, "baseline_id": self.earlier} if self.status else {})


def judged(stored: Stored, baseline: Baseline | None) -> Listed:
    if stored.known:
        return Listed(stored, "ignored")
    if baseline is None:
        return Listed(stored, None)
    earlier = baseline.earlier(stored)
    return Listed(stored, "known" if earlier else "new", earlier)


def listing(store: Store, baseline: Baseline | None) -> list[Listed]:
    """The new ones first, then by gravity."""
    return sorted((judged(stored, baseline) for stored in store.findings()), key=lambda one: not one.fails)


def ignored(store: Store) -> list[Listed]:
    """Those that the campaign file lists as known faults."""
    return [judged(stored, None) for stored in store.findings(known=True)]


def any_fails(findings: Sequence[Listed]) -> bool:
    return any(one.fails for one in findings)
