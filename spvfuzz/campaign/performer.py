"""The batch function: all that a worker does, on this machine or another."""

import logging
import time
from collections.abc import Iterator, Sequence

from spvfuzz.campaign.fuzzing import Fuzzer
from spvfuzz.campaign.orders import Orders
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import Batch, Finished, Spent, Triage
from spvfuzz.campaign.triage import triage
from spvfuzz.errors import SetupError
from spvfuzz.judge.check import Judge
from spvfuzz.reduce.recipe import load_recipe

_log = logging.getLogger(__name__)


class Performer:
    def __init__(self, judge: Judge, streams: Sequence[Stream], orders: Orders) -> None:
        self.judge, self.streams, self._recipe = judge, streams, load_recipe("fast")
        self._fuzzer = Fuzzer(judge, {stream.key: stream for stream in streams}, orders.flags, orders.target_env)

    def __call__(self, task: Batch | Triage) -> Iterator[object]:
        """The task's reports, as they are made. The last is `Finished`."""
        toolbox, last = self.judge.toolbox, Finished()
        own, tools, start = time.process_time(), toolbox.cpu, time.monotonic()
        try:
            yield from self._fuzzer.run(task) if isinstance(task, Batch) else triage(self.judge, self._recipe, task)
        except SetupError as error:
            _log.error("%s", error)
            last = Finished(str(error))
        except Exception as error:
            _log.exception("spvfuzz failed on %r", task)
            last = Finished(repr(error))
        yield Spent(time.process_time() - own, toolbox.cpu - tools, time.monotonic() - start)
        yield last
