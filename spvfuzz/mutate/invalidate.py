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
from spvfuzz.rules.breaking import Example, attempt, seal
from spvfuzz.rules.environment import NAMES, environment, environments
from spvfuzz.rules.rule import Rule
from spvfuzz.spirv.module import Module

_GENERATED_HOSTS = 0.1  # they cost ten times as much as a host made of near misses


def _some_example(host: Module, env: str, rng: Random, broken: bool) -> tuple[Rule, Example] | None:
    rules = list(inspect(host, env).kept)
    # A rule that draws its samples stands for many opcodes, so it gets more turns.
    rules += [rule for rule in rules if rule.draws] * 4
    rng.shuffle(rules)
    return next(((rule, found) for rule in rules if (found := attempt(rule, host, env, rng, broken))), None)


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


def _host(env: str, rng: Random) -> Module:
    """A module that is valid in the environment: a generated one, or a few near misses together."""
    target = environment(env)
    shader = target.api == "vulkan" or (target.api == "spv" and rng.random() < 0.4)
    version = rng.choice([target.newest, *(each for each in SPIRV_VERSIONS if each <= target.newest)])
    if rng.random() < _GENERATED_HOSTS:
        profile = Profile(spirv_versions=(version,))
        module = generate(
            Dialect.VULKAN if shader else Dialect.KERNEL, rng.getrandbits(32), profile=profile
        ).case.program
        assert isinstance(module, Module)
        found = inspect(module, env)
        if found.kept and not found.violations:
            return module
    host = samples.join(samples.empty(shader, version, rng.choice((32, 64, 64))), "", target)
    assert host is not None
    for _ in range(rng.choice((0, 0, 1, 3))):
        made = _some_example(host, env, rng, broken=False)
        host = made[1].module if made else host
    return host


def rule_case(seed: int, env: str | None = None) -> Case:
    """A case for validators: a breach of one rule, or a near miss, in this environment or in any."""
    rng = Random(f"rules {seed}")
    env = env or rng.choice(NAMES)
    host = _host(env, rng) if environment(env).api in ("spv", "opencl", "vulkan") else None
    made = host and _some_example(host, env, rng, broken=rng.random() < 0.5)
    if not made:
        raise InputError(f"there are no rules for the target environment {env[:40]!r}")
    rule, example = made
    what = f"breaks {rule.name}" if example.violation else f"near miss of {rule.name}, {seal(example.module, env)}"
    return Case(Language.SPIRV, example.module, target_env=env, origin=f"generated: rules, seed {seed}: {what}")
