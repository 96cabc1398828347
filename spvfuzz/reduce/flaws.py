"""What a reduction may not do to a case, although the judge would let it by."""

import math
from collections.abc import Callable
from functools import cache
from graphlib import CycleError, TopologicalSorter
from typing import Protocol

from spvfuzz.cases.case import C_LANGUAGES, OPENCL_SOURCES, Case
from spvfuzz.edit.source import Source
from spvfuzz.edit.tokens import KERNEL_WORDS, LEXEME
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import bare
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.reference.outcome import Outcome
from spvfuzz.rules.book import inspect
from spvfuzz.spirv.module import Module
from spvfuzz.tools.driver import Driver

_STATEMENTS = ("if", "for", "while", "switch")


class Test(Protocol):
    def __call__(self, case: Case, outcome: Outcome | None = None) -> Finding | None:
        """The finding as this case shows it. `outcome` is the reference's, for a generated case."""


def has_no_kernel(case: Case) -> bool:
    """Nothing in such source can run, and so nothing in it is defined or undefined."""
    is_source = case.language in OPENCL_SOURCES
    words = (match[3] for match in LEXEME.finditer(str(case.program))) if is_source else ()
    return is_source and not case.launches and KERNEL_WORDS.isdisjoint(words)


def _recursion(case: Case) -> set[str]:
    """OpenCL forbids it. It keeps a function alive without a kernel, and no compiler says a word."""
    source = Source(str(case.program))
    calls: dict[str, set[str]] = {}
    for opener, closer in source.closers.items():
        is_head = source.tokens[opener] == "(" and source.token(opener - 1) not in _STATEMENTS
        if is_head and source.token(closer + 1) == "{" and closer + 1 in source.closers:
            body = range(closer + 1, source.closers[closer + 1])
            calls[source.token(opener - 1)] = {source.tokens[at] for at in body if source.tokens[at + 1] == "("}
    try:
        TopologicalSorter({name: called for name, called in calls.items() if name.isidentifier()}).prepare()
    except CycleError:
        return {"recursion"}
    return set()


def _scalar_differences(module: Module) -> set[str]:
    """C takes a scalar for an array of one, and so does the reference. SPIR-V speaks only of arrays."""
    operands = (module.defs.get(id) for inst in module.insts if inst.op == "OpPtrDiff" for id in inst.args)
    return {"a difference of pointers into no array" for inst in operands if inst and inst.op == "OpVariable"}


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
        broken = {rule.name for each in (env, *clients) for rule in inspect(module, each).broken}
        return broken | _scalar_differences(module)
    by_clang = bare(str(case.route).partition(",")[0]) == "clang"
    if case.language not in C_LANGUAGES:
        return set()
    if by_clang and has_no_kernel(case):
        return _recursion(case)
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
