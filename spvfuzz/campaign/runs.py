"""Records what each run in a folder was asked to do, and with which tools."""

import hashlib
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain, count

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


def record(store: Store, seed: int, settings: object) -> None:
    run = {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "spvfuzz": version("spvfuzz"),
        "platform": platform.platform(),
        "seed": seed,
        "settings": settings,
        "tools": {},
    }
    store.query("INSERT INTO runs (run) VALUES (?)", msgspec.json.encode(run, enc_hook=str).decode())


def add_tools(store: Store, tools: Tools) -> None:
    """To the latest run. Where Dask workers differ in a tool, each further build is listed as `SPEC #N`."""
    ((number, text),) = store.query("SELECT number, run FROM runs ORDER BY number DESC LIMIT 1")
    run = msgspec.json.decode(text)
    for spec, tool in tools.items():
        names = chain([spec], (f"{spec} #{n}" for n in count(2)))
        run["tools"][next(name for name in names if run["tools"].get(name, tool) == tool)] = tool
    store.query("UPDATE runs SET run = ? WHERE number = ?", msgspec.json.encode(run).decode(), number)
    store.put("tools", {spec: [tool["version"], tool["path"]] for spec, tool in run["tools"].items()})
