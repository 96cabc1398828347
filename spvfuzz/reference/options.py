"""What a run of the reference may assume about the module and the device."""

from dataclasses import dataclass
from enum import Enum


class Origin(Enum):
    """Where a module comes from, which decides what a no-wrap overflow or a stray array index means."""

    SPIRV = "written as SPIR-V: both are undefined behaviour"
    C = "unoptimised IR that stands for its C source: both are undefined behaviour"
    LLVM = "LLVM IR: overflow is poison, and an index may leave its array"
    TRANSLATED = "SPIR-V made from LLVM IR: as there, but `freeze` is gone, so poison can be masked off"


@dataclass(frozen=True)
class Options:
    origin: Origin = Origin.SPIRV
    strict: bool = False  # an operation that would give an undefined value is undefined behaviour at once
    is_output: bool = False  # of a tool: an undefined value may be stored to a buffer, and `compare` judges it there
    keep_going: bool = False  # drop work-items that are undefined or inconclusive, and list them
    trace: bool = False
    flush: bool = False  # the device may flush subnormal halves and floats; always so for Vulkan
    on_vulkan: bool = False  # OpenCL on a Vulkan device, which need not keep infinities, NaNs or subnormals
    typical: bool = False  # a shader's floats are those of one allowed device, as in typical.py
    contract: bool = False  # products may be fused into sums whatever the module says
    fast_math: frozenset[str] = frozenset()  # FPFastMathMode flags that hold for every instruction
    subgroup_size: int | None = None  # None: whatever depends on it is unspecified
    groups: tuple[int, ...] | None = None  # run only these work-groups; what they do not write is unspecified
    any_order: bool = False  # the program claims one result however atomics are ordered, so a few orders are tried
    max_steps: int = 3_000_000  # instructions, each counted once for every 256 lanes
