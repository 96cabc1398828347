"""`spvfuzz reduce`: shrinks a case."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from spvfuzz import units
from spvfuzz.cli import completion, options
from spvfuzz.errors import InputError

NO_FAULT = 3  # the exit code for "no verdict"


@options.spread
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The case; with --test, any text file too.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="OUT", help="Where to write.", show_default="NAME.reduced.EXT")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="SCRIPT", help="Keep what this exits 0 for, as in C-Reduce and spirv-reduce.")
    ] = None,
    defined: Annotated[
        bool,
        typer.Option(
            "--defined", help="Keep a kernel that runs and is defined, under --test or for a fault in compiling."
        ),
    ] = False,
    parent: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file that the case is a mutant of, to drop mutations.")
    ] = None,
    recipe: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="fast, default, thorough, or a TOML file.",
            autocompletion=completion.shipped_names("reducers"),
        ),
    ] = "default",
    limit: Annotated[
        str | None, typer.Option("--time", metavar="TIME", help="Stop then, with the best so far.")
    ] = None,
    *,
    tooling: options.Tooling,
    launch: options.Launch,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Shrink a case, keeping its finding. A kernel that is left is defined. Ctrl-C writes the best so far.

    Exits 0 once OUT is written, 2 for unreadable input, and 3 if the file shows no fault.

    Example: spvfuzz reduce kernel.cl -o small.cl --route clang,llvm-spirv
    """
    from spvfuzz.reduce.engine import Run, Summary
    from spvfuzz.reduce.files import reduce_case_file
    from spvfuzz.reduce.recipe import load_recipe, with_kernels
    from spvfuzz.reduce.script import reduce_file
    from spvfuzz.report.reduction import describe, progress

    out = out or file.with_name(f"{file.stem}.reduced{file.suffix}")
    if parent and test:
        raise InputError("--parent is not for --test")
    _check_paths(file, out, test, parent)
    chosen = load_recipe(recipe)
    chosen = with_kernels(chosen) if defined else chosen
    deadline = time.monotonic() + units.seconds(limit, "--time") if limit else None
    jobs = jobs or os.cpu_count() or 1
    summary: Summary | str
    finding = None
    with tooling.judge() as judge, progress() as watch:
        run = Run(chosen, jobs, deadline, watch)
        if test:
            summary = reduce_file(
                run,
                file,
                test,
                out,
                seconds=judge.limits.seconds if tooling.timeout else None,
                memory=judge.limits.memory,
                options=launch.options(),
                judge=judge if defined else None,
            )
        else:
            request = tooling.request(judge, launch)
            summary = reduction = reduce_case_file(run, judge, file, request, out, parent)
            finding = None if isinstance(reduction, str) else reduction.finding
    if isinstance(summary, str):
        print(f"spvfuzz: {file}: {summary}", file=sys.stderr)
        raise typer.Exit(NO_FAULT)
    if not as_json:
        print(describe(summary, out, finding))
        return
    figures = {name: getattr(summary, name) for name in ("before", "after", "calls", "rate", "complete")}
    found = {"finding": finding.record(str(out.absolute()))} if finding else {}
    print(json.dumps({"file": str(file), "out": str(out), **figures, "seconds": round(summary.seconds, 3), **found}))


def _check_paths(file: Path, out: Path, script: Path | None, parent: Path | None) -> None:
    """Before any work, so that none is lost for want of a place to put it."""
    for given in filter(None, (file, script, parent)):
        if not given.exists():
            raise InputError(f"{given}: there is no such file")
        if out.exists() and out.samefile(given):
            raise InputError(f"{out} is the input, which is never overwritten: give -o another name")
    if script and not (script.is_file() and os.access(script, os.X_OK)):
        raise InputError(f"{script} is not executable: try chmod +x")
    folder = next(parent for parent in out.absolute().parents if parent.exists())
    if out.is_dir() or not folder.is_dir() or not os.access(out if out.exists() else folder, os.W_OK):
        raise InputError(f"cannot write {out}")
