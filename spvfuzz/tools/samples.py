"""The known-good cases. They compute nothing, so that a build that miscompiles still counts as working."""

from spvfuzz.cases.case import Arg, Case, Language, Launch
from spvfuzz.spirv import binary, text
from spvfuzz.tools.base import Artifact, Form, Job, Reply, Status

_SOURCE = "kernel void known_good(global uchar *out) { *out = 7; }\n"
_LLVM = """target triple = "spir64-unknown-unknown"
define spir_kernel void @known_good() {
  ret void
}
"""
_KERNEL = """OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "known_good"
"""
_SHADER = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "known_good"
OpExecutionMode %main LocalSize 1 1 1
"""
_BUFFER = """OpDecorate %block BufferBlock
OpMemberDecorate %block 0 Offset 0
OpDecorate %out DescriptorSet 0
OpDecorate %out Binding 0
%uint = OpTypeInt 32 0
%block = OpTypeStruct %uint
%pointer = OpTypePointer Uniform %block
%out = OpVariable %pointer Uniform
%seven = OpConstant %uint 7
%filled = OpConstantComposite %block %seven
"""
_MAIN = """%void = OpTypeVoid
%type = OpTypeFunction %void
%main = OpFunction %void None %type
%entry = OpLabel
{}
OpReturn
OpFunctionEnd
"""
_MAGIC = {Form.LLVM: b"BC", Form.SPIRV: b"\x03\x02\x23\x07"}


def _module_job(assembly: str, env: str, flags: tuple[str, ...], *launches: Launch) -> Job:
    module = text.parse(assembly)
    return Job(Artifact(Form.SPIRV, binary.encode(module)), Case(Language.SPIRV, module, launches), env, flags)


def vulkan_job(flags: tuple[str, ...] = ()) -> Job:
    return _module_job(_SHADER + _MAIN.format(""), "vulkan1.0", flags)


def dispatch_job() -> Job:
    launch = Launch("known_good", (1,), (1,), {0: Arg("buffer", "uint", bytes(4))})
    return _module_job(_SHADER + _BUFFER + _MAIN.format("OpStore %out %filled"), "vulkan1.0", (), launch)


def job(form: Form, flags: tuple[str, ...] = ()) -> Job:
    if form is Form.SPIRV:
        return _module_job(_KERNEL + _MAIN.format(""), "opencl1.2", flags)
    if form is Form.LLVM:
        return Job(Artifact(form, _LLVM.encode()), Case(Language.LLVM, _LLVM), "opencl1.2", flags)
    launch = Launch("known_good", (1,), (1,), {0: Arg("buffer", "uchar", b"\0")})
    return Job(Artifact(form, _SOURCE.encode()), Case(Language.OPENCL_C, _SOURCE, (launch,)), "opencl1.2", flags)


def passed(reply: Reply, form: Form) -> bool:
    if reply.status is not Status.OK:
        return False
    if form is Form.RESULTS:
        return [buffers[0][0] for buffers in reply.buffers] == [7]
    return reply.output is not None and reply.output.data.startswith(_MAGIC[form])
