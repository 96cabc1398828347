"""Readable, unique spellings of a module's ids."""

import re

from spvfuzz.spirv.literals import is_signed, render_number
from spvfuzz.spirv.module import Id, Inst, Module

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATS = {16: "half", 32: "float", 64: "double"}
_LONGEST = 40
_NO_LETTER = re.compile(r"\W", re.ASCII)


def spellings(module: Module) -> dict[Id, str]:
    """A name for every id: the module's own, its OpName, one that describes a type or constant, or its number."""
    names: dict[Id, str] = {}
    taken: dict[str, int] = {}

    def give(id: Id, wish: str) -> None:
        name = stem = _NO_LETTER.sub("_", wish)
        while name in taken:
            taken[stem] += 1
            name = f"{stem}_{taken[stem]}"
        taken[name] = 0
        names[id] = name

    mentioned = dict.fromkeys(
        id for inst in module.insts for id in (*filter(None, (inst.type, inst.result)), *inst.uses())
    )
    for id in mentioned:
        if id in module.names:
            give(id, module.names[id])
    for id, wish in [inst.args for inst in module.all("OpName")] + [
        inst.args[1:3] for inst in module.all("OpEntryPoint")
    ]:
        if wish and id not in names:
            give(id, wish)
    for inst in module.preamble:
        if inst.result not in names and (wish := _describe(inst, module, names)):
            give(inst.result, wish[:_LONGEST])
    for id in mentioned:
        if id not in names:
            give(id, str(int(id)))
    return names


def _describe(inst: Inst, module: Module, names: dict[Id, str]) -> str | None:
    def name(id: Id) -> str:
        return names.get(id, str(int(id)))

    match inst.op, inst.args:
        case "OpTypeInt", (width, _):
            return "u" * (not is_signed(inst)) + _INTEGERS.get(width, f"int{width}")
        case "OpTypeFloat", (width, *_):
            return _FLOATS.get(width, f"float{width}")
        case "OpTypeVector", (element, count):
            return f"v{count}{name(element)}"
        case "OpTypePointer", (storage, pointee):
            return f"ptr_{storage}_{name(pointee)}"
        case "OpTypeArray" | "OpTypeRuntimeArray", (element, *_):
            return f"arr_{name(element)}"
        case "OpConstant", (bits,) if inst.type in module.defs:
            return f"{name(inst.type)}_{render_number(bits, module.defs[inst.type]).replace('-', 'n')}"
        case "OpConstantNull" | "OpUndef", _:
            return f"{inst.op.removeprefix('Op').removeprefix('Constant').lower()}_{name(inst.type)}"
        case "OpConstantTrue" | "OpConstantFalse", _:
            return inst.op.removeprefix("OpConstant").lower()
        case "OpExtInstImport", (title,):
            return str(title).lower()
    if builtin := module.decorations.get(inst.result, {}).get("BuiltIn"):
        return str(builtin[0])
    return inst.op.removeprefix("OpType").lower() if inst.op.startswith("OpType") else None
