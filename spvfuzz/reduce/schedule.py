"""Decides which pass runs next: those that are paying first, the rest once these have stalled."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass

from spvfuzz.reduce.passes import SELDOM_REFUSED, Pass
from spvfuzz.reduce.problem import ImpatientError, Problem, Turn
from spvfuzz.reduce.recipe import Plan, Recipe

_log = logging.getLogger(__name__)
_FEW_CALLS = 2
_LEEWAY = 3  # times the usual patience, for a pass that gets only one turn


@dataclass
class _Record:
    """How a pass did in its last turn."""

    paid: bool = True
    size: int = 0  # of the case that it left
    hopeful: bool = True
    settled_on: int | None = None  # the digest of the case that it could not improve
    cut_short: bool = False
    has_asked: bool = False  # in any turn


class _Schedule:
    def __init__(self, problem: Problem, passes: Mapping[str, Pass], recipe: Recipe) -> None:
        self.problem = problem
        self.passes = passes
        self.patience = recipe.patience or math.inf
        self.last_call = (recipe.calls or math.inf) + problem.effort.wasted
        self.records = {name: _Record() for name in passes}

    @property
    def has_calls(self) -> bool:
        return self.problem.effort.calls < self.last_call

    def take_turn(self, name: str, leeway: float = 1) -> None:
        problem, record = self.problem, self.records[name]
        before, calls = problem.weight, problem.effort.calls
        hopeful = record.hopeful or not record.size // 2 < before.size < 2 * record.size
        turn = problem.turn = Turn(name, self.patience * leeway, self.last_call, hopeful, max(before.size, 1))
        turn.sure = name in SELDOM_REFUSED and not record.has_asked
        record.cut_short = False
        try:
            self.passes[name](problem)
        except ImpatientError:
            record.cut_short = True
        except (LookupError, ValueError, TypeError, AssertionError, RecursionError) as error:
            # Input may be malformed in any way. What one pass cannot make sense of must not lose the others' work.
            _log.warning("the pass %s gave up: %s: %s", name, type(error).__name__, str(error)[:100])
            _log.debug("its traceback", exc_info=True)
        record.has_asked |= bool(turn.calls)
        improved = problem.weight != before
        # Paying is taking a hundredth off for every few calls.
        gain = (before.size - problem.weight.size) / max(before.size, 1)
        record.paid = improved and problem.effort.calls - calls <= _FEW_CALLS * max(1, 100 * gain)
        record.size = problem.weight.size
        record.settled_on = None if improved else before.digest
        if turn.offered:
            record.hopeful = 3 * turn.accepted > turn.offered

    def settle(self, names: tuple[str, ...]) -> None:
        """Run the passes until none of them improves the case.

        They keep the recipe's order, coarse before fine, and start over once the case has halved. One that did not
        pay sits out until the case has halved since, or the others have stalled.
        """
        problem = self.problem
        while waiting := [name for name in names if self.records[name].settled_on != problem.weight.digest]:
            stalled, size = not any(map(self._is_promising, waiting)), problem.weight.size
            for name in names:
                if not self.has_calls:
                    return
                if self.records[name].settled_on != problem.weight.digest and (stalled or self._is_promising(name)):
                    self.take_turn(name)
                if 2 * problem.weight.size < size:
                    break

    def _is_promising(self, name: str) -> bool:
        record = self.records[name]
        return record.paid or 2 * self.problem.weight.size <= record.size

    def reopen(self, names: tuple[str, ...], everything: bool) -> None:
        for name in names:
            if everything or self.records[name].cut_short:
                self.records[name].settled_on = None


def run(problem: Problem, passes: Mapping[str, Pass], plan: Plan, recipe: Recipe) -> None:
    """Raises OutOfTimeError at the deadline. Whatever ends it, `problem.best` is the best so far."""
    schedule, start = _Schedule(problem, passes, recipe), problem.weight
    for name in plan.first:
        schedule.take_turn(name, _LEEWAY)
    schedule.settle(plan.repeat)
    while recipe.exhaustive and schedule.has_calls and any(schedule.records[name].cut_short for name in plan.repeat):
        schedule.patience *= 4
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
        schedule.take_turn(name, math.inf if recipe.exhaustive else _LEEWAY)
