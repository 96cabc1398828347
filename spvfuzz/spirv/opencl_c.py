"""The built-in functions of OpenCL C, and the SPIR-V instruction that each one stands for.

An operation is a core opcode if it starts with `Op`, and otherwise the name of an OpenCL.std instruction.
The LLVM reader goes from the C name to the operation, and the C printer the other way.
"""

from enum import StrEnum
from typing import NamedTuple

# How the names of a family of built-ins start, by which tools recognise them, and how a member's name may go on.
FAMILIES = {
    **{"convert_": "int_", "atomic_": "", "get_": "", "vload": "_", "work_group_": "", "sub_group_": ""},
    **{"read_image": "", "native_": "", "vstore": "_", "write_image": ""},
}


class Kind(StrEnum):
    """What the components of a call's first value operand are. It chooses among a name's operations."""

    SIGNED = "signed"
    UNSIGNED = "unsigned"
    FLOAT = "float"


class Builtin(NamedTuple):
    signed: str | None = None
    unsigned: str | None = None
    float: str | None = None

    def operation(self, kind: Kind) -> str | None:
        found: str | None = getattr(self, kind)
        return found


def _floats(names: str, prefix: str = "") -> dict[str, Builtin]:
    return {prefix + name: Builtin(float=prefix + name) for name in names.split()}


def _by_sign(names: str) -> dict[str, Builtin]:
    return {name: Builtin(f"s_{name}", f"u_{name}") for name in names.split()}


def _integers(operation: str) -> Builtin:
    return Builtin(operation, operation)


def _any_kind(operation: str) -> Builtin:
    return Builtin(operation, operation, operation)


_REDUCED_PRECISION = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan"

# Operands and result are the same in C and in SPIR-V, but for `SCALAR_OVERLOADS`.
FUNCTIONS: dict[str, Builtin] = {
    **_floats(
        "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi "
        "erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma "
        "lgamma_r log log2 log10 log1p logb mad maxmag minmag modf nextafter pow pown powr remainder remquo rint "
        "rootn round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc"
    ),
    **_floats(_REDUCED_PRECISION, "half_"),
    **_floats(_REDUCED_PRECISION, "native_"),
    **_floats("degrees mix radians step smoothstep sign"),
    **_floats("cross distance length normalize fast_distance fast_length fast_normalize"),
    **_by_sign("abs abs_diff add_sat hadd rhadd mad_hi mad_sat mul_hi sub_sat upsample mad24 mul24"),
    **{name: _integers(name) for name in ("clz", "ctz", "rotate", "popcount")},
    **{name: _any_kind(name) for name in ("bitselect", "select", "shuffle", "shuffle2")},
    "nan": Builtin(unsigned="nan"),
    "clamp": Builtin("s_clamp", "u_clamp", "fclamp"),
    "max": Builtin("s_max", "u_max", "fmax_common"),
    "min": Builtin("s_min", "u_min", "fmin_common"),
    "dot": Builtin(float="OpDot"),  # of vectors; C has a scalar form too
    # cl_khr_extended_bit_ops
    "bit_reverse": _integers("OpBitReverse"),
    "bitfield_insert": _integers("OpBitFieldInsert"),
    "bitfield_extract_signed": _integers("OpBitFieldSExtract"),
    "bitfield_extract_unsigned": _integers("OpBitFieldUExtract"),
}

# C lets some operands of these be scalars beside vectors; SPIR-V wants them widened.
SCALAR_OVERLOADS = frozenset({"clamp", "fmax", "fmin", "ldexp", "max", "min", "mix", "smoothstep", "step"})

# The opcode gives a Boolean. C gives an int that is 1 for a scalar, and components with all bits set for a vector.
RELATIONS: dict[str, Builtin] = {
    "isequal": Builtin(float="OpFOrdEqual"),
    "isnotequal": Builtin(float="OpFUnordNotEqual"),
    "isgreater": Builtin(float="OpFOrdGreaterThan"),
    "isgreaterequal": Builtin(float="OpFOrdGreaterThanEqual"),
    "isless": Builtin(float="OpFOrdLessThan"),
    "islessequal": Builtin(float="OpFOrdLessThanEqual"),
    "islessgreater": Builtin(float="OpFOrdNotEqual"),
    "isfinite": Builtin(float="OpIsFinite"),
    "isinf": Builtin(float="OpIsInf"),
    "isnan": Builtin(float="OpIsNan"),
    "isnormal": Builtin(float="OpIsNormal"),
    "isordered": Builtin(float="OpOrdered"),
    "isunordered": Builtin(float="OpUnordered"),
    "signbit": Builtin(float="OpSignBitSet"),
}

# The opcode takes a vector of Booleans; C tests the sign bit of each component.
SIGN_TESTS: dict[str, Builtin] = {"any": Builtin(signed="OpAny"), "all": Builtin(signed="OpAll")}

# By the name without its `atomic_`, `atom_` or `atomic_fetch_` prefix and `_explicit` suffix.
ATOMICS: dict[str, Builtin] = {
    "add": Builtin("OpAtomicIAdd", "OpAtomicIAdd", "OpAtomicFAddEXT"),
    "sub": _integers("OpAtomicISub"),
    "inc": _integers("OpAtomicIIncrement"),
    "dec": _integers("OpAtomicIDecrement"),
    "min": Builtin("OpAtomicSMin", "OpAtomicUMin", "OpAtomicFMinEXT"),
    "max": Builtin("OpAtomicSMax", "OpAtomicUMax", "OpAtomicFMaxEXT"),
    "and": _integers("OpAtomicAnd"),
    "or": _integers("OpAtomicOr"),
    "xor": _integers("OpAtomicXor"),
    "xchg": _any_kind("OpAtomicExchange"),
    "exchange": _any_kind("OpAtomicExchange"),
    "cmpxchg": _integers("OpAtomicCompareExchange"),
    "load": _any_kind("OpAtomicLoad"),
    "store": _any_kind("OpAtomicStore"),
}

# A collective is named prefix + form + "_" + operation, as in `work_group_scan_inclusive_add`.
GROUP_SCOPES = {"work_group_": "Workgroup", "sub_group_": "Subgroup"}
GROUP_FORMS = {"reduce": "Reduce", "scan_inclusive": "InclusiveScan", "scan_exclusive": "ExclusiveScan"}
GROUP_OPERATIONS: dict[str, Builtin] = {
    "add": Builtin("OpGroupIAdd", "OpGroupIAdd", "OpGroupFAdd"),
    "min": Builtin("OpGroupSMin", "OpGroupUMin", "OpGroupFMin"),
    "max": Builtin("OpGroupSMax", "OpGroupUMax", "OpGroupFMax"),
}
GROUP_VOTES = {"all": "OpGroupAll", "any": "OpGroupAny"}

# cl_khr_subgroup_non_uniform_arithmetic, as in `sub_group_non_uniform_reduce_mul`, and its clustered form.
NON_UNIFORM_OPERATIONS: dict[str, Builtin] = {
    name: Builtin(*(f"OpGroupNonUniform{opcode}" for opcode in opcodes.split()))
    for name, opcodes in {
        "add": "IAdd IAdd FAdd",
        "mul": "IMul IMul FMul",
        "min": "SMin UMin FMin",
        "max": "SMax UMax FMax",
        **{name.lower(): f"Bitwise{name} Bitwise{name}" for name in ("And", "Or", "Xor")},
        **{f"logical_{name.lower()}": f"Logical{name}" for name in ("And", "Or", "Xor")},
    }.items()
}

# The other functions of the subgroup extensions. Each opcode takes the Subgroup scope, then the C arguments.
SUBGROUP_FUNCTIONS = {
    "sub_group_elect": "OpGroupNonUniformElect",
    "sub_group_non_uniform_all": "OpGroupNonUniformAll",
    "sub_group_non_uniform_any": "OpGroupNonUniformAny",
    "sub_group_non_uniform_all_equal": "OpGroupNonUniformAllEqual",
    "sub_group_non_uniform_broadcast": "OpGroupNonUniformBroadcast",
    "sub_group_broadcast_first": "OpGroupNonUniformBroadcastFirst",
    "sub_group_ballot": "OpGroupNonUniformBallot",
    "sub_group_shuffle": "OpGroupNonUniformShuffle",
    "sub_group_shuffle_xor": "OpGroupNonUniformShuffleXor",
    "sub_group_shuffle_up": "OpGroupNonUniformShuffleUp",
    "sub_group_shuffle_down": "OpGroupNonUniformShuffleDown",
}


class Query(NamedTuple):
    """A work-item function. One that takes a dimension reads a component of a vector of three `size_t`."""

    variable: str  # the BuiltIn decoration
    beyond: int | None = None  # the result for a dimension past the third; None if the function takes none
    is_size_t: bool = True  # otherwise uint


WORK_ITEM_QUERIES: dict[str, Query] = {
    "get_global_id": Query("GlobalInvocationId", 0),
    "get_local_id": Query("LocalInvocationId", 0),
    "get_group_id": Query("WorkgroupId", 0),
    "get_global_offset": Query("GlobalOffset", 0),
    "get_global_size": Query("GlobalSize", 1),
    "get_local_size": Query("WorkgroupSize", 1),
    "get_enqueued_local_size": Query("EnqueuedWorkgroupSize", 1),
    "get_num_groups": Query("NumWorkgroups", 1),
    "get_global_linear_id": Query("GlobalLinearId"),
    "get_local_linear_id": Query("LocalInvocationIndex"),
    "get_work_dim": Query("WorkDim", is_size_t=False),
    "get_sub_group_size": Query("SubgroupSize", is_size_t=False),
    "get_max_sub_group_size": Query("SubgroupMaxSize", is_size_t=False),
    "get_num_sub_groups": Query("NumSubgroups", is_size_t=False),
    "get_enqueued_num_sub_groups": Query("NumEnqueuedSubgroups", is_size_t=False),
    "get_sub_group_id": Query("SubgroupId", is_size_t=False),
    "get_sub_group_local_id": Query("SubgroupLocalInvocationId", is_size_t=False),
}

# The suffixes of `convert_` and `vstore_half`, and the FPRoundingMode of each.
ROUNDING_SUFFIXES = {"_rte": "RTE", "_rtz": "RTZ", "_rtp": "RTP", "_rtn": "RTN"}

SCALAR_TYPES: dict[str, tuple[Kind, int]] = {
    "char": (Kind.SIGNED, 8),
    "uchar": (Kind.UNSIGNED, 8),
    "short": (Kind.SIGNED, 16),
    "ushort": (Kind.UNSIGNED, 16),
    "int": (Kind.SIGNED, 32),
    "uint": (Kind.UNSIGNED, 32),
    "long": (Kind.SIGNED, 64),
    "ulong": (Kind.UNSIGNED, 64),
    "half": (Kind.FLOAT, 16),
    "float": (Kind.FLOAT, 32),
    "double": (Kind.FLOAT, 64),
}


def conversion(source: Kind, target: Kind, *, saturated: bool = False) -> str:
    """The opcode of a `convert_` function. If `saturated`, all but OpSatConvert* need SaturatedConversion too."""
    if source is Kind.FLOAT:
        return {Kind.SIGNED: "OpConvertFToS", Kind.UNSIGNED: "OpConvertFToU", Kind.FLOAT: "OpFConvert"}[target]
    signed = source is Kind.SIGNED
    if target is Kind.FLOAT:
        return "OpConvertSToF" if signed else "OpConvertUToF"
    if saturated and source is not target:
        return "OpSatConvertSToU" if signed else "OpSatConvertUToS"
    return "OpSConvert" if signed else "OpUConvert"


_C_NAMES = {
    operation: name
    for table in (FUNCTIONS, RELATIONS, SIGN_TESTS)
    for name, builtin in table.items()
    for operation in builtin
    if operation
}


def c_name(operation: str) -> str | None:
    """The function of `FUNCTIONS`, `RELATIONS` or `SIGN_TESTS` that spells this operation in C."""
    return _C_NAMES.get(operation)
