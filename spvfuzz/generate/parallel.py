"""Productions in which work-items cooperate, and there is still one right answer."""

from math import prod

from spvfuzz.generate.computing import assign, declare
from spvfuzz.generate.context import Context, Scope
from spvfuzz.generate.control import counted
from spvfuzz.generate.expressions import bounded, condition, expression, index
from spvfuzz.generate.guards import below
from spvfuzz.generate.outputs import observe
from spvfuzz.generate.productions import block, in_kernel, production, statements
from spvfuzz.kernel.build import address, deref, member, op, when
from spvfuzz.kernel.layout import ITEM, linear_id
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.operations.row import LETTERS, Range
from spvfuzz.kernel.tree import Assign, Block, Declare, Do, Expr, If, Index, Loop, Op, Slot, Var, const
from spvfuzz.kernel.types import BOOL, FLOAT, INT, UINT, VOID, Array, Num, Pointer, Space, Type, parts, size
from spvfuzz.spirv.opencl_c import GROUP_FORMS, WORK_ITEM_QUERIES

_COMMUTATIVE = ("add", "sub", "min", "max", "and", "or", "xor")
_ORDERS = {
    "atomic_load": ("relaxed", "acquire", "seq_cst"),
    "atomic_store": ("relaxed", "release", "seq_cst"),
}
_ANY_ORDER = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")
# With what a reduction's result and one's own operand give a known answer.
_BOUNDS = {"min": "le", "max": "ge", "and": "or", "all": "or", "or": "and", "any": "and"}
_WHOLE_NUMBERS = Range(
    -8, 8, (0,), 1
)  # their sums are the same in any order, and they have no zero to choose a sign for


def _together(scope: Scope) -> bool:
    return scope.uniform


def _names(context: Context, *features: str) -> list[str]:
    letter = LETTERS[context.target.dialect]
    wanted = context.features.intersection(features)
    return [row.name for row in OPERATIONS.values() if row.feature in wanted and letter in row.dialects]


def _barrier(memory: str) -> Do:
    return Do(Op(VOID, "barrier", (), memory))


def _local_id(context: Context) -> Expr:
    return context.hidden(linear_id("get_local_id", context.grid.local_size))


def _local(context: Context, type: Type) -> Var | Slot | None:
    if size(type) > context.local_memory:
        return None
    context.local_memory -= size(type) + 128  # room for any padding
    of_scalars = isinstance(type, Array) and not parts(type.element)
    if of_scalars and context.maybe("local-arguments"):
        return context.slot(type, "local", None, shared=True)
    return context.define(type, Space.LOCAL, None)


def _uniform(context: Context, bound: int) -> Expr:
    """A number below the bound that is the same throughout a work-group."""
    value: Expr = context.input(UINT, Range(0, bound - 1), shared=True)
    if context.choices.chance(0.5):
        value = below(op("add", value, Op(UINT, "get_group_id", (const(UINT, 0),))), bound)
    return value


@production(2, "work-item-functions")
def query(context: Context) -> None:
    name = context.choices.pick(_names(context, "work-item-functions", "linear-ids"))
    axis = () if WORK_ITEM_QUERIES[name].beyond is None else (const(UINT, context.choices.below(3)),)
    declare(context, Op(UINT, name, axis))


@production(5, "barriers", fits=_together)
def exchange(context: Context) -> None:
    """Each work-item writes a cell of its own and reads another's. The second barrier lets this stand in a loop."""
    choices, grid = context.choices, context.grid
    type = choices.pick([found for found in context.storable if size(found) <= 16])
    count = prod(grid.local_size)
    cells: Expr | None = _local(context, Array(type, count)) if choices.chance(0.75) else None
    if cells:
        memory, own = "LOCAL", _local_id(context)
        other = below(op("add", own, choices.between(1, count - 1)), count)
    else:
        type = choices.pick((UINT, INT))
        cells = context.slot(Array(type, grid.items), "out", None, shared=True)
        memory, own, other = "GLOBAL", ITEM, op("xor", ITEM, 1)  # the first side of a work-group is even
    mine: Expr = Index(type, cells, own)
    if context.maybe("pointers"):
        pointer: Expr = address(mine, Space(memory.lower()))
        if context.maybe("generic-pointers"):
            pointer = Op(Pointer(type, Space.GENERIC), "to_generic", (pointer,))
        mine = deref(context.hidden(pointer))
    context.add(Assign(mine, expression(context, type, 1)), _barrier(memory))
    value = declare(context, Index(type, cells, other))
    context.add(_barrier(memory))
    if choices.chance(0.4):  # a load that is put off, or done again, now sees something else
        context.add(Assign(mine, value), _barrier(memory))
        declare(context, Index(type, cells, other))
        context.add(_barrier(memory))


@production(3, "barriers", "barriers-in-control-flow", fits=lambda scope: scope.uniform and scope.depth < 2)
def uniform_control(context: Context) -> None:
    def write(context: Context) -> None:
        statements(context, context.choices.below(2))
        exchange(context)
        assign(context)

    if context.choices.chance(0.5):
        counted(context, _uniform(context, 3), write, uniform=True)
    else:
        test = op("ne", _uniform(context, 3), 0)
        then = block(context, write, uniform=True)
        context.add(If(test, then, block(context, write, uniform=True) if context.choices.chance(0.3) else Block()))


@production(2, "barriers", "barriers-in-varying-loops", fits=lambda scope: scope.uniform and not scope.depth)
def varying_loop(context: Context) -> None:
    """All work-items make the rounds that have a barrier, and some go on for longer."""
    counter, common = Var(UINT, context.name("i")), context.hidden(_uniform(context, 3))
    rounds = context.hidden(op("add", common, index(context, 3)))
    work = block(context, assign, loops=1)
    body = Block((*work.stmts, when(op("lt", counter, common), _barrier("LOCAL"))))
    start, step = Declare(counter, const(UINT, 0)), Assign(counter, op("add", counter, 1))
    context.add(Loop(start, op("lt", counter, rounds), step, body))


@production(1, "fences")
def fence(context: Context) -> None:
    context.add(Do(Op(VOID, "fence", (), context.choices.pick(("GLOBAL", "LOCAL")))))


def _atomic(context: Context, name: str, cell: Expr, space: Space) -> Op:
    choices, row = context.choices, OPERATIONS[name]
    operands = {"atomic_inc": 0, "atomic_dec": 0, "atomic_load": 0, "atomic_cmpxchg": 2}.get(name, 1)
    args = (address(cell, space), *(expression(context, cell.type, 1) for _ in range(operands)))
    mode = ""
    if row.feature == "atomic-orders":
        orders = _ORDERS.get(name, _ANY_ORDER)
        mode = choices.pick(orders[:-1] if context.vulkan else orders)  # Vulkan has no sequential consistency
    return Op(VOID if name == "atomic_store" else cell.type, name, args, mode)


@production(4, "atomics", fits=in_kernel)
def own_atomic(context: Context) -> None:
    """On a cell that no other work-item touches, any atomic has one result."""
    type = context.choices.pick((UINT, INT))
    cells = context.slot(Array(type, context.grid.items), "out", context.samples.column(type, 1), shared=True)
    for name in context.choices.sample(_names(context, "atomics", "atomic-orders"), 3):
        value = _atomic(context, name, Index(type, cells, ITEM), Space.GLOBAL)
        if value.type == VOID:
            context.add(Do(value))
        else:
            context.declare(value)


@production(3, "atomics", fits=in_kernel)
def shared_atomic(context: Context) -> None:
    """Many work-items apply one commutative operation, and only the total is looked at."""
    choices, type = context.choices, context.choices.pick((UINT, INT))
    prefix = "atomic_fetch_" if context.maybe("atomic-orders") else "atomic_"
    name = choices.pick([prefix + name for name in _COMMUTATIVE] + ["atomic_inc", "atomic_dec"])
    cell = _local(context, type) if context.scope.uniform and context.maybe("barriers") else None
    if cell is None:
        cells = context.slot(Array(type, 8), "out", context.samples.column(type, 8, shared=True), shared=True)
        place = Index(type, cells, below(ITEM, 8)) if choices.chance(0.7) else member(cells, 0)
        context.add(Do(_atomic(context, name, place, Space.GLOBAL)))
        return
    context.add(when(op("eq", _local_id(context), 0), Assign(cell, expression(context, type, 0))), _barrier("LOCAL"))
    context.add(Do(_atomic(context, name, cell, Space.LOCAL)), _barrier("LOCAL"))
    declare(context, cell)
    context.add(_barrier("LOCAL"))


def _collective_type(context: Context, name: str) -> Num:
    if name.endswith(("_all", "_any")) or ("b=" in OPERATIONS[name].opcode and context.choices.chance(0.3)):
        return BOOL
    floats = context.allows(FLOAT) and "f=" in OPERATIONS[name].opcode
    wide = [Num("s", 64), Num("u", 64)] * ("int64" in context.features and not context.vulkan)
    return context.choices.pick([UINT, INT, *wide, *[FLOAT] * floats])


@production(6, "work-group-functions", fits=_together)
def work_group(context: Context) -> None:
    for name in context.choices.sample(_names(context, "work-group-functions"), 3):
        _work_group_function(context, name)


def _work_group_function(context: Context, name: str) -> None:
    choices = context.choices
    if name.endswith("broadcast") and len(context.grid.local_size) > 1:
        name = "work_group_add"
    type = _collective_type(context, name)
    if type == BOOL:
        context.declare(Op(BOOL, name, (condition(context),)))
    elif name.endswith("broadcast"):
        context.declare(Op(type, name, (expression(context, type, 1), _uniform(context, context.grid.local_size[0]))))
    else:
        sums = type.kind == "s" and name.endswith("add")
        within = _WHOLE_NUMBERS if type.kind == "f" else Range(-1 << 20, (1 << 20) - 1) if sums else None
        value = Op(type, name, (bounded(context, type, within, 1),), choices.pick(list(GROUP_FORMS)))
        if type.kind == "f":
            observe(context, context.hidden(value), exact=False)
        else:
            context.declare(value)


@production(8, "subgroups", fits=_together)
def subgroup(context: Context) -> None:
    for name in context.choices.sample(_names(context, "subgroups"), 3):
        observe(context, _subgroup_fact(context, name))


def _subgroup_fact(context: Context, name: str) -> Expr:
    """Something that is true of the operation whichever work-items make up a subgroup."""
    choices, kind, type = context.choices, name.rpartition("_")[2], _collective_type(context, name)

    def apply(*args: Expr, mode: str = "") -> Expr:
        return context.hidden(Op(BOOL if kind == "equal" else type, name, args, mode))

    if kind == "add":
        type = UINT
        value = context.named(expression(context, type, 1))
        return op("sub", apply(value, mode="scan_inclusive"), apply(value, mode="scan_exclusive"))
    mode = choices.pick(("reduce", "scan_inclusive")) if kind in ("min", "max", "and", "or") else ""
    within = _WHOLE_NUMBERS if type.kind == "f" else None
    if kind not in _BOUNDS or choices.chance(0.3):  # what all give, all get back
        same = op("eq", _uniform(context, 2), 0) if type == BOOL else context.input(type, within, shared=True)
        return apply(same, *[const(UINT, 0)] * (kind in ("broadcast", "shuffle")), mode=mode)
    value = context.named(condition(context) if type == BOOL else bounded(context, type, within, 1))
    result = apply(value, mode=mode)
    if kind in ("min", "max"):
        return op("f" * (type.kind == "f") + _BOUNDS[kind], result, value)
    return op({"or": "either", "and": "both"}[_BOUNDS[kind]] if type == BOOL else _BOUNDS[kind], result, value)
