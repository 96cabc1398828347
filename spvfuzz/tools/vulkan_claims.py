"""What a Vulkan device claims, and whether a module asks for more (the specification's appendix on SPIR-V)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spvfuzz.spirv.module import Module
from spvfuzz.spirv.types import Types
from spvfuzz.tools.capabilities import Capabilities

_NEWEST_SPIRV = {(1, 0): 0, (1, 1): 3, (1, 2): 5, (1, 3): 6}
_SUBGROUP_BITS = ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad")
_FLOAT_CONTROLS = (
    "DenormPreserve",
    "DenormFlushToZero",
    "SignedZeroInfNanPreserve",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
_DOT_PRODUCTS = ("DotProduct", "DotProductInputAll", "DotProductInput4x8Bit", "DotProductInput4x8BitPacked")
# The feature or device extension behind each capability.
_BY_FEATURE = {
    "Int8": "shaderInt8",
    "Int16": "shaderInt16",
    "Int64": "shaderInt64",
    "Float16": "shaderFloat16",
    "Float64": "shaderFloat64",
    "Int64Atomics": "shaderBufferInt64Atomics",
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
    "UniformAndStorageBuffer8BitAccess": "uniformAndStorageBuffer8BitAccess",
    "StoragePushConstant8": "storagePushConstant8",
    "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
    "UniformAndStorageBuffer16BitAccess": "uniformAndStorageBuffer16BitAccess",
    "StoragePushConstant16": "storagePushConstant16",
    "VariablePointers": "variablePointers",
    "VariablePointersStorageBuffer": "variablePointersStorageBuffer",
    "VulkanMemoryModel": "vulkanMemoryModel",
    "VulkanMemoryModelDeviceScope": "vulkanMemoryModelDeviceScope",
    "SPV_KHR_non_semantic_info": "VK_KHR_shader_non_semantic_info",
    **dict.fromkeys(_DOT_PRODUCTS, "shaderIntegerDotProduct"),
}
# What comes with a version of Vulkan.
_BY_VERSION = {
    (1, 0): "Shader Matrix",
    (1, 1): "SPV_KHR_storage_buffer_storage_class SPV_KHR_16bit_storage SPV_KHR_variable_pointers",
    (1, 2): """SPV_KHR_8bit_storage SPV_KHR_float_controls SPV_KHR_vulkan_memory_model
        SPV_KHR_no_integer_wrap_decoration"""
    + " ".join(("", *_FLOAT_CONTROLS)),
    (1, 3): "SPV_KHR_non_semantic_info SPV_KHR_integer_dot_product",
}


@dataclass(frozen=True)
class VulkanCapabilities(Capabilities):
    """`extensions` holds SPIR-V's capabilities and extensions, and Vulkan's features."""

    version: tuple[int, int]
    group_counts: tuple[int, ...]
    limits: Mapping[str, int]

    @property
    def fp16(self) -> bool:
        return "Float16" in self.extensions

    @property
    def fp64(self) -> bool:
        return "Float64" in self.extensions

    @property
    def subgroups(self) -> bool:
        return "GroupNonUniform" in self.extensions

    @property
    def language(self) -> str:
        return "Vulkan {}.{}".format(*self.version)

    def lacks_for_module(self, module: Module) -> str | None:
        if not module.is_shader:
            return "OpenCL modules"
        if module.version > self.spirv_versions[-1]:
            return "SPIR-V {}.{}".format(*module.version)
        return next((name for name in _asked_by(module) if name not in self.extensions), None)


def _asked_by(module: Module) -> list[str]:
    asked = [inst.args[0] for inst in module.all("OpCapability") + module.all("OpExtension")]
    for inst in module.all("OpExecutionMode") + module.all("OpExecutionModeId"):
        if inst.args[1] in _FLOAT_CONTROLS:
            asked.append(f"shader{inst.args[1]}Float{inst.args[2]}")
        elif inst.args[1] == "LocalSizeId":
            asked.append("maintenance4")
    if any(inst.args[0] == "Workgroup" and inst.args[1:] for inst in module.all("OpVariable")):
        asked.append("shaderZeroInitializeWorkgroupMemory")
    if any(name.startswith("GroupNonUniform") for name in asked):
        types = Types(module, lambda id: 1)
        operands = (id for inst in module.insts if inst.op.startswith("OpGroupNonUniform") for id in inst.uses()[1:2])
        scalars = [types[module.defs[id].type].scalar for id in operands]
        if any(scalar.width in (8, 16) or (scalar.kind, scalar.width) == ("int", 64) for scalar in scalars):
            asked.append("shaderSubgroupExtendedTypes")
    return asked


def features_of(module: Module) -> list[str]:
    """The features and device extensions that a host must turn on for it."""
    names = (_BY_FEATURE.get(name, name) for name in _asked_by(module))
    return [name for name in names if re.match(r"VK_|(?!shader(Denorm|Rounding|SignedZero))[a-z]", name)]


def from_queries(facts: Mapping[str, Any]) -> VulkanCapabilities:
    version: tuple[int, int] = tuple(facts["version"])
    names = {*facts["features"], *facts["extensions"]}
    names |= {name for name, feature in _BY_FEATURE.items() if feature in names}
    names |= {name for since, listed in _BY_VERSION.items() if version >= since for name in listed.split()}
    names |= {
        f"GroupNonUniform{kind}" for bit, kind in enumerate(_SUBGROUP_BITS) if facts["subgroup_operations"] >> bit & 1
    }
    return VulkanCapabilities(
        device=facts["name"],
        driver_version=next(iter(re.findall(r"\d+(?:\.\d+)+", facts["driver"])), "unknown"),
        gpu=not facts["cpu"],
        address_bits=64,
        extensions=frozenset(names),
        c_versions=(),
        spirv_versions=tuple((1, minor) for minor in range(_NEWEST_SPIRV[version] + 1)),
        denormals=True,  # what Vulkan leaves open is the reference's to allow for, whatever the device
        max_work_group_size=facts["limits"]["maxComputeWorkGroupInvocations"],
        max_work_item_sizes=tuple(facts["group_sizes"]),
        local_memory=facts["limits"]["maxComputeSharedMemorySize"],
        version=version,
        group_counts=tuple(facts["group_counts"]),
        limits=facts["limits"],
    )
