"""Makes modules that break exactly one rule, and valid ones that nearly do."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from spvfuzz.errors import SpvfuzzError
from spvfuzz.rules import samples
from spvfuzz.rules.book import Inspection, Violation, inspect, offences
from spvfuzz.rules.environment import environment
from spvfuzz.rules.facts import Facts, implied
from spvfuzz.rules.rule import Rule
from spvfuzz.spirv import binary, text
from spvfuzz.spirv.module import Id, Module

_TRIES = 12


@dataclass(frozen=True)
class Example:
    module: Module
    violation: Violation | None  # None for a near miss


def is_gated(module: Module, env: str) -> bool:
    """Whether it needs a feature of the device that a validator rightly does not assume. That tests nothing."""
    target = environment(env)
    if target.api == "vulkan" and target.version < (1, 3):  # maintenance4
        return any(inst.args[1] == "LocalSizeId" for inst in module.all("OpExecutionModeId"))
    return target.embedded and "Int64" in implied(inst.args[0] for inst in module.all("OpCapability"))


def _classed(rule: Rule, module: Module | None, env: str, before: Inspection) -> Example | None:
    """None unless the module breaks this rule in one way, or none, beyond those that its host already broke."""
    if module is None or is_gated(module, env):
        return None
    found = inspect(module, env)
    new = [each for each in found.violations if each.rule not in before.broken]
    if (rule not in found.kept and not new) or [each.rule for each in new] not in ([], [rule]):
        return None
    return Example(module, next(iter(new), None))


def _can_be_written(module: Module) -> bool:
    """A blind edit may leave a literal with no type, and then there is neither a binary nor a text."""
    try:
        text.parse(text.render(binary.decode(binary.encode(module))))
    except (SpvfuzzError, ValueError):
        return False
    return True


def attempt(rule: Rule, host: Module, env: str, before: Inspection, rng: Random, broken: bool) -> Example | None:
    """A breach or a near miss of the rule, if a few tries find one. `before` is the inspection of the host."""
    facts = Facts(host, environment(env))
    ways = ["sample"] * bool(rule.samples) + ["draw"] * bool(rule.draws) + ["edit"] * bool(rule.edits and broken)
    for _ in range(_TRIES if ways and rule in before.kept else 0):
        if (way := rng.choice(ways)) == "edit":
            module = rng.choice(rule.edits)(facts, rng)
        else:
            sample = rng.choice(rule.samples) if way == "sample" else rng.choice(rule.draws)(facts, rng)
            module = samples.join(host, samples.variant(sample, rng), facts.env)
        if module is None or _is_broken(rule, module, facts) != broken:
            continue
        example = _classed(rule, module, env, before)
        if example and bool(example.violation) == broken and (way != "edit" or _can_be_written(module)):
            return example
    return None


def _is_broken(rule: Rule, module: Module, host: Facts) -> bool:
    """Most proposals fall on the wrong side of their own rule, which is far cheaper to ask than all of them."""
    return bool(offences(rule, Facts(module, host.env)))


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
