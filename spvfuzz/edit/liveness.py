"""Which instructions a module needs, and the repairs that an edit of its control flow calls for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from spvfuzz.spirv.flow import predecessors, reverse_post_order, successors
from spvfuzz.spirv.module import NO_ID, Block, Function, Id, Inst, Module

# These describe their first operand, and go with it.
ANNOTATIONS = frozenset(
    {
        "OpName",
        "OpMemberName",
        "OpDecorate",
        "OpDecorateId",
        "OpDecorateString",
        "OpMemberDecorate",
        "OpMemberDecorateString",
        "OpExecutionMode",
        "OpExecutionModeId",
        "OpTypeForwardPointer",
    }
)
CHAINS = frozenset({"OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain"})
MERGES = frozenset({"OpSelectionMerge", "OpLoopMerge"})
WRITES = frozenset({"OpStore", "OpCopyMemory", "OpCopyMemorySized", "OpLifetimeStart", "OpLifetimeStop"})
_CASTS = frozenset({"OpBitcast", "OpCopyObject", "OpPtrCastToGeneric", "OpGenericCastToPtr"})
_NEEDED_OPERANDS = {"OpEntryPoint": 2, "OpGroupDecorate": 1}  # the rest are lists that shrink with the module
_KEPT = ("OpLabel", "OpFunctionParameter", "OpFunctionCall", "OpAtomic", "OpGroupAsyncCopy")


def has_effect(inst: Inst, defs: Mapping[Id, Inst]) -> bool:
    """Whether the instruction matters even if nothing uses its result."""
    if inst.op == "OpExtInst":
        return any(is_pointer(id, defs) for id in inst.uses()[1:]) and not str(inst.args[1]).startswith("vload")
    return not inst.result or inst.op.startswith(_KEPT)


def is_pointer(id: Id, defs: Mapping[Id, Inst]) -> bool:
    return id in defs and defs[id].type in defs and defs[defs[id].type].op == "OpTypePointer"


def origin(pointer: Id, defs: Mapping[Id, Inst]) -> Inst | None:
    """What a pointer is derived from by access chains and casts."""
    inst = defs.get(pointer)
    for _ in defs:  # an invalid module may go round in a circle
        if inst is None or not (inst.op in CHAINS or inst.op in _CASTS):
            break
        inst = defs.get(inst.args[0])
    return inst


def private_target(inst: Inst, defs: Mapping[Id, Inst]) -> Id | None:
    """The variable that this instruction writes, if nothing outside the module can see it."""
    variable = origin(inst.args[0], defs) if inst.op in WRITES else None
    if variable and variable.op == "OpVariable" and variable.args[0] in ("Function", "Private", "Workgroup"):
        return variable.result
    return None


def live(module: Module, pinned: Collection[Inst] = ()) -> list[bool]:
    """For each instruction, whether an entry point, an export or a pinned instruction depends on it."""
    insts, defs = module.insts, module.defs
    needs: dict[Id, list[int]] = defaultdict(list)  # the instructions that an id brings with it; NO_ID's are the roots
    function = NO_ID
    for at, inst in enumerate(insts):
        op = inst.op
        if inst.result:
            needs[inst.result].append(at)
        if op in ANNOTATIONS:
            exported = inst.args[-1] == "Export" or inst.args[0] not in defs
            needs[NO_ID if exported else inst.args[0]].append(at)
        elif op == "OpFunction":
            function = inst.result
            if inst in pinned:
                needs[NO_ID].append(at)
        elif pinned and inst in pinned:
            needs[function].append(at)
        elif has_effect(inst, defs):
            needs[private_target(inst, defs) or function].append(at)
    alive = [False] * len(insts)
    pending = needs.pop(NO_ID, [])
    while pending:
        at = pending.pop()
        if not alive[at]:
            alive[at] = True
            op, type, result, args = insts[at]
            for id in (type, result, *args[: _NEEDED_OPERANDS.get(op)]):
                if id.__class__ is Id and id in needs:
                    pending += needs.pop(id)
    return alive


def unreachable(function: Function) -> set[Id]:
    graph = successors(function)
    return graph.keys() - set(reverse_post_order(graph))


def repair(function: Function, spared: Collection[Id]) -> Iterator[Inst]:
    """The function without the blocks that nothing reaches, but for `spared`, and with phis and merges to match."""
    graph = successors(function)
    roots = [label for at, label in enumerate(graph) if at == 0 or label in spared]
    reached = set(reverse_post_order({NO_ID: roots, **graph}))
    sources = predecessors({label: graph[label] for label in graph if label in reached})
    blocks: dict[Id, list[Inst]] = {}
    merges = set()
    for block in function.blocks:
        if block.label in reached:
            blocks[block.label] = kept = []
            for inst in block.insts:
                if inst.op == "OpPhi":
                    pairs = zip(inst.args[::2], inst.args[1::2], strict=False)
                    inst = inst._replace(args=sum((pair for pair in pairs if pair[1] in sources[block.label]), ()))
                elif inst.op == "OpLoopMerge" and inst.args[1] not in reached:
                    if block.insts[-1].op != "OpBranchConditional":
                        continue
                    inst = Inst("OpSelectionMerge", args=(inst.args[0], "None"))
                elif inst.op == "OpSelectionMerge" and block.insts[-1].op not in ("OpBranchConditional", "OpSwitch"):
                    continue
                if inst.op in MERGES:
                    merges.add(inst.args[0])
                kept.append(inst)
    # A merge block has to exist even if nothing reaches it (specification, 2.11).
    left = [
        Block(block.label, blocks.get(block.label, [Inst("OpUnreachable")]))
        for block in function.blocks
        if block.label in blocks or block.label in merges
    ]
    return function._replace(blocks=left).insts()
