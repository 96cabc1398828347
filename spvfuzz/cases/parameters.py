"""What a module's entry points take: their parameters or bindings, and the work-group size they insist on."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from spvfuzz.cases import values
from spvfuzz.errors import UnsupportedError
from spvfuzz.spirv.module import Id, Inst, Module
from spvfuzz.spirv.types import Type, Types

_PASSES_POINTER = {
    *("OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain"),
    *("OpBitcast", "OpCopyObject", "OpPhi", "OpSelect", "OpPtrCastToGeneric", "OpGenericCastToPtr"),
}


@dataclass(frozen=True)
class Parameter:
    id: Id
    kind: Literal["buffer", "value", "local"]
    type: Type | None  # of the value, of the binding, or of what is reached through the pointer; None if nothing is
    is_binding: bool = False

    @property
    def type_name(self) -> str:
        """The type as a header names it. A mixture is bytes."""
        if self.type is None:
            return "uchar"
        if self.type.kind == "vector" and not self.is_binding:
            return values.type_name(component(self.type), self.type.count)
        found = _components(self.type)
        return values.type_name(found.pop()) if len(found) == 1 else "uchar"


def component(type: Type) -> np.dtype:
    """Integers count as signed: those of a kernel have no sign to go by."""
    scalar = type.scalar
    if not 0 < scalar.size <= 8:
        raise UnsupportedError(f"an argument of {scalar.width} bits")
    return np.dtype(f"<{'f' if scalar.kind == 'float' else 'i'}{scalar.size}")


def _components(type: Type) -> set[np.dtype]:
    found, seen, waiting = set(), set(), [type]
    while waiting:
        part = waiting.pop()
        if part.id not in seen and part.kind != "opaque":
            seen.add(part.id)
            if part.is_aggregate:
                waiting += [part.element] if part.element else part.members
            else:
                found.add(component(part))
    return found


def parameters(module: Module, kernel: str) -> dict[int, Parameter]:
    """By argument index; for Vulkan by binding, then the push constants. Raises UnsupportedError for the rest."""
    try:
        return _bindings(module) if module.is_shader else _arguments(module, module.entry_points[kernel].args[1])
    except (KeyError, IndexError, TypeError, ValueError):
        raise UnsupportedError(f"the signature of {kernel} is malformed") from None


def _bindings(module: Module) -> dict[int, Parameter]:
    types = Types(module)
    used = {id for inst in module.insts[len(module.preamble) :] for id in inst.uses()}
    found: dict[int, Parameter] = {}
    pushed = None
    for variable in module.all("OpVariable"):
        decorations = module.decorations.get(variable.result, {})
        storage = variable.args[0]
        in_reach = "Binding" in decorations and decorations.get("DescriptorSet", (0,))[0] == 0
        if storage in ("Uniform", "StorageBuffer") and in_reach:
            pointee = types[types[variable.type].pointee]
            found.setdefault(decorations["Binding"][0], Parameter(variable.result, "buffer", pointee, True))
        elif storage == "PushConstant" and variable.result in used:
            pushed = Parameter(variable.result, "value", types[types[variable.type].pointee])
        elif storage in ("Uniform", "StorageBuffer", "UniformConstant") and variable.result in used:
            raise UnsupportedError(f"a {storage} variable that is no buffer bound in set 0")
    if pushed:
        found[max(found, default=-1) + 1] = pushed
    return found


def _arguments(module: Module, function: Id) -> dict[int, Parameter]:
    types = Types(module)
    users: dict[Id, list[Inst]] = defaultdict(list)
    for inst in module.insts[len(module.preamble) :]:
        for id in inst.uses():
            users[id].append(inst)
    found = {}
    for index, inst in enumerate(module.functions[function].params):
        type = types[inst.type]
        if type.kind == "opaque":
            raise UnsupportedError(f"argument {index} is an {module.defs[inst.type].op.removeprefix('OpType')}")
        if type.kind != "pointer":
            found[index] = Parameter(inst.result, "value", type)
        elif type.storage == "Function":  # how a struct is passed by value
            found[index] = Parameter(inst.result, "value", types[type.pointee])
        else:
            pointee: Type | None = types[type.pointee]
            if types[type.pointee].size <= 1:
                pointee = _reached(module, types, users, inst.result)
            found[index] = Parameter(inst.result, "local" if type.storage == "Workgroup" else "buffer", pointee)
    return found


def _reached(module: Module, types: Types, users: Mapping[Id, list[Inst]], pointer: Id) -> Type | None:
    """The largest type accessed through a pointer whose own type, being LLVM's opaque one, says nothing."""
    accessed: list[Type] = []
    seen: set[tuple[Id, bool]] = set()
    waiting = [(pointer, False)]  # an id, and whether it only holds the address of such a pointer
    while waiting:
        id, holds = item = waiting.pop()
        if item in seen:
            continue
        seen.add(item)
        for inst in users.get(id, ()):
            if inst.op in _PASSES_POINTER:
                waiting.append((inst.result, holds))
                if not holds and inst.op.endswith("AccessChain"):
                    accessed.append(types[types[module.defs[id].type].pointee])
            elif inst.op == "OpFunctionCall":
                params = module.functions[inst.args[0]].params
                waiting += [(p.result, holds) for p, arg in zip(params, inst.args[1:], strict=False) if arg == id]
            elif holds:
                waiting += [(inst.result, False)] * (inst.op == "OpLoad")
            elif inst.op == "OpStore" and inst.args[1] == id:
                waiting.append((inst.args[0], True))
            elif inst.op == "OpExtInst" and "half" in inst.args[1] and inst.args[1].startswith("v"):
                accessed.append(Type(inst.result, "float", 2, 2, 16))
            elif inst.op == "OpStore" or (inst.op == "OpExtInst" and inst.args[1] == "vstoren"):
                stored = types[module.defs[inst.args[1 if inst.op == "OpStore" else 2]].type]
                accessed.append(stored if inst.op == "OpStore" else stored.scalar)
            elif inst.op == "OpLoad" or (inst.op.startswith("OpAtomic") and inst.type):
                accessed.append(types[inst.type])
            elif inst.op == "OpExtInst" and inst.args[1] == "vloadn":
                accessed.append(types[inst.type].scalar)
    return max((type for type in accessed if type.size), key=lambda type: type.size, default=None)


def local_size_sources(module: Module, kernel: str) -> list[int | Inst]:
    """The three sizes that the module insists on, each a number or a constant's instruction; none if it is free."""
    for id, decorations in module.decorations.items():
        inst = module.defs.get(id)
        if decorations.get("BuiltIn") == ("WorkgroupSize",) and inst and inst.op.endswith("ConstantComposite"):
            return [module.defs[part] for part in inst.uses() if part in module.defs]
    entry = module.entry_points.get(kernel)
    for inst in (*module.all("OpExecutionMode"), *module.all("OpExecutionModeId")):
        if entry and inst.args[0] == entry.args[1] and inst.args[1] in ("LocalSize", "LocalSizeId"):
            return [module.defs.get(size, 0) if type(size) is Id else size for size in inst.args[2:]]
    return []


def spec_id(module: Module, source: int | Inst) -> int | None:
    decorations = module.decorations.get(source.result, {}) if isinstance(source, Inst) else {}
    return decorations.get("SpecId", (None,))[0]


def required_local_size(module: Module, kernel: str, spec: Mapping[int, str]) -> tuple[int, ...] | None:
    found = []
    for source in local_size_sources(module, kernel):
        if isinstance(source, Inst) and source.op not in ("OpConstant", "OpSpecConstant"):
            raise UnsupportedError(f"a work-group size that is an {source.op}")
        default = source.args[0] if isinstance(source, Inst) else source
        constant = spec_id(module, source)
        found.append(values.parse_integer(spec[constant]) if constant is not None and constant in spec else default)
    if 0 in found:
        raise UnsupportedError("a work-group size of 0")
    return tuple(found) or None


def specialize_local_size(module: Module, kernel: str, local_size: tuple[int, ...]) -> dict[int, str]:
    """The specialization values that ask for this work-group size, as far as the module leaves it open."""
    sources = zip(local_size_sources(module, kernel), (*local_size, 1, 1), strict=False)
    return {constant: str(size) for source, size in sources if (constant := spec_id(module, source)) is not None}
