"""Runs one extended instruction on arrays, as a whole kernel or shader."""

from typing import NamedTuple

import numpy as np
import pytest

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Launch
from spvfuzz.reference.intervals import bounds
from spvfuzz.reference.options import Options
from spvfuzz.reference.outcome import elements
from spvfuzz.reference.run import evaluate
from spvfuzz.reference.value import BOUNDED, UNSPECIFIED, has, shadow
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID


class Result(NamedTuple):
    data: np.ndarray
    low: np.ndarray
    high: np.ndarray
    exact: np.ndarray
    open: np.ndarray


class Program(Builder):
    """Work-item i takes row i of each operand. Buffer 0 gets the result, and the last a second result."""

    def __init__(self, is_shader):
        super().__init__((1, 3))
        self.is_shader = is_shader
        self.storage = "StorageBuffer" if is_shader else "CrossWorkgroup"
        self.uint = self.of(np.dtype("u4"))
        capabilities = "Shader" if is_shader else "Kernel Addresses"
        for capability in f"{capabilities} Int8 Int16 Int64 Float16 Float64".split():
            self.note("OpCapability", capability)
        self.note("OpMemoryModel", *(("Logical", "GLSL450") if is_shader else ("Physical64", "OpenCL")))
        self.set = self.shared("OpExtInstImport", NO_ID, "GLSL.std.450" if is_shader else "OpenCL.std")

    def of(self, dtype, count=1):
        bits = 8 * dtype.itemsize
        scalar = self.type("OpTypeFloat", bits) if dtype.kind == "f" else self.type("OpTypeInt", bits, 0)
        return scalar if count == 1 else self.type("OpTypeVector", scalar, count)

    def pointer(self, type):
        return self.type("OpTypePointer", self.storage, type)

    def binding(self, index, array):
        rows = self.type("OpTypeRuntimeArray", self.of(array.dtype, array.shape[1]))
        block = self.type("OpTypeStruct", rows)
        variable = self.declare("OpVariable", self.pointer(block), self.storage)
        self.note("OpDecorate", rows, "ArrayStride", values.size(values.type_name(array.dtype, array.shape[1])))
        self.note("OpDecorate", block, "Block")
        self.note("OpMemberDecorate", block, 0, "Offset", 0)
        self.note("OpDecorate", variable, "DescriptorSet", 0)
        self.note("OpDecorate", variable, "Binding", index)
        return variable

    def begin(self, arrays):
        """Opens the entry point, and gives the pointer to this work-item's row of each array."""
        pointers = [self.pointer(self.of(array.dtype, array.shape[1])) for array in arrays]
        size = np.dtype("u4" if self.is_shader else "u8")
        ids = self.declare("OpVariable", self.type("OpTypePointer", "Input", self.of(size, 3)), "Input")
        self.note("OpDecorate", ids, "BuiltIn", "GlobalInvocationId")
        void = self.type("OpTypeVoid")
        signature = self.type("OpTypeFunction", void, *([] if self.is_shader else pointers))
        main = self.value("OpFunction", void, "None", signature)
        self.note("OpEntryPoint", "GLCompute" if self.is_shader else "Kernel", main, "main", ids)
        if self.is_shader:
            self.note("OpExecutionMode", main, "LocalSize", 1, 1, 1)
            bases = [(self.binding(*each), self.shared("OpConstant", self.uint, 0)) for each in enumerate(arrays)]
        else:
            bases = [(self.value("OpFunctionParameter", pointer),) for pointer in pointers]
        self.label(self.fresh())
        row = self.value("OpCompositeExtract", self.of(size), self.value("OpLoad", self.of(size, 3), ids), 0)
        chain = "OpAccessChain" if self.is_shader else "OpPtrAccessChain"
        return [self.value(chain, pointer, *base, row) for pointer, base in zip(pointers, bases, strict=True)]


def build(names, operands, result=None, count=None, second=None):
    """`names` is one instruction, or several that each take the result of the one before. GLSL's have capitals."""
    arrays = [np.asarray(operand).reshape(len(operand), -1) for operand in operands]
    rows, width = arrays[0].shape
    outputs = [np.zeros((rows, count or width), result or arrays[0].dtype)]
    arrays = outputs + arrays + ([np.zeros((rows, width), second)] if second else [])
    program = Program(names[0].isupper())
    pointers = program.begin(arrays)
    types = [program.of(array.dtype, array.shape[1]) for array in arrays]
    given = [program.value("OpLoad", types[at], pointers[at]) for at in range(1, len(operands) + 1)]
    for name in names.split():
        given = [program.value("OpExtInst", types[0], program.set, name, *given, *pointers[len(operands) + 1 :])]
    program.effect("OpStore", pointers[0], given[0])
    program.effect("OpReturn")
    program.effect("OpFunctionEnd")
    spelled = [values.type_name(array.dtype, array.shape[1]) for array in arrays]
    args = [Arg("buffer", type, values.pack(type, array)) for type, array in zip(spelled, arrays, strict=True)]
    return program.module(), Launch("main", (rows,), (1,), dict(enumerate(args)))


def run(names, *operands, result=None, count=None, second=None, **options):
    module, launch = build(names, operands, result, count, second)
    outcome = evaluate(module, launch, Options(**options))
    assert outcome.status == "ok", outcome.explain()

    def read(index):
        type = launch.args[index].type
        value = elements(outcome.buffers[index], values.dtype(type))
        data, cause = value.data.view(values.dtype(type)), shadow(value)[0]
        ends = bounds(value) if data.dtype.kind == "f" else (data, data)
        parts = (data, *ends, (cause < UNSPECIFIED) & ~has(cause, BOUNDED), cause >= UNSPECIFIED)
        return Result(*(part.reshape(-1, values.slots(type))[:, : values.components(type)].ravel() for part in parts))

    return (read(0), read(len(operands) + 1)) if second else read(0)


@pytest.fixture(name="run")
def _run():
    return run
