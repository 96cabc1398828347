"""The releases of a tool that there are to try, and routes with another release in them."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache as memoize
from typing import Literal

from spvfuzz.cases.case import Case
from spvfuzz.errors import SetupError
from spvfuzz.judge.routes import Route, bare, form_of
from spvfuzz.toolchain import cache, find, store
from spvfuzz.toolchain.catalog import SOURCES, Package, version_key
from spvfuzz.tools.toolbox import Toolbox

# `major` is those installed and, of LLVM's tools, the newest of each major version.
Scope = Literal["installed", "major", "all"]

OWN = "own"
_FIRST_MAJOR = {"llc": 20, "opt": 14}  # before these, no SPIR-V target, and no clang that writes bitcode for it
_OF_LLVM = ("clang", "llvm-spirv", "llc", "opt", "mlir")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    version: str  # for a build of the user's, its label or `own`
    spec: str


@memoize
def _offered(package: Package) -> list[str]:
    try:
        return store.available(package)
    except SetupError as error:
        _log.warning("only the installed releases of %s are tried: %s", package.name, error)
        return []


def _from_store(name: str, package: Package, scope: Scope) -> set[str]:
    offered = [] if scope == "installed" else _offered(package)
    if scope == "major" and name in _OF_LLVM:
        offered = list({version_key(version)[0]: version for version in offered}.values())
    return {*offered, *cache.installed(package)}


def _of_system(toolbox: Toolbox, name: str) -> list[Candidate]:
    if name not in SOURCES or not find.on_system(name):
        return []
    spec = f"{name}@system"
    try:
        return [Candidate(toolbox.get(spec).version, spec)]
    except SetupError as error:
        _log.info("passing over %s: %s", spec, error)
        return []


def candidates(toolbox: Toolbox, name: str, scope: Scope) -> list[Candidate]:
    """Oldest first, then the user's own builds."""
    package = SOURCES[name].package if name in SOURCES else None
    found = {each.version: each for each in _of_system(toolbox, name)}
    for version in _from_store(name, package, scope) if package else ():
        if version_key(version)[0] >= _FIRST_MAJOR.get(name, 0):
            found[version] = Candidate(version, f"{name}@{version}")
    own = [Candidate(spec.partition("@")[2] or OWN, spec) for spec in toolbox.overrides if bare(spec) == name]
    return [*(found[version] for version in sorted(found, key=version_key)), *own]


def with_specs(route: Route, specs: Sequence[str]) -> Route:
    """The route with each of these in the place of its tool."""
    chosen = {bare(spec): spec for spec in specs}
    return replace(route, specs=tuple(chosen.get(bare(spec), spec) for spec in route.specs))


def without_lost_builds(toolbox: Toolbox, route: Route) -> Route:
    """A saved route may name a build by a label that means nothing in this run. The bare name stands in for it."""
    labelled = [spec for spec in route.specs if re.search(r"@(?!system$|[\d.]+$)", spec)]
    return with_specs(
        route, [bare(spec) for spec in labelled if bare(spec) in SOURCES and spec not in toolbox.overrides]
    )


def fitted(toolbox: Toolbox, case: Case, route: Route, fixed: Collection[str]) -> Route:
    """The route as it is if it can be set up; else with the tools that are not `fixed` free to suit their neighbours.

    Raises SetupError.
    """
    loose = with_specs(route, [bare(spec) for spec in route.specs if bare(spec) not in fixed])
    try:
        toolbox.chain(route.specs, form_of(case))
    except SetupError:
        if loose == route:
            raise
        toolbox.chain(loose.specs, form_of(case))
        return loose
    return route
