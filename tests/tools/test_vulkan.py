"""lavapipe, through the warm host and through the plain script."""

import json
import struct
import subprocess
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, buffer

from spvfuzz.cases import files
from spvfuzz.cases.case import Arg, Case, Expected, Language, Launch
from spvfuzz.generate.cases import generate
from spvfuzz.generate.features import Profile
from spvfuzz.judge.routes import choose_routes, parse_route
from spvfuzz.spirv import binary, text
from spvfuzz.tools.base import Artifact, Form, Job, Status
from spvfuzz.tools.toolbox import Toolbox, parse_overrides

# out[i] = (on ? factor : 0) * uniform + pushed, in groups whose size is a specialization constant.
SHADER = """; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %k "k" %ids
OpDecorate %ids BuiltIn GlobalInvocationId  OpDecorate %size BuiltIn WorkgroupSize
OpDecorate %x SpecId 0  OpDecorate %factor SpecId 1  OpDecorate %on SpecId 2
OpDecorate %array ArrayStride 4  OpDecorate %many Block  OpMemberDecorate %many 0 Offset 0
OpDecorate %one Block  OpMemberDecorate %one 0 Offset 0
OpDecorate %out DescriptorSet 0  OpDecorate %out Binding 0  OpDecorate %in DescriptorSet 0  OpDecorate %in Binding 3
%void = OpTypeVoid  %fn = OpTypeFunction %void  %bool = OpTypeBool  %uint = OpTypeInt 32 0  %v3 = OpTypeVector %uint 3
%0 = OpConstant %uint 0  %1 = OpConstant %uint 1
%x = OpSpecConstant %uint 1  %factor = OpSpecConstant %uint 2  %on = OpSpecConstantFalse %bool
%size = OpSpecConstantComposite %v3 %x %1 %1
%array = OpTypeRuntimeArray %uint  %many = OpTypeStruct %array  %one = OpTypeStruct %uint
%p_ids = OpTypePointer Input %v3  %ids = OpVariable %p_ids Input
%p_out = OpTypePointer StorageBuffer %many  %out = OpVariable %p_out StorageBuffer
%p_in = OpTypePointer Uniform %one  %in = OpVariable %p_in Uniform
%p_push = OpTypePointer PushConstant %one  %push = OpVariable %p_push PushConstant
%p_uint = OpTypePointer StorageBuffer %uint
%k = OpFunction %void None %fn
%entry = OpLabel
%id = OpLoad %v3 %ids  %i = OpCompositeExtract %uint %id 0
%whole_a = OpLoad %one %in  %a = OpCompositeExtract %uint %whole_a 0
%whole_b = OpLoad %one %push  %b = OpCompositeExtract %uint %whole_b 0
%f = OpSelect %uint %on %factor %0  %product = OpIMul %uint %f %a  %sum = OpIAdd %uint %product %b
%place = OpAccessChain %p_uint %out %0 %i
OpStore %place %sum
OpReturn
OpFunctionEnd
""".replace("%0", "%zero").replace("%1", "%unit")
ARGS = {0: buffer("uint", [0] * 5), 3: buffer("uint", [100, 0, 0, 0]), 4: Arg("value", "uint", struct.pack("<I", 5))}
LAUNCH = Launch("k", (4,), (2,), ARGS, spec={0: "2", 1: "7", 2: "1"})


def job_of(*launches, assembly=SHADER):
    module = text.parse(assembly)
    return Job(Artifact(Form.SPIRV, binary.encode(module)), Case(Language.SPIRV, module, launches), "vulkan1.1")


def test_buffers_push_constants_and_specialization(toolbox, judge):
    job = job_of(LAUNCH, replace(LAUNCH, local_size=(1,), spec={}))
    reply = toolbox.get("lavapipe").run(job)
    assert [struct.unpack("<5I", each[0]) for each in reply.buffers] == [(705,) * 4 + (0,), (5,) * 4 + (0,)], reply
    assert judge.check(job.case, [parse_route("lavapipe")]).verdict == "agree"


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        (job_of(LAUNCH, assembly=SHADER.replace("Shader\n", "Shader OpCapability RayQueryKHR\n")), "RayQueryKHR"),
        (job_of(replace(LAUNCH, global_size=(1 << 16,), local_size=(1 << 16,))), "work-groups of"),
        (job_of(replace(LAUNCH, global_size=(1 << 20,))), "that many work-groups"),
        (job_of(replace(LAUNCH, args={**ARGS, 4: Arg("value", "uint", bytes(4096))})), "maxPushConstantsSize"),
        (job_of(replace(LAUNCH, args={0: ARGS[0], 4: ARGS[4]})), "without a buffer"),
        (job_of(assembly=(KNOWN_BUGS / "control-frem-opencl.spvasm").read_text()), "OpenCL modules"),
    ],
)
def test_what_would_be_undefined_in_the_api_is_not_run(toolbox, job, reason):
    reply = toolbox.get("lavapipe").run(job)
    assert reply.status is Status.UNSUPPORTED and reason in reply.log


@pytest.mark.parametrize(("first", "code", "said"), [(705, 0, "as expected"), (1, 1, "element 0: got 705, expected 1")])
def test_the_plain_script(toolbox, tmp_path, first, code, said):
    job = job_of(replace(LAUNCH, expected={0: Expected("uint", struct.pack("<5I", first, 705, 705, 705, 0))}))
    lavapipe = toolbox.get("lavapipe")
    (tmp_path / "case.spv").write_bytes(job.input.data)
    for name, content in lavapipe.files(job).items():
        (tmp_path / name).write_text(content)
    (line,) = lavapipe.commands(job, "case.spv", "")
    done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == code and said in done.stdout, done.stderr


def test_generated_shaders_agree(toolbox, judge):
    profile = toolbox.get("lavapipe").narrow(Profile())
    for seed in range(6):
        made = generate("spirv-vulkan", seed, profile=profile)
        assert [route.status for route in judge.check(made.case, [parse_route("lavapipe")], made.outcome).routes] == [
            "ok"
        ]


def test_an_inexact_remainder_is_vulkans_right(toolbox, judge):
    case = files.load(KNOWN_BUGS / "control-frem-vulkan.spvasm")
    routes = choose_routes(toolbox, case, (), {})
    assert "lavapipe" in map(str, routes) and "pocl" not in map(str, routes)
    assert judge.check(case, routes).verdict == "agree"


def test_another_icd_has_a_name_made_from_its_own(toolbox, tmp_path, monkeypatch):
    release = toolbox.get("lavapipe").release
    (tmp_path / "libother.so").symlink_to(release.path)
    (tmp_path / "other.json").write_text(json.dumps({"ICD": {"library_path": "./libother.so"}}))
    (tmp_path / "broken.json").write_text("[")
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(release.prefix / "lib"))
    with Toolbox(parse_overrides([f"mine={tmp_path / 'other.json'}"])) as other:
        (name,) = [name for name in other.installed() if name.startswith("llvmpipe-llvm-")]
        for spec in (name, "mine"):
            assert struct.unpack("<5I", other.get(spec).run(job_of(LAUNCH)).buffers[0][0])[0] == 705
