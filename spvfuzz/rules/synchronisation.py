"""Rules on atomics, barriers and group instructions."""

from collections.abc import Iterator

from spvfuzz.rules.edits import drop, mistype
from spvfuzz.rules.facts import Facts
from spvfuzz.rules.from_grammar import operands_of_kind
from spvfuzz.rules.memory import VULKAN_MODEL
from spvfuzz.rules.rule import Offence, rule
from spvfuzz.rules.types import capabilities_for
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import Inst

ACQUIRE, RELEASE, ACQUIRE_RELEASE, SEQUENTIAL = 2, 4, 8, 16  # 3.2.24
ORDERS = ACQUIRE | RELEASE | ACQUIRE_RELEASE | SEQUENTIAL
ADD = "%x = OpAtomicIAdd %uint %var_Workgroup_uint"
_FLAGS = ("OpAtomicFlagTestAndSet", "OpAtomicFlagClear")
_ON_FLOATS_TOO = ("OpAtomicLoad", "OpAtomicStore", "OpAtomicExchange")
_NOT_ATOMIC = ("UniformConstant", "Input", "Output", "Private", "PushConstant")
_GROUP_ARITHMETIC = {
    f"OpGroup{prefix}{name}": "float" if name[0] == "F" else "int"
    for prefix in ("", "NonUniform")
    for name in ("IAdd", "FAdd", "FMin", "UMin", "SMin", "FMax", "UMax", "SMax")
}


def scopes(facts: Facts, *roles: str) -> Iterator[tuple[Inst, str]]:
    """The constant scopes that stand as "Execution" or "Memory", by name; "" for a number that is no scope."""
    names = grammar().enums["Scope"].by_number
    for inst, value, role in operands_of_kind(facts, "IdScope"):
        if role in roles and (number := facts.constant(value)) is not None:
            yield inst, names[number].name if number in names else ""


def semantics(facts: Facts) -> Iterator[tuple[Inst, int, str]]:
    """The constant memory semantics, each with the name of its operand."""
    for inst, value, role in operands_of_kind(facts, "IdMemorySemantics"):
        if (bits := facts.constant(value)) is not None:
            yield inst, bits, role


@rule("SPIR-V 3.2.26", ADD + " %uint_{1,7,42,0xFFFFFFFF} %uint_0 %uint_1", holds="shader", says=r"Invalid scope value")
def scope_value(facts: Facts) -> Iterator[Offence]:
    """A scope is one of those that are listed."""
    return (inst for inst, name in scopes(facts, "Execution", "Memory") if not name)


@rule("SPIR-V 3.2.24", "OpMemoryBarrier %uint_2 %uint_0x10{2,4,6,8,A,C}", holds="shader")
def one_memory_order(facts: Facts) -> Iterator[Offence]:
    """Memory semantics have at most one of Acquire, Release, AcquireRelease and SequentiallyConsistent."""
    return (inst for inst, bits, _ in semantics(facts) if (bits & ORDERS).bit_count() > 1)


@rule("SPIR-V 2.16.2", ADD + " {%uint_1,%spec_uint_1,%any_uint} {%uint_0,%spec_uint_0} %uint_1", holds="shader")
def scope_and_semantics_constant(facts: Facts) -> Iterator[Offence]:
    """In a shader, a scope or memory semantics operand is an OpConstant."""
    for inst, value, _ in [*operands_of_kind(facts, "IdScope"), *operands_of_kind(facts, "IdMemorySemantics")]:
        yield from [inst] * (facts[value].op not in ("OpConstant", "OpConstantNull"))


@rule(
    "SPIR-V 3.3.18",
    "%x = OpAtomicCompareExchange %uint %var_Workgroup_uint %uint_2 %uint_0x108 %uint_{0,0x102,0x104,0x108} "
    "%uint_1 %uint_2",
    "OpAtomicFlagClear %var_Workgroup_uint %uint_2 %uint_{0,0x102,0x104,0x108}",
)
def order_suits_atomic(facts: Facts) -> Iterator[Offence]:
    """A failed compare-exchange does not release, and clearing a flag does not acquire."""
    for inst, bits, role in semantics(facts):
        barred = RELEASE if role == "Unequal" else ACQUIRE if inst.op == "OpAtomicFlagClear" else 0
        if barred and bits & (barred | ACQUIRE_RELEASE):
            yield inst, "OpAtomicFlagClear" if barred == ACQUIRE else "compare-exchange"


@rule(
    "SPIR-V 2.16.1",
    VULKAN_MODEL + "{,OpCapability VulkanMemoryModelDeviceScope};" + ADD + " %uint_{1,2} %uint_0 %uint_1",
)
def device_scope_capability(facts: Facts) -> Iterator[Offence]:
    """Under the Vulkan memory model, the Device scope needs VulkanMemoryModelDeviceScope."""
    if facts.models[1] == "Vulkan" and "VulkanMemoryModelDeviceScope" not in facts.capabilities:
        yield from (inst for inst, name in scopes(facts, "Memory") if name == "Device")


@rule(
    "SPIR-V 3.3.18",
    "%x = {OpAtomicIAdd,OpAtomicExchange} %{T=uint,float,v2uint} %var_Workgroup_{$T,uint} %uint_1 %uint_0 "
    "%any_{$T,ushort}",
    "OpAtomicStore %var_Workgroup_{uint,float} %uint_1 %uint_0 {%uint_1,%float_1}",
    "%x = OpAtomicFlagTestAndSet {%bool,%uint} %var_Workgroup_{uint,ushort,float} %uint_1 %uint_0",
    edits=[mistype("OpAtomicIAdd", "OpAtomicCompareExchange", "OpAtomicStore")],
)
def atomic_types(facts: Facts) -> Iterator[Offence]:
    """An atomic's result and values have the scalar type that its pointer points to; a flag is a 32-bit integer."""
    for inst in facts.starting("OpAtomic"):
        held = facts.pointer(inst.args[0])[1]
        if inst.op in _FLAGS:
            right = facts.shape(held)[:3] == ("int", 32, 1) and (
                not inst.type or facts.shape(inst.type).is_scalar("bool")
            )
        else:
            kinds = (
                ("float",) if inst.op.endswith("EXT") else ("int", "float") if inst.op in _ON_FLOATS_TOO else ("int",)
            )
            values = [facts[id].type for id in inst.args[4 if "CompareExchange" in inst.op else 3 :]]
            right = facts.shape(held).is_scalar(*kinds) and {inst.type or held, *values} == {held}
        yield from [inst] * (not right)


@rule(
    "SPIR-V 3.2.30",
    "%x = OpAtomicIAdd %ulong %var_Workgroup_ulong %uint_1 %uint_0 %ulong_1",
    edits=[drop("OpCapability")],
    says=r"64-bit atomics require the Int64Atomics capability",
)
def atomic_width(facts: Facts) -> Iterator[Offence]:
    """Atomics on 64-bit integers need Int64Atomics."""
    return (
        i for i in facts.starting("OpAtomic") if capabilities_for(facts, i) and "Int64Atomics" not in facts.capabilities
    )


@rule(
    "SPIR-V 2.16.1, 2.16.2",
    "%x = OpAtomicLoad %uint %var_{Workgroup,GLOBAL,Function}_uint %uint_1 %uint_0",
    "OpCapability Kernel; %x = OpAtomicLoad %uint %null_ptr_UniformConstant_uint %uint_1 %uint_0",
)
def atomic_storage(facts: Facts) -> Iterator[Offence]:
    """Atomics work on storage that can be shared and written; in a shader, not on Function storage."""
    barred = _NOT_ATOMIC + ("Function",) * ("Shader" in facts.capabilities)
    return (inst for inst in facts.starting("OpAtomic") if facts.pointer(inst.args[0])[0] in barred)


@rule(
    "SPIR-V 3.3.21, 3.3.24",
    "OpCapability Kernel; %x = OpGroup{IAdd,FMax} %{T=uint,float,v2uint} %uint_2 Reduce %any_{$T,ushort}",
    "%x = OpGroupNonUniform{IAdd,FMax} %{T=uint,float} %uint_3 Reduce %any_{$T,v2uint}",
    "OpCapability Kernel; %x = OpGroup{All,Any} {%bool,%uint} %uint_2 {%true,%uint_1,%any_v2bool}",
    "OpCapability Kernel; %x = OpGroupBroadcast %uint %uint_2 {%uint_1,%float_1} %any_{uint,v3uint,v4uint,float}",
)
def group_types(facts: Facts) -> Iterator[Offence]:
    """Group reductions, votes and broadcasts have the types that each one demands."""
    for inst in facts.of(*_GROUP_ARITHMETIC, "OpGroupAll", "OpGroupAny", "OpGroupBroadcast"):
        result = facts.shape(inst.type)
        if inst.op == "OpGroupBroadcast":
            index, right = facts.shape_of(inst.args[2]), True
            yield from [(inst, "LocalId")] * (index.kind != "int" or index.lanes > 3)
        else:
            right = (
                result.kind == _GROUP_ARITHMETIC[inst.op] if inst.op in _GROUP_ARITHMETIC else result.is_scalar("bool")
            )
        if not right or facts[inst.uses()[1]].type != inst.type:
            yield inst, "non-uniform" if "NonUniform" in inst.op else "uniform"


@rule(
    "SPIR-V 3.3.21",
    "%e = OpGroupAsyncCopy %event %uint_2 %var_{Workgroup,CrossWorkgroup,Function}_uint "
    "%var_{CrossWorkgroup_uint,CrossWorkgroup_float,Workgroup_uint} %{size,ushort}_1 %size_1 %null_event",
)
def async_copy(facts: Facts) -> Iterator[Offence]:
    """OpGroupAsyncCopy copies between Workgroup and CrossWorkgroup storage of one type, with counts of size_t."""
    size = "int", facts.module.address_bits, 1
    for inst in facts.of("OpGroupAsyncCopy"):
        (first, written), (second, read) = map(facts.pointer, inst.args[1:3])
        counts = all(facts.shape_of(id)[:3] == size for id in inst.args[3:5])
        events = facts[inst.type].op == facts.type(inst.args[5]).op == "OpTypeEvent"
        yield from [inst] * (
            {first, second} != {"Workgroup", "CrossWorkgroup"} or written != read or not (counts and events)
        )
