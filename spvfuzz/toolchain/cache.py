"""The layout of the user's cache: a prefix for each release, which counts only once its marker is there."""

import os
from pathlib import Path

import platformdirs

from spvfuzz.toolchain.catalog import Package, has_prefix, version_key

MARKER = ".complete"


def root() -> Path:
    return Path(os.environ.get("SPVFUZZ_CACHE") or platformdirs.user_cache_dir("spvfuzz")).absolute()


def _folder(package: Package) -> Path:
    return root() / "tools" / package.name


def prefix(package: Package, version: str) -> Path:
    return _folder(package) / version


def installed(package: Package, version_prefix: str = "") -> list[str]:
    """The complete releases, oldest first."""
    versions = (marker.parent.name for marker in _folder(package).glob(f"[0-9]*/{MARKER}"))
    return sorted((version for version in versions if has_prefix(version, version_prefix)), key=version_key)


def default(package: Package) -> str | None:
    """The release that a bare name means. It is recorded, so that installing others does not change it."""
    version = (_folder(package) / "default").resolve().name
    return version if version in installed(package, package.default) else None


def set_default(package: Package, version: str) -> None:
    link = _folder(package) / f"default.{os.getpid()}"
    link.unlink(missing_ok=True)
    link.symlink_to(version)
    link.replace(_folder(package) / "default")
