"""Inlines one call, and cuts a block in two, in structured control flow too."""

from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.edit.liveness import MERGES
from spvfuzz.spirv.flow import dominators, successors
from spvfuzz.spirv.module import NO_ID, Function, Id, Inst

_RETURNS = ("OpReturn", "OpReturnValue")
STANDARD_SETS = ("OpenCL.std", "GLSL.std.450")


def merges(function: Function) -> dict[Id, Inst]:
    """The merge instruction of each header block."""
    return {block.label: inst for block in function.blocks for inst in block.insts[-2:-1] if inst.op in MERGES}


def structural_dominators(function: Function, label: Id) -> list[Id]:
    """A block and those that dominate it, if merge and continue targets count as edges (specification, 2.2.5)."""
    graph = successors(function)
    for header, merge in merges(function).items():
        graph[header] = [*graph[header], *(id for id in merge.uses() if id in graph)]
    parent, chain = dominators(graph), [label]
    while parent.get(chain[-1], chain[-1]) != chain[-1]:
        chain.append(parent[chain[-1]])
    return chain


def phis_after_split(editor: Editor, label: Id, last: Id) -> dict[int, list[Inst]]:
    """The changes that are due once control leaves a block from its new last part."""
    phis = (at for at in editor.users.get(label, ()) if editor.insts[at].op == "OpPhi")
    return {at: [editor.insts[at].substitute({label: last})] for at in phis}


def _constructs_around_returns(function: Function) -> set[str]:
    """The opcodes that open the constructs from which the function returns."""
    headers, ends = merges(function), {block.label: block.insts[-1].op for block in function.blocks}
    found = set()
    for label in (label for label, op in ends.items() if op in _RETURNS and headers):
        chain = structural_dominators(function, label)
        for header in (header for header in chain if header in headers and headers[header].args[0] not in chain):
            found.add("OpLoopMerge" if headers[header].op == "OpLoopMerge" else ends[header])
    return found


def _arguments(editor: Editor, callee: Function, call: Inst) -> tuple[dict[Id, Id], list[Inst], list[Inst]]:
    """What stands for each parameter, and the variables and code that copy those passed by value."""
    values, variables, code = {}, [], []
    for param, value in zip(callee.params, call.args[1:], strict=False):
        values[param.result] = value
        if "ByVal" in editor.module.decorations.get(param.result, {}).get("FuncParamAttr", ()):
            values[param.result] = copy = editor.fresh()
            variables.append(Inst("OpVariable", param.type, copy, ("Function",)))
            code.append(Inst("OpCopyMemory", args=(copy, value)))
    return values, variables, code


def inlined(editor: Editor, at: int) -> Patch | None:
    """Put a copy of the callee in place of the call at this position."""
    module, call = editor.module, editor.insts[at]
    caller, label = module.functions.get(editor.homes[at][0]), editor.homes[at][1]
    callee = module.functions.get(call.args[0])
    if not (caller and callee and label) or caller is callee or not all(block.insts for block in callee.blocks):
        return None
    around = _constructs_around_returns(callee)
    # A loop's header has to stay its first block, and a branch can leave only the innermost loop or switch.
    in_header = merges(caller).get(label, call).op == "OpLoopMerge"
    if in_header or around - {"OpBranchConditional"} or not any(b.insts[-1].op in _RETURNS for b in callee.blocks):
        return None
    new, variables, code = _arguments(editor, callee, call)
    body = [
        inst
        for inst in list(callee.insts())[1 + len(callee.params) : -1]
        if inst.op != "OpExtInst" or module.imports.get(inst.args[0]) in STANDARD_SETS or inst.result in editor.users
    ]
    own = {inst.result: editor.fresh() for inst in body if inst.result}
    for note in module.all("OpDecorate"):
        if note.args[0] in own:
            editor.decorate("OpDecorate", own[note.args[0]], *note.args[1:])
    new |= own
    start, onward = new[callee.blocks[0].label], editor.fresh()
    if around:  # a return becomes a break from a switch that has only a default
        zero = editor.shared("OpConstant", editor.shared("OpTypeInt", NO_ID, 32, 0), 0)
        code += [Inst("OpSelectionMerge", args=(onward, "None")), Inst("OpSwitch", args=(zero, start))]
    else:
        code.append(Inst("OpBranch", args=(start,)))
    results, block = [], NO_ID
    for original in body:
        inst = original.substitute(new)._replace(result=new.get(original.result, NO_ID))
        block = inst.result if inst.op == "OpLabel" else block
        if inst.op == "OpVariable":  # its initialiser holds at every call
            variables.append(inst._replace(args=inst.args[:1]))
            code += [Inst("OpStore", args=(inst.result, value)) for value in inst.args[1:]]
        elif inst.op in _RETURNS:
            results += [*inst.args, block]
            code.append(Inst("OpBranch", args=(onward,)))
        else:
            code.append(inst)
    code.append(Inst("OpLabel", NO_ID, onward))
    if editor.definition(call.type).op != "OpTypeVoid":
        code.append(Inst("OpPhi", call.type, call.result, tuple(results)))
    change = {**phis_after_split(editor, label, onward), at: code}
    return Patch(change, after={editor.position[caller.blocks[0].label]: variables})
