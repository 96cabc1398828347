"""Finds a place of a wanted type: a variable, or something inside it or behind it."""

from collections.abc import Callable, Iterator
from enum import Enum, auto

from spvfuzz.generate.context import Context
from spvfuzz.kernel.build import deref, member
from spvfuzz.kernel.tree import Expr, Index, Slot, Var, in_memory
from spvfuzz.kernel.types import Array, Num, Pointer, Space, Struct, Type, by_type, parts

Indexer = Callable[[Context, int], Expr]  # makes an index below a bound
_WRITABLE = (Space.REGISTER, Space.PRIVATE, Space.STATIC, Space.GENERIC)  # a generic pointer that is kept is private


class Use(Enum):
    READ = auto()
    WRITE = auto()
    ADDRESS = auto()


@by_type
def reachable(type: Type, use: Use) -> tuple[Type, ...]:
    """The types of all that can be reached from a place of this type, itself first."""
    inner = parts(type)
    if isinstance(type, Pointer):
        inner = (type.pointee,) if use is Use.READ or (use is Use.WRITE and type.space in _WRITABLE) else ()
    elif isinstance(type, Num):
        # In C a component has no address, and one of a mask is not a truth value that could be assigned.
        inner = () if use is Use.ADDRESS or (use is Use.WRITE and type.kind == "b") else inner
    elif isinstance(type, Struct) and use is Use.ADDRESS and (type.packed or type.union):
        inner = ()  # such a pointer would be misaligned, or break the aliasing rules
    return tuple(dict.fromkeys((type, *(found for part in inner for found in reachable(part, use)))))


@by_type
def _reaches(type: Type, wanted: Type, use: Use) -> bool:
    return wanted in reachable(type, use)


def roots(context: Context, use: Use) -> list[Var | Slot]:
    scope = context.scope
    visible: list[Var | Slot] = [] if scope.inputs_only else [*scope.variables, *scope.everywhere]
    if use is Use.WRITE:
        return [
            root for root in visible if type(root) is Var and root.space in _WRITABLE and root.name not in context.fixed
        ]
    return [root for root in visible if root.name in context.anchors] if use is Use.ADDRESS else visible


def find(context: Context, wanted: Type, use: Use, indexer: Indexer) -> Expr | None:
    """What has not been read yet goes first, so that little is computed in vain."""
    candidates = [root for root in roots(context, use) if _reaches(root.type, wanted, use)]
    if not candidates:
        return None
    fresh = [root for root in candidates if root.name in context.unread] if use is Use.READ else None
    root = context.choices.pick(fresh or candidates)
    if use is Use.READ and root.type == wanted:
        context.unread.discard(root.name)
    elif use is Use.ADDRESS:
        context.pointed_at.add(root.name)
    return descend(context, root, wanted, use, indexer)


def descend(context: Context, place: Expr, wanted: Type, use: Use, indexer: Indexer) -> Expr:
    choices = context.choices
    while (type := place.type) != wanted:
        if isinstance(type, Pointer):
            place = deref(place)
        elif isinstance(type, Array) and in_memory(place) and choices.chance(0.5):
            place = Index(type.element, place, indexer(context, type.count))
        elif isinstance(type, Num) and context.maybe("dynamic-components", 0.3):
            place = Index(type.scalar, place, indexer(context, type.count))
        else:
            place = member(
                place, choices.pick([n for n, part in enumerate(parts(type)) if _reaches(part, wanted, use)])
            )
    return place


def leaves(place: Expr) -> Iterator[Expr]:
    """The scalars and vectors that make up a place, or that it points to."""
    type = place.type
    if isinstance(type, Num):
        yield place
    elif isinstance(type, Pointer):
        yield from leaves(deref(place))
    else:
        for position in range(1 if isinstance(type, Struct) and type.union else len(parts(type))):
            yield from leaves(member(place, position))


@by_type
def needs_memory(type: Type) -> bool:
    """A union's other members are reached only through a pointer."""
    return (isinstance(type, Struct) and type.union) or any(map(needs_memory, parts(type)))
