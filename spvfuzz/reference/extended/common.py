"""What the handlers of extended instructions share: their tables, operands and second results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spvfuzz.reference.access import store
from spvfuzz.reference.machine import EXTENDED, Handler, Machine
from spvfuzz.reference.value import UNSPECIFIED, Value, mark, ones, shadow, shadowed
from spvfuzz.spirv.module import NO_ID, Id, Inst
from spvfuzz.spirv.types import Type

OPENCL = EXTENDED.setdefault("OpenCL.std", {})
GLSL = EXTENDED.setdefault("GLSL.std.450", {})


def defines(table: dict[str, Handler], *names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        table.update(dict.fromkeys(names, handler))
        return handler

    return register


def operands(m: Machine, inst: Inst) -> list[Value]:
    return [m.regs[arg] for arg in inst.args[2:] if type(arg) is Id]


def unspecified(m: Machine, inst: Inst, value: Value, where: Any = True, bits: Any = None) -> Value:
    return mark(value, where, UNSPECIFIED | m.site(inst), bits)


def tainted(value: Value, cause: np.ndarray) -> Value:
    """The value, with nothing known of the components whose choice depended on something with this cause."""
    old_cause, old_bits = shadow(value)
    return shadowed(value.data, np.maximum(old_cause, cause), np.where(cause, ones(value.data), old_bits))


def layout(dtype: Any, count: int) -> Type:
    """The type of so many components, for an access through a pointer whose own type says nothing."""
    size, kind = np.dtype(dtype).itemsize, "float" if np.dtype(dtype).kind == "f" else "int"
    scalar = Type(NO_ID, kind, size, size, 8 * size)
    room = size * (4 if count == 3 else count)
    return scalar if count == 1 else Type(NO_ID, "vector", room, room, 8 * size, False, scalar, count, size)


def with_second(m: Machine, inst: Inst, first: Value, second: Value) -> Value:
    """The first result, once the second is stored through the last operand."""
    store(m, inst, m.regs[inst.args[-1]], second, layout(second.data.dtype, second.data.shape[1]))
    return first
