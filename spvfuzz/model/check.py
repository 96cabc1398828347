"""Asks a model about a program: its outcomes, its condition, its races."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from spvfuzz.errors import UnsupportedError
from spvfuzz.model import conditions
from spvfuzz.model.budget import Budget, LimitError
from spvfuzz.model.events import MAX_EVENTS, Event, Location
from spvfuzz.model.explore import Search, State
from spvfuzz.model.formula import Model, Valuation, bound
from spvfuzz.model.graph import Graph
from spvfuzz.model.paths import Paths
from spvfuzz.model.program import Probe, Program
from spvfuzz.model.terms import Sampler, Scalar, Symbol, Term, resolve
from spvfuzz.model.thread import Assumption

BOUNDS = (1, 2, 4, 8, 16, 32, 64)  # tried in turn where none is given
MAX_OUTCOMES = 10_000
_MOST_COMBINATIONS = 256
_PATIENCE = 20_000  # work that is spent on more outcomes once the questions are answered

Outcome = tuple[tuple[Location, int | None], ...]  # None for a value that is not known


@dataclass(frozen=True)
class Execution:
    state: State
    flag: str = ""  # the flag that it raises,
    racing: tuple[Event, ...] = ()  # and two events that do


@dataclass
class Answer:
    program: Program
    model: Model
    bound: int
    holds: bool | None = None
    racy: bool | None = None
    complete: bool = False  # the loop bound cut nothing short
    exhaustive: bool = False  # `outcomes` has all that there are within the bound
    outcomes: dict[Outcome, Execution] = field(default_factory=dict)
    witness: Execution | None = None  # of an `exists`, or against a `forall`
    race: Execution | None = None
    reason: str = ""  # why something is left open
    oddities: set[str] = field(default_factory=set)  # of allowed executions: cut, spinning, stuck, circular, strayed

    def named(self, outcome: Outcome) -> dict[str, int | None]:
        """With signed values."""
        program, values = self.program, dict(outcome)
        probes = {
            program.name(location): Probe(location, program.sizes[location])
            for location in values
            if program.observed is None
        }
        probes |= {name: program.probes[name] for name in program.observed or ()}
        return {name: signed(values[probe.location], probe.size) for name, probe in probes.items()}


def signed(value: int | None, size: int) -> int | None:
    return value and value - (value >> 8 * size - 1 << 8 * size)


def spelled(named: Mapping[str, int | None]) -> str:
    return (
        "  ".join(f"{name}={'?' if value is None else value}" for name, value in named.items()) or "nothing is written"
    )


def check(
    program: Program,
    model: Model,
    loops: int | None = None,
    seconds: float = 20,
    memory: int = 4 << 30,
    list_all: bool = False,
) -> Answer:
    """Unless `list_all`, a long list of outcomes is cut short once the condition and the race are settled."""
    budget = Budget(seconds, memory)
    answer = None
    for each in BOUNDS if loops is None else (loops,):
        last, answer = answer, _Check(program, model, each, budget, list_all).run()
        if last and not answer.exhaustive and None in (answer.holds, answer.racy):
            return last
        if "cut" not in answer.oddities or not answer.exhaustive:
            break
    assert answer is not None
    return answer


class _Check:
    def __init__(self, program: Program, model: Model, loops: int, budget: Budget, list_all: bool) -> None:
        self._program, self._model, self._budget, self._list_all = program, model, budget, list_all
        self._answer = Answer(program, model, loops)
        self._doubts: set[str] = set()  # what executions that may not exist would change

    def run(self) -> Answer:
        answer, program = self._answer, self._program
        race_free = uncut = futile = False
        try:
            paths = Paths(program, answer.bound, self._budget)
            race_free, uncut = self._cannot_race(paths), not paths.can_stop("cut", "unsupported")
            futile = not program.condition or self._cannot_be_witnessed(paths, program.condition)
            self._search = search = Search(program, self._model, paths, Sampler(self._constants()), self._budget)
            for state, graph, valuation in search.executions():
                self._note(state, graph, valuation)
                settled = (answer.race or (race_free and uncut)) and (
                    answer.witness or (futile and (uncut or not program.condition))
                )
                if settled and search.wants_doubtful and not self._list_all:
                    search.most_work, search.wants_doubtful = search.work + _PATIENCE, False
            answer.exhaustive = True
        except (LimitError, UnsupportedError) as error:
            answer.reason = str(error)
        except RecursionError:
            answer.reason = "values or definitions are nested too deeply"
        searched = answer.exhaustive
        if self._doubts:
            answer.reason = answer.reason or "it depends on inputs that are not given, or on inexact results"
        answer.exhaustive &= "outcomes" not in self._doubts
        answer.complete = uncut or (searched and "cut" not in answer.oddities | self._doubts)
        if answer.race or race_free or (searched and "race" not in self._doubts):
            answer.racy = bool(answer.race)
        if not program.condition:
            answer.holds = True
        elif answer.witness or (futile and uncut) or (searched and "witness" not in self._doubts):
            answer.holds = bool(answer.witness) == (program.condition.quantifier == "exists")
        return answer

    def _constants(self) -> list[int]:
        program = self._program
        formulas = [program.filter, program.condition and program.condition.formula]
        asked = [each for formula in formulas if formula for each in formula.operands() if isinstance(each, int)]
        return [*asked, *(inst.args[0] for inst in program.module.all("OpConstant"))]

    def _cannot_race(self, paths: Paths) -> bool:
        """Whether no two events could raise a flag, whatever else happens. That spares a counter its n! orders."""
        events = paths.possible_events()
        if events is None or 2 * sum(map(len, events)) > MAX_EVENTS:
            return False
        valuation = Graph(self._program, events).valuation({}, {})
        return not any(flag.negated or valuation(bound(flag.offence, True, False)) for flag in self._model.flags)

    def _cannot_be_witnessed(self, paths: Paths, condition: conditions.Condition) -> bool:
        """Whether a `forall` holds whichever write comes last at each location, so that their orders need no search."""
        program, parts = self._program, [condition.formula]
        for part in parts if condition.quantifier == "forall" else ():
            if part.op == "all_of":
                parts += part.args
                continue
            probes = {name: program.probes[name] for name in part.names()}
            options = [paths.final_values(probe.location) or () for probe in probes.values()]
            if not 0 < math.prod(map(len, options)) <= _MOST_COMBINATIONS or any(
                program.objects[probe.location.object].space == "sink" for probe in probes.values()
            ):
                return False
            for values in itertools.product(*options):
                final = {
                    probe.location: value
                    for probe, value in zip(probes.values(), values, strict=True)
                    if value is not None
                }
                if self._truth(part, final, State([], [])) != 1:
                    return False
        return condition.quantifier == "forall"

    def _note(self, state: State, graph: Graph, valuation: Valuation) -> None:
        answer, program = self._answer, self._program
        endings = [state.ending(thread) for thread in range(len(program.threads))]
        for ending in endings:
            if ending and ending.how == "unsupported":
                raise UnsupportedError(f"not supported: {ending.reason}")
        final: dict[Location, Scalar] = {location: order[-1].value for location, order in state.co.items()}
        for segment, _ in state.places:
            final.update(segment.run.results)
        if program.filter and not self._search.assume(Assumption(self._truth(program.filter, final, state), 1), state):
            return
        ways = {ending.how if ending else "stuck" for ending in endings}
        flag = None if answer.race else next(filter(valuation.breaks, self._model.flags), None)
        strayed = state.strayed or any(segment.run.strayed for segment, _ in state.places)
        if state.doubtful:
            self._doubts |= {"outcomes"} | ways & {"cut"} | ({"race"} if flag else set())
        else:
            seen = {
                "cut": "cut" in ways,
                "spinning": "spinning" in ways,
                "circular": state.circular,
                "strayed": strayed,
            }
            seen["stuck"] = ways - {"done"} == {"stuck"}
            answer.oddities.update(name for name, holds in seen.items() if holds)
            if flag:
                pairs = [] if flag.offence.is_set else graph.algebra.pairs(valuation(flag.offence))
                answer.race = Execution(state, flag.name, tuple(graph.events[at] for pair in pairs[:1] for at in pair))
        if ways == {"done"}:
            self._note_outcome(state, final)

    def _note_outcome(self, state: State, final: Mapping[Location, Scalar]) -> None:
        answer, program = self._answer, self._program
        if program.condition and not answer.witness:
            sought = self._truth(program.condition.formula, final, state)
            if self._search.assume(Assumption(sought, program.condition.quantifier != "forall"), other := state.copy()):
                if other.doubtful:
                    self._doubts.add("witness")
                else:
                    answer.witness = Execution(other)
        if state.doubtful:
            return
        if program.observed is None:
            written = (location for location in final if len(state.co.get(location, "..")) > 1)
            probes = [
                Probe(at, program.sizes[at]) for at in sorted(written) if program.objects[at.object].space != "local"
            ]
        else:
            probes = [program.probes[name] for name in program.observed]
        values = [(probe.location, self._final(probe, final, state)) for probe in probes]
        outcome = tuple((location, None if isinstance(value, Symbol | Term) else value) for location, value in values)
        if outcome not in answer.outcomes:
            if len(answer.outcomes) >= MAX_OUTCOMES:
                raise LimitError(f"there are more than {MAX_OUTCOMES} outcomes")
            answer.outcomes[outcome] = Execution(state)

    def _final(self, probe: Probe, final: Mapping[Location, Scalar], state: State) -> Scalar:
        self._program.claim(*probe)
        return (
            resolve(final[probe.location], state.values) if probe.location in final else self._program.initial(*probe)
        )

    def _truth(self, formula: conditions.Formula, final: Mapping[Location, Scalar], state: State) -> Scalar:
        probes = self._program.probes
        return conditions.truth(
            formula, lambda name: (self._final(probes[name], final, state), 8 * probes[name].size), self._program.logic
        )
