"""What a case should compute: the module that stands for it, launches that suit it, and the reference's outcomes."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from spvfuzz.cases import clsmith, signature
from spvfuzz.cases.case import Case, Language, Launch
from spvfuzz.errors import SpvfuzzError, UnsupportedError
from spvfuzz.judge import dialect, sampling, validity
from spvfuzz.judge.signatures import first_error
from spvfuzz.judge.standing import Standing
from spvfuzz.llvm.reader import read
from spvfuzz.reference.compare import against_header
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import Outcome
from spvfuzz.reference.run import evaluate
from spvfuzz.spirv import binary
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Limits, Status
from spvfuzz.tools.clang import TYPE_REFUSAL, Doubt
from spvfuzz.tools.toolbox import Toolbox

_log = logging.getLogger(__name__)
_CONTRACTION_OFF = re.compile(r"#\s*pragma\s+(OPENCL|STDC)\s+FP_CONTRACT\s+OFF")
_UNSAFE = ("AllowReassoc", "NSZ")
_FAST_MATH = {
    "-cl-no-signed-zeros": ("NSZ",),
    "-cl-finite-math-only": ("NotNaN", "NotInf"),
    "-cl-unsafe-math-optimizations": _UNSAFE,
    "-cl-fast-relaxed-math": ("Fast", *_UNSAFE),
    "-ffast-math": ("Fast", *_UNSAFE),
}
_RANK = ("undefined", "unsupported", "inconclusive", "ok")


@dataclass(frozen=True)
class Oracle:
    case: Case  # with complete launches, where any could be found, and a target environment
    status: Literal["ok", "undefined", "inconclusive", "unsupported", "invalid"]
    reason: str = ""
    module: Module | None = None
    options: tuple[Options, ...] = ()  # one of each for every launch
    outcomes: tuple[Outcome, ...] = ()

    @property
    def header(self) -> Literal["match", "mismatch"] | None:
        pairs = zip(self.outcomes, self.case.launches, strict=False)
        verdicts = [
            against_header(outcome, launch) for outcome, launch in pairs if launch.expected and outcome.status == "ok"
        ]
        stated = sum(bool(launch.expected) for launch in self.case.launches)
        return (
            "mismatch" if "mismatch" in verdicts else "match" if stated and verdicts.count("match") == stated else None
        )

    def with_expected(self) -> Case:
        """The case with the reference's values in its header."""
        if self.status != "ok":
            return self.case
        pairs = zip(self.case.launches, self.outcomes, strict=True)
        return replace(
            self.case, launches=tuple(replace(launch, expected=outcome.expected(launch)) for launch, outcome in pairs)
        )


def interpret(module: Module, launch: Launch, options: Options) -> Outcome:
    """As `evaluate`. A fault of the reference itself leaves the case unjudged, and ends nothing else."""
    try:
        return evaluate(module, launch, options)
    except SpvfuzzError:
        raise
    except Exception as error:
        _log.debug("the reference failed", exc_info=True)
        return Outcome("unsupported", f"the reference failed on it: {type(error).__name__}: {str(error)[:100]}")


def relaxed(options: Options, flags: Iterable[str], flush: bool = False) -> Options:
    """The options with all that these compiler flags allow."""
    words = set(flags)
    return replace(
        options,
        flush=options.flush or flush or "-cl-denorms-are-zero" in words,
        contract=options.contract or bool(words & {"-cl-mad-enable", "-ffp-contract=fast"}),
        fast_math=options.fast_math.union(*(_FAST_MATH.get(word, ()) for word in words)),
    )


def trusting(case: Case, outcome: Outcome) -> Oracle:
    """For a generated case, which is valid by construction and has been evaluated."""
    module = case.twin or case.program
    assert isinstance(module, Module)
    env = case.target_env or (validity.SOURCE_ENV if case.twin else validity.environments(module)[0])
    return Oracle(replace(case, target_env=env), outcome.status, outcome.explain(), module, (Options(),), (outcome,))


def consult(toolbox: Toolbox, case: Case, limits: Limits, max_steps: int = Options.max_steps) -> Oracle:
    """Raises InputError if a launch does not fit its kernel."""
    options = relaxed(Options(max_steps=max_steps), case.build_options)
    doubts: Sequence[Doubt] = ()
    if isinstance(case.program, Module):
        module = case.program
        env, complaint = _validate(toolbox, case, module, limits)
        case = replace(case, target_env=env)
        if complaint is None:
            return Oracle(case, "invalid", "spirv-val crashed or hung on it", module)
        if complaint:
            return Oracle(case, "invalid", first_error(complaint), module)
        return _launch(case, module, options, doubts)
    if case.language is Language.LITMUS:
        return Oracle(case, "unsupported", "a litmus test is for the memory model to judge")
    if case.language is Language.MLIR:
        return _serialized(toolbox, case, options, limits)
    case = replace(case, target_env=case.target_env or validity.SOURCE_ENV)
    if case.twin:
        return _launch(case, case.twin, replace(options, strict=True), doubts)
    text = str(case.program)
    if case.language is Language.LLVM:
        options = replace(options, origin=Origin.LLVM)
    else:
        reading = toolbox.lower_source(case, limits)
        if reading.reply.status is not Status.OK:
            said = f"clang -O0: {first_error(reading.reply.log) or reading.reply.ending}"
            refused = reading.reply.status in (Status.REJECTED, Status.UNSUPPORTED)
            # Which types a target has is for each front end to say, so another may yet be asked.
            return Oracle(case, "invalid" if refused and not TYPE_REFUSAL.search(said) else "unsupported", said)
        if case.language is Language.SYCL:
            return Oracle(case, "unsupported", "SYCL device code is compiled, but not run")
        options = replace(options, origin=Origin.C, contract=options.contract or not _CONTRACTION_OFF.search(text))
        options = replace(options, any_order=clsmith.is_kernel(text))
        text, doubts = reading.text, reading.doubts
    try:
        return _launch(case, read(text), options, doubts)
    except UnsupportedError as error:
        return Oracle(case, "unsupported", str(error))


def _serialized(toolbox: Toolbox, case: Case, options: Options, limits: Limits) -> Oracle:
    """A case in MLIR stands for the first valid module that some release makes of it."""
    complaints = []
    for made in dialect.serializations(toolbox, case, limits):
        try:
            module = None if isinstance(made, str) else binary.decode(made)
        except SpvfuzzError as error:
            module, made = None, str(error)
        if module:
            env, complaint = _validate(toolbox, case, module, limits)
            if complaint == "":
                return _launch(replace(case, target_env=env), module, options, ())
            made = first_error(complaint or "")
        complaints.append(made)
    reason = f"no MLIR here makes a valid module of it: {next(iter(complaints), 'none is installed')!s}"
    return Oracle(replace(case, target_env=case.target_env or validity.universal((1, 6))), "unsupported", reason)


def screen(toolbox: Toolbox, case: Case, limits: Limits) -> Oracle:
    """For a module: whether it is valid by the rules as well as by the validator, and where. It is not evaluated."""
    module = case.program
    assert isinstance(module, Module)
    env, complaint = _validate(toolbox, case, module, limits, by_rules=True)
    case = replace(case, target_env=env)
    if complaint == "":
        return Oracle(case, "unsupported", "it is only validated", module)
    return Oracle(case, "invalid", complaint or "spirv-val crashed or hung on it", module)


def _validate(
    toolbox: Toolbox, case: Case, module: Module, limits: Limits, by_rules: bool = False
) -> tuple[str, str | None]:
    """The first environment that takes the module; failing that, the narrowest, and its complaint."""
    data = binary.encode(module)
    refusals = []
    for env in [case.target_env] if case.target_env else validity.environments(module):
        standing = Standing(toolbox, data, case, env, limits)
        complaint = standing.objection
        if by_rules:
            complaint = first_error(complaint) if complaint else standing.breach or complaint
        if complaint == "":
            return env, complaint
        refusals.append((env, complaint))
    return refusals[0][0], refusals[-1][1]


def _launch(case: Case, module: Module, options: Options, doubts: Sequence[Doubt]) -> Oracle:
    try:
        runs = [_first_defined(module, plan, options, doubts) for plan in signature.plans(case, module)]
    except UnsupportedError as error:
        return Oracle(case, "unsupported", str(error), module)
    launches, each, outcomes = zip(*runs, strict=True)
    worst = min(outcomes, key=lambda outcome: _RANK.index(outcome.status))
    return Oracle(replace(case, launches=launches), worst.status, worst.explain(), module, each, outcomes)


def _first_defined(
    module: Module, candidates: Iterator[Launch], options: Options, doubts: Sequence[Doubt]
) -> tuple[Launch, Options, Outcome]:
    """The first candidate on which the kernel is defined, or else the first of all."""
    tried = []
    for launch in candidates:
        chosen = options
        if math.prod(launch.global_size) > sampling.LARGE:
            launch, chosen = sampling.within_budget(module, launch, options, interpret)
        outcome = interpret(module, launch, replace(chosen, trace=bool(doubts)))
        outcome = _doubted(module, outcome, doubts) if outcome.status == "ok" and doubts else outcome
        tried.append((launch, chosen, outcome))
        if outcome.status in ("ok", "unsupported"):
            return tried[-1]
        if outcome.steps > options.max_steps:  # let the tamer ones have a try, but not for as long
            options = replace(options, max_steps=options.max_steps // 8)
    return tried[0]


def _doubted(module: Module, outcome: Outcome, doubts: Sequence[Doubt]) -> Outcome:
    """Undefined, if a line runs on which clang saw undefined behaviour that its IR does not show.

    Such a line may have left no instruction of its own, so it counts as run unless all it has did not.
    """
    assert outcome.trace is not None
    ran: dict[int, bool] = {}
    for function in module.functions.values():
        for block in function.blocks:
            for inst in block.insts:
                if inst.op == "OpLine":
                    ran[inst.args[1]] = ran.get(inst.args[1], False) or block.label in outcome.trace.entered
    for doubt in doubts:
        if ran.get(doubt.line, True) and doubt.kind != "return-type":  # a missing result is an unset value
            return replace(outcome, status="undefined", reason=doubt.message, place=f"line {doubt.line}")
    return outcome
