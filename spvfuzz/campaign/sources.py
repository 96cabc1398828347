"""Languages of a campaign whose cases are not kernels from the generator: each tests one kind of tool."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from spvfuzz.cases.case import Case
from spvfuzz.generate import diagnostics
from spvfuzz.generate.litmus import litmus_case
from spvfuzz.judge.routes import Route, bare
from spvfuzz.judge.weak import runs_litmus_tests
from spvfuzz.kernel.tree import Dialect
from spvfuzz.model.litmus.placement import Flavour
from spvfuzz.mutate.invalidate import rule_case
from spvfuzz.mutate.litmus import mutant
from spvfuzz.tools.tool import Tool


@dataclass(frozen=True)
class Source:
    make: Callable[[int, str | None], Case]  # from a seed, and the target environment if the user has fixed it
    like: Dialect  # the routes that can take that dialect can take these
    suits: Callable[[Route], bool]
    always: bool = False  # a route that it suits gets it in any campaign
    fits: Callable[[Tool], bool] = lambda _: True  # has to hold for each tool of a route


def _for_front_ends(name: str) -> Source:
    return Source(
        lambda seed, _: diagnostics.diagnostic_case(name, seed),
        Dialect.OPENCL_C,
        lambda route: list(map(bare, route.specs[:1])) == ["clang"],
    )


def _litmus(flavour: Flavour, like: Dialect) -> Source:
    def make(seed: int, target_env: str | None) -> Case:
        case = litmus_case(seed)
        return replace((seed % 4 == 3 and mutant(case, seed)) or case, target_env=flavour.value)

    return Source(make, like, lambda route: bool(route.specs), fits=runs_litmus_tests)


SOURCES = {
    "litmus": _litmus(Flavour.OPENCL_C, Dialect.OPENCL_C),
    "litmus-kernel": _litmus(Flavour.KERNEL, Dialect.KERNEL),
    "litmus-vulkan": _litmus(Flavour.VULKAN, Dialect.VULKAN),
    "rules": Source(rule_case, Dialect.KERNEL, lambda route: {*map(bare, route.specs)} == {"spirv-val"}, always=True),
    **{name: _for_front_ends(name) for name in diagnostics.LANGUAGES},
}
LANGUAGES = [*Dialect, *SOURCES]


def languages_for(written: list[str]) -> list[str]:
    """What to generate for routes that the user names, in a campaign whose own streams have these languages."""
    kernels = not written or any(name not in SOURCES for name in written)
    return [*(Dialect if kernels else ()), *(name for name, each in SOURCES.items() if each.always or name in written)]
