"""Whether a module is valid, and for which target environment."""

from spvfuzz.cases.case import Case
from spvfuzz.errors import SetupError, SpvfuzzError
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Status
from spvfuzz.tools.toolbox import Toolbox

SOURCE_ENV = "opencl2.2"
_VULKAN = ("vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3")
_OPENCL = (("opencl1.2", "opencl2.2"), ("opencl2.2",), ("opencl2.2",))


def universal(version: tuple[int, int]) -> str:
    return "spv{}.{}".format(*min(max(version, (1, 0)), (1, 6)))


def environments(module: Module) -> list[str]:
    """The environments that a module may be meant for, the narrowest first."""
    minor = module.version[1]
    if module.is_shader:
        return [*dict.fromkeys(_VULKAN[minor:]), universal(module.version)]
    return [*(_OPENCL[minor] if minor < len(_OPENCL) else ()), universal(module.version)]


def newest_version(vulkan: str) -> tuple[int, int]:
    """The newest SPIR-V that a Vulkan environment takes."""
    return 1, max((minor for minor, env in enumerate(_VULKAN) if env == vulkan), default=len(_VULKAN) - 1)


def vulkan_environment(artifact: Artifact, case: Case) -> str | None:
    """For a Vulkan module that a route has made from an OpenCL case; None for anything else."""
    try:
        module = jobs.module_of(artifact.data) if artifact.form is Form.SPIRV and case.is_opencl else None
    except SpvfuzzError:
        return None
    return environments(module)[0] if module and module.is_shader else None


def output_environment(data: bytes, case: Case, env: str, from_llvm: bool) -> str:
    """A compiler is not told the environment, so what came through one is held to the core rules only."""
    if vulkan := vulkan_environment(Artifact(Form.SPIRV, data), case):
        return vulkan
    return universal((1, data[5] if len(data) > 5 else 0)) if from_llvm else env


def objection(toolbox: Toolbox, data: bytes, case: Case, env: str, limits: Limits) -> str | None:
    """What the released validator has against a module, or "" if nothing. None if it gave no answer."""
    reply = toolbox.stock("spirv-val").run(Job(Artifact(Form.SPIRV, data), case, env, limits=limits))
    if reply.status is Status.UNSUPPORTED:
        raise SetupError(f"spirv-val does not know the target environment {env[:40]!r}")
    return {Status.OK: "", Status.REJECTED: reply.log.strip() or reply.ending}.get(reply.status)
