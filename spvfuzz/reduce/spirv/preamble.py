"""Passes over what a module declares: debug information, decorations, capabilities, constants and ids."""

from collections.abc import Iterator
from dataclasses import replace

from spvfuzz.cases.case import Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.reduce.problem import Problem
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

_DEBUG = frozenset(
    {
        "OpName",
        "OpMemberName",
        "OpLine",
        "OpNoLine",
        "OpSource",
        "OpSourceContinued",
        "OpSourceExtension",
        "OpModuleProcessed",
        "OpNop",
    }
)
_OPTIONAL = ("OpDecorate", "OpMemberDecorate", "OpGroupDecorate", "OpGroupMemberDecorate", "OpExecutionMode")
# Without these the module is invalid, or its launch means something else.
_ESSENTIAL = {"BuiltIn", "Import", "Binding", "DescriptorSet", "Block", "BufferBlock", "Offset", "ArrayStride"}
_ESSENTIAL_FOR_VULKAN = {"LocalSize", "LocalSizeId"}
_FLAVOURS = ("Kernel", "Shader")  # nearly any other capability implies one, and would stay in its place
# The grammar cannot say what a type of some width needs (specification, 3.31).
_BY_WIDTH = {
    ("OpTypeInt", 8): "Int8",
    ("OpTypeInt", 16): "Int16",
    ("OpTypeInt", 64): "Int64",
    ("OpTypeFloat", 16): "Float16",  # validators take Float16Buffer for it, which allows only pointers
    ("OpTypeFloat", 64): "Float64",
    ("OpTypeVector", 8): "Vector16",
    ("OpTypeVector", 16): "Vector16",
}


def debug(editor: Editor) -> Iterator[Patch]:
    """Delete names, lines, sources and non-semantic instructions, each kind at once, then singly."""
    sets = editor.module.remarks
    yield editor.delete(
        *(at for at, inst in enumerate(editor.insts) if inst.op == "OpExtInst" and inst.args[0] in sets)
    )
    yield from (editor.delete(at) for at, inst in enumerate(editor.insts) if inst.op in _DEBUG)


def decorations(editor: Editor) -> Iterator[Patch]:
    """Delete decorations and execution modes."""
    essential = _ESSENTIAL | (_ESSENTIAL_FOR_VULKAN if editor.module.is_shader else set())
    for at, inst in enumerate(editor.module.preamble):
        if inst.op.startswith(_OPTIONAL) and essential.isdisjoint(inst.args):
            yield editor.delete(at)


def _implied(names: set[str]) -> set[str]:
    table = grammar().enums["Capability"]
    found = list(names)
    for name in found:  # grows as it is read
        entry = table.find(name)
        found += [other for other in (entry.capabilities if entry else ()) if other not in found]
    return set(found)


def _wants(module: Module) -> set[tuple[str, ...]]:
    """Sets of capabilities, of each of which the module needs one. It may need more."""
    opcodes, enums = grammar().opcodes.by_name, grammar().enums
    wants = set()
    for inst in module.insts:
        wants.add(opcodes[inst.op].capabilities)
        if inst.op.startswith("OpType"):
            width = inst.args[-1:] if inst.op == "OpTypeVector" else inst.args[:1]
            wants.add(tuple(name for key, name in _BY_WIDTH.items() if key == (inst.op, *width)))
        for operand, value in zip(opcodes[inst.op].operands, inst.args, strict=False):
            entry = enums[operand.kind].find(value) if operand.kind in enums and type(value) is str else None
            if entry and inst.op != "OpCapability":
                wants.add(entry.capabilities)
    return wants - {()}


def capabilities(editor: Editor) -> Iterator[Patch]:
    """Delete extensions, and the capabilities that the grammar does not ask for."""
    declared = {inst.args[0] for inst in editor.module.all("OpCapability")}
    wants, before = _wants(editor.module), _implied(declared)
    if not editor.module.entry_points:
        wants.add(("Linkage",))
    for at, inst in enumerate(editor.module.preamble):
        if inst.op == "OpCapability" and inst.args[0] not in _FLAVOURS:
            after = _implied(declared - {inst.args[0]})
            if all(after.intersection(want) or before.isdisjoint(want) for want in wants):
                yield editor.delete(at)
        elif inst.op == "OpExtension":
            yield editor.delete(at)


def duplicates(editor: Editor) -> Iterator[Patch]:
    """Share types and constants that are declared twice."""
    first: dict[Inst, Id] = {}
    for inst in editor.module.preamble:
        if inst.op.startswith(("OpType", "OpConstant", "OpUndef")) and inst.result:
            earlier = first.setdefault(inst._replace(result=NO_ID), inst.result)
            if earlier != inst.result:
                yield editor.substitute(inst, earlier)


def _is_literal(editor: Editor, id: Id) -> bool:
    """Whether a constant is used where its value decides a type, or a scope."""
    fixed = ("OpTypeArray", "OpAtomic", "OpControlBarrier", "OpMemoryBarrier", "OpGroup", "OpExecutionModeId")
    return any(editor.insts[at].op.startswith(fixed) for at in editor.users.get(id, ()))


def composites(editor: Editor) -> Iterator[Patch]:
    """Replace composite constants by null, and specialization constants by plain ones."""
    for at, inst in reversed(list(enumerate(editor.module.preamble))):
        if inst.op in ("OpConstantComposite", "OpSpecConstantComposite", "OpSpecConstantOp"):
            yield Patch({at: [inst._replace(op="OpConstantNull", args=())]})
        elif inst.op.startswith("OpSpecConstant"):
            ids = (
                other for other, note in enumerate(editor.module.preamble) if note.args[:2] == (inst.result, "SpecId")
            )
            yield Patch({at: [inst._replace(op=inst.op.replace("Spec", ""))], **dict.fromkeys(ids, ())})


def constants(editor: Editor) -> Iterator[Patch]:
    """Replace a constant by another of its type, by a part of it or all through by one part, or by 0 or 1."""
    seen: dict[Id, list[Id]] = {}
    for at, inst in enumerate(editor.module.preamble):
        if not inst.op.startswith(("OpConstant", "OpSpecConstant", "OpUndef")) or _is_literal(editor, inst.result):
            continue
        earlier = seen.setdefault(inst.type, [])
        parts = [id for id in inst.uses() if editor.definition(id).type == inst.type]
        yield from (editor.substitute(inst, other) for other in [*parts, *earlier[:2]])
        earlier.append(inst.result)
        if inst.op == "OpConstant":
            yield from (Patch({at: [inst._replace(args=(number,))]}) for number in (0, 1) if number < inst.args[0])
        elif len({editor.definition(id).type for id in inst.uses()}) == 1 and inst.op.endswith("Composite"):
            for part in list(dict.fromkeys(inst.args))[:4]:
                yield Patch({at: [inst._replace(args=(part,) * len(inst.args))]})


def ids(problem: Problem[Case]) -> None:
    """Number the ids from 1 in order, and forget how the text spelled them."""
    case = problem.best
    module = case.program
    assert isinstance(module, Module)
    named = (id for inst in module.insts for id in (inst.result, inst.type, *inst.uses()) if id)
    new = {old: Id(number) for number, old in enumerate(dict.fromkeys([*module.defs, *named]), 1)}
    insts = tuple(inst.substitute(new)._replace(result=new.get(inst.result, NO_ID)) for inst in module.insts)
    spellings = {new[id]: name for id, name in module.names.items() if id in new}
    problem.choose([{}, spellings], lambda names: replace(case, program=Module(insts, module.version, names)))
