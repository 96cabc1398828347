"""Tries a finding on every release of a tool. A fault may come, go and come again, so none is inferred from another."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal

from spvfuzz.bisect.cause import Cause, find_cause
from spvfuzz.bisect.releases import Candidate, Scope, candidates, fitted, with_specs
from spvfuzz.bisect.trial import State, attempt
from spvfuzz.cases.case import Case, Shown
from spvfuzz.errors import InputError, SetupError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import Route, bare, parse_route
from spvfuzz.parallel import in_order
from spvfuzz.reference.options import Options
from spvfuzz.tools.driver import Driver

# `unusable`: it cannot be installed, fails a trivial case, or does not fit the route.
Standing = State | Literal["unusable"]
APART: tuple[Standing, ...] = ("different", "unjudged", "unusable")


@dataclass(frozen=True)
class Tried:
    version: str
    state: Standing
    note: str = ""
    stages: tuple[str, ...] = ()  # the tools that it ran with
    finding: Finding | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Bisection:
    tool: str  # whose releases were tried
    tried: tuple[Tried, ...]  # oldest first
    finding: Finding | None = None  # none if no release shows a fault
    cause: Cause | None = None

    def versions(self, state: Standing) -> list[str]:
        return [each.version for each in self.tried if each.state == state]

    @property
    def bad(self) -> list[str]:
        return self.versions("bad")

    @property
    def good(self) -> list[str]:
        return self.versions("good")

    @property
    def changes(self) -> list[str]:
        """Each place where one release that was judged differs from the last, in words."""
        judged = [each for each in self.tried if each.state in ("bad", "good")]
        return [
            f"{'introduced' if new.state == 'bad' else 'fixed'} after {old.version}, by {new.version}"
            for old, new in pairwise(judged)
            if old.state != new.state
        ]

    def record(self, path: str) -> dict[str, Any]:
        """As `--json` writes it, for the case at `path`."""
        cause = self.cause
        return {
            "tool": self.tool,
            "bad": self.bad,
            "good": self.good,
            "pass": cause and cause.name,
            "cause": cause and {"tool": cause.tool, "relation": cause.relation, "detail": cause.detail},
            **{state: {each.version: each.note for each in self.tried if each.state == state} for state in APART},
            "finding": self.finding and self.finding.record(path),
        }


class _OneCaseJudge(Judge):
    """What a case should compute is the same for every release, and only one of them is asked for its pass."""

    names_passes = False
    _known: tuple[Case, Oracle] | None = None

    def consult(self, case: Case, max_steps: int = Options.max_steps) -> Oracle:
        if not self._known or self._known[0] != case:
            self._known = case, super().consult(case, max_steps)
        return self._known[1]


def _told_apart(finding: Finding, tried: Tried) -> Tried:
    """A large case may meet two faults that both give wrong values. They are two if no wrong element is shared."""
    ours, theirs = (
        {(launch, wrong.arg, wrong.element) for launch, wrong in each.differences} if each else set()
        for each in (finding, tried.finding)
    )
    if tried.state == "bad" and ours and theirs and ours.isdisjoint(theirs):
        return replace(tried, state="different", note=f"other elements are wrong: {tried.note}")
    return tried


@dataclass(frozen=True)
class Sweep:
    """How releases are tried."""

    judge: Judge
    scope: Scope = "all"
    jobs: int | None = 1
    watch: Callable[[str], None] = lambda spec: None  # told of each release before it is tried

    def one(
        self, case: Case, routes: Sequence[Route], shown: Shown | None, release: Candidate, fixed: Collection[str]
    ) -> Tried:
        """`fixed` names the tools that may not give way to a release that they do not fit."""
        toolbox = self.judge.toolbox
        self.watch(release.spec)
        try:
            tool = toolbox.get(release.spec)
            routes = [with_specs(route, [release.spec]) for route in routes]
            routes = [
                route if route.optional else fitted(toolbox, case, route, {tool.name, *fixed}) for route in routes
            ]
            trial = attempt(self.judge, case, routes, shown)
        except (SetupError, InputError) as error:
            return Tried(release.version, "unusable", str(error))
        tool.close()
        return Tried(release.version, trial.state, trial.note, trial.stages, trial.finding)

    def each(
        self,
        case: Case,
        routes: Sequence[Route],
        shown: Shown | None,
        releases: Sequence[Candidate],
        fixed: Collection[str] = (),
    ) -> tuple[Tried, ...]:
        # Newest first: `name@19` means the newest installed, and should even if this is interrupted.
        tried = in_order(
            lambda release: self.one(case, routes, shown, release, fixed),
            releases[::-1],
            self.jobs,
            self.judge.toolbox.close,
        )
        return tuple(tried)[::-1]

    def of_tool(self, finding: Finding, name: str, route: Route, fixed: Collection[str] = ()) -> Bisection:
        """With no cause yet."""
        toolbox = self.judge.toolbox
        spec = next(spec for spec in route.specs if bare(spec) == name)
        releases = candidates(toolbox, name, self.scope) or [Candidate(toolbox.get(spec).version, spec)]
        brisk = replace(self, judge=_OneCaseJudge(toolbox, self.judge.limits))
        tried = brisk.each(finding.case, [route], finding.shown, releases, fixed)
        steady = not issubclass(toolbox.kind(route.specs[-1]), Driver)
        return Bisection(name, tuple(_told_apart(finding, each) if steady else each for each in tried), finding)


def route_of(finding: Finding) -> Route:
    return parse_route(str(finding.case.route), finding.case.flags)


def bisect_finding(judge: Judge, finding: Finding, scope: Scope = "all", jobs: int | None = 1) -> Bisection:
    """Over the releases of the blamed tool. The others on the finding's route stay as they are wherever they fit."""
    route = route_of(finding)
    name = finding.tool if finding.tool in map(bare, route.specs) else bare(route.specs[-1])
    return replace(Sweep(judge, scope, jobs).of_tool(finding, name, route), cause=find_cause(judge, finding))
