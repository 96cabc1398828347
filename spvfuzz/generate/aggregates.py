"""Productions for structs, unions and arrays, in variables, at program scope and in buffers."""

from collections.abc import Callable

import numpy as np

from spvfuzz.generate.computing import assign, declare
from spvfuzz.generate.context import Context
from spvfuzz.generate.expressions import condition, constant_of, expression, index, specialised
from spvfuzz.generate.outputs import observe, observe_parts
from spvfuzz.generate.places import Use, descend, needs_memory, reachable, roots
from spvfuzz.generate.productions import in_kernel, production
from spvfuzz.kernel.build import address, member, op
from spvfuzz.kernel.layout import ITEM
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.tree import (
    Assign,
    Block,
    Compose,
    Declare,
    Expr,
    Index,
    Loop,
    Op,
    Slot,
    Var,
    Zero,
    const,
    in_memory,
)
from spvfuzz.kernel.types import UINT, Array, Num, Pointer, Space, Struct, Type, holds_pointer, offsets, parts, size


def _union(context: Context) -> Struct:
    """All members are integers that fill it, so whichever was written, any may be read."""
    choices = context.choices
    scalars = [type for type in context.menu.scalars if type.is_int and not type.is_bit_int]
    first = choices.pick([type for type in scalars if type.bits >= 32])
    first = first.times(choices.pick([count for count in context.menu.counts if count in (1, 2, 4)]))
    members: list[Type] = [first]
    for scalar in choices.sample([type for type in scalars if 1 <= size(first) // size(type) <= 8], 2):
        count = size(first) // size(scalar)
        as_vector = count == 1 or (count in context.menu.counts and choices.chance(0.5))
        members.append(scalar.times(count) if as_vector else Array(scalar, count))
    return Struct(context.name("U"), tuple(members), union=True)


def _member_type(context: Context, depth: int, plain: bool) -> Type:
    choices = context.choices
    number = choices.pick(context.storable)
    if depth and context.maybe("structs", 0.2):
        return _new_struct(context, depth - 1, plain)
    if depth and context.maybe("arrays", 0.25):
        return Array(_member_type(context, depth - 1, plain), choices.between(1, 3))
    if not plain and context.maybe("unions", 0.15):
        return _union(context)
    if not plain and "pointers" in context.features and context.maybe("pointer-in-variable", 0.2):
        return Pointer(number, Space.PRIVATE)
    return number


def _new_struct(context: Context, depth: int, plain: bool) -> Struct:
    packed = context.maybe("packed-structs", 0.4)
    members = tuple(_member_type(context, depth, plain or packed) for _ in range(context.choices.between(1, 2 + depth)))
    return Struct(context.name("S"), members, packed)


def struct_type(context: Context) -> Struct:
    """One of the body's structs, or a new one."""
    if not context.structs or context.choices.chance(0.4):
        context.structs.append(_new_struct(context, 2, plain=False))
        return context.structs[-1]
    return context.choices.pick(context.structs)


def _plain_type(context: Context) -> Type:
    """A type without pointers and unions."""
    if context.maybe("structs", 0.4):
        return _new_struct(context, 1, plain=True)
    number = context.choices.pick(context.storable)
    return Array(number, context.choices.between(2, 5)) if context.maybe("arrays", 0.7) else number


def _declare_and_use(context: Context, type: Type) -> None:
    declare(context, expression(context, type, 1))
    if context.choices.chance(0.6):
        assign(context)


@production(5, "structs")
def struct(context: Context) -> None:
    _declare_and_use(context, struct_type(context))


@production(2, "unions")
def union(context: Context) -> None:
    var = declare(context, expression(context, _union(context), 1))
    place = _some_number(context, member(var, context.choices.below(len(parts(var.type)))), Use.WRITE)
    context.add(Assign(place, expression(context, place.type, 1)))
    observe_parts(context, member(var, len(parts(var.type)) - 1))


@production(4, "arrays")
def array(context: Context) -> None:
    _declare_and_use(context, Array(_member_type(context, 1, plain=False), context.choices.between(2, 4)))


def _over(context: Context, rounds: Expr, write: Callable[[Var], Assign]) -> None:
    counter = Var(UINT, context.name("i"))
    start, step = Declare(counter, const(UINT, 0)), Assign(counter, op("add", counter, 1))
    context.add(Loop(start, op("lt", counter, rounds), step, Block((write(counter),))))


@production(4, "long-arrays", "arrays", "loops", fits=lambda scope: not scope.loops)
def long_array(context: Context) -> None:
    """Compilers make block copies of these, and vectors that are longer than any in the language."""
    choices = context.choices
    integers = [type for type in context.menu.scalars if type.is_int and not type.is_bit_int]
    element, count = choices.pick(integers), choices.pick((8, 16, 20, 32, 48))
    type = Array(element, count)
    cells = context.hidden(Zero(type) if choices.chance(0.2) else constant_of(context, type), Space.PRIVATE)
    rounds = context.named(index(context, count)) if choices.chance(0.25) else const(UINT, count)
    if choices.chance(0.4):
        value, name = context.named(expression(context, element, 0)), choices.pick(("add", "xor", "mul"))
        _over(context, rounds, lambda at: Assign(Index(element, cells, at), op(name, convert(at, element), value)))
    context.add(Assign(Index(element, cells, index(context, count)), expression(context, element, 0)))
    wide, fold = choices.pick(integers), choices.pick(("add", "add", "xor"))
    total = context.declare(expression(context, wide, 0))
    _over(context, rounds, lambda at: Assign(total, op(fold, total, convert(Index(element, cells, at), wide))))


def _some_number(context: Context, place: Expr, use: Use = Use.READ) -> Expr:
    wanted = context.choices.pick([type for type in reachable(place.type, use) if isinstance(type, Num)])
    return descend(context, place, wanted, use, index)


def _share(context: Context, root: Var | Slot) -> None:
    """Let later statements read it, and read it twice now."""
    context.scope.everywhere.append(root)
    declare(context, _some_number(context, root))
    observe(context, _some_number(context, root))


@production(3, "constant-tables")
def table(context: Context) -> None:
    type = _plain_type(context)
    var = context.define(type, Space.STATIC if context.vulkan else Space.CONSTANT, constant_of(context, type))
    context.fixed.add(var.name)
    _share(context, var)


@production(3, "constant-arguments", fits=in_kernel)
def constant_argument(context: Context) -> None:
    if not context.constant_slots:
        return assign(context)
    context.constant_slots -= 1
    number = context.choices.pick(context.storable)
    type = Array(number, 4) if number.count == 1 and context.maybe("arrays") else number
    slot = context.slot(type, "constant", context.samples.column(number.scalar, size(type) // size(number.scalar)))
    _share(context, slot)
    if context.maybe("pointers"):
        declare(context, address(member(slot, 1) if isinstance(type, Array) else slot, Space.CONSTANT))
    return None


@production(2, "pointer-initialisers")
def initialised_pointer(context: Context) -> None:
    type = Array(_plain_type(context), 2)
    target = context.define(type, Space.CONSTANT, constant_of(context, type))
    value = address(member(target, context.choices.below(2)), Space.CONSTANT)
    _share(context, context.define(value.type, Space.CONSTANT, value))


@production(3, "program-scope-variables", fits=in_kernel)
def program_scope(context: Context) -> None:
    """In OpenCL all work-items share one, and it keeps its value between launches: so it is read, or written first."""
    if context.vulkan or context.choices.chance(0.6):
        type = _plain_type(context)
        _share(
            context, context.define(type, Space.STATIC if context.vulkan else Space.GLOBAL, constant_of(context, type))
        )
        return
    number = context.choices.pick(context.storable).scalar
    type = Array(number, context.grid.items)
    own = Index(number, context.define(type, Space.GLOBAL, Zero(type)), ITEM)
    context.add(Assign(own, expression(context, number, 1)))
    assign(context)
    declare(context, own)


def _specialised(context: Context, type: Type) -> Expr:
    if isinstance(type, Num):
        return specialised(context, context.samples.constant(type), context.samples.constant(type))
    return Compose(type, tuple(_specialised(context, part) for part in parts(type)))


@production(3, "spec-initialisers", fits=in_kernel)
def specialised_global(context: Context) -> None:
    number = context.choices.pick([type for type in context.storable if type.count <= 4])
    type = Array(number.scalar, 2) if context.maybe("arrays", 0.3) else number
    var = context.define(type, Space.STATIC if context.vulkan else Space.GLOBAL, _specialised(context, type))
    context.fixed.add(var.name)
    _share(context, var)


@production(3, "struct-inputs", fits=in_kernel)
def struct_input(context: Context) -> None:
    """A buffer's bytes are laid out here, so a tool that lays the struct out otherwise reads other values."""
    smallest = min((type for type in context.menu.scalars if not type.is_bit_int), key=size)
    members = (smallest, *(_member_type(context, 1, plain=True) for _ in range(2)))
    type = Struct(context.name("S"), members, context.maybe("packed-structs", 0.7))
    data = np.full((context.grid.items, size(type)), 0xA5, np.uint8)

    def fill(part: Type, start: int) -> None:
        if isinstance(part, Num):
            column = context.samples.column(part.scalar, part.count).view(np.uint8)
            data[:, start : start + column.shape[1]] = column
        else:
            for inner, offset in zip(parts(part), offsets(part), strict=True):
                fill(inner, start + offset)

    fill(type, 0)
    slot = context.slot(type, "in", data)
    _share(context, slot)
    if context.choices.chance(0.4):
        declare(context, slot)


@production(3, "copy-memory")
def copy_memory(context: Context) -> None:
    sources = [
        root
        for root in roots(context, Use.READ)
        if isinstance(root, Var) and in_memory(root) and not holds_pointer(root.type)
    ]
    source = context.choices.pick(sources) if sources else context.declare(expression(context, UINT, 1), Space.PRIVATE)
    wanted = context.choices.pick(reachable(source.type, Use.ADDRESS))
    place = descend(context, source, wanted, Use.ADDRESS, index)
    target = context.declare(constant_of(context, wanted), Space.PRIVATE)
    context.add(Assign(target, place, context.choices.pick(("memory", "sized"))))


@production(1.5, "copy-logical")
def copy_logical(context: Context) -> None:
    members = tuple(context.choices.pick(context.storable) for _ in range(2))
    source, result = (Struct(context.name("S"), members) for _ in range(2))
    declare(context, Op(result, "copy_logical", (expression(context, source, 1),)))


@production(1.5, "select-whole", "structs")
def select_struct(context: Context) -> None:
    type = struct_type(context)
    if needs_memory(type):
        return _declare_and_use(context, type)
    declare(context, Op(type, "select.whole", (condition(context), *(expression(context, type, 0) for _ in range(2)))))
    return None


@production(0.5, "array-length", fits=in_kernel)
def array_length(context: Context) -> None:
    declare(context, Op(UINT, "array_length", (context.input(UINT),)))
