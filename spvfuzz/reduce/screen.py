"""The tests for a finding: the judge's, and a quick one that asks the cheapest question first."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Protocol

from spvfuzz.cases.case import C_LANGUAGES, OPENCL_SOURCES, Case, Language
from spvfuzz.edit.tokens import KERNEL_WORDS, LEXEME
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.judge.check import Judge, same_among
from spvfuzz.judge.finding import Finding, Kind, size
from spvfuzz.judge.oracle import Oracle, trusting
from spvfuzz.judge.routes import bare, form_of, parse_route
from spvfuzz.judge.stage import Stage
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.validity import objection
from spvfuzz.judge.walk import Walk
from spvfuzz.reference.outcome import Outcome
from spvfuzz.rules.book import inspect
from spvfuzz.spirv.binary import encode
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Limits
from spvfuzz.tools.driver import Driver

_LEAST_WAIT, _FULL_WAIT_SIZE = 0.25, 2000
FAILURES = (Kind.CRASH, Kind.HANG, Kind.INVALID_OUTPUT, Kind.FALSE_REJECT)


class Test(Protocol):
    def __call__(self, case: Case, outcome: Outcome | None = None) -> Finding | None:
        """The finding as this case shows it. `outcome` is the reference's, for a generated case."""


def has_no_kernel(case: Case) -> bool:
    """Nothing in such source can run, and so nothing in it is defined or undefined."""
    is_source = case.language in OPENCL_SOURCES
    words = (match[3] for match in LEXEME.finditer(str(case.program))) if is_source else ()
    return is_source and not case.launches and KERNEL_WORDS.isdisjoint(words)


def _races(judge: Judge, finding: Finding) -> set[str]:
    """They matter only where the kernel has to run."""
    case = finding.case
    if all(math.prod(launch.global_size) == 1 for launch in case.launches):
        return set()
    runs = finding.kind is Kind.WRONG_RESULT or isinstance(
        judge.toolbox.get(str(case.route).rpartition(",")[2]), Driver
    )
    return {"equal stores" for outcome in judge.warm.consult(case).outcomes if outcome.equal_stores} if runs else set()


def _flaws(judge: Judge, case: Case) -> set[str]:
    """What the judge lets by: rules that compilers break as a matter of course, warnings of undefined behaviour that
    comes to nothing in this run, and types that only clang is known to take."""
    if isinstance(module := case.program, Module):
        env = str(case.target_env)
        # A universal environment has no rules on built-ins, say, but every consumer serves one API or the other.
        clients = ["vulkan1.3" if module.is_shader else "opencl2.2"] * env.startswith("spv")
        return {rule.name for each in (env, *clients) for rule in inspect(module, each).broken}
    by_clang = bare(str(case.route).partition(",")[0]) == "clang"
    if case.language not in C_LANGUAGES or (by_clang and has_no_kernel(case)):
        return set()
    reading = judge.toolbox.lower_source(case, judge.warm.limits)
    return {doubt.kind for doubt in reading.doubts}.union(reading.violations, () if by_clang else reading.extensions)


def no_new_flaws(judge: Judge, start: Finding) -> Callable[[Test], Test]:
    """Makes a test stricter, since a maintainer would rightly turn a flawed case down."""

    def flaws_of(finding: Finding) -> set[str]:
        return _flaws(judge, finding.case) | _races(judge, finding)

    allowed = cache(lambda: flaws_of(start))

    def stricter(test: Test) -> Test:
        def checked(case: Case, outcome: Outcome | None = None) -> Finding | None:
            found = test(case, outcome)
            flaws = flaws_of(found) if found else set()
            return found if not flaws or flaws <= allowed() else None

        return test if start.tool == VALIDATOR else checked

    return stricter


@dataclass(frozen=True)
class Tests:
    judge: Judge
    finding: Finding
    steps: Callable[[], int]  # that the reference may take
    _harmless: dict[int, int] = field(default_factory=dict)  # hashes: what a front end made, and of which source

    def _wanted(self, case: Case) -> Finding:
        return replace(self.finding, reference="unsupported") if has_no_kernel(case) else self.finding

    def _steps(self, case: Case) -> int:
        return 0 if has_no_kernel(case) else self.steps()

    def full(self, case: Case, outcome: Outcome | None = None) -> Finding | None:
        return self.judge.reproduces(self._wanted(case), case, self._steps(case), outcome)

    def quick(self, start: Case) -> Test | None:
        """A test that may let too much by, if there is one for this fault.

        It does not ask whether something else is to blame. Before a failure, it does not interpret what stages wrote.
        """
        finding, stages = self.finding, self._stages(start)
        if not stages or finding.by_vote or finding.tool in ("reference", VALIDATOR) or start.language is Language.MLIR:
            return None
        if finding.kind not in (*FAILURES, Kind.WRONG_RESULT) or not start.target_env:
            return None
        if finding.kind is Kind.WRONG_RESULT or isinstance(stages[-1][0], Driver):  # no driver gets an undefined kernel
            return self._reference_first
        # Without the symbolizer a crash may go by other frames.
        sign = finding if finding.kind is Kind.HANG else self._failure(start)
        if not sign or not same_among(replace(finding, symptom=sign.symptom), [sign]):
            return None

        def tools_first(case: Case, outcome: Outcome | None = None) -> Finding | None:
            if isinstance(case.program, Module) and not outcome and self._is_invalid(case):
                return None
            found = self._failure(case)
            if not found or not same_among(sign, [found]):
                return None
            # A front end that fails may do so on source that does not compile.
            is_sound = case is start or (has_no_kernel(case) and "," in str(case.route))
            return found if is_sound or self._consulted(case, outcome) else None

        return tools_first

    def _is_invalid(self, case: Case) -> bool:
        assert isinstance(case.program, Module)
        toolbox, limits = self.judge.toolbox, self.judge.limits
        try:
            return objection(toolbox, encode(case.program), case, str(case.target_env), limits) != ""
        except (InputError, UnsupportedError):
            return True

    def _stages(self, case: Case) -> list[Stage]:
        tools = self.judge.toolbox.chain(parse_route(str(case.route)).specs, form_of(case)) or ()
        return [(tool, case.flags.get(tool.name, tool.default_flags[0])) for tool in tools]

    def _consulted(self, case: Case, outcome: Outcome | None) -> Oracle | None:
        try:
            oracle = trusting(case, outcome) if outcome else self.judge.warm.consult(case, self._steps(case))
        except (InputError, UnsupportedError):
            return None
        return oracle if oracle.status in ("ok", self._wanted(case).reference) else None

    def _walk(self, oracle: Oracle, limits: Limits) -> Walk:
        """The pass at fault is taken on trust where it is the only one, or the tool's words tell faults apart."""
        walk, finding = Walk(self.judge.toolbox, limits, oracle, hasty=True), self.finding
        passes = [flag.partition("=")[0] for flag in oracle.case.flags.get(finding.tool, ())]
        trusted = finding.culprit in passes and (len(passes) == 1 or finding.kind is Kind.INVALID_OUTPUT)
        walk.names_passes = not trusted
        return walk

    def _found(self, walk: Walk, stages: list[Stage]) -> Finding | None:
        found = walk.follow(stages).finding
        return replace(found, culprit=self.finding.culprit) if found and not walk.names_passes else found

    def _failure(self, case: Case) -> Finding | None:
        """An optimising front end makes the same of many candidates, and if that showed nothing it is not run again."""
        module, limits = case.program if isinstance(case.program, Module) else None, self.judge.warm.limits
        if self.finding.kind is Kind.HANG:  # every candidate that is kept waits this long, and a small one needs less
            limits = replace(limits, seconds=limits.seconds * min(1, _LEAST_WAIT + size(case) / _FULL_WAIT_SIZE))
        walk = self._walk(Oracle(case, "unsupported", module=module), replace(limits, symbols=False))
        stages = self._stages(case)
        try:
            compiled = None if module or len(stages) < 2 else walk.follow(stages[:1], stages[1][0].name).artifact
            made, source = hash((compiled, *stages)), hash(case.program if compiled else None)
            if self._harmless.get(made, source) != source:  # the same source again is a retry of a flaky fault
                return None
            if not (found := self._found(walk, stages)) and compiled:
                self._harmless[made] = source
            elif found:
                self._harmless.pop(made, None)
            return found
        except (InputError, UnsupportedError):
            return None

    def _reference_first(self, case: Case, outcome: Outcome | None = None) -> Finding | None:
        oracle = self._consulted(case, outcome) if self._stages(case) else None
        try:
            found = oracle and self._found(self._walk(oracle, self.judge.warm.limits), self._stages(case))
        except (InputError, UnsupportedError):
            return None
        return same_among(self.finding, [found]) if found else None
