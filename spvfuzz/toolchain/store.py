"""Installs releases on demand. One that is already there costs a look at the cache and nothing else."""

import json
import os
import re
import subprocess
import sys
from functools import cache as memoize
from pathlib import Path
from typing import Any

from spvfuzz.errors import InputError, SetupError
from spvfuzz.toolchain import cache
from spvfuzz.toolchain.catalog import SPIRV_HEADERS, Package

_GRAMMARS = "include/spirv/unified1"
_SYSTEM_PREFIXES = ("/usr/local", "/usr", "/opt/homebrew")

_unreachable: list[str] = []  # why, once the channel has failed: waiting for it again would only be slow


def _ask(action: str, package: Package, prefix: str) -> Any:
    if not re.fullmatch(r"(\d+(\.\d+)*)?", prefix):
        raise InputError(f"{prefix!r} is not a version of {package.name}; write one such as 19 or 2025.1")
    if os.environ.get("SPVFUZZ_OFFLINE"):
        raise SetupError("SPVFUZZ_OFFLINE is set")
    if _unreachable:
        raise SetupError(_unreachable[0])
    command = [sys.executable, "-P", "-m", "spvfuzz.toolchain.conda", action, package.name, prefix]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
    answer = json.loads(done.stdout or '{"error": "the installer was stopped"}')
    if answer.get("offline"):
        _unreachable.append(answer["error"])
    if "error" in answer:
        raise SetupError(answer["error"])
    return answer


def available(package: Package) -> list[str]:
    """The versions that conda-forge offers, oldest first."""
    return list(_ask("versions", package, "")["versions"])


def install(package: Package, prefix: str = "", *, licence_accepted: bool = False) -> str:
    """Install the newest release with this version prefix. With none, it becomes what the bare name means."""
    if package.licence and not licence_accepted:
        raise SetupError("its licence has to be accepted first")
    version: str = _ask("install", package, prefix or package.default)["version"]
    if not prefix:
        cache.set_default(package, version)
    return version


def ensure(package: Package, prefix: str = "") -> str:
    """The version that this prefix, or the bare name, means; installed now if need be."""
    if prefix:
        return (cache.installed(package, prefix) or [install(package, prefix)])[-1]
    return cache.default(package) or install(package)


@memoize
def grammar_dir() -> Path:
    """The folder of Khronos's `*.grammar.json` files."""
    try:
        return cache.prefix(SPIRV_HEADERS, ensure(SPIRV_HEADERS, SPIRV_HEADERS.default)) / _GRAMMARS
    except SetupError as error:
        for prefix in _SYSTEM_PREFIXES:
            if Path(prefix, _GRAMMARS, "spirv.core.grammar.json").is_file():
                return Path(prefix, _GRAMMARS)
        raise SetupError(f"the SPIR-V grammar is missing: {error}, and the system has no spirv-headers") from None
