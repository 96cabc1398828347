"""Operands of every kind: local names, constants, constant expressions and global variables."""

import math
import struct
from collections.abc import Callable

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import arithmetic, memory
from spvfuzz.llvm.emit import Emitter, Value
from spvfuzz.llvm.syntax import Source, Tokens, plain_name, string_bytes
from spvfuzz.llvm.types import PRIVATE, STORAGE, Type, address_space
from spvfuzz.spirv.module import Id
from spvfuzz.spirv.opencl_c import WORK_ITEM_QUERIES

NO_COMPONENT = 0xFFFFFFFF
BUILT_IN_PREFIX = "__spirv_BuiltIn"
_BUILT_INS = frozenset(query.variable for query in WORK_ITEM_QUERIES.values())
_SPECIAL = {"undef": "OpUndef", "poison": "OpPoison", "null": "OpConstantNull", "zeroinitializer": "OpConstantNull"}
_CLOSING = {"[": "]", "<": ">", "{": "}"}
_FRACTION_BITS = {16: 10, 32: 23}


def _float_bits(token: str, width: int) -> int | float:
    """The bit pattern of a float literal, or else its value. LLVM writes floats of all widths as doubles."""
    if token.startswith("0xH"):
        return int(token[3:], 16)
    if not token.startswith("0x"):
        return float(token)
    bits = int(token, 16)
    number: float = struct.unpack("<d", bits.to_bytes(8, "little"))[0]
    if width == 64:
        return bits
    if not math.isnan(number):
        return number
    fraction = _FRACTION_BITS[width]
    exponent = (1 << width - 1) - (1 << fraction)
    return bits >> 63 << width - 1 | exponent | bits % (1 << 52) >> 52 - fraction


class Operands:
    def __init__(self, source: Source, out: Emitter) -> None:
        self.source = source
        self.out = out
        self.parse_type = out.types.parse
        self.locals: dict[str, Value] = {}  # of the function being read
        self.awaited: set[str] = set()  # locals that were used before their definition
        self._globals: dict[str, Value] = {}
        self._literals: dict[tuple[str, Type], Value] = {}
        # The instructions that may also stand, with their operands in brackets, as a constant.
        self.expressions: dict[str, Callable[[str, list[str], Tokens], Value]] = {
            **dict.fromkeys(arithmetic.BINARY, self._binary),
            **dict.fromkeys(arithmetic.CASTS, self._cast),
            "icmp": self._compare,
            "fcmp": self._compare,
            "select": self._select,
            "getelementptr": self._element_pointer,
        }

    def typed(self, tokens: Tokens) -> Value:
        return self.value(self.parse_type(tokens), tokens)

    def listed(self, tokens: Tokens) -> list[Value]:
        values = [self.typed(tokens)]
        while tokens.another_operand():
            values.append(self.typed(tokens))
        return values

    def value(self, type: Type, tokens: Tokens) -> Value:
        token = tokens.pop()
        if token[0] != "%":
            return self._literals.get((token, type)) or self._constant(type, token, tokens)
        found = self.locals.get(token)
        if found is None:
            found = self.locals[token] = Value(self.out.builder.fresh(), type)
            self.awaited.add(token)
        elif found.type is not type:
            raise ValueError(f"{token[:40]} is used as a {type.name}")
        return found

    def starts_value(self, token: str) -> bool:
        """Whether this token ends the attributes of an argument."""
        words = ("true", "false", "splat")
        return not token[0].isalpha() or token in _SPECIAL or token in self.expressions or token in words

    def _constant(self, type: Type, token: str, tokens: Tokens) -> Value:
        out = self.out
        if token[0] == "@":
            return Value(self._global(token, type).id, type)
        if token in _CLOSING:
            return self._composite(type, self._elements(token, tokens))
        if token.startswith('c"'):
            return self._composite(type, [out.constant(type.element, byte).id for byte in string_bytes(token)])
        if token == "splat" and type.kind == "vector":
            element = self.typed(Tokens(" ".join(tokens.bracketed())))
            return Value(out.builder.shared("OpConstantComposite", type.id, *[element.id] * type.count), type)
        if token in self.expressions:
            return self._expression(token, tokens)
        found = self._literals[token, type] = self._literal(type, token)
        return found

    def _literal(self, type: Type, token: str) -> Value:
        out = self.out
        if token == "zeroinitializer" and type.kind in ("bool", "int", "float"):
            return out.constant(type, 0)
        if token in _SPECIAL:
            return out.special(_SPECIAL[token], type)
        if token in ("true", "false"):
            return out.constant(type, token == "true")
        if token[0].isalpha() or type.kind == "unknown":
            raise UnsupportedError(f"the LLVM constant {type.name} {token[:40]}")
        if type.kind != "float":
            return out.constant(type, int(token))
        number = _float_bits(token, type.width)
        return out.real(type, number) if isinstance(number, float) else out.constant(type, number)

    def _elements(self, opening: str, tokens: Tokens) -> list[Id]:
        if opening == "<" and tokens[-1] == "{":
            elements = self._elements(tokens.pop(), tokens)
        else:
            elements = [] if tokens[-1] == _CLOSING[opening] else [value.id for value in self.listed(tokens)]
        tokens.expect(_CLOSING[opening])
        return elements

    def _composite(self, type: Type, elements: list[Id]) -> Value:
        if len(elements) != (len(type.body[0]) if type.kind == "struct" else type.count):
            raise ValueError(f"{len(elements)} elements for a {type.name}")
        out = self.out
        whole = Value(out.builder.shared("OpConstantComposite", type.id, *elements), type)
        if type.kind != "vector" or [id in out.undefined for id in elements] != [False, False, False, True]:
            return whole
        # clang stores a 3-vector as one of 4. What a shuffle leaves undefined counts as padding.
        with out.constant_expression():
            return out.op("OpVectorShuffle", type, whole, whole, 0, 1, 2, NO_COMPONENT)

    def _expression(self, name: str, tokens: Tokens) -> Value:
        """Its flags are dropped, which can only make a poison result defined."""
        tokens.words(arithmetic.FLAGS)
        if tokens.accept("inrange"):
            tokens.bracketed()
        predicate = tokens.pop() if name in ("icmp", "fcmp") else None
        tokens.expect("(")
        if predicate:
            tokens.append(predicate)
        with self.out.constant_expression():
            result = self.expressions[name](name, [], tokens)
        tokens.expect(")")
        return result

    def _pair(self, tokens: Tokens) -> tuple[Value, Value]:
        """Two operands of one type, which only a constant expression states twice."""
        left = self.typed(tokens)
        tokens.expect(",")
        return left, self.typed(tokens) if self.out.folding else self.value(left.type, tokens)

    def _binary(self, name: str, flags: list[str], tokens: Tokens) -> Value:
        return arithmetic.binary(self.out, name, flags, *self._pair(tokens))

    def _compare(self, name: str, flags: list[str], tokens: Tokens) -> Value:
        return arithmetic.compare(self.out, tokens.pop(), flags, *self._pair(tokens))

    def _cast(self, name: str, flags: list[str], tokens: Tokens) -> Value:
        value = self.typed(tokens)
        tokens.expect("to")
        return arithmetic.cast(self.out, name, flags, value, self.parse_type(tokens))

    def _select(self, name: str, flags: list[str], tokens: Tokens) -> Value:
        condition, yes, no = self.listed(tokens)
        return arithmetic.fast_math(self.out, self.out.select(condition, yes, no), flags)

    def _element_pointer(self, name: str, flags: list[str], tokens: Tokens) -> Value:
        type = self.parse_type(tokens)
        tokens.expect(",")
        base, *indices = self.listed(tokens)
        return memory.element_pointer(self.out, type, base, indices)

    def _global(self, name: str, pointer: Type) -> Value:
        if name in self._globals:
            return self._globals[name]
        out = self.out
        if name in self.source.functions:  # a block literal holds the address of its code, but calls it by name
            return out.special("OpUndef", pointer)
        if name not in self.source.definitions:
            raise UnsupportedError(f"the address of the external function {name[:80]}")
        tokens = Tokens(self.source.definitions[name])
        space = PRIVATE
        while tokens[-1] not in ("global", "constant"):
            if tokens[-1] == "addrspace":
                space = address_space(tokens)
            elif tokens.pop() in ("alias", "ifunc", "thread_local"):
                raise UnsupportedError(f"the alias or thread-local variable {name[:80]}")
        tokens.pop()
        type = self.parse_type(tokens)
        if tokens[-1] in (",", ""):
            built_in = plain_name(name).removeprefix(BUILT_IN_PREFIX)
            if built_in not in _BUILT_INS:
                raise UnsupportedError(f"the external variable {name[:80]}")
            return out.built_in(built_in, type)
        return self._variable(name, out.types.pointer(space), type, tokens)

    def _variable(self, name: str, pointer: Type, type: Type, tokens: Tokens) -> Value:
        out = self.out
        contents = memory.stored_as(out, type)
        storage = "Private" if pointer.space == PRIVATE else STORAGE[pointer.space]
        # The initialiser may hold the variable's own address.
        variable = self._globals[name] = Value(out.builder.fresh(plain_name(name)), pointer)
        out.pointees[variable.id] = contents.id
        initialiser: tuple[Id, ...] = ()
        try:
            if tokens[-1] not in ("undef", "poison"):
                with out.constant_expression():
                    initialiser = (out.bitcast(self.value(type, tokens), contents).id,)
        except Exception:
            del self._globals[name]
            raise
        variable_type = out.builder.type("OpTypePointer", storage, contents.id)
        out.builder.declare("OpVariable", variable_type, storage, *initialiser, result=variable.id)
        out.builder.note("OpName", variable.id, plain_name(name))
        if align := tokens.after("align"):
            out.decorate(variable, "Alignment", int(align))
        return variable
