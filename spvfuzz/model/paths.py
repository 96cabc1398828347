"""The tree of a thread's paths, unfolded as far as it is needed."""

from collections.abc import Iterator
from functools import cached_property

from spvfuzz.model import instructions  # noqa: F401 (fills the table of handlers)
from spvfuzz.model.budget import Budget
from spvfuzz.model.events import Event, Location
from spvfuzz.model.program import Program
from spvfuzz.model.terms import Scalar
from spvfuzz.model.thread import Fork, Plan, Run, Stop
from spvfuzz.spirv.module import Id

_MAX_SURVEYED = 2000  # segments of one thread


class Segment:
    """What a thread does from one fork to the next."""

    def __init__(self, run: Run, depth: int = 0) -> None:
        self.ending: Fork | Stop = run.proceed()
        self.run, self.steps = run, run.steps
        self.depth = depth  # the number of steps before it
        self._children: dict[int, Segment] = {}
        self.later_writes: frozenset[Location] | None = None  # of all that can follow it; None if not surveyed

    def after(self, answer: int) -> "Segment":
        if answer not in self._children:
            assert isinstance(self.ending, Fork)
            self._children[answer] = Segment(self.run.fork(self.ending.question, answer), self.depth + len(self.steps))
        return self._children[answer]

    def children(self) -> Iterator["Segment"]:
        return map(self.after, self.ending.answers if isinstance(self.ending, Fork) else ())

    @cached_property
    def last_writes(self) -> dict[Location, int]:
        return {
            step.location: at
            for at, step in enumerate(self.steps)
            if isinstance(step, Event) and step.location and "W" in step.tags
        }

    def may_write(self, location: Location, start: int) -> bool:
        """Whether the thread may still do so, having come to this step."""
        return self.last_writes.get(location, -1) >= start or self.later_writes is None or location in self.later_writes


def _survey(root: Segment) -> list[Segment] | None:
    """All segments, if they are few enough and all can be foreseen."""
    segments = [root]
    for segment in segments:
        if len(segments) > _MAX_SURVEYED or (isinstance(segment.ending, Fork) and not segment.ending.answers):
            return None
        segments += segment.children()
    for segment in reversed(segments):
        segment.later_writes = frozenset().union(
            *(child.last_writes.keys() | (child.later_writes or set()) for child in segment.children())
        )
    return segments


class Paths:
    def __init__(self, program: Program, bound: int, budget: Budget) -> None:
        plans: dict[Id, Plan] = {}
        self.roots = [Segment(Run(program, thread, bound, plans, budget)) for thread in range(len(program.threads))]
        self._surveys: list[list[Segment]] = []
        for root in self.roots:
            if (survey := _survey(root)) is None:
                break
            self._surveys.append(survey)

    def can_stop(self, *ways: str) -> bool:
        endings = (segment.ending for survey in self._surveys for segment in survey)
        return len(self._surveys) < len(self.roots) or any(isinstance(e, Stop) and e.how in ways for e in endings)

    def final_values(self, location: Location) -> set[Scalar | None] | None:
        """All that may be left there, with None for the initial value; or None if that cannot be foreseen."""
        if self.can_stop("unsupported"):
            return None
        segments = [segment for survey in self._surveys for segment in survey]
        writes = [each.steps[each.last_writes[location]] for each in segments if location in each.last_writes]
        values: set[Scalar | None] = {write.value for write in writes}
        return values if any(location in root.last_writes for root in self.roots) else values | {None}

    def possible_events(self) -> list[list[Event]] | None:
        """For each thread, one of each kind at each depth, so that any two that occur together are in program order."""
        if self.can_stop("unsupported"):
            return None
        found = []
        for survey in self._surveys:
            kinds = {
                (segment.depth + at, step.location, step.tags, step.instance): step
                for segment in survey
                for at, step in enumerate(segment.steps)
                if isinstance(step, Event)
            }
            found.append([kinds[key] for key in sorted(kinds, key=lambda key: key[0])])
        return found
