"""Loading and saving, the other headers, and the options that stand in for one."""

import os
from pathlib import Path

import numpy as np
import pytest

from spvfuzz.cases import files, limits, signature
from spvfuzz.cases.case import Arg, Case, Expected, Language, Launch
from spvfuzz.cases.files import Options
from spvfuzz.errors import InputError, UnsupportedError

KERNEL = """\
; Version: 1.2
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
OpDecorate %factor SpecId 7
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%byte = OpTypeInt 8 0
%float = OpTypeFloat 32
%factor = OpSpecConstant %uint 1
%ints = OpTypePointer CrossWorkgroup %uint
%floats = OpTypePointer CrossWorkgroup %float
%bytes = OpTypePointer CrossWorkgroup %byte
%shared = OpTypePointer Workgroup %uint
%fn = OpTypeFunction %void %ints %bytes %float %shared
%k = OpFunction %void None %fn
%out = OpFunctionParameter %ints
%in = OpFunctionParameter %bytes
%scale = OpFunctionParameter %float
%scratch = OpFunctionParameter %shared
%entry = OpLabel
%cast = OpBitcast %floats %in
%x = OpLoad %float %cast
OpReturn
OpFunctionEnd
"""
SHADER = """\
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 4 1 1
OpDecorate %array ArrayStride 8
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 1 Offset 16
OpDecorate %data DescriptorSet 0
OpDecorate %data Binding 3
%void = OpTypeVoid
%fn = OpTypeFunction %void
%uint = OpTypeInt 32 0
%array = OpTypeRuntimeArray %uint
%block = OpTypeStruct %uint %array
%pointer = OpTypePointer StorageBuffer %block
%data = OpVariable %pointer StorageBuffer
%main = OpFunction %void None %fn
%entry = OpLabel
OpReturn
OpFunctionEnd
"""


@pytest.fixture
def load(tmp_path):
    def load(name: str, text: str, **options) -> Case:
        (tmp_path / name).write_text(text)
        return files.load(tmp_path / name, Options(**options))

    return load


def candidates(case: Case) -> list[Launch]:
    (plan,) = signature.plans(case, case.program)
    return list(plan)


def ints(*numbers: int) -> bytes:
    return np.array(numbers, "i4").tobytes()


@pytest.mark.parametrize("suffix", files.SUFFIXES)
def test_an_empty_file_is_unreadable(load, suffix):
    with pytest.raises(InputError, match=f"a{suffix}: the file is empty"):
        load(f"a{suffix}", "")


def test_other_unreadable_files(load, tmp_path):
    with pytest.raises(InputError, match="cannot tell the language"):
        load("a.txt", "x")
    with pytest.raises(InputError, match="cannot read"):
        files.load(tmp_path)
    with (tmp_path / "large.cl").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 64 MiB"):
        files.load(tmp_path / "large.cl")


def test_spirv_survives_both_forms(load, tmp_path):
    case = load("a.spvasm", KERNEL)
    launched = Case(Language.SPIRV, case.program, (candidates(case)[0],))
    files.save(launched, tmp_path / "b.spvasm")
    files.save(launched, tmp_path / "b.spv")
    assert files.load(tmp_path / "b.spvasm") == launched
    assert files.load(tmp_path / "b.spv") == case
    assert case.program.version == (1, 2)


def test_large_data_is_saved_beside_the_case(tmp_path):
    data = np.random.default_rng(1).bytes(2 << 20)
    launch = Launch("k", (1,), None, {0: Arg("buffer", "float", data)})
    files.save(Case(Language.OPENCL_C, "int x;", (launch,)), tmp_path / "a.cl")
    assert (tmp_path / "a.cl").stat().st_size < 1000
    assert files.load(tmp_path / "a.cl").launches == (launch,)


def test_includes_resolve_beside_the_file_first(load, tmp_path):
    case = load("a.cl", '#include "a.h"\n', includes=["inc"], defines=["N=2"])
    assert case.build_options == (f"-I{tmp_path}", f"-I{Path.cwd() / 'inc'}", "-DN=2")
    assert load("b.cl", "int x;").build_options == ()


def test_a_program_test_names_or_holds_its_program(load, tmp_path):
    (tmp_path / "k.inc").write_text("int x;")
    named = load("a.program_test", "[config]\nprogram_source_file: k.inc\nexpect_build_fail: true\n")
    assert (named.program, named.file, named.expect_build_fail) == ("int x;", str(tmp_path / "k.inc"), True)
    held = load("b.program_test", "[config]\n[program source]\nint y;\n[test]\nkernel_name: k\n")
    assert (held.program, held.launches[0].kernel) == ("\n\nint y;\n", "k")


def test_clsmith_gets_the_arguments_of_its_launcher(load):
    text = "// --atomics 5 ---fake_divergence ---inter_thread_comm ---emi -g 6,2,1 -l 3,1,1\nint x;"
    (launch,) = load("a.cl", text).launches
    assert (launch.kernel, launch.global_size, launch.local_size) == ("entry", (6, 2, 1), (3, 1, 1))
    assert [arg.data for arg in launch.args.values()] == [
        bytes(12 * 8),
        bytes(20 * 4),
        bytes(20 * 4),
        ints(*range(1024, 0, -1)),
        ints(*range(10, 16)),
        np.ones(12, "i8").tobytes(),
    ]
    (small,) = load("a.cl", text, global_size="3").launches
    assert (small.global_size, small.local_size, len(small.args[0].data)) == ((3,), (3,), 24)
    assert load("b.cl", "// build with -g 3\nint x;").launches == ()


def test_dartagnan_header_of_a_kernel(load):
    header = "; @Input: %out = {1, -2}, %factor = 9\n; @Output: forall (%out[1] == 5 and %out[0] > 0)\n"
    (launch,) = load("a.spvasm", f"{header}; @Config: 2, 2, 3\n{KERNEL}").launches
    assert (launch.global_size, launch.local_size, launch.spec) == ((12,), (4,), {7: "9"})
    assert (launch.args[0].data, len(launch.args[1].data)) == (ints(1, -2), 40)
    assert launch.expected == {0: Expected("int", ints(0, 5), unspecified=frozenset({0}))}


@pytest.mark.parametrize("condition", ["exists (%out[0] == 1)", "forall (%out[0] == 1 or %out[0] == 2)"])
def test_a_condition_that_need_not_hold_gives_no_expected_values(load, condition):
    assert load("a.spvasm", f"; @Output: {condition}\n{KERNEL}").launches[0].expected == {}


def test_dartagnan_inputs_follow_a_shaders_layout(load):
    (launch,) = load("a.spvasm", f"; @Input: %data = {{7, {{8, 9}}}}\n; @Config: 4, 1, 2\n{SHADER}").launches
    assert (launch.global_size, launch.args) == ((8,), {3: Arg("buffer", "int", ints(7, 0, 0, 0, 8, 0, 9, 0))})


@pytest.mark.parametrize("line", ["@Input: %out = {1", "@Input: out", "@Config: 1, 2", "@Input: %out = " + "{" * 9999])
def test_bad_dartagnan_lines(load, line):
    with pytest.raises(InputError, match="line 1: @"):
        load("a.spvasm", f"; {line}\n{KERNEL}")


@pytest.mark.skipif("SPVFUZZ_TEST_DATA" not in os.environ, reason="needs the public data")
def test_dartagnans_own_kernels_get_launches():
    paths = sorted(Path(os.environ["SPVFUZZ_TEST_DATA"], "dat3m/spirv-opencl").rglob("*.spvasm"))[::4]
    cases = [files.load(path) for path in paths]
    assert all(len(case.launches) == len(candidates(case)) == 1 for case in cases)
    assert any(case.launches[0].expected for case in cases)


def test_a_bare_file_gets_launches_from_interesting_to_tame(load):
    launches = candidates(load("a.spvasm", KERNEL))
    first, last = launches[0], launches[-1]
    kinds = [(arg.kind, arg.type) for arg in first.args.values()]
    assert kinds == [("buffer", "int"), ("buffer", "float"), ("value", "float"), ("local", "uchar")]
    assert first.global_size == (16,)
    assert {0, -1, 2**31 - 1} <= set(np.frombuffer(first.args[0].data, "i4").tolist())
    assert last.global_size == (1,)
    assert not any(any(arg.data) for arg in last.args.values())
    assert launches == candidates(load("a.spvasm", KERNEL))


def test_a_bare_shader_keeps_its_work_group_size(load):
    launches = candidates(load("a.spvasm", SHADER))
    assert {(launch.global_size, launch.local_size) for launch in launches} == {((n,), (4,)) for n in (4, 16, 64, 256)}
    assert all(list(launch.args) == [3] for launch in launches)


def test_a_module_without_a_kernel_cannot_be_launched(load):
    with pytest.raises(UnsupportedError, match="no kernel"):
        candidates(load("a.spvasm", KERNEL.replace('OpEntryPoint Kernel %k "k"', "")))


def test_options_stand_in_for_a_header(load, tmp_path):
    (tmp_path / "in.bin").write_bytes(bytes(8))
    args = ["0=1,2,3", f"1=@{tmp_path / 'in.bin'}", "2=0.5", "3=64"]
    case = load("a.spvasm", KERNEL, kernel="k", global_size="8,2", local_size="4", args=args, spec=["7=true"])
    bound = [("buffer", "int", ints(1, 2, 3)), ("buffer", "float", bytes(8)), ("value", "float", b"\0\0\0?")]
    typed = dict(enumerate([*(Arg(*each) for each in bound), Arg("local", "uchar", bytes(64))]))
    assert candidates(case) == [Launch("k", (8, 2), (4, 1), typed, spec={7: "1"})]


def test_options_that_change_a_launch_drop_its_expected_values(load):
    header = "; /*!\n; [test]\n; arg_out: 0 buffer int[1] 5\n; arg_in: 1 buffer int[1] 0\n; arg_in: 2 float 1\n"
    text = f"{header}; arg_in: 3 buffer int[1] NULL\n; !*/\n{KERNEL}"
    (launch,) = candidates(load("a.spvasm", text, kernel="k"))
    assert launch.expected and launch.args[3] == Arg("local", "int", bytes(8))
    (launch,) = candidates(load("a.spvasm", text, args=["0=int[2] repeat 4"]))
    assert not launch.expected and launch.args[0].data == ints(4, 4)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (KERNEL, {"kernel": "x"}, "there is no kernel 'x'; the file has k"),
        (KERNEL, {"args": ["9=1"]}, "argument 9 of k: it takes 4"),
        (KERNEL, {"args": ["2=1,2"]}, "it takes 4 bytes, but 8 are given"),
        (KERNEL, {"args": ["2=float[2] 1 2"]}, "it is a value, but a buffer is given"),
        (KERNEL, {"args": ["2"]}, "expected N=VALUE"),
        (KERNEL, {"spec": ["7=x"]}, "not a number"),
        (KERNEL, {"global_size": "1,2,3,4"}, "one to three sizes"),
        (SHADER, {"local_size": "2"}, "main requires 4"),
        (SHADER, {"global_size": "6"}, "no multiple"),
    ],
)
def test_options_that_do_not_fit(load, text, options, message):
    with pytest.raises(InputError, match=message):
        candidates(load("a.spvasm", text, **options))
