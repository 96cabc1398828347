"""Rules on the types that an operation takes and gives, as an instruction and in OpSpecConstantOp."""

from collections.abc import Callable, Iterator, Sequence
from operator import ne
from random import Random

from spvfuzz.rules.edits import mistype, retype
from spvfuzz.rules.facts import NUMERIC, Facts, Shape
from spvfuzz.rules.from_grammar import group
from spvfuzz.rules.rule import Offence, rule
from spvfuzz.rules.samples import SCALARS
from spvfuzz.rules.types import folded_opcodes
from spvfuzz.spirv.module import Id, Inst

Demand = Callable[[Shape, Sequence[Shape]], bool]  # of one type, given the result's and those of the operands before

_DEMANDS: dict[str, Demand] = {
    "int": lambda it, _: it.kind == "int",
    "unsigned": lambda it, _: it.kind == "int" and not it.signed,
    "float": lambda it, _: it.kind == "float",
    "bool": lambda it, _: it.kind == "bool",
    "plain": lambda it, _: it.kind in ("bool", *NUMERIC),
    "scalar": lambda it, _: it.lanes == 1,
    "vector": lambda it, _: it.lanes > 1,
    "32": lambda it, _: it.width == 32,
    "same": lambda it, before: it == before[0],
    "lanes": lambda it, before: it.lanes == before[0].lanes,
    "width": lambda it, before: it.width == before[0].width,
    "resized": lambda it, before: it.width != before[0].width,
    "of-result": lambda it, before: it._replace(lanes=1) == before[0]._replace(lanes=1),
    "as-first": lambda it, before: it == before[1],
    "first-width": lambda it, before: it.width == before[1].width,
}
_ORDERS = ("Equal", "NotEqual", "LessThan", "GreaterThan", "LessThanEqual", "GreaterThanEqual")
_FLOAT_COMPARISONS = " ".join(f"F{order}{name}" for order in ("Ord", "Unord") for name in _ORDERS)
_INT_COMPARISONS = " ".join(["IEqual INotEqual", *(sign + name for sign in "US" for name in _ORDERS[2:])])
# What is demanded of the result, then of each operand.
_TABLE = {
    "int, int lanes width": "SNegate Not",
    "int, int lanes width, int lanes width": "IAdd ISub IMul SDiv SRem SMod BitwiseOr BitwiseXor BitwiseAnd",
    "unsigned, same, same": "UDiv UMod",
    "int, int lanes width, int lanes": "ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical",
    "int, same": "BitReverse",
    "int, int lanes": "BitCount SatConvertSToU SatConvertUToS",
    "int, same, int scalar, int scalar": "BitFieldSExtract BitFieldUExtract",
    "int, same, same, int scalar, int scalar": "BitFieldInsert",
    "float, same": "FNegate",
    "float 32, same": "QuantizeToF16",
    "float, same, same": "FAdd FSub FMul FDiv FRem FMod",
    "float vector, same, scalar of-result": "VectorTimesScalar",
    "float scalar, vector of-result, as-first": "Dot",
    "unsigned, float lanes": "ConvertFToU",
    "int, float lanes": "ConvertFToS",
    "float, int lanes": "ConvertSToF ConvertUToF",
    "unsigned, int lanes resized": "UConvert",
    "int, int lanes resized": "SConvert",
    "float, float lanes resized": "FConvert",
    "bool scalar, bool vector": "Any All",
    "bool, float lanes": "IsNan IsInf IsFinite IsNormal SignBitSet",
    "bool, same": "LogicalNot",
    "bool, same, same": "LogicalEqual LogicalNotEqual LogicalOr LogicalAnd",
    "bool, int lanes, int lanes first-width": _INT_COMPARISONS,
    "bool, float lanes, as-first": f"Ordered Unordered LessOrGreater {_FLOAT_COMPARISONS}",
    "plain scalar, vector of-result, int scalar": "VectorExtractDynamic",
    "plain vector, same, scalar of-result, int scalar": "VectorInsertDynamic",
}
_EXTENDED_TABLE = {
    "float, same": "fabs sqrt rsqrt floor ceil trunc rint exp log sin cos tan FAbs Floor Ceil Trunc Fract Sqrt",
    "float, same, same": "fmin fmax fmod copysign pow atan2 fdim hypot nextafter FMin FMax NMin NMax Step",
    "float, same, same, same": "fma mad fclamp mix Fma FClamp FMix",
    "int, same": "clz ctz popcount s_abs u_abs",
    "int, same, same": "s_min u_min s_max u_max s_add_sat u_add_sat s_hadd u_hadd rotate s_mul_hi u_mul_hi",
    "int, int lanes width, int lanes width": "SMin UMin SMax UMax",
}
_SHAPES = {
    **SCALARS,
    **{f"v{lanes}{name}": shape._replace(lanes=lanes) for name, shape in SCALARS.items() for lanes in (2, 3, 4)},
}
_COMPOSED = ("OpCompositeConstruct", "OpConstantComposite", "OpSpecConstantComposite")
_WIDENING = ("OpIAddCarry", "OpISubBorrow", "OpUMulExtended", "OpSMulExtended")


def _signatures(table: dict[str, str], prefix: str = "") -> dict[str, list[list[Demand]]]:
    return {
        prefix + name: [[_DEMANDS[word] for word in slot.split()] for slot in signature.split(",")]
        for signature, names in table.items()
        for name in names.split()
    }


_CORE, _EXTENDED = _signatures(_TABLE, "Op"), _signatures(_EXTENDED_TABLE)


def _fits(facts: Facts, signature: list[list[Demand]], type: Id, operands: Sequence[Id]) -> bool:
    shapes = [facts.shape(type), *map(facts.shape_of, operands)]
    return all(demand(shape, shapes) for slot, shape in zip(signature, shapes, strict=False) for demand in slot)


def _types(facts: Facts, signature: list[list[Demand]], rng: Random, narrow: bool) -> list[str]:
    """Names of types that fit the signature, but for one at times."""
    shader = facts.module.is_shader
    pool = [
        name for name, it in _SHAPES.items() if (shader or not it.signed) and not (narrow and it.width not in (0, 32))
    ]
    chosen: list[str] = []
    for slot in signature:
        before = [_SHAPES[name] for name in chosen]
        chosen.append(rng.choice([name for name in pool if all(d(_SHAPES[name], before) for d in slot)] or pool))
    if rng.random() < 0.6:
        at = rng.randrange(len(chosen))
        old = _SHAPES[chosen[at]]
        chosen[at] = rng.choice([name for name in pool if sum(map(ne, old, _SHAPES[name])) == 1] or pool)
    return chosen


def _any_operation(facts: Facts, rng: Random) -> str:
    op = rng.choice(list(_CORE))
    # Whether Vulkan takes these at other widths depends on a feature of the device.
    result, *operands = _types(
        facts, _CORE[op], rng, facts.module.is_shader and op.startswith(("OpBitF", "OpBitR", "OpBitC"))
    )
    if op[2:] in folded_opcodes(facts) and rng.random() < 0.3:
        return f"%x = OpSpecConstantOp %{result} {op[2:]} " + " ".join(f"%null_{name}" for name in operands)
    return f"%x = {op} %{result} " + " ".join(f"%any_{name}" for name in operands)


def _any_extended(facts: Facts, rng: Random) -> str:
    op = rng.choice([name for name in _EXTENDED if name[0].isupper() == facts.module.is_shader])
    result, *operands = _types(facts, _EXTENDED[op], rng, False)
    return f"%x = OpExtInst %{result} %std {op} " + " ".join(f"%any_{name}" for name in operands)


def placed(facts: Facts, inst: Inst, subject: str = "") -> Offence:
    """Validators check an operation within OpSpecConstantOp apart from the instruction itself."""
    return inst, "OpSpecConstantOp" if facts[inst.result].op == "OpSpecConstantOp" else subject


@rule("SPIR-V 3.3.11 to 3.3.15", draws=[_any_operation], edits=[mistype(*_CORE), retype(*_CORE)])
def operand_types(facts: Facts) -> Iterator[Offence]:
    """Arithmetic, bit, relational and conversion instructions have the types that each one demands."""
    for inst in facts.operations(*_CORE):
        if not _fits(facts, _CORE[inst.op], inst.type, inst.args):
            yield placed(facts, inst, group(inst.op))


@rule("OpenCL.std, GLSL.std.450", draws=[_any_extended], edits=[mistype("OpExtInst")])
def extended_operand_types(facts: Facts) -> Iterator[Offence]:
    """The common extended instructions have the types that each one demands."""
    for inst in facts.of("OpExtInst"):
        if facts.module.imports.get(inst.args[0]) in ("OpenCL.std", "GLSL.std.450") and inst.args[1] in _EXTENDED:
            yield from [inst] * (not _fits(facts, _EXTENDED[inst.args[1]], inst.type, inst.args[2:]))


@rule(
    "SPIR-V 3.3.13",
    """%S = OpTypeStruct %{T=uint,int,v2ushort,float} {%$T,%ulong,}
    %x = {OpIAddCarry,OpUMulExtended,OpSMulExtended} %S %any_$T %any_$T""",
    edits=[mistype(*_WIDENING)],
)
def extended_arithmetic(facts: Facts) -> Iterator[Offence]:
    """Carries and wide products give a structure of two integers of their operands' type, unsigned but for one."""
    for inst in facts.of(*_WIDENING):
        types = tuple(facts[id].type for id in inst.args)
        shape, result = facts.shape(types[0]), facts[inst.type]
        if (result.op, result.args) != ("OpTypeStruct", types) or types[0] != types[1] or shape.kind != "int":
            yield inst
        else:
            yield from [inst] * (shape.signed and inst.op != "OpSMulExtended")


@rule(
    "SPIR-V 3.3.11",
    "%x = OpBitcast {%uint,%ulong,%v2ushort,%v3uchar,%v2uint,%bool} %any_{float,v4uchar,v2float,v3ushort,v4ushort}",
    "%x = OpBitcast {%size,%float,%ptr_CrossWorkgroup_float,%ptr_Workgroup_float} %var_CrossWorkgroup_uint",
    "%c = OpSpecConstantOp {%uint,%ulong,%v2ushort} Bitcast %null_float",
    edits=[mistype("OpBitcast"), retype("OpBitcast")],
)
def bitcast(facts: Facts) -> Iterator[Offence]:
    """OpBitcast keeps the number of bits; a pointer becomes an integer, or a pointer into its own storage class."""
    for inst in facts.operations("OpBitcast"):
        new, old = facts.shape(inst.type), facts.shape_of(inst.args[0])
        kinds = {new.kind, old.kind}
        if kinds == {"OpTypePointer"}:
            right = facts[inst.type].args[0] == facts.pointer(inst.args[0])[0]
        elif "OpTypePointer" in kinds:
            vectors = facts.version >= (1, 5) or "SPV_KHR_physical_storage_buffer" in facts.extensions
            right = "int" in kinds and (new.lanes == old.lanes or (vectors and 32 in (new.width, old.width)))
        else:
            right = kinds <= {*NUMERIC} and new.width * new.lanes == old.width * old.lanes
        if not right:
            yield placed(facts, inst, "storage class" * (kinds == {"OpTypePointer"}))


@rule(
    "SPIR-V 3.3.15",
    "%x = OpSelect %{T=uint,v2float,arr2_uint} {%true,%any_v2bool,%any_v3bool,%uint_1} %any_$T %any_$T",
    "%x = OpSelect %uint %true %uint_1 {%uint_2,%ulong_2,%float_2}",
    "%c = OpSpecConstantOp %uint Select {%true,%uint_1} %uint_1 {%uint_2,%ulong_2}",
    edits=[mistype("OpSelect")],
)
def select(facts: Facts) -> Iterator[Offence]:
    """OpSelect chooses between two of its result type; before 1.4 by components, and never between aggregates."""
    for inst in facts.operations("OpSelect"):
        result, condition = facts.shape(inst.type), facts.shape_of(inst.args[0])
        whole = facts.version >= (1, 4) and condition.lanes == 1
        simple = result.kind in ("bool", *NUMERIC, "OpTypePointer") and condition.lanes == result.lanes
        if (
            condition.kind != "bool"
            or not (whole or simple)
            or any(facts[id].type != inst.type for id in inst.args[1:])
        ):
            yield placed(facts, inst)


@rule(
    "SPIR-V 3.3.12",
    "%x = OpVectorShuffle %v2uint %any_v2uint {%any_v3uint,%any_v3float,%uint_1} 0 {4,5,0xFFFFFFFF,0xFFFFFFFE,1 1,}",
    "%c = OpSpecConstantOp %v2uint VectorShuffle %null_v2uint %null_v3uint 0 {4,5,1 1}",
    edits=[mistype("OpVectorShuffle")],
)
def shuffle(facts: Facts) -> Iterator[Offence]:
    """OpVectorShuffle names, for each component of its result, one of two vectors' components of that type."""
    for inst in facts.operations("OpVectorShuffle"):
        shapes, picks = [facts.shape(inst.type), *map(facts.shape_of, inst.args[:2])], inst.args[2:]
        alike = all(it.lanes > 1 and _DEMANDS["of-result"](it, shapes) for it in shapes)
        beyond = any(shapes[1].lanes + shapes[2].lanes <= pick < 0xFFFFFFFF for pick in picks)
        if not alike or beyond or len(picks) != shapes[0].lanes:
            yield placed(facts, inst)


@rule(
    "SPIR-V 3.3.12",
    "%S = OpTypeStruct %float %arr2_v3uint; %x = OpCompositeExtract {%uint,%v3uint} %any_S 1 {1,2} {,2,3,0 0}",
    "%x = OpCompositeInsert %v3uint {%uint_1,%float_1} %any_{v3uint,v4uint} {2,3}",
    "%c = OpSpecConstantOp {%uint,%float} CompositeExtract %null_v3uint {2,3}",
    edits=[mistype("OpCompositeInsert"), retype("OpCompositeExtract")],
)
def composite_index(facts: Facts) -> Iterator[Offence]:
    """The indices of OpCompositeExtract and OpCompositeInsert are in bounds, and lead to the type that is moved."""
    for inst in facts.operations("OpCompositeExtract", "OpCompositeInsert"):
        *inserted, composite = inst.uses()
        part = facts[composite].type
        for index in inst.args[len(inserted) + 1 :]:
            part = facts.part(part, index)
        moved, result = (facts[inserted[0]].type, facts[composite].type) if inserted else (inst.type, inst.type)
        if (part, inst.type) != (moved, result):
            yield placed(facts, inst)


@rule(
    "SPIR-V 3.3.7, 3.3.12",
    "%x = {OpCompositeConstruct,OpConstantComposite} {%v3uint,%arr3_uint} %uint_1 {%uint_2,%float_2} "
    "{%uint_3,,%uint_3 %uint_4}",
    "%S = OpTypeStruct %uint %float; %x = {OpCompositeConstruct,OpSpecConstantComposite} %S %uint_1 "
    "{%float_1,%uint_1,}",
    "%x = OpCompositeConstruct %v4uint {%any_v2uint %any_v2uint,%any_v3uint %uint_1,%any_v3uint "
    "%any_v2uint,%any_v4uint}",
    edits=[mistype(*_COMPOSED)],
)
def constituents(facts: Facts) -> Iterator[Offence]:
    """A composite is made of one value of the right type for each part; code may make a vector of shorter vectors."""
    for inst in facts.of(*_COMPOSED):
        result, count = facts.shape(inst.type), facts.count(inst.type)
        if inst.op == "OpCompositeConstruct" and result.lanes > 1:
            shapes = list(map(facts.shape_of, inst.args))
            alike = all(_DEMANDS["of-result"](it, [result]) for it in shapes)
            right = alike and len(shapes) > 1 and sum(it.lanes for it in shapes) == result.lanes
        else:
            typed = all(facts[id].type == facts.part(inst.type, at) for at, id in enumerate(inst.args))
            right = typed and count in (None, len(inst.args)) and (count != 0 or result.kind == "OpTypeStruct")
        yield from [inst] * (not right)


@rule("SPIR-V 3.3.12", "%x = OpCopyObject %uint {%uint_1,%int_1,%float_1}", edits=[mistype("OpCopyObject")])
def copy_object(facts: Facts) -> Iterator[Offence]:
    """OpCopyObject keeps the type."""
    return (inst for inst in facts.of("OpCopyObject") if inst.type != facts[inst.args[0]].type)
