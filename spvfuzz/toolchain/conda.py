"""Asks conda-forge and installs from it, as a program of its own: `python -m ... install|versions PACKAGE PREFIX`.

rattler starts threads, and a campaign forks its workers, so the two never share a process. The answer is one JSON
object on stdout; progress goes to stderr.
"""

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Sequence
from typing import Any

import filelock
import rattler
from rattler.exceptions import FetchRepoDataError, GatewayError, InstallerError, IoError, SolverError
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeElapsedColumn

from spvfuzz.toolchain import cache
from spvfuzz.toolchain.catalog import PACKAGES, Package, has_prefix, version_key

CHANNELS = ["conda-forge"]
_console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


class _Reporter(rattler.InstallerReporter):
    """Turns rattler's callbacks into one bar of bytes. The token of a package is its place in `sizes`."""

    def __init__(self, progress: Progress, title: str, records: Sequence[rattler.RepoDataRecord]) -> None:
        self.progress = progress
        self.names = [record.name.normalized for record in records]
        self.sizes = [record.size or 0 for record in records]
        self.done = [0] * len(records)
        self.task = progress.add_task(title, total=sum(self.sizes))

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return self.names.index(package_name)

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.done[download_idx] = progress
        self.progress.update(self.task, completed=sum(self.done))

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.on_download_progress(cache_entry, self.sizes[cache_entry], None)


async def _offered(gateway: rattler.Gateway, package: Package, prefix: str) -> dict[str, str]:
    """Each version that the channel has, oldest first, with the conda package that holds it."""
    wanted = package.conda_names(prefix)
    found = await gateway.query(CHANNELS, [rattler.Subdir.current()], wanted, recursive=False)
    pairs = [(str(record.version), record.name.normalized) for records in found for record in records]
    names = dict(sorted(pairs, key=lambda pair: wanted.index(pair[1])))
    final = [version for version in names if version.replace(".", "").isdigit() and has_prefix(version, prefix)]
    return {version: names[version] for version in sorted(final, key=version_key)}


async def _link(package: Package, version: str, records: list[rattler.RepoDataRecord]) -> None:
    """Packages hold their prefix's path, so they go straight to their place and the marker is written last."""
    target = cache.prefix(package, version)
    target.parent.mkdir(parents=True, exist_ok=True)
    title = f"{package.name} {version}"
    with filelock.FileLock(target.parent / f".{version}.lock"):
        if (target / cache.MARKER).exists():
            return
        shutil.rmtree(target, ignore_errors=True)
        megabytes = sum(record.size or 0 for record in records) / 1e6
        _console.print(f"Fetching {title} from conda-forge (up to {megabytes:.0f} MB) into {target}")
        columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn(), TimeElapsedColumn()
        with Progress(*columns, console=_console, disable=not _console.is_terminal) as progress:
            reporter = _Reporter(progress, title, records)  # type: ignore[abstract]  # the rest default to no-ops
            await rattler.install(records, target, cache_dir=cache.root() / "packages", reporter=reporter)
        (target / cache.MARKER).touch()


async def _answer(action: str, package: Package, prefix: str) -> dict[str, Any]:
    gateway = rattler.Gateway(cache_dir=cache.root() / "index")
    offered = await _offered(gateway, package, prefix)
    if action == "versions":
        return {"versions": list(offered)}
    if not offered:
        others = ", ".join(await _offered(gateway, package, "")) or "none for this platform"
        return {"error": f"conda-forge has no {package.name} {prefix}".rstrip() + f"; it has {others}"}
    virtual = rattler.VirtualPackage.detect()
    while True:
        version, name = offered.popitem()
        specs = [f"{name} =={version}", *package.extras]
        try:
            records = await rattler.solve(CHANNELS, specs, gateway, virtual_packages=virtual)
        except SolverError:
            # This machine may be too old for the newest release, or a mirror may lack what it depends on.
            if not offered:
                raise
        else:
            await _link(package, version, records)
            return {"version": version}


def main(action: str, name: str, prefix: str) -> None:
    try:
        answer = asyncio.run(_answer(action, PACKAGES[name], prefix))
    except (GatewayError, FetchRepoDataError):
        answer = {"error": "conda-forge cannot be reached", "offline": True}
    except (SolverError, InstallerError, IoError, OSError) as error:
        answer = {"error": f"installing {name} failed: {' '.join(str(error).split())[:300]}"}
    except KeyboardInterrupt:
        answer = {"error": f"installing {name} was interrupted"}
    print(json.dumps(answer), flush=True)
    os._exit(0)  # rattler's threads may still call into Python while it shuts down


if __name__ == "__main__":
    main(*sys.argv[1:])
