"""Reading and writing piglit's header."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spvfuzz.cases import files, values
from spvfuzz.cases.case import Arg, Case, Expected, Language, Launch
from spvfuzz.errors import InputError

KERNEL = "kernel void k(global int *out) { out[0] = 1; }"
PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
SAMPLE = f"""\
/*! A Doxygen comment. */
/*!
[config]
name: sample  # a comment
build_options: -D N=2 -cl-std=CL1.2
kernel_name: k
dimensions: 2
global_size: 4 2 0

[test]
arg_in: 0 buffer int[4] 1 -2 \\  # continued
                        0x10 010
arg_out: 0 buffer uchar[16] repeat 1 2 3
arg_in: 1 float3 0x1.8p1 -inf 1e-45

[test]
kernel_name: other
global_offset: 1 2 0
local_size: NULL
arg_out: 0 buffer float3[1] 1 2 3 tolerance 2 ulp
arg_in: 1 buffer int[2] NULL
arg_in: 2 int4 NULL
!*/
{KERNEL}
"""


def parse(body: str) -> Case:
    return files.parse(f"/*!\n[test]\n{body}\n!*/\n{KERNEL}", Language.OPENCL_C)


def holding(args: dict, expected: dict) -> Case:
    return Case(Language.OPENCL_C, KERNEL, (Launch("k", (1,), (1,), args, expected),))


def reread(case: Case) -> Case:
    again = files.parse(files.render(case), case.language)
    return replace(again, program=str(again.program).strip())


def test_tests_inherit_the_config_and_may_override_it():
    case = files.parse(SAMPLE, Language.OPENCL_C)
    assert case.build_options == ("-DN=2", "-cl-std=CL1.2")
    assert case.launches == (
        Launch(
            "k",
            (4, 2),
            (1, 1),
            {
                0: Arg("buffer", "int", np.array([1, -2, 16, 8], "i4").tobytes()),
                1: Arg("value", "float3", np.array([3, -np.inf, 2.0**-149, 0], "f4").tobytes()),
            },
            {0: Expected("uchar", bytes([1, 2, 3] * 5 + [1]))},
        ),
        Launch(
            "other",
            (4, 2),
            None,
            {
                0: Arg("buffer", "float3", bytes(16)),
                1: Arg("null", "int", bytes(8)),
                2: Arg("local", "int4", bytes(16)),
            },
            {0: Expected("float3", np.array([1, 2, 3, 0], "f4").tobytes(), ulps=2, unspecified=frozenset({3}))},
            offset=(1, 2),
        ),
    )


def test_the_program_keeps_its_line_numbers():
    lines = str(files.parse(SAMPLE, Language.OPENCL_C).program).split("\n")
    assert lines.index(KERNEL) == SAMPLE.split("\n").index(KERNEL)
    assert not any("arg_in" in line for line in lines)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"arg_in:", b"  ARG_IN\t :").replace(b"buffer int[", b"Buffer  INT [ "),
        lambda data: data.replace(b"[test]", b"[ Test ]").replace(b"repeat", b"REPEAT").replace(b"ulp", b"ULP"),
        lambda data: data.replace(b"a comment", b"\xff\x00\x0c\xc2\x85 arg_in: */"),
    ],
)
def test_spelling_does_not_change_the_case(tmp_path, change):
    (tmp_path / "A.CL").write_bytes(change(SAMPLE.encode()))
    assert files.load(tmp_path / "A.CL") == files.parse(SAMPLE, Language.OPENCL_C)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("arg_in: 0 buffer int[3] 1 2", r"line 3: 2 numbers where int\[3\] needs 3"),
        ("arg_in: 0 int 1.5", "line 3: '1.5' is not an integer"),
        ("arg_in: 0 quad 1", "'quad' is not an OpenCL C"),
        ("arg_in: 0 int 1\narg_in: 0 int 2", "line 4: arg_in 0 is given twice"),
        ("arg_in: 0 buffer int[1] 1\narg_out: 0 buffer int[2] 1 2", "4 bytes in and 8 out"),
        ("arg_out: 0 int 1", "must be a buffer"),
        ("arg_out: 0 buffer int[1] 1 tolerance 1 ulp", "no tolerance for int"),
        ("arg_in: 0 buffer long[999999999999] repeat 0", "limit"),
        ("arg_in: 0 buffer int[1] @missing.bin", "cannot read"),
        ("arg_in:", "not an index"),
        ("global_size: 0 0 0", "line 3: the global size is 0"),
        ("dimensions: 4", "1, 2 or 3"),
        ("globalsize: 1", "not a key"),
        ("[tests]", "not a section"),
    ],
)
def test_a_bad_header_gets_one_line(body, message):
    with pytest.raises(InputError, match=message):
        parse(body)


def test_a_header_must_be_closed():
    with pytest.raises(InputError, match="line 1: the header is not closed"):
        files.parse(f"/*!\n[test]\n*/\n{KERNEL}", Language.OPENCL_C)


def test_what_cannot_be_checked_is_left_out():
    assert parse("expect_test_fail: true\narg_out: 0 buffer int[1] 5").launches[0].expected == {}
    case = parse("arg_in: 0 sampler normalized_coords 0 addressing_mode NONE filter_mode NEAREST")
    assert (case.launches, case.notes) == ((), ("test 1 is left out: sampler arguments are not supported",))


@st.composite
def typed_data(draw):
    type_name = draw(st.sampled_from(sorted(values.TYPES)))
    size = values.components(type_name) * values.dtype(type_name).itemsize * draw(st.integers(1, 3))
    raw = draw(st.binary(min_size=size, max_size=size) | st.sampled_from([b"\xff" * size, b"\x01" * size]))
    return type_name, values.pack(type_name, np.frombuffer(raw, values.dtype(type_name))) * draw(st.integers(1, 3))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(typed_data(), st.sampled_from(["buffer", "value"]))
def test_inputs_read_back_bit_for_bit(data, kind):
    case = holding({0: Arg(kind, *data)}, {})
    assert reread(case) == case


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(typed_data())
def test_outputs_read_back_but_for_nan_payloads(data):
    type_name, raw = data
    again = reread(holding({0: Arg("buffer", *data)}, {0: Expected(*data)})).launches[0].expected[0]
    before, after = values.unpack(type_name, raw), values.unpack(again.type, again.data)
    assert again.type == type_name
    assert np.array_equal(before, after, equal_nan=True)
    assert before[before == before].tobytes() == after[after == after].tobytes()


def test_a_float_whose_short_form_rounds_wrongly_through_double():
    tricky = np.array([0x15AE43FD], "u4").view("f4")
    assert values.parse_numbers([str(tricky[0])], tricky.dtype) != tricky
    assert values.parse_numbers(values.format_numbers(tricky), tricky.dtype) == tricky


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("a/*%41#\\\n\"'! ", min_size=1).map(lambda text: f"-{text}-"))
def test_free_text_cannot_break_out_of_the_header(text):
    case = replace(holding({}, {}), origin=text, flags={"clang": (text, "-O2")}, build_options=(f"-D{text}",))
    assert reread(case) == case
    assert files.render(case).count("*/") == 1


def test_additions_stand_in_comments():
    data = np.array([1, 0, 3], "i4").tobytes()
    args = {0: Arg("buffer", "int", data), 1: Arg("local", "int", bytes(64)), 2: Arg("value", "uchar", b"abc")}
    launch = Launch("k", (2,), None, args, {0: Expected("int", data, unspecified=frozenset({1}))}, spec={3: "1.5"})
    case = Case(Language.LLVM, "declare void @f()", (launch,), target_env="opencl2.2", route="opt,llc@21")
    assert reread(case) == case
    plain = [line for line in files.render(case).split("\n") if "arg_" in line and "# spvfuzz:" not in line]
    assert plain == ["; arg_in: 0 buffer int[3] 1 0 3"]


def test_an_expected_infinity_is_written_so_that_piglit_can_fail():
    data = np.array([np.inf], "f4").tobytes()
    text = files.render(holding({0: Arg("buffer", "float", data)}, {0: Expected("float", data)}))
    assert "\narg_out: 0 buffer uint[1] 0x7f800000\n" in text


@pytest.mark.skipif(not PIGLIT.is_dir(), reason="needs Debian's piglit")
def test_piglits_own_tests_read_and_round_trip():
    roots = (PIGLIT / "tests/cl/program", PIGLIT / "generated_tests/cl")
    paths = sorted(path for root in roots for path in root.rglob("*") if path.suffix in files.SUFFIXES)
    cases = [files.load(path) for path in paths[::5] if "should-skip" not in path.name]
    assert sum(len(case.launches) for case in cases) > 500
    for case in cases:
        again = files.parse(files.render(case), case.language)
        assert replace(again, program="") == replace(case, program=""), case.file


def test_a_tolerance_of_the_whole_significand_allows_anything():
    line = "arg_out: 0 buffer float[2] 1 nan tolerance {} ulp"
    assert [parse(line.format(n)).launches[0].expected[0].unspecified for n in (2**24 - 1, 2**24)] == [set(), {0, 1}]
