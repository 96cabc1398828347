"""Which reduced findings are one fault, by what is left of their cases."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding
from spvfuzz.judge.routes import bare
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Id, Inst, Module
from spvfuzz.tools.base import Artifact, Form, Job

# Instructions that any kernel needs to reach its buffers, or that say nothing of what it computes.
_PLUMBING = re.compile(
    r"Op(Label|Function(Parameter|End)?|Return|Branch|Load|Store|Variable|\w*AccessChain|CopyObject|Line|NoLine|Nop"
    r"|SelectionMerge|LoopMerge|Lifetime\w+|NoUndef)"
)
_SHAPES = {"OpTypeVector": "vector", "OpTypeStruct": "aggregate", "OpTypeArray": "aggregate", "OpTypeMatrix": "matrix"}
# Passes of spirv-opt that run the same code, so that a fault of one is a fault of the others.
_SAME_CODE = {
    "--ccp": "--simplify-instructions",
    "--fold-spec-const-op-composite": "--simplify-instructions",
    "--eliminate-local-multi-store": "--ssa-rewrite",
}
_ONLOOKERS = 2  # operations that a case may keep only so that the faulty one's result is used


def _shapes(module: Module, inst: Inst) -> str:
    def shape(value: Id) -> str:
        type = module.defs.get(module.defs[value].type) if value in module.defs else None
        return "" if type is None else _SHAPES.get(type.op, "scalar")

    return ", ".join(sorted(set(map(shape, inst.uses())) - {""}))


def _work(module: Module) -> Iterator[tuple[str, str]]:
    """Each operation that is no plumbing, with the shapes of its operands."""
    for at, inst in enumerate(module.insts):
        if inst.op == "OpSpecConstantOp":
            yield f"Op{inst.args[0]}", "constant"
        elif inst.op == "OpVariable" and len(inst.args) > 1:
            value = module.defs.get(inst.args[1])
            yield "initialiser", inst.args[0] + (f", {value.op}" if value and value.op.startswith("OpSpec") else "")
        elif at >= len(module.preamble) and not _PLUMBING.fullmatch(inst.op):
            name, shapes = str(inst.args[1]) if inst.op == "OpExtInst" else inst.op, _shapes(module, inst)
            if (name, shapes) != ("OpCompositeExtract", "vector"):  # how a work-item learns its id
                yield name, shapes


def _rewritten(judge: Judge, finding: Finding, before: Counter[str]) -> Counter[str]:
    """Where no pass can be named, the operations that a tool did away with: in a minimal case, the fault is there."""
    case = finding.case
    if finding.culprit or not isinstance(case.program, Module) or "," in str(case.route):
        return Counter()
    tool = judge.toolbox.get(str(case.route))
    if tool.writes(Form.SPIRV) is not Form.SPIRV or not finding.differences:
        return Counter()
    source = Artifact(Form.SPIRV, binary.encode(case.program))
    output = tool.run(
        Job(source, case, str(case.target_env), case.flags.get(tool.name, ()), limits=judge.limits)
    ).output
    try:
        return before - Counter(name for name, _ in _work(binary.decode(output.data))) if output else Counter()
    except SpvfuzzError:
        return Counter()


def refine(judge: Judge, finding: Finding) -> Finding:
    """A reduced finding with what is left of its case noted. For a wrong result or hang, that joins the signature."""
    if isinstance(finding.case.program, Module) and finding.tool != VALIDATOR:  # its faults go by the rule
        constructs = {f"{name}({shapes})" for name, shapes in _work(finding.case.program)}
        finding = replace(finding, constructs=tuple(sorted(constructs)))
    if not finding.provisional:
        return finding
    module = judge.consult(finding.case).module
    names = Counter(name for name, _ in _work(module)) if module else Counter()
    return replace(finding, operations=tuple(sorted(_rewritten(judge, finding, names) or names)))


def _same_trigger(a: Finding, b: Finding) -> bool:
    """One mishandled construct fails in many ways, by what uses its result: a crash here, a refusal there."""
    routes = [list(map(bare, str(finding.case.route).split(","))) for finding in (a, b)]
    smaller, larger = sorted((set(a.constructs), set(b.constructs)), key=len)
    close = bool(smaller) and smaller <= larger and len(larger - smaller) <= _ONLOOKERS
    return close and routes[0] == routes[1] and a.culprit == b.culprit


def same_fault(a: Finding, b: Finding) -> bool:
    """Whether two reduced findings are duplicates. A reduction that stopped early has left more operations."""
    if a.tool != b.tool:
        return False
    same_words = (a.kind, a.signature) == (b.kind, b.signature)
    if a.culprit != b.culprit and all(finding.operations or finding.constructs for finding in (a, b)):
        a, b = (replace(finding, culprit=_SAME_CODE.get(finding.culprit, finding.culprit)) for finding in (a, b))
    if a.operations is None or b.operations is None or a.kind != b.kind:
        return same_words or _same_trigger(a, b)
    smaller, larger = sorted((set(a.operations), set(b.operations)), key=len)
    if smaller and smaller == larger:
        return True
    if (a.symptom, a.culprit) != (b.symptom, b.culprit):
        return False
    if not smaller:
        return bool(a.culprit) or not larger
    return smaller <= larger or 2 * len(smaller & larger) >= len(smaller | larger)
