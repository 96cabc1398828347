"""Edits of a module as data, and the one function that applies any number of them and clears up after them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from spvfuzz.cases.case import Arg, Case
from spvfuzz.edit.liveness import ANNOTATIONS, live, repair, unreachable
from spvfuzz.spirv.flow import dominators, successors
from spvfuzz.spirv.module import NO_ID, Function, Id, Inst, Module

_NULLABLE = ("OpTypeVector", "OpTypeMatrix", "OpTypeArray", "OpTypeStruct", "OpTypePointer", "OpTypeEvent")
_CONTROL = ("OpLabel", "OpBranch", "OpSwitch")


@dataclass(frozen=True)
class Argument:
    """A new argument of the launched kernel: a parameter, or for Vulkan a variable and its binding."""

    inst: Inst
    arg: Arg
    binding: int | None = None


@dataclass(frozen=True)
class Patch:
    change: Mapping[int, Sequence[Inst]] = field(default_factory=dict)  # what stands in place of each position
    rename: Mapping[Id, Id] = field(default_factory=dict)
    after: Mapping[int, Sequence[Inst]] = field(default_factory=dict)  # insertions, which never clash
    arguments: tuple[Argument, ...] = ()


class Editor:
    """Makes patches for one case. What it declares for them is left out of every candidate that does not use it."""

    def __init__(self, case: Case) -> None:
        assert isinstance(case.program, Module)
        self.case = case
        self.module = module = case.program
        self.insts = module.insts
        self.defs = dict(module.defs)
        self.position = {inst.result: at for at, inst in enumerate(module.insts) if inst.result}
        self.mentioned = mentioned(module)
        self._last = max(module.bound - 1, *self.mentioned, 0)
        self._declared: list[Inst] = []
        self._shared = {inst._replace(result=NO_ID): inst.result for inst in reversed(module.preamble) if inst.result}

    def code(self) -> Iterator[tuple[int, Inst]]:
        start = len(self.module.preamble)
        return enumerate(self.insts[start:], start)

    @cached_property
    def users(self) -> dict[Id, list[int]]:
        found = defaultdict(list)
        for at, inst in enumerate(self.insts):
            if inst.op not in ANNOTATIONS and inst.op != "OpGroupDecorate":
                for id in dict.fromkeys(inst.uses()):
                    found[id].append(at)
        return found

    @cached_property
    def homes(self) -> list[tuple[Id, Id]]:
        """The function and block of each position."""
        found, function, label = [], NO_ID, NO_ID
        for inst in self.insts:
            if inst.op == "OpFunction":
                function, label = inst.result, NO_ID
            label = inst.result if inst.op == "OpLabel" else label
            found.append((function, label))
        return found

    @cached_property
    def _dominator(self) -> dict[Id, Id]:
        graphs = map(successors, self.module.functions.values())
        return {label: parent for graph in graphs for label, parent in dominators(graph).items()}

    def dominates(self, earlier: int, later: int) -> bool:
        """Whether what stands at one position may be used at another."""
        (function, block), (other_function, label) = self.homes[earlier], self.homes[later]
        if not block or block == label:
            return earlier < later and function in (NO_ID, other_function)
        while label != block and self._dominator.get(label, label) != label:
            label = self._dominator[label]
        return label == block

    @cached_property
    def kernel(self) -> Function | None:
        """The function that the case launches, if it has one launch."""
        launches = self.case.launches
        entry = self.module.entry_points.get(launches[0].kernel) if len(launches) == 1 else None
        return self.module.functions.get(entry.args[1]) if entry else None

    def definition(self, id: Id) -> Inst:
        return self.defs.get(id) or Inst("OpNop")

    def fresh(self) -> Id:
        self._last += 1
        return Id(self._last)

    def declare(self, op: str, type: Id, *args: Any) -> Id:
        inst = Inst(op, type, self.fresh(), args)
        self._declared.append(inst)
        self.defs[inst.result] = inst
        return inst.result

    def decorate(self, op: str, *args: Any) -> None:
        self._declared.append(Inst(op, args=args))

    def shared(self, op: str, type: Id, *args: Any) -> Id:
        key = Inst(op, type, NO_ID, args)
        if key not in self._shared:
            self._shared[key] = self.declare(op, type, *args)
        return self._shared[key]

    def constant(self, type: Id, numbers: Sequence[int]) -> Id | None:
        """A scalar or vector constant from its components' bits; one number stands for all."""
        kind = self.definition(type)
        if kind.op == "OpTypeBool":
            return self.shared("OpConstantTrue" if numbers[0] else "OpConstantFalse", type)
        if kind.op in ("OpTypeInt", "OpTypeFloat"):
            return self.shared("OpConstant", type, numbers[0] % (1 << kind.args[0]))
        if not any(numbers) and kind.op in _NULLABLE:
            logical = kind.op == "OpTypePointer" and self.module.is_shader
            return None if logical else self.shared("OpConstantNull", type)
        if kind.op == "OpTypeVector" and self.definition(kind.args[0]).op != "OpTypeVector" and kind.args[1] <= 16:
            parts = [self.constant(kind.args[0], [numbers[at % len(numbers)]]) for at in range(kind.args[1])]
            return self.shared("OpConstantComposite", type, *parts) if all(parts) else None
        return None

    def substitute(self, inst: Inst, value: Id) -> Patch:
        """Delete an instruction, and use `value` wherever it was used."""
        return Patch({self.position[inst.result]: ()}, {inst.result: value})

    def delete(self, *positions: int) -> Patch:
        return Patch(dict.fromkeys(positions, ()))

    def span(self, function: Function) -> range:
        start = self.position[function.head.result]
        ends = (at for at in range(start, len(self.insts)) if self.insts[at].op == "OpFunctionEnd")
        return range(start, next(ends, len(self.insts) - 1) + 1)

    @cached_property
    def unused(self) -> list[int]:
        return [at for at, alive in enumerate(live(self.module)) if not alive]

    @cached_property
    def _pinned(self) -> set[Inst]:
        """What is unused already may be the very fault, so only an edit of its own removes it."""
        return {self.insts[at] for at in self.unused if self.insts[at].op not in ANNOTATIONS}

    @cached_property
    def _unreachable(self) -> set[Id]:
        return set().union(*map(unreachable, self.module.functions.values()))

    def apply(self, patches: Sequence[Patch], sweep: bool = True) -> Case | None:
        """With `sweep`, whatever the patches leave unused goes too. None if they leave a use of something deleted."""
        patch = _merge(patches)
        case, insts = self._with_arguments(patch)
        declared = [inst for inst in self._declared if inst.op not in ANNOTATIONS]
        end = len(self.module.preamble)
        first_type = next((at for at, inst in enumerate(insts) if inst.op.startswith("OpType")), end)
        extra = {first_type: [inst for inst in self._declared if inst.op in ANNOTATIONS]}
        extra[end] = extra.get(end, []) + declared
        rename, pinned, edited = patch.rename, set(), []
        for at, old in enumerate(insts):
            if at in extra:
                edited += extra[at]
            for inst in (*patch.change.get(at, (old,)), *patch.after.get(at, ())):
                renamed = rename and (inst.type in rename or not rename.keys().isdisjoint(inst.args))
                edited.append(inst.substitute(rename) if renamed and inst.op not in ANNOTATIONS else inst)
                if not sweep or old in self._pinned:
                    pinned.add(edited[-1])
        edited += extra.get(len(insts), [])
        module = self._repaired(self.module.with_insts(edited), patch)
        module = _without_orphans(module, self.defs)
        module = module.with_insts(
            inst for inst, alive in zip(module.insts, live(module, pinned), strict=True) if alive
        )
        module = _without_orphans(module, self.defs)
        if any(id in self.defs for id in mentioned(module) - module.defs.keys()):
            return None
        return replace(case, program=module)

    def _repaired(self, module: Module, patch: Patch) -> Module:
        touched = {self.homes[at][0] for at in patch.change if self.insts[at].op.startswith(_CONTROL)}
        if not touched:
            return module
        functions = (
            repair(function, self._unreachable) if id in touched else function.insts()
            for id, function in module.functions.items()
        )
        return module.with_insts([*module.preamble, *(inst for function in functions for inst in function)])

    def _with_arguments(self, patch: Patch) -> tuple[Case, Sequence[Inst]]:
        """`patch.after` gains the new parameters."""
        if not patch.arguments or self.kernel is None:
            return self.case, self.insts
        insts, head, params = list(self.insts), self.kernel.head, self.kernel.params
        at = self.position[head.result]
        added = [argument.inst for argument in patch.arguments]
        if not self.module.is_shader:
            signature = self.shared("OpTypeFunction", NO_ID, head.type, *(param.type for param in (*params, *added)))
            insts[at] = head._replace(args=(head.args[0], signature))
            assert isinstance(patch.after, dict)
            patch.after[at + len(params)] = added
        elif self.module.version >= (1, 4):  # the interface lists every global from then on
            for entry in (at for at, inst in enumerate(insts) if inst.op == "OpEntryPoint"):
                insts[entry] = insts[entry]._replace(args=(*insts[entry].args, *(inst.result for inst in added)))
        args = {
            len(params) + number if argument.binding is None else argument.binding: argument.arg
            for number, argument in enumerate(patch.arguments)
        }
        launches = tuple(replace(launch, args={**launch.args, **args}) for launch in self.case.launches)
        return replace(self.case, launches=launches), insts


def mentioned(module: Module) -> set[Id]:
    return {id for inst in module.insts for id in (inst.type, *inst.args) if id.__class__ is Id and id}


def _merge(patches: Sequence[Patch]) -> Patch:
    change: dict[int, Sequence[Inst]] = {}
    rename: dict[Id, Id] = {}
    after: dict[int, Sequence[Inst]] = {}
    arguments: list[Argument] = []

    def final(id: Id) -> Id:
        while id in rename:
            id = rename[id]
        return id

    for patch in patches:
        if any(at in change for at in patch.change) or any(final(new) == old for old, new in patch.rename.items()):
            continue
        change.update(patch.change)
        rename.update(patch.rename)
        after.update({at: [*after.get(at, ()), *insts] for at, insts in patch.after.items()})
        arguments += patch.arguments
    return Patch(change, {old: final(old) for old in rename}, after, tuple(arguments))


def _without_orphans(module: Module, known: Mapping[Id, Inst]) -> Module:
    """Drop what merely describes or lists an id that was deleted."""
    gone = known.keys() - module.defs.keys()
    kept = []
    for inst in module.preamble:
        if inst.op in ("OpEntryPoint", "OpGroupDecorate"):
            start = 3 if inst.op == "OpEntryPoint" else 1
            listed = dict.fromkeys(id for id in inst.args[start:] if id not in gone)
            kept.append(inst._replace(args=(*inst.args[:start], *listed)))
        elif inst.op not in ANNOTATIONS or inst.args[0] not in gone:
            kept.append(inst)
    return module.with_insts([*kept, *module.insts[len(module.preamble) :]])
