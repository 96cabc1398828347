import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import KNOWN_BUGS

from spvfuzz.errors import InputError
from spvfuzz.spirv import binary, text
from spvfuzz.spirv.literals import parse_number, render_number
from spvfuzz.spirv.module import Inst
from spvfuzz.toolchain.find import find

AWKWARD = r"""
OpCapability Kernel
%std = OpExtInstImport "OpenCL.std"
%file = OpString "a \"quoted\" name; with \\ and
a line end, é"
OpDecorate %sum FPFastMathMode NSZ|NotNaN
OpDecorate %wide LinkageAttributes "four" Export
%long = OpTypeInt 64 1  %char = OpTypeInt 8 1  %half = OpTypeFloat 16  %float = OpTypeFloat 32  %double = OpTypeFloat 64
%wide = OpConstant %long -5000000000  %small = OpConstant %char -3  %hex = OpConstant %char 0xfe
%h = OpConstant %half 0.3  %nan = OpConstant %float -0x1.8p+128  %tiny = OpConstant %double 0x1p-1074
%tenth = OpConstant %float 0.1  %sum = OpSpecConstantOp %long CompositeExtract %wide 1 2
%v = OpExtInst %half %std vstore_half_r %h %wide %wide RTZ
OpCopyMemory %v %v Aligned|Volatile 8 Aligned 4
OpSwitch %wide %l -1 %l 4294967296 %l
%l = OpLabel
"""


def tool(name, data, *options):
    return subprocess.run([find(name).path, *options, "-", "-o", "-"], input=data, capture_output=True).stdout


def agrees_with_khronos(source):
    """False if spirv-as refuses the text."""
    module = text.parse(source)
    env = "--target-env", "spv{}.{}".format(*module.version)
    theirs, ours = tool("spirv-as", source.encode(), *env), binary.encode(module)
    if not theirs:
        return False
    assert ours[:8] + ours[12:] == theirs[:8] + theirs[12:]  # all but the generator's number
    decoded = binary.decode(theirs)
    assert decoded == module
    assert tool("spirv-as", text.render(decoded).encode(), *env) == theirs
    assert text.parse(tool("spirv-dis", ours).decode()) == module
    return True


def test_awkward_operands_agree_with_spirv_as_and_spirv_dis():
    assert agrees_with_khronos(AWKWARD)


def test_known_bugs_agree_with_spirv_as_and_spirv_dis():
    assert all(agrees_with_khronos(path.read_text()) for path in KNOWN_BUGS.glob("*.spvasm"))


def test_public_modules_agree_with_spirv_as_and_spirv_dis(public_data):
    agreed = [agrees_with_khronos(path.read_text()) for path in public_data.rglob("*.spvasm")]
    assert sum(agreed) > 0.95 * len(agreed) > 0


def test_names_survive():
    module = text.parse(AWKWARD)
    assert text.parse(text.render(module)).names == module.names


def test_letter_case_of_opcodes_and_enumerants_does_not_matter():
    assert text.parse("opcapability KERNEL\r\n%a = OPTYPEINT 32 0") == text.parse(
        "OpCapability Kernel %a = OpTypeInt 32 0"
    )


def test_big_endian_binary():
    data = binary.encode(text.parse(AWKWARD))
    swapped = b"".join(data[at : at + 4][::-1] for at in range(0, len(data), 4))
    assert binary.decode(swapped) == binary.decode(data)


@given(st.sampled_from([16, 32, 64]), st.data())
def test_floats_read_back_bit_for_bit(width, data):
    type = Inst("OpTypeFloat", args=(width,))
    bits = data.draw(st.integers(0, 2**width - 1) | st.integers(0, 2**12).map(lambda n: 2**width - 1 - n))
    assert parse_number(render_number(bits, type), type) == bits


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("OpCapability Kernel\nOpFrobnicate", "line 2: unknown opcode 'OpFrobnicate'"),
        ("OpCapability Colonel", "unknown Capability"),
        ("%a = OpTypeInt 32", "lacks an operand"),
        ("OpTypeVoid", "needs a result id"),
        ("%t = OpTypeInt 8 0 %c = OpConstant %t 256", "does not fit"),
        ("%c = OpConstant %t 1", "declared before it"),
        ('OpSourceExtension "open', "expected a string"),
        ("; nothing", "no SPIR-V instructions"),
    ],
)
def test_bad_text_is_named(source, message):
    with pytest.raises(InputError, match=message):
        text.parse(source)


def test_every_truncation_of_a_binary_is_read_or_refused():
    data = binary.encode(text.parse(AWKWARD))
    read = 0
    for size in range(len(data)):
        try:
            read += len(binary.decode(data[:size]).insts) > 0
        except InputError:
            continue
    assert read == len(binary.decode(data).insts) - 1
