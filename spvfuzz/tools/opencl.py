"""Any OpenCL driver, from source or from SPIR-V. Its flags are build options."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any

from spvfuzz.cases.case import Case, Language, Launch
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.capabilities import Capabilities, from_queries
from spvfuzz.tools.driver import SCRIPTS, Driver, plan_arg
from spvfuzz.tools.tool import Flags

# Errors that say the launch does not suit the kernel or the device; they say nothing against the compiler.
_MISFITS = re.compile(
    r"CL_(INVALID_(ARG_\w+|KERNEL_ARGS|MEM_OBJECT|SAMPLER|WORK_\w+|GLOBAL_\w+|BUFFER_SIZE|SPEC_ID|BUILD_OPTIONS"
    r"|OPERATION)|OUT_OF_RESOURCES|MEM_OBJECT_ALLOCATION_FAILURE)|host error"
)


class OpenCL(Driver):
    api = "OpenCL"
    script = SCRIPTS / "run_opencl.py"
    declines = re.compile(r"error: .*(requires .* (support|extension)|is not supported on this target)")

    def environment(self) -> dict[str, str]:
        return {"OCL_ICD_VENDORS": str(self.release.path)}

    def claims(self, facts: Mapping[str, Any]) -> Capabilities:
        return from_queries(facts)

    def options(self, job: Job) -> list[str]:
        return (jobs.build_options(job.case) if job.input.form is Form.SOURCE else []) + super().options(job)

    @property
    def forms(self) -> dict[Form, Form]:  # type: ignore[override]
        return dict.fromkeys(
            [Form.SOURCE, Form.SPIRV] if self.capabilities.spirv_versions else [Form.SOURCE], Form.RESULTS
        )

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        return ("-cl-opt-disable",) if rng.random() < 0.2 else ()

    def refusal(self, job: Job) -> str | None:
        claims = self.capabilities
        if job.input.form is Form.SPIRV:
            lacking = claims.lacks_for_module(jobs.input_module(job))
        elif job.case.language in (Language.OPENCL_CPP, Language.SYCL):
            lacking = "C++"
        elif job.case.twin and job.case.twin.address_bits != claims.address_bits:
            lacking = f"{job.case.twin.address_bits}-bit addresses"
        else:
            lacking = claims.lacks_for_source(job.input.data.decode(errors="replace"), job.case.build_options)
        lacking = lacking or next(filter(None, map(claims.lacks_for_launch, job.case.launches)), None)
        return lacking and f"{self.name} does not claim to support {lacking}"

    def classify(self, job: Job, reply: Reply) -> Status:
        status = super().classify(job, reply)
        if status is not Status.REJECTED:
            return status
        if reply.ending == "CL_OUT_OF_HOST_MEMORY":
            return Status.OUT_OF_MEMORY
        source = job.input.data.decode(errors="replace") if job.input.form is Form.SOURCE else ""
        excused = _MISFITS.fullmatch(reply.ending) or self.capabilities.explains_failure(source)
        return Status.UNSUPPORTED if excused else status

    def plan_launch(self, job: Job, launch: Launch) -> dict[str, Any]:
        from_spirv = job.input.form is Form.SPIRV
        spec = jobs.specializations(jobs.input_module(job), launch) if from_spirv and launch.spec else {}
        return {
            "kernel": launch.kernel,
            "global": launch.global_size,
            "local": launch.local_size,
            "offset": launch.offset,
            "spec": {key: bits.to_bytes((width + 7) // 8, "little").hex() for key, (width, bits) in spec.items()},
            "args": {index: plan_arg(arg) for index, arg in sorted(launch.args.items())},
        }
