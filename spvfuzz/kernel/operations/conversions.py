"""Rows for conversions and reinterpretations."""

from collections.abc import Callable, Iterator
from functools import partial

from spvfuzz.kernel.operations.floats import FLOATS, NUMBER, finite, finite_nonzero
from spvfuzz.kernel.operations.integers import ANY_INT, INTS
from spvfuzz.kernel.operations.row import Operation, Range, Signature, between, numbers
from spvfuzz.kernel.tree import Expr, Op
from spvfuzz.kernel.types import Num
from spvfuzz.spirv.opencl_c import ROUNDING_SUFFIXES

_ROUNDINGS = tuple(ROUNDING_SUFFIXES)
_CONVERT = "convert_{T}{mode}({0})"
_CAST = "({T}){0}"
_PRECISION = {16: 11, 32: 24, 64: 53}


def _pairs(
    results: list[Num], sources: list[Num], keep: Callable[[Num, Num], bool] = Num.__ne__
) -> Callable[[], list[Signature]]:
    return lambda: [
        Signature(result, (source,))
        for result in results
        for source in sources
        if source.count == result.count and keep(result, source)
    ]


def _same_size(results: list[Num], sources: list[Num], reshaped: bool) -> Callable[[], list[Signature]]:
    """Three components take the room of four in C but not in SPIR-V, so they keep their shape."""
    return lambda: [
        Signature(result, (source,))
        for result in results
        for source in sources
        if source != result
        and source.bits * source.count == result.bits * result.count
        and (source.count != result.count) == reshaped
    ]


def _fits(type: Num, signature: Signature) -> Range:
    """Floats that fit the integer however they are rounded."""
    result = signature.result
    assert isinstance(result, Num)
    spare = max(0, result.most.bit_length() - _PRECISION[type.bits])
    largest = finite(type).high
    return Range(max(result.least, -largest), min(result.most >> spare << spare, largest))


def _representable(type: Num, signature: Signature) -> Range:
    assert isinstance(signature.result, Num)
    limit = 1 << _PRECISION[signature.result.bits]
    return Range(max(type.least, -limit), min(type.most, limit - 1))


def _wider(result: Num, source: Num) -> bool:
    return result.bits > source.bits


def _narrower(result: Num, source: Num) -> bool:
    return result.bits < source.bits


def _rows() -> Iterator[Operation]:
    row = partial(Operation, opcode="", c=_CONVERT, form="convert")
    scalars = [type for type in ANY_INT if type.count == 1]
    scalar_ints, scalar_floats = numbers("su", counts=(1,)), numbers("f", counts=(1,))
    to_float, from_float = _pairs(FLOATS, INTS), _pairs(INTS, FLOATS)

    yield row("cast", "conversions", _pairs(scalars, scalars), c=_CAST, weight=3)
    yield row("convert", "convert-builtins", _pairs(INTS, INTS), weight=3)
    yield row("cast.to_float", "conversions", _pairs(scalar_floats, scalar_ints), c=_CAST, dialects="c")
    yield row("cast.from_float", "conversions", _pairs(scalar_ints, scalar_floats), c=_CAST, domains=(_fits,))
    yield row("cast.float", "conversions", _pairs(scalar_floats, scalar_floats), c=_CAST, dialects="c")
    yield row("convert.to_float", "convert-builtins", to_float, dialects="ck", weight=2)
    yield row("convert.from_float", "convert-builtins", from_float, domains=(_fits,), weight=2)
    yield row("convert.wider", "convert-builtins", _pairs(FLOATS, FLOATS, _wider))
    yield row("convert.narrower", "convert-builtins", _pairs(FLOATS, FLOATS, _narrower), dialects="ck")

    # Vulkan does not say which way a conversion rounds.
    yield row("convert.exactly", "conversions", to_float, dialects="v", domains=(_representable,), weight=2)
    yield row("convert.rounded", "conversions", _pairs(numbers("f", (32, 64)), INTS), dialects="v", exact=False)
    yield row(
        "convert.narrowed", "conversions", _pairs(FLOATS, FLOATS, _narrower),
        dialects="v", domains=(between(-60000, 60000),), exact=False,
    )  # fmt: skip

    row = partial(row, dialects="ck", weight=2)
    yield row("saturate", "saturation", _pairs(INTS, INTS), modes=("_sat",), weight=4)
    yield row("saturate.float", "saturation", from_float, modes=("_sat", *(f"_sat{mode}" for mode in _ROUNDINGS)))
    yield row("round.to_float", "rounding-modes", to_float, modes=_ROUNDINGS)
    yield row("round.from_float", "rounding-modes", from_float, modes=_ROUNDINGS, domains=(_fits,))
    yield row("round.float", "rounding-modes", _pairs(FLOATS, FLOATS, _narrower), modes=_ROUNDINGS)

    row = partial(Operation, opcode="OpBitcast", c="as_{T}({0})", form="bitcast")
    yield row("as", "bitcasts", _same_size(INTS, INTS, reshaped=False))
    yield row("as.bits", "bitcasts", _same_size(INTS, FLOATS, reshaped=False), dialects="ck", domains=(NUMBER,))
    yield row("as.normal", "bitcasts", _same_size(INTS, FLOATS, False), dialects="v", domains=(finite_nonzero,))
    # Arbitrary bits can make a signalling NaN, which OpenCL need not support, and in Vulkan a subnormal.
    yield row("as.float", "bitcasts", _same_size(FLOATS, INTS, reshaped=False), exact=False)
    # OpenCL C leaves a change in the number of components to the implementation; SPIR-V defines it.
    yield row("as.reshaped", "reshaping-bitcasts", _same_size(INTS, INTS, reshaped=True), dialects="kv")
    yield row("convert.mask", "logic", _pairs(numbers("b"), numbers("b")), c=_CONVERT, dialects="c")
    yield Operation("copy_logical", "copy-logical", None, "OpCopyLogical", dialects="kv")


def convert(value: Expr, type: Num) -> Expr:
    """An integer as an integer of another width or sign, with as many components."""
    return value if value.type == type else Op(type, "cast" if type.count == 1 else "convert", (value,))


ROWS = list(_rows())
