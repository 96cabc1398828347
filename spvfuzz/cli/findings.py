"""`spvfuzz findings`: lists what a campaign found."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.cli.tables import print_table
from spvfuzz.printable import one_line

if TYPE_CHECKING:
    from spvfuzz.campaign.listing import Listed

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A campaign's folder.")]
Baselines = Annotated[
    list[Path] | None,
    typer.Option("--baseline", metavar="DIR", help="An earlier campaign; only findings that it lacks give exit 1."),
]


def _print_rows(findings: "Sequence[Listed]", more: dict[str, list[str]]) -> None:
    rows = [
        [filed.id, filed.kind, f"{filed.tool} {filed.version}", str(one.stored.count), str(filed.size)]
        + [column[at] for column in more.values()]
        + [filed.signature]
        for at, one in enumerate(findings)
        for filed in [one.stored.filed]
    ]
    heads = ["id", "kind", "tool", "count", "size", *more, "signature"]
    print_table(heads, [[cell if cell.isprintable() else one_line(cell) for cell in row] for row in rows])


def print_findings(findings: "Sequence[Listed]", ignored: "Sequence[Listed]") -> None:
    statuses = [str(one.status) for one in findings if one.status]
    if findings:
        _print_rows(findings, {"status": statuses} if statuses else {})
    else:
        typer.echo("No findings.")
    if statuses:
        typer.echo(f"\n{statuses.count('new'):,} new, {statuses.count('known'):,} known from the baseline")
    if ignored:
        typer.echo("\nKnown faults, which the campaign file says to ignore:")
        _print_rows(ignored, {"link": [str(one.stored.known) for one in ignored]})


def command(folder: Folder = Path("spvfuzz-out"), baseline: Baselines = None, as_json: options.Json = False) -> None:
    """List a campaign's findings, the gravest first. It may still be running.

    Example: spvfuzz findings spvfuzz-out --json
    """
    from spvfuzz.campaign.baseline import chosen
    from spvfuzz.campaign.listing import any_fails, ignored, listing
    from spvfuzz.campaign.store import reading

    with reading(folder) as store:
        findings = listing(store, chosen(store, baseline))
        if as_json:
            print("".join(f"{json.dumps(one.record())}\n" for one in findings), end="")
        else:
            print_findings(findings, ignored(store))
    raise typer.Exit(int(bool(baseline) and any_fails(findings)))
