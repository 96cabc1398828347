"""Whether a route shows a known fault. It is `good` only if the route was judged to its end."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from spvfuzz.cases.case import Case, Shown
from spvfuzz.errors import InputError
from spvfuzz.judge.check import Judge, Result, RouteResult
from spvfuzz.judge.diagnostics import DIAGNOSED
from spvfuzz.judge.files import refuse_junk
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import REFERENCE, Route, bare
from spvfuzz.judge.signatures import names_a_place
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.opencl import OpenCL

# `different`: it fails, but in another way. `unjudged`: it ran, or declined to, and there is no verdict.
State = Literal["bad", "good", "different", "unjudged"]

_ALIKE = 0.8  # the share of words that a message keeps when a release rewords it
_RUNS_OF_A_DRIVER = 3  # threads make its faults come and go
_SEEN_WITHOUT_VALUES = (Kind.CRASH, Kind.HANG, Kind.INVALID_OUTPUT, Kind.FALSE_REJECT, Kind.LATE_DIAGNOSTIC)
_GOT_THROUGH = ("its output is valid", "it compiles", "it ran")  # the judge's notes where it cannot run a case


@dataclass(frozen=True)
class Trial:
    state: State
    note: str
    stages: tuple[str, ...]  # the tools that were reached, with their versions
    result: Result
    finding: Finding | None = None  # if it is bad or different


def _same_crash(old: str, new: str) -> bool:
    """Whether a build has assertions, prints a stack and inlines its callers is no part of the fault."""
    worded = [names_a_place(old), names_a_place(new)]
    (old_signal, _, old_stack), (new_signal, _, new_stack) = old.partition(" at "), new.partition(" at ")
    if old_stack and new_stack:
        return old_stack.partition(" < ")[0] == new_stack.partition(" < ")[0]
    if all(worded):
        return _same_words(old, new)
    return old_signal == new_signal or (any(worded) and not old_stack and not new_stack)


def _same_words(old: str, new: str) -> bool:
    return difflib.SequenceMatcher(None, old.lower().split(), new.lower().split()).ratio() >= _ALIKE


def is_same(shown: Shown, finding: Finding) -> bool:
    """Whether a finding, perhaps of another release, is the fault that was shown."""
    if (finding.kind, finding.tool) != (shown.kind, shown.tool):
        return False
    if shown.symptom.lower() in ("", finding.symptom.lower()) or finding.kind is Kind.WRONG_RESULT:
        return True
    if finding.kind in (Kind.FALSE_ACCEPT, Kind.LATE_DIAGNOSTIC):  # these words are spvfuzz's own
        return False
    return (_same_crash if finding.kind is Kind.CRASH else _same_words)(shown.symptom, finding.symptom)


def attempt(judge: Judge, case: Case, routes: Sequence[Route], shown: Shown | None) -> Trial:
    """With nothing `shown`, any finding is bad. Raises as `Judge.check` does."""
    if shown and shown.kind not in set(Kind):
        raise InputError(f"{shown.kind[:40]!r} is not a kind of finding; the kinds are {', '.join(Kind)}")
    drives = any(issubclass(judge.toolbox.kind(spec), Driver) for route in routes for spec in route.specs[-1:])
    voters = _voters(judge, routes) if shown and (shown.tool == REFERENCE or shown.symptom == "outvoted") else []
    for _ in range(_RUNS_OF_A_DRIVER if drives and shown else 1):
        result = judge.check(case, [*routes, *voters])
        refuse_junk(result)
        trial = _read(result, [each for each in result.routes if each.route not in voters], shown)
        if trial.state != "good":
            break
    return trial


def _voters(judge: Judge, routes: Sequence[Route]) -> list[Route]:
    """The other drivers, for a finding that rests on them."""
    taken = {bare(spec) for route in routes for spec in route.specs}
    others = [name for name in judge.toolbox.installed() if bare(name) not in taken]
    return [Route((name,), optional=True) for name in others if issubclass(judge.toolbox.kind(name), OpenCL)]


def _is_clean(end: RouteResult, case: Case, shown: Shown | None) -> bool:
    if end.status == "unchecked":
        # Where the reference cannot run a saved case, only a vote of drivers can have found wrong values in it.
        needs_no_values = shown.kind in _SEEN_WITHOUT_VALUES if shown else bool(case.route) and end.note != "it ran"
        return needs_no_values and end.note in _GOT_THROUGH
    return end.status == "ok" or (end.status == DIAGNOSED and (not shown or shown.kind == Kind.LATE_DIAGNOSTIC))


def _read(result: Result, ends: Sequence[RouteResult], shown: Shown | None) -> Trial:
    failed = [(end, end.finding) for end in ends if end.finding]
    for end, finding in failed:
        if not shown or is_same(shown, finding):
            return Trial("bad", end.note, end.stages, result, finding)
    for end, finding in failed:
        return Trial("different", str(finding.shown), end.stages, result, finding)
    # One of several routes may decline a case that nobody has pinned a fault on.
    doubtful = [end for end in ends if not _is_clean(end, result.reference.case, shown)]
    if (ends and not doubtful) or (not shown and result.verdict == "agree"):
        return Trial("good", "", ends[0].stages if len({end.stages for end in ends}) == 1 else (), result)
    oracle = result.reference
    if oracle.status in ("undefined", "invalid") or not doubtful:
        return Trial("unjudged", f"the case is {oracle.status}: {oracle.reason}", (), result)
    return Trial("unjudged", f"{doubtful[0].status}: {doubtful[0].note}", doubtful[0].stages, result)
