"""Reads the textual LLVM IR of kernels into a module for the reference. Only what a kernel reaches is read."""

import re
import struct
from collections.abc import Mapping

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import signature, syntax
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.function import Body
from spvfuzz.llvm.lines import Lines
from spvfuzz.llvm.operands import Operands
from spvfuzz.llvm.signature import Signature
from spvfuzz.llvm.syntax import Source, plain_name
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

_ADDRESS_BITS = {"spir": 32, "spir64": 64, "spirv32": 32, "spirv64": 64}
_KERNEL = re.compile(r"[^@]*\bspir_kernel\b")


def read(text: str) -> Module:
    """Raises UnsupportedError if no kernel can be read. If only some cannot, each holds just an OpUnsupported."""
    source = syntax.index(text)
    address_bits = _ADDRESS_BITS.get(re.split(r"-|v1\.", source.triple)[0])
    if address_bits is None:
        raise UnsupportedError(f"LLVM IR for the target {source.triple[:80]!r}, which is neither SPIR nor SPIR-V")
    if "@llvm.global_ctors" in source.definitions:
        raise UnsupportedError("constructors of program-scope objects")
    kernels = [name for name, function in source.functions.items() if _KERNEL.match(function.header)]
    program = _Program(source, address_bits, kernels, {})
    if not program.failures:
        return program.module()
    refused = program.refused()
    if len(refused) < len(kernels):
        program = _Program(source, address_bits, kernels, refused)
    if program.failures:
        raise UnsupportedError(next(iter(program.failures.values())))
    return program.module()


class _Program:
    """One pass over the functions that the kernels reach, leaving out the bodies of those already `refused`."""

    def __init__(self, source: Source, address_bits: int, kernels: list[str], refused: Mapping[str, str]) -> None:
        self.failures: dict[str, str] = {}
        self._source = source
        self._kernels = kernels
        self._out = Emitter(source, address_bits)
        self._operands = Operands(source, self._out)
        self._lines = Lines(source, self._out.builder)
        self._code: list[Inst] = []
        self._ids = {name: self._out.builder.fresh(plain_name(name)) for name in kernels}
        self._callers: dict[str, set[str]] = {}
        self._queue = list(kernels)
        self._body: Body | None = None
        for name in self._queue:
            try:
                self._function(name, refused.get(name))
            except UnsupportedError as error:
                self.failures[name] = str(error)
            except RecursionError:
                self.failures[name] = "LLVM types or constants that are nested too deeply"
            except (ValueError, LookupError, TypeError, OverflowError, struct.error):
                line = self._body.line if self._body else source.functions[name].header
                self.failures[name] = f"cannot read the LLVM IR {line[:120]!r} in {name[:80]}"

    def refused(self) -> dict[str, str]:
        """The kernels that reach a function that could not be read, each with the reason."""
        reasons = dict(self.failures)
        queue = list(reasons)
        for name in queue:
            for caller in self._callers.get(name, set()) - reasons.keys():
                reasons[caller] = reasons[name]
                queue.append(caller)
        return {name: reasons[name] for name in self._kernels if name in reasons}

    def _callee(self, caller: str, name: str) -> Id:
        self._callers.setdefault(name, set()).add(caller)
        if name not in self._ids:
            self._ids[name] = self._out.builder.fresh(plain_name(name))
            self._queue.append(name)
        return self._ids[name]

    def _function(self, name: str, refusal: str | None) -> None:
        out, operands, builder = self._out, self._operands, self._out.builder
        self._body = None
        text = self._source.functions[name]
        head = signature.parse(operands, text.header)
        types = signature.parameter_types(out, head)
        function_type = builder.type("OpTypeFunction", head.result.id, *(type for type, _ in types))
        code = [Inst("OpFunction", head.result.id, self._ids[name], ("None", function_type))]
        builder.note("OpName", self._ids[name], plain_name(name))
        operands.locals, operands.awaited, out.variables, builder.code = {}, set(), {}, []
        for parameter, (type, pointee) in zip(head.parameters, types, strict=True):
            id = builder.fresh()
            code.append(Inst("OpFunctionParameter", type, id))
            operands.locals[parameter.name] = Value(id, parameter.type)
            if parameter.attributes.byval:
                builder.note("OpDecorate", id, "FuncParamAttr", "ByVal")
            if pointee:
                out.pointees[id] = pointee
        if head.is_kernel:
            self._entry_point(name, head, [inst.result for inst in code[1:]])
        if refusal:
            builder.label(builder.fresh())
            builder.effect("OpUnsupported", refusal)
            builder.effect("OpReturn")
        else:
            self._body = Body(operands, self._lines, head, lambda callee: self._callee(name, callee))
            self._body.write(text.body)
        self._code += [*code, *builder.code, Inst("OpFunctionEnd")]

    def _entry_point(self, name: str, head: Signature, parameters: list[Id]) -> None:
        builder, id = self._out.builder, self._ids[name]
        builder.note("OpEntryPoint", "Kernel", id, plain_name(name))
        if size := head.attached.get("reqd_work_group_size"):
            builder.note("OpExecutionMode", id, "LocalSize", *[*map(int, size[1::2]), 1, 1][:3])
        spellings = signature.strings(head, "kernel_arg_type")
        if any(spellings):  # in the form that the translator keeps them
            builder.shared("OpString", NO_ID, f"kernel_arg_type.{plain_name(name)}.{','.join(spellings)},")
        names = signature.strings(head, "kernel_arg_name")
        for parameter, parameter_id, source_name in zip(head.parameters, parameters, names, strict=True):
            if source_name or not parameter.name[1:].isdigit():
                builder.note("OpName", parameter_id, source_name or plain_name(parameter.name))

    def module(self) -> Module:
        out, builder = self._out, self._out.builder
        builder.code = self._code
        builder.note("OpCapability", "Kernel")
        builder.note("OpMemoryModel", f"Physical{out.types.size_t.width}", "OpenCL")
        if not out.may_contract and "!opencl.enable.FP_CONTRACT" not in self._source.definitions:
            for name in self._kernels:
                builder.note("OpExecutionMode", self._ids[name], "ContractionOff")
        return builder.module()
