"""What local and distributed workers share: which of them can take which task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spvfuzz.campaign.runs import Tools
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import Batch, Casualty, Finished, Hit, Lost, Task
from spvfuzz.tools.driver import on_gpu


@dataclass(frozen=True)
class Offer:
    """What the workers of a site can do."""

    streams: tuple[Stream, ...]
    tools: Tools
    casualties: tuple[Casualty, ...] = ()  # that it found after a reboot
    lacks: tuple[str, ...] = ()  # why it cannot run the campaign's other streams


class Site:
    """Workers with one toolchain and one set of devices: this machine, or a Dask worker."""

    def __init__(self, name: str, size: int, offer: Offer, gpu_jobs: int) -> None:
        self.name, self.size, self.offer = name, size, offer
        self.tasks: dict[int, Task] = {}
        self.keys = self.working = frozenset(stream.key for stream in offer.streams)
        self._specs = set(offer.tools)
        self._on_gpu = frozenset(stream.key for stream in offer.streams if on_gpu(stream.tools))
        # One batch more than the GPU takes keeps it busy; any further would only queue for it.
        self._most_on_gpu = min(gpu_jobs + 1, max(1, size // 2))

    def lose(self, spec: str) -> None:
        self._specs.discard(spec)
        self.working -= {each.key for each in self.offer.streams if spec in (tool.spec for tool in each.tools)}

    @property
    def open(self) -> frozenset[str]:
        """The streams that it could get on with now."""
        if not self._on_gpu:
            return self.working
        busy = sum(isinstance(task, Batch) and task.stream in self._on_gpu for task in self.tasks.values())
        return self.working - self._on_gpu if busy >= self._most_on_gpu else self.working

    def has_tools(self, route: str) -> bool:
        return self._specs.issuperset(route.split(","))


Event = tuple[Site | None, Task | None, object]  # a report, with its sender and its task


class Pool(ABC):
    batch_seconds = 0.0  # that a batch should take; zero for a few cases
    may_grow = False

    def __init__(self) -> None:
        self.sites: dict[str, Site] = {}
        self.size = 0
        self.lost: set[str] = set()  # the specs of GPUs
        self._idle: dict[str, Site] = {}
        self._backlog: list[Task] = []  # for which no able worker was free

    @abstractmethod
    def _send(self, site: Site, task: Task) -> None: ...

    @abstractmethod
    def _receive(self, timeout: float) -> Iterable[Event]: ...

    @abstractmethod
    def close(self) -> None: ...

    def _join(self, site: Site) -> None:
        self.sites[site.name] = self._idle[site.name] = site
        self.size += site.size

    def _free(self, site: Site, task: Task | None) -> None:
        del site.tasks[id(task)]
        self._idle[site.name] = site

    def _retry(self, site: Site, task: Task) -> None:
        self._free(site, task)
        self._backlog.insert(0, task)

    def _leave(self, site: Site) -> None:
        del self.sites[site.name]
        self._idle.pop(site.name, None)
        self.size -= site.size

    @property
    def has_room(self) -> bool:
        return bool(self._idle) and len(self._backlog) < self.size

    def openings(self) -> frozenset[str]:
        """The streams that an idle worker could get on with."""
        return frozenset().union(*{site.open for site in self._idle.values()})

    def survivors(self) -> frozenset[str] | None:
        """The streams that are left once a GPU has been lost, and None until then."""
        return frozenset().union(*(site.working for site in self.sites.values())) if self.lost else None

    def _suits(self, site: Site, hit: Hit) -> bool:
        """Where nobody has the very tools, as in a folder from another day, anybody may try to get them."""
        return site.has_tools(hit.route) or not any(other.has_tools(hit.route) for other in self.sites.values())

    def has_idle_tools(self, route: str) -> bool:
        return any(site.has_tools(route) for site in self._idle.values())

    def can_triage(self, hit: Hit) -> bool:
        if not self.lost.isdisjoint(hit.route.split(",")):
            return self.has_idle_tools(hit.route)
        return any(self._suits(site, hit) for site in self._idle.values())

    def _site_for(self, task: Task) -> Site | None:
        sites = self._idle.values()
        if not isinstance(task, Batch):
            return next((site for site in sites if self._suits(site, task.hit)), None)
        ready = next((site for site in sites if task.stream in site.open), None)
        return ready or next((site for site in sites if task.stream is None or task.stream in site.keys), None)

    def start(self, task: Task) -> None:
        if not (site := self._site_for(task)):
            self._backlog.append(task)
            return
        site.tasks[id(task)] = task
        if len(site.tasks) == site.size:
            del self._idle[site.name]
        self._send(site, task)

    def reports(self, timeout: float) -> Iterator[tuple[Task | None, object]]:
        """What has come in, each with its task if it has one. Every task ends with `Finished`."""
        for site, task, report in self._receive(timeout):
            if site and isinstance(report, Lost):
                site.lose(report.spec)
                self.lost.add(report.spec)
            elif site and isinstance(report, Finished):
                self._free(site, task)
            yield task, report
        if self._idle:
            waiting, self._backlog = self._backlog, []
            for task in waiting:
                self.start(task)
