"""One particular Vulkan device: it rounds every result correctly, but takes remainders by the specification's formula.

A module that was compiled from OpenCL must give OpenCL's results on any Vulkan device, so it must on this one.
Nothing is an undefined value here: what is unset is zero.
"""

import re

import numpy as np

from spvfuzz.reference.machine import Handler, Machine
from spvfuzz.reference.value import Value
from spvfuzz.spirv.module import Inst

_ON_FLOATS = re.compile(r"OpF[A-Z]\w+|Op(ExtInst|Dot|Convert\w+|IsNan|IsInf|Bitcast|VectorTimesScalar|QuantizeToF16)")
_WHOLE = {"OpFRem": np.trunc, "OpFMod": np.floor}


def on_typical_device(op: str, handler: Handler) -> Handler:
    def settled(m: Machine, inst: Inst) -> Value | None:
        result: Value | None = handler(m, inst)
        operands = [m.regs[id] for id in inst.uses()[op == "OpExtInst" :]] if result else []
        if result is None or any(operand.cause is not None for operand in operands):
            return result
        if op in _WHOLE:
            x, y = operands[0].data, operands[1].data
            return Value(x - y * _WHOLE[op](x / y))
        return Value(result.data)

    return settled if _ON_FLOATS.fullmatch(op) else handler
