"""The events of an execution, and the sets that a model finds them in."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from spvfuzz.errors import UnsupportedError
from spvfuzz.model.terms import Scalar

MAX_EVENTS = 1000  # of one execution
RELATIONS = (
    *("po", "loc", "id", "int", "ext", "co", "rf", "amo", "lxsx", "syncbar"),
    *("ssg", "swg", "sqf", "sdv", "vloc", "ssw"),
)
SETS = (
    *("R", "W", "M", "F", "IW", "RMW", "UB", "A", "RLX", "ACQ", "REL", "ACQ_REL", "SC"),
    *("WI", "SG", "WG", "QF", "DV", "ALL", "GLOBAL", "LOCAL", "GENERIC", "NAL"),
    *("ATOM", "NONPRIV", "AV", "VIS", "SEMAV", "SEMVIS", "CBAR", "AVDEVICE", "VISDEVICE"),
    *(f"{prefix}SC{number}" for prefix in ("", "SEM") for number in range(4)),
)

# The numbers of SPIR-V's Scope and Memory Semantics.
SCOPES = {0: "ALL", 1: "DV", 2: "WG", 3: "SG", 4: "WI", 5: "QF"}
ACQUIRE, RELEASE, ACQUIRE_RELEASE, SEQ_CST = 0x2, 0x4, 0x8, 0x10
UNIFORM_MEMORY, WORKGROUP_MEMORY, CROSS_WORKGROUP_MEMORY = 0x40, 0x100, 0x200
MAKE_AVAILABLE, MAKE_VISIBLE = 0x2000, 0x4000
_OPENCL_SPACES = {WORKGROUP_MEMORY: "LOCAL", CROSS_WORKGROUP_MEMORY: "GLOBAL"}
_VULKAN_CLASSES = {UNIFORM_MEMORY: "SEMSC0", WORKGROUP_MEMORY: "SEMSC1", 0x800: "SEMSC2", 0x1000: "SEMSC3"}


class Location(NamedTuple):
    object: int
    group: int  # which work-group's copy; 0 for memory that all share
    offset: int


@dataclass(frozen=True, eq=False)
class Event:
    thread: int  # -1 for an initial write
    tags: frozenset[str]
    location: Location | None = None
    value: Scalar = 0  # a read's is a symbol
    partner: "Event | None" = None  # of the write of a read-modify-write: its read
    instance: Any = None  # of a control barrier: equal for the threads that meet at it
    party: tuple[int, ...] = ()  # and those threads


class Ordering(NamedTuple):
    """What an instruction says of an event."""

    kind: str  # R, W, F, or CBAR for a control barrier
    scope: int | None = None  # of a plain access: that of its availability or visibility operation, if it has one
    semantics: int | None = None  # None for a plain access
    is_local: bool = False
    is_update: bool = False
    is_non_private: bool = False


def _scope(ordering: Ordering) -> set[str]:
    if ordering.scope is not None and ordering.scope not in SCOPES:
        raise UnsupportedError(f"the memory scope {ordering.scope}")
    return set() if ordering.scope is None else {SCOPES[ordering.scope]}


def _directions(ordering: Ordering) -> set[str]:
    semantics, both = ordering.semantics or 0, ACQUIRE_RELEASE | SEQ_CST
    acquires, releases = semantics & (ACQUIRE | both), semantics & (RELEASE | both)
    return {
        tag for tag, holds, kind in (("ACQ", acquires, "W"), ("REL", releases, "R")) if holds and ordering.kind != kind
    }


def _opencl(ordering: Ordering) -> set[str]:
    if ordering.semantics is None:
        return set()
    order = _directions(ordering) or {"RLX"}
    if ordering.kind == "CBAR":  # its two fences are a release and an acquire, whatever the translator writes
        order = {"ACQ_REL"}
    elif ordering.semantics & SEQ_CST:
        order = {"SC"}
    tags = _scope(ordering) | ({"ACQ_REL"} if len(order) > 1 else order)
    if ordering.kind in ("R", "W"):
        return tags | {"A"}
    return tags | {"F"} | {tag for bit, tag in _OPENCL_SPACES.items() if ordering.semantics & bit}


def _litmus(ordering: Ordering) -> set[str]:
    """Dartagnan reads a litmus test's plain store, and nothing else there, as having the scope of a work-item."""
    return {"WI"} if ordering.kind == "W" and ordering.semantics is None else _opencl(ordering) - {"WI"}


def _vulkan(ordering: Ordering) -> set[str]:
    """SequentiallyConsistent counts as AcquireRelease, as the environment specification says."""
    semantics = ordering.semantics or 0
    tags = {"DV" if scope == "ALL" else scope for scope in _scope(ordering)} | (directions := _directions(ordering))
    if directions:
        tags |= {tag for bit, tag in _VULKAN_CLASSES.items() if semantics & bit}
        tags |= {"SEMAV"} if semantics & MAKE_AVAILABLE and "REL" in directions else set()
        tags |= {"SEMVIS"} if semantics & MAKE_VISIBLE and "ACQ" in directions else set()
    if ordering.kind not in ("R", "W"):
        return tags | ({"F"} if directions else set())
    tags.add("SC1" if ordering.is_local else "SC0")
    if ordering.scope is not None:
        tags |= {"NONPRIV", "VIS" if ordering.kind == "R" else "AV"}
    return tags | {
        tag for tag, holds in (("ATOM", ordering.semantics is not None), ("NONPRIV", ordering.is_non_private)) if holds
    }


def _glsl(ordering: Ordering) -> set[str]:
    """A shader without the Vulkan memory model is read as if all its memory were coherent."""
    return _vulkan(ordering._replace(scope=1) if ordering.semantics is None else ordering)


DIALECTS = {"opencl": _opencl, "litmus": _litmus, "vulkan": _vulkan, "glsl": _glsl}


@cache
def tags(dialect: str, ordering: Ordering) -> frozenset[str]:
    own = {ordering.kind, "M"} if ordering.kind in ("R", "W") else {"CBAR"} & {ordering.kind}
    return frozenset(DIALECTS[dialect](ordering) | own | ({"RMW"} if ordering.is_update else set()))
