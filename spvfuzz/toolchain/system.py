"""What the system has: programs on PATH, under Debian's versioned names too, and the ICD list."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from spvfuzz.errors import SetupError

_VULKAN_FOLDERS = ("/etc/vulkan/icd.d", "/usr/local/share/vulkan/icd.d", "/usr/share/vulkan/icd.d")
# Oclgrind's packages register no ICD: its launcher preloads the library instead.
_UNLISTED_ICD_FOLDERS = ("/usr/lib/oclgrind", "/usr/local/lib", "/usr/lib64", "/usr/lib")


def programs(name: str) -> list[Path]:
    """`name` on PATH, then `name-N` from the highest N down."""
    numbered = {
        int(match[1])
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-[0-9]*")
        if (match := re.fullmatch(rf"{re.escape(name)}-(\d+)", path.name))
    }
    names = [name, *(f"{name}-{number}" for number in sorted(numbered, reverse=True))]
    distinct: dict[Path, Path] = {}
    for found in filter(None, map(shutil.which, names)):
        distinct.setdefault(Path(found).resolve(), Path(found).absolute())
    return list(distinct.values())


@cache
def says(program: Path, option: str) -> str:
    """What a program prints for `--version` or `--help`; nothing if it cannot be asked."""
    try:
        with tempfile.TemporaryDirectory() as folder:  # a wrapper may take the option for a file to write
            done = subprocess.run(
                [program.absolute(), option],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=10,
                check=False,
                cwd=folder,
            )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return (done.stdout + done.stderr).decode(errors="replace") if done.returncode == 0 else ""


def version_of(program: Path) -> str:
    match = re.search(r"(?:version |SPIRV-Tools v?)(\d+(?:\.\d+)+)", says(program, "--version"))
    return match[1] if match else "unknown"


def icd_library(entry: Path) -> Path:
    """The library that an `.icd` file or a Vulkan manifest names. A bare file name is the dynamic loader's to find."""
    if entry.suffix == ".json":
        try:
            named = json.loads(entry.read_bytes())["ICD"]["library_path"]
            return entry.parent / named if "/" in named else Path(named)
        except (OSError, ValueError, KeyError, TypeError):
            raise SetupError(f"{entry} is not the manifest of a Vulkan driver") from None
    return Path(entry.read_text(errors="replace").strip()) if entry.suffix == ".icd" else entry


def icd_libraries() -> list[Path]:
    listed = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    entries = [listed] if listed.is_file() else sorted(listed.glob("*.icd"))
    unlisted = [Path(folder, "liboclgrind-rt-icd.so") for folder in _UNLISTED_ICD_FOLDERS]
    named = [Path(name) for name in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if name]
    return list(dict.fromkeys([icd_library(entry) for entry in entries + unlisted if entry.is_file()] + named))


def vulkan_libraries() -> list[Path]:
    listed = os.environ.get("VK_DRIVER_FILES") or os.environ.get("VK_ICD_FILENAMES")
    found = []
    for place in map(Path, listed.split(os.pathsep) if listed else _VULKAN_FOLDERS):
        for manifest in [place] if place.is_file() else sorted(place.glob("*.json")):
            with suppress(SetupError):  # the loader passes over a broken one too
                found.append(icd_library(manifest))
    return list(dict.fromkeys(found))
