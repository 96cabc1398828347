"""The patterns that optimisers recognise and rewrite. Each takes a source of operands, and gives the wanted type."""

from collections.abc import Callable
from math import inf

from spvfuzz.generate.context import Context
from spvfuzz.kernel.build import flag, number_type, op, select
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.operations.floats import SMALL_NUMBERS
from spvfuzz.kernel.operations.row import Range
from spvfuzz.kernel.tree import Conditional, Expr, Op, const
from spvfuzz.kernel.types import BOOL, INT, UINT, Num

Source = Callable[[Num], Expr]
Pattern = Callable[[Context, Expr, Expr], Expr]  # of two operands that are cheap to repeat


def _bits(value: Expr) -> int:
    return number_type(value).bits


def _unsigned(value: Expr) -> Expr:
    type = number_type(value)
    return (
        convert(value, type.as_kind("u"))
        if type.count == 1 or type.kind == "u"
        else Op(type.as_kind("u"), "as", (value,))
    )


def _like(value: Expr, model: Expr) -> Expr:
    type = number_type(model)
    return convert(value, type) if type.count == 1 or value.type == type else Op(type, "as", (value,))


def _divisor(context: Context, model: Expr) -> Expr:
    type = number_type(model)
    return context.samples.constant(type, Range(type.least, type.most, (0, -1)))


def _rotate(context: Context, a: Expr, b: Expr) -> Expr:
    x, n, mask = _unsigned(a), _unsigned(b), _bits(a) - 1
    first, second = context.choices.sample(("shl", "shr"), 2)
    return _like(op("or", op(first, x, op("and", n, mask)), op(second, x, op("and", op("neg", n), mask))), a)


def _funnel(context: Context, a: Expr, b: Expr) -> Expr:
    n = context.choices.between(1, _bits(a) - 1)
    return _like(
        op("or", op("shl", _unsigned(a), n), op("shr", _unsigned(context.choices.pick((a, b))), _bits(a) - n)), a
    )


def _extend_in_place(context: Context, a: Expr, b: Expr) -> Expr:
    n = context.choices.between(1, _bits(a) - 1)
    return op("shr", op("shl", a, n), n)


def _high_product(context: Context, a: Expr, b: Expr) -> Expr:
    type = number_type(a)
    wide = Num(type.kind, 2 * type.bits, type.count)
    if type.bits == 64 or not context.allows(wide):
        return op("mul", a, op("neg", b))
    return convert(op("shr", op("mul", convert(a, wide), convert(b, wide)), type.bits), type)


def _remainder(context: Context, a: Expr, b: Expr) -> Expr:
    divisor = _divisor(context, a)
    return op("sub", a, op("mul", op("div", a, divisor), divisor))


def _swap_bytes(context: Context, a: Expr, b: Expr) -> Expr:
    x, count = _unsigned(a), min(_bits(a) // 8, 4)
    total: Expr = op("shl", op("and", x, 255), 8 * count - 8)
    for byte in range(1, count):
        total = op("or", total, op("shl", op("and", op("shr", x, 8 * byte), 255), 8 * (count - 1 - byte)))
    return _like(total, a)


def _clamp(context: Context, a: Expr, b: Expr) -> Expr:
    type = number_type(a)
    low, high = (limit >> type.bits // 2 for limit in (type.least, type.most))
    return select(op("lt", a, low), const(type, low), select(op("gt", a, high), const(type, high), a))


def _bit_select(context: Context, a: Expr, b: Expr) -> Expr:
    mask = context.samples.constant(number_type(a))
    return op("or", op("and", a, mask), op("and", b, op("not", mask)))


def _product_overflows(context: Context, a: Expr, b: Expr) -> Expr:
    x, y = _unsigned(a), _unsigned(b)
    return Conditional(BOOL, op("ne", x, 0), op("ne", op("div", op("mul", x, y), x), y), const(BOOL, 0))


def _relation(context: Context, a: Expr, b: Expr) -> Expr:
    return op("f" * (number_type(a).kind == "f") + context.choices.pick(("lt", "gt", "le", "ge")), a, b)


def _extreme(context: Context, a: Expr, b: Expr) -> Expr:
    return select(_relation(context, a, b), a, b)


_INTEGERS: tuple[Pattern, ...] = (
    _extreme,
    _rotate,
    _funnel,
    _extend_in_place,
    _high_product,
    _remainder,
    _swap_bytes,
    _clamp,
    _bit_select,
    lambda c, a, b: op("neg", op("div", a, _divisor(c, a))),
    lambda c, a, b: op("div", op("neg", a), _divisor(c, a)),
    lambda c, a, b: select(op("lt", a, 0), op("neg", a), a),
    lambda c, a, b: op("sub", op("xor", a, op("shr", a, _bits(a) - 1)), op("shr", a, _bits(a) - 1)),
    lambda c, a, b: select(op("gt", a, b), op("sub", a, b), op("sub", b, a) if c.choices.chance(0.5) else 0),
    lambda c, a, b: select(op("lt", op("add", a, b), a), const(number_type(a), -1), op("add", a, b)),
    lambda c, a, b: op("sub", flag(op("gt", a, b), number_type(a)), flag(op("lt", a, b), number_type(a))),
    lambda c, a, b: op("add", a, flag(_relation(c, a, b), number_type(a), c.choices.pick((1, -1)))),
    lambda c, a, b: op("and", b, op("neg", flag(_relation(c, a, b), number_type(a)))),
    lambda c, a, b: op("add", op("and", a, b), op("shr", op("xor", a, b), 1)),
    lambda c, a, b: op("and", a, c.choices.pick((op("neg", a), op("sub", a, 1)))),
    lambda c, a, b: op("add", op("mul", a, b), op("mul", a, c.samples.constant(number_type(a)))),
)
_INTEGER_TESTS: tuple[Pattern, ...] = (
    lambda c, a, b: op("lt", op("add", a, b), a),
    _product_overflows,
    lambda c, a, b: op("lt", op("and", op("xor", a, op("add", a, b)), op("xor", b, op("add", a, b))), 0),
    lambda c, a, b: op("eq", op("and", a, op("sub", a, 1)), 0),
    lambda c, a, b: op("both", op("ge", a, c.choices.below(4)), op("le", a, c.choices.between(4, 127))),
    lambda c, a, b: op("eq", op("rem.unsigned", _unsigned(a), c.choices.between(2, 12)), 0),
    lambda c, a, b: op("negate", _relation(c, a, b)),
)
_TAME_FLOATS: tuple[Pattern, ...] = (
    _extreme,
    lambda c, a, b: select(op("flt", a, 0), op("fneg", a), a),
    lambda c, a, b: flag(_relation(c, a, b), number_type(a), c.choices.pick((1, -1))),
    lambda c, a, b: op("fneg", op("fneg", a)),
)
# Each of these is a tempting simplification that is wrong for some zero, infinity or NaN.
_FLOATS: tuple[Pattern, ...] = (
    *_TAME_FLOATS,
    lambda c, a, b: op(c.choices.pick(("fadd", "fsub", "fmul")), a, c.choices.pick((0, -0.0, 1, -1, 2))),
    lambda c, a, b: op("fsub", c.choices.pick((a, const(number_type(a), 0))), a),
    lambda c, a, b: op("fneg", op("fsub", a, b)),
    lambda c, a, b: op("fsub", op("fadd", a, b), b),
    lambda c, a, b: op("fadd", op("fmul", a, b), a),
)
_FLOAT_TESTS: tuple[Pattern, ...] = (
    lambda c, a, b: op("fne.unordered", a, a),
    lambda c, a, b: op(c.choices.pick(("feq", "flt", "fne")), op("fabs", a), inf),
    lambda c, a, b: op("either", op("feq", a, inf), op("feq", a, -inf)),
    lambda c, a, b: op("both", op("feq", a, a), op("feq", b, b)),
    lambda c, a, b: op("either", op("flt", a, b), op("fgt", a, b)),
    lambda c, a, b: op("negate", _relation(c, a, b)),
)


def _truth_as_number(context: Context, type: Num, source: Source) -> Expr:
    """An optimiser turns this into a conversion from one bit, which no source can spell."""
    whole = INT.times(type.count)
    bit = flag(_relation(context, source(whole), source(whole)), whole)
    number = context.choices.pick((op("neg", bit), op("sub", bit, 1), op("not", bit), bit))
    if context.in_c and type.count == 1:  # a built-in function would hide the conversion
        return Op(type, "cast.to_float", (number,))
    return Op(type, "convert.exactly" if context.vulkan else "convert.to_float", (number,))


def through_narrow(context: Context, narrow: Num, a: Expr, b: Expr) -> Expr:
    """Cuts two words down, does what depends on the bits that were lost being gone, and gives a word again."""
    x, y = convert(a, narrow), convert(b, narrow)
    if context.choices.chance(0.5):
        return flag(_relation(context, x, y), number_type(a))
    shifted = op("shr", x, context.choices.below(min(narrow.bits, narrow.most + 1)))
    return convert(context.choices.pick((shifted, op("xor", x, y), _extreme(context, x, y))), number_type(a))


def idiom(context: Context, type: Num, source: Source) -> Expr | None:
    choices = context.choices
    if type.is_bit_int or (type.kind == "b" and type.count > 1):
        return None
    if type.kind != "b" and context.maybe("constant-chains", 0.4):
        return _chain(context, type, source)
    if "idioms" not in context.features:
        return None
    subject = type
    if type == BOOL:
        subject = choices.pick(context.storable).scalar
        subject = UINT if subject.kind == "f" and context.vulkan else subject
        patterns = _FLOAT_TESTS if subject.kind == "f" else _INTEGER_TESTS
    elif type.kind == "f":
        if choices.chance(0.3):
            return _truth_as_number(context, type, source)
        patterns = _TAME_FLOATS if context.vulkan else _FLOATS
    else:
        patterns = _INTEGERS
    return choices.pick(patterns)(context, context.named(source(subject)), context.named(source(subject)))


def _chain(context: Context, type: Num, source: Source) -> Expr | None:
    """Two or three steps with constants, which an optimiser would like to merge."""
    choices = context.choices
    steps, within = ("add", "sub", "mul", "neg", "div", "and", "or", "xor", "shl", "shr"), None
    names: tuple[str, ...] = choices.pick((steps[:4], steps[2:5], steps[5:], steps))
    length = choices.between(2, 3)
    if type.kind == "f" and context.vulkan:
        if type.bits == 16 or not context.scope.in_kernel:
            return None
        names, within = ("fadd.small", "fsub.small", "fmul.small", "fneg"), SMALL_NUMBERS
        value: Expr = context.input(type, within)
    else:
        names, value = ("fadd", "fsub", "fmul", "fneg") if type.kind == "f" else names, source(type)
    for _ in range(length):
        name = choices.pick(names)
        if name in ("neg", "fneg"):
            value = op(name, value)
        elif name in ("div", "shl", "shr"):
            value = op(name, value, _divisor(context, value) if name == "div" else choices.below(type.bits))
        else:
            value = op(name, *choices.sample((value, context.samples.constant(type, within)), 2))
    return value
