"""Productions for control flow. Every cycle has a counter that nothing else may assign, so every kernel ends."""

from spvfuzz.generate.computing import assign
from spvfuzz.generate.context import Context, Scope
from spvfuzz.generate.expressions import condition, constant, expression, index, leaf
from spvfuzz.generate.functions import leave
from spvfuzz.generate.guards import below
from spvfuzz.generate.productions import Write, block, in_kernel, production, statements
from spvfuzz.kernel.build import op, when
from spvfuzz.kernel.operations.conversions import convert
from spvfuzz.kernel.operations.row import Range
from spvfuzz.kernel.tree import (
    Arm,
    Assign,
    Block,
    Break,
    Const,
    Continue,
    Declare,
    Do,
    Expr,
    Goto,
    Graph,
    If,
    Labelled,
    Loop,
    Op,
    Stmt,
    Switch,
    Unreachable,
    Var,
    const,
)
from spvfuzz.kernel.types import BOOL, INT, UINT, Num, Space

_DEEPEST = 3
_MOST_ROUNDS = 4


def _shallow(scope: Scope) -> bool:
    return scope.depth < _DEEPEST


def _few_loops(scope: Scope) -> bool:
    return _shallow(scope) and scope.loops < 2


def _some(most: int) -> Write:
    """The inside of a branch or loop. It starts with an assignment, which makes phis and carries its effect out."""

    def write(context: Context) -> None:
        assign(context)
        if context.budget > 0:
            statements(context, context.choices.below(most))
        if (context.scope.exits or context.scope.result) and context.choices.chance(0.2):
            jump(context)

    return write


@production(6, "if", fits=_shallow)
def branch(context: Context) -> None:
    choices = context.choices
    test = constant(context, BOOL) if context.maybe("constant-branches", 0.4) else condition(context)
    then = block(context, _some(3))
    otherwise = block(context, _some(2)) if choices.chance(0.5) else Block()
    context.add(If(test, then, otherwise, choices.pick(("", "", "", "", "Flatten", "DontFlatten"))))


@production(5, fits=lambda scope: scope.exits or scope.result)
def jump(context: Context) -> None:
    scope, choices = context.scope, context.choices
    if scope.result and (not scope.exits or choices.chance(0.3)):
        context.add(If(condition(context), block(context, leave)))
    else:
        context.add(when(condition(context), choices.pick(scope.exits)))


def counted(context: Context, rounds: Expr, write: Write, uniform: bool = False) -> None:
    """Add a loop, in one of several shapes, that makes about this many rounds."""
    choices, scope = context.choices, context.scope
    type = choices.pick((UINT, INT, choices.pick([t for t in context.menu.scalars if t.is_int and not t.is_bit_int])))
    counter = Var(type, context.name("i"), Space.PRIVATE if context.maybe("memory-variables", 0.3) else Space.REGISTER)
    context.fixed.add(counter.name)
    limit = const(type, rounds.bits[0]) if isinstance(rounds, Const) else context.hidden(convert(rounds, type))
    suffix = ".nsw" if type.kind == "s" and "no-wrap" in context.features else ""
    shape = choices.pick(("up", "up", "down", "stride", "while", "do", "endless"))
    first, stride = (choices.below(3), choices.between(2, 3)) if shape == "stride" else (0, 1)
    start = Declare(counter, limit if shape == "down" else const(type, first))
    step = Assign(counter, op(("sub" if shape == "down" else "add") + suffix, counter, stride))
    test: Expr = op("gt", counter, 0) if shape == "down" else op(choices.pick(("lt", "ne")), counter, limit)
    if shape in ("stride", "do"):
        test = op(choices.pick(("lt", "le")), counter, op("mul", limit, stride) if stride > 1 else limit)
    # A jump that only some work-items take must not skip a barrier.
    exits: tuple[Stmt, ...] = () if uniform else tuple(stmt for stmt in scope.exits if isinstance(stmt, Goto))
    exits += (Break(), Continue()) if "jumps" in context.features and not uniform else ()
    changes = {
        "loops": scope.loops + 1,
        "exits": exits,
        "uniform": uniform,
        "result": None if uniform else scope.result,
    }
    scope.variables.append(counter)
    body = block(context, write, **changes)
    scope.variables.remove(counter)
    unroll = choices.pick((0, 1, 2, 4)) if context.maybe("loop-pragmas", 0.7) else None
    if shape == "while":
        context.add(start, Loop(None, test, None, Block((step, *body.stmts)), unroll=unroll))
    elif shape == "endless":
        context.add(Loop(start, None, step, Block((when(op("negate", test), Break()), *body.stmts)), unroll=unroll))
    else:
        context.add(Loop(start, test, step, body, shape == "do", unroll))


@production(5, "loops", fits=_few_loops)
def loop(context: Context) -> None:
    most = _MOST_ROUNDS - 2 * context.scope.loops
    fixed = const(UINT, context.choices.between(1, most))
    counted(context, fixed if context.choices.chance(0.4) else index(context, most), _some(3))


def _never(context: Context, stmt: Stmt) -> None:
    context.add(when(op("lt", context.input(INT, Range(0, INT.most)), 0), stmt))


@production(1, "dead-loops", fits=in_kernel)
def dead_loop(context: Context) -> None:
    _never(context, Loop(None, None, None, Block()))


@production(2, "imports", fits=in_kernel)
def dead_import(context: Context) -> None:
    _never(context, Do(Op(UINT, "elsewhere", (leaf(context, UINT),))))


@production(4, "switch", fits=_shallow)
def switch(context: Context) -> None:
    choices = context.choices
    selector, values, exhaustive = _selector(context)
    groups: list[tuple[int, ...]] = []
    while values:
        groups.append(tuple(values.pop() for _ in range(min(len(values), choices.pick((1, 1, 2))))))
    if not exhaustive and choices.chance(0.7):
        groups.insert(len(groups) - choices.below(len(groups) + 1), ())
    exits = tuple(stmt for stmt in context.scope.exits if not isinstance(stmt, Break))
    arms = []
    for group in groups:
        body = block(context, _some(1), exits=exits + (Break(),) * ("jumps" in context.features))
        falls = group is not groups[-1] and context.maybe("fall-through", 0.3)
        arms.append(Arm(group, body if falls else Block((*body.stmts, Break()))))
    if exhaustive and "unreachable" in context.features:
        arms.append(Arm((), Block((Unreachable(),))))
    context.budget -= 1
    context.add(Switch(selector, tuple(arms)))


def _selector(context: Context) -> tuple[Expr, list[int], bool]:
    """A value, cases that it takes on, and whether it takes no other."""
    choices, type = context.choices, context.choices.pick((UINT, INT))
    if context.maybe("wide-switch"):
        type = choices.pick([found for found in context.menu.scalars if found.is_int and not found.is_bit_int])
    if context.scope.in_kernel and choices.chance(0.5):
        values = list(dict.fromkeys(context.samples.constant(type).bits[0] for _ in range(choices.between(2, 4))))
        # Neighbours that differ in the top bit only show a selector that was cut short.
        near = [value ^ 1 << type.bits - 1 for value in values[:1]]
        return context.slot(type, "in", context.samples.among(type, values + near)), values, False
    bound = choices.pick((4, 2, 3, 5))
    values = choices.sample(range(bound), choices.between(2, 4))
    unsigned = Num("u", type.bits)
    subject = (
        constant(context, unsigned) if context.maybe("constant-branches", 0.3) else expression(context, unsigned, 1)
    )
    return convert(below(subject, bound), type), values, len(values) == bound


@production(4, "goto", fits=_few_loops)
def graph(context: Context) -> None:
    choices, scope = context.choices, context.scope
    labels = [context.name("label") for _ in range(choices.between(3, 4))]
    fuel = context.hidden(const(UINT, 0))
    # OpenCL C need not allow a loop with two entries, so there only the first block is jumped back to.
    tangled = "irreducible" in context.features
    blocks = []
    for number, label in enumerate(labels):
        ahead = tuple(Goto(later) for later in labels[number + 1 :])
        body = block(context, _some(2), exits=scope.exits + ahead, loops=scope.loops + 1)
        ending: list[Stmt] = []
        with context.changed(stmts=ending):
            if number == 0:
                context.add(when(condition(context), choices.pick(ahead[1:])))
            elif choices.chance(0.9 if tangled and not ahead else 0.3):
                back = Goto(labels[choices.between(1, number)] if tangled else labels[0])
                again = op("both", op("lt", fuel, 2), op("ne", op("and", leaf(context, UINT), 3), 0))
                context.add(when(again, Assign(fuel, op("add", fuel, 1)), back))
        blocks.append(Labelled(label, Block((*body.stmts, *ending))))
    context.budget -= 1
    context.add(Graph(tuple(blocks)))
