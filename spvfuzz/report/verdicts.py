"""The result of checking one file, as a table and as a JSON record."""

from pathlib import Path
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table
from rich.text import Text

from spvfuzz.cases import values
from spvfuzz.judge.check import Result, RouteResult
from spvfuzz.judge.oracle import Oracle
from spvfuzz.printable import printable
from spvfuzz.reference.compare import spell
from spvfuzz.reference.outcome import elements
from spvfuzz.report.details import expectation

_COLOURS = {"agree": "green", "ok": "green", "disagree": "red"}
_SHOWN = 6  # elements of a buffer
_HEADER = {"match": "as the header expects", "mismatch": "NOT what the header expects", None: ""}


def record(file: str, result: Result) -> dict[str, Any]:
    oracle = result.reference
    status = "unsupported" if oracle.status == "inconclusive" else oracle.status
    return {
        "file": file,
        "verdict": result.verdict,
        "vote": result.by_vote,
        "reference": {"status": status, "reason": oracle.reason, "expected": oracle.header},
        "routes": [
            {
                "route": str(each.route),
                "stages": list(each.stages),
                "flags": {name: list(flags) for name, flags in each.flags.items()},
                "status": each.status,
                "note": each.note,
                **({"weak": dict(zip(("seen", "allowed"), each.weak, strict=True))} if each.weak else {}),
                "finding": each.finding and each.finding.id,
            }
            for each in result.routes
        ],
        "findings": [finding.record(str(Path(file).absolute())) for finding in result.findings],
        "gaps": [gap.record() for gap in result.gaps],
    }


def _plain(text: str, style: str = "") -> Text:
    """A tool's words stay words, and never become markup."""
    return Text(printable(text), style)


def _outputs(oracle: Oracle) -> str:
    """The start of what the first launch writes; of a concurrent case, what the model says."""
    if not oracle.outcomes:
        return oracle.reason
    launch, outcome = oracle.case.launches[0], oracle.outcomes[0]
    parts = []
    for index, expected in list((launch.expected or outcome.expected(launch)).items())[:2]:
        if index in outcome.buffers:
            dtype = values.dtype(expected.type)
            row = elements(outcome.buffers[index], dtype)
            count = row.data.shape[1]
            words = [spell(row, at, dtype) for at in range(min(count, _SHOWN))] + ["..."] * (count > _SHOWN)
            parts.append(f"arg {index} = {' '.join(words)}")
    return "; ".join(parts) or "no output"


def _row(each: RouteResult) -> list[Text]:
    stages = (" ".join([label, *each.flags.get(label.partition("@")[0], ())]) for label in each.stages)
    route = _plain(" > ".join(stages) or str(each.route))
    finding = each.finding
    if finding is None:
        gave = each.note or "the same" if each.status == "ok" else f"{each.status}: {each.note}"
        return [route, _plain(gave, _COLOURS.get(each.status, "yellow")), Text(), Text()]
    gave, expected = each.note, expectation(finding.kind)
    if finding.differences:
        difference = finding.differences[0][1]
        gave, expected = f"arg {difference.arg}[{difference.element}] = {difference.actual}", difference.expected
    blame = f"{' or '.join(finding.suspects) or finding.tool}: {finding.kind}" + f" in {finding.culprit}" * bool(
        finding.culprit
    )
    return [route, _plain(gave[:300], "red"), _plain(expected), _plain(blame, "bold red")]


def print_result(file: str, result: Result) -> None:
    oracle = result.reference
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    verdict = result.verdict + " (by a vote)" * result.by_vote
    console.print(_plain(f"{file}: ").append(verdict, f"bold {_COLOURS.get(result.verdict, 'yellow')}"), soft_wrap=True)
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for head in ("route", "gave", "expected", "at fault"):
        table.add_column(head, overflow="fold")
    if oracle.status == "ok":
        header = oracle.header
        table.add_row(
            "reference", _plain(_outputs(oracle)), Text(_HEADER[header], "red" if header == "mismatch" else "")
        )
    else:
        table.add_row("reference", _plain(f"{oracle.status}: {oracle.reason}", "yellow"))
    for each in {
        (each.stages or each.route.specs, str(each.flags), each.note): each for each in result.routes
    }.values():
        table.add_row(*_row(each))
    console.print(table)
    for note in oracle.case.notes:
        console.print(_plain(f"note: {note}"))
    console.print()
