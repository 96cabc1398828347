"""mlir-translate: SPIR-V into MLIR's dialect and back, or that dialect's text into SPIR-V."""

import re
from dataclasses import replace
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case
from spvfuzz.errors import UnsupportedError
from spvfuzz.generate.features import Profile
from spvfuzz.spirv import flow, folding, mlir
from spvfuzz.spirv.module import Function, Module
from spvfuzz.tools import jobs, process, scratch
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.tool import Flags, Program

# As a flag, this has spvfuzz write the dialect itself, so that a failing deserializer cannot hide the serializer.
SERIALIZE = "--serialize-spirv"
_WRITTEN = "written.mlir"
_ID = re.compile(r"(?<=<id>)[ :]+(\d+)")
_VERIFIER = re.compile(r"error: 'spirv\.[\w.]+' op (?!requires attribute)")

# Features whose instructions or decorations the dialect lacks, and those of which it has a part, or only lately.
_NEVER = """any-all copies copy-logical ctz shuffles quantize less-or-greater maths-with-pointers reduced-precision
    geometric packing pointer-comparisons vload-vstore half-storage array-length packed-structs saturation switch jumps
    decoration-groups size-by-id size-constant lifetimes nops restrict argument-decorations pointer-initialisers"""
_SELDOM = """no-wrap integer-builtins relational-builtins exact-maths maths common-builtins matrices rounding-modes
    atomics atomic-orders subgroups work-group-functions constant-tables program-scope-variables null-constants
    in-bounds debug-info structs unions copy-memory wide-vectors"""
_WEIGHTS = {"spec-initialisers": 2, "loops": 0.3, "if": 0.5, "conditionals": 0.5, "barriers": 0.3, "float": 0.6}


class Mlir(Program):
    forms = MappingProxyType({Form.SPIRV: Form.SPIRV, Form.MLIR: Form.SPIRV})
    has_passes = True  # so that a fault of the serializer alone is named as that
    declines = re.compile(
        r"error: .*(\b(unhandled|unsupported|unimplemented)\b|not (yet )?supported|unknown (capability|extension)"
        r"|cannot serialize|vector length has to be|values of length 2/3/4, but got)"
    )

    def narrow(self, profile: Profile) -> Profile:
        versions = tuple(version for version in profile.spirv_versions if (1, 3) <= version <= (1, 5))
        weights = {**dict.fromkeys(_SELDOM.split(), 0.08), **_WEIGHTS, **profile.weights}
        return replace(profile, without=profile.without | set(_NEVER.split()), weights=weights, spirv_versions=versions)

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        return (SERIALIZE,) if rng.random() < 0.4 else ()

    def refusal(self, job: Job) -> str | None:
        if job.input.form is Form.SPIRV and _has_buffer_blocks(jobs.input_module(job)):
            return "MLIR has no BufferBlock: every buffer is a Block there"
        if job.input.form is Form.SPIRV and any(map(_jumps_out, jobs.input_module(job).functions.values())):
            return "MLIR has no `break` or `continue` out of a selection"
        try:
            self.files(job)
        except UnsupportedError as error:
            return f"spvfuzz cannot write {error} in MLIR"
        return None

    def admits(self, job: Job) -> bool:
        """The errors of parser, verifier and serializer all look alike, so mlir-opt is asked."""
        verifier = self.release.path.resolve().with_name("mlir-opt")
        text = job.input.data if job.input.form is Form.MLIR else self.files(job).get(_WRITTEN, "").encode()
        if not text or not verifier.is_file():
            return False
        with scratch.folder() as folder:
            (folder / "input.mlir").write_bytes(text)
            ended = process.run([str(verifier), "input.mlir", "-o", "output.mlir"], folder, job.limits)
        self.cpu += ended.cpu
        return ended.status is Status.OK

    def classify(self, job: Job, reply: Reply) -> Status:
        status = super().classify(job, reply)
        if "invalid enclosed op" in reply.log and job.input.form is Form.SPIRV:  # it claims none that need a capability
            computed = {inst.args[0] for inst in jobs.input_module(job).all("OpSpecConstantOp")}
            status = status if computed <= {*folding.ANYWHERE, "UConvert"} else Status.UNSUPPORTED
        if job.input.form is Form.MLIR:  # text that it cannot parse may be in the syntax of another release
            doubtful = status is Status.REJECTED and not _VERIFIER.search(reply.log)
        else:  # and spvfuzz's own text is no evidence against it until it has agreed that the text is valid
            doubtful = SERIALIZE in job.flags and status is not Status.OK
        return Status.UNSUPPORTED if doubtful and not self.admits(job) else status

    def attempt(self, job: Job) -> Reply:
        """An id in a message gets its opcode, since different faults share such a message."""
        reply = super().attempt(job)
        if job.input.form is not Form.SPIRV or "<id>" not in reply.log:
            return reply
        opcodes = {str(int(id)): inst.op for id, inst in jobs.input_module(job).defs.items()}
        return replace(reply, log=_ID.sub(lambda id: f"{id[0]} [{opcodes.get(id[1], 'undefined')}] ", reply.log))

    def files(self, job: Job) -> dict[str, str]:
        written = job.input.form is Form.SPIRV and SERIALIZE in job.flags
        return {_WRITTEN: mlir.render(jobs.input_module(job))} if written else {}

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        return [
            "--no-implicit-module",
            SERIALIZE,
            *(flag for flag in job.flags if flag != SERIALIZE),
            source,
            "-o",
            target,
        ]

    def steps(self, job: Job, source: str, target: str) -> list[list[str]]:
        if job.input.form is Form.MLIR or SERIALIZE in job.flags:
            return super().steps(job, source if job.input.form is Form.MLIR else _WRITTEN, target)
        reading = [str(self.release.path), "--deserialize-spirv", source, "-o", f"{source}.mlir"]
        return [reading, *super().steps(job, f"{source}.mlir", target)]


def _jumps_out(function: Function) -> bool:
    """Whether a selection is left for the merge block or the continue target of a loop around it."""
    graph = flow.successors(function)
    merges = [(block.label, inst) for block in function.blocks for inst in block.insts[-2:-1]]
    loops = [(header, inst.args[:2]) for header, inst in merges if inst.op == "OpLoopMerge"]
    for header, end in ((header, inst.args[0]) for header, inst in merges if inst.op == "OpSelectionMerge"):
        inside, pending = {header}, [header]
        while pending:
            reached = set(graph[pending.pop()]) - inside - {end}
            if any(start not in inside and not reached.isdisjoint(exits) for start, exits in loops):
                return True
            inside |= reached
            pending += reached
    return False


def _has_buffer_blocks(module: Module) -> bool:
    return any("BufferBlock" in decorations for decorations in module.decorations.values())
