"""Runs one thread on its own. A read gives a symbol, so the run forks only where a branch or an address needs it."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from spvfuzz.errors import UnsupportedError
from spvfuzz.model.arithmetic import Scalars
from spvfuzz.model.budget import Budget
from spvfuzz.model.events import Event, Location
from spvfuzz.model.program import Program
from spvfuzz.model.terms import Scalar, Symbol, Term
from spvfuzz.reference.control import IGNORED
from spvfuzz.spirv import flow
from spvfuzz.spirv.module import Function, Id, Inst
from spvfuzz.spirv.types import Type

MAX_CALL_DEPTH = 64
MAX_STEPS = 200_000  # instructions between two forks

Handler = Callable[["Run", Inst], Scalars | None]
HANDLERS: dict[str, Handler] = {}  # all other instructions are the reference's


def handles(*opcodes: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(opcodes, handler))
        return handler

    return register


class Assumption(NamedTuple):
    value: Scalar
    wanted: int


class Fork(Exception):
    """An instruction needs a value. It has done nothing yet, and is run again for each answer."""

    def __init__(self, question: Any, answers: Sequence[int]) -> None:
        self.question = question  # a term, or any other key where the thread is free to choose
        self.answers = answers


class Stop(Exception):
    """The thread is "done", "spinning" without effect, "cut" by the loop bound, "undefined", or "unsupported"."""

    def __init__(self, how: str, reason: str = "") -> None:
        self.how, self.reason = how, reason


class Plan:
    """A function's blocks and loops."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.blocks = {
            block.label: [inst for inst in block.insts if inst.op not in IGNORED] for block in function.blocks
        }
        graph = flow.successors(function)
        self.rank = {label: at for at, label in enumerate(flow.execution_order(graph))}
        before = flow.predecessors(graph)
        self.loops: dict[Id, set[Id]] = {}
        for head, rank in self.rank.items():
            waiting = [source for source in before[head] if self.rank.get(source, -1) >= rank]
            while waiting:
                body, label = self.loops.setdefault(head, {head}), waiting.pop()
                if label not in body and self.rank.get(label, -1) > rank:
                    body.add(label)
                    waiting += before[label]


class Iteration(NamedTuple):
    """How things stood when an iteration began."""

    number: int
    effects: int
    phis: list[Scalar]
    private: dict[int, Any]


@dataclass
class Frame:
    plan: Plan
    label: Id
    first_variable: int
    values: dict[Id, Scalars]
    at: int = 0
    loops: dict[Id, Iteration] = field(default_factory=dict)

    @property
    def inst(self) -> Inst:
        return self.plan.blocks[self.label][self.at]


class Run:
    """The state of a thread."""

    def __init__(self, program: Program, thread: int, bound: int, plans: dict[Id, Plan], budget: Budget) -> None:
        self.program, self.thread, self.bound, self._plans = program, thread, bound, plans
        self._budget = budget
        self.frames: list[Frame] = []
        self.private: dict[int, tuple[Scalar, int, int]] = {}  # for each byte: its scalar, its place in it, its size
        self.variables: list[int] = []  # the sizes of function variables, which are numbered after the objects
        self.results: dict[Location, Scalar] = {}
        self.known: dict[Any, int] = {}
        self.effects = 0  # writes and barriers
        self.steps: list[Event | Assumption] = []  # since the last fork
        self.strayed = False  # whether it left an object since then
        self._enter(program.threads[thread].function, program.threads[thread].args)

    def fork(self, question: Any, answer: int) -> "Run":
        other = copy(self)
        other.frames = [replace(frame, values=dict(frame.values), loops=dict(frame.loops)) for frame in self.frames]
        other.private, other.variables, other.results = dict(self.private), list(self.variables), dict(self.results)
        other.known, other.steps, other.strayed = {**self.known, question: answer}, [], False
        return other

    def proceed(self) -> Fork | Stop:
        self._budget.spend()
        try:
            for _ in range(MAX_STEPS):
                frame = self.frames[-1]
                inst = frame.inst
                if transfer := _TRANSFERS.get(inst.op):
                    transfer(self, frame, inst)
                    continue
                result = HANDLERS.get(inst.op, Run._compute)(self, inst)
                if result is not None:
                    frame.values[inst.result] = result
                frame.at += 1
        except (Fork, Stop) as ending:
            return ending.with_traceback(None)
        except UnsupportedError as error:
            return Stop("unsupported", str(error))
        except (KeyError, IndexError, ValueError, TypeError):
            return Stop("unsupported", "a module that is not valid")
        return Stop("unsupported", f"a thread that runs more than {MAX_STEPS} instructions")

    def __getitem__(self, id: Id) -> Scalars:
        found = self.frames[-1].values.get(id)
        return self.program.value(id) if found is None else found

    def type_of(self, id: Id) -> Type:
        return self.program.types[self.program.module.defs[id].type]

    def decide(self, question: Any, answers: Sequence[int] = (1, 0)) -> int:
        if isinstance(question, int):
            return question
        if question not in self.known:
            raise Fork(question, answers)
        return self.known[question]

    def constant(self, id: Id, what: str) -> int:
        value = self[id][0]
        if isinstance(value, Symbol | Term):
            raise UnsupportedError(f"{what} that depends on shared memory")
        return value

    def _compute(self, inst: Inst) -> Scalars | None:
        if inst.op == "OpExtInst" and inst.args[0] in self.program.module.remarks:
            return None
        operations = self.program.arithmetic.operations(inst)
        args = [scalar for id in inst.uses()[inst.op == "OpExtInst" :] for scalar in self[id]]
        return tuple(operation(*args) for operation in operations)

    def _enter(self, id: Id, args: Sequence[Scalars]) -> None:
        function = self.program.module.functions[id]
        if not function.blocks:
            raise UnsupportedError("a call to a function that is only declared")
        if len(self.frames) >= MAX_CALL_DEPTH:
            raise UnsupportedError(f"calls nested more than {MAX_CALL_DEPTH} deep")
        if id not in self._plans:
            self._plans[id] = Plan(function)
        values = {param.result: arg for param, arg in zip(function.params, args, strict=True)}
        self.frames.append(Frame(self._plans[id], function.blocks[0].label, len(self.variables), values))
        self._iterate(self.frames[-1], function.blocks[0].label, [])

    def _call(self, frame: Frame, inst: Inst) -> None:
        decorations = self.program.module.decorations
        for param in self.program.module.functions[inst.args[0]].params:
            if "ByVal" in decorations.get(param.result, {}).get("FuncParamAttr", ()):
                raise UnsupportedError("a struct that is passed to a function by value")
        self._enter(inst.args[0], [self[id] for id in inst.args[1:]])

    def _return(self, frame: Frame, inst: Inst) -> None:
        if len(self.frames) == 1:
            raise Stop("done")
        value = self[inst.args[0]] if inst.args else ()
        self.frames.pop()
        del self.variables[frame.first_variable :]
        end = len(self.program.objects) + frame.first_variable << self.program.shift
        self.private = {address: byte for address, byte in self.private.items() if address < end}
        caller = self.frames[-1]
        caller.values[caller.inst.result] = value
        caller.at += 1

    def _branch(self, frame: Frame, inst: Inst) -> None:
        self._budget.spend()
        target = inst.args[0]
        if inst.op == "OpBranchConditional":
            target = inst.args[1 if self.decide(self[inst.args[0]][0]) else 2]
        elif inst.op == "OpSwitch":
            cases = zip(inst.args[2::2], inst.args[3::2], strict=True)
            equal, selector = self.program.logic.equal, self[inst.args[0]][0]
            target = next((label for number, label in cases if self.decide(equal(selector, number))), inst.args[1])
        phis = {
            phi.result: self[phi.args[2 * phi.args[1::2].index(frame.label)]]
            for phi in frame.plan.blocks[target]
            if phi.op == "OpPhi"
        }
        if frame.loops or target in frame.plan.loops:
            self._iterate(frame, target, [scalar for value in phis.values() for scalar in value])
        frame.values.update(phis)
        frame.label, frame.at = target, len(phis)

    def _iterate(self, frame: Frame, target: Id, phis: list[Scalar]) -> None:
        """As in Dartagnan, the bound counts entries to a loop's head, and an iteration without effect is the last."""
        last = frame.loops.get(target)
        if last and last.effects == self.effects and last.private.keys() == self.private.keys():
            pairs = [*zip(last.phis, phis, strict=True)]
            changed = [(byte, now) for address, byte in last.private.items() if (now := self.private[address]) != byte]
            pairs += [(old[0], new[0]) if old[1:] == new[1:] else (0, 1) for old, new in changed]
            logic = self.program.logic
            if self.decide(logic.all(*dict.fromkeys(logic.equal(*pair) for pair in pairs))):
                raise Stop("spinning")
        if last and last.number >= self.bound:
            raise Stop("cut")
        frame.loops = {head: each for head, each in frame.loops.items() if target in frame.plan.loops[head]}
        if target in frame.plan.loops:
            frame.loops[target] = Iteration(last.number + 1 if last else 1, self.effects, phis, dict(self.private))

    def _unreachable(self, frame: Frame, inst: Inst) -> None:
        self.steps.append(Event(self.thread, frozenset({"UB"})))
        raise Stop("undefined")


_TRANSFERS = {
    **dict.fromkeys(("OpBranch", "OpBranchConditional", "OpSwitch"), Run._branch),
    **dict.fromkeys(("OpReturn", "OpReturnValue"), Run._return),
    "OpFunctionCall": Run._call,
    "OpUnreachable": Run._unreachable,
}
