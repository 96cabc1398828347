"""Runs one saved finding again, on its own releases or on others, and says what has become of it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from spvfuzz.bisect.releases import fitted, with_specs, without_lost_builds
from spvfuzz.bisect.trial import Trial, attempt, is_same
from spvfuzz.cases.case import Case, Shown
from spvfuzz.errors import SetupError, SpvfuzzError
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.files import Request
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import Route, bare, choose_routes, form_of, parse_route
from spvfuzz.parallel import in_order
from spvfuzz.replay.saved import Saved
from spvfuzz.toolchain.catalog import SOURCES
from spvfuzz.tools.toolbox import Toolbox

# `passes` and `fails` are for a case that records no finding. `skipped`: the routes or builds asked for leave it out.
Status = Literal["fixed", "still failing", "changed", "passes", "fails", "unjudged", "skipped", "error"]
FAILED = ("still failing", "changed", "fails")

_OF_A_FINDING: dict[str, Status] = {"good": "fixed", "bad": "still failing", "different": "changed"}
_OF_A_CASE: dict[str, Status] = {"good": "passes", "bad": "fails"}


@dataclass(frozen=True)
class Replayed:
    saved: Saved
    status: Status
    note: str = ""
    was: Shown | None = None
    stages: tuple[str, ...] = ()
    result: Result | None = None  # none for an error
    seconds: float = 0


def _routes(toolbox: Toolbox, case: Case, request: Request, latest: bool) -> list[Route]:
    """Those on which the case's finding could show. A named route that is part of the saved one picks its releases."""
    if not case.route:
        return choose_routes(toolbox, case, request.routes, request.flags)
    saved = without_lost_builds(toolbox, parse_route(case.route, {**case.flags, **request.flags}))
    names = [*map(bare, saved.specs)]
    blamed = [case.shows.tool] if case.shows and case.shows.tool in names else names[-1:]
    if latest:
        saved = with_specs(saved, [name for name in names if name in SOURCES])
    wishes = [parse_route(text, saved.flags) for text in request.routes]
    wishes = wishes or [Route((build,)) for build in toolbox.overrides]
    own = [name for name in names if name in toolbox.overrides]
    routes = []
    for wish in wishes or [saved]:
        asked = {*map(bare, wish.specs)}
        if asked and asked <= {*names}:
            fixed = [*asked, *own] if wishes else []
            routes.append(fitted(toolbox, case, with_specs(saved, [*own, *wish.specs]), fixed))
        elif asked >= {*blamed} and toolbox.chain(wish.specs, form_of(case)) is not None:
            routes.append(wish)
    return list({route.specs: route for route in routes}.values())


def _against_its_past(judge: Judge, case: Case, trial: Trial) -> tuple[Trial, Shown | None]:
    """For a file that records its route but no finding: that route says what the finding was."""
    route = parse_route(str(case.route), case.flags)
    if trial.finding and trial.finding.case.route != case.route and not {*route.specs} & {*judge.toolbox.overrides}:
        with suppress(SpvfuzzError):
            if past := attempt(judge, case, [route], None).finding:
                if not any(is_same(past.shown, finding) for finding in trial.result.findings):
                    trial = replace(trial, state="different", note=str(trial.finding.shown))
                return trial, past.shown
    return trial, None


def _skipped(saved: Saved, case: Case, note: str) -> Replayed:
    nothing = Result("inconclusive", Oracle(case, "unsupported", note), (), ())
    return Replayed(saved, "skipped", note, case.shows, (), nothing)


def replay_case(judge: Judge, saved: Saved, case: Case, request: Request, latest: bool = False) -> Replayed:
    """Raises InputError, or SetupError for a tool that is not to be had."""
    routes = _routes(judge.toolbox, case, request, latest)
    if not routes:
        note = f"its route, {case.route}, is not among those asked for" if case.route else "no route goes through that"
        return _skipped(saved, case, note)
    trial, was = attempt(judge, case, routes, case.shows), case.shows
    if case.route and not was:
        trial, was = _against_its_past(judge, case, trial)
    status = (_OF_A_FINDING if case.route or was else _OF_A_CASE).get(trial.state, "unjudged")
    own = status == "fixed" and saved.stored and was and was.tool in SOURCES and was.tool in str(case.route).split(",")
    lost = own and not (judge.toolbox.overrides or request.routes or latest)
    note = "this is a release, and it was found in a build of yours: --tool names that" if lost else trial.note
    return Replayed(saved, status, note, was, trial.stages, trial.result)


def _replay(judge: Judge, saved: Saved, request: Request, latest: bool) -> Replayed:
    started = time.monotonic()
    try:
        case = saved.load(request)
        try:
            replayed = replay_case(judge, saved, case, request, latest)
        except SetupError as error:
            if not saved.optional:
                raise
            replayed = _skipped(saved, case, str(error))
    except SpvfuzzError as error:
        replayed = Replayed(saved, "error", str(error).removeprefix(f"{saved.path}: "))
    return replace(replayed, seconds=time.monotonic() - started)


def replay(
    judge: Judge, cases: Sequence[Saved], request: Request, latest: bool = False, jobs: int | None = None
) -> Iterator[Replayed]:
    """In the order given. `latest` puts the releases that bare names mean in place of the recorded ones."""
    for spec in (*judge.toolbox.overrides, *(spec for text in request.routes for spec in parse_route(text).specs)):
        judge.toolbox.get(spec)  # a broken build is one error, not one for each case
    return in_order(lambda saved: _replay(judge, saved, request, latest), cases, jobs, judge.toolbox.close)
