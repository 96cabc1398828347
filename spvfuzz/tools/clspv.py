"""clspv, from OpenCL C or the translator's LLVM IR to a Vulkan compute shader."""

import re
from dataclasses import replace
from functools import cached_property
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.features import Profile
from spvfuzz.spirv.module import Module
from spvfuzz.tools import jobs, samples
from spvfuzz.tools.base import Form, Job
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Flags

# What its documentation rules out but its front end lets through: in C, and as instructions.
_RULED_OUT_IN_C = re.compile(
    r"\b(u?intptr_t|packed|_BitInt|atomic_flag\w*|atomic_init|ATOMIC_VAR_INIT|printf|to_(global|local|private))\b"
    r"|\bwork_group_(all|any|broadcast|reduce|scan)|cl_khr_int64_\w+_atomics"
    r"|\bbitfield_(insert|extract)|\bbit_reverse\b"
)
_HALF_ARGUMENT = re.compile(r"\b(?:__)?kernel\b[^;{]{0,4000}?\bhalf\s*\*")
_RULED_OUT = frozenset(
    (
        *("OpConvertPtrToU", "OpConvertUToPtr", "OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff", "OpAtomicFlagTestAndSet"),
        # The translator makes these into calls of functions that are not in clspv's OpenCL C.
        *("OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract", "OpBitReverse"),
        *("OpSMulExtended", "OpUMulExtended", "OpIAddCarry", "OpISubBorrow", "fmax_common", "fmin_common"),
    )
)
_WITHOUT = """bit-int packed-structs pointer-integers pointer-comparisons pointer-in-variable pointer-initialisers
    generic-pointers program-scope-variables work-group-functions subgroups fp16 fp64 irreducible spec-initialisers
    local-arguments half-storage bit-fields extended-arithmetic"""
_CHOICES = (
    ("", "", "--pod-ubo", "--cluster-pod-kernel-args=0"),
    ("", "", "--spv-version=1.5", "--spv-version=1.6"),
)


class Clspv(LlvmTool):
    forms = MappingProxyType({Form.SOURCE: Form.SPIRV, Form.LLVM: Form.SPIRV})
    # It compiles a subset of OpenCL C, so whatever it refuses at a source line is outside that.
    declines = re.compile(
        r"^\S+:\d+:\d+: (fatal )?error: |Unknown command line argument|Cannot find option", re.MULTILINE
    )

    def narrow(self, profile: Profile) -> Profile:
        return replace(profile, without=profile.without | set(_WITHOUT.split()), c_versions=((1, 2),))

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        return tuple(filter(None, map(rng.choice, _CHOICES)))

    @cached_property
    def _reads_ir(self) -> bool:
        return samples.passed(self.attempt(samples.job(Form.LLVM)), Form.SPIRV)

    def refusal(self, job: Job) -> str | None:
        if job.input.form is Form.LLVM and not self._reads_ir:
            return f"{self.label} fails on the plainest LLVM IR"
        program = job.case.program
        module = program if isinstance(program, Module) else job.case.twin
        names = [inst.op for inst in module.insts] if module else []
        if isinstance(program, Module):  # a twin's extended instructions stand for functions of OpenCL C
            names += [inst.args[1] for inst in program.insts if inst.op == "OpExtInst"]
        found = next((name for name in names if name in _RULED_OUT), None)
        if isinstance(program, str) and (word := _RULED_OUT_IN_C.search(program)):
            found = word[0]
        elif module and any("CPacked" in each for each in module.decorations.values()):
            found = "packed structs"
        elif _takes_halves(program) if isinstance(program, Module) else _HALF_ARGUMENT.search(program):
            found = "pointers to half as a kernel's arguments"
        return found and f"clspv does not claim to support {found}"

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        from_source = job.input.form is Form.SOURCE
        words = [*(jobs.build_options(job.case) if from_source else ("-x", "ir")), *job.flags]
        usual = ["--arch=spir64" if jobs.address_bits(job.case) == 64 else "--arch=spir", "--spv-version=1.3"]
        usual += ["--long-vector", "--inline-entry-points", "-w"]
        usual.append("--module-constants-in-storage-buffer")  # or a constant's address may not be taken
        if job.case.language is Language.OPENCL_CPP and from_source:
            usual.append("--cl-std=CLC++")
        if any(any(launch.offset or ()) for launch in job.case.launches):
            usual.append("--global-offset")
        stated = {_option(word) for word in words}  # it refuses an option that comes twice
        return [*(word for word in usual if _option(word) not in stated), *words, source, "-o", target]


def _takes_halves(module: Module) -> bool:
    kernels = (module.functions[entry.args[1]] for entry in module.entry_points.values())
    types = [module.defs[parameter.type] for kernel in kernels for parameter in kernel.params]
    pointees = (module.defs[type.args[1]] for type in types if type.op == "OpTypePointer")
    return any((pointee.op, *pointee.args[:1]) == ("OpTypeFloat", 16) for pointee in pointees)


def _option(word: str) -> str:
    return word.lstrip("-").partition("=")[0]
