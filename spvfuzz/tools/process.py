"""Runs a program that may crash, hang, fork, flood its output or eat memory."""

import os
import resource
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from spvfuzz.errors import SetupError
from spvfuzz.tools import family, scratch, template
from spvfuzz.tools.base import Limits, Status

LOG_LIMIT = 32 << 10  # bytes kept from each end of a program's output
_CHECK_EVERY = 0.1  # seconds between looks at the limits; an exit is noticed at once
_RECOUNT_EVERY = 0.5  # seconds; finding a program's descendants reads the whole process table
_PATIENCE, _LEAST_PATIENCE = 30, 60.0  # limits, and seconds, for which a busy machine may keep a program from the CPU
_DEVICE_WAIT = 1 / 3  # how much of it counts: it may be a stuck GPU, or only a machine that is swapping
_LARGEST_FILE = 1 << 30
_FAULTS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP}
_abandon: int | None = None


class Abandoned(BaseException):
    """Nobody waits for the program any longer. It is no failure, so nothing may take it for one."""


@dataclass(frozen=True)
class Ended:
    status: Status
    ending: str
    log: str
    cpu: float


def _describe(code: int) -> tuple[Status, str]:
    if code - 128 in _FAULTS:  # how a wrapper script passes on a crash
        code = 128 - code
    if code >= 0:
        return Status.REJECTED if code else Status.OK, f"exit {code}"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    # The kernel sends these when memory runs out, and when a file outgrows its limit.
    return Status.OUT_OF_MEMORY if name in ("SIGKILL", "SIGXFSZ") else Status.CRASH, name


class _Clock:
    """The time that counts against a program: what it computed or slept, but not what it queued for a CPU."""

    def __init__(self, cpu: float) -> None:
        self.start = self.looked = time.monotonic()
        self._first_cpu = self._cpu = cpu
        self.idle = 0.0

    def advance(self, now: float, cpu: float, states: Callable[[], set[str]]) -> float:
        cpu = max(cpu, self._cpu)
        # A long gap between looks means that this process was kept waiting too, and nothing is known of it.
        unexplained = min(now - self.looked, 2 * _CHECK_EVERY) - (cpu - self._cpu)
        if unexplained > 0 and "R" not in (seen := states()):
            self.idle += unexplained * (_DEVICE_WAIT if "D" in seen else 1)
        self.looked, self._cpu = now, cpu
        return min(now - self.start, cpu - self._first_cpu + self.idle)


def _spawn(argv: Sequence[str], folder: Path, env: Mapping[str, str], stdin: int, output: int) -> int:
    env = {**os.environ, "TMPDIR": str(folder), **env}
    process = subprocess.Popen(
        argv, stdin=stdin, stdout=output, stderr=output, cwd=folder, env=env, start_new_session=True
    )
    process.returncode = 0  # it is waited for by its id, and Popen must not
    return process.pid


class Child:
    """A running program, in a process group of its own, with stdout and stderr gathered into one capped log."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.DEVNULL,
        copied: bool = False,
    ) -> None:
        """A `copied` one is started from a template, where that can be done."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
        self._head, self._tail = bytearray(), bytearray()
        self._output, sink = os.pipe()
        try:
            pid = template.start(argv, folder, env or {}, sink) if copied else None
            self.pid = pid or _spawn(argv, folder, env or {}, stdin, sink)
        except OSError as error:
            os.close(self._output)
            raise SetupError(f"cannot run {argv[0]}: {error.strerror}") from None
        finally:
            os.close(sink)
        self._code: int | None = None
        self._groups = {self.pid}  # its own, and those that its descendants have made
        self._members: list[psutil.Process] = []  # found only if it runs long enough to be looked at
        self._counted = 0.0
        scratch.watch(self.pid)
        with suppress(AttributeError, OSError, ValueError):  # not on macOS, and not above a limit that the user set
            resource.prlimit(self.pid, resource.RLIMIT_FSIZE, (_LARGEST_FILE, _LARGEST_FILE))
        os.set_blocking(self._output, False)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        self._cpu, self._killed = 0.0, False
        self._exit: int | None = None
        with suppress(AttributeError, OSError):  # before Linux 5.3 and on macOS, the exit is looked for instead
            self._exit = os.pidfd_open(self.pid)
            self._poll.register(self._exit, select.POLLIN)

    def _read(self) -> bool:
        """Take in some output, and say whether there was any."""
        try:
            data = os.read(self._output, 1 << 16)
        except BlockingIOError:
            return False
        if not data:
            with suppress(KeyError):
                self._poll.unregister(self._output)
        room = LOG_LIMIT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-LOG_LIMIT]
        return bool(data)

    def take_log(self) -> str:
        for _ in range(32):  # more than a pipe holds, yet an end to a flood
            if not self._read():
                break
        gap = b"\n[...]\n" if len(self._tail) == LOG_LIMIT else b""
        log = (self._head + gap + self._tail).decode(errors="replace")
        self._head, self._tail = bytearray(), bytearray()
        return log

    def _reap(self) -> bool:
        if self._code is None:
            pid, status, usage = os.wait4(self.pid, os.WNOHANG)
            if pid:
                self._code = os.waitstatus_to_exitcode(status)
                self._cpu = usage.ru_utime + usage.ru_stime
        return self._code is not None

    def wait(self, limits: Limits, answer: int | None = None, cpu_before: float = 0) -> Ended | None:
        """Wait until it ends or breaks a limit. None if the descriptor `answer` became readable first."""
        if answer is not None:
            self._poll.register(answer, select.POLLIN)
        clock = _Clock(cpu_before)
        self._counted = clock.start
        while True:
            ready = dict(self._poll.poll(1 if self._exit is None else _CHECK_EVERY * 1000))
            if self._output in ready:
                self._read()
            if answer in ready:
                self._poll.unregister(answer)
                return None
            if self._reap():
                return self._ended(*_describe(self._code or 0))
            now = time.monotonic()
            if now - clock.looked < _CHECK_EVERY:
                continue
            if now - self._counted > _RECOUNT_EVERY:
                self._recount()
            self._members = self._members or [psutil.Process(self.pid)]
            memory, cpu = family.usage(self._members)
            if memory > limits.memory:
                return self._ended(Status.OUT_OF_MEMORY, f"over {limits.memory >> 20} MiB")
            if clock.advance(now, cpu, partial(self._states, thorough=clock.idle < _RECOUNT_EVERY)) > limits.seconds:
                return self._ended(Status.HANG, f"no answer in {limits.seconds:g} s")
            if now - clock.start > max(limits.seconds * _PATIENCE, _LEAST_PATIENCE):
                return self._ended(Status.UNSUPPORTED, "the machine was too busy to run it")

    def _states(self, thorough: bool) -> set[str]:
        """Where all seem to sleep, they may be waiting for a child that has not been seen yet."""
        states = family.states(self._members)
        if "R" in states or not (thorough or len(self._members) > 1):
            return states
        self._recount()
        return family.states(self._members)

    def _recount(self) -> None:
        self._members, self._counted = family.members(self.pid), time.monotonic()
        # A group is kept only while it is seen, since its id may be given to another once it is empty.
        if (groups := {self.pid, *family.groups(self._members)}) != self._groups:
            scratch.watch(*groups)
            scratch.forget(*self._groups - groups)
            self._groups = groups

    def _ended(self, status: Status, ending: str) -> Ended:
        self._kill()
        scratch.require_room()
        return Ended(status, ending, self.take_log(), self._cpu)

    def _kill(self) -> None:
        if self._killed:
            return
        self._killed = True
        if self._code is None:
            self._recount()
        for group in self._groups:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)
        give_up = time.monotonic() + 2  # a process that is stuck in a device driver cannot be killed
        while not self._reap() and time.monotonic() < give_up:
            self._poll.poll(1 if self._exit is None else 100)
            self._read()

    def close(self) -> None:
        self._kill()
        scratch.forget(*self._groups)
        os.close(self._output)
        if self._exit is not None:
            os.close(self._exit)


def abandon_on(descriptor: int) -> None:
    """From now on `run` raises Abandoned when there is something to read there."""
    global _abandon
    _abandon = descriptor


def run(
    argv: Sequence[str], folder: Path, limits: Limits, env: Mapping[str, str] | None = None, copied: bool = False
) -> Ended:
    """Run a program in `folder`. When this returns, nothing of its process group is left."""
    child = Child(argv, folder, env, copied=copied)
    try:
        if not (ended := child.wait(limits, _abandon)):
            raise Abandoned
        return ended
    finally:
        child.close()
