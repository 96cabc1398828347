"""Passes over the instructions and blocks of functions. They need no values, so they work on any module."""

from collections.abc import Iterator
from functools import partial

from spvfuzz.cases.case import Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.edit.liveness import (
    CHAINS,
    MERGES,
    has_effect,
    is_pointer,
    origin,
    private_target,
    unreachable,
)
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import is_wrong_result
from spvfuzz.spirv.flow import predecessors, successors
from spvfuzz.spirv.module import NO_ID, Block, Function, Id, Inst

STRUCTURE = MERGES | {
    *("OpFunction", "OpFunctionParameter", "OpFunctionEnd", "OpLabel", "OpVariable", "OpUnreachable", "OpKill"),
    *("OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue"),
}


def is_void(editor: Editor, type: Id) -> bool:
    return editor.definition(type).op == "OpTypeVoid"


def replaced(editor: Editor, inst: Inst, number: int) -> Patch | None:
    """The patch that puts this number in place of an instruction's result."""
    if is_void(editor, inst.type) or not editor.users.get(inst.result):
        return editor.delete(editor.position[inst.result])
    value = editor.constant(inst.type, [number])
    return editor.substitute(inst, value) if value else None


def blocks_of(editor: Editor) -> Iterator[tuple[Function, Block, int]]:
    """Each block that has any instruction, with the position of its last."""
    for function in editor.module.functions.values():
        for block in function.blocks:
            if block.insts:
                yield function, block, editor.position[block.label] + len(block.insts)


def jump(at: int, target: Id) -> Patch:
    return Patch({at: [Inst("OpBranch", args=(target,))]})


def returning(editor: Editor, function: Function) -> Inst | None:
    if is_void(editor, function.head.type):
        return Inst("OpReturn")
    zero = editor.constant(function.head.type, [0])
    return Inst("OpReturnValue", args=(zero,)) if zero else None


def unused(editor: Editor) -> Iterator[Patch]:
    """Delete what nothing uses: functions, instructions, types, constants, and blocks that nothing reaches."""
    dead = set(editor.unused)
    for function in reversed(editor.module.functions.values()):
        if editor.position[function.head.result] in dead:
            yield editor.delete(*editor.span(function))
            dead -= set(editor.span(function))
        elif lost := unreachable(function):
            yield editor.delete(
                *(at for at in editor.span(function) if editor.homes[at][1] in lost and _inside(editor, at))
            )
    for at in sorted(dead, reverse=True):
        if editor.insts[at].result or at >= len(editor.module.preamble):
            yield editor.delete(at)


def _inside(editor: Editor, at: int) -> bool:
    return editor.insts[at].op != "OpFunctionEnd"


def bodies(editor: Editor) -> Iterator[Patch]:
    """Make a function return at once."""
    for function in editor.module.functions.values():
        if function.blocks and (leave := returning(editor, function)):
            first, end = editor.position[function.blocks[0].label] + 1, editor.span(function)[-1]
            yield Patch({**dict.fromkeys(range(first, end), ()), first: [leave]})


def _effects(editor: Editor, private: bool) -> Iterator[Patch]:
    for at, inst in reversed(list(editor.code())):
        if inst.op not in STRUCTURE and has_effect(inst, editor.defs):
            patch = replaced(editor, inst, 0) if inst.result else editor.delete(at)
            if patch and bool(private_target(inst, editor.defs)) == private:
                yield patch


def effects(editor: Editor) -> Iterator[Patch]:
    """Delete calls, barriers, atomics and stores to buffers, with all that only they needed."""
    return _effects(editor, private=False)


def stores(editor: Editor) -> Iterator[Patch]:
    """Delete stores to variables."""
    return _effects(editor, private=True)


def _distances_to_exit(function: Function) -> dict[Id, int]:
    graph = successors(function)
    sources = predecessors(graph)
    exits = [block.label for block in function.blocks if block.insts and block.insts[-1].op.startswith("OpReturn")]
    distance = dict.fromkeys(exits, 0)
    for label in exits:  # grows as it is read
        for source in sources[label]:
            if source not in distance:
                distance[source] = distance[label] + 1
                exits.append(source)
    return distance


def _ways_on(editor: Editor) -> Iterator[tuple[int, list[Id]]]:
    """For each conditional branch and switch, its targets, the one nearest to a return first."""
    distances = {id: _distances_to_exit(function) for id, function in editor.module.functions.items()}
    for function, block, end in blocks_of(editor):
        if block.insts[-1].op in ("OpBranchConditional", "OpSwitch"):
            distance = distances[function.head.result]
            yield end, sorted(block.successors(), key=lambda label: distance.get(label, len(distance)))


def branches(editor: Editor) -> Iterator[Patch]:
    """Always take the shortest way out, which skips loops and never makes an endless one."""
    for at, targets in _ways_on(editor):
        yield from (jump(at, target) for target in targets[:1])


def detours(editor: Editor) -> Iterator[Patch]:
    """Always take another way, drop a case of a switch, run a loop once, or return early."""
    ways = list(_ways_on(editor))
    for at, targets in ways:
        yield from (jump(at, target) for target in targets[1:])
        inst = editor.insts[at]
        for pair in range(2, len(inst.args), 2) if inst.op == "OpSwitch" else ():
            yield Patch({at: [inst._replace(args=inst.args[:pair] + inst.args[pair + 2 :])]})
    for function, block, end in blocks_of(editor):
        if block.successors() and (leave := returning(editor, function)):
            merge = {end - 1: ()} if editor.insts[end - 1].op in MERGES else {}
            yield Patch({end: [leave], **merge})


def blocks(editor: Editor) -> Iterator[Patch]:
    """Join a block to the only one that leads to it, and step over empty ones."""
    named = {label for _, inst in editor.code() if inst.op in MERGES for label in inst.uses()}
    sources = {id: predecessors(successors(function)) for id, function in editor.module.functions.items()}
    by_label = {block.label: block for _, block, _ in blocks_of(editor)}
    for function, block, end in blocks_of(editor):
        target = block.insts[-1].args[0] if block.insts[-1].op == "OpBranch" else NO_ID
        if target not in by_label or target == block.label or editor.insts[end - 1].op in MERGES:
            continue
        start, following = editor.position[target], by_label[target].insts
        phis = [inst for inst in following if inst.op == "OpPhi" and inst.args]
        if sources[function.head.result].get(target) == [block.label] and target not in named:
            rename = {target: block.label} | {phi.result: phi.args[0] for phi in phis}
            if start == end + 1:  # nothing moves, so a whole chain can be joined at once
                yield Patch(dict.fromkeys([end, start, *(editor.position[phi.result] for phi in phis)], ()), rename)
            else:
                moved = [inst for inst in following if inst.op != "OpPhi"]
                yield Patch({**dict.fromkeys(range(start, start + len(following) + 1), ()), end: moved}, rename)
        elif len(block.insts) == 1 and not phis and block is not function.blocks[0] and block.label not in named:
            yield Patch({end - 1: (), end: ()}, {block.label: target})


def computed(editor: Editor) -> list[Inst]:
    """The instructions of functions that give a value, the last first."""
    found = (inst for _, inst in editor.code() if inst.type and inst.op not in STRUCTURE)
    return [inst for inst in found if not is_void(editor, inst.type)][::-1]


def zeros(editor: Editor) -> Iterator[Patch]:
    """Replace results by zero, and divisors by one."""
    divisors = {inst.args[-1] for _, inst in editor.code() if inst.op[3:] in ("Div", "Rem", "Mod")}
    for inst in computed(editor):
        if not is_pointer(inst.result, editor.defs) and (patch := replaced(editor, inst, inst.result in divisors)):
            yield patch


def _last_stored(editor: Editor, load: Inst) -> list[Id]:
    at = editor.position[load.result]
    writes = (other for other in reversed(editor.users[load.args[0]]) if editor.insts[other].op == "OpStore")
    store = next((editor.insts[other] for other in writes if editor.dominates(other, at)), None)
    variable = editor.definition(load.args[0])
    return store.uses()[1:2] if store else variable.uses()[:1] if variable.op == "OpVariable" else []


def _stand_ins(editor: Editor, inst: Inst) -> list[Id]:
    """Values of the same type that an instruction is made from, directly or at one remove."""
    near = _last_stored(editor, inst) if inst.op == "OpLoad" else inst.uses()
    far = [id for operand in near for id in editor.definition(operand).uses()] if inst.op != "OpLoad" else []
    if inst.op in CHAINS and (root := origin(inst.result, editor.defs)):
        far.append(root.result)
    at = editor.position[inst.result]
    return [
        id
        for id in dict.fromkeys([*near, *far])
        if editor.definition(id).type == inst.type
        and editor.defs[id].op != "OpFunction"
        and (editor.defs[id].op.startswith("OpConstant") or editor.dominates(editor.position[id], at))
    ]


def forward(editor: Editor) -> Iterator[Patch]:
    """Replace what only passes a value on: copies, loads of what was just stored, and phis with one source."""
    for inst in computed(editor):
        plain = inst.op in ("OpCopyObject", "OpLoad", "OpBitcast") or (
            inst.op == "OpPhi" and len(set(inst.args[::2])) == 1
        )
        if plain:
            yield from (editor.substitute(inst, id) for id in _stand_ins(editor, inst)[:1])


def operands(editor: Editor) -> Iterator[Patch]:
    """Replace a result by one of the values that it is made from."""
    for inst in computed(editor):
        for id in _stand_ins(editor, inst):
            if not editor.defs[id].op.startswith("OpConstant") or inst.op in ("OpLoad", "OpPhi", "OpSelect"):
                yield editor.substitute(inst, id)


def pointers(editor: Editor) -> Iterator[Patch]:
    """Replace a computed pointer by a variable of its own, or by null."""
    for inst in computed(editor):
        kind = editor.definition(inst.type)
        if kind.op != "OpTypePointer":
            continue
        function = editor.module.functions.get(editor.homes[editor.position[inst.result]][0])
        if kind.args[0] == "Function" and function and function.blocks:
            for initial in ([], [editor.constant(kind.args[1], [0])]):
                if all(initial):
                    variable = Inst("OpVariable", inst.type, inst.result, ("Function", *initial))
                    entry = editor.position[function.blocks[0].label]
                    yield Patch({editor.position[inst.result]: ()}, after={entry: [variable]})
        if patch := replaced(editor, inst, 0):
            yield patch


def sinks(problem: Problem[Case]) -> None:
    """Delete instructions and branches but keep what they used, for faults that show in code without any effect."""
    before = problem.weight if is_wrong_result(problem) else None
    while before != problem.weight:
        before, editor = problem.weight, Editor(problem.best)
        last = [at for at, inst in editor.code() if inst.op not in STRUCTURE and not editor.users.get(inst.result)]
        jumps = [jump(at, target) for at, targets in _ways_on(editor) for target in targets[:1]]
        problem.search([*map(editor.delete, last), *jumps], partial(editor.apply, sweep=False))


def controls(editor: Editor) -> Iterator[Patch]:
    """Drop merge instructions, memory operands, branch weights, hints and initialisers."""
    required = {"OpLoad": 1, "OpStore": 2, "OpCopyMemory": 2, "OpCopyMemorySized": 3, "OpBranchConditional": 3}
    hint = {"OpSelectionMerge": 1, "OpLoopMerge": 2}
    for at, inst in enumerate(editor.insts):
        if inst.op in MERGES and not editor.module.is_shader:
            yield editor.delete(at)
        if inst.op in hint:
            args = (*inst.args[: hint[inst.op]], "None")
        elif inst.op == "OpFunction":
            args = ("None", *inst.args[1:])
        else:
            args = inst.args[: 1 if inst.op == "OpVariable" else required.get(inst.op)]
        if args != inst.args:
            yield Patch({at: [inst._replace(args=args)]})
