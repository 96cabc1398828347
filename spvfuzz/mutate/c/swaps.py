"""Changing mutators: another operator, built-in, type, operand or constant, or an expression from another case."""

from collections.abc import Iterable, Iterator
from functools import cache

from tree_sitter import Node

from spvfuzz.cases.case import Language
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.operations.row import Signature
from spvfuzz.kernel.types import Num, c_name
from spvfuzz.mutate.c import opaque
from spvfuzz.mutate.c.calls import has_effects, results
from spvfuzz.mutate.c.page import NUMBERS, Page, ancestors, field
from spvfuzz.spirv import opencl_c

_BITWISE, _ARITHMETIC = ("&", "|", "^"), ("+", "-", "*")
_FAMILIES = (
    _ARITHMETIC,
    _BITWISE,
    ("/", "%"),
    ("<<", ">>"),
    ("&&", "||"),
    ("<", "<=", ">", ">=", "==", "!="),
    ("++", "--"),
)
_EVERYWHERE = {*opencl_c.FUNCTIONS, *opencl_c.RELATIONS, *opencl_c.SIGN_TESTS} - {"ctz"}  # since OpenCL C 1.2


def _is_data(node: Node) -> bool:
    """A change to an index mostly ends in a race."""
    return not any(inner.parent and inner == inner.parent.child_by_field_name("index") for inner in ancestors(node))


def _data(values: Iterable[tuple[Node, Num]]) -> Iterator[tuple[Node, Num]]:
    return ((node, type) for node, type in values if _is_data(node))


@cache
def _built_ins() -> dict[str, list[str]]:
    """For each built-in function, the others that have every overload of it, and are no less exact."""
    overloads: dict[str, set[Signature]] = {}
    inexact = set()
    for row in OPERATIONS.values():
        name = row.c.partition("(")[0]
        if name in _EVERYWHERE and row.signatures and "c" in row.dialects:
            overloads.setdefault(name, set()).update(row.signatures())
            inexact |= set() if row.exact else {name}
    return {
        name: [
            other
            for other, more in overloads.items()
            if other != name and more >= own and (name in inexact or other not in inexact)
        ]
        for name, own in overloads.items()
    }


def _operators(page: Page, node: Node, old: str) -> list[str]:
    suffix = "=" * (node.type == "assignment_expression")
    old = old.removesuffix(suffix)
    family = next((family for family in _FAMILIES if old in family), ())
    types = [type for part in node.named_children if (type := page.type_of(part))]
    whole = len(types) == 2 and all(type.is_int for type in types)
    if old in _BITWISE or (whole and family and old in (*_ARITHMETIC, "/", "%")):
        family = (*_BITWISE, *_ARITHMETIC)
    elif old == "/":
        family = _ARITHMETIC
    return [new + suffix for new in family if new != old]


def swap_opcode(page: Page) -> str | None:
    """Use another operator of the same kind, or another built-in function with the same overloads."""
    for node in filter(
        _is_data, page.code(*(f"{kind}_expression" for kind in ("binary", "assignment", "update", "call")))
    ):
        old = field(node, "function" if node.type == "call_expression" else "operator")
        name = page.of(old)
        if others := _built_ins().get(name) if node.type == "call_expression" else _operators(page, node, name):
            new = page.dice.pick(others)
            if node.type != "binary_expression":
                return page.apply(page.instead(old, new))
            left, right = page.of(field(node, "left")), page.of(field(node, "right"))
            return page.apply(page.instead(node, f"(({left}) {new} ({right}))"))
    return None


def swap_type(page: Page) -> str | None:
    """Take an integer through a type of another width or sign, and back. Objects keep their types, for aliasing."""
    for node, type in _data(page.values()):
        if type.is_int and node.type != "number_literal":
            narrower = (
                one for one in NUMBERS.values() if one.is_int and one.count == type.count and one.bits <= type.bits
            )
            other = page.dice.pick([one for one in narrower if one != type])
            saturated = "_sat" * (other.bits == type.bits or page.dice.chance(0.3))
            there = f"convert_{c_name(other)}{saturated}({page.of(node)})"
            return page.apply(page.instead(node, opaque.convert(there, other, type)))
    return None


def swap_operand(page: Page) -> str | None:
    """Read another variable of the same type, or exchange the operands of an operator or the arms of a `?:`."""
    if page.dice.chance(0.6):
        for node, type in _data(page.values()):
            if others := [name for name, one in page.variables(node).items() if one == type and name != page.of(node)]:
                return page.apply(page.instead(node, f"({page.dice.pick(others)})"))
    for node in filter(_is_data, page.code("binary_expression", "conditional_expression")):
        one, other = node.named_children[-2:]
        commutes = node.type == "binary_expression" and page.of(field(node, "operator")) in (
            *_BITWISE,
            "+",
            "*",
            "==",
            "!=",
        )
        if not commutes and page.of(one) != page.of(other):
            return page.apply(page.instead(one, f"({page.of(other)})"), page.instead(other, f"({page.of(one)})"))
    return None


def swap_constant(page: Page) -> str | None:
    """Put a boundary value in place of a literal or of another expression, or a neighbour in place of a literal."""
    for node, type in _data(page.values()):
        if node.type == "number_literal" and type.is_int and page.dice.chance(0.5):
            return page.apply(page.instead(node, f"({page.of(node)} {page.dice.pick('+-')} 1)"))
        if not has_effects(page, node):
            return page.apply(page.instead(node, opaque.sample(page, type)))
    return None


def _leaves(donor: Page, node: Node) -> list[tuple[Node, Num]] | None:
    """The parts of an expression that read variables or memory. None if it needs anything else of its file."""
    if node.type == "identifier" or node.type in ("subscript_expression", "field_expression"):
        if type := donor.type_of(node):
            return [(node, type)]
        if node.type != "field_expression":
            return None
    parts = node.named_children
    if node.type == "call_expression":
        portable = donor.of(parts[0]) in _EVERYWHERE or donor.type_of(node)
        parts = parts[1:] if portable else parts
    if node.type in ("type_identifier", "pointer_expression", "abstract_pointer_declarator", "macro_type_specifier"):
        return None
    found = [_leaves(donor, part) for part in parts]
    return None if None in found else [leaf for leaves in found for leaf in leaves or ()]


def _needs(words: Iterable[str]) -> set[str]:
    """The optional types that these words name."""
    return {name for word in words for name in ("half", "double", "_BitInt") if name in word}


def splice(page: Page) -> str | None:
    """Compute a value by an expression taken from another case, which is fed with this case's variables."""
    other = page.donor() if page.donor else None
    if other is None or other.language is not Language.OPENCL_C:
        return None
    donor, has = Page(other, page.dice), _needs(page.tokens) - (set() if "cl_khr_fp16" in page.tokens else {"half"})
    for value, given in results(donor):
        leaves = _leaves(donor, value)
        types = [c_name(type) for type in (given, *(type for _, type in leaves or ()))]
        if not leaves or has_effects(donor, value) or not _needs([*donor.words(value), *types]) <= has:
            continue
        for node, wanted in _data(page.values()):
            known = page.variables(node) or {page.of(node): wanted}
            if not has_effects(page, node):
                chosen = {donor.of(leaf): page.dice.pick(list(known)) for leaf, _ in leaves}
                names = [chosen[donor.of(leaf)] for leaf, _ in leaves]
                changes = [
                    donor.instead(leaf, opaque.convert(name, known[name], type))
                    for (leaf, type), name in zip(leaves, names, strict=True)
                ]
                grafted = f"({c_name(given)})({donor.of(value, changes)})"
                return page.apply(page.instead(node, opaque.convert(grafted, given, wanted)))
    return None
