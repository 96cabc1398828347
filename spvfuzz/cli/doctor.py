"""`spvfuzz doctor`: tries every tool that is there, and says what is wrong."""

import json
from typing import TYPE_CHECKING

import typer

from spvfuzz.cli import options
from spvfuzz.errors import SetupError

if TYPE_CHECKING:
    from spvfuzz.tools.toolbox import Toolbox

_PLATFORMS = {
    ("Linux", "x86_64"): "fully supported and tested",
    ("Linux", "aarch64"): "supported as far as conda-forge's packages go; not tested",
    ("Darwin", "arm64"): "supported as far as conda-forge's packages go; not tested",
    ("Darwin", "x86_64"): "supported as far as conda-forge's packages go; not tested",
}


def _examine(toolbox: "Toolbox", name: str) -> dict[str, str | None]:
    from spvfuzz.toolchain import cache, find
    from spvfuzz.toolchain.catalog import SOURCES
    from spvfuzz.tools.driver import Driver

    record: dict[str, str | None] = {"name": name, "version": None, "path": None}
    spec = name
    if name in SOURCES and name not in toolbox.overrides:
        source = SOURCES[name]
        if not find.is_present(name):
            remedy = f"spvfuzz toolchain install {name}" if source.package else source.advice(name)
            on_demand = source.package and not source.package.licence
            return record | {"status": "missing", "detail": "installed on first use" if on_demand else remedy}
        # The doctor only looks: a bare name with no default yet would start a download.
        stored = cache.installed(source.package) if source.package else []
        spec = f"{name}@{(source.package and cache.default(source.package)) or next(reversed(stored), 'system')}"
    elif (device := toolbox.other_devices.get(name)) and device.capabilities.gpu:
        detail = f"{device.api}; a GPU is used only when a route names it"
        return record | {"version": device.version, "status": "not tried", "detail": detail}
    try:
        tool = toolbox.get(spec)
    except SetupError as error:
        return record | {"status": "broken", "detail": str(error)}
    detail = str(tool.release.path)
    if isinstance(tool, Driver):
        claims = tool.capabilities
        facts = [claims.device, claims.language]
        facts += ["SPIR-V {}.{}".format(*claims.spirv_versions[-1]) if claims.spirv_versions else "no SPIR-V"]
        detail = ", ".join(facts + [feature for feature in ("fp16", "fp64", "subgroups") if getattr(claims, feature)])
    return record | {"version": tool.version, "path": str(tool.release.path), "status": "ok", "detail": detail}


def command(
    tool: options.Tools = None,
    as_json: options.Json = False,
) -> None:
    """Try each tool on a known-good case. Exits 2 if one is there but broken.

    Example: spvfuzz doctor --tool spirv-opt=build/tools/spirv-opt
    """
    import platform

    from spvfuzz.cli.tables import print_table
    from spvfuzz.toolchain import cache
    from spvfuzz.tools.toolbox import KINDS, Toolbox, parse_overrides

    with Toolbox(parse_overrides(tool or [])) as toolbox:
        records = [
            _examine(toolbox, name) for name in dict.fromkeys([*KINDS, *toolbox.other_devices, *toolbox.overrides])
        ]
    if as_json:
        print(*map(json.dumps, records), sep="\n")
    else:
        machine = platform.system(), platform.machine()
        support = _PLATFORMS.get(machine, "not supported (on Windows, use WSL)")
        typer.echo(
            f"{' '.join(machine)}: {support}\nPython {platform.python_version()}; tools are kept in {cache.root()}\n"
        )
        keys = ["name", "version", "status", "detail"]
        print_table(["tool", *keys[1:]], [[record[key] or "" for key in keys] for record in records])
    if any(record["status"] == "broken" for record in records):
        raise typer.Exit(2)
