"""The process that stands for a campaign on a Dask worker. It sets the tools up once, and forks workers on demand.

So a task runs just as it does locally, and nothing that it does can hold up or bring down Dask's own process.
"""

import gc
import hashlib
import logging
import os
import pickle
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path

import msgspec

from spvfuzz.campaign import flights, log
from spvfuzz.campaign.life import serve
from spvfuzz.campaign.parcels import Logged, Parcel, Setup
from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.tasks import Batch, Checked, Finished, Origin, Task
from spvfuzz.errors import SpvfuzzError
from spvfuzz.toolchain import cache as tool_cache
from spvfuzz.tools import scratch


@cache
def _mirror(pid: int) -> Path:
    return scratch.new_folder()


def _here(path: str, data: bytes) -> str:
    """One of the coordinator's files. Where this machine has it too, what lies beside it is at hand as well."""
    with suppress(OSError):
        if Path(path).read_bytes() == data:
            return path
    copy = _mirror(os.getpid()) / hashlib.sha256(data).hexdigest()[:16] / Path(path).name
    copy.parent.mkdir(exist_ok=True)
    copy.write_bytes(data)
    return str(copy)


def _moved(origin: Origin, paths: Mapping[str | None, str]) -> Origin:
    return replace(origin, file=paths.get(origin.file, origin.file), donor=paths.get(origin.donor, origin.donor))


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Logged] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(Logged(record.levelno, self.format(record)[: log.LONGEST_ENTRY]))


@dataclass(frozen=True)
class _Remote:
    """The batch function, with the coordinator's paths and clock turned into this machine's and back."""

    performer: Performer

    def __call__(self, parcel: Parcel) -> Iterator[object]:
        paths: dict[str | None, str] = {path: _here(path, data) for path, data in parcel.files.items()}
        back: dict[str | None, str] = {here: path for path, here in paths.items() if path}
        task: Task = parcel.task
        if isinstance(task, Batch):
            origins = tuple(_moved(origin, paths) for origin in task.origins)
            task = replace(task, origins=origins, deadline=time.monotonic() + parcel.seconds)
        else:
            task = replace(task, hit=replace(task.hit, origin=_moved(task.hit.origin, paths)))
        with log.diverted(collector := _Collector()):
            for report in self.performer(task):
                yield from collector.lines
                collector.lines.clear()
                if isinstance(report, Checked) and back:
                    origin = _moved(report.origin, back)
                    report = replace(report, origin=origin, hits=tuple(replace(h, origin=origin) for h in report.hits))
                yield report


class _Bundling(Connection):
    """Sends a task's reports all together, as bytes that Dask's process need not understand."""

    def __init__(self, handle: int) -> None:
        super().__init__(handle)
        self._reports: list[object] = []

    def send(self, obj: object) -> None:
        self._reports.append(obj)
        if isinstance(obj, Finished):
            super().send((pickle.dumps(self._reports), obj.retiring))
            self._reports.clear()


def _set_up(setup: Setup) -> Performer:
    scratch.remove_abandoned()
    settings = msgspec.structs.replace(setup.settings, file=_here(setup.settings.file, setup.text))
    return Performer(setup.request, settings, tool_cache.root() / flights.FOLDER / setup.campaign, partly=True)


def main(control: Connection) -> None:
    """Answers a `Setup` with an offer or a refusal, then takes sockets to serve until its Dask worker lets go."""
    gc.set_threshold(300_000, 10, 10)  # as the command does
    try:
        performer = _set_up(control.recv())
    except (SpvfuzzError, OSError) as error:
        control.send(str(error))
        return
    control.send(performer.offer)
    parent = os.getpid()
    with suppress(EOFError, OSError):
        while True:
            connection = _Bundling(recv_handle(control))
            if not os.fork():
                try:
                    control.close()
                    serve(connection, parent, _Remote(performer), performer.recorder.clear)
                finally:
                    os._exit(0)
            connection.close()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
