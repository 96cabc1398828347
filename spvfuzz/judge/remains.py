"""Notes what is left of a reduced finding's case, which is what tells one fault from another."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from spvfuzz.errors import SpvfuzzError, UnsupportedError
from spvfuzz.judge import operations
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import form_of, parse_route
from spvfuzz.judge.signatures import intrinsics
from spvfuzz.judge.stage import Stage
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.walk import Walk
from spvfuzz.spirv.builder import section
from spvfuzz.spirv.module import NO_ID, Inst, Module
from spvfuzz.tools.base import Artifact, Form, Job

_FOLDER = "--simplify-instructions"
# Passes of spirv-opt that run the same code, so that a fault of one is a fault of the others.
SAME_CODE = {
    "--ccp": _FOLDER,
    "--fold-spec-const-op-composite": _FOLDER,
    "--eliminate-local-multi-store": "--ssa-rewrite",
}
_COMPUTES_NOTHING = re.compile(r"llvm\.(lifetime|mem|assume|dbg|experimental|spv|used|compiler|global_)")
_LIKE_A_BUILT_IN = re.compile(
    r"\b(convert_|atomic_|get_|vload|vstore|work_group_|sub_group_|read_image|write_image|native_)\w*(?=\([^(){};]*\)\s*\{)"
)
_LOOKS = 4  # or a flaky fault would seem cured


def _last_input(walk: Walk) -> tuple[list[Stage], Artifact | None]:
    """The stages of the case's route, and what the last of them is given."""
    case = walk.case
    tools = walk.toolbox.chain(parse_route(str(case.route)).specs, form_of(case)) or ()
    stages = [(tool, case.flags.get(tool.name, ())) for tool in tools]
    return stages, walk.follow(stages[:-1], heading_for=tools[-1].name).artifact if tools else None


def _intrinsics(judge: Judge, finding: Finding) -> tuple[str, ...]:
    """Of the faulty stage's input, if that is IR. The reader spells each out in operations that go by its type."""
    stages, given = _last_input(Walk(judge.toolbox, judge.limits, Oracle(finding.case, "unsupported")))
    with suppress(UnsupportedError):
        if given and given.form is Form.LLVM and stages[1:]:
            called = intrinsics(judge.toolbox.llvm_text(given, stages[-2][0], judge.limits))
            return tuple(sorted({name for name in called if not _COMPUTES_NOTHING.match(name)}))
    return ()


def _suspect_operations(judge: Judge, finding: Finding) -> Collection[str]:
    """Those of the faulty stage's own input, so that the way there plays no part; and if it can be seen which of them
    the stage touched, only those, since in a minimal case the fault is there."""
    oracle = judge.consult(finding.case)
    if (module := oracle.module) is None:
        return ()
    stages, given = _last_input(walk := Walk(judge.toolbox, judge.limits, oracle))
    if not stages:
        return operations.counted(module)
    *earlier, (tool, flags) = stages
    try:
        if given and earlier:
            module = walk.module_of(given, earlier[-1][0])
        names = operations.counted(module)
        written = given and finding.kind is Kind.WRONG_RESULT and tool.writes(given.form)
        if not given or not written or Form.SPIRV not in (given.form, written):
            return names
        output = tool.run(Job(given, walk.case, walk.env, flags, limits=judge.limits)).output
        result = walk.module_of(output, tool) if output else module
    except SpvfuzzError:
        return operations.counted(module)
    if given.form is not written:
        return names - operations.counted(result) or names
    if SAME_CODE.get(finding.culprit, finding.culprit) == _FOLDER:  # its rules match several operations at once
        return names
    changed = operations.first_changed(module, result)
    if not finding.culprit or (changed and not any(map(operations.is_structure, changed))):
        return changed or names
    # A pass that only moves computations about would have shown its fault on any of them.
    return list(filter(operations.is_structure, names))


def _mistakes_a_name(judge: Judge, finding: Finding) -> bool:
    """Whether the fault goes once a function's name no longer starts as a built-in's does."""
    text = finding.case.program
    if not isinstance(text, str) or not (named := _LIKE_A_BUILT_IN.search(text)):
        return False
    renamed = replace(finding.case, program=re.sub(rf"\b{named[0]}\b", f"own_{named[0]}", text))
    return not judge.reproduces(finding, renamed)


def _needs_a_name(judge: Judge, finding: Finding) -> bool:
    """Whether the fault goes once every function of the module has a name."""
    module = finding.case.program
    if not isinstance(module, Module) or finding.tool == VALIDATOR:
        return False
    named = {inst.args[0] for inst in module.all("OpName")}
    if len(module.functions) < 2 or not (unnamed := [id for id in module.functions if id not in named]):
        return False
    at = next(at for at, inst in enumerate(module.insts) if section(inst.op) > section("OpName"))
    names = (Inst("OpName", NO_ID, NO_ID, (id, f"function{id}")) for id in unnamed)
    edited = replace(finding.case, program=module.with_insts((*module.insts[:at], *names, *module.insts[at:])))
    return not any(judge.reproduces(finding, edited) for _ in range(_LOOKS))


def refine(judge: Judge, finding: Finding) -> Finding:
    """A reduced finding with what is left of its case noted. If its signature was provisional, that joins it."""
    if _needs_a_name(judge, finding):
        finding = replace(finding, constructs=("a function without a name",))
    elif isinstance(finding.case.program, Module) and finding.tool != VALIDATOR:  # its faults go by the rule
        constructs = {f"{name}({shapes})" for name, shapes in operations.work(finding.case.program)}
        finding = replace(finding, constructs=tuple(sorted(constructs)))
    elif _mistakes_a_name(judge, finding):
        finding = replace(finding, constructs=("a function named like a built-in",))
    elif finding.kind is Kind.WRONG_RESULT:
        finding = replace(finding, constructs=_intrinsics(judge, finding))
    if not finding.provisional:
        return finding
    called = [name for name in finding.constructs if name.startswith("llvm.")]
    return replace(finding, operations=(*called, *sorted(_suspect_operations(judge, finding))))
