"""What a production can see and add to: the case, the body, and the block that is being written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spvfuzz.generate.choices import Choices
from spvfuzz.generate.menu import Lottery, Menu, combined, traits
from spvfuzz.generate.samples import Samples
from spvfuzz.kernel.operations.row import Range
from spvfuzz.kernel.tree import (
    Const,
    Declare,
    Dialect,
    Expr,
    Function,
    Global,
    Grid,
    Role,
    Slot,
    Spec,
    Stmt,
    Target,
    Var,
)
from spvfuzz.kernel.types import BOOL, INT, UINT, Array, Num, Pointer, Space, Struct, Type, from_bits, size

_PREFIXES = {Array: "a", Struct: "s", Pointer: "p"}
_RISKS = 2  # each unguarded operation costs some work-items their inputs
_PATIENCE = 60  # statements of a body that may be taken back; some ingredients cannot be done without
_LOCAL_MEMORY = 16 << 10  # bytes: what Vulkan promises


@dataclass
class Scope:
    """The function or body being written, and the place reached in it. `Context.changed` alters it for a while."""

    in_kernel: bool  # rather than in a function, which has no slots
    stmts: list[Stmt] = field(default_factory=list)
    variables: list[Var] = field(default_factory=list)
    prologue: list[Stmt] = field(default_factory=list)  # declarations that go before everything else
    everywhere: list[Var | Slot] = field(default_factory=list)  # what the prologue or the program declares
    depth: int = 0  # of blocks
    loops: int = 0  # and other cycles that enclose this place
    calls: int = 0  # how deep in the call graph
    uniform: bool = False  # every work-item of a group gets here together
    inputs_only: bool = False  # expressions use no variables and declare none
    exits: tuple[Stmt, ...] = ()  # the jumps that may be taken from here
    result: Type | None = None  # what a return must give, if one is allowed
    digest: Var | None = None  # in a function, takes in the values that nothing else reads


class Mark(NamedTuple):
    """All that a production may change, as it was. To its lists it only adds."""

    lengths: list[tuple[list[Any], int]]
    sets: list[tuple[set[str], set[str]]]
    allowances: tuple[int, ...]


class Context:
    def __init__(
        self, choices: Choices, target: Target, features: frozenset[str], grid: Grid, productions: Lottery[Any]
    ) -> None:
        self.productions = productions
        self.choices = choices
        self.features = features
        self.grid = grid
        self.in_c = target.dialect is Dialect.OPENCL_C
        self.vulkan = target.dialect is Dialect.VULKAN
        self.target = target
        self.menu = Menu(target.dialect, features)
        self.samples = Samples(choices, grid.items, tame=self.vulkan)
        self.definitions: list[Function | Global] = []
        self.inputs: dict[str, bytes] = {}
        self.unread: set[str] = set()  # variables whose latest value nothing has used
        self.fixed: set[str] = set()  # variables that must not be assigned
        self.anchors: set[str] = set()  # private variables that live as long as any pointer can
        self.pointed_at: set[str] = set()  # anchors whose address has been taken
        self.avoided: set[str] = set()  # ingredients
        self.risks = _RISKS if "unguarded" in features else 0
        self.local_memory = _LOCAL_MEMORY
        self.value_arguments = 4
        self.constant_slots = 4  # OpenCL promises 8 such arguments, of 64 KiB
        self._names = 0
        self.begin_body()

    def begin_body(self) -> None:
        """A body keeps mostly to a few types, so that its results feed one another."""
        choices, menu = self.choices, self.menu
        self.scope = Scope(in_kernel=True, uniform=True)
        self.budget, self.patience = 0, _PATIENCE  # the first counts the productions that are left
        self.structs: list[Struct] = []
        self.functions: list[Function] = []
        plain = [type for type in menu.scalars if not type.is_bit_int]
        floats = [type for type in plain if type.kind == "f"]
        scalars = [choices.pick((UINT, INT)), *choices.sample(plain, 2), *choices.sample(floats, choices.below(2))]
        counts = [1, 1, *choices.sample(menu.counts[1:], choices.between(0, 2))]
        self.storable = [scalar.times(count) for scalar in scalars for count in counts]
        self.palette = self.storable + choices.sample([type for type in menu.scalars if type.is_bit_int], 2)
        self.preferred = combined(self.palette)

    def allows(self, type: Type) -> bool:
        return not traits(type) & ~self.menu.traits

    def maybe(self, feature: str, probability: float = 0.5) -> bool:
        return feature in self.features and self.choices.chance(probability)

    @contextmanager
    def changed(self, **fields: Any) -> Iterator[None]:
        state = vars(self.scope)
        before = {name: state[name] for name in fields}
        state.update(fields)
        yield
        state.update(before)

    def mark(self) -> Mark:
        scope = self.scope
        lists: list[list[Any]] = [scope.stmts, scope.prologue, scope.variables, scope.everywhere]
        lists += self.definitions, self.structs, self.functions
        return Mark(
            [(each, len(each)) for each in lists],
            [(each, each.copy()) for each in (self.unread, self.fixed, self.anchors, self.pointed_at)],
            (self.budget, self.risks, self.local_memory, self.value_arguments, self.constant_slots),
        )

    def written_since(self, mark: Mark) -> list[Stmt]:
        return [stmt for stmts, length in mark.lengths[:2] for stmt in stmts[length:]]

    def take_back(self, mark: Mark) -> None:
        for each, length in mark.lengths:
            del each[length:]
        for names, before in mark.sets:
            names.clear()
            names.update(before)
        self.budget, self.risks, self.local_memory, self.value_arguments, self.constant_slots = mark.allowances

    def name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def add(self, *stmts: Stmt) -> None:
        self.scope.stmts += stmts

    def hidden(self, value: Expr, space: Space = Space.REGISTER, volatile: bool = False) -> Var:
        """Declare a variable that only the caller knows of."""
        type = value.type
        prefix = "v" if isinstance(type, Num) else _PREFIXES.get(type.__class__, "m")
        var = Var(type, self.name(prefix), space, volatile)
        self.scope.stmts.append(Declare(var, value))
        return var

    def declare(self, value: Expr, space: Space = Space.REGISTER, volatile: bool = False) -> Var:
        var = self.hidden(value, space, volatile)
        self.scope.variables.append(var)
        self.unread.add(var.name)
        if space is Space.PRIVATE and not volatile and not self.scope.depth:
            self.anchors.add(var.name)
        return var

    def named(self, value: Expr) -> Expr:
        """The value in a form that is cheap to mention twice."""
        return value if self.scope.inputs_only or isinstance(value, Var | Const | Spec) else self.hidden(value)

    def define(self, type: Type, space: Space, value: Expr | None) -> Var:
        var = Var(type, self.name(f"{space}_"), space)
        self.definitions.append(Global(var, value))
        return var

    def slot(self, type: Type, role: Role, data: np.ndarray | None, shared: bool = False) -> Slot:
        slot = Slot(type, self.name("arg" if role == "value" else role), role, shared)
        if data is not None:
            self.inputs[slot.name] = data.tobytes()
        return slot

    def input(self, type: Num, within: Range | None = None, shared: bool = False) -> Slot:
        assert type != BOOL
        data = self.samples.column(type.scalar, size(type) * 8 // type.bits, within, shared)
        by_value = shared and "value-arguments" in self.features and self.value_arguments > 0 and type.bits != 16
        self.value_arguments -= by_value
        return self.slot(type, "value" if by_value else "in", data, shared)

    def spec(self, default: Const, value: Const) -> Spec:
        """A specialization constant, which the launch may set to the other value."""
        self._names += 1
        is_set = self.maybe("spec-values") and (default.type.kind != "f" or _is_finite(value))
        return Spec(default.type, self._names, default.bits[0], value.bits[0] if is_set else None)


def _is_finite(value: Const) -> bool:
    return bool(np.isfinite(from_bits(value.type, value.bits[0])))
