"""Productions for pointers: kept, stepped, cast, compared, and passed to the vector load and store functions."""

from spvfuzz.generate.aggregates import struct_type
from spvfuzz.generate.computing import declare
from spvfuzz.generate.context import Context
from spvfuzz.generate.expressions import anchor, condition, expression, index, pointer
from spvfuzz.generate.outputs import observe
from spvfuzz.generate.places import Use, descend, reachable, roots
from spvfuzz.generate.productions import in_kernel, production
from spvfuzz.kernel.build import address, deref, member, op, when
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.tree import Assign, Compose, Conditional, Do, Expr, Index, Op, Var, Zero, const
from spvfuzz.kernel.types import (
    BOOL,
    FLOAT,
    HALF,
    INT,
    UCHAR,
    UINT,
    VOID,
    Array,
    Num,
    Pointer,
    Space,
    Type,
    parts,
    size,
)
from spvfuzz.spirv.opencl_c import ROUNDING_SUFFIXES


def _use(context: Context, place: Expr, writable: bool = True) -> None:
    """Write to a number behind a pointer, or read it."""
    if writable and context.choices.chance(0.6):
        context.add(Assign(place, expression(context, place.type, 1)))
    else:
        declare(context, place)


def _pointer_type(context: Context) -> Pointer:
    choices = context.choices
    pointee: Type = choices.pick(context.storable)
    if context.scope.in_kernel and choices.chance(0.1):
        return Pointer(pointee, Space.GLOBAL)
    if context.maybe("constant-tables", 0.1):
        return Pointer(pointee, Space.CONSTANT)
    anchors = roots(context, Use.ADDRESS)
    if anchors and choices.chance(0.6):
        pointee = choices.pick(reachable(choices.pick(anchors).type, Use.ADDRESS))
    elif context.maybe("structs", 0.3):
        pointee = struct_type(context)
    elif context.maybe("pointer-in-variable", 0.3):
        pointee = Pointer(pointee, Space.PRIVATE)
    return Pointer(pointee, Space.GENERIC if context.maybe("generic-pointers", 0.4) else Space.PRIVATE)


@production(6, "pointers")
def keep_pointer(context: Context) -> None:
    choices, type = context.choices, _pointer_type(context)
    value = pointer(context, type)
    if choices.chance(0.3):
        test, other = condition(context), pointer(context, type)
        value = (
            Conditional(type, test, value, other) if choices.chance(0.5) else Op(type, "select", (test, value, other))
        )
    var = declare(context, value)
    if choices.chance(0.25):
        context.add(when(condition(context), Assign(var, pointer(context, type))))
    numbers = [found for found in reachable(type, Use.WRITE) if isinstance(found, Num)]
    if numbers:
        _use(context, descend(context, var, choices.pick(numbers), Use.WRITE, index))


@production(1, "pointers", "null-constants", "pointer-comparisons")
def null_pointer(context: Context) -> None:
    type = Pointer(context.choices.pick(context.storable), Space.PRIVATE)
    var = context.hidden(Conditional(type, condition(context), pointer(context, type), Zero(type)))
    value = expression(context, type.pointee, 1)
    context.add(when(Op(BOOL, "pointer_ne", (var, Zero(type))), Assign(deref(var), value)))


@production(4, "pointer-tables", "pointers", "pointer-in-variable")
def pointer_table(context: Context) -> None:
    """A cell is followed only after it was written, or compared with null."""
    choices = context.choices
    pointee = choices.pick(context.storable)
    element = Pointer(pointee, Space.GENERIC if context.maybe("generic-pointers") else Space.PRIVATE)
    targets = [context.named(pointer(context, element)) for _ in range(2)]
    nulls = choices.pick((0.2, 0.6, 1)) * ("null-constants" in context.features)
    type: Type = element
    for _ in range(choices.between(1, 3)):
        type = Array(type, choices.between(1, 4))

    def filled(type: Type) -> Expr:
        if choices.chance(nulls / 3 if parts(type) else nulls):
            return Zero(type)
        return Compose(type, tuple(map(filled, parts(type)))) if parts(type) else choices.pick(targets)

    def cell() -> Expr:
        return descend(context, table, element, Use.READ, lambda context, bound: context.named(index(context, bound)))

    table = context.hidden(filled(type), Space.PRIVATE)
    context.add(Assign(written := cell(), choices.pick(targets)))
    _use(context, deref(written))
    if "pointer-comparisons" in context.features:
        found, value = context.hidden(cell()), expression(context, pointee, 1)
        context.add(when(Op(BOOL, "pointer_ne", (found, Zero(element))), Assign(deref(found), value)))


def _array(context: Context, element: Num, count: int) -> Var:
    type = Array(element, count)
    known = [root for root in roots(context, Use.ADDRESS) if isinstance(root, Var) and root.type == type]
    var = context.choices.pick(known) if known else anchor(context, type)
    context.pointed_at.add(var.name)
    return var


def _element(array: Expr, position: Expr) -> Expr:
    assert isinstance(array.type, Array)
    return address(Index(array.type.element, array, position), Space.PRIVATE)


@production(3, "pointer-arithmetic")
def step_pointer(context: Context) -> None:
    choices = context.choices
    array, start = _array(context, choices.pick(context.storable), 4), choices.below(4)
    base = address(member(array, start), Space.PRIVATE)
    distance = convert(index(context, 4), INT)
    distance = op("sub", distance, start) if start else distance
    _use(context, deref(Op(base.type, choices.pick(("advance", "advance.in_bounds")), (base, distance))))


@production(2, "pointer-integers")
def pointer_as_integer(context: Context) -> None:
    element = context.choices.pick(context.storable)
    base = address(member(_array(context, element, 4), 0), Space.PRIVATE)
    _use(context, deref(Op(base.type, "advance.bytes", (base, op("mul", index(context, 4), size(element))))))


@production(3, "pointer-comparisons")
def compare_pointers(context: Context) -> None:
    array = _array(context, context.choices.pick(context.storable), 4)
    name = context.choices.pick(("pointer_eq", "pointer_ne", "pointer_difference"))
    pair = tuple(_element(array, index(context, 4)) for _ in range(2))
    declare(context, Op(INT if name == "pointer_difference" else BOOL, name, pair))


@production(3, "pointer-casts")
def cast_pointer(context: Context) -> None:
    """C lets an object be reached as bytes, and as the same integer type with the other sign."""
    choices = context.choices
    type = choices.pick([found for found in context.storable if found.is_int and found.count != 3])
    views = [type.as_kind("s" if type.kind == "u" else "u")] * (type.count == 1) + [UCHAR] * context.allows(UCHAR)
    view = choices.pick(views + [type.scalar] * (not context.in_c) or [type])
    value: Expr = Op(Pointer(view, Space.PRIVATE), "pointer_cast", (pointer(context, Pointer(type, Space.PRIVATE)),))
    if size(view) < size(type):
        value = Op(value.type, "advance", (value, index(context, size(type) // size(view))))
    _use(context, deref(value))


@production(3, "generic-pointers")
def generic_round_trip(context: Context) -> None:
    choices, pointee = context.choices, context.choices.pick(context.storable)
    type = Pointer(pointee, Space.GLOBAL if context.scope.in_kernel and choices.chance(0.4) else Space.PRIVATE)
    generic = context.hidden(Op(Pointer(pointee, Space.GENERIC), "to_generic", (pointer(context, type),)))
    back = choices.pick((generic, Op(type, "from_generic", (generic,)), Op(type, "to_space", (generic,))))
    _use(context, deref(back), writable=type.space is Space.PRIVATE)


@production(3, "vload-vstore")
def load_or_store_vector(context: Context) -> None:
    choices = context.choices
    scalar = choices.pick(context.storable).scalar
    type = scalar.times(choices.pick([count for count in context.menu.counts[1:] if count <= 4] or [2]))
    if context.scope.in_kernel and choices.chance(0.4):
        type = scalar.times(choices.pick(context.menu.counts[1:] or [2]))
        length = 2 * type.count + 1
        source = context.slot(Array(scalar, length), "in", context.samples.column(scalar, length))
        declare(
            context, Op(type, "vload", (index(context, 2), address(member(source, choices.below(2)), Space.GLOBAL)))
        )
        return
    start = address(member(_array(context, scalar, 2 * type.count), 0), Space.PRIVATE)
    if choices.chance(0.3):
        declare(context, Op(type, "vload", (index(context, 2), start)))
    else:
        context.add(Do(Op(VOID, "vstore", (expression(context, type, 1), index(context, 2), start))))


@production(3, "half-storage", "float", fits=in_kernel)
def load_or_store_halves(context: Context) -> None:
    choices = context.choices
    type = FLOAT.times(choices.pick(context.menu.counts))
    aligned = type.count > 1 and choices.chance(0.5)
    suffix = f"{'a' * aligned}_half{'n' * (type.count > 1)}"
    room = Array(HALF, 2 * (4 if type.count == 3 and aligned else type.count))
    if choices.chance(0.4):
        source = context.slot(room, "in", context.samples.column(HALF, room.count))
        observe(context, Op(type, f"vload{suffix}", (index(context, 2), address(member(source, 0), Space.GLOBAL))))
        return
    target = address(member(context.slot(room, "out", None), 0), Space.GLOBAL)
    # Whether an aligned store of three may write a fourth is unclear, so there is none.
    name = f"vstore{suffix}" if type.count != 3 else "vstore_halfn"
    value = expression(context, type, 1)
    offset = const(UINT, choices.below(2))
    context.add(Do(Op(VOID, name, (value, offset, target), choices.pick(("", *ROUNDING_SUFFIXES)))))
