"""The case of a seed, in any language that can be generated."""

from collections.abc import Callable, Collection

from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError
from spvfuzz.generate import diagnostics
from spvfuzz.generate.cases import generate
from spvfuzz.generate.features import Profile
from spvfuzz.generate.litmus import litmus_case
from spvfuzz.kernel.tree import Dialect

LANGUAGES = (*(dialect.value for dialect in Dialect), "litmus", *diagnostics.LANGUAGES)


def maker(
    language: str,
    bodies: int = 1,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
    as_kernel: str | None = None,
) -> Callable[[int], Case]:
    """From a seed to its case. `as_kernel` is the language of the kernel that runs a litmus test."""
    language, as_kernel = language.strip().lower(), as_kernel and as_kernel.lower()
    if language not in LANGUAGES:
        raise InputError(f"the language is one of {', '.join(LANGUAGES)}, not {language[:40]!r}")
    if as_kernel and (language != "litmus" or as_kernel not in list(Dialect)):
        raise InputError(f"--as is for --lang litmus, and takes {', '.join(Dialect)}")
    profile = Profile(without=frozenset(without))
    if language in diagnostics.LANGUAGES:
        return lambda seed: diagnostics.diagnostic_case(language, seed)
    if language == "litmus":
        return lambda seed: litmus_case(seed, as_kernel)
    return lambda seed: generate(language, seed, bodies=bodies, features=only, profile=profile).case
