"""Gives every slot its place in the kernel's arguments. Slots of one role and component type share a buffer."""

from dataclasses import dataclass, field
from typing import Literal

from spvfuzz.cases.case import Arg
from spvfuzz.kernel.build import op
from spvfuzz.kernel.tree import Dialect, Expr, Kernel, Op, Slot, Var, const
from spvfuzz.kernel.types import UCHAR, UINT, Array, Num, Pointer, Space, c_name, size
from spvfuzz.kernel.walk import usage

ENTRY_POINT = "test"
ITEM = Var(UINT, "item")  # the work-item's number, which the printers declare before the bodies
_KINDS: dict[str, Literal["value", "local"]] = {"value": "value", "local": "local"}


def linear_id(query: str, sizes: tuple[int, ...], offset: tuple[int, ...] | None = None) -> Expr:
    """The ids that a work-item function gives, as one number."""
    total: Expr | None = None
    for axis in reversed(range(len(sizes))):
        place = Op(UINT, query, (const(UINT, axis),))
        if offset and offset[axis]:
            place = op("sub", place, offset[axis])
        total = place if total is None else op("add", op("mul", total, sizes[axis]), place)
    assert total is not None
    return total


@dataclass
class Argument:
    index: int
    name: str
    element: Num
    role: str  # a slot's, or "shared" for outputs that several work-items write
    space: Space
    size: int = 0  # bytes
    slots: list[Slot] = field(default_factory=list)

    @property
    def type(self) -> Num | Pointer:
        return self.element if self.role == "value" else Pointer(self.element, self.space)

    @property
    def is_unaliased(self) -> bool:
        """Whether no work-item reaches what another writes."""
        return self.role not in ("shared", "local")


class Layout:
    """A slot of type T is element `first + item` of its buffer seen as an array of T; if shared, element `first`."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.slots, self.definitions = usage(kernel)
        self.homes: dict[str, tuple[Argument, int]] = {}
        arguments: dict[str, Argument] = {}
        for slot in self.slots:
            name, element, role = self._buffer_for(slot)
            if name not in arguments:
                arguments[name] = Argument(len(arguments), name, element, role, slot.space)
            argument = arguments[name]
            argument.slots.append(slot)
            width = size(slot.type)
            first = -(-argument.size // width)
            argument.size = (first + self._copies(slot)) * width
            self.homes[slot.name] = argument, first
        self.arguments = list(arguments.values())

    def _copies(self, slot: Slot) -> int:
        return 1 if slot.shared else self.kernel.grid.items

    def _buffer_for(self, slot: Slot) -> tuple[str, Num, str]:
        type = slot.type.element if isinstance(slot.type, Array) else slot.type
        if not isinstance(type, Num):
            return f"{slot.role}_structs", UCHAR, slot.role
        if slot.role == "value":
            return slot.name, type, slot.role
        role = "shared" if slot.shared and slot.role == "out" else slot.role
        element = type.scalar
        # Vulkan devices allow few bindings, so signed numbers travel with the unsigned ones.
        if self.kernel.target.dialect is Dialect.VULKAN and element.kind == "s" and role != "shared":
            element = element.as_kind("u")
        return f"{role}_{c_name(element)}", element, role

    def position(self, slot: Slot, scale: int = 1) -> Expr:
        """The index of this work-item's copy, in units of the slot's type divided by `scale`."""
        first = self.homes[slot.name][1] * scale
        if slot.shared:
            return const(UINT, first)
        item = ITEM if scale == 1 else Op(UINT, "mul", (ITEM, const(UINT, scale)))
        return Op(UINT, "add", (item, const(UINT, first))) if first else item

    def element(self, slot: Slot, index: Expr) -> Expr:
        """The index in its buffer of one element of an array slot."""
        start = self.position(slot, size(slot.type) // size(self.homes[slot.name][0].element))
        zero = const(UINT, 0)
        return index if start == zero else start if index == zero else Op(UINT, "add", (start, index))

    def item_number(self) -> Expr:
        """What `ITEM` is."""
        return linear_id("get_global_id", self.kernel.grid.global_size, self.kernel.grid.offset)

    def args(self) -> dict[int, Arg]:
        """The arguments of the launch, filled with the kernel's inputs."""
        data = [bytearray(argument.size) for argument in self.arguments]
        for slot in self.slots:
            argument, first = self.homes[slot.name]
            width = size(slot.type)
            given = self.kernel.inputs.get(slot.name, b"")[: width * self._copies(slot)]
            data[argument.index][first * width : first * width + len(given)] = given
        return {
            argument.index: Arg(_KINDS.get(argument.role, "buffer"), c_name(argument.element), bytes(held))
            for argument, held in zip(self.arguments, data, strict=True)
        }

    def locate(self, index: int, offset: int) -> tuple[Slot, int] | None:
        """The slot and the work-item (0 for a shared slot) that own this byte of this argument."""
        for slot in self.arguments[index].slots:
            item = offset // size(slot.type) - self.homes[slot.name][1]
            if 0 <= item < self._copies(slot):
                return slot, item
        return None
