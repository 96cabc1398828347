"""What became of saved findings: as lines, JSON records and JUnit."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spvfuzz.replay.rerun import FAILED, Replayed
from spvfuzz.report import junit, verdicts


def record(replayed: Replayed) -> dict[str, Any]:
    """As `run` writes it, and what became of the finding."""
    assert replayed.result
    was, stored = replayed.was, replayed.saved.stored
    return verdicts.record(str(replayed.saved.path), replayed.result) | {
        "status": replayed.status,
        "note": replayed.note,
        "was": was and {"id": stored and stored.filed.id, "kind": was.kind, "tool": was.tool, "symptom": was.symptom},
    }


def details(replayed: Replayed) -> list[str]:
    facts = {
        "was": replayed.was,
        "on": ",".join(replayed.stages),
        "now" if replayed.status in FAILED else "note": " ".join(replayed.note.split())[:300],
    }
    return [f"{word} {fact}" if word == "on" else f"{word}: {fact}" for word, fact in facts.items() if fact]


def explanation(replayed: Replayed) -> str:
    evidence = [finding.evidence for finding in replayed.result.findings] if replayed.result else []
    return "\n".join([replayed.status, *details(replayed), *evidence])


def tally(all: Sequence[Replayed]) -> str:
    counts = Counter(replayed.status for replayed in all)
    return ", ".join(f"{count} {status}" for status, count in counts.most_common()) or "no findings to replay"


def _check(replayed: Replayed) -> junit.Check:
    status, line = replayed.status, f"{replayed.status}: {' '.join(replayed.note.split())[:300]}"
    return junit.Check(
        str(replayed.saved.path),
        f"spvfuzz.{replayed.was.tool if replayed.was else 'cases'}",
        failure=line if status in FAILED else None,
        error=line if status == "error" else None,
        skipped=line if status in ("unjudged", "skipped") else None,
        text=explanation(replayed),
        seconds=replayed.seconds,
    )


def as_junit(all: Sequence[Replayed]) -> bytes:
    return junit.document("spvfuzz replay", map(_check, all))
