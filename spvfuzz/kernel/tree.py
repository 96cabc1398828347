"""The kernel tree: typed, immutable, and printed as OpenCL C, SPIR-V Kernel or Vulkan GLCompute.

Operations mean what their SPIR-V instruction means, with no implicit conversion. An edit must keep these rules, which
`check.check` tests:

1. An expression is replaced only by one of the same type.
2. A variable is used after its `Declare` and inside the block that holds it, and every mention is an equal `Var`. Names
   are unique in a function.
3. The target of an `Assign` and the operand of `Address` are places: a `Var`, `Slot` or `Deref`, or a `Member`, `Index`
   or `Swizzle` of a place. A register has no address, and its arrays are reached by `Member` only.
4. Expressions have no effects, so their order of evaluation cannot matter. The exceptions, a `Call` and an `Op` whose
   row has `effect`, stand only as the whole value of a `Declare` or a `Do`.
5. `Break`, `Continue` and `Goto` stand inside what they leave. A function with a result ends in `Return`.
6. `Slot`s and local variables are used in the bodies only, not in functions. The value of a `Global` is constant.

Whether the kernel is still defined and ends is for the reference to say, with one exception that it cannot see: do not
move a `Declare` into an inner block if its address is taken.

Everything else follows from what the bodies use: functions, globals, types, buffers and inputs that nothing mentions
are not printed. So dropping a body is `replace(kernel, bodies=...)`.
"""

from collections.abc import Mapping
from enum import StrEnum
from math import prod
from typing import Literal

import msgspec

from spvfuzz.kernel.types import Num, Space, Type, parts, to_bits

Role = Literal["in", "out", "approx", "value", "constant", "local"]


class MalformedError(ValueError):
    """The tree breaks one of the rules above, or cannot be written in its dialect."""


class Node(msgspec.Struct, frozen=True):
    pass


class Expr(Node, frozen=True):
    type: Type


class Const(Expr, frozen=True):
    type: Num
    bits: tuple[int, ...]  # the bit pattern of each component


class Zero(Expr, frozen=True):
    """The null constant of any type."""


class Spec(Expr, frozen=True):
    """A scalar specialization constant."""

    type: Num
    id: int
    default: int  # bit patterns
    value: int | None = None  # what the launch sets it to


class Var(Expr, frozen=True):
    name: str
    space: Space = Space.REGISTER
    volatile: bool = False


class Slot(Expr, frozen=True):
    """A place in the kernel's arguments. `layout.Layout` says in which argument, and where.

    `in` is read only; `out` is written and compared; `approx` is like `out` for inexact results, which are kept apart
    so that their tolerance loosens nothing else; `value` is a shared input that is passed by value; `constant` is an
    input in constant memory; `local` is a work-group's scratch space.
    """

    name: str
    role: Role
    shared: bool = False  # one for the launch, instead of one a work-item

    @property
    def space(self) -> Space:
        return Space(self.role) if self.role in ("constant", "local") else Space.GLOBAL


class Op(Expr, frozen=True):
    name: str  # of a row in `operations.OPERATIONS`
    args: tuple[Expr, ...]
    mode: str = ""  # a variant that the row knows: rounding and saturation, memory order, kind of scan


class Compose(Expr, frozen=True):
    """A vector, matrix, array or struct from its parts. A vector's parts may be vectors; a union has its first only."""

    parts: tuple[Expr, ...]
    stepwise: bool = False  # in SPIR-V, insert the parts one by one into an undefined value


class Member(Expr, frozen=True):
    """A member, element, column or component at a fixed position."""

    base: Expr
    position: int


class Index(Expr, frozen=True):
    """An element of an array (in SPIR-V, also a component of a vector) at a computed position."""

    base: Expr
    index: Expr


class Swizzle(Expr, frozen=True):
    """Two or more components of a vector. In SPIR-V they may run on into a second vector."""

    base: Expr
    positions: tuple[int, ...]
    second: Expr | None = None


class Deref(Expr, frozen=True):
    pointer: Expr


class Address(Expr, frozen=True):
    place: Expr


class Conditional(Expr, frozen=True):
    """`test ? then : otherwise`, which evaluates one side only."""

    test: Expr
    then: Expr
    otherwise: Expr


class Call(Expr, frozen=True):
    function: str
    args: tuple[Expr, ...]


class Stmt(Node, frozen=True):
    pass


class Block(Stmt, frozen=True):
    stmts: tuple[Stmt, ...] = ()


class Declare(Stmt, frozen=True):
    var: Var
    value: Expr


class Assign(Stmt, frozen=True):
    place: Expr
    value: Expr
    copy: Literal["", "memory", "sized"] = ""  # in SPIR-V, use OpCopyMemory(Sized) if both sides are in memory


class Do(Stmt, frozen=True):
    value: Expr


class If(Stmt, frozen=True):
    test: Expr
    then: Block
    otherwise: Block = Block()
    hint: Literal["", "Flatten", "DontFlatten"] = ""


class Loop(Stmt, frozen=True):
    """`for (start; test; step) body`, or with `test_last`, a loop whose first round is not tested."""

    start: Declare | None
    test: Expr | None
    step: Assign | None
    body: Block
    test_last: bool = False
    unroll: int | None = None  # 0 asks to unroll fully, 1 not at all, and more by that factor


class Arm(Node, frozen=True):
    """One case of a switch. As in C, it runs on into the next unless it ends in a jump."""

    values: tuple[int, ...]  # bit patterns; none for the default
    body: Block


class Switch(Stmt, frozen=True):
    selector: Expr
    arms: tuple[Arm, ...]


class Labelled(Node, frozen=True):
    label: str
    body: Block


class Graph(Stmt, frozen=True):
    """Blocks that run in order, and that a `Goto` anywhere inside them can jump to. Vulkan has none."""

    blocks: tuple[Labelled, ...]


class Goto(Stmt, frozen=True):
    label: str


class Break(Stmt, frozen=True):
    pass


class Continue(Stmt, frozen=True):
    pass


class Return(Stmt, frozen=True):
    value: Expr | None = None


class Unreachable(Stmt, frozen=True):
    pass


class Function(Node, frozen=True):
    name: str
    result: Type
    params: tuple[Var, ...]
    body: Block
    hint: Literal["", "Inline", "DontInline"] = ""


class Global(Node, frozen=True):
    """A variable outside the functions: constant, global, static, or local (which has no value)."""

    var: Var
    value: Expr | None

    @property
    def name(self) -> str:
        return self.var.name


class Dialect(StrEnum):
    OPENCL_C = "opencl-c"
    KERNEL = "spirv-kernel"
    VULKAN = "spirv-vulkan"


class Target(msgspec.Struct, frozen=True):
    """What the kernel is written for. The styles change how it is spelled, never what it computes."""

    dialect: Dialect
    spirv: tuple[int, int] = (1, 0)
    address_bits: int = 64
    opencl_c: tuple[int, int] = (1, 2)
    styles: frozenset[str] = frozenset()


class Grid(msgspec.Struct, frozen=True):
    """The launch. Work-items are numbered with the first dimension running fastest, and the offset left out."""

    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    offset: tuple[int, ...] | None = None

    @property
    def items(self) -> int:
        return prod(self.global_size)


class Kernel(Node, frozen=True):
    target: Target
    grid: Grid
    definitions: tuple[Function | Global, ...]  # each after those it uses
    bodies: tuple[Block, ...]  # independent of one another; they run in order
    inputs: Mapping[str, bytes]  # what each slot holds at first, work-item after work-item; zeros if it is absent


def const(type: Num, number: float) -> Const:
    """The constant with this number in every component."""
    return Const(type, (to_bits(type, number),) * type.count)


def root(place: Expr) -> Expr:
    """What a chain of members, indices and swizzles starts from."""
    while isinstance(place, Member | Index | Swizzle):
        place = place.base
    return place


def in_memory(node: Expr) -> bool:
    """Whether this is a place that has an address."""
    while isinstance(node, Member | Index):
        node = node.base
    if isinstance(node, Var):
        return node.space is not Space.REGISTER
    return isinstance(node, Deref) or (isinstance(node, Slot) and node.role != "value")


def is_constant(node: Expr) -> bool:
    """Whether SPIR-V can declare this as a constant, as it stands."""
    if isinstance(node, Compose):
        flat = not isinstance(node.type, Num) or len(node.parts) == len(parts(node.type))
        return flat and not node.stepwise and all(map(is_constant, node.parts))
    return isinstance(node, Const | Zero | Spec)
