"""Litmus tests: from cycles of relations, as diy makes them, and from the idioms of locks and barriers.

A cycle goes through each thread by program order, and from one to the next by reads-from, from-reads or coherence.
Its condition is the outcome in which all those edges hold.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.choices import Choices, Seeded
from spvfuzz.model import cat
from spvfuzz.model.check import check
from spvfuzz.model.conditions import Condition, Formula
from spvfuzz.model.litmus import programs, to_c, tree
from spvfuzz.model.litmus.placement import Flavour, place
from spvfuzz.model.litmus.tree import Access, Assign, Barrier, Fence, If, Op, Statement, Test, Thread, Variable, While

_EDGES = {"WR": "Rfe", "RW": "Fre", "WW": "Coe"}
_LOCATIONS = "xyzw"
# How a thread orders its two accesses. Most tests keep to one way, so that losing any one part shows.
_WAYS = ("orders", "orders", "orders", "fences", "fences", "seq_cst", "seq_cst fence", "mixed", "any")


@dataclass
class _Node:
    kind: str  # R or W
    thread: int
    location: str = ""
    value: int = 0


def _shapes(choices: Choices) -> list[str]:
    """The accesses of each thread, such as WW and RR. A read is never followed by another thread's read."""
    while True:
        size = choices.pick((2, 2, 2, 3, 3, 4))
        shapes = [choices.pick(("WW", "RR", "WR", "RW", "WW", "RR", "W", "W", "R")) for _ in range(size)]
        for at, shape in enumerate(shapes):
            if shapes[at - 1][-1] + shape[0] not in _EDGES:
                shapes[at] = "W" + shape[1:]
        if 2 <= sum(len(shape) == 2 for shape in shapes) <= 3:
            return shapes
        if sum(len(shape) == 2 for shape in shapes) < 2:
            return ["WW", "RR"]


def _cycle(choices: Choices, shapes: list[str]) -> tuple[list[_Node], list[Formula]]:
    """Each access with its location and value, and the final values that the cycle needs."""
    nodes = [_Node(kind, thread) for thread, shape in enumerate(shapes) for kind in shape]
    seconds = [at for at in range(1, len(nodes)) if nodes[at].thread == nodes[at - 1].thread]
    changes = seconds[:1] if choices.chance(0.08) else seconds  # otherwise a test of coherence, on one location
    turn = nodes[changes[0] :] + nodes[: changes[0]]
    names, name = iter(_LOCATIONS), ""
    written: dict[str, int] = {}
    for node in turn:
        if any(node is nodes[at] for at in changes):
            name = next(names)
        written[name] = written.get(name, 0) + (node.kind == "W")
        node.location, node.value = name, written[name]
    return nodes, [Formula("=", (name, last)) for name, last in written.items() if last > 1]


def _groups(choices: Choices, size: int) -> list[int]:
    return choices.pick((list(range(size)), list(range(size)), [0] * size, [choices.below(2) for _ in range(size)]))


def _scope(choices: Choices, groups: list[int]) -> str:
    return choices.pick(
        ("device", "device", "device", "all_svm_devices", *["work_group"] * 4 * (len(set(groups)) == 1))
    )


def _variable(choices: Choices, name: str, groups: set[int], is_atomic: bool = True, local: float = 0.3) -> Variable:
    return Variable(name, (0,), ("local" if len(groups) == 1 and choices.chance(local) else "global",), is_atomic)


def _access(choices: Choices, node: _Node, register: str, scope: str) -> Access:
    access = Access("load" if node.kind == "R" else "store", node.location, None, 0, "relaxed", scope)
    access = replace(access, result=register) if node.kind == "R" else replace(access, value=node.value)
    if not choices.chance(0.15):
        return access
    if node.kind == "W":
        return replace(access, op="exchange", result=f"old{register}")
    return replace(access, op=choices.pick(("add", "sub", "or", "xor", "max")))


def _ordered(choices: Choices, way: str, pair: list[Access], kinds: str, spaces: tuple[str, ...]) -> list[Statement]:
    scope = pair[0].scope
    if way == "mixed":
        way = choices.pick(("orders", "fences", "seq_cst", "seq_cst fence", "none"))
    if way in ("any", "seq_cst"):
        orders = [choices.pick(tree.allowed_orders(each)) if way == "any" else way for each in pair]
        found: list[Statement] = [replace(each, order=order) for each, order in zip(pair, orders, strict=True)]
        if way == "any" and len(pair) == 2 and choices.chance(0.4):
            flags = choices.pick((spaces, ("global",), ("local",), ("global", "local")))
            found.insert(1, Fence(flags, choices.pick(tree.ORDERS[1:]), scope))
        return found
    if len(pair) == 1 or way == "none":
        return list(pair)
    first, second = pair
    if way == "orders":
        return [
            replace(first, order="acquire") if kinds[0] == "R" else first,
            replace(second, order="release") if kinds[1] == "W" else second,
        ]
    order = {"WW": "release", "RR": "acquire"}.get(kinds, "acq_rel") if way == "fences" else "seq_cst"
    return [first, Fence(spaces, order, scope), second]


def _from_cycle(choices: Choices) -> Test:
    shapes = _shapes(choices)
    nodes, wanted = _cycle(choices, shapes)
    groups, way = _groups(choices, len(shapes)), choices.pick(_WAYS)
    scope, local = _scope(choices, groups), choices.pick((0, 0, 0.5, 1))
    names = list(dict.fromkeys(node.location for node in nodes))
    plain = choices.pick(names) if len(names) > 1 and choices.chance(0.4) else None
    variables = [
        _variable(choices, name, {groups[n.thread] for n in nodes if n.location == name}, name != plain, local)
        for name in sorted(names)
    ]
    spaces = tuple(sorted({each.spaces[0] for each in variables}))
    meets = choices.chance(0.25)
    threads = []
    for thread, kinds in enumerate(shapes):
        own = [node for node in nodes if node.thread == thread]
        pair = [_access(choices, node, f"r{at}", scope) for at, node in enumerate(own)]
        body = _ordered(choices, way, pair, kinds, spaces)
        for at, node in zip((0, -1), own, strict=False):
            if node.location == plain:
                op, register = ("load", f"r{-at}") if node.kind == "R" else ("store", None)
                body[at] = Access(op, node.location, register, node.value * (node.kind == "W"))
        if kinds[0] == "R" and len(own) == 2 and (own[1].location == plain or choices.chance(0.1)):
            body[-1:] = [*[Assign("r1", -1)] * (kinds[1] == "R"), If(Op("==", ("r0", own[0].value)), (body[-1],))]
        if meets and groups.count(groups[thread]) > 1:
            body.insert(choices.between(0, len(body)), Barrier("B0", spaces))
        threads.append(Thread(tuple(body), groups[thread]))
        wanted += [Formula("=", (f"{thread}:r{at}", node.value)) for at, node in enumerate(own) if node.kind == "R"]
    edges = [
        name
        for at, kinds in enumerate(shapes)
        for name in (*[f"Po{kinds}"] * (len(kinds) - 1), _EDGES[kinds[-1] + shapes[(at + 1) % len(shapes)][0]])
    ]
    return Test(
        "+".join(edges), tuple(variables), tuple(threads), Condition("exists", Formula("all_of", tuple(wanted)))
    )


def _acquiring(choices: Choices, access: Access, spaces: tuple[str, ...]) -> tuple[Access, list[Statement]]:
    """The access, and what has to follow it."""
    if choices.chance(0.4):
        return access, [Fence(spaces, "acquire", access.scope)]
    return replace(access, order="acquire"), []


def _releasing(choices: Choices, access: Access, spaces: tuple[str, ...]) -> list[Statement]:
    return (
        [Fence(spaces, "release", access.scope), access] if choices.chance(0.4) else [replace(access, order="release")]
    )


def _lock(choices: Choices) -> Test:
    """Two threads count under a lock. The condition is that both saw the count at zero."""
    kind, groups = choices.pick(("exchange", "compare", "ticket")), _groups(choices, 2)
    scope = _scope(choices, groups)
    lock = _variable(choices, "lock", set(groups))
    variables, threads, spaces = [lock, replace(lock, name="count", is_atomic=False)], [], lock.spaces
    for thread, group in enumerate(groups):
        counting = [Access("load", "count", "r0"), Access("store", "count", value=Op("+", ("r0", 1)))]
        body: list[Statement] = [Assign("r0", -1)]
        if kind == "ticket":
            wait, after = _acquiring(choices, Access("load", "lock", "_t1", 0, "relaxed", scope), spaces)
            body += [Access("add", "next", "r1", 1, "relaxed", scope), While((wait,), Op("!=", ("_t1", "r1"))), *after]
            body += [
                *counting,
                *_releasing(choices, Access("store", "lock", None, Op("+", ("r1", 1)), "relaxed", scope), spaces),
            ]
        else:
            expected = f"free{thread}" * (kind == "compare")
            take, after = _acquiring(
                choices, Access(kind, "lock", "r1", 1, "relaxed", scope, expected=expected), spaces
            )
            leave = _releasing(choices, Access("store", "lock", None, 0, "relaxed", scope), spaces)
            body += [take, If(Op("==", ("r1", int(kind == "compare"))), (*after, *counting, *leave))]
            variables += [Variable(expected, is_atomic=False)] * bool(expected)
        threads.append(Thread(tuple(body), group))
    variables += [replace(lock, name="next")] * (kind == "ticket")
    both = Formula("all_of", (Formula("=", ("0:r0", 0)), Formula("=", ("1:r0", 0))))
    return Test(f"{kind}-lock", tuple(variables), tuple(threads), Condition("exists", both))


def _relay(choices: Choices) -> Test:
    """Data goes from thread to thread: within a work-group across a barrier, between groups by a flag."""
    groups = choices.pick(([0, 0], [0, 0, 1], [0, 1, 1], [0, 0, 1, 1], [0, 1]))
    scope = _scope(choices, groups)
    data = _variable(choices, "data", set(groups), False, 0.5)
    variables, threads = [data, *[Variable("flag")] * groups[-1]], []
    for thread, group in enumerate(groups):
        body: list[Statement] = [Access("store", "data", value=1)] * (thread == 0)
        if group and groups.index(group) == thread:
            wait, after = _acquiring(choices, Access("load", "flag", "_t1", 0, "relaxed", scope), data.spaces)
            body += [While((wait,), Op("==", ("_t1", 0))), *after]
        body += [Barrier(f"B{group}", data.spaces)] * (groups.count(group) > 1)
        if thread == len(groups) - 1:
            body.append(Access("load", "data", "r0"))
        elif groups[thread + 1] != group:
            body += _releasing(
                choices, Access(choices.pick(("store", "add")), "flag", None, 1, "relaxed", scope), data.spaces
            )
        threads.append(Thread(tuple(body), group))
    return Test(
        "relay", tuple(variables), tuple(threads), Condition("exists", Formula("=", (f"{len(groups) - 1}:r0", 0)))
    )


_MAKERS: tuple[Callable[[Choices], Test], ...] = (*[_from_cycle] * 8, _lock, _relay)


def is_defined(test: Test, forbidden: bool = False) -> bool:
    """Whether the OpenCL model decides it, and finds no race and nothing that comes out of thin air.

    With `forbidden`, its condition must also fail: then some weakening is sure to show.
    """
    answer = check(programs.program(test), cat.shipped(False), list_all=True)
    return (
        answer.racy is False
        and answer.exhaustive
        and answer.oddities <= {"spinning"}
        and not (forbidden and answer.holds)
    )


def draw(choices: Choices) -> Test:
    """A test that may well be racy."""
    return choices.pick(_MAKERS)(choices)


def litmus_test(seed: int) -> Test:
    forbidden = Seeded(f"litmus {seed}").chance(0.6)
    tests = (draw(Seeded(f"litmus {seed} {attempt}")) for attempt in count())
    return next(test for test in tests if is_defined(test, forbidden))


def litmus_case(seed: int, language: str | None = None) -> Case:
    """A litmus file, or with a language, the kernel that runs it once."""
    test, origin = litmus_test(seed), f"generated: litmus, seed {seed}"
    if not language:
        return Case(Language.LITMUS, to_c.litmus(test), origin=origin)
    return replace(place(test).once(next(each for each in Flavour if each.language == language)), origin=origin)
