"""The table of mutators, and mutations: the records from which a mutant can be made again."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from spvfuzz.cases.case import Case, Language
from spvfuzz.edit.editor import Patch
from spvfuzz.errors import InputError
from spvfuzz.mutate.c import blocks as c_blocks
from spvfuzz.mutate.c import calls as c_calls
from spvfuzz.mutate.c import swaps as c_swaps
from spvfuzz.mutate.c import values as c_values
from spvfuzz.mutate.c.page import Page
from spvfuzz.mutate.dice import Dice
from spvfuzz.mutate.spirv import blocks, calls, swaps, values
from spvfuzz.mutate.spirv.bench import Bench
from spvfuzz.mutate.spirv.splice import splice

Mode = Literal["preserve", "change"]


class Mutator(NamedTuple):
    mode: Mode
    weight: int
    spirv: Callable[[Bench], Patch | None]
    c: Callable[[Page], str | None] | None = None


MUTATORS = {
    "dead-block": Mutator("preserve", 3, blocks.dead_block, c_blocks.dead_block),
    "dead-code": Mutator("preserve", 1, blocks.dead_code, c_blocks.dead_code),
    "opaque-identity": Mutator("preserve", 3, values.opaque_identity, c_values.opaque_identity),
    "outline": Mutator("preserve", 2, calls.outline, c_calls.outline),
    "inline": Mutator("preserve", 2, calls.inline, c_calls.inline),
    "split-block": Mutator("preserve", 2, blocks.split_block, c_blocks.split_block),
    "one-trip-loop": Mutator("preserve", 2, blocks.one_trip_loop),
    "reorder-blocks": Mutator("preserve", 2, blocks.reorder_blocks, c_blocks.reorder_blocks),
    "through-memory": Mutator("preserve", 3, values.through_memory, c_values.through_memory),
    "spec-constant": Mutator("preserve", 2, values.spec_constant, c_values.hidden_constant),
    "hint": Mutator("preserve", 1, blocks.hint),
    "swap-opcode": Mutator("change", 3, swaps.swap_opcode, c_swaps.swap_opcode),
    "swap-type": Mutator("change", 2, swaps.swap_type, c_swaps.swap_type),
    "swap-operand": Mutator("change", 2, swaps.swap_operand, c_swaps.swap_operand),
    "swap-constant": Mutator("change", 2, swaps.swap_constant, c_swaps.swap_constant),
    "splice": Mutator("change", 2, splice, c_swaps.splice),
}
_MARK = " mutated by "
_MUTATION = re.compile(r"([a-z-]+):(\d{1,12})(?:@(.+))?", re.DOTALL)


@dataclass(frozen=True)
class Mutation:
    name: str
    seed: int
    donor: str = ""  # the file that a splice takes from; without one, the generator's case of the same seed

    def __str__(self) -> str:
        return f"{self.name}:{self.seed}" + f"@{self.donor}" * bool(self.donor)


def names(language: Language, mode: Mode) -> list[str]:
    return [name for name, one in MUTATORS.items() if one.mode == mode and (language is Language.SPIRV or one.c)]


def applied(case: Case, mutation: Mutation, donor: Callable[[], Case] | None = None) -> Case | None:
    """The case, which must be valid, with its program mutated. None if that has no place for the mutation."""
    mutator, dice = MUTATORS[mutation.name], Dice(mutation.seed)
    if case.language is Language.SPIRV:
        bench = Bench(case, dice, donor)
        patch = mutator.spirv(bench)
        repairs = [swaps.without_loop_promises(bench)] if mutator.mode == "change" else []
        return bench.apply([patch, *repairs], sweep=False) if patch else None
    text = mutator.c(Page(case, dice, donor)) if mutator.c else None
    return None if text is None else replace(case, program=text, twin=None)


def record(parent: str, mutations: Sequence[Mutation]) -> str:
    """A mutant's `origin`."""
    return parent + _MARK + shlex.join(map(str, mutations))


def parent_of(origin: str) -> str:
    """The parent of a `record`; nothing for the origin of a case that is no mutant."""
    return origin.rpartition(_MARK)[0]


def recorded(origin: str) -> list[Mutation]:
    """The mutations of a `record`; for the mutant of a mutant, the last ones."""
    try:
        matches = [_MUTATION.fullmatch(word) for word in shlex.split(origin.rpartition(_MARK)[2])]
    except ValueError:
        matches = []
    found = [Mutation(match[1], int(match[2]), match[3] or "") for match in matches if match and match[1] in MUTATORS]
    if _MARK not in origin or not found or len(found) != len(matches):
        raise InputError("its header records no preserving or changing mutations")
    return found
