"""A bisection, for people."""

from spvfuzz.bisect.history import Bisection, Tried
from spvfuzz.printable import printable


def _row(tool: str, tried: Tried) -> list[str]:
    others = [stage for stage in dict.fromkeys(tried.stages) if stage.partition("@")[0] != tool]
    return [tried.version, tried.state, " ".join(others), printable(" ".join(tried.note.split())[:160])]


def table(bisection: Bisection) -> tuple[list[str], list[list[str]]]:
    """Heads and rows, without the columns that would be empty."""
    heads = [bisection.tool, "", "with", "note"]
    rows = [_row(bisection.tool, tried) for tried in bisection.tried]
    kept = [at for at in range(len(heads)) if any(row[at] for row in rows)]
    return [heads[at] for at in kept], [[row[at] for at in kept] for row in rows]


def conclusions(bisection: Bisection) -> list[str]:
    if not bisection.finding:
        return []
    lines = bisection.changes or [f"{'every' if bisection.bad else 'no'} release that could be judged has the fault"]
    return [*lines, str(bisection.cause or "no pass or option was found to bring it in")]
