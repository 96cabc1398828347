"""clang, from OpenCL C, C++ for OpenCL and SYCL to LLVM IR; also how spvfuzz reads source that is not its own."""

import re
from dataclasses import dataclass, replace
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case, Language
from spvfuzz.tools import jobs, process, scratch
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Reply, Status
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Flags

# What C leaves undefined but the IR does not show, because clang has folded it or chosen an order.
_UNDEFINED = ("unsequenced", "return-type", "integer-overflow", "division-by-zero", "literal-conversion")
_EXTENSIONS = ("gnu-empty-struct", "zero-length-array")  # types that OpenCL C lacks
# What C forbids, and some releases of clang only warn of.
_VIOLATIONS = ("incompatible-pointer-types", "int-conversion", "implicit-int")
_HOST = "x86_64-unknown-linux-gnu"
_DEVICE_VERSION = "__OPENCL_VERSION__"
# Without a sanitizer this only marks where each variable's scope starts and ends, which -O0 otherwise leaves out.
_SCOPES = ("-Xclang", "-fsanitize-address-use-after-scope")
_C = ("-x", "cl")
_LANGUAGES = {
    Language.OPENCL_CPP: ("-x", "clcpp"),
    # What `-fsycl` asks of the device compiler; before clang 20 the driver has no way to ask for that half alone.
    Language.SYCL: ("-Xclang", "-fsycl-is-device", "-Xclang", "-aux-triple", "-Xclang", _HOST, "-x", "c++"),
}
TYPE_REFUSAL = re.compile(
    r"error: .*((__int128|__float128|__bf16|__ibm128|_Float16|_BitInt|long double)\S* is not supported on this target"
    r"|requires .*type support|of bit sizes greater than|zero-length arrays are not permitted|unsupported machine mode)"
)
# A `bool` that holds neither 0 nor 1 is undefined, which clang says in the IR only when it optimises.
_BOOL_LOAD = re.compile(r"(%(?:loadedv|tobool)\d* = trunc)(?= i8 \S+ to i1\b)")
_WARNING = re.compile(r"^[^\n:]*:(\d+):\d+: warning: (.*) \[-W([\w-]+)\]$", re.MULTILINE)


@dataclass(frozen=True)
class Doubt:
    """A warning that the source is undefined if this line runs."""

    line: int
    kind: str  # clang's name for the warning
    message: str


@dataclass(frozen=True)
class Reading:
    reply: Reply  # not OK if the source does not compile
    text: str
    doubts: tuple[Doubt, ...] = ()
    extensions: frozenset[str] = frozenset()  # of the language, which the source uses
    violations: frozenset[str] = frozenset()


class Clang(LlvmTool):
    forms = MappingProxyType({Form.SOURCE: Form.LLVM})
    default_flags = (("-O0",), ("-O2",))
    declines = re.compile(
        r"error: .*(is not supported on this target|requires .* (support|extension)|unknown type name '_BitInt'"
        r"|invalid value '.*' in '-cl-std|unknown argument|unknown target triple)"
    )
    _lowered: tuple[object, Reading] | None = None  # the last, which the reducer asks for more than once

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        wide = jobs.address_bits(job.case) == 64
        triple = ("spirv64" if wide else "spirv32") if job.consumer == "llc" else ("spir64" if wide else "spir")
        # At -O0 every function is marked optnone, which would leave `opt` nothing to do.
        unlock = ["-Xclang", "-disable-O0-optnone"] if job.consumer == "opt" else []
        fixed = ["-c", "-target", triple, "-emit-llvm", "-fno-crash-diagnostics", *unlock]
        # It is the device's version, so drivers define it and clang does not.
        unset = _DEVICE_VERSION.encode() in job.input.data and _DEVICE_VERSION not in " ".join(job.case.build_options)
        return [
            *fixed,
            *[f"-D{_DEVICE_VERSION}=300"] * unset,
            *jobs.build_options(job.case),
            *job.flags,
            *_LANGUAGES.get(job.case.language, _C),
            source,
            "-o",
            target,
        ]

    def compiles_for_host(self, job: Job) -> bool:
        """Whether SYCL source is in order as C++ for the host."""
        with scratch.folder() as folder:
            (folder / "input.cpp").write_bytes(job.input.data)
            words = ["-fsyntax-only", "-target", _HOST, "-std=c++17", *jobs.build_options(job.case), "input.cpp"]
            ended = process.run([str(self.release.path), *words], folder, job.limits)
        self.cpu += ended.cpu
        return ended.status is Status.OK

    def heeds(self, consumer: str | None) -> bool:
        return consumer in ("llc", "opt")

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        level = rng.choice(("-O0", "-O0", "-O0", "-O1", "-O2", "-O2", "-O2", "-O3", "-Os"))
        return (level, "-g") if rng.random() < 0.05 else (level,)

    def _read(self, case: Case, flags: Flags, limits: Limits) -> Reading:
        options = tuple(word for word in case.build_options if word != "-w" and not word.startswith("-Werror"))
        source = Artifact(Form.SOURCE, str(case.program).encode(errors="surrogateescape"))
        reply = self.run(Job(source, replace(case, build_options=options), "opencl1.2", flags, limits=limits))
        return Reading(reply, reply.output.data.decode(errors="replace") if reply.output else "")

    def lower(self, case: Case, limits: Limits) -> Reading:
        """Unoptimised IR as text, with source lines and names, and the warnings that point to undefined behaviour."""
        asked = case.program, case.language, case.build_options, jobs.address_bits(case)
        if limits.fresh or not self._lowered or self._lowered[0] != asked:
            self._lowered = asked, self._lower(case, limits)
        return self._lowered[1]

    def _lower(self, case: Case, limits: Limits) -> Reading:
        wanted = _UNDEFINED + _EXTENSIONS + _VIOLATIONS
        warnings = ("-Wno-everything", *(flag for kind in wanted for flag in (f"-W{kind}", f"-Wno-error={kind}")))
        flags = ("-S", "-O0", "-gline-tables-only", "-fno-discard-value-names", "-fno-caret-diagnostics", *warnings)
        # In C99 a plain `inline` function has no body until it is optimised, yet kernels are full of them.
        bodies = case.language is Language.OPENCL_C and not re.search(r"\bextern\s+inline\b", str(case.program))
        reading = self._read(case, (*flags, *_SCOPES, *["-fgnu89-inline"] * bodies), limits)
        said = _WARNING.findall(reading.reply.log)
        kinds = frozenset(kind for _, _, kind in said)
        extensions, violations = kinds.intersection(_EXTENSIONS), kinds.intersection(_VIOLATIONS)
        doubts = tuple(
            Doubt(int(line), kind, message)
            for line, message, kind in said
            if not kind.startswith(_EXTENSIONS + _VIOLATIONS)
            and (kind != "literal-conversion" or "undefined" in message)  # or only rounding
        )
        return Reading(reading.reply, _BOOL_LOAD.sub(r"\1 nuw", reading.text), doubts, extensions, violations)

    def with_includes(self, case: Case, limits: Limits) -> str:
        """The source and the text of its own includes, with macros and conditions as they were written."""
        text = str(case.program)
        if not re.search(r"#\s*include", text):
            return text
        return self._read(case, ("-E", "-frewrite-includes", "-cl-no-stdinc", "-w"), limits).text or text

    def predefined(self, case: Case, limits: Limits) -> dict[str, str]:
        """The `#define` line of each macro that `lower` starts with."""
        blank = replace(case, program=f"// {_DEVICE_VERSION}" * (_DEVICE_VERSION in str(case.program)))
        listing = self._read(blank, ("-E", "-dM", "-O0"), limits).text
        return {line[1]: line[0] for line in re.finditer(r"^#define (\w+).*", listing, re.MULTILINE)}

    def preprocess(self, case: Case, limits: Limits) -> Reading:
        """The source with its own includes and macros expanded. OpenCL's built-in macros stay as they are."""
        return self._read(case, ("-E", "-P", "-cl-no-stdinc", "-w"), limits)
