"""The register of statement productions, and the blocks that are made of them."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from spvfuzz.generate.context import Context, Scope
from spvfuzz.generate.ingredients import ingredients
from spvfuzz.generate.menu import Lottery
from spvfuzz.generate.outputs import observe_last_values
from spvfuzz.kernel.tree import Block

Write = Callable[[Context], None]


class Production(NamedTuple):
    write: Write
    weight: float
    features: tuple[str, ...]  # all must be on
    fits: Callable[[Scope], object]


_PRODUCTIONS: dict[str, Production] = {}


def anywhere(scope: Scope) -> bool:
    return True


def in_kernel(scope: Scope) -> bool:
    return scope.in_kernel


def production(weight: float, *features: str, fits: Callable[[Scope], object] = anywhere) -> Callable[[Write], Write]:
    """Register a function that adds statements to the current block."""

    def register(write: Write) -> Write:
        _PRODUCTIONS[f"{write.__module__}.{write.__name__}"] = Production(write, weight, features, fits)
        return write

    return register


@cache
def _in_order() -> list[Production]:
    """By name, so that a seed means the same whichever module was imported first. The plainest goes first."""
    return sorted((found for _, found in sorted(_PRODUCTIONS.items())), key=lambda found: -found.weight)


def allowed_by(features: frozenset[str]) -> Lottery[Production]:
    return Lottery((found, found.weight) for found in _in_order() if features.issuperset(found.features))


def attempt(context: Context, write: Write) -> bool:
    """Write, and take it back if it has an ingredient that the case avoids, for as long as patience lasts."""
    if not context.avoided or context.patience <= 0:
        write(context)
        return True
    mark = context.mark()
    write(context)
    defined = {definition.name: definition for definition in context.definitions}
    if context.avoided.isdisjoint(ingredients(context.written_since(mark), defined)):
        return True
    context.take_back(mark)
    context.patience -= 1
    return False


def _any_production(context: Context) -> None:
    chosen = context.productions.draw(context.choices)
    while not chosen.fits(context.scope):
        chosen = context.productions.draw(context.choices)
    context.budget -= 1
    chosen.write(context)


def statements(context: Context, count: int) -> None:
    """Add statements until `count` productions have been used, or the body has had its share."""
    for _ in range(count):
        while not attempt(context, _any_production):
            pass
        if context.budget <= 0:
            return


def block(context: Context, write: Write, **changes: Any) -> Block:
    """An inner block. Work-items may part ways on the way in, unless the caller says `uniform=True`."""
    scope = context.scope
    known = len(scope.variables)
    with context.changed(**{"stmts": [], "depth": scope.depth + 1, "uniform": False, **changes}):
        write(context)
        observe_last_values(context, scope.variables[known:])
        made = Block(tuple(scope.stmts))
    del scope.variables[known:]
    return made
