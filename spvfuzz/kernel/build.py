"""Short ways to write common nodes, with their types worked out."""

from spvfuzz.kernel.tree import Address, Block, Deref, Expr, If, Member, Op, Stmt, const
from spvfuzz.kernel.types import Num, Pointer, Space, parts

_RELATIONS = ("eq", "ne", "lt", "le", "gt", "ge")
_COMPARISONS = frozenset(form.format(name) for name in _RELATIONS for form in ("{}", "f{}", "f{}.unordered"))


def number_type(value: Expr) -> Num:
    assert isinstance(value.type, Num)
    return value.type


def op(name: str, first: Expr, *others: Expr | float) -> Op:
    """An operation on operands of one type. Plain numbers become constants of that type."""
    type = number_type(first)
    args = (first, *(other if isinstance(other, Expr) else const(type, other) for other in others))
    return Op(type.mask if name in _COMPARISONS else type, name, args)


def select(test: Expr, then: Expr, otherwise: Expr | float) -> Op:
    type = number_type(then)
    return Op(type, "select", (test, then, otherwise if isinstance(otherwise, Expr) else const(type, otherwise)))


def flag(test: Expr, type: Num, true: float = 1) -> Op:
    """A truth value as a number."""
    return select(test, const(type, true), 0)


def member(base: Expr, position: int) -> Member:
    return Member(parts(base.type)[position], base, position)


def deref(pointer: Expr) -> Deref:
    assert isinstance(pointer.type, Pointer)
    return Deref(pointer.type.pointee, pointer)


def address(place: Expr, space: Space) -> Address:
    return Address(Pointer(place.type, space), place)


def when(test: Expr, *stmts: Stmt) -> If:
    return If(test, Block(stmts))
