"""The tests for a finding: the judge's, and a quick one that asks the cheapest question first."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.judge.check import Judge, same_among
from spvfuzz.judge.finding import Finding, Kind, size
from spvfuzz.judge.oracle import Oracle, trusting
from spvfuzz.judge.routes import form_of, parse_route
from spvfuzz.judge.stage import Stage
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.validity import objection
from spvfuzz.judge.walk import Walk
from spvfuzz.reduce.flaws import Test, has_no_kernel
from spvfuzz.reference.outcome import Outcome
from spvfuzz.spirv.binary import encode
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Limits
from spvfuzz.tools.driver import Driver

_LEAST_WAIT, _FULL_WAIT_SIZE = 0.25, 2000
FAILURES = (Kind.CRASH, Kind.HANG, Kind.INVALID_OUTPUT, Kind.FALSE_REJECT)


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
