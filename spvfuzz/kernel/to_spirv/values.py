"""Prints what reads and writes places: variables, slots, and the parts of composites."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.to_spirv.declarations import Declarations
from spvfuzz.kernel.tree import (
    Compose,
    Const,
    Deref,
    Expr,
    Index,
    Member,
    Slot,
    Swizzle,
    Var,
    in_memory,
    is_constant,
    root,
)
from spvfuzz.kernel.types import UINT, Array, Num, Pointer, Space, Struct, Type, alignment, parts
from spvfuzz.spirv import folding
from spvfuzz.spirv.module import Id


class Reference(NamedTuple):
    pointer: Id
    space: Space
    packed: bool = False  # so that it may be misaligned
    volatile: bool = False


class Values(Declarations, ABC):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.kernel.target)
        self.layout = layout
        self.registers: dict[str, Id] = {}
        self.variables: dict[str, Id] = {}
        self.arguments: list[Id] = []
        self.views: dict[tuple[int, Type], Id] = {}
        self.built_ins: dict[str, Id] = {}
        self.at_module_scope = False
        foldable = folding.ANYWHERE + folding.ON_NUMBERS * (not self.vulkan)
        self._foldable = {f"Op{name}" for name in foldable if "spec-constant-ops" in self.styles}
        self._chain = "OpInBoundsAccessChain" if "in-bounds" in self.styles else "OpAccessChain"
        self._step = "OpInBoundsPtrAccessChain" if "in-bounds" in self.styles else "OpPtrAccessChain"

    @abstractmethod
    def value(self, node: Expr) -> Id:
        """Print an expression."""

    def emit(self, op: str, type: Type, *args: Any) -> Id:
        """Print an instruction, as a specialization constant if it must be one, or can be and the style asks for it."""
        if self.at_module_scope or (op in self._foldable and self._is_special(args)):
            result = self.out.shared("OpSpecConstantOp", self.type(type), op[2:], *args)
            self.constants[result] = True
            return result
        return self.out.value(op, self.type(type), *args)

    def _is_special(self, args: tuple[Any, ...]) -> bool:
        kinds = [self.constants.get(arg) for arg in args if type(arg) is Id]
        return True in kinds and None not in kinds

    def reference(self, place: Expr) -> Reference:
        """The address of a place in memory."""
        if isinstance(place, Var):
            return Reference(self.variables[place.name], place.space, volatile=place.volatile)
        if isinstance(place, Deref):
            assert isinstance(place.pointer.type, Pointer)
            return Reference(self.value(place.pointer), place.pointer.type.space)
        if isinstance(place, Slot):
            return self._in_buffer(place, place.type, self.layout.position(place))
        assert isinstance(place, Member | Index)
        steps = [place]
        while "single-steps" not in self.styles and _is_plain_step(steps[0]) and _is_plain_step(steps[0].base):
            steps.insert(0, steps[0].base)  # type: ignore[arg-type]
        base = steps[0].base
        if isinstance(base, Slot) and isinstance(base.type, Array):
            return self._in_buffer(base, place.type, self.layout.element(base, _index(place)))
        found = self.reference(base)
        type = Pointer(place.type, found.space)
        if isinstance(base.type, Struct) and base.type.union:
            return found._replace(pointer=self.emit("OpBitcast", type, found.pointer))
        indices = [self.value(_index(step)) for step in steps]
        packed = found.packed or any(isinstance(step.base.type, Struct) and step.base.type.packed for step in steps)
        if self.at_module_scope or ("element-chains" in self.styles and not self.vulkan):
            pointer = self.emit(self._step, type, found.pointer, self.word(0), *indices)
        else:
            pointer = self.emit(self._chain, type, found.pointer, *indices)
        return Reference(pointer, found.space, packed, found.volatile)

    def view(self, slot: Slot, element: Type) -> Id:
        """In Vulkan, a variable that sees the slot's buffer as an array of this type. Several share a binding."""
        argument = self.layout.homes[slot.name][0]
        key = argument.index, element
        if key not in self.views:
            self.views[key] = self.binding(argument, element)
        return self.views[key]

    def _in_buffer(self, slot: Slot, type: Type, index: Expr) -> Reference:
        pointer = Pointer(type, slot.space)
        if self.vulkan:
            element = self.emit(self._chain, pointer, self.view(slot, type), self.word(0), self.value(index))
            return Reference(element, Space.GLOBAL)
        argument = self.layout.homes[slot.name][0]
        base = self.arguments[argument.index]
        if type != argument.element:
            base = self.emit("OpBitcast", pointer, base)
        return Reference(self.emit(self._step, pointer, base, self.value(index)), slot.space)

    def access(self, type: Type, *references: Reference) -> tuple[Any, ...]:
        """The memory operands of an access."""
        volatile = any(reference.volatile for reference in references)
        if any(reference.packed for reference in references):
            return ("Volatile|Aligned" if volatile else "Aligned", 1)
        if "aligned" in self.styles and isinstance(type, Num):
            return ("Volatile|Aligned" if volatile else "Aligned", alignment(type))
        return ("Volatile",) if volatile else ()

    def load(self, place: Expr) -> Id:
        type = place.type
        if isinstance(place, Slot) and place.role == "value":
            return self.arguments[self.layout.homes[place.name][0].index]
        if self.vulkan and not isinstance(type, Num) and isinstance(root(place), Slot):
            return self._load_laid_out(place)
        reference = self.reference(place)
        return self.out.value("OpLoad", self.type(type), reference.pointer, *self.access(type, reference))

    def _load_laid_out(self, place: Expr) -> Id:
        """An aggregate in a Vulkan buffer has another type than the same aggregate anywhere else."""
        if self.target.spirv >= (1, 4):
            loaded = self.out.value("OpLoad", self.laid_out(place.type), self.reference(place).pointer)
            return self.emit("OpCopyLogical", place.type, loaded)
        pieces = [self.load(Member(part, place, position)) for position, part in enumerate(parts(place.type))]
        return self.emit("OpCompositeConstruct", place.type, *pieces)

    def store(self, place: Expr, value: Id) -> None:
        if isinstance(place, Swizzle):
            assert isinstance(place.base.type, Num)
            count = place.base.type.count
            picks = [count + place.positions.index(at) if at in place.positions else at for at in range(count)]
            self.store(place.base, self.emit("OpVectorShuffle", place.base.type, self.value(place.base), value, *picks))
        elif self._is_addressed(place):
            reference = self.reference(place)
            self.out.effect("OpStore", reference.pointer, value, *self.access(place.type, reference))
        elif isinstance(place, Member):
            whole = self.value(place.base)
            self.store(place.base, self.emit("OpCompositeInsert", place.base.type, value, whole, place.position))
        elif isinstance(place, Index):
            whole, index = self.value(place.base), self.value(place.index)
            self.store(place.base, self.emit("OpVectorInsertDynamic", place.base.type, whole, value, index))
        else:
            assert isinstance(place, Var)
            self.registers[place.name] = value

    def _is_addressed(self, place: Expr) -> bool:
        """Whether to go through a pointer, rather than extract from or insert into the whole."""
        if isinstance(place, Member | Index) and isinstance(place.base.type, Num):
            return in_memory(place) and "component-pointers" in self.styles
        return in_memory(place)

    def variable(self, node: Var) -> Id:
        return self.registers[node.name] if node.space is Space.REGISTER else self.load(node)

    def member(self, node: Member) -> Id:
        if self._is_addressed(node):
            return self.load(node)
        base, positions = node.base, [node.position]
        while isinstance(base, Member) and not in_memory(base) and "single-steps" not in self.styles:
            positions.insert(0, base.position)
            base = base.base
        return self.emit("OpCompositeExtract", node.type, self.value(base), *positions)

    def index(self, node: Index) -> Id:
        if self._is_addressed(node):
            return self.load(node)
        return self.emit("OpVectorExtractDynamic", node.type, self.value(node.base), self.value(node.index))

    def swizzle(self, node: Swizzle) -> Id:
        first = self.value(node.base)
        second = self.value(node.second) if node.second else first
        return self.emit("OpVectorShuffle", node.type, first, second, *node.positions)

    def compose(self, node: Compose) -> Id:
        values = [self.value(part) for part in node.parts]
        if self.at_module_scope or is_constant(node):
            # The address of a variable is a constant too.
            self.constants.update({value: True for value in values if value not in self.constants})
            return self.composite(node.type, values)
        if not node.stepwise or len(values) != len(parts(node.type)):
            return self.emit("OpCompositeConstruct", node.type, *values)
        whole = self.out.shared("OpUndef", self.type(node.type))
        for position, value in enumerate(values):
            whole = self.emit("OpCompositeInsert", node.type, value, whole, position)
        return whole


def _index(step: Member | Index) -> Expr:
    return step.index if isinstance(step, Index) else Const(UINT, (step.position,))


def _is_plain_step(place: Expr) -> bool:
    """Whether an access chain can take this step. Unions and the elements of slots are reached in other ways."""
    if not isinstance(place, Member | Index):
        return False
    outer = place.base.type
    if isinstance(outer, Struct):
        return not outer.union
    return not (isinstance(place.base, Slot) and isinstance(outer, Array))
