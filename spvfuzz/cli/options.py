"""Options that several commands share, and what they become."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import completion

if TYPE_CHECKING:
    from spvfuzz.cases.standins import Options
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


def launch(
    kernel: Kernel, global_size: Global, local_size: Local, arg: Args, spec: Specs, include: Includes, define: Defines
) -> "Options":
    from spvfuzz.cases.standins import Options

    return Options(kernel, global_size, local_size, arg or [], spec or [], include or [], define or [])
