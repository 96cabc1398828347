"""`spvfuzz show`: one finding, with its case and the commands that reproduce it."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import completion, options
from spvfuzz.cli.findings import Folder
from spvfuzz.printable import one_line

if TYPE_CHECKING:
    from spvfuzz.campaign.listing import Listed


def _print(listed: "Listed") -> None:
    from spvfuzz.campaign.records import WITNESS
    from spvfuzz.report import details

    stored, filed = listed.stored, listed.stored.filed
    witness = stored.folder / WITNESS
    typer.secho(one_line(f"{filed.id}: {details.title(stored)}"), bold=True)
    for name, fact in (details.facts(listed) | ({"witness": str(witness)} if witness.exists() else {})).items():
        for at, line in enumerate(fact.split("\n") if name == "variants" else [fact]):
            typer.echo(f"    {'' if at else name:<10} {one_line(line)}")
    for title, text, most in (
        ("Evidence", filed.evidence, 30),
        (f"Case: {stored.folder / filed.case_name}", details.case_text(stored), 150),
        ("Reproduce it without spvfuzz", details.commands(stored), 150),
    ):
        typer.secho(f"\n{title}", bold=True)
        for line in details.shortened(text, most).splitlines():
            typer.echo(f"    {line}".rstrip())


def command(
    folder: Folder,
    id: Annotated[
        str,
        typer.Argument(metavar="ID", help="A finding's id, or the start of it.", autocompletion=completion.finding_ids),
    ],
    as_json: options.Json = False,
) -> None:
    """Show a finding: the evidence, the reduced case, and plain commands that reproduce it.

    Example: spvfuzz show spvfuzz-out 3f2a
    """
    from spvfuzz.campaign.baseline import Baseline
    from spvfuzz.campaign.listing import judged
    from spvfuzz.campaign.store import reading

    with reading(folder) as store:
        listed = judged(store.resolve(id), Baseline.kept_in(store))
    if as_json:
        print(json.dumps(listed.record()))
    else:
        _print(listed)
