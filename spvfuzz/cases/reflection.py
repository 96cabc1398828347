"""Turns an OpenCL launch into a Vulkan one, by the NonSemantic.ClspvReflection instructions of clspv's module."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from spvfuzz.cases import sizes
from spvfuzz.cases.case import Arg, Case, Launch, descriptor
from spvfuzz.cases.limits import MAX_DATA_BYTES
from spvfuzz.errors import UnsupportedError
from spvfuzz.spirv.module import Module

T = TypeVar("T")

_PUSHED = -1  # the index of the push constants
_INFORMATIVE = ("Kernel", "ArgumentInfo", "PrintfInfo", "WorkgroupVariableSize")
_OF_A_KERNEL = ("Argument", "Property", "ImageArgument", "NormalizedSampler")


class Bound(NamedTuple):
    launch: Launch
    places: Mapping[int, int]  # where each buffer of the original launch is in this one

    def back(self, buffers: Mapping[int, T]) -> dict[int, T]:
        """The buffers by their original indexes."""
        return {index: buffers[place] for index, place in self.places.items() if place in buffers}


def changes_api(case: Case, module: Module) -> bool:
    """Whether this is a Vulkan module that was made from an OpenCL case."""
    return module.is_shader and case.is_opencl


def bind(case: Case, module: Module, launch: Launch) -> Bound:
    """The launch as `module` takes it. Raises UnsupportedError for what Vulkan or spvfuzz cannot pass."""
    if not changes_api(case, module):
        return Bound(launch, {index: index for index, arg in launch.args.items() if arg.kind == "buffer"})
    try:
        return _Binder(launch, list(_facts(module, launch.kernel))).bound()
    except (KeyError, IndexError, TypeError, ValueError, ZeroDivisionError, struct.error):
        raise UnsupportedError("its reflection data does not fit the kernel") from None


def _facts(module: Module, kernel: str) -> Iterator[tuple[str, list[Any]]]:
    """The instructions about this kernel or the whole module, with the values of their operands."""
    sets = {id for id, name in module.imports.items() if name.startswith("NonSemantic.ClspvReflection")}
    insts = [inst for inst in module.insts if inst.op == "OpExtInst" and inst.args[0] in sets]
    own = {inst.result for inst in insts if inst.args[1] == "Kernel" and module.defs[inst.args[3]].args[0] == kernel}
    if not own:
        raise UnsupportedError(f"a Vulkan module without clspv's reflection data for {kernel[:60]}")
    for inst in insts:
        name, operands = inst.args[1], inst.args[2:]
        of_a_kernel = name.startswith(_OF_A_KERNEL)
        if name not in _INFORMATIVE and (not of_a_kernel or operands[0] in own):
            yield name, [(*module.defs[id].args, 0)[0] for id in operands[of_a_kernel:]]


class _Binder:
    def __init__(self, launch: Launch, facts: Sequence[tuple[str, list[Any]]]) -> None:
        self.launch, self.facts = launch, facts
        self.places: dict[int, int] = {}
        self.blocks: dict[int, bytearray] = defaultdict(bytearray)  # what the host lays out itself
        self.spec: dict[int, str] = {}
        whole = sizes.fit(launch.global_size, 3)
        required = next((operands for name, operands in facts if name == "PropertyRequiredWorkgroupSize"), None)
        group = sizes.fit(tuple(required or launch.local_size or (math.gcd(whole[0], 16),)), 3)
        if not sizes.divides(group, whole):
            raise UnsupportedError("work-groups of unequal size")
        offset = sizes.fit(launch.offset or (0,), 3, 0)
        self.shape = {
            "WorkgroupSize": group,
            "EnqueuedLocalSize": group,
            "GlobalSize": whole,
            "GlobalOffset": offset,
            "RegionOffset": offset,
            "RegionGroupOffset": (0, 0, 0),
            "NumWorkgroups": tuple(total // each for total, each in zip(whole, group, strict=True)),
            "WorkDim": (len(launch.global_size),),
        }

    def bound(self) -> Bound:
        for name, operands in self.facts:
            self._follow(name, operands)
        given = self.launch.args
        for index, arg in given.items():  # a buffer that the kernel never uses may have no place
            if arg.kind == "buffer" and index not in self.places:
                taken = {*self.places.values(), *self.blocks}
                self.places[index] = next(place for place in range(len(taken) + 1) if place not in taken)
        args = {place: given[index] for index, place in self.places.items()}
        for place, data in self.blocks.items():
            args[place] = Arg("value" if place == _PUSHED else "buffer", "uchar", bytes(data + bytes(-len(data) % 16)))
        whole, group = self.shape["GlobalSize"], self.shape["WorkgroupSize"]
        return Bound(Launch(self.launch.kernel, whole, group, args, spec=self.spec), self.places)

    def _follow(self, name: str, operands: list[Any]) -> None:
        shape = self.shape.get(name.removeprefix("SpecConstant").removeprefix("PushConstant"))
        if shape and name.startswith("SpecConstant"):
            self.spec |= dict(zip(operands, map(str, shape), strict=True))
        elif shape:
            self._write(_PUSHED, operands[0], struct.pack("<3I", *shape))
        elif name in ("ArgumentStorageBuffer", "ArgumentUniform"):
            self._argument(operands[0], "buffer")
            self.places[operands[0]] = descriptor(*operands[1:3])
        elif name in ("ArgumentPodStorageBuffer", "ArgumentPodUniform"):
            self._write(descriptor(*operands[1:3]), operands[3], self._argument(operands[0], "value")[: operands[4]])
        elif name == "ArgumentPodPushConstant":
            self._write(_PUSHED, operands[1], self._argument(operands[0], "value")[: operands[2]])
        elif name == "ArgumentWorkgroup":
            self.spec[operands[1]] = str(max(1, -(-len(self._argument(operands[0], "local")) // operands[2])))
        elif name in ("ConstantDataStorageBuffer", "ConstantDataUniform", "ProgramScopeVariablesStorageBuffer"):
            self._write(descriptor(*operands[:2]), 0, bytes.fromhex(operands[2]))
        elif name != "PropertyRequiredWorkgroupSize":
            raise UnsupportedError(f"clspv's {name}")

    def _argument(self, index: int, kind: str) -> bytes:
        arg = self.launch.args[index]
        if arg.kind != kind:
            raise UnsupportedError(f"a {arg.kind} argument where Vulkan needs a {kind}")
        return arg.data

    def _write(self, place: int, offset: int, data: bytes) -> None:
        if offset > MAX_DATA_BYTES:
            raise ValueError(offset)
        block = self.blocks[place]
        block += bytes(max(0, offset - len(block)))
        block[offset : offset + len(data)] = data
