"""Prints an `Op`: one function for each form that a row of the operation table can name."""

from collections.abc import Callable
from typing import Any

from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.operations.row import C_KINDS, Operation
from spvfuzz.kernel.to_spirv.values import Values
from spvfuzz.kernel.tree import Const, Op, Slot
from spvfuzz.kernel.types import UINT, VOID, Num, Pointer, Space, Type
from spvfuzz.spirv import opencl_c
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import NO_ID, Id, Inst

_ORDERS = {
    "": "Relaxed",
    "relaxed": "Relaxed",
    "acquire": "Acquire",
    "release": "Release",
    "acq_rel": "AcquireRelease",
    "seq_cst": "SequentiallyConsistent",
}


def operation(printer: Values, op: Op) -> Id:
    row = OPERATIONS[op.name]
    return printer.value(row.meaning(op)) if row.meaning else _FORMS[row.form](printer, op, row)


def _opcode(op: Op, row: Operation) -> str:
    if "=" not in row.opcode:
        return row.opcode
    first = op.args[0].type
    first = first.pointee if isinstance(first, Pointer) else first
    assert isinstance(first, Num)
    return row.opcode_for(first.kind)


def _instruction(printer: Values, opcode: str, type: Type, *args: Any) -> Id:
    if not opcode.startswith("Op"):
        library = printer.out.type("OpExtInstImport", "GLSL.std.450" if printer.vulkan else "OpenCL.std")
        return printer.out.value("OpExtInst", printer.type(type), library, opcode, *args)
    if type == VOID:
        printer.out.effect(opcode, *args)
        return NO_ID
    return printer.emit(opcode, type, *args)


def _plain(printer: Values, op: Op, row: Operation) -> Id:
    args = [printer.value(arg) for arg in op.args]
    if not row.decoration or (row.decoration == "NoContraction" and not printer.vulkan):
        return _instruction(printer, _opcode(op, row), op.type, *args)
    result = printer.out.value(_opcode(op, row), printer.type(op.type), *args)
    printer.out.note("OpDecorate", result, row.decoration)
    if row.decoration != "NoContraction" and printer.target.spirv < (1, 4):
        printer.out.note("OpExtension", "SPV_KHR_no_integer_wrap_decoration")
    return result


def _retype(printer: Values, value: Id, source: Type, type: Type) -> Id:
    return value if printer.type(source) == printer.type(type) else printer.emit("OpBitcast", type, value)


def _bitcast(printer: Values, op: Op, row: Operation) -> Id:
    return _retype(printer, printer.value(op.args[0]), op.args[0].type, op.type)


def _convert(printer: Values, op: Op, row: Operation) -> Id:
    source, type, value = op.args[0].type, op.type, printer.value(op.args[0])
    assert isinstance(source, Num)
    assert isinstance(type, Num)
    saturated, rounding = "_sat" in op.mode, opencl_c.ROUNDING_SUFFIXES.get(op.mode.removeprefix("_sat"))
    opcode = opencl_c.conversion(C_KINDS[source.kind], C_KINDS[type.kind], saturated=saturated)
    if opcode in ("OpSConvert", "OpUConvert") and source.bits == type.bits:
        return _retype(printer, value, source, type)
    if opcode == "OpUConvert" and type.kind == "s":  # whose result must be unsigned
        return _retype(printer, printer.emit(opcode, type.as_kind("u"), value), type.as_kind("u"), type)
    if not op.mode:
        return printer.emit(opcode, type, value)
    result = printer.out.value(opcode, printer.type(type), value)
    if rounding:
        printer.out.note("OpDecorate", result, "FPRoundingMode", rounding)
    if saturated and not opcode.startswith("OpSat"):
        printer.out.note("OpDecorate", result, "SaturatedConversion")
    return result


def _address(printer: Values, op: Op, row: Operation) -> Id:
    start = printer.emit("OpConvertPtrToU", printer.size_t, printer.value(op.args[0]))
    moved = printer.emit("OpIAdd", printer.size_t, start, printer.value(convert(op.args[1], printer.size_t)))
    return printer.emit("OpConvertUToPtr", op.type, moved)


def _to_space(printer: Values, op: Op, row: Operation) -> Id:
    assert isinstance(op.type, Pointer)
    return printer.emit(row.opcode, op.type, printer.value(op.args[0]), printer.storage(op.type.space))


def _load(printer: Values, op: Op, row: Operation) -> Id:
    assert isinstance(op.type, Num)
    offset, pointer = printer.value(convert(op.args[0], printer.size_t)), printer.value(op.args[1])
    return _instruction(printer, row.opcode, op.type, offset, pointer, *[op.type.count] * (op.type.count > 1))


def _store(printer: Values, op: Op, row: Operation) -> Id:
    args = [printer.value(arg) for arg in (op.args[0], convert(op.args[1], printer.size_t), op.args[2])]
    if op.mode:
        return _instruction(printer, f"{row.opcode}_r", VOID, *args, opencl_c.ROUNDING_SUFFIXES[op.mode])
    return _instruction(printer, row.opcode, VOID, *args)


def _array_length(printer: Values, op: Op, row: Operation) -> Id:
    slot = op.args[0]
    assert isinstance(slot, Slot)
    return printer.emit(row.opcode, UINT, printer.view(slot, slot.type), 0)


def _query(printer: Values, op: Op, row: Operation) -> Id:
    scalar = printer.size_t if opencl_c.WORK_ITEM_QUERIES[op.name].is_size_t else UINT
    type = scalar.times(3) if op.args else scalar
    variable = printer.built_ins.get(row.opcode)
    if variable is None:
        pointer = printer.out.type("OpTypePointer", "Input", printer.type(type))
        variable = printer.out.declare("OpVariable", pointer, "Input", result=printer.out.fresh(row.opcode))
        printer.out.note("OpDecorate", variable, "BuiltIn", row.opcode)
        printer.built_ins[row.opcode] = variable
    value = printer.emit("OpLoad", type, variable)
    if op.args:
        axis = op.args[0]
        assert isinstance(axis, Const)
        value = printer.emit("OpCompositeExtract", scalar, value, axis.bits[0])
    return value if scalar == UINT else printer.emit("OpUConvert", UINT, value)


def _imported(printer: Values, op: Op, row: Operation) -> Id:
    out, word = printer.out, printer.type(UINT)
    if not printer.imports:
        function = out.fresh(op.name)
        printer.capability("Linkage")
        out.note("OpDecorate", function, "LinkageAttributes", op.name, "Import")
        printer.imports += [
            Inst("OpFunction", word, function, ("None", out.type("OpTypeFunction", word, word))),
            Inst("OpFunctionParameter", word, out.fresh()),
            Inst("OpFunctionEnd", NO_ID, NO_ID),
        ]
    return out.value(row.opcode, word, printer.imports[0].result, printer.value(op.args[0]))


def _scope(printer: Values, name: str) -> Id:
    return printer.word(grammar().enums["Scope"].number(name))


def _semantics(printer: Values, order: str, local: bool) -> Id:
    memory = "WorkgroupMemory" if local else "UniformMemory" if printer.vulkan else "CrossWorkgroupMemory"
    return printer.word(0 if order == "Relaxed" else grammar().enums["MemorySemantics"].number(f"{order}|{memory}"))


def _atomic(printer: Values, op: Op, row: Operation) -> Id:
    assert isinstance(op.args[0].type, Pointer)
    local = op.args[0].type.space is Space.LOCAL
    pointer, *values = [printer.value(arg) for arg in op.args]
    semantics = [_semantics(printer, _ORDERS[op.mode], local)]
    if row.opcode == "OpAtomicCompareExchange":
        semantics.append(printer.word(0))
    scope = _scope(printer, "Workgroup" if local else "Device")
    return _instruction(printer, _opcode(op, row), op.type, pointer, scope, *semantics, *values)


def _barrier(printer: Values, op: Op, row: Operation) -> Id:
    scopes = [_scope(printer, "Workgroup")] * (2 if row.opcode == "OpControlBarrier" else 1)
    order = "AcquireRelease" if printer.vulkan else "SequentiallyConsistent"
    return _instruction(printer, row.opcode, VOID, *scopes, _semantics(printer, order, op.mode == "LOCAL"))


def _collective(printer: Values, op: Op, row: Operation) -> Id:
    whole_group = op.name.startswith("work_group_")
    values = [printer.value(op.args[0])]
    values += [printer.value(convert(arg, printer.size_t) if whole_group else arg) for arg in op.args[1:]]
    scope = _scope(printer, "Workgroup" if whole_group else "Subgroup")
    form = [opencl_c.GROUP_FORMS[op.mode]] if op.mode else []
    return printer.emit(_opcode(op, row), op.type, scope, *form, *values)


_FORMS: dict[str, Callable[[Values, Op, Operation], Id]] = {
    "plain": _plain,
    "bitcast": _bitcast,
    "convert": _convert,
    "address": _address,
    "to_space": _to_space,
    "load": _load,
    "store": _store,
    "array_length": _array_length,
    "query": _query,
    "imported": _imported,
    "atomic": _atomic,
    "barrier": _barrier,
    "collective": _collective,
}
