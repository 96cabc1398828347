"""Productions for expressions of a wanted type. What they give is exact, defined and free of effects."""

from spvfuzz.generate import guards, idioms
from spvfuzz.generate.context import Context
from spvfuzz.generate.menu import Entry
from spvfuzz.generate.places import Use, descend, find, roots
from spvfuzz.kernel.build import address, member, op
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.operations.row import Operation, Range, Signature
from spvfuzz.kernel.tree import Compose, Conditional, Const, Expr, Op, Swizzle, Var, Zero, const
from spvfuzz.kernel.types import BOOL, UINT, Array, Matrix, Num, Pointer, Space, Struct, Type, holds_pointer, parts

_RELATIONS = ("lt", "le", "gt", "ge", "ne", "eq")
_FINITE = Range(-60000, 60000)  # in C, NAN need not be a constant expression


def expression(context: Context, type: Type, depth: int) -> Expr:
    """An expression with at most about `depth` levels of operations."""
    if not isinstance(type, Num):
        return pointer(context, type) if isinstance(type, Pointer) else _aggregate(context, type, depth)
    choices = context.choices
    if depth <= 0:
        return leaf(context, type)
    roll = choices.below(100)
    if roll >= 85:
        if made := idioms.idiom(context, type, lambda wanted: expression(context, wanted, depth - 2)):
            return made
    elif roll >= 70 and type.count > 1 and type.kind != "b":
        return _vector(context, type, depth - 1)
    elif 60 <= roll < 66 and "conditionals" in context.features:
        return _conditional(context, type, depth - 1)
    lottery = context.menu.producing(type)
    if roll < 10 or not lottery.options:
        return leaf(context, type)
    return apply(context, lottery.draw(choices), depth - 1)


def apply(context: Context, entry: Entry, depth: int) -> Op:
    """One of the entry's operations, on new operands."""
    row, choices = entry.row, context.choices
    signature = context.menu.signature(choices, entry, context.preferred)
    count = len(signature.operands)
    fixed = choices.between(int(choices.chance(0.8)), count - 1) if count > 1 and choices.chance(0.35) else None
    args = tuple(_operand(context, row, signature, position, depth, position == fixed) for position in range(count))
    if count == 2 and args[0] == args[1] and not row.domains and choices.chance(0.8):  # `x - x` says little
        assert isinstance(args[1].type, Num)
        args = (args[0], fresh(context, args[1].type))
    return Op(signature.result, row.name, args, choices.pick(row.modes))


def _operand(context: Context, row: Operation, signature: Signature, position: int, depth: int, fixed: bool) -> Expr:
    type = signature.operands[position]
    if isinstance(type, Pointer):  # for a second result
        return address(context.hidden(Zero(type.pointee), Space.PRIVATE), Space.PRIVATE)
    number = type.column if isinstance(type, Matrix) else type
    assert isinstance(number, Num)
    domain = row.domains[position] if position < len(row.domains) else None
    within = domain(number, signature) if domain else None
    if isinstance(type, Matrix):
        return Compose(type, tuple(bounded(context, number, within, 0) for _ in range(type.count)))
    if fixed and (number.kind != "b" or "constant-branches" in context.features):
        return constant(context, number, within)
    scope = context.scope
    in_the_open = scope.in_kernel and not (scope.loops or scope.inputs_only)
    if within and row.risky and context.risks and number.count == 1 and in_the_open:
        context.risks -= 1
        return leaf(context, number)
    return bounded(context, number, within, depth)


def bounded(context: Context, type: Num, within: Range | None, depth: int) -> Expr:
    """A value in the range. One from an input needs no guard, which could hide the operation from an optimiser."""
    if within is None:
        return expression(context, type, depth)
    choices = context.choices
    if context.scope.in_kernel and not type.is_bit_int and choices.chance(0.75 if type.kind == "f" else 0.5):
        return context.input(type, within)
    if not within.grain:
        return guards.guard(context, expression(context, type, depth), within)
    if within.holes or within.low > 0:
        return constant(context, type, within)
    whole = guards.below(expression(context, UINT.times(type.count), depth), int(within.high))
    return Op(type, "convert.exactly" if context.vulkan else "convert.to_float", (whole,))


def constant(context: Context, type: Num, within: Range | None = None) -> Expr:
    value = context.samples.constant(type, within)
    if context.maybe("spec-constants", 0.7 if type == BOOL else 0.2) and type.count <= 4:
        return specialised(context, value, context.samples.constant(type, within))
    return Zero(type) if not any(value.bits) and context.maybe("null-constants") else value


def specialised(context: Context, default: Const, other: Const) -> Expr:
    scalar = default.type.scalar
    pairs = zip(default.bits, other.bits, strict=True)
    specs = tuple(context.spec(Const(scalar, (first,)), Const(scalar, (second,))) for first, second in pairs)
    return specs[0] if len(specs) == 1 else Compose(default.type, specs)


def constant_of(context: Context, type: Type) -> Expr:
    """A constant initialiser for a type that holds no pointer."""
    if isinstance(type, Num):
        return constant(context, type, _FINITE if type.kind == "f" else None)
    if context.maybe("null-constants", 0.12):
        return Zero(type)
    return Compose(type, tuple(constant_of(context, part) for part in _initialised(type)))


def leaf(context: Context, type: Num) -> Expr:
    found = find(context, type, Use.READ, index) if context.choices.chance(0.8) else None
    return found or fresh(context, type)


def fresh(context: Context, type: Num) -> Expr:
    """A value that no variable of this type holds."""
    choices = context.choices
    if type.kind == "b":
        return _comparison(context, type)
    if type.is_bit_int:
        return convert(leaf(context, UINT), type)
    in_kernel = context.scope.in_kernel
    if type.is_int and (not in_kernel or context.maybe("conversions" if type.count == 1 else "convert-builtins", 0.3)):
        others = [
            var
            for var in roots(context, Use.READ)
            if isinstance(var.type, Num) and var.type.is_int and var.type.count == type.count and var.type != type
        ]
        if others:
            return convert(choices.pick(others), type)
    if not in_kernel:
        return constant(context, type)
    return context.input(type, shared=not context.scope.inputs_only and choices.chance(0.05))


def _comparison(context: Context, type: Num) -> Expr:
    """Conditions need these whatever the features are."""
    choices = context.choices
    known = [var.type for var in roots(context, Use.READ) if isinstance(var.type, Num)]
    fitting = [found for found in known if found.kind != "b" and found.mask == type]
    subject = choices.pick(fitting) if fitting else UINT if type == BOOL else type.as_kind("s")
    first = leaf(context, subject)
    second = leaf(context, subject) if choices.chance(0.5) else constant(context, subject)
    name = "f" * (subject.kind == "f") + choices.pick(_RELATIONS)
    return op(name, first, second if second != first else constant(context, subject))


def condition(context: Context) -> Expr:
    """A truth value that tends to differ between work-items."""
    choices = context.choices
    roll = choices.below(10)
    if roll < 2:
        return op("ne", op("and", leaf(context, UINT), 1 << choices.below(3)), 0)
    return _comparison(context, BOOL) if roll < 6 else expression(context, BOOL, choices.between(1, 2))


def index(context: Context, bound: int) -> Expr:
    if context.scope.in_kernel and context.choices.chance(0.6):
        return context.input(UINT, Range(0, bound - 1))
    plain = [root for root in roots(context, Use.READ) if root.type == UINT]
    return guards.below(context.choices.pick(plain), bound) if plain else const(UINT, context.choices.below(bound))


def _conditional(context: Context, type: Num, depth: int) -> Expr:
    test, then = condition(context), expression(context, type, depth)
    if type == BOOL:
        sides = (then, const(BOOL, 0)) if context.choices.chance(0.5) else (const(BOOL, 1), then)
        return Conditional(type, test, *sides)
    return Conditional(type, test, then, expression(context, type, depth))


def _vector(context: Context, type: Num, depth: int) -> Expr:
    choices, counts = context.choices, context.menu.counts
    if len(counts) > 1 and context.maybe("swizzles"):  # `vstore` needs a vector even in a case that has no others
        source = type.times(choices.pick(counts[1:]))
        second = expression(context, source, depth - 1) if not context.in_c and choices.chance(0.5) else None
        reach = source.count * (2 if second else 1)
        positions = tuple(choices.below(reach) for _ in range(type.count))
        if source.count == 2 * type.count and choices.chance(0.5):
            positions = choices.pick((tuple(range(type.count, source.count)), tuple(range(0, source.count, 2))))
        return Swizzle(type, expression(context, source, depth), positions, second)
    if not context.maybe("vector-constituents"):
        # A long vector repeats a few values, which costs less than computing each.
        values = [expression(context, type.scalar, depth - 1) for _ in range(min(type.count, 4))]
        values = values if type.count <= 4 else [context.named(value) for value in values]
        values += [choices.pick(values) for _ in range(type.count - len(values))]
        return Compose(type, tuple(values), context.maybe("undef"))
    pieces, left = [], type.count
    while left:
        # SPIR-V wants two constituents at least, and long vectors are cheaper in long pieces.
        sizes = [count for count in counts if count <= left and count < type.count]
        count = sizes[-1] if left > 4 else choices.pick(sizes[:1] + sizes)
        pieces.append(expression(context, type.times(count), depth - 1))
        left -= count
    return Compose(type, tuple(pieces))


def _initialised(type: Type) -> tuple[Type, ...]:
    return parts(type)[:1] if isinstance(type, Struct) and type.union else parts(type)


def _aggregate(context: Context, type: Type, depth: int) -> Expr:
    choices = context.choices
    is_value = not (context.in_c and isinstance(type, Array))
    if is_value and choices.chance(0.4) and (found := find(context, type, Use.READ, index)):
        return found
    if not holds_pointer(type) and choices.chance(0.35):
        return constant_of(context, type)
    pieces = (
        constant(context, part)
        if isinstance(part, Num) and choices.chance(0.3)
        else expression(context, part, depth - 1)
        for part in _initialised(type)
    )
    return Compose(type, tuple(pieces), context.maybe("undef", 0.3))


def anchor(context: Context, type: Type) -> Var:
    """A new private variable that is declared before all else, so that no pointer outlives it."""
    scope = context.scope
    with context.changed(stmts=scope.prologue, variables=[], depth=0, loops=0):
        var = context.declare(expression(context, type, 0), Space.PRIVATE)
    scope.everywhere.append(var)
    context.pointed_at.add(var.name)
    return var


def pointer(context: Context, type: Pointer) -> Expr:
    """A pointer to something that is alive, initialised, and writable if it is private."""
    choices = context.choices
    if choices.chance(0.3) and (found := find(context, type, Use.READ, index)):
        return found
    if type.space is Space.GENERIC:
        return Op(type, "to_generic", (pointer(context, Pointer(type.pointee, Space.PRIVATE)),))
    if type.space is Space.PRIVATE:
        place = find(context, type.pointee, Use.ADDRESS, index) if choices.chance(0.8) else None
        return address(place or anchor(context, type.pointee), Space.PRIVATE)
    if type.space is Space.CONSTANT:
        array = Array(type.pointee, choices.between(2, 3))
        table = context.define(array, Space.CONSTANT, constant_of(context, array))
        return address(descend(context, table, type.pointee, Use.ADDRESS, index), Space.CONSTANT)
    assert isinstance(type.pointee, Num)
    if not context.scope.in_kernel:
        found = find(context, type, Use.READ, index)
        assert found, "a function has global pointers only as parameters"
        return found
    return address(context.input(type.pointee) if choices.chance(0.5) else _in_array(context, type.pointee), type.space)


def _in_array(context: Context, type: Num) -> Expr:
    if type.count > 1:
        return context.input(type)
    return member(context.slot(Array(type, 2), "in", context.samples.column(type, 2)), context.choices.below(2))
