"""Reduces a case under a function of the caller's."""

from collections.abc import Callable
from dataclasses import replace

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.reduce import litmus, weights
from spvfuzz.reduce.engine import Run, language_of
from spvfuzz.reduce.findings import step_limit
from spvfuzz.reduce.setting import unexpecting


def reduce_while(run: Run, judge: Judge, case: Case, test: Callable[[Case], object]) -> Case | str:
    """The smallest case found, or one line on why there is none.

    If the case is defined, `test` sees only candidates that are, each with the reference's values.
    """
    case = replace(case, twin=None, shows=None)
    oracle = judge.consult(case)
    steps = step_limit(oracle.outcomes)

    def passing(candidate: Case) -> Case | None:
        if oracle.status != "invalid" and case.language is not Language.LITMUS:
            try:
                now = judge.consult(candidate, steps)
            except SpvfuzzError:
                return None
            if now.status not in ("ok", oracle.status):
                return None
            candidate = now.with_expected()
        return candidate if test(candidate) else None

    if case.language is Language.LITMUS:
        _, best = run.shrink(case, "litmus", passing, litmus.weigh)
    else:
        _, best = run.shrink(unexpecting(oracle.case), language_of(case), passing, weights.weigh)
    return best or (case if not run.complete else "nothing to reduce: the test is not true of the case itself")
