"""Runs a program that may crash, hang, fork, flood its output or eat memory."""

import os
import resource
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from spvfuzz.errors import SetupError
from spvfuzz.tools import scratch
from spvfuzz.tools.base import Limits, Status

LOG_LIMIT = 32 << 10  # bytes kept from each end of a program's output
_CHECK_EVERY = 0.05  # seconds between looks at the limits; an exit is noticed at once
_PATIENCE = 3  # how many times its limit a program may take while a busy machine keeps it from the CPU
_FAULTS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP}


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
    # Nothing that a program does to itself raises SIGKILL; the kernel sends it when memory runs out.
    return Status.OUT_OF_MEMORY if name == "SIGKILL" else Status.CRASH, name


def _usage(pid: int) -> tuple[int, float]:
    """Resident bytes and CPU seconds of a process and its descendants."""
    memory, cpu = 0, 0.0
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        for process in [leader, *leader.children(recursive=True)]:
            with suppress(psutil.Error):
                memory += process.memory_info().rss
                cpu += sum(process.cpu_times()[:4])
    return memory, cpu


class Child:
    """A running program, in a process group of its own, with stdout and stderr gathered into one capped log."""

    def __init__(
        self, argv: Sequence[str], folder: Path, env: Mapping[str, str] | None = None, stdin: int = subprocess.DEVNULL
    ) -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
        self._head, self._tail = bytearray(), bytearray()
        self._output, sink = os.pipe()
        try:
            self._process = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=sink,
                stderr=sink,
                cwd=folder,
                env={**os.environ, "TMPDIR": str(folder), **(env or {})},
                start_new_session=True,
            )
        except OSError as error:
            os.close(self._output)
            raise SetupError(f"cannot run {argv[0]}: {error.strerror}") from None
        finally:
            os.close(sink)
        self.pid = self._process.pid
        scratch.watch(self.pid)
        os.set_blocking(self._output, False)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        self._cpu = 0.0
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
        if self._process.returncode is None:
            pid, status, usage = os.wait4(self.pid, os.WNOHANG)
            if pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
                self._cpu = usage.ru_utime + usage.ru_stime
        return self._process.returncode is not None

    def wait(self, limits: Limits, answer: int | None = None, cpu_before: float = 0) -> Ended | None:
        """Wait until it ends or breaks a limit. None if the descriptor `answer` became readable first."""
        if answer is not None:
            self._poll.register(answer, select.POLLIN)
        start = checked = progressed = time.monotonic()
        cpu = cpu_before
        while True:
            ready = dict(self._poll.poll(1 if self._exit is None else _CHECK_EVERY * 1000))
            if self._output in ready:
                self._read()
            if answer in ready:
                self._poll.unregister(answer)
                return None
            if self._reap():
                return self._ended(*_describe(self._process.returncode))
            now = time.monotonic()
            if now - checked < _CHECK_EVERY:
                continue
            checked, last_cpu = now, cpu
            memory, cpu = _usage(self.pid)
            if memory > limits.memory:
                return self._ended(Status.OUT_OF_MEMORY, f"over {limits.memory >> 20} MiB")
            progressed = now if cpu > last_cpu else progressed
            starved = cpu - cpu_before < 0.8 * limits.seconds and now - progressed < min(1, limits.seconds / 2)
            if now - start > limits.seconds * (_PATIENCE if starved else 1):
                return self._ended(Status.HANG, f"no answer in {limits.seconds:g} s")

    def _ended(self, status: Status, ending: str) -> Ended:
        self._kill()
        return Ended(status, ending, self.take_log(), self._cpu)

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        give_up = time.monotonic() + 2  # a process that is stuck in a device driver cannot be killed
        while not self._reap() and time.monotonic() < give_up:
            self._poll.poll(1 if self._exit is None else 100)
            self._read()

    def close(self) -> None:
        if self._process.returncode is None:
            self._kill()
        scratch.forget(self.pid)
        os.close(self._output)
        if self._exit is not None:
            os.close(self._exit)


def run(argv: Sequence[str], folder: Path, limits: Limits, env: Mapping[str, str] | None = None) -> Ended:
    """Run a program in `folder`. When this returns, nothing of its process group is left."""
    child = Child(argv, folder, env)
    try:
        ended = child.wait(limits)
        assert ended
        return ended
    finally:
        child.close()
