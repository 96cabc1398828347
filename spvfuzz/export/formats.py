"""The formats by name, and the choice of a finding that one of them can express."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from spvfuzz.bisect.trial import is_same
from spvfuzz.cases.case import Case
from spvfuzz.errors import UnsupportedError
from spvfuzz.export import amber, dartagnan, gtest, issue, lit, piglit, pytest_file, script
from spvfuzz.export.material import TRIALS, Fixture, Inexpressible, Material, self_contained
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.files import Request
from spvfuzz.judge.routes import choose_routes

# The closest to a project's own test suite come first.
FORMATS: dict[str, Callable[[Material], Fixture]] = {
    "gtest": gtest.write,
    "piglit": piglit.write,
    "lit": lit.write,
    "amber": amber.write,
    "dartagnan": dartagnan.write,
    "script": script.write,
    "pytest": pytest_file.write,
    "issue": issue.write,
}
_OF_ANY_CASE = ("piglit", "amber", "dartagnan", "pytest")  # which need no fault to assert something


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:80].strip("-") or "case"


def _checked(judge: Judge, case: Case, request: Request) -> Result:
    routes = choose_routes(judge.toolbox, case, request.routes, request.flags)
    for _ in range(TRIALS if case.shows else 1):
        result = judge.check(case, routes)
        if result.findings:
            break
    return result


def gather(judge: Judge, case: Case, request: Request, name: str, format: str) -> list[Material] | str:
    """One for each finding, or for the case itself if the format can do without; else why there is nothing."""
    case = self_contained(judge, case)
    result = _checked(judge, case, request)
    saved_for = [each for each in result.findings if case.shows and is_same(case.shows, each)]
    if findings := saved_for or result.findings:
        return [Material(judge, finding.case, name, finding) for finding in findings]
    if result.verdict != "agree":
        reason = result.reference.reason if result.reference.status != "ok" else ""
        return f"the case is {result.reference.status}: {reason}" if reason else "no route could be judged"
    if format not in _OF_ANY_CASE:
        return "no route shows a fault; name the release that has it with --route, or the build with --tool"
    case = replace(result.reference.with_expected(), shows=None)
    if len(request.routes) == 1 and result.routes:
        case = replace(case, route=str(result.routes[0].route), flags=result.routes[0].route.flags)
    return [Material(judge, case, name)]


def _alternative(material: Material, tried: str) -> str:
    for name, write in FORMATS.items():
        with suppress(UnsupportedError):
            if name != tried and write(material):
                return name
    return "issue"


def export(materials: Sequence[Material], format: str) -> tuple[Material, Fixture]:
    """Of the first finding that the format can express. Raises Inexpressible, and names a format that can."""
    reasons = []
    for material in materials:
        try:
            return material, FORMATS[format](material)
        except UnsupportedError as error:
            reasons.append(str(error))
    first = materials[0]
    what = f"the {first.found.kind} in {first.found.tool}" if first.found else "this case"
    raise Inexpressible(f"{format} cannot express {what}: {reasons[0]}; --format {_alternative(first, format)} can")
