"""Records what each run in a folder was asked to do, and with which tools."""

import hashlib
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version

import msgspec

from spvfuzz.campaign.store import Store
from spvfuzz.tools.tool import Tool

Tools = Mapping[str, Mapping[str, str]]  # by spec: `version`, `path`, and for the user's own builds `sha256`


def describe(tools: Iterable[Tool]) -> Tools:
    described = {}
    for spec, tool in {tool.spec: tool for tool in tools}.items():
        described[spec] = {"version": tool.version, "path": str(tool.release.path)}
        if tool.release.origin == "user" and tool.release.path.is_file():  # a library may be left to the loader to find
            with tool.release.path.open("rb") as file:
                described[spec]["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
    return described


def record(store: Store, seed: int, settings: object, tools: Tools) -> None:
    run = {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "spvfuzz": version("spvfuzz"),
        "platform": platform.platform(),
        "seed": seed,
        "settings": settings,
        "tools": tools,
    }
    store.query("INSERT INTO runs (run) VALUES (?)", msgspec.json.encode(run, enc_hook=str).decode())
    store.put("tools", {spec: [tool["version"], tool["path"]] for spec, tool in tools.items()})
