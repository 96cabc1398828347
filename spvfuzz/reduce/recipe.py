"""Recipes: which passes run, in which order, and how hard they try."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from spvfuzz.cases.limits import read_bytes
from spvfuzz.errors import InputError
from spvfuzz.reduce.passes import PASSES
from spvfuzz.shipped import shipped

_MAX_BYTES = 1 << 20
_Count = Annotated[int, msgspec.Meta(ge=0)]


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    first: tuple[str, ...] = ()  # once each
    repeat: tuple[str, ...] = ()  # until none improves the case
    last: tuple[str, ...] = ()  # once each, even after `calls` are used up


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    batch: Annotated[int, msgspec.Meta(ge=1, le=256)] = (
        4  # candidates made from one best case, whose successes are merged
    )
    script_batch: Annotated[int, msgspec.Meta(ge=0, le=256)] = 0  # if given, the batch under a script
    patience: _Count = 0  # calls after which a pass that does not pay gives way to the next; 0 for no limit
    exhaustive: bool = True  # whether passes that gave way get longer turns once all have stalled
    retry: bool = True  # whether a change that failed is tried again each time the rest of the case has changed
    calls: _Count = 0  # test calls after which only the `last` passes run; 0 for no limit
    trials: Annotated[int, msgspec.Meta(ge=1, le=20)] = 3  # runs of the input that must all show a steady fault
    tree: Plan = Plan()
    spirv: Plan = Plan()
    c: Plan = Plan()
    llvm: Plan = Plan(("launches", "grid", "route", "flags", "llvm-reduce"), ("lines",), ("buffers", "data"))
    text: Plan = Plan()
    mutant: Plan = Plan(repeat=("mutations",))
    litmus: Plan = Plan(("route", "flags"), ("threads", "events", "orders", "spaces"))
    printed: Plan | None = None  # in place of `c`, for the text of a kernel whose tree has been reduced


def with_kernels(recipe: Recipe) -> Recipe:
    """The recipe without the pass that leaves source with nothing to launch, and so with nothing to keep defined."""

    def changed(plan: Plan) -> Plan:
        return Plan(*(tuple(name for name in names if name != "kernels") for names in msgspec.structs.astuple(plan)))

    return msgspec.structs.replace(recipe, c=changed(recipe.c), printed=recipe.printed and changed(recipe.printed))


def load_recipe(name: str | Path = "default") -> Recipe:
    """A recipe that ships with spvfuzz, by name, or any other by its path."""
    presets = {path.stem: path for path in sorted(shipped("reducers").glob("*.toml"))}
    path = presets.get(str(name).lower(), Path(name))
    if not path.exists():
        raise InputError(f"there is no recipe {name}: give a TOML file or one of {', '.join(presets)}")
    try:
        recipe = msgspec.convert(tomllib.loads(read_bytes(path, _MAX_BYTES).decode("utf-8-sig")), Recipe)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None
    for language, passes in {**PASSES, "printed": PASSES["c"]}.items():
        plan = getattr(recipe, language) or Plan()
        for unknown in (step for step in (*plan.first, *plan.repeat, *plan.last) if step not in passes):
            close = difflib.get_close_matches(unknown, passes) or passes
            raise InputError(f"{path}: [{language}] has no pass {unknown[:40]!r}; there is {', '.join(close)}")
    return recipe
