"""Names what a tree is made of, more finely than features do, so that a campaign can leave out just what fails.

An ingredient is a few words: `mad_sat`, `mad_sat of s64`, `convert s to u, wider`, `ne on div`, `Switch of u8`.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from spvfuzz.kernel import tree
from spvfuzz.kernel.tree import Function, Global, Kernel, Node
from spvfuzz.kernel.types import Array, Num, Pointer, Struct, Type
from spvfuzz.kernel.walk import children

_WIDTHS = ("as wide", "wider", "narrower")
_CONSTANTS = (tree.Const, tree.Zero, tree.Spec)


def _scalar(type: Num) -> str:
    return "bool" if type.kind == "b" else f"odd {type.kind}" if type.is_bit_int else f"{type.kind}{type.bits}"


def _aspects(type: Type) -> tuple[str, ...]:
    """The classes that a type belongs to."""
    if isinstance(type, Num):
        return (_scalar(type), "scalar") if type.count == 1 else (_scalar(type), "vector", f"x{type.count}")
    if isinstance(type, Pointer):
        return f"{type.space} pointer", f"pointer to {_aspects(type.pointee)[-1]}", "pointer"
    if isinstance(type, Struct):
        kind = "union" if type.union else "packed struct" if type.packed else "struct"
        return "aggregate", *(f"{kind} with {_aspects(member)[-1]}" for member in type.members), kind
    if isinstance(type, Array):
        return "aggregate", f"array of {_aspects(type.element)[-1]}", "array"
    return (type.__class__.__name__.lower(),)


@lru_cache(maxsize=1 << 14)
def _named(what: str, type: Type | None, source: Type | None) -> tuple[str, ...]:
    """`source` is the type of the first operand."""
    if type is None:
        return (what,)
    names = [what, *(name for aspect in _aspects(type) for name in (f"{what} of {aspect}", f"any {aspect}"))]
    if source is not None and source != type:
        names += [f"{what} from {aspect}" for aspect in _aspects(source)]
        if isinstance(source, Num) and isinstance(type, Num) and "b" not in (source.kind, type.kind):
            width = _WIDTHS[(type.bits > source.bits) - (type.bits < source.bits)]
            names += [f"{what} {source.kind} to {type.kind}, {width}", f"{what}, {width}"]
    return tuple(names)


Key = tuple[str, Type | None, Type | None]


def _operation(node: tree.Op) -> list[Key]:
    name, args = node.name, node.args
    source = args[0].type if args else None
    keys: list[Key] = [(name, node.type, source)]
    if node.mode:
        keys += [(f"{name} {node.mode}", None, None), (f"mode {node.mode}", node.type, source)]
    for arg in args:
        if type(arg) is tree.Op:
            keys.append((f"{name} on {arg.name}", None, None))
    if args and isinstance(args[-1], _CONSTANTS) and isinstance(args[0], _CONSTANTS):
        keys.append((f"{name} on constants", None, None))
    return keys


def _loop(node: tree.Loop) -> list[Key]:
    shape = "do" if node.test_last else "tested" if node.test else "untested" if node.body.stmts else "endless"
    unrolled = ["Loop control", f"Loop control {node.unroll}"] * (node.unroll is not None)
    return [(name, None, None) for name in ("Loop", f"Loop {shape}", *unrolled)]


def _variable(var: tree.Var) -> list[Key]:
    return [(f"{'volatile' if var.volatile else var.space} variable", var.type, None)]


def _part(node: tree.Member | tree.Index | tree.Swizzle) -> list[Key]:
    return [(type(node).__name__, node.type, node.base.type)]


def _composition(node: tree.Compose) -> list[Key]:
    return [("Constant" if tree.is_constant(node) else "Compose", node.type, node.parts[0].type)]


def _plain(node: Node) -> list[Key]:
    return [(type(node).__name__, getattr(node, "type", None), None)]


_KEYS: dict[type, Callable[[Any], list[Key]]] = {
    tree.Op: _operation,
    tree.Loop: _loop,
    tree.Member: _part,
    tree.Index: _part,
    tree.Swizzle: _part,
    tree.Var: _variable,
    tree.Slot: lambda node: [(f"{node.role} slot", node.type, None)],
    tree.Compose: _composition,
    tree.Assign: lambda node: [(f"Assign {node.copy or type(node.place).__name__}", node.place.type, None)],
    tree.If: lambda node: [(f"If {node.hint or type(node.test).__name__}", None, None)],
    tree.Switch: lambda node: [("Switch", node.selector.type, None)],
    tree.Function: lambda node: [
        (f"{node.hint or 'plain'} function", node.result, None),
        *(("parameter", param.type, None) for param in node.params),
    ],
}


def ingredients(nodes: Iterable[Node], defined: Mapping[str, Function | Global]) -> set[str]:
    """Of these nodes, and of the definitions that they need."""
    keys: set[Key] = set()
    stack, followed = list(nodes), set()
    while stack:
        node = stack.pop()
        kind = type(node)
        keys.update(_KEYS.get(kind, _plain)(node))
        name = node.name if type(node) is tree.Var else node.function if type(node) is tree.Call else ""
        if name in defined and name not in followed:
            followed.add(name)
            stack.append(defined[name])
        if kind is not tree.Var and kind is not tree.Const:
            stack += children(node)
    return set().union(*(_named(*key) for key in keys))


def by_body(kernel: Kernel) -> list[set[str]]:
    defined = {definition.name: definition for definition in kernel.definitions}
    return [ingredients(body.stmts, defined) for body in kernel.bodies]
