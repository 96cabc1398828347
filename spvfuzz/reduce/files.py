"""Reduces the finding that a case file shows."""

import re
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.cases.case import Case
from spvfuzz.errors import InputError, SpvfuzzError
from spvfuzz.generate.cases import Generated, generate
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.files import Request, check_file
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.findings import Reduction, reduce_in

_ORIGIN = re.compile(r"generated: ([\w-]+), seed (\d{1,30})(?:, (\d{1,2}) bodies)?")


def _regenerated(case: Case) -> Generated | None:
    """The tree of a file that `generate` wrote, if its seed still gives the same program."""
    if not (match := _ORIGIN.fullmatch(case.origin)):
        return None
    try:
        generated = generate(match[1], int(match[2]), bodies=int(match[3] or 1))
    except (SpvfuzzError, ValueError):
        return None
    written = files.parse(files.render(generated.case), generated.case.language)
    same_inputs = [launch.args for launch in written.launches] == [launch.args for launch in case.launches]
    return generated if written.program == case.program and same_inputs else None


def _checked(judge: Judge, path: Path, request: Request) -> Result:
    result = check_file(judge, str(path), request)
    if isinstance(result, str):
        raise InputError(result)
    return result


def reduce_case_file(run: Run, judge: Judge, path: Path, request: Request, out: Path) -> Reduction | str:
    """Writes `out`, or says in one line why there is nothing to reduce. Of several findings the first is kept."""
    for _ in range(run.recipe.trials):  # a flaky fault may miss the first time
        result = _checked(judge, path, request)
        if result.findings or result.verdict != "agree":
            break
    if not result.findings:
        reason = result.reference.reason
        why = f"the case is {result.reference.status}: {reason}" if reason else "no route shows a fault"
        return f"nothing to reduce: {why}"
    finding = result.findings[0]
    reduction = reduce_in(run, judge, finding, _regenerated(finding.case))
    files.save(reduction.finding.case, out)
    return reduction
