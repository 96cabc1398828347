"""Spells values that spvfuzz knows and a compiler does not, constants, and conversions."""

from spvfuzz.generate.samples import Samples
from spvfuzz.kernel.to_c.expressions import literal
from spvfuzz.kernel.types import Num, c_name
from spvfuzz.mutate.c.page import Page

_TRUTHS = (
    "get_global_id(0) < {limit}ul",
    "get_local_id(0) < get_local_size(0)",
    "get_work_dim() <= {few}u",
    "(get_global_id(0) * (get_global_id(0) + 1) & 1) == 0",
)


def condition(page: Page, truth: bool) -> str:
    """A condition with this value in every work-item."""
    ends = (launch.global_size[0] + (launch.offset or (0,))[0] for launch in page.case.launches)
    limit = max(1 << 30, *ends, 0) + page.dice.below(1 << 16)
    test = page.dice.pick(_TRUTHS).format(limit=limit, few=page.dice.between(3, 9))
    return test if truth else f"!({test})"


def sample(page: Page, type: Num) -> str:
    """A constant that leans on the boundaries of its type."""
    text = literal(type.scalar, Samples(page.dice, 1, tame=False).constant(type.scalar).bits[0])[0]
    return f"(({c_name(type)})({text}))"


def choose(page: Page, value: str, type: Num) -> str:
    """`value`, by way of a selection that never takes its other operand."""
    truth, other = page.dice.chance(0.5), sample(page, type)
    first, second = (value, other) if truth else (other, value)
    return f"(({c_name(type)})({condition(page, truth)} ? {first} : {second}))"


def hidden(page: Page, type: Num, number: int) -> str:
    return choose(page, f"({c_name(type)})({number})", type)


def convert(value: str, source: Num, target: Num) -> str:
    """Some value of the target type that depends on this one, and is defined whatever this one is."""
    if source == target:
        return f"({value})"
    if source.count != target.count and source.count > 1:
        return convert(f"({value}).s0", source.scalar, target)
    saturated = "_sat" * (source.kind == "f" and target.is_int)
    converted = f"convert_{c_name(target.times(source.count))}{saturated}(({c_name(source)})({value}))"
    return converted if source.count == target.count else f"(({c_name(target)})({converted}))"
