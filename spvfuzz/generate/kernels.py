"""Draws a whole kernel: its target, launch and bodies."""

from collections.abc import Collection
from functools import partial
from math import prod
from typing import NamedTuple

from spvfuzz.generate import aggregates, computing, control, functions, parallel, pointers  # noqa: F401
from spvfuzz.generate.choices import Choices
from spvfuzz.generate.context import Context
from spvfuzz.generate.features import Profile, choose
from spvfuzz.generate.outputs import observe_last_values
from spvfuzz.generate.productions import allowed_by, attempt, statements
from spvfuzz.kernel.tree import Block, Dialect, Grid, Kernel, Stmt
from spvfuzz.kernel.types import VOID
from spvfuzz.kernel.walk import statements as walk_statements

MIN_ITEMS = 64
MIN_STATEMENTS = 20
# Productions a body. A short one has about MIN_STATEMENTS; a long one has twice that, and room to nest.
_SHORT, _LONG, _LONG_EVERY = 4, 12, 8
# The first side is even, so that work-items 2n and 2n + 1 are in one group.
_LOCAL_SIZES = (
    ((16,), (8,), (32,), (4,), (64,), (6,), (2,), (10,)),
    ((4, 4), (2, 4), (8, 2), (2, 3), (2, 1)),
    ((2, 2, 2), (4, 2, 2), (2, 1, 3), (2, 1, 1)),
)


class Draft(NamedTuple):
    kernel: Kernel
    features: frozenset[str]
    risky: tuple[int, ...]  # the bodies that have unguarded operations


def draft(choices: Choices, dialect: Dialect, bodies: int, features: Collection[str] | None, profile: Profile) -> Draft:
    """A kernel that is valid and ends. It is defined too, but for some inputs of the risky bodies."""
    target, chosen = choose(choices, dialect, profile, features)
    context = Context(choices, target, chosen, _grid(choices, chosen, profile), allowed_by(chosen))
    context.avoided = {name for name, chance in sorted(profile.rarer.items()) if not choices.chance(chance)}
    blocks, risky = [], []
    for number in range(bodies):
        risks = context.risks
        blocks.append(_body(context, _SHORT if number % _LONG_EVERY else _LONG, is_last=number == bodies - 1))
        risky += [number] * (context.risks < risks)
    kernel = Kernel(target, context.grid, tuple(context.definitions), tuple(blocks), context.inputs)
    return Draft(kernel, chosen, tuple(risky))


def _grid(choices: Choices, features: frozenset[str], profile: Profile) -> Grid:
    shapes = _LOCAL_SIZES[choices.between(1, 2) if "dimensions" in features else 0]
    local = choices.pick([shape for shape in shapes if prod(shape) <= max(profile.max_work_group_size, 2)])
    groups = [1] * len(local)
    while prod(groups) * prod(local) < MIN_ITEMS:
        groups[choices.below(len(local))] += 1
    offset = tuple(choices.pick((1, 0, 5, 1000)) for _ in local) if "offsets" in features else None
    return Grid(tuple(side * count for side, count in zip(local, groups, strict=True)), local, offset)


def _body(context: Context, budget: int, is_last: bool) -> Block:
    context.begin_body()
    scope, context.budget = context.scope, budget
    while not attempt(context, computing.compute):
        pass
    while True:
        while context.budget > 0 or _is_short(context, sum(var.name in context.unread for var in scope.variables)):
            # Returning from the kernel skips all that follows, so only the end of the last body may.
            if is_last and context.budget == 3 and "early-return" in context.features:
                scope.uniform, scope.result = False, VOID
            statements(context, 1)
        for var in scope.variables + scope.everywhere:
            attempt(context, partial(observe_last_values, variables=[var]))
        if not _is_short(context, 0):
            return Block((*scope.prologue, *scope.stmts))


def _is_short(context: Context, to_come: int) -> bool:
    stmts, least = context.scope.prologue + context.scope.stmts, MIN_STATEMENTS - to_come
    if len(stmts) >= least:
        return False
    return sum(isinstance(one, Stmt) and type(one) is not Block for one in walk_statements(Block(tuple(stmts)))) < least
