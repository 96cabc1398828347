"""Writes a module in MLIR's SPIR-V dialect, so that MLIR's serializer can be tested without its deserializer.

Instructions are in the generic form, which no release has changed. Structured control flow is not written.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from spvfuzz.errors import UnsupportedError
from spvfuzz.spirv.literals import signed
from spvfuzz.spirv.module import Block, Function, Id, Inst, Module
from spvfuzz.spirv.types import Type, Types

# Decorations that are written, and promises that a module is no less right without.
_DECORATIONS = frozenset(
    ("SpecId", "BuiltIn", "Binding", "DescriptorSet", "Block", "ArrayStride", "Offset", "Constant", "Restrict"),
) | {"NoSignedWrap", "NoUnsignedWrap", "NonWritable", "Alignment", "UserSemantic"}
_LEFT_OUT = (
    "OpLine",
    "OpNoLine",
    "OpNop",
    "OpPhi",
    "OpSelectionMerge",
    "OpLoopMerge",
    "OpLifetimeStart",
    "OpLifetimeStop",
)
_RENAMED = {"OpInBoundsAccessChain": "AccessChain"}
_LITERALS = {"OpCompositeExtract": "indices", "OpCompositeInsert": "indices", "OpVectorShuffle": "components"}
_SETS = {"OpenCL.std": "CL", "GLSL.std.450": "GL"}
_SPEC_SCALARS = ("OpSpecConstant", "OpSpecConstantTrue", "OpSpecConstantFalse")


def render(module: Module) -> str:
    """The module must be valid. Raises UnsupportedError, naming what cannot be written."""
    return "\n".join([*_Writer(module).lines(), ""])


def _symbol(name: str) -> str:
    return (
        '@"'
        + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:02X}" for b in name.encode(errors="replace"))
        + '"'
    )


class _Writer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.types = Types(module)
        self.kernels = {entry.args[1]: name for name, entry in module.entry_points.items()}

    def symbol(self, id: Id) -> str:
        return _symbol(self.kernels[id]).replace("\\5F", "_") if id in self.kernels else f"@id{int(id)}"

    def type(self, type: Type, depth: int = 0) -> str:
        inst, element = self.module.defs[type.id], type.element and self.type(type.element, depth)
        stride = self.module.decorations.get(type.id, {}).get("ArrayStride")
        layout = f", stride={stride[0]}" if stride else ""
        match inst.op:
            case "OpTypeBool" | "OpTypeInt" | "OpTypeFloat":
                return f"{'f' if type.kind == 'float' else 'si' if type.signed else 'i'}{type.width}"
            case "OpTypeVector":
                return f"vector<{type.count}x{element}>"
            case "OpTypeMatrix":
                return f"!spirv.matrix<{type.count} x {element}>"
            case "OpTypeArray" if self.module.defs[inst.args[1]].op == "OpConstant":
                return f"!spirv.array<{type.count} x {element}{layout}>"
            case "OpTypeRuntimeArray":
                return f"!spirv.rtarray<{element}{layout}>"
            case "OpTypePointer" if depth < 8:  # a struct may point to itself
                return f"!spirv.ptr<{self.type(self.types[type.pointee], depth + 1)}, {type.storage}>"
            case "OpTypeStruct":
                laid_out = any(
                    each.args[::2][:2] == (type.id, "Offset") for each in self.module.all("OpMemberDecorate")
                )
                pairs = zip(type.members, type.offsets, strict=True)
                members = (self.type(member, depth) + f" [{offset}]" * laid_out for member, offset in pairs)
                return f"!spirv.struct<({', '.join(members)})>"
        raise UnsupportedError(f"this {inst.op}")

    def type_of(self, id: Id) -> str:
        return self.type(self.types[self.module.defs[id].type])

    def lines(self) -> Iterator[str]:
        module = self.module
        members = (inst.args[2] for inst in module.all("OpMemberDecorate"))
        if odd := {*members, *(name for each in module.decorations.values() for name in each)} - _DECORATIONS:
            raise UnsupportedError(f"the decoration {min(odd)}")
        if module.all("OpExecutionModeId") or len(self.kernels) != len(module.all("OpEntryPoint")):
            raise UnsupportedError("these entry points")
        needs = (", ".join(inst.args[0] for inst in module.all(op)) for op in ("OpCapability", "OpExtension"))
        triple = "v{}.{}, [{}], [{}]".format(*module.version, *needs)
        yield f"spirv.module {' '.join(module.all('OpMemoryModel')[0].args)} requires #spirv.vce<{triple}> {{"
        yield from (f"  {line}" for inst in module.preamble if (line := self._declaration(inst)))
        for function in module.functions.values():
            yield from self._function(function)
        for inst in module.all("OpEntryPoint"):
            yield f'  spirv.EntryPoint "{inst.args[0]}" {", ".join(map(self.symbol, inst.uses()))}'
        for inst in module.all("OpExecutionMode"):
            operands = ", ".join([f'"{inst.args[1]}"', *map(str, inst.args[2:])])
            yield f"  spirv.ExecutionMode {self.symbol(inst.args[0])} {operands}"
        yield "}"

    def _declaration(self, inst: Inst) -> str | None:
        """Variables and specialization constants are symbols, which can refer only to others of their kind."""
        decorations = self.module.decorations.get(inst.result, {})
        name, parts = self.symbol(inst.result), ", ".join(map(self.symbol, inst.uses()))
        if "BuiltIn" in decorations and inst.op != "OpVariable":
            raise UnsupportedError("a built-in constant")
        if inst.op in _SPEC_SCALARS:
            spec_id = f" spec_id({decorations['SpecId'][0]})" if "SpecId" in decorations else ""
            return f"spirv.SpecConstant {name}{spec_id} = {self._attribute(inst)}"
        if inst.op not in ("OpVariable", "OpSpecConstantComposite"):
            return None
        if any(self.module.defs[id].op not in (*_SPEC_SCALARS, "OpSpecConstantComposite") for id in inst.uses()):
            raise UnsupportedError(f"an {inst.op} that holds a plain constant")
        if inst.op == "OpSpecConstantComposite":
            return f"spirv.SpecConstantComposite {name} ({parts}) : {self.type_of(inst.result)}"
        words = [name, *[f"initializer({parts})"] * bool(parts)]
        if "Binding" in decorations:
            words.append(f"bind({decorations.get('DescriptorSet', (0,))[0]}, {decorations['Binding'][0]})")
        if "BuiltIn" in decorations:
            words.append(f'built_in("{decorations["BuiltIn"][0]}")')
        return f"spirv.GlobalVariable {' '.join(words)} : {self.type_of(inst.result)}"

    def _number(self, inst: Inst) -> str:
        type = self.types[inst.type].scalar
        if type.kind == "bool":
            return str(inst.op.endswith("True")).lower()
        if inst.op not in ("OpConstant", "OpSpecConstant", "OpConstantNull") or type.kind not in ("int", "float"):
            raise UnsupportedError(f"this {inst.op}")
        bits = inst.args[0] if inst.args else 0
        return f"0x{bits:0{type.width // 4}X}" if type.kind == "float" else str(signed(bits, type.width))

    def _attribute(self, inst: Inst) -> str:
        type, parts = self.types[inst.type], [self.module.defs[id] for id in inst.uses()]
        if type.kind == "array" and parts:
            return f"[{', '.join(map(self._attribute, parts))}]"
        if type.kind == "vector":
            return f"dense<[{', '.join(map(self._number, parts or [inst] * type.count))}]> : {self.type(type)}"
        return self._number(inst) + f" : {self.type(type)}" * (type.kind != "bool")

    def _global_use(self, inst: Inst) -> str:
        """Inside a function, each global that it uses needs an operation that gives its value."""
        type, name = self.type_of(inst.result), self.symbol(inst.result)
        if inst.op == "OpVariable":
            return f"spirv.mlir.addressof {name} : {type}"
        if inst.op in (*_SPEC_SCALARS, "OpSpecConstantComposite"):
            return f"spirv.mlir.referenceof {name} : {type}"
        if inst.op == "OpUndef":
            return f"spirv.Undef : {type}"
        if not inst.op.startswith("OpConstant"):
            raise UnsupportedError(inst.op)
        return f'"spirv.Constant"() {{value = {self._attribute(inst)}}} : () -> {type}'

    def _typed(self, ids: Sequence[Id]) -> str:
        return ", ".join(f"{id!r}: {self.type_of(id)}" for id in ids)

    def _function(self, function: Function) -> Iterator[str]:
        head = function.head
        if not function.blocks:
            raise UnsupportedError("an imported function")
        result = "" if self.module.defs[head.type].op == "OpTypeVoid" else f" -> {self.type_of(head.result)}"
        params = self._typed([inst.result for inst in function.params])
        yield f'  spirv.func {self.symbol(head.result)}({params}){result} "{head.args[0]}" {{'
        code = [inst for block in function.blocks for inst in block.insts if inst.op not in ("OpLine", "OpLoopMerge")]
        used = {id for inst in code for id in inst.uses()}
        for inst in self.module.preamble:
            if inst.type and inst.result in used:
                yield f"    {inst.result!r} = {self._global_use(inst)}"
        phis = {block.label: [inst for inst in block.insts if inst.op == "OpPhi"] for block in function.blocks}
        for block in function.blocks:
            if block is not function.blocks[0]:
                yield f"  ^bb{int(block.label)}({self._typed([phi.result for phi in phis[block.label]])}):"
            for inst in block.insts:
                if inst.op.endswith("Merge") and self.module.is_shader:
                    raise UnsupportedError("structured control flow")
                if inst.op.startswith("OpBranch"):
                    yield f"    {self._branch(inst, block, phis)}"
                elif inst.op not in _LEFT_OUT:
                    yield f"    {self._operation(inst)}"
        yield "  }"

    def _branch(self, inst: Inst, block: Block, phis: dict[Id, list[Inst]]) -> str:
        def target(label: Id) -> str:
            values = [phi.args[phi.args.index(block.label) - 1] for phi in phis[label]]
            passed = f"({', '.join(map(repr, values))} : {', '.join(map(self.type_of, values))})" if values else ""
            return f"^bb{int(label)}{passed}"

        if inst.op == "OpBranch":
            return f"spirv.Branch {target(inst.args[0])}"
        return f"spirv.BranchConditional {inst.args[0]!r}, {target(inst.args[1])}, {target(inst.args[2])}"

    def _operation(self, inst: Inst) -> str:
        name, attribute = _RENAMED.get(inst.op, inst.op[2:]), ""
        args: Sequence[Any] = inst.args
        if inst.op == "OpExtInst":
            name, args = f"{_SETS.get(self.module.imports[args[0]])}.{args[1]}", args[2:]
        elif inst.op == "OpFunctionCall":
            attribute, args = f"callee = {self.symbol(args[0])}", args[1:]
        elif inst.op == "OpVariable":
            attribute, args = f"storage_class = #spirv.storage_class<{args[0]}>", args[1:]
        elif inst.op in ("OpLoad", "OpStore"):
            args = args[: 1 + (inst.op == "OpStore")]
        elif inst.op in _LITERALS:
            numbers = ", ".join(f"{signed(arg, 32)} : i32" for arg in args if type(arg) is not Id)
            attribute, args = f"{_LITERALS[inst.op]} = [{numbers}]", inst.uses()
        if inst.op == "OpSwitch" or any(type(arg) is not Id for arg in args):
            raise UnsupportedError(inst.op)
        gives = bool(inst.type) and self.module.defs[inst.type].op != "OpTypeVoid"
        signature = f"({', '.join(map(self.type_of, args))}) -> {self.type_of(inst.result) if gives else '()'}"
        operation = f'"spirv.{name}"({", ".join(map(repr, args))})' + f" {{{attribute}}}" * bool(attribute)
        return f"{inst.result!r} = " * gives + f"{operation} : {signature}"
