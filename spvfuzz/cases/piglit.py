"""Reads the header of piglit's OpenCL tests as its cl-program-tester does, with the `# spvfuzz:` additions."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from spvfuzz.cases import arguments, sizes, values
from spvfuzz.cases.case import Arg, Case, Expected, Given, Launch, Shown
from spvfuzz.cases.limits import check_data
from spvfuzz.errors import InputError, UnsupportedError

OPEN, CLOSE = "/*!", "!*/"
_LAUNCH_KEYS = {"kernel_name", "dimensions", "global_size", "local_size", "global_offset", "expect_test_fail", "spec"}
_KEPT_KEYS = (
    "name",
    "clc_version_min",
    "clc_version_max",
    "platform_regex",
    "device_regex",
    "require_platform_extensions",
    "require_device_extensions",
    "need_image_support",
)
_CASE_KEYS = {"route", "flags", "finding", "target_env", "origin", "build_options"}
_KEYS = {
    "config": {*_LAUNCH_KEYS, *_KEPT_KEYS, *_CASE_KEYS, "expect_build_fail", "program_source_file"},
    "test": {*_LAUNCH_KEYS, *_CASE_KEYS, "name", "arg_in", "arg_out", "bits_of"},
}
_SECTION = re.compile(r"\[\s*(\w[\w ]*)\]")
_HAS_SECTION = re.compile(r"^[ \t;]*\[[ \t]*(config|test)[ \t]*\]", re.IGNORECASE | re.MULTILINE)
_ENTRY = re.compile(r"(\w+)\s*:(.*)", re.DOTALL)
_ADDITION = re.compile(r"#\s*spvfuzz\s*:", re.IGNORECASE)
_BOOLEANS = {"0": False, "false": False, "1": True, "true": True}


class Entry(NamedTuple):
    key: str
    value: str
    line: int


@dataclass
class Header:
    config: list[Entry] = field(default_factory=list)
    tests: list[list[Entry]] = field(default_factory=list)

    def get(self, key: str) -> str | None:
        return next((entry.value for entry in reversed(self.config) if entry.key == key), None)


@contextmanager
def _at(line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


def split(text: str) -> tuple[Header | None, str]:
    """The header, and the text with empty lines in its place. Doxygen also opens comments with `/*!`."""
    start = text.find(OPEN)
    while start >= 0:
        end = text.find("*/", start + len(OPEN))
        if end < 0:
            end = len(text)
        if _HAS_SECTION.search(text[start + len(OPEN) : end]):
            line = text.count("\n", 0, start) + 1
            end = text.find(CLOSE, end - 1)
            if end < 0:
                raise InputError(f"line {line}: the header is not closed by {CLOSE}")
            body = text[start + len(OPEN) : end]
            above, newline, before = text[:start].rpartition("\n")
            kept = above + newline + ("" if before.strip() == ";" else before)
            return scan(body, line), kept + "\n" * body.count("\n") + text[end + len(CLOSE) :]
        start = text.find(OPEN, end)
    return None, text


def _statements(body: str, first_line: int) -> Iterator[tuple[int, str]]:
    """Lines without their comments, joined where a backslash continues them."""
    pieces: list[str] = []
    start = first_line
    for number, raw in enumerate([*body.split("\n"), ""], first_line):
        line = raw.strip().lstrip(";").strip()
        addition = _ADDITION.match(line)
        line = unquote(line[addition.end() :]) if addition else line.partition("#")[0].rstrip()
        start = start if pieces else number
        pieces.append(line.removesuffix("\\"))
        if not line.endswith("\\") or (addition and not raw.rstrip().endswith("\\")):
            if statement := " ".join([*pieces[:-1], line]).strip():
                yield start, statement
            pieces = []


def scan(body: str, first_line: int = 1) -> Header:
    header = Header()
    section, entries = "config", header.config
    for line, statement in _statements(body, first_line):
        with _at(line):
            if opened := _SECTION.fullmatch(statement):
                section = opened[1].strip().lower()
                if section not in _KEYS:
                    raise InputError(f"[{section[:40]}] is not a section of a header")
                entries = [] if section == "test" else header.config
                header.tests += [entries] * (section == "test")
                continue
            entry = _ENTRY.fullmatch(statement)
            if not entry:
                raise InputError(f"expected `key: value`, not {statement[:40]!r}")
            key = entry[1].lower()
            if key not in _KEYS[section]:
                raise InputError(f"{key[:40]!r} is not a key of [{section}]")
            (header.config if key in _CASE_KEYS else entries).append(Entry(key, entry[2].strip(), line))
    return header


def apply(header: Header, case: Case, folder: Path, own_local_size: bool) -> Case:
    """The case with all that the header says. `own_local_size`: the program states its work-group size itself."""
    options: list[str] = []
    flags = {}
    expect_build_fail, shows = False, None
    for key, value, line in header.config:
        with _at(line):
            if key == "build_options":
                options = split_options(value)
            elif key == "flags":
                tool, words = assignment(value, "TOOL=FLAGS")
                flags[tool] = tuple(split_options(words))
            elif key == "finding":
                shows = _shown(value)
            elif key == "expect_build_fail":
                expect_build_fail = _boolean(value)
            elif key.startswith("clc_version"):
                values.parse_integer(value)
    launches, notes, size = [], [], 0
    # Of a key that stands several times the last counts, but each `spec` sets a constant of its own.
    defaults = [*{entry.key: entry for entry in header.config if entry.key in _LAUNCH_KEYS - {"spec"}}.values()]
    defaults += [entry for entry in header.config if entry.key == "spec"]
    for number, test in enumerate(header.tests, 1):
        try:
            launch = _launch(defaults + test, folder, own_local_size)
        except UnsupportedError as error:
            notes.append(f"test {number} is left out: {error}")
            continue
        size += sum(len(arg.data) for arg in launch.args.values())
        check_data(size)
        launches.append(launch)
    return replace(
        case,
        launches=tuple(launches),
        build_options=(*options, *_language_version(header, options)),
        target_env=(header.get("target_env") or "").lower() or None,
        route=header.get("route") or None,
        flags=flags,
        origin=header.get("origin") or "",
        given=Given() if launches else _given(header.config, folder),
        config={key: kept for key in _KEPT_KEYS if (kept := header.get(key))},
        expect_build_fail=expect_build_fail,
        shows=shows,
        notes=tuple(notes),
    )


def _shown(text: str) -> Shown:
    found = re.fullmatch(r"([a-z-]+)\s+in\s+([\w.-]+)\s*(?::(.*))?", text, re.IGNORECASE | re.DOTALL)
    if not found:
        raise InputError(f"expected KIND in TOOL, such as `crash in llc`, not {text[:40]!r}")
    return Shown(found[1].lower(), found[2].lower(), (found[3] or "").strip())


def split_options(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"cannot split the options: {str(error).lower()}") from None


def assignment(text: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"expected {form}, not {text[:40]!r}")
    return name.strip(), value.strip()


def specialization(text: str) -> tuple[int, str]:
    spec_id, value = assignment(text, "ID=VALUE")
    number = {"false": "0", "true": "1"}.get(value.lower(), value.lower())
    values.parse_float(number)
    return index(spec_id), number


def index(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InputError(f"{text[:40]!r} is not an index")
    return int(text)


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise InputError(f"{text[:40]!r} is neither true nor false")
    return _BOOLEANS[text.lower()]


def _language_version(header: Header, options: list[str]) -> list[str]:
    """Compilers take OpenCL C 1.2 unless told; a header may rule that out."""
    least = values.parse_integer(header.get("clc_version_min") or "0")
    most = values.parse_integer(header.get("clc_version_max") or "0")
    version = least if least > 12 else max(most, 11) if 0 < most < 12 else None
    if version is None or any(option.startswith("-cl-std") for option in options):
        return []
    return [f"-cl-std=CL{version // 10}.{version % 10}"]


def _given(config: list[Entry], folder: Path) -> Given:
    """What a [config] with no usable [test] says of the launch."""
    keys = {entry.key for entry in config}
    launch = _launch(config, folder, own_local_size=True)
    return Given(
        launch.kernel or None,
        launch.global_size if "global_size" in keys else None,
        launch.local_size,
        spec=launch.spec,
    )


def _launch(entries: list[Entry], folder: Path, own_local_size: bool) -> Launch:
    words = {"kernel_name": "", "name": ""}
    # piglit's documentation says that the local size defaults to NULL; its code takes 1.
    shape: dict[str, tuple[int, ...] | None] = {
        "global_size": (1,),
        "local_size": None if own_local_size else (1,),
        "global_offset": None,
    }
    args: dict[int, Arg] = {}
    expected: dict[int, Expected] = {}
    spec: dict[int, str] = {}
    dimensions, must_fail, line, size = 1, False, 0, 0
    latest: tuple[dict, int] | None = None
    for key, value, line in entries:
        with _at(line):
            if key in words:
                words[key] = "" if key == "kernel_name" and value in ("NULL", "null") else value
            elif key in shape:
                shape[key] = None if value.lower() == "null" and key != "global_size" else sizes.parse(value)
            elif key == "dimensions":
                dimensions = values.parse_integer(value)
                if not 1 <= dimensions <= 3:
                    raise InputError("dimensions must be 1, 2 or 3")
            elif key == "expect_test_fail":
                must_fail = _boolean(value)
            elif key == "spec":
                spec.update([specialization(value)])
            elif key == "bits_of":
                _retype(latest, value.lower())
            elif key in ("arg_in", "arg_out"):
                latest = table, number = _argument(key, value, folder, args, expected)
                size += len(table[number].data)
                check_data(size)
    for number, output in expected.items():
        args.setdefault(number, Arg("buffer", output.type, bytes(len(output.data))))
    global_size = sizes.fit(shape["global_size"] or (1,), dimensions)
    local_size = shape["local_size"] and sizes.fit(shape["local_size"], dimensions)
    offset = shape["global_offset"] and sizes.fit(shape["global_offset"], dimensions, 0)
    with _at(max((entry.line for entry in entries if entry.key in shape), default=line)):
        sizes.check(global_size, local_size)
    args = dict(sorted(args.items()))
    outputs = {} if must_fail else expected
    return Launch(words["kernel_name"], global_size, local_size, args, outputs, offset, spec, words["name"])


def _argument(
    key: str, value: str, folder: Path, args: dict[int, Arg], expected: dict[int, Expected]
) -> tuple[dict, int]:
    """Adds one argument, and says where it put it."""
    first, text = (*value.split(None, 1), "", "")[:2]
    number = index(first)
    table: dict = args if key == "arg_in" else expected
    if number in table:
        raise InputError(f"{key} {number} is given twice")
    if key == "arg_in":
        args[number] = arguments.parse_input(text, folder, number)
    else:
        expected[number] = arguments.parse_output(text, folder)
    if number in args and number in expected:
        if args[number].kind != "buffer":
            raise InputError(f"argument {number} has an arg_out but is no buffer")
        if len(args[number].data) != len(expected[number].data):
            sizes_text = f"{len(args[number].data)} bytes in and {len(expected[number].data)} out"
            raise InputError(f"argument {number} has {sizes_text}")
    return table, number


def _retype(latest: tuple[dict, int] | None, type_name: str) -> None:
    if latest is None:
        raise InputError("bits_of must follow an argument")
    table, number = latest
    old = table[number].type
    if (values.size(old), values.components(old)) != (values.size(type_name), values.components(type_name)):
        raise InputError(f"{old} cannot hold the bits of {type_name}")
    table[number] = replace(table[number], type=type_name)
