"""CLSmith's side of faults.py: its kernels on a campaign's routes for OpenCL C, then the campaign's own triage."""

import itertools
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from clsmith import one_group
from watching import Fault, Hunt

from spvfuzz.campaign import store
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import Confirmed, Hit, Origin, Triage
from spvfuzz.campaign.triage import triage
from spvfuzz.cases import files
from spvfuzz.judge import validity
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import parse_route
from spvfuzz.reduce.c.declarations import without_kernels
from spvfuzz.reduce.recipe import load_recipe
from spvfuzz.reduce.screen import FAILURES

# The six modes of Lidbury, Lascu, Chong and Donaldson, "Many-Core Compiler Fuzzing".
_EXTRAS = ("--vectors", "--inter_thread_comm", "--atomics", "--atomic_reductions")
MODES = [("--fake_divergence", "--group_divergence", *more) for more in ((), *zip(_EXTRAS), _EXTRAS)]
_ITEMS = 4
_SAMPLES = 4  # that are reduced of a signature that many faults may share


@dataclass(frozen=True)
class Sighting:
    hit: Hit
    fuzzing: float  # CPU seconds so far


@dataclass(frozen=True)
class Passage:
    """A kernel that some routes made a valid module of."""

    path: str
    routes: tuple[str, ...]
    flags: dict[str, tuple[str, ...]]
    fuzzing: float


@dataclass(frozen=True)
class Run:
    kernels: int
    fuzzing: float
    sightings: tuple[Sighting, ...]
    passages: tuple[Passage, ...]
    judged: int = 0  # passages on whose values the reference has been asked
    answered: int = 0


def _generate(program: Path, seed: int, mode: Sequence[str], path: Path) -> float:
    """Gives the CPU seconds. The launch is cut to one work-group, which changes nothing for a compiler."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program, "--seed", str(seed), *mode, "-o", path.name], cwd=path.parent, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    first, _, rest = path.read_text().partition("\n") if path.exists() else ("", "", "")
    if "entry(" in rest:
        shape = ",".join(map(str, one_group(path, _ITEMS).launches[0].local_size or ()))
        path.write_text(f"{first.partition('-g ')[0]}-g {shape} -l {shape}\n{rest}")
    else:
        path.unlink(missing_ok=True)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _sightings(result: Result, path: str, fuzzing: float) -> Iterator[Sighting]:
    for found in result.findings:
        case, size = found.case, Path(path).stat().st_size
        hit = Hit(found.id, found.tool, found.provisional, Origin(path), str(case.route), case.flags, case.target_env)
        yield Sighting(replace(hit, kind=found.kind.value, size=size), fuzzing)


def fuzz(
    judge: Judge, streams: Sequence[Stream], program: Path, headers: Path, seed: int, seconds: float, out: Path
) -> Run:
    """What counts is the CPU of CLSmith and of the tools. None of this process's own does."""
    out.mkdir(parents=True, exist_ok=True)
    for header in headers.glob("*.h"):
        shutil.copy(header, out)
    rng, fuzzing, kernels = Random(seed), 0.0, 0
    sightings: list[Sighting] = []
    passages: list[Passage] = []
    for number, mode in enumerate(itertools.cycle(MODES)):
        if fuzzing >= seconds:
            break
        path = out.absolute() / f"k{number}.cl"
        fuzzing += _generate(program, rng.randrange(1 << 31), mode, path)
        if not path.exists():
            continue
        kernels += 1
        case = replace(files.load(path), target_env=validity.SOURCE_ENV)
        flags = {tool.name: tool.random_flags(rng, case) for stream in streams for tool in stream.tools}
        routes = [replace(route, flags=flags) for stream in streams for route in stream.routes]
        before = judge.toolbox.cpu
        result = judge.along(Oracle(case, "unsupported"), routes)
        fuzzing += judge.toolbox.cpu - before
        sightings += _sightings(result, str(path), fuzzing)
        if valid := tuple(str(each.route) for each in result.routes if each.status == "unchecked"):
            passages.append(Passage(str(path), valid, flags, fuzzing))
    return Run(kernels, fuzzing, tuple(sightings), tuple(passages))


def judge_values(judge: Judge, run: Run, seconds: float) -> Run:
    """CLSmith cannot see a wrong result of these tools by itself, so it is lent the reference, free of charge.

    The smallest kernels go first, for as long as `seconds` last.
    """
    start = time.process_time() + judge.toolbox.cpu
    known = {(seen.hit.origin.file, seen.hit.bucket) for seen in run.sightings}
    for passage in sorted(run.passages, key=lambda each: Path(each.path).stat().st_size)[run.judged :]:
        if time.process_time() + judge.toolbox.cpu - start >= seconds:
            break
        oracle = judge.consult(files.load(passage.path))
        run = replace(run, judged=run.judged + 1, answered=run.answered + (oracle.status == "ok"))
        if oracle.status == "ok":
            result = judge.along(
                oracle, [parse_route(text, passage.flags) for text in passage.routes], trusting_ir=True
            )
            found = _sightings(result, passage.path, passage.fuzzing)
            more = [seen for seen in found if (passage.path, seen.hit.bucket) not in known]
            run = replace(run, sightings=(*run.sightings, *more))
    return run


def _lightened(judge: Judge, hit: Hit) -> Hit:
    """A failure to compile goes without its kernel where it can, as the reference needs up to a minute for one."""
    path = Path(str(hit.origin.file))
    if Kind(hit.kind) not in FAILURES or not (plain := without_kernels(files.load(path))):
        return hit
    unread = Oracle(replace(plain, target_env=hit.target_env), "unsupported")
    if hit.bucket not in (found.id for found in judge.along(unread, [parse_route(hit.route, hit.flags)]).findings):
        return hit
    files.save(plain, copy := path.with_stem(f"{path.stem}-plain"))
    return replace(hit, origin=Origin(str(copy)))


def confirm(judge: Judge, run: Run, seconds: float, out: Path) -> Hunt:
    """Each signature's smallest kernel is reduced, and the fault is dated to the signature's first sighting.

    A reduction has `seconds` at most. One that is cut short cannot be merged, so it stays a fault of its own.
    """
    signatures: dict[str, list[Sighting]] = {}
    for seen in sorted(run.sightings, key=lambda each: each.fuzzing):
        signatures.setdefault(seen.hit.bucket, []).append(seen)
    dated: dict[str, tuple[float, float]] = {}
    spent = 0.0
    with store.writing(out) as folder:
        ledger = Ledger(folder)
        for alike in signatures.values():
            for seen in sorted(alike, key=lambda each: each.hit.size)[: _SAMPLES if alike[0].hit.provisional else 1]:
                before = time.process_time() + judge.toolbox.cpu
                hit = ledger.add(_lightened(judge, seen.hit))
                for report in triage(
                    judge, load_recipe("fast"), Triage(hit, not ledger.is_reported(hit.bucket), seconds)
                ):
                    if isinstance(report, Confirmed):
                        ledger.file(hit, report)
                    else:
                        print(f"{hit.origin}: {hit.bucket}: {report.reason}", flush=True)
                ledger.done(hit.bucket)
                spent += time.process_time() + judge.toolbox.cpu - before
                for found in folder.findings():
                    dated.setdefault(found.filed.id, (alike[0].fuzzing, alike[0].fuzzing + spent))
        filed = [found.filed for found in folder.findings()]
    faults = tuple(Fault(each.id, each.kind, each.tool, each.signature, *dated[each.id]) for each in filed)
    return Hunt(run.kernels, run.fuzzing, spent, len(signatures), faults)
