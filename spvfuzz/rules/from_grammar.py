"""Rules that Khronos's grammar states: what needs which capability or version, and what kind each operand is."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from random import Random
from typing import Any

from spvfuzz.rules.edits import devalue, drop, mistype, restamp
from spvfuzz.rules.facts import DECORATE, Facts, implied, is_type
from spvfuzz.rules.rule import Offence, rule
from spvfuzz.spirv.grammar import Entry, Table, grammar, walk
from spvfuzz.spirv.module import Id, Inst

# To decorate with these built-ins needs no capability; only to use them does (3.2.20).
_ONLY_IF_USED = ("PointSize", "ClipDistance", "CullDistance")
_COMPUTING = ("Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite", "Atomic", "Barrier")


@lru_cache(maxsize=4096)
def _entries(op: str, words: tuple[Any, ...], imported: str) -> tuple[Entry, ...]:
    opcode = grammar().opcodes.named(op)
    found, left = [opcode], deque(words)

    def take(kind: str, table: Table | None) -> Any:
        if table and kind != "LiteralSpecConstantOpInteger":
            found.extend(table.parts(left[0]))
        return left.popleft()

    walk(opcode, take, left.__len__, {0: imported})
    return tuple(found)


def entries(facts: Facts, inst: Inst) -> tuple[Entry, ...]:
    """The opcode, and each enumerant and extended instruction that the operands name."""
    if str not in map(type, inst.args):
        return (grammar().opcodes.named(inst.op),)
    imported = facts.module.imports.get(inst.args[0], "") if inst.op == "OpExtInst" else ""
    return _entries(inst.op, tuple(arg if type(arg) is str else 0 for arg in inst.args), imported)


def lacking(facts: Facts, inst: Inst) -> Iterator[Entry]:
    """What the instruction uses without any of its enabling capabilities."""
    for entry in entries(facts, inst) if inst.op != "OpCapability" else ():
        named = _unaliased(entry.capabilities)
        if named and facts.capabilities.isdisjoint(named) and entry.name not in _ONLY_IF_USED:
            yield entry


@lru_cache(maxsize=1024)
def _unaliased(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(grammar().enums["Capability"].named(name).name for name in names)


def operands_of_kind(facts: Facts, kind: str) -> Iterator[tuple[Inst, Id, str]]:
    """Each operand of the kind IdScope or IdMemorySemantics, with the grammar's name for it."""
    for inst in facts.starting("OpAtomic", "OpGroup", "OpControlBarrier", "OpMemoryBarrier"):
        opcode = grammar().opcodes.named(inst.op)
        operands = zip(opcode.kinds, inst.args, opcode.roles, strict=False)
        yield from ((inst, value, role.strip("'")) for each, value, role in operands if each == kind)


def group(op: str) -> str:
    """The grammar's class of an opcode, such as "Arithmetic"."""
    return grammar().opcodes.named(op).family


def _core(kind: str) -> list[Entry]:
    return [entry for entry in grammar().enums[kind].by_number.values() if entry.version != "None"]


def _any_capability(facts: Facts, rng: Random) -> str:
    if facts.env.api != "spv":  # an API has its own list of capabilities
        return _any_loop_control(facts, rng)
    # Declaring these has consequences of its own for the rest of the module.
    tied = {"VulkanMemoryModel", "VulkanMemoryModelDeviceScope", "VariablePointersStorageBuffer"}
    entry = rng.choice([entry for entry in _core("Capability") if not tied & implied([entry.name])])
    extensions = [f'OpExtension "{name}"' for name in entry.extensions]
    return f"OpCapability {entry.name}; {rng.choice(['', *extensions[:1]])}"


def _any_loop_control(facts: Facts, rng: Random) -> str:
    entry = rng.choice(_core("LoopControl"))
    return f"""OpBranch %head; %head = OpLabel; OpLoopMerge %end %head {entry.name} {"2 " * len(entry.operands)}
        OpBranchConditional %false %head %end; %end = OpLabel"""


@rule(
    "SPIR-V 2.1",
    '%f = OpFunction %void None %fn_void; OpFunctionEnd; OpDecorate %f LinkageAttributes "f" Import',
    "%x = OpPtrCastToGeneric %ptr_Generic_uint %var_Workgroup_uint",
    "%x = OpGroupAll %bool %uint_2 %true",
    "%x = OpGroupNonUniformElect %bool %uint_3",
    edits=[drop("OpCapability")],
)
def capability(facts: Facts) -> Iterator[Offence]:
    """An instruction or enumerant needs one of its enabling capabilities."""
    return (inst for inst in facts.module.insts for _ in lacking(facts, inst))


def _in_version(facts: Facts, entry: Entry) -> bool:
    stamp = "{}.{}".format(*facts.version)
    if stamp > (entry.last_version or stamp):
        return False
    if entry.version != "None" and entry.version <= stamp:
        return True
    # What an extension adds, the grammar may list under only the capability that enables it.
    enabling = [entry, *map(grammar().enums["Capability"].named, entry.capabilities)]
    extensions = {name for each in enabling for name in each.extensions}
    return bool(extensions & facts.extensions) or (entry.version == "None" and not entry.extensions)


@rule(
    "SPIR-V 2.22",
    'OpModuleProcessed "by a tool"',
    "%x = OpSizeOf %uint %var_Function_uint",
    "%x = OpLessOrGreater %bool %float_1 %float_2",
    "%x = OpPtrEqual %bool %var_CrossWorkgroup_uint %var_CrossWorkgroup_uint",
    '{,OpExtension "SPV_KHR_no_integer_wrap_decoration"}; %x = OpIAdd %uint %uint_1 %uint_2; OpDecorate %x '
    "NoSignedWrap",
    "OpDecorate %var_CrossWorkgroup_uint {MaxByteOffset,Alignment} 4",
    "%x = OpAtomicCompareExchangeWeak %uint %var_Workgroup_uint %uint_1 %uint_0 %uint_0 %uint_1 %uint_2",
    draws=[_any_capability, _any_loop_control],
    edits=[restamp, drop("OpExtension")],
)
def version(facts: Facts) -> Iterator[Offence]:
    """An instruction or enumerant needs a version of SPIR-V that has it, or an extension that adds it."""
    first = {entry.name + inst.op: (entry, inst) for inst in facts.module.insts[::-1] for entry in entries(facts, inst)}
    return (inst for entry, inst in first.values() if not _in_version(facts, entry))


@rule("the client API", edits=[restamp], says=r"Invalid SPIR-V binary version")
def environment_version(facts: Facts) -> Iterator[Offence]:
    """The module's version is one that the environment takes."""
    return iter(facts.module.insts[:1] * (not (1, 0) <= facts.version <= facts.env.newest))


@rule("SPIR-V 2.8", "%x = OpCopyObject {%uint,%uint_1,%entry} %uint_2", basic=True)
def result_type(facts: Facts) -> Iterator[Offence]:
    """A result type operand is a type."""
    return (inst for inst in facts.module.insts if inst.type and not is_type(facts[inst.type]))


@rule("SPIR-V 2.16.1", "%x = OpIAdd %uint %uint_1 {%uint_2,%uint,%entry}", edits=[devalue()], basic=True)
def operand_is_value(facts: Facts) -> Iterator[Offence]:
    """What an instruction computes with is a value, and not a type or a label."""
    computing = [op for op in facts.opcodes if group(op) in _COMPUTING or op in ("OpLoad", "OpStore")]
    return (inst for inst in facts.of(*computing) if not all(facts[id].type for id in inst.uses()))


@rule(
    "SPIR-V 3.2.24, 3.2.26",
    "OpControlBarrier {%uint_2,%ulong_2,%ushort_2,%float_2} %uint_2 {%uint_0x108,%ulong_0x108}",
    "%x = OpAtomicLoad %uint %var_Workgroup_uint {%uint_1,%ulong_1,%int_1} {%uint_0,%ushort_0,%false}",
    edits=[mistype("OpControlBarrier", "OpMemoryBarrier")],
)
def scope_and_semantics_type(facts: Facts) -> Iterator[Offence]:
    """A scope or memory semantics operand is a 32-bit integer scalar."""
    for inst, value, _ in [*operands_of_kind(facts, "IdScope"), *operands_of_kind(facts, "IdMemorySemantics")]:
        if facts.shape_of(value)[:3] != ("int", 32, 1):
            yield inst


@rule(
    "SPIR-V 3.3.3, 3.3.5",
    """%four = OpConstant %uint 4; %v = OpVariable %ptr_CrossWorkgroup_uint CrossWorkgroup
    {OpDecorate,OpDecorateId} %v {Alignment 4,AlignmentId %four}""",
    "{OpExecutionMode,OpExecutionModeId} %main {LocalSize 1 1 1,LocalSizeHintId %uint_1 %uint_1 %uint_1}",
)
def id_operand_form(facts: Facts) -> Iterator[Offence]:
    """OpDecorateId and OpExecutionModeId are for what takes ids as operands, and the plain forms for the rest."""
    for inst in facts.of(*DECORATE[:2], "OpExecutionMode", "OpExecutionModeId"):
        if inst.op.endswith("Id") != (len(inst.uses()) > 1):
            yield inst
