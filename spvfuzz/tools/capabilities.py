"""What an OpenCL device claims, and whether a program or a launch asks for more."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spvfuzz.cases.case import Launch
from spvfuzz.spirv.module import Module

_DEVICE_TYPE_CPU, _FP_DENORM = 2, 1
_OPENCL_C_2_FEATURES = ("generic_address_space", "program_scope_global_variables", "work_group_collective_functions")

# The OpenCL SPIR-V environment specification, chapters 3 and 5: what every device takes, and what each of the other
# capabilities and extensions needs (any one of the names). Anything else counts as not claimed.
_ALWAYS = {"Addresses", "Float16Buffer", "Int8", "Int16", "Int64", "Kernel", "Linkage", "Vector16"}
_SUBGROUPS = ("cl_khr_subgroups", "__opencl_c_subgroups")
_SPIRV_NEEDS = {
    "Float16": ("cl_khr_fp16",),
    "Float64": ("cl_khr_fp64",),
    "Int64Atomics": ("cl_khr_int64_extended_atomics",),
    "GenericPointer": ("__opencl_c_generic_address_space",),
    "Groups": ("__opencl_c_work_group_collective_functions", *_SUBGROUPS),
    "GroupNonUniform": ("cl_khr_subgroup_non_uniform_vote", "cl_khr_subgroup_ballot", "cl_khr_subgroup_shuffle"),
    "GroupNonUniformVote": ("cl_khr_subgroup_non_uniform_vote",),
    "GroupNonUniformArithmetic": ("cl_khr_subgroup_non_uniform_arithmetic",),
    "GroupNonUniformBallot": ("cl_khr_subgroup_ballot",),
    "GroupNonUniformShuffle": ("cl_khr_subgroup_shuffle",),
    "GroupNonUniformShuffleRelative": ("cl_khr_subgroup_shuffle_relative",),
    "GroupNonUniformClustered": ("cl_khr_subgroup_clustered_reduce",),
    "BitInstructions": ("cl_khr_extended_bit_ops",),
    "SPV_KHR_bit_instructions": ("cl_khr_extended_bit_ops",),
    "SPV_KHR_no_integer_wrap_decoration": ("cl_khr_spirv_no_integer_wrap_decoration",),
    "SPV_KHR_linkonce_odr": ("cl_khr_spirv_linkonce_odr",),
}
# Words of OpenCL C that belong to an optional feature.
_SOURCE_NEEDS = {
    r"\bdouble\d*\b": ("cl_khr_fp64",),
    r"\b(get_\w*)?sub_group_\w+\s*\(": _SUBGROUPS,
    r"\bwork_group_(all|any|broadcast|reduce|scan)": ("__opencl_c_work_group_collective_functions",),
    r"\b(__)?generic\b|\bto_(global|local|private)\s*\(": ("__opencl_c_generic_address_space",),
    r"\bmemory_order_(acquire|release|acq_rel)\b": ("__opencl_c_atomic_order_acq_rel",),
    r"\bmemory_order_seq_cst\b": ("__opencl_c_atomic_order_seq_cst",),
    r"\bmemory_scope_device\b": ("__opencl_c_atomic_scope_device",),
}


@dataclass(frozen=True)
class Capabilities:
    device: str
    driver_version: str
    gpu: bool  # anything but a CPU
    address_bits: int
    extensions: frozenset[str]  # with the `__opencl_c_` features
    c_versions: tuple[tuple[int, int], ...]
    spirv_versions: tuple[tuple[int, int], ...]
    denormals: bool  # in single precision
    max_work_group_size: int
    max_work_item_sizes: tuple[int, ...]
    local_memory: int

    @property
    def fp16(self) -> bool:
        return "cl_khr_fp16" in self.extensions

    @property
    def fp64(self) -> bool:
        return "cl_khr_fp64" in self.extensions

    @property
    def subgroups(self) -> bool:
        return self.has(_SUBGROUPS)

    @property
    def generic_address_space(self) -> bool:
        return "__opencl_c_generic_address_space" in self.extensions

    @property
    def language(self) -> str:
        return "OpenCL C {}.{}".format(*self.c_versions[-1])

    def has(self, any_of: Sequence[str]) -> bool:
        return not self.extensions.isdisjoint(any_of)

    def lacks_for_module(self, module: Module) -> str | None:
        if module.is_shader:
            return "Vulkan modules"
        if module.version > max(self.spirv_versions, default=(0, 0)):
            return "SPIR-V {}.{}".format(*module.version)
        if module.address_bits != self.address_bits:
            return f"{module.address_bits}-bit addresses"
        asked = [inst.args[0] for inst in module.all("OpCapability") + module.all("OpExtension")]
        return next((name for name in asked if name not in _ALWAYS and not self.has(_SPIRV_NEEDS.get(name, ()))), None)

    def lacks_for_source(self, source: str, options: Sequence[str]) -> str | None:
        """What the source asks for outright: a language version, or an extension that it never tests for."""
        for option in options:
            if option.upper().startswith("-CL-STD=") and _versions(option)[:1] not in [[v] for v in self.c_versions]:
                return option
        for name in re.findall(r"#\s*pragma\s+OPENCL\s+EXTENSION\s+(cl_\w+)\s*:\s*enable", source):
            if name not in self.extensions and not re.search(rf"(ifdef|defined)[\s(]+{name}\b", source):
                return name
        return None

    def explains_failure(self, source: str) -> str | None:
        """An optional feature that the source seems to use. Words prove little, so this only excuses a failed build."""
        missing = (names[0] for word, names in _SOURCE_NEEDS.items() if not self.has(names) and re.search(word, source))
        return next(missing, "_BitInt" if "_BitInt" in source else None)

    def lacks_for_launch(self, launch: Launch) -> str | None:
        local = launch.local_size or ()
        too_long = any(size > most for size, most in zip(local, self.max_work_item_sizes, strict=False))
        if too_long or math.prod(local) > self.max_work_group_size:
            return f"work-groups of {' x '.join(map(str, local))}"
        if sum(len(arg.data) for arg in launch.args.values() if arg.kind == "local") > self.local_memory:
            return "that much local memory"
        return None


def _versions(text: str) -> list[tuple[int, int]]:
    return [(int(major), int(minor)) for major, minor in re.findall(r"(?<![\d.+])(\d)\.(\d)", text)]


def from_queries(facts: Mapping[str, Any]) -> Capabilities:
    """From the answers of clGetDeviceInfo."""
    newest = (_versions(facts["opencl_c_version"]) or [(1, 2)])[0]
    c_versions = {version for version in ((1, 0), (1, 1), (1, 2), (2, 0)) if version <= newest}
    extensions = set(facts["extensions"].split())
    if _versions(facts["version"])[:1] >= [(3, 0)]:
        # A cl_version holds 10 bits of major, 10 of minor and 12 of patch.
        c_versions = {
            (code >> 22, code >> 12 & 1023) for _, code in facts.get("opencl_c_all_versions", ())
        } or c_versions
        extensions.update(name for name, _ in facts.get("opencl_c_features", ()))
    if (2, 0) in c_versions:
        extensions.update(f"__opencl_c_{feature}" for feature in _OPENCL_C_2_FEATURES)
    return Capabilities(
        device=facts["name"].strip(),
        driver_version=next(iter(re.findall(r"\d+(?:\.\d+)+", facts["driver_version"])), "unknown"),
        gpu=not facts["type"] & _DEVICE_TYPE_CPU,
        address_bits=facts["address_bits"],
        extensions=frozenset(extensions),
        c_versions=tuple(sorted(c_versions)),
        spirv_versions=tuple(sorted(_versions(facts.get("il_version", "")))),
        denormals=bool(facts["single_fp_config"] & _FP_DENORM),
        max_work_group_size=facts["max_work_group_size"],
        max_work_item_sizes=tuple(facts["max_work_item_sizes"]),
        local_memory=facts["local_mem_size"],
    )
