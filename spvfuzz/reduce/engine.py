"""One reduction from start to end: the stages it goes through, and what is left if it is cut short."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spvfuzz.cases.case import Case, Language
from spvfuzz.reduce import schedule
from spvfuzz.reduce.passes import PASSES
from spvfuzz.reduce.problem import Effort, OutOfTimeError, Watch, Weight, pose
from spvfuzz.reduce.recipe import Recipe
from spvfuzz.reduce.weights import C_LANGUAGES
from spvfuzz.spirv.module import Module

_TABLES = {Language.LLVM: "llvm", **dict.fromkeys(C_LANGUAGES, "c")}


@dataclass(frozen=True)
class Summary:
    before: int  # instructions or tokens
    after: int
    calls: int
    seconds: float
    rate: float  # how often the fault showed: 1 if always, 0 if the input did not show it
    complete: bool  # False if the deadline or Ctrl-C ended it


def language_of(case: Case) -> str:
    """The table of a recipe that applies."""
    return "spirv" if isinstance(case.program, Module) else _TABLES.get(case.language, "text")


class Run:
    def __init__(self, recipe: Recipe, jobs: int, deadline: float | None, watch: Watch | None = None) -> None:
        self.recipe = recipe
        self.effort = Effort(jobs, recipe.batch, deadline, watch)
        self.complete = True
        self.interrupted = False
        self._started = time.monotonic()

    def shrink(
        self,
        start: Any,
        language: str,
        test: Callable[[Any], Any],
        weigh: Callable[[Any], Weight],
        known: Any = None,
        recipe: Recipe | None = None,
    ) -> tuple[Any, Any]:
        """The best case, and what the test said of it: nothing if the start does not pass.

        `known` is what the test is known to say of the start, which saves asking it.
        """
        recipe = recipe or self.recipe
        with pose(start, test, weigh, self.effort) as problem:
            try:
                if known:
                    problem.assume(known)
                if known or problem.confirm(recipe.trials):
                    schedule.run(problem, PASSES[language], getattr(recipe, language), recipe)
            except (OutOfTimeError, KeyboardInterrupt) as cut:
                self.complete = False
                self.interrupted = isinstance(cut, KeyboardInterrupt)
            return problem.best, problem.evidence

    def summary(self, before: int, after: int) -> Summary:
        seconds = time.monotonic() - self._started
        return Summary(before, after, self.effort.calls, seconds, self.effort.rate, self.complete)
