import pytest
from support import KNOWN_BUGS

from spvfuzz.cases import files
from spvfuzz.errors import InputError
from spvfuzz.mutate.invalidate import invalidated, rule_case
from spvfuzz.rules.book import inspect


@pytest.mark.parametrize("file", ["opt-dead-branch-crash.spvasm", "control-frem-vulkan.spvasm"])
def test_a_mutant_breaks_exactly_the_rule_that_it_names(file):
    case = files.load(KNOWN_BUGS / file)
    names = set()
    for seed in range(25):
        saved = files.parse(files.render(invalidated(case, seed)), case.language)
        (rule,) = inspect(saved.program, saved.target_env).broken
        assert f"breaks {rule.name} " in saved.origin
        names.add(rule.name)
    assert len(names) > 12


@pytest.mark.parametrize(
    ("file", "words"), [("val-localsize-zero.spvasm", "invalid already"), ("late-bitint-typedef.cl", "only a SPIR-V")]
)
def test_what_cannot_be_invalidated(file, words):
    with pytest.raises(InputError, match=words):
        invalidated(files.load(KNOWN_BUGS / file), 0)


def test_a_rule_case_comes_again_when_its_environment_is_named():
    cases = [rule_case(seed) for seed in range(20)]
    assert cases == [rule_case(seed, case.target_env) for seed, case in enumerate(cases)]
    assert {case.target_env[:3] for case in cases} == {"spv", "ope", "vul"}
    assert {"near miss" in case.origin for case in cases} == {True, False}
