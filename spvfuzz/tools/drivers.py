"""The OpenCL drivers that are known by name, and what each needs."""

import os
from dataclasses import replace
from random import Random
from typing import Any

from spvfuzz.cases.case import Case
from spvfuzz.tools.base import Job, Reply, Status
from spvfuzz.tools.opencl import OpenCL
from spvfuzz.tools.tool import Flags


class Pocl(OpenCL):
    def environment(self) -> dict[str, str]:
        # Two threads still run work-groups side by side; one for each core, in each worker, would only wait.
        return super().environment() | {"POCL_KERNEL_CACHE": "0", "POCL_MAX_PTHREAD_COUNT": "2"}

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        method = ("POCL_WORK_GROUP_METHOD=cbs",) if rng.random() < 0.25 else ()
        return method + super().random_flags(rng, case)


class Intel(OpenCL):
    def environment(self) -> dict[str, str]:
        folders = [self.release.path.parent, *([self.release.prefix / "lib"] if self.release.prefix else [])]
        paths = [*map(str, folders), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        return super().environment() | {"LD_LIBRARY_PATH": os.pathsep.join(paths)}


class Rusticl(OpenCL):
    def environment(self) -> dict[str, str]:
        return super().environment() | {"RUSTICL_ENABLE": "llvmpipe", "MESA_SHADER_CACHE_DISABLE": "true"}


class Oclgrind(OpenCL):
    """Its checks are settings, such as `OCLGRIND_DATA_RACES=1`, and what they find is in the log."""

    _FATAL = "OCLGRIND FATAL ERROR"  # it abandons the kernel, yet reports success

    def environment(self) -> dict[str, str]:
        return super().environment() | {"OCLGRIND_NUM_THREADS": "1", "OCLGRIND_MAX_ERRORS": "20"}

    def plan(self, job: Job) -> dict[str, Any]:
        return super().plan(job) | {"log": {"variable": "OCLGRIND_LOG", "fatal": self._FATAL}}

    def attempt(self, job: Job) -> Reply:
        reply = super().attempt(job)
        if "\tKernel: " in reply.log:  # its cap on errors counts for the whole process, which would fall silent
            self.close()
        if reply.status is Status.OK and self._FATAL in reply.log:
            return replace(reply, status=Status.CRASH, buffers=(), ending="fatal error")
        return reply
