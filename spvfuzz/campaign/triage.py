"""A worker's part in triage: has a finding again, alone, then reduces it and writes it up."""

import time
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from spvfuzz.campaign import backtrace, clues, examples
from spvfuzz.campaign.records import WITNESS, Filed
from spvfuzz.campaign.tasks import Confirmed, Hit, Refuted, Triage
from spvfuzz.cases.case import Case
from spvfuzz.generate.cases import Generated
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.finding import Finding, Kind, size
from spvfuzz.judge.mutants import Breeder
from spvfuzz.judge.remains import refine
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.routes import parse_route
from spvfuzz.reduce.findings import Reduction, reduce_finding
from spvfuzz.reduce.recipe import Recipe
from spvfuzz.tools.driver import on_gpu

_FILL = b"\x11"
_HANG_FACTOR = 3  # a hang must outlast this many time limits: a slow compile is no hang
_SMALL, _AMPLE_SECONDS = 100, 10  # no tool is merely slow for that long on so few instructions or tokens
_LOOKS, _TRIALS = 3, 6  # a tool whose work goes by the order of addresses fails only now and then


def _check(judge: Judge, case: Case, patience: float = 1) -> Result:
    """On the case's own route. Nothing that earlier cases left in a driver may play a part."""
    patient = Judge(judge.toolbox, replace(judge.limits, seconds=judge.limits.seconds * patience, cold=True))
    return patient.check(case, [parse_route(str(case.route), case.flags)])


def _patience(judge: Judge, finding: Finding) -> float:
    if finding.kind is not Kind.HANG:
        return 1
    enough = max(1, _AMPLE_SECONDS / judge.limits.seconds) if size(finding.case) <= _SMALL else _HANG_FACTOR
    return min(enough, _HANG_FACTOR)


def _write_up(judge: Judge, finding: Finding, origin: str, final: bool) -> Confirmed | Refuted:
    """The finding's files. What is reported is the file, so the final one has to show the fault by itself."""
    name = finding.case.language.case_name
    saved = examples.case_files(finding.saved)
    case = examples.loaded(saved)
    if final:
        result = _check(judge, case, _patience(judge, finding))
        again = [other for other in result.findings if (other.kind, other.tool) == (finding.kind, finding.tool)]
        # Without its twin, the reference may be unable to follow a C kernel; the header still holds the values.
        if not again and not (finding.case.twin and result.reference.status in ("unsupported", "inconclusive")):
            return Refuted(f"as a file it gives {result.verdict} {result.reference.reason}")
        finding = replace(finding, evidence=again[0].evidence, witness=again[0].witness) if again else finding
    script = reproduction(judge, replace(finding, case=case), name, with_driver=final)
    filed = Filed(
        id=finding.id,
        kind=finding.kind.value,
        tool=finding.tool,
        version=finding.version,
        signature=finding.signature,
        symptom=finding.symptom,
        culprit=finding.culprit,
        operations=finding.operations,
        constructs=finding.constructs,
        undefined=finding.undefined,
        cause=finding.cause,
        suspects=finding.suspects or (finding.tool,),
        evidence=finding.evidence,
        route=str(case.route),
        flags=case.flags,
        origin=origin,
        size=size(case),
        case_name=name,
        commands=script.commands,
    )
    texts = dict(script.files) | ({WITNESS: finding.witness} if finding.witness else {})
    return Confirmed(filed, saved | {name: text.encode() for name, text in texts.items()})


def _made_visible(judge: Judge, finding: Finding) -> Finding:
    """Drivers drop the store of an undefined value, which nobody sees in a buffer that was reduced to zeros."""
    if not any(difference.actual == "undefined" for _, difference in finding.differences):
        return finding
    launches = []
    for launch in finding.case.launches:
        filled = {
            index: replace(launch.args[index], data=_FILL * len(launch.args[index].data)) for index in launch.expected
        }
        launches.append(replace(launch, args={**launch.args, **filled}, expected={}))
    return judge.reproduces(finding, replace(finding.case, launches=tuple(launches))) or finding


def _report(judge: Judge, reduction: Reduction, hit: Hit) -> Confirmed | Refuted:
    """One more run would throw a flaky fault away by chance."""
    finding = refine(judge, _made_visible(judge, reduction.finding))
    return _write_up(judge, finding, repr(hit.origin), final=reduction.rate == 1)


def _wavers(judge: Judge, reduction: Reduction) -> bool:
    """A case may have stayed large because its candidates were turned down by chance."""
    finding = reduction.finding
    suspect = reduction.rate == 1 and reduction.complete and size(finding.case) > _SMALL
    return suspect and not all(judge.reproduces(finding, finding.case) for _ in range(_LOOKS))


def _refutation(hit: Hit, case: Case, generated: Generated | None, result: Result) -> Refuted:
    """Fuzzing trusts IR on its way to SPIR-V, and a warm driver fails in its own ways, so the fault may be another."""
    slow, module = hit.kind == Kind.HANG, result.reference.module
    if not result.findings:
        return Refuted("it ends within the limit" if slow else "it did not happen again", only_slow=slow)
    others = (
        examples.hit_of(found, hit.origin, case, clues.involved(found, clues.slice_of(found, generated), module))
        for found in result.findings
        if not hit.redirected  # or a tool that never fails the same way twice would keep its case in the queue
    )
    reason = f"alone, it gives {', '.join(found.id for found in result.findings)}"
    return Refuted(reason, tuple(replace(other, redirected=True) for other in others), slow)


def triage(judge: Judge, recipe: Recipe, task: Triage) -> Iterator[Confirmed | Refuted]:
    """First the finding as it is, so that an interrupted reduction loses nothing; then the reduced one."""
    hit = task.hit
    saved = (examples.unpacked(hit.saved), None, None) if task.polishing else None
    case, generated, parent = saved or examples.recover(hit, Breeder(judge))
    case = replace(case, route=hit.route, flags=hit.flags, target_env=hit.target_env or case.target_env)
    wary = msgspec.structs.replace(recipe, trials=_TRIALS)  # which measures how often a flaky fault shows
    for _ in range(1 if hit.kind == Kind.HANG else _LOOKS):  # what is only slow is slow each time
        result = _check(judge, case)
        if finding := next((found for found in result.findings if found.id == hit.signature_id), None):
            break
        recipe = wary
    else:
        yield _refutation(hit, case, generated, result)
        return
    if task.first and (task.seconds is None or finding.kind is not Kind.HANG):  # only the final check proves a hang
        first = _write_up(judge, finding, repr(hit.origin), final=task.seconds is None)
        if isinstance(first, Confirmed):
            first = replace(first, finding=replace(first.finding, involved=hit.involved))
        yield first
    if task.seconds is None:
        return
    deadline = time.monotonic() + task.seconds
    reduction = reduce_finding(judge, finding, generated, parent=parent, recipe=recipe, jobs=1, deadline=deadline)
    if not reduction.rate:
        yield Refuted("the reducer could not have it again")
        return
    if not (task.first or hit.resumed or reduction.complete):
        yield Refuted("its reduction was cut short, so it cannot be told from the faults already found")
        return
    report = _report(judge, reduction, hit)
    # The recipe may have taken it to be steady.
    if finding.kind is not Kind.HANG and (isinstance(report, Refuted) or _wavers(judge, reduction)):
        again = reduce_finding(judge, reduction.finding, recipe=wary, deadline=time.monotonic() + _AMPLE_SECONDS)
        if 0 < again.rate < 1:
            reduction, report = again, _report(judge, again, hit)
    if isinstance(report, Confirmed):
        filed = replace(report.finding, reduced_from=size(case), rate=reduction.rate)
        if not on_gpu(map(judge.toolbox.get, parse_route(filed.route).specs)):  # where every launch has to be on record
            filed = backtrace.located(filed, report.files, judge.limits)
        report = replace(report, finding=filed, unfinished=not reduction.complete)
    yield report
