"""Judges litmus tests, and kernels that have many right answers, by the memory model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import UnsupportedError
from spvfuzz.judge import second_opinion, subjects
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import Route, bare
from spvfuzz.judge.stage import Point, Stage
from spvfuzz.judge.subjects import Subject
from spvfuzz.judge.weak import WeakWalk, stressed
from spvfuzz.model import cat
from spvfuzz.model.check import Answer, check
from spvfuzz.model.litmus import programs, reader
from spvfuzz.model.litmus.placement import Flavour, place
from spvfuzz.model.litmus.tree import Test
from spvfuzz.tools import dartagnan, jobs
from spvfuzz.tools.base import Form, Limits
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.toolbox import Toolbox

Variants = Callable[[Route, Case], Iterator[list[Stage]]]
Ended = tuple[Route, Sequence[Stage], Point]
KINDS = (Kind.FORBIDDEN_OUTCOME, Kind.MODEL_MISMATCH)


def is_for_model(case: Case, kind: Kind) -> bool:
    """Whether it takes the memory model to find a fault of that kind in the case."""
    return case.language is Language.LITMUS or kind in KINDS


def _summary(case: Case, answer: Answer) -> Oracle:
    if answer.race:
        first = next((event.location for event in answer.race.racing), None)
        return Oracle(case, "undefined", f"{answer.race.flag}{f' on {answer.program.name(first)}' if first else ''}")
    if not answer.exhaustive:
        return Oracle(case, "inconclusive", answer.reason)
    count = len(answer.outcomes)
    return Oracle(case, "ok", f"the memory model allows {count} outcome{'s' * (count != 1)}")


def _unfit(error: UnsupportedError, stages: Sequence[Stage] = ()) -> Point:
    return Point(tuple(stages), None, status="unsupported", note=str(error))


def _end(walk: WeakWalk, stages: Sequence[Stage]) -> Point:
    if not isinstance(stages[-1][0], dartagnan.Dartagnan):
        return walk.judge(stages)
    before = walk.follow(stages[:-1])
    if before.artifact is None:
        return before
    try:
        return second_opinion.compare(_exhibit(walk, before), tuple(stages), walk.case_along(stages), walk.limits)
    except UnsupportedError as error:
        return _unfit(error, stages)


def _exhibit(walk: WeakWalk, before: Point) -> second_opinion.Exhibit:
    if before.artifact is None or before.artifact.form is not Form.SPIRV or before.to_vulkan:
        raise UnsupportedError("it reads litmus tests and SPIR-V")
    return second_opinion.of_module(jobs.module_of(before.artifact.data), walk.case.launches[0])


def _asks_about_the_test(case: Case, route: Route) -> bool:
    """Rather than about a kernel that is made of it."""
    return list(map(bare, route.specs)) == [dartagnan.NAME] and not (case.target_env or "").startswith(
        ("spv", "vulkan")
    )


def along_kernel(
    toolbox: Toolbox, limits: Limits, subject: Subject, routes: Sequence[Route], variants: Variants
) -> tuple[Oracle, list[Ended]]:
    walk = WeakWalk(toolbox, limits, subject)
    ends: list[Ended] = [
        (route, stages, _end(walk, stages)) for route in routes for stages in variants(route, walk.case)
    ]
    oracle = _summary(subject.saved, subject.allowed.answer)
    both_ok = oracle.status == subject.oracle.status == "ok"  # then the reference's values still answer the header
    return replace(subject.oracle, reason=oracle.reason) if both_ok else oracle, ends


def along_test(
    toolbox: Toolbox, limits: Limits, case: Case, routes: Sequence[Route], variants: Variants
) -> tuple[Oracle, list[Ended]]:
    """Raises InputError if the test cannot be read."""
    test = reader.read(str(case.program))
    try:
        oracle = _summary(
            case, check(programs.program(test), cat.shipped(False), seconds=limits.seconds, list_all=True)
        )
    except UnsupportedError as error:
        return Oracle(case, "unsupported", str(error)), []

    @cache
    def walk_in(flavour: Flavour) -> WeakWalk:
        return WeakWalk(toolbox, limits, subjects.of_test(case, place(test), flavour))

    ends: list[Ended] = []
    for route in (route for route in routes if route.specs):
        if _asks_about_the_test(case, route):
            ends.append(_second_opinion(toolbox, limits, case, test, route))
        elif oracle.status != "ok":
            ends.append((route, (), Point((), None, status="not run", note=f"the test is {oracle.status}")))
        for flavour in () if ends and ends[-1][0] is route else subjects.flavours(toolbox, case.target_env, route):
            try:
                walk = walk_in(flavour)
            except UnsupportedError as error:
                ends.append((route, (), _unfit(error)))
                continue
            for stages in variants(route, walk.case):
                point = _end(walk, stages)
                ends.append((route, stages, replace(point, note=f"in {flavour.language}: {point.note}")))
    return oracle, ends


def _second_opinion(toolbox: Toolbox, limits: Limits, case: Case, test: Test, route: Route) -> Ended:
    tool = toolbox.get(route.specs[0])
    stages = ((tool, flags := route.flags.get(tool.name, ())),)
    saved = replace(case, route=tool.spec, flags={tool.name: flags} if flags else {})
    try:
        return route, stages, second_opinion.compare(second_opinion.of_test(test), stages, saved, limits)
    except UnsupportedError as error:
        return route, stages, _unfit(error, stages)


def subject_of(toolbox: Toolbox, finding: Finding, route: Route, consult: Callable[[Case], Oracle]) -> Subject:
    case = finding.case
    if case.language is Language.LITMUS:
        return subjects.of_test(
            case, place(reader.read(str(case.program))), subjects.flavours(toolbox, case.target_env, route)[0]
        )
    if subject := subjects.of_kernel(consult(case), insist=True):
        return subject
    raise UnsupportedError("the memory model no longer decides the case")


def kernel_of(toolbox: Toolbox, finding: Finding, route: Route, consult: Callable[[Case], Oracle]) -> Case:
    """What the tools of a finding's route were given."""
    subject = subject_of(toolbox, finding, route, consult)
    kernel = stressed(subject) if issubclass(toolbox.kind(route.specs[-1]), Driver) else subject.oracle.case
    return replace(kernel, route=finding.case.route, flags=finding.case.flags)


def questions_of(
    toolbox: Toolbox, limits: Limits, finding: Finding, route: Route, consult: Callable[[Case], Oracle]
) -> list[tuple[dartagnan.Batch, bool]]:
    """Each file that Dartagnan was given, and whether the built-in checker passes it."""
    case = finding.case
    if case.language is Language.LITMUS and _asks_about_the_test(case, route):
        exhibit = second_opinion.of_test(reader.read(str(case.program)))
    else:
        walk = WeakWalk(toolbox, limits, subject_of(toolbox, finding, route, consult))
        stages = [(tool, case.flags.get(tool.name, ())) for tool in map(toolbox.get, route.specs[:-1])]
        exhibit = _exhibit(walk, walk.follow(stages))
    return [
        (replace(batch, files={name: text}), ours[name].holds)
        for batch, ours in second_opinion.questions(exhibit, case.flags.get(dartagnan.NAME, ()))
        for name, text in batch.files.items()
    ]
