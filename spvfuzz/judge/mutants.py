"""Makes mutants that can be trusted: each is valid, and the reference has confirmed its answer or supplied it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.cases.limits import MAX_FILE_BYTES, read_bytes
from spvfuzz.errors import InputError, SpvfuzzError, UnsupportedError
from spvfuzz.generate.cases import generate
from spvfuzz.judge import validity
from spvfuzz.judge.check import Judge
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.signatures import first_error
from spvfuzz.kernel.tree import Dialect
from spvfuzz.mutate import catalog
from spvfuzz.mutate.catalog import MUTATORS, Mode, Mutation
from spvfuzz.mutate.dice import Dice
from spvfuzz.reference.compare import differences
from spvfuzz.reference.options import Options
from spvfuzz.rules.book import inspect
from spvfuzz.spirv import binary, text
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Artifact, Form, Job, Status

Unfit = Literal["unreadable", "invalid", "undefined", "unsupported"]

_MOST_MUTATIONS = {"preserve": 8, "change": 3}
_ATTEMPTS = 12
_MOST_UNMOVED = 2
_PARENTS = 32  # kept in memory
_MACROS = re.compile(r"^[ \t]*#[ \t]*(include|define)\b", re.MULTILINE)
# How a test of lit, or of clang's -verify, says that it is meant to fail.
_NEGATIVE = re.compile(rb"\bRUN:[ \t]*not[ \t]|\bXFAIL:|\bexpected-error\b")
_log = logging.getLogger(__name__)


class UnfitError(SpvfuzzError):
    """A case that has no known answer, so that no mutant of it could be trusted."""

    def __init__(self, kind: Unfit, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(frozen=True)
class Mutant:
    oracle: Oracle
    mutations: tuple[Mutation, ...]

    @property
    def case(self) -> Case:
        return self.oracle.case


def dialect_of(case: Case) -> Dialect:
    """The language that mutants of the case are in."""
    if isinstance(case.program, Module):
        return Dialect.VULKAN if case.program.is_shader else Dialect.KERNEL
    return Dialect.KERNEL if case.language is Language.LLVM else Dialect.OPENCL_C


def load_corpus_file(path: str, target_env: str | None = None) -> Case:
    """A file from a folder that may hold anything, such as another project's tests."""
    try:
        case = files.load(path)
    except (InputError, UnsupportedError) as error:
        raise UnfitError("unreadable", str(error).removeprefix(f"{path}: ")) from None
    if case.expect_build_fail or _NEGATIVE.search(read_bytes(Path(path), MAX_FILE_BYTES)):
        raise UnfitError("invalid", "it is a test that is meant to fail")
    return replace(case, target_env=target_env or case.target_env)


def _misplaces_a_built_in(module: Module) -> bool:
    """The translator keeps whatever address space the IR had, and understands only plain loads from such a variable."""
    variables = (inst for inst in module.all("OpVariable") if "BuiltIn" in module.decorations.get(inst.result, {}))
    return not module.is_shader and any(inst.args[0] != "Input" for inst in variables)


def _as_in_a_file(case: Case) -> Case:
    """With the ids that reading it back would give. They choose a mutation's place, and some faults depend on them."""
    return replace(case, program=text.parse(text.render(case.program))) if isinstance(case.program, Module) else case


def same_answer(before: Oracle, after: Oracle) -> bool:
    """Whether each allows what the other gives."""
    return all(
        not differences(one.buffers, other.buffers, launch, refine=True)
        for launch, old, new in zip(before.case.launches, before.outcomes, after.outcomes, strict=True)
        for one, other in ((old, new), (new, old))
    )


class Breeder:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._last: tuple[Case, Oracle] | None = None
        self.corpus_parent = lru_cache(_PARENTS)(lambda path, env=None: self.adopt(load_corpus_file(path, env)))

    def consult(self, case: Case, max_steps: int = Options.max_steps) -> Oracle:
        """As the judge's. A module has to keep the rules that no validator checks, too."""
        oracle = self._judge.consult(case, max_steps)
        if isinstance(case.program, Module) and oracle.status != "invalid":
            for violation in inspect(case.program, str(oracle.case.target_env)).binding:
                return replace(oracle, status="invalid", reason=violation.explain(case.program))
            if _misplaces_a_built_in(case.program):
                return replace(oracle, status="invalid", reason="a built-in variable is not in the Input storage class")
        return oracle

    def examine(self, case: Case) -> Oracle:
        """Raises UnfitError if the case is invalid or undefined, or at odds with its own header."""
        try:
            oracle = self.consult(case)
        except InputError as error:
            raise UnfitError("unreadable", str(error)) from None
        if oracle.status in ("invalid", "undefined"):
            raise UnfitError(oracle.status, f"it is {oracle.status}: {oracle.reason}")
        if oracle.header == "mismatch":
            raise UnfitError("invalid", "the reference does not give the values in its header")
        return oracle

    def examine_file(self, path: str, target_env: str | None) -> Oracle:
        """A corpus file as it stands. A lit test is written for its own flags, so the reference must vouch for it."""
        oracle = self.examine(load_corpus_file(path, target_env))
        if oracle.status != "ok" and b"RUN:" in read_bytes(Path(path), MAX_FILE_BYTES):
            raise UnfitError("unsupported", f"the reference has no answer for it: {oracle.reason}")
        return oracle

    def adopt(self, case: Case) -> Oracle:
        """A case as the mutators take it, with its answer. Raises UnfitError."""
        case = replace(case, twin=None, shows=None, origin=case.origin or Path(case.file).name)
        if case.language is Language.LLVM:
            case = self._translated(case)
        if case.language not in (Language.SPIRV, Language.OPENCL_C):
            raise UnfitError("unsupported", "the mutators take SPIR-V, OpenCL C and LLVM IR")
        if self._last and self._last[0] == case:  # a campaign takes several mutants from each generated case
            return self._last[1]
        self._last = case, self._adopted(case)
        return self._last[1]

    def _adopted(self, case: Case) -> Oracle:
        parent = self.examine(case)
        if parent.status != "ok":
            raise UnfitError("unsupported", f"the reference has no answer for it: {parent.reason}")
        if any(options.groups is not None for options in parent.options):
            raise UnfitError("unsupported", "its launch is too large for the reference to run whole")
        if isinstance(case.program, Module):
            return replace(parent, case=_as_in_a_file(parent.case))
        return self._expanded(parent) if _MACROS.search(case.program) else parent

    def is_fit(self, path: str) -> bool:
        try:
            return bool(self.corpus_parent(path))
        except UnfitError:
            return False

    def _translated(self, case: Case) -> Case:
        """What the translator makes of the IR is a parent in its own right, whether or not it means the same."""
        job = Job(Artifact(Form.LLVM, str(case.program).encode()), case, validity.SOURCE_ENV, limits=self._judge.limits)
        reply = self._judge.toolbox.stock("llvm-spirv").run(job)
        try:
            module = binary.decode(reply.output.data) if reply.output else None
        except (InputError, UnsupportedError):
            module = None
        if reply.status is not Status.OK or module is None:
            raise UnfitError(
                "unsupported", f"llvm-spirv makes no module of it: {first_error(reply.log) or reply.ending}"
            )
        return replace(case, language=Language.SPIRV, program=module, route=None, flags={})

    def _expanded(self, parent: Oracle) -> Oracle:
        """Without macros, which hide code from the syntax tree, if that gives the same answer."""
        reading = self._judge.toolbox.preprocess(parent.case)
        options = tuple(word for word in parent.case.build_options if not re.match(r"-[DI].", word))
        case = replace(parent.case, program=reading.text, build_options=options)
        return (reading.reply.status is Status.OK and self._confirmed(parent, case, "preserve")) or parent

    def _confirmed(self, parent: Oracle, case: Case, mode: Mode) -> Oracle | None:
        budget = 20 * max(outcome.steps for outcome in parent.outcomes) + 20_000
        oracle = self.consult(case, budget)
        if oracle.status != "ok":
            _log.debug("dropping a mutant that is %s: %s: %s", oracle.status, oracle.reason, case.origin)
            return None
        if any(options.groups is not None for options in oracle.options):
            return None
        if mode == "preserve" and not same_answer(parent, oracle):
            _log.debug("dropping a mutant that has another answer: %s", case.origin)
            return None
        stated = mode == "preserve" and all(launch.expected for launch in case.launches)
        return oracle if stated else replace(oracle, case=oracle.with_expected())

    def _applied(self, case: Case, mutation: Mutation) -> Case | None:
        def donor() -> Case:
            if mutation.donor:
                return self.corpus_parent(mutation.donor).case
            return generate(dialect_of(case), mutation.seed).case

        return catalog.applied(case, mutation, donor)

    def _finished(self, parent: Oracle, case: Case, mutations: Sequence[Mutation]) -> Mutant | None:
        mode: Mode = "change" if any(MUTATORS[one.name].mode == "change" for one in mutations) else "preserve"
        origin = catalog.record(parent.case.origin, mutations) if mutations else parent.case.origin
        oracle = self._confirmed(parent, _as_in_a_file(replace(case, origin=origin, file="")), mode)
        return Mutant(oracle, tuple(mutations)) if oracle else None

    def breed(
        self, parent: Oracle, mode: Mode, seed: int, only: Sequence[str] = (), donors: Sequence[str] = ()
    ) -> Mutant | None:
        """The mutant of this seed, of an adopted case. None if several attempts in a row were dropped."""
        dice = Dice(f"{mode} {seed}")
        names = [name for name in catalog.names(parent.case.language, mode) if name in only or not only]
        urn = [name for name in names for _ in range(MUTATORS[name].weight)]
        unmoved: list[Mutant] = []  # changed, but with the parent's answer
        for attempt in range(_ATTEMPTS if urn else 0):
            case, mutations = parent.case, []
            for _ in range(dice.between(1, max(1, _MOST_MUTATIONS[mode] - attempt))):
                name = dice.pick(urn)
                donor = dice.pick(donors) if donors and name == "splice" else ""
                mutation = Mutation(name, dice.below(10**6), donor)
                if (mutated := self._applied(case, mutation)) and mutated.program != case.program:
                    case = mutated
                    mutations.append(mutation)
            if mutations and (mutant := self._finished(parent, case, mutations)):
                if mode == "preserve" or len(unmoved) == _MOST_UNMOVED or not same_answer(parent, mutant.oracle):
                    return mutant
                unmoved.append(mutant)
        return next(iter(unmoved), None)

    def replay(self, parent: Oracle, mutations: Sequence[Mutation]) -> Mutant | None:
        """These mutations of an adopted case, but for those that find no place. None if the mutant is dropped."""
        case, made = parent.case, []
        for mutation in mutations:
            if mutated := self._applied(case, mutation):
                case = mutated
                made.append(mutation)
        return self._finished(parent, case, made)
