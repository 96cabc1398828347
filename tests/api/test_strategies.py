import pytest
from hypothesis import given, settings

import spvfuzz
from spvfuzz.strategies import kernels, litmus_tests, modules


def counterexample(strategy, holds):
    tried = []

    @settings(max_examples=100)
    @given(strategy)
    def check(case):
        tried.append(case)
        assert holds(case)

    with pytest.raises(AssertionError) as failure:
        check()
    return tried[-1], "\n".join(failure.value.__notes__)


@pytest.mark.parametrize("strategy", [kernels, modules, litmus_tests])
def test_examples_differ_and_are_defined(strategy):
    texts = set()

    @settings(max_examples=12)
    @given(strategy())
    def check(case):
        texts.add(spvfuzz.text(case))
        assert spvfuzz.run(spvfuzz.parse(spvfuzz.text(case), case.language), "reference").verdict == "agree"

    check()
    assert len(texts) >= 9


def test_the_printed_counterexample_is_small_and_can_be_pasted():
    case, printed = counterexample(kernels(), lambda case: "rotate(" not in case.program)
    assert case.program.count(";") <= 4 and case.launches[0].global_size == (1,)
    pasted = eval(printed[printed.index("spvfuzz.parse") : printed.index('".cl")') + 6])
    assert pasted.program.strip() == case.program.strip() and pasted.launches == case.launches


def test_a_litmus_test_shrinks():
    case, _ = counterexample(litmus_tests(), lambda case: "fence" not in case.program)
    assert case.program.count("atomic_") <= 4


def test_wrong_arguments_are_refused_at_once():
    for call in (lambda: modules("metal"), lambda: kernels(only=["nothing"]), lambda: kernels(without="fp16")):
        with pytest.raises(spvfuzz.InputError):
            call()
