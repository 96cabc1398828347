"""A test as a kernel that a device can run: once, for a compiler to translate, or thousands of times under stress."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random

import numpy as np

from spvfuzz.cases.case import Case, Language, Launch
from spvfuzz.errors import UnsupportedError
from spvfuzz.model.litmus import to_c, to_spirv, tree
from spvfuzz.model.litmus.programs import RESULTS, buffer, plus, reporting
from spvfuzz.model.litmus.tree import Access, Assign, Barrier, Body, Expr, If, Kernel, Op, Test, Variable, While

INSTANCES = 2048  # in one launch
_LAUNCHES = 3
_LINE = 16  # ints in a cache line
_DELAYS = 64
_TEAMS_START = _DELAYS + 2  # in the plan
_NOISY_LINES = 8
_SPREAD = 8
_LOCAL_BARRIER = Barrier("", ("local",))


class Flavour(StrEnum):
    """A language to run a test in. The value is the target environment that asks for it."""

    OPENCL_C = "opencl2.2"
    KERNEL = "spv1.0"
    VULKAN = "vulkan1.2"

    @property
    def language(self) -> str:
        """As `generate` names it."""
        return {"OPENCL_C": "opencl-c", "KERNEL": "spirv-kernel", "VULKAN": "spirv-vulkan"}[self.name]


def _is(a: Expr, b: Expr) -> Op:
    return Op("==", (a, b))


def _times(a: Expr, b: int) -> Expr:
    return a if a == 0 or b == 1 else Op("*", (a, b))


def _case(kernel: Kernel, launches: Sequence[Launch], flavour: Flavour) -> Case:
    module = to_spirv.module(kernel, flavour is Flavour.VULKAN)
    if flavour is Flavour.OPENCL_C:
        text = to_c.opencl_c(kernel)
        return Case(Language.OPENCL_C, text, tuple(launches), to_c.BUILD_OPTIONS, flavour.value, twin=module)
    return Case(Language.SPIRV, module, tuple(launches), target_env=flavour.value)


@dataclass(frozen=True)
class Placement:
    """The arguments are the global variables, then the results: every register that an access sets has a slot there."""

    test: Test
    teams: tuple[tuple[int, ...], ...]  # the threads of each work-group
    buffers: tuple[Variable, ...]
    shared: tuple[Variable, ...]
    slots: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """Of all the ints of all the arguments, in order."""
        return [*(name for each in self.buffers for name in _elements(each)), *self.slots]

    @property
    def _width(self) -> int:
        return max(map(len, self.teams))

    def once(self, flavour: Flavour) -> Case:
        buffers = (*self.buffers, Variable(RESULTS, (0,) * len(self.slots), is_atomic=False))
        kernel = Kernel(buffers, self.shared, self._body(Op("get_group_id"), Op("get_local_id")), self._width)
        args = {at: buffer(each.initial) for at, each in enumerate(buffers)}
        return _case(kernel, [Launch(to_c.KERNEL, (self._width * len(self.teams),), (self._width,), args)], flavour)

    def _body(self, team: Expr, role: Expr, instance: Expr = 0, stride: int = 0) -> Body:
        """With a stride, each thread also marks that it has finished."""
        start, shared = _times(instance, len(self.slots) + len(self.test.threads)), {each.name for each in self.shared}

        def move(each: tree.Statement) -> list[tree.Statement] | None:
            if not isinstance(each, Access) or each.location == RESULTS:
                return None
            offset = _times(instance, stride)
            index = each.index if each.location in shared else plus(offset, each.index)
            expected_index = each.expected_index if each.expected in shared else plus(offset, each.expected_index)
            return [replace(each, index=index, expected_index=expected_index)]

        found: list[tree.Statement] = []
        for number, members in enumerate(self.teams):
            bodies = [tree.rewrite(reporting(self.test, thread, list(self.slots), start), move) for thread in members]
            for at, thread in enumerate(members if stride else ()):
                bodies[at] += (Access("store", RESULTS, value=1, index=plus(start, len(self.slots) + thread)),)
            code = _in_step(bodies, role)
            if own := [each for each in self.shared if any(each.name in tree.locations(body) for body in bodies)]:
                code = self._with_local_memory(code, own, role, start)
            found += [If(_is(team, number), code)] if len(self.teams) > 1 else code
        return tuple(found)

    def _with_local_memory(self, code: Body, own: Sequence[Variable], role: Expr, start: Expr) -> Body:
        sets, gets = [], []
        for each in own:
            for at, name in enumerate(_elements(each)):
                sets.append(Access("store", each.name, value=each.initial[at], index=at))
                gets.append(Access("load", each.name, "_last", index=at))
                gets.append(Access("store", RESULTS, value="_last", index=plus(start, self.slots.index(name))))
        return If(_is(role, 0), tuple(sets)), _LOCAL_BARRIER, *code, _LOCAL_BARRIER, If(_is(role, 0), tuple(gets))

    @property
    def _groups(self) -> int:
        """Of a stressed launch. Most are idle: a CPU driver gives neighbouring groups to the same core."""
        return _SPREAD * (len(self.teams) - 1) + 1

    def stressed(self, flavour: Flavour, rng: Random) -> Case:
        """Each work-item goes through all instances. Before each it waits for others, but never for long in all."""
        stride = rng.choice((1, _LINE)) * max((len(each.initial) for each in self.buffers), default=1)
        roles_start = _TEAMS_START + self._groups
        own = self._body("_team", "_role", "_instance", stride)
        each_round = (
            Assign("_instance", Op("&", (_times("_round", 2 * rng.randrange(INSTANCES // 2) + 1), INSTANCES - 1))),
            *(Assign(name, 0) for name in tree.registers(own) if not name.startswith("_")),
            *_meet_and_stress(),
            *own,
            _count("_round", 1),
        )
        body = (
            Access("load", "_plan", "_patience", index=_DELAYS),
            Access("load", "_plan", "_quorum", index=_DELAYS + 1),
            Access("load", "_plan", "_team", index=plus(_TEAMS_START, Op("get_group_id"))),
            Access("load", "_plan", "_role", index=plus(roles_start, Op("get_global_id"))),
            While((), Op("<", ("_round", _times(Op(">=", ("_team", 0)), INSTANCES))), each_round),
        )
        initial = (np.pad(each.initial, (0, stride - len(each.initial))) for each in self.buffers)
        sizes = INSTANCES * (len(self.slots) + len(self.test.threads)), (INSTANCES + _NOISY_LINES) * _LINE
        memory = [*(buffer(np.tile(values, INSTANCES)) for values in initial), *map(buffer, map(np.zeros, sizes))]
        shape = (self._groups * self._width,), (self._width,)
        plans = (buffer(self._plan(number, flavour, rng)) for number in range(_LAUNCHES))
        launches = [Launch(to_c.KERNEL, *shape, dict(enumerate([*memory, plan]))) for plan in plans]
        extra = Variable(RESULTS, is_atomic=False), Variable("_gates"), Variable("_plan", is_atomic=False)
        return _case(Kernel((*self.buffers, *extra), self.shared, body, self._width), launches, flavour)

    def _plan(self, number: int, flavour: Flavour, rng: Random) -> list[int]:
        """Delays, how long to wait and for how many, each work-group's team or -1, and each work-item's role."""
        count, teams = len(self.teams), [-1] * self._groups
        teams[::_SPREAD] = rng.sample(range(count), count)
        # Mesa's CPU driver ends all loops of an invocation after 65,535 iterations in all.
        patience = 0 if count == 1 else 30_000 if flavour is Flavour.VULKAN else 1 << 24
        roles = [role for _ in teams for role in rng.sample(range(self._width), self._width)]
        delays = [rng.randrange(2 + 3 * number) for _ in range(_DELAYS)]
        return [*delays, patience, count if number == _LAUNCHES - 1 else 2, *teams, *roles]

    def instances(self, buffers: Sequence[bytes]) -> np.ndarray:
        """After a stressed launch: for each instance that finished, its values in the order of `names`."""
        *variables, results = (
            np.frombuffer(data, "<i4").reshape(INSTANCES, -1) for data in buffers[: len(self.buffers) + 1]
        )
        columns = [values[:, : len(each.initial)] for values, each in zip(variables, self.buffers, strict=True)]
        finished = (results[:, len(self.slots) :] == 1).all(axis=1)
        return np.concatenate([*columns, results[:, : len(self.slots)]], axis=1)[finished]


def _count(register: str, step: int) -> Assign:
    return Assign(register, plus(register, step))


def _meet_and_stress() -> Body:
    """Wait at this round's gate. Then a few contended stores shift the timing, and hold up the stores of the test."""
    gate = _times("_round", _LINE)
    delay = Op("&", (plus("_round", _times(Op("get_global_id"), 7)), _DELAYS - 1))
    noise = _times(plus(Op("&", (plus("_round", "_delay"), _NOISY_LINES - 1)), INSTANCES), _LINE)
    waiting = Op("&&", (Op("<", ("_seen", "_quorum")), Op(">", ("_patience", 0))))
    return (
        Access("load", "_plan", "_delay", index=delay),
        Access("add", "_gates", "_seen", 1, "relaxed", index=gate),
        _count("_seen", 1),
        While((), waiting, (Access("load", "_gates", "_seen", order="relaxed", index=gate), _count("_patience", -1))),
        While(
            (),
            Op(">", ("_delay", 0)),
            (Access("store", "_gates", None, "_round", "relaxed", index=noise), _count("_delay", -1)),
        ),
    )


def _elements(variable: Variable) -> list[str]:
    count = len(variable.initial)
    return [variable.name] if count == 1 else [f"{variable.name}[{at}]" for at in range(count)]


def _in_step(bodies: Sequence[Body], role: Expr) -> Body:
    """The threads of a work-group as one piece of code, since they must meet at the very same barriers."""
    barriers = [[each for each in body if isinstance(each, Barrier)] for body in bodies]
    nested = sum(isinstance(each, Barrier) for body in bodies for each in tree.walk(body)) - sum(map(len, barriers))
    if nested or any(own != barriers[0] for own in barriers):
        raise UnsupportedError("the threads of a work-group do not all pass the same barriers")
    phases: list[list[tree.Statement]] = [[] for _ in range(len(barriers[0]) + 1)]
    for number, body in enumerate(bodies):
        cuts = [-1, *(at for at, each in enumerate(body) if isinstance(each, Barrier)), len(body)]
        for phase, start, end in zip(phases, cuts, cuts[1:], strict=False):
            phase += [If(_is(role, number), body[start + 1 : end])] * (end > start + 1)
    return tuple(each for at, phase in enumerate(phases) for each in [*phase, *barriers[0][at : at + 1]])


def place(test: Test) -> Placement:
    """Raises UnsupportedError for a test that no single launch can stand for."""
    threads, statements = test.threads, test.statements()
    if len({thread.device for thread in threads}) > 1:
        raise UnsupportedError("its threads are on several devices")
    for each in statements:
        if isinstance(each, While) and len(each.before) > 1:
            raise UnsupportedError("C leaves the order of the accesses in a loop's condition open")
        if isinstance(each, Access | tree.Fence) and each.order:
            if not tree.has_legal_order(each):
                raise UnsupportedError("an operation has an order that it may not have")
            if each.scope in ("work_item", "sub_group"):
                raise UnsupportedError(f"an operation has the scope {each.scope}")
    groups = dict.fromkeys(thread.group for thread in threads)
    teams = tuple(tuple(at for at, thread in enumerate(threads) if thread.group == group) for group in groups)
    buffers, shared = [], []
    for variable in test.variables:
        users = {thread.group for thread in threads if variable.name in tree.locations(thread.body)}
        if users and variable.spaces == ("local",) and len(users) == 1:
            shared.append(variable)
        elif users and variable.spaces == ("global",):
            buffers.append(variable)
        elif users:
            raise UnsupportedError(f"{variable.name} is neither global nor local to one work-group")
    slots = [name for name in test.observed if ":" in name]
    for at, thread in enumerate(threads):
        results = (each.result for each in tree.walk(thread.body) if isinstance(each, Access))
        slots += [f"{at}:{name}" for name in results if name and not name.startswith("_")]
    slots += [name for each in shared for name in _elements(each)]
    placement = Placement(test, teams, tuple(buffers), tuple(shared), tuple(dict.fromkeys(slots)) or ("0:_none",))
    for members in teams:
        _in_step([threads[thread].body for thread in members], 0)
    return placement
