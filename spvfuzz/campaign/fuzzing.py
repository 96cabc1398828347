"""A worker's part in fuzzing: makes the cases of a batch and has them judged."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from spvfuzz.campaign import clues, examples
from spvfuzz.campaign.gaps import Gap
from spvfuzz.campaign.lessons import draw_flags, lesson
from spvfuzz.campaign.sources import SOURCES
from spvfuzz.campaign.statistics import Meter
from spvfuzz.campaign.steering import Lesson
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import BarrenError, Batch, Checked, Origin
from spvfuzz.cases import files
from spvfuzz.cases.case import Language
from spvfuzz.errors import SetupError, SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.mutants import Breeder, UnfitError
from spvfuzz.judge.routes import Route, bare
from spvfuzz.judge.signatures import generalise
from spvfuzz.tools.tool import Flags

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fuzzer:
    judge: Judge
    streams: Mapping[str, Stream]
    flags: Mapping[str, Flags]  # those that the user fixed
    target_env: str | None

    @cached_property
    def _breeder(self) -> Breeder:
        return Breeder(self.judge)

    def run(self, batch: Batch) -> Iterator[Checked]:
        limits = self.judge.limits
        judge = Judge(self.judge.toolbox, replace(limits, seconds=min(limits.seconds, batch.patience)))
        for origin in batch.origins:
            if time.monotonic() > batch.deadline:
                return
            try:
                yield self._check(judge, origin, self.streams[batch.stream] if batch.stream else None)
            except SetupError:
                raise
            except UnfitError as error:
                yield Checked(origin, unfit=(error.kind, str(error)))
            except BarrenError:
                yield Checked(origin)
            except Exception as error:  # one case is lost, not the night
                _log.warning("%r: %s", origin, error, exc_info=not isinstance(error, SpvfuzzError))
                yield Checked(origin, error=str(error) or repr(error))

    def _check(self, judge: Judge, origin: Origin, stream: Stream | None) -> Checked:
        meter = Meter(judge.toolbox)
        oracle = origin.examined(self._breeder, self.target_env) if origin.file or origin.mutate else None
        case, generated = (oracle.case, None) if oracle else origin.make(self._breeder, self.target_env)
        case = replace(case, target_env=self.target_env or case.target_env)
        routes: Sequence[Route]
        if stream:
            rng = Random(origin.seed + origin.mutant)
            flags = {tool.name: draw_flags(tool, rng, case, origin.profile.rarer) for tool in stream.tools}
            flags.update(self.flags)
            routes = [replace(route, flags=flags) for route in stream.routes]
        else:
            every = dict.fromkeys(route.specs for each in self.streams.values() for route in each.routes)
            routes = [Route(specs, {**case.flags, **self.flags}, optional=True) for specs in every]
        if oracle and origin.mutate:
            result = judge.along(oracle, routes)
        else:
            result = judge.check(case, routes, generated.outcome if generated else None, trusting_ir=bool(generated))
        # A source's cases have no values to check, so a route that ends in a valid module has given its verdict.
        ends = (
            "ok",
            "gap",
            "diagnosed",
            *["unchecked"] * (origin.language in SOURCES and case.language is not Language.LITMUS),
        )
        judged = [str(each.route) for each in result.routes if each.status in ends or each.finding]
        declined = [
            (bare(each.stages[-1]), generalise(each.note))
            for each in result.routes
            if each.status in ("unsupported", "unchecked") and each.stages
        ]
        module = result.reference.module
        slices = {one.id: clues.slice_of(one, generated) for one in result.findings}
        hits = [
            examples.hit_of(one, origin, case, clues.involved(one, slices[one.id], module)) for one in result.findings
        ]
        return Checked(
            origin,
            tuple(dict.fromkeys(judged + [str(route) for route in routes if not route.specs])),
            generated.features if generated else frozenset(),
            tuple(hits),
            tuple(declined),
            result.reference.reason if generated and result.reference.status == "invalid" else None,
            tuple(
                Gap(gap.record(), files.render(result.reference.case))
                for gap in result.gaps
                if case.language is Language.SPIRV
            ),
            weak=tuple((bare(each.stages[-1]), *each.weak) for each in result.routes if each.weak),
            lesson=lesson(generated, routes[0].flags, result.routes, slices) if generated and stream else Lesson(),
            usage=meter.read(result),
        )
