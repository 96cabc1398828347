"""Runs a function for all lanes at once. Lanes that branch apart wait in later blocks until the others catch up."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.access import load_bytes
from spvfuzz.reference.encoding import from_bytes, stored_size
from spvfuzz.reference.groups import incomplete, teams
from spvfuzz.reference.machine import (
    CONVERGENT,
    HANDLERS,
    Handler,
    Machine,
    Registers,
    StopError,
    handles,
    refuse,
    zero,
)
from spvfuzz.reference.outcome import TRACED_EXECUTIONS, Trace
from spvfuzz.reference.pointers import make_private
from spvfuzz.reference.typical import on_typical_device
from spvfuzz.reference.value import UNDEFINED, Value, choose
from spvfuzz.spirv.flow import execution_order, successors
from spvfuzz.spirv.module import Function, Id, Inst

MAX_CALL_DEPTH = 64
IGNORED = frozenset({"OpNop", "OpLine", "OpNoLine", "OpSelectionMerge", "OpLoopMerge"})
TERMINATORS = frozenset({"OpBranch", "OpBranchConditional", "OpSwitch", "OpReturn", "OpReturnValue", "OpUnreachable"})


@dataclass
class _Piece:
    """A block, or the part of one that begins where lanes wait for their group."""

    label: Id
    waits: bool = False
    phis: list[Inst] = field(default_factory=list)
    code: list[tuple[Handler, Inst]] = field(default_factory=list)
    end: Inst | None = None  # None goes on with the next piece
    escaping: list[Id] | None = None  # its results that other pieces use


class _Plan(NamedTuple):
    pieces: list[_Piece]
    start: dict[Id, int]
    waits: bool
    function: Function
    mentions: Counter[object]  # filled when lanes first come to a piece for a second time


def _plan(m: Machine, function: Function, depth: int = 0) -> _Plan:
    if (plan := m.shared.plans.get(function.head.result)) is not None:
        return plan
    if depth > MAX_CALL_DEPTH:
        raise UnsupportedError(f"recursion, or calls nested more than {MAX_CALL_DEPTH} deep")
    blocks = {block.label: block for block in function.blocks}
    pieces: list[_Piece] = []
    start = {}
    for label in execution_order(successors(function)):
        start[label] = len(pieces)
        pieces.append(piece := _Piece(label))
        for inst in blocks[label].insts:
            op = inst.op
            if op in TERMINATORS:
                piece.end = inst
            elif op == "OpPhi":
                piece.phis.append(inst)
            elif op not in IGNORED:
                if op in CONVERGENT or (
                    op == "OpFunctionCall" and _plan(m, m.module.functions[inst.args[0]], depth + 1).waits
                ):
                    pieces.append(piece := _Piece(label, waits=True))
                handler = HANDLERS.get(op, refuse)
                piece.code.append((on_typical_device(op, handler) if m.options.typical else handler, inst))
        if piece.end is None:
            raise UnsupportedError(f"a block that ends with {blocks[label].insts[-1].op}")
    plan = m.shared.plans[function.head.result] = _Plan(
        pieces, start, any(piece.waits for piece in pieces), function, Counter()
    )
    return plan


def _mentions(insts: Iterable[Inst]) -> Counter[object]:
    """Of ids, and of literals that happen to equal one: such a result is only kept without need."""
    return Counter(chain.from_iterable([inst.args for inst in insts]))


def _escaping(plan: _Plan, piece: _Piece) -> list[Id]:
    if not plan.mentions:
        plan.mentions.update(_mentions(chain.from_iterable([block.insts for block in plan.function.blocks])))
    code = [inst for _, inst in piece.code]
    own = _mentions([*code, *filter(None, [piece.end])])
    return [
        inst.result for inst in (*piece.phis, *code) if inst.result and plan.mentions[inst.result] > own[inst.result]
    ]


class _Call:
    def __init__(self, m: Machine, plan: _Plan) -> None:
        self.m, self.plan = m, plan
        self.count = m.count
        self.ready: dict[int, np.ndarray] = {0: m.mask}
        self.waiting: dict[int, np.ndarray] = {}
        self.incoming: dict[int, list[Value]] = {}  # the values of a piece's phis
        self.seen: set[int] = set()
        self.result: Value | None = None

    def run(self) -> Value | None:
        m, shared = self.m, self.m.shared
        weight = 1 + m.lanes // 256
        while self.ready or self.waiting:
            at = min(self.ready) if self.ready else self._release()
            mask = self.ready.pop(at)
            m.mask = mask if m.alive is m.everyone else mask & m.alive
            m.count = int(np.count_nonzero(m.mask))
            piece = self.plan.pieces[at]
            phis = self.incoming.pop(at, ())
            if not m.count:
                continue
            shared.steps += weight * (len(piece.code) + 1)
            if shared.steps > m.options.max_steps:
                raise StopError("inconclusive", "the step budget ran out")
            regs = m.regs
            # Lanes that are not here keep what they got from this piece the last time.
            kept = self._results_so_far(piece) if m.count != self.count and at in self.seen else ()
            self.seen.add(at)
            for phi, value in zip(piece.phis, phis, strict=True):
                regs[phi.result] = value
            for handler, inst in piece.code:
                regs[inst.result] = handler(m, inst)
            if shared.trace is not None:
                _record(shared.trace, m, piece)
            for result, old in kept:
                if old is not None and old is not regs[result]:
                    regs[result] = choose(m.mask, regs[result], old)
            self._leave(at, piece)
        return self.result

    def _results_so_far(self, piece: _Piece) -> list[tuple[Id, Value]]:
        if piece.escaping is None:
            piece.escaping = _escaping(self.plan, piece)
        return [(result, self.m.regs[result]) for result in piece.escaping]

    def _release(self) -> int:
        """Let whole groups go on from the first point where there are any; failing that, whoever waits first."""
        m = self.m
        for at in sorted(self.waiting):
            inst, m.mask = self.plan.pieces[at].code[0][1], self.waiting[at]
            stuck = incomplete(m, m.items.row if inst.op == "OpFunctionCall" else teams(m, inst), m.mask)
            if not stuck.any():
                break
            if (m.mask & ~stuck).any():
                self.ready[at], self.waiting[at] = m.mask & ~stuck, stuck
                return at
        else:
            at = min(self.waiting)
        self.ready[at] = self.waiting.pop(at)
        return at

    def _leave(self, at: int, piece: _Piece) -> None:
        m, end = self.m, piece.end
        if end is None:
            queue = self.ready if m.count == m.lanes else self.waiting
            queue[at + 1] = queue[at + 1] | m.mask if at + 1 in queue else m.mask
        elif end.op == "OpBranch":
            self._jump(piece, end.args[0], m.mask)
        elif end.op == "OpBranchConditional":
            condition = m.regs[end.args[0]]
            m.observe(end, condition, "a branch")
            taken = m.mask & condition.data
            count = np.count_nonzero(taken)
            if count:
                self._jump(piece, end.args[1], m.mask if count == m.count else taken)
            if count != m.count:
                self._jump(piece, end.args[2], m.mask ^ taken if count else m.mask)
        elif end.op == "OpSwitch":
            selector = m.regs[end.args[0]]
            m.observe(end, selector, "a branch")
            rest = m.mask
            for literal, label in zip(end.args[2::2], end.args[3::2], strict=True):
                if (taken := rest & (selector.data == literal)).any():
                    self._jump(piece, label, taken)
                    rest = rest ^ taken
            if rest.any():
                self._jump(piece, end.args[1], rest)
        elif end.op == "OpReturnValue":
            value = m.regs[end.args[0]]
            self.result = value if self.result is None else choose(m.mask, value, self.result)
        elif end.op == "OpUnreachable":
            m.fault(end, True, "unreachable code is reached")

    def _jump(self, source: _Piece, label: Id, mask: np.ndarray) -> None:
        m, at = self.m, self.plan.start[label]
        if phis := self.plan.pieces[at].phis:
            values = [m.regs[phi.args[2 * phi.args[1::2].index(source.label)]] for phi in phis]
            if at in self.incoming:
                values = [choose(mask, new, old) for new, old in zip(values, self.incoming[at], strict=True)]
            self.incoming[at] = values
        self.ready[at] = self.ready[at] | mask if at in self.ready else mask
        if m.shared.trace is not None:
            m.shared.trace.edges.add((source.label, label))


def _record(trace: Trace, m: Machine, piece: _Piece) -> None:
    trace.entered.add(piece.label)
    for inst in (*piece.phis, *(inst for _, inst in piece.code)):
        if inst.result and (value := m.regs[inst.result]) is not None:
            history = trace.values.setdefault(inst.result, [])
            if len(history) < TRACED_EXECUTIONS:
                history.append((value, m.mask))
            else:
                trace.cut.add(inst.result)


def by_value(m: Machine, param: Inst) -> bool:
    return "ByVal" in m.decorations.get(param.result, {}).get("FuncParamAttr", ())


def call(m: Machine, function: Function, arguments: list[Value], site: Inst) -> Value | None:
    if not function.blocks:
        name = m.decorations.get(function.head.result, {}).get("LinkageAttributes", ("without a body",))[0]
        raise UnsupportedError(f"a call to the function {name}")
    plan = _plan(m, function)
    saved = m.regs, m.mask, m.count, m.locals
    m.regs, m.locals = Registers(m.globals.__getitem__), []
    for param, argument in zip(function.params, arguments, strict=True):
        if by_value(m, param):
            type = m.types[m.types[param.type].pointee]
            copy = from_bytes(load_bytes(m, site, argument, stored_size(type), 1), type)
            argument = make_private(m, "Function", type, copy, 128)
        m.regs[param.result] = argument
    result = _Call(m, plan).run()
    for target in m.locals:
        m.memory.free(target)
    m.regs, m.mask, m.count, m.locals = saved
    return result


@handles("OpFunctionCall")
def _call(m: Machine, inst: Inst) -> Value | None:
    result = call(m, m.module.functions[inst.args[0]], [m.regs[id] for id in inst.args[1:]], inst)
    type = m.types[inst.type]
    return zero(type) if result is None and type.kind != "opaque" else result  # when no lane came back


@handles("OpAssumeTrueKHR")
def _assume(m: Machine, inst: Inst) -> None:
    condition = m.regs[inst.args[0]]
    m.observe(inst, condition, "an assumption")
    m.fault(inst, ~condition.data, "an assumption does not hold")


@handles("OpNoUndef")
def _no_undef(m: Machine, inst: Inst) -> None:
    m.observe(inst, m.regs[inst.args[0]], "a function's argument or result", least=UNDEFINED)


@handles("OpUnsupported")
def _unreadable(m: Machine, inst: Inst) -> None:
    raise UnsupportedError(inst.args[0])
