"""Decides which pass runs next: those that are paying first, the rest once these have stalled."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass

from spvfuzz.reduce.passes import Pass
from spvfuzz.reduce.problem import ImpatientError, Problem, Turn
from spvfuzz.reduce.recipe import Plan, Recipe

_log = logging.getLogger(__name__)


@dataclass
class _Record:
    """How a pass did in its last turn."""

    pay: float = math.inf  # size removed for each call
    hopeful: bool = True
    settled_on: int | None = None  # the digest of the case that it could not improve
    cut_short: bool = False


class _Schedule:
    def __init__(self, problem: Problem, passes: Mapping[str, Pass], recipe: Recipe) -> None:
        self.problem = problem
        self.passes = passes
        self.patience = recipe.patience or math.inf
        self.last_call = recipe.calls or math.inf
        self.records = {name: _Record() for name in passes}

    def take_turn(self, name: str) -> None:
        problem, record = self.problem, self.records[name]
        before, calls = problem.weight, problem.effort.calls
        turn = problem.turn = Turn(name, self.patience, self.last_call, record.hopeful)
        record.cut_short = False
        try:
            self.passes[name](problem)
        except ImpatientError:
            record.cut_short = True
        except (LookupError, ValueError, TypeError, AssertionError, RecursionError) as error:
            # Input may be malformed in any way. What one pass cannot make sense of must not lose the others' work.
            _log.warning("the pass %s gave up: %s: %s", name, type(error).__name__, str(error)[:100])
            _log.debug("its traceback", exc_info=True)
        improved = problem.weight != before
        gain = max(before.size - problem.weight.size, 0.5) if improved else 0
        record.pay = gain / max(problem.effort.calls - calls, 1)
        record.settled_on = None if improved else before.digest
        if turn.offered:
            record.hopeful = 3 * turn.accepted > turn.offered

    def settle(self, names: tuple[str, ...]) -> None:
        """Run the passes until none of them improves the case."""
        while self.problem.effort.calls < self.last_call:
            waiting = [name for name in names if self.records[name].settled_on != self.problem.weight.digest]
            if not waiting:
                return
            paying = [name for name in waiting if self.records[name].pay]
            for name in sorted(paying, key=lambda name: -self.records[name].pay) or waiting:
                self.take_turn(name)

    def reopen(self, names: tuple[str, ...], everything: bool) -> None:
        for name in names:
            if everything or self.records[name].cut_short:
                self.records[name].settled_on = None


def run(problem: Problem, passes: Mapping[str, Pass], plan: Plan, recipe: Recipe) -> None:
    """Raises OutOfTimeError at the deadline. Whatever ends it, `problem.best` is the best so far."""
    schedule, start = _Schedule(problem, passes, recipe), problem.weight
    for name in plan.first:
        schedule.take_turn(name)
    schedule.settle(plan.repeat)
    if recipe.exhaustive:
        schedule.patience = math.inf
        schedule.reopen(plan.repeat, everything=False)
        schedule.settle(plan.repeat)
    # A fault that seemed steady may have become flaky on the way, and then candidates were turned down by chance.
    doubtful = recipe.trials > 1 or problem.weight == start
    if doubtful and problem.effort.rate == 1 and problem.confirm(recipe.trials) and problem.effort.rate < 1:
        schedule.reopen(plan.repeat, everything=True)
        schedule.settle(plan.repeat)
    schedule.last_call = math.inf
    for name in plan.last:
        schedule.records[name].hopeful = True
        schedule.take_turn(name)
