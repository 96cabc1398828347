"""Walking, editing and checking trees, and the places where C and SPIR-V could mean different things."""

import subprocess

import numpy as np
import pytest

from spvfuzz.generate.cases import generate, realise
from spvfuzz.generate.choices import Seeded
from spvfuzz.judge.routes import parse_route
from spvfuzz.kernel.build import address, deref, member, op, when
from spvfuzz.kernel.check import check
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.tree import (
    Assign,
    Block,
    Break,
    Call,
    Declare,
    Dialect,
    Expr,
    Function,
    Goto,
    Grid,
    Index,
    Kernel,
    Loop,
    MalformedError,
    Op,
    Return,
    Slot,
    Target,
    Var,
    Zero,
    const,
)
from spvfuzz.kernel.types import HALF, INT, UCHAR, UINT, Array, Num, Space, Struct, offsets, size
from spvfuzz.kernel.walk import paths, prune, splice, transform, walk, with_inputs_of
from spvfuzz.reference.options import Options
from spvfuzz.spirv.binary import encode
from spvfuzz.toolchain.find import find

X, OUT, IN = Var(UINT, "x"), Slot(UINT, "out", "out"), Slot(UINT, "in", "in")
ONE = const(UINT, 1)
HELPER = Function("f", UINT, (), Block((Return(ONE),)))


def kernel(*stmts, dialect=Dialect.OPENCL_C, definitions=(), **inputs):
    data = {name: np.asarray(numbers).tobytes() for name, numbers in inputs.items()}
    return Kernel(Target(dialect, (1, 4)), Grid((2,), (2,)), definitions, (Block(stmts),), data)


def test_layout_follows_opencl():
    members = (UCHAR, INT.times(3), Num("s", 16))
    assert (offsets(Struct("S", members)), size(Struct("S", members))) == ((0, 16, 32), 48)
    assert (offsets(Struct("P", members, packed=True)), size(Struct("P", members, packed=True))) == ((0, 1, 17), 19)


def test_edits_rebuild_only_what_they_name():
    tree = kernel(Declare(X, ONE), Assign(OUT, op("add", X, IN)))
    assert [node for _, node in paths(tree)] == list(walk(tree))
    path = next(path for path, node in paths(tree) if node == IN)
    assert splice(tree, path, [X]) == kernel(Declare(X, ONE), Assign(OUT, op("add", X, X)))
    inlined = transform(tree, lambda node: () if isinstance(node, Declare) else ONE if node == X else node)
    assert inlined == kernel(Assign(OUT, op("add", ONE, IN)))


def test_what_no_body_uses_is_left_out():
    tree = kernel(Assign(OUT, ONE), definitions=(HELPER,), unused=[1, 2])
    assert prune(tree) == kernel(Assign(OUT, ONE))
    assert "f(" not in realise(tree).case.program


def test_a_byte_of_an_argument_is_traced_to_its_slot_and_work_item():
    wide = Slot(UINT.times(4), "wide", "out")
    layout = Layout(kernel(Assign(OUT, ONE), Assign(wide, Zero(wide.type))))
    assert [layout.locate(0, offset) for offset in (4, 8, 16, 47, 48)] == [(OUT, 1), None, (wide, 0), (wide, 1), None]


def test_work_items_can_take_one_anothers_inputs():
    tree = kernel(Assign(OUT, IN), **{"in": np.uint32([5, 6])})
    assert realise(with_inputs_of(tree, [1, 1])).case.launches[0].expected[0].data == np.uint32([6, 6]).tobytes()


@pytest.mark.parametrize(
    "stmts",
    [
        [Assign(OUT, X)],
        [Block((Declare(X, ONE),)), Assign(OUT, X)],
        [Declare(X, ONE), Declare(X, ONE)],
        [Assign(OUT, const(INT, 1))],
        [Assign(OUT, Op(UINT, "add", (ONE, const(INT, 1))))],
        [Assign(OUT, op("add", Call(UINT, "f", ()), ONE))],
        [Declare(X, Call(UINT, "f", (ONE,)))],
        [Assign(IN, ONE)],
        [Assign(ONE, ONE)],
        [Declare(X, ONE), Assign(OUT, deref(address(X, Space.PRIVATE)))],
        [Break()],
        [Goto("nowhere")],
        [Return(ONE)],
    ],
)
def test_a_broken_rule_is_refused(stmts):
    check(kernel(Assign(OUT, ONE), definitions=(HELPER,)))
    with pytest.raises(MalformedError):
        check(kernel(*stmts, Assign(OUT, ONE), definitions=(HELPER,)))


def test_what_c_leaves_undefined_is_noticed_even_if_nothing_reads_it():
    pair = Var(Struct("S", (Array(UINT, 2), UINT)), "s", Space.PRIVATE)
    big = const(INT, INT.most)
    for value, good, bad in (
        (lambda n: op("add.nsw", big, n), 0, 1),
        (lambda n: op("shl", ONE, n), 31, 32),
        (lambda n: op("div", big, n), 1, 0),
        (lambda n: Index(UINT, member(pair, 0), const(UINT, n)), 1, 2),  # still inside the struct
    ):
        trees = [
            kernel(Declare(pair, Zero(pair.type)), Declare(Var(value(n).type, "v"), value(n)), Assign(OUT, ONE))
            for n in (good, bad)
        ]
        assert [realise(tree) is not None for tree in trees] == [True, False]
    endless = kernel(Loop(None, None, None, Block((Assign(OUT, ONE),))))
    assert realise(endless, options=Options(max_steps=1000)) is None


@pytest.mark.parametrize(
    ("type", "name", "left", "right", "expected"),
    [
        (Num("u", 16), "mul", 65535, 65535, 1),  # promoted to int, this would overflow
        (UCHAR, "sub", 0, 1, 255),
        (INT, "add", INT.most, 1, INT.least),
        (INT.times(2), "mul", INT.least, -1, INT.least),
        (Num("s", 8).times(4), "shl.masked", 1, 9, 2),
        (UINT, "shr.masked", 8, 33, 4),
        (Num("s", 64), "div", -(2**63), 2, -(2**62)),
    ],
)
def test_c_and_its_twin_give_the_known_answer(judge, type, name, left, right, expected):
    dtype = f"{'i' if type.kind == 's' else 'u'}{type.bits // 8}"
    total = Var(type, "total")
    step = Assign(total, op(name, total, right))  # which C may print as a compound assignment
    tree = kernel(
        Declare(total, Slot(type, "a", "in")),
        when(op("eq", ONE, 1), step),
        Assign(Slot(type, "out", "out"), total),
        a=np.full(2 * type.count, left, dtype),
    )
    generated = realise(tree)
    assert set(generated.outcome.buffers[1].data.view(dtype).flat) == {expected}
    result = judge.check(generated.case, [parse_route("clang", {"clang": ("-O0",)})], generated.outcome)
    assert result.verdict == "agree"


@pytest.mark.parametrize("dialect", Dialect)
def test_a_random_edit_is_refused_or_gives_a_valid_case(toolbox, judge, dialect):
    choices, accepted = Seeded(dialect), 0
    for seed in range(8):
        tree = generate(dialect, seed).kernel
        for _ in range(15):
            nodes = list(paths(tree))[1:]
            path, node = choices.pick(
                [found for found in nodes if found[0][-1][0] == "stmts" or isinstance(found[1], Expr)]
            )
            others = [
                other for _, other in nodes if isinstance(other, Expr) and other.type == getattr(node, "type", None)
            ]
            if path[-1][0] not in ("var", "params"):
                edited = splice(tree, path, choices.sample(others, 1))
                if realise(edited, options=Options(max_steps=20_000)):
                    tree, accepted = edited, accepted + 1
        case = realise(tree).case
        if case.twin:
            assert toolbox.lower_source(case, judge.limits).reply.status == "ok"
        else:
            command = [find("spirv-val").path, "--target-env", case.target_env, "-"]
            subprocess.run(command, input=encode(case.program), check=True)
    assert accepted > 20


def test_a_vector_of_halves_is_scaled_in_place_by_a_half(toolbox):
    type = HALF.times(2)
    vector = Var(type, "v")
    scaled = Assign(vector, Op(type, "scale", (vector, const(HALF, 2))))
    case = realise(kernel(Declare(vector, const(type, 1)), scaled, Assign(Slot(type, "out", "out"), vector))).case
    assert "v *= " in case.program and toolbox.lower_source(case).reply.status == "ok"
