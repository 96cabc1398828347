"""Prints a function's statements as blocks, and keeps its registers in SSA form."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from spvfuzz.kernel import tree
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.to_spirv.instructions import operation
from spvfuzz.kernel.to_spirv.values import Values
from spvfuzz.kernel.tree import Block, Expr, MalformedError, Stmt, in_memory, is_constant, root
from spvfuzz.kernel.types import Pointer, Space, holds_pointer, size
from spvfuzz.kernel.walk import statements, walk
from spvfuzz.spirv.module import NO_ID, Id, Inst

_RESULT = "?"  # the register that holds the value of a conditional expression


@dataclass
class Point:
    """The start of a block, with the registers as they were on each edge that leads there."""

    label: Id
    edges: list[tuple[Id, dict[str, Id]]] = field(default_factory=list)
    phis: list[tuple[str, int]] = field(default_factory=list)  # those still to be filled in, by position in the code


class Statements(Values):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.functions: dict[str, Id] = {}
        self.source = NO_ID  # the file that OpLine names, if there are lines
        self.block: Id | None = None  # None where control cannot reach
        self._structured = True
        self._locals: list[Inst] = []
        self._living: list[Id] = []
        self._register_types: dict[str, Id] = {}
        self._breaks: list[Point] = []
        self._continues: list[Point] = []
        self._labels: dict[str, Point] = {}
        self._cycles = 0
        self._line = 0

    def value(self, node: Expr) -> Id:
        return _EXPRESSIONS[type(node)](self, node)

    def function_body(self, params: dict[tree.Var, Id], body: Block) -> None:
        # A goto could leave a construct in a way that the rules of structured control flow forbid.
        self._structured = self.vulkan or (
            "structured" in self.styles and not any(isinstance(stmt, tree.Graph) for stmt in statements(body))
        )
        self._locals = []
        self.registers = {param.name: value for param, value in params.items()}
        self._register_types.update({param.name: self.type(param.type) for param in params})
        self._start(self.out.fresh())
        top = len(self.out.code)
        self._block(body)
        if self.block:
            self.out.effect("OpReturn")
        self.out.code[top:top] = self._locals

    def _point(self, name: str | None = None) -> Point:
        return Point(self.out.fresh(name))

    def _start(self, label: Id) -> None:
        self.out.label(label)
        self.block = label

    def _leave(self, op: str, *args: Any, to: Iterable[Point] = ()) -> None:
        assert self.block
        self.out.effect(op, *args)
        for point in to:
            point.edges.append((self.block, self.registers))
        self.block = None

    def _jump(self, point: Point) -> None:
        if self.block:
            self._leave("OpBranch", point.label, to=[point])

    def _branch(self, test: Id, yes: Point, no: Point) -> None:
        weights = (3, 1) if "branch-weights" in self.styles else ()
        self._leave("OpBranchConditional", test, yes.label, no.label, *weights, to=[yes, no])

    def _enter(self, point: Point, is_merge: bool = False) -> None:
        """Start a block, all of whose edges are known."""
        if not point.edges:
            if is_merge and self._structured:
                self._start(point.label)
                self._leave("OpUnreachable")
            return
        self._start(point.label)
        registers = self.registers = dict(point.edges[0][1])
        changed = {name for _, other in point.edges[1:] for name, _ in registers.items() - other.items()}
        for name in sorted(changed):
            if all(name in other for _, other in point.edges):
                registers[name] = self.out.value("OpPhi", self._register_types[name], *_incoming(point, name))
            else:
                del registers[name]

    def _enter_cycle(self, point: Point, assigned: list[str]) -> None:
        """Start a block that later ones may jump back to. `_close_cycle` completes its phis."""
        self._start(point.label)
        self.registers = dict(point.edges[0][1])
        for name in assigned:
            point.phis.append((name, len(self.out.code)))
            self.registers[name] = self.out.value("OpPhi", self._register_types[name])

    def _close_cycle(self, point: Point) -> None:
        for name, position in point.phis:
            self.out.code[position] = self.out.code[position]._replace(args=tuple(_incoming(point, name)))

    def _assigned(self, node: Stmt) -> list[str]:
        """The registers that are live here and that the statement may change."""
        roots = [root(stmt.place) for stmt in statements(node) if isinstance(stmt, tree.Assign)]
        return list(
            dict.fromkeys(var.name for var in roots if isinstance(var, tree.Var) and var.name in self.registers)
        )

    def _block(self, node: Block) -> None:
        outer, self._living = self._living, []
        known = len(self.registers)
        for stmt in node.stmts:
            if not self.block:
                break
            if self.source:
                self._line += 1
                self.out.effect(*(("OpLine", self.source, self._line, 1) if self._line % 8 else ("OpNoLine",)))
            _STATEMENTS[type(stmt)](self, stmt)
        if self.block:
            for variable in self._living:
                self.out.effect("OpLifetimeStop", variable, 0)
            if "nops" in self.styles:
                self.out.effect("OpNop")
            while len(self.registers) > known:  # the block's own are the last ones added
                self.registers.popitem()
        self._living = outer

    def _declare(self, node: tree.Declare) -> None:
        var = node.var
        if var.space is Space.REGISTER:
            self._register_types[var.name] = self.type(var.type)
            value = self.value(node.value)
            self.registers[var.name] = value
            return
        variable = self.variables[var.name] = self.out.fresh(var.name)
        if "debug-info" in self.styles:
            self.out.note("OpName", variable, var.name)
        # An initialiser takes effect once a call, so it cannot stand for a declaration that is reached again.
        initialised = "initialisers" in self.styles and not self._cycles and is_constant(node.value)
        args = ("Function", self.value(node.value)) if initialised else ("Function",)
        self._locals.append(Inst("OpVariable", self.type(Pointer(var.type, Space.PRIVATE)), variable, args))
        if not initialised:
            if "lifetimes" in self.styles:
                self.out.effect("OpLifetimeStart", variable, 0)
                self._living.append(variable)
            self.store(var, self.value(node.value))

    def _assign(self, node: tree.Assign) -> None:
        sides = (node.place, node.value)
        if not (node.copy and all(in_memory(side) and not isinstance(root(side), tree.Slot) for side in sides)):
            self.store(node.place, self.value(node.value))
            return
        target, source = map(self.reference, sides)
        access = self.access(node.place.type, target, source)
        if node.copy == "sized" and not self.vulkan and not holds_pointer(node.place.type):
            length = self.length(size(node.place.type))
            self.out.effect("OpCopyMemorySized", target.pointer, source.pointer, length, *access)
        else:
            self.out.effect("OpCopyMemory", target.pointer, source.pointer, *access)

    def _choose(self, test: Expr, hint: str, then: Callable[[], None], otherwise: Callable[[], None] | None) -> None:
        condition = self.value(test)
        yes, merge = self._point(), self._point()
        no = self._point() if otherwise else merge
        if self._structured:
            self.out.effect("OpSelectionMerge", merge.label, hint or "None")
        self._branch(condition, yes, no)
        for point, side in ((yes, then), (no, otherwise)):
            if side:
                self._enter(point)
                side()
                self._jump(merge)
        self._enter(merge, is_merge=True)

    def _if(self, node: tree.If) -> None:
        otherwise = (lambda: self._block(node.otherwise)) if node.otherwise.stmts else None
        self._choose(node.test, node.hint, lambda: self._block(node.then), otherwise)

    def _conditional(self, node: tree.Conditional) -> Id:
        def side(expr: Expr) -> None:
            value = self.value(expr)
            self.registers[_RESULT] = value
            self._register_types[_RESULT] = self.type(node.type)

        self._choose(node.test, "", lambda: side(node.then), lambda: side(node.otherwise))
        return self.registers.pop(_RESULT)

    def _loop(self, node: tree.Loop) -> None:
        if node.start:
            self._declare(node.start)
        header, body, latch, merge = self._point("loop"), self._point(), self._point(), self._point()
        assigned = self._assigned(node)
        self._jump(header)
        self._enter_cycle(header, assigned)
        at_header = dict(self.registers)
        self._loop_head(node, body, latch, merge)
        self._enter(body)
        self._cycles += 1
        self._breaks.append(merge)
        self._continues.append(latch)
        self._block(node.body)
        self._continues.pop()
        self._breaks.pop()
        self._cycles -= 1
        self._jump(latch)
        self._enter(latch)
        if self.block:
            if node.step:
                self._assign(node.step)
            if node.test and node.test_last:
                self._branch(self.value(node.test), header, merge)
        elif self._structured:  # a continue target needs its back edge even if nothing reaches it
            self._start(latch.label)
            self.registers = at_header
        self._jump(header)
        self._close_cycle(header)
        self._enter(merge, is_merge=True)

    def _loop_head(self, node: tree.Loop, body: Point, latch: Point, merge: Point) -> None:
        test = None if node.test_last else node.test
        condition = None
        if test and "tests-in-headers" in self.styles and not any(type(n) is tree.Conditional for n in walk(test)):
            condition = self.value(test)
        if self._structured:
            self.out.effect("OpLoopMerge", merge.label, latch.label, *self._loop_control(node.unroll))
        if test and not condition:
            check = self._point()
            self._jump(check)
            self._enter(check)
            condition = self.value(test)
        if condition:
            self._branch(condition, body, merge)
        else:
            self._jump(body)

    def _loop_control(self, unroll: int | None) -> tuple[Any, ...]:
        if unroll is None:
            return ("None",)
        if unroll > 1 and self.target.spirv >= (1, 4):
            return ("PartialCount", unroll)
        return ("DontUnroll" if unroll == 1 else "Unroll",)

    def _switch(self, node: tree.Switch) -> None:
        selector = self.value(node.selector)
        merge = self._point()
        arms = [(arm, self._point()) for arm in node.arms]
        default = next((point for arm, point in arms if not arm.values), merge)
        cases = [operand for arm, point in arms for value in arm.values for operand in (value, point.label)]
        if self._structured:
            self.out.effect("OpSelectionMerge", merge.label, "None")
        targets = [point for _, point in arms] + [merge] * (default is merge)
        self._leave("OpSwitch", selector, default.label, *cases, to=targets)
        self._breaks.append(merge)
        for arm, point in arms:
            self._jump(point)
            self._enter(point)
            self._block(arm.body)
        self._breaks.pop()
        self._jump(merge)
        self._enter(merge, is_merge=True)

    def _graph(self, node: tree.Graph) -> None:
        assigned = self._assigned(node)
        points = [self._point(block.label) for block in node.blocks]
        self._labels.update({block.label: point for block, point in zip(node.blocks, points, strict=True)})
        skipped = []
        self._cycles += 1
        for block, point in zip(node.blocks, points, strict=True):
            self._jump(point)
            if point.edges:
                self._enter_cycle(point, assigned)
                self._block(block.body)
            else:
                skipped.append(point)
        self._cycles -= 1
        if any(point.edges for point in skipped):  # it would stand before its dominator
            raise MalformedError("a labelled block is reached only from later ones")
        for point in points:
            self._close_cycle(point)

    def _return(self, node: tree.Return) -> None:
        self._leave(*(("OpReturnValue", self.value(node.value)) if node.value else ("OpReturn",)))

    def _call(self, node: tree.Call) -> Id:
        args = [self.value(arg) for arg in node.args]
        return self.emit("OpFunctionCall", node.type, self.functions[node.function], *args)


def _incoming(point: Point, name: str) -> list[Id]:
    return [operand for block, registers in point.edges for operand in (registers[name], block)]


_EXPRESSIONS: dict[type, Callable[[Statements, Any], Id]] = {
    tree.Const: Statements.constant,
    tree.Zero: lambda printer, node: printer.null(node.type),
    tree.Spec: Statements.spec,
    tree.Var: Statements.variable,
    tree.Slot: Statements.load,
    tree.Op: operation,
    tree.Compose: Statements.compose,
    tree.Member: Statements.member,
    tree.Index: Statements.index,
    tree.Swizzle: Statements.swizzle,
    tree.Deref: Statements.load,
    tree.Address: lambda printer, node: printer.reference(node.place).pointer,
    tree.Conditional: Statements._conditional,
    tree.Call: Statements._call,
}
_STATEMENTS: dict[type, Callable[[Statements, Any], object]] = {
    tree.Block: Statements._block,
    tree.Declare: Statements._declare,
    tree.Assign: Statements._assign,
    tree.Do: lambda printer, node: printer.value(node.value),
    tree.If: Statements._if,
    tree.Loop: Statements._loop,
    tree.Switch: Statements._switch,
    tree.Graph: Statements._graph,
    tree.Goto: lambda printer, node: printer._jump(printer._labels[node.label]),
    tree.Break: lambda printer, node: printer._jump(printer._breaks[-1]),
    tree.Continue: lambda printer, node: printer._jump(printer._continues[-1]),
    tree.Return: Statements._return,
    tree.Unreachable: lambda printer, node: printer._leave("OpUnreachable"),
}
