"""A concurrent case as tools get it: a kernel with one launch, and what the memory model allows that launch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import SetupError, UnsupportedError
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import Route
from spvfuzz.model.litmus.placement import Flavour, Placement
from spvfuzz.model.outcomes import Allowed, Buffers, Question
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Form
from spvfuzz.tools.toolbox import Toolbox
from spvfuzz.tools.vulkan import Vulkan

MAX_WORK_ITEMS = 16
_SECONDS_FOR_A_KERNEL = 3  # after which it is left to the reference and the vote
_SHOWN = 12


@dataclass(frozen=True)
class Subject:
    saved: Case  # what a finding holds: the litmus test, or the kernel itself
    oracle: Oracle  # of the kernel
    allowed: Allowed  # of a race-free subject: all its outcomes, each exactly known
    placement: Placement | None = None

    def spell(self, outcome: Buffers) -> str:
        question = self.allowed.question
        if self.placement:
            pairs = zip(self.placement.names, np.frombuffer(b"".join(outcome), "<i4").tolist(), strict=True)
            return " ".join(f"{name}={value}" for name, value in pairs if "_none" not in name)
        words = []
        for index, data in zip(question.buffers, outcome, strict=True):
            dtype = values.dtype(question.launch.args[index].type)
            numbers = np.frombuffer(data, dtype)
            others = [np.frombuffer(each[question.buffers.index(index)], dtype) for each in self.allowed.executions]
            varies = np.any([each != numbers for each in others], axis=0)
            words += [f"arg{index}[{at}]={numbers[at]}" for at in np.flatnonzero(varies)]
        return " ".join(words[:_SHOWN] + ["..."] * (len(words) > _SHOWN))


def _subject(saved: Case, oracle: Oracle, question: Question, placement: Placement | None = None) -> Subject:
    allowed = question.ask()
    if not allowed.answer.racy and not (allowed.answer.complete and allowed.executions):
        raise UnsupportedError("its loops may not end")
    return Subject(saved, oracle, allowed, placement)


def of_test(case: Case, placement: Placement, flavour: Flavour) -> Subject:
    """Raises UnsupportedError."""
    kernel = placement.once(flavour)
    module, launch = kernel.twin or kernel.program, kernel.launches[0]
    assert isinstance(module, Module)
    question = Question(
        module, launch, tuple(launch.args), [max(launch.args)], tuple(each.name for each in placement.buffers)
    )
    oracle = Oracle(kernel, "inconclusive", module=module)
    return _subject(replace(case, target_env=flavour.value), oracle, question, placement)


def of_kernel(oracle: Oracle, insist: bool = False) -> Subject | None:
    """For a small launch that the model decides. Unless one insists, it has atomics and more than one right answer."""
    case, module = oracle.case, oracle.module
    if not module or len(case.launches) != 1 or oracle.status == "invalid" or case.language is Language.MLIR:
        return None
    launch = case.launches[0]
    if math.prod(launch.global_size) > MAX_WORK_ITEMS or not (insist or _is_open(oracle, module)):
        return None
    buffers = tuple(index for index, arg in sorted(launch.args.items()) if arg.kind == "buffer")
    try:
        subject = _subject(case, oracle, Question(module, launch, buffers, seconds=_SECONDS_FOR_A_KERNEL))
    except UnsupportedError:
        return None
    answer = subject.allowed.answer  # a shader that predates the Vulkan memory model is not undefined by it
    return None if answer.racy and answer.program.dialect == "glsl" else subject


def _is_open(oracle: Oracle, module: Module) -> bool:
    inexact = oracle.status == "ok" and any(value.cause is not None for value in oracle.outcomes[0].buffers.values())
    return (inexact or oracle.status == "inconclusive") and any(inst.op.startswith("OpAtomic") for inst in module.insts)


def flavours(toolbox: Toolbox, target_env: str | None, route: Route) -> list[Flavour]:
    """The languages in which a litmus test goes down a route."""
    try:
        first = toolbox.get(route.specs[0])
    except SetupError:
        if route.optional:
            return []
        raise
    env = target_env or ""
    if env.startswith("vulkan") or isinstance(first, Vulkan):
        return [Flavour.VULKAN]
    if first.writes(Form.SOURCE) and not (env.startswith("spv") and first.writes(Form.SPIRV)):
        return [Flavour.OPENCL_C]
    keeps_shaders = first.writes(Form.SPIRV) not in (Form.LLVM, Form.RESULTS)
    return [Flavour.KERNEL, *[Flavour.VULKAN] * (keeps_shaders and not env)]
