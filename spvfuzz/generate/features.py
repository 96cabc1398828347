"""The named features that a case may use, and the profile that says which of them a route can take."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from spvfuzz.errors import InputError
from spvfuzz.generate.choices import Choices
from spvfuzz.kernel.operations.row import LETTERS
from spvfuzz.kernel.tree import Dialect, Target

Version = tuple[int, int]
SPIRV_VERSIONS = tuple((1, minor) for minor in range(7))
_TWIN_VERSION = (1, 4)  # the first in which every operation of OpenCL C is one instruction


class Feature(NamedTuple):
    summary: str
    chance: float = 0.6  # that a case has it
    dialects: str = "ckv"  # OpenCL C, Kernel, Vulkan
    spirv: Version = (1, 0)  # the first version that has it
    until: Version = (1, 6)
    opencl_c: Version = (1, 2)
    vulkan: Version = (1, 0)  # the first version of SPIR-V in which Vulkan has it, if that is later


_TYPES = {
    "int8": Feature("8-bit integers"),
    "int16": Feature("16-bit integers"),
    "int64": Feature("64-bit integers", 0.7),
    "float": Feature("32-bit floats", 0.85),
    "fp16": Feature("16-bit floats", 0.3),
    "fp64": Feature("64-bit floats", 0.5),
    "bit-int": Feature("`_BitInt` of 2 to 48 bits", 0.08, "c"),
    "vectors": Feature("vectors of 2 and 4", 0.75),
    "vec3": Feature("vectors of 3", 0.5),
    "wide-vectors": Feature("vectors of 8 and 16", 0.3, "ck"),
    "matrices": Feature("matrices and their products", 0.5, "v"),
    "structs": Feature("structs, also nested", 0.7),
    "arrays": Feature("arrays, with fixed and computed indices", 0.7),
    "long-arrays": Feature("arrays of 8 to 48, filled and summed in loops that can be vectorised", 0.3),
    "packed-structs": Feature("packed structs", 0.45, "ck"),
    "unions": Feature("unions, read through another member than was written", 0.3, "ck"),
}
_OPERATIONS = {
    "arithmetic": Feature("wrapping integer arithmetic", 0.95),
    "no-wrap": Feature("signed arithmetic in C; NoSignedWrap and NoUnsignedWrap"),
    "division": Feature("integer division, remainder and modulo", 0.8),
    "bitwise": Feature("and, or, xor, not, bit count", 0.8),
    "shifts": Feature("shifts", 0.8),
    "mixed-width-shifts": Feature("shifts by an amount of another width", 0.25, "kv"),
    "bit-fields": Feature("bit field insert, extract and reverse", 0.4, "kv"),
    "extended-arithmetic": Feature("carry, borrow and double-width products", 0.4, "kv"),
    "comparisons": Feature("integer comparisons as values", 0.9),
    "logic": Feature("operations on truth values, and selection", 0.8),
    "any-all": Feature("`any` and `all`", 0.5),
    "select-whole": Feature("a vector or struct selected by one condition", 0.5, spirv=(1, 4)),
    "copies": Feature("OpCopyObject", 0.4, "kv"),
    "copy-logical": Feature("OpCopyLogical", 0.4, "kv", (1, 4)),
    "integer-builtins": Feature("the integer functions"),
    "ctz": Feature("`ctz`", 0.5, "ck", opencl_c=(2, 0)),
    "shuffles": Feature("`shuffle` and `shuffle2`", 0.3, "ck"),
    "swizzles": Feature("swizzles, read and written", 0.7),
    "vector-constituents": Feature("vectors put together from shorter vectors", 0.3),
    "dynamic-components": Feature("vector components at computed positions", 0.5, "kv"),
    "conversions": Feature("casts between scalars", 0.85),
    "convert-builtins": Feature("`convert_` functions and conversions of vectors", 0.7),
    "saturation": Feature("saturating conversions", 0.5, "ck"),
    "rounding-modes": Feature("conversions with a rounding mode", 0.5, "ck"),
    "bitcasts": Feature("`as_` functions and OpBitcast"),
    "reshaping-bitcasts": Feature("bitcasts that change the number of components", 0.4, "kv"),
    "float-arithmetic": Feature("float arithmetic", 0.85),
    "float-comparisons": Feature("ordered and unordered comparisons", 0.8),
    "float-remainders": Feature("OpFRem and OpFMod", 0.5, "kv"),
    "relational-builtins": Feature("`isnan`, `signbit` and the other relational functions"),
    "less-or-greater": Feature("OpLessOrGreater", 0.3, "k", until=(1, 5)),
    "quantize": Feature("OpQuantizeToF16", 0.4, "v"),
    "packing": Feature("the pack and unpack instructions", 0.4, "v"),
    "exact-maths": Feature("rounding, `fma`, `fmod` and other maths without error"),
    "maths": Feature("maths with an error bound", 0.5),
    "maths-with-pointers": Feature("`frexp`, `modf` and others with a second result", 0.3),
    "reduced-precision": Feature("`half_` and `native_` functions", 0.25, "ck"),
    "common-builtins": Feature("`clamp`, `mix`, `step` and the other common functions", 0.5),
    "geometric": Feature("`dot`, `length` and the other geometric functions", 0.4),
    "idioms": Feature("what optimisers rewrite: rotates, overflow checks, min, max, abs, class tests", 0.75),
    "constant-chains": Feature("chains of operations with constants, for reassociation", 0.7),
    "constant-folding": Feature("one computation fed by buffers, constants and specialization constants"),
    "unguarded": Feature("division and signed arithmetic without guards, on inputs that keep them defined", 0.2),
}
_MEMORY = {
    "memory-variables": Feature("variables in memory, beside those in SSA form", 0.8),
    "volatile": Feature("volatile variables", 0.25),
    "null-constants": Feature("OpConstantNull and zero initialisers", 0.5),
    "undef": Feature("composites built up from OpUndef", 0.4, "kv"),
    "spec-constants": Feature("specialization constants", 0.4, "kv"),
    "spec-values": Feature("specialization constants that the launch sets", 0.4, "kv"),
    "spec-initialisers": Feature("global variables initialised by specialization constants alone", 0.15, "kv"),
    "constant-tables": Feature("program-scope constants"),
    "program-scope-variables": Feature("program-scope variables; in Vulkan, Private ones", 0.4, opencl_c=(2, 0)),
    "pointer-initialisers": Feature("program-scope pointers initialised with an address", 0.15, "ck"),
    "pointer-parameters": Feature("pointers passed to functions"),
    "pointers": Feature("pointers as values", 0.7, "ck"),
    "pointer-in-variable": Feature("pointers kept in memory, in structs, and behind other pointers", 0.5, "ck"),
    "pointer-tables": Feature("arrays of pointers, in up to three dimensions and partly null", 0.3, "ck"),
    "pointer-arithmetic": Feature("stepping a pointer through an array", 0.5, "ck"),
    "pointer-casts": Feature("an object reached as bytes, with the other sign, or by component", 0.4, "ck"),
    "pointer-integers": Feature("pointers converted to integers and back", 0.25, "ck"),
    "pointer-comparisons": Feature("pointer equality and difference", 0.5, "ck", (1, 4)),
    "generic-pointers": Feature("the generic address space", 0.4, "ck", opencl_c=(2, 0)),
    "copy-memory": Feature("OpCopyMemory and OpCopyMemorySized", 0.5, "kv"),
    "vload-vstore": Feature("`vload` and `vstore`", 0.4, "ck"),
    "half-storage": Feature("`vload_half`, `vstore_half` and their kin", 0.3, "ck"),
    "struct-inputs": Feature("structs read from a buffer", 0.4),
    "value-arguments": Feature("arguments passed by value", 0.3, "ck"),
    "constant-arguments": Feature("buffers in constant memory", 0.3, "ck"),
    "local-arguments": Feature("local memory that the launch allocates", 0.4, "ck"),
    "array-length": Feature("OpArrayLength", 0.3, "v"),
}
_CONTROL = {
    "if": Feature("`if` and `else`", 0.85),
    "conditionals": Feature("`?:`, `&&` and `||` that evaluate one side"),
    "constant-branches": Feature("constant conditions and selectors", 0.4),
    "loops": Feature("`for`, `while` and `do`", 0.75),
    "loop-pragmas": Feature("`#pragma unroll` and loop controls", 0.25),
    "dead-loops": Feature("endless loops that are never entered", 0.1),
    "switch": Feature("`switch`"),
    "fall-through": Feature("cases that run on into the next"),
    "wide-switch": Feature("switches on 8, 16 and 64 bits", 0.5),
    "unreachable": Feature("OpUnreachable in a default that cannot be taken", 0.3, "kv"),
    "jumps": Feature("`break` and `continue`", 0.7),
    "early-return": Feature("returns from inside loops and branches", 0.5),
    "goto": Feature("`goto`, forwards and backwards", 0.3, "ck"),
    "irreducible": Feature("loops with two entries", 0.4, "k"),
    "calls": Feature("functions"),
    "imports": Feature("a call, never made, of a function without a body; not for drivers", 0.2, "k"),
    "inline-hints": Feature("functions that must or must not be inlined", 0.5),
}
_PARALLEL = {
    "dimensions": Feature("launches of two and three dimensions", 0.3),
    "offsets": Feature("a global offset", 0.2, "ck"),
    "work-item-functions": Feature("ids and sizes", 0.4),
    "linear-ids": Feature("linear ids and the enqueued size", 0.3, opencl_c=(2, 0)),
    "barriers": Feature("values passed between work-items through local or global memory", 0.4),
    "barriers-in-control-flow": Feature("barriers in uniform loops and branches"),
    "barriers-in-varying-loops": Feature("a barrier in the first rounds of a loop whose length varies", 0.3, "ck"),
    "fences": Feature("memory fences", 0.2),
    "atomics": Feature("atomics: commutative on a shared cell, and any on a work-item's own", 0.4),
    "atomic-orders": Feature("atomics with a memory order, loads and stores", 0.4, opencl_c=(2, 0)),
    "work-group-functions": Feature("work-group reductions, scans, votes and broadcasts", 0.3, "ck", opencl_c=(2, 0)),
    "subgroups": Feature(
        "subgroup operations whose result no subgroup size changes", 0.15, "ckv", opencl_c=(2, 0), vulkan=(1, 3)
    ),
}
# The printers read these.
STYLES = {
    "structured": Feature("merge instructions in OpenCL modules", 0.5, "k"),
    "tests-in-headers": Feature("a loop's test in its header block", 0.5, "kv"),
    "branch-weights": Feature("branch weights", 0.1, "kv"),
    "initialisers": Feature("initialisers on function variables", 0.6, "kv"),
    "spec-constant-ops": Feature("OpSpecConstantOp", 0.6, "kv"),
    "in-bounds": Feature("the InBounds access chains", 0.5, "kv"),
    "element-chains": Feature("OpPtrAccessChain into composites", 0.3, "k"),
    "single-steps": Feature("one index an access chain or extraction", 0.3, "kv"),
    "component-pointers": Feature("pointers to vector components", 0.4, "kv"),
    "aligned": Feature("Aligned memory operands", 0.4, "k"),
    "lifetimes": Feature("OpLifetimeStart and OpLifetimeStop", 0.15, "k"),
    "nops": Feature("OpNop", 0.05, "kv"),
    "debug-info": Feature("names, source and line instructions", 0.2, "kv"),
    "restrict": Feature("buffers declared not to alias", 0.3),
    "argument-decorations": Feature("constness, alignment and other decorations on buffers", 0.3),
    "decoration-groups": Feature("decoration groups", 0.1, "kv", until=(1, 4)),
    "required-size": Feature("a required work-group size", 0.25, "ck"),
    "size-by-id": Feature("the work-group size as LocalSizeId", 0.15, "kv", (1, 2), vulkan=(1, 6)),
    "size-constant": Feature("the work-group size as a WorkgroupSize constant", 0.3, "v", until=(1, 5)),
    "builtin-like-names": Feature("functions whose names start as those of built-ins do", 0.2, "c"),
}
FEATURES: dict[str, Feature] = _TYPES | _OPERATIONS | _MEMORY | _CONTROL | _PARALLEL | STYLES


@dataclass(frozen=True)
class Profile:
    """What a route can take. The default is everything."""

    without: frozenset[str] = frozenset()  # features, such as "fp16", "fp64", "subgroups", "generic-pointers"
    weights: Mapping[str, float] = field(default_factory=dict)  # scale the chance of a feature
    c_versions: tuple[Version, ...] = ((1, 2), (2, 0), (3, 0))
    spirv_versions: tuple[Version, ...] = SPIRV_VERSIONS
    address_bits: tuple[int, ...] = (64, 64, 64, 32)  # one is picked
    max_work_group_size: int = 64
    linked: bool = True  # some stage has to resolve every function
    rarer: Mapping[str, float] = field(default_factory=dict)  # the chance that a case may have an ingredient

    def __post_init__(self) -> None:
        check_names([*self.without, *self.weights])


def check_names(names: Collection[str]) -> None:
    if unknown := sorted(set(names) - FEATURES.keys()):
        raise InputError(
            f"there is no feature called {unknown[0][:60]!r}; `spvfuzz generate --list-features` names them"
        )


def _fits(feature: Feature, dialect: Dialect, version: Version) -> bool:
    if LETTERS[dialect] not in feature.dialects:
        return False
    if dialect is Dialect.OPENCL_C:
        return version >= feature.opencl_c
    return max(feature.spirv, feature.vulkan if dialect is Dialect.VULKAN else (1, 0)) <= version <= feature.until


def choose(
    choices: Choices, dialect: Dialect, profile: Profile, wanted: Collection[str] | None
) -> tuple[Target, frozenset[str]]:
    """A target, and either a random set of features or as many of the wanted ones as a target can have."""
    in_c = dialect is Dialect.OPENCL_C
    versions = [v for v in profile.c_versions if v >= (1, 2)] if in_c else list(profile.spirv_versions)
    if not versions:
        raise InputError(f"the profile allows no version of {dialect}")

    without = profile.without | {"imports"} if profile.linked else profile.without

    def allowed(version: Version) -> list[str]:
        names = (name for name in FEATURES if name not in without and (wanted is None or name in wanted))
        return [name for name in names if _fits(FEATURES[name], dialect, version)]

    if wanted is not None:
        check_names(wanted)
        most = max(len(allowed(version)) for version in versions)
        versions = [version for version in versions if len(allowed(version)) == most]
    version = choices.pick(versions)
    features = frozenset(
        name
        for name in allowed(version)
        if wanted is not None or choices.chance(FEATURES[name].chance * profile.weights.get(name, 1))
    )
    styles = features & STYLES.keys()
    bits = 64 if dialect is Dialect.VULKAN else choices.pick(profile.address_bits)
    target = Target(dialect, _TWIN_VERSION if in_c else version, bits, version if in_c else (1, 2), frozenset(styles))
    return target, features
