"""Rules on entry points, their execution modes and work-group size, and linkage."""

from collections.abc import Iterator

from spvfuzz.rules.edits import drop, misdirect, repeat
from spvfuzz.rules.facts import Facts, is_constant
from spvfuzz.rules.rule import Offence, repeats, rule
from spvfuzz.spirv.module import Id, Inst

MODES = ("OpExecutionMode", "OpExecutionModeId")
EMPTY_FUNCTION = "%f = OpFunction %void None %fn_void; %start = OpLabel; OpReturn; OpFunctionEnd;"
_SIZES = ("LocalSize", "LocalSizeId", "LocalSizeHint", "LocalSizeHintId")
_PER_WIDTH = ("DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ")
_MODELS = {
    **dict.fromkeys(("LocalSize", "LocalSizeId"), ("GLCompute", "Kernel")),
    **dict.fromkeys(("LocalSizeHint", "LocalSizeHintId", "VecTypeHint", "ContractionOff"), ("Kernel",)),
    **dict.fromkeys(("OriginUpperLeft", "EarlyFragmentTests", "DepthReplacing"), ("Fragment",)),
}
_FLOAT_CONTROLS = 'OpExtension "SPV_KHR_float_controls";'


def _modes(facts: Facts, *names: str) -> list[Inst]:
    return [inst for inst in facts.of(*MODES) if inst.args[1] in names]


def _linkage(facts: Facts) -> dict[Id, str]:
    return {each.target: each.values[1] for each in facts.decorated("LinkageAttributes")}


def _entered(facts: Facts) -> set[Id]:
    return {inst.args[1] for inst in facts.of("OpEntryPoint")}


@rule("SPIR-V 2.16.1", edits=[drop("OpEntryPoint")], says=r"No OpEntryPoint instruction was found")
def entry_point_needed(facts: Facts) -> Iterator[Offence]:
    """A module has an entry point, unless it declares Linkage."""
    return iter(facts.of("OpMemoryModel") * (not _entered(facts) and "Linkage" not in facts.capabilities))


@rule(
    "SPIR-V 3.3.5", 'OpEntryPoint Kernel {%main,%uint_1,%void} "other"', says=r"Entry Point <id> .* is not a function"
)
def entry_point_is_function(facts: Facts) -> Iterator[Offence]:
    """OpEntryPoint names an OpFunction."""
    return (inst for inst in facts.of("OpEntryPoint") if inst.args[1] not in facts.module.functions)


@rule(
    "SPIR-V 3.3.5",
    EMPTY_FUNCTION + 'OpEntryPoint Kernel %main "twin"; OpEntryPoint Kernel {%f,%main} "{twin,Twin,twin2}"',
    edits=[repeat("OpEntryPoint")],
    says=r"Entry points cannot share the same name",
)
def entry_point_unique(facts: Facts) -> Iterator[Offence]:
    """No two entry points have the same execution model and name."""
    yield from repeats(((inst.args[0], inst.args[2]), inst) for inst in facts.of("OpEntryPoint"))


@rule(
    "SPIR-V 2.16.1",
    EMPTY_FUNCTION
    + """%g = OpFunction %void None %fn_void; %l = OpLabel; %x = OpFunctionCall %void {%f,%main}; OpReturn
    OpFunctionEnd""",
    says=r"may not be targeted by both an OpEntryPoint",
)
def entry_point_not_called(facts: Facts) -> Iterator[Offence]:
    """A function is not both an entry point and the target of a call."""
    entered = _entered(facts)
    return (inst for inst in facts.of("OpFunctionCall") if inst.args[0] in entered)


@rule(
    "SPIR-V 3.3.5",
    """OpEntryPoint Kernel %main "listing" {,%var_Input_uint} {,%var_Workgroup_uint}
    OpDecorate %var_Input_uint BuiltIn WorkDim; %x = OpLoad %uint %var_Input_uint; OpStore %var_Workgroup_uint %x""",
    says=r"is used by entry point .* but is not listed as an interface",
)
def interface_complete(facts: Facts) -> Iterator[Offence]:
    """An entry point lists the inputs and outputs that it uses; from 1.4, all global variables that it uses."""
    return (inst for inst in facts.of("OpEntryPoint") if set(facts.interface(inst.args[1])) - set(inst.args[3:]))


@rule(
    "SPIR-V 3.3.5",
    """OpEntryPoint Kernel %main "listing" %var_Input_uint {,%var_Input_uint,%var_Workgroup_uint,%uint_1}
    OpDecorate %var_Input_uint BuiltIn WorkDim""",
)
def interface_variables(facts: Facts) -> Iterator[Offence]:
    """An interface lists global variables: before 1.4 only inputs and outputs, from 1.4 each only once."""
    for inst in facts.of("OpEntryPoint"):
        listed = inst.args[3:]
        classes = {facts[id].args[0] if facts[id].op == "OpVariable" else "Function" for id in listed}
        if facts.version < (1, 4):
            wrong = bool(classes - {"Input", "Output"})
        else:
            wrong = "Function" in classes or len(set(listed)) < len(listed)
        yield from [inst] * wrong


@rule("SPIR-V 3.3.5", EMPTY_FUNCTION + "OpExecutionMode {%main,%f} ContractionOff", edits=[misdirect(*MODES)])
def mode_target(facts: Facts) -> Iterator[Offence]:
    """An execution mode is declared for an entry point."""
    entered = _entered(facts)
    return (inst for inst in facts.of(*MODES) if inst.args[0] not in entered)


@rule("SPIR-V 3.2.5", "OpExecutionMode %main {OriginUpperLeft,EarlyFragmentTests,ContractionOff,VecTypeHint 2}")
def mode_fits_model(facts: Facts) -> Iterator[Offence]:
    """An execution mode is used only with the execution models that it is for."""
    models: dict[Id, set[str]] = {}
    for inst in facts.of("OpEntryPoint"):
        models.setdefault(inst.args[1], set()).add(inst.args[0])
    return (i for i in _modes(facts, *_MODELS) if not models.get(i.args[0], set()).issubset(_MODELS[i.args[1]]))


@rule(
    "SPIR-V 3.2.5",
    "OpExecutionMode %main ContractionOff; OpExecutionMode %main {ContractionOff,VecTypeHint 2}",
    "OpExecutionMode %main LocalSize 2 1 1; {,OpExecutionMode %main LocalSize 2 1 1,OpExecutionMode %main "
    "LocalSize 4 1 1}",
    _FLOAT_CONTROLS + "OpExecutionMode %main DenormPreserve 32; OpExecutionMode %main DenormPreserve {16,32,64}",
    edits=[repeat(*MODES)],
    says=r"execution mode must not be specified multiple times",
)
def mode_once(facts: Facts) -> Iterator[Offence]:
    """An entry point has each execution mode at most once; those on floats, once for each width."""
    yield from repeats((inst.args[: 3 if inst.args[1] in _PER_WIDTH else 2], inst) for inst in facts.of(*MODES))


@rule(
    "SPIR-V 2.16.1",
    _FLOAT_CONTROLS + "OpExecutionMode %main DenormPreserve 32; OpExecutionMode %main DenormFlushToZero {16,32}",
    _FLOAT_CONTROLS + "OpExecutionMode %main RoundingModeRTE {32,64}; OpExecutionMode %main RoundingModeRTZ 32",
)
def float_modes_agree(facts: Facts) -> Iterator[Offence]:
    """An entry point has one way with subnormals and one rounding mode for each width."""
    distinct = {inst.args: inst for inst in _modes(facts, *_PER_WIDTH)}
    yield from repeats(((entry, mode[:6], width), inst) for (entry, mode, width), inst in distinct.items())


@rule(
    "SPIR-V 2.16.1",
    "OpExecutionMode %main LocalSize 2 1 1; {,OpExecutionMode %main LocalSizeHint 2 1 1}",
    "OpExecutionMode %main LocalSize 2 1 1; OpExecutionModeId %main LocalSizeHintId %uint_2 %uint_1 %uint_1",
    tolerated=True,
)
def workgroup_size_once(facts: Facts) -> Iterator[Offence]:
    """An entry point has at most one of LocalSize, LocalSizeHint and their Id forms."""
    distinct = {inst.args[:2]: inst for inst in _modes(facts, *_SIZES)}
    yield from repeats((entry, inst) for (entry, _), inst in distinct.items())


@rule(
    "SPIR-V 2.16.1",
    "OpExecutionMode %main LocalSize {0,1,4,65536} {0,1,65536,2147483648} {0,1,2}",
    "OpExecutionMode %main LocalSizeHint {0,4} 1 1",
    "OpExecutionModeId %main LocalSizeId {%uint_0,%uint_4,%spec_uint_0} %uint_1 {%uint_0,%uint_2,%null_uint}",
    """OpCapability Shader; OpDecorate %group BuiltIn WorkgroupSize
    %group = OpConstantComposite %v3uint {%uint_4,%uint_65536} {%uint_0,%uint_1,%uint_65536} {%uint_0,%uint_4}""",
    """OpCapability Shader; OpDecorate %group BuiltIn WorkgroupSize
    %group = OpSpecConstantComposite %v3uint {%spec_uint_0,%spec_uint_4} %uint_1 %uint_1""",
    """OpDecorate %var_Input_v3size BuiltIn WorkgroupSize; OpDecorate %var_Input_v3size Constant
    %x = OpLoad %v3size %var_Input_v3size""",
    says=r"must not have a product of zero",
)
def workgroup_size_zero(facts: Facts) -> Iterator[Offence]:
    """No dimension of a work-group size that is fixed in the module is zero."""
    for inst in _modes(facts, *_SIZES[:2]):
        sizes = {facts.constant(size) if type(size) is Id else size for size in inst.args[2:]}
        yield from [inst] * (0 in sizes and None not in sizes)
    for each in facts.decorated("BuiltIn"):
        size = facts[each.target]
        if each.values == ("WorkgroupSize",) and size.op.startswith("OpConstant"):
            yield from [size] * (size.op == "OpConstantNull" or 0 in map(facts.constant, size.uses()))


@rule(
    "SPIR-V 3.2.5",
    "OpExecutionModeId %main LocalSizeHintId {%uint_2,%spec_uint_2,%float_2,%any_uint,%null_v2uint} %uint_1 %uint_1",
)
def mode_operand(facts: Facts) -> Iterator[Offence]:
    """The ids that give a work-group size are constants of an integer scalar type."""
    for inst in _modes(facts, *_SIZES):
        for id in inst.uses()[1:]:
            if not is_constant(facts[id]) or not facts.shape_of(id).is_scalar("int"):
                yield inst, "type" * is_constant(facts[id])


@rule(
    "SPIR-V 2.16.1",
    """OpCapability Linkage; {OpDecorate %f LinkageAttributes "f" Import,OpDecorate %f LinkageAttributes "f" Export,}
    %f = OpFunction %void None %fn_void; {,%l = OpLabel;OpReturn}; OpFunctionEnd""",
    says=r"Function (declaration|definition) \(id \d+\) (must have a|may not be decorated)",
)
def function_linkage(facts: Facts) -> Iterator[Offence]:
    """A function is imported if, and only if, it has no blocks."""
    linkage = _linkage(facts)
    return (f.head for id, f in facts.module.functions.items() if (linkage.get(id) == "Import") == bool(f.blocks))


@rule(
    "SPIR-V 2.16.1",
    'OpDecorate %v LinkageAttributes "v" {Import,Export}; %v = OpVariable %ptr_GLOBAL_uint GLOBAL {,%uint_1}',
    says=r"with initialization value cannot be marked with the Import",
)
def import_uninitialised(facts: Facts) -> Iterator[Offence]:
    """An imported variable has no initializer."""
    linkage = _linkage(facts)
    return (inst for inst in facts.of("OpVariable") if len(inst.args) > 1 and linkage.get(inst.result) == "Import")


@rule(
    "SPIR-V 2.16.1",
    EMPTY_FUNCTION + 'OpDecorate {%f,%main} LinkageAttributes "f" Export',
    says=r"LinkageAttributes Decoration .* cannot be applied to function id",
)
def entry_point_linkage(facts: Facts) -> Iterator[Offence]:
    """An entry point has no linkage attributes."""
    entered = _entered(facts)
    return (each.inst for each in facts.decorated("LinkageAttributes") if each.target in entered)
