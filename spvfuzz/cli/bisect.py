"""`spvfuzz bisect`: which releases have a fault, and which pass brings it in."""

import json
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options, subjects
from spvfuzz.errors import InputError, SetupError, SpvfuzzError

if TYPE_CHECKING:
    from spvfuzz.bisect.history import Bisection
    from spvfuzz.cases.case import Case
    from spvfuzz.judge.check import Judge
    from spvfuzz.judge.files import Request

_SKIP, _ABORT = 125, 128  # as `git bisect run` reads them


class Releases(StrEnum):
    all = "all"
    major = "major"
    installed = "installed"


@options.spread
def command(
    target: subjects.Target,
    id: subjects.Id = None,
    releases: Annotated[
        Releases, typer.Option(help="Which to try. major: of LLVM's tools, the newest of each major version.")
    ] = Releases.all,
    git: Annotated[
        bool, typer.Option("--git", help="Judge the one --tool build, with the exit codes of `git bisect run`.")
    ] = False,
    find_fix: Annotated[bool, typer.Option("--find-fix", help="As --git, with 0 and 1 swapped.")] = False,
    *,
    tooling: options.Tooling,
    launch: options.Launch,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Try a case on every release, installing them as needed, and name the pass or option that brings its fault in.

    Exits 0 when it answers, 2 for unreadable input, and 3 if no release can be judged. With --git: 0 for a good
    build, 1 for a bad one, 125 for one that cannot be judged, and 128 for unreadable input.

    Example: spvfuzz bisect case.spvasm --route spirv-opt
    """
    from spvfuzz.bisect.history import Sweep
    from spvfuzz.bisect.search import bisect_case
    from spvfuzz.replay.saved import Saved
    from spvfuzz.tools.toolbox import NoSuchBuild

    git |= find_fix
    try:
        subject = subjects.named(target, id)
        if git and len(tooling.tool or []) != 1:
            raise InputError("--git judges one build: name it with --tool NAME=PATH")
        with tooling.judge() as judge:
            request = tooling.request(judge, launch)
            case = Saved(subject.path, subject.stored).load(request)
            if git:
                raise _verdict(*_judged(judge, case, request), find_fix, as_json)
            answers = bisect_case(Sweep(judge, releases.value, jobs, _announce), case, request)
    except (SpvfuzzError, OSError) as error:
        if not git:
            raise
        if isinstance(error, NoSuchBuild):
            raise _verdict("unusable", str(error), find_fix, as_json) from None
        print(f"spvfuzz: {error}", file=sys.stderr)
        raise typer.Exit(_ABORT) from None
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)
    if isinstance(answers, str):
        print(f"spvfuzz: {subject.path}: nothing to bisect: {answers}", file=sys.stderr)
        raise typer.Exit(3)
    for answer in answers:
        if as_json:
            print(json.dumps({"file": str(target)} | answer.record(str(subject.path.absolute()))))
        else:
            _print(answer)


def _announce(spec: str) -> None:
    if sys.stderr.isatty():
        print(f"\x1b[Ktrying {spec}", end="\r", file=sys.stderr, flush=True)


def _judged(judge: "Judge", case: "Case", request: "Request") -> tuple[str, str]:
    from spvfuzz.bisect.search import judge_build

    try:
        trial = judge_build(judge, case, request)
    except SetupError as error:
        return "unusable", str(error)
    return trial.state, trial.note


def _verdict(state: str, note: str, find_fix: bool, as_json: bool) -> typer.Exit:
    code = {"good": int(find_fix), "bad": int(not find_fix)}.get(state, _SKIP)
    print(json.dumps({"state": state, "note": note}) if as_json else f"{state}: {note}".removesuffix(": "))
    return typer.Exit(code)


def _print(answer: "Bisection") -> None:
    from spvfuzz.cli.tables import print_table
    from spvfuzz.printable import printable
    from spvfuzz.report.bisection import conclusions, table

    typer.secho(printable(str(answer.finding.shown)) if answer.finding else f"no fault with {answer.tool}", bold=True)
    print_table(*table(answer))
    print(*conclusions(answer), "", sep="\n")
