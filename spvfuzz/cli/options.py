"""Options that several commands share, and what they become."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import Signature, signature
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from spvfuzz.cli import completion

if TYPE_CHECKING:
    from spvfuzz.cases.standins import Options
    from spvfuzz.judge.check import Judge
    from spvfuzz.judge.files import Request
    from spvfuzz.tools.base import Limits

_TOOLS, _LAUNCH = "Tools and routes", "Launch, in place of a header"


def _option(
    name: str, metavar: str, panel: str, help: str, offers: Callable[..., list[str]] | None = None
) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar=metavar, help=help, rich_help_panel=panel, autocompletion=offers
    )
    return option


Json = Annotated[bool, typer.Option("--json", help="Write JSON Lines to stdout, and nothing else.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use.", show_default="every core")]

Routes = Annotated[
    list[str] | None,
    _option("--route", "A,B,C", _TOOLS, "Run this route; repeatable. NAME@VERSION picks a release.", completion.routes),
]
Tools = Annotated[
    list[str] | None,
    _option("--tool", "NAME=PATH", _TOOLS, "Use your own executable or ICD library for NAME.", completion.assignments),
]
Flags = Annotated[
    list[str] | None, _option("--flags", "'NAME=FLAGS'", _TOOLS, "Fix the flags of a tool.", completion.assignments)
]
TargetEnv = Annotated[
    str | None,
    _option(
        "--target-env",
        "ENV",
        _TOOLS,
        "As spirv-val spells it; the default comes from the case.",
        completion.target_envs,
    ),
]
Timeout = Annotated[str | None, _option("--timeout", "TIME", _TOOLS, "Limit for one tool run; 20s by default.")]
Memory = Annotated[str | None, _option("--memory", "SIZE", _TOOLS, "Resident limit for one tool run; 4G by default.")]

Kernel = Annotated[str | None, _option("--kernel", "NAME", _LAUNCH, "The kernel to launch.")]
Global = Annotated[str | None, _option("--global", "X,Y,Z", _LAUNCH, "Work-items in each dimension.")]
Local = Annotated[str | None, _option("--local", "X,Y,Z", _LAUNCH, "The size of a work-group.")]
Args = Annotated[list[str] | None, _option("--arg", "N=VALUE", _LAUNCH, "An argument; N=@FILE reads its bytes.")]
Specs = Annotated[list[str] | None, _option("--spec", "ID=VALUE", _LAUNCH, "A specialization constant.")]
Includes = Annotated[list[str] | None, _option("-I", "DIR", _LAUNCH, "Look for headers here.")]
Defines = Annotated[list[str] | None, _option("-D", "NAME[=VALUE]", _LAUNCH, "Define a macro.")]


def limits(timeout: str | None, memory: str | None) -> "Limits":
    from spvfuzz.tools.base import Limits

    return Limits.parse(timeout, memory)


class Launch(NamedTuple):
    kernel: Kernel = None
    global_size: Global = None
    local_size: Local = None
    arg: Args = None
    spec: Specs = None
    include: Includes = None
    define: Defines = None

    def options(self) -> "Options":
        from spvfuzz.cases.standins import Options

        lists = (each or [] for each in (self.arg, self.spec, self.include, self.define))
        return Options(self.kernel, self.global_size, self.local_size, *lists)


class Tooling(NamedTuple):
    route: Routes = None
    tool: Tools = None
    flags: Flags = None
    target_env: TargetEnv = None
    timeout: Timeout = None
    memory: Memory = None

    @contextmanager
    def judge(self) -> "Iterator[Judge]":
        from spvfuzz.judge.check import Judge
        from spvfuzz.tools.toolbox import Toolbox, parse_overrides

        with Toolbox(parse_overrides(self.tool or [])) as toolbox:
            yield Judge(toolbox, limits(self.timeout, self.memory))

    def request(self, judge: "Judge", launch: Launch) -> "Request":
        from spvfuzz.judge.files import Request
        from spvfuzz.judge.routes import parse_flags

        flags = parse_flags(self.flags or [], judge.toolbox)
        return Request(launch.options(), self.route or [], flags, self.target_env)


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Typer wants a parameter for each option, so it is shown the fields of a `Launch` or `Tooling` in its place."""
    own = signature(command).parameters
    groups = {name: each.annotation for name, each in own.items() if each.annotation in (Launch, Tooling)}

    @wraps(command)
    def gathering(**given: Any) -> None:
        gathered = {name: group(*map(given.pop, group._fields)) for name, group in groups.items()}
        command(**given, **gathered)

    parts = (signature(groups[name]).parameters.values() if name in groups else [own[name]] for name in own)
    shown = [each.replace(kind=each.KEYWORD_ONLY) for part in parts for each in part]
    gathering.__signature__ = Signature(shown)  # type: ignore[attr-defined]
    return gathering
