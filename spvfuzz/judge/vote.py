"""What drivers say of each other: a fallback where the reference cannot run a case, and a check on it where it can."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spvfuzz.cases import values
from spvfuzz.cases.case import Case
from spvfuzz.errors import SetupError
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import REFERENCE, artifact_of, form_of
from spvfuzz.judge.stage import Point
from spvfuzz.judge.walk import Walk
from spvfuzz.reference.compare import rules_out
from spvfuzz.tools.base import Form, Job, Status

_CHECKS = ("OCLGRIND_DATA_RACES=1", "OCLGRIND_UNINITIALIZED=1", "-cl-opt-disable")
# With these a defined kernel may still have many right answers, so only a header can say which.
_LATITUDE = re.compile(r"float|double|half|atom|sub_group|image")


def _driver(point: Point) -> str:
    return point.stages[-1][0].name


def overrule_reference(points: Sequence[Point]) -> list[Point]:
    """Where two drivers give the same other answer, and none gives the reference's, it is the first suspect."""
    ran = [point for point in points if point.buffers]
    drivers = list(dict.fromkeys(map(_driver, ran)))
    if len(drivers) < 2 or not all(point.finding and point.finding.differences for point in ran):
        return list(points)
    findings = [point.finding for point in ran if point.finding]
    if any(finding.differences != findings[0].differences or finding.tool not in drivers for finding in findings):
        return list(points)
    finding = replace(findings[0], tool=REFERENCE, version="", suspects=(REFERENCE, *drivers))
    return [replace(point, finding=finding) if point.buffers else point for point in points]


def _as_header_says(case: Case, buffers: Sequence[Mapping[int, bytes]]) -> bool:
    return not any(
        rules_out(expected, each[index])
        for launch, each in zip(case.launches, buffers, strict=True)
        for index, expected in launch.expected.items()
        if len(each.get(index, b"")) >= len(expected.data) >= values.size(expected.type)
    )


def _oclgrind_is_silent(walk: Walk) -> bool:
    if form_of(walk.case) is not Form.SOURCE or "oclgrind" not in walk.toolbox.installed():
        return False
    source = artifact_of(walk.case)
    try:
        reply = walk.toolbox.stock("oclgrind").run(Job(source, walk.case, walk.env, _CHECKS, limits=walk.limits))
    except SetupError:
        return False
    return reply.status is Status.OK and "Kernel:" not in reply.log  # each of its reports names the kernel so


def hold(walk: Walk, points: Sequence[Point]) -> list[Point]:
    """Routes that side with the majority are `ok`. The header has a vote, and each driver one, however many routes.

    A route that does not is a finding only if Oclgrind sees nothing undefined in the kernel.
    """
    case = walk.case
    has_header = any(launch.expected for launch in case.launches)

    def answer(point: Point) -> object:
        return "header" if has_header and _as_header_says(case, point.buffers) else repr(point.buffers)

    ran = [point for point in points if point.buffers]
    voters: dict[object, set[str]] = {"header": {"header"}} if has_header else {}
    for point in ran:
        voters.setdefault(answer(point), set()).add(_driver(point))
    ranking = sorted(voters, key=lambda given: -len(voters[given]))
    counts = [len(voters[given]) for given in ranking] + [0, 0]
    if counts[0] < 2 or counts[0] == counts[1]:
        return list(points)
    one_answer = ranking[0] == "header" or not _LATITUDE.search(str(case.program))
    may_accuse = len(ranking) > 1 and one_answer and _oclgrind_is_silent(walk)
    majority = ", ".join(sorted(voters[ranking[0]]))

    def judged(point: Point) -> Point:
        if answer(point) == ranking[0]:
            return replace(point, status="ok", note=f"by a vote of {majority}")
        point = replace(point, note=f"differs from {majority}")
        if not may_accuse:
            return point
        tool = point.stages[-1][0]
        evidence = f"By a vote, since the reference cannot run the case: {tool.label} {point.note}"
        finding = Finding(
            Kind.WRONG_RESULT, tool.name, tool.version, "outvoted", evidence, walk.case_along(point.stages)
        )
        suspects = tuple(stage.name for stage, _ in reversed(point.stages))
        finding = replace(finding, suspects=suspects, reference=walk.oracle.status, by_vote=True)
        return replace(point, status=finding.kind, finding=finding)

    return [judged(point) if point.buffers else point for point in points]
