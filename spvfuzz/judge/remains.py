"""Notes what is left of a reduced finding's case, which is what tells one fault from another."""

import re
from collections.abc import Collection
from dataclasses import replace

from spvfuzz.judge import operations
from spvfuzz.judge.causes import cause
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.scene import Scene
from spvfuzz.judge.signatures import intrinsics
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Form

_FOLDER = "--simplify-instructions"
# Passes of spirv-opt that run the same code, so that a fault of one is a fault of the others.
SAME_CODE = {
    "--ccp": _FOLDER,
    "--fold-spec-const-op-composite": _FOLDER,
    "--eliminate-local-multi-store": "--ssa-rewrite",
}
_COMPUTES_NOTHING = re.compile(r"llvm\.(lifetime|mem|assume|dbg|experimental|spv|used|compiler|global_)")


def _suspect_operations(scene: Scene) -> Collection[str]:
    """Those of the faulty stage's own input, so that the way there plays no part; and if it can be seen which of them
    the stage touched, only those, since in a minimal case the fault is there."""
    if scene.oracle.module is None:
        return ()
    module, finding = scene.given_module or scene.oracle.module, scene.finding
    names = operations.counted(operations.without_idle_casts(module) if scene.given_ir else module)
    if finding.kind is not Kind.WRONG_RESULT or not (scene.given and scene.given_module and scene.written):
        return names
    if Form.SPIRV not in (scene.given.form, scene.written.form) or not (result := scene.written_module):
        return names
    if scene.given.form is not scene.written.form:
        return names - operations.counted(result) or names
    if SAME_CODE.get(finding.culprit, finding.culprit) == _FOLDER:  # its rules match several operations at once
        return names
    changed = operations.first_changed(module, result)
    if not finding.culprit or (changed and not any(map(operations.is_structure, changed))):
        return changed or names
    # A pass that only moves computations about would have shown its fault on any of them.
    return list(filter(operations.is_structure, names))


def _constructs(scene: Scene) -> set[str]:
    """Of source, only the intrinsics in the faulty stage's input, which the reader spells out differently by type."""
    finding = scene.finding
    if isinstance(module := finding.case.program, Module):
        return {f"{name}({shapes})" for name, shapes in operations.work(module) if finding.tool != VALIDATOR}
    called = intrinsics(scene.given_ir) if finding.kind is Kind.WRONG_RESULT else ()
    return {name for name in called if not _COMPUTES_NOTHING.match(name)}


def refine(judge: Judge, finding: Finding) -> Finding:
    """A reduced finding with what is left of its case noted. If its signature was provisional, that joins it."""
    scene = Scene(judge, finding)
    finding = replace(finding, constructs=tuple(sorted(_constructs(scene))), cause=cause(scene))
    if not finding.provisional:
        return finding
    called = [name for name in finding.constructs if name.startswith("llvm.")]
    return replace(finding, operations=(*called, *sorted(_suspect_operations(scene))))
