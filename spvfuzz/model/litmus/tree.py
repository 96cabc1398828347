"""A litmus test. Expressions are pure: each access to memory is a statement of its own. Every value is an int."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from spvfuzz.model.conditions import Condition, Formula

ORDERS = ("relaxed", "acquire", "release", "acq_rel", "seq_cst")
SCOPES = ("work_item", "sub_group", "work_group", "device", "all_svm_devices")
UPDATES = ("exchange", "add", "sub", "and", "or", "xor", "min", "max")
FENCE_FLAGS = {"global": "CLK_GLOBAL_MEM_FENCE", "local": "CLK_LOCAL_MEM_FENCE", "image": "CLK_IMAGE_MEM_FENCE"}


@dataclass(frozen=True)
class Op:
    """An operator of C, or without operands a work-item function such as `get_local_id`."""

    op: str
    args: tuple["Expr", ...] = ()


Expr = int | str | Op  # a string is a register


@dataclass(frozen=True)
class Access:
    op: str  # "load", "store", "compare", or one of UPDATES
    location: str
    result: str | None = None  # takes the old value; for "compare", whether it was the one expected
    value: Expr = 0
    order: str | None = None  # None for a plain access
    scope: str = "device"
    index: Expr = 0
    expected: str = ""  # of "compare": the location of the value expected,
    expected_index: Expr = 0
    failure: str = "relaxed"  # and the order if that is not found


@dataclass(frozen=True)
class Assign:
    register: str
    value: Expr


@dataclass(frozen=True)
class Fence:
    spaces: tuple[str, ...]
    order: str
    scope: str = "device"


@dataclass(frozen=True)
class Barrier:
    label: str
    spaces: tuple[str, ...]


@dataclass(frozen=True)
class If:
    condition: Expr
    body: "Body"
    otherwise: "Body" = ()


@dataclass(frozen=True)
class While:
    before: "Body"  # the accesses of the condition
    condition: Expr
    body: "Body" = ()


Statement = Access | Assign | Fence | Barrier | If | While
Body = tuple[Statement, ...]


@dataclass(frozen=True)
class Variable:
    name: str
    initial: tuple[int, ...] = (0,)
    spaces: tuple[str, ...] = ("global",)  # threads may disagree
    is_atomic: bool = True


@dataclass(frozen=True)
class Thread:
    body: Body
    group: int = 0
    device: int = 0


@dataclass(frozen=True)
class Test:
    name: str
    variables: tuple[Variable, ...]
    threads: tuple[Thread, ...]
    condition: Condition | None = None
    filter: Formula | None = None
    shown: tuple[str, ...] = ()  # its `locations`

    @property
    def observed(self) -> list[str]:
        """Such as `0:r1`, `x` and `y[1]`."""
        return list(dict.fromkeys([*(self.condition.formula.names() if self.condition else ()), *self.shown]))

    def statements(self) -> list[Statement]:
        return [statement for thread in self.threads for statement in walk(thread.body)]


@dataclass(frozen=True)
class Kernel:
    """What the printers take. Its registers start at 0."""

    buffers: tuple[Variable, ...]  # the arguments
    shared: tuple[Variable, ...]  # in local memory, which starts unset
    body: Body
    local_size: int


def allowed_orders(statement: Access | Fence) -> tuple[str, ...]:
    op = statement.op if isinstance(statement, Access) else ""
    excluded = {"load": ("release", "acq_rel"), "store": ("acquire", "acq_rel")}.get(op, ())
    return tuple(order for order in ORDERS if order not in excluded)


def has_legal_order(statement: Access | Fence) -> bool:
    """A comparison that fails is a load, and no stronger than one that succeeds."""
    failure = statement.failure if isinstance(statement, Access) else "relaxed"
    successes = {"relaxed": ORDERS, "acquire": ("acquire", "acq_rel", "seq_cst"), "seq_cst": ("seq_cst",)}
    return statement.order in allowed_orders(statement) and statement.order in successes.get(failure, ())


def _inner(statement: Statement) -> dict[str, Body]:
    if isinstance(statement, If):
        return {"body": statement.body, "otherwise": statement.otherwise}
    return {"before": statement.before, "body": statement.body} if isinstance(statement, While) else {}


def walk(body: Body) -> Iterator[Statement]:
    for statement in body:
        yield statement
        for part in _inner(statement).values():
            yield from walk(part)


def rewrite(body: Body, change: Callable[[Statement], Iterable[Statement] | None]) -> Body:
    """`change` sees statements in the order of `walk`, and gives what replaces one, or None to go on inside it."""
    result: list[Statement] = []
    for statement in body:
        changed = change(statement)
        if changed is None:
            inner: dict = {name: rewrite(part, change) for name, part in _inner(statement).items()}
            changed = [replace(statement, **inner)]
        result += changed
    return tuple(result)


def replaced(test: Test, place: int, new: Sequence[Statement]) -> Test:
    """The test with others in the place of one of its `statements()`."""
    places = iter(range(1 << 30))
    threads = [replace(t, body=rewrite(t.body, lambda _: new if next(places) == place else None)) for t in test.threads]
    return replace(test, threads=tuple(threads))


def _expressions(statement: Statement) -> dict[str, Expr]:
    names = ("result", "register", "value", "index", "expected_index", "condition")
    return {name: found for name in names if (found := getattr(statement, name, None)) is not None}


def _registers(expr: Expr) -> Iterator[str]:
    if isinstance(expr, Op):
        for arg in expr.args:
            yield from _registers(arg)
    elif isinstance(expr, str):
        yield expr


def registers(body: Body) -> list[str]:
    found = (name for each in walk(body) for expr in _expressions(each).values() for name in _registers(expr))
    return list(dict.fromkeys(found))


def prefixed(body: Body, prefix: str) -> Body:
    """With other names for its registers."""

    def rename(expr: Expr) -> Expr:
        if isinstance(expr, Op):
            return Op(expr.op, tuple(map(rename, expr.args)))
        return prefix + expr if isinstance(expr, str) else expr

    def change(statement: Statement) -> list[Statement]:
        parts: dict = {name: rename(expr) for name, expr in _expressions(statement).items()}
        parts |= {name: rewrite(part, change) for name, part in _inner(statement).items()}
        return [replace(statement, **parts)]

    return rewrite(body, change)


def locations(body: Body) -> list[str]:
    accesses = (each for each in walk(body) if isinstance(each, Access))
    return list(dict.fromkeys(name for each in accesses for name in (each.location, each.expected) if name))
