"""Finds a driver that gets a wrong value from a tool's wrong output, and would get the right one from a right one."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.trail import Step, as_allowed
from spvfuzz.reference.compare import rules_out
from spvfuzz.toolchain import find
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form, Status

_OPENCL, _VULKAN = ("pocl", "intel", "rusticl"), ("lavapipe",)
_BRIDGES = ("llvm-spirv", "llc")  # from LLVM IR to what drivers read


def is_wrong(ran: Step) -> bool:
    """Whether a driver gave values that the header rules out."""
    return any(
        rules_out(held, buffers[index])
        for launch, buffers in zip(ran.job.case.launches, ran.reply.buffers, strict=False)
        for index, held in launch.expected.items()
    )


def _bridged(judge: Judge, step: Step) -> Iterator[tuple[Step, bool]]:
    """Each way to a module, and whether that is a shader."""
    for name in [""] if step.writes is Form.SPIRV else filter(find.is_present, _BRIDGES):
        with suppress(SpvfuzzError):
            ready = step.then(tool := judge.toolbox.stock(name), tool.default_flags[0]) if name else step
            if ready.reply.output:
                yield ready, jobs.module_of(ready.reply.output.data).is_shader


def _control(step: Step, ran: Step) -> Step | None:
    """The same run on what the blamed step was given; or on the source, where that is all the driver can read."""
    bridge = ran.before if ran.before is not step else None
    for earlier in reversed(step.chain):
        given = earlier.job.input
        if given.form is Form.LLVM and bridge and earlier is step:
            bridged = Step(bridge.tool, replace(bridge.job, input=given, case=ran.job.case), earlier.source)
            return bridged.then(ran.tool, ran.job.flags) if bridged.reply.output else bridged
        direct = Step(ran.tool, replace(ran.job, input=given), earlier.source)
        if given.form is Form.SPIRV and jobs.module_of(given.data).is_shader == (ran.tool.name in _VULKAN):
            return direct
        if given.form is Form.SOURCE and ran.tool.writes(given.form) and not ran.tool.refusal(direct.job):
            return direct
    return None


def witness(judge: Judge, step: Step, install: bool = False) -> Step | None:
    """The driver's step. With `install`, the usual driver is fetched if it is missing."""
    for ready, is_shader in _bridged(judge, step):
        names = _VULKAN if is_shader else _OPENCL
        # Optimising often hides a value that is merely undefined.
        for flags, name in itertools.product([()] + [("-cl-opt-disable",)] * (not is_shader), names):
            if not (find.is_present(name) or (install and name == names[0])):
                continue
            with suppress(SpvfuzzError):
                ran = ready.then(judge.toolbox.stock(name), flags)
                if not ran.tool.writes(Form.SPIRV) or ran.tool.refusal(ran.job):
                    continue
                case = as_allowed(judge, ran.job.case, [(each.tool, each.job.flags) for each in ran.chain])
                ran = replace(ran, job=replace(ran.job, case=case))
                if is_wrong(ran) and _passes(_control(step, ran)):
                    return ran
    return None


def _passes(control: Step | None) -> bool:
    return control is None or (control.reply.status is Status.OK and not is_wrong(control))
