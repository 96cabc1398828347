"""The batch function, and the tools that it needs: all that a worker does, on this machine or another."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as changed

from spvfuzz.campaign import flights, runs
from spvfuzz.campaign.fuzzing import Fuzzer
from spvfuzz.campaign.pool import Offer
from spvfuzz.campaign.request import Request
from spvfuzz.campaign.settings import Settings
from spvfuzz.campaign.statistics import Counts, Usage
from spvfuzz.campaign.streams import Stream, plan
from spvfuzz.campaign.tasks import Batch, Finished, Spent, Task
from spvfuzz.campaign.triage import triage
from spvfuzz.errors import InputError, SetupError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import bare, parse_flags
from spvfuzz.reduce.recipe import load_recipe, with_kernels
from spvfuzz.tools import gpu
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox, parse_overrides

_log = logging.getLogger(__name__)


@contextmanager
def _blaming(settings: Settings, key: str, is_used: object) -> Iterator[None]:
    """Name the campaign file in a mistake that may be its own."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{settings.file}: `{key}`: {error}") if is_used else error from None


def _planned(toolbox: Toolbox, request: Request, settings: Settings, partly: bool) -> tuple[list[Stream], list[str]]:
    """The streams, and why any is missing."""
    try:
        return plan(toolbox, settings, request.routes, request.target_env), []
    except (InputError, SetupError) as error:
        failure = error
    streams: dict[str, Stream] = {}
    lacks = []
    parts = [(settings, [route]) for route in request.routes]
    for part, routes in (parts or [(changed(settings, streams=(one,)), []) for one in settings.streams]) * partly:
        try:
            streams |= {stream.key: stream for stream in plan(toolbox, part, routes, request.target_env)}
        except (InputError, SetupError) as error:
            lacks.append(str(error))
    if not streams:
        raise failure
    return list(streams.values()), lacks


class Performer:
    def __init__(self, request: Request, settings: Settings, in_flight: Path, partly: bool = False) -> None:
        """Installs and checks the tools. With `partly`, it is enough that some streams can run here."""
        limits = Limits.parse(request.timeout, request.memory)
        with _blaming(settings, "builds", settings.builds):
            overrides = parse_overrides(request.tools)
        with Toolbox(overrides) as toolbox:  # workers start drivers of their own
            for name in settings.tools:
                toolbox.define(name, Path(settings.file))
            with _blaming(settings, "flags", settings.flags):
                flags = parse_flags(request.flags, toolbox)
            with _blaming(settings, "routes", not request.routes):
                streams, lacks = _planned(toolbox, request, settings, partly)
            tools = runs.describe(tool for stream in streams for tool in stream.tools)
        self._judge, self._recipes = Judge(toolbox, limits), (load_recipe("fast"), with_kernels(load_recipe()))
        self._fuzzer = Fuzzer(self._judge.warm, {stream.key: stream for stream in streams}, flags, request.target_env)
        self.recorder, self._wreckage = flights.Recorder(in_flight, settings.gpu_jobs), flights.wreckage(in_flight)
        self.offer = Offer(tuple(streams), tools, tuple(self._wreckage.values()), tuple(lacks))

    def _reports(self, task: Task) -> Iterator[object]:
        if isinstance(task, Batch):
            counts = Counts()
            for checked in self._fuzzer.run(task):
                counts.observe(checked.origin.language, checked.features, checked.usage)
                yield replace(checked, features=frozenset(), usage=Usage())
            yield counts
            return
        # The name of a defined tool holds a digest of its paths, which are others on another machine.
        toolbox, specs = self._judge.toolbox, task.hit.route.split(",")
        route = ",".join(toolbox.get(bare(spec)).spec if bare(spec) in toolbox.defined else spec for spec in specs)
        recipe = self._recipes[task.polishing]
        for report in triage(self._judge, recipe, replace(task, hit=replace(task.hit, route=route))):
            if lost := self.recorder.lost.intersection(specs):
                raise SetupError(f"a failure has to wait for the next run, since {min(lost)} no longer works")
            yield report

    def _news(self) -> list[object]:
        news, self.recorder.news = self.recorder.news, []
        return [*news]

    def __call__(self, task: Task) -> Iterator[object]:
        """In a worker: the task's reports, as they are made. The last is `Finished`."""
        while self._wreckage:  # the campaign hands out no task before it has filed these
            self._wreckage.popitem()[0].unlink(missing_ok=True)
        gpu.tower, self.recorder.task = self.recorder, task
        toolbox, last = self._judge.toolbox, Finished()
        own, tools, start = time.process_time(), toolbox.cpu, time.monotonic()
        try:
            for report in self._reports(task):
                yield from (*self._news(), report)
        except SetupError as error:
            _log.error("%s", error)
            last = Finished(str(error))
        except Exception as error:
            _log.exception("spvfuzz failed on %r", task)
            last = Finished(repr(error))
        yield from self._news()
        yield Spent(time.process_time() - own, toolbox.cpu - tools, time.monotonic() - start)
        yield last
