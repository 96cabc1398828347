"""Calls to the built-in functions of OpenCL C, but for those of `atomics` and `groups`."""

import re
from typing import Any

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import memory
from spvfuzz.llvm.calls import Call, Lowering
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import GLOBAL, LOCAL, STORAGE, Type
from spvfuzz.spirv import opencl_c
from spvfuzz.spirv.opencl_c import Query

_ROUNDING = "(_rt[ezpn])?"
_CONVERT = re.compile(rf"convert_({'|'.join(opencl_c.SCALAR_TYPES)})\d*(_sat)?{_ROUNDING}")
_VECTOR_ACCESS = re.compile(rf"(vload|vstore)(a?_half)?(\d*){_ROUNDING}")

_GIVES_INT_TOO = ("frexp", "lgamma_r", "remquo")  # through their pointer; the others give the result's type


def extended(out: Emitter, operation: str, type: Type, args: list[Value]) -> Value:
    """An operation of `opencl_c.FUNCTIONS`, which may give a second result through a pointer."""
    if args[-1].type.kind == "pointer":
        second = out.types.integer_like(type, 32) if operation in _GIVES_INT_TOO else type
        args = [*args[:-1], out.pointing_to(args[-1], second)]
    return out.call(operation, type, *args)


def _function(out: Emitter, call: Call) -> Value:
    args = call.args
    if call.name in opencl_c.SCALAR_OVERLOADS:
        args = [out.splat(arg, call.type) for arg in args]
    if call.name == "nan":  # the translator gives its operand a sign
        return out.call("nan", call.type, *args)
    operation = call.operation(opencl_c.FUNCTIONS)
    if operation == "OpDot" and args[0].type.kind != "vector":
        operation = "OpFMul"
    return extended(out, operation, call.type, args)


def _relation(out: Emitter, call: Call) -> Value:
    holds = out.test(call.operation(opencl_c.RELATIONS), *call.args)
    return out.resize(holds, call.type, signed=call.type.kind == "vector")


def _sign_test(out: Emitter, call: Call) -> Value:
    negative = out.test("OpSLessThan", call.args[0], 0)
    if negative.type.kind == "vector":
        negative = out.op(call.operation(opencl_c.SIGN_TESTS), out.types.boolean, negative)
    return out.resize(negative, call.type)


def conversion(out: Emitter, opcode: str, type: Type, value: Value, saturated: bool, rounding: str | None) -> Value:
    """`rounding` is a suffix such as `_rtz`."""
    if value.type is type and not opcode.startswith("OpSat"):
        return value
    result = out.op(opcode, type, value)
    if saturated and not opcode.startswith("OpSat"):
        out.decorate(result, "SaturatedConversion")
    if rounding and "float" in (type.scalar.kind, value.type.scalar.kind):
        out.decorate(result, "FPRoundingMode", opencl_c.ROUNDING_SUFFIXES[rounding])
    return result


def _convert(out: Emitter, call: Call) -> Value:
    match = _CONVERT.fullmatch(call.name)
    assert match
    target, saturated, rounding = match.groups()
    opcode = opencl_c.conversion(call.kind, opencl_c.SCALAR_TYPES[target][0], saturated=bool(saturated))
    return conversion(out, opcode, call.type, call.args[0], bool(saturated), rounding)


def vector_access(out: Emitter, operation: str, type: Type, args: list[Value], *literals: Any) -> Value:
    """An OpenCL.std instruction of the `vload` and `vstore` families. Its last value operand is the pointer."""
    data = type if operation.startswith("vload") else args[0].type
    element = out.types.float(16) if "half" in operation else data.scalar
    return out.call(operation, type, *args[:-1], out.pointing_to(args[-1], element), *literals)


def _vector_access(out: Emitter, call: Call) -> Value:
    match = _VECTOR_ACCESS.fullmatch(call.name)
    assert match
    direction, half, count, rounding = match.groups("")
    if not count and not half:
        raise UnsupportedError(f"the function {call.name}")
    operation = f"{direction}{half}n" if count else f"{direction}_half"
    literals: list[Any] = [int(count)] if count and direction == "vload" else []
    if rounding:
        operation += "_r"
        literals.append(opencl_c.ROUNDING_SUFFIXES[rounding])
    return vector_access(out, operation, call.type, call.args, *literals)


def work_item(out: Emitter, query: Query, call: Call) -> Value:
    if query.beyond is None:
        return memory.load(out, call.type, out.built_in(query.variable, call.type))
    triple = out.types.vector(call.type, 3)
    values = memory.load(out, triple, out.built_in(query.variable, triple))
    dimension = call.args[0]
    if out.numbers.get(dimension.id, 3) < 3:
        return out.op("OpCompositeExtract", call.type, values, out.number(dimension))
    result = out.constant(call.type, query.beyond)
    for at, component in enumerate(out.components(values)):
        result = out.select(out.test("OpIEqual", dimension, at), component, result)
    return result


def to_space(out: Emitter, call: Call) -> Value:
    return out.op("OpGenericCastToPtrExplicit", call.type, call.args[0], STORAGE[call.type.space])


def _get_fence(out: Emitter, call: Call) -> Value:
    flags = out.special("OpUndef", call.type)  # any valid value, for private memory
    for space, flag in ((LOCAL, 1), (GLOBAL, 2)):
        pointer = out.types.pointer(space)
        cast = to_space(out, call._replace(type=pointer))
        flags = out.select(out.test("OpPtrEqual", cast, out.special("OpConstantNull", pointer)), flags, out.word(flag))
    return flags


def no_effect(out: Emitter, call: Call) -> Value:
    """A hint, or `printf`, which gives 0 for success."""
    return out.nothing if call.type.kind == "void" else out.constant(call.type, 0)


_BY_NAME: dict[str, Lowering] = {
    **dict.fromkeys(opencl_c.FUNCTIONS, _function),
    **dict.fromkeys(opencl_c.RELATIONS, _relation),
    **dict.fromkeys(opencl_c.SIGN_TESTS, _sign_test),
    **dict.fromkeys(
        opencl_c.WORK_ITEM_QUERIES, lambda out, call: work_item(out, opencl_c.WORK_ITEM_QUERIES[call.name], call)
    ),
    "get_fence": _get_fence,
    "prefetch": no_effect,
}
_BY_PATTERN = ((_CONVERT, _convert), (_VECTOR_ACCESS, _vector_access))

# The only built-ins whose names are not mangled.
UNMANGLED: dict[str, Lowering] = {
    "printf": no_effect,
    **dict.fromkeys(("__to_global", "__to_local", "__to_private"), to_space),
}


def find(name: str) -> Lowering | None:
    matches = (lowering for pattern, lowering in _BY_PATTERN if pattern.fullmatch(name))
    return _BY_NAME.get(name) or UNMANGLED.get(name) or next(matches, None)
