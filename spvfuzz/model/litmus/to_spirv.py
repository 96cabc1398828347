"""Writes a kernel as SPIR-V, for OpenCL or for Vulkan."""

from typing import Any

from spvfuzz.model import events
from spvfuzz.model.litmus import tree
from spvfuzz.model.litmus.to_c import KERNEL
from spvfuzz.model.litmus.tree import Access, Assign, Barrier, Body, Expr, Fence, If, Kernel, While
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID, Id, Module
from spvfuzz.spirv.opencl_c import ATOMICS, Kind

_ARITHMETIC = {
    "+": "OpIAdd",
    "-": "OpISub",
    "*": "OpIMul",
    "&": "OpBitwiseAnd",
    "|": "OpBitwiseOr",
    "^": "OpBitwiseXor",
}
_TESTS = {
    "==": "OpIEqual",
    "!=": "OpINotEqual",
    "<": "OpSLessThan",
    "<=": "OpSLessThanEqual",
    ">": "OpSGreaterThan",
    ">=": "OpSGreaterThanEqual",
}
_LOGIC = {"&&": "OpLogicalAnd", "||": "OpLogicalOr"}
_BUILTINS = {"get_global_id": "GlobalInvocationId", "get_local_id": "LocalInvocationId", "get_group_id": "WorkgroupId"}
_NAMES_IN_C = {"exchange": "xchg", "compare": "cmpxchg"}
_ORDERS = dict(
    zip(tree.ORDERS, (0, events.ACQUIRE, events.RELEASE, events.ACQUIRE_RELEASE, events.SEQ_CST), strict=True)
)
_SCOPES = dict(zip(tree.SCOPES, (4, 3, 2, 1, 0), strict=True))
_QUEUE_FAMILY = 5  # Vulkan's widest scope that needs no further capability


class _Writer:
    def __init__(self, kernel: Kernel, is_vulkan: bool) -> None:
        self._kernel, self._is_vulkan = kernel, is_vulkan
        self._out = out = Builder((1, 5) if is_vulkan else (1, 0))
        self._int, self._bool = out.type("OpTypeInt", 32, 0), out.type("OpTypeBool")
        self._global = "StorageBuffer" if is_vulkan else "CrossWorkgroup"
        self._interface: list[Id] = []
        self._memory: dict[str, Id] = {}
        self._registers: dict[str, Id] = {}
        self._builtins: dict[str, Id] = {}
        self._local = {variable.name for variable in kernel.shared}

    def _constant(self, number: int) -> Id:
        return self._out.shared("OpConstant", self._int, number % (1 << 32))

    def _pointer(self, storage: str, pointee: Id) -> Id:
        return self._out.type("OpTypePointer", storage, pointee)

    def _variable(self, name: str, storage: str, type: Id) -> Id:
        id = self._out.declare("OpVariable", self._pointer(storage, type), storage, result=self._out.fresh(name))
        self._interface += [id] * (self._is_vulkan or storage == "Input")
        return id

    def module(self) -> Module:
        out, kernel, void = self._out, self._kernel, self._out.type("OpTypeVoid")
        for capability in ("Shader", "VulkanMemoryModel") if self._is_vulkan else ("Addresses", "Kernel", "Int64"):
            out.note("OpCapability", capability)
        out.note("OpMemoryModel", *(("Logical", "Vulkan") if self._is_vulkan else ("Physical64", "OpenCL")))
        if not self._is_vulkan:  # consumers pick their built-in functions by it
            out.note("OpSource", "OpenCL_C", 200000)
        for each in kernel.shared:
            array = out.type("OpTypeArray", self._int, self._constant(len(each.initial)))
            self._memory[each.name] = self._variable(each.name, "Workgroup", array)
        parameters = [] if self._is_vulkan else [self._pointer(self._global, self._int)] * len(kernel.buffers)
        entry = out.value("OpFunction", void, "None", out.type("OpTypeFunction", void, *parameters))
        for index, each in enumerate(kernel.buffers):
            self._memory[each.name] = (
                self._binding(each.name, index)
                if self._is_vulkan
                else self._named(each.name, "OpFunctionParameter", parameters[0])
            )
        out.label(out.fresh())
        for name in tree.registers(kernel.body):
            self._registers[name] = self._named(name, "OpVariable", self._pointer("Function", self._int), "Function")
        self._body((*(Assign(name, 0) for name in self._registers), *kernel.body))
        out.effect("OpReturn")
        out.effect("OpFunctionEnd")
        out.note("OpEntryPoint", "GLCompute" if self._is_vulkan else "Kernel", entry, KERNEL, *self._interface)
        if self._is_vulkan:
            out.note("OpExecutionMode", entry, "LocalSize", kernel.local_size, 1, 1)
        return out.module()

    def _named(self, name: str, op: str, type: Id, *args: Any) -> Id:
        out = self._out
        out.effect(op, *args)
        out.code[-1] = out.code[-1]._replace(type=type, result=out.fresh(name))
        return out.code[-1].result

    def _binding(self, name: str, index: int) -> Id:
        out = self._out
        array = out.type("OpTypeRuntimeArray", self._int)
        block = out.type("OpTypeStruct", array)
        variable = self._variable(name, self._global, block)
        out.note("OpDecorate", array, "ArrayStride", 4)
        out.note("OpDecorate", block, "Block")
        out.note("OpMemberDecorate", block, 0, "Offset", 0)
        out.note("OpDecorate", variable, "DescriptorSet", 0)
        out.note("OpDecorate", variable, "Binding", index)
        return variable

    def _builtin(self, function: str) -> Id:
        out = self._out
        size = self._int if self._is_vulkan else out.type("OpTypeInt", 64, 0)
        vector = out.type("OpTypeVector", size, 3)
        if function not in self._builtins:
            self._builtins[function] = self._variable(function.removeprefix("get_"), "Input", vector)
            out.note("OpDecorate", self._builtins[function], "BuiltIn", _BUILTINS[function])
        value = out.value("OpCompositeExtract", size, out.value("OpLoad", vector, self._builtins[function]), 0)
        return value if self._is_vulkan else out.value("OpUConvert", self._int, value)

    def _value(self, expr: Expr) -> Id:
        if not isinstance(expr, tree.Op):
            return (
                self._constant(expr)
                if isinstance(expr, int)
                else self._out.value("OpLoad", self._int, self._registers[expr])
            )
        if not expr.args:
            return self._builtin(expr.op)
        if expr.op in _ARITHMETIC:
            return self._out.value(_ARITHMETIC[expr.op], self._int, *map(self._value, expr.args))
        return self._number(self._test(expr))

    def _number(self, truth: Id) -> Id:
        return self._out.value("OpSelect", self._int, truth, self._constant(1), self._constant(0))

    def _test(self, expr: Expr) -> Id:
        if isinstance(expr, tree.Op) and expr.op in _LOGIC:
            return self._out.value(_LOGIC[expr.op], self._bool, *map(self._test, expr.args))
        test = expr if isinstance(expr, tree.Op) and expr.op in _TESTS else tree.Op("!=", (expr, 0))
        return self._out.value(_TESTS[test.op], self._bool, *map(self._value, test.args))

    def _element(self, name: str, index: Expr) -> Id:
        is_local, base = name in self._local, self._memory[name]
        type = self._pointer("Workgroup" if is_local else self._global, self._int)
        if self._is_vulkan:
            return self._out.value(
                "OpAccessChain", type, base, *[self._constant(0)] * (not is_local), self._value(index)
            )
        if index == 0 and not is_local:
            return base
        return self._out.value(
            "OpInBoundsPtrAccessChain", type, base, *[self._constant(0)] * is_local, self._value(index)
        )

    def _scope(self, scope: str) -> Id:
        return self._constant(_QUEUE_FAMILY if self._is_vulkan and _SCOPES[scope] < 2 else _SCOPES[scope])

    def _semantics(self, order: str, spaces: tuple[str, ...], op: str = "") -> int:
        everywhere = events.UNIFORM_MEMORY if self._is_vulkan else events.CROSS_WORKGROUP_MEMORY
        classes = everywhere * ("global" in spaces) | events.WORKGROUP_MEMORY * ("local" in spaces)
        if not self._is_vulkan:
            return _ORDERS[order] | classes
        acquires = order not in ("relaxed", "release") and op != "store"
        releases = order not in ("relaxed", "acquire") and op != "load"
        if not classes or not (acquires or releases):
            return 0
        bits = events.ACQUIRE_RELEASE if acquires and releases else events.ACQUIRE if acquires else events.RELEASE
        return bits | classes | events.MAKE_VISIBLE * acquires | events.MAKE_AVAILABLE * releases

    def _access(self, access: Access) -> Id:
        out, pointer = self._out, self._element(access.location, access.index)
        plain = ["NonPrivatePointer"] * self._is_vulkan
        values = [] if access.op == "load" else [self._value(access.value)]
        if access.order is None:
            op, operands = "OpLoad" if access.op == "load" else "OpStore", [pointer, *values, *plain]
        else:
            spaces = ("local" if access.location in self._local else "global",)
            orders = [(access.order, access.op), *[(access.failure, "load")] * (access.op == "compare")]
            semantics = [self._constant(self._semantics(order, spaces, op)) for order, op in orders]
            op = str(ATOMICS[_NAMES_IN_C.get(access.op, access.op)].operation(Kind.SIGNED))
            operands = [pointer, self._scope(access.scope), *semantics, *values]
        if access.op == "store":
            out.effect(op, *operands)
            return NO_ID
        if access.op != "compare":
            return out.value(op, self._int, *operands)
        slot = self._element(access.expected, access.expected_index)
        expected = out.value("OpLoad", self._int, slot, *plain)
        old = out.value(op, self._int, *operands, expected)
        same, differs, merge = out.value("OpIEqual", self._bool, old, expected), out.fresh(), out.fresh()
        self._choose(same, merge, differs, merge)
        out.label(differs)
        out.effect("OpStore", slot, old, *plain)
        self._go_on(merge)
        return self._number(same)

    def _choose(self, condition: Id, yes: Id, no: Id, merge: Id) -> None:
        if self._is_vulkan:
            self._out.effect("OpSelectionMerge", merge, "None")
        self._out.effect("OpBranchConditional", condition, yes, no)

    def _go_on(self, target: Id, label: Id = NO_ID) -> None:
        """End the block with a branch, and begin the target, or another block."""
        self._out.effect("OpBranch", target)
        self._out.label(label or target)

    def _body(self, body: Body) -> None:
        out = self._out
        for each in body:
            if isinstance(each, Access):
                value = self._access(each)
                if each.result:
                    out.effect("OpStore", self._registers[each.result], value)
            elif isinstance(each, Assign):
                out.effect("OpStore", self._registers[each.register], self._value(each.value))
            elif isinstance(each, Fence):
                if semantics := self._semantics(each.order, each.spaces):
                    out.effect("OpMemoryBarrier", self._scope(each.scope), self._constant(semantics))
            elif isinstance(each, Barrier):
                group = self._scope("work_group")
                out.effect("OpControlBarrier", group, group, self._constant(self._semantics("acq_rel", each.spaces)))
            elif isinstance(each, If):
                self._if(each)
            else:
                self._while(each)

    def _if(self, branch: If) -> None:
        out = self._out
        then, merge = out.fresh(), out.fresh()
        otherwise = out.fresh() if branch.otherwise else merge
        self._choose(self._test(branch.condition), then, otherwise, merge)
        out.label(then)
        self._body(branch.body)
        self._go_on(merge, otherwise)
        if branch.otherwise:
            self._body(branch.otherwise)
            self._go_on(merge)

    def _while(self, loop: While) -> None:
        out = self._out
        head, test, body, latch, merge = (out.fresh() for _ in range(5))
        self._go_on(head)
        if self._is_vulkan:
            out.effect("OpLoopMerge", merge, latch, "None")
        self._go_on(test)
        self._body(loop.before)
        out.effect("OpBranchConditional", self._test(loop.condition), body, merge)
        out.label(body)
        self._body(loop.body)
        self._go_on(latch)
        self._go_on(head, merge)


def module(kernel: Kernel, is_vulkan: bool = False) -> Module:
    return _Writer(kernel, is_vulkan).module()
