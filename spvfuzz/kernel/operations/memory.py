"""Rows for pointers, and for the functions that read and write through them."""

from functools import partial

from spvfuzz.kernel.operations.row import Operation

_row = partial(Operation, signatures=None, dialects="ck")
_load = partial(_row, form="load")
_store = partial(_row, form="store", effect=True)

# In a C spelling, {n} is the length of the vector that is loaded or stored, and {P} the result's address space.
ROWS = [
    _row("advance", "pointer-arithmetic", opcode="OpPtrAccessChain", c="{0} + {1}"),
    _row("advance.in_bounds", "pointer-arithmetic", opcode="OpInBoundsPtrAccessChain", c="{0} + {1}"),
    _row("advance.bytes", "pointer-integers", opcode="", c="({T})((uintptr_t){0} + {1})", form="address"),
    _row("pointer_cast", "pointer-casts", opcode="OpBitcast", c="({T}){0}", form="bitcast"),
    _row("pointer_eq", "pointer-comparisons", opcode="OpPtrEqual", c="{0} == {1}"),
    _row("pointer_ne", "pointer-comparisons", opcode="OpPtrNotEqual", c="{0} != {1}"),
    _row("pointer_difference", "pointer-comparisons", opcode="OpPtrDiff", c="(int)({0} - {1})"),
    _row("to_generic", "generic-pointers", opcode="OpPtrCastToGeneric", c="({T}){0}"),
    _row("from_generic", "generic-pointers", opcode="OpGenericCastToPtr", c="({T}){0}"),
    _row("to_space", "generic-pointers", opcode="OpGenericCastToPtrExplicit", c="({T})to_{P}({0})", form="to_space"),
    _load("vload", "vload-vstore", opcode="vloadn", c="vload{n}({0}, {1})"),
    _load("vload_half", "half-storage", opcode="vload_half", c="vload_half({0}, {1})"),
    _load("vload_halfn", "half-storage", opcode="vload_halfn", c="vload_half{n}({0}, {1})"),
    _load("vloada_halfn", "half-storage", opcode="vloada_halfn", c="vloada_half{n}({0}, {1})"),
    _store("vstore", "vload-vstore", opcode="vstoren", c="vstore{n}({0}, {1}, {2})"),
    _store("vstore_half", "half-storage", opcode="vstore_half", c="vstore_half{mode}({0}, {1}, {2})"),
    _store("vstore_halfn", "half-storage", opcode="vstore_halfn", c="vstore_half{n}{mode}({0}, {1}, {2})"),
    _store("vstorea_halfn", "half-storage", opcode="vstorea_halfn", c="vstorea_half{n}{mode}({0}, {1}, {2})"),
    _row("array_length", "array-length", opcode="OpArrayLength", dialects="v", form="array_length"),
    _row("elsewhere", "imports", opcode="OpFunctionCall", dialects="k", form="imported", effect=True),
]
