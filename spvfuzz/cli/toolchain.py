"""`spvfuzz toolchain list|install`: what is there, and getting more."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import completion, options
from spvfuzz.errors import InputError, SetupError
from spvfuzz.toolchain.catalog import PACKAGES, SOURCES, Package

if TYPE_CHECKING:
    from spvfuzz.toolchain.find import Release

app = typer.Typer(
    help="List and install releases of the tools.\n\nExample: spvfuzz toolchain list", no_args_is_help=True
)


def _print(releases: "list[Release]", as_json: bool) -> None:
    from spvfuzz.cli.tables import print_table
    from spvfuzz.toolchain import cache

    rows = []
    for release in releases:
        package = SOURCES[release.name].package
        default = bool(release.prefix and package and cache.default(package) == release.version)
        record = {"name": release.name, "version": release.version, "path": str(release.path)}
        if as_json:
            print(json.dumps(record | {"origin": release.origin, "default": default}))
        rows.append([release.name, release.version, "default" if default else release.origin, str(release.path)])
    if not as_json:
        print_table(["tool", "version", "", "path"], rows)


def _with_version(release: "Release") -> "Release":
    """A driver outside the store has to be loaded to tell its version."""
    from dataclasses import replace

    from spvfuzz.tools.toolbox import KINDS

    if SOURCES[release.name].program:
        return release
    driver = KINDS[release.name](release, release.name)
    try:
        return replace(release, version=driver.version)
    except SetupError:
        return release
    finally:
        driver.close()


@app.command("list")
def list_releases(as_json: options.Json = False) -> None:
    """List the installed releases, and those on the system.

    Example: spvfuzz toolchain list --json
    """
    from spvfuzz.toolchain import find

    releases = [
        found for name in SOURCES for found in (*find.in_store(name), *map(_with_version, find.on_system(name)))
    ]
    if releases or as_json:
        _print(releases, as_json)
    else:
        typer.echo("Nothing is installed yet. Tools are fetched on first use, or by `spvfuzz toolchain install NAME`.")


def _package_of(name: str) -> Package:
    from spvfuzz.tools.toolbox import unknown_tool

    if name in PACKAGES:
        return PACKAGES[name]
    if name not in SOURCES:
        raise unknown_tool(name, SOURCES)
    package = SOURCES[name].package
    if package is None:
        raise InputError(f"conda-forge has no {name}; {SOURCES[name].advice(name)}")
    return package


def _accept(name: str, licence: str) -> None:
    terms = f"{name} is proprietary, under the {licence}"
    if not sys.stdin.isatty():
        raise SetupError(f"{terms}; pass --accept-licence to accept it")
    if not typer.confirm(f"{terms}. Do you accept it?", err=True):
        raise SetupError(f"{name} was not installed: its licence was not accepted")


@app.command()
def install(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME[@VERSION]...", help="A version may be a prefix.", autocompletion=completion.installable
        ),
    ],
    accept_licence: Annotated[
        bool, typer.Option("--accept-licence", "--accept-license", help="Accept a proprietary licence without asking.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Install releases from conda-forge. A bare name gets the newest that fits, and means that one from then on.

    Example: spvfuzz toolchain install spirv-opt@2024.3 clang@19 pocl
    """
    from spvfuzz.toolchain import cache, find, store

    wanted = [
        (name, _package_of(name), prefix) for name, _, prefix in (spec.strip().lower().partition("@") for spec in names)
    ]
    releases = []
    for name, package, prefix in wanted:
        present = cache.installed(package, prefix) if prefix else list(filter(None, [cache.default(package)]))
        if package.licence and not accept_licence and not present:
            _accept(name, package.licence)
        try:
            version = present[-1] if present and prefix else store.install(package, prefix, licence_accepted=True)
        except SetupError as error:
            if not present:
                raise SetupError(f"cannot install {name}: {error}") from None
            version = present[-1]
        tools = [name] if name in SOURCES else [tool for tool in SOURCES if SOURCES[tool].package == package]
        releases += [find.stored(tool, version) for tool in tools]
    _print(releases, as_json)
