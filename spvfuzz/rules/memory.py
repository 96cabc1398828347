"""Rules on variables, pointers and accesses."""

from collections import deque
from collections.abc import Iterator

from spvfuzz.rules.edits import mistype, move, retype
from spvfuzz.rules.facts import ACCESS_CHAINS, Facts, is_constant
from spvfuzz.rules.layout import LINES
from spvfuzz.rules.operations import placed
from spvfuzz.rules.rule import Offence, rule
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import NO_ID, Id, Inst

_ACCESSES = {"OpLoad": 1, "OpStore": 2, "OpCopyMemory": 2, "OpCopyMemorySized": 3}  # the operands before the masks
_SPECIFIC = ("Workgroup", "CrossWorkgroup", "Function")
_SHARED = ("Uniform", "Workgroup", "CrossWorkgroup", "Generic", "Image", "StorageBuffer", "PhysicalStorageBuffer")
_LIFETIMES = ("OpLifetimeStart", "OpLifetimeStop")
VULKAN_MODEL = "OpCapability Shader; OpMemoryModel Logical Vulkan;"


def _masks(facts: Facts) -> Iterator[tuple[Inst, int, dict[str, int]]]:
    """Each memory operand mask with its number in the instruction: the bits that are set, and their parameters."""
    table = grammar().enums["MemoryAccess"]
    for inst in facts.of(*_ACCESSES):
        left = deque(inst.args[_ACCESSES[inst.op] :])
        for number in range(2):
            if left:
                bits = table.parts(left.popleft())
                yield inst, number, {bit.name: left.popleft() if bit.operands else 0 for bit in bits}


@rule(
    "SPIR-V 3.3.8",
    "%v = OpVariable {%ptr_Workgroup_uint,%ptr_GLOBAL_uint,%uint} {Workgroup,GLOBAL}",
    "%v = OpVariable %ptr_Generic_uint Generic",
    edits=[retype("OpVariable")],
)
def variable_type(facts: Facts) -> Iterator[Offence]:
    """A variable's type is a pointer into its own storage class, which is not Generic."""
    return (i for i in facts.of("OpVariable") if facts.pointer(i.result)[0] != i.args[0] or i.args[0] == "Generic")


@rule(
    "SPIR-V 2.4",
    "{,%x = OpNot %uint %uint_1,OpBranch %next;%next = OpLabel}; %v = OpVariable %ptr_Function_uint Function",
    edits=[move("OpVariable")],
)
def variable_place(facts: Facts) -> Iterator[Offence]:
    """Variables in Function storage, and no others, stand in functions: at the start of the first block."""
    yield from (inst for inst in facts.module.all("OpVariable") if inst.args[0] == "Function")
    for function, block in facts.blocks():
        start = block is function.blocks[0]
        for inst in block.insts:
            if inst.op != "OpVariable":
                start &= inst.op in (*LINES, "OpExtInst")
            elif not start or inst.args[0] != "Function":
                yield inst


@rule(
    "SPIR-V 3.3.8",
    "%v = OpVariable %ptr_{S=Function,GLOBAL}_uint $S {%uint_1,%spec_uint_1,%null_uint,%any_uint,%float_1,%ulong_1}",
    "%v = OpVariable %ptr_Function_ptr_CrossWorkgroup_uint Function %var_{CrossWorkgroup,Workgroup}_uint",
    edits=[mistype("OpVariable")],
)
def initializer(facts: Facts) -> Iterator[Offence]:
    """An initializer is a constant or a global variable, of the type that the variable holds."""
    for inst in facts.of("OpVariable"):
        for value in map(facts.__getitem__, inst.uses()):
            fixed = is_constant(value) or (value.op == "OpVariable" and value.args[0] != "Function")
            yield from [inst] * (not fixed or value.type != facts.pointer(inst.result)[1])


@rule(
    "SPIR-V 3.3.8",
    "%x = OpLoad {%uint,%float,%v2uint} {%var_Function_uint,%uint_1}",
    "OpStore {%var_Workgroup_uint,%uint_1} {%uint_1,%int_1,%ushort_1}",
    "OpCopyMemory %var_Function_uint {%var_Workgroup_uint,%var_Workgroup_float,%uint_1}",
    edits=[mistype("OpLoad", "OpStore", "OpCopyMemory"), retype("OpLoad")],
)
def access_type(facts: Facts) -> Iterator[Offence]:
    """A load, store or copy moves a value of the type that its pointers point to."""
    for inst in facts.of("OpLoad", "OpStore", "OpCopyMemory"):
        moved = inst.type or (facts[inst.args[1]].type if inst.op == "OpStore" else facts.pointer(inst.args[1])[1])
        if not moved or moved != facts.pointer(inst.args[0])[1]:
            yield inst


@rule(
    "SPIR-V 3.2.6",
    "%v = OpVariable %ptr_{S=UniformConstant,CrossWorkgroup}_uint $S %uint_1; {OpStore %v %uint_2,%x = OpLoad "
    "%uint %v}",
    "%v = OpVariable %ptr_UniformConstant_uint UniformConstant %uint_1; OpCopyMemory %v %var_CrossWorkgroup_uint",
)
def read_only_storage(facts: Facts) -> Iterator[Offence]:
    """Nothing is written to UniformConstant, Input or PushConstant storage."""
    for inst in facts.of("OpStore", "OpCopyMemory", "OpCopyMemorySized"):
        if facts.pointer(inst.args[0])[0] in ("UniformConstant", "Input", "PushConstant"):
            yield inst, inst.op


@rule(
    "SPIR-V 3.3.8",
    "OpCopyMemorySized %var_Function_uint %var_Workgroup_float {%uint_4,%uchar_1,%uint_0,%ulong_0,%null_uint,%float_4}",
    "OpCopyMemorySized %var_Function_uint %var_Workgroup_float {%ulong_0x100000000,%spec_uint_0,%any_uint}",
)
def copy_size(facts: Facts) -> Iterator[Offence]:
    """The size of OpCopyMemorySized is an integer scalar, and not the constant 0."""
    for inst in facts.of("OpCopyMemorySized"):
        if not facts.shape_of(inst.args[2]).is_scalar("int") or facts.constant(inst.args[2]) == 0:
            yield inst


@rule(
    "SPIR-V 3.2.25",
    "{%x = OpLoad %uint %var_Function_uint,OpStore %var_Function_uint %uint_1} {,Volatile|}Aligned "
    "{0,1,3,4,12,0x80000000}",
    "OpCopyMemory %var_Function_uint %var_Workgroup_uint Aligned {4,6}",
    says=r"Aligned operand value \d+ is not a power of two",
)
def aligned_power_of_two(facts: Facts) -> Iterator[Offence]:
    """The alignment of an access is a power of two."""
    return (inst for inst, _, bits in _masks(facts) if bits.get("Aligned", 1).bit_count() != 1)


@rule("SPIR-V 3.3.8", "OpCopyMemory %var_Function_uint %var_Workgroup_uint Aligned 4 {,Volatile}")
def two_memory_operands(facts: Facts) -> Iterator[Offence]:
    """A copy has a second memory operand mask only from 1.4."""
    return (inst for inst, number, _ in _masks(facts) if number and facts.version < (1, 4))


@rule(
    "SPIR-V 2.16.1, 3.2.25",
    VULKAN_MODEL
    + """{%x = OpLoad %uint %v,OpStore %v %uint_1} {NonPrivatePointer|,}MakePointer{Visible,Available} %uint_2
    %v = OpVariable %ptr_{S=Workgroup,Private}_uint $S""",
)
def availability(facts: Facts) -> Iterator[Offence]:
    """Only a store makes available and only a load visible, both with NonPrivatePointer, which needs shared storage."""
    for inst, _, bits in _masks(facts):
        misplaced = {"OpLoad": "MakePointerAvailable", "OpStore": "MakePointerVisible"}.get(inst.op)
        if "NonPrivatePointer" in bits:
            wrong = misplaced and (misplaced in bits or facts.pointer(inst.args[0])[0] not in _SHARED)
        else:
            wrong = any(name.startswith("MakePointer") for name in bits)
        yield from [inst] * bool(wrong)


def _reached(facts: Facts, inst: Inst) -> Id:
    """The type that an access chain's indices lead to, if they are in order."""
    type = facts.pointer(inst.args[0])[1]
    for index in inst.args[2 if "Ptr" in inst.op else 1 :]:
        member = facts.constant(index) if facts[type].op == "OpTypeStruct" else 0
        type = NO_ID if member is None or not facts.shape_of(index).is_scalar("int") else facts.part(type, member)
    return type


@rule(
    "SPIR-V 3.3.8",
    """%S = OpTypeStruct %float %arr2_uint
    %p = OpAccessChain %ptr_Function_uint %var_Function_S {%uint_1,%uint_2,%spec_uint_1,%any_uint,%ulong_1,%ushort_1} \
    {%uint_1,%any_ushort,%float_1,%uint_1 %uint_0,}""",
    "%p = {OpAccessChain,OpInBoundsAccessChain} %ptr_{Function,Workgroup}_{uint,float} %var_Function_v4uint %uint_3",
    "%p = OpInBoundsPtrAccessChain %ptr_CrossWorkgroup_uint %var_CrossWorkgroup_uint {%uint_0,%uchar_0,%float_0,%true}",
    "%c = OpSpecConstantOp %ptr_CrossWorkgroup_{uint,float} AccessChain %var_CrossWorkgroup_arr2_uint %uint_1",
    edits=[mistype(*ACCESS_CHAINS), retype(*ACCESS_CHAINS)],
)
def access_chain(facts: Facts) -> Iterator[Offence]:
    """An access chain's integer indices, constant in a structure, lead to its result type in its base's storage."""
    for inst in facts.operations(*ACCESS_CHAINS):
        reached = _reached(facts, inst)
        if not reached or facts.pointer(inst.result) != (facts.pointer(inst.args[0])[0], reached):
            yield placed(facts, inst)
        elif "Ptr" in inst.op and not facts.shape_of(inst.args[1]).is_scalar("int"):
            yield placed(facts, inst, "Element")


@rule(
    "SPIR-V 3.3.11",
    "%p = OpPtrCastToGeneric %ptr_{Generic,Workgroup}_{uint,float} "
    "%null_ptr_{Function,CrossWorkgroup,UniformConstant}_uint",
    "%p = OpGenericCastToPtr %ptr_{Function,Workgroup,UniformConstant}_{uint,float} "
    "%null_ptr_{Generic,CrossWorkgroup}_uint",
    edits=[mistype("OpPtrCastToGeneric", "OpGenericCastToPtr")],
)
def generic_cast(facts: Facts) -> Iterator[Offence]:
    """A cast to or from Generic keeps the pointee, and its other side is Workgroup, CrossWorkgroup or Function."""
    for inst in facts.operations("OpPtrCastToGeneric", "OpGenericCastToPtr", "OpGenericCastToPtrExplicit"):
        sides = [facts.pointer(inst.result), facts.pointer(inst.args[0])]
        generic, specific = sides if inst.op == "OpPtrCastToGeneric" else sides[::-1]
        if generic != ("Generic", specific[1]) or specific[0] not in _SPECIFIC:
            yield placed(facts, inst)


@rule(
    "SPIR-V 3.3.11",
    "%x = OpConvertPtrToU {%uchar,%size,%float,%v2uint} {%var_CrossWorkgroup_uint,%size_1}",
    "%x = OpConvertUToPtr {%ptr_CrossWorkgroup_uint,%size} {%uchar_1,%size_1,%float_1}",
)
def pointer_integer_conversion(facts: Facts) -> Iterator[Offence]:
    """OpConvertPtrToU and OpConvertUToPtr go between a pointer and an integer scalar."""
    for inst in facts.operations("OpConvertPtrToU", "OpConvertUToPtr"):
        sides = [facts.shape(inst.type), facts.shape_of(inst.args[0])]
        number, pointer = sides if inst.op == "OpConvertPtrToU" else sides[::-1]
        if not number.is_scalar("int") or pointer.kind != "OpTypePointer":
            yield placed(facts, inst)


@rule(
    "SPIR-V 3.3.8",
    "%x = {OpPtrEqual %bool,OpPtrNotEqual %uint,OpPtrDiff %size,OpPtrDiff %bool} %var_CrossWorkgroup_uint "
    "%null_ptr_{CrossWorkgroup_uint,CrossWorkgroup_float,Workgroup_uint}",
)
def pointer_comparison(facts: Facts) -> Iterator[Offence]:
    """Pointers that are compared or subtracted have one type, and give a Boolean or an integer."""
    for inst in facts.of("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff"):
        first, second = (facts[id].type for id in inst.args)
        result = facts.shape(inst.type).is_scalar("int" if inst.op == "OpPtrDiff" else "bool")
        yield from [inst] * (not result or first != second or facts[first].op != "OpTypePointer")


@rule(
    "SPIR-V 2.16.1",
    "%p = OpSelect %ptr_Workgroup_uint %true %var_Workgroup_uint %var_Workgroup_uint",
    "%v = OpVariable %ptr_Function_ptr_Workgroup_uint Function",
    "%p = OpCopyObject %ptr_Workgroup_uint %var_Workgroup_uint",
    "%p = {OpConstantNull,OpUndef} %ptr_Workgroup_uint",
)
def logical_pointer(facts: Facts) -> Iterator[Offence]:
    """Without variable pointers, a logical pointer is not held in a variable, chosen, loaded, returned or null."""
    if facts.models[0] == "Logical" and "VariablePointersStorageBuffer" not in facts.capabilities:
        made = facts.of("OpSelect", "OpPhi", "OpLoad", "OpFunctionCall", "OpConstantNull", "OpUndef")
        yield from (
            (inst, "OpUndef" * (inst.op == "OpUndef")) for inst in made if facts[inst.type].op == "OpTypePointer"
        )
        for inst in facts.of("OpVariable"):
            yield from [inst] * any(part.op == "OpTypePointer" for part in facts.within(facts.pointer(inst.result)[1]))


@rule("SPIR-V 3.3.17", "{OpLifetimeStart,OpLifetimeStop} {%var_Function_uint,%var_Workgroup_uint,%uint_1} 0")
def lifetime_pointer(facts: Facts) -> Iterator[Offence]:
    """A lifetime is declared for a pointer into Function storage."""
    return (inst for inst in facts.of(*_LIFETIMES) if facts.pointer(inst.args[0])[0] != "Function")


@rule("SPIR-V 3.3.17", "{OpLifetimeStart,OpLifetimeStop} %var_Function_uint {0,4}", tolerated=True)
def lifetime_size(facts: Facts) -> Iterator[Offence]:
    """A lifetime has a size only if its pointer points to void."""
    return (i for i in facts.of(*_LIFETIMES) if i.args[1] and facts[facts.pointer(i.args[0])[1]].op != "OpTypeVoid")
