from random import Random

import pytest
from support import KNOWN_BUGS

from spvfuzz.cases import files
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.generate.cases import generate
from spvfuzz.judge.standing import complaint_of
from spvfuzz.rules import samples
from spvfuzz.rules.book import RULES, inspect
from spvfuzz.rules.breaking import attempt, seal
from spvfuzz.rules.environment import environment, environments
from spvfuzz.spirv import binary, text
from spvfuzz.tools.base import Limits

TARGETS = [
    (False, (1, 0), "opencl1.2"),
    (True, (1, 6), "vulkan1.3"),
    (False, (1, 6), "spv1.6"),
    (False, (1, 2), "opencl2.2"),
    (True, (1, 0), "vulkan1.0"),
]
# Rules of which spirv-val 2026.4 lets some breach through, so that it cannot confirm the check.
UNCHECKED = """access-chain bitcast branch-weights decoration-target float-modes-agree function-type group-types
    kernel-signedness lifetime-size logical-pointer mode-operand opencl-12-synchronisation opencl-atomic-width
    opencl-builtin opencl-execution-scope opencl-kernel-signature opencl-recursion read-only-storage
    spec-constant-operands switch-cases-differ version workgroup-size-once"""
# Their near misses are too plain to be worth a sample, or take more than a sample can say.
ONLY_BROKEN = ("entry-point-needed", "environment-version", "one-memory-model", "shader-rounding-mode")


def with_sample(sample, shader=False, version=(1, 0), env="opencl1.2"):
    return samples.join(samples.empty(shader, version), sample, environment(env))


def example_of(rule, broken):
    rng = Random(rule.name)
    for shader, version, env in TARGETS * 4:
        host = with_sample("", shader, version, env)
        before = inspect(host, env)
        if not rule.samples or rule.name in ("capability", "atomic-width", "type-size"):  # edits need a target
            near = attempt(rule, host, env, before, rng, broken=False)
            host = near.module if near else host
        if found := attempt(rule, host, env, before, rng, broken):
            return found, env
    raise AssertionError(f"{rule.name} has no such example")


def complaint(toolbox, module, env):
    return complaint_of(toolbox.get("spirv-val@2026.4"), binary.encode(module), env, Limits())


@pytest.mark.parametrize("name", RULES)
def test_each_rule_is_broken_alone_and_nearly_broken(toolbox, name):
    rule = RULES[name]
    assert rule.section and rule.summary.endswith(".")
    breach, env = example_of(rule, broken=True)
    assert inspect(text.parse(text.render(breach.module)), env).broken == {rule}
    said = complaint(toolbox, breach.module, env)
    assert said or name in UNCHECKED.split()
    assert inspect(breach.module, env).refuting(said) is None
    if name not in ONLY_BROKEN:
        near, env = example_of(rule, broken=False)
        said = complaint(toolbox, near.module, env)
        assert not said or inspect(near.module, env).refuting(said), said


@pytest.mark.parametrize("language", ["spirv-kernel", "spirv-vulkan"])
def test_generated_modules_keep_the_rules(language):
    for seed in range(5):
        case = generate(language, seed).case
        found = inspect(case.program, case.target_env)
        assert len(found.kept) > 90
        assert not [each.explain(case.program) for each in found.binding]


def test_the_rules_agree_with_the_validator_on_other_peoples_modules(toolbox, public_data):
    verdicts = set()
    for path in sorted(public_data.glob("dat3m/spirv-*/**/*.spvasm"))[::6]:
        try:
            module = files.load(path).program
        except (InputError, UnsupportedError):
            continue
        env = environments(module)[-1]
        if binding := inspect(module, env).binding:
            assert complaint(toolbox, module, env), f"{path}: {binding[0].explain(module)}"
        verdicts.add(bool(binding))
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("env", "broken"), [("opencl1.2", {"opencl-capability"}), ("opencl2.0", set()), ("spv1.0", set())]
)
def test_a_rule_holds_only_in_its_environments(env, broken):
    assert {rule.name for rule in inspect(with_sample("OpCapability GenericPointer"), env).broken} == broken


def test_a_violation_names_its_instruction_and_section():
    module = files.load(KNOWN_BUGS / "val-localsize-zero.spvasm").program
    (violation,) = inspect(module, "opencl1.2").violations
    assert violation.explain(module).startswith("`OpExecutionMode %k LocalSize 4 0 2` breaks workgroup-size-zero")
    assert violation.explain(module).endswith("(SPIR-V 2.16.1)")


def test_an_unknown_extension_may_lift_any_rule():
    sample = "%T = OpTypeInt 24 0"
    assert inspect(with_sample(sample), "spv1.0").violations
    lifted = inspect(with_sample(f'OpExtension "SPV_INTEL_arbitrary_precision_integers"; {sample}'), "spv1.0")
    assert (lifted.violations, lifted.kept) == ((), ())


def test_a_seal_survives_saving_but_not_editing():
    module = with_sample("%x = OpNot %uint %uint_1")
    sealed = seal(module, "opencl1.2")
    assert seal(text.parse(text.render(module)), "opencl1.2") == sealed
    assert sealed not in (seal(with_sample("%x = OpNot %uint %uint_2"), "opencl1.2"), seal(module, "opencl2.2"))
