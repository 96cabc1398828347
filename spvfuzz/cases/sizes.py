"""The sizes of a launch: reading them, and checking that they belong together."""

import math

from spvfuzz.cases.limits import MAX_WORK_ITEMS
from spvfuzz.cases.values import parse_integer
from spvfuzz.errors import InputError


def parse(text: str) -> tuple[int, ...]:
    """One to three numbers, between commas or spaces."""
    sizes = tuple(parse_integer(word) for word in text.replace(",", " ").split())
    if not 1 <= len(sizes) <= 3 or min(sizes) < 0 or max(sizes) >> 64:
        raise InputError(f"{text[:40]!r} is not one to three sizes")
    return sizes


def fit(sizes: tuple[int, ...], dimensions: int, filler: int = 1) -> tuple[int, ...]:
    """Cut or extended to that many dimensions."""
    return (*sizes, filler, filler)[:dimensions]


def divides(local_size: tuple[int, ...], global_size: tuple[int, ...]) -> bool:
    return not any(total % each for total, each in zip(global_size, local_size, strict=True))


def check(global_size: tuple[int, ...] | None, local_size: tuple[int, ...] | None) -> None:
    for what, sizes in (("global", global_size), ("local", local_size)):
        if sizes and 0 in sizes:
            raise InputError(f"the {what} size is 0 in dimension {sizes.index(0)}")
        if sizes and math.prod(sizes) > MAX_WORK_ITEMS:
            raise InputError(f"the {what} size is over the limit of {MAX_WORK_ITEMS} work-items")
