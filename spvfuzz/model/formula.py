"""A memory model as a graph of operations on sets and relations: its value, and bounds on it where much is unknown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from spvfuzz.model.relations import Algebra

CHOSEN = ("rf", "co")  # every other base relation follows from the events alone
_POINTWISE = ("|", "&", "product", "diagonal", "inverse")  # what they say of two events depends on no third


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple["Node", ...] = ()
    is_set: bool = False
    name: Any = None  # of a base set or relation; for a recursive one, its Recursion and its place there
    is_chosen: bool = False  # whether it depends on rf or co


@dataclass(eq=False)
class Recursion:
    """The equations of one `let rec`."""

    bodies: dict[Node, Node] = field(default_factory=dict)


NOTHING = {is_set: Node("nothing", is_set=is_set) for is_set in (False, True)}
ANYTHING = {is_set: Node("anything", is_set=is_set) for is_set in (False, True)}


@cache
def base(name: str, is_set: bool) -> Node:
    return Node("base", (), is_set, name, name in CHOSEN)


@cache
def apply(op: str, *args: Node) -> Node:
    """Equal operations are one node, so each is evaluated once."""
    is_set = op in ("range", "domain") or (op in ("|", "&", "~") and args[0].is_set)
    if op == "|":
        for one, other in (args, args[::-1]):
            if one.op == "nothing" or other.op == "anything":
                return other
    elif op == "~":
        if args[0].op in ("nothing", "anything"):
            return (ANYTHING if args[0].op == "nothing" else NOTHING)[is_set]
    elif any(arg.op == "nothing" for arg in args):
        return NOTHING[is_set]
    elif op == "&" and ANYTHING[is_set] in args:
        return args[args[0].op == "anything"]
    return Node(op, args, is_set, None, any(arg.is_chosen for arg in args))


@cache
def bound(node: Node, upper: bool, events_are_certain: bool) -> Node:
    """What holds among some events in every execution that has them (or, for `upper`, in any).

    Such an execution may have more events, and more rf and co. Unless the events are certain, it may also lack all but
    the two that a pair relates.
    """
    if node.op == "~":
        return apply("~", bound(node.args[0], not upper, events_are_certain))
    if node.op in _POINTWISE or (node.args and events_are_certain and not upper):
        return apply(node.op, *(bound(arg, upper, events_are_certain) for arg in node.args))
    if node.args or node.op == "recursive" or (node.is_chosen and (upper or not events_are_certain)):
        return (ANYTHING if upper else NOTHING)[node.is_set]
    return node


@dataclass(frozen=True)
class Axiom:
    """Broken where `offence` is not empty, or, if negated, where it is."""

    name: str
    offence: Node
    negated: bool = False


@dataclass(frozen=True)
class Model:
    name: str
    axioms: tuple[Axiom, ...]
    flags: tuple[Axiom, ...]  # an execution that is allowed but breaks one of these is racy
    definitions: Mapping[str, Node]

    @cached_property
    def early_offences(self) -> list[Node]:
        """Where one of these is not empty in a part of an execution, no completion of it is allowed."""
        found = [bound(axiom.offence, False, True) for axiom in self.axioms if not axiom.negated]
        return [node for node in found if node.op != "nothing"]


class Valuation:
    """The values of nodes in one execution. `fixed` may be shared between executions that have the same events."""

    def __init__(
        self, algebra: Algebra, given: Callable[[Node], int], fixed: dict[Node, int], chosen: dict[Node, int]
    ) -> None:
        self.algebra, self._given, self._fixed, self._chosen = algebra, given, fixed, chosen

    def __call__(self, node: Node) -> int:
        known = self._chosen if node.is_chosen else self._fixed
        value = known.get(node)
        if value is None:
            value = known[node] = self._compute(node)
        return value

    def breaks(self, axiom: Axiom) -> bool:
        return bool(self(axiom.offence)) != axiom.negated

    def _compute(self, node: Node) -> int:
        op, args, algebra = node.op, node.args, self.algebra
        if len(args) == 2:
            a, b = args
            if op == "|":
                return self(a) | self(b)
            if not self(b if a.is_chosen else a) or not (x := self(a)) or not (y := self(b)):
                return 0
            return x & y if op == "&" else algebra.compose(x, y) if op == ";" else algebra.product(x, y)
        if op in ("~", "anything"):
            return (algebra.events if node.is_set else algebra.everything) ^ (self(args[0]) if args else 0)
        if args:
            value = self(args[0])
            return value and getattr(algebra, op)(value)
        if op == "recursive":
            return self._least_solution(node.name[0])[node]
        return self._given(node) if op == "base" else 0

    def _least_solution(self, recursion: Recursion) -> dict[Node, int]:
        values = dict.fromkeys(recursion.bodies, 0)
        while True:
            trial = Valuation(self.algebra, self._given, self._fixed, self._chosen | values)
            wider = {node: values[node] | trial(body) for node, body in recursion.bodies.items()}
            if wider == values:
                self._chosen.update(values)
                return values
            values = wider
