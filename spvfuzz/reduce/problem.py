"""A reduction problem: the best case so far, the test it must pass, and the one gate that every candidate goes through.

Which candidates are tested, and which are kept, depends on the answers alone and never on timing or on the number of
workers. That is why the result is the same for any `--jobs`.
"""

import math
import os
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from spvfuzz.reduce.workers import Map, Question, check_clock, workers
from spvfuzz.tools import template

T = TypeVar("T")
E = TypeVar("E")
Watch = Callable[[str, int, int], None]  # is told the pass, the size and the calls so far

_TRIAL = 0  # in place of a number of tries: one run, to see whether the fault is steady
_GIVE_UP_AFTER = 8  # misses
_RATE_TRIALS = 20
_MISS_CHANCE = 0.05  # of a flaky fault that a candidate still has
_MOST_TRIES = 20
_MOST_RECALLED = 3000  # in size; telling what an edit changed would take longer than it saves
_LONGEST_TRAIL = 32  # cases
_LONG_RUN = 4  # of failures
_MOST_GUESSES = 4  # in a row: a job that looks further ahead is nearly always wasted
_FEW = 3  # halving so few edits costs more calls than trying each


Parts = Callable[[Any], Iterable[Hashable]]  # of a case: small pieces, each with what stands next to it


class Weight(NamedTuple):
    rank: tuple[Any, ...]  # lower is simpler
    size: int  # what the user is shown: instructions or tokens
    digest: int


class ImpatientError(Exception):
    """The running pass has used the calls it was allowed."""


@dataclass
class Effort:
    """What the problems of one reduction share."""

    jobs: int = 1
    batch: int = 1  # candidates made from the same best case, and so free to run side by side
    deadline: float | None = None  # on the clock of time.monotonic
    watch: Watch | None = None
    calls: int = 0
    wasted: int = 0  # those that a recipe's limit does not count
    rate: float = 1.0  # how often the fault shows
    consult: Callable[[Any], Any] | None = None  # runs the reference on source, for the passes that go by values
    looks_ahead: bool = True  # whether a fork may run the passes on, to see what they will ask; see `workers`

    @property
    def tries(self) -> int:
        if not 0 < self.rate < 1:
            return 1
        return min(_MOST_TRIES, max(2, math.ceil(math.log(_MISS_CHANCE) / math.log(1 - self.rate))))


@dataclass
class Turn:
    """One run of one pass."""

    name: str = ""
    patience: float = math.inf  # the calls it may make; each hundredth that it takes off the size earns one more
    last_call: float = math.inf
    hopeful: bool = True  # whether most of its edits are expected to succeed
    start_size: int = 1
    sure: bool = False  # its first candidate is likely to pass, which only tells idle jobs what to prepare for
    calls: int = 0
    offered: int = 0
    accepted: int = 0
    streak: int = 0  # the latest answers that were alike: above zero for yes, below for no


@dataclass
class _Chunk(Generic[E]):
    edits: Sequence[E]
    other_half: "_Chunk[E] | None" = field(default=None, repr=False)  # set on the second half of a chunk that failed
    accepted: bool = False
    untried: bool = False  # no chunk that held it has failed

    def parts(self, few: int = _FEW) -> "list[_Chunk[E]]":
        count = len(self.edits)
        if count <= few:
            return [_Chunk([edit]) for edit in self.edits] if count > 1 else []
        first = _Chunk(self.edits[: count // 2])
        return [first, _Chunk(self.edits[count // 2 :], first)]


class Problem(Generic[T]):
    """`best` passes the test, once `confirm` has said so of the start; `evidence` is what the test said of it."""

    def __init__(self, start: T, weigh: Callable[[T], Weight], effort: Effort, ask: Map, parts: Parts | None) -> None:
        """With `parts`, a change that has failed is not tried on later cases, until they are half the size."""
        self.effort = effort
        self.turn = Turn()
        self._weigh = weigh
        self._ask = ask
        self._state: tuple[T, Weight, Any] = (start, weigh(start), None)  # one field, so that Ctrl-C cannot tear it
        self._failed: set[int] = set()
        self._parts = parts
        self._best_parts: Counter[Hashable] | None = None
        self._failed_changes: dict[int, int] = {}  # each with the size of the case that it was made to
        self._owner = os.getpid()
        self.trail = [start]  # earlier best cases, the oldest first

    @property
    def best(self) -> T:
        return self._state[0]

    @property
    def weight(self) -> Weight:
        return self._state[1]

    @property
    def evidence(self) -> Any:
        return self._state[2]

    def assume(self, evidence: Any) -> None:
        """Take the start to pass the test, without a call."""
        self._state = (self.best, self.weight, evidence)

    def confirm(self, trials: int) -> bool:
        """Test the best case several times. If it misses once, measure how often it shows and retry from then on."""
        answers = list(self._answers([self.best] * trials, _TRIAL))
        if not all(answers):
            answers += self._answers([self.best] * (_GIVE_UP_AFTER - trials), _TRIAL)
            answers += self._answers([self.best] * (_RATE_TRIALS - len(answers)) * any(answers), _TRIAL)
            self.effort.rate = sum(map(bool, answers)) / len(answers)
            self._failed.clear()
            self._failed_changes.clear()
        self.assume(next(filter(None, answers), self.evidence))
        return any(answers)

    def _answers(self, candidates: Sequence[T], tries: int, expected: bool = True) -> Iterator[Any]:
        effort = self.effort
        yes = (self.evidence or True) if effort.looks_ahead else None
        for calls, answer in self._ask([Question((candidate, tries), yes, expected) for candidate in candidates]):
            effort.calls += calls
            if effort.watch and os.getpid() == self._owner:
                effort.watch(self.turn.name, self.weight.size, effort.calls)
            yield answer

    def _adopt(self, state: tuple[T, Weight, Any]) -> None:
        self._state, self._best_parts = state, None
        self.trail.append(self.best)
        if len(self.trail) > _LONGEST_TRAIL:
            del self.trail[1:-1:2]

    def _change(self, candidate: T) -> int:
        """Stands for what the candidate has changed, whatever else the best case holds. 0 if there is no telling."""
        if not self._parts or self.weight.size > _MOST_RECALLED:
            return 0
        old = self._best_parts = self._best_parts or Counter(self._parts(self.best))
        changed = frozenset(old.items() ^ Counter(self._parts(candidate)).items())
        return hash(changed) if changed else 0

    def _note_failure(self, candidate: T, weight: Weight) -> None:
        self._failed.add(weight.digest)
        if change := self._change(candidate):
            self._failed_changes[change] = self.weight.size

    def _has_failed(self, candidate: T, weight: Weight) -> bool:
        if weight.digest in self._failed or not self._failed_changes:
            return weight.digest in self._failed
        return self._failed_changes.get(self._change(candidate), math.inf) < 2 * self.weight.size

    def ask(self, case: T) -> Any:
        """What the test says of a case that is no candidate."""
        return next(self._answers([case], self.effort.tries))

    def offer(self, candidate: T) -> bool:
        """Whether the candidate of an outside reducer passes. That has an ordering of its own, so it is always told."""
        weight = self._weigh(candidate)
        if weight.digest == self.weight.digest or weight.digest in self._failed:
            return weight.digest == self.weight.digest
        if self.effort.calls >= self.turn.last_call:
            raise ImpatientError
        if not (answer := self.ask(candidate)):
            self._failed.add(weight.digest)
        elif weight.rank < self.weight.rank:
            self._adopt((candidate, weight, answer))
        return bool(answer)

    def attempt(self, candidate: T | None) -> bool:
        return self.choose([candidate], lambda made: made)

    def choose(self, options: Sequence[E], make: Callable[[E], T | None]) -> bool:
        """Keep the first option that is simpler and passes. Put the best first."""
        before = self.weight
        for start in range(0, len(options), self.effort.batch):
            self.search(options[start : start + self.effort.batch], lambda edits: make(edits[0]), singly=True)
            if self.weight != before:
                return True
        return False

    def search(self, edits: Sequence[E], apply: Callable[[Sequence[E]], T | None], *, singly: bool = False) -> None:
        """Keep as many of the edits as the test allows: all at once, then by halves.

        `apply` makes a candidate from the case that the edits were made for, or None if it can tell that the candidate
        is broken. Where two edits clash, the earlier wins.
        """
        turn = self.turn
        turn.offered += len(edits)
        step = 1 if singly else len(edits) if turn.hopeful else math.isqrt(len(edits) // 16) + 1
        queue = deque(_Chunk(edits[at : at + step], untried=True) for at in range(0, len(edits), max(step, 1)))
        kept: list[E] = []
        while queue:
            if (
                turn.calls >= turn.patience + 100 * (1 - self.weight.size / turn.start_size)
                or self.effort.calls >= turn.last_call
            ):
                raise ImpatientError
            batch = self._fill(queue, kept, apply)
            # Where the first half of a chunk is the first to fail, the blame is likely to be all its own.
            cleared = turn.streak == -1 and all(chunk.other_half for chunk, _, _ in batch)
            expected = turn.streak > 2 or cleared if turn.calls else turn.sure
            turn.calls += len(batch)
            passed = []
            try:
                answers = self._answers([candidate for _, candidate, _ in batch], self.effort.tries, expected)
                for (chunk, candidate, weight), answer in zip(batch, answers, strict=True):
                    turn.streak = max(turn.streak, 0) + 1 if answer else min(turn.streak, 0) - 1
                    if answer:
                        passed.append((chunk, (candidate, weight, answer)))
                    else:
                        self._note_failure(candidate, weight)
                        queue += chunk.parts()
            finally:  # a success is kept even if the time is up before the rest have answered
                passed.sort(key=lambda found: found[1][1].rank)
                for chunk, state in passed[:1]:
                    self._adopt(state)
                    chunk.accepted = True
                    kept += chunk.edits
                    turn.accepted += len(chunk.edits)
            if passed[1:]:  # the other successes are merged, and go on top of this one in the next batch
                queue.appendleft(_Chunk([edit for other, _ in passed[1:] for edit in other.edits]))

    def _next(self, queue: deque[_Chunk[E]]) -> _Chunk[E]:
        """After a run of successes chunks are joined, and after a run of failures small ones are not worth a call."""
        chunk, streak = queue.popleft(), self.turn.streak
        if streak <= -_LONG_RUN and not chunk.untried and 1 < len(chunk.edits) <= 2 * _FEW:
            chunk, *rest = chunk.parts(2 * _FEW)
            queue.extendleft(reversed(rest))
        for _ in range(2 ** min(streak - 1, 10) - 1 if streak > 1 and chunk.untried else 0):
            if queue and queue[0].untried:
                chunk = _Chunk([*chunk.edits, *queue.popleft().edits])
        return chunk

    def _fill(
        self, queue: deque[_Chunk[E]], kept: list[E], apply: Callable[[Sequence[E]], T | None]
    ) -> list[tuple[_Chunk[E], T, Weight]]:
        """The next chunks whose fate only the test can tell."""
        batch: dict[int, tuple[_Chunk[E], T, Weight]] = {}
        while queue and len(batch) < self.effort.batch:
            check_clock(self.effort.deadline)
            chunk = self._next(queue)
            doomed = chunk.other_half and chunk.other_half.accepted
            candidate = None if doomed else apply([*kept, *chunk.edits])
            if candidate is None:
                queue += chunk.parts()
                continue
            weight = self._weigh(candidate)
            if weight.digest == self.weight.digest:
                continue  # what these edits touch is gone already
            if weight.rank >= self.weight.rank or weight.digest in batch or self._has_failed(candidate, weight):
                queue += chunk.parts()
            else:
                batch[weight.digest] = (chunk, candidate, weight)
        return list(batch.values())


@contextmanager
def pose(
    start: T, test: Callable[[T], Any], weigh: Callable[[T], Weight], effort: Effort, parts: Parts | None = None
) -> Iterator[Problem[T]]:
    """`test` answers with anything true for a candidate that still shows the fault."""

    def work(item: tuple[T, int]) -> tuple[int, Any]:
        candidate, tries = item
        for calls in range(1, max(tries, 1) + 1):
            # A fault may show only in some layouts of memory, and the copies of a template have one.
            with template.unused() if tries == _TRIAL or calls > 1 else nullcontext():
                if answer := test(candidate):
                    return calls, answer
        return calls, None

    with workers(work, min(effort.jobs, max(_MOST_GUESSES, 2 * effort.batch)), effort.deadline) as ask:
        yield Problem(start, weigh, effort, ask, parts)
