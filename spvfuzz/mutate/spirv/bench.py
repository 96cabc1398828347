"""Where a module may be mutated, which types it can compute with, and the code that a mutation has written so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from spvfuzz.cases.case import Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.edit.inline import STANDARD_SETS, merges, phis_after_split
from spvfuzz.edit.liveness import CHAINS, MERGES, is_pointer, live, unreachable
from spvfuzz.generate.samples import Samples
from spvfuzz.kernel.types import Num
from spvfuzz.mutate.dice import Dice
from spvfuzz.spirv.grammar import Entry, grammar
from spvfuzz.spirv.module import NO_ID, Function, Id, Inst

# The grammar's classes of opcodes that only compute a result from their operands.
_PURE = frozenset({"Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite"})
_MOVABLE = _PURE | {"Memory", "Function", "Atomic", "Barrier", "Group", "Non-Uniform", "Debug"}
# What the grammar calls the other operands that may be any value of their type, unlike a scope or a member's index.
_DATA = frozenset({"Value", "X", "Object", "Comparator", "Predicate", "Condition", "Selector"})
_CAPABILITIES = {("u", 8): "Int8", ("u", 16): "Int16", ("u", 64): "Int64", ("f", 16): "Float16", ("f", 64): "Float64"}
_EVERY_OPENCL_DEVICE = frozenset({"Int8", "Int16", "Int64", "Vector16"})  # of the full profile
_STORAGES = ("Function", "CrossWorkgroup", "Workgroup", "Generic", "UniformConstant")


class Use(NamedTuple):
    """An operand: its instruction's position, and its place among that one's operands."""

    at: int
    place: int


def opcode(inst: Inst) -> Entry:
    return grammar().opcodes.by_name[inst.op]


def with_operand(inst: Inst, place: int, value: Any) -> Inst:
    return inst._replace(args=(*inst.args[:place], value, *inst.args[place + 1 :]))


class Bench(Editor):
    def __init__(self, case: Case, dice: Dice, donor: Callable[[], Case] | None = None) -> None:
        super().__init__(case)
        self.dice, self.donor = dice, donor
        self.written: list[Inst] = []
        self.variables: list[Inst] = []
        self.interface: list[Id] = []  # variables that every entry point has to list
        self._capabilities = {inst.args[0] for inst in self.module.all("OpCapability")}
        self._added: list[Inst] = []  # capabilities and imports
        self._numbers: dict[Id, Num | None] = {}

    # Places

    @cached_property
    def running(self) -> list[Function]:
        """The functions with a body that a launch can reach."""
        functions, entries = self.module.functions, self.module.entry_points
        names = [launch.kernel for launch in self.case.launches if launch.kernel in entries] or entries
        found = list(dict.fromkeys(entries[name].args[1] for name in names))
        for id in found:  # grows as it is read
            calls = dict.fromkeys(inst.args[0] for inst in functions[id].insts() if inst.op == "OpFunctionCall")
            found += [callee for callee in calls if callee not in found]
        return [functions[id] for id in found if functions[id].blocks]

    @cached_property
    def points(self) -> list[int]:
        """The positions in reachable blocks that come after their phis and variables, but for merge instructions."""
        found = []
        for function in self.running:
            lost = unreachable(function)
            for label, insts in function.blocks:
                first = max((n + 1 for n, inst in enumerate(insts) if inst.op in ("OpPhi", "OpVariable")), default=0)
                if label not in lost:
                    start = self.position[label] + 1
                    found += [start + n for n in range(first, len(insts)) if insts[n].op not in MERGES]
        return found

    def shuffled(self, positions: Iterable[int]) -> list[int]:
        return self.dice.ranked(positions, lambda at: self.insts[at].result or self.insts[at])

    def uses(self, wanted: Callable[[Id], object]) -> list[Use]:
        """In random order, the operands that are `wanted` and that any other value of their type could replace."""
        found = (Use(at, place) for at in self.points for place in self.free_places(self.insts[at]))
        found = (use for use in found if wanted(self.operand(use)))
        return self.dice.ranked(found, lambda use: (self.insts[use.at].result, self.operand(use), use.place))

    @cached_property
    def _addresses(self) -> set[Id]:
        """What goes into an index, as far as arithmetic shows."""
        found: set[Id] = set()
        for inst in reversed(self.insts):
            if inst.op in CHAINS or (inst.result in found and self.is_pure(inst)):
                found.update(inst.uses())
        return found

    @cached_property
    def _live(self) -> list[bool]:
        return live(self.module)

    def is_data(self, at: int) -> bool:
        """Whether a change here may show in the results. One that moves an address mostly ends in a race."""
        inst = self.insts[at]
        return self._live[at] and inst.op not in CHAINS and inst.result not in self._addresses

    def data_uses(self) -> list[Use]:
        """The numbers among `uses` that are worth changing; failing any, all."""
        uses = self.uses(self.number_of)
        return [use for use in uses if self.is_data(use.at)] or uses

    def operand(self, use: Use) -> Id:
        value: Id = self.insts[use.at].args[use.place]
        return value

    def is_pure(self, inst: Inst) -> bool:
        standard = inst.op == "OpExtInst" and self.module.imports.get(inst.args[0]) in STANDARD_SETS
        return (standard or opcode(inst).family in _PURE) and not any(is_pointer(id, self.defs) for id in inst.uses())

    def free_places(self, inst: Inst) -> list[int]:
        ids = [place for place, arg in enumerate(inst.args) if type(arg) is Id]
        if inst.op == "OpFunctionCall":
            return ids[1:]
        if self.is_pure(inst):
            return ids[inst.op == "OpExtInst" :]
        if inst.op in CHAINS:  # an index that is not constant cannot be a member's
            return [place for place in ids if place == 0 or self.homes[self.position[inst.args[place]]][0]]
        roles = opcode(inst).roles
        return [place for place in ids if place < len(roles) and (roles[place] in _DATA or roles[place] == "Pointer")]

    def function_at(self, at: int) -> Function:
        return self.module.functions[self.homes[at][0]]

    @cached_property
    def _loop_headers(self) -> set[Id]:
        headers = (item for function in self.running for item in merges(function).items())
        return {label for label, merge in headers if merge.op == "OpLoopMerge"}

    def can_split(self, at: int) -> bool:
        return self.homes[at][1] not in self._loop_headers

    def run_from(self, start: int, most: int) -> range:
        """Positions of one block whose instructions could stand anywhere else."""
        end = start
        while end < start + most and self._is_movable(self.insts[end]):
            end += 1
        return range(start, end)

    def _is_movable(self, inst: Inst) -> bool:
        if inst.op == "OpExtInst":
            return self.module.imports.get(inst.args[0]) in STANDARD_SETS
        return opcode(inst).family in _MOVABLE

    def is_structured(self, at: int) -> bool:
        return self.module.is_shader or bool(merges(self.function_at(at)))

    def before(self, at: int) -> list[Inst]:
        """The parameters and instructions that dominate a position."""
        start = self.position[self.homes[at][0]] + 1
        labels = (other for other in range(start, at) if self.insts[other].op == "OpLabel")
        blocks = {NO_ID, *(self.insts[other].result for other in labels if self.dominates(other, at))}
        return [self.insts[other] for other in range(start, at) if self.homes[other][1] in blocks]

    def values(self, insts: Iterable[Inst]) -> dict[Id, list[Id]]:
        """The scalars and vectors that these instructions give, by type."""
        found = defaultdict(list)
        for inst in insts:
            if inst.type and inst.op != "OpUndef" and self.number(inst.type):
                found[inst.type].append(inst.result)
        return found

    # Types

    def number(self, type: Id) -> Num | None:
        """A scalar or vector type that the module can compute with, and not merely store. A Boolean has one bit."""
        if type not in self._numbers:
            found, inst = None, self.definition(type)
            match inst.op, inst.args:
                case "OpTypeBool", _:
                    found = Num("b", 1)
                case "OpTypeInt", (width, signed):
                    found = Num("s" if signed else "u", width)
                case "OpTypeFloat", (width,):
                    found = Num("f", width)
                case "OpTypeVector", (element, count) if scalar := self.number(element):
                    found = scalar.times(count)
            self._numbers[type] = found if found and self.can_have(found) else None
        return self._numbers[type]

    def number_of(self, value: Id) -> Num | None:
        return self.number(self.definition(value).type)

    def can_have(self, type: Num) -> bool:
        granted = self._capabilities | (set() if self.module.is_shader else _EVERY_OPENCL_DEVICE)
        return (type.kind == "b" or type.bits in (8, 16, 32, 64)) and granted.issuperset(_needs(type))

    def can_use(self, entry: Entry) -> bool:
        """Whether the module's version and capabilities allow an opcode."""
        enabled = not entry.capabilities or not self._capabilities.isdisjoint(entry.capabilities)
        version = "{}.{}".format(*self.module.version)
        return enabled and entry.version <= version <= (entry.last_version or version)

    def type(self, type: Num) -> Id:
        for capability in _needs(type):
            if capability not in self._capabilities:
                self._capabilities.add(capability)
                self._added.insert(0, Inst("OpCapability", args=(capability,)))
        if type.count > 1:
            return self.shared("OpTypeVector", NO_ID, self.type(type.times(1)), type.count)
        if type.kind in "su":
            return self.shared("OpTypeInt", NO_ID, type.bits, int(type.kind == "s" and self.module.is_shader))
        return self.shared("OpTypeBool", NO_ID) if type.kind == "b" else self.shared("OpTypeFloat", NO_ID, type.bits)

    def is_storable(self, type: Id) -> bool:
        """Whether a variable or a parameter may have this type."""
        inst = self.definition(type)
        if inst.op == "OpTypePointer":
            return not self.module.is_shader and inst.args[0] in _STORAGES
        if inst.op not in ("OpTypeArray", "OpTypeStruct", "OpTypeMatrix"):
            return self.number(type) is not None
        parts = inst.args if inst.op == "OpTypeStruct" else inst.args[:1]
        has_layout = type in self.module.decorations or any(
            note.args[0] == type for note in self.module.all("OpMemberDecorate")
        )
        return not (self.module.is_shader and has_layout) and all(
            self.definition(part).op == "OpTypePointer" or self.is_storable(part) for part in set(parts)
        )

    # Writing

    def literal(self, type: Num, *numbers: int) -> Id:
        found = self.constant(self.type(type), numbers)
        assert found is not None
        return found

    def sample(self, type: Num) -> Id:
        """A constant that leans on the boundaries of its type."""
        return self.literal(type, *Samples(self.dice, 1, tame=self.module.is_shader).constant(type).bits)

    def emit(self, op: str, type: Id, *args: Any) -> Id:
        inst = Inst(op, type, self.fresh(), args)
        self.defs[inst.result] = inst
        self.written.append(inst)
        return inst.result

    def effect(self, op: str, *args: Any) -> None:
        self.written.append(Inst(op, args=args))

    def label(self, label: Id) -> None:
        self.written.append(Inst("OpLabel", NO_ID, label))

    def private_pointer(self, type: Id) -> Id:
        return self.shared("OpTypePointer", NO_ID, "Function", type)

    def variable(self, type: Id) -> Id:
        self.variables.append(Inst("OpVariable", self.private_pointer(type), self.fresh(), ("Function",)))
        return self.variables[-1].result

    def spelled(self, name: str) -> tuple[Any, ...]:
        """The opcode and first operands that stand for a core opcode, or for an instruction of the standard set."""
        if name.startswith("Op"):
            return (name,)
        title = STANDARD_SETS[self.module.is_shader]
        imports = (inst for inst in (*self.module.all("OpExtInstImport"), *self._added) if inst.args == (title,))
        if (found := next(imports, None)) is None:
            self._added.append(found := Inst("OpExtInstImport", NO_ID, self.fresh(), (title,)))
        return "OpExtInst", found.result, name

    def undecorated(self, result: Id) -> dict[int, Sequence[Inst]]:
        """The changes that drop an instruction's promises, such as NoSignedWrap, which go with its opcode."""
        notes = enumerate(self.module.preamble)
        return {at: () for at, note in notes if note.op == "OpDecorate" and note.args[0] == result}

    def patch(self, at: int, change: Mapping[int, Sequence[Inst]] | None = None) -> Patch:
        """Put what was written before a position, or before its merge instruction, and make these other changes."""
        change = dict(change or {})
        function, label = self.homes[at]
        if labels := [inst.result for inst in self.written if inst.op == "OpLabel"]:
            change |= phis_after_split(self, label, labels[-1])
        after: dict[int, list[Inst]] = defaultdict(list)
        after[self.position[self.module.functions[function].blocks[0].label]] += self.variables
        after[at - 1 - (self.insts[at - 1].op in MERGES)] += self.written
        for other, inst in enumerate(self.module.preamble):
            if inst.op == "OpMemoryModel":
                after[0] += [new for new in self._added if not new.result]
                after[other - 1] += [new for new in self._added if new.result]
            elif inst.op == "OpEntryPoint" and (missing := [id for id in self.interface if id not in inst.args[3:]]):
                change[other] = [inst._replace(args=(*inst.args, *dict.fromkeys(missing)))]
        return Patch(change, after=after)

    def replacing(self, use: Use, value: Id) -> Patch:
        """As `patch`, with another value for one operand."""
        return self.patch(use.at, {use.at: [with_operand(self.insts[use.at], use.place, value)]})


def _needs(type: Num) -> list[str]:
    """The grammar cannot say which capabilities a width or a length needs."""
    found = _CAPABILITIES.get(("u" if type.kind == "s" else type.kind, type.bits))
    return ([found] if found else []) + ["Vector16"] * (type.count > 4)
