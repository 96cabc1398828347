"""Prints a whole kernel: its arguments, globals, functions and entry point."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spvfuzz.kernel.layout import ENTRY_POINT, ITEM, Argument, Layout
from spvfuzz.kernel.to_spirv.statements import Statements
from spvfuzz.kernel.tree import Block, Const, Declare, Function, Global
from spvfuzz.kernel.types import UINT, VOID, Pointer, Space, Type, from_bits, size
from spvfuzz.rules.environment import environments
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

# What every release of spirv-val accepts in the OpenCL 2.2 environment.
_PLAIN_OPENCL = frozenset(
    (
        "Addresses",
        "Kernel",
        "Int8",
        "Int16",
        "Int64",
        "Float64",
        "Float16Buffer",
        "Vector16",
        "GenericPointer",
        "Groups",
        "Linkage",
    )
)


class Printed(NamedTuple):
    module: Module
    target_env: str
    spec: dict[int, str]  # as `Launch.spec`


def print_spirv(layout: Layout) -> Printed:
    printer = _Printer(layout)
    module = printer.module()
    specs = sorted(printer.specs.items())
    values = {number: repr(from_bits(spec.type, spec.value)) for number, spec in specs if spec.value is not None}
    return Printed(module, _environment(module), values)


def _environment(module: Module) -> str:
    minor = module.version[1]
    if module.is_shader:
        return environments(module)[0]
    plain = all(inst.args[0] in _PLAIN_OPENCL for inst in module.all("OpCapability"))
    return f"opencl2.{2 if minor else 0}" if plain and minor <= 2 else f"spv1.{minor}"


class _Printer(Statements):
    def module(self) -> Module:
        out = self.out
        self._globals: list[Id] = []
        if self.vulkan:
            self.capability("Shader")
            out.note("OpMemoryModel", "Logical", "GLSL450")
        else:
            self.capability("Addresses")
            self.capability("Kernel")
            out.note("OpMemoryModel", f"Physical{self.target.address_bits}", "OpenCL")
        if "debug-info" in self.styles:
            self._describe_source()
        for definition in self.layout.definitions:
            if isinstance(definition, Global):
                self._global(definition)
            else:
                self._helper(definition)
        self._entry_point()
        out.code[:0] = self.imports
        self._add_capabilities()
        return out.module()

    def _describe_source(self) -> None:
        self.source = self.out.declare("OpString", NO_ID, f"{ENTRY_POINT}.src")
        self.out.note("OpSource", *(("GLSL", 450) if self.vulkan else ("OpenCL_C", 200000)), self.source)
        self.out.note("OpSourceExtension", "GL_EXT_control_flow_attributes" if self.vulkan else "cl_khr_fp64")
        if self.target.spirv >= (1, 1):
            self.out.note("OpModuleProcessed", "spvfuzz")

    def _global(self, definition: Global) -> None:
        var = definition.var
        self.at_module_scope = True
        initial = [self.value(definition.value)] if definition.value else []
        self.at_module_scope = False
        type, result = self.type(Pointer(var.type, var.space)), self.out.fresh(var.name)
        self.variables[var.name] = self.out.declare(
            "OpVariable", type, self.storage(var.space), *initial, result=result
        )
        self._globals.append(result)
        if var.space is Space.CONSTANT:
            self.out.note("OpDecorate", result, "Constant")

    def _open(self, name: str, result: Type, params: Sequence[tuple[str, Type]], control: str) -> list[Id]:
        types = [self.type(type) for _, type in params]
        function = self.functions[name] = self.out.fresh(name)
        signature = self.out.type("OpTypeFunction", self.type(result), *types)
        self.out.code.append(Inst("OpFunction", self.type(result), function, (control or "None", signature)))
        if "debug-info" in self.styles:
            self.out.note("OpName", function, name)
        ids = [self.out.fresh(param) for param, _ in params]
        self.out.code += [Inst("OpFunctionParameter", type, id) for type, id in zip(types, ids, strict=True)]
        return ids

    def _helper(self, function: Function) -> None:
        ids = self._open(function.name, function.result, [(p.name, p.type) for p in function.params], function.hint)
        self.function_body(dict(zip(function.params, ids, strict=True)), function.body)
        self.out.effect("OpFunctionEnd")

    def _entry_point(self) -> None:
        arguments = self.layout.arguments
        params = [(argument.name, argument.type) for argument in arguments]
        self.arguments = self._open(ENTRY_POINT, VOID, [] if self.vulkan else params, "")
        self.function_body({}, Block((Declare(ITEM, self.layout.item_number()), *self.layout.kernel.bodies)))
        self.out.effect("OpFunctionEnd")
        views = [(variable, arguments[index]) for (index, _), variable in self.views.items()]
        self._globals += self.views.values()
        self._decorate_buffers(
            views or [pair for pair in zip(self.arguments, arguments, strict=False) if pair[1].role != "value"]
        )
        function = self.functions[ENTRY_POINT]
        interface = [*self.built_ins.values(), *(self._globals if self.target.spirv >= (1, 4) else ())]
        self.out.note("OpEntryPoint", "GLCompute" if self.vulkan else "Kernel", function, ENTRY_POINT, *interface)
        if not self.vulkan:
            self.out.note("OpExecutionMode", function, "ContractionOff")
        self._work_group_size(function)

    def _work_group_size(self, function: Id) -> None:
        sizes = (*self.layout.kernel.grid.local_size, 1, 1)[:3]
        if "size-by-id" in self.styles:
            self.out.note("OpExecutionModeId", function, "LocalSizeId", *map(self.word, sizes))
        elif self.vulkan or "required-size" in self.styles:
            self.out.note("OpExecutionMode", function, "LocalSize", *sizes)
            if "size-constant" in self.styles:
                parts = [self.constant(Const(UINT, (length,))) for length in sizes]
                constant = self.out.declare("OpConstantComposite", self.type(UINT.times(3)), *parts)
                self.out.note("OpDecorate", constant, "BuiltIn", "WorkgroupSize")

    def _decorate_buffers(self, buffers: list[tuple[Id, Argument]]) -> None:
        """Promises that are true of every launch, and that optimisers act on."""
        out = self.out
        own = [buffer for buffer, argument in buffers if argument.is_unaliased]
        unaliased: tuple[Any, ...] = ("Restrict",) if self.vulkan else ("FuncParamAttr", "NoAlias")
        if "decoration-groups" in self.styles and own:
            group = out.fresh()
            out.note("OpDecorate", group, *unaliased)
            out.declare("OpDecorationGroup", NO_ID, result=group)
            out.note("OpGroupDecorate", group, *own)
        elif "restrict" in self.styles:
            for buffer in own:
                out.note("OpDecorate", buffer, *unaliased)
        if "argument-decorations" not in self.styles:
            return
        for buffer, argument in buffers:
            if argument.role == "in":
                out.note("OpDecorate", buffer, *(("NonWritable",) if self.vulkan else ("FuncParamAttr", "NoWrite")))
            if self.vulkan:
                if self.target.spirv >= (1, 4):
                    out.note("OpDecorateString", buffer, "UserSemantic", argument.name)
            elif self.target.spirv >= (1, 2) and argument.index % 2:
                out.note("OpDecorateId", buffer, "AlignmentId", self.word(size(argument.element)))
            else:
                out.note("OpDecorate", buffer, "Alignment", size(argument.element))

    def _add_capabilities(self) -> None:
        """Declare what the grammar says that the opcodes need, where the module's own kind does not bring it."""
        own, other = ({"Shader", "Matrix"}, "Kernel") if self.vulkan else ({"Kernel", "Addresses"}, "Shader")
        for op in sorted({inst.op for inst in self.out.code}):
            enabling = [name for name in grammar().opcodes.by_name[op].capabilities if name != other]
            if enabling and own.isdisjoint(enabling):
                self.capability(enabling[0])
                if enabling[0] == "BitInstructions":
                    self.out.note("OpExtension", "SPV_KHR_bit_instructions")
