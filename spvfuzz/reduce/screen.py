"""A quick test for a finding, with the cheapest question first. The judge has the last word on what it lets by."""

import re
from dataclasses import dataclass, replace

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.judge.check import Judge, same_among
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle, trusting
from spvfuzz.judge.routes import form_of, parse_route
from spvfuzz.judge.validity import objection
from spvfuzz.judge.walk import Walk
from spvfuzz.reference.outcome import Outcome
from spvfuzz.spirv.binary import encode
from spvfuzz.spirv.module import Module
from spvfuzz.tools.driver import Driver

_KERNEL = re.compile(r"\b(__)?kernel\b")
_OF_ONE_RUN = (Kind.WRONG_RESULT, Kind.CRASH, Kind.HANG, Kind.INVALID_OUTPUT, Kind.FALSE_REJECT)


def has_no_kernel(case: Case) -> bool:
    """Nothing in such source can run, and so nothing in it is defined or undefined."""
    is_source = case.language in (Language.OPENCL_C, Language.OPENCL_CPP)
    return is_source and not case.launches and not _KERNEL.search(str(case.program))


@dataclass(frozen=True)
class Tests:
    """Both answer with the finding as a candidate shows it, or None."""

    judge: Judge
    finding: Finding
    steps: int  # that the reference may take

    def _wanted(self, case: Case) -> Finding:
        return replace(self.finding, reference="unsupported") if has_no_kernel(case) else self.finding

    def full(self, case: Case, outcome: Outcome | None = None) -> Finding | None:
        return self.judge.reproduces(self._wanted(case), case, self.steps, outcome)

    def quick(self, case: Case, outcome: Outcome | None = None) -> Finding | None:
        """It neither interprets what the stages before a failure wrote, nor asks whether another is to blame."""
        finding = self.finding
        if finding.kind not in _OF_ONE_RUN or finding.by_vote or not case.target_env:
            return self.full(case, outcome)
        try:
            return self._follow(case, outcome)
        except (InputError, UnsupportedError):
            return None

    def _follow(self, case: Case, outcome: Outcome | None) -> Finding | None:
        toolbox, limits, finding = self.judge.toolbox, self.judge.limits, self.finding
        tools = toolbox.chain(parse_route(str(case.route)).specs, form_of(case))
        if not tools:
            return None
        if any(tool.name not in case.flags and len(tool.default_flags) > 1 for tool in tools):
            return self.full(case, outcome)
        stages = [(tool, case.flags.get(tool.name, tool.default_flags[0])) for tool in tools]

        def consulted() -> Oracle | None:
            oracle = trusting(case, outcome) if outcome else self.judge.consult(case, self.steps)
            return oracle if oracle.status in ("ok", self._wanted(case).reference) else None

        def shown(oracle: Oracle | None) -> Finding | None:
            found = oracle and Walk(toolbox, limits, oracle, hasty=True).follow(stages).finding
            return same_among(finding, [found]) if found else None

        module = case.program if isinstance(case.program, Module) else None
        # No driver is given an undefined kernel, and a front end is the first to see source that does not compile.
        if finding.kind is Kind.WRONG_RESULT or isinstance(tools[-1], Driver) or (len(tools) == 1 and not module):
            return shown(consulted())
        if module and not outcome and objection(toolbox, encode(module), case, str(case.target_env), limits) != "":
            return None
        found = shown(Oracle(case, "unsupported", module=module))
        return found if found and (has_no_kernel(case) or consulted()) else None
