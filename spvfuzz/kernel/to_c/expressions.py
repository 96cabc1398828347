"""Spells types and expressions so that they mean in OpenCL C exactly what they mean in SPIR-V."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from spvfuzz.kernel import tree
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.tree import Const, Expr, MalformedError, Op, Slot
from spvfuzz.kernel.types import BOOL, HALF, UINT, Array, Num, Pointer, Space, Struct, Type, c_name, from_bits, parts

# How tightly a piece of text binds. Binary operators are bracketed inside one another whatever their precedence.
POSTFIX, UNARY, BINARY = range(3)
Text = tuple[str, int]

_CALL = re.compile(r"[\w{}]+\(.*\)")
_INTEGER_SUFFIXES = {("u", 32): "u", ("s", 64): "L", ("u", 64): "UL"}


@cache
def _binding(template: str) -> int:
    if _CALL.fullmatch(template):
        return POSTFIX
    if template.startswith(("(", "-", "~", "!")):
        return UNARY
    return BINARY


def _is_promoted(type: Type) -> bool:
    return isinstance(type, Num) and type.is_int and type.count == 1 and type.bits in (8, 16)


def _bracket(text: Text, limit: int) -> str:
    return text[0] if text[1] <= limit else f"({text[0]})"


@cache
def literal(type: Num, bits: int) -> Text:
    """A scalar, as a literal of its own type where C has one, and otherwise of a wider one."""
    number = from_bits(type, bits)
    if type.kind == "b":
        text = "true" if bits else "false"
    elif type.kind == "f":
        if math.isfinite(number):
            text = repr(number) if type.bits == 64 else f"{np.float32(number)!s}f"
        else:
            text = "NAN" if math.isnan(number) else "-INFINITY" if number < 0 else "INFINITY"
            return (f"(double){text}", UNARY) if type.bits == 64 else (text, UNARY)
    elif type.kind == "s" and type.bits in (32, 64) and number == type.least:
        text = "INT_MIN" if type.bits == 32 else "LONG_MIN"
    else:
        suffix = _INTEGER_SUFFIXES.get((type.kind, 64 if type.bits > 32 else type.bits), "")
        text = (hex(bits) if type.kind == "u" and bits > 9999 else str(number)) + suffix
    return text, UNARY if text[0] == "-" else POSTFIX


class Expressions:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.const_inputs = "argument-decorations" in layout.kernel.target.styles
        self.structs: dict[Struct, None] = {}  # each after those it mentions
        self.numbers: set[Num] = set()

    def name(self, type: Type) -> str:
        if isinstance(type, Num):
            self.numbers.add(type)
            return c_name(type.as_kind("s") if type.kind == "b" and type.count > 1 else type)
        if isinstance(type, Struct):
            if type not in self.structs:
                for member in type.members:
                    self.name(member)
                self.structs[type] = None
            return type.name
        return self.declarator(type, "") if isinstance(type, Array | Pointer) else "void"

    def declarator(self, type: Type, inner: str, qualifier: str = "") -> str:
        """The declaration of `inner`. The qualifier is that of the declared object, and ends in a space."""
        if isinstance(type, Pointer):
            space = "" if type.space is Space.GENERIC else f"{type.space} "
            if type.pointee == HALF:  # which needs no extension
                return f"{space}half *{qualifier}{inner}"
            return self.declarator(type.pointee, f"*{qualifier}{inner}", space)
        if isinstance(type, Array):
            inner = f"({inner})" if inner.startswith("*") else inner
            return self.declarator(type.element, f"{inner}[{type.count}]", qualifier)
        return f"{qualifier}{self.name(type)} {inner}".rstrip()

    def spell(self, node: Expr) -> Text:
        return _SPELLERS[type(node)](self, node)

    def whole(self, node: Expr) -> str:
        """An expression where it needs no brackets, and C has a value of its type."""
        if isinstance(node.type, Array):
            raise MalformedError("C has no values of array type")
        return self.spell(node)[0]

    def converted(self, node: Expr) -> str:
        """An expression where C converts it to its own type anyway."""
        if isinstance(node, Const) and node.type.count == 1:
            self.name(node.type)
            return literal(node.type, node.bits[0])[0]
        return self.whole(node)

    def initialiser(self, node: Expr) -> str:
        if isinstance(node.type, Array | Struct):
            if isinstance(node, tree.Compose):
                return f"{{{', '.join(map(self.initialiser, node.parts))}}}"
            if isinstance(node, tree.Zero):
                return f"{{{self.initialiser(tree.Zero(parts(node.type)[0]))}}}"
        return self.converted(node)

    def _const(self, node: Const) -> Text:
        type, name = node.type, self.name(node.type)
        if type.count == 1:
            text = literal(type, node.bits[0])
            has_literal = type == BOOL or type.bits in (32, 64)
            return text if has_literal else (f"({name}){text[0]}", UNARY)
        scalar = type.scalar
        shown = node.bits if len(set(node.bits)) > 1 else node.bits[:1]
        components = (str(-bits) if type.kind == "b" else literal(scalar, bits)[0] for bits in shown)
        return f"({name})({', '.join(components)})", UNARY

    def _zero(self, node: tree.Zero) -> Text:
        if isinstance(node.type, Num):
            return self._const(tree.const(node.type, 0))
        return (f"({self.name(node.type)})0", UNARY) if isinstance(node.type, Pointer) else self._compose(node)

    def _compose(self, node: tree.Compose | tree.Zero) -> Text:
        type = node.type
        if not (isinstance(type, Num) and isinstance(node, tree.Compose)):
            return f"({self.name(type)}){self.initialiser(node)}", UNARY
        if type.kind == "b":
            raise MalformedError("a scalar truth value is 1 in C, and a component is -1")
        return f"({self.name(type)})({', '.join(map(self.converted, node.parts))})", UNARY

    def _slot(self, node: Slot) -> Text:
        argument = self.layout.homes[node.name][0]
        self.name(node.type)
        if argument.role == "value":
            return argument.name, POSTFIX
        buffer = argument.name
        if node.type != argument.element:
            buffer = f"(({node.space} {self.name(node.type)} *){buffer})"
        return f"{buffer}[{self.whole(self.layout.position(node))}]", POSTFIX

    def _element(self, base: Expr, index: Expr) -> Text:
        if isinstance(base, Slot):
            return f"{self.layout.homes[base.name][0].name}[{self.whole(self.layout.element(base, index))}]", POSTFIX
        position = str(index.bits[0]) if isinstance(index, Const) else self.whole(index)
        return f"{_bracket(self.spell(base), POSTFIX)}[{position}]", POSTFIX

    def _address(self, node: tree.Address) -> Text:
        start = tree.root(node.place)
        is_const = self.const_inputs and isinstance(start, Slot) and start.role == "in"
        cast = f"({self.name(node.type)})" if is_const else ""
        return f"{cast}&{_bracket(self.spell(node.place), UNARY)}", UNARY

    def _member(self, node: tree.Member) -> Text:
        base = node.base
        if isinstance(base.type, Array):
            return self._element(base, Const(UINT, (node.position,)))
        if isinstance(base.type, Num):
            text = self._components(base, (node.position,))
            return (f"{text} != 0", BINARY) if base.type.kind == "b" else (text, POSTFIX)
        if isinstance(base, tree.Deref):
            return f"{_bracket(self.spell(base.pointer), POSTFIX)}->m{node.position}", POSTFIX
        return f"{_bracket(self.spell(base), POSTFIX)}.m{node.position}", POSTFIX

    def _components(self, base: Expr, positions: tuple[int, ...]) -> str:
        assert isinstance(base.type, Num)
        count = base.type.count
        everything = tuple(range(count))
        halves = {"lo": everything[: count // 2], "hi": everything[count // 2 :], "even": everything[::2]}
        halves["odd"] = everything[1::2]
        selector = next((name for name, half in halves.items() if half == positions and count > 3), None)
        if selector is None:
            selector = (
                "".join("xyzw"[at] for at in positions) if count <= 4 else "s" + "".join(f"{at:x}" for at in positions)
            )
        return f"{_bracket(self.spell(base), POSTFIX)}.{selector}"

    def _conditional(self, node: tree.Conditional) -> Text:
        test, then, otherwise = (_bracket(self.spell(part), UNARY) for part in (node.test, node.then, node.otherwise))
        if otherwise == "false":
            return f"{test} && {then}", BINARY
        if then == "true":
            return f"{test} || {otherwise}", BINARY
        return self._narrowed(node.type, (f"{test} ? {then} : {otherwise}", BINARY))

    def _narrowed(self, type: Type, text: Text) -> Text:
        return (f"({self.name(type)}){_bracket(text, UNARY)}", UNARY) if _is_promoted(type) else text

    def _op(self, node: Op) -> Text:
        row, type = OPERATIONS[node.name], node.type
        if not row.c:
            raise MalformedError(f"OpenCL C has no {node.name}")
        if row.wraps and (safe := _without_overflow(node)):
            return self.spell(safe)
        binding = _binding(row.c)
        is_operator = binding != POSTFIX and row.c[0] != "("
        if binding == POSTFIX and "({A})" not in row.c:
            args = [self.whole(arg) for arg in node.args]
        else:
            # An operand after a sign is bracketed too, or `- -x` would read as a decrement.
            limit = POSTFIX if row.c[0] == "-" else UNARY
            args = [_bracket(self._promoted(arg) if is_operator else self.spell(arg), limit) for arg in node.args]
        name = self.name(type) if isinstance(type, Num) or "{T}" in row.c else ""
        text = row.c.format(*args, T=name, mode=node.mode, **_details(node, row.form))
        return self._narrowed(type, (text, binding)) if is_operator else (text, binding)

    def _promoted(self, node: Expr) -> Text:
        if isinstance(node, Const) and _is_promoted(node.type):
            return literal(node.type, node.bits[0])
        return self.spell(node)


def _without_overflow(node: Op) -> Expr | None:
    """A wrapping operation redone in an unsigned type, if C would compute it in a signed one that can overflow."""
    type = node.type
    assert isinstance(type, Num)
    if _is_promoted(type):
        if not (node.name == "mul" and type == Num("u", 16)):
            return None
        wide = UINT
    elif type.kind == "s":
        wide = type.as_kind("u")
    else:
        return None
    retype = "cast" if type.count == 1 else "as"
    args = tuple(Const(wide, arg.bits) if isinstance(arg, Const) else Op(wide, retype, (arg,)) for arg in node.args)
    return Op(type, retype, (Op(wide, node.name, args),))


def _details(node: Op, form: str) -> dict[str, Any]:
    """What the C spellings of some forms need beside their operands."""
    subject = node.args[0].type if form in ("store", "atomic") else node.type
    if form in ("load", "store") and isinstance(subject, Num):
        return {"n": subject.count}
    if form == "to_space" and isinstance(subject, Pointer):
        return {"P": subject.space}
    if form == "atomic" and isinstance(subject, Pointer) and isinstance(subject.pointee, Num):
        scope = "work_group" if subject.space is Space.LOCAL else "device"
        return {"A": f"volatile {subject.space} atomic_{c_name(subject.pointee)} *", "scope": scope}
    return {}


_SPELLERS: dict[type, Callable[[Expressions, Any], Text]] = {
    tree.Const: Expressions._const,
    tree.Zero: Expressions._zero,
    tree.Var: lambda printer, node: (node.name, POSTFIX),
    tree.Slot: Expressions._slot,
    tree.Op: Expressions._op,
    tree.Compose: Expressions._compose,
    tree.Member: Expressions._member,
    tree.Index: lambda printer, node: printer._element(node.base, node.index),
    tree.Swizzle: lambda printer, node: (printer._components(node.base, node.positions), POSTFIX),
    tree.Deref: lambda printer, node: (f"*{_bracket(printer.spell(node.pointer), UNARY)}", UNARY),
    tree.Address: Expressions._address,
    tree.Conditional: Expressions._conditional,
    tree.Call: lambda printer, node: (f"{node.function}({', '.join(map(printer.converted, node.args))})", POSTFIX),
}
