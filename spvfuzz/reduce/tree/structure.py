"""Passes over the bodies, statements and expressions of a kernel tree."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from spvfuzz.kernel import tree
from spvfuzz.kernel.tree import Assign, Block, Declare, Expr, Grid, Kernel, Node, Var
from spvfuzz.kernel.types import Num
from spvfuzz.kernel.walk import Path, children, paths, prune, splice, transform, walk, with_inputs_of
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.tree.edits import Edit, applier, has_effect, sliced, substituted


def only_items(kernel: Kernel, items: list[int]) -> Kernel:
    return replace(with_inputs_of(kernel, items), grid=Grid((len(items),), (1,)))


def bodies(problem: Problem[Kernel]) -> None:
    """Keep one of the packed bodies, or else as few as will do."""
    kernel = problem.best
    if len(kernel.bodies) > 1 and not problem.choose(
        kernel.bodies, lambda body: prune(replace(kernel, bodies=(body,)))
    ):
        problem.search([Edit((("bodies", at),)) for at in range(len(kernel.bodies))], applier(kernel))


def dead(problem: Problem[Kernel]) -> None:
    """Delete the statements that no output depends on."""
    problem.attempt(sliced(problem.best))


def styles(problem: Problem[Kernel]) -> None:
    """Print the kernel in the plainest way."""
    kernel = problem.best
    problem.attempt(replace(kernel, target=replace(kernel.target, styles=frozenset())))


def _statements(kernel: Kernel) -> Iterator[tuple[Path, Node]]:
    return ((path, node) for path, node in paths(kernel) if path and path[-1][0] == "stmts")


def is_output(stmt: Node) -> bool:
    return isinstance(stmt, Assign) and isinstance(tree.root(stmt.place), tree.Slot)


def outputs(problem: Problem[Kernel]) -> None:
    """Delete outputs, with all that only they needed."""
    kernel = problem.best
    problem.search([Edit(path) for path, stmt in _statements(kernel) if is_output(stmt)], applier(kernel))


def statements(problem: Problem[Kernel]) -> None:
    """Delete statements, the outer ones first. A declaration goes when its last use does."""
    for depth in count(1):
        kernel = problem.best
        level = [
            (path, stmt) for path, stmt in _statements(kernel) if sum(name == "stmts" for name, _ in path) == depth
        ]
        if not level:
            return
        used = Counter(node.name for node in walk(kernel) if isinstance(node, Var))
        edits = [Edit(path) for path, stmt in level if not isinstance(stmt, Declare) or used[stmt.var.name] == 1]
        problem.search(edits, applier(kernel))


def _without_jumps(block: Block, jumps: tuple[type, ...]) -> tuple[Node, ...]:
    def drop(node: Node) -> Node:
        if isinstance(node, Block):
            return Block(tuple(stmt for stmt in node.stmts if not isinstance(stmt, jumps)))
        return node

    return transform(block, drop).stmts


def insides(stmt: Node) -> list[tuple[Node, ...]]:
    match stmt:
        case Block():
            return [stmt.stmts]
        case tree.If():
            return [block.stmts for block in (stmt.then, stmt.otherwise) if block.stmts]
        case tree.Loop():
            return [(*filter(None, [stmt.start]), *_without_jumps(stmt.body, (tree.Break, tree.Continue)))]
        case tree.Switch():
            return [_without_jumps(arm.body, (tree.Break,)) for arm in stmt.arms if arm.body.stmts]
        case tree.Graph():
            return [tuple(inner for part in stmt.blocks for inner in _without_jumps(part.body, (tree.Goto,)))]
    return []


def lift(kernel: Kernel) -> Iterator[Edit]:
    """Replace a branch, loop or switch by what it holds, or drop an arm."""
    for path, stmt in _statements(kernel):
        yield from (Edit(path, inside) for inside in insides(stmt))
    for path, node in paths(kernel):
        if isinstance(node, tree.Arm):
            yield Edit(path)


def values(node: Node, path: Path = ()) -> Iterator[tuple[Path, Expr]]:
    """The expressions that stand for a value, not for a place or a name, outer ones first."""
    places: set[Path] = set()
    for inner, part in paths(node, path):
        field = inner[-1][0] if inner else ""
        if field in ("place", "var", "params") or (field == "base" and inner[:-1] in places):
            places.add(inner)
        elif isinstance(part, Expr):
            yield inner, part


def _is_plain(value: Expr) -> bool:
    return isinstance(value, tree.Zero) or (isinstance(value, tree.Const) and len(set(value.bits)) == 1)


def zeros(kernel: Kernel) -> Iterator[Edit]:
    """Replace what statements compute by zero."""
    roots = {path for path, node in paths(kernel) if not isinstance(node, Expr)}
    for path, value in values(kernel):
        if path[:-1] in roots and not _is_plain(value):
            yield Edit(path, [tree.Zero(value.type)])


def constants(kernel: Kernel) -> Iterator[Edit]:
    """Replace constant vectors and aggregates by zero."""
    for path, value in values(kernel):
        if isinstance(value, tree.Compose) or (isinstance(value, tree.Const) and value.type.count > 1):
            yield Edit(path, [tree.Zero(value.type)])


def repeats(kernel: Kernel) -> dict[Expr, list[Path]]:
    """Where each expression stands. An idiom such as a rotation repeats one, and survives only if all change alike."""
    found: dict[Expr, list[Path]] = {}
    for path, value in values(kernel):
        found.setdefault(value, []).append(path)
    return found


def operands(kernel: Kernel) -> Iterator[Edit]:
    """Replace an expression by a part of it that has the same type, or by a constant."""
    for value, (path, *alike) in repeats(kernel).items():
        if _is_plain(value):
            continue
        one = tree.const(value.type, 1) if isinstance(value.type, Num) else tree.Zero(value.type)
        yield Edit(path, [one], alike=alike)
        pending = children(value)
        for part in pending:  # grows as it is read
            if isinstance(part, Expr) and part.type == value.type and not _is_plain(part):
                yield Edit(path, [part], alike=alike)
            else:
                pending += children(part)


def variables(problem: Problem[Kernel]) -> None:
    """Put the value of a variable in place of its uses."""
    kernel = problem.best

    def apply(names: list[str]) -> Kernel:
        edited = kernel
        for name in names:
            found = next(
                ((p, s) for p, s in _statements(edited) if isinstance(s, Declare) and s.var.name == name), None
            )
            if found:
                edited = substituted(splice(edited, found[0], ()), {name: found[1].value})  # type: ignore[assignment]
        return edited

    fixed = (node.place for node in walk(kernel) if isinstance(node, Assign | tree.Address))
    taken = {place.name for place in map(tree.root, fixed) if isinstance(place, Var)}
    mentions = Counter(node.name for node in walk(kernel) if isinstance(node, Var))
    declared = (
        stmt
        for _, stmt in _statements(kernel)
        if isinstance(stmt, Declare) and not has_effect(stmt.value)
        if mentions[stmt.var.name] <= 2 or not children(stmt.value)
    )
    problem.search([stmt.var.name for stmt in declared if stmt.var.name not in taken], lambda names: apply(list(names)))


def inline(kernel: Kernel) -> Iterator[Edit]:
    """Replace a call by the function's statements, without its early returns."""
    functions = {item.name: item for item in kernel.definitions if isinstance(item, tree.Function)}
    names = {node.name for node in walk(kernel) if isinstance(node, Var)}
    prefixes = (f"i{n}_" for n in count() if not any(name.startswith(f"i{n}_") for name in names))
    for path, stmt in _statements(kernel):
        if isinstance(stmt, Declare | tree.Do) and isinstance(call := stmt.value, tree.Call):
            function, prefix = functions[call.function], next(prefixes)
            own = [*function.params, *(node.var for node in walk(function.body) if isinstance(node, Declare))]
            renamed = substituted(function, {var.name: replace(var, name=prefix + var.name) for var in own})
            assert isinstance(renamed, tree.Function)
            last = renamed.body.stmts[-1] if renamed.body.stmts else None
            result = last.value if isinstance(last, tree.Return) else None
            start = [Declare(param, value) for param, value in zip(renamed.params, call.args, strict=True)]
            end = [Declare(stmt.var, result)] if isinstance(stmt, Declare) and result else []
            yield Edit(path, [*start, *_without_jumps(renamed.body, (tree.Return,)), *end])
