"""Turns `name` and `name@version` into an executable or ICD library: from the store, or failing that the system."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spvfuzz.errors import SetupError
from spvfuzz.toolchain import cache, store, system
from spvfuzz.toolchain.catalog import SOURCES, has_prefix

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Release:
    name: str
    version: str  # "unknown" until a driver from outside the store has been asked
    path: Path
    origin: Literal["store", "system", "user"]
    prefix: Path | None = None  # in the store


def stored(name: str, version: str) -> Release:
    source = SOURCES[name]
    assert source.package
    prefix = cache.prefix(source.package, version)
    if source.program:
        paths = [prefix / "bin" / f"{source.program}-{version.split('.')[0]}", prefix / "bin" / source.program]
    else:
        paths = [system.icd_library(entry) for entry in prefix.glob("etc/OpenCL/vendors/*.icd")]
        paths += prefix.glob(f"lib/**/{source.library}")
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        raise SetupError(f"{name} is not in {prefix}; delete that folder to have it installed again")
    return Release(name, version, path, "store", prefix)


def in_store(name: str) -> list[Release]:
    """Oldest first."""
    package = SOURCES[name].package
    return [stored(name, version) for version in cache.installed(package)] if package else []


def on_system(name: str) -> list[Release]:
    """The preferred one first."""
    source = SOURCES[name]
    if source.program:
        return [Release(name, system.version_of(path), path, "system") for path in system.programs(source.program)]
    libraries = [
        path for path in system.icd_libraries() + system.vulkan_libraries() if path.match(source.library or "")
    ]
    return [Release(name, "unknown", path, "system") for path in libraries[:1]]


def is_present(name: str) -> bool:
    """Whether some release can be had with no download."""
    return bool(in_store(name) or on_system(name))


def find(name: str, version: str = "") -> Release:
    """The release with this version prefix, `system`'s, or the bare name's; installed now if need be."""
    source = SOURCES[name]
    remedy = f" ({source.advice(name)})" if source.debian or not source.package else ""
    if version == "system" or source.package is None:
        if found := on_system(name):
            return found[0]
        raise SetupError(f"{name} is not {'on PATH' if source.program else 'in the ICD list'}{remedy}")
    try:
        return stored(name, store.ensure(source.package, version))
    except SetupError as error:
        others = [release for release in on_system(name) + in_store(name)[::-1] if has_prefix(release.version, version)]
        wanted = f"{name}@{version}" if version else name
        if not others:
            remedy = f"; run `spvfuzz toolchain install {wanted}`" if source.package.licence else remedy
            raise SetupError(f"{wanted} is not installed and not on the system: {error}{remedy}") from None
        _log.info("using %s for %s: %s", others[0].path, wanted, error)
        return others[0]
