"""A function's header, the attributes of parameters and arguments, and what metadata says of a kernel."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from spvfuzz.llvm import memory
from spvfuzz.llvm.emit import Emitter
from spvfuzz.llvm.operands import Operands
from spvfuzz.llvm.syntax import Tokens, plain_name
from spvfuzz.llvm.types import Type, starts_type
from spvfuzz.spirv.module import Id
from spvfuzz.spirv.opencl_c import SCALAR_TYPES, Kind

# As clang and the translator write a scalar or vector, or a pointer to one, in `kernel_arg_base_type`.
_C_TYPE = re.compile(
    rf"(?:_Atomic\(|atomic_)?({'|'.join(SCALAR_TYPES)})\)?(?:(\d+)| __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*?"
)


class Attributes(NamedTuple):
    noundef: bool = False
    byval: Type | None = None
    align: int = 0


class Parameter(NamedTuple):
    name: str
    type: Type
    attributes: Attributes


@dataclass(frozen=True)
class Signature:
    is_kernel: bool
    result: Type
    noundef: bool  # the result
    parameters: list[Parameter]
    attached: dict[str, list[str]]  # the operands of each metadata node, by its kind


def skip_to_type(tokens: Tokens) -> list[str]:
    """Take the linkage, calling convention and attributes that stand before a result type."""
    words = []
    while not starts_type(tokens[-1]):
        if tokens[-1] == "(":
            tokens.bracketed()
        else:
            words.append(tokens.pop())
    return words


def attributes(operands: Operands, tokens: Tokens) -> Attributes:
    """Take all that stands between a type and its value or name."""
    noundef, byval, align = False, None, 0
    while not operands.starts_value(tokens[-1]):
        word = tokens.pop()
        if word == "noundef":
            noundef = True
        elif word == "byval":
            tokens.expect("(")
            byval = operands.parse_type(tokens)
            tokens.expect(")")
        elif tokens[-1] == "(":
            tokens.bracketed()
        elif word == "align":
            align = int(tokens.pop())
    return Attributes(noundef, byval, align)


def parse(operands: Operands, header: str) -> Signature:
    tokens = Tokens(header)
    words = skip_to_type(tokens)
    result = operands.parse_type(tokens)
    tokens.pop()
    tokens.expect("(")
    parameters = []
    unnamed = 0
    while not tokens.accept(")"):
        type = operands.parse_type(tokens)
        found = attributes(operands, tokens)
        name = tokens.pop() if tokens[-1][0] == "%" else f"%{unnamed}"
        unnamed += name[1:].isdigit()
        parameters.append(Parameter(name, type, found))
        tokens.accept(",")
    kinds = ("!kernel_arg_type", "!kernel_arg_base_type", "!kernel_arg_name", "!reqd_work_group_size")
    attached = {kind[1:]: operands.source.metadata(tokens.after(kind))[2:-1] for kind in kinds if kind in tokens}
    return Signature("spir_kernel" in words, result, "noundef" in words, parameters, attached)


def strings(signature: Signature, kind: str) -> list[str]:
    """One for each parameter; empty ones if the metadata is missing."""
    found = [plain_name(token) for token in signature.attached.get(kind, ()) if token.startswith('!"')]
    return found if len(found) == len(signature.parameters) else [""] * len(signature.parameters)


def parameter_types(out: Emitter, signature: Signature) -> list[tuple[Id, Id | None]]:
    """Each parameter's type and pointee. A kernel's keep the signs and pointees of its source, to make inputs by."""
    found: list[tuple[Id, Id | None]] = []
    for (_, type, marks), spelling in zip(
        signature.parameters, strings(signature, "kernel_arg_base_type"), strict=True
    ):
        stated = None
        if match := _C_TYPE.fullmatch(spelling):
            kind, width = SCALAR_TYPES[match[1]]
            count = int(match[2] or match[3] or 1)
            if type.kind == "pointer" or (type.width, type.count) == (width, count):
                stated = out.types.float(width).id
                if kind is not Kind.FLOAT:
                    stated = out.builder.type("OpTypeInt", width, int(kind is Kind.SIGNED))
                if count > 1:
                    stated = out.builder.type("OpTypeVector", stated, count)
        if type.kind != "pointer":
            found.append((stated or type.id, None))
        else:
            pointee = memory.stored_as(out, marks.byval).id if marks.byval else stated
            found.append((type.pointing_to(pointee) if pointee else type.id, pointee))
    return found
