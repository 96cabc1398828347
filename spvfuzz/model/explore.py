"""Enumerates the executions that a model allows, event by event, and drops a prefix as soon as it breaks an axiom.

A read takes a write that is there, or waits for one to come. Where all threads wait, they go on with symbols for the
values, which is how load buffering and out-of-thin-air cycles are reached. Each execution is met once.

Three things are assumed of every model: a thread's writes to a location are coherent in program order; it reads no
write of its own but the last; and no cycle of program order and reads-from stays on one location.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from spvfuzz.model.budget import Budget, LimitError
from spvfuzz.model.events import MAX_EVENTS, Event, Location
from spvfuzz.model.formula import Model, Valuation
from spvfuzz.model.graph import Graph
from spvfuzz.model.paths import Paths, Segment
from spvfuzz.model.program import Program
from spvfuzz.model.terms import Sampler, Samples, Scalar, Symbol, Term, resolve
from spvfuzz.model.thread import Assumption, Fork, Stop

_SAMPLING_WORK = 20
_MAX_POSTPONED = 20_000


@dataclass(slots=True)
class State:
    """A prefix of an execution."""

    places: list[tuple[Segment, int]]  # where each thread has come to
    events: list[tuple[Event, ...]]
    rf: dict[Event, Event] = field(default_factory=dict)  # by the read
    co: dict[Location, tuple[Event, ...]] = field(default_factory=dict)
    values: dict[Symbol, Scalar] = field(default_factory=dict)
    waiting: tuple[Event, ...] = ()  # reads of writes that are yet to come
    held: frozenset[int] = frozenset()  # threads that stand behind such a read
    offers: tuple[tuple[Event, Event], ...] = ()  # a waiting read, and a new write that it may take
    assumed: tuple[Assumption, ...] = ()  # of values that depend on waiting reads
    facts: dict[Scalar, int] = field(default_factory=dict)  # of values that depend on inputs
    samples: Samples = field(default_factory=dict)
    doubtful: bool = False  # no inputs were found that lead here
    circular: bool = False  # some value or branch justifies itself
    strayed: bool = False
    checked: bool = True

    def copy(self) -> "State":
        return replace(
            self,
            places=list(self.places),
            events=list(self.events),
            rf=dict(self.rf),
            co=dict(self.co),
            values=dict(self.values),
        )

    def ending(self, thread: int) -> Stop | None:
        """None for a thread that is stuck at a barrier."""
        segment, at = self.places[thread]
        return segment.ending if at == len(segment.steps) and isinstance(segment.ending, Stop) else None


Move = Callable[[State], bool]  # changes a state, and says whether it is still possible


class Search:
    def __init__(self, program: Program, model: Model, paths: Paths, sampler: Sampler, budget: Budget) -> None:
        self._program, self._model, self._paths, self._sampler = program, model, paths, sampler
        self._budget = budget
        self._graph = lru_cache(maxsize=64)(partial(Graph, program))
        self.work = 0  # events, summed over all evaluations of the model
        self.most_work = float("inf")
        self.wants_doubtful = True

    def executions(self) -> Iterator[tuple[State, Graph, Valuation]]:
        """Those that are certain come first."""
        roots = self._paths.roots
        stack = [State([(root, 0) for root in roots], [()] * len(roots))]
        postponed: list[State] = []
        certain = True
        while stack or (postponed and self.wants_doubtful):
            if not stack:
                stack, postponed, certain = postponed, [], False
            state = stack.pop()
            if state.doubtful and certain:
                postponed.append(state)
                if len(postponed) > _MAX_POSTPONED:
                    raise LimitError("too much depends on inputs that are not given")
                continue
            self._budget.spend()
            if self.work > self.most_work:
                raise LimitError("there are too many executions to list")
            moves = self._moves(state)
            if moves is None:
                graph, valuation = self._valuation(state)
                if not any(map(valuation.breaks, self._model.axioms)):
                    yield state, graph, valuation
            elif len(moves) == 1:
                stack += [state] * moves[0](state)
            elif moves and self._can_go_on(state):
                stack += reversed([other for move in moves if move(other := state.copy())])
        if postponed:
            raise LimitError("some executions depend on inputs that are not given")

    def _valuation(self, state: State) -> tuple[Graph, Valuation]:
        count = sum(map(len, state.events)) + len(state.co)
        if count > MAX_EVENTS:
            raise LimitError(f"an execution has more than {MAX_EVENTS} events")
        self.work += count
        self._budget.spend(count)
        graph = self._graph(tuple(state.events))
        return graph, graph.valuation(state.rf, state.co)

    def _can_go_on(self, state: State) -> bool:
        offered = [read for read, _ in state.offers]
        if not all(read in offered or self._may_come(state, read) for read in state.waiting):
            return False
        checked, state.checked = state.checked, True
        return checked or not any(map(self._valuation(state)[1], self._model.early_offences))

    def _writers(self, state: State, read: Event) -> list[int]:
        """The other threads that may yet write what it reads."""
        assert read.location
        places = enumerate(state.places)
        return [thread for thread, (part, at) in places if thread != read.thread and part.may_write(read.location, at)]

    def _may_come(self, state: State, read: Event) -> bool:
        return bool(self._writers(state, read))

    def _moves(self, state: State) -> Sequence[Move] | None:
        """The ways to go on; None at the end. What leaves no choice is done first, and reads last."""
        if state.offers:
            (read, write), state.offers = state.offers[0], state.offers[1:]
            return [partial(self._take, read, write), *[lambda _: True] * self._may_come(state, read)]
        choices: list[Event | int] = []
        blocked = []
        for thread, (segment, at) in enumerate(state.places):
            if thread in state.held:
                continue
            if at < len(segment.steps):
                step = segment.steps[at]
                if isinstance(step, Assumption):
                    state.places[thread] = segment, at + 1
                    return [partial(self.assume, step)]
                if "W" in step.tags:
                    return self._writes(state, step)
                if "R" in step.tags:
                    choices.append(step)
                elif meeting := self._meeting(state, step):
                    return [partial(self._perform, meeting)]
            elif isinstance(segment.ending, Fork):
                question = segment.ending.question
                if isinstance(question, Symbol | Term):
                    value = resolve(question, state.values)
                    if isinstance(value := state.facts.get(value, value), int):
                        return [partial(self._answer, thread, value)]
                    if self._is_awaited(state, value):
                        blocked.append(thread)
                        continue
                choices.append(thread)
        needed = self._needed(state) if state.waiting else range(len(state.places))
        choices = [each for each in choices if (each.thread if isinstance(each, Event) else each) in needed]
        if choices:
            settled = (read for read in choices if isinstance(read, Event) and not self._may_come(state, read))
            first = next(settled, choices[0])
            return self._reads(state, first) if isinstance(first, Event) else self._answers(state, first)
        return self._speculate(state, needed, blocked) if state.waiting else None

    def _needed(self, state: State) -> list[int]:
        """The threads that may serve a waiting read, and those that they wait for at barriers. Others can go later."""
        needed = list(dict.fromkeys(thread for read in state.waiting for thread in self._writers(state, read)))
        for thread in needed:
            segment, at = state.places[thread]
            if at < len(segment.steps) and isinstance(step := segment.steps[at], Event):
                needed += [other for other in step.party if other not in needed]
        return needed

    def _speculate(self, state: State, needed: Sequence[int], blocked: list[int]) -> Sequence[Move]:
        if not all(self._may_come(state, read) for read in state.waiting):
            return []
        if (
            state.held.issuperset(needed)
            and len({read.location for read in state.waiting if read.thread in needed}) == 1
        ):
            return []
        for thread in (thread for thread in needed if thread in state.held):
            state.held -= {thread}
            return [lambda _: True]
        state.circular = True
        return next((self._answers(state, thread) for thread in needed if thread in blocked), [])

    def _meeting(self, state: State, event: Event) -> list[Event]:
        """A fence alone, or the events of a barrier once all have come to it."""
        found = []
        for thread in event.party:
            segment, at = state.places[thread]
            step = segment.steps[at] if at < len(segment.steps) and thread not in state.held else None
            if not isinstance(step, Event) or step.instance != event.instance:
                return []
            found.append(step)
        return found or [event]

    def _perform(self, events: Sequence[Event], state: State) -> bool:
        for event in events:
            segment, at = state.places[event.thread]
            state.places[event.thread] = segment, at + 1
            state.events[event.thread] += (event,)
        return True

    def _order(self, state: State, event: Event) -> tuple[tuple[Event, ...], int]:
        """The writes to its location, and the place among them of its own thread's last, or of the initial one."""
        assert event.location
        order = state.co.setdefault(event.location, (self._program.initial_write(event.location),))
        return order, max(at for at, write in enumerate(order) if write.thread in (-1, event.thread))

    def _writes(self, state: State, write: Event) -> list[Move]:
        order, own = self._order(state, write)

        def place(at: int, state: State) -> bool:
            assert write.location
            state.co[write.location] = (*order[:at], write, *order[at:])
            state.checked &= len(order) == own + 1 and not write.partner
            rivals = (read for read in state.waiting if read.location == write.location and read.thread != write.thread)
            state.offers = tuple((read, write) for read in rivals)
            return self._perform([write], state)

        return [partial(place, at) for at in range(len(order), own, -1)]

    def _reads(self, state: State, read: Event) -> list[Move]:
        order, own = self._order(state, read)
        sources = [write for at, write in enumerate(order) if at == own or write.thread not in (-1, read.thread)]

        def wait(state: State) -> bool:
            state.waiting += (read,)
            state.held |= {read.thread}
            return self._perform([read], state)

        def take(write: Event, state: State) -> bool:
            return self._perform([read], state) and self._take(read, write, state)

        return [*(partial(take, write) for write in reversed(sources)), *[wait] * self._may_come(state, read)]

    def _take(self, read: Event, write: Event, state: State) -> bool:
        symbol, value = read.value, resolve(write.value, state.values)
        assert isinstance(symbol, Symbol)
        state.rf[read], state.checked = write, False
        if read not in state.waiting:
            state.values[symbol] = value
            return True
        state.waiting = tuple(other for other in state.waiting if other is not read)
        if state.events[read.thread][-1] is read:
            state.held -= {read.thread}
        assumed, state.assumed = state.assumed, ()
        if not isinstance(value, int) and symbol in value.symbols:
            state.circular = True
            assumed += (Assumption(self._program.logic.equal(symbol, value), 1),)
        else:
            state.values[symbol] = value
        return all(self.assume(assumption, state) for assumption in assumed)

    def _answers(self, state: State, thread: int) -> list[Move]:
        fork = state.places[thread][0].ending
        assert isinstance(fork, Fork)
        if not fork.answers:
            raise LimitError("an address depends on a value that is not known")

        def guess(answer: int, state: State) -> bool:
            free = not isinstance(fork.question, Symbol | Term)
            return (free or self.assume(Assumption(fork.question, answer), state)) and self._answer(
                thread, answer, state
            )

        return [partial(guess, answer) for answer in fork.answers]

    def _answer(self, thread: int, answer: int, state: State) -> bool:
        segment = state.places[thread][0]
        state.strayed |= segment.run.strayed
        state.places[thread] = segment.after(answer), 0
        return True

    def _is_awaited(self, state: State, value: Symbol | Term) -> bool:
        return any(read.value in value.symbols for read in state.waiting)

    def assume(self, assumption: Assumption, state: State) -> bool:
        """A value out of thin air is taken to be one of the samples. An input may be anything."""
        value = resolve(assumption.value, state.values)
        if isinstance(value := state.facts.get(value, value), int):
            return value == assumption.wanted
        if self._is_awaited(state, value):
            state.assumed += (assumption,)
            return True
        state.facts = {**state.facts, value: assumption.wanted}
        if state.doubtful:
            return True
        self.work += _SAMPLING_WORK
        self._budget.spend(_SAMPLING_WORK)
        samples = self._sampler.narrow(state.samples, value, assumption.wanted)
        if samples is None:
            state.doubtful = True
            return any(symbol.kind != "read" for symbol in value.symbols)
        state.samples = samples
        return True
