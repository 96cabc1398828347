"""Prints statements, functions and the whole program."""

from collections.abc import Callable, Iterable
from typing import Any

from spvfuzz.kernel import tree
from spvfuzz.kernel.layout import ENTRY_POINT, ITEM, Argument, Layout
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.to_c.expressions import Expressions
from spvfuzz.kernel.tree import Block, Function, Global, Stmt
from spvfuzz.kernel.types import Num, Space, Struct
from spvfuzz.kernel.walk import statements

_INLINING = {"": "", "Inline": "__attribute__((always_inline)) ", "DontInline": "__attribute__((noinline)) "}
_COMPOUND = {f"{{0}} {symbol} {{1}}": symbol for symbol in ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")}


def print_c(layout: Layout) -> str:
    return _Printer(layout).program()


def _indent(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


class _Printer(Expressions):
    def program(self) -> str:
        definitions = [
            self._function(definition) if isinstance(definition, Function) else [self._global(definition)]
            for definition in self.layout.definitions
            if isinstance(definition, Function) or definition.var.space is not Space.LOCAL
        ]
        kernel = self._kernel()
        structs = [self._struct(struct) for struct in self.structs]
        floats = {type.bits for type in self.numbers if type.kind == "f"}
        pragmas = [f"#pragma OPENCL EXTENSION cl_khr_fp{bits} : enable" for bits in (16, 64) if bits in floats]
        if floats:
            pragmas.append("#pragma OPENCL FP_CONTRACT OFF")
        return "\n\n".join("\n".join(lines) for lines in (pragmas, *structs, *definitions, kernel) if lines) + "\n"

    def _struct(self, struct: Struct) -> list[str]:
        keyword = ("union" if struct.union else "struct") + " __attribute__((packed))" * struct.packed
        members = (f"{self.declarator(member, f'm{position}')};" for position, member in enumerate(struct.members))
        return [f"typedef {keyword} {{", *_indent(members), f"}} {struct.name};"]

    def _global(self, definition: Global) -> str:
        var = definition.var
        declared = self.declarator(var.type, var.name, f"{var.space} ")
        return f"{declared} = {self.initialiser(definition.value)};" if definition.value else f"{declared};"

    def _function(self, function: Function) -> list[str]:
        params = ", ".join(self.declarator(param.type, param.name) for param in function.params) or "void"
        head = self.declarator(function.result, f"{function.name}({params})")
        if "builtin-like-names" in self.layout.kernel.target.styles:  # so that the name is mangled as a built-in's is
            head = f"__attribute__((overloadable)) {head}"
        return self._braced(_INLINING[function.hint] + head, function.body)

    def _parameter(self, argument: Argument) -> str:
        if argument.role == "value":
            return self.declarator(argument.element, argument.name)
        styles = self.layout.kernel.target.styles
        constant = "const " * (argument.role == "in" and self.const_inputs)
        restrict = "restrict " * (argument.is_unaliased and "restrict" in styles)
        return constant + self.declarator(argument.type, restrict + argument.name)

    def _kernel(self) -> list[str]:
        kernel = self.layout.kernel
        body = [
            self._global(d) for d in self.layout.definitions if isinstance(d, Global) and d.var.space is Space.LOCAL
        ]
        body += self._lines(tree.Declare(ITEM, self.layout.item_number()))
        for block in kernel.bodies:
            body += self._lines(block) if len(kernel.bodies) > 1 else self._inside(block)
        head = f"kernel void {ENTRY_POINT}("
        params = [self._parameter(argument) for argument in self.layout.arguments]
        separator = ", " if sum(map(len, params)) < 80 else ",\n" + " " * len(head)
        lines = [f"{head}{separator.join(params)}) {{", *_indent(body), "}"]
        if "required-size" in kernel.target.styles:
            lines.insert(0, f"__attribute__((reqd_work_group_size{(*kernel.grid.local_size, 1, 1)[:3]}))")
        return lines

    def _lines(self, stmt: Stmt) -> list[str]:
        return _STATEMENTS[type(stmt)](self, stmt)

    def _inside(self, block: Block) -> list[str]:
        return [line for stmt in block.stmts for line in self._lines(stmt)]

    def _braced(self, head: str, block: Block, tail: str = "") -> list[str]:
        return [f"{head} {{".lstrip(), *_indent(self._inside(block)), f"}}{tail}"]

    def _declaration(self, node: tree.Declare) -> str:
        var = node.var
        return f"{self.declarator(var.type, var.name, 'volatile ' * var.volatile)} = {self.initialiser(node.value)}"

    def _assignment(self, node: tree.Assign) -> str:
        place, value = self.whole(node.place), node.value
        if isinstance(value, tree.Op) and value.args[:1] == (node.place,) and isinstance(value.type, Num):
            row = OPERATIONS[value.name]
            if row.c in _COMPOUND and not (row.wraps and (value.type.kind == "s" or value.type.bits == 16)):
                # A scalar beside a vector may not be of a wider type than its components.
                spell = self.whole if value.type.count > 1 else self.converted
                return f"{place} {_COMPOUND[row.c]}= {spell(value.args[1])}"
        return f"{place} = {self.converted(value)}"

    def _if(self, node: tree.If) -> list[str]:
        lines = self._braced(f"if ({self.whole(node.test)})", node.then)
        return lines[:-1] + self._braced("} else", node.otherwise) if node.otherwise.stmts else lines

    def _loop(self, node: tree.Loop) -> list[str]:
        start = self._declaration(node.start) if node.start else ""
        test = self.whole(node.test) if node.test else ""
        step = self._assignment(node.step) if node.step else ""
        pragma = [] if node.unroll is None else [f"#pragma unroll {node.unroll or ''}".rstrip()]
        if node.test_last and test:
            tail = f" while ({step}, {test});" if step else f" while ({test});"
            return [f"{start};"] * bool(start) + pragma + self._braced("do", node.body, tail)
        head = f"while ({test})" if test and not start and not step else f"for ({start}; {test}; {step})"
        return pragma + self._braced(head.replace("; ;", ";;").replace("; )", ";)"), node.body)

    def _switch(self, node: tree.Switch) -> list[str]:
        type = node.selector.type
        assert isinstance(type, Num)
        lines = [f"switch ({self.whole(node.selector)}) {{"]
        for arm in node.arms:
            labels = " ".join(f"case {self.converted(tree.Const(type, (bits,)))}:" for bits in arm.values)
            lines += self._braced(labels or "default:", arm.body)
        return [*lines, "}"]

    def _graph(self, node: tree.Graph) -> list[str]:
        wanted = {stmt.label for stmt in statements(node) if isinstance(stmt, tree.Goto)}
        heads = [f"{block.label}:" if block.label in wanted else "" for block in node.blocks]
        return [line for head, block in zip(heads, node.blocks, strict=True) for line in self._braced(head, block.body)]


_STATEMENTS: dict[type, Callable[[_Printer, Any], list[str]]] = {
    tree.Block: lambda printer, node: printer._braced("", node),
    tree.Declare: lambda printer, node: [f"{printer._declaration(node)};"],
    tree.Assign: lambda printer, node: [f"{printer._assignment(node)};"],
    tree.Do: lambda printer, node: [f"{printer.whole(node.value)};"],
    tree.If: _Printer._if,
    tree.Loop: _Printer._loop,
    tree.Switch: _Printer._switch,
    tree.Graph: _Printer._graph,
    tree.Goto: lambda printer, node: [f"goto {node.label};"],
    tree.Break: lambda printer, node: ["break;"],
    tree.Continue: lambda printer, node: ["continue;"],
    tree.Return: lambda printer, node: [f"return {printer.converted(node.value)};" if node.value else "return;"],
    tree.Unreachable: lambda printer, node: ["__builtin_unreachable();"],
}
