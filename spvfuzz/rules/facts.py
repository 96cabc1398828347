"""What the rules ask about a module. Nothing here assumes that the module is valid."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from spvfuzz.rules.environment import Environment
from spvfuzz.spirv import flow
from spvfuzz.spirv.grammar import grammar
from spvfuzz.spirv.module import NO_ID, Block, Function, Id, Inst, Module

NOTHING = Inst("OpNop")
NUMERIC = ("int", "float")
ACCESS_CHAINS = ("OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain")
DECORATE = ("OpDecorate", "OpDecorateId", "OpDecorateString")
MEMBER_DECORATE = ("OpMemberDecorate", "OpMemberDecorateString")


class Shape(NamedTuple):
    """A scalar or vector type. Of any other there is only the kind: its opcode, as in "OpTypePointer"."""

    kind: str  # "bool", "int" or "float"
    width: int = 0
    lanes: int = 1
    signed: bool = False

    def is_scalar(self, *kinds: str) -> bool:
        return self.kind in kinds and self.lanes == 1


class Decoration(NamedTuple):
    target: Id
    member: int | None
    name: str
    values: tuple[Any, ...]
    inst: Inst


def is_type(inst: Inst) -> bool:
    return inst.op.startswith("OpType")


def is_constant(inst: Inst) -> bool:
    return inst.op.startswith(("OpConstant", "OpSpecConstant"))


def implied(capabilities: Iterable[str]) -> set[str]:
    """These capabilities, with all that they declare implicitly (3.2.30)."""
    table = grammar().enums["Capability"]
    found: set[str] = set()
    pending = list(capabilities)
    while pending:
        entry = table.named(pending.pop())
        if entry.name not in found:
            found.add(entry.name)
            pending += entry.capabilities
    return found


class Facts:
    def __init__(self, module: Module, env: Environment) -> None:
        self.module, self.env, self.version = module, env, module.version
        self.opcodes: dict[str, list[Inst]] = {}
        self._shapes: dict[Id, Shape] = {}
        for inst in module.insts:
            self.opcodes.setdefault(inst.op, []).append(inst)

    def __getitem__(self, id: Id) -> Inst:
        return self.module.defs.get(id, NOTHING)

    def of(self, *opcodes: str) -> list[Inst]:
        return [inst for op in opcodes for inst in self.opcodes.get(op, ())]

    def starting(self, *prefixes: str) -> list[Inst]:
        return self.of(*(op for op in self.opcodes if op.startswith(prefixes)))

    def operations(self, *opcodes: str) -> list[Inst]:
        """As `of`, and each OpSpecConstantOp of these as the instruction that it stands for."""
        folded = (
            Inst(f"Op{inst.args[0]}", inst.type, inst.result, inst.args[1:]) for inst in self.of("OpSpecConstantOp")
        )
        return self.of(*opcodes) + [inst for inst in folded if inst.op in opcodes]

    def type(self, value: Id) -> Inst:
        return self[self[value].type]

    def shape(self, type: Id) -> Shape:
        if type not in self._shapes:
            self._shapes[type] = self._shape(self[type])
        return self._shapes[type]

    def _shape(self, inst: Inst) -> Shape:
        if inst.op == "OpTypeVector" and self[inst.args[0]].op in ("OpTypeBool", "OpTypeInt", "OpTypeFloat"):
            return self.shape(inst.args[0])._replace(lanes=inst.args[1])
        if inst.op in ("OpTypeInt", "OpTypeFloat"):
            return Shape(inst.op[6:].lower(), inst.args[0], 1, inst.op == "OpTypeInt" and inst.args[1] == 1)
        return Shape("bool" if inst.op == "OpTypeBool" else inst.op)

    def shape_of(self, value: Id) -> Shape:
        return self.shape(self[value].type)

    def pointer(self, value: Id) -> tuple[str, Id]:
        """The storage class and the pointee of a value; neither if it is no pointer."""
        type = self.type(value)
        return (type.args[0], type.args[1]) if type.op == "OpTypePointer" else ("", NO_ID)

    def constant(self, value: Id) -> int | None:
        """An integer that no specialization can change."""
        inst = self[value]
        if inst.op in ("OpConstant", "OpConstantNull") and self.shape(inst.type).is_scalar("int"):
            return inst.args[0] if inst.args else 0
        return None

    def count(self, type: Id) -> int | None:
        """How many parts a composite type has: 0 for any other type, None if that is not known yet."""
        inst = self[type]
        if inst.op == "OpTypeArray":
            return self.constant(inst.args[1])
        if inst.op in ("OpTypeVector", "OpTypeMatrix"):
            return int(inst.args[1])
        return None if inst.op == "OpTypeRuntimeArray" else len(inst.args) * (inst.op == "OpTypeStruct")

    def part(self, type: Id, index: int) -> Id:
        """The type of a composite's part, or NO_ID if it has none at that index."""
        inst, count = self[type], self.count(type)
        if count is not None and index >= count:
            return NO_ID
        return inst.args[index if inst.op == "OpTypeStruct" else 0]

    def within(self, type: Id) -> Iterator[Inst]:
        """A type and all that it holds by value."""
        seen, pending = {type}, [type]
        while pending:
            inst = self[pending.pop()]
            yield inst
            parts = inst.uses()[: None if inst.op == "OpTypeStruct" else 1] if self.count(inst.result) != 0 else []
            pending += (part for part in parts if part not in seen)
            seen.update(parts)

    @cached_property
    def capabilities(self) -> set[str]:
        return implied(inst.args[0] for inst in self.of("OpCapability"))

    @cached_property
    def extensions(self) -> set[str]:
        return {inst.args[0] for inst in self.of("OpExtension")}

    @cached_property
    def models(self) -> tuple[str, ...]:
        """The addressing model and the memory model."""
        return next((inst.args for inst in self.of("OpMemoryModel")), ("", ""))

    @cached_property
    def decorations(self) -> list[Decoration]:
        """One for each id or member that a decoration reaches, directly or through a group."""
        found = [Decoration(i.args[0], i.args[1], i.args[2], i.args[3:], i) for i in self.of(*MEMBER_DECORATE)]
        grouped: dict[Id, list[Decoration]] = {}
        for inst in self.of(*DECORATE):
            each = Decoration(inst.args[0], None, inst.args[1], inst.args[2:], inst)
            (grouped.setdefault(each.target, []) if self[each.target].op == "OpDecorationGroup" else found).append(each)
        for inst in self.of("OpGroupDecorate"):
            found += (each._replace(target=to) for each in grouped.get(inst.args[0], ()) for to in inst.args[1:])
        for inst in self.of("OpGroupMemberDecorate"):
            pairs = list(zip(inst.args[1::2], inst.args[2::2], strict=True))
            found += (each._replace(target=to, member=at) for each in grouped.get(inst.args[0], ()) for to, at in pairs)
        return found

    def decorated(self, *names: str) -> list[Decoration]:
        return [each for each in self.decorations if each.name in names]

    def has(self, target: Id, name: str) -> bool:
        return name in self.module.decorations.get(target, ())

    def blocks(self) -> Iterator[tuple[Function, Block]]:
        return ((function, block) for function in self.module.functions.values() for block in function.blocks)

    @cached_property
    def graphs(self) -> dict[Id, dict[Id, list[Id]]]:
        """Each function's control flow."""
        return {id: flow.successors(function) for id, function in self.module.functions.items()}

    @cached_property
    def _spans(self) -> dict[Id, tuple[int, int]]:
        """For each reachable block, when a walk of the dominator tree enters it and leaves it."""
        spans: dict[Id, tuple[int, int]] = {}
        for graph in self.graphs.values():
            children: dict[Id, list[Id]] = {}
            for label, parent in flow.dominators(graph).items():
                children.setdefault(parent, []).extend([label] * (label != parent))
            pending = [(label, -1) for label in list(graph)[:1]]
            clock = 2 * len(spans)
            while pending:
                label, entered = pending.pop()
                clock += 1
                if entered < 0:
                    pending += [(label, clock), *((child, -1) for child in children.get(label, ()))]
                else:
                    spans[label] = entered, clock
        return spans

    def reachable(self, label: Id) -> bool:
        return label in self._spans

    def dominates(self, first: Id, second: Id) -> bool:
        """Of two blocks in one function. Every block dominates an unreachable one."""
        if second not in self._spans or first not in self._spans:
            return second not in self._spans
        return self._spans[first][0] <= self._spans[second][0] <= self._spans[first][1]

    @cached_property
    def calls(self) -> dict[Id, list[Id]]:
        functions = self.module.functions
        return {
            id: [inst.args[0] for inst in function.insts() if inst.op == "OpFunctionCall" and inst.args[0] in functions]
            for id, function in functions.items()
        }

    def call_tree(self, entry: Id) -> list[Id]:
        """The functions that an entry point reaches; a caller comes first unless they recurse."""
        return flow.reverse_post_order({entry: [], **self.calls} if entry in self.calls else {})

    def interface(self, entry: Id) -> list[Id]:
        """The global variables that an entry point must list: before 1.4 only inputs and outputs."""
        insts = (inst for id in self.call_tree(entry) for inst in self.module.functions[id].insts())
        variables = (self[id] for id in dict.fromkeys(id for inst in insts for id in inst.uses()))
        return [
            inst.result
            for inst in variables
            if inst.op == "OpVariable"
            and (inst.args[0] != "Function" if self.version >= (1, 4) else inst.args[0] in ("Input", "Output"))
        ]
