"""Passes for litmus tests: fewer threads and events, then weaker orders and narrower scopes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from spvfuzz.cases.case import Case
from spvfuzz.model.conditions import Condition, Formula
from spvfuzz.model.litmus import reader, to_c, tree
from spvfuzz.model.litmus.tree import Access, Fence, If, Test, While
from spvfuzz.mutate.litmus import mutants
from spvfuzz.reduce import weights
from spvfuzz.reduce.problem import Problem, Weight

Edits = Callable[[Test], Iterator[Test]]


def weigh(case: Case) -> Weight:
    test = reader.read(str(case.program))
    statements = test.statements()
    ordered = [each for each in statements if isinstance(each, Access | Fence) and each.order]
    key = (
        len(test.threads),
        len(statements),
        sum(isinstance(each, Access) and each.op not in ("load", "store") for each in statements),
        sum(tree.ORDERS.index(str(each.order)) for each in ordered),
        sum(tree.SCOPES.index(each.scope) for each in ordered),
        sum(len(getattr(each, "spaces", ())) for each in statements),
        sum(each.spaces != ("global",) for each in test.variables),
    )
    plain = weights.weigh(case)
    return plain._replace(rank=(*key, *plain.rank))


def tidy(test: Test, numbers: dict[int, int] | None = None) -> Test:
    """Without the variables and the terms of the condition that it no longer has. `numbers` renumbers the threads."""
    used = {name for thread in test.threads for name in tree.locations(thread.body)}

    def rename(name: str | int) -> str | int | None:
        if isinstance(name, int) or ":" not in name:
            return name if isinstance(name, int) or name.partition("[")[0] in used else None
        old, _, register = name.partition(":")
        new = int(old) if numbers is None else numbers.get(int(old))
        return f"{new}:{register}" if new is not None and register in tree.registers(test.threads[new].body) else None

    def keep(formula: Formula) -> Formula | None:
        args = [keep(arg) if isinstance(arg, Formula) else rename(arg) for arg in formula.args]
        kept = tuple(arg for arg in args if arg is not None)
        return Formula(formula.op, kept) if kept and (len(kept) == len(args) or formula.op.endswith("_of")) else None

    formula = test.condition and keep(test.condition.formula)
    return Test(
        test.name,
        tuple(each for each in test.variables if each.name in used),
        test.threads,
        Condition(test.condition.quantifier, formula) if test.condition and formula else None,
        test.filter and keep(test.filter),
        tuple(str(name) for name in map(rename, test.shown) if name),
    )


def _threads(test: Test) -> Iterator[Test]:
    for gone in range(len(test.threads)) if len(test.threads) > 1 else ():
        kept = [at for at in range(len(test.threads)) if at != gone]
        yield tidy(
            replace(test, threads=tuple(test.threads[at] for at in kept)), {old: new for new, old in enumerate(kept)}
        )


def _events(test: Test) -> Iterator[Test]:
    for place, each in enumerate(test.statements()):
        options: list[tree.Body] = [()]
        if isinstance(each, If | While):
            options.append(each.body)
        elif isinstance(each, Access) and each.op not in ("load", "store"):
            plain = replace(each, expected="", failure="relaxed")
            options += [(replace(plain, op="load"),), (replace(plain, op="store", result=None),)]
        yield from (tidy(tree.replaced(test, place, new)) for new in options)


def _orders(test: Test) -> Iterator[Test]:
    yield from (other for _, other in mutants(test, stronger=False))


def _spaces(test: Test) -> Iterator[Test]:
    yield replace(test, variables=tuple(replace(each, spaces=("global",)) for each in test.variables))


def _pass(edits: Edits) -> Callable[[Problem[Case]], None]:
    def run(problem: Problem[Case]) -> None:
        case = None
        while case is not problem.best:
            case = problem.best
            texts = dict.fromkeys(map(to_c.litmus, edits(reader.read(str(case.program)))))
            problem.choose([replace(case, program=text) for text in texts], lambda candidate: candidate)

    return run


PASSES = {"threads": _pass(_threads), "events": _pass(_events), "orders": _pass(_orders), "spaces": _pass(_spaces)}
