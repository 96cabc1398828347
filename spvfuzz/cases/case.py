"""A case: a program, its launches and inputs, and how it was made."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from spvfuzz.spirv.module import Module


class Language(StrEnum):
    """What a program is written in. The value is the suffix of its text file."""

    OPENCL_C = ".cl"
    OPENCL_CPP = ".clcpp"
    SYCL = ".cpp"  # device code, with no runtime and no headers
    LLVM = ".ll"
    SPIRV = ".spvasm"
    MLIR = ".mlir"
    LITMUS = ".litmus"

    @property
    def case_name(self) -> str:
        """Of a case's file, in a folder that holds one case."""
        return f"case{self.value}"


OPENCL_SOURCES = (Language.OPENCL_C, Language.OPENCL_CPP)
C_LANGUAGES = (*OPENCL_SOURCES, Language.SYCL)


def descriptor(set_number: int, binding: int) -> int:
    """The index of a Vulkan buffer among a launch's arguments: in set 0, its binding."""
    return set_number << 32 | binding


def set_and_binding(index: int) -> tuple[int, int]:
    return divmod(index, 1 << 32)


@dataclass(frozen=True)
class Arg:
    """One kernel argument; for Vulkan, the buffer at that binding of set 0, or the one value: the push constants."""

    kind: Literal["buffer", "value", "local", "null"]
    type: str  # an OpenCL C scalar or vector type, such as "uint" or "float4"; "uchar" for the bytes of a struct
    data: bytes  # as laid out on the device (a 3-vector takes the room of 4); of a "local" only the length counts


@dataclass(frozen=True)
class Expected:
    """What a buffer should hold after the launch. Any NaN matches any other."""

    type: str
    data: bytes
    ulps: int = 0  # for floats
    tolerance: float = 0  # absolute
    unspecified: frozenset[int] = frozenset()  # scalars of `data` that may hold anything, 3-vectors' padding too


@dataclass(frozen=True)
class Launch:
    kernel: str
    global_size: tuple[int, ...]  # work-items, for Vulkan too; one entry a dimension
    local_size: tuple[int, ...] | None  # None leaves it to the driver, or to the module
    args: Mapping[int, Arg]
    expected: Mapping[int, Expected] = field(default_factory=dict)
    offset: tuple[int, ...] | None = None
    spec: Mapping[int, str] = field(default_factory=dict)  # SpecId to a number as text, read at the constant's type
    name: str = ""


@dataclass(frozen=True)
class Given:
    """What is known of a launch before the kernel's signature is. `signature.plans` supplies the rest."""

    kernel: str | None = None
    global_size: tuple[int, ...] | None = None
    local_size: tuple[int, ...] | None = None
    args: Mapping[int, Arg | str | bytes] = field(default_factory=dict)  # text and bytes take their parameter's type
    spec: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Shown:
    """The finding that a case was saved for."""

    kind: str
    tool: str
    symptom: str = ""  # what the tool did, as a signature starts; empty stands for any

    def __str__(self) -> str:
        return f"{self.kind} in {self.tool}" + f": {self.symptom}" * bool(self.symptom)


@dataclass(frozen=True)
class Case:
    language: Language
    program: str | Module  # a Module for SPIR-V, otherwise the text without its header
    launches: tuple[Launch, ...] = ()  # none for a bare file
    build_options: tuple[str, ...] = ()
    target_env: str | None = None  # as spirv-val spells it; None derives it from the program
    route: str | None = None  # the route and flags that a saved finding was seen with
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    origin: str = ""  # one line on how it was made
    twin: Module | None = None  # generated OpenCL C only: the same kernel in SPIR-V, which gives the expected values
    given: Given = Given()
    config: Mapping[str, str] = field(default_factory=dict)  # piglit's other keys, such as `name` and `device_regex`
    expect_build_fail: bool = False  # the header says that a compiler must refuse this program
    shows: Shown | None = None  # on its route
    notes: tuple[str, ...] = field(default=(), compare=False)  # what the file asks for that the launches leave out
    file: str = field(default="", compare=False)  # where it was read from; the program keeps that file's line numbers

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis and IPython print a case as the call that makes it again."""
        from spvfuzz.cases.files import render

        text = render(self).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
        printer.text(f'spvfuzz.parse("""\\\n{text}""", "{self.language.value}")')

    @property
    def is_opencl(self) -> bool:
        """Rather than Vulkan."""
        if isinstance(self.program, Module):
            return not self.program.is_shader
        return self.language is not Language.MLIR or bool(re.search(r"spirv\.module\b.*\bOpenCL\b", self.program))
