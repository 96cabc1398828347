"""A rule: how to check it, how to break it or nearly break it, where it is written and where it holds."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from random import Random

from spvfuzz.rules.facts import Facts
from spvfuzz.spirv.module import Inst, Module

# An offending instruction. Where a rule is a table that validators implement row by row, also the row: its subject.
Offence = Inst | tuple[Inst, str]
Check = Callable[[Facts], Iterable[Offence]]
Edit = Callable[[Facts, Random], Module | None]
Draw = Callable[[Facts, Random], str]


@dataclass(frozen=True, eq=False)
class Rule:
    """Samples, draws and edits only propose modules. The checks tell the breaches from the near misses."""

    name: str
    summary: str
    section: str
    holds: str  # "all", "shader" or "kernel" (under that capability), "opencl" or "vulkan"
    check: Check
    samples: Sequence[str]  # fragments with choices in them, as rules/samples.py reads them
    draws: Sequence[Draw]  # make such a fragment
    edits: Sequence[Edit]  # change the module itself; only breaches are taken from these
    says: re.Pattern[str] | None  # complaints that mean this rule and no other, so that `check` can refute them
    basic: bool  # the other rules make no sense of a module that breaks it
    tolerated: bool  # compilers break it as a matter of course, and so it excuses no tool that is given such a module

    def applies(self, facts: Facts) -> bool:
        return self.holds in ("all", facts.env.api) or self.holds.capitalize() in facts.capabilities


RULES: dict[str, Rule] = {}


def rule(
    section: str,
    *samples: str,
    holds: str = "all",
    draws: Sequence[Draw] = (),
    edits: Sequence[Edit] = (),
    says: str = "",
    basic: bool = False,
    tolerated: bool = False,
) -> Callable[[Check], Check]:
    """Enters a check in `RULES`, under its own name and with its docstring as the summary."""

    def enter(check: Check) -> Check:
        name = check.__name__.replace("_", "-")
        summary = " ".join(str(check.__doc__).split())
        pattern = re.compile(says) if says else None
        RULES[name] = Rule(name, summary, section, holds, check, samples, draws, edits, pattern, basic, tolerated)
        return check

    return enter


def repeats(keyed: Iterable[tuple[object, Offence]]) -> Iterable[Offence]:
    """The offences whose key has come before."""
    seen = set()
    for key, offence in keyed:
        if key in seen:
            yield offence
        seen.add(key)
