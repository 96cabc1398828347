"""Tests that an edited tree still keeps the rules in `tree`, so that its printings are valid and mean the same."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from spvfuzz.kernel import tree
from spvfuzz.kernel.layout import ITEM
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.operations.row import Signature
from spvfuzz.kernel.tree import Dialect, Expr, Kernel, MalformedError, Slot, Var, in_memory, is_constant, root
from spvfuzz.kernel.types import BOOL, VOID, Array, Num, Pointer, Space, Struct, Type, parts
from spvfuzz.kernel.walk import children, usage

_READ_ONLY = ("in", "value", "constant")


class _Scope(NamedTuple):
    dialect: Dialect
    functions: dict[str, tree.Function]
    variables: dict[str, Var]
    names: set[str]  # all that the function has declared
    result: Type
    in_kernel: bool
    exits: frozenset[tree.Stmt] = frozenset()


def _require(holds: object, rule: str) -> None:
    if not holds:
        raise MalformedError(rule)


def check(kernel: Kernel) -> None:
    """Raises MalformedError."""
    outer = _Scope(kernel.target.dialect, {}, {}, set(), VOID, in_kernel=False)
    slots, definitions = usage(kernel)
    _require(any(slot.role in ("out", "approx") for slot in slots), "the kernel has no output")
    for definition in definitions:
        if isinstance(definition, tree.Function):
            _function(definition, outer)
            outer.functions[definition.name] = definition
            continue
        value = definition.value
        _require((value is None) == (definition.var.space is Space.LOCAL), "only local variables have no value")
        if value:
            _typed(value, definition.var.type, outer)
            fixed = isinstance(value, tree.Address) and not isinstance(value.place, tree.Index | tree.Deref)
            _require(fixed or is_constant(value), "the value of a global is not constant")
        outer.variables[definition.name] = definition.var
    scope = outer._replace(variables={**outer.variables, ITEM.name: ITEM}, in_kernel=True)
    for body in kernel.bodies:
        _block(body, scope)


def _function(function: tree.Function, outer: _Scope) -> None:
    visible = {name: var for name, var in outer.variables.items() if var.space is not Space.LOCAL}
    scope = outer._replace(variables=visible, names=set(), result=function.result)
    for param in function.params:
        _require(param.space is Space.REGISTER, "a parameter is a register")
        _introduce(param, scope)
    _block(function.body, scope)
    last = function.body.stmts[-1:]
    _require(function.result == VOID or (last and isinstance(last[0], tree.Return)), "a function lacks its return")


def _introduce(var: Var, scope: _Scope) -> None:
    _require(var.name not in scope.names and var.name not in scope.variables, f"{var.name} is declared twice")
    scope.names.add(var.name)
    scope.variables[var.name] = var


def _block(block: tree.Block, scope: _Scope, *exits: tree.Stmt) -> None:
    inner = scope._replace(variables=dict(scope.variables), exits=scope.exits.union(exits))
    for stmt in block.stmts:
        _STATEMENTS[type(stmt)](stmt, inner)


def _declare(node: tree.Declare, scope: _Scope) -> None:
    _require(node.value.type == node.var.type, "a value has the wrong type")
    _expression(node.value, scope, may_have_effect=True)
    _introduce(node.var, scope)


def _assign(node: tree.Assign, scope: _Scope) -> None:
    start = root(node.place)
    if isinstance(start, tree.Deref):
        assert isinstance(start.pointer.type, Pointer)
        _require(start.pointer.type.space is not Space.CONSTANT, "constant memory is written")
    elif isinstance(start, Slot):
        _require(start.role not in _READ_ONLY, "an input is written")
        _require(not (isinstance(node.place.type, Num) and node.place.type.count == 3), "an output has padding")
    else:
        _require(isinstance(start, Var) and start.space is not Space.CONSTANT, "what is assigned is not a place")
        logical = scope.dialect is Dialect.VULKAN and isinstance(start.type, Pointer)
        _require(not logical, "Vulkan cannot assign a pointer")
    if isinstance(node.place, tree.Swizzle):
        positions = node.place.positions
        _require(len(set(positions)) == len(positions) and not node.place.second, "a component is assigned twice")
    _expression(node.place, scope)
    _typed(node.value, node.place.type, scope)


def _if(node: tree.If, scope: _Scope) -> None:
    _typed(node.test, BOOL, scope)
    _block(node.then, scope)
    _block(node.otherwise, scope)


def _loop(node: tree.Loop, scope: _Scope) -> None:
    scope = scope._replace(variables=dict(scope.variables))
    if node.start:
        _declare(node.start, scope)
    if node.test:
        _typed(node.test, BOOL, scope)
    if node.step:
        _assign(node.step, scope)
    _block(node.body, scope, tree.Break(), tree.Continue())


def _switch(node: tree.Switch, scope: _Scope) -> None:
    _require(_is_integer(node.selector), "a selector is not an integer")
    _expression(node.selector, scope)
    cases = [value for arm in node.arms for value in arm.values or (None,)]
    _require(len(set(cases)) == len(cases), "a case stands twice")
    for arm in node.arms:
        _block(arm.body, scope, tree.Break())


def _graph(node: tree.Graph, scope: _Scope) -> None:
    _require(scope.dialect is not Dialect.VULKAN, "Vulkan has no goto")
    for block in node.blocks:
        _block(block.body, scope, *(tree.Goto(other.label) for other in node.blocks))


def _jump(node: tree.Stmt, scope: _Scope) -> None:
    _require(node in scope.exits, "a jump has no target")


def _return(node: tree.Return, scope: _Scope) -> None:
    if node.value:
        _typed(node.value, scope.result, scope)
    else:
        _require(scope.result == VOID, "a return lacks its value")


def _typed(node: Expr, type: Type, scope: _Scope) -> None:
    _require(node.type == type, "a value has the wrong type")
    _expression(node, scope)


def _is_integer(node: Expr) -> bool:
    return isinstance(node.type, Num) and node.type.is_int and node.type.count == 1


def _expression(node: Expr, scope: _Scope, may_have_effect: bool = False) -> None:
    has_effect = isinstance(node, tree.Call) or (isinstance(node, tree.Op) and OPERATIONS[node.name].effect)
    _require(may_have_effect or not has_effect, "an effect stands inside an expression")
    for child in children(node):
        assert isinstance(child, Expr)
        _expression(child, scope)
    if not _IS_SOUND[type(node)](node, scope):
        raise MalformedError(f"a {type(node).__name__} does not fit its operands or its scope")


@cache
def _signatures(name: str) -> frozenset[Signature] | None:
    listed = OPERATIONS[name].signatures
    return frozenset(listed()) if listed else None


def _op(node: tree.Op, scope: _Scope) -> bool:
    form, operands = OPERATIONS[node.name].form, tuple(arg.type for arg in node.args)
    if form == "query":
        return all(isinstance(arg, tree.Const) and arg.bits[0] < 3 for arg in node.args)
    if form == "array_length":
        return isinstance(node.args[0], Slot)
    if node.name.startswith("select") and not isinstance(node.type, Num):
        return operands == (BOOL, node.type, node.type)
    allowed = _signatures(node.name)
    return allowed is None or Signature(node.type, operands) in allowed


def _compose(node: tree.Compose, scope: _Scope) -> bool:
    type, given = node.type, tuple(part.type for part in node.parts)
    if isinstance(type, Num):
        return len(given) > 1 and tuple(scalar for part in given for scalar in parts(part) or (part,)) == parts(type)
    return given == (parts(type)[:1] if isinstance(type, Struct) and type.union else parts(type))


def _member(node: tree.Member, scope: _Scope) -> bool:
    outer = node.base.type
    if isinstance(outer, Struct) and outer.union and node.position and not in_memory(node):
        return False
    return parts(outer)[node.position : node.position + 1] == (node.type,)


def _index(node: tree.Index, scope: _Scope) -> bool:
    indexable = in_memory(node) if isinstance(node.base.type, Array) else scope.dialect is not Dialect.OPENCL_C
    return indexable and _is_integer(node.index) and parts(node.base.type)[:1] == (node.type,)


def _swizzle(node: tree.Swizzle, scope: _Scope) -> bool:
    components = parts(node.base.type) + (parts(node.second.type) if node.second else ())
    if max(node.positions) >= len(components) or (node.second and scope.dialect is Dialect.OPENCL_C):
        return False
    return tuple(components[at] for at in node.positions) == parts(node.type)


def _address(node: tree.Address, scope: _Scope) -> bool:
    start = root(node.place)
    if isinstance(start, tree.Deref):
        return (
            in_memory(node.place)
            and isinstance(p := start.pointer.type, Pointer)
            and node.type == Pointer(node.place.type, p.space)
        )
    space = start.space if isinstance(start, Var | Slot) else Space.GLOBAL
    return in_memory(node.place) and node.type == Pointer(node.place.type, space)


def _zero(node: tree.Zero, scope: _Scope) -> bool:
    return node.type != VOID and not (scope.dialect is Dialect.VULKAN and isinstance(node.type, Pointer))


def _call(node: tree.Call, scope: _Scope) -> bool:
    function = scope.functions.get(node.function)
    if function is None or function.result != node.type:
        return False
    return [arg.type for arg in node.args] == [param.type for param in function.params]


_IS_SOUND: dict[type, Callable[[Any, _Scope], bool]] = {
    tree.Const: lambda node, scope: len(node.bits) == node.type.count and not max(node.bits) >> node.type.bits,
    tree.Zero: _zero,
    tree.Spec: lambda node, scope: scope.dialect is not Dialect.OPENCL_C,
    tree.Var: lambda node, scope: scope.variables.get(node.name) == node,
    tree.Slot: lambda node, scope: scope.in_kernel,
    tree.Op: _op,
    tree.Compose: _compose,
    tree.Member: _member,
    tree.Index: _index,
    tree.Swizzle: _swizzle,
    tree.Deref: lambda node, scope: isinstance(node.pointer.type, Pointer) and node.pointer.type.pointee == node.type,
    tree.Address: _address,
    tree.Conditional: lambda node, scope: node.test.type == BOOL and node.then.type == node.otherwise.type == node.type,
    tree.Call: _call,
}
_STATEMENTS: dict[type, Callable[[Any, _Scope], None]] = {
    tree.Block: _block,
    tree.Declare: _declare,
    tree.Assign: _assign,
    tree.Do: lambda node, scope: _expression(node.value, scope, may_have_effect=True),
    tree.If: _if,
    tree.Loop: _loop,
    tree.Switch: _switch,
    tree.Graph: _graph,
    tree.Goto: _jump,
    tree.Break: _jump,
    tree.Continue: _jump,
    tree.Return: _return,
    tree.Unreachable: lambda node, scope: None,
}
