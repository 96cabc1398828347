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

    with pytest.raises(AssertionError):
        check()
    return tried[-1]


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


def test_a_kernel_shrinks():
    case = counterexample(kernels(only=["arithmetic", "if", "loops"]), lambda case: "for (" not in case.program)
    assert case.program.count("\n") <= 12 and case.launches[0].global_size == (1,)


def test_a_litmus_test_shrinks():
    case = counterexample(litmus_tests(), lambda case: "fence" not in case.program)
    assert case.program.count("atomic_") <= 4


def test_wrong_arguments_are_refused_at_once():
    for call in (lambda: modules("metal"), lambda: kernels(only=["nothing"]), lambda: kernels(without="fp16")):
        with pytest.raises(spvfuzz.InputError):
            call()
