"""The `amber` format: an AmberScript that dispatches a compute shader and checks its buffers."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Expected, Launch
from spvfuzz.export.material import Fixture, Inexpressible, Material, unused
from spvfuzz.judge import validity
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.trail import Step
from spvfuzz.judge.witness import witness
from spvfuzz.rules.environment import environment
from spvfuzz.spirv import binary
from spvfuzz.spirv import text as assembly
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job
from spvfuzz.tools.spirv_opt import SpirvOpt
from spvfuzz.tools.vulkan import Vulkan
from spvfuzz.tools.vulkan_claims import features_of

# For Vulkan's features: the structure by which Amber names each, and the extension that brings it.
_FEATURES = {
    "shaderInt16|shaderInt64|shaderFloat64": ("", ""),
    "shaderInt8|shaderFloat16": ("Float16Int8Features.", "VK_KHR_shader_float16_int8"),
    ".*8BitAccess|storagePushConstant8": ("Storage8BitFeatures.", "VK_KHR_8bit_storage"),
    ".*16BitAccess|storagePushConstant16": ("Storage16BitFeatures.", "VK_KHR_16bit_storage"),
    "variablePointers.*": ("VariablePointerFeatures.", "VK_KHR_variable_pointers"),
    "vulkanMemoryModel.*": ("VulkanMemoryModelFeatures.", "VK_KHR_vulkan_memory_model"),
    "shaderSubgroupExtendedTypes": ("ShaderSubgroupExtendedTypesFeatures.", "VK_KHR_shader_subgroup_extended_types"),
    "shaderZeroInit.*": ("ZeroInitializeWorkgroupMemoryFeatures.", "VK_KHR_zero_initialize_workgroup_memory"),
}
_WORD = re.compile(r"[A-Za-z_-][\w=.-]*")
_IN_A_LINE = 8


def _requirements(module: Module) -> Iterator[str]:
    for feature in features_of(module):
        row = next((row for names, row in _FEATURES.items() if re.fullmatch(names, feature)), None)
        if row is None and not feature.startswith("VK_"):
            raise Inexpressible(f"it cannot turn on the device's {feature}")
        structure, extension = row or ("", feature)
        yield from ["INSTANCE_EXTENSION VK_KHR_get_physical_device_properties2"] * bool(structure)
        yield from [f"DEVICE_EXTENSION {extension}"] * bool(extension)
        yield from [f"DEVICE_FEATURE {structure}{feature}"] * bool(row)


def _word(text: str) -> str:
    if not _WORD.fullmatch(text) or "END" in text:
        raise Inexpressible(f"{text[:40]!r} is no word to it")
    return text


def _buffer(name: str, data: bytes, width: int) -> Iterator[str]:
    """Unsigned, since Amber would round floats on their way in and out."""
    numbers, head = np.frombuffer(data, f"<u{width}"), f"BUFFER {name} DATA_TYPE uint{8 * width}"
    if (numbers == numbers[0]).all():
        yield f"{head} SIZE {len(numbers)} FILL {numbers[0]}"
    else:
        yield from [f"{head} DATA", *textwrap.wrap(" ".join(map(str, numbers.tolist())), 100), "END"]


def _ranges(expected: Expected) -> list[tuple[int, int] | None]:
    """The lowest and highest bit pattern of each element; None where those allowed are not one range."""
    dtype = values.dtype(expected.type)
    numbers, sign = np.frombuffer(expected.data, dtype), 1 << 8 * dtype.itemsize - 1
    free = np.isnan(numbers) | bool(expected.tolerance)
    free[list(expected.unspecified)] = True
    free[3::4] |= values.components(expected.type) == 3
    # Below a power of two the floats are twice as dense.
    ulps, bits = expected.ulps, numbers.view(f"<u{dtype.itemsize}").tolist()
    return [
        None if is_free or each % sign < 2 * ulps else (each - 2 * ulps, each + ulps)
        for each, is_free in zip(bits, free.tolist(), strict=True)
    ]


def _expectations(name: str, expected: Expected) -> Iterator[str]:
    width = values.dtype(expected.type).itemsize
    for _, run in itertools.groupby(enumerate(_ranges(expected)), lambda pair: pair[1] and pair[0] // _IN_A_LINE):
        if known := [(at, *bounds) for at, bounds in run if bounds]:
            places, lows, highs = zip(*known, strict=True)
            for comparator, numbers in [("EQ", lows)] if lows == highs else [("GE", lows), ("LE", highs)]:
                yield f"EXPECT {name} IDX {places[0] * width} {comparator} {' '.join(map(str, numbers))}"


def _objects(expected: Expected, data: bytes) -> bool:
    got = np.frombuffer(data[: len(expected.data)], f"<u{values.dtype(expected.type).itemsize}").tolist()
    return any(each and not each[0] <= bits <= each[1] for each, bits in zip(_ranges(expected), got, strict=True))


def _pipeline(number: int, launch: Launch, plan: Mapping[str, Any], passes: tuple[str, ...]) -> Iterator[str]:
    buffers = {
        index: (f"buffer{number}_{at}", each)
        for at, (index, each) in enumerate({**plan["args"], **plan["other_buffers"]}.items())
    }
    for index, (name, each) in buffers.items():
        dtype = values.dtype(launch.expected[index].type) if index in launch.expected else np.dtype(each["dtype"])
        yield from _buffer(name, bytes.fromhex(each["bytes"]), dtype.itemsize)
    if plan["push_constants"]:
        yield from _buffer(f"pushed{number}", bytes.fromhex(plan["push_constants"]), 4)
    if any(len(data) != 8 for data in plan["spec"].values()):
        raise Inexpressible("it specializes 32-bit constants only")
    words = {id: int.from_bytes(bytes.fromhex(data), "little") for id, data in plan["spec"].items()}
    specialized = "".join(f" SPECIALIZE {id} AS uint32 {word}" for id, word in words.items())
    yield from [
        "",
        f"PIPELINE compute pipeline{number}",
        f"  ATTACH shader ENTRY_POINT {_word(plan['kernel'])}{specialized}",
    ]
    yield from ["  SHADER_OPTIMIZATION shader", *(f"    {_word(flag)}" for flag in passes), "  END"] * bool(passes)
    for name, each in buffers.values():
        yield f"  BIND BUFFER {name} AS {each['descriptor']} DESCRIPTOR_SET {each['set']} BINDING {each['binding']}"
    yield from [f"  BIND BUFFER pushed{number} AS push_constant"] * bool(plan["push_constants"])
    yield from ["END", "", f"RUN pipeline{number} {' '.join(map(str, plan['groups']))}", ""]
    for index, expected in launch.expected.items():
        yield from _expectations(buffers[index][0], expected)
    yield ""


def _steps(material: Material) -> tuple[Step, Step]:
    """The step whose input is the script's shader, and the driver's. Amber can run spirv-opt's passes between them."""
    judge, case = material.judge, material.case
    if not material.found:
        if not isinstance(case.program, Module) or case.is_opencl:
            raise Inexpressible("it runs Vulkan shaders only")
        job = Job(Artifact(Form.SPIRV, binary.encode(case.program)), case, str(case.target_env), limits=judge.limits)
        return (Step(judge.toolbox.stock("lavapipe"), job, ""),) * 2
    step, finding = material.last, material.finding
    shader = step.job.input.form is Form.SPIRV and jobs.module_of(step.job.input.data).is_shader
    if not shader or not isinstance(step.tool, Vulkan | SpirvOpt) or step.tool.name != finding.tool:
        raise Inexpressible("it tests Vulkan drivers, and spirv-opt on Vulkan shaders")
    if finding.kind in (Kind.FORBIDDEN_OUTCOME, Kind.INVALID_OUTPUT):
        raise Inexpressible("it checks for one right result, and nothing else")
    ran: Step | None = step
    if isinstance(step.tool, SpirvOpt):
        wrong = finding.kind is Kind.WRONG_RESULT
        ran = witness(judge, step, install=True) if wrong else Step(judge.toolbox.stock("lavapipe"), step.job, "")
    if ran is None:
        raise Inexpressible("no driver here gets a wrong value from the output")
    return step, ran


def write(material: Material) -> Fixture:
    step, ran = _steps(material)
    assert isinstance(ran.tool, Vulkan)
    module, launches = jobs.module_of(step.job.input.data), ran.job.case.launches
    if not launches:
        raise Inexpressible("the shader has no launch")
    if material.found and material.found.kind is Kind.WRONG_RESULT:
        pairs = zip(launches, ran.reply.buffers, strict=False)
        if not any(_objects(held, got[index]) for launch, got in pairs for index, held in launch.expected.items()):
            raise Inexpressible("it cannot check the wrong element, which should be a NaN or close to zero")
    env = step.job.target_env
    env = env if environment(env).newest == module.version else validity.universal(module.version)
    code = assembly.render(module)
    lines = ["#!amber", *(f"# {line}" for line in material.about), "", *dict.fromkeys(_requirements(module))]
    # The first END ends a shader, even inside a name.
    lines += [f"SHADER compute shader SPIRV-ASM TARGET_ENV {env}", code.replace("END", unused("End", code)) + "END", ""]
    passes = step.job.flags if step is not ran else ()
    for number, launch in enumerate(launches):
        lines += _pipeline(number, launch, ran.tool.plan_launch(step.job, launch), passes)
    settings = [f"it fails only with {' '.join(ran.job.flags)} in the environment"] * (
        step is ran and bool(ran.job.flags)
    )
    return Fixture("\n".join(lines), ".amber", "; ".join(["it belongs in tests/cases of Amber", *settings]))
