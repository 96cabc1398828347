"""`spvfuzz findings`: lists what a campaign found."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.cli.tables import print_table

if TYPE_CHECKING:
    from spvfuzz.campaign.store import Stored

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A campaign's folder.")]


def print_findings(findings: "Sequence[Stored]") -> None:
    rows = [
        [filed.id, filed.kind, f"{filed.tool} {filed.version}", str(one.count), str(filed.size), filed.signature]
        for one in findings
        for filed in [one.filed]
    ]
    if rows:
        print_table(["id", "kind", "tool", "count", "size", "signature"], rows)
    else:
        typer.echo("No findings.")


def command(folder: Folder = Path("spvfuzz-out"), as_json: options.Json = False) -> None:
    """List a campaign's findings, the gravest first. It may still be running.

    Example: spvfuzz findings spvfuzz-out --json
    """
    from spvfuzz.campaign.store import reading

    with reading(folder) as store:
        findings = store.findings()
    if not as_json:
        print_findings(findings)
    for finding in findings if as_json else ():
        print(json.dumps(finding.record()))
