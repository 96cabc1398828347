"""LLVM's types, and the SPIR-V type that holds each. A pointer has only an address space, as with opaque pointers."""

import re
from collections.abc import Callable
from functools import cached_property

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.syntax import Source, Tokens
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID, Id

MAX_INT_WIDTH = 1024
MAX_VECTOR_LENGTH = 1024
MACHINE_WIDTHS = (8, 16, 32, 64)

# The address spaces of the SPIR targets, by number.
STORAGE = ("Function", "CrossWorkgroup", "UniformConstant", "Workgroup", "Generic")
PRIVATE, GLOBAL, CONSTANT, LOCAL, GENERIC = range(5)

_FLOAT_WIDTHS = {"half": 16, "float": 32, "double": 64}
_TYPE_START = re.compile(r"i\d+$|[%<\[{]|(void|ptr|half|float|double|bfloat|fp128|x86_fp80|target|metadata)$")
_SUFFIXES = frozenset({"*", "addrspace", "("})


class Type:
    """Made only by a `TypeTable`, so equal types are the same object."""

    def __init__(
        self,
        table: "TypeTable",
        kind: str,  # void, bool, int, float, pointer, vector, array, struct, function or unknown
        width: int = 0,  # bits of a scalar, or of a vector's element
        count: int = 1,
        element: "Type | None" = None,  # or a function's result
        space: int = PRIVATE,
    ) -> None:
        self._table = table
        self.kind = kind
        self.width = width
        self.count = count
        self.element = element or self
        self.space = space
        self.scalar = self.element if kind == "vector" else self
        self.name = kind
        # A named struct is read on first use, since with typed pointers it may mention itself.
        self.read_body: Callable[[], tuple[tuple[Type, ...], bool]] = lambda: ((), False)

    @cached_property
    def body(self) -> "tuple[tuple[Type, ...], bool]":
        """A struct's members, and whether it is packed."""
        return self.read_body()

    def part(self, index: int) -> "Type":
        return self.body[0][index] if self.kind == "struct" else self.element

    @cached_property
    def id(self) -> Id:
        builder = self._table.builder
        match self.kind:
            case "void" | "bool":
                return builder.type(f"OpType{self.kind.title()}")
            case "int" if self.width <= MAX_INT_WIDTH:
                return builder.type("OpTypeInt", self.width, 0)
            case "float":
                return builder.type("OpTypeFloat", self.width)
            case "pointer":
                return self.pointing_to(self._table.integer(8).id)
            case "vector" if self.element.kind != "pointer" and 0 < self.count <= MAX_VECTOR_LENGTH:
                return builder.type("OpTypeVector", self.element.id, self.count)
            case "array":
                length = builder.shared("OpConstant", self._table.integer(64).id, self.count)
                return builder.type("OpTypeArray", self.element.id, length)
            case "struct":
                members, packed = self.body
                struct = builder.declare("OpTypeStruct", NO_ID, *(member.id for member in members))
                if packed:
                    builder.note("OpDecorate", struct, "CPacked")
                return struct
        raise UnsupportedError(f"the LLVM type {self.name}")

    def pointing_to(self, pointee: Id) -> Id:
        """The SPIR-V type of this pointer where the pointee matters."""
        if self.space >= len(STORAGE):
            raise UnsupportedError(f"address space {self.space}")
        return self._table.builder.type("OpTypePointer", STORAGE[self.space], pointee)

    @cached_property
    def is_machine(self) -> bool:
        """Whether this is a scalar or vector whose components fill 1, 2, 4 or 8 bytes."""
        return self.width in MACHINE_WIDTHS

    @cached_property
    def has_spirv_layout(self) -> bool:
        """Whether LLVM lays it out as the reference does. LLVM packs the bits of odd vector elements."""
        if self.kind == "struct":
            return all(member.has_spirv_layout for member in self.body[0])
        if self.kind == "array":
            return self.element.has_spirv_layout
        return self.is_machine if self.kind == "vector" else self.width <= 128


def starts_type(token: str) -> bool:
    return bool(_TYPE_START.match(token))


class TypeTable:
    def __init__(self, source: Source, builder: Builder, address_bits: int) -> None:
        self.builder = builder
        self._source = source
        self._address_bits = address_bits
        self._made: dict[tuple[object, ...], Type] = {}
        self.void = self._make("void")
        self.boolean = self._make("bool", 1)
        self.size_t = self.integer(address_bits)
        self._by_word = {word: self.float(width) for word, width in _FLOAT_WIDTHS.items()}
        self._by_word |= {"void": self.void, "i1": self.boolean}

    def _make(self, kind: str, width: int = 0, count: int = 1, element: Type | None = None, space: int = 0) -> Type:
        key = (kind, width, count, element, space)
        found = self._made.get(key)
        if found is None:
            found = self._made[key] = Type(self, kind, width, count, element, space)
            if element is not None:
                found.name = f"{kind} of {count} {element.name}"[:80]
            elif kind == "int":
                found.name = f"i{width}"
        return found

    def integer(self, width: int) -> Type:
        """An integer even at width 1, whereas LLVM's `i1` is `bool`."""
        return self._make("int", width)

    def float(self, width: int) -> Type:
        return self._make("float", width)

    def pointer(self, space: int) -> Type:
        return self._make("pointer", self._address_bits, space=space)

    def vector(self, element: Type, count: int) -> Type:
        return self._make("vector", element.width, count, element)

    def struct(self, members: tuple[Type, ...], packed: bool = False) -> Type:
        body = (members, packed)
        if body not in self._made:
            self._made[body] = Type(self, "struct")
            self._made[body].body = body
        return self._made[body]

    def like(self, shape: Type, scalar: Type) -> Type:
        """`scalar`, or a vector of it if `shape` is one."""
        return self.vector(scalar, shape.count) if shape.kind == "vector" else scalar

    def integer_like(self, shape: Type, width: int) -> Type:
        return self.like(shape, self.integer(width))

    def parse(self, tokens: Tokens) -> Type:
        token = tokens.pop()
        found = self._by_word.get(token) or self._parse_base(token, tokens)
        while tokens[-1] in _SUFFIXES:
            if tokens[-1] == "(":
                tokens.bracketed()
                found = self._make("function", element=found)
            else:
                found = self.pointer(address_space(tokens))
                tokens.expect("*")
        return found

    def _parse_base(self, token: str, tokens: Tokens) -> Type:
        if token == "ptr":
            return self.pointer(address_space(tokens))
        if token == "{" or (token == "<" and tokens[-1] == "{"):
            return self.struct(*self._parse_struct(token, tokens))
        if token in ("<", "["):
            count = int(tokens.pop())
            tokens.expect("x")
            element = self.parse(tokens)
            tokens.expect(">" if token == "<" else "]")
            return self.vector(element, count) if token == "<" else self._make("array", 0, count, element)
        if token == "target":  # an event, image or other handle, which older releases pass as a pointer
            tokens.bracketed()
            return self.pointer(PRIVATE)
        if not starts_type(token):
            raise ValueError(f"expected a type, found {token[:40]!r}")
        if token[0] == "i":
            found = self.integer(int(token[1:]))
        else:
            found = Type(self, "struct" if token[0] == "%" else "unknown")
            found.name = token[:80]
            found.read_body = lambda: self._read_named(token)
        self._by_word[token] = found
        return found

    def _read_named(self, name: str) -> tuple[tuple[Type, ...], bool]:
        tokens = Tokens(self._source.definitions.get(name, "type opaque"))
        tokens.expect("type")
        if tokens[-1] not in ("{", "<"):
            raise UnsupportedError(f"the opaque LLVM type {name[:80]}")
        return self._parse_struct(tokens.pop(), tokens)

    def _parse_struct(self, opening: str, tokens: Tokens) -> tuple[tuple[Type, ...], bool]:
        packed = opening == "<"
        if packed:
            tokens.expect("{")
        members = []
        while not tokens.accept("}"):
            members.append(self.parse(tokens))
            tokens.accept(",")
        if packed:
            tokens.expect(">")
        return tuple(members), packed


def address_space(tokens: Tokens) -> int:
    """Take `addrspace(N)` if it comes next."""
    return int(tokens.bracketed()[0]) if tokens.accept("addrspace") else PRIVATE
