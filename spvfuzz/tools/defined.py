"""Any other program, as a `[tools.NAME]` table describes it.

A case file never holds a command, since it may come from anyone. A definition that has been used is kept in the user's
cache instead, and a saved route names it there as `NAME@DIGEST`.
"""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from spvfuzz import tomlfiles
from spvfuzz.cases.limits import read_bytes
from spvfuzz.errors import InputError, SetupError
from spvfuzz.toolchain import cache, system
from spvfuzz.toolchain.find import Release
from spvfuzz.tools import jobs, samples
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Flags

_MAX_BYTES = 1 << 20
_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]*")
_FIELD = re.compile(r"\{(\w+)\}")
_FIELDS = ("input", "output", "flags", "options", "target_env")
_DIGEST = re.compile(r"[0-9a-f]{10}")

Words = str | tuple[str, ...]  # a string is split as a shell would split it


class Definition(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: Words
    reads: Literal["source", "llvm", "spirv"] = "spirv"
    writes: Literal["llvm", "spirv", "nothing"] = "spirv"
    environment: dict[Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z_]\w*$")], str] = {}
    api: Literal["opencl", "vulkan", "both"] = "both"  # of the modules that it reads
    flags: Annotated[tuple[Words, ...], msgspec.Meta(min_length=1)] = ("",)  # the sets to try
    unsupported: str = ""  # a regular expression for its clean refusals
    llvm: int | None = None  # the major version of the bitcode that it reads and writes


def _words(words: Words) -> Flags:
    return tuple(shlex.split(words)) if isinstance(words, str) else words


class Defined(LlvmTool):
    def __init__(self, name: str, definition: Definition) -> None:
        self.definition = definition
        self._text = msgspec.json.encode(definition, order="sorted")
        digest = hashlib.sha256(self._text).hexdigest()[:10]
        program = Path(definition.command[0])
        super().__init__(Release(name, system.version_of(program), program, "user"), f"{name}@{digest}")
        self.validates = definition.writes == "nothing"
        self.forms = {Form(definition.reads): Form(definition.reads if self.validates else definition.writes)}
        self.default_flags = tuple(map(_words, definition.flags))

    @property
    def label(self) -> str:
        return self.name

    @property
    def major(self) -> int | None:
        return self.definition.llvm

    def environment(self) -> Mapping[str, str]:
        return self.definition.environment

    def sample(self) -> Job:
        return samples.vulkan_job(self.default_flags[0]) if self.definition.api == "vulkan" else super().sample()

    def verify(self) -> None:
        super().verify()
        kept = _kept(self.spec)
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_bytes(self._text)
        partial.replace(kept)

    def suits(self, is_opencl: bool) -> bool:
        return self.definition.api in ("opencl" if is_opencl else "vulkan", "both")

    def refusal(self, job: Job) -> str | None:
        is_opencl = job.input.form is not Form.SPIRV or not jobs.input_module(job).is_shader
        return None if self.suits(is_opencl) else f"{self.name} reads {self.definition.api} modules only"

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        lists = {"{flags}": job.flags, "{options}": jobs.build_options(job.case)}
        values = {"input": source, "output": target, "target_env": job.target_env}
        words = list(self.definition.command[1:])
        words = words if "{flags}" in words else [*words, "{flags}"]
        return [
            part
            for word in words
            for part in lists.get(word, [_FIELD.sub(lambda found: values.get(found[1], found[0]), word)])
        ]

    def classify(self, job: Job, reply: Reply) -> Status:
        status = super().classify(job, reply)
        declined = self.definition.unsupported and re.search(self.definition.unsupported, reply.log)
        return Status.UNSUPPORTED if declined and status in (Status.REJECTED, Status.CRASH) else status


def _kept(spec: str) -> Path:
    return cache.root() / "defined" / f"{spec}.json"


def from_store(name: str, digest: str) -> Defined | None:
    """None if `digest` is none, but a version."""
    if not (_NAME.fullmatch(name) and _DIGEST.fullmatch(digest)):
        return None
    try:
        return Defined(name, msgspec.json.decode(_kept(f"{name}@{digest}").read_bytes(), type=Definition))
    except (OSError, ValueError):
        raise SetupError(f"{name} was defined in a campaign file; name that with --tool {name}=FILE.toml") from None


def from_file(name: str, path: Path) -> Defined:
    data = read_bytes(path, _MAX_BYTES)
    try:
        tables = tomlfiles.parse(data).get("tools")
        table = tables.get(name) if isinstance(tables, dict) else None
        if table is None or not _NAME.fullmatch(name):
            raise ValueError("there is no such table" if table is None else "a name has letters, digits, - and _ only")
        return Defined(name, _settled(tomlfiles.convert(table, Definition), path.parent))
    except (ValueError, InputError, RecursionError, re.error) as error:
        raise InputError(f"{path}: [tools.{name[:60]}]: {error}") from None


def _settled(definition: Definition, folder: Path) -> Definition:
    """Checked, and with the files that its command names made absolute, since it runs in a scratch folder."""
    program, *words = _words(definition.command) or ("",)
    fields = {name for word in words for name in _FIELD.findall(word)}
    if missing := ({"input"} if definition.writes == "nothing" else {"input", "output"}) - fields:
        raise ValueError(f"the command lacks {{{min(missing)}}}; the fields are {', '.join(_FIELDS)}")
    if definition.api == "vulkan" and definition.reads != "spirv":
        raise ValueError("only SPIR-V can be for Vulkan")
    if "\0" in "".join([*words, *definition.environment.values()]):
        raise ValueError("a NUL cannot be passed to a program")
    re.compile(definition.unsupported)
    beside = folder / os.path.expanduser(program)  # noqa: PTH111 (Path's raises for an unknown user)
    found = shutil.which(beside) or shutil.which(program)
    if not found:
        raise ValueError(f"there is no program {program[:200]!r}")
    words = [str(folder / word) if os.path.isfile(folder / word) else word for word in words]  # noqa: PTH113 (Path's raises for a long word)
    flags = tuple(map(_words, definition.flags))
    return msgspec.structs.replace(definition, command=(str(Path(found).absolute()), *words), flags=flags)
