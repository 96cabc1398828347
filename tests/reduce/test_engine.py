"""The engine's promises, on lists of lines under arbitrary predicates."""

import itertools
import time
from dataclasses import replace
from random import Random

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError, SetupError
from spvfuzz.reduce import schedule
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.passes import PASSES
from spvfuzz.reduce.problem import Effort, pose
from spvfuzz.reduce.recipe import Plan, Recipe, load_recipe
from spvfuzz.reduce.weights import weigh
from spvfuzz.reduce.workers import Question, workers
from spvfuzz.tools import process
from spvfuzz.tools.base import Limits


def shrink(count, test, *, jobs=1, deadline=None, quick=None, **settings):
    """The numbers that are left of lines 0 to count - 1, and the run."""

    def numbers(case):
        return [int(word) for word in case.program.split()]

    def on_text(test):
        return lambda case: test(set(numbers(case)))

    run = Run(Recipe(text=Plan(repeat=("lines",)), **{"trials": 1, **settings}), jobs, deadline)
    start = Case(Language.LLVM, "".join(f"{number}\n" for number in range(count)))
    best, _ = run.shrink(start, "text", on_text(test), weigh, quick=quick and on_text(quick))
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


@pytest.mark.parametrize(("seed", "batch"), [(0, 1), (1, 2), (2, 8)])
def test_any_number_of_jobs_gives_the_same_result_in_the_same_calls(seed, batch):
    results = [shrink(40, erratic(seed), jobs=jobs, batch=batch) for jobs in (1, 2, 5)]
    assert len({(tuple(left), run.effort.calls) for left, run in results}) == 1


def test_a_spare_job_answers_the_next_question_before_it_is_asked(tmp_path):
    def test(left):
        (tmp_path / str(sorted(left))).touch()
        give_up = time.monotonic() + 30
        while left == {0, 1, 2, 3} and not (tmp_path / "[2, 3, 4, 5, 6, 7]").exists():  # which is the next candidate
            assert time.monotonic() < give_up
            time.sleep(0.01)
        return {1, 5} <= left

    children = psutil.Process().children()
    assert shrink(8, test, jobs=2, batch=1)[0] == [1, 5]
    assert psutil.Process().children() == children


def test_a_test_that_runs_as_long_as_those_that_passed_is_taken_to_pass(tmp_path):
    def work(item):
        (tmp_path / item).touch()
        give_up = time.monotonic() + 30
        while item == "doubted" and not (tmp_path / "after True").exists():
            assert time.monotonic() < give_up
            time.sleep(0.01)
        time.sleep(0.5 * (item == "slow"))
        return 1, item != "quick"

    with workers(work, 2) as ask:
        list(ask([Question("slow")] * 4))
        list(ask([Question("quick")] * 12))
        ((_, answer),) = ask([Question("doubted", True, likely=False)])
        assert list(ask([Question(f"after {answer}")])) == [(1, True)]


def test_what_a_worker_raises_reaches_the_caller():
    def test(left):
        raise SetupError("the tool is gone")

    with pytest.raises(SetupError, match="the tool is gone"):
        shrink(8, test, jobs=2)


def test_what_the_quick_test_wrongly_lets_by_is_taken_back():
    assert shrink(200, {7, 150}.issubset, quick={7}.issubset, batch=1)[0] == [7, 150]


def test_a_fault_that_the_quick_test_cannot_see_is_reduced_under_the_full_one():
    left, run = shrink(20, {7}.issubset, quick=lambda left: False)
    assert (left, run.effort.rate) == ([7], 1)


def test_the_full_test_sees_only_the_result_of_a_quick_one_that_is_right():
    asked = []
    left, _ = shrink(200, lambda left: asked.append(left) or 7 in left, quick={7}.issubset)
    assert (left, asked) == ([7], [{7}])


def test_a_change_that_failed_is_not_made_again_unless_the_recipe_says_so():
    def calls(retry):
        start = Case(Language.OPENCL_C, "void f() {\n" + "".join(f"g({n});\n" for n in range(7)) + "g(8 + 9); }")
        run = Run(Recipe(batch=1, trials=1, retry=retry, c=Plan(repeat=("statements", "zeros"))), 1, None)
        best, _ = run.shrink(start, "c", lambda case: case.program.count("g(") == 8, weigh)
        assert best.program.count("+") == 0
        return run.effort.calls

    assert calls(retry=False) < calls(retry=True)


def test_a_pass_that_does_not_pay_waits_for_those_that_do():
    order = []

    def shorten(problem):
        order.append("pays")
        problem.attempt(replace(problem.best, program=problem.best.program[2:]))

    passes = {"idle": lambda problem: order.append("idle"), "pays": shorten}
    with pose(Case(Language.LLVM, "a " * 20), lambda case: len(case.program) > 30, weigh, Effort()) as problem:
        problem.confirm(1)
        schedule.run(problem, passes, Plan(repeat=("idle", "pays")), Recipe())
    assert order == ["idle", *["pays"] * 5, "idle"]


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


def test_a_program_that_was_started_on_a_wrong_guess_is_ended(tmp_path):
    """Were the first half refused, the second would come next. It is taken, and nobody waits for the second."""

    def test(left):
        if left == {0, 1, 2, 3}:
            process.run(["/bin/sh", "-c", "echo $$ >pid; exec sleep 600"], tmp_path, Limits(seconds=600))
        give_up = time.monotonic() + 30
        while left == {4, 5, 6, 7} and not (tmp_path / "pid").exists():
            assert time.monotonic() < give_up
            time.sleep(0.01)
        while left == {5} and psutil.pid_exists(int((tmp_path / "pid").read_text() or 1)):
            assert time.monotonic() < give_up
            time.sleep(0.01)
        return 5 in left

    assert shrink(8, test, jobs=2, batch=1)[0] == [5]
