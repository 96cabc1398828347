"""Makes modules that break exactly one rule, and valid ones that nearly do."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from spvfuzz.errors import SpvfuzzError
from spvfuzz.rules import samples
from spvfuzz.rules.book import Inspection, Violation, inspect
from spvfuzz.rules.environment import environment
from spvfuzz.rules.facts import Facts
from spvfuzz.rules.rule import Rule
from spvfuzz.spirv import binary, text
from spvfuzz.spirv.module import Id, Module

_TRIES = 12


@dataclass(frozen=True)
class Example:
    module: Module
    violation: Violation | None  # None for a near miss


def _classed(rule: Rule, module: Module | None, env: str, before: Inspection) -> Example | None:
    """None unless the module breaks this rule, or none, beyond those that its host already broke."""
    found = inspect(module, env) if module else Inspection()
    new = [each for each in found.violations if each.rule not in before.broken]
    if not module or (rule not in found.kept and not new) or any(each.rule is not rule for each in new):
        return None
    try:  # some faults have no binary or no text form
        text.parse(text.render(binary.decode(binary.encode(module))))
    except (SpvfuzzError, ValueError):
        return None
    return Example(module, next(iter(new), None))


def attempt(rule: Rule, host: Module, env: str, rng: Random, broken: bool) -> Example | None:
    """A breach or a near miss of the rule in this host, if a few tries find one."""
    facts, before = Facts(host, environment(env)), inspect(host, env)
    ways = ["sample"] * bool(rule.samples) + ["draw"] * bool(rule.draws) + ["edit"] * bool(rule.edits and broken)
    for _ in range(_TRIES if ways and rule in before.kept else 0):
        if (way := rng.choice(ways)) == "edit":
            module = rng.choice(rule.edits)(facts, rng)
        else:
            sample = rng.choice(rule.samples) if way == "sample" else rng.choice(rule.draws)(facts, rng)
            module = samples.join(host, samples.variant(sample, rng), facts.env)
        example = _classed(rule, module, env, before)
        if example and bool(example.violation) == broken:
            return example
    return None


def examples(rule: Rule, host: Module, env: str) -> Iterator[Example]:
    """Every variant of the rule's samples that suits this host, which may be `samples.empty`."""
    for sample in rule.samples:
        for variant in samples.variants(sample):
            if example := _classed(rule, samples.join(host, variant, environment(env)), env, Inspection()):
                yield example


def seal(module: Module, env: str) -> str:
    """Words for the origin of a module that is valid by construction. They stop fitting once anyone edits it."""
    numbers: dict[Id, int] = {}
    words = [
        numbers.setdefault(word, len(numbers)) if type(word) is Id else word
        for inst in module.insts
        for word in (*inst[:3], *inst.args)
    ]
    return f"valid by construction [{hashlib.sha256(repr((module.version, env, words)).encode()).hexdigest()[:12]}]"
