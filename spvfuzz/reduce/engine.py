"""One reduction from start to end: the stages it goes through, and what is left if it is cut short."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from spvfuzz.cases.case import C_LANGUAGES, Case, Language
from spvfuzz.reduce import schedule
from spvfuzz.reduce.passes import PARTS, PASSES
from spvfuzz.reduce.problem import Effort, Problem, Watch, Weight, pose
from spvfuzz.reduce.recipe import Recipe
from spvfuzz.reduce.workers import OutOfTimeError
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
        quick: Callable[[Any], Any] | None = None,
    ) -> tuple[Any, Any]:
        """The best case, and what the test said of it: nothing if the start does not pass.

        `known` is what the test is known to say of the start, which saves asking it. `quick` is a cheaper test that
        may let too much by. The passes then run under it, and go back to the last case that `test` takes if it did.
        """
        recipe = recipe or self.recipe
        if quick:
            problem = self._search(start, language, quick, weigh, known, recipe)
            if self.complete and not (problem.evidence and self.effort.rate):
                self.start_over()  # the quick test does not see this fault at all
            else:
                start, known = self._last_good(problem.trail, test, known)
                if not self.complete or (known and start is problem.best):
                    return start, known
        problem = self._search(start, language, test, weigh, known, recipe)
        return problem.best, problem.evidence

    def _search(
        self,
        start: Any,
        language: str,
        test: Callable[[Any], Any],
        weigh: Callable[[Any], Weight],
        known: Any,
        recipe: Recipe,
    ) -> Problem:
        self.effort.looks_ahead = language != "llvm"  # whose pass talks to another program
        with pose(start, test, weigh, self.effort, None if recipe.retry else PARTS.get(language)) as problem:
            with self.stoppable():
                if known:
                    problem.assume(known)
                if known or problem.confirm(recipe.trials):
                    schedule.run(problem, PASSES[language], getattr(recipe, language), recipe)
            return problem

    def _last_good(self, trail: list[Any], test: Callable[[Any], Any], known: Any) -> tuple[Any, Any]:
        """By halving, from a look at the last. `known` is of the first. It takes no notice of the deadline."""
        good, bad, at = 0 if known else -1, len(trail), len(trail) - 1
        with self.stoppable():
            while good < at < bad:
                for _ in range(self.effort.tries):
                    self.effort.calls += 1
                    if answer := test(trail[at]):
                        break
                good, bad, known = (at, bad, answer) if answer else (good, at, known)
                at = (good + bad) // 2
        return trail[max(good, 0)], known

    def start_over(self) -> None:
        """The calls so far were made under a test that had lost sight of the fault."""
        self.effort.rate, self.effort.wasted = 1, self.effort.calls

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """The deadline and Ctrl-C end the block, and are noted."""
        try:
            yield
        except (OutOfTimeError, KeyboardInterrupt) as cut:
            self.complete = False
            self.interrupted |= isinstance(cut, KeyboardInterrupt)

    def summary(self, before: int, after: int) -> Summary:
        seconds = time.monotonic() - self._started
        return Summary(before, after, self.effort.calls, seconds, self.effort.rate, self.complete)
