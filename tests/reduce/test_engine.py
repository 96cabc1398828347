"""The engine's promises, on lists of lines under arbitrary predicates."""

import itertools
import time
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.passes import PASSES
from spvfuzz.reduce.recipe import Plan, Recipe, load_recipe
from spvfuzz.reduce.weights import weigh


def shrink(count, test, *, jobs=1, deadline=None, **settings):
    """The numbers that are left of lines 0 to count - 1, and the run."""

    def numbers(case):
        return [int(word) for word in case.program.split()]

    run = Run(Recipe(text=Plan(repeat=("lines",)), **{"trials": 1, **settings}), jobs, deadline)
    start = Case(Language.LLVM, "".join(f"{number}\n" for number in range(count)))
    best, _ = run.shrink(start, "text", lambda case: test(set(numbers(case))), weigh)
    return numbers(best), run


def erratic(seed):
    """A predicate with no structure at all, which the whole list passes."""
    return lambda left: len(left) == 40 or Random(f"{seed} {sorted(left)}").random() < 0.4


@given(st.sets(st.integers(0, 99), max_size=12), st.sampled_from([1, 3, 8]), st.sampled_from([0, 2]))
def test_exactly_what_is_needed_is_left(needed, batch, patience):
    assert shrink(100, needed.issubset, batch=batch, patience=patience)[0] == sorted(needed)


@given(st.integers())
def test_the_result_passes_and_no_single_line_can_go(seed):
    test = erratic(seed)
    left = set(shrink(40, test, batch=4)[0])
    assert test(left)
    assert not any(test(left - {line}) for line in left)


@pytest.mark.parametrize("seed", range(3))
def test_any_number_of_jobs_gives_the_same_result_in_the_same_calls(seed):
    results = [shrink(40, erratic(seed), jobs=jobs, batch=8) for jobs in (1, 2, 5)]
    assert len({(tuple(left), run.effort.calls) for left, run in results}) == 1


def test_one_line_in_thousands_takes_a_logarithmic_number_of_calls():
    left, run = shrink(4096, lambda left: 1234 in left, batch=1)
    assert left == [1234]
    assert run.effort.calls < 30


def test_successes_that_cannot_be_merged_do_not_both_get_in():
    assert len(shrink(64, lambda left: bool(left & {3, 60}), batch=8)[0]) == 1


def test_a_flaky_fault_is_retried_and_its_rate_measured():
    turns = itertools.count()
    left, run = shrink(60, lambda left: {7, 31} <= left and next(turns) % 3 == 0, trials=2)
    assert left == [7, 31]
    assert 0.25 < run.effort.rate < 0.45


def test_an_input_that_does_not_pass_has_rate_zero_and_stays_whole():
    left, run = shrink(10, lambda left: False)
    assert (len(left), run.effort.rate) == (10, 0)


def test_ctrl_c_leaves_the_best_so_far():
    calls = itertools.count()

    def test(left):
        if next(calls) == 6:
            raise KeyboardInterrupt
        return 500 in left

    left, run = shrink(1000, test, batch=1)
    assert 500 in left and 1 < len(left) < 1000
    assert run.interrupted and not run.complete


def test_nothing_is_tested_after_the_deadline():
    left, run = shrink(10, lambda left: True, deadline=time.monotonic())
    assert (len(left), run.effort.calls, run.complete) == (10, 0, False)


def test_a_recipe_can_limit_the_calls():
    assert shrink(1000, lambda left: set(range(0, 1000, 7)) <= left, batch=1, calls=20)[1].effort.calls <= 21


def test_the_thorough_recipe_uses_every_pass_of_the_languages():
    recipe = load_recipe("thorough")
    for language in ("tree", "spirv", "c"):
        plan = getattr(recipe, language)
        assert PASSES[language].keys() - {*plan.first, *plan.repeat, *plan.last} <= {"options"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[spirv]\nfirst = ["efects"]', "no pass 'efects'; there is effects"),
        ("batch = 0", "batch"),
        ("speed = 1", "unknown field `speed`"),
        ("[c", "Expected"),
    ],
)
def test_a_bad_recipe_is_refused_in_one_line(tmp_path, text, complaint):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        load_recipe(tmp_path / "mine.toml")
