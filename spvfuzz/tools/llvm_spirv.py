"""llvm-spirv, the Khronos translator: LLVM IR to SPIR-V, or back, by what it is given."""

import re
from functools import cached_property
from pathlib import Path
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Flags

_ORDER_BITS = 0x1E
_FRIENDLY = "--spirv-target-env=SPV-IR"  # built-in functions are called by the names of SPIR-V's instructions
_ONLY_BACK = re.compile(r"--?spirv-(target-env|builtin-format)=")


def forward_flags(flags: Flags) -> Flags:
    """Without those for translating back. The other way, it prints that it ignores them."""
    return tuple(flag for flag in flags if not _ONLY_BACK.match(flag))


def _orders_memory(module: Module) -> bool:
    """Whether it says what the functions of OpenCL C 1.2, which are the default when translating back, cannot."""
    for inst in module.insts:
        if inst.op in ("OpAtomicLoad", "OpAtomicStore", "OpMemoryBarrier"):
            return True
        semantics = module.defs.get(inst.args[2]) if inst.op.startswith("OpAtomic") else None
        if semantics and semantics.op == "OpConstant" and semantics.args[0] & _ORDER_BITS:
            return True
    return False


class LlvmSpirv(LlvmTool):
    forms = MappingProxyType({Form.SPIRV: Form.LLVM, Form.LLVM: Form.SPIRV})
    declines = re.compile(
        r"Requires(Extension|Version)|Unimplemented ?[oO]p[cC]ode|Unsupported[A-Z]\w+:|Unexpected llvm intrinsic"
        r"|unsupported SPIR-V version|incorrect SPIR-V version|uses (unknown )?extension|InvalidTargetTriple"
        r"|InvalidBuiltinSetName|Invalid builtin set name|unsupported opcode found in DIExpression"
    )

    @cached_property
    def _newest(self) -> tuple[int, int]:
        """The newest SPIR-V that this release can write."""
        minors = re.findall(r"^\s+=1\.(\d)\s", self._help, re.MULTILINE)
        return 1, max(map(int, minors), default=4)

    @cached_property
    def _assembler(self) -> Path:
        return self.companion("llvm-as")

    def heeds(self, consumer: str | None) -> bool:
        return consumer == "clspv"

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        flags = rng.choices(((), (_FRIENDLY,), (_FRIENDLY, "--spirv-builtin-format=global")), (75, 23, 2))[0]
        return tuple(flag for flag in flags if flag.partition("=")[0] in self._help)

    def refusal(self, job: Job) -> str | None:
        if job.consumer == "clspv" and _FRIENDLY in job.flags:
            return "clspv reads only calls of OpenCL C's built-in functions"
        if job.target_env.startswith("vulkan"):
            return "the translator handles OpenCL modules only"
        if job.input.form is Form.SPIRV and any(
            launch.spec != job.case.launches[0].spec for launch in job.case.launches
        ):
            return "translating back fixes the specialization constants, and the launches differ in them"
        return None

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        if job.input.form is Form.LLVM:
            version = min(jobs.spirv_version(job.target_env), self._newest)
            fixed = any(flag.lstrip("-").startswith("spirv-max-version") for flag in job.flags)
            limit = [] if fixed else ["--spirv-max-version={}.{}".format(*version)]
            return [*limit, *forward_flags(job.flags), source, "-o", target]
        chosen = any(flag.lstrip("-").startswith("spirv-target-env") for flag in job.flags)
        builtins = ["--spirv-target-env=CL2.0"] * (not chosen and _orders_memory(jobs.input_module(job)))
        return ["-r", *builtins, *self._specialize(job), *job.flags, source, "-o", target]

    def _specialize(self, job: Job) -> list[str]:
        """IR has no specialization constants, so they get their values now. Floats go as their bit patterns."""
        if not job.case.launches or not job.case.launches[0].spec:
            return []
        values = jobs.specializations(jobs.input_module(job), job.case.launches[0])
        words = [f"{spec_id}:i{width}:{bits}" for spec_id, (width, bits) in values.items()]
        return [f"--spec-const={' '.join(words)}"] if words else []

    def steps(self, job: Job, source: str, target: str) -> list[list[str]]:
        if job.input.form is Form.SPIRV or job.input.data.startswith(b"BC"):
            return super().steps(job, source, target)
        return [[str(self._assembler), source, "-o", f"{source}.bc"], *super().steps(job, f"{source}.bc", target)]

    def classify(self, job: Job, reply: Reply) -> Status:
        # An odd width that the source asked for needs an extension. One that the optimiser made up is a fault.
        if "InvalidBitWidth" in reply.log and isinstance(job.case.program, str) and "_BitInt" in job.case.program:
            return Status.UNSUPPORTED
        if reply.status is Status.REJECTED and re.match(r"\S*llvm-as\S*: ", reply.log):
            return Status.UNSUPPORTED  # text that its LLVM cannot parse never reached the translator
        return super().classify(job, reply)
