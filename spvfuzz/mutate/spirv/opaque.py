"""Writes values that spvfuzz knows and a compiler does not, and conversions between any two kinds of number."""

from typing import Any

from spvfuzz.kernel.types import Num
from spvfuzz.mutate.spirv.bench import Bench
from spvfuzz.spirv.module import NO_ID, Id

BOOL, UINT = Num("b", 1), Num("u", 32)


def specializable(bench: Bench, op: str, type: Id, *value: Any) -> Id:
    """A new specialization constant that keeps its default in every launch."""
    taken = [found["SpecId"][0] for found in bench.module.decorations.values() if "SpecId" in found]
    taken += [number for launch in bench.case.launches for number in launch.spec]
    result = bench.declare(op, type, *value)
    bench.decorate("OpDecorate", result, "SpecId", max(taken, default=0) + 1 + result - bench.module.bound)
    return result


def _global_ids(bench: Bench) -> list[Id]:
    return [id for id, found in bench.module.decorations.items() if found.get("BuiltIn") == ("GlobalInvocationId",)]


def _work_item(bench: Bench) -> tuple[Id, Num]:
    """The first component of the global id."""
    module = bench.module
    variable = next(iter(bench.interface or _global_ids(bench)), None)
    if variable is None:
        ids = bench.type(Num("u", 32 if module.is_shader else module.address_bits, 3))
        variable = bench.declare("OpVariable", bench.shared("OpTypePointer", NO_ID, "Input", ids), "Input")
        bench.decorate("OpDecorate", variable, "BuiltIn", "GlobalInvocationId")
    bench.interface.append(variable)
    ids = bench.defs[bench.defs[variable].type].args[1]
    type = bench.number(ids)
    assert type is not None
    return bench.emit(
        "OpCompositeExtract", bench.type(type.scalar), bench.emit("OpLoad", ids, variable), 0
    ), type.scalar


def _small_id(bench: Bench, truth: bool) -> Id:
    item, type = _work_item(bench)
    ends = (launch.global_size[0] + (launch.offset or (0,))[0] for launch in bench.case.launches)
    limit = bench.literal(type, min(max(1 << 30, *ends, 0) + bench.dice.below(1 << 16), type.most))
    return bench.emit("OpULessThan" if truth else "OpUGreaterThan", bench.type(BOOL), item, limit)


def _even_product(bench: Bench, truth: bool) -> Id:
    item, type = _work_item(bench)
    word, one = bench.type(type), bench.literal(type, 1)
    product = bench.emit("OpIMul", word, item, bench.emit("OpIAdd", word, item, one))
    odd = bench.emit("OpBitwiseAnd", word, product, one)
    return bench.emit("OpINotEqual" if truth else "OpIEqual", bench.type(BOOL), odd, one)


def _volatile(bench: Bench, truth: bool) -> Id:
    word, value = bench.type(UINT), bench.sample(UINT)
    variable = bench.variable(word)
    bench.effect("OpStore", variable, value, "Volatile")
    loaded = bench.emit("OpLoad", word, variable, "Volatile")
    return bench.emit("OpIEqual" if truth else "OpINotEqual", bench.type(BOOL), loaded, value)


def _specialized(bench: Bench, truth: bool) -> Id:
    return specializable(bench, f"OpSpecConstant{truth}", bench.type(BOOL))


def condition(bench: Bench, truth: bool, count: int = 1) -> Id:
    """A Boolean with this value in every work-item."""
    scalar = bench.dice.pick((_volatile, _specialized, _small_id, _small_id, _even_product))(bench, truth)
    return (
        scalar if count == 1 else bench.emit("OpCompositeConstruct", bench.type(BOOL.times(count)), *[scalar] * count)
    )


def choose(bench: Bench, value: Id, other: Id) -> Id:
    """`value`, by way of a selection that never takes `other`."""
    number, truth = bench.number_of(value), bench.dice.chance(0.5)
    test = condition(bench, truth, number.count if number else 1)
    return bench.emit("OpSelect", bench.defs[value].type, test, *((value, other) if truth else (other, value)))


def hidden(bench: Bench, type: Num, number: int) -> Id:
    return choose(bench, bench.literal(type, number), bench.sample(type))


def convert(bench: Bench, value: Id, target: Num) -> Id:
    """Some value of the target type that depends on this one, and is defined whatever this one is."""
    source, type = bench.number_of(value), bench.type(target)
    assert source is not None
    if bench.defs[value].type == type:
        return value
    if source.count != target.count and source.count > 1:
        part = bench.emit("OpCompositeExtract", bench.type(source.times(1)), value, bench.dice.below(source.count))
        return convert(bench, part, target)
    if source.count != target.count:
        return bench.emit("OpCompositeConstruct", type, *[convert(bench, value, target.times(1))] * target.count)
    if source.kind == "b":
        return bench.emit("OpSelect", type, value, bench.sample(target), bench.sample(target))
    if target.kind == "b":
        return bench.emit("OpFOrdLessThan" if source.kind == "f" else "OpSLessThan", type, value, bench.sample(source))
    if source.kind == "f":
        if target.kind == "f":
            return bench.emit("OpFConvert", type, value)
        return convert(bench, convert(bench, value, BOOL.times(source.count)), target)
    if target.kind == "f":  # few enough bits to be exact
        low = bench.emit("OpBitwiseAnd", bench.type(source), value, bench.literal(source, 127))
        return bench.emit("OpConvertUToF", type, low)
    if source.bits == target.bits:
        return bench.emit("OpBitcast", type, value)
    return bench.emit("OpUConvert" if target.kind == "u" and bench.dice.chance(0.5) else "OpSConvert", type, value)
