"""Vector loads and stores, and GLSL's instructions on aggregates."""

import numpy as np
import pytest

from spvfuzz.cases.case import Arg, Launch
from spvfuzz.reference.compare import exact, wrong_bytes
from spvfuzz.reference.run import evaluate
from spvfuzz.spirv.text import parse

TYPES = """
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%half = OpTypeFloat 16
%float = OpTypeFloat 32
%float2 = OpTypeVector %float 2
%float3 = OpTypeVector %float 3
%0 = OpConstant %uint 0
%1 = OpConstant %uint 1
%x = OpConstant %float -12
"""
KERNEL = f"""
OpCapability Kernel
%std = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical32 OpenCL
OpEntryPoint Kernel %k "k"
{TYPES}
%halves = OpTypePointer CrossWorkgroup %half
%floats = OpTypePointer CrossWorkgroup %float
%fn = OpTypeFunction %void %halves %floats
%k = OpFunction %void None %fn
%h = OpFunctionParameter %halves
%f = OpFunctionParameter %floats
%entry = OpLabel
{{}}
OpReturn
OpFunctionEnd
"""
SHADER = f"""
OpCapability Shader
%std = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %k "k"
OpExecutionMode %k LocalSize 1 1 1
OpDecorate %out Binding 0
{TYPES}
%pair = OpTypeStruct %float %uint
%matrix = OpTypeMatrix %float2 2
%pointer = OpTypePointer StorageBuffer %pair
%out = OpVariable %pointer StorageBuffer
%fn = OpTypeFunction %void
%k = OpFunction %void None %fn
%entry = OpLabel
{{}}
OpStore %out %r
OpReturn
OpFunctionEnd
"""


def kernel(body, halves, floats):
    args = {
        0: Arg("buffer", "half", np.float16(halves).tobytes()),
        1: Arg("buffer", "float", np.float32(floats).tobytes()),
    }
    return evaluate(parse(KERNEL.format(body)), Launch("k", (1,), (1,), args))


def shader(body):
    return evaluate(parse(SHADER.format(body)), Launch("k", (1,), (1,), {0: Arg("buffer", "uint", bytes(8))})).buffers[
        0
    ]


@pytest.mark.parametrize(("name", "loaded"), [("vload_halfn", [3, 4, 5]), ("vloada_halfn", [4, 5, 6])])
def test_only_the_aligned_form_gives_three_components_the_room_of_four(name, loaded):
    body = f"%v = OpExtInst %float3 %std {name} %1 %h 3\n%s = OpExtInst %void %std vstoren %v %1 %f"
    assert kernel(body, range(7), [9] * 7).buffers[1].data.view("f4").tolist() == [[9, 9, 9, *loaded, 9]]


@pytest.mark.parametrize(
    ("mode", "stored"),
    [
        ("RTE", [1, -1, np.inf]),
        ("RTZ", [1, -1, 65504]),
        ("RTP", [1 + 2**-10, -1, np.inf]),
        ("RTN", [1, -1 - 2**-10, 65504]),
    ],
)
def test_half_stores_round_as_told(mode, stored):
    body = f"%v = OpExtInst %float3 %std vloadn %0 %f 3\n%s = OpExtInst %void %std vstore_halfn_r %v %0 %h {mode}"
    assert kernel(body, [0] * 3, [1.0001, -1.0001, 1e6]).buffers[0].data.view("f2").tolist() == [stored]


def test_bounds_and_alignment_are_checked():
    assert kernel("%v = OpExtInst %float3 %std vloadn %1 %f 3", [0], [0] * 5).reason == "out-of-bounds access"
    body = "%p = OpPtrAccessChain %halves %h %1\n%v = OpExtInst %float2 %std {} %0 %p 2"
    assert kernel(body.format("vload_halfn"), [0] * 4, [0]).status == "ok"
    assert kernel(body.format("vloada_halfn"), [0] * 4, [0]).reason == "misaligned access"


def test_a_struct_of_two_results():
    raw = shader("%r = OpExtInst %pair %std FrexpStruct %x")
    assert raw.cause is None and raw.data.tobytes() == np.float32(-0.75).tobytes() + np.int32(4).tobytes()


def test_the_precision_of_matrix_functions_is_up_to_the_device():
    raw = shader("""
        %c = OpCompositeConstruct %float2 %x %x
        %m = OpCompositeConstruct %matrix %c %c
        %i = OpExtInst %matrix %std MatrixInverse %m
        %d = OpExtInst %float %std Determinant %i
        %r = OpCompositeConstruct %pair %d %1""")
    assert wrong_bytes(raw, exact(b"\x55" * 8)).tolist() == [False] * 4 + [True] * 4
