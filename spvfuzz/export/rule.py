"""Which part of a specification a finding breaks, in Markdown."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from spvfuzz.errors import SpvfuzzError
from spvfuzz.export.material import Material
from spvfuzz.judge import operations
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.trail import Step
from spvfuzz.rules.book import Inspection, inspect
from spvfuzz.rules.rule import Rule
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form

_SPIRV = "https://registry.khronos.org/SPIR-V/specs/unified1"
_CORE = f"{_SPIRV}/SPIRV.html"
_SETS = {"OpenCL.std": "OpenCL.ExtendedInstructionSet.100.html", "GLSL.std.450": "GLSL.std.450.html"}
_OPENCL = "https://registry.khronos.org/OpenCL/specs/3.0-unified/html"
_LANGREF = "https://llvm.org/docs/LangRef.html"
_VALIDATION = f"[SPIR-V 2.16, Validation Rules]({_CORE}#_validation_rules)"
_MOST_OPERATIONS = 12


def _stated(rule: Rule) -> str:
    return f"{rule.section}: {rule.summary}"


def _inspected(data: bytes, env: str) -> Inspection:
    with suppress(SpvfuzzError):
        return inspect(jobs.module_of(data), env)
    return Inspection()


def _blamed(material: Material) -> Step:
    chain = material.last.chain
    return next((step for step in reversed(chain) if step.tool.name == material.finding.tool), chain[-1])


def _invalid(material: Material) -> Iterator[str]:
    step = _blamed(material)
    if step.tool.name == VALIDATOR:
        inspection = _inspected(step.job.input.data, step.job.target_env)
    else:
        inspection = _inspected(step.reply.output.data if step.reply.output else b"", step.output_environment)
    rules = dict.fromkeys(each.rule for each in inspection.binding or inspection.violations)
    yield from map(_stated, rules)
    if not rules:
        yield f"A module must keep {_VALIDATION} and those of each instruction. spirv-val's message names the one."


def _valid(material: Material) -> Iterator[str]:
    step = _blamed(material)
    if step.job.input.form is Form.SPIRV:
        if rule := _inspected(step.job.input.data, step.job.target_env).refuting(material.finding.evidence):
            yield f"The module keeps the rule that the message names. {_stated(rule)}"
        elif material.finding.reference == "invalid":
            yield f"A validator must accept or refuse any module, by {_VALIDATION}."
        else:
            yield f"The module keeps {_VALIDATION}, as far as spirv-val and spvfuzz check them."
    else:
        yield f"The input is valid by {_language(step)}, and the tool does not say that it lacks a feature of it."


def _language(step: Step) -> str:
    return {
        Form.SPIRV: f"[the SPIR-V specification]({_CORE})",
        Form.LLVM: f"[the LLVM Language Reference]({_LANGREF})",
        Form.MLIR: "[MLIR's SPIR-V dialect](https://mlir.llvm.org/docs/Dialects/SPIR-V/)",
    }.get(step.job.input.form, f"[the OpenCL C specification]({_OPENCL}/OpenCL_C.html)")


def _link(module: Module, name: str) -> str:
    sets = (
        module.imports.get(inst.args[0]) for inst in module.insts if inst.op == "OpExtInst" and inst.args[1] == name
    )
    page = _SETS.get(str(next(sets, "")))
    return f"[{name}]({_SPIRV}/{page})" if page else f"[{name}]({_CORE}#{name})" if name.startswith("Op") else name


def _computed(material: Material) -> Iterator[str]:
    step, module = _blamed(material), material.judge.consult(material.case).module
    if material.finding.by_vote or module is None:
        yield "spvfuzz's interpreter cannot run this kernel. The expected values are those of the other drivers."
        return
    yield (
        f"The expected values follow from {_language(step)}. An interpreter computed them, and met no undefined "
        "behaviour, data race or unspecified value on the way."
    )
    if names := sorted(operations.counted(module))[:_MOST_OPERATIONS]:
        own = "The operations involved" if isinstance(material.case.program, Module) else "As SPIR-V, the kernel uses"
        yield f"{own}: {', '.join(_link(module, name) for name in names)}."


def _types(material: Material) -> Iterator[str]:
    yield (
        f"Without an extension, [SPIR-V 2.16.1]({_CORE}#_universal_validation_rules) allows integers of 8, 16, 32 or "
        "64 bits, floats of 16, 32 or 64 bits, and vectors of 2, 3, 4, 8 or 16 components; and the length of an "
        f"[OpTypeArray]({_CORE}#OpTypeArray) is at least 1. Only the front end can point to the source of another type."
    )


def _ordered(material: Material) -> Iterator[str]:
    vulkan = "[the Vulkan memory model](https://docs.vulkan.org/spec/latest/appendices/memorymodel.html)"
    opencl = f"[the OpenCL memory model]({_OPENCL}/OpenCL_API.html#_memory_model)"
    is_vulkan = str(material.case.target_env).startswith("vulkan") or not material.case.is_opencl
    yield f"The outcomes that the case may have are those of {vulkan if is_vulkan else opencl}."


_BY_KIND: dict[Kind, Callable[[Material], Iterator[str]]] = {
    Kind.WRONG_RESULT: _computed,
    Kind.INVALID_OUTPUT: _invalid,
    Kind.FALSE_ACCEPT: _invalid,
    Kind.LATE_DIAGNOSTIC: _types,
    Kind.FORBIDDEN_OUTCOME: _ordered,
    Kind.MODEL_MISMATCH: _ordered,
}


def paragraphs(material: Material) -> list[str]:
    return list(_BY_KIND.get(material.finding.kind, _valid)(material))
