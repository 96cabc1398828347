"""A case file as a concurrent program."""

import re
from collections.abc import Callable
from pathlib import Path

from spvfuzz.cases import dartagnan, files, signature, values
from spvfuzz.cases.case import OPENCL_SOURCES, Case, Language, Launch
from spvfuzz.cases.limits import MAX_FILE_BYTES, read_bytes
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.llvm.reader import read
from spvfuzz.model import kernels
from spvfuzz.model.conditions import Condition, Formula
from spvfuzz.model.events import Location
from spvfuzz.model.litmus import programs, reader
from spvfuzz.model.program import Probe, Program
from spvfuzz.spirv import text as assembly
from spvfuzz.spirv.module import Module

_COMMENTED_HEADER = re.compile(r"^[ \t]*//[ \t;]*(?=@)", re.MULTILINE)


def load(path: str, options: files.Options, to_llvm: Callable[[Case], str]) -> Program:
    """A kernel without a header is launched as `options` say; by default as one thread, with inputs of any value."""
    text = read_bytes(Path(path), MAX_FILE_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    suffix, case = Path(path).suffix.lower(), None
    if suffix != Language.SPIRV or not re.search(r"^[ \t]*;[ \t]*@", text, re.MULTILINE):
        case = files.load(path, options)
    try:
        if case and case.language is Language.LITMUS:
            return programs.program(reader.read(str(case.program)))
        header = None if suffix == ".spv" else dartagnan.read(_COMMENTED_HEADER.sub(";", text))
        case = case or (None if header else files.load(path, options))
        module = _module(case, to_llvm) if case else assembly.parse(text)
        if header or not (case and (case.launches or case.given.global_size)):
            return kernels.with_header(module, header or dartagnan.Header({}, (), (), (1, 1, 1)), options.kernel)
        launch = next(signature.plans(case, module)[0])
        return _expecting(kernels.launched(module, launch), launch)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except (KeyError, IndexError, ValueError, TypeError):
        raise InputError(f"{path}: the module is not valid") from None


def _module(case: Case, to_llvm: Callable[[Case], str]) -> Module:
    if isinstance(case.program, Module):
        return case.program
    if case.language not in (Language.LLVM, *OPENCL_SOURCES):
        raise UnsupportedError(f"a {case.language.value} file")
    return read(case.program if case.language is Language.LLVM else to_llvm(case))


def _expecting(program: Program, launch: Launch) -> Program:
    """The integers that a header expects are a `forall`."""
    terms = []
    for number, target in enumerate(program.objects):
        expected = launch.expected.get(-1 if target.argument is None else target.argument)
        if expected and (dtype := values.dtype(expected.type)).kind != "f":
            for at in sorted({*range(len(expected.data) // dtype.itemsize)} - expected.unspecified):
                start, name = at * dtype.itemsize, f"{target.name}[{at}]"
                program.probes[name] = Probe(Location(number, 0, start), dtype.itemsize)
                number_there = int.from_bytes(expected.data[start : start + dtype.itemsize], "little", signed=True)
                terms.append(Formula("=", (name, number_there)))
    program.condition = Condition("forall", Formula("all_of", tuple(terms))) if terms else None
    return program
