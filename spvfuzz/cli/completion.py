"""What the shell offers for an option's value. Typer keeps the words that start with what has been typed."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import typer

from spvfuzz.errors import SpvfuzzError
from spvfuzz.shipped import shipped

_TARGET_ENVS = {"opencl": "1.2 2.0 2.1 2.2", "vulkan": "1.0 1.1 1.2 1.3 1.4", "spv": "1.0 1.1 1.2 1.3 1.4 1.5 1.6"}


def _tool_names() -> list[str]:
    from spvfuzz.tools.toolbox import KINDS

    return list(KINDS)


def routes(incomplete: str) -> list[str]:
    """The next tool of a route, or after `@` its installed releases."""
    from spvfuzz.toolchain import cache
    from spvfuzz.toolchain.catalog import SOURCES

    before, comma, last = incomplete.rpartition(",")
    name, at, _ = last.partition("@")
    if not at:
        return [before + comma + word for word in (*_tool_names(), "reference", "model")]
    package = SOURCES[name].package if name in SOURCES else None
    return [
        f"{before}{comma}{name}@{version}" for version in (*(cache.installed(package) if package else ()), "system")
    ]


def assignments() -> list[str]:
    return [f"{name}=" for name in _tool_names()]


def installable() -> list[str]:
    from spvfuzz.toolchain.catalog import SOURCES

    return [name for name, source in SOURCES.items() if source.package]


def target_envs() -> list[str]:
    return [family + version for family, versions in _TARGET_ENVS.items() for version in versions.split()]


def languages() -> list[str]:
    from spvfuzz.generate.languages import LANGUAGES

    return list(LANGUAGES)


def features(incomplete: str) -> list[str]:
    from spvfuzz.generate.features import FEATURES

    before, comma, _ = incomplete.rpartition(",")
    return [before + comma + name for name in FEATURES]


def shipped_names(folder: Literal["campaigns", "reducers"]) -> Callable[[], list[str]]:
    return lambda: sorted(path.stem for path in shipped(folder).glob("*.toml"))


def finding_ids(ctx: typer.Context) -> list[str]:
    """Of the campaign's folder that is already on the line."""
    from spvfuzz.campaign.store import reading

    for given in (*ctx.params.values(), *ctx.args):
        if isinstance(given, str | Path):
            with suppress(SpvfuzzError), reading(Path(given)) as store:
                return [stored.filed.id for stored in store.findings()]
    return []
