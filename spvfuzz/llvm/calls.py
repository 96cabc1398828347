"""A call to a function that the module only declares, and what its mangled name says."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.types import Type
from spvfuzz.spirv.opencl_c import SCALAR_TYPES, Builtin, Kind

# Itanium C++ ABI, 5.1.5. In OpenCL C a plain `char` is signed.
_CODES = {
    "c": "char",
    "a": "char",
    "h": "uchar",
    "s": "short",
    "t": "ushort",
    "i": "int",
    "j": "uint",
    "l": "long",
    "x": "long",
    "m": "ulong",
    "y": "ulong",
    "Dh": "half",
    "DF16_": "half",
    "f": "float",
    "d": "double",
}
_MANGLED = re.compile(r"_Z(\d{1,4})(.*)")
_PARAMETER = re.compile(rf"(?:[PKVr]|U3AS\d|U7_Atomic)*(?:Dv(\d+)_)?({'|'.join(_CODES)})")


class Call(NamedTuple):
    name: str  # as in the source; for an intrinsic, without `llvm.` and the types
    type: Type
    args: list[Value]
    # LLVM's integers have no sign and its pointers no pointee. The first parameter settles both for every built-in,
    # and it is the one parameter that is never mangled as a reference to an earlier one.
    parameters: str = ""
    flags: Sequence[str] = ()  # fast-math

    def _first(self) -> tuple[Kind, int, int]:
        match = _PARAMETER.match(self.parameters)
        if match is None:
            raise UnsupportedError(f"this overload of {self.name[:80]}")
        return *SCALAR_TYPES[_CODES[match[2]]], int(match[1] or 1)

    @property
    def kind(self) -> Kind:
        """Of the first parameter's components, or of its pointee's."""
        return self._first()[0]

    def operation(self, table: Mapping[str, Builtin], key: str | None = None) -> str:
        """The entry for this overload, under the function's name unless a key is given."""
        found = table.get(key or self.name, Builtin()).operation(self.kind)
        if found is None:
            raise UnsupportedError(f"{self.name[:80]} of a {self.kind} operand")
        return found

    def pointee(self, out: Emitter) -> Type:
        """Of the first parameter."""
        kind, width, count = self._first()
        scalar = out.types.float(width) if kind is Kind.FLOAT else out.types.integer(width)
        return out.types.vector(scalar, count) if count > 1 else scalar


Lowering = Callable[[Emitter, Call], Value]


def demangle(symbol: str) -> tuple[str, str]:
    """The name of a function at global scope, and its mangled parameters."""
    match = _MANGLED.match(symbol)
    return (match[2][: int(match[1])], match[2][int(match[1]) :]) if match else (symbol, "")
