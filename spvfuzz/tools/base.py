"""What every tool is given, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from spvfuzz import units
from spvfuzz.cases.case import Case


class Form(StrEnum):
    """What passes between the stages of a route."""

    SOURCE = "source"  # OpenCL C or C++ for OpenCL
    LLVM = "llvm"  # bitcode or text
    SPIRV = "spirv"  # a binary module
    MLIR = "mlir"  # text in the SPIR-V dialect
    RESULTS = "results"  # the buffers after each launch


class Status(StrEnum):
    OK = "ok"
    UNSUPPORTED = "unsupported"  # a clean "I do not do this feature"
    REJECTED = "rejected"  # any other orderly refusal
    CRASH = "crash"
    HANG = "hang"
    OUT_OF_MEMORY = "out-of-memory"


@dataclass(frozen=True)
class Artifact:
    form: Form
    data: bytes


@dataclass(frozen=True)
class Limits:
    """For one tool run."""

    seconds: float = 20
    memory: int = 4 << 30  # resident bytes
    symbols: bool = True  # whether a crashing LLVM tool may run its symbolizer, which takes ten times as long as it did
    fresh: bool = True  # if not, an LLVM tool is copied from a template, and its runs share one layout of memory
    cold: bool = False  # whether a driver is loaded anew for each run

    @classmethod
    def parse(cls, timeout: str | None, memory: str | None) -> "Limits":
        return cls(
            cls.seconds if timeout is None else units.seconds(timeout, "--timeout"),
            cls.memory if memory is None else units.size(memory, "--memory"),
        )


@dataclass(frozen=True)
class Job:
    input: Artifact
    case: Case  # the language, launches and build options
    target_env: str
    flags: tuple[str, ...] = ()
    consumer: str | None = None  # the name of the next tool on the route, where that changes what to emit
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Reply:
    status: Status
    output: Artifact | None = None  # a validator hands its input on; a driver has none
    buffers: tuple[Mapping[int, bytes], ...] = ()  # a driver's: for each launch, the buffer of each argument index
    log: str = ""  # what the tool said, capped
    ending: str = ""  # "exit 1", "SIGSEGV", "CL_BUILD_PROGRAM_FAILURE"
    cpu: float = 0  # seconds that the tool used
    unrun: int = 0  # of the tool's commands, those after the one that failed
