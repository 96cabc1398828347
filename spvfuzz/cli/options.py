"""Options that several commands share, and what they become."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.errors import InputError

if TYPE_CHECKING:
    from spvfuzz.cases.standins import Options
    from spvfuzz.tools.base import Limits

_TOOLS, _LAUNCH = "Tools and routes", "Launch, in place of a header"


def _option(name: str, metavar: str, panel: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)
    return option


Json = Annotated[bool, typer.Option("--json", help="Write JSON Lines to stdout, and nothing else.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use.", show_default="every core")]

Routes = Annotated[
    list[str] | None, _option("--route", "A,B,C", _TOOLS, "Run this route; repeatable. NAME@VERSION picks a release.")
]
Tools = Annotated[
    list[str] | None, _option("--tool", "NAME=PATH", _TOOLS, "Use your own executable or ICD library for NAME.")
]
Flags = Annotated[list[str] | None, _option("--flags", "'NAME=FLAGS'", _TOOLS, "Fix the flags of a tool.")]
TargetEnv = Annotated[
    str | None, _option("--target-env", "ENV", _TOOLS, "As spirv-val spells it; the default comes from the case.")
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

_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*"


def seconds(text: str, option: str) -> float:
    """From `90`, `90s`, `2m` or `1h30m`."""
    text = text.strip().lower()
    parts = re.findall(_PART, text) if re.fullmatch(f"(?>{_PART})+", text) else []
    total = sum(float(number) * _SECONDS.get(unit, float("nan")) for number, unit in parts)
    if not total > 0:
        raise InputError(f"{option} takes a time above zero, such as 30s, 2m or 8h, not {text[:40]!r}")
    return total


def _bytes(text: str) -> int:
    """From `512M`, `4G` or `4GiB`. A bare number is in MiB, unless it is too large for that to be meant."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d*)?)\s*(?:([kmgt])i?)?(b?)", text.strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"--memory takes a size such as 512M or 4G, not {text[:40]!r}")
    number = float(match[1])
    return int(number * 1024 ** (" kmgt".index(match[2]) if match[2] else 0 if match[3] or number >= 1 << 20 else 2))


def limits(timeout: str | None, memory: str | None) -> "Limits":
    from spvfuzz.tools.base import Limits

    usual = Limits()
    return Limits(
        usual.seconds if timeout is None else seconds(timeout, "--timeout"),
        usual.memory if memory is None else _bytes(memory),
    )


def launch(
    kernel: Kernel, global_size: Global, local_size: Local, arg: Args, spec: Specs, include: Includes, define: Defines
) -> "Options":
    from spvfuzz.cases.standins import Options

    return Options(kernel, global_size, local_size, arg or [], spec or [], include or [], define or [])
