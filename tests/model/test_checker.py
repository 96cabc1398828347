import csv
import itertools
from xml.etree import ElementTree

import pytest
from model.litmus_texts import ask, fence, load, message_passing, outcomes, store, store_buffering, text

from spvfuzz.cases.files import Options
from spvfuzz.errors import InputError
from spvfuzz.generate.choices import Seeded
from spvfuzz.generate.litmus import draw
from spvfuzz.model import cat, files
from spvfuzz.model.check import check
from spvfuzz.model.formula import Model
from spvfuzz.model.litmus import programs, reader, to_c
from spvfuzz.model.relations import Algebra
from spvfuzz.model.witness import Witness

BOTH = r"exists (0:r0=1 /\ 1:r0=1)"


def model_of(tmp_path, source):
    path = tmp_path / "own.cat"
    path.write_text(source)
    return cat.load(path)


@pytest.mark.parametrize(("order", "weak"), [("relaxed", True), ("seq_cst", False)])
def test_store_buffering(order, weak):
    answer = ask(store_buffering(order))
    assert outcomes(answer) == {(0, 1), (1, 0), (1, 1), *[(0, 0)] * weak}
    assert (answer.holds, answer.racy, answer.complete) == (weak, False, True)


@pytest.mark.parametrize(
    ("changes", "racy"),
    [
        ({}, False),
        ({"release": "relaxed"}, True),
        ({"acquire": "relaxed"}, True),
        ({"scope": "work_group"}, True),
        ({"scope": "work_group", "groups": (0, 0)}, False),
    ],
)
def test_message_passing_needs_both_orders_and_a_wide_enough_scope(changes, racy):
    answer = ask(message_passing(**changes))
    assert answer.racy is racy and answer.holds is racy


@pytest.mark.parametrize(("space", "weak"), [("GLOBAL", False), ("LOCAL", True)])
def test_a_fence_orders_only_the_memory_that_it_names(space, weak):
    writer, reader_ = store("x", 1) + fence("release", space) + store("y", 1), load("r0", "y") + fence("acquire", space)
    assert ask(text(writer, reader_ + load("r1", "x"), condition=r"exists (1:r0=1 /\ 1:r1=0)")).holds is weak


def test_load_buffering_is_reached_without_being_called_circular():
    answer = ask(text(load("r0", "x") + f"if (r0) {store('y', 1)}", load("r0", "y") + store("x", 1), condition=BOTH))
    assert answer.holds and "circular" not in answer.oddities


def test_values_and_branches_out_of_thin_air():
    copying = [load("r0", a) + store(b, "r0") for a, b in ("xy", "yx")]
    guarded = [load("r0", a) + f"if (r0 == 1) {store(b, 1)}" for a, b in ("xy", "yx")]
    for answer in (ask(text(*copying, condition="exists (x=1234)")), ask(text(*guarded, condition=BOTH))):
        assert answer.holds and "circular" in answer.oddities
    assert not ask(text(copying[0], load("r0", "y") + store("x", "r0 + 1"), condition="exists (x=7)")).holds


def test_a_comparison_that_fails_has_its_own_order():
    def racy(failure):
        compare = f"atomic_compare_exchange_strong_explicit(y, e, 2, memory_order_acquire, memory_order_{failure})"
        parameters = "global int* x, global atomic_int* y, global int* e"
        threads = "*x = 1;" + store("y", 1, "release"), f"int r0 = {compare}; if (!r0) r0 = *x;"
        return ask(text(*threads, condition="", parameters=parameters)).racy

    assert (racy("acquire"), racy("relaxed")) == (False, True)


def test_a_loop_is_cut_at_the_bound_but_spinning_is_not():
    counting = text("int i = 0; while (i < 3) { i = i + 1; *x = i; }", condition="exists (x=3)")
    assert [(each.holds, each.complete) for each in (ask(counting, loops=n) for n in (3, 4, None))] == [
        (False, False),
        (True, True),
        (True, True),
    ]
    waiting = ask(text("while (atomic_load(x) == 0) {}", store("x", 1), condition="forall (x=1)"), loops=1)
    assert waiting.holds and waiting.complete


def test_a_case_that_is_too_large_is_left_open():
    threads = [f"int r0 = atomic_fetch_add(x, {at + 1});" for at in range(14)]
    answer = ask(text(*threads, condition="forall (x=105)"), seconds=0.2)
    assert (answer.holds, answer.racy, answer.reason) == (None, False, "the time limit was reached")
    assert ask(text(*threads, condition="forall (x=105)"), memory=1).reason == "the memory limit was reached"


@pytest.mark.parametrize("seed", range(25))
def test_pruning_loses_no_outcome_and_no_race(seed):
    test, model = draw(Seeded(seed)), cat.shipped(False)
    unpruned = Model(model.name, model.axioms, model.flags, model.definitions)
    unpruned.__dict__["early_offences"] = []
    pruned, full = (check(programs.program(test), each, list_all=True) for each in (model, unpruned))
    assert (outcomes(pruned), pruned.racy) == (outcomes(full), full.racy)
    assert len(reader.read(to_c.litmus(test)).statements()) == len(test.statements())
    assert outcomes(ask(to_c.litmus(test), list_all=True)) == outcomes(full)


def test_sequential_consistency_gives_exactly_the_interleavings():
    threads = [[("x", 1), ("y", None)], [("y", 1), ("x", 2)], [("x", None), ("y", 2), ("x", None)]]
    expected = set()
    for order in set(itertools.permutations([at for at, steps in enumerate(threads) for _ in steps])):
        memory, seen, steps = {"x": 0, "y": 0}, [[], [], []], list(map(iter, threads))
        for thread in order:
            name, value = next(steps[thread])
            seen[thread] += [memory[name]] * (value is None)
            memory[name] = memory[name] if value is None else value
        expected.add((*seen[0], *seen[2], *memory.values()))
    code = [
        "".join(store(*step) if step[1] else load(f"r{at}", step[0]) for at, step in enumerate(each))
        for each in threads
    ]
    assert outcomes(ask(text(*code, condition="locations [0:r1; 2:r0; 2:r2; x; y]"), cat.interleaving())) == expected


@pytest.mark.parametrize("count", [1, 7, 8, 45])
def test_relations_agree_with_sets_of_pairs(count):
    algebra, choices = Algebra(count), Seeded(count)
    a, b = ({(choices.below(count), choices.below(count)) for _ in range(count)} for _ in "ab")
    x, y = (sum(1 << i * algebra.stride + j for i, j in pairs) for pairs in (a, b))
    closed = set(a)
    while more := {(i, k) for i, j in closed for j2, k in a if j == j2} - closed:
        closed |= more
    assert set(algebra.pairs(algebra.compose(x, y))) == {(i, k) for i, j in a for j2, k in b if j == j2}
    assert set(algebra.pairs(algebra.closure(x))) == closed
    assert set(algebra.pairs(algebra.inverse(x))) == {(j, i) for i, j in a}
    assert (algebra.domain(x), algebra.range(x)) == tuple(
        sum(1 << at for at in set(side)) for side in zip(*a, strict=True)
    )


@pytest.mark.parametrize(
    ("source", "weak"),
    [
        ('"anything goes"', True),
        ("acyclic po | rf | co | fr", False),
        ("let com = rf | co | fr\nlet com = com | po\nlet plus(r) = r; r*\nirreflexive plus(com) as sc", False),
        ("let rec a = po | fr | (b; a) and b = a\nirreflexive a", False),
        ("(* (* nested *) TSO *) acyclic po \\ W * R | rfe | co | fr // writes may pass reads", True),
        ("acyclic po & ~(R * R) | fr", False),
        ("acyclic [W]; po; [R] \\ id | fr", True),
        ("~empty [domain(rf) \\ IW]", False),
    ],
)
def test_a_model_of_ones_own(tmp_path, source, weak):
    assert ask(store_buffering(), model_of(tmp_path, source)).holds is weak


def test_a_flag_is_a_race_and_forbids_nothing(tmp_path):
    answer = ask(store_buffering(), model_of(tmp_path, "flag ~empty rfe & ((W \\ IW) * R) as talks"))
    assert answer.holds and answer.racy and answer.race.flag == "talks"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "empty"),
        ("acyclic po |", "line 1: unexpected end"),
        ("\nacyclic ppo", "line 2: `ppo` is not defined"),
        ("acyclic W", "needs a relation"),
        ("empty po * W", "needs a set"),
        ("let f(a) = a\nempty f(po, rf)", "takes 1 arguments"),
        ("(* open", "never closed"),
        ("empty " + "~" * 5000 + "po", "nested deeper"),
        ("let f(a) = a\n" + "let f(a) = f(a) | f(a)\n" * 40 + "empty f(po)", "limit"),
        ('include "missing.cat"', "cannot read"),
    ],
)
def test_a_bad_model_is_refused(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        model_of(tmp_path, source)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("OPENCL", "X86", "must start with"),
        ("relaxed", "loose", "line 4: expected one of memory_order_"),
        ("(x, 1", "(z, 1", "`z` is no parameter"),
        ("(x, 1", "(x, 99999999999", "does not fit"),
        ("1:r0=0", "2:r0=0", "names 2:r0"),
        ("P1", "P3", "must be named P1"),
        ("atomic_store_explicit", "printf", "not supported"),
        ("exists (", "exists ((", "unexpected"),
    ],
)
def test_a_bad_test_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        reader.read(store_buffering().replace(old, new))


def test_a_witness_shows_who_reads_what_and_who_races():
    answer = ask(message_passing(acquire="relaxed"))
    witness = Witness(answer, answer.race)
    assert "R y=1 rlx dv" in witness.text() and witness.text().endswith("data-race: e2 and e5")
    words = {element.text for element in ElementTree.fromstring(witness.svg()).iter()}
    assert {"rf", "po", "race", "e5: R x=0"} <= words


# Dartagnan takes these for racy: its barriers do not order the local memory of an OpenCL module.
RACE_FREE = ("spirv-opencl/gpuverify/atomics/counter.spvasm", "pass/local_barrier_flag.spvasm")
SLOW = ("-2.2.", "intra_local_counters", "memory-scopes", "opencl/gpuverify/atomics/forloop", "-3.1.3")


@pytest.mark.parametrize("kind", ["litmus-opencl", "spirv-opencl", "spirv-vulkan"])
def test_the_verdicts_of_dat3m(public_data, kind):
    folder, wrong, count = public_data / "dat3m", [], 0
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        file, expected = row["file"], row["expected"]
        if not file.startswith(kind) or expected == "UNKNOWN" or any(part in file for part in SLOW):
            continue
        program = files.load(str(folder / file), Options(), str)
        answer = check(program, cat.shipped(program.is_vulkan), int(row["bound"]))
        passes = answer.holds if row["property"] == "program_spec" else {True: False, False: True}.get(answer.racy)
        wrong += [file] * (passes != (expected == "PASS" or (kind == "spirv-opencl" and file.endswith(RACE_FREE))))
        count += 1
    assert count > 140 and not wrong
