"""Bisects a case as a user gives it: finds a release that shows a fault, then tries the tools that are left open."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from spvfuzz.bisect.cause import find_cause
from spvfuzz.bisect.history import Bisection, Sweep, Tried, route_of
from spvfuzz.bisect.releases import OWN, Scope, candidates, fitted, with_specs, without_lost_builds
from spvfuzz.bisect.trial import Trial, attempt, is_same
from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError, SetupError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.routes import ON_DEMAND, Route, bare, choose_routes
from spvfuzz.toolchain.catalog import version_key

_SCOPES: tuple[Scope, ...] = get_args(Scope)
_FETCHED_UNASKED = set(ON_DEMAND) - {"clang"}  # which has dozens of large releases, and follows its neighbours anyway


def _names(routes: Sequence[Route]) -> list[str]:
    """Later stages first."""
    return list(dict.fromkeys(bare(spec) for route in routes for spec in reversed(route.specs)))


def _routes(judge: Judge, case: Case, request: Request) -> list[Route]:
    routes = choose_routes(judge.toolbox, case, request.routes, request.flags)
    return routes if request.routes else [without_lost_builds(judge.toolbox, route) for route in routes]


def _distinct(findings: Sequence[Finding]) -> list[Finding]:
    kept: list[Finding] = []
    for finding in findings:
        if not any(is_same(other.shown, finding) for other in kept):
            kept.append(finding)
    return kept


class _Search:
    def __init__(self, sweep: Sweep, case: Case, request: Request) -> None:
        self.sweep, self.judge, self.case = sweep, sweep.judge, case
        self.routes = _routes(self.judge, case, request)
        if not _names(self.routes):
            raise InputError("no route of this case has a tool to bisect")
        self.shown = case.shows if case.shows and case.shows.tool in _names(self.routes) else None
        # A saved route says where a fault was seen, and leaves every version open.
        self.saved = bool(case.route and not request.routes)
        specs = [spec for route in self.routes for spec in route.specs if "@" in spec and not self.saved]
        self.pinned = {bare(spec) for spec in specs if spec not in self.judge.toolbox.overrides}
        self.open = [name for name in _names(self.routes) if name not in self.pinned]
        self.quiet: dict[str, dict[str, Tried]] = {}  # for each tool, the releases that the search saw no fault in

    def as_given(self) -> Trial | None:
        try:
            return attempt(self.judge, self.case, self.routes, self.shown)
        except SetupError:  # such as a release that is no longer to be had, or a build of somebody else's
            if not self.saved or self.judge.toolbox.overrides:
                raise
            return None

    def on_other_releases(self, widest: Scope) -> list[Finding]:
        """What is installed comes first, so that a download has a reason."""
        named = not any(route.optional for route in self.routes)
        names = [name for name in self.open if not self.shown or name == self.shown.tool] or self.open
        for scope in _SCOPES[: _SCOPES.index(widest) + 1]:
            for name in names:
                if scope == "installed" or named or name in _FETCHED_UNASKED:
                    seen = self.quiet.setdefault(name, {})
                    new = [each for each in candidates(self.judge.toolbox, name, scope) if each.version not in seen]
                    routes = [route for route in self.routes if name in _names([route])]
                    tried = self.sweep.each(self.case, routes, self.shown, new, self.pinned)
                    seen |= {each.version: each for each in tried}
                    if found := [each.finding for each in tried[::-1] if each.finding and each.state == "bad"]:
                        return found
        return []

    def without_fault(self) -> Iterator[Bisection]:
        for name, seen in self.quiet.items():
            yield Bisection(name, tuple(sorted(seen.values(), key=lambda each: version_key(each.version))))

    def of(self, finding: Finding) -> list[Bisection]:
        """The blamed tool's releases. The other open tools have a turn if it is pinned, or fails only beside theirs."""
        route = route_of(finding)
        if not self.saved:
            route = with_specs(route, [name for name in self.open if not self._has_labels(name)])
        answers = []
        for name in sorted(_names([route]), key=lambda name: name != finding.tool):
            if name not in self.pinned:
                answer = self.sweep.of_tool(finding, name, route, self.pinned)
                answers += [answer] if answer.bad else []
                if answer.bad and name == finding.tool:
                    break
        alone = Bisection(finding.tool, (Tried(finding.version, "bad", finding=finding),), finding)
        cause = find_cause(self.judge, finding)
        return [replace(answer, cause=cause) for answer in answers or [alone]]

    def _has_labels(self, name: str) -> bool:
        return any(spec.startswith(f"{name}@") for spec in self.judge.toolbox.overrides)


def bisect_case(sweep: Sweep, case: Case, request: Request) -> list[Bisection] | str:
    """One bisection for each distinct fault, or for each open tool if there is none; or why nothing can be said."""
    search = _Search(sweep, case, request)
    first = search.as_given()
    findings = []
    if first and first.state == "bad":
        findings = [first.finding] if search.shown and first.finding else list(first.result.findings)
    elif first and first.result.reference.status == "invalid" and "spirv-val" not in search.open:
        return first.note
    undefined = first and first.result.reference.status == "undefined" and not search.shown
    findings = _distinct(findings or search.on_other_releases("installed" if undefined else sweep.scope))
    if findings:
        return [bisection for finding in findings for bisection in search.of(finding)]
    if first and first.finding:
        return search.of(first.finding)
    answers = list(search.without_fault())
    if any(answer.good for answer in answers):
        return answers
    if first and first.state == "good":
        last = dict.fromkeys(end.stages[-1] for end in first.result.routes if end.stages)
        return [Bisection(bare(label), (Tried(label.partition("@")[2] or OWN, "good"),)) for label in last]
    return first.note if first else "no release could be set up"


def judge_build(judge: Judge, case: Case, request: Request) -> Trial:
    """Whether the user's one build has the case's fault. Raises SetupError if the build does not work at all."""
    (build,) = judge.toolbox.overrides
    name = bare(build)
    judge.toolbox.get(build)
    routes = [with_specs(route, [build]) for route in _routes(judge, case, request)]
    routes = [route for route in routes if build in route.specs]
    if not routes:
        raise InputError(f"no route of this case goes through {name}")
    fixed = _names(routes) if request.routes else [name]
    routes = [route if route.optional else fitted(judge.toolbox, case, route, fixed) for route in routes]
    trial = attempt(judge, case, routes, case.shows if case.shows and case.shows.tool in _names(routes) else None)
    if trial.state == "bad" and not case.shows and all(each.tool != name for each in trial.result.findings):
        assert trial.finding
        return replace(trial, state="different", note=str(trial.finding.shown))
    return trial
