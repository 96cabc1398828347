"""Writes a test as a litmus file, and a kernel as OpenCL C."""

from collections.abc import Iterator, Mapping

from spvfuzz.model.litmus import tree
from spvfuzz.model.litmus.tree import Access, Assign, Barrier, Body, Expr, Fence, If, Kernel, Test, Variable

KERNEL = "litmus"
BUILD_OPTIONS = ("-cl-std=CL3.0",)
_FUNCTIONS = {"load": "load", "store": "store", "exchange": "exchange", "compare": "compare_exchange_strong"}


def _expression(expr: Expr, nested: bool = False, inline: Mapping[str, str] | None = None) -> str:
    if not isinstance(expr, tree.Op):
        return (inline or {}).get(str(expr), str(expr))
    if not expr.args:
        return f"(int){expr.op}(0)"
    text = f" {expr.op} ".join(_expression(arg, True, inline) for arg in expr.args)
    return f"({text})" if nested else text


def _type(variable: Variable, is_atomic: bool, space: str | None = None) -> str:
    space = space or next(iter(variable.spaces), "generic")
    return f"{space} {'atomic_int' if is_atomic else 'int'}".removeprefix("generic ")


def _flags(spaces: tuple[str, ...]) -> str:
    return " | ".join(tree.FENCE_FLAGS[space] for space in spaces) or "0"


class _Printer:
    def __init__(self, variables: Mapping[str, Variable] | None) -> None:
        self._variables = variables  # None for a litmus file, which has labels and needs no casts

    def _pointer(self, name: str, index: Expr, is_atomic: bool) -> str:
        variable = self._variables[name] if self._variables else None
        cast = f"({_type(variable, is_atomic)} *)" if variable and variable.is_atomic != is_atomic else ""
        return cast + name if index == 0 else f"{cast}{name} + {_expression(index, True)}"

    def _access(self, access: Access) -> str:
        pointer, value = self._pointer(access.location, access.index, bool(access.order)), _expression(access.value)
        if not access.order:
            target = f"*{pointer}" if access.index == 0 else f"*({pointer})"
            return target if access.op == "load" else f"{target} = {value}"
        args = [pointer, *[value] * (access.op != "load"), f"memory_order_{access.order}"]
        if access.op == "compare":
            args.insert(1, self._pointer(access.expected, access.expected_index, False))
            args.append(f"memory_order_{access.failure}")
        name = _FUNCTIONS.get(access.op, f"fetch_{access.op}")
        return f"atomic_{name}_explicit({', '.join(args)}, memory_scope_{access.scope})"

    def lines(self, body: Body, indent: str = "  ") -> Iterator[str]:
        for each in body:
            if isinstance(each, Access):
                result = each.result or ("" if self._variables or each.op == "store" else "_unused")
                yield indent + (f"{result} = " if result else "") + f"{self._access(each)};"
            elif isinstance(each, Assign):
                yield f"{indent}{each.register} = {_expression(each.value)};"
            elif isinstance(each, Fence):
                ordering = f"memory_order_{each.order}, memory_scope_{each.scope}"
                yield f"{indent}atomic_work_item_fence({_flags(each.spaces)}, {ordering});"
            elif isinstance(each, Barrier):
                label = f"{each.label}: " if each.label and not self._variables else ""
                yield f"{indent}{label}barrier({_flags(each.spaces)});"
            else:
                yield from self._block(each, indent)

    def _block(self, each: If | tree.While, indent: str) -> Iterator[str]:
        before = () if isinstance(each, If) else each.before
        inline: dict[str, str] = {}
        for access in before:  # the reader made these of a condition, each with a register of its own
            assert isinstance(access, Access) and access.result
            inline[access.result] = self._access(access)
        yield f"{indent}{'if' if isinstance(each, If) else 'while'} ({_expression(each.condition, inline=inline)}) {{"
        yield from self.lines(each.body, indent + "  ")
        if isinstance(each, If) and each.otherwise:
            yield f"{indent}}} else {{"
            yield from self.lines(each.otherwise, indent + "  ")
        yield f"{indent}}}"


def _declared(body: Body) -> list[str]:
    inlined = {
        access.result
        for loop in tree.walk(body)
        if isinstance(loop, tree.While)
        for access in loop.before
        if isinstance(access, Access)
    }
    return [register for register in tree.registers(body) if register not in inlined]


def litmus(test: Test) -> str:
    lines = [f"OPENCL {test.name}", "", "{"]
    for variable in test.variables:
        name, values = variable.name, ", ".join(map(str, variable.initial))
        count = len(variable.initial)
        lines.append(f"  [{name}] = {values};" if count == 1 else f"  int {name}[{count}] = {{{values}}};")
    lines.append("}")
    turns = dict.fromkeys(test.variables, 0)  # threads that disagree on a space take turns
    for number, thread in enumerate(test.threads):
        parameters = []
        for variable in test.variables:
            if variable.name in tree.locations(thread.body):
                space = variable.spaces[turns[variable] % len(variable.spaces)]
                parameters.append(f"{_type(variable, variable.is_atomic, space)}* {variable.name}")
                turns[variable] += 1
        lines += ["", f"P{number}@wg {thread.group}, dev {thread.device} ({', '.join(parameters)}) {{"]
        lines += [f"  int {register} = 0;" for register in _declared(thread.body) if register != "_unused"]
        lines += [*_Printer(None).lines(thread.body), "}"]
    lines.append("")
    lines += [f"locations [{'; '.join(test.shown)};]"] * bool(test.shown)
    lines += [f"filter ({test.filter})"] * bool(test.filter) + [str(test.condition)] * bool(test.condition)
    return "\n".join([*lines, ""])


def opencl_c(kernel: Kernel) -> str:
    parameters = ", ".join(f"{_type(each, each.is_atomic, 'global')} *{each.name}" for each in kernel.buffers)
    lines = [f"kernel void {KERNEL}({parameters}) {{"]
    lines += [f"  {_type(each, each.is_atomic)} {each.name}[{len(each.initial)}];" for each in kernel.shared]
    lines += [f"  int {register} = 0;" for register in _declared(kernel.body)]
    variables = {each.name: each for each in (*kernel.buffers, *kernel.shared)}
    return "\n".join([*lines, *_Printer(variables).lines(kernel.body), "}", ""])
