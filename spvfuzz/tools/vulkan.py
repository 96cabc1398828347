"""Any Vulkan driver, on compute shaders; and lavapipe, Mesa's driver for the CPU."""

import os
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from spvfuzz.cases import reflection, sizes
from spvfuzz.cases.case import Arg, Launch, descriptor, set_and_binding
from spvfuzz.cases.parameters import required_local_size
from spvfuzz.errors import UnsupportedError
from spvfuzz.generate.features import Profile
from spvfuzz.spirv.module import Id, Inst, Module
from spvfuzz.spirv.types import Types
from spvfuzz.tools import jobs, samples
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.driver import SCRIPTS, Driver, plan_arg
from spvfuzz.tools.vulkan_claims import VulkanCapabilities, from_queries

# What a device must claim, all of it, for a feature to be generated.
_NEEDS = {
    "int8": ("Int8", "StorageBuffer8BitAccess"),
    "int16": ("Int16", "StorageBuffer16BitAccess"),
    "int64": ("Int64",),
    "fp16": ("Float16", "StorageBuffer16BitAccess"),
    "fp64": ("Float64",),
    "no-wrap": ("SPV_KHR_no_integer_wrap_decoration",),
    "size-by-id": ("maintenance4",),
    "subgroups": ("GroupNonUniformArithmetic", "GroupNonUniformShuffle", "shaderSubgroupExtendedTypes"),
}
_NOT_THE_COMPILERS = ("VK_ERROR_OUT_OF_POOL_MEMORY", "VK_ERROR_TOO_MANY_OBJECTS", "host error")


class Vulkan(Driver):
    api = "Vulkan"
    script = SCRIPTS / "run_vulkan.py"
    forms = MappingProxyType({Form.SPIRV: Form.RESULTS})

    def environment(self) -> dict[str, str]:
        settings = {"VULKAN_ICD": str(self.release.path), "MESA_SHADER_CACHE_DISABLE": "true"}
        settings |= {"VK_LOADER_LAYERS_DISABLE": "~implicit~", "NODEVICE_SELECT": "1"}
        if self.release.prefix:  # for the loader that was installed beside it
            folders = [str(self.release.prefix / "lib"), os.environ.get("LD_LIBRARY_PATH")]
            settings["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
        return settings

    def claims(self, facts: Mapping[str, Any]) -> VulkanCapabilities:
        return from_queries(facts)

    def sample(self) -> Job:
        return samples.dispatch_job()

    def narrow(self, profile: Profile) -> Profile:
        claims = self.capabilities
        return replace(
            profile,
            without=profile.without | {name for name, needs in _NEEDS.items() if not claims.extensions >= set(needs)},
            spirv_versions=tuple(version for version in profile.spirv_versions if version in claims.spirv_versions),
        )

    def refusal(self, job: Job) -> str | None:
        module = jobs.input_module(job)
        try:
            lacking = self.capabilities.lacks_for_module(module)
            for launch in job.case.launches:
                lacking = lacking or self._lacks(module, reflection.bind(job.case, module, launch).launch)
        except UnsupportedError as error:
            return str(error)
        return lacking and f"{self.name} does not claim to support {lacking}"

    def _lacks(self, module: Module, launch: Launch) -> str | None:
        """Vulkan checks nothing: past a limit a driver may do anything."""
        claims = self.capabilities
        assert isinstance(claims, VulkanCapabilities)
        variables = _variables(module, launch.kernel)
        kinds = _descriptors(module, variables)
        buffers = {place: len(arg.data) for place, arg in launch.args.items() if arg.kind == "buffer"}
        if kinds.keys() - buffers.keys() or 0 in buffers.values():
            raise UnsupportedError("the launch leaves a descriptor without a buffer")
        if any(inst.args[0] == "PushConstant" for inst in variables) and not _push_constants(launch):
            raise UnsupportedError("the launch gives no push constants")
        spec = jobs.specializations(module, launch)

        def length(id: Id) -> int:
            spec_id = module.decorations.get(id, {}).get("SpecId", (None,))[0]
            return spec[spec_id][1] if spec_id in spec else int(module.defs[id].args[0])

        try:
            types = Types(module, length)
            shared = sum(types[types[inst.type].pointee].size for inst in variables if inst.args[0] == "Workgroup")
        except ValueError:
            raise UnsupportedError("an array whose length is computed") from None
        asked = [
            ("maxComputeSharedMemorySize", shared),
            ("maxPushConstantsSize", len(_push_constants(launch))),
            ("maxPerStageDescriptorStorageBuffers", len(buffers)),
            *(("maxBoundDescriptorSets", set_and_binding(place)[0] + 1) for place in buffers),
            *((f"max{kinds.get(place, 'storage').title()}BufferRange", size) for place, size in buffers.items()),
        ]
        over = next((f"{limit} of {size}" for limit, size in asked if size > claims.limits[limit]), None)
        if any(count > most for count, most in zip(_groups(module, launch), claims.group_counts, strict=True)):
            return "that many work-groups"
        return over or claims.lacks_for_launch(launch)

    def plan_launch(self, job: Job, launch: Launch) -> dict[str, Any]:
        module = jobs.input_module(job)
        launch, places = reflection.bind(job.case, module, launch)
        kinds = _descriptors(module, _variables(module, launch.kernel))

        def buffer(place: int, arg: Arg) -> dict[str, Any]:
            number, binding = set_and_binding(place)
            return {"set": number, "binding": binding, "descriptor": kinds.get(place, "storage"), **plan_arg(arg)}

        others = (place for place, arg in launch.args.items() if arg.kind == "buffer" and place not in places.values())
        return {
            "kernel": launch.kernel,
            "groups": _groups(module, launch),
            "spec": {  # a Boolean is a VkBool32
                spec_id: bits.to_bytes(width // 8 or 4, "little").hex()
                for spec_id, (width, bits) in jobs.specializations(module, launch).items()
            },
            "push_constants": _push_constants(launch).hex(),
            "args": {index: buffer(place, launch.args[place]) for index, place in places.items()},
            "other_buffers": {f"other {place}": buffer(place, launch.args[place]) for place in others},
        }

    def classify(self, job: Job, reply: Reply) -> Status:
        if reply.ending in ("VK_ERROR_OUT_OF_HOST_MEMORY", "VK_ERROR_OUT_OF_DEVICE_MEMORY"):
            return Status.OUT_OF_MEMORY
        if reply.ending == "VK_ERROR_DEVICE_LOST":
            return Status.CRASH
        return Status.UNSUPPORTED if reply.ending in _NOT_THE_COMPILERS else super().classify(job, reply)


class Lavapipe(Vulkan):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"LP_NUM_THREADS": "2"}


def _variables(module: Module, kernel: str) -> list[Inst]:
    """The global variables that an entry point uses."""
    if kernel not in module.entry_points or module.entry_points[kernel].args[0] != "GLCompute":
        raise UnsupportedError(f"there is no compute shader named {kernel[:60]!r}")
    waiting = [module.entry_points[kernel].args[1]]
    used = set(waiting)
    while waiting:
        new = {id for inst in module.functions[waiting.pop()].insts() for id in inst.uses()} - used
        used |= new
        waiting += new & module.functions.keys()
    return [inst for inst in module.all("OpVariable") if inst.result in used]


def _descriptors(module: Module, variables: list[Inst]) -> dict[int, str]:
    """Whether each descriptor is a `storage` or a `uniform` buffer."""
    kinds = {}
    for inst in variables:
        decorations = module.decorations.get(inst.result, {})
        if "Binding" in decorations:
            block = module.defs[module.defs[inst.type].args[1]]
            if block.op != "OpTypeStruct":
                raise UnsupportedError("a descriptor that is not one buffer")
            uniform = inst.args[0] == "Uniform" and "Block" in module.decorations.get(block.result, ())
            place = descriptor(decorations.get("DescriptorSet", (0,))[0], decorations["Binding"][0])
            kinds[place] = "uniform" if uniform else "storage"
    return kinds


def _push_constants(launch: Launch) -> bytes:
    data = next((arg.data for arg in launch.args.values() if arg.kind == "value"), b"")
    return data + bytes(-len(data) % 4)


def _groups(module: Module, launch: Launch) -> list[int]:
    group = launch.local_size or required_local_size(module, launch.kernel, launch.spec) or (1,)
    return [total // each for total, each in zip(sizes.fit(launch.global_size, 3), sizes.fit(group, 3), strict=True)]
