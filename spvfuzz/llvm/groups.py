"""Calls to the functions of OpenCL C that a work-group or a subgroup makes together."""

import re
from typing import Any

from spvfuzz.llvm.atomics import scope
from spvfuzz.llvm.calls import Call, Lowering
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import Type
from spvfuzz.spirv import opencl_c

_FOLD = re.compile(rf"(?:work|sub)_group_(non_uniform_|clustered_)?({'|'.join(opencl_c.GROUP_FORMS)})_(\w+)")
_OPCODES = {
    **{group + name: opcode for group in opencl_c.GROUP_SCOPES for name, opcode in opencl_c.GROUP_VOTES.items()},
    **{f"{group}broadcast": "OpGroupBroadcast" for group in opencl_c.GROUP_SCOPES},
    **opencl_c.SUBGROUP_FUNCTIONS,
}
# C has an int where these opcodes have a Boolean.
_TAKES_BOOLEAN = re.compile(r".*(All|Any|Ballot|Logical\w+)")
_GIVES_BOOLEAN = re.compile(r".*(All|Any|Elect|AllEqual|Logical\w+)")


def _together(out: Emitter, call: Call, opcode: str, args: list[Value], *literals: Any) -> Value:
    group = scope(out, "Subgroup" if call.name.startswith("sub_") else "Workgroup")
    if _TAKES_BOOLEAN.fullmatch(opcode):
        args = [out.test("OpINotEqual", args[0], 0), *args[1:]]
    type = out.types.boolean if _GIVES_BOOLEAN.fullmatch(opcode) else call.type
    return out.resize(out.op(opcode, type, group, *literals, *args), call.type)


def _fold(out: Emitter, call: Call) -> Value:
    match = _FOLD.fullmatch(call.name)
    assert match
    extension, form, name = match.groups()
    opcode = call.operation(opencl_c.NON_UNIFORM_OPERATIONS if extension else opencl_c.GROUP_OPERATIONS, name)
    form = "ClusteredReduce" if extension == "clustered_" else opencl_c.GROUP_FORMS[form]
    return _together(out, call, opcode, call.args, form)


def _function(out: Emitter, call: Call) -> Value:
    args = call.args
    if len(args) > 2:  # a broadcast from a local id of several dimensions
        args = [args[0], out.combine(out.types.vector(args[1].type, len(args) - 1), args[1:])]
    return _together(out, call, _OPCODES[call.name], args)


def async_copy(out: Emitter, element: Type, event: Type, group: Value, args: list[Value]) -> Value:
    """`args` are the destination, source, count and stride. Events are null, since any wait completes every copy."""
    target, source, count, stride = args
    pointers = [out.pointing_to(pointer, element) for pointer in (target, source)]
    return out.op("OpGroupAsyncCopy", event, group, *pointers, count, stride, out.special("OpConstantNull", event))


def _async_copy(out: Emitter, call: Call) -> Value:
    args = call.args[:-1] if "strided" in call.name else [*call.args[:-1], out.constant(out.types.size_t, 1)]
    return async_copy(out, call.pointee(out), call.type, scope(out, "Workgroup"), args)


_BY_NAME: dict[str, Lowering] = {
    **dict.fromkeys(_OPCODES, _function),
    **dict.fromkeys(("async_work_group_copy", "async_work_group_strided_copy"), _async_copy),
    "wait_group_events": lambda out, call: out.effect("OpGroupWaitEvents", scope(out, "Workgroup"), *call.args),
}


def find(name: str) -> Lowering | None:
    return _fold if _FOLD.fullmatch(name) else _BY_NAME.get(name)
