"""Target environments, as spirv-val spells them."""

import re
from dataclasses import dataclass

from spvfuzz.spirv.module import Module

Version = tuple[int, int]

_NAME = re.compile(r"(spv|opencl|vulkan|opengl)(\d)\.(\d)(embedded|spv1\.4)?")
# The newest SPIR-V of each, as a minor version. Those not listed take 1.0.
_NEWEST = {"opencl2.2": 2, "vulkan1.1": 3, "vulkan1.1spv1.4": 4, "vulkan1.2": 5, "vulkan1.3": 6, "vulkan1.4": 6}
_OPENCL = ("opencl1.2", "opencl2.0", "opencl2.1", "opencl2.2")
_VULKAN = ("vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")
_UNIVERSAL = tuple(f"spv1.{minor}" for minor in range(7))
NAMES = (*_OPENCL, *(f"{name}embedded" for name in _OPENCL), *_VULKAN, *_UNIVERSAL)


@dataclass(frozen=True)
class Environment:
    name: str
    api: str  # "spv" for none but the core rules, "opencl", "vulkan", "opengl", or "" if the name is not known
    version: Version  # of the API
    newest: Version  # of SPIR-V

    @property
    def embedded(self) -> bool:
        return self.name.endswith("embedded")


def environment(name: str) -> Environment:
    found = _NAME.fullmatch(name)
    if not found:
        return Environment(name, "", (0, 0), (1, 6))
    version = int(found[2]), int(found[3])
    newest = version if found[1] == "spv" else (1, _NEWEST.get(name.removesuffix("embedded"), 0))
    return Environment(name, found[1], version, newest)


def universal(version: Version) -> str:
    return "spv{}.{}".format(*min(max(version, (1, 0)), (1, 6)))


def environments(module: Module) -> list[str]:
    """The environments that a module may be meant for, the narrowest first."""
    names = _VULKAN if module.is_shader else (_OPENCL[0], _OPENCL[-1])
    return [*(name for name in names if environment(name).newest >= module.version), universal(module.version)]
