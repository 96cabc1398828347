"""Rules on the order of a module's instructions, and on where an id may be used."""

from collections.abc import Iterator

from spvfuzz.rules.edits import drop, misdirect, move, repeat
from spvfuzz.rules.facts import Facts, is_constant, is_type
from spvfuzz.rules.rule import Offence, repeats, rule
from spvfuzz.spirv.builder import section
from spvfuzz.spirv.module import Id, Inst

TERMINATORS = (
    *("OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue"),
    *("OpKill", "OpUnreachable", "OpTerminateInvocation"),
)
LINES = ("OpLine", "OpNoLine")
_FRAME = ("OpFunction", "OpFunctionParameter", "OpLabel", "OpFunctionEnd")
_DECLARATIONS = section("OpVariable")
# Where each instruction may stand, and where that leaves the reader (2.4).
_STEPS = {
    ("module", "OpFunction"): "head",
    ("head", "OpFunctionParameter"): "head",
    ("head", "OpLabel"): "block",
    ("head", "OpFunctionEnd"): "module",
    ("block", "code"): "block",
    ("block", "terminator"): "between",
    ("between", "OpLabel"): "block",
    ("between", "OpFunctionEnd"): "module",
}


def is_note(op: str) -> bool:
    """Whether it belongs before the types, constants and variables."""
    return section(op) < _DECLARATIONS


def _is_declaration(inst: Inst) -> bool:
    return is_type(inst) or is_constant(inst)


def is_code(facts: Facts, inst: Inst) -> bool:
    """Whether it can stand only in a block. Debug information may stand nearly anywhere."""
    if inst.op == "OpExtInst":
        return facts.module.imports.get(inst.args[0]) in ("OpenCL.std", "GLSL.std.450")
    return not (is_note(inst.op) or _is_declaration(inst) or inst.op in (*LINES, "OpUndef", "OpVariable"))


@rule("SPIR-V 2.16.1", 'OpName {%main,%nowhere} "name"', edits=[drop("OpConstant", "OpLoad")], basic=True)
def id_defined(facts: Facts) -> Iterator[Offence]:
    """Every id that is used is the result of some instruction."""
    defs = facts.module.defs
    return (inst for inst in facts.module.insts if any(id not in defs for id in (inst.type, *inst.uses()) if id))


@rule("SPIR-V 2.16.1", "%x = OpNot %uint %uint_1; {%x,%y} = OpNot %uint %uint_2", edits=[repeat()], basic=True)
def id_unique(facts: Facts) -> Iterator[Offence]:
    """An id is the result of only one instruction."""
    yield from repeats((inst.result, inst) for inst in facts.module.insts if inst.result)


@rule("SPIR-V 2.4", edits=[drop("OpMemoryModel"), repeat("OpMemoryModel")], basic=True)
def one_memory_model(facts: Facts) -> Iterator[Offence]:
    """A module has exactly one OpMemoryModel."""
    return iter(facts.of("OpMemoryModel")[1:] if facts.models[0] else facts.module.insts[:1])


@rule(
    "SPIR-V 2.4",
    'OpName %main "main"; OpSource {OpenCL_C,GLSL} 100; %file = OpString "a"; OpLine %file 1 1; %x = OpUndef %uint',
    edits=[move("OpCapability", "OpMemoryModel", "OpEntryPoint", "OpDecorate", "OpName"), move("OpFunction")],
    basic=True,
)
def section_order(facts: Facts) -> Iterator[Offence]:
    """The sections of a module come in their order, and each holds only its own instructions."""
    preamble = facts.module.preamble
    reached = 0
    for inst in preamble:
        if section(inst.op) < reached or is_code(facts, inst):
            yield inst
        reached = max(reached, section(inst.op))
    yield from (inst for inst in facts.module.insts[len(preamble) :] if is_note(inst.op) or _is_declaration(inst))


@rule(
    "SPIR-V 2.16.1",
    "{OpBranch %next,,OpReturn;OpReturn,OpUnreachable}; %next = OpLabel",
    edits=[drop(*TERMINATORS, "OpFunctionEnd"), repeat(*TERMINATORS), move(*TERMINATORS, "OpFunctionParameter")],
    basic=True,
)
def block_structure(facts: Facts) -> Iterator[Offence]:
    """A function is its parameters and then blocks, each from a label to one termination instruction."""
    state: str | None = "module"
    for inst in facts.module.insts[len(facts.module.preamble) :]:
        if is_code(facts, inst) or inst.op == "OpVariable":
            step = inst.op if inst.op in _FRAME else "terminator" if inst.op in TERMINATORS else "code"
            if (state := _STEPS.get((str(state), step))) is None:
                yield inst
                return
    yield from facts.module.insts[-1:] * (state != "module")


@rule(
    "SPIR-V 2.4",
    "%S = OpTypeStruct {%uint,%T}; %T = OpTypeStruct %float",
    "{OpTypeForwardPointer %P CrossWorkgroup,}; %S = OpTypeStruct %P; %P = OpTypePointer CrossWorkgroup %S",
    edits=[move("OpTypeVector", "OpTypePointer", "OpConstant", "OpConstantComposite")],
    basic=True,
)
def declared_before_use(facts: Facts) -> Iterator[Offence]:
    """Types, constants and global variables are declared before they are used in that section."""
    known = set(facts.module.functions)
    for inst in facts.module.preamble:
        if inst.op == "OpTypeForwardPointer":
            known.add(inst.args[0])
        elif (_is_declaration(inst) or inst.op == "OpVariable") and not known.issuperset(
            filter(None, (inst.type, *inst.uses()))
        ):
            yield inst
        known.add(inst.result)


def _uses(facts: Facts) -> Iterator[tuple[Inst, Id, tuple[Id, int]]]:
    """Each use of an id in a block, and where it takes place: for OpPhi, at the end of the parent."""
    for _, block in facts.blocks():
        for at, inst in enumerate(block.insts):
            if inst.op == "OpPhi":
                pairs = zip(inst.args[::2], inst.args[1::2], strict=True)
                yield from ((inst, value, (parent, len(facts.module.insts))) for value, parent in pairs)
            elif is_code(facts, inst):
                yield from ((inst, id, (block.label, at)) for id in inst.uses())


@rule(
    "SPIR-V 2.16.1",
    """%f = OpFunction %void None %fn_void__uint; %p = OpFunctionParameter %uint; %l = OpLabel; %v = OpNot %uint %p
    OpReturn; OpFunctionEnd; %x = OpNot %uint {%uint_1,%p,%v}""",
    edits=[misdirect()],
    basic=True,
)
def id_stays_in_function(facts: Facts) -> Iterator[Offence]:
    """What a function defines, its labels included, is used only in that function."""
    bodies = [list(function.insts())[1:] for function in facts.module.functions.values()]
    owner = {inst.result: number for number, body in enumerate(bodies) for inst in body if inst.result}
    for number, body in enumerate(bodies):
        for inst in body:
            if any(owner.get(id, number) != number for id in inst.uses()) and is_code(facts, inst):
                yield inst


@rule(
    "SPIR-V 2.16.1",
    """%early = OpNot %uint %uint_1; OpSelectionMerge %end None; OpBranchConditional %true %then %end
    %then = OpLabel; %inner = OpNot %uint {%early,%late,%inner}; OpBranch %end
    %end = OpLabel; %late = OpNot %uint {%early,%inner}""",
    edits=[misdirect(), move()],
)
def dominance(facts: Facts) -> Iterator[Offence]:
    """A definition dominates its uses; for OpPhi, the parent block that it is paired with."""
    homes = {i.result: (block.label, at) for _, block in facts.blocks() for at, i in enumerate(block.insts) if i.result}
    for inst, id, (label, at) in _uses(facts):
        home, place = homes.get(id, (label, -1))
        if facts.reachable(label) and (place >= at if home == label else not facts.dominates(home, label)):
            yield inst
