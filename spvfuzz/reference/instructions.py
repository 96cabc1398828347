"""Every instruction that the reference interprets. Importing the modules that define them fills the table."""

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference import (
    atomics,
    composites,
    control,
    conversions,
    extended,
    floats,
    groups,
    integers,
    matrices,
    pointers,
)
from spvfuzz.reference.machine import EXTENDED, HANDLERS, Machine, handles
from spvfuzz.reference.value import Value
from spvfuzz.spirv.module import Inst

DEFINED_IN = (atomics, composites, control, conversions, extended, floats, groups, integers, matrices, pointers)


@handles("OpExtInst")
def _extended(m: Machine, inst: Inst) -> Value | None:
    if inst.args[0] in m.module.remarks:
        return None
    name = m.module.imports[inst.args[0]]
    handler = EXTENDED.get(name, {}).get(inst.args[1])
    if handler is None:
        raise UnsupportedError(f"{name} {inst.args[1]}")
    return handler(m, inst)


def interpreted() -> frozenset[str]:
    """The opcodes that can stand in a function or define a value."""
    return frozenset({*HANDLERS, *control.IGNORED, *control.TERMINATORS, "OpPhi"})
