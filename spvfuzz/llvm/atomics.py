"""Atomics, fences and barriers: LLVM's own instructions, and the functions of OpenCL C 1.x and 2.0."""

import re
from collections.abc import Mapping, Sequence

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import memory
from spvfuzz.llvm.calls import Call, Lowering
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.operands import Operands
from spvfuzz.llvm.syntax import Tokens
from spvfuzz.llvm.types import Type
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.opencl_c import ATOMICS, GROUP_SCOPES, Kind

_ALL_MEMORY = "WorkgroupMemory|CrossWorkgroupMemory"

_LLVM_ORDERS = {
    "unordered": "Relaxed",
    "monotonic": "Relaxed",
    "acquire": "Acquire",
    "release": "Release",
    "acq_rel": "AcquireRelease",
    "seq_cst": "SequentiallyConsistent",
}
_LLVM_SCOPES = {
    "singlethread": "Invocation",
    "work_item": "Invocation",
    "subgroup": "Subgroup",
    "sub_group": "Subgroup",
    "workgroup": "Workgroup",
    "device": "Device",
    "all_svm_devices": "CrossDevice",
}
_LLVM_UPDATES = {
    **{name: (name, Kind.SIGNED) for name in ("xchg", "add", "sub", "and", "or", "xor", "min", "max")},
    **{f"u{name}": (name, Kind.UNSIGNED) for name in ("min", "max")},
    **{f"f{name}": (name, Kind.FLOAT) for name in ("add", "sub", "min", "max")},
}

# The values of memory_order, memory_scope and cl_mem_fence_flags in clang's opencl-c-base.h.
_C_ORDERS = {0: "Relaxed", 2: "Acquire", 3: "Release", 4: "AcquireRelease", 5: "SequentiallyConsistent"}
_C_SCOPES = {0: "Invocation", 1: "Workgroup", 2: "Device", 3: "CrossDevice", 4: "Subgroup"}
_C_FENCES = {1: "WorkgroupMemory", 2: "CrossWorkgroupMemory", 4: "ImageMemory"}
_FENCE_ORDERS = {"mem_fence": "AcquireRelease", "read_mem_fence": "Acquire", "write_mem_fence": "Release"}

_C11_NAME = re.compile(
    r"atomic_(?:fetch_(\w+?)|(load|store|exchange|compare_exchange|flag_\w+?)(?:_strong|_weak)?)(_explicit)?"
)


def scope(out: Emitter, name: str) -> Value:
    return out.word(grammar().enums["Scope"].number(name))


def _semantics(out: Emitter, names: str) -> Value:
    return out.word(grammar().enums["MemorySemantics"].number(names))


def _update(out: Emitter, name: str, kind: Kind, type: Type, pointer: Value, *operands: Value) -> Value:
    """One operation of `ATOMICS`. The operands start with the scope and the semantics."""
    if name == "sub" and kind is Kind.FLOAT:
        name, operands = "add", (*operands[:-1], out.op("OpFNegate", type, operands[-1]))
    opcode = ATOMICS[name].operation(kind) if name in ATOMICS else None
    if opcode is None or (type.kind != "void" and not type.is_machine):
        raise UnsupportedError(f"atomic {name[:40]} on {type.name}")
    return out.effect(opcode, pointer, *operands) if name == "store" else out.op(opcode, type, pointer, *operands)


def _llvm_ordering(out: Emitter, tokens: Tokens) -> list[Value]:
    """The scope, then the semantics of each ordering."""
    name = _LLVM_SCOPES[tokens.bracketed()[0].strip('"')] if tokens.accept("syncscope") else "CrossDevice"
    orders = tokens.words(frozenset(_LLVM_ORDERS))
    return [scope(out, name), *(_semantics(out, f"{_LLVM_ORDERS[order]}|{_ALL_MEMORY}") for order in orders)]


def instruction(operands: Operands, name: str, tokens: Tokens) -> Value:
    """`fence`, `atomicrmw`, `cmpxchg`, or what follows `load atomic` or `store atomic`."""
    out = operands.out
    tokens.words(frozenset({"weak", "volatile"}))
    if name == "fence":
        return out.effect("OpMemoryBarrier", *_llvm_ordering(out, tokens))
    if name == "load":
        type = operands.parse_type(tokens)
        tokens.expect(",")
        return _update(out, name, Kind.SIGNED, type, operands.typed(tokens), *_llvm_ordering(out, tokens))
    if name == "store":
        value, pointer = operands.listed(tokens)
        return _update(out, name, Kind.SIGNED, value.type, pointer, *_llvm_ordering(out, tokens), value)
    if name == "atomicrmw":
        word = tokens.pop()
        name, kind = _LLVM_UPDATES.get(word, (word, Kind.SIGNED))
        pointer, value = operands.listed(tokens)
        return _update(out, name, kind, value.type, pointer, *_llvm_ordering(out, tokens), value)
    pointer, expected, value = operands.listed(tokens)
    old = _update(out, name, Kind.SIGNED, value.type, pointer, *_llvm_ordering(out, tokens), value, expected)
    same = out.test("OpPtrEqual" if old.type.kind == "pointer" else "OpIEqual", old, expected)
    return out.combine(out.types.struct((old.type, same.type)), [old, same])


def _translate(out: Emitter, value: Value, enum: str, table: Mapping[int, str]) -> Value:
    """The SPIR-V number for one of OpenCL C's enumerators."""
    numbers = {key: out.word(grammar().enums[enum].number(name)) for key, name in table.items()}
    if value.id in out.numbers:
        return numbers[out.numbers[value.id]]
    result = out.special("OpUndef", value.type)
    for key, number in numbers.items():
        result = out.select(out.test("OpIEqual", value, key), number, result)
    return result


def _c_semantics(out: Emitter, order: Value | str, flags: Value | int) -> Value:
    table = {
        fences: "|".join(["Relaxed", *(name for bit, name in _C_FENCES.items() if fences & bit)]) for fences in range(8)
    }
    storage = _translate(out, out.word(flags) if isinstance(flags, int) else flags, "MemorySemantics", table)
    order = _semantics(out, order) if isinstance(order, str) else _translate(out, order, "MemorySemantics", _C_ORDERS)
    if order.id in out.numbers and storage.id in out.numbers:
        return out.word(out.numbers[order.id] | out.numbers[storage.id])
    return out.arith("OpBitwiseOr", order, storage)


def _c_scope(out: Emitter, given: list[Value], default: str) -> Value:
    return _translate(out, given[0], "Scope", _C_SCOPES) if given else scope(out, default)


def _barrier(out: Emitter, call: Call) -> Value:
    group = GROUP_SCOPES.get(call.name.removesuffix("barrier"), "Workgroup")
    semantics = _c_semantics(out, "AcquireRelease", call.args[0])
    return out.effect("OpControlBarrier", scope(out, group), _c_scope(out, call.args[1:], group), semantics)


def _fence(out: Emitter, call: Call) -> Value:
    semantics = _c_semantics(out, _FENCE_ORDERS.get(call.name) or call.args[1], call.args[0])
    return out.effect("OpMemoryBarrier", _c_scope(out, call.args[2:], "Workgroup"), semantics)


def _legacy(out: Emitter, call: Call) -> Value:
    """OpenCL C 1.x: relaxed, and atomic across the device."""
    name = call.name.partition("_")[2]
    pointer, *values = call.args
    relaxed = [_semantics(out, "Relaxed")] * (2 if name == "cmpxchg" else 1)
    return _update(out, name, call.kind, call.type, pointer, scope(out, "Device"), *relaxed, *reversed(values))


def _c11(out: Emitter, call: Call) -> Value:
    match = _C11_NAME.fullmatch(call.name)
    assert match
    name = match[1] or match[2]
    value_count = {"load": 0, "flag_test_and_set": 0, "flag_clear": 0, "compare_exchange": 2}.get(name, 1)
    order_count = max(value_count, 1)
    pointer, *rest = call.args
    values, rest = rest[:value_count], rest[value_count:]
    orders: Sequence[Value | str] = rest[:order_count] or ["SequentiallyConsistent"] * order_count
    ordering = [_c_scope(out, rest[order_count:], "Device"), *(_c_semantics(out, order, 3) for order in orders)]
    if name == "flag_clear":
        return _update(out, "store", Kind.SIGNED, call.type, pointer, *ordering, out.word(0))
    if name == "flag_test_and_set":
        one = out.word(1)
        return out.test("OpINotEqual", _update(out, "xchg", Kind.SIGNED, one.type, pointer, *ordering, one), 0)
    if name != "compare_exchange":
        return _update(out, name, call.kind, call.type, pointer, *ordering, *values)
    desired = out.as_integer(values[1])  # the comparison is of bits
    expected = memory.load(out, desired.type, values[0])
    old = _update(out, "cmpxchg", Kind.SIGNED, desired.type, pointer, *ordering, desired, expected)
    memory.store(out, values[0], old)
    return out.test("OpIEqual", old, expected)


_FUNCTIONS: dict[str, Lowering] = {
    **{f"{prefix}barrier": _barrier for prefix in ("", *GROUP_SCOPES)},
    **dict.fromkeys((*_FENCE_ORDERS, "atomic_work_item_fence"), _fence),
    "atomic_init": lambda out, call: memory.store(out, call.args[0], call.args[1]),
}


def find(name: str) -> Lowering | None:
    """The lowering of the OpenCL C function with this name."""
    if _C11_NAME.fullmatch(name):
        return _c11
    prefix, _, operation = name.partition("_")
    return _legacy if prefix in ("atom", "atomic") and operation in ATOMICS else _FUNCTIONS.get(name)
