"""`spvfuzz show`: one finding, with its case and the commands that reproduce it."""

import json
import re
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.cli.findings import Folder

if TYPE_CHECKING:
    from spvfuzz.campaign.store import Stored

_MOST_LINES = 150


def _section(title: str, text: str, most: int = _MOST_LINES) -> None:
    """A tool's words may hold anything, and must not steer the terminal."""
    lines = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text).splitlines()
    typer.secho(f"\n{title}", bold=True)
    for line in lines[:most]:
        typer.echo(f"    {line}".rstrip())
    if len(lines) > most:
        typer.echo(f"    ... and {len(lines) - most} more lines")


def _print(finding: "Stored") -> None:
    filed, path = finding.filed, finding.folder / finding.filed.case_name
    unit = "instructions" if path.suffix == ".spvasm" else "tokens"
    facts = {
        "signature": filed.signature,
        "route": " ".join(
            [filed.route, *(f"({name}: {shlex.join(flags)})" for name, flags in filed.flags.items() if flags)]
        ),
        "suspects": ", ".join(filed.suspects) if len(filed.suspects) > 1 else "",
        "count": str(finding.count),
        "flaky": f"it shows in {filed.rate:.0%} of runs" if filed.rate < 1 else "",
        "size": f"{filed.size} {unit}, "
        + (f"reduced from {filed.reduced_from}" if filed.reduced_from else "not reduced"),
        "from": filed.origin,
        "merged": ", ".join(finding.merged),
    }
    typer.secho(f"{filed.id}: {filed.kind} in {filed.tool} {filed.version}", bold=True)
    for name, fact in facts.items():
        if fact:
            typer.echo(f"    {name:<10} {fact}")
    _section("Evidence", filed.evidence, 30)
    _section(f"Case: {path}", path.read_text(errors="replace"))
    _section("Reproduce it without spvfuzz", "\n".join([f"cd {shlex.quote(str(finding.folder))}", *filed.commands]))


def command(
    folder: Folder,
    id: Annotated[str, typer.Argument(metavar="ID", help="A finding's id, or the start of it.")],
    as_json: options.Json = False,
) -> None:
    """Show a finding: the evidence, the reduced case, and plain commands that reproduce it.

    Example: spvfuzz show spvfuzz-out 3f2a
    """
    from spvfuzz.campaign.store import reading

    with reading(folder) as store:
        finding = store.resolve(id)
    if as_json:
        print(json.dumps(finding.record()))
    else:
        _print(finding)
