"""Runs jobs on a GPU, which one job can stall for all others, wedge for good, or take down with the machine."""

import fcntl
import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spvfuzz.errors import SetupError
from spvfuzz.toolchain import cache
from spvfuzz.tools import samples
from spvfuzz.tools.base import Form, Job, Reply, Status

if TYPE_CHECKING:
    from spvfuzz.tools.driver import Driver

_RESET_SECONDS = 10  # that a device gets to come back
_log = logging.getLogger(__name__)


class Tower:
    """Controls this process's use of GPUs. A campaign puts one of its own in `tower`, which keeps records."""

    jobs = 1  # at a time on this machine. One device goes by several names, so all GPUs take turns together

    def __init__(self) -> None:
        self.lost: set[str] = set()  # specs

    @contextmanager
    def in_flight(self, driver: "Driver", job: Job) -> Iterator[None]:
        """Open from before the launch until the device is known to have survived it, or not."""
        yield

    def lose(self, driver: "Driver", job: Job | None, reply: Reply) -> Reply:
        """What to answer when the device stops working. `job` did that, unless the device was found so."""
        _log.warning("%s no longer passes a known-good case, and is left out", driver.label)
        self.lost.add(driver.spec)
        return reply


tower = Tower()


def gone(driver: "Driver") -> Reply:
    return Reply(Status.UNSUPPORTED, log=f"{driver.name} no longer works", ending="device lost")


def _folder() -> Path:
    return cache.root() / "gpu"


@contextmanager
def _turn() -> Iterator[None]:
    """The locks die with their holder. No driver process holds one, so one that cannot be killed stops nobody."""
    folder = _folder()
    folder.mkdir(parents=True, exist_ok=True)
    for step in range(tower.jobs + 1):
        with (folder / f"turn-{(os.getpid() + step) % tower.jobs}").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB * (step < tower.jobs))
            except BlockingIOError:
                continue
            yield
            return


def _is_healthy(driver: "Driver", job: Job, launch: Callable[[Job], Reply]) -> bool:
    for pause in (0, min(_RESET_SECONDS, job.limits.seconds)):
        driver.close()
        time.sleep(pause)
        with suppress(SetupError):
            if samples.passed(launch(replace(driver.sample(), limits=job.limits)), Form.RESULTS):
                return True
    driver.close()
    return False


def guarded(driver: "Driver", job: Job, launch: Callable[[Job], Reply]) -> Reply:
    if driver.spec in tower.lost:
        return gone(driver)
    # It tells other processes that the device was in trouble before their job.
    mark = _folder() / f"doubted-{hashlib.sha256(driver.capabilities.device.encode()).hexdigest()[:12]}"
    with _turn():
        if mark.exists():
            if not _is_healthy(driver, job, launch):
                return tower.lose(driver, None, gone(driver))
            mark.unlink(missing_ok=True)
        with tower.in_flight(driver, job):
            reply = launch(job)
            if reply.status is Status.OK or "BUILD" in reply.ending:
                return reply
            mark.touch()
            if not _is_healthy(driver, job, launch):
                return tower.lose(driver, job, reply)
            mark.unlink(missing_ok=True)
            return reply
