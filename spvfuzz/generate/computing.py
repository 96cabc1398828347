"""Productions that compute: declarations, assignments, and one computation fed in several ways."""

from functools import partial

import numpy as np

from spvfuzz.generate import idioms
from spvfuzz.generate.context import Context
from spvfuzz.generate.expressions import apply, constant, expression, fresh, index, specialised
from spvfuzz.generate.menu import Entry
from spvfuzz.generate.outputs import observe, observe_parts
from spvfuzz.generate.places import Use, descend, needs_memory, reachable, roots
from spvfuzz.generate.productions import in_kernel, production
from spvfuzz.kernel.build import number_type, op
from spvfuzz.kernel.tree import Address, Assign, Const, Expr, Node, Slot, Swizzle, Var
from spvfuzz.kernel.types import INT, UINT, Array, Num, Pointer, Space, holds_pointer, size
from spvfuzz.kernel.walk import transform, walk


def declare(context: Context, value: Expr) -> Var:
    """Declare a variable, in memory or not."""
    type = value.type
    if isinstance(type, Num):
        in_memory = type.kind != "b" and not type.is_bit_int and context.maybe("memory-variables", 0.35)
        volatile = in_memory and context.maybe("volatile", 0.3)
        return context.declare(value, Space.PRIVATE if in_memory else Space.REGISTER, volatile)
    if isinstance(type, Pointer):
        in_memory = context.maybe("pointer-in-variable", 0.7)
    else:
        in_memory = needs_memory(type) or (context.in_c and isinstance(type, Array)) or context.choices.chance(0.75)
    return context.declare(value, Space.PRIVATE if in_memory else Space.REGISTER)


@production(45)
def operate(context: Context) -> None:
    """Any row of the table, whatever type it gives."""
    lottery = context.menu.anything if context.scope.in_kernel else context.menu.exact
    if not lottery.options:
        return compute(context)
    return use_row(context, lottery.draw(context.choices), context.choices.below(2))


@production(12, fits=in_kernel)
def sweep(context: Context) -> None:
    """Several rows of one large family, each of which would otherwise be rare."""
    choices = context.choices
    for entry in choices.sample(choices.pick(context.menu.families or [[]]), 4):
        use_row(context, entry, 0)


@production(5, "idioms", fits=in_kernel)
def patterns(context: Context) -> None:
    """Several idioms straight on inputs, where nothing keeps an optimiser from recognising them."""
    for _ in range(3):
        type = context.choices.pick(context.storable)
        type = type.scalar if context.choices.chance(0.7) else type
        declare(context, idioms.idiom(context, type, partial(fresh, context)) or fresh(context, type))


@production(2, "conversions", fits=in_kernel)
def narrow(context: Context) -> None:
    """A back end may hold a narrow integer in a wider one, and then has to keep the spare bits right."""
    choices = context.choices
    types = [type for type in context.menu.scalars if type.is_int and (type.bits < 32 or type.is_bit_int)]
    odd = [type for type in types if type.is_bit_int]
    for _ in range(3 if odd else 1):
        a, b = context.input(INT), context.input(INT)
        declare(context, idioms.through_narrow(context, choices.pick(odd or types or [UINT]), a, b))


def use_row(context: Context, entry: Entry, depth: int) -> None:
    value = apply(context, entry, depth)
    if entry.row.exact:
        declare(context, value)
    elif isinstance(value.type, Num) and not entry.row.effect:
        observe(context, value, exact=False)
    else:
        observe_parts(context, context.hidden(value), exact=False)
        last = value.args[-1]
        if isinstance(last, Address) and value.name != "remquo":  # whose quotient is fixed in its low bits only
            observe(context, last.place, exact=False)


@production(12)
def compute(context: Context) -> None:
    declare(context, expression(context, context.choices.pick(context.palette), context.choices.between(1, 3)))


@production(14)
def assign(context: Context) -> None:
    choices = context.choices
    candidates = roots(context, Use.WRITE)
    if not candidates:
        return compute(context)
    composite = [var for var in candidates if not isinstance(var.type, Num)]
    var = choices.pick(composite if composite and choices.chance(0.5) else candidates)
    types = [type for type in reachable(var.type, Use.WRITE) if not (context.in_c and isinstance(type, Array))]
    if context.vulkan:  # its pointers cannot be chosen between
        types = [type for type in types if not holds_pointer(type)]
    wanted = types[0] if isinstance(var.type, Num) and choices.chance(0.7) else choices.pick(types)
    place = descend(context, var, wanted, Use.WRITE, index)
    if isinstance(wanted, Num) and wanted.count > 2 and wanted.kind != "b" and context.maybe("swizzles", 0.3):
        count = choices.pick([count for count in context.menu.counts[1:] if count <= wanted.count])
        place = Swizzle(wanted.times(count), place, tuple(choices.sample(range(wanted.count), count)))
    context.add(Assign(place, _next_value(context, place, keep=var.name in context.unread)))
    context.unread.add(var.name)
    return None


def _next_value(context: Context, place: Expr, keep: bool) -> Expr:
    """With `keep`, the new value depends on the old one where it can, which would otherwise be lost."""
    choices, type = context.choices, place.type
    value = expression(context, type, choices.between(0, 2))
    if not isinstance(type, Num) or (type.kind == "f" and context.vulkan):
        return constant(context, type) if value == place and isinstance(type, Num) else value
    if not (keep or value == place or choices.chance(0.4)):
        return value
    names = {"b": ("differ", "same"), "f": ("fadd", "fsub", "fmul")}.get(type.kind, ("add", "sub", "xor"))
    return op(choices.pick(names), place, constant(context, type) if value == place else value)


@production(6, "constant-folding", fits=in_kernel)
def fold(context: Context) -> None:
    """Constant folders are separate implementations of every operation, so feed them what the buffers feed."""
    choices, lottery = context.choices, context.menu.exact
    if not lottery.options:
        return compute(context)
    with context.changed(inputs_only=True):
        value = apply(context, lottery.draw(choices), choices.below(2))
    feeds = [value, _fed(context, value, specs=False), _fed(context, value, "spec-constants" in context.features)]
    for result in feeds:
        observe_parts(context, result if isinstance(result.type, Num) else context.hidden(result))
    return None


def _fed(context: Context, value: Expr, specs: bool) -> Expr:
    """The expression with one work-item's inputs built in. A guard needs each mention of an input to be the same."""
    items = [context.choices.below(context.grid.items) for _ in range(2)]
    constants: dict[Node, Expr] = {}
    for node in walk(value):
        if isinstance(node, Slot) and node not in constants:
            first, second = (_held(context, node, item) for item in items)
            constants[node] = specialised(context, first, second) if specs else first
    return transform(value, lambda node: constants[node] if isinstance(node, Slot) else node)


def _held(context: Context, slot: Slot, item: int) -> Const:
    type = number_type(slot)
    bits = np.frombuffer(context.inputs[slot.name], f"<u{type.bits // 8}", type.count, item * size(type))
    return Const(type, tuple(bits.tolist()))
