"""The state of a run, the table of what each opcode does, and the ways a run ends early."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from spvfuzz.cases.case import Launch
from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.memory import Memory, Object
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import Trace
from spvfuzz.reference.races import Clock
from spvfuzz.reference.value import ADDRESS, PADDING, POISON, SITE, UNDEFINED, Value, mark, ones, shadowed
from spvfuzz.reference.workitems import WorkItems
from spvfuzz.spirv.module import Id, Inst, Module
from spvfuzz.spirv.types import Type, Types

Handler = Callable[["Machine", Inst], Any]  # returns the Value, if the instruction has a result
Stopped = Literal["undefined", "inconclusive"]
HANDLERS: dict[str, Handler] = {}
EXTENDED: dict[str, dict[str, Handler]] = {}  # by the name of the set, then of the instruction
CONVERGENT: set[str] = set()  # opcodes at which lanes wait for the rest of their group


def handles(*opcodes: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(opcodes, handler))
        return handler

    return register


class StopError(Exception):
    """Ends a run as undefined or inconclusive."""

    def __init__(self, status: Stopped, reason: str, inst: Inst | None = None, who: str = "") -> None:
        self.status, self.reason, self.inst, self.who = status, reason, inst, who


@dataclass
class Shared:
    """What lasts for a whole launch, which may run as several batches of work-groups."""

    module: Module
    launch: Launch
    options: Options
    entry: Id
    contended: frozenset[int] = frozenset()  # as in `races.Conflicts`, from an earlier attempt
    unordered: frozenset[int] = frozenset()
    shuffle: np.random.Generator | None = None  # with `any_order`: draws the order of lanes at each atomic
    memory: Memory = field(default_factory=Memory)
    buffers: dict[int, Object] = field(default_factory=dict)
    variables: dict[Id, Value] = field(default_factory=dict)  # those with one instance
    retired: list[Object] = field(default_factory=list)  # shared objects, for their logs
    sites: list[tuple[Inst, str]] = field(default_factory=list)
    site_numbers: dict[tuple[int, str], int] = field(default_factory=dict)
    plans: dict[Id, Any] = field(default_factory=dict)
    depends_on: set[str] = field(default_factory=set)  # "local size", "subgroup size"
    steps: int = 0
    trace: Trace | None = None
    first_stop: StopError | None = None  # with `keep_going`
    dropped: list[np.ndarray] = field(default_factory=list)


class Registers(dict[Id, Value]):
    """A function's values. Constants and global variables are made on first use."""

    def __init__(self, outer: Callable[[Id], Value]) -> None:
        self._outer = outer

    def __missing__(self, id: Id) -> Value:
        value = self[id] = self._outer(id)
        return value


class Machine:
    def __init__(self, shared: Shared, items: WorkItems) -> None:
        self.shared = shared
        self.module = module = shared.module
        self.options = shared.options
        self.memory = shared.memory
        self.items = items
        self.lanes = self.count = items.lanes  # all, and the active ones
        self.everyone = self.mask = np.ones((items.lanes, 1), bool)  # `mask` holds the active lanes
        self.alive = self.everyone
        self.defs = module.defs
        self.decorations = module.decorations
        self.is_shader = module.is_shader
        self.from_llvm = self.options.origin in (Origin.LLVM, Origin.TRANSLATED)
        self.types = Types(module, lambda id: int(self.globals[id].data[0, 0]))
        self.globals = self.regs = Registers(self._global)
        self.locals: list[Object] = []  # of the running function
        self.fenced = 0  # the memory semantics of fences since the last barrier
        self._listed = self.mask, self.alive, np.arange(self.lanes)
        never = np.zeros(self.lanes, np.int64)
        subgroup = items.group * int(items.enqueued.prod()) + items.local_index // items.subgroup_size
        self.clocks = [Clock(items.number, subgroup, items.group, never, never)] * 2  # for global and local memory

    def _global(self, id: Id) -> Value:
        inst = self.defs[id]
        if inst.op == "OpConstant":
            return HANDLERS[inst.op](self, inst)
        if id not in self._declared:
            raise UnsupportedError(f"the result of an {inst.op} is used before it is defined")
        saved = self.regs, self.mask, self.count
        self.regs, self.mask, self.count = self.globals, self.everyone, self.lanes
        try:
            return self.execute(inst)
        finally:
            self.regs, self.mask, self.count = saved

    @cached_property
    def _declared(self) -> set[Id]:
        return {inst.result for inst in self.module.preamble}

    @cached_property
    def has_packed_structs(self) -> bool:
        return any("CPacked" in found for found in self.decorations.values())

    @cached_property
    def modes(self) -> set[str]:
        return {inst.args[1] for inst in self.module.all("OpExecutionMode") if inst.args[0] == self.shared.entry}

    def release(self) -> None:
        """Let go of the cycles through this machine, so that its arrays are freed at once."""
        vars(self).clear()

    def execute(self, inst: Inst) -> Any:
        return HANDLERS.get(inst.op, refuse)(self, inst)

    def type_of(self, id: Id) -> Type:
        return self.types[self.defs[id].type]

    def active_lanes(self) -> np.ndarray:
        if self._listed[0] is not self.mask or self._listed[1] is not self.alive:
            self._listed = self.mask, self.alive, (self.mask & self.alive).nonzero()[0]
        return self._listed[2]

    def only(self, lanes: np.ndarray) -> np.ndarray:
        mask = np.zeros((self.lanes, 1), bool)
        mask[lanes] = True
        return mask

    def site(self, inst: Inst, what: str = "") -> int:
        """The number by which a cause names this instruction; `what` describes an undefined result."""
        shared = self.shared
        number = shared.site_numbers.get((id(inst), what))
        if number is None:
            shared.sites.append((inst, what))
            number = shared.site_numbers[id(inst), what] = len(shared.sites)
        return number

    def active(self, where: np.ndarray) -> bool:
        """Whether `where` holds for a component of an active lane."""
        return bool(np.count_nonzero(where) and (self.count == self.lanes or np.count_nonzero(where & self.mask)))

    def fault(self, inst: Inst, where: Any, reason: str, status: Stopped = "undefined") -> None:
        """Undefined behaviour in those of the lanes `where` that are active. Returns only if the run can go on."""
        where = np.asarray(where)
        if not self.active(where):
            return
        lanes = (where & self.mask & self.alive).any(axis=1)
        if not lanes.any():
            return
        stop = StopError(status, reason, inst, self.items.name(int(lanes.argmax())))
        if not self.options.keep_going:
            raise stop
        self.shared.first_stop = self.shared.first_stop or stop
        self.shared.dropped.append(self.items.number[lanes])
        self.alive = self.alive & ~lanes[:, None]

    def observe(self, inst: Inst, value: Value, use: str, least: int = ADDRESS) -> None:
        """The value decides something, such as a branch or an address, so it has to be exact."""
        if value.cause is None:
            return
        cause = value.cause * (self.mask & self.alive)
        worst = int(cause.max())
        if worst >= max(PADDING, least):
            site = worst & SITE
            what = self.shared.sites[site - 1][1] if site else ""
            self.fault(inst, cause >= max(PADDING, least), f"{what or 'an undefined value'} reaches {use}")
        if worst >= least and least < PADDING:
            self.fault(inst, cause >= least, f"a value that is not exactly specified reaches {use}", "inconclusive")

    def undefined_where(self, inst: Inst, value: Value, where: np.ndarray, what: str, kind: int = UNDEFINED) -> Value:
        """The instruction's result, which is undefined at `where`: harmless until it is observed."""
        if self.options.typical or not self.active(where):
            return value
        if self.options.strict:
            self.fault(inst, where, what)
        if self.options.origin is Origin.LLVM:
            kind = POISON
        return mark(value, where & self.mask, kind | self.site(inst, f"the result of {what}"))

    def unset(self, inst: Inst, type: Type, what: str, kind: int = UNDEFINED) -> Value:
        data = zero(type).data
        if self.options.typical:
            return Value(data)
        cause = np.full(data.shape, kind | self.site(inst, what), np.uint32)
        return shadowed(data, cause, ones(data))

    def uniform(self, inst: Inst, id: Id) -> int:
        """An operand that has to be the same in every lane, such as a scope."""
        value = self.regs[id]
        self.observe(inst, value, "an operand that must be uniform")
        data = value.data if len(value.data) == 1 else value.data[self.mask[:, 0]]
        if (data != data[0]).any():
            raise UnsupportedError(f"{inst.op} with an operand that differs between work-items")
        return int(data[0, 0])


def zero(type: Type) -> Value:
    if type.kind == "opaque":
        raise UnsupportedError("a value of an opaque type, such as an image")
    if type.size > 1 << 28:
        raise UnsupportedError("a value of more than 256 MiB")
    return Value(np.zeros((1, type.size if type.is_aggregate else type.count), type.dtype))


def refuse(m: Machine, inst: Inst) -> None:
    raise UnsupportedError(inst.op)
