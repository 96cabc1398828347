"""Instructions without effects, and constants, computed by the reference. A value here is the tuple of its scalars."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spvfuzz.cases.case import Launch
from spvfuzz.errors import UnsupportedError
from spvfuzz.model.terms import LANES, Operation, Scalar, Symbol, Term
from spvfuzz.reference import instructions  # noqa: F401 (fills the table of handlers)
from spvfuzz.reference.atomics import UPDATES
from spvfuzz.reference.composites import extract
from spvfuzz.reference.machine import CONVERGENT, HANDLERS, Machine, Shared
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.value import Value, bits_dtype, tall
from spvfuzz.reference.workitems import WorkItems
from spvfuzz.spirv.module import Id, Inst, Module
from spvfuzz.spirv.types import Type

Scalars = tuple[Scalar, ...]
MAX_SCALARS = 4096


class _Computed(Operation):
    """`compute` takes the number of lanes, then arrays, and also says where its result is exact."""

    def __init__(self, compute: Callable[..., Any], width: int) -> None:
        super().__init__(compute)
        self._width = width

    def _make(self, args: tuple[Any, ...]) -> Scalar:
        if not all(type(arg) is int for arg in args):
            return Term(self, args)
        data, exact = self.compute(1, [np.array([arg], object) for arg in args])
        return int(data[0]) if np.all(exact) else Symbol("vague", self._width)

    def on_lanes(self, args: list[np.ndarray]) -> tuple[np.ndarray, Any]:
        data, exact = self.compute(LANES, args)
        return data.astype(object), exact


def _column(numbers: np.ndarray, type: Type) -> np.ndarray:
    return numbers.astype(f"u{type.size}").view(type.dtype) if type.kind == "float" else numbers.astype(type.dtype)


class Arithmetic:
    def __init__(self, module: Module, launch: Launch, entry: Id) -> None:
        self._shared = Shared(module, launch, Options(origin=Origin.LLVM, keep_going=True), entry)
        self._one = self._machine(1)
        self.types = self._one.types
        self._layouts: dict[Type, list[tuple[int, Type]]] = {}
        self._operations: dict[Any, list[Operation]] = {}

    def _machine(self, lanes: int) -> Machine:
        return Machine(self._shared, WorkItems((lanes,), (lanes,), (), np.zeros(1, np.int64), 1))

    @cached_property
    def _many(self) -> Machine:
        machine = self._machine(LANES)
        machine.types = self.types
        return machine

    def layout(self, type: Type) -> list[tuple[int, Type]]:
        """The offset and type of each scalar."""
        if type not in self._layouts:
            if type.kind == "opaque":
                raise UnsupportedError("a value of an opaque type, such as an image")
            if type.size > 8 * MAX_SCALARS:
                raise UnsupportedError(f"a value of more than {8 * MAX_SCALARS} bytes")
            parts = [type.part(at) for at in range(type.count if type.element else len(type.members))]
            nested = [(start + offset, leaf) for part, start in parts for offset, leaf in self.layout(part)]
            self._layouts[type] = nested if type.element or type.kind == "struct" else [(0, type)]
        return self._layouts[type]

    def part(self, type: Type, indexes: Sequence[int]) -> slice:
        """Where a member or element lies among the scalars."""
        start = 0
        for index in indexes:
            if type.element:
                start += index * len(self.layout(type.element))
            else:
                start += sum(len(self.layout(member)) for member in type.members[:index])
            type = type.part(index)[0]
        return slice(start, start + len(self.layout(type)))

    def specialise(self, id: Id, numbers: Sequence[int]) -> None:
        type = self._one.type_of(id).scalar
        self._one.globals[id] = Value(_column(np.array([numbers], object), type))

    def constant(self, id: Id) -> tuple[int, ...]:
        """Of a scalar or a vector."""
        data = self._one.globals[id].data
        return tuple(map(int, data.view(bits_dtype(data))[0]))

    def operations(self, inst: Inst) -> list[Operation]:
        """One for each scalar of the result. Each takes all the scalars of all the operands."""
        if inst not in self._operations:
            operands = inst.uses()[inst.op == "OpExtInst" :]
            if inst.op not in HANDLERS or inst.op in CONVERGENT or not inst.type:
                raise UnsupportedError(inst.op)
            types = [self._one.type_of(id) for id in operands]
            takes_pointers = inst.op in ("OpPtrEqual", "OpPtrNotEqual") or self.types[inst.type].kind == "bool"
            if any(type.is_aggregate or (type.kind == "pointer" and not takes_pointers) for type in types):
                raise UnsupportedError(f"{inst.args[1] if inst.op == 'OpExtInst' else inst.op} on memory")
            self._operations[inst] = [
                _Computed(lambda lanes, args, at=at: self._execute(inst, operands, at, lanes, args), leaf.width)
                for at, (_, leaf) in enumerate(self.layout(self.types[inst.type]))
            ]
        return self._operations[inst]

    def _execute(self, inst: Inst, operands: list[Id], at: int, lanes: int, args: list[np.ndarray]) -> Any:
        m = self._one if lanes == 1 else self._many
        registers: Any = {}
        columns = iter(args)
        for id in operands:
            type = m.type_of(id)
            registers[id] = Value(np.stack([_column(next(columns), type.scalar) for _ in range(type.count)], axis=1))
        m.regs, m.alive = registers, m.everyone
        with np.errstate(all="ignore"):
            result = m.execute(inst)
        self._shared.dropped.clear()
        type = m.types[inst.type]
        if type.is_aggregate:
            if type.kind != "struct":
                raise UnsupportedError(f"{inst.op} on a matrix")
            member, at = divmod(at, type.members[0].count)
            result = extract(result, type, [member])
        exact = m.alive[:, 0] if result.cause is None else m.alive[:, 0] & (result.cause[:, at] == 0)
        return tall(result.data, lanes).view(bits_dtype(result.data))[:, at], exact

    def update(self, opcode: str, type: Type) -> Operation:
        """What a read-modify-write stores, from the old value and its operands."""
        if opcode not in UPDATES:
            raise UnsupportedError(opcode)

        def compute(lanes: int, args: list[np.ndarray]) -> Any:
            return UPDATES[opcode][0](*(arg.astype(f"u{type.size}") for arg in args)), True

        return self._operations.setdefault((opcode, type), [_Computed(compute, type.width)])[0]
