"""`spvfuzz export`: a finding as a regression test or a bug report."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from spvfuzz.cli import options, subjects
from spvfuzz.errors import InputError

Format = Literal["lit", "gtest", "piglit", "amber", "pytest", "dartagnan", "script", "issue"]
Releases = Literal["installed", "major", "all", "none"]


@options.spread
def command(
    target: subjects.Target,
    format: Annotated[Format, typer.Option("--format", "-f", case_sensitive=False, help="What to write.")],
    id: subjects.Id = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="OUT", help="A file, or a folder.", show_default="stdout")
    ] = None,
    releases: Annotated[
        Releases, typer.Option(case_sensitive=False, help="For an issue: the releases to bisect over.")
    ] = "installed",
    *,
    tooling: options.Tooling,
    launch: options.Launch,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Write a test that fails on the faulty tool and passes once it is fixed, or a bug report. Nothing is posted.

    Exits 0 once it is written, 2 for unreadable input or a format that cannot express the finding, and 3 if the case
    shows no fault.

    Example: spvfuzz export spvfuzz-out 3f2a --format lit -o test.ll
    """
    from spvfuzz.export import formats
    from spvfuzz.replay.saved import Saved

    subject = subjects.named(target, id)
    out = None if str(out) == "-" else out
    if as_json and not out:
        raise InputError("--json keeps stdout for itself, so give -o too")
    filed = subject.stored and subject.stored.filed
    name = formats.slug(f"{filed.tool} {filed.kind} {filed.id}" if filed else subject.path.stem)
    with tooling.judge() as judge:
        request = tooling.request(judge, launch)
        case = Saved(subject.path, subject.stored).load(request)
        materials = formats.gather(judge, case, request, name, format)
        if isinstance(materials, str):
            print(f"spvfuzz: {subject.path}: nothing to export: {materials}", file=sys.stderr)
            raise typer.Exit(3)
        scope = None if releases == "none" else releases
        chosen, fixture = formats.export([replace(each, releases=scope, jobs=jobs) for each in materials], format)

    notes = [
        chosen.title if chosen.found else "no route shows a fault; the test asserts what the case should do",
        fixture.usage,
    ]
    notes += [
        f"the case also shows {each.title}; --route picks one" for each in materials if each.found is not chosen.found
    ]
    if out:
        out = _save(fixture.text, out / _file_name(name, fixture.suffix) if out.is_dir() else out, subject.path)
        notes += [f"its runner expects a name that ends in {fixture.suffix}"] * (out.suffix != fixture.suffix)
    else:
        sys.stdout.buffer.write(fixture.text.encode(errors="replace"))
    for note in filter(None, notes):
        print(f"{out or 'spvfuzz'}: {note}", file=sys.stderr)
    if as_json:
        finding = chosen.found and chosen.found.record(str(subject.path.absolute()))
        print(json.dumps({"file": str(target), "format": format, "out": str(out), "finding": finding}))


def _file_name(name: str, suffix: str) -> str:
    return f"test_{name.replace('-', '_')}.py" if suffix == ".py" else name + suffix


def _save(text: str, out: Path, source: Path) -> Path:
    if out.exists() and out.samefile(source):
        raise InputError(f"{out} is the input, which is never overwritten: give -o another name")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(text.encode(errors="replace"))
        if text.startswith("#!/") and out.is_file():
            out.chmod(out.stat().st_mode | (out.stat().st_mode & 0o444) >> 2)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    return out
