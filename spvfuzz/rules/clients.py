"""What the OpenCL and Vulkan environments add to the core rules."""

from collections.abc import Iterator

from spvfuzz.rules.edits import drop
from spvfuzz.rules.entry_points import MODES
from spvfuzz.rules.facts import Facts, Shape, implied, is_constant
from spvfuzz.rules.rule import Offence, rule
from spvfuzz.rules.synchronisation import ACQUIRE, ACQUIRE_RELEASE, ADD, ORDERS, RELEASE, SEQUENTIAL, scopes, semantics
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import Id, Inst

_OPENCL_RULES = "OpenCL environment, Validation Rules"
# The first OpenCL that may have each core capability, by itself or through an extension of OpenCL.
_OPENCL_CAPABILITIES = {
    (1, 2): """Addresses Float16Buffer Int8 Int16 Int64 Kernel Linkage Vector16 Float16 Float64 Int64Atomics ImageBasic
        LiteralSampler Sampled1D Image1D SampledBuffer ImageBuffer""",
    (2, 0): "DeviceEnqueue GenericPointer Groups Pipes ImageReadWrite",
    (2, 2): "SubgroupDispatch PipeStorage NamedBarrier",
}
_VECTOR_BUILTINS = ("GlobalInvocationId", "WorkgroupSize", "LocalInvocationId", "NumWorkgroups", "WorkgroupId")
_OPENCL_BUILTINS = {  # the width, where it is not that of size_t, and the components
    **dict.fromkeys((*_VECTOR_BUILTINS, "GlobalSize", "EnqueuedWorkgroupSize", "GlobalOffset"), (0, 3)),
    **dict.fromkeys(("GlobalLinearId", "LocalInvocationIndex"), (0, 1)),
    **dict.fromkeys(("WorkDim", "SubgroupSize", "SubgroupMaxSize", "NumSubgroups", "SubgroupId"), (32, 1)),
}
_VULKAN_BUILTINS = {**dict.fromkeys(_VECTOR_BUILTINS, 3), "LocalInvocationIndex": 1}
_BUILTIN = "%v = OpVariable %ptr_{S=Input,Input,Workgroup}_$T $S; %x = OpLoad %$T %v; OpDecorate %v BuiltIn"
_BUFFERS = ("Uniform", "StorageBuffer")
_BUFFER = (
    """OpExtension "SPV_KHR_storage_buffer_storage_class"; %S = OpTypeStruct %uint; OpMemberDecorate %S 0 Offset 0;"""
)
_BOUND = "OpDecorate %v DescriptorSet 7; OpDecorate %v Binding 0;"
_VULKAN_STORAGE = 0x40 | 0x100 | 0x800 | 0x1000  # uniform, work-group, image and output memory
_RECURSION = """%f = OpFunction %void None %fn_void; %l = OpLabel; %y = OpFunctionCall %void %g; OpReturn; OpFunctionEnd
    %g = OpFunction %void None %fn_void; %m = OpLabel; {,%z = OpFunctionCall %void %f,%z = OpFunctionCall %void %g}
    OpReturn; OpFunctionEnd; {,%x = OpFunctionCall %void %f}"""
_OTHER_ENTRY = """%f = OpFunction %{R=void,uint} None %fn_${R}__$T; %p = OpFunctionParameter %$T; %l = OpLabel
    OpUnreachable; OpFunctionEnd;"""


def _recursive(facts: Facts) -> Iterator[Inst]:
    for entry in facts.of("OpEntryPoint"):
        rank = {id: at for at, id in enumerate(facts.call_tree(entry.args[1]))}
        yield from [entry] * any(rank[callee] <= at for id, at in rank.items() for callee in facts.calls[id])


def _builtins(facts: Facts) -> Iterator[tuple[Inst, str, Shape]]:
    """Each built-in variable or constant, with its name and the type of its value."""
    for each in facts.decorated("BuiltIn"):
        inst = facts[each.target]
        if each.member is None and inst.type:
            yield inst, each.values[0], facts.shape(facts.pointer(inst.result)[1] or inst.type)


def _block(facts: Facts, variable: Inst) -> Id:
    """The type of a buffer variable, or of one in an array of them."""
    held = facts[facts.pointer(variable.result)[1]]
    return held.args[0] if held.op in ("OpTypeArray", "OpTypeRuntimeArray") else held.result


def _variables(facts: Facts, *classes: str) -> list[Inst]:
    return [inst for inst in facts.of("OpVariable") if inst.args[0] in classes]


@rule(_OPENCL_RULES, "OpMemoryModel {Physical32,Physical64,Logical} OpenCL", holds="opencl")
def opencl_models(facts: Facts) -> Iterator[Offence]:
    """The addressing model is physical, the memory model OpenCL, and the execution model Kernel."""
    if not facts.models[0].startswith("Physical") or facts.models[1] != "OpenCL":
        yield from facts.of("OpMemoryModel")
    yield from (inst for inst in facts.of("OpEntryPoint") if inst.args[0] != "Kernel")


@rule(
    "OpenCL environment, Required Capabilities",
    "OpCapability {Float16,Float64,Int64Atomics,Vector16,ImageBasic,GenericPointer,Groups,Pipes,Matrix,"
    "SubgroupDispatch}",
    holds="opencl",
    says=r"Capability (Float(16|64)|Int(8|16|64Atomics)|Vector16|GenericPointer|Groups) is not allowed by OpenCL",
)
def opencl_capability(facts: Facts) -> Iterator[Offence]:
    """A capability of SPIR-V 1.0 to 1.2 is declared only if that version of OpenCL can have it."""
    known = {
        name for first, names in _OPENCL_CAPABILITIES.items() if first <= facts.env.version for name in names.split()
    }
    for inst in facts.of("OpCapability"):
        entry = grammar().enums["Capability"].named(inst.args[0])
        yield from [inst] * (entry.name not in known and entry.version <= "1.2")


@rule(_OPENCL_RULES, _RECURSION, holds="opencl")
def opencl_recursion(facts: Facts) -> Iterator[Offence]:
    """The functions that an entry point reaches do not recurse."""
    return _recursive(facts)


@rule(
    "OpenCL environment, Built-in Variables",
    "%t = OpUndef %{T=v3size,v3size,v3uint,v3ulong,v2size};" + _BUILTIN + " {GlobalInvocationId,GlobalSize}",
    "%t = OpUndef %{T=v3size,v3ushort};" + _BUILTIN + " WorkgroupSize",
    "%t = OpUndef %{T=size,uint,float};" + _BUILTIN + " {GlobalLinearId,WorkDim}",
    holds="opencl",
    tolerated=True,
)
def opencl_builtin(facts: Facts) -> Iterator[Offence]:
    """A built-in variable is an input of its listed type, which for sizes and ids is made of size_t."""
    for inst, name, shape in _builtins(facts):
        if name in _OPENCL_BUILTINS and inst.op == "OpVariable":
            width, lanes = _OPENCL_BUILTINS[name]
            yield from [inst] * (
                (inst.args[0], *shape[:3]) != ("Input", "int", width or facts.module.address_bits, lanes)
            )


@rule(
    "OpenCL environment, Kernels",
    "%t = OpUndef %{T=uint,v2float,bool,ptr_Workgroup_uint,ptr_Function_uint,arr2_uint};"
    + 'OpEntryPoint Kernel %f "other";'
    + _OTHER_ENTRY,
    holds="opencl",
    tolerated=True,
)
def opencl_kernel_signature(facts: Facts) -> Iterator[Offence]:
    """A kernel returns nothing, and takes no Boolean, array, or pointer to private or generic storage."""
    for entry in facts.of("OpEntryPoint"):
        if function := facts.module.functions.get(entry.args[1]):
            yield from [(function.head, "result")] * (facts[function.head.type].op != "OpTypeVoid")
            for inst in function.params:
                by_value = "ByVal" in facts.module.decorations.get(inst.result, {}).get("FuncParamAttr", ())
                private = facts.pointer(inst.result)[0] in ("Function", "Generic") and not by_value
                yield from [(inst, "parameter")] * (private or facts.shape(inst.type).kind in ("bool", "OpTypeArray"))


@rule(_OPENCL_RULES, "OpControlBarrier %uint_{0,1,2,4} %uint_2 %uint_0x110", holds="opencl")
def opencl_execution_scope(facts: Facts) -> Iterator[Offence]:
    """An execution scope is Workgroup or Subgroup."""
    return (inst for inst, name in scopes(facts, "Execution") if name not in ("Workgroup", "Subgroup"))


@rule(
    _OPENCL_RULES,
    "OpMemoryBarrier %uint_{1,2} %uint_0x1{10,08}",
    ADD + " %uint_{1,2} %uint_{0,0x110} %uint_1",
    holds="opencl",
    tolerated=True,
)
def opencl_12_synchronisation(facts: Facts) -> Iterator[Offence]:
    """In OpenCL 1.2, barriers are sequentially consistent in the work-group, and atomics relaxed on the device."""
    if facts.env.version == (1, 2):
        yield from (
            i for i, name in scopes(facts, "Memory") if name != ("Workgroup" if "Barrier" in i.op else "Device")
        )
        yield from (i for i, bits, _ in semantics(facts) if bits & ORDERS != SEQUENTIAL * ("Barrier" in i.op))


@rule(_OPENCL_RULES, "%x = OpAtomicLoad %{T=uchar,ushort,uint} %var_Workgroup_$T %uint_1 %uint_0", holds="opencl")
def opencl_atomic_width(facts: Facts) -> Iterator[Offence]:
    """No atomic works on an integer of fewer than 32 bits."""
    for inst in facts.starting("OpAtomic"):
        yield from [inst] * (facts.shape(facts.pointer(inst.args[0])[1])[:2] in (("int", 8), ("int", 16)))


@rule("Vulkan, Capabilities", "OpCapability {Linkage,Groups,AtomicStorage,Int16,Float64,Matrix}", holds="vulkan")
def vulkan_capability(facts: Facts) -> Iterator[Offence]:
    """The capabilities of kernels, of linking and of atomic counters are not declared."""
    barred = {"Kernel", "Addresses", "Linkage", "Groups", "AtomicStorage"}
    return (inst for inst in facts.of("OpCapability") if barred & implied(inst.args))


@rule("VUID-StandaloneSpirv-None-04643", "%T = OpTypePointer {Private,Workgroup,CrossWorkgroup} %uint", holds="vulkan")
def vulkan_storage_class(facts: Facts) -> Iterator[Offence]:
    """The storage classes of kernels are not used."""
    return (inst for inst in facts.of("OpTypePointer") if inst.args[0] in ("CrossWorkgroup", "Generic"))


@rule("VUID-StandaloneSpirv-None-04634", _RECURSION, holds="vulkan", says=r"None-04634")
def vulkan_recursion(facts: Facts) -> Iterator[Offence]:
    """The functions that an entry point reaches do not recurse."""
    return _recursive(facts)


@rule(
    "VUID-StandaloneSpirv-None-04633",
    '%t = OpUndef %{T=uint}; OpEntryPoint GLCompute %{E=f,main} "other"; OpExecutionMode %$E LocalSize 1 1 1;'
    + _OTHER_ENTRY,
    holds="vulkan",
    says=r"None-04633",
)
def vulkan_entry_signature(facts: Facts) -> Iterator[Offence]:
    """An entry point takes nothing and returns nothing."""
    functions = filter(None, (facts.module.functions.get(entry.args[1]) for entry in facts.of("OpEntryPoint")))
    return (each.head for each in functions if each.params or facts[each.head.type].op != "OpTypeVoid")


@rule(
    "VUID-StandaloneSpirv-None-10685",
    'OpEntryPoint GLCompute %main "sized"; {,OpExecutionMode %main LocalSize 1 1 1}',
    holds="vulkan",
    edits=[drop(*MODES)],
)
def vulkan_workgroup_size(facts: Facts) -> Iterator[Offence]:
    """A compute entry point has a work-group size."""
    sized = {inst.args[0] for inst in facts.of(*MODES) if inst.args[1] in ("LocalSize", "LocalSizeId")}
    if all(name != "WorkgroupSize" for _, name, _ in _builtins(facts)):
        yield from (i for i in facts.of("OpEntryPoint") if i.args[0] == "GLCompute" and i.args[1] not in sized)


@rule(
    "Vulkan, Built-In Variables",
    "%t = OpUndef %{T=v3uint,v3int,v3ulong,v2uint,v3float};" + _BUILTIN + " {GlobalInvocationId,NumWorkgroups}",
    "%t = OpUndef %{T=uint,ulong,v3uint};" + _BUILTIN + " LocalInvocationIndex",
    "%g = OpConstantComposite %v3{T=uint,ulong} %${T}_1 %${T}_1 %${T}_1; OpDecorate %g BuiltIn WorkgroupSize",
    "%t = OpUndef %{T=v3uint};" + _BUILTIN + " WorkgroupSize",
    holds="vulkan",
)
def vulkan_builtin(facts: Facts) -> Iterator[Offence]:
    """The compute built-ins are inputs made of 32-bit integers; WorkgroupSize is a constant."""
    for inst, name, shape in _builtins(facts):
        if name in _VULKAN_BUILTINS:
            placed = is_constant(inst) if name == "WorkgroupSize" else inst.args[:1] == ("Input",)
            yield from [(inst, name)] * (not placed or shape[:3] != ("int", 32, _VULKAN_BUILTINS[name]))


@rule(
    "VUID-StandaloneSpirv-None-04636, 04638, 04642",
    "OpControlBarrier %uint_{0,1,2,4} %uint_{0,1,2} %uint_0x108",
    "%x = OpGroupNonUniformElect %bool %uint_{2,3}",
    holds="vulkan",
    says=r"None-046(36|42)",
)
def vulkan_scope(facts: Facts) -> Iterator[Offence]:
    """Execution scopes are Workgroup or Subgroup, of group operations Subgroup; no memory scope is CrossDevice."""
    for inst, name in scopes(facts, "Execution"):
        yield from [inst] * (name != "Subgroup" and (name != "Workgroup" or "NonUniform" in inst.op))
    yield from (inst for inst, name in scopes(facts, "Memory") if name == "CrossDevice")


@rule(
    "VUID-StandaloneSpirv-MemorySemantics-10866 to 10871",
    "OpMemoryBarrier %uint_2 %uint_{0,8,0x100,0x108,0x110}",
    "%x = OpAtomicLoad %uint %var_Workgroup_uint %uint_2 %uint_{0,2,0x100,0x102,0x104,0x108}",
    "OpAtomicStore %var_Workgroup_uint %uint_2 %uint_{0,0x102,0x104,0x110} %uint_1",
    holds="vulkan",
)
def vulkan_semantics(facts: Facts) -> Iterator[Offence]:
    """An order goes with storage and the reverse; none is sequential, no load releases and no store acquires."""
    barred = {"OpAtomicLoad": RELEASE | ACQUIRE_RELEASE, "OpAtomicStore": ACQUIRE | ACQUIRE_RELEASE}
    for inst, bits, _ in semantics(facts):
        ordered = bool(bits & ORDERS)
        if bits & (SEQUENTIAL | barred.get(inst.op, 0)) or ordered != bool(bits & _VULKAN_STORAGE):
            yield inst
        else:
            yield from [inst] * (inst.op == "OpMemoryBarrier" and not ordered)


@rule(
    "VUID-StandaloneSpirv-OpVariable-04651, 04734",
    "%v = OpVariable %ptr_{S=Private,Workgroup}_uint $S %uint_1",
    _BUFFER + _BOUND + "OpDecorate %S Block; %v = OpVariable %ptr_Uniform_S Uniform {,%null_S}",
    holds="vulkan",
)
def vulkan_initializer(facts: Facts) -> Iterator[Offence]:
    """Only Output, Private and Function variables have an initializer; a Workgroup one may be null."""
    for inst in facts.of("OpVariable"):
        if len(inst.args) > 1 and inst.args[0] not in ("Output", "Private", "Function"):
            yield from [inst] * (inst.args[0] != "Workgroup" or facts[inst.args[1]].op != "OpConstantNull")


@rule(
    "VUID-StandaloneSpirv-PushConstant-06675, Uniform-06676, 06807",
    _BUFFER + _BOUND + "{OpDecorate %S Block,}; %v = OpVariable %ptr_{C=Uniform,StorageBuffer}_{S,arr2_S,uint} $C",
    holds="vulkan",
    edits=[drop("OpDecorate")],
)
def vulkan_buffer_block(facts: Facts) -> Iterator[Offence]:
    """A buffer or push constant is a structure that is decorated as a block, or an array of them."""
    for inst in _variables(facts, *_BUFFERS, "PushConstant"):
        block = _block(facts, inst)
        yield from [inst] * (
            not facts.has(block, "Block") and not (inst.args[0] == "Uniform" and facts.has(block, "BufferBlock"))
        )


@rule(
    "VUID-StandaloneSpirv-UniformConstant-06677",
    _BUFFER
    + """{OpDecorate %v DescriptorSet 7,}; {OpDecorate %v Binding 0,}; OpDecorate %S Block
    %v = OpVariable %ptr_StorageBuffer_S StorageBuffer; {%x = OpLoad %S %v,}""",
    holds="vulkan",
    edits=[drop("OpDecorate")],
)
def vulkan_binding(facts: Facts) -> Iterator[Offence]:
    """A resource has a descriptor set and a binding."""
    resources = _variables(facts, *_BUFFERS, "UniformConstant")
    return (i for i in resources if not (facts.has(i.result, "DescriptorSet") and facts.has(i.result, "Binding")))


@rule(
    "VUID-StandaloneSpirv-Uniform-06925",
    _BUFFER + _BOUND + "OpDecorate %S Block; %v = OpVariable %ptr_{C=Uniform,StorageBuffer}_S $C; OpStore %v %null_S",
    holds="vulkan",
)
def vulkan_uniform_store(facts: Facts) -> Iterator[Offence]:
    """A uniform block is not stored to."""
    fixed = {inst.result for inst in _variables(facts, "Uniform") if facts.has(_block(facts, inst), "Block")}
    for inst in facts.module.insts if fixed else ():
        if inst.op.endswith("AccessChain") and inst.args[0] in fixed:
            fixed.add(inst.result)
        yield from [inst] * (inst.op == "OpStore" and inst.args[0] in fixed)


@rule(
    "VUID-StandaloneSpirv-None-10684",
    _BOUND
    + """OpDecorate %S Block; %A = OpTypeArray %uint %uint_2; %S = OpTypeStruct %uint %A; OpMemberDecorate %S 0 Offset 0
    {OpMemberDecorate %S 1 Offset 16,}; {OpDecorate %A ArrayStride 16,}; %v = OpVariable %ptr_Uniform_S Uniform""",
    holds="vulkan",
    edits=[drop("OpMemberDecorate", "OpDecorate")],
)
def vulkan_explicit_layout(facts: Facts) -> Iterator[Offence]:
    """Within a buffer or push constant, each member has an offset and each array a stride."""
    offsets = {each[:2] for each in facts.decorated("Offset")}
    for block in {_block(facts, inst) for inst in _variables(facts, *_BUFFERS, "PushConstant")}:
        for part in facts.within(block):
            if part.op == "OpTypeStruct":
                yield from [part] * any((part.result, at) not in offsets for at in range(len(part.args)))
            elif part.op.endswith("Array") and not facts.has(part.result, "ArrayStride"):
                yield part
