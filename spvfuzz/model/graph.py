"""The events of an execution, whole or in part, as the base sets and relations of a model."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property

from spvfuzz.model.events import Event, Location
from spvfuzz.model.formula import Node, Valuation, base
from spvfuzz.model.program import Program
from spvfuzz.model.relations import algebra

_PLACE_DEPTHS = {"sdv": 1, "sqf": 1, "swg": 2, "ssg": 3}


class Graph:
    """All that follows from the events alone. It serves every choice of rf and co."""

    def __init__(self, program: Program, threads: Sequence[Sequence[Event]]) -> None:
        self._program, self._threads = program, threads
        own = [event for thread in threads for event in thread]
        locations = dict.fromkeys(event.location for event in own if event.location)
        self.events = [*map(program.initial_write, locations), *own]
        self.index = {event: at for at, event in enumerate(self.events)}
        self.algebra = algebra(len(self.events))
        self._fixed: dict[Node, int] = {}

    def valuation(self, rf: Mapping[Event, Event], co: Mapping[Location, Sequence[Event]]) -> Valuation:
        chosen = {
            base("rf", False): self._pairs((write, read) for read, write in rf.items()),
            base("co", False): self._orders(co.values()),
        }
        return Valuation(self.algebra, self._given, self._fixed, chosen)

    def _pairs(self, pairs: Iterable[tuple[Event, Event]]) -> int:
        index, stride = self.index, self.algebra.stride
        return sum(1 << index[a] * stride + index[b] for a, b in pairs)

    def _orders(self, chains: Iterable[Sequence[Event]]) -> int:
        relation, index, stride = 0, self.index, self.algebra.stride
        for chain in chains:
            later = 0
            for event in reversed(chain) if len(chain) > 1 else ():
                relation |= later << index[event] * stride
                later |= 1 << index[event]
        return relation

    def _same(self, key: Callable[[Event], Hashable]) -> int:
        """An event whose key is None is related to nothing."""
        classes: dict[Hashable, int] = defaultdict(int)
        for at, event in enumerate(self.events):
            classes[key(event)] |= 1 << at
        return sum(self.algebra.product(members, members) for name, members in classes.items() if name is not None)

    @cached_property
    def _sets(self) -> dict[str, int]:
        kinds: dict[frozenset[str], int] = defaultdict(int)
        for at, event in enumerate(self.events):
            kinds[event.tags] |= 1 << at
        sets: dict[str, int] = defaultdict(int)
        for tags, members in kinds.items():
            for tag in tags:
                sets[tag] |= members
        return sets

    @cached_property
    def _internal(self) -> int:
        return self._same(lambda event: event.thread if event.thread >= 0 else None) | self.algebra.identity

    def _given(self, node: Node) -> int:
        if node.is_set:
            return self._sets[node.name]
        match node.name:
            case "po":
                return self._orders(self._threads)
            case "id":
                return self.algebra.identity
            case "int":
                return self._internal
            case "ext":
                return self.algebra.everything ^ self._internal
            case "loc" | "vloc":
                return self._same(lambda event: event.location)
            case "syncbar":
                return self._same(lambda event: event.instance)
            case "amo":
                return self._pairs((e.partner, e) for e in self.events if e.partner and e.partner in self.index)
            case name if name in _PLACE_DEPTHS:
                places = [thread.place[: _PLACE_DEPTHS[name]] for thread in self._program.threads]
                return self._same(lambda event: places[event.thread] if event.thread >= 0 else None)
        return 0  # no instruction makes an lxsx pair, and only the host makes ssw
