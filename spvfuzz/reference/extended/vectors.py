"""OpenCL.std's instructions that move components: selects, shuffles, vector loads and stores."""

import operator

import numpy as np

from spvfuzz.reference.access import load, store
from spvfuzz.reference.conversions import round_to
from spvfuzz.reference.encoding import as_bits, as_float
from spvfuzz.reference.extended.common import OPENCL, defines, layout, operands, tainted, unspecified
from spvfuzz.reference.floats import finish
from spvfuzz.reference.integers import bitwise
from spvfuzz.reference.intervals import bounds
from spvfuzz.reference.machine import Machine, zero
from spvfuzz.reference.pointers import advance
from spvfuzz.reference.value import Value, choose, join, masked, move, ones, tall, unknown
from spvfuzz.spirv.module import Id, Inst

_HALF = np.dtype(np.float16)


def _decided_by(result: Value, control: Value, deciding_bits: np.ndarray | int) -> Value:
    if control.cause is None:
        return result
    cause, bits = unknown(control)
    return tainted(result, cause * (bits & deciding_bits != 0))


@defines(OPENCL, "select")
def _select(m: Machine, inst: Inst) -> Value:
    a, b, c = operands(m, inst)
    type = m.type_of(inst.args[4])
    deciding = 1 << type.width - 1 if type.kind == "vector" else ones(c.data)
    return _decided_by(choose(c.data & deciding != 0, b, a), c, deciding)


@defines(OPENCL, "bitselect")
def _bitselect(m: Machine, inst: Inst) -> Value:
    is_float = m.types[inst.type].scalar.kind == "float"
    a, b, c = (as_bits(value) if is_float else value for value in operands(m, inst))
    inverse = masked(~c.data, *unknown(c))
    result = bitwise(m, operator.or_, bitwise(m, operator.and_, a, inverse), bitwise(m, operator.and_, b, c))
    return as_float(result) if is_float else result


@defines(OPENCL, "shuffle", "shuffle2")
def _shuffle(m: Machine, inst: Inst) -> Value:
    *sources, mask = operands(m, inst)
    source = join(sources)
    deciding = source.data.shape[1] - 1
    places = (mask.data & deciding).astype(np.intp)
    lanes = max(len(places), len(source.data))
    picked = move(lambda data: np.take_along_axis(tall(data, lanes), tall(places, lanes), axis=1), source)
    return _decided_by(picked, mask, deciding)


def _place(m: Machine, inst: Inst, offset: Id, pointer: Id, size: int, count: int) -> tuple[Value, int]:
    """The address of a vector of components of that size, and the alignment that it needs."""
    aligned = inst.args[1].startswith(("vloada", "vstorea"))
    stride = size * (4 if aligned and count == 3 else count)
    return advance(m, m.regs[pointer], m.regs[offset], m.type_of(offset).width, stride), stride if aligned else size


@defines(OPENCL, "vloadn", "vload_half", "vload_halfn", "vloada_halfn")
def _load(m: Machine, inst: Inst) -> Value:
    type = m.types[inst.type]
    stored = type if inst.args[1] == "vloadn" else layout(_HALF, type.count)
    pointer, align = _place(m, inst, inst.args[2], inst.args[3], stored.scalar.size, type.count)
    value = load(m, inst, pointer, stored, align)
    return value if stored is type else _converted(m, inst, value, type.dtype, "RTE")


_HALF_STORES = ("vstore_half", "vstore_halfn", "vstorea_halfn")


@defines(OPENCL, "vstoren", *_HALF_STORES, *(f"{name}_r" for name in _HALF_STORES))
def _store(m: Machine, inst: Inst) -> None:
    value, type = m.regs[inst.args[2]], m.type_of(inst.args[2])
    if inst.args[1] != "vstoren":
        value = _converted(m, inst, value, _HALF, inst.args[5] if inst.args[1].endswith("_r") else "RTE")
        type = layout(_HALF, type.count)
    pointer, align = _place(m, inst, inst.args[3], inst.args[4], type.scalar.size, type.count)
    store(m, inst, pointer, value, type, align)


def _converted(m: Machine, inst: Inst, value: Value, dtype: np.dtype, mode: str) -> Value:
    low, high = (round_to(end, dtype, mode) for end in bounds(value))
    return finish(m, inst, round_to(value.data, dtype, mode), [value], (low, high), covers_operands=True)


@defines(OPENCL, "printf")
def _printf(m: Machine, inst: Inst) -> Value:
    """What is printed is not compared, and whether printing succeeds is up to the device."""
    return unspecified(m, inst, zero(m.types[inst.type]))


OPENCL["prefetch"] = lambda m, inst: None
