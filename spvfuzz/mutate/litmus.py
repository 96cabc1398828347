"""Mutators of litmus tests. Each strengthens or weakens one thing: an order, a scope, a fence or its flags."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from spvfuzz.cases.case import Case
from spvfuzz.generate.choices import Seeded
from spvfuzz.generate.litmus import is_defined
from spvfuzz.model import cat
from spvfuzz.model.check import check
from spvfuzz.model.litmus import programs, reader, to_c, tree
from spvfuzz.model.litmus.tree import Access, Barrier, Fence, Statement, Test

Mutant = tuple[str, Test]  # what was done, and the result
_WEAKER = {
    "seq_cst": ("acq_rel", "acquire", "release"),
    "acq_rel": ("acquire", "release"),
    "acquire": ("relaxed",),
    "release": ("relaxed",),
}
_SCOPES = tree.SCOPES[2:]
_SPACES = ("global", "local")


def _steps(each: Statement, up: bool) -> Iterator[tuple[str, Sequence[Statement]]]:
    if isinstance(each, Access | Fence) and each.order:
        stronger = [order for order, weaker in _WEAKER.items() if each.order in weaker]
        for order in stronger if up else _WEAKER.get(each.order, ()):
            if tree.has_legal_order(other := replace(each, order=order)):
                yield f"{each.order} to {order}", [other]
    if isinstance(each, Fence):
        for space in _SPACES:
            if up != (space in each.spaces) and (spaces := tuple(sorted({*each.spaces} ^ {space}))):
                yield f"a fence {'with' if up else 'without'} its {space} flag", [replace(each, spaces=spaces)]
        if not up:
            yield "no fence", []
    if up and isinstance(each, Access) and not (each.result or "").startswith("_"):
        yield "a new fence", [Fence(_SPACES, "seq_cst", each.scope), each]


def _everywhere(test: Test, old: Statement | str, new: Sequence[Statement] | str) -> Test:
    """With a barrier, or a scope, changed in all threads."""

    def change(each: Statement) -> Sequence[Statement] | None:
        if not isinstance(new, str):
            return new if each == old else None
        return (
            [replace(each, scope=new)]
            if isinstance(each, Access | Fence) and each.order and each.scope == old
            else None
        )

    return replace(test, threads=tuple(replace(each, body=tree.rewrite(each.body, change)) for each in test.threads))


def mutants(test: Test, stronger: bool) -> Iterator[Mutant]:
    """Scopes change together, since in OpenCL two that differ do not synchronise."""
    statements = test.statements()
    for place, each in enumerate(statements):
        yield from ((what, tree.replaced(test, place, new)) for what, new in _steps(each, stronger))
    used = {each.scope for each in statements if isinstance(each, Access | Fence) and each.order}
    for pair in pairwise(_SCOPES):
        old, new = pair if stronger else pair[::-1]
        if old in used:
            yield f"{old} to {new}", _everywhere(test, old, new)
    for barrier in dict.fromkeys(each for each in statements if isinstance(each, Barrier)):
        for space in (space for space in _SPACES if stronger != (space in barrier.spaces)):
            changed = replace(barrier, spaces=tuple(sorted({*barrier.spaces} ^ {space})))
            yield (
                f"a barrier {'with' if stronger else 'without'} its {space} flag",
                _everywhere(test, barrier, [changed]),
            )
        if not stronger:
            yield "no barrier", _everywhere(test, barrier, [])


def _behaviour(test: Test) -> object:
    answer = check(programs.program(test), cat.shipped(False), list_all=True)
    return (answer.racy, answer.complete, set(answer.outcomes)) if answer.exhaustive else object()


def mutant(case: Case, seed: int, mode: str = "change") -> Case | None:
    """A test that is defined stays so, and with "preserve" it keeps its outcomes too."""
    choices, test = Seeded(f"litmus mutant {seed}"), reader.read(str(case.program))
    stronger = {"strengthen": True, "weaken": False}.get(mode, choices.chance(0.5))
    kept = _behaviour if mode == "preserve" else is_defined
    found, before = list(mutants(test, stronger)), kept(test)
    for what, other in choices.sample(found, len(found)):
        if not before or kept(other) == before:
            origin = f"{case.origin or test.name}; {'strengthened' if stronger else 'weakened'}: {what}"
            return replace(case, program=to_c.litmus(other), origin=origin)
    return None
