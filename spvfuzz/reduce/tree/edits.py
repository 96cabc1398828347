"""Edits of a kernel tree as data, and the slice that clears up after them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from spvfuzz.kernel import tree
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.tree import Assign, Block, Declare, Kernel, Node, Var
from spvfuzz.kernel.walk import Path, children, prune, splice, statements, transform, walk
from spvfuzz.reduce.problem import Problem, Weight
from spvfuzz.reduce.weights import neighbours

_LEAVES = (tree.Const, tree.Zero, tree.Slot, Var, Block)


class Edit(NamedTuple):
    path: Path
    nodes: Sequence[Node] = ()
    inputs: Mapping[str, bytes] = {}  # for the slots that it brings in
    alike: Sequence[Path] = ()  # further places that get the same nodes


def weigh(kernel: Kernel) -> Weight:
    nodes = list(walk(kernel))
    work = sum(not isinstance(node, _LEAVES) for node in nodes)
    inputs = sum(isinstance(node, tree.Slot | Var) for node in nodes)
    detail = sum(sum(map(bool, node.bits)) + 1 for node in nodes if isinstance(node, tree.Const))
    styles = len(kernel.target.styles)
    return Weight((work, len(nodes), inputs, kernel.grid.items, detail, styles), len(nodes), hash(repr(kernel)))


def parts(kernel: Kernel) -> Iterable[Hashable]:
    labels = [(type(node), *(getattr(node, name, None) for name in ("name", "bits", "type"))) for node in walk(kernel)]
    return [*neighbours([*labels, None, None]), kernel.target.styles, kernel.grid, *kernel.inputs.items()]


def has_effect(value: Node) -> bool:
    return isinstance(value, tree.Call) or (isinstance(value, tree.Op) and bool(OPERATIONS[value.name].effect))


def _matters(stmt: Node, read: set[str]) -> bool:
    if isinstance(stmt, Declare):
        return stmt.var.name in read or has_effect(stmt.value)
    if isinstance(stmt, Assign):
        target = tree.root(stmt.place)
        return not isinstance(target, Var) or target.name in read
    return isinstance(stmt, tree.Do | tree.Return)


def _is_idle(stmt: Node, read: set[str]) -> bool:
    """Whether nothing in a statement matters, and control leaves it only at its end."""
    leaving = {
        tree.Loop: (tree.Goto,),
        tree.Switch: (tree.Goto, tree.Continue),
        tree.Graph: (tree.Break, tree.Continue),
    }
    jumps = leaving.get(type(stmt), (tree.Goto, tree.Break, tree.Continue))
    return not any(isinstance(inner, jumps) or _matters(inner, read) for inner in statements(stmt))


def _names_read(root: Node) -> set[str]:
    """The target of an assignment is not read, but its indices are."""
    found, pending = set(), [root]
    while pending:
        node = pending.pop()
        if isinstance(node, Var):
            found.add(node.name)
        elif isinstance(node, Declare):
            pending.append(node.value)
        elif isinstance(node, Assign) and isinstance(tree.root(node.place), Var):
            place = node.place
            pending.append(node.value)
            while isinstance(place, tree.Member | tree.Index | tree.Swizzle):
                pending += [place.index] if isinstance(place, tree.Index) else []
                place = place.base
        else:
            pending += children(node)
    return found


def _kept(node: Node, read: set[str]) -> Node:
    if isinstance(node, Block):
        return Block(tuple(_kept(stmt, read) for stmt in node.stmts if not _is_idle(stmt, read)))  # type: ignore[misc]
    changes: dict[str, object] = {}
    for name in ("then", "otherwise", "body", "arms", "blocks", "bodies", "definitions"):
        if (part := getattr(node, name, None)) is not None:
            changes[name] = tuple(_kept(each, read) for each in part) if type(part) is tuple else _kept(part, read)
    return replace(node, **changes) if changes else node


def sliced(kernel: Kernel) -> Kernel:
    """The kernel without the statements that no output depends on."""
    read: set[str] = set()
    while True:
        kept = _kept(kernel, read)
        assert isinstance(kept, Kernel)
        kept = prune(replace(kept, bodies=tuple(body for body in kept.bodies if body.stmts)))
        if (now := _names_read(kept)) <= read:
            return kept
        read |= now


def applier(kernel: Kernel) -> Callable[[Sequence[Edit]], Kernel]:
    """Dead code that is there already may be the very fault, and then no edit takes a slice."""
    tidy = sliced if sliced(kernel) == kernel else prune

    def apply(edits: Sequence[Edit]) -> Kernel:
        first = {path: edit._replace(path=path) for edit in reversed(edits) for path in (edit.path, *edit.alike)}
        outer = [edit for path, edit in first.items() if not any(path[:depth] in first for depth in range(len(path)))]
        edited = replace(kernel, inputs={**kernel.inputs, **{k: v for edit in outer for k, v in edit.inputs.items()}})
        for edit in sorted(outer, key=lambda edit: edit.path, reverse=True):  # so that the positions left stay right
            edited = splice(edited, edit.path, edit.nodes)
        return tidy(edited)

    return apply


def editing(make: Callable[[Kernel], Iterator[Edit]], *, singly: bool = False) -> Callable[[Problem[Kernel]], None]:
    """The pass that tries the edits of a function."""

    def run(problem: Problem[Kernel]) -> None:
        problem.search(list(make(problem.best)), applier(problem.best), singly=singly)

    run.__doc__ = make.__doc__
    return run


def substituted(root: Node, values: Mapping[str, Node]) -> Node:
    """The node with these in place of the variables so named."""
    return transform(root, lambda node: values.get(node.name, node) if isinstance(node, Var) else node)
