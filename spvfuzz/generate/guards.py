"""Forces a computed value into the range in which an operation is defined."""

from functools import reduce
from math import inf

from spvfuzz.generate.context import Context
from spvfuzz.kernel.build import number_type, op, select
from spvfuzz.kernel.operations.row import Range
from spvfuzz.kernel.tree import Expr


def guard(context: Context, value: Expr, within: Range) -> Expr:
    type = number_type(value)
    low, high, holes, _ = within
    if type.is_int and not holes:
        width = int(high + 1).bit_length() - 1
        if low == -high - 1 == -(1 << width) and not type.is_bit_int:
            return op("shr", value, type.bits - 1 - width)
        if low <= 0 and low != type.least + 1 and (low == 0 or low != type.least):
            return op("and", value, (1 << width) - 1)
    if type.kind == "u" and within == Range(0, type.most, (0,)) and context.choices.chance(0.5):
        return op("or", value, 1)
    value = context.named(value)
    if type.is_int:
        tests = [op("ge", value, low)] * (low > type.least) + [op("le", value, high)] * (high < type.most)
        tests += [op("ne", value, hole) for hole in holes]
    else:
        tests = [op("feq", value, value)] if high == inf else [op("fge", value, low), op("fle", value, high)]
        tests += [op("fne.unordered", value, hole) for hole in holes]
    if not tests:
        return value
    return select(reduce(lambda a, b: op("both", a, b), tests), value, context.samples.constant(type, within))


def below(value: Expr, bound: int) -> Expr:
    """An unsigned value as one below the bound."""
    return op("rem.unsigned", value, bound) if bound & bound - 1 else op("and", value, bound - 1)
