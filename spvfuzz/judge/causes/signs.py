"""Causes that show in a reduced case, or in what the faulty stage was given or wrote: something rare that it needs."""

import re

from spvfuzz.edit.liveness import unreachable
from spvfuzz.judge import operations, validity
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.routes import bare
from spvfuzz.judge.scene import Scene
from spvfuzz.judge.signatures import first_error
from spvfuzz.judge.standing import Standing
from spvfuzz.judge.walk import BREAKS
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Form

# The validator names whatever takes such an operand, and LLVM's machine verifier may notice before it.
_WRONG_WIDTH = re.compile(
    r"Expected (both |arithmetic )?operands to have the same (component )?bit width"
    r"|Bad machine code: (Generic (truncate|extend)|Type mismatch)"
)
_INTEGER_TYPE = re.compile(r"\[%(?:v\d+)?u?(char|short|int|long)\]")  # as the validator names one
# In LLVM IR.
_ODD_INTEGER, _ODD_VECTOR = re.compile(r"[ (]i(?!(1|8|16|32|64)\b)\d+[ ,\n]"), re.compile(r"<(?!(2|3|4|8|16) )\d+ x ")
_ODD = "an integer of an odd width that is "
_ODD_USES = (
    ("signed", r"= (sext|ashr|sdiv|srem|sitofp|icmp s[lg][te]) |@llvm\.(s(min|max|cmp|add|sub)|abs)\."),
    ("computed with", r"= (add|sub|mul|shl) "),
    ("narrowed", r"."),
)
_POINTER_ARRAY = re.compile(r"= alloca (\[\d+ x )+ptr\b")
_SIGNED_BOOLEAN = re.compile(r"= sitofp (<\d+ x )?i1\b")
_CHOSEN_AGGREGATE = re.compile(r"= (phi|select)(?: i1 \S+)? [\[{%]")


def _width(scene: Scene) -> str | None:
    """A back end widens an odd integer to one that SPIR-V has, and whatever uses the value may then be refused."""
    finding = scene.finding
    integers = {*_INTEGER_TYPE.findall(first_error(finding.evidence))} if finding.kind is Kind.INVALID_OUTPUT else ()
    mismatch = _WRONG_WIDTH.match(finding.symptom) or ("not match" in finding.symptom and len(integers) == 2)
    if mismatch and finding.kind is Kind.CRASH and _ODD_INTEGER.search(scene.given_ir):
        return _ODD + ("narrowed" if "truncate" in finding.symptom else "widened")
    return "an operand of the wrong width" if mismatch else None


def _spare_bits(scene: Scene) -> str | None:
    """Once an odd integer is widened, its new bits have to be seen to in three ways. The least common one counts."""
    if scene.finding.kind is not Kind.WRONG_RESULT:
        return None
    code = "".join(filter(_ODD_INTEGER.search, scene.given_ir.splitlines(keepends=True)))
    return next((_ODD + use for use, sign in _ODD_USES if re.search(sign, code)), None)


def _pointer_array(scene: Scene) -> str | None:
    """IR's pointers have no type, so a back end has to work out that of such an array."""
    needed = scene.finding.kind is Kind.WRONG_RESULT and _POINTER_ARRAY.search(scene.given_ir)
    return "a private array of pointers" if needed else None


def _signed_boolean(scene: Scene) -> str | None:
    """SPIR-V's Booleans are no numbers. The optimiser makes this from many spellings in the source."""
    needed = scene.finding.kind is Kind.WRONG_RESULT and _SIGNED_BOOLEAN.search(scene.given_ir)
    return "a Boolean that is converted as a signed number" if needed else None


def _chosen_aggregate(scene: Scene) -> str | None:
    """llc turns aggregates into tokens, and crashes wherever one that it has missed meets one that it has turned."""
    crashed = (scene.finding.tool, scene.finding.kind) == ("llc", Kind.CRASH)
    found = _CHOSEN_AGGREGATE.search(scene.given_ir) if crashed else None
    return found and f"a {found[1]} of aggregates"


def _refused_vector(scene: Scene) -> str | None:
    """The translator has one pass that gets rid of such vectors, and gives up in several words where that cannot."""
    refused = scene.finding.tool == "llvm-spirv" and scene.finding.kind in (Kind.CRASH, Kind.FALSE_REJECT)
    return "a vector of a length that SPIR-V lacks" if refused and _ODD_VECTOR.search(scene.given_ir) else None


def _constant_conversion(scene: Scene) -> str | None:
    """The reducer has tried a plain constant in its place. A reader has one routine for them all; a folder has not."""
    module, finding = scene.finding.case.program, scene.finding
    if not isinstance(module, Module) or finding.culprit or finding.tool != bare(scene.stages[0][0].spec):
        return None
    computed = [name for name, shapes in operations.work(module) if shapes == "constant"]
    converts = any("Convert" in name for name in computed) and not operations.rare(computed)
    was_read = finding.kind is not Kind.CRASH or scene.stages[1:]  # it makes nonsense of one, and does not crash on it
    return "a conversion in a constant" if converts and was_read else None


def _stale_promise(scene: Scene) -> str | None:
    """A pass that rewrites an instruction in place leaves its decorations, whether they are then illegal or untrue."""
    finding = scene.finding
    stale = "Wrap decoration may not be applied" in finding.symptom or finding.undefined.endswith("signed overflow")
    return "a promise not to wrap that the pass left behind" if stale and finding.culprit else None


def _has_stray_block(module: Module) -> bool:
    """One that is never reached, and that no merge instruction needs."""
    needed = {id for inst in module.insts if inst.op in ("OpLoopMerge", "OpSelectionMerge") for id in inst.uses()}
    return any(unreachable(function) - needed for function in module.functions.values())


def _stray_block(scene: Scene) -> str | None:
    """A pass has copied a block, or cut it off, and kept it. What the validator says goes by what the block holds."""
    if scene.finding.kind is not Kind.INVALID_OUTPUT or not scene.finding.culprit:
        return None
    given, written = scene.given_module, scene.written_module
    is_new = given and written and _has_stray_block(written) and not _has_stray_block(given)
    return "a block that the pass left behind" if is_new else None


def _broken_rule(scene: Scene) -> str | None:
    """Of a rule that spirv-val does not check. The reference may trip over the breach, or a later stage, or neither."""
    finding = scene.finding
    if finding.kind is Kind.INVALID_OUTPUT and finding.symptom.startswith(BREAKS):
        return f"an output that {finding.symptom}"
    if finding.kind is not Kind.WRONG_RESULT or not scene.written or scene.written.form is not Form.SPIRV:
        return None
    env = validity.output_environment(scene.written.data, scene.walk.case, scene.walk.env, from_llvm=True)
    standing = Standing(scene.judge.toolbox, scene.written.data, scene.walk.case, env, scene.judge.limits)
    return next((f"an output that {BREAKS}{broken.title}" for broken in standing.inspection.binding), None)


def _inexact_remainder(scene: Scene) -> str | None:
    """OpenCL's remainders are exact, and Vulkan's instructions for them are not."""
    if scene.finding.kind is not Kind.WRONG_RESULT or not scene.finding.case.is_opencl:
        return None
    module = scene.written_module
    inexact = module and module.is_shader and any(inst.op in ("OpFRem", "OpFMod") for inst in module.insts)
    return "a remainder that is left to Vulkan" if inexact else None


SIGNS = (
    _constant_conversion,
    _stale_promise,
    _broken_rule,
    _width,
    _spare_bits,
    _stray_block,
    _pointer_array,
    _signed_boolean,
    _chosen_aggregate,
    _refused_vector,
    _inexact_remainder,
)
