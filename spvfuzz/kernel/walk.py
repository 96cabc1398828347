"""Generic ways to walk and rebuild a kernel tree."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar, get_args

from msgspec.structs import fields, replace

from spvfuzz.kernel.tree import Assign, Call, Declare, Expr, Function, Global, Kernel, Node, Slot, Var
from spvfuzz.kernel.types import Space, size

N = TypeVar("N", bound=Node)
Path = tuple[tuple[str, int | None], ...]  # at each step a field, and a position if the field is a tuple


def _mentions_node(annotation: Any) -> bool:
    arguments = get_args(annotation)
    if arguments:
        return any(map(_mentions_node, arguments))
    return isinstance(annotation, type) and issubclass(annotation, Node)


@cache
def node_fields(kind: type[Node]) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if _mentions_node(field.type))


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in node_fields(type(node)):
        value = getattr(node, name)
        if type(value) is tuple:
            found += value
        elif value is not None:
            found.append(value)
    return found


def walk(node: Node) -> Iterator[Node]:
    """The node and everything below it, parents first, in program order."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        if node_fields(type(node)):
            stack += reversed(children(node))


def statements(node: Node) -> Iterator[Node]:
    """As `walk`, without the expressions."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, Assign | Declare):
            stack += [child for child in reversed(children(node)) if not isinstance(child, Expr)]


def paths(node: Node, prefix: Path = ()) -> Iterator[tuple[Path, Node]]:
    """As `walk`, with the path to each node."""
    yield prefix, node
    for name in node_fields(type(node)):
        value = getattr(node, name)
        if type(value) is tuple:
            for position, child in enumerate(value):
                yield from paths(child, (*prefix, (name, position)))
        elif value is not None:
            yield from paths(value, (*prefix, (name, None)))


def splice(root: N, path: Path, nodes: Iterable[Node]) -> N:
    """The tree with these nodes in place of the one at `path`: any number in a tuple, otherwise one or none."""
    (name, position), rest = path[0], path[1:]
    old = getattr(root, name)
    new = (splice(old if position is None else old[position], rest, nodes),) if rest else tuple(nodes)
    if position is None:
        return replace(root, **{name: new[0] if new else None})
    return replace(root, **{name: old[:position] + new + old[position + 1 :]})


def transform(node: N, change: Callable[[Any], Any]) -> N:
    """Rebuild the tree from the leaves up, passing every node through `change`.

    `change` returns a node; for a member of a tuple it may also return a tuple of any number of nodes.
    """
    updates: dict[str, Any] = {}
    for name in node_fields(type(node)):
        value = getattr(node, name)
        if type(value) is tuple:
            changed = (transform(child, change) for child in value)
            updates[name] = tuple(new for made in changed for new in (made if isinstance(made, tuple) else (made,)))
        elif value is not None:
            updates[name] = transform(value, change)
    return change(replace(node, **updates) if updates else node)


def usage(kernel: Kernel) -> tuple[list[Slot], list[Function | Global]]:
    """The slots that the bodies mention and the definitions that they need, both in program order."""
    defined = {definition.name: definition for definition in kernel.definitions}
    slots: dict[str, Slot] = {}
    needed: set[str] = set()
    roots: list[Node] = list(kernel.bodies)
    for root in roots:
        for node in walk(root):
            if type(node) is Slot:
                slots[node.name] = node
            elif type(node) is Call or (type(node) is Var and node.space is not Space.REGISTER):
                name = node.function if type(node) is Call else node.name  # type: ignore[union-attr]
                if name in defined and name not in needed:
                    needed.add(name)
                    roots.append(defined[name])
    return list(slots.values()), [definition for definition in kernel.definitions if definition.name in needed]


def prune(kernel: Kernel) -> Kernel:
    """The kernel without the definitions and inputs that its bodies do not use. It prints the same."""
    slots, definitions = usage(kernel)
    inputs = {slot.name: kernel.inputs[slot.name] for slot in slots if slot.name in kernel.inputs}
    return replace(kernel, definitions=tuple(definitions), inputs=inputs)


def with_inputs_of(kernel: Kernel, items: list[int], slots: Iterable[Slot] | None = None) -> Kernel:
    """The kernel whose n-th work-item has the inputs that `items[n]` had, in these slots or in all.

    If that changes the number of work-items, give the result a grid to match.
    """
    inputs = dict(kernel.inputs)
    for slot in usage(kernel)[0] if slots is None else slots:
        if not slot.shared and slot.name in inputs:
            data, width = inputs[slot.name], size(slot.type)
            inputs[slot.name] = b"".join(data[item * width : (item + 1) * width] for item in items)
    return replace(kernel, inputs=inputs)
