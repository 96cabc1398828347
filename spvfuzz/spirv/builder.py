"""Writes a module: hands out ids, shares equal types and constants, and keeps the sections in order."""

from typing import Any

from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

# The logical layout of a module (specification, 2.4). Types, constants and variables follow these.
_SECTIONS = (
    ("OpCapability",),
    ("OpExtension",),
    ("OpExtInstImport",),
    ("OpMemoryModel",),
    ("OpEntryPoint",),
    ("OpExecutionMode", "OpExecutionModeId"),
    ("OpString", "OpSource", "OpSourceContinued", "OpSourceExtension"),
    ("OpName", "OpMemberName"),
    ("OpModuleProcessed",),
    (
        *("OpDecorate", "OpDecorateId", "OpDecorateString", "OpMemberDecorate", "OpMemberDecorateString"),
        *("OpDecorationGroup", "OpGroupDecorate", "OpGroupMemberDecorate"),
    ),
)
_RANK = {op: rank for rank, ops in enumerate(_SECTIONS) for op in ops}


def section(op: str) -> int:
    """Where in a module an opcode belongs. Declarations and code share the last number."""
    return _RANK.get(op, len(_SECTIONS))


class Builder:
    def __init__(self, version: tuple[int, int] = (1, 0)) -> None:
        self.version = version
        self.code: list[Inst] = []  # the functions, in order
        self._preamble: list[Inst] = []
        self._shared: dict[tuple[Any, ...], Id] = {}
        self._names: dict[Id, str] = {}
        self._last = 0

    def fresh(self, name: str | None = None) -> Id:
        """A new id. The name is only a wish for the text form, which makes it legal and unique."""
        self._last += 1
        result = Id(self._last)
        if name:
            self._names[result] = name
        return result

    def note(self, op: str, *args: Any) -> None:
        """Add, once, a preamble instruction that has no result: a capability, a decoration, an entry point."""
        key = (op, *args)
        if key not in self._shared:
            self._shared[key] = NO_ID
            self._preamble.append(Inst(op, NO_ID, NO_ID, args))

    def declare(self, op: str, type: Id, *args: Any, result: Id = NO_ID) -> Id:
        """Add a preamble instruction with an identity of its own: a variable, a struct, a specialization constant."""
        result = result or self.fresh()
        self._preamble.append(Inst(op, type, result, args))
        return result

    def shared(self, op: str, type: Id, *args: Any) -> Id:
        """The id of this type, constant or import, which is declared on first use."""
        key = (op, type, *args)
        found = self._shared.get(key)
        if found is None:
            found = self._shared[key] = self.declare(op, type, *args)
        return found

    def type(self, op: str, *args: Any) -> Id:
        return self.shared(op, NO_ID, *args)

    def value(self, op: str, type: Id, *args: Any) -> Id:
        """Append an instruction that has a result to the code."""
        self._last += 1
        result = Id(self._last)
        self.code.append(Inst(op, type, result, args))
        return result

    def effect(self, op: str, *args: Any) -> None:
        """Append an instruction that has no result to the code."""
        self.code.append(Inst(op, NO_ID, NO_ID, args))

    def label(self, label: Id) -> None:
        self.code.append(Inst("OpLabel", NO_ID, label))

    def module(self) -> Module:
        preamble = sorted(self._preamble, key=lambda inst: section(inst.op))
        return Module((*preamble, *self.code), self.version, self._names)
