"""Writes each GPU job up as a finding before its launch, in case that is the last thing the machine or device does.

The record goes when the job returns, or its worker ends. One that is still there after a reboot is a finding. Unlike
any other, it is not run again first.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec
import psutil

from spvfuzz.campaign.examples import case_files
from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.store import sync_folder, write_whole
from spvfuzz.campaign.tasks import Casualty, Lost, Task, Triage
from spvfuzz.cases.case import Language
from spvfuzz.judge.finding import Finding, Kind, size
from spvfuzz.tools import gpu, jobs
from spvfuzz.tools.base import Form, Job, Reply
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.tool import suffix

FOLDER = "in-flight"
_REBOOT = (
    "the machine went down",
    "The machine restarted while this case was on the device. A power cut looks the same. It has not been run again.",
)


@dataclass(frozen=True)
class _Record:
    host: str
    boot: str
    casualty: Casualty


@cache
def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text() if psutil.LINUX else str(psutil.boot_time())


def _casualty(driver: Driver, job: Job, task: Task | None, symptom: str, evidence: str) -> Casualty:
    case = replace(job.case, route=driver.spec, flags={driver.name: job.flags}, target_env=job.target_env)
    if job.input.form is Form.SPIRV:
        case = replace(case, language=Language.SPIRV, program=jobs.module_of(job.input.data), build_options=())
    finding = Finding(Kind.CRASH, driver.name, driver.version, symptom, evidence, replace(case, twin=None))
    name = "input" + suffix(job.input.form, job.case)
    filed = Filed(
        **{key: getattr(finding, key) for key in ("id", "tool", "version", "signature", "symptom", "evidence")},
        kind=finding.kind.value,
        culprit="",
        operations=None,
        constructs=(),
        suspects=(driver.name,),
        route=driver.spec,
        flags=case.flags,
        origin=case.origin,
        size=size(case),
        case_name=case.language.case_name,
        commands=tuple(driver.commands(job, name, "")),
    )
    texts = {file: text.encode() for file, text in driver.files(job).items()}
    bucket = task.hit.bucket if isinstance(task, Triage) else None
    return Casualty(filed, {**case_files(finding.saved), **texts, name: job.input.data}, bucket)


class Recorder(gpu.Tower):
    def __init__(self, folder: Path, jobs: int) -> None:
        super().__init__()
        self._folder, self.jobs = folder, jobs
        self.task: Task | None = None
        self.news: list[Casualty | Lost] = []  # for the worker to report

    def _path(self, pid: int) -> Path:
        return self._folder / f"{_boot().strip()}-{pid}.json"

    @contextmanager
    def in_flight(self, driver: Driver, job: Job) -> Iterator[None]:
        record = _Record(socket.gethostname(), _boot(), _casualty(driver, job, self.task, *_REBOOT))
        try:
            write_whole(self._path(os.getpid()), msgspec.json.encode(record))
            yield
        finally:
            self.clear(os.getpid())

    def clear(self, pid: int) -> None:
        """The machine has outlived the job of that worker."""
        with suppress(FileNotFoundError):
            self._path(pid).unlink()
            sync_folder(self._folder)

    def lose(self, driver: Driver, job: Job | None, reply: Reply) -> Reply:
        super().lose(driver, job, reply)
        if job:
            evidence = (
                f"{driver.label}: {reply.ending}\nAfter this case the device no longer passed a known-good one. "
                f"It has not been run again.\n{reply.log.strip()[:4000]}"
            )
            self.news.append(_casualty(driver, job, self.task, "the device was lost", evidence.strip()))
        self.news.append(Lost(driver.spec))
        return gpu.gone(driver)


def wreckage(folder: Path) -> dict[Path, Casualty]:
    """What was in flight when this machine went down."""
    found = {}
    for path in sorted(folder.glob("*.json")):
        with suppress(FileNotFoundError, msgspec.DecodeError):
            record = msgspec.json.decode(path.read_bytes(), type=_Record)
            # One from another machine proves nothing: the folder may have been copied while its campaign ran.
            if record.host == socket.gethostname() and record.boot != _boot():
                found[path] = record.casualty
    return found
