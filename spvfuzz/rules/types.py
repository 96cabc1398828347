"""Rules on the declarations of types and constants."""

from collections.abc import Iterator

from spvfuzz.rules.edits import clone, drop, mistype, retype
from spvfuzz.rules.facts import ACCESS_CHAINS, NUMERIC, Facts, is_constant, is_type
from spvfuzz.rules.rule import Offence, repeats, rule
from spvfuzz.spirv import folding
from spvfuzz.spirv.literals import signed
from spvfuzz.spirv.module import Inst

_STORAGE_8 = ("StorageBuffer8BitAccess", "StoragePushConstant8")
_STORAGE_16 = ("StorageBuffer16BitAccess", "StoragePushConstant16", "StorageInputOutput16")
_SIZES = {
    ("OpTypeInt", 8): ("Int8", *_STORAGE_8),
    ("OpTypeInt", 16): ("Int16", *_STORAGE_16),
    ("OpTypeInt", 32): (),
    ("OpTypeInt", 64): ("Int64",),
    ("OpTypeFloat", 16): ("Float16", "Float16Buffer", *_STORAGE_16),
    ("OpTypeFloat", 32): (),
    ("OpTypeFloat", 64): ("Float64",),
    **{("OpTypeVector", count): () for count in (2, 3, 4)},
    **{("OpTypeVector", count): ("Vector16",) for count in (8, 16)},
}
_MAY_REPEAT = ("OpTypeArray", "OpTypeRuntimeArray", "OpTypeStruct", "OpTypePointer", "OpTypeForwardPointer")
_NO_NULL = ("OpTypeVoid", "OpTypeFunction", "OpTypeImage", "OpTypeSampler", "OpTypeSampledImage", "OpTypeOpaque")


def _size(inst: Inst) -> tuple[str, int]:
    return inst.op, inst.args[inst.op == "OpTypeVector"]


def capabilities_for(facts: Facts, inst: Inst) -> list[tuple[str, ...]]:
    """What the grammar does not tell: an instruction needs one capability of each of these lists for its sizes."""
    if inst.op in ("OpTypeInt", "OpTypeFloat", "OpTypeVector"):
        return [(name,) for name in _SIZES.get(_size(inst), ())[:1]]  # the others allow only loads and stores
    if inst.op.startswith("OpAtomic") and facts.shape(facts.pointer(inst.args[0])[1])[:2] == ("int", 64):
        return [("Int64Atomics",)]
    return []


def folded_opcodes(facts: Facts) -> list[str]:
    """What OpSpecConstantOp may do in this module."""
    extra = {"UConvert": facts.version >= (1, 4), "QuantizeToF16": "Shader" in facts.capabilities}
    names = [*folding.ANYWHERE, *[*folding.ON_NUMBERS, *folding.ON_POINTERS] * ("Kernel" in facts.capabilities)]
    return names + [name for name, allowed in extra.items() if allowed]


@rule(
    "SPIR-V 2.16.1",
    "%T = {OpTypeInt 1 0,OpTypeInt 4 0,OpTypeInt 24 0,OpTypeInt 128 0,OpTypeFloat 8,OpTypeFloat 80,OpTypeFloat 128}",
    "%x = OpCopyObject %{T=uchar,ushort,ulong,half,double,v8uint,v16float,v1uint,v5uint,v32uint} %any_$T",
    edits=[drop("OpCapability")],
)
def type_size(facts: Facts) -> Iterator[Offence]:
    """Scalars have 32 bits and vectors 2, 3 or 4 components, or a size that a declared capability adds."""
    for inst in facts.of("OpTypeInt", "OpTypeFloat", "OpTypeVector"):
        enabling = _SIZES.get(_size(inst))
        if enabling is None or (enabling and facts.capabilities.isdisjoint(enabling)):
            yield inst


@rule("SPIR-V 2.16.1", "%T = OpTypeVector {%bool,%ushort,%v2uint,%ptr_Function_uint,%arr2_uint,%void} 2")
def vector_component(facts: Facts) -> Iterator[Offence]:
    """A vector's components are Booleans or numbers."""
    return (inst for inst in facts.of("OpTypeVector") if not facts.shape(inst.args[0]).is_scalar("bool", *NUMERIC))


@rule("SPIR-V 2.16.1", "OpCapability Shader; %T = OpTypeMatrix {%v2float,%v4float,%v2uint,%float} {1,2,4,5}")
def matrix_type(facts: Facts) -> Iterator[Offence]:
    """A matrix has 2, 3 or 4 columns, which are vectors of floats."""
    for inst in facts.of("OpTypeMatrix"):
        column = facts.shape(inst.args[0])
        if column.kind != "float" or column.lanes < 2 or not 2 <= inst.args[1] <= 4:
            yield inst


@rule(
    "SPIR-V 2.8",
    "%A = {T=OpTypeStruct %uint,OpTypeArray %uint %uint_2,OpTypePointer Function %uint,OpTypeVector %ushort 3}; %B "
    "= $T",
    edits=[clone("OpTypeInt", "OpTypeFloat", "OpTypeVector", "OpTypeFunction", "OpTypeVoid", "OpTypeBool")],
    says=r"Duplicate non-aggregate type declarations",
)
def type_unique(facts: Facts) -> Iterator[Offence]:
    """Only aggregate and pointer types are declared more than once."""
    yield from repeats(((i.op, i.args), i) for i in facts.starting("OpType") if i.op not in _MAY_REPEAT)


@rule(
    "SPIR-V 2.16.3",
    "%x = OpNot %{T=int,short,uint} %any_$T",
    holds="kernel",
    says=r"The Signedness in OpTypeInt must always be 0",
)
def kernel_signedness(facts: Facts) -> Iterator[Offence]:
    """Integer types have no signedness."""
    return (inst for inst in facts.of("OpTypeInt") if inst.args[1])


@rule(
    "SPIR-V 3.3.6",
    "%T = OpTypeArray %uint {%uint_0,%uint_1,%uchar_255,%char_255,%int_0x80000000,%uint_0x80000000,%null_uint,"
    "%ulong_0,%ulong_0x100000000,%spec_uint_1,%float_1,%any_uint}",
    edits=[mistype("OpTypeArray")],
)
def array_length(facts: Facts) -> Iterator[Offence]:
    """An array's length is an integer constant of at least 1."""
    for inst in facts.of("OpTypeArray"):
        length, shape = facts.constant(inst.args[1]), facts.shape_of(inst.args[1])
        if not is_constant(facts[inst.args[1]]) or not shape.is_scalar("int"):
            yield inst
        elif length is not None:
            yield from [inst] * ((signed(length, shape.width) if shape.signed else length) < 1)


@rule(
    "SPIR-V 3.3.6",
    "%T = OpTypeStruct %uint {%void,%float,%uint_1,}",
    "%T = OpTypeArray {%void,%bool,%uint_1} %uint_2",
    "%T = OpTypeFunction {%void,%ushort} %uchar {%void,%float,%uint_1}",
    "%T = OpTypePointer Function {%uint,%uint_1}",
)
def type_operand(facts: Facts) -> Iterator[Offence]:
    """Members, elements, parameters and pointees are types, and only a pointee or a result is void."""
    for inst in facts.of("OpTypeStruct", "OpTypeArray", "OpTypeRuntimeArray", "OpTypeFunction", "OpTypePointer"):
        types = [facts[id] for id in inst.uses()[: 1 if inst.op == "OpTypeArray" else None]]
        held = types[inst.op in ("OpTypeFunction", "OpTypePointer") :]
        if not all(map(is_type, types)) or any(each.op == "OpTypeVoid" for each in held):
            yield inst


@rule(
    "SPIR-V 3.3.6",
    """OpTypeForwardPointer %P {CrossWorkgroup,Workgroup}; %S = OpTypeStruct %P
    %P = OpTypePointer CrossWorkgroup {%S,%uint}""",
)
def forward_pointer(facts: Facts) -> Iterator[Offence]:
    """OpTypeForwardPointer announces a pointer to a structure, in that pointer's storage class."""
    for inst in facts.of("OpTypeForwardPointer"):
        pointer = facts[inst.args[0]]
        if (pointer.op, pointer.args[:1]) != ("OpTypePointer", inst.args[1:]):
            yield inst
        else:
            yield from [inst] * (facts[pointer.args[1]].op != "OpTypeStruct")


@rule(
    "SPIR-V 3.3.7",
    "%c = {OpConstantTrue,OpConstantFalse,OpSpecConstantTrue} {%bool,%uint,%v2bool}",
    edits=[retype("OpConstantTrue", "OpConstantFalse")],
)
def boolean_constant(facts: Facts) -> Iterator[Offence]:
    """A constant that is true or false has the Boolean type."""
    truths = facts.of("OpConstantTrue", "OpConstantFalse", "OpSpecConstantTrue", "OpSpecConstantFalse")
    return (inst for inst in truths if not facts.shape(inst.type).is_scalar("bool"))


@rule("SPIR-V 3.3.7", "%c = OpConstantNull {%void,%fn_void,%v4bool,%arr2_float,%event,%ptr_CrossWorkgroup_uint}")
def null_constant(facts: Facts) -> Iterator[Offence]:
    """OpConstantNull has a type that has a null value."""
    return (inst for inst in facts.of("OpConstantNull") if facts[inst.type].op in _NO_NULL)


@rule(
    "SPIR-V 3.3.7",
    "%c = {OpConstantComposite,OpSpecConstantComposite} %v2uint %uint_1 {%uint_2,%spec_uint_2,%any_uint,%null_uint}",
    "%c = {OpConstantComposite,OpSpecConstantComposite} %arr2_uint %uint_1 {%spec_uint_2,%any_uint}",
    "%S = OpTypeStruct %uint; %c = {OpConstantComposite,OpSpecConstantComposite} %S {%spec_uint_2,%uint_2}",
)
def constant_constituents(facts: Facts) -> Iterator[Offence]:
    """The constituents of OpConstantComposite are no specialization constants."""
    return (i for i in facts.of("OpConstantComposite") if any(facts[id].op.startswith("OpSpec") for id in i.args))


@rule(
    "SPIR-V 3.3.7",
    "%c = OpSpecConstantOp %float {FAdd,FMod} %spec_float_1 %float_2",
    "%c = OpSpecConstantOp %uint {UConvert %spec_ushort_1,SConvert %spec_ushort_1,BitCount %uint_1,ConvertFToU "
    "%float_1}",
    "%c = OpSpecConstantOp %bool {FOrdEqual %float_1 %float_1,IEqual %uint_1 %uint_1}",
)
def spec_constant_opcode(facts: Facts) -> Iterator[Offence]:
    """OpSpecConstantOp does only the operations that are listed for the version and the capabilities."""
    allowed = folded_opcodes(facts)
    return (inst for inst in facts.of("OpSpecConstantOp") if inst.args[0] not in allowed)


@rule(
    "SPIR-V 3.3.7",
    "%c = OpSpecConstantOp %size ConvertPtrToU {%null_ptr_CrossWorkgroup_uint,%var_CrossWorkgroup_uint}",
    "%c = OpSpecConstantOp %ptr_CrossWorkgroup_uint AccessChain %var_CrossWorkgroup_arr2_uint %uint_1",
    tolerated=True,
)
def spec_constant_operands(facts: Facts) -> Iterator[Offence]:
    """OpSpecConstantOp computes from constants; only the base of an access chain may be a variable."""
    for inst in facts.of("OpSpecConstantOp"):
        operands = inst.uses()[f"Op{inst.args[0]}" in ACCESS_CHAINS :]
        if not all(is_constant(facts[id]) or facts[id].op == "OpUndef" for id in operands):
            yield inst
