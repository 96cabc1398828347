"""Makes values count: in a body they go to outputs, and in a function into its result."""

from collections.abc import Iterable

from spvfuzz.generate.context import Context
from spvfuzz.generate.places import leaves
from spvfuzz.kernel.build import flag, member, number_type, op, select
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.tree import Assign, Expr, Slot, Swizzle, Var, const
from spvfuzz.kernel.types import BOOL, INT, UINT, Num, Space

_MOST_LEAVES = 6


def observe(context: Context, value: Expr, exact: bool = True) -> None:
    """Show a scalar or a vector."""
    type, digest = number_type(value), context.scope.digest
    if digest:
        context.add(Assign(digest, op("add", op("mul", digest, 31), _word(context, value))))
        return
    if type.kind == "b":
        value = flag(value, UINT if type == BOOL else type.as_kind("s"))
    elif type.is_bit_int:
        value = convert(value, Num(type.kind, 64) if type.bits > 32 else INT)
    type = number_type(value)
    if type.count == 3:  # storing one may write anything to the fourth place
        value = Swizzle(type.times(4), value, (0, 1, 2, 2))
    context.add(Assign(context.slot(value.type, "out" if exact else "approx", None), value))


def _word(context: Context, value: Expr) -> Expr:
    if number_type(value).count > 1:
        value = member(value, context.choices.below(number_type(value).count))
    type = number_type(value)
    if type.kind == "f":
        value = op("flt", value, context.samples.constant(type))
    return convert(value, UINT) if type.is_int else select(value, const(UINT, 1), 2)


def observe_parts(context: Context, place: Expr, exact: bool = True) -> None:
    found = list(leaves(place))
    for part in found if len(found) <= _MOST_LEAVES else context.choices.sample(found, _MOST_LEAVES):
        observe(context, part, exact)


def observe_last_values(context: Context, variables: Iterable[Var | Slot]) -> None:
    """As variables go out of scope, show those that nothing has read since they may have changed, and a few more."""
    for var in variables:
        if isinstance(var, Slot) or var.space in (Space.CONSTANT, Space.GLOBAL):
            continue
        if var.name in context.unread or var.name in context.pointed_at or context.choices.chance(0.25):
            observe_parts(context, var)
