"""Matrix instructions. A matrix is an aggregate of column vectors."""

from spvfuzz.reference.composites import assemble, extract
from spvfuzz.reference.floats import multiply, sum_of_products
from spvfuzz.reference.machine import Machine, handles
from spvfuzz.reference.value import Value, columns, join
from spvfuzz.spirv.module import Id, Inst


def matrix_columns(m: Machine, id: Id) -> list[Value]:
    type = m.type_of(id)
    return [extract(m.regs[id], type, [index]) for index in range(type.count)]


def _components(vector: Value) -> list[Value]:
    return [columns(vector, slice(index, index + 1)) for index in range(vector.data.shape[1])]


def _rows(m: Machine, id: Id) -> list[Value]:
    return [join(list(row)) for row in zip(*map(_components, matrix_columns(m, id)), strict=True)]


def _dots(m: Machine, inst: Inst, vectors: list[Value], other: Value) -> Value:
    return join([sum_of_products(m, inst, vector, other) for vector in vectors])


@handles("OpTranspose")
def _transpose(m: Machine, inst: Inst) -> Value:
    return assemble(m.types[inst.type], _rows(m, inst.args[0]))


@handles("OpMatrixTimesScalar")
def _times_scalar(m: Machine, inst: Inst) -> Value:
    scaled = [multiply(m, inst, column, m.regs[inst.args[1]]) for column in matrix_columns(m, inst.args[0])]
    return assemble(m.types[inst.type], scaled)


@handles("OpOuterProduct")
def _outer_product(m: Machine, inst: Inst) -> Value:
    scaled = [multiply(m, inst, m.regs[inst.args[0]], factor) for factor in _components(m.regs[inst.args[1]])]
    return assemble(m.types[inst.type], scaled)


@handles("OpVectorTimesMatrix")
def _vector_times_matrix(m: Machine, inst: Inst) -> Value:
    return _dots(m, inst, matrix_columns(m, inst.args[1]), m.regs[inst.args[0]])


@handles("OpMatrixTimesVector")
def _matrix_times_vector(m: Machine, inst: Inst) -> Value:
    return _dots(m, inst, _rows(m, inst.args[0]), m.regs[inst.args[1]])


@handles("OpMatrixTimesMatrix")
def _matrix_times_matrix(m: Machine, inst: Inst) -> Value:
    rows = _rows(m, inst.args[0])
    return assemble(m.types[inst.type], [_dots(m, inst, rows, column) for column in matrix_columns(m, inst.args[1])])
