"""What is said of one finding, whether in the terminal, in HTML or in JUnit."""

import re
import shlex
from typing import NamedTuple

from spvfuzz.campaign.listing import Listed
from spvfuzz.campaign.store import Stored
from spvfuzz.printable import printable

_MOST_BYTES = 1 << 20
_DIFFERENCE = re.compile(r"^((?:test \d+, )?arg \d+\[\d+\]) is (.*), expected (.*)$", re.MULTILINE)
_EXPECTED = {
    "wrong-result": "as the reference",
    "invalid-output": "a valid module",
    "false-accept": "a refusal",
    "late-diagnostic": "an error from the front end",
    "forbidden-outcome": "only what the model allows",
    "model-mismatch": "as the built-in checker",
}


class Contrast(NamedTuple):
    where: str
    expected: str
    actual: str


def expectation(kind: str) -> str:
    """What the tool should have given, where no values can be named."""
    return _EXPECTED.get(kind, "success")


def contrasts(stored: Stored) -> list[Contrast]:
    filed = stored.filed
    values = [Contrast(where, expected, actual) for where, actual, expected in _DIFFERENCE.findall(filed.evidence)]
    if filed.kind != "wrong-result":
        return [Contrast("", expectation(filed.kind), filed.symptom)]
    return values or [Contrast("", expectation(filed.kind), filed.evidence.partition("\n")[0])]


def title(stored: Stored) -> str:
    filed = stored.filed
    return f"{filed.kind} in {filed.tool} {filed.version}"


def facts(listed: Listed) -> dict[str, str]:
    """Those that apply."""
    stored, filed = listed.stored, listed.stored.filed
    unit = "instructions" if filed.case_name.endswith(".spvasm") else "tokens"
    flags = [f"({name}: {shlex.join(flags)})" for name, flags in filed.flags.items() if flags]
    reduced = f"reduced from {filed.reduced_from}" if filed.reduced_from else "not reduced"
    every = {
        "signature": filed.signature,
        "cause": filed.cause or "",
        "route": " ".join([filed.route, *flags]),
        "suspects": ", ".join(filed.suspects) if len(filed.suspects) > 1 else "",
        "count": str(stored.count),
        "flaky": f"it shows in {filed.rate:.0%} of runs" if filed.rate < 1 else "",
        "size": f"{filed.size} {unit}, {reduced}",
        "from": filed.origin,
        "merged": ", ".join(stored.merged),
        "variants": "\n".join(f"variants/{one.filed.id}: {one.filed.signature}" for one in stored.variants),
        "baseline": {"new": "new", "known": f"known, as {listed.earlier}"}.get(listed.status or "", ""),
        "ignored": stored.known or "",
    }
    return {name: fact for name, fact in every.items() if fact}


def file_text(stored: Stored, name: str) -> str | None:
    """None if it is gone, as when a running campaign has just merged the finding.

    A folder may come from another machine, so a name or a link that leads out of it is not followed.
    """
    path = stored.folder / name
    try:
        if not path.resolve().is_relative_to(stored.folder.parents[1].resolve()) or not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(_MOST_BYTES).decode(errors="replace")
    except (OSError, ValueError, RuntimeError):
        return None


def case_text(stored: Stored) -> str:
    text = file_text(stored, stored.filed.case_name)
    return "(the file is missing)" if text is None else text


def commands(stored: Stored) -> str:
    return "\n".join([f"cd {shlex.quote(str(stored.folder))}", *stored.filed.commands])


def shortened(text: str, most_lines: int, most_characters: int = _MOST_BYTES) -> str:
    """Printable, and with a last line on what was left out."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    whole = "\n".join(lines[:most_lines])
    kept = printable(whole[:most_characters])
    left = len(lines) - kept.count("\n") - 1
    return kept + "..." * (len(whole) > most_characters) + f"\n... and {left:,} more lines" * bool(left)
