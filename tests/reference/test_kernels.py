"""Whole kernels, written in OpenCL C: what they compute, and each kind of undefined behaviour beside a defined twin."""

import numpy as np
import pytest
from support import buffer, launch

from spvfuzz.cases.case import Case, Language, Launch

ITEMS = 8


def consult(judge, body, given=None, before=""):
    source = f"{before}\nkernel void k(global int *out, global int *in) {{\nint i = get_global_id(0);\n{body}\n}}"
    given = given or launch(ITEMS, buffer("int", [0] * ITEMS), buffer("int", range(ITEMS)), local=4)
    return judge.consult(Case(Language.OPENCL_C, source, (given,), ("-cl-std=CL2.0",)))


def result(oracle):
    """Unspecified elements are None."""
    assert oracle.status == "ok", oracle.reason
    expected = oracle.outcomes[0].expected(oracle.case.launches[0])[0]
    return [
        None if at in expected.unspecified else n for at, n in enumerate(np.frombuffer(expected.data, "i4").tolist())
    ]


BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
SWAP = "local int s[4]; s[i % 4] = in[i]; {} out[i] = s[3 - i % 4];"
UNDEFINED = [  # the reason; a kernel with a gap; what fills it to make it undefined, and defined
    ("out-of-bounds access", "out[i] = in[i + {}];", "1", "0"),
    ("out-of-bounds access", "out[i] = in[(long)i << {}];", "62", "0"),
    ("array index out of bounds", "int a[2][2] = {{0}}; out[i] = a[0][i {}];", "", "& 1"),
    ("out-of-bounds access", "int a[2][2] = {{0}}; out[i] = a[0][1 + {}];", "(i > 0)", "0"),
    ("misaligned access", "out[i] = *(global int *)((global char *)in + {});", "2", "4"),
    ("null pointer", "global int *p = i < {} ? in : 0; out[i] = *p;", "7", "8"),
    ("unset value reaches a branch", "int x; if (i < {}) x = 1; if (x) out[i] = 1;", "7", "8"),
    ("unset value reaches a buffer", "int a[2]; a[0] = 1; out[i] = a[i {}];", "& 1", "& 0"),
    ("unset value reaches an address", "int x {}; out[i] = in[x];", "", "= 0"),
    ("signed overflow", "out[i] = in[i] + (INT_MAX - {});", "6", "7"),
    ("signed overflow", "out[i] = (long)in[i] * (LONG_MAX / {}) > 0;", "6", "7"),
    ("division by zero", "out[i] = 9 % (in[i] - {});", "7", "8"),
    ("overflow in a division", "out[i] = INT_MIN / (in[i] - {});", "8", "9"),
    ("data race", SWAP, "", BARRIER),
    ("data race", SWAP, "barrier(CLK_GLOBAL_MEM_FENCE);", BARRIER),
    ("data race", "in[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE); out[i] = in[i ^ {}];", "4", "1"),
    ("data race", "out[0] = {};", "i", "5"),
    ("barrier divergence", "if (i < {}) " + BARRIER, "3", "4"),
    ("dangling pointer", "int x = 1; out[i] = *pick(&x, {});", "i", "0"),
    ("unsequenced", "int x = i; out[i] = x++ {} x++;", "+", "&&"),
]


@pytest.mark.parametrize(("reason", "body", "bad", "good"), UNDEFINED)
def test_undefined_behaviour_is_named_with_its_line(judge, reason, body, bad, good):
    helper = "int *pick(int *p, int own) { int mine = 2; return own ? &mine : p; }"
    oracle = consult(judge, body.format(bad), before=helper)
    assert oracle.status == "undefined"
    assert reason in oracle.reason and "line 4" in oracle.reason
    assert consult(judge, body.format(good), before=helper).status == "ok"


@pytest.mark.parametrize(
    ("body", "want"),
    [
        (SWAP.format(BARRIER), [3, 2, 1, 0, 7, 6, 5, 4]),
        (
            "int s = 0; for (int j = 0; j < i; j++) { if (j == 2) continue; if (j > 4) break; s += j; } out[i] = s;",
            [0, 0, 1, 1, 4, 8, 8, 8],
        ),
        (
            "switch (i) { case 1: out[i] += 1; case 2: out[i] += 2; break; default: out[i] = 9; }",
            [9, 3, 2, 9, 9, 9, 9, 9],
        ),
        ("int x = 1, y = 2, *p[2] = {&x, &y}; *p[i & 1] += i; out[i] = 10 * x + y;", [12, 13, 32, 15, 52, 17, 72, 19]),
        ("union { int n; uchar c[4]; } u = {0x04030201}; out[i] = u.c[i & 3];", [1, 2, 3, 4] * 2),
        ("struct { char c; int n; } a, b; a.c = 1; a.n = i; b = a; out[i] = b.c + b.n;", [1, 2, 3, 4, 5, 6, 7, 8]),
        ("out[i] = (size_t)(in + i) - (size_t)in;", [0, 4, 8, 12, 16, 20, 24, 28]),
        ("out[i] = (size_t)in;", [None] * 8),
        ("atomic_add(out, in[i]); atomic_max(out + 1, i);", [28, 7, 0, 0, 0, 0, 0, 0]),
        ("out[i] = atomic_inc(in);", [None] * 8),
        ("out[i] = atomic_inc(in + i);", [0, 1, 2, 3, 4, 5, 6, 7]),
        ("atomic_xchg(out, i); atomic_add(out + 1, 1); atomic_xor(out + 1, 1);", [None, None, 0, 0, 0, 0, 0, 0]),
        ("out[i] = work_group_scan_exclusive_add(in[i]);", [0, 0, 1, 3, 0, 4, 9, 15]),
        ("out[i] = sub_group_reduce_max(i / 4 + 1);", [1, 1, 1, 1, 2, 2, 2, 2]),
        ("out[i] = sub_group_reduce_add(1);", [None] * 8),
        (
            "local int s; for (int j = 0; j <= i / 4; j++) "
            f"{{ if (i % 4 == j) s = i; {BARRIER} out[i] += s; {BARRIER} }}",
            [0, 0, 0, 0, 9, 9, 9, 9],
        ),
    ],
)
def test_results(judge, body, want):
    assert result(consult(judge, body, before="#pragma OPENCL EXTENSION cl_khr_subgroups : enable")) == want


def test_what_depends_on_a_work_group_size_left_open_is_unspecified(judge):
    given = Launch("k", (4,), None, {0: buffer("int", [0] * 8), 1: buffer("int", [0])})
    assert result(consult(judge, "out[i] = get_local_size(0); out[4 + i] = i;", given)) == [None] * 4 + [0, 1, 2, 3]


def test_offsets_and_ragged_groups_in_two_dimensions(judge):
    given = Launch("k", (3, 2), (2, 2), {0: buffer("int", [0] * 6), 1: buffer("int", [0])}, offset=(10, 0))
    body = "out[get_global_linear_id()] = 100 * i + 10 * get_local_size(0) + get_local_linear_id();"
    assert result(consult(judge, body, given)) == [1020, 1121, 1210, 1022, 1123, 1211]


def test_a_race_between_batches_of_work_groups_is_seen(judge):
    given = launch(20_000, buffer("int", [0]), buffer("int", [0]), local=100)
    assert "data race" in consult(judge, "if (i == 0 || i == 19999) out[0] = i;", given).reason


def test_a_kernel_that_never_ends_is_inconclusive(judge):
    case = consult(judge, "out[i] = 1;").case
    endless = Case(case.language, case.program.replace("out[i] = 1;", "while (in[i] >= 0);"), case.launches)
    assert judge.consult(endless, max_steps=2000).status == "inconclusive"
