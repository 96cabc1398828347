"""The module type: a flat, immutable list of instructions, with views of its structure.

It is flat so that it can hold invalid modules too. Operands are plain Python values:

- an id is an `Id`;
- a number is an `int`: for a constant or a switch case, its unsigned bit pattern at the type's width;
- an enumerant is its name, and a mask is names joined by `|` (or `"None"`), each followed by its parameters;
- a string is a `str`, and so is the name of an extended instruction or the opcode of an `OpSpecConstantOp`
  (`"fmod"`, `"IAdd"`).
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple


class Id(int):
    """An operand that refers to another instruction's result."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"%{int(self)}"


NO_ID = Id(0)


class Inst(NamedTuple):
    op: str
    type: Id = NO_ID
    result: Id = NO_ID
    args: tuple[Any, ...] = ()

    def uses(self) -> list[Id]:
        """The ids among the operands; the result type is not one of them."""
        return [arg for arg in self.args if type(arg) is Id]

    def substitute(self, ids: Mapping[Id, Id]) -> "Inst":
        """This instruction with its type and operands renamed; its result stays."""
        args = tuple(ids.get(arg, arg) if type(arg) is Id else arg for arg in self.args)
        return Inst(self.op, ids.get(self.type, self.type), self.result, args)


class Block(NamedTuple):
    label: Id
    insts: list[Inst]  # without the OpLabel

    def successors(self) -> list[Id]:
        last = self.insts[-1] if self.insts else None
        if last is None or last.op not in ("OpBranch", "OpBranchConditional", "OpSwitch"):
            return []
        return list(dict.fromkeys(last.uses()[0 if last.op == "OpBranch" else 1 :]))


class Function(NamedTuple):
    head: Inst  # the OpFunction
    params: list[Inst]
    blocks: list[Block]  # empty for a declaration

    def insts(self) -> Iterator[Inst]:
        yield self.head
        yield from self.params
        for block in self.blocks:
            yield Inst("OpLabel", NO_ID, block.label)
            yield from block.insts
        yield Inst("OpFunctionEnd")


@dataclass(frozen=True)
class Module:
    insts: tuple[Inst, ...]
    version: tuple[int, int] = (1, 0)
    names: Mapping[Id, str] = field(default_factory=dict, compare=False)  # how the text form spells ids

    def with_insts(self, insts: Iterable[Inst]) -> "Module":
        return replace(self, insts=tuple(insts))

    @cached_property
    def defs(self) -> dict[Id, Inst]:
        return {inst.result: inst for inst in self.insts if inst.result}

    @cached_property
    def bound(self) -> int:
        """One more than the largest id that is defined or named."""
        return max([0, *self.defs, *self.names]) + 1

    @cached_property
    def preamble(self) -> tuple[Inst, ...]:
        """Everything before the first function."""
        end = next((i for i, inst in enumerate(self.insts) if inst.op == "OpFunction"), len(self.insts))
        return self.insts[:end]

    @cached_property
    def functions(self) -> dict[Id, Function]:
        """The functions in file order. Instructions that stand outside any block are left out."""
        functions: dict[Id, Function] = {}
        function = Function(Inst("OpNop"), [], [])
        body: list[Inst] = []
        for inst in self.insts[len(self.preamble) :]:
            op = inst.op
            if op == "OpLabel":
                body = []
                function.blocks.append(Block(inst.result, body))
            elif op == "OpFunction":
                function = functions[inst.result] = Function(inst, [], [])
            elif op == "OpFunctionParameter":
                function.params.append(inst)
            elif op == "OpFunctionEnd":
                body = []
            else:
                body.append(inst)
        return functions

    @cached_property
    def decorations(self) -> dict[Id, dict[str, tuple[Any, ...]]]:
        """Each decorated id's decorations with their parameters (of all, if one is repeated), groups resolved."""
        found: dict[Id, dict[str, tuple[Any, ...]]] = {}
        for inst in self.preamble:
            if inst.op in ("OpDecorate", "OpDecorateId", "OpDecorateString"):
                target, name = found.setdefault(inst.args[0], {}), inst.args[1]
                target[name] = target.get(name, ()) + inst.args[2:]
            elif inst.op == "OpGroupDecorate":
                for target in inst.args[1:]:
                    found.setdefault(target, {}).update(found.get(inst.args[0], {}))
        return found

    def all(self, op: str) -> list[Inst]:
        """The preamble's instructions with this opcode."""
        return self._by_opcode.get(op, [])

    @cached_property
    def _by_opcode(self) -> dict[str, list[Inst]]:
        found: dict[str, list[Inst]] = {}
        for inst in self.preamble:
            found.setdefault(inst.op, []).append(inst)
        return found

    @cached_property
    def imports(self) -> dict[Id, str]:
        """The name of each extended instruction set."""
        return {inst.result: inst.args[0] for inst in self.all("OpExtInstImport")}

    @cached_property
    def remarks(self) -> set[Id]:
        """The extended instruction sets that have no bearing on what the module does."""
        return {id for id, name in self.imports.items() if name.startswith("NonSemantic.") or "DebugInfo" in name}

    @cached_property
    def entry_points(self) -> dict[str, Inst]:
        return {inst.args[2]: inst for inst in self.all("OpEntryPoint")}

    @cached_property
    def is_shader(self) -> bool:
        """Whether this is a Vulkan module rather than an OpenCL one."""
        return any(inst.args[1] != "OpenCL" for inst in self.all("OpMemoryModel"))

    @cached_property
    def address_bits(self) -> int:
        return 32 if any(inst.args[0] == "Physical32" for inst in self.all("OpMemoryModel")) else 64
