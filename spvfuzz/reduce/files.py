"""Reduces the finding that a case file shows."""

import re
from dataclasses import replace
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError, SpvfuzzError
from spvfuzz.generate.cases import Generated, generate
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request, check_case, load_case, targeted
from spvfuzz.judge.finding import Finding, size
from spvfuzz.judge.mutants import Breeder
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import bare, choose_routes
from spvfuzz.judge.validity import SOURCE_ENV
from spvfuzz.mutate.catalog import parent_of, recorded
from spvfuzz.reduce.c.declarations import without_kernels
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.findings import Reduction, reduce_in
from spvfuzz.reduce.screen import FAILURES
from spvfuzz.tools.driver import Driver

_LARGE = 5000  # tokens
_ORIGIN = re.compile(r"generated: ([\w-]+), seed (\d{1,30})(?:, (\d{1,2}) bodies)?")


def _generated(origin: str) -> Generated | None:
    if not (match := _ORIGIN.fullmatch(origin)):
        return None
    try:
        return generate(match[1], int(match[2]), bodies=int(match[3] or 1))
    except (SpvfuzzError, ValueError):
        return None


def _is_written_as(made: Case, case: Case) -> bool:
    written = files.parse(files.render(made), made.language)
    same_inputs = [launch.args for launch in written.launches] == [launch.args for launch in case.launches]
    if isinstance(written.program, str) and isinstance(case.program, str):
        # A header leaves as many blank lines as it had, and a finding's is longer by its route and flags.
        return same_inputs and written.program.lstrip("\n") == case.program.lstrip("\n")
    return same_inputs and written.program == case.program


def _regenerated(case: Case) -> Generated | None:
    """The tree of a file that `generate` wrote, if its seed still gives the same program."""
    generated = _generated(case.origin)
    return generated if generated and _is_written_as(generated.case, case) else None


def _parent(judge: Judge, case: Case, given: Path | None) -> Oracle | None:
    """What the case is a mutant of, if the mutations that it records still give the same program."""
    breeder = Breeder(judge)
    try:
        generated = None if given else _generated(parent_of(case.origin))
        if not (start := files.load(given) if given else generated and generated.case):
            return None
        parent = breeder.adopt(replace(start, target_env=case.target_env))
        again = breeder.replay(parent, recorded(case.origin))
        if not (again and _is_written_as(again.case, case)):
            raise InputError("the recorded mutations make another case of it")
    except SpvfuzzError as error:
        if given:
            raise InputError(f"--parent {given}: {str(error).removeprefix(f'{given}: ')}") from None
        return None
    return parent


def _failure_to_compile(judge: Judge, case: Case, request: Request) -> Finding | None:
    """One that the first route shows without a kernel. The reference could spend longer on a large kernel than the
    whole reduction takes, and its answer would go unused."""
    if case.language is not Language.OPENCL_C or case.origin or size(case) < _LARGE:
        return None
    if case.shows and case.shows.kind not in FAILURES:
        return None
    case = targeted(case, request)
    routes = choose_routes(judge.toolbox, case, request.routes, request.flags)[:1]
    if any(issubclass(judge.toolbox.kind(bare(spec)), Driver) for route in routes for spec in route.specs):
        return None
    unread = Oracle(replace(case, target_env=case.target_env or SOURCE_ENV), "unsupported")
    found = judge.along(unread, routes).findings
    if not found or found[0].kind not in FAILURES or not (plain := without_kernels(found[0].case)):
        return None
    return judge.reproduces(found[0], plain, 0)


def reduce_case(run: Run, judge: Judge, case: Case, request: Request, parent: Path | None = None) -> Reduction | str:
    """Or one line on why there is nothing to reduce. Of several findings the first is kept."""
    if "kernels" in run.recipe.c.first and not parent and (finding := _failure_to_compile(judge, case, request)):
        return replace(reduce_in(run, judge, finding, None), before=size(case))
    for _ in range(run.recipe.trials):  # a flaky fault may miss the first time
        result = check_case(judge, case, request)
        if result.findings or result.verdict != "agree":
            break
    if not result.findings:
        reason = result.reference.reason
        why = f"the case is {result.reference.status}: {reason}" if reason else "no route shows a fault"
        return f"nothing to reduce: {why}"
    finding = result.findings[0]
    return reduce_in(run, judge, finding, _regenerated(finding.case), _parent(judge, finding.case, parent))


def reduce_case_file(
    run: Run, judge: Judge, path: Path, request: Request, out: Path, parent: Path | None = None
) -> Reduction | str:
    """As `reduce_case`, and writes `out`."""
    reduction = reduce_case(run, judge, load_case(path, request), request, parent)
    if not isinstance(reduction, str):
        files.save(reduction.finding.saved, out)
    return reduction
