"""Productions for functions and calls."""

from spvfuzz.generate.aggregates import struct_type
from spvfuzz.generate.context import Context, Scope
from spvfuzz.generate.expressions import constant, expression
from spvfuzz.generate.outputs import observe_last_values
from spvfuzz.generate.places import needs_memory
from spvfuzz.generate.productions import production, statements
from spvfuzz.kernel.build import address, op
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.tree import Address, Block, Call, Conditional, Do, Expr, Function, Return, Var, const
from spvfuzz.kernel.types import UINT, VOID, Num, Pointer, Space, Type, holds_pointer
from spvfuzz.spirv import opencl_c

_BUILT_IN_PREFIXES = tuple(map("".join, opencl_c.FAMILIES.items()))


def _value_type(context: Context) -> Type:
    if context.maybe("structs", 0.3):
        struct = struct_type(context)
        if not (holds_pointer(struct) or needs_memory(struct)):
            return struct
    return context.choices.pick(context.storable)


def _parameter_type(context: Context) -> Type:
    """What a parameter points to holds no pointer, so a function cannot hand out the address of its own variable."""
    type = _value_type(context)
    if not context.maybe("pointer-parameters", 0.4):
        return type
    spaces = [Space.PRIVATE] * 3 + [Space.GENERIC] * 2 * ("generic-pointers" in context.features)
    if not context.vulkan:
        spaces += [Space.CONSTANT] * ("constant-tables" in context.features)
        spaces += [Space.GLOBAL] * (isinstance(type, Num) and not context.scope.calls)
    return Pointer(type, context.choices.pick(spaces))


def leave(context: Context) -> None:
    """Return, with a result that depends on the digest."""
    type, digest = context.scope.result, context.scope.digest
    assert type
    value: Expr | None = None
    if digest and type != VOID:
        value = expression(context, type, 1)
        if isinstance(type, Num) and type.is_int and type.count == 1:
            value = op("xor", value, convert(digest, type))
        else:
            value = Conditional(type, op("eq", op("and", digest, 1), 0), value, expression(context, type, 0))
    context.add(Return(value))


def _define(context: Context) -> Function:
    choices, caller = context.choices, context.scope
    types = [UINT, *(_parameter_type(context) for _ in range(choices.pick((1, 2, 1, 2, 0))))]
    params = [Var(type, context.name("p" if isinstance(type, Pointer) else "x")) for type in choices.sample(types, 3)]
    writes = any(isinstance(type, Pointer) and type.space is Space.PRIVATE for type in types)
    result = VOID if writes and choices.chance(0.3) else UINT if choices.chance(0.4) else _value_type(context)
    # Vulkan lets a compiler assume that a parameter does not point to a variable that the function can name.
    shared = [var for var in caller.everywhere if isinstance(var, Var) and var.space is not Space.PRIVATE]
    scope = context.scope = Scope(False, variables=list(params), everywhere=list(shared), calls=caller.calls + 1)
    scope.loops = min(caller.loops, 1)
    with context.changed(stmts=scope.prologue):
        scope.digest = context.hidden(const(UINT, 0))
    context.unread.update(param.name for param in params)
    with context.changed(result=result if "early-return" in context.features else None):
        statements(context, choices.between(2, 4))
    observe_last_values(context, scope.variables + scope.everywhere[len(shared) :])
    scope.result = result
    leave(context)
    context.scope = caller
    name = context.name(choices.pick(_BUILT_IN_PREFIXES) + "f" if "builtin-like-names" in context.features else "f")
    body = Block((*scope.prologue, *scope.stmts))
    hint = choices.pick(("DontInline", "Inline")) if context.maybe("inline-hints") else ""
    function = Function(name, result, tuple(params), body, hint)  # type: ignore[arg-type]
    context.definitions.append(function)
    return function


def _argument(context: Context, type: Type) -> Expr:
    if isinstance(type, Pointer) and context.vulkan:  # whole variables only, and no two the same
        return address(context.declare(expression(context, type.pointee, 1), Space.PRIVATE), Space.PRIVATE)
    if isinstance(type, Num) and context.choices.chance(0.15):
        return constant(context, type)
    return expression(context, type, 1)


@production(5, "calls", fits=lambda scope: scope.calls < 2 and scope.loops < 2)
def call(context: Context) -> None:
    known = context.functions if context.scope.in_kernel else []
    function = context.choices.pick(known) if known and context.choices.chance(0.6) else _define(context)
    if function not in known:
        known.append(function)
    args = tuple(_argument(context, param.type) for param in function.params)
    value = Call(function.result, function.name, args)
    if function.result == VOID:
        context.add(Do(value))
    else:
        context.declare(value)
    context.unread.update(arg.place.name for arg in args if isinstance(arg, Address) and isinstance(arg.place, Var))
