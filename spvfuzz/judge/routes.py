"""Routes: how they are written, and which ones a case takes when the user names none."""

import itertools
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.spirv import binary
from spvfuzz.tools.base import Artifact, Form
from spvfuzz.tools.defined import Defined
from spvfuzz.tools.opencl import OpenCL
from spvfuzz.tools.tool import Flags
from spvfuzz.tools.toolbox import KINDS, Toolbox, unknown_tool
from spvfuzz.tools.vulkan import Vulkan

REFERENCE = "reference"
MODEL = "model"  # which stands in for the reference wherever a case is concurrent
MAX_STAGES = 16
ON_DEMAND = ("spirv-val", "spirv-opt", "clang", "llvm-spirv", "pocl", "lavapipe")  # the rest only where installed
_EACH = {"OPENCL": OpenCL, "VULKAN": Vulkan, "DEFINED": Defined}  # in a shape, these stand for each tool of a kind
_SHADER_SHAPES = ("spirv-val", "spirv-opt", "mlir", "VULKAN", "DEFINED")
_LITMUS_SHAPES = ("spirv-opt", "llvm-spirv,llvm-spirv", "mlir", "VULKAN", "dartagnan")  # beside those of its C
_SYCL_SHAPES = ("clang,llvm-spirv,spirv-opt", "clang,llvm-spirv,spirv-val", "clang,llc", "clang,DEFINED")
_SHAPES = {
    Form.SOURCE: (
        "clang,llvm-spirv,spirv-opt",
        "clang,llvm-spirv,spirv-val",
        "clang,opt",
        "clang,llc",
        "OPENCL",
        "clang,llvm-spirv,OPENCL",
        "clspv,VULKAN",
        "clang,llvm-spirv,llvm-spirv,clspv,VULKAN",
        "DEFINED",
        "clang,DEFINED",
        "clang,llvm-spirv,DEFINED",
    ),
    Form.LLVM: (
        "llvm-spirv,spirv-opt",
        "llvm-spirv,spirv-val",
        "opt",
        "llc",
        "llvm-spirv,OPENCL",
        "clspv,VULKAN",
        "DEFINED",
        "llvm-spirv,DEFINED",
    ),
    Form.SPIRV: (
        "spirv-val",
        "spirv-opt",
        "llvm-spirv,llvm-spirv",
        "mlir",
        "OPENCL",
        "llvm-spirv,clspv,VULKAN",
        "DEFINED",
        "llvm-spirv,DEFINED",
    ),
    Form.MLIR: ("mlir,mlir",),
}


@dataclass(frozen=True)
class Route:
    specs: tuple[str, ...]  # none for the reference alone
    flags: Mapping[str, Flags] = field(default_factory=dict)  # by bare name; a tool without any tries its defaults
    optional: bool = False  # nobody named it, so it is passed over if it does not fit or cannot be set up

    def __str__(self) -> str:
        return ",".join(self.specs) or REFERENCE


def bare(spec: str) -> str:
    return spec.partition("@")[0]


def form_of(case: Case) -> Form:
    return {Language.SPIRV: Form.SPIRV, Language.LLVM: Form.LLVM, Language.MLIR: Form.MLIR}.get(
        case.language, Form.SOURCE
    )


def artifact_of(case: Case) -> Artifact:
    """What the first tool of a route is given."""
    program = case.program
    data = program.encode(errors="surrogateescape") if isinstance(program, str) else binary.encode(program)
    return Artifact(form_of(case), data)


def parse_route(text: str, flags: Mapping[str, Flags] | None = None) -> Route:
    specs = [spec.strip().lower() for spec in text.split(",")]
    if not all(bare(spec) and not spec.endswith("@") for spec in specs) or len(specs) > MAX_STAGES:
        raise InputError(
            f"a route is up to {MAX_STAGES} tools joined by commas, such as clang,llvm-spirv@19: not {text[:80]!r}"
        )
    return Route(tuple(spec for spec in specs if spec not in (REFERENCE, MODEL)), flags or {})


def parse_flags(options: Iterable[str], toolbox: Toolbox) -> dict[str, Flags]:
    """From `--flags 'name=-O2 ...'`."""
    flags = {}
    for option in options:
        name, equals, text = option.partition("=")
        name = bare(name.strip().lower())
        if not equals or not name:
            raise InputError(f"--flags takes NAME=FLAGS, such as 'clang=-O2', not {option[:80]!r}")
        if name not in (*KINDS, *toolbox.defined, *map(bare, toolbox.overrides)) and name not in toolbox.other_devices:
            raise unknown_tool(name, KINDS)
        try:
            flags[name] = tuple(shlex.split(text))
        except ValueError as error:
            raise InputError(f"--flags {name}: {str(error).lower()}") from None
    return flags


def choose_routes(toolbox: Toolbox, case: Case, named: Sequence[str], flags: Mapping[str, Flags]) -> list[Route]:
    """The routes named; else the one that a saved case records; else all that are installed and fit.

    The user's own builds stand in for their tools, and leave only the routes that go through them.
    """
    flags = {**case.flags, **flags}
    if named:
        return [parse_route(text, flags) for text in named]
    own = toolbox.overrides
    if case.route:
        saved = parse_route(case.route, flags)
        if not own:
            return [saved]
        if routes := through(own, [saved.specs]):
            return [Route(specs, flags) for specs in routes]
    names = list(dict.fromkeys([*ON_DEMAND, *map(bare, toolbox.installed())]))
    routes = list(_shaped(toolbox, case, [*names, "mlir"] if case.language is Language.MLIR else names))
    if own:
        for build in own:  # a broken build is an error, not a route to pass over
            toolbox.get(build)
        routes = through(own, routes)
    elif form_of(case) is not Form.SPIRV:  # whatever a stage emits is validated anyway
        routes = [specs for specs in routes if specs[-1] != "spirv-val"]
    return [Route(specs, flags, optional=True) for specs in routes]


def _shaped(toolbox: Toolbox, case: Case, names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The routes for this kind of case that can be made of these tools."""
    choices = {name: [name] for name in names}
    choices |= {word: [name for name in names if issubclass(toolbox.kind(name), kind)] for word, kind in _EACH.items()}
    own = {name: toolbox.get(name) for name in (*toolbox.defined, *toolbox.overrides)}
    choices["DEFINED"] = [
        bare(name) for name, tool in own.items() if isinstance(tool, Defined) and tool.suits(case.is_opencl)
    ]
    shapes: tuple[str, ...]
    shapes = _SHADER_SHAPES if form_of(case) is Form.SPIRV and not case.is_opencl else _SHAPES[form_of(case)]
    shapes += _LITMUS_SHAPES if case.language is Language.LITMUS else ("dartagnan",) * (case.language is Language.SPIRV)
    for shape in _SYCL_SHAPES if case.language is Language.SYCL else shapes:
        yield from itertools.product(*(choices.get(word, ()) for word in shape.split(",")))


def through(own: Iterable[str], routes: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The routes that use the tool of one of these builds, with the build in its place."""
    found = [
        tuple(build if bare(spec) == bare(build) else spec for spec in specs)
        for build in own
        for specs in routes
        if bare(build) in map(bare, specs)
    ]
    return list(dict.fromkeys(found))
