"""Calls to `__spirv_` functions: the translator's way to spell a SPIR-V instruction in LLVM IR."""

import re
from typing import Any

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import builtins, groups
from spvfuzz.llvm.calls import Call
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.operands import BUILT_IN_PREFIX
from spvfuzz.spirv import opencl_c
from spvfuzz.spirv.grammar import ID, Entry, Grammar, extended, grammar

PREFIX = "__spirv_"

# The name of the instruction, then of its result type where the operands leave that open, then its decorations.
_NAME = re.compile(r"__spirv_(ocl_)?(\w+?)(?:_R[a-z]+\d*(_sat)?(_rt[ezpn])?)?")
_QUERIES = {BUILT_IN_PREFIX + query.variable: query for query in opencl_c.WORK_ITEM_QUERIES.values()}

# Vectors of Booleans are passed to and from these as vectors of bytes.
_GIVE_BOOLEANS = {"OpLessOrGreater", *(builtin.float for builtin in opencl_c.RELATIONS.values())}
_TAKE_BOOLEANS = ("OpAny", "OpAll")
# These give a struct, through a first argument that points to it.
_GIVE_PAIRS = ("OpIAddCarry", "OpISubBorrow", "OpUMulExtended", "OpSMulExtended")
_PLAIN = re.compile(r"Op(Atomic|Group|Bit|Dot$|[FS]Mod$|ControlBarrier$|MemoryBarrier$|GenericPtrMemSemantics$)")


def _operands(out: Emitter, language: Grammar, entry: Entry, args: list[Value]) -> list[Any]:
    """The arguments, with constants turned into literals where the grammar wants those."""
    operands: list[Any] = list(args)
    for at, (operand, arg) in enumerate(zip(entry.operands, args, strict=False)):
        if operand.kind != ID:
            table = language.enums.get(operand.kind)
            operands[at] = table.spell(out.number(arg)) if table else out.number(arg)
    return operands


def _extended(out: Emitter, name: str, call: Call) -> Value:
    if name in ("printf", "prefetch"):
        return builtins.no_effect(out, call)
    language = extended("OpenCL.std")
    assert language
    operands = _operands(out, language, language.opcodes.named(name), call.args)
    values = [operand for operand in operands if isinstance(operand, Value)]
    if name.startswith(("vload", "vstore")):
        return builtins.vector_access(out, name, call.type, values, *operands[len(values) :])
    if opencl_c.c_name(name) in opencl_c.SCALAR_OVERLOADS:
        values = [out.splat(value, call.type) for value in values]
    return builtins.extended(out, name, call.type, values)


def lower(out: Emitter, call: Call) -> Value:
    if call.name in _QUERIES:
        return builtins.work_item(out, _QUERIES[call.name], call)
    if call.name.startswith(f"{PREFIX}GenericCastToPtrExplicit"):
        return builtins.to_space(out, call)
    match = _NAME.fullmatch(call.name)
    if match and match[1]:
        return _extended(out, match[2], call)
    entry = grammar().opcodes.by_name.get(f"Op{match[2]}") if match else None
    opcode, args = entry.name if entry else "", call.args
    if match and re.fullmatch("Op([SUF]Convert|(Sat)?Convert[FSU]To[FSU])", opcode):
        return builtins.conversion(out, opcode, call.type, args[0], bool(match[3]), match[4])
    if opcode in _GIVE_BOOLEANS:
        return out.resize(out.test(opcode, *args), call.type)
    if opcode in _TAKE_BOOLEANS:
        return out.op(opcode, call.type, out.test("OpINotEqual", out.as_integer(args[0]), 0))
    if opcode in _GIVE_PAIRS:
        pair = out.op(opcode, out.types.struct((args[-1].type,) * 2), *args[-2:])
        return pair if len(args) == 2 else out.effect("OpStore", args[0], pair)
    if opcode == "OpGroupAsyncCopy":
        # The pointers follow the scope, which is a plain `int` or an enumeration.
        element = call._replace(parameters=call.parameters[call.parameters.index("P") :]).pointee(out)
        return groups.async_copy(out, element, call.type, args[0], args[1:-1])
    if entry is None or not _PLAIN.match(opcode):
        raise UnsupportedError(f"the function {call.name[:80]}")
    operands = _operands(out, grammar(), entry, args)
    return out.op(opcode, call.type, *operands) if entry.has_result else out.effect(opcode, *operands)
