"""spirv-val, the validator."""

import re
from types import MappingProxyType

from spvfuzz.tools.base import Form, Job
from spvfuzz.tools.tool import Program


class SpirvVal(Program):
    forms = MappingProxyType({Form.SPIRV: Form.SPIRV})
    validates = True
    declines = re.compile(r"Unrecognized target env")

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        return ["--target-env", job.target_env, *job.flags, source]
