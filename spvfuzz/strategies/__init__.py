"""Hypothesis strategies. Each gives a `spvfuzz.Case` that is valid and defined, with its expected values."""

from collections.abc import Callable, Collection
from functools import lru_cache, partial
from typing import Literal, TypeVar

try:
    from hypothesis import reject
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("spvfuzz.strategies needs Hypothesis: pip install 'spvfuzz[hypothesis]'") from error

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.generate import litmus
from spvfuzz.generate.cases import generate
from spvfuzz.generate.features import Profile
from spvfuzz.kernel.tree import Dialect
from spvfuzz.model.litmus import to_c
from spvfuzz.strategies.keeping import Keeper, deciding
from spvfuzz.strategies.trimming import trimmed_kernel, trimmed_test
from spvfuzz.untraced import untraced

__all__ = ["kernels", "litmus_tests", "modules"]

_T = TypeVar("_T")
_SEEDS = st.integers(0, 2**32 - 1)
_TARGETS = {"opencl": [Dialect.KERNEL], "vulkan": [Dialect.VULKAN], None: [Dialect.KERNEL, Dialect.VULKAN]}


def _cases(make: Callable[[int], _T], trim: Callable[[_T, Keeper], Case | None]) -> st.SearchStrategy[Case]:
    """A seed makes the whole case. Each of its parts then costs one draw, which shrinking turns from keep to drop."""
    remembered = lru_cache(maxsize=16)(make)
    remembered(0)  # refuses bad arguments now, and loads what Hypothesis would otherwise time as slow generation

    def case_of(seed: int, keeper: Keeper) -> Case:
        with untraced():
            return trim(remembered(seed), keeper) or reject()

    return _SEEDS.flatmap(lambda seed: deciding(partial(case_of, seed)))


def _of_dialect(dialect: Dialect, only: Collection[str] | None, without: Collection[str]) -> st.SearchStrategy[Case]:
    if isinstance(only, str) or isinstance(without, str):
        raise InputError("only and without take a list of features")
    profile = Profile(without=frozenset(without))
    return _cases(lambda seed: generate(dialect, seed, features=only, profile=profile), trimmed_kernel)


def kernels(*, only: Collection[str] | None = None, without: Collection[str] = ()) -> st.SearchStrategy[Case]:
    """OpenCL C. `only` and `without` name features, as `spvfuzz generate --list-features` lists them."""
    return _of_dialect(Dialect.OPENCL_C, only, without)


def modules(
    target: Literal["opencl", "vulkan"] | None = None,
    *,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
) -> st.SearchStrategy[Case]:
    """SPIR-V for OpenCL, for Vulkan, or by default either. `spvfuzz.binary` gives the bytes."""
    if target not in _TARGETS:
        raise InputError(f"the target is 'opencl' or 'vulkan', not {target!r}")
    return st.one_of([_of_dialect(dialect, only, without) for dialect in _TARGETS[target]])


def litmus_tests() -> st.SearchStrategy[Case]:
    """Litmus tests in OpenCL C that have no race."""

    def trim(test: litmus.Test, keeper: Keeper) -> Case | None:
        kept = trimmed_test(test, keeper)
        return Case(Language.LITMUS, to_c.litmus(kept)) if kept else None

    return _cases(litmus.litmus_test, trim)
