"""Where each tool comes from: its conda-forge package, and the names it has on a system."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    name: str
    default: str = ""  # the version prefix that a bare tool name asks for; empty for the newest
    majors: range | None = None  # where conda-forge has a package for each major version, as in `clang-19`
    plain_too: bool = False  # old releases are only in the package that has no number in its name
    extras: tuple[str, ...] = ()  # installed beside it
    licence: str | None = None  # terms that the user must accept first

    def conda_names(self, prefix: str = "") -> list[str]:
        """The conda packages that may hold a release with this version prefix; later ones are preferred."""
        if self.majors is None:
            return [self.name]
        numbered = [f"{self.name}-{major}" for major in ([prefix.split(".")[0]] if prefix else self.majors)]
        return [self.name, *numbered] if self.plain_too else numbered


@dataclass(frozen=True)
class Source:
    package: Package | None  # None: only the system has it
    program: str | None = None  # the executable's name, for a tool that is one
    library: str | None = None  # a pattern for the ICD library's file name, for a driver
    debian: str = ""  # the Debian package, for messages

    def advice(self, name: str) -> str:
        """How to get a tool that cannot be had from conda-forge."""
        return f"Debian's package is {self.debian}" if self.debian else f"build it, and pass --tool {name}=PATH"


_LLVM_MAJORS = range(14, 40)

SPIRV_HEADERS = Package("spirv-headers", default="1.4.350.0")
_SPIRV_TOOLS = Package("spirv-tools")
# The translator reads only bitcode of its own LLVM or an older one, so the two defaults move together.
_CLANG = Package("clang", default="19", majors=_LLVM_MAJORS)
_TRANSLATOR = Package("llvm-spirv", default="19", majors=_LLVM_MAJORS)
_LLVM_TOOLS = Package("llvm-tools", default="22", majors=_LLVM_MAJORS, plain_too=True)
# PoCL links each kernel with `ld`, which its own package does not bring.
_POCL = Package("pocl-cpu", extras=("binutils",))
_INTEL = Package(
    "intel-opencl-rt",
    licence="Intel End User License Agreement for Developer Tools",
)
_LAVAPIPE = Package("mesa-lavapipe", extras=("libvulkan-loader",))
_MLIR = Package("mlir")

SOURCES = {
    "spirv-val": Source(_SPIRV_TOOLS, "spirv-val", debian="spirv-tools"),
    "spirv-opt": Source(_SPIRV_TOOLS, "spirv-opt", debian="spirv-tools"),
    "spirv-as": Source(_SPIRV_TOOLS, "spirv-as", debian="spirv-tools"),
    "spirv-dis": Source(_SPIRV_TOOLS, "spirv-dis", debian="spirv-tools"),
    "clang": Source(_CLANG, "clang", debian="clang"),
    "llvm-spirv": Source(_TRANSLATOR, "llvm-spirv", debian="llvm-spirv-15"),
    "llc": Source(_LLVM_TOOLS, "llc", debian="llvm-22"),
    "opt": Source(_LLVM_TOOLS, "opt", debian="llvm"),
    "llvm-as": Source(_LLVM_TOOLS, "llvm-as", debian="llvm"),
    "llvm-dis": Source(_LLVM_TOOLS, "llvm-dis", debian="llvm"),
    "llvm-reduce": Source(_LLVM_TOOLS, "llvm-reduce", debian="llvm"),
    "pocl": Source(_POCL, library="libpocl.so*", debian="pocl-opencl-icd"),
    "intel": Source(_INTEL, library="libintelocl.so*"),
    "oclgrind": Source(None, library="liboclgrind-rt-icd.so*", debian="oclgrind"),
    "rusticl": Source(None, library="libRusticlOpenCL.so*", debian="mesa-opencl-icd"),
    "lavapipe": Source(_LAVAPIPE, library="libvulkan_lvp.so*", debian="mesa-vulkan-drivers"),
    "mlir": Source(_MLIR, "mlir-translate", debian="mlir-19-tools"),
    "clspv": Source(None, "clspv"),
    "dartagnan": Source(None, "dartagnan"),
}

PACKAGES = {source.package.name: source.package for source in SOURCES.values() if source.package}
PACKAGES[SPIRV_HEADERS.name] = SPIRV_HEADERS


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,18}", version))


def has_prefix(version: str, prefix: str) -> bool:
    """Whole components only: `2025.1` is no prefix of `2025.10`."""
    return not prefix or f"{version}.".startswith(f"{prefix}.")
