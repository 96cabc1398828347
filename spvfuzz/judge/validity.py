"""Whether a module is valid, and for which target environment."""

from contextlib import suppress

from spvfuzz.cases.case import Case
from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.standing import Standing
from spvfuzz.rules.environment import environment, environments, universal
from spvfuzz.spirv.binary import decode
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Limits
from spvfuzz.tools.toolbox import Toolbox

SOURCE_ENV = "opencl2.2"


def newest_version(vulkan: str) -> tuple[int, int]:
    """The newest SPIR-V that a Vulkan environment takes."""
    return environment(vulkan).newest


def vulkan_environment(artifact: Artifact, case: Case) -> str | None:
    """For a Vulkan module that a route has made from an OpenCL case; None for anything else."""
    with suppress(SpvfuzzError):
        if artifact.form is Form.SPIRV and case.is_opencl and decode(artifact.data, until="OpMemoryModel").is_shader:
            return environments(jobs.module_of(artifact.data))[0]
    return None


def output_environment(data: bytes, case: Case, env: str, from_llvm: bool) -> str:
    """A compiler is not told the environment, so what came through one is held to the core rules only."""
    if vulkan := vulkan_environment(Artifact(Form.SPIRV, data), case):
        return vulkan
    return universal((1, data[5] if len(data) > 5 else 0)) if from_llvm else env


def objection(toolbox: Toolbox, data: bytes, case: Case, env: str, limits: Limits) -> str | None:
    """What the released validator rightly has against a module, or "" if nothing. None if it gave no answer."""
    return Standing(toolbox, data, case, env, limits).objection
