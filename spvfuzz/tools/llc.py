"""llc, LLVM's own SPIR-V back end."""

import re
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form, Job
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Flags


class Llc(LlvmTool):
    forms = MappingProxyType({Form.LLVM: Form.SPIRV})
    default_flags = (("-O0",),)
    declines = re.compile(
        r"requires? the following SPIR-V extension|requires SPIR-V version|Unable to meet SPIR-V requirements"
        r"|\.ll:\d+:\d+: error: "  # text in another LLVM's syntax
    )

    def refusal(self, job: Job) -> str | None:
        return "only OpenCL targets are tested through llc" if job.target_env.startswith("vulkan") else None

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        major, minor = jobs.spirv_version(job.target_env)
        triple = f"spirv{jobs.address_bits(job.case)}v{major}.{minor}-unknown-unknown"
        return [f"-mtriple={triple}", "-filetype=obj", *job.flags, source, "-o", target]

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        return (rng.choice(("-O0", "-O0", "-O2")), *["-verify-machineinstrs"] * (rng.random() < 0.25))
