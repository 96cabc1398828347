import math
import statistics
from dataclasses import replace
from random import Random

import pytest

from spvfuzz.campaign import store
from spvfuzz.campaign.corpus import Corpus
from spvfuzz.campaign.lessons import draw_flags
from spvfuzz.campaign.packing import Packing
from spvfuzz.campaign.scheduler import Scheduler
from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.steering import Failure, Lesson, Steering, counted
from spvfuzz.campaign.streams import plan
from spvfuzz.campaign.tasks import Checked, Hit
from spvfuzz.generate.cases import generate
from spvfuzz.generate.features import Profile
from spvfuzz.generate.ingredients import by_body
from spvfuzz.judge import validity
from spvfuzz.kernel.check import check
from spvfuzz.kernel.tree import Dialect
from spvfuzz.spirv.binary import encode
from spvfuzz.tools.base import Limits


def simulate(steering, fails, cases, seed=1):
    """Two bodies a case, of 300 ingredients. Gives the numbers of the cases that failed."""
    rng, failed = Random(seed), []
    for number in range(cases):
        weights = steering.weights_for(["llc"], "c")
        allowed = [index for index in range(300) if rng.random() < weights.get(f"i{index}", 1)]
        bodies = [{f"i{index}" for index in allowed if rng.random() < 8 / (index + 10)} for _ in range(2)]
        inside = set().union(*bodies)
        if signature := fails(inside, rng):
            failed.append(number)
            lesson = Lesson(
                ("clang",), (Failure("llc", signature, (), tuple(sorted(inside)), 2),), counted((), bodies), 2
            )
        else:
            lesson = Lesson(("clang", "llc"), (), counted((), bodies), 2)
        steering.observe("c", lesson)
    return failed


def test_the_ingredients_behind_frequent_faults_are_soon_turned_down_for_that_tool_only():
    guilty, steering = {"i30", "i60", "i100", "i200", "i250"}, Steering({})
    failed = simulate(steering, lambda inside, _: min(inside & guilty, default=None), 400)
    weights = steering.weights_for(["llc"], "c")
    assert guilty <= weights.keys() and len(weights) <= len(guilty) + 3
    assert steering.weights_for(["clang"], "c") == {}
    assert len(failed) < 45  # of 240 without steering


def test_failures_that_have_no_cause_turn_little_down():
    steering = Steering({})
    simulate(steering, lambda _, rng: "flaky" if rng.random() < 0.05 else None, 600)
    assert len(steering.weights_for(["llc"], "c")) <= 2


def test_what_no_longer_fails_comes_back():
    steering = Steering({"llc c": {"i3": 0.04}})
    simulate(steering, lambda *_: None, 300)
    assert steering.weights_for(["llc"], "c") == {}


def test_a_conviction_lapses_unless_a_failure_bears_it_out():
    steering = Steering({})
    failure = Lesson((), (Failure("llc", "crash", (), ("rare",), 1),), bodies=1)

    def weights_after_passes():
        simulate(steering, lambda *_: None, 60)
        return steering.weights_for(["llc"], "c")

    weights_after_passes()
    assert [[name for _, name in steering.observe("c", failure)] for _ in range(2)] == [[], ["rare"]]
    assert weights_after_passes() == {}
    steering.observe("c", failure)
    assert weights_after_passes().keys() == {"rare"}


@pytest.mark.parametrize(("adapt", "least", "most"), [(("share",), 0.7, 0.95), ((), 0.48, 0.52)])
def test_effort_follows_new_signatures(toolbox, tmp_path, adapt, least, most):
    streams = plan(toolbox, load_settings("quick"), ["spirv-opt"], None)
    fruitful, barren = (replace(each, adapt=adapt) for each in streams)
    with store.writing(tmp_path) as folder:
        scheduler, turns = Scheduler(folder, [fruitful, barren], Corpus(folder, (), False), 0, 1, timed=True), []
        for number in range(200):
            batch = scheduler.next_batch(math.inf, math.inf, [])
            turns.append(batch.stream == fruitful.key)
            hits = (Hit(f"new {number}", "spirv-opt", False, batch.origins[0], "spirv-opt", {}, None),) * turns[-1]
            scheduler.observe(batch, Checked(batch.origins[0], ("spirv-opt",), hits=hits))
            scheduler.charge(batch, 1)
    assert least < sum(turns) / len(turns) < most


@pytest.mark.parametrize(("seconds", "timed", "patience"), [(0.1, True, 3), (5, True, 20), (5, False, math.inf)])
def test_a_tool_is_waited_for_some_times_as_long_as_usual(toolbox, tmp_path, seconds, timed, patience):
    stream = replace(plan(toolbox, load_settings("quick"), ["spirv-opt"], None)[0], adapt=())
    with store.writing(tmp_path) as folder:
        scheduler = Scheduler(folder, [stream], Corpus(folder, (), False), 0, 1, timed)
        first = scheduler.next_batch(math.inf, math.inf, [])
        assert first.patience == math.inf
        scheduler.charge(first, seconds * len(first.origins))
        assert scheduler.next_batch(math.inf, math.inf, []).patience == patience


@pytest.mark.parametrize("dialect", Dialect)
def test_a_case_leaves_out_the_ingredients_that_it_avoids_and_stays_valid(dialect, toolbox):
    avoided = {"mul", "Loop", "Call", "any x3", "private variable of array", "Switch", "Member from struct"}
    seen = set()
    for seed in range(6):
        seen.update(*by_body(generate(dialect, seed, bodies=2).kernel))
        made = generate(dialect, seed, bodies=2, profile=Profile(rarer=dict.fromkeys(avoided, 0)))
        check(made.kernel)
        assert not avoided & set().union(*by_body(made.kernel))
        if dialect is not Dialect.OPENCL_C:
            assert (
                validity.objection(toolbox, encode(made.case.program), made.case, made.case.target_env, Limits()) == ""
            )
    assert len(avoided & seen) >= 5


def test_an_ingredient_that_no_body_can_do_without_is_put_up_with():
    made = generate("opencl-c", 1, profile=Profile(rarer={"Declare": 0}))
    assert "Declare" in by_body(made.kernel)[0]


def test_a_flag_that_is_turned_down_is_rarely_drawn(toolbox):
    drawn = [draw_flags(toolbox.get("clang"), Random(seed), None, {"flag clang -O0": 0.01}) for seed in range(200)]
    assert drawn.count(("-O0",)) < 5 < drawn.count(("-O2",))


@pytest.mark.parametrize(
    ("cost", "failing", "best"),
    [(lambda n: 0.2 + 0.01 * n, 0, {32}), (lambda n: 0.03 * n**1.5, 0, {1}), (lambda n: 0.06 + 0.03 * n, 0.3, {1, 2})],
    ids=["dear to start", "superlinear", "often failing"],
)
def test_packing_finds_the_best_size(cost, failing, best):
    rng, packing, chosen = Random(1), Packing(8, None), []
    for _ in range(100):
        chosen.append(bodies := packing.choose())
        packing.charge(bodies, cost(bodies) * rng.uniform(0.9, 1.1))
        for _ in range(4):
            packing.observe(bodies, rng.random() > (1 - failing) ** bodies)
    assert sum(bodies in best for bodies in chosen[-20:]) >= 14


@pytest.mark.parametrize(("kind", "best"), [("stopped", {4}), ("wrong", {8, 16})])
def test_a_wrong_body_hides_fewer_others_than_one_that_stops_the_tool(kind, best):
    packing, chosen = Packing(16, None), []
    for turn in range(200):
        chosen.append(bodies := packing.choose())
        packing.charge(bodies, 0.2 + 0.03 * bodies)
        packing.observe(4, **{"stopped": False, kind: turn % 3 == 0})
    assert statistics.mode(chosen[-50:]) in best


def test_one_hang_does_not_count_against_a_size():
    packing = Packing(8, None)
    for seconds in (0.3, 0.3, 0.3, 0.3, 20):
        packing.charge(8, seconds)
    assert packing.seconds(8) < 0.5
