"""The workers of a Dask cluster. They may join and die; a task that is lost with one runs again on another.

Dask's client lives in a thread of its own, so the coordinator never waits for the network. It only connects out.
"""

import asyncio
import logging
import pickle
import queue
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spvfuzz.campaign import relay
from spvfuzz.campaign.parcels import Logged, Parcel, Setup
from spvfuzz.campaign.pool import Event, Offer, Pool, Site
from spvfuzz.campaign.request import Request
from spvfuzz.campaign.tasks import Batch, Finished, Notice, Task
from spvfuzz.cases.limits import MAX_FILE_BYTES, read_bytes
from spvfuzz.errors import InputError, SetupError

try:
    import distributed
except ImportError:
    raise SetupError("--scheduler needs Dask: install spvfuzz with its extra, `spvfuzz[distributed]`") from None

_ROLL_CALL_EVERY = 1.0  # seconds
_MOST_LOSSES = 3  # of one task, which may be what kills its workers
_NOISY = ("distributed", "distributed.client")  # what they log as a failure is raised too
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Link:
    """To one Dask worker. Another that comes to have its address is another link."""

    address: str
    threads: int


def _security(request: Request) -> Any:
    """What the options leave open comes from Dask's own configuration."""
    given = {"tls_ca_file": request.tls_ca_file, "tls_client_cert": request.tls_cert, "tls_client_key": request.tls_key}
    return distributed.Security(**{key: str(path) for key, path in given.items() if path})


@lru_cache(maxsize=64)
def _content(path: str) -> bytes:
    return read_bytes(Path(path), MAX_FILE_BYTES)


def _parcel(task: Task) -> bytes:
    files = {}
    for origin in task.origins if isinstance(task, Batch) else [task.hit.origin]:
        for path in filter(None, (origin.file, origin.donor)):
            with suppress(InputError):  # the worker says so, as a local one would
                files[path] = _content(path)
    return pickle.dumps(Parcel(task, task.deadline - time.monotonic() if isinstance(task, Batch) else 0, files))


class Cluster(Pool):
    batch_seconds = 8.0
    may_grow = True

    def __init__(self, request: Request) -> None:
        """Connects, or raises SetupError."""
        super().__init__()
        self._address, self._version = (request.scheduler or "").strip(), version("spvfuzz")
        if not self._address:  # Dask would start a cluster of its own
            raise InputError("--scheduler takes the address of a Dask scheduler, such as tcp://host:8786")
        self._setup = b""
        self._inbox: queue.SimpleQueue[Callable[[], Iterator[Event]]] = queue.SimpleQueue()  # for the main thread
        self._links: dict[str, _Link] = {}
        self._calls: dict[str, set[asyncio.Task[None]]] = {}
        self._refused: set[str] = set()
        self._losses: Counter[int] = Counter()
        self._client: Any = None
        self._roll_call: asyncio.Task[None] | None = None
        self._levels = {logger: logger.level for logger in map(logging.getLogger, _NOISY)}
        for logger in self._levels:
            logger.setLevel(logging.CRITICAL + 1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="dask", daemon=True)
        self._thread.start()
        try:
            self._wait_for(self._connect(request))
        except BaseException as error:
            self.close()
            if isinstance(error, Exception):
                raise self._unreachable(error) from None
            raise

    def _unreachable(self, error: Exception) -> SetupError:
        said = " ".join(f"{error}{f': {error.__cause__}' if error.__cause__ else ''}".split())[:300]
        return SetupError(f"the scheduler {self._address[:100]} is out of reach: {said or type(error).__name__}")

    def _wait_for(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    # In the client's thread.

    async def _connect(self, request: Request) -> None:
        self._client = distributed.Client(
            self._address, security=_security(request), asynchronous=True, set_as_default=False, direct_to_workers=False
        )
        await self._client

    async def _call_the_roll(self) -> None:
        try:
            while True:
                present = await self._client.nthreads()
                for address in self._links.keys() - present.keys():
                    for call in self._calls.pop(address):
                        call.cancel()
                    del self._links[address]
                    self._inbox.put(partial(self._left, address))
                for address in sorted(present.keys() - self._links.keys()):
                    self._links[address], self._calls[address] = _Link(address, present[address]), set()
                    self._begin(address, None, partial(self._greeted, self._links[address]))
                await asyncio.sleep(_ROLL_CALL_EVERY)
        except Exception as error:
            self._inbox.put(partial(self._broken, error))

    def _begin(self, address: str, parcel: bytes | None, then: Callable[[bytes | str], Iterator[Event]]) -> None:
        if (calls := self._calls.get(address)) is not None:
            calls.add(call := self._loop.create_task(self._call(address, parcel, then)))
            call.add_done_callback(calls.discard)

    async def _call(self, address: str, parcel: bytes | None, then: Callable[[bytes | str], Iterator[Event]]) -> None:
        key = f"spvfuzz-{secrets.token_hex(16)}"
        try:
            answer = await self._client.submit(
                relay.call, self._version, self._setup, parcel, key=key, workers=[address]
            )
        except Exception as error:
            answer = repr(error)[:200]
        self._inbox.put(partial(then, answer))

    async def _disconnect(self) -> None:
        for task in asyncio.all_tasks() & {self._roll_call, *set().union(*self._calls.values())}:
            task.cancel()
        if self._client:
            with suppress(Exception):  # outposts also go by themselves
                await asyncio.wait_for(self._client.run(relay.dismiss, self._setup, on_error="ignore"), 5)
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), 5)

    # In the coordinator's thread.

    def recruit(self, setup: Setup) -> None:
        """Have each worker set its tools up, from now on."""

        async def begin() -> None:
            self._roll_call = asyncio.create_task(self._call_the_roll())

        self._setup, self._gpu_jobs = pickle.dumps(setup), setup.settings.gpu_jobs
        self._wait_for(begin())

    def _broken(self, error: Exception) -> Iterator[Event]:
        raise self._unreachable(error)

    def _greeted(self, link: _Link, answer: bytes | str) -> Iterator[Event]:
        if self._links.get(link.address) is not link:
            return
        offer = answer if isinstance(answer, str) else pickle.loads(answer)
        if isinstance(offer, Offer):
            self._join(site := Site(link.address, link.threads, offer, self._gpu_jobs))
            _log.info("%s has joined with %d threads. %s", link.address, link.threads, " ".join(offer.lacks))
            yield site, None, offer
            if offer.lacks:
                yield None, None, Notice(f"a stream on {link.address}: {offer.lacks[0]}")
            return
        self._refused.add(link.address)
        message = f"the worker {link.address} cannot take part: {offer}"
        if not self.size and self._refused >= {*list(self._links)}:
            raise SetupError(message)
        yield None, None, Notice(message)

    def _left(self, address: str) -> Iterator[Event]:
        self._refused.discard(address)
        if site := self.sites.get(address):
            for task in list(site.tasks.values()):
                yield from self._lost(site, task, "it has left")
            self._leave(site)
            if not self.size:
                yield None, None, Notice("no Dask worker is left; waiting for one to join")

    def _lost(self, site: Site, task: Task, reason: str) -> Iterator[Event]:
        self._losses[id(task)] += 1
        _log.warning("a task was lost on %s: %s", site.name, reason)
        if self._losses[id(task)] < _MOST_LOSSES:
            self._retry(site, task)
        else:
            del self._losses[id(task)]
            yield site, task, Finished(f"a task was lost {_MOST_LOSSES} times, last on {site.name}: {reason}")

    def _answered(self, site: Site, task: Task, answer: bytes | str) -> Iterator[Event]:
        if self.sites.get(site.name) is not site:  # it has left, and the task is another's
            return
        if isinstance(answer, str) or not answer:
            yield from self._lost(site, task, str(answer or "its process died"))
            return
        del self._losses[id(task)]
        for report in pickle.loads(answer):
            if isinstance(report, Logged):
                _log.log(report.level, "%s: %s", site.name, report.text)
            else:
                yield site, task, report

    def _send(self, site: Site, task: Task) -> None:
        self._loop.call_soon_threadsafe(self._begin, site.name, _parcel(task), partial(self._answered, site, task))

    def _receive(self, timeout: float) -> Iterator[Event]:
        with suppress(queue.Empty):
            yield from self._inbox.get(timeout=timeout)()
        for _ in range(min(self._inbox.qsize(), 16)):
            yield from self._inbox.get()()

    def close(self) -> None:
        self._wait_for(self._disconnect())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for logger, level in self._levels.items():
            logger.setLevel(level)
