"""Rules on what may be decorated, and with what."""

from collections.abc import Callable, Iterator

from spvfuzz.rules.edits import misdirect, repeat
from spvfuzz.rules.facts import MEMBER_DECORATE, Facts
from spvfuzz.rules.from_grammar import group
from spvfuzz.rules.rule import Offence, repeats, rule
from spvfuzz.spirv.module import Inst

_WRAPPING = ("OpIAdd", "OpISub", "OpIMul", "OpShiftLeftLogical", "OpExtInst", "OpSpecConstantOp")
_NUMERIC_CONVERSIONS = ("OpConvertFToU", "OpConvertFToS", "OpUConvert", "OpSConvert", "OpSpecConstantOp")
_NO_WRAP = 'OpExtension "SPV_KHR_no_integer_wrap_decoration";'
_VALUES = """%sum = OpIAdd %uint %uint_1 %uint_2; %negated = OpSNegate %uint %uint_1
    %ratio = OpUDiv %uint %uint_1 %uint_2
    %real = OpFAdd %float %float_1 %float_2; %whole = OpConvertFToS %uint %real; %back = OpConvertSToF %float %whole;"""
_MAY_REPEAT = ("FuncParamAttr", "UserSemantic", "UserTypeGOOGLE")
_EXCLUSIVE = ({"Block", "BufferBlock"}, {"RowMajor", "ColMajor"}, {"Restrict", "Aliased"})


def _among(*opcodes: str) -> Callable[[Facts, Inst], bool]:
    return lambda _, inst: inst.op in opcodes


def _is_pointer(facts: Facts, inst: Inst) -> bool:
    return facts[inst.type].op == "OpTypePointer"


def _is_global(_: Facts, inst: Inst) -> bool:
    return inst.op == "OpVariable" and inst.args[0] != "Function"


_TARGETS: dict[str, Callable[[Facts, Inst], bool]] = {
    "SpecId": _among("OpSpecConstant", "OpSpecConstantTrue", "OpSpecConstantFalse"),
    **dict.fromkeys(("Block", "BufferBlock", "CPacked", "GLSLShared", "GLSLPacked"), _among("OpTypeStruct")),
    "ArrayStride": _among("OpTypeArray", "OpTypeRuntimeArray", "OpTypePointer"),
    **dict.fromkeys(("RowMajor", "ColMajor", "MatrixStride"), _among()),
    **dict.fromkeys(("Binding", "DescriptorSet"), _among("OpVariable")),
    **dict.fromkeys(("Restrict", "Aliased"), _among("OpVariable", "OpFunctionParameter")),
    "FuncParamAttr": _among("OpFunctionParameter", "OpFunction"),
    **dict.fromkeys(("Alignment", "AlignmentId", "MaxByteOffset", "MaxByteOffsetId"), _is_pointer),
    "Constant": _is_global,
    "LinkageAttributes": lambda facts, inst: inst.op == "OpFunction" or _is_global(facts, inst),
    # It is not allowed on these two either, but there it changes nothing, and llc writes it.
    "SaturatedConversion": _among(*_NUMERIC_CONVERSIONS, "OpSatConvertSToU", "OpSatConvertUToS"),
    "NoSignedWrap": _among(*_WRAPPING, "OpSNegate"),
    "NoUnsignedWrap": _among(*_WRAPPING, "OpSNegate"),  # the extension allows the negation too
}


@rule(
    "SPIR-V 3.2.19",
    "OpDecorate {%spec_uint_1,%uint_1,%both} SpecId 77; %both = OpSpecConstantComposite %v2uint %uint_1 %uint_1",
    "OpDecorate {%S,%arr2_uint,%var_Workgroup_S} {CPacked,Block}; %S = OpTypeStruct %uint",
    "OpDecorate {%arr2_uint,%S,%uint_1} ArrayStride 4; %S = OpTypeStruct %uint",
    "OpDecorate {%var_CrossWorkgroup_uint,%var_Function_uint,%uint_1} {Alignment 4,Constant,Restrict}",
    'OpDecorate {%var_GLOBAL_uint,%var_Function_uint,%uint_1} LinkageAttributes "v" Export',
    "OpDecorate %uint_1 {FuncParamAttr Zext,Binding 0,RowMajor}",
    _VALUES + "OpDecorate {%whole,%back,%sum} SaturatedConversion",
    _NO_WRAP + _VALUES + "OpDecorate {%sum,%negated,%ratio,%real} NoSignedWrap",
    _NO_WRAP + _VALUES + "OpDecorate {%sum,%ratio} NoUnsignedWrap",
)
def decoration_target(facts: Facts) -> Iterator[Offence]:
    """A decoration is applied only to the kind of id that it is for."""
    for each in facts.decorated(*_TARGETS):
        if each.member is None and not _TARGETS[each.name](facts, facts[each.target]):
            yield each.inst, each.name


@rule(
    "OpenCL environment, Rounding Modes for Conversions",
    _VALUES + "OpDecorate {%whole,%back,%real,%sum,%float_1} FPRoundingMode {RTZ,RTP}",
    holds="opencl",
    says=r"FPRoundingMode decoration can be applied only to a conversion instruction to or from",
)
def rounding_mode_target(facts: Facts) -> Iterator[Offence]:
    """FPRoundingMode is applied only to a conversion to or from a float."""
    for each in facts.decorated("FPRoundingMode"):
        target = facts[each.target]
        op = f"Op{target.args[0]}" if target.op == "OpSpecConstantOp" else target.op
        if group(op) != "Conversion" or "F" not in op:
            yield each.inst


@rule(
    "SPIR-V 2.16.2",
    _VALUES + "OpDecorate {%back,%real} FPRoundingMode RTZ",
    holds="shader",
)
def shader_rounding_mode(facts: Facts) -> Iterator[Offence]:
    """In a shader, FPRoundingMode is applied only to OpFConvert."""
    return (each.inst for each in facts.decorated("FPRoundingMode") if facts[each.target].op != "OpFConvert")


@rule(
    "SPIR-V 3.2.19",
    "OpDecorate %var_CrossWorkgroup_uint Alignment 4; OpDecorate %var_CrossWorkgroup_uint {Alignment 4,Alignment "
    "8,Constant}",
    "OpDecorate %spec_uint_1 SpecId 77; OpDecorate {%spec_uint_1,%spec_uint_2} SpecId 78",
    """%f = OpFunction %void None %fn_void__ptr_CrossWorkgroup_uint; %p = OpFunctionParameter %ptr_CrossWorkgroup_uint
    %l = OpLabel; OpReturn; OpFunctionEnd; OpDecorate %p FuncParamAttr NoAlias; OpDecorate %p FuncParamAttr NoWrite""",
    "OpDecorate %G Restrict; %G = OpDecorationGroup; OpGroupDecorate %G %var_GLOBAL_uint %var_GLOBAL_{uint,float}",
    edits=[repeat("OpDecorate", "OpMemberDecorate")],
    says=r"decorated with \w+ multiple times",
)
def decoration_once(facts: Facts) -> Iterator[Offence]:
    """An id or member has each decoration at most once, but for the few that may be repeated."""
    yield from repeats((each[:3], each.inst) for each in facts.decorations if each.name not in _MAY_REPEAT)


@rule(
    "SPIR-V 2.16.2, 2.18.2",
    "%S = OpTypeStruct %uint; OpMemberDecorate %S 0 Offset 0; OpDecorate %S Block; {,OpDecorate %S BufferBlock}",
    "OpDecorate %var_GLOBAL_uint Restrict; OpDecorate %var_GLOBAL_{uint,float} Aliased",
)
def decorations_agree(facts: Facts) -> Iterator[Offence]:
    """Nothing is both Block and BufferBlock, RowMajor and ColMajor, or Restrict and Aliased."""
    for names in _EXCLUSIVE:
        yield from repeats((key[:2], each.inst) for key, each in {e[:3]: e for e in facts.decorated(*names)}.items())


@rule(
    "SPIR-V 3.3.2, 3.3.3",
    '%S = OpTypeStruct %uint %uint; OpMemberName {%S,%v2uint} {1,2} "m"',
    "%S = OpTypeStruct %float %float; OpMemberDecorate {%S,%arr2_float} {1,2,0xFFFFFFFF} RelaxedPrecision",
    edits=[misdirect("OpMemberDecorate")],
)
def member_exists(facts: Facts) -> Iterator[Offence]:
    """What names or decorates a member gives a structure, and one of its members."""
    for inst in facts.of("OpMemberName", *MEMBER_DECORATE):
        target = facts[inst.args[0]]
        yield from [inst] * (target.op != "OpTypeStruct" or inst.args[1] >= len(target.args))


@rule(
    "SPIR-V 3.3.3",
    "%G = OpDecorationGroup; %H = OpDecorationGroup; OpGroupDecorate {%G,%uint_1} {%var_GLOBAL_uint,%H}",
)
def decoration_group(facts: Facts) -> Iterator[Offence]:
    """OpGroupDecorate applies a decoration group, to ids that are no groups."""
    for inst in facts.of("OpGroupDecorate"):
        groups = [facts[id].op == "OpDecorationGroup" for id in inst.args]
        yield from [inst] * (not groups[0] or any(groups[1:]))


@rule(
    "SPIR-V 3.3.2",
    '%file = OpString "a.cl"; OpLine {%file,%uint_1} 1 1',
    says=r"OpLine Target <id> .* is not an OpString",
)
def line_file(facts: Facts) -> Iterator[Offence]:
    """The file of OpLine is an OpString."""
    return (inst for inst in facts.of("OpLine") if facts[inst.args[0]].op != "OpString")
