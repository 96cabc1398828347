"""Reads and writes case files."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from spvfuzz.cases import arguments, clsmith, dartagnan, header, piglit, standins
from spvfuzz.cases.case import C_LANGUAGES, Case, Given, Language
from spvfuzz.cases.limits import MAX_FILE_BYTES, read_bytes
from spvfuzz.cases.parameters import local_size_sources
from spvfuzz.cases.standins import Options
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.spirv import binary
from spvfuzz.spirv import text as assembly
from spvfuzz.spirv.module import Module

__all__ = ["SUFFIXES", "Options", "contents", "load", "parse", "render", "save"]

SUFFIXES = (*(language.value for language in Language), ".spv", ".program_test")
_NO_OPTIONS = Options()
_LARGE_BUFFER = 1 << 20
_INCLUDE = re.compile(r"#[ \t]*include[ \t]*[^<\s]")
_LLVM_LINE = re.compile(r"^[ \t]*(define|declare|target|source_filename|attributes|[@%!]\S+[ \t]*=)\s", re.MULTILINE)
_EMPTY_COMMENT = re.compile(r"\(\*\s*\*\)\Z")
_MLIR_HEADER = re.compile(r"^[ \t]*//[ \t]*/\*!.*(\n[ \t]*//.*)*?!\*/", re.MULTILINE)
_PROGRAM_SECTION = re.compile(r"^[ \t]*\[[ \t]*program source[ \t]*\].*$", re.IGNORECASE | re.MULTILINE)
_NEXT_SECTION = re.compile(r"^[ \t]*\[[ \t]*(config|test)[ \t]*\]|\Z", re.IGNORECASE | re.MULTILINE)


def load(path: str | Path, options: Options = _NO_OPTIONS) -> Case:
    """Raises InputError, or UnsupportedError for SPIR-V that the grammar lacks; either names the file."""
    file = Path(path)
    suffix = file.suffix.lower()
    wish = standins.given(options)
    data = read_bytes(file, MAX_FILE_BYTES)
    try:
        if suffix not in SUFFIXES:
            raise InputError(f"cannot tell the language: the name must end in one of {', '.join(SUFFIXES)}")
        if not data:
            raise InputError("the file is empty")
        if suffix == ".spv":
            case = Case(Language.SPIRV, binary.decode(data))
        elif suffix == ".program_test":
            case = _program_test(_text(data), file.parent)
        else:
            case = _parse(_text(data), Language(suffix), file.parent, wish)
    except (InputError, UnsupportedError) as error:
        raise type(error)(f"{path}: {error}") from None
    if case.language in C_LANGUAGES:
        beside = [f"-I{file.parent.absolute()}"] if _INCLUDE.search(str(case.program)) else []
        typed = [f"-I{folder}" for folder in options.includes] + [f"-D{name}" for name in options.defines]
        added = [*standins.compiler_options(typed, Path())]
        first = [option for option in beside if option not in case.build_options]
        case = replace(case, build_options=(*first, *case.build_options, *added))
    return replace(standins.overrule(case, wish), file=case.file or str(path))


def parse(text: str, language: Language, folder: Path | None = None) -> Case:
    """`folder` is where the header's data files and include folders are looked for."""
    return _parse(text, language, folder or Path(), Given())


def _text(data: bytes) -> str:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError("the file is UTF-16, which compilers do not read: save it as UTF-8")
    return data.decode("utf-8-sig", "replace")


def _clean(text: str, language: Language) -> str:
    """Compilers skip a NUL, but a driver's C string would end at it. Only spirv-as lets a comment hold a lone CR."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", " ")
    return text if language is Language.SPIRV and "\n" in text else text.replace("\r", "\n")


def _parse(text: str, language: Language, folder: Path, wish: Given) -> Case:
    text = _clean(text, language)
    if not text.strip():
        raise InputError("the file is empty")
    found, rest = piglit.split(_MLIR_HEADER.sub(_uncommented, text, 1) if language is Language.MLIR else text)
    program = assembly.parse(rest) if language is Language.SPIRV else rest
    if not (program.insts if isinstance(program, Module) else rest.strip()):
        raise InputError("the file holds no program")
    if language is Language.LLVM and not _LLVM_LINE.search(rest):
        raise InputError("this is not LLVM IR as text; llvm-dis makes that from bitcode")
    case = Case(language, program)
    if found:
        return _with_header(found, case, folder)
    if isinstance(program, Module):
        conditions = dartagnan.read(text)
        return dartagnan.apply(conditions, case, program) if conditions else case
    if language in C_LANGUAGES and (launched := clsmith.read(text, wish)):
        return replace(case, launches=(launched[0],), build_options=launched[1])
    return case


def _uncommented(header: re.Match[str]) -> str:
    return re.sub(r"(?m)^[ \t]*//", "", header[0])


def _with_header(found: piglit.Header, case: Case, folder: Path) -> Case:
    program = case.program
    if isinstance(program, Module):
        own_local_size = any(local_size_sources(program, kernel) for kernel in program.entry_points)
    else:
        own_local_size = "reqd_work_group_size" in program
    case = piglit.apply(found, case, folder, own_local_size)
    return replace(case, build_options=tuple(standins.compiler_options(case.build_options, folder)))


def _program_test(text: str, folder: Path) -> Case:
    """piglit's header as a file of its own, which names its program or holds it in a section."""
    text = _clean(text, Language.OPENCL_C)
    if section := _PROGRAM_SECTION.search(text):
        following = _NEXT_SECTION.search(text, section.end())
        end = following.start() if following else len(text)
        source = text[section.end() : end]
        found = piglit.scan(text[: section.start()] + "\n" * source.count("\n") + text[end:])
        return _with_header(found, Case(Language.OPENCL_C, "\n" * text.count("\n", 0, section.end()) + source), folder)
    found = piglit.scan(text)
    name = found.get("program_source_file")
    if not name:
        raise InputError("there is neither a program_source_file nor a [program source]")
    source = _clean(_text(read_bytes(folder / name, MAX_FILE_BYTES)), Language.OPENCL_C)
    return _with_header(found, Case(Language.OPENCL_C, source, file=str(folder / name)), folder)


def render(case: Case, spill: arguments.Spill | None = None) -> str:
    """The header, then the program."""
    lines = header.lines(case, spill)
    if case.language is Language.LITMUS:  # its title has to come first, so the header is a comment at the end
        program = _EMPTY_COMMENT.sub("", str(case.program).rstrip()).strip()
        return "\n".join([program, *(["", "(*", *lines, "*)"] if len(lines) > 3 else []), ""])
    if case.language is Language.MLIR:
        lines = [f"// {line}".rstrip() for line in lines]
    elif case.language not in C_LANGUAGES:
        lines = [f"; {line}".rstrip() for line in lines]
    if not isinstance(case.program, Module):
        return "\n".join([*lines, "", case.program.strip("\n"), ""])
    magic, version, code = assembly.render(case.program).split("\n", 2)
    return "\n".join([magic, version, *lines, code])


def contents(case: Case, name: str, spill_over: int = _LARGE_BUFFER) -> dict[str, bytes]:
    """The file of this name, and those of its large buffers. A `.spv` gets the module alone."""
    if name.lower().endswith(".spv") and isinstance(case.program, Module):
        return {name: binary.encode(case.program)}
    buffers: dict[str, bytes] = {}

    def store(data: bytes) -> str:
        buffers[stored := f"{hashlib.sha256(data).hexdigest()[:16]}.bin"] = data
        return stored

    text = render(case, arguments.Spill(spill_over, store))
    return buffers | {name: text.encode("utf-8", "replace")}


def save(case: Case, path: str | Path) -> None:
    """Large buffers go in files beside the case."""
    file = Path(path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        for name, data in contents(case, file.name).items():
            (file.parent / name).write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
