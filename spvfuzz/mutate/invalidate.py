"""Mutants that break exactly one rule, and for validators the valid near misses too."""

from dataclasses import replace
from random import Random

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.generate.cases import generate
from spvfuzz.generate.features import SPIRV_VERSIONS, Profile
from spvfuzz.kernel.tree import Dialect
from spvfuzz.rules import samples
from spvfuzz.rules.book import inspect
from spvfuzz.rules.breaking import Example, attempt, is_gated, seal
from spvfuzz.rules.environment import NAMES, Version, environment, environments
from spvfuzz.rules.rule import Rule
from spvfuzz.spirv.module import Module

_GENERATED_HOSTS = 0.05  # they cost many times as much as a small one


def _some_example(host: Module, env: str, rng: Random, broken: bool) -> tuple[Rule, Example] | None:
    before = inspect(host, env)
    # A rule that draws its samples stands for many opcodes; one of an environment has fewer cases to appear in.
    rules = [rule for rule in before.kept for _ in range(5 if rule.draws else 1 if rule.holds == "all" else 3)]
    rng.shuffle(rules)
    return next(((rule, found) for rule in rules if (found := attempt(rule, host, env, before, rng, broken))), None)


def invalidated(case: Case, seed: int) -> Case | None:
    """The case with one rule broken, which its origin names. None if the rules have no say about the module."""
    if not isinstance(case.program, Module):
        raise InputError("only a SPIR-V module has rules to break: give a .spvasm or .spv file")
    candidates = [case.target_env] if case.target_env else environments(case.program)
    inspections = {env: inspect(case.program, env) for env in candidates}
    env = next((env for env, found in inspections.items() if not found.binding), None)
    if env is None:
        raise InputError(f"it is invalid already: {inspections[candidates[-1]].binding[0].explain(case.program)}")
    made = _some_example(case.program, env, Random(f"invalidate {seed}"), broken=True)
    if made is None:
        return None
    rule, example = made
    origin = f"mutated: breaks {rule.name} ({rule.section}), seed {seed}"
    launches = tuple(replace(launch, expected={}) for launch in case.launches)
    return replace(case, program=example.module, launches=launches, target_env=env, origin=origin, route=None, flags={})


def _generated_host(shader: bool, version: Version, env: str, rng: Random) -> Module | None:
    dialect = Dialect.VULKAN if shader else Dialect.KERNEL
    module = generate(dialect, rng.getrandbits(32), profile=Profile(spirv_versions=(version,))).case.program
    assert isinstance(module, Module)
    found = inspect(module, env)
    return module if found.kept and not found.binding and not is_gated(module, env) else None


def _small_host(shader: bool, version: Version, env: str, rng: Random) -> Module:
    """An entry point that does nothing, and at times a few near misses."""
    target = environment(env)
    host = samples.join(samples.empty(shader, version, rng.choice((32, 64, 64))), "", target)
    assert host is not None
    for _ in range(rng.choice((0, 0, 0, 1, 2))):
        made = _some_example(host, env, rng, broken=False)
        host = made[1].module if made else host
    return host


def rule_case(seed: int, env: str | None = None) -> Case:
    """A case for validators: a breach of one rule, or a near miss, in this environment or in any."""
    rng = Random(f"rules {seed}")
    drawn = rng.choice([name for name in NAMES for _ in range(1 if environment(name).embedded else 3)])
    target = environment(env := env or drawn)  # the same draws either way, so that naming its own changes nothing
    if target.api not in ("spv", "opencl", "vulkan"):
        raise InputError(f"there are no rules for the target environment {env[:40]!r}")
    shader = target.api == "vulkan" or (target.api == "spv" and rng.random() < 0.4)
    version = rng.choice([target.newest, *(each for each in SPIRV_VERSIONS if each <= target.newest)])
    generated = _generated_host(shader, version, env, rng) if rng.random() < _GENERATED_HOSTS else None
    made = _some_example(generated or _small_host(shader, version, env, rng), env, rng, broken=rng.random() < 0.5)
    assert made is not None
    rule, example = made
    what = f"breaks {rule.name}" if example.violation else f"near miss of {rule.name}"
    if not example.violation and not generated:  # a generated module was made for one environment, not for this one
        what += f", {seal(example.module, env)}"
    return Case(Language.SPIRV, example.module, target_env=env, origin=f"generated: rules, seed {seed}: {what}")
