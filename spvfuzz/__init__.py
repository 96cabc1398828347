"""A differential fuzzer and reducer for SPIR-V and OpenCL toolchains.

The public API is what `__all__` names, and `spvfuzz.strategies`. Its code is loaded on first use.
"""

from importlib import import_module
from types import ModuleType

from spvfuzz.errors import InputError, SetupError, SpvfuzzError, UnsupportedError

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from typing import Any

    from spvfuzz.api import binary, check, close, generate, load, parse, reduce, run, save, text
    from spvfuzz.cases.case import Case
    from spvfuzz.judge.check import Result
    from spvfuzz.judge.finding import Finding

__all__ = [
    "Case", "Finding", "InputError", "Result", "SetupError", "SpvfuzzError", "UnsupportedError",
    "binary", "check", "close", "generate", "load", "parse", "reduce", "run", "save", "text",
]  # fmt: skip


def _from_api(name: str) -> "Any":
    return getattr(import_module("spvfuzz.api"), name)


class _Verb(ModuleType):
    """A subpackage with the name of a function of the API. Any import binds that name to it, so it has to be both."""

    @property
    def __wrapped__(self) -> "Any":
        return _from_api(self.__name__.rpartition(".")[2])

    def __call__(self, *args: object, **options: object) -> object:
        return self.__wrapped__(*args, **options)

    def __reduce__(self) -> "Any":
        return _from_api, (self.__name__.rpartition(".")[2],)


for _name in ("generate", "reduce"):
    import_module(f"spvfuzz.{_name}").__class__ = _Verb

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "strategies":
            return import_module("spvfuzz.strategies")
        if name not in __all__:
            raise AttributeError(f"module 'spvfuzz' has no attribute {name!r}")
        return _from_api(name)

    def __dir__() -> list[str]:
        return [*__all__, "strategies"]
