"""Reduces a finding. The judge has the last word, so the result has the same signature, and is defined if it runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial

import msgspec

from spvfuzz.cases.case import Case, Given, Language
from spvfuzz.errors import SpvfuzzError
from spvfuzz.generate.cases import Generated, realise
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind, size
from spvfuzz.judge.mutants import Breeder
from spvfuzz.judge.oracle import Oracle
from spvfuzz.kernel.tree import Kernel
from spvfuzz.kernel.walk import prune
from spvfuzz.mutate.catalog import recorded
from spvfuzz.reduce import litmus, weights
from spvfuzz.reduce.engine import Run, Summary, language_of
from spvfuzz.reduce.flaws import Test, no_new_flaws
from spvfuzz.reduce.mutations import Mutations
from spvfuzz.reduce.problem import Weight
from spvfuzz.reduce.recipe import Plan, Recipe, load_recipe
from spvfuzz.reduce.screen import Tests
from spvfuzz.reduce.setting import each_launch, retyped, unexpecting
from spvfuzz.reduce.tree import edits
from spvfuzz.reference.options import Options
from spvfuzz.reference.outcome import Outcome
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.tool import Tool

_UNKNOWN_STEPS = 25_000  # of a case that the reference could not run
_BRIEF_SECONDS = 0.5  # for a hang: far longer than a program needs for a small case
_BRIEF_SECONDS_OF_DRIVER = 3.0


@dataclass(frozen=True)
class Reduction(Summary):
    finding: Finding  # its case has the route, the flags and the reference's values
    interrupted: bool = False  # by Ctrl-C, which a caller with more to do should raise again


def reduce_finding(
    judge: Judge,
    finding: Finding,
    generated: Generated | None = None,
    *,
    parent: Oracle | None = None,
    recipe: Recipe | None = None,
    jobs: int = 1,
    deadline: float | None = None,
) -> Reduction:
    """`generated` is what the case was generated as, if it was, and `parent` what it is a mutant of.

    `deadline` is on the clock of time.monotonic.
    """
    return reduce_in(Run(recipe or load_recipe("fast"), jobs, deadline), judge, finding, generated, parent)


def reduce_in(
    run: Run, judge: Judge, finding: Finding, generated: Generated | None, parent: Oracle | None = None
) -> Reduction:
    reduced = _reduce_mutant(run, judge, finding, parent) if parent else finding
    if run.complete and run.effort.rate:
        reduced = (_reduce_hang if finding.kind is Kind.HANG else _reduce)(run, judge, reduced, generated)
    if run.complete and not run.effort.rate and isinstance(_last_tool(judge, finding), Driver):
        # Some candidate may have left the driver in a state that hides the fault.
        run.start_over()
        cold = Judge(judge.toolbox, replace(judge.limits, cold=True))
        reduced = _reduce(run, cold, reduced, generated if reduced is finding else None)
    summary = run.summary(size(finding.case), size(reduced.case))
    return Reduction(**asdict(summary), finding=reduced, interrupted=run.interrupted)


def _last_tool(judge: Judge, finding: Finding) -> Tool:
    return judge.toolbox.get(str(finding.case.route).rpartition(",")[2])


def _reduce_mutant(run: Run, judge: Judge, finding: Finding, parent: Oracle) -> Finding:
    """A hang is left as it is: each try would wait out the full limit."""
    if finding.kind is Kind.HANG:
        return finding
    breeder, count = Breeder(judge), size(finding.case)

    def test(mutations: Mutations) -> Finding | None:
        mutant = breeder.replay(parent, mutations)
        return judge.reproduces(finding, _routed(mutant.case, finding.case)) if mutant else None

    def weigh(mutations: Mutations) -> Weight:
        return Weight((len(mutations),), count, hash(mutations))

    known = finding if run.recipe.trials == 1 else None
    return run.shrink(tuple(recorded(finding.case.origin)), "mutant", test, weigh, known)[1] or finding


def _routed(case: Case, like: Case) -> Case:
    return replace(case, route=like.route, flags=like.flags, target_env=like.target_env)


def _reduce_hang(run: Run, judge: Judge, finding: Finding, generated: Generated | None) -> Finding:
    """Reduce under a short limit, then confirm under the full one. If the case has only become slow, allow longer."""
    seconds = _BRIEF_SECONDS_OF_DRIVER if isinstance(_last_tool(judge, finding), Driver) else _BRIEF_SECONDS
    while seconds < judge.limits.seconds:
        hasty = Judge(judge.toolbox, replace(judge.limits, seconds=seconds))
        reduced = _reduce(run, hasty, finding, generated)
        if not run.complete:
            return reduced if run.interrupted else finding
        run.effort.calls += 1
        if confirmed := judge.reproduces(finding, reduced.case):
            return confirmed
        seconds *= 4
    return _reduce(run, judge, finding, generated)


def _reduce(run: Run, judge: Judge, finding: Finding, generated: Generated | None) -> Finding:
    if finding.case.language is Language.LITMUS:
        start = _start(judge, finding)
        return run.shrink(start, "litmus", lambda case: judge.reproduces(finding, case), litmus.weigh)[1] or finding
    best = finding
    with run.stoppable():
        if generated:
            best = _reduce_tree(run, judge, finding, generated) or finding
        if run.complete and run.effort.rate:
            best = _reduce_program(run, judge, finding, best, bool(generated))
    return best


def _reduce_program(run: Run, judge: Judge, finding: Finding, best: Finding, was_tree: bool) -> Finding:
    case, recipe = _start(judge, best), run.recipe
    if case.twin:
        # Text that is edited has no twin, and is judged by clang -O0, as the saved case will be.
        run.effort.calls += 1
        if plain := judge.reproduces(finding, replace(case, twin=None)):
            best, case = plain, _start(judge, plain)
            recipe = msgspec.structs.replace(recipe, c=recipe.printed or recipe.c) if was_tree else recipe
        else:
            recipe = msgspec.structs.replace(recipe, c=Plan(first=("route", "flags")))
    tests = Tests(judge, finding, cache(lambda: step_limit(judge.warm.consult(case).outcomes)))
    run.effort.consult = lambda case: judge.warm.consult(case, tests.steps())
    known = best if best is not finding or recipe.trials == 1 else None
    stricter, quick = no_new_flaws(judge, best), tests.quick(case)
    full, quick = stricter(tests.full), quick and stricter(quick)
    reduced = run.shrink(case, language_of(case), full, weights.weigh, known, recipe, quick)[1] or best
    if reduced.differences and isinstance(reduced.case.program, str) and not reduced.case.twin and run.complete:
        with run.stoppable(), suppress(SpvfuzzError):
            return _with_fitting_buffers(judge, reduced, full)
    return reduced


def _with_fitting_buffers(judge: Judge, finding: Finding, test: Test) -> Finding:
    """Edits of source change parameters' types, and a wrong value is hard to read as a number of another type."""
    case, module = unexpecting(finding.case), judge.warm.consult(finding.case).module
    fitting = each_launch(case, partial(retyped, module=module)) if module else case
    return (fitting != case and test(fitting)) or finding


def step_limit(outcomes: Sequence[Outcome]) -> int:
    """An edit often makes a loop endless, and the reference should not take long to say so."""
    return 2 * (max((outcome.steps for outcome in outcomes), default=0) or _UNKNOWN_STEPS) + 2000


def _start(judge: Judge, finding: Finding) -> Case:
    """The finding's case, with a pass list written out where a flag such as `-O` stands for one."""
    case = unexpecting(finding.case)
    if finding.culprit:
        tool = _last_tool(judge, finding)
        case = replace(case, flags={**case.flags, tool.name: tool.expand_flags(case.flags.get(tool.name, ()))})
    return replace(case, given=Given()) if case.launches else case


def _reduce_tree(run: Run, judge: Judge, finding: Finding, generated: Generated) -> Finding | None:
    setting = _start(judge, finding)
    options = Options(max_steps=step_limit([generated.outcome]))
    tests = Tests(judge, finding, lambda: options.max_steps)

    def by(test: Test) -> Callable[[Kernel], Finding | None]:
        def on_tree(kernel: Kernel) -> Finding | None:
            made = realise(kernel, origin=setting.origin, options=options)
            return test(_routed(made.case, setting), made.outcome) if made else None

        return on_tree

    recipe = run.recipe
    if generated.case.twin is None:  # the passes for modules take it from there in fewer calls
        recipe = msgspec.structs.replace(recipe, tree=Plan(recipe.tree.first))
    known = finding if recipe.trials == 1 else None
    start, quick = prune(generated.kernel), tests.quick(setting)
    return run.shrink(start, "tree", by(tests.full), edits.weigh, known, recipe, quick and by(quick))[1]
