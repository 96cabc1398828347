"""Rules on control flow and calls."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from spvfuzz.rules.edits import drop, misdirect, mistype, move
from spvfuzz.rules.facts import Facts
from spvfuzz.rules.layout import is_code
from spvfuzz.rules.rule import Offence, repeats, rule
from spvfuzz.spirv import flow

_MERGES = {"OpSelectionMerge": ("OpBranchConditional", "OpSwitch"), "OpLoopMerge": ("OpBranch", "OpBranchConditional")}
_BRANCHES = ("OpBranch", "OpBranchConditional", "OpSwitch")
_FORK = "OpSelectionMerge %end None;"
_THEN = "; %then = OpLabel; OpBranch %end; %end = OpLabel;"
_IF = f"{_FORK} OpBranchConditional %true %then %end {_THEN}"
_LOOP = "OpBranch %head; %head = OpLabel;"
_REPEAT = "; OpBranchConditional %true %next %end; %next = OpLabel; OpBranch %head; %end = OpLabel"
_CALLEE = """%f = OpFunction %uint None %fn_uint__float; %p = OpFunctionParameter %float; %l = OpLabel
    OpReturnValue %uint_1; OpFunctionEnd;"""


@rule("SPIR-V 3.3.17", "OpBranch {%next,%uint_1,%main}; %next = OpLabel", basic=True)
def branch_target(facts: Facts) -> Iterator[Offence]:
    """Branches and merge instructions name labels."""
    for inst in facts.of(*_BRANCHES, *_MERGES):
        targets = inst.uses()[inst.op in _BRANCHES[1:] :]
        yield from [inst] * any(facts[id].op != "OpLabel" for id in targets)


@rule(
    "SPIR-V 2.16.1",
    "OpCapability Kernel; OpBranch %next; %next = OpLabel; OpBranchConditional %false {%entry,%next} %end; %end = "
    "OpLabel",
    edits=[misdirect("OpBranch")],
    says=r"First block .* is targeted by block",
)
def first_block_no_target(facts: Facts) -> Iterator[Offence]:
    """No branch goes to a function's first block."""
    return (block.insts[-1] for function, block in facts.blocks() if function.blocks[0].label in block.successors())


@rule(
    "SPIR-V 2.16.1",
    "OpBranch %b; %a = OpLabel; OpReturn; %b = OpLabel; {OpBranch %a,OpReturn}",
    _FORK + "OpBranchConditional %true %then %end; %end = OpLabel; OpReturn; %then = OpLabel; OpBranch %end",
    says=r"appears in the binary before its dominator",
)
def block_order(facts: Facts) -> Iterator[Offence]:
    """A block comes before the blocks that it dominates."""
    for graph in facts.graphs.values():
        rank = {label: at for at, label in enumerate(graph)}
        yield from (facts[label] for label, parent in flow.dominators(graph).items() if rank[label] < rank[parent])


@rule(
    "SPIR-V 3.3.17",
    _IF + "{,OpNoLine,%y = OpNot %uint %uint_1}; %x = OpPhi %uint %uint_1 %entry %uint_2 %then",
    edits=[move("OpPhi")],
)
def phi_place(facts: Facts) -> Iterator[Offence]:
    """OpPhi comes first in its block, which is not the function's first."""
    for function, block in facts.blocks():
        code = [function.head] * (block is function.blocks[0]) + [
            inst for inst in block.insts if is_code(facts, inst) or inst.op == "OpUndef"
        ]
        yield from (inst for before, inst in pairwise(code) if inst.op == "OpPhi" and before.op != "OpPhi")


@rule(
    "SPIR-V 3.3.17",
    _IF + "%x = OpPhi %uint %uint_1 %entry {%uint_2 %then,,%uint_2 %entry,%uint_2 %end,%uint_2 %then %uint_3 %then}",
    _FORK + "OpSwitch %uint_1 %end 1 %end; %end = OpLabel; %x = OpPhi %uint %uint_1 %entry {,%uint_1 %entry}",
    edits=[misdirect("OpPhi")],
)
def phi_parents(facts: Facts) -> Iterator[Offence]:
    """OpPhi names each parent of its block once."""
    parents = {label: each for graph in facts.graphs.values() for label, each in flow.predecessors(graph).items()}
    for _, block in facts.blocks():
        phis = (inst for inst in block.insts if inst.op == "OpPhi")
        yield from (inst for inst in phis if Counter(inst.args[1::2]) != Counter(parents[block.label]))


@rule(
    "SPIR-V 3.3.17", _IF + "%x = OpPhi %uint %uint_1 %entry {%any_uint,%float_2,%int_2} %then", edits=[mistype("OpPhi")]
)
def phi_type(facts: Facts) -> Iterator[Offence]:
    """The values of OpPhi have its type."""
    return (inst for inst in facts.of("OpPhi") if any(facts[id].type != inst.type for id in inst.args[::2]))


@rule(
    "SPIR-V 3.3.17",
    _FORK + "{OpBranchConditional %true %then %end,OpSwitch %uint_1 %then,OpBranch %then}" + _THEN,
    "OpCapability Kernel;" + _LOOP + "OpLoopMerge %end %next None; {,%x = OpNot %uint %uint_1}" + _REPEAT,
    edits=[move(*_MERGES)],
    says=r"Merge must immediately precede",
)
def merge_place(facts: Facts) -> Iterator[Offence]:
    """A merge instruction stands just before a branch of its kind."""
    pairs = pairwise(facts.module.insts) if facts.of(*_MERGES) else ()
    return (inst for inst, after in pairs if inst.op in _MERGES and after.op not in _MERGES[inst.op])


@rule(
    "SPIR-V 2.11.1",
    _FORK
    + """OpBranchConditional %true %then %end; %then = OpLabel; OpSelectionMerge %{M=join,end} None
    OpBranchConditional %false %inner %$M; %inner = OpLabel; OpBranch %$M; %join = OpLabel; OpBranch %end
    %end = OpLabel""",
    _LOOP + "OpLoopMerge {%end,%next} %next None" + _REPEAT,
    edits=[misdirect(*_MERGES)],
)
def merge_block_unique(facts: Facts) -> Iterator[Offence]:
    """A block is the merge block of only one header, and not that loop's continue target."""
    yield from repeats((inst.args[0], inst) for inst in facts.of(*_MERGES))
    yield from (inst for inst in facts.of("OpLoopMerge") if inst.args[0] == inst.args[1])


@rule(
    "SPIR-V 3.2.22",
    _LOOP + "OpLoopMerge %end %next {,DontUnroll|}{Unroll,PeelCount 2,PartialCount 2,MinIterations 2}" + _REPEAT,
    _LOOP + "OpLoopMerge %end %next IterationMultiple {0,1}" + _REPEAT,
)
def loop_control(facts: Facts) -> Iterator[Offence]:
    """DontUnroll goes with no request to unroll or peel, and IterationMultiple is not 0."""
    for inst in facts.of("OpLoopMerge"):
        bits = inst.args[2].split("|")
        counted = [bit for bit in bits if bit not in ("None", "Unroll", "DontUnroll", "DependencyInfinite")]
        if "DontUnroll" in bits and not {"Unroll", "PeelCount", "PartialCount"}.isdisjoint(bits):
            yield inst
        yield from [inst] * (("IterationMultiple", 0) in zip(counted, inst.args[3:], strict=False))


@rule(
    "SPIR-V 3.3.17",
    _FORK + "OpBranchConditional {%any_bool,%uint_1,%any_v2bool} %then %end" + _THEN,
    _FORK + "OpSwitch {%uint_1,%uchar_1,%ulong_1,%float_1,%true} %then" + _THEN,
    edits=[mistype("OpBranchConditional")],
)
def branch_condition(facts: Facts) -> Iterator[Offence]:
    """A condition is a Boolean scalar, and a selector an integer scalar."""
    for inst in facts.of(*_BRANCHES[1:]):
        yield from [inst] * (not facts.shape_of(inst.args[0]).is_scalar("int" if inst.op == "OpSwitch" else "bool"))


@rule(
    "SPIR-V 3.3.17", _FORK + "OpBranchConditional %true %then %end {1,0 1,1 1 1,0 0,0xFFFFFFFF 0,0xFFFFFFFF 1}" + _THEN
)
def branch_weights(facts: Facts) -> Iterator[Offence]:
    """A branch has no weights or two, whose sum is not 0 and fits in 32 bits."""
    for inst in facts.of("OpBranchConditional"):
        if (weights := inst.args[3:]) and (len(weights) != 2 or not 0 < sum(weights) < 1 << 32):
            yield inst, "their number" if len(weights) != 2 else "their sum"


@rule(
    "SPIR-V 3.3.17",
    _FORK + "OpBranchConditional %true %then {%then,%end}" + _THEN,
    says=r"True Label and False Label must be different",
)
def branch_targets_differ(facts: Facts) -> Iterator[Offence]:
    """From 1.6, the two targets of a conditional branch differ."""
    return (i for i in facts.of("OpBranchConditional") if facts.version >= (1, 6) and i.args[1] == i.args[2])


@rule(
    "SPIR-V 3.3.17",
    _FORK + "OpSwitch %uint_1 %end 1 %then {1,2} %then" + _THEN,
    _FORK + "OpSwitch %ulong_1 %end 1 %then {1,0x100000001} %then" + _THEN,
)
def switch_cases_differ(facts: Facts) -> Iterator[Offence]:
    """No two cases of a switch have the same literal."""
    return (inst for inst in facts.of("OpSwitch") if len(set(inst.args[2::2])) < len(inst.args[2::2]))


@rule(
    "SPIR-V 2.16.2",
    _LOOP
    + """{OpLoopMerge %end %next None,}; OpBranch %next; %next = OpLabel; OpBranchConditional %true %head %end
    %end = OpLabel""",
    holds="shader",
    edits=[drop("OpLoopMerge")],
)
def structured_loop(facts: Facts) -> Iterator[Offence]:
    """The target of a back edge has an OpLoopMerge."""
    headers = {block.label for _, block in facts.blocks() if any(inst.op == "OpLoopMerge" for inst in block.insts)}
    for _, block in facts.blocks():
        back = {to for to in block.successors() if facts.reachable(block.label) and facts.dominates(to, block.label)}
        yield from block.insts[-1:] * bool(back - headers)


@rule(
    "SPIR-V 2.16.2",
    "{OpSelectionMerge %end None,}; {OpBranchConditional %true %then %end,OpSwitch %uint_1 %end 1 %then}" + _THEN,
    holds="shader",
    edits=[drop("OpSelectionMerge")],
)
def structured_selection(facts: Facts) -> Iterator[Offence]:
    """A switch has a merge instruction, and so has a two-way branch that goes to no merge block or continue target."""
    exits = {id for inst in facts.of(*_MERGES) for id in inst.uses()}
    for _, block in facts.blocks():
        last, targets = block.insts[-1], block.successors()
        free = len(targets) > 1 and exits.isdisjoint(targets)
        free = free and not any(facts.dominates(to, block.label) for to in targets)  # that is a loop's matter
        if (last.op == "OpSwitch" or free) and facts.reachable(block.label):
            yield from [last] * (not any(inst.op in _MERGES for inst in block.insts))


@rule(
    "SPIR-V 3.3.9",
    """%f = OpFunction {%void,%uint} None {%fn_void__uint,%fn_void,%uint}
    {%p = OpFunctionParameter %uint,%p = OpFunctionParameter %float,}; %l = OpLabel; OpUnreachable; OpFunctionEnd""",
)
def function_type(facts: Facts) -> Iterator[Offence]:
    """A function's result and parameters are those of its function type."""
    for function in facts.module.functions.values():
        declared = facts[function.head.args[1]]
        actual = tuple(inst.type for inst in (function.head, *function.params))
        yield from [function.head] * ((declared.op, declared.args) != ("OpTypeFunction", actual))


@rule(
    "SPIR-V 3.3.17",
    """%f = OpFunction %{T=void,uint} None %fn_$T; %l = OpLabel
    {OpReturn,OpReturnValue %uint_1,OpReturnValue %float_1,OpUnreachable}; OpFunctionEnd""",
    edits=[mistype("OpReturnValue")],
)
def return_type(facts: Facts) -> Iterator[Offence]:
    """A function returns a value of its result type, or nothing if that is void."""
    for function, block in facts.blocks():
        last, void = block.insts[-1], facts[function.head.type].op == "OpTypeVoid"
        if last.op == "OpReturnValue":
            yield from [last] * (void or facts[last.args[0]].type != function.head.type)
        elif last.op == "OpReturn" and not void:
            yield last


@rule(
    "SPIR-V 2.16.1, 3.3.9",
    _CALLEE + "%x = OpFunctionCall {%uint,%void} {%f,%uint_1} {%float_1,%uint_1,,%float_1 %float_1}",
    edits=[mistype("OpFunctionCall")],
)
def call(facts: Facts) -> Iterator[Offence]:
    """A call names a function, and has that function's result type and an argument of each parameter's type."""
    for inst in facts.of("OpFunctionCall"):
        callee = facts.module.functions.get(inst.args[0])
        given = [inst.type, *(facts[id].type for id in inst.args[1:])]
        yield from [inst] * (not callee or given != [each.type for each in (callee.head, *callee.params)])
