"""Judges a front end on types that SPIR-V lacks: it refuses them and says where, or the whole route succeeds."""

import re
from collections.abc import Iterator
from dataclasses import replace

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import UnsupportedError
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.host_code import host_lines, marks_a_kernel
from spvfuzz.judge.referee import Ruling
from spvfuzz.judge.signatures import excerpt, first_error, generalise
from spvfuzz.tools.base import Artifact, Job, Reply, Status
from spvfuzz.tools.clang import TYPE_REFUSAL, Clang
from spvfuzz.tools.tool import Flags, Tool
from spvfuzz.tools.toolbox import Toolbox

DIAGNOSED = "diagnosed"
_LANGUAGES = {Language.OPENCL_C: "OpenCL C", Language.OPENCL_CPP: "C++ for OpenCL", Language.SYCL: "SYCL"}
_NO_CODE = re.compile(
    r'^(?:[!;]|target |attributes |source_filename).*|"[^"\n]*"|[%@!#$][\w.$-]+|^[\w.$-]+:', re.MULTILINE
)
_TYPES = re.compile(r"\bi(\d+)\b|\b(fp128|x86_fp80|ppc_fp128|bfloat)\b|\[(0) x |<(\d+) x ")
# clang also makes odd integers of its own accord, for bit-fields and overflow checks. Those are not the source's.
_ASKS_FOR_INTEGERS = re.compile(r"_BitInt|_ExtInt|int128|\bmode_*\s*\(")
_LOCATION = re.compile(r"^([^\n:]+):(\d+):\d+: error: ", re.MULTILINE)


def foreign_types(ir: str, case: Case, consumer: Tool, flags: Flags) -> Iterator[tuple[str, str]]:
    """The types in this IR that the consumer cannot be expected to turn into SPIR-V: how each starts, and its kind."""
    precise = re.search("_BitInt|_ExtInt", str(case.program))  # one missing check lets all its widths through
    extended = any("spirv-ext" in flag for flag in flags)
    for found in _TYPES.finditer(_NO_CODE.sub("", ir)):
        width, real, zero, lanes = found.groups()
        if zero:
            yield found[0], "a zero-length array"
        elif extended:
            continue
        elif real:
            yield found[0], "a bfloat" if real == "bfloat" else "a float of more than 64 bits"
        elif lanes and int(lanes) not in (2, 3, 4, 8, 16):
            yield found[0], "a vector of an odd length"
        elif width and int(width) not in (1, 8, 16, 32, 64) and _ASKS_FOR_INTEGERS.search(str(case.program)):
            plain = "an integer of more than 64 bits" if int(width) > 64 else "an integer of an odd width"
            if int(width) > 64 or consumer.name != "llc":  # which widens narrow ones
                yield found[0], "a _BitInt of an unusual width" if precise else plain


def too_late(
    toolbox: Toolbox, front_end: Tool, job: Job, given: Artifact, failed: tuple[Tool, Flags], said: str
) -> Ruling | None:
    """`failed` could make no valid SPIR-V of `given`, which came from `front_end` on `job`. Was the source to blame?

    It was if that IR has a type that SPIR-V lacks, and has it without optimisation too.
    """

    def types_in(ir: Artifact | None) -> set[str]:
        text = toolbox.llvm_text(ir, front_end, job.limits) if ir else ""
        return {kind for _, kind in foreign_types(text, job.case, *failed)}

    source, is_sycl = str(job.case.program), job.case.language is Language.SYCL
    plain, host_only = replace(job, flags=(*job.flags, "-O0")), False
    try:
        found = types_in(given)
        if found and job.flags != ("-O0",):
            found &= types_in(front_end.run(plain).output)
        if found and is_sycl and (host := host_lines(source)):
            device = "\n".join(line for number, line in enumerate(source.split("\n"), 1) if number not in host)
            alone = front_end.run(replace(plain, input=replace(job.input, data=device.encode(errors="replace"))))
            host_only = alone.status is Status.OK and not types_in(alone.output)
    except UnsupportedError:
        return None
    if not found:
        return None
    what, language = min(found), _LANGUAGES[job.case.language]
    if is_sycl and not marks_a_kernel(source):
        language += " with no kernel"  # another signature, so that a reduction keeps the kernel
    evidence = (
        f"{front_end.label} exits 0 on source that has {what}, which SPIR-V lacks. "
        f"The error comes from {failed[0].label}, with no source line:\n{said}"
    )
    if host_only:
        evidence += "\nNo kernel reaches that code, so it should not have been compiled for the device."
    symptom = "compiles host code for the device" if host_only else f"lets {what} through in {language}"
    return Ruling(Kind.LATE_DIAGNOSTIC, said, symptom, evidence)


def refusal(front_end: Clang, job: Job, reply: Reply) -> Ruling | None:
    """Of a front end's failure, if it is a refusal of some type."""
    found = TYPE_REFUSAL.search(reply.log) if reply.status in (Status.REJECTED, Status.UNSUPPORTED) else None
    if not found:
        return None
    said = first_error(reply.log)
    evidence = f"{front_end.label}: {reply.ending}\n{excerpt(reply.log)}"
    places = _LOCATION.findall(reply.log)
    if not places:
        return Ruling(Kind.LATE_DIAGNOSTIC, said, f"no source line for: {generalise(said)}", evidence)
    lines = [int(line) for _, line in places]
    host_only = job.case.language is Language.SYCL and host_lines(str(job.case.program)).issuperset(lines)
    # The device states its widest `_BitInt` in a macro, so that is a limit of the target and no slip.
    if host_only and "of bit sizes greater than" not in found[0] and front_end.compiles_for_host(job):
        evidence += "\nBut no kernel reaches that code, and it compiles for the host."
        return Ruling(Kind.FALSE_REJECT, said, f"refuses host code: {generalise(said)}", evidence)
    return Ruling(DIAGNOSED, f"line {lines[0]}: {said}")
