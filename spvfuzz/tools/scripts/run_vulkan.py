"""Dispatches Vulkan compute shaders. It needs only PyPI's vulkan and numpy, so it can travel with a bug report.

    VULKAN_ICD=/path/to/libvulkan_driver.so python run_vulkan.py MODULE.spv LAUNCH.json [DEVICE]

launcher.py, which belongs beside this file, tells the rest.
"""

import json
import os
import re
import tempfile
import traceback
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

import launcher
import vulkan as vk

# The structures that Vulkan 1.2 and 1.3 list their features in; before 1.2 only the core features are used.
FEATURES = {"Vulkan11Features": (1, 2), "Vulkan12Features": (1, 2), "Vulkan13Features": (1, 3)}
EXTENSIONS = ("VK_KHR_shader_non_semantic_info", "VK_KHR_portability_subset")
LIMITS = """maxComputeWorkGroupInvocations maxComputeSharedMemorySize maxPushConstantsSize maxBoundDescriptorSets
    maxPerStageDescriptorStorageBuffers maxStorageBufferRange maxUniformBufferRange"""
COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
DESCRIPTORS = {"storage": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, "uniform": vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER}


class Device(NamedTuple):
    handle: Any
    family: int
    host_memory: list[int]  # the memory types that the host can map


@cache
def devices() -> list[Any]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as manifest:
        if library := os.environ.get("VULKAN_ICD"):  # the loader takes manifests only
            icd = {"library_path": library, "api_version": "1.3.0"}
            print(json.dumps({"file_format_version": "1.0.0", "ICD": icd}), file=manifest, flush=True)
            os.environ["VK_DRIVER_FILES"] = os.environ["VK_ICD_FILENAMES"] = manifest.name
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        return list(vk.vkEnumeratePhysicalDevices(instance))


def version(physical: Any) -> tuple[int, int]:
    code = vk.vkGetPhysicalDeviceProperties(physical).apiVersion
    return min((code >> 22 & 127, code >> 12 & 1023), (1, 3))


def features(physical: Any) -> list[Any]:
    """A chain of structures with all that the device can do, the head first."""
    chain = [vk.VkPhysicalDeviceFeatures2(features=vk.vkGetPhysicalDeviceFeatures(physical))]
    for name, since in FEATURES.items():
        if version(physical) >= since:
            chain.append(getattr(vk, f"VkPhysicalDevice{name}")())
            chain[-2].pNext = vk.ffi.addressof(chain[-1])
    if len(chain) > 1:
        vk.vkGetPhysicalDeviceFeatures2(physical, chain[0])
    chain[0].features.robustBufferAccess = 0  # applications leave it off, and it changes the code
    return chain


def extensions(physical: Any) -> list[str]:
    offered = {each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(physical, None)}
    return [name for name in EXTENSIONS if name in offered]


def truths(structure: Any) -> list[str]:
    return [name for name in dir(structure) if name != "sType" and getattr(structure, name) == vk.VK_TRUE]


def describe(physical: Any) -> dict[str, Any]:
    properties = vk.vkGetPhysicalDeviceProperties(physical)
    chain = features(physical)
    subgroups, later = vk.VkPhysicalDeviceSubgroupProperties(), vk.VkPhysicalDeviceVulkan12Properties()
    for structure, since in ((subgroups, (1, 1)), (later, (1, 2))):
        if version(physical) >= since:
            vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=structure))
    driver = vk.ffi.string(later.driverInfo).decode(errors="replace")
    return {
        "title": f"{properties.deviceName}, driver {driver}",
        "name": properties.deviceName,
        "cpu": properties.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
        "version": version(physical),
        "driver": driver,
        "features": [name for structure in (chain[0].features, *chain[1:], later) for name in truths(structure)],
        "extensions": extensions(physical),
        "subgroup_operations": subgroups.supportedOperations if subgroups.supportedStages & COMPUTE else 0,
        "group_sizes": list(properties.limits.maxComputeWorkGroupSize),
        "group_counts": list(properties.limits.maxComputeWorkGroupCount),
        "limits": {name: getattr(properties.limits, name) for name in LIMITS.split()},
    }


@cache
def open_device(index: int) -> Device:
    physical = devices()[index]
    families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
    family = next(at for at, each in enumerate(families) if each.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, queueCount=1, pQueuePriorities=[1.0])
    chain = features(physical)
    enabled = {"pNext": chain[0]} if len(chain) > 1 else {"pEnabledFeatures": [chain[0].features]}
    info = vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions(physical), **enabled)
    memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
    wanted = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
    mappable = [at for at in range(memory.memoryTypeCount) if memory.memoryTypes[at].propertyFlags & wanted == wanted]
    return Device(vk.vkCreateDevice(physical, info, None), family, mappable)


class Objects(ExitStack):
    """Vulkan objects of one device, destroyed together."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device, self.handle = device, device.handle

    def create(self, kind: str, **fields: Any) -> Any:
        made = getattr(vk, f"vkCreate{kind}")(self.handle, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)
        self.callback(getattr(vk, f"vkDestroy{kind}"), self.handle, made, None)
        return made

    def buffer(self, data: bytes) -> tuple[Any, Any]:
        """A buffer that holds these bytes, and the host's view of it."""
        usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
        buffer = self.create("Buffer", size=len(data), usage=usage)
        needs = vk.vkGetBufferMemoryRequirements(self.handle, buffer)
        kind = next(at for at in self.device.host_memory if needs.memoryTypeBits >> at & 1)
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(self.handle, info, None)
        self.callback(vk.vkFreeMemory, self.handle, memory, None)
        vk.vkBindBufferMemory(self.handle, buffer, memory, 0)
        view = vk.vkMapMemory(self.handle, memory, 0, len(data), 0)
        view[:] = data
        return buffer, view


def bind(objects: Objects, buffers: dict[str, dict[str, Any]]) -> tuple[list[Any], list[Any], dict[str, Any]]:
    """The layouts of the descriptor sets, the sets, and a view of each buffer."""
    layouts = []
    for number in range(max((arg["set"] for arg in buffers.values()), default=0) + 1):
        bindings = [
            vk.VkDescriptorSetLayoutBinding(arg["binding"], DESCRIPTORS[arg["descriptor"]], 1, COMPUTE)
            for arg in buffers.values()
            if arg["set"] == number
        ]
        layouts.append(objects.create("DescriptorSetLayout", pBindings=bindings))
    sizes = [vk.VkDescriptorPoolSize(kind, len(buffers) + 1) for kind in DESCRIPTORS.values()]
    pool = objects.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
    info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
    sets = list(vk.vkAllocateDescriptorSets(objects.handle, info))
    views = {}
    for index, arg in buffers.items():
        buffer, views[index] = objects.buffer(bytes.fromhex(arg["bytes"]))
        write = vk.VkWriteDescriptorSet(
            dstSet=sets[arg["set"]],
            dstBinding=arg["binding"],
            descriptorCount=1,
            descriptorType=DESCRIPTORS[arg["descriptor"]],
            pBufferInfo=[vk.VkDescriptorBufferInfo(buffer, 0, len(views[index]))],
        )
        vk.vkUpdateDescriptorSets(objects.handle, 1, [write], 0, None)
    return layouts, sets, views


def build(objects: Objects, module: Any, layout: Any, plan: dict[str, Any]) -> Any:
    entries, data = [], b""
    for spec_id, value in plan["spec"].items():
        entries.append(vk.VkSpecializationMapEntry(int(spec_id), len(data), len(value) // 2))
        data += bytes.fromhex(value)
    spec = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=vk.ffi.from_buffer(data))
    stage = vk.VkPipelineShaderStageCreateInfo(
        stage=COMPUTE, module=module, pName=plan["kernel"], pSpecializationInfo=spec if entries else None
    )
    info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
    pipeline = vk.vkCreateComputePipelines(objects.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
    objects.callback(vk.vkDestroyPipeline, objects.handle, pipeline, None)
    return pipeline


def launch(objects: Objects, module: Any, plan: dict[str, Any]) -> dict[str, str]:
    """Dispatch once, and give the bytes of each buffer afterwards in hexadecimal."""
    layouts, sets, views = bind(objects, plan["args"] | plan["other_buffers"])
    pushed = bytes.fromhex(plan["push_constants"])
    ranges = [vk.VkPushConstantRange(COMPUTE, 0, len(pushed))] if pushed else []
    layout = objects.create("PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=ranges)
    pipeline = build(objects, module, layout, plan)
    pool = objects.create("CommandPool", queueFamilyIndex=objects.device.family)
    info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    commands = vk.vkAllocateCommandBuffers(objects.handle, info)[0]
    vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
    vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
    vk.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, len(sets), sets, 0, None)
    if pushed:
        vk.vkCmdPushConstants(commands, layout, COMPUTE, 0, len(pushed), vk.ffi.from_buffer(pushed))
    vk.vkCmdDispatch(commands, *plan["groups"])
    written = vk.VkMemoryBarrier(srcAccessMask=vk.VK_ACCESS_SHADER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT)
    stages = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT
    vk.vkCmdPipelineBarrier(commands, *stages, 0, 1, [written], 0, None, 0, None)
    vk.vkEndCommandBuffer(commands)
    queue = vk.vkGetDeviceQueue(objects.handle, objects.device.family, 0)
    vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
    vk.vkQueueWaitIdle(queue)
    return {index: views[index][:].hex() for index in plan["args"]}


def run(program: bytes, plan: dict[str, Any]) -> list[dict[str, str]]:
    with Objects(open_device(plan["device"])) as objects:
        module = objects.create("ShaderModule", codeSize=len(program), pCode=program)
        return [launch(objects, module, each) for each in plan["launches"]]


def explain(error: Exception) -> tuple[str, str] | None:
    """The binding raises a class for each code that it knows, and a KeyError for the others."""
    routine = traceback.extract_tb(error.__traceback__)[-1].name
    if isinstance(error, vk.VkError):
        return re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).upper(), routine
    return (f"error {error}", routine) if isinstance(error, KeyError) and routine.startswith("vk") else None


if __name__ == "__main__":
    launcher.main(run, lambda: [describe(device) for device in devices()], explain)
