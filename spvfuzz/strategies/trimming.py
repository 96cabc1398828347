"""Takes out of a generated case the parts that a keeper lets go. A part that is gone makes no further draws."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from spvfuzz.cases.case import Case
from spvfuzz.generate.cases import Generated, realise
from spvfuzz.generate.choices import Seeded
from spvfuzz.generate.litmus import is_defined
from spvfuzz.generate.samples import Samples
from spvfuzz.kernel import tree
from spvfuzz.kernel.tree import Block, Declare, Dialect, Expr, Kernel, Node, Slot, Var
from spvfuzz.kernel.types import Num, size
from spvfuzz.kernel.walk import children, node_fields, prune, transform, walk
from spvfuzz.model.litmus import tree as litmus_tree
from spvfuzz.reduce.findings import step_limit
from spvfuzz.reduce.litmus import tidy
from spvfuzz.reduce.tree.edits import sliced
from spvfuzz.reduce.tree.structure import insides, only_items
from spvfuzz.reference.options import Options
from spvfuzz.strategies.keeping import Keeper

_NO_VALUES = ("place", "var", "params")


def _plain(value: Expr) -> Expr:
    return tree.const(value.type, 1) if isinstance(value.type, Num) else tree.Zero(value.type)


class _Trimmer:
    def __init__(self, kernel: Kernel, keeper: Keeper) -> None:
        self._keeps, self._part = keeper.keeps, keeper.part
        self._items, self._tame = kernel.grid.items, kernel.target.dialect is Dialect.VULKAN
        self._numbers = count()
        self.in_body = True
        self.inputs = dict(kernel.inputs)
        self.emptied: set[str] = set()  # the variables of dropped declarations

    def inside(self, node: Node) -> Node:
        if isinstance(node, Block):
            return Block(self._part(lambda: self._statements(node.stmts)))
        changes: dict[str, object] = {}
        for name in node_fields(type(node)):
            if name not in _NO_VALUES and (held := getattr(node, name)) is not None:
                changes[name] = tuple(map(self._child, held)) if type(held) is tuple else self._child(held)
        return replace(node, **changes)

    def _child(self, node: Node) -> Node:
        if isinstance(node, tree.Const | tree.Zero):
            return node
        return self._part(lambda: self._value(node)) if isinstance(node, Expr) else self.inside(node)

    def _value(self, value: Expr) -> Node:
        if not self._keeps():
            return _plain(value)
        type = value.type
        readable = self.in_body and isinstance(type, Num) and type.kind != "b" and not type.is_bit_int
        if readable and not isinstance(value, Slot) and not self._keeps():
            assert isinstance(type, Num)
            return self._input(type)
        trimmed = self.inside(value)
        operands = [child for child in children(trimmed) if isinstance(child, Expr) and child.type == type]
        return next(iter([operand for operand in operands if not self._keeps()]), trimmed)

    def _input(self, type: Num) -> Slot:
        slot = Slot(type, f"given{next(self._numbers)}", "in")
        samples = Samples(Seeded(slot.name), self._items, self._tame)
        self.inputs[slot.name] = samples.column(type.scalar, size(type) * 8 // type.bits).tobytes()
        return slot

    def _statements(self, stmts: Sequence[tree.Stmt]) -> tuple[tree.Stmt, ...]:
        if not stmts:
            return ()
        if not self._keeps():
            return tuple(rest for stmt in stmts for rest in self._remains(stmt))
        if len(stmts) > 1:
            half = len(stmts) // 2
            first = self._part(lambda: self._statements(stmts[:half]))
            return first + self._part(lambda: self._statements(stmts[half:]))
        trimmed = self.inside(stmts[0])
        lifts = not isinstance(trimmed, Declare | tree.Assign) and insides(stmts[0]) and not self._keeps()
        return tuple(inner for each in insides(trimmed) for inner in each) if lifts else (trimmed,)  # type: ignore[misc,return-value]

    def _remains(self, stmt: tree.Stmt) -> list[tree.Stmt]:
        """What the statements that stay may need of one that goes."""
        if isinstance(stmt, Declare):
            self.emptied.add(stmt.var.name)
            return [Declare(stmt.var, _plain(stmt.value))]
        return [tree.Return(_plain(stmt.value))] if isinstance(stmt, tree.Return) and stmt.value else []


def _without_unused(kernel: Kernel, names: set[str]) -> Kernel:
    mentions = Counter(node.name for node in walk(kernel) if isinstance(node, Var))
    unused = {name for name in names if mentions[name] == 1}
    return prune(transform(kernel, lambda node: () if isinstance(node, Declare) and node.var.name in unused else node))


def _work_items(total: int, keeper: Keeper) -> list[int]:
    """Each bit of a work-item's number may be fixed. There are as many draws whichever is."""
    items = list(range(total))
    for bit in range((total - 1).bit_length()):
        for wanted in [wanted for wanted in (0, 1) if not keeper.keeps()][:1]:
            items = [item for item in items if item >> bit & 1 == wanted] or items
    return items


def trimmed_kernel(generated: Generated, keeper: Keeper) -> Case | None:
    """None if what is left is malformed or undefined."""
    kernel = generated.kernel
    trimmer = _Trimmer(kernel, keeper)
    keeps_dead_code, keeps_styles = keeper.keeps(), keeper.keeps()
    bodies = tuple(map(trimmer.inside, kernel.bodies))
    trimmer.in_body = False
    functions = {each.name: trimmer.inside(each) for each in kernel.definitions if isinstance(each, tree.Function)}
    items = _work_items(kernel.grid.items, keeper)
    if not keeper.dropped:
        return generated.case
    definitions = tuple(functions.get(each.name, each) for each in kernel.definitions)
    target = kernel.target if keeps_styles else replace(kernel.target, styles=frozenset())
    kernel = replace(kernel, target=target, definitions=definitions, bodies=bodies, inputs=trimmer.inputs)
    kernel = _without_unused(kernel, trimmer.emptied) if keeps_dead_code else sliced(kernel)
    kernel = only_items(kernel, items) if len(items) < kernel.grid.items else kernel
    made = realise(kernel, origin="", options=Options(max_steps=step_limit([generated.outcome])))
    return made.case if made else None


def trimmed_test(test: litmus_tree.Test, keeper: Keeper) -> litmus_tree.Test | None:
    """None if what is left has a race, or nothing to ask."""
    for place in reversed(range(len(test.statements()))):
        if not keeper.keeps():
            test = litmus_tree.replaced(test, place, ())
    if not keeper.dropped:
        return test
    busy = [at for at, thread in enumerate(test.threads) if thread.body]
    test = tidy(
        dataclasses.replace(test, threads=tuple(test.threads[at] for at in busy)),
        {old: new for new, old in enumerate(busy)},
    )
    return test if test.condition and is_defined(test) else None
