"""`spvfuzz report`: writes a campaign up as HTML, JSON or JUnit."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.cli.findings import Baselines, Folder
from spvfuzz.errors import InputError

_SUFFIXES = {".html": "html", ".htm": "html", ".json": "json", ".xml": "junit"}


def _form_of(path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--out {path}: name a file that ends in .html, .json or .xml (for JUnit)")
    return _SUFFIXES[path.suffix.lower()]


def command(
    folder: Folder = Path("spvfuzz-out"),
    out: Annotated[
        list[Path] | None,
        typer.Option(
            "--out", "-o", metavar="FILE", help="A .html, .json or .xml (JUnit) file.", show_default="DIR/report.html"
        ),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML as well.")] = None,
    baseline: Baselines = None,
    as_json: options.Json = False,
) -> None:
    """Write one self-contained HTML page on a campaign, or JSON, or JUnit. It may still be running.

    Example: spvfuzz report spvfuzz-out -o report.html --junit junit.xml
    """
    targets = {path: _form_of(path) for path in out or [folder / "report.html"]} | ({junit: "junit"} if junit else {})

    from spvfuzz.campaign.listing import any_fails
    from spvfuzz.report import overview, page

    campaign = overview.read(folder, baseline)
    writers = {"html": page.as_html, "json": overview.as_json, "junit": overview.as_junit}
    for path, form in targets.items():
        data = writers[form](campaign)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        typer.echo(f"Wrote {path}", err=as_json)
    for listed in campaign.findings if as_json else ():
        print(json.dumps(campaign.record(listed)))
    raise typer.Exit(int(bool(baseline) and any_fails(campaign.findings)))
