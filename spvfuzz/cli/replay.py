"""`spvfuzz replay`: runs saved findings again."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.errors import InputError

_COLOURS = {"fixed": "green", "passes": "green", "still failing": "red", "changed": "red", "fails": "red"}


@options.spread
def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Cases, folders of them, campaigns' folders, or `regressions`."),
    ],
    latest: Annotated[
        bool, typer.Option("--latest", help="Use the releases that bare names mean, in place of the recorded ones.")
    ] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML there too.")] = None,
    *,
    tooling: options.Tooling,
    include: options.Includes = None,
    define: options.Defines = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Run saved findings again, and say which are fixed, still failing or changed.

    Exits 0 if none fails, 1 if one does, 2 for unreadable input, and 3 if one could not be judged.

    Example: spvfuzz replay night --tool spirv-opt=build/tools/spirv-opt --junit replay.xml
    """
    from spvfuzz.printable import printable
    from spvfuzz.replay.rerun import FAILED, replay
    from spvfuzz.replay.saved import gather
    from spvfuzz.report import replays

    cases, done = gather(paths), []
    if junit:
        if junit.is_dir() or any(junit.resolve() == saved.path.resolve() for saved in cases):
            raise InputError(f"--junit: {junit} is a folder or one of the cases")
        junit.parent.mkdir(parents=True, exist_ok=True)
    with tooling.judge() as judge:
        request = tooling.request(judge, options.Launch(include=include, define=define))
        for replayed in replay(judge, cases, request, latest, jobs):
            done.append(replayed)
            if replayed.status == "error":
                print(f"spvfuzz: {replayed.saved.path}: {replayed.note}", file=sys.stderr)
            elif as_json:
                print(json.dumps(replays.record(replayed)), flush=True)
            elif replayed.status != "skipped":
                typer.secho(f"{replayed.status:13}  ", fg=_COLOURS.get(replayed.status, "yellow"), nl=False)
                typer.echo(f"\n{'':15}".join(map(printable, [str(replayed.saved.path), *replays.details(replayed)])))
    typer.echo(replays.tally(done), err=as_json)
    if junit:
        junit.write_bytes(replays.as_junit(done))
    seen = {replayed.status for replayed in done}
    raise typer.Exit(
        2 if "error" in seen else 1 if seen & {*FAILED} else 3 * ("unjudged" in seen or seen == {"skipped"})
    )
