"""What a row of the operation table says: types, opcodes, C spelling, and what keeps the operation defined."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from spvfuzz.kernel.tree import Dialect, Expr
from spvfuzz.kernel.types import BOOL, UINT, VOID, Kind, Num, Pointer, Space, Struct, Type, c_name
from spvfuzz.spirv import opencl_c

COUNTS = (1, 2, 3, 4, 8, 16)
VECTORS = COUNTS[1:]
BIT_INT_WIDTHS = (2, 4, 7, 13, 24, 33, 48)
C_KINDS = {"s": opencl_c.Kind.SIGNED, "u": opencl_c.Kind.UNSIGNED, "f": opencl_c.Kind.FLOAT}
LETTERS = {Dialect.OPENCL_C: "c", Dialect.KERNEL: "k", Dialect.VULKAN: "v"}


class Range(NamedTuple):
    """The values that each component of an operand may have. A range of floats holds no NaN."""

    low: float
    high: float
    holes: tuple[float, ...] = ()
    grain: float = 0  # if set, only multiples of this


class Signature(NamedTuple):
    result: Type
    operands: tuple[Type, ...]


Domain = Callable[[Num, Signature], Range]  # from the operand's type and the whole signature


def between(low: float, high: float, holes: tuple[float, ...] = (), grain: float = 0) -> Domain:
    return lambda type, signature: Range(low, high, holes, grain)


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    feature: str
    signatures: Callable[[], Iterable[Signature]] | None  # None if only a production of its own can use it
    opcode: str  # core or extended; `s=... u=...` if it depends on the kind of the first operand
    c: str = ""  # a format: the operands by position, the result type as {T}, and {mode}
    dialects: str = "ckv"  # OpenCL C, Kernel, Vulkan
    domains: tuple[Domain | None, ...] = ()  # by operand
    exact: bool = True  # otherwise the result may only be written to an output
    effect: bool = False
    risky: bool = False  # most values are inside the domains, and the reference notices the others
    wraps: bool = False  # C must compute it in an unsigned type
    decoration: str = ""
    modes: tuple[str, ...] = ("",)
    form: str = "plain"  # how the SPIR-V printer lays the instruction out
    meaning: Callable[[Any], Expr] | None = None  # for C that no one instruction stands for: the same as a tree
    needs: tuple[str, ...] = ()  # other features that must be on
    weight: float = 1

    def opcode_for(self, kind: Kind) -> str:
        if "=" not in self.opcode:
            return self.opcode
        return next(choice[2:] for choice in self.opcode.split() if choice[0] == kind)


def numbers(kinds: str, bits: Iterable[int] = (8, 16, 32, 64), counts: Iterable[int] = COUNTS) -> list[Num]:
    """Every type of these kinds, widths and lengths that there is."""
    every: tuple[Kind, ...] = ("b", "s", "u", "f")
    found = (
        BOOL if kind == "b" and count == 1 else Num(kind, width, count)
        for kind in every
        for width in bits
        for count in counts
        if kind in kinds and (kind != "f" or width > 8)
    )
    return list(dict.fromkeys(found))


def bit_ints(kinds: str = "su") -> list[Num]:
    return numbers(kinds, BIT_INT_WIDTHS, (1,))


_RELATIVES: dict[str, Callable[[Num], Type]] = {
    "T": lambda type: type,
    "S": lambda type: type.scalar,
    "B": lambda type: type.mask,
    "U": lambda type: type.as_kind("u"),
    "J": lambda type: type.as_kind("s"),
    "I": lambda type: Num("s", 32, type.count),
    "W": lambda type: Num(type.kind, 2 * type.bits, type.count),
    "2": lambda type: Struct(f"pair_{c_name(type)}", (type, type)),
    "E": lambda type: Struct(f"split_{c_name(type)}", (type, Num("s", 32, type.count))),
    "p": lambda type: Pointer(type, Space.PRIVATE),
    "q": lambda type: Pointer(Num("s", 32, type.count), Space.PRIVATE),
    "b": lambda type: BOOL,
    "n": lambda type: UINT,
    "-": lambda type: VOID,
}


def over(shape: str, types: Iterable[Num]) -> Callable[[], list[Signature]]:
    """The signatures of a shape such as `B:TT` (result, then operands), with each of the types as T."""
    result, operands = shape.split(":")
    return lambda: [
        Signature(_RELATIVES[result](type), tuple(_RELATIVES[letter](type) for letter in operands)) for type in types
    ]


def listed(result: Type, *operands: Type) -> Callable[[], list[Signature]]:
    return lambda: [Signature(result, operands)]


def opcodes_of(builtin: opencl_c.Builtin) -> str:
    return " ".join(f"{kind}={opcode}" for kind, opcode in zip("suf", builtin, strict=True) if opcode)


def call(name: str, arity: int) -> str:
    return f"{name}({', '.join(f'{{{position}}}' for position in range(arity))})"


def builtin(name: str, feature: str, shape: str, types: Iterable[Num], label: str = "", **more: Any) -> Operation:
    """The row of an OpenCL C function, whose instruction comes from the table that the LLVM reader uses too."""
    opcodes = opcodes_of(opencl_c.FUNCTIONS.get(name) or opencl_c.RELATIONS[name])
    more.setdefault("dialects", "ck")
    return Operation(label or name, feature, over(shape, types), opcodes, call(name, len(shape) - 2), **more)


def glsl(name: str, feature: str, shape: str, types: Iterable[Num], **more: Any) -> Operation:
    """The row of a GLSL.std.450 instruction."""
    return Operation(name, feature, over(shape, types), name, dialects="v", **more)
