"""Turns kernels into cases, with the values that the reference expects of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from spvfuzz.cases.case import Case, Language, Launch
from spvfuzz.errors import InputError, SpvfuzzError
from spvfuzz.generate.choices import Choices, Seeded
from spvfuzz.generate.features import Profile
from spvfuzz.generate.kernels import Draft, draft
from spvfuzz.kernel.check import check
from spvfuzz.kernel.layout import ENTRY_POINT, Layout
from spvfuzz.kernel.to_c.program import print_c
from spvfuzz.kernel.to_spirv.module import Printed, print_spirv
from spvfuzz.kernel.tree import Dialect, Kernel, MalformedError, Slot
from spvfuzz.kernel.walk import walk, with_inputs_of
from spvfuzz.reference.options import Options
from spvfuzz.reference.outcome import Outcome
from spvfuzz.reference.run import evaluate

MOST_BODIES = 1000
_STRICT = Options(strict=True)
_LISTING = Options(strict=True, keep_going=True)
_EVERYTHING = Profile()


class GeneratorError(SpvfuzzError):
    """The reference does not accept a kernel that should be defined by construction: a fault of spvfuzz."""


@dataclass(frozen=True)
class Generated:
    case: Case
    kernel: Kernel
    features: frozenset[str]
    outcome: Outcome  # the reference's, for the module or the twin


def generate(
    language: Dialect | str,
    seed: int,
    *,
    bodies: int = 1,
    features: Collection[str] | None = None,
    profile: Profile = _EVERYTHING,
) -> Generated:
    """The case of this seed. Without `features`, it has a random set of those that the profile allows."""
    dialect = Dialect(language)
    choices = Seeded(f"{dialect} {seed}")
    origin = f"generated: {dialect}, seed {seed}" + f", {bodies} bodies" * (bodies > 1)
    return generate_from(choices, dialect, bodies=bodies, features=features, profile=profile, origin=origin)


def generate_from(
    choices: Choices,
    dialect: Dialect,
    *,
    bodies: int = 1,
    features: Collection[str] | None = None,
    profile: Profile = _EVERYTHING,
    origin: str = "generated",
) -> Generated:
    if not 1 <= bodies <= MOST_BODIES:
        raise InputError(f"a case holds 1 to {MOST_BODIES} bodies, not {bodies}")
    drafted = draft(choices, dialect, bodies, features, profile)
    layout, printed, outcome = _settle(drafted)
    if outcome.status != "ok" and drafted.risky:  # too few inputs keep the unguarded operations defined
        drafted = draft(choices, dialect, bodies, drafted.features - {"unguarded"}, profile)
        layout, printed, outcome = _settle(drafted)
    if outcome.status != "ok":
        raise GeneratorError(f"{origin}: the reference says {outcome.status}: {outcome.explain()}")
    return _finish(layout, printed, outcome, drafted.features, origin)


def realise(
    kernel: Kernel, *, features: frozenset[str] = frozenset(), origin: str = "generated", options: Options = _STRICT
) -> Generated | None:
    """The case of an edited tree, or None if the tree is malformed or the reference does not find it defined."""
    try:
        check(kernel)
        layout = Layout(kernel)
        printed = print_spirv(layout)
        outcome = evaluate(printed.module, _launch(layout, printed), replace(options, strict=True))
        return _finish(layout, printed, outcome, features, origin) if outcome.status == "ok" else None
    except MalformedError:
        return None


def _settle(drafted: Draft) -> tuple[Layout, Printed, Outcome]:
    """Evaluate a draft. Work-items that are undefined get another's inputs to the risky bodies, and keep the rest."""
    kernel = drafted.kernel
    layout = Layout(kernel)
    printed = print_spirv(layout)
    outcome = evaluate(printed.module, _launch(layout, printed), _LISTING if drafted.risky else _STRICT)
    undefined = outcome.undefined_lanes
    if outcome.status == "ok" or undefined is None or not 0 < undefined.mean() <= 0.5:
        return layout, printed, outcome
    items = np.arange(len(undefined))
    items[undefined] = items[~undefined][: undefined.sum()]
    slots = {node for number in drafted.risky for node in walk(kernel.bodies[number]) if isinstance(node, Slot)}
    layout.kernel = with_inputs_of(kernel, items.tolist(), slots)
    return layout, printed, evaluate(printed.module, _launch(layout, printed), _STRICT)


def _launch(layout: Layout, printed: Printed) -> Launch:
    grid = layout.kernel.grid
    return Launch(ENTRY_POINT, grid.global_size, grid.local_size, layout.args(), offset=grid.offset, spec=printed.spec)


def _finish(layout: Layout, printed: Printed, outcome: Outcome, features: frozenset[str], origin: str) -> Generated:
    launch, target = _launch(layout, printed), layout.kernel.target
    launches = (replace(launch, expected=outcome.expected(launch)),)
    if target.dialect is Dialect.OPENCL_C:
        options = ("-cl-std=CL{}.{}".format(*target.opencl_c),)
        case = Case(Language.OPENCL_C, print_c(layout), launches, options, origin=origin, twin=printed.module)
    else:
        case = Case(Language.SPIRV, printed.module, launches, target_env=printed.target_env, origin=origin)
    return Generated(case, layout.kernel, features, outcome)
