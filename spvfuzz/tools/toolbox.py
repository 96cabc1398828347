"""Hands out tools by the names that routes use, each checked once, and makes neighbours on a route fit."""

import difflib
import logging
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError, SetupError
from spvfuzz.toolchain import find, system
from spvfuzz.toolchain.catalog import SOURCES, has_prefix
from spvfuzz.toolchain.find import Release
from spvfuzz.tools import defined, template
from spvfuzz.tools.base import Artifact, Form, Limits
from spvfuzz.tools.clang import Clang, Reading
from spvfuzz.tools.clspv import Clspv
from spvfuzz.tools.dartagnan import Dartagnan
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.drivers import Intel, Oclgrind, Pocl, Rusticl
from spvfuzz.tools.llc import Llc
from spvfuzz.tools.llvm_spirv import LlvmSpirv
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.mlir import Mlir
from spvfuzz.tools.opencl import OpenCL
from spvfuzz.tools.opt import Opt
from spvfuzz.tools.spirv_opt import SpirvOpt
from spvfuzz.tools.spirv_val import SpirvVal
from spvfuzz.tools.tool import Tool
from spvfuzz.tools.vulkan import Lavapipe, Vulkan

KINDS: dict[str, type[Tool]] = {
    "spirv-val": SpirvVal,
    "spirv-opt": SpirvOpt,
    "clang": Clang,
    "opt": Opt,
    "llvm-spirv": LlvmSpirv,
    "llc": Llc,
    "pocl": Pocl,
    "intel": Intel,
    "rusticl": Rusticl,
    "oclgrind": Oclgrind,
    "lavapipe": Lavapipe,
    "mlir": Mlir,
    "clspv": Clspv,
    "dartagnan": Dartagnan,
}
_LIBRARY = re.compile(r"\.(icd|json|dylib|so(\.\d+)*)$")
_VULKAN_LIBRARY = re.compile(r"\.json$|vulkan|vk", re.IGNORECASE)
_LIMITS = Limits()
_log = logging.getLogger(__name__)


class NoSuchBuild(InputError):
    """The path of a user's build leads to no file, as after a commit that does not compile."""


def unknown_tool(name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    near = difflib.get_close_matches(name, names, 1)
    hint = f"did you mean {near[0]}?" if near else f"the tools are {', '.join(names)}"
    return InputError(f"there is no tool {name[:60]!r}; {hint}")


def parse_overrides(options: Iterable[str]) -> dict[str, Path]:
    """From `--tool name=PATH` and `--tool name@label=PATH`."""
    overrides = {}
    for option in options:
        spec, _, text = option.partition("=")
        spec = spec.strip().lower()
        if not text or not re.fullmatch(r"[\w.-]+(@[\w.+-]+)?", spec):
            raise InputError(f"--tool takes NAME=PATH or NAME@LABEL=PATH, not {option[:80]!r}")
        path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for an unknown user)
        path = Path(shutil.which(text) or path) if not path.is_file() else path
        if not path.is_file():
            raise NoSuchBuild(f"--tool {spec}: there is no file {path}")
        if spec.partition("@")[0] not in KINDS and not _LIBRARY.search(path.name) and path.suffix != ".toml":
            raise unknown_tool(spec.partition("@")[0], KINDS)
        overrides[spec] = path.absolute()
    return overrides


class Toolbox:
    """It may be used on both sides of a fork: each process starts driver hosts of its own."""

    def __init__(self, overrides: Mapping[str, Path | str] | None = None) -> None:
        self.overrides = {spec: Path(path).absolute() for spec, path in (overrides or {}).items()}
        self.defined: list[str] = []  # the names that a campaign file has added
        self._by_spec: dict[str, Tool] = {}
        self._tools: dict[tuple[str, Path], Tool] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the processes that are kept warm. The toolbox stays usable, and starts fresh ones."""
        template.close_all()
        for tool in self._tools.values():
            tool.close()

    @property
    def cpu(self) -> float:
        """Seconds that all tools have used."""
        return sum(tool.cpu for tool in self._tools.values())

    @property
    def cpu_by_tool(self) -> dict[str, float]:
        spent: dict[str, float] = {}
        for tool in self._tools.values():
            spent[tool.name] = spent.get(tool.name, 0) + tool.cpu
        return spent

    def get(self, spec: str) -> Tool:
        """The tool for `name`, `name@version`, `name@system` or `name@label`."""
        spec = spec.strip().lower()
        if spec not in self._by_spec:
            self._by_spec[spec] = self._trust(self._own(spec) if spec in self.overrides else self._released(spec))
        return self._by_spec[spec]

    def define(self, name: str, file: Path) -> None:
        """Add the program of a `[tools.NAME]` table. Unlike a build of the user's, it narrows no choice of routes."""
        name = name.lower()
        if name in KINDS or name in ("reference", "model"):
            raise InputError(f"{file}: [tools.{name}]: that name is taken; for a build of your own, use --tool")
        self._by_spec[name] = self._trust(defined.from_file(name, file.absolute()))
        self.defined.append(name)

    def stock(self, name: str) -> Tool:
        """The released tool even where the user has put a build of their own under test: for spvfuzz's own use."""
        key = f"{name}@"
        if key not in self._by_spec:
            try:
                self._by_spec[key] = self._trust(self._released(name))
            except SetupError:
                if name not in self.overrides:
                    raise
                self._by_spec[key] = self.get(name)
        return self._by_spec[key]

    def kind(self, spec: str) -> type[Tool]:
        """What sort of tool a name stands for. Nothing is installed or tried for the answer."""
        name = spec.partition("@")[0]
        path = self.overrides.get(spec) or next(
            (p for s, p in self.overrides.items() if s.startswith(f"{name}@")), None
        )
        if path and path.suffix == ".toml":
            return defined.Defined
        if name in KINDS:
            return KINDS[name]
        if path:
            return Vulkan if _VULKAN_LIBRARY.search(path.name) else OpenCL
        return type(self.other_devices[name]) if name in self.other_devices else defined.Defined

    def _trust(self, tool: Tool) -> Tool:
        key = tool.spec, tool.release.path
        if key not in self._tools:
            try:
                tool.verify()
            except BaseException:
                tool.close()
                raise
            self._tools[key] = tool
        return self._tools[key]

    def _own(self, spec: str) -> Tool:
        name, path = spec.partition("@")[0], self.overrides[spec]
        kind = self.kind(spec)
        if kind is defined.Defined:
            return defined.from_file(name, path)
        if issubclass(kind, Driver):
            return kind(Release(name, "unknown", system.icd_library(path), "user"), spec)
        return kind(Release(name, system.version_of(path), path, "user"), spec)

    def _released(self, spec: str) -> Tool:
        name, _, version = spec.partition("@")
        if remembered := defined.from_store(name, version):
            return remembered
        if name not in KINDS:
            if name not in self.other_devices:
                raise unknown_tool(name, [*KINDS, *self.other_devices, *self.defined, *self.overrides])
            return self.other_devices[name]
        release = find.find(name, version)
        tool = KINDS[name](release, f"{name}@{release.version if release.origin == 'store' else 'system'}")
        if release.origin == "system" and SOURCES[name].program and release != find.on_system(name)[0]:
            tool.spec = tool.label
        if version != "system" and not has_prefix(tool.version, version):
            tool.close()
            raise SetupError(f"{spec} is not to be had: the system's {name} is {tool.version}")
        return tool

    @cached_property
    def other_devices(self) -> dict[str, Driver]:
        """The devices of the system's ICDs that are not known by name, under names made from their own."""
        found: dict[str, Driver] = {}
        known = [source.library for source in SOURCES.values() if source.library]
        listed: list[tuple[type[Driver], Path]] = [(OpenCL, library) for library in system.icd_libraries()]
        for kind, library in listed + [(Vulkan, library) for library in system.vulkan_libraries()]:
            if any(library.match(pattern) for pattern in known):
                continue
            probe = kind(Release(library.name, "unknown", library, "system"), library.name)
            try:
                devices = probe.devices
            except SetupError as error:
                _log.info("%s", error)
                continue
            finally:
                probe.close()
            for index, device in enumerate(devices):
                name = "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\((r|tm)\)", "", device.device.lower()))) or "device"
                name = f"{name}-{len(found) + 1}" if name in found or name in KINDS else name
                found[name] = kind(replace(probe.release, name=name), name, index)
                found[name].devices = devices
        return found

    def installed(self) -> list[str]:
        """The names that need no download, the user's own builds among them. GPUs are left out: they must be named."""
        others = [name for name, driver in self.other_devices.items() if not driver.capabilities.gpu]
        return list(dict.fromkeys([*filter(find.is_present, KINDS), *others, *self.defined, *self.overrides]))

    def chain(self, specs: Sequence[str], form: Form) -> list[Tool] | None:
        """The tools of a route that is given `form`; None if a stage cannot read what comes to it.

        Bitcode needs a reader at least as new as its writer. A bare name gives way to its neighbour where it must.
        """
        specs = self._spelled_out(specs, form)
        tools = [self.get(spec) for spec in specs]
        links = []  # the stages that hand bitcode to the next
        for index, tool in enumerate(tools):
            written = tool.writes(form)
            if written is None:
                return None
            form = written
            links += [index] if form is Form.LLVM and index + 1 < len(tools) else []
        bare = [spec.strip().lower() not in self.overrides and "@" not in spec for spec in specs]
        for moved, fixed in [(i, i + 1) for i in reversed(links)] + [(i + 1, i) for i in links]:
            if bare[moved] and _misfit(*(tools[i] for i in sorted((moved, fixed)))):
                tools[moved] = self._follow(tools[moved], tools[fixed])
        for index, (writer, reader) in enumerate(pairwise(tools)):
            if index in links and _misfit(writer, reader):
                raise SetupError(f"{reader.label} cannot read the bitcode of {writer.label}, whose LLVM is newer")
        return tools

    def _spelled_out(self, specs: Sequence[str], form: Form | None) -> list[str]:
        """With the stages that a route may leave unsaid: the translator before clspv, and MLIR's way back."""
        stages = []
        for spec, following in pairwise([*specs, ""]):
            tool = self.get(spec)
            if isinstance(tool, Clspv) and form is Form.SPIRV:
                stages.append("llvm-spirv")
                form = Form.LLVM
            twice = isinstance(tool, Mlir) and form is Form.MLIR and following.partition("@")[0] != tool.name
            stages += [spec] * (1 + twice)
            form = form and tool.writes(form)
        return stages

    def _follow(self, tool: Tool, neighbour: Tool) -> Tool:
        assert isinstance(neighbour, LlvmTool)
        try:
            return self.get(f"{tool.name}@{neighbour.major}")
        except SetupError as error:
            raise SetupError(
                f"{tool.name} has to match {neighbour.label} (LLVM {neighbour.major}), but {error}"
            ) from None

    def llvm_text(self, artifact: Artifact, producer: Tool | str | None, limits: Limits = _LIMITS) -> str:
        """IR as text. Bitcode is read by the LLVM that wrote it; UnsupportedError if that fails."""
        if not artifact.data.startswith(b"BC"):
            return artifact.data.decode(errors="replace")
        tool = self.get(producer) if isinstance(producer, str) else producer or self.stock("opt")
        assert isinstance(tool, LlvmTool)
        return tool.disassemble(artifact.data, limits)

    @property
    def front_end(self) -> Clang:
        clang = self.stock("clang")
        assert isinstance(clang, Clang)
        return clang

    def lower_source(self, case: Case, limits: Limits = _LIMITS) -> Reading:
        return self.front_end.lower(case, limits)

    def preprocess(self, case: Case, limits: Limits = _LIMITS) -> Reading:
        return self.front_end.preprocess(case, limits)


def _misfit(writer: Tool, reader: Tool) -> bool:
    assert isinstance(writer, LlvmTool) and isinstance(reader, LlvmTool)
    return bool(writer.major and reader.major and writer.major > reader.major)
