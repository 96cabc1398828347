"""What makes two findings one fault: a tool's words without the particulars, and what a reduced case still does."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spvfuzz.judge.finding import Finding
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Reply, Status

if TYPE_CHECKING:
    from spvfuzz.judge.check import Judge

_LONGEST = 160
_TELLING = (  # the line that says most, from the most telling pattern that any line has
    r"Assertion [`'].*failed|UNREACHABLE executed.*|ERROR: \w+Sanitizer: [\w-]+",
    r"(?:LLVM ERROR|what\(\)|Fails to verify module|FATAL ERROR.*\n).*",
    r"\b(?:error|Invalid\w+|undefined symbol|Cannot find symbol)\b:? .*",
    r"\S.*",
)
_PARTICULARS = (
    (r"^(error: )?(line )?\d+: |^error: ", ""),
    (r"\[Src: .*|\(in function.*|\[VUID[^\]]*\] ", ""),
    (r"(?<![\w>])(/[\w.+-]+)+(:\d+)*", "PATH"),
    (r"'?\d+\[%[^\]]*\]'?|(?<!\w)[%@][\w.$\"]+(:\w+(\([^)]*\))?)?", "ID"),
    (r"\b_Z\w+|'[^' ]*'|\"[^\" ]*\"", "NAME"),
    (r"<\d+ x [\w ]+>|\b(i\d+|half|float|double)\b", "TYPE"),
    (r"\b0x[0-9a-f]+\b|(?<![A-Za-z\d])-?\d+(\.\d+)*", "N"),
    (r"\s+", " "),
)
_FRAME = re.compile(
    r"^\s*(?:#\d+ 0x\w+ (?:in )?|\d+ +\S+ +0x\w+ )(?!\()((?:\(anonymous namespace\)|[^(\s])+)", re.MULTILINE
)
_DYING = re.compile(r"llvm::sys::|Signal|^(_|abort|raise|gsignal|pthread_kill|llvm::report_fatal|llvm::llvm_unreach)")
_PASS = re.compile(r"Running pass ['\"]([^'\"<]+)")

# Instructions that any kernel needs to reach its buffers, or that say nothing of what it computes.
_PLUMBING = re.compile(
    r"Op(Label|Function(Parameter|End)?|Return|Branch|Load|Store|Variable|\w*AccessChain|CopyObject|Line|NoLine|Nop"
    r"|SelectionMerge|LoopMerge|Lifetime\w+|NoUndef|CompositeExtract)"
)


def first_error(log: str) -> str:
    """The part of a tool's output that says what went wrong."""
    found = next(filter(None, (re.search(pattern, log) for pattern in _TELLING)), None)
    return " ".join(found[0][:1000].split()) if found else ""


def generalise(message: str) -> str:
    for pattern, replacement in _PARTICULARS:
        message = re.sub(pattern, replacement, message)
    return message.strip(" .:")[:_LONGEST]


def symptom(reply: Reply) -> str:
    """Of a run that failed. Whatever else a crashing tool printed is noise, unless it is a known form of last words."""
    if reply.status in (Status.HANG, Status.OUT_OF_MEMORY):
        return "no answer in time" if reply.status is Status.HANG else "out of memory"
    if reply.status is not Status.CRASH:
        return generalise(first_error(reply.log)) or reply.ending
    if any(re.search(pattern, reply.log) for pattern in _TELLING[:2]):
        return generalise(first_error(reply.log))
    frames = [name for name in _FRAME.findall(reply.log) if not _DYING.search(name)]
    where = " < ".join(frames[:2]) or next(reversed(_PASS.findall(reply.log)), "")
    return f"{reply.ending} at {where}"[:_LONGEST] if where else reply.ending


def _operations(module: Module) -> Iterator[str]:
    for inst in module.insts[len(module.preamble) :]:
        if inst.op == "OpExtInst":
            yield str(inst.args[1])
        elif not _PLUMBING.fullmatch(inst.op):
            yield inst.op
    for inst in module.insts:
        if inst.op == "OpSpecConstantOp":
            yield f"Op{inst.args[0]}"
        elif inst.op == "OpVariable" and len(inst.args) > 1:
            yield "initialiser"


def refine(judge: "Judge", finding: Finding) -> Finding:
    """A reduced wrong result or hang, with the operations that are left of its case added to the signature."""
    if not finding.provisional:
        return finding
    module = judge.consult(finding.case).module
    return replace(finding, operations=tuple(sorted(set(_operations(module)))) if module else ())


def same_fault(a: Finding, b: Finding) -> bool:
    """Whether two reduced findings are duplicates. A reduction that stopped early has left more operations."""
    if (a.kind, a.tool) != (b.kind, b.tool):
        return False
    if a.operations is None or b.operations is None:
        return a.signature == b.signature
    smaller, larger = sorted((set(a.operations), set(b.operations)), key=len)
    if smaller and smaller == larger:
        return True
    return (
        (a.symptom, a.culprit) == (b.symptom, b.culprit)
        and smaller <= larger
        and bool(smaller or a.culprit or not larger)
    )
