"""Checks a case along routes and gives the verdict."""

import itertools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError, SetupError, UnsupportedError
from spvfuzz.judge import assumptions, concurrent, sampling, subjects, vote
from spvfuzz.judge.diagnostics import DIAGNOSED
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle, consult, interpret, screen, trusting
from spvfuzz.judge.routes import Route, bare, form_of, parse_route
from spvfuzz.judge.stage import Point, Stage
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.validity import objection
from spvfuzz.judge.walk import Walk
from spvfuzz.reference.options import Options
from spvfuzz.reference.outcome import Outcome
from spvfuzz.rules.book import Violation
from spvfuzz.spirv.binary import encode
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Limits, Status
from spvfuzz.tools.tool import Flags
from spvfuzz.tools.toolbox import Toolbox

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RouteResult:
    route: Route  # as it was asked for
    stages: tuple[str, ...]  # each tool that was reached, with its version
    flags: Mapping[str, Flags]
    status: str  # "ok", "unsupported", "unchecked" (it ran, but could not be judged), "not run", or a finding's kind
    note: str = ""
    finding: Finding | None = None
    gaps: tuple[Violation, ...] = ()  # with the status "gap": the broken rules that no validator checks
    weak: tuple[int, int] | None = None  # as in `Point`


@dataclass(frozen=True)
class Result:
    verdict: Literal["agree", "disagree", "undefined", "inconclusive"]
    reference: Oracle
    routes: tuple[RouteResult, ...]
    findings: tuple[Finding, ...]  # one for each signature
    by_vote: bool = False

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {list(self.findings) or self.reference.reason or 'no findings'}>"

    @property
    def gaps(self) -> list[Violation]:
        return list({gap.title: gap for each in self.routes for gap in each.gaps}.values())


class Judge:
    names_passes = True  # which takes several more runs for each finding

    def __init__(self, toolbox: Toolbox, limits: Limits | None = None) -> None:
        self.toolbox = toolbox
        self.limits = limits or Limits()

    @cached_property
    def warm(self) -> "Judge":
        """A quicker one, whose findings this one has yet to confirm with fresh processes."""
        return Judge(self.toolbox, replace(self.limits, fresh=False))

    def consult(self, case: Case, max_steps: int = Options.max_steps) -> Oracle:
        return consult(self.toolbox, case, self.limits, max_steps)

    def check(
        self, case: Case, routes: Sequence[Route], outcome: Outcome | None = None, trusting_ir: bool = False
    ) -> Result:
        """`outcome` is for a generated case, which is then neither validated nor evaluated unless a tool fails on it.
        With `trusting_ir`, IR on its way to SPIR-V is interpreted only when the route ends in a wrong result.

        Raises InputError where a named route or a launch does not fit the case, and SetupError for a broken tool.
        """
        if case.language is Language.LITMUS:
            return _by_model(*concurrent.along_test(self.toolbox, self.limits, case, routes, self._variants), routes)
        if case.language is Language.MLIR:  # what it means is for the installed releases to say, so install them first
            for spec in {spec for route in routes for spec in route.specs}:
                self.toolbox.get(spec)
        oracle = trusting(case, outcome) if outcome else self._examine(case, routes)
        if not outcome and (result := self._if_concurrent(oracle, routes)):
            return result
        result = self.along(oracle, routes, trusting_ir)
        others = any(finding.tool != VALIDATOR for finding in result.findings)
        # A front end has vouched for a source that got past it.
        compiled = case.twin and all(each.stages[1:] or each.status == Kind.WRONG_RESULT for each in result.routes)
        if outcome and others and not (trusting_ir and compiled) and (doubt := self._vouch(result.reference.case)):
            _log.warning("a generated case is not valid (%s): %s", case.origin, doubt)
            return Result("inconclusive", replace(result.reference, status="invalid", reason=doubt), (), ())
        return result

    def _if_concurrent(self, oracle: Oracle, routes: Sequence[Route]) -> Result | None:
        """For a kernel that the memory model has to judge."""
        asked = any(bare(spec) == "dartagnan" for route in routes for spec in route.specs)
        answered = oracle.status == "ok" and not any(route.specs for route in routes)
        subject = None if answered or _only_validators(routes) else subjects.of_kernel(oracle, insist=asked)
        if subject is None:
            return None
        return _by_model(*concurrent.along_kernel(self.toolbox, self.limits, subject, routes, self._variants), routes)

    def _examine(self, case: Case, routes: Sequence[Route]) -> Oracle:
        """As `consult`, with the rules asked too. What was made for validators alone has nothing to compute."""
        if not isinstance(case.program, Module):
            return self.consult(case)
        screened = screen(self.toolbox, case, self.limits)
        bare_example = case.origin and not case.launches and _only_validators(routes)
        return screened if screened.status == "invalid" or bare_example else self.consult(screened.case)

    def _vouch(self, case: Case) -> str:
        """What is wrong with a generated case, if anything."""
        if case.twin is None:
            assert isinstance(case.program, Module)
            return objection(self.toolbox, encode(case.program), case, str(case.target_env), self.limits) or ""
        reply = self.toolbox.lower_source(case, self.limits).reply
        return reply.log.strip()[:300] if reply.status is Status.REJECTED else ""

    def reproduces(
        self, finding: Finding, candidate: Case, max_steps: int = Options.max_steps, outcome: Outcome | None = None
    ) -> Finding | None:
        """The same finding in another case, on that case's route and flags. None if it is less defined, or invalid.

        `outcome` is as for `check`.
        """
        try:
            route = parse_route(str(candidate.route or finding.case.route), candidate.flags)
            if concurrent.is_for_model(candidate, finding.kind):
                return same_among(finding, self.check(candidate, [route]).findings)
            if _only_validators([route]):  # the kind of the finding says whether the candidate has to be valid
                oracle, outcome = screen(self.toolbox, candidate, self.limits), None
            elif finding.kind is Kind.LATE_DIAGNOSTIC:  # what the kernel computes plays no part
                oracle, outcome = Oracle(candidate, "unsupported"), None
            else:
                oracle = trusting(candidate, outcome) if outcome else self.consult(candidate, max_steps)
                if oracle.status not in ("ok", finding.reference):
                    return None
            routes = [route, *(Route((name,)) for name in self._voters(finding))]
            found = self.along(oracle, routes).findings
            if found and finding.kind is Kind.LATE_DIAGNOSTIC and candidate.launches:
                self.consult(candidate, 0)  # they still have to fit the kernel
        except (InputError, UnsupportedError):
            return None
        same = same_among(finding, found)
        return None if same and outcome and self._vouch(oracle.case) else same

    def _voters(self, finding: Finding) -> list[str]:
        """The other drivers without which a finding that rests on them cannot be had again."""
        if finding.by_vote:
            return [name for name in self.toolbox.installed() if name in ("pocl", "intel", "oclgrind", "rusticl")]
        return list(finding.suspects[1:]) if finding.tool == "reference" else []

    def along(self, oracle: Oracle, routes: Sequence[Route], trusting_ir: bool = False) -> Result:
        plans = [(route, stages) for route in routes for stages in self._variants(route, oracle.case)]
        walk = Walk(self.toolbox, self.limits, oracle, trusting=trusting_ir)
        walk.names_passes = self.names_passes
        points = [walk.follow(stages) for _, stages in plans]
        unblamed = walk.has_trusted and any(point.status == Kind.WRONG_RESULT for point in points)
        if (wider := _with_disputed_groups(oracle, points)) is not oracle or unblamed:
            oracle, walk = wider, Walk(self.toolbox, self.limits, wider)
            points = [walk.follow(stages) for _, stages in plans]
        by_vote = oracle.status in ("unsupported", "inconclusive")
        points, doubtful = assumptions.discount(walk, vote.hold(walk, points) if by_vote else points)
        points = points if by_vote else vote.overrule_reference(points)
        findings = {point.finding.id: point.finding for point in reversed(points) if point.finding}
        results = tuple(_result(route, stages, point) for (route, stages), point in zip(plans, points, strict=True))
        agreed = [point for point in points if point.status == "ok" and (not by_vote or point.buffers)]
        verdict: Literal["agree", "disagree", "undefined", "inconclusive"] = "inconclusive"
        if findings:
            verdict = "disagree"
        elif oracle.status == "undefined":
            verdict = "undefined"
        elif _only_validators(routes):
            verdict = "agree" if any(point.status in ("ok", "gap") for point in points) else verdict
        elif oracle.status == "invalid" or doubtful:
            verdict = "inconclusive"
        elif _compiled_or_diagnosed(oracle, points):
            verdict = "agree"
        elif by_vote:
            verdict = "agree" if agreed and len(agreed) == sum(bool(point.buffers) for point in points) else verdict
        elif agreed or any(not route.specs for route in routes):
            verdict = "agree"
        return Result(verdict, oracle, results, tuple(reversed(findings.values())), by_vote and bool(agreed))

    def _variants(self, route: Route, case: Case) -> Iterator[list[Stage]]:
        """The route once for each choice of the flags that it leaves open."""
        try:
            tools = self.toolbox.chain(route.specs, form_of(case))
        except SetupError as error:
            if not route.optional:
                raise
            _log.warning("passing over the route %s: %s", route, error)
            return
        if tools is None and not route.optional:
            raise InputError(f"the route {route} cannot take a {case.language.value} file")
        choices = {
            tool.name: [route.flags[tool.name]] if tool.name in route.flags else tool.default_flags
            for tool in tools or ()
        }
        for chosen in itertools.product(*choices.values()) if tools else ():
            flags = dict(zip(choices, chosen, strict=True))
            yield [(tool, flags[tool.name]) for tool in tools or ()]


def same_among(finding: Finding, found: Sequence[Finding]) -> Finding | None:
    wanted = finding.kind, finding.tool, finding.symptom, finding.culprit
    return next((other for other in found if (other.kind, other.tool, other.symptom, other.culprit) == wanted), None)


def _by_model(oracle: Oracle, ends: Sequence[concurrent.Ended], routes: Sequence[Route]) -> Result:
    results = tuple(_result(*end) for end in ends)
    findings = tuple({each.finding.id: each.finding for each in results if each.finding}.values())
    if findings or oracle.status == "undefined":
        return Result("disagree" if findings else "undefined", oracle, results, findings)
    agreed = any(each.status == "ok" for each in results) or any(not route.specs for route in routes)
    return Result("agree" if agreed and oracle.status == "ok" else "inconclusive", oracle, results, ())


def _only_validators(routes: Sequence[Route]) -> bool:
    return bool(routes) and all({*map(bare, route.specs)} == {VALIDATOR} for route in routes)


def _compiled_or_diagnosed(oracle: Oracle, points: Sequence[Point]) -> bool:
    """All that is asked of a front end where the types are beyond its target, or the code cannot be run."""
    compiled = oracle.case.language is Language.SYCL and any(point.artifact for point in points)
    return compiled or any(point.status == DIAGNOSED for point in points)


def _result(route: Route, stages: Sequence[Stage], point: Point) -> RouteResult:
    stages = point.stages or stages
    labels = tuple(tool.label for tool, _ in stages)
    flags = {tool.name: flags for tool, flags in stages if flags}
    return RouteResult(route, labels, flags, str(point.status), point.note, point.finding, point.gaps, point.weak)


def _with_disputed_groups(oracle: Oracle, points: Sequence[Point]) -> Oracle:
    """Of a launch that was only sampled, interpret too the work-groups on whose output drivers or the header differ."""
    if oracle.status != "ok" or oracle.module is None:
        return oracle
    for at, (launch, options) in enumerate(zip(oracle.case.launches, oracle.options, strict=True)):
        if options.groups is None:
            continue
        answers = [point.buffers[at] for point in points if point.buffers]
        answers.append({index: expected.data for index, expected in launch.expected.items()})
        if more := sampling.disputed_groups(launch, answers) - set(options.groups):
            options = replace(options, groups=tuple(sorted({*options.groups, *more})))
            assert oracle.module is not None
            outcome = interpret(oracle.module, launch, options)
            oracle = replace(
                oracle,
                options=(*oracle.options[:at], options, *oracle.options[at + 1 :]),
                outcomes=(*oracle.outcomes[:at], outcome, *oracle.outcomes[at + 1 :]),
            )
            if outcome.status != "ok":
                return replace(oracle, status=outcome.status, reason=outcome.explain())
    return oracle
