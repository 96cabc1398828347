"""A program that is loaded once and copied for each run, since loading LLVM takes longer than compiling a small case.

The program is started under ptrace, and held at its entry point: its libraries are linked and initialised, and none of
its own code has run. A run is a fork of that process, given its own arguments, folder and output and then let go.
"""

import ctypes
import os
import platform
import signal
import struct
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path

from spvfuzz.tools import scratch

SUPPORTED = (platform.system(), platform.machine()) == ("Linux", "x86_64")

_LONGEST_LOADING = 5.0  # seconds
_MOST_COPIES = 200  # they share one layout of memory, and some faults show only in another
_TRACE_ME, _CONTINUE, _STEP, _GET_REGISTERS, _SET_REGISTERS, _DETACH, _SET_OPTIONS = 0, 7, 9, 12, 13, 17, 0x4200
_OPTIONS = 0x2 | 0x100000  # trace its forks; kill it when the tracer ends
_OPEN, _CLOSE, _DUP2, _CLONE, _CHDIR, _SETSID = 2, 3, 33, 56, 80, 112
_CLONE_PARENT = 0x8000  # so that the copy is this process's child, as a fresh one would be
_AT_ENTRY, _LONG_MODE = 9, 0x33
_BREAKPOINT, _SYSCALL = b"\xcc", b"\x0f\x05"
_FORK_STOP = signal.SIGTRAP | 1 << 8
_REGISTERS = """r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss fs_base gs_base
    ds es fs gs"""


class _Registers(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_long) for name in _REGISTERS.split())


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.ptrace.argtypes = [ctypes.c_long] * 4
    return libc


def _ptrace(request: int, pid: int, data: int = 0) -> None:
    if _libc().ptrace(request, pid, 0, data):
        raise OSError(ctypes.get_errno(), "ptrace failed")


def _stopped(pid: int, *causes: int) -> int:
    """Wait for a stop with one of these causes. A process that has ended is left for `_end` to collect."""
    event = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
    if not event or event.si_code != os.CLD_TRAPPED or event.si_status not in causes:
        raise ChildProcessError("it did not stop where it should have")
    return event.si_status


def _await_news(pid: int) -> None:
    give_up = time.monotonic() + _LONGEST_LOADING
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT | os.WNOHANG):
        if time.monotonic() > give_up:
            raise TimeoutError("it takes too long to load")
        time.sleep(0.001)


def _stamp(program: str) -> tuple[int, int]:
    facts = Path(program).stat()
    return facts.st_ino, facts.st_mtime_ns


def _registers(pid: int) -> _Registers:
    registers = _Registers()
    _ptrace(_GET_REGISTERS, pid, ctypes.addressof(registers))
    return registers


def _read(pid: int, address: int, count: int) -> bytes:
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), count, address)


def _write(pid: int, address: int, data: bytes) -> None:
    with Path(f"/proc/{pid}/mem").open("wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), data, address)


def _end(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        while os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
            pass


class _Template:
    """Its methods raise OSError where the system forbids tracing, or the program does not lend itself to it."""

    def __init__(self, program: str, env: Mapping[str, str]) -> None:
        self.copies, self.stamp = 0, _stamp(program)
        process = subprocess.Popen(
            [program],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "TMPDIR": ".", **env},
            start_new_session=True,
            preexec_fn=partial(_libc().ptrace, _TRACE_ME, 0, 0, 0),
        )
        self._pid = process.pid
        process.returncode = 0  # it is waited for here, and Popen must not
        scratch.watch(self._pid)
        try:
            self._hold(program)
        except BaseException:
            self.close()
            raise

    def _hold(self, program: str) -> None:
        pid, facts = self._pid, Path(f"/proc/{self._pid}")
        _stopped(pid, signal.SIGTRAP)
        _ptrace(_SET_OPTIONS, pid, _OPTIONS)
        vector = (facts / "auxv").read_bytes()
        if not (facts / "exe").samefile(program) or _registers(pid).cs != _LONG_MODE:
            raise ChildProcessError("it is a script, or a 32-bit program")
        self._entry = dict(struct.iter_unpack("QQ", vector))[_AT_ENTRY]
        self._first_code = _read(pid, self._entry, len(_BREAKPOINT + _SYSCALL))
        _write(pid, self._entry, _BREAKPOINT + _SYSCALL)
        _ptrace(_CONTINUE, pid)
        _await_news(pid)
        _stopped(pid, signal.SIGTRAP)
        self._at_entry = _registers(pid)
        if self._at_entry.rip != self._entry + 1 or len(list((facts / "task").iterdir())) > 1:
            raise ChildProcessError("a library has started another program, or a thread that a copy would lack")
        # After the count, the one argument and a null come the environment, a null, and the auxiliary vector.
        variables = (facts / "environ").read_bytes().count(b"\0")
        self._after_arguments = _read(pid, self._at_entry.rsp + 3 * 8, (variables + 1) * 8 + len(vector))

    def _set(self, pid: int, **values: int) -> None:
        registers = _Registers.from_buffer_copy(self._at_entry)
        for name, value in values.items():
            setattr(registers, name, value)
        _ptrace(_SET_REGISTERS, pid, ctypes.addressof(registers))

    def _call(self, pid: int, number: int, first: int = 0, second: int = 0) -> int:
        """Have a stopped process make a system call."""
        self._set(pid, rax=number, rdi=first, rsi=second, rdx=0)
        _ptrace(_STEP, pid)
        while _stopped(pid, signal.SIGTRAP, _FORK_STOP) == _FORK_STOP:
            _ptrace(_STEP, pid)
        if (result := _registers(pid).rax) < 0:
            raise OSError(-result, os.strerror(-result))
        return int(result)

    def copy(self, argv: Sequence[str], folder: Path, output: int) -> int:
        self.copies += 1
        texts = [os.fsencode(text) + b"\0" for text in (str(folder), f"/proc/{os.getpid()}/fd/{output}", *argv)]
        addresses = [self._at_entry.rsp - sum(map(len, texts[at:])) for at in range(len(texts))]
        table = struct.pack(f"{len(argv) + 2}Q", len(argv), *addresses[2:], 0) + self._after_arguments
        stack = (addresses[0] - len(table)) & -16
        pid = self._call(self._pid, _CLONE, _CLONE_PARENT | signal.SIGCHLD)
        try:
            _stopped(pid, signal.SIGSTOP)
            _write(pid, stack, table.ljust(addresses[0] - stack, b"\0") + b"".join(texts))
            self._call(pid, _SETSID)
            self._call(pid, _CHDIR, addresses[0])
            opened = self._call(pid, _OPEN, addresses[1], os.O_WRONLY)
            self._call(pid, _DUP2, opened, 1)
            self._call(pid, _DUP2, opened, 2)
            self._call(pid, _CLOSE, opened)
            _write(pid, self._entry, self._first_code)
            self._set(pid, rip=self._entry, rsp=stack)
            scratch.watch(pid)
            _ptrace(_DETACH, pid)
        except BaseException:
            _end(pid)
            scratch.forget(pid)
            raise
        return pid

    def close(self) -> None:
        _end(self._pid)
        scratch.forget(self._pid)


# By the thread, since only the one that traces may command. None stands for a program that cannot be copied.
_templates: dict[tuple[int, str, frozenset[tuple[str, str]]], _Template | None] = {}
os.register_at_fork(after_in_child=_templates.clear)
_unused = ContextVar("unused", default=False)


@contextmanager
def unused() -> Iterator[None]:
    """In this block every run is a fresh process."""
    token = _unused.set(True)
    try:
        yield
    finally:
        _unused.reset(token)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start(argv: Sequence[str], folder: Path, env: Mapping[str, str], output: int) -> int | None:
    """The id of a run, in a session of its own, that writes to the descriptor `output`. None if it cannot be had."""
    key = threading.get_ident(), argv[0], frozenset(env.items())
    if not SUPPORTED or _unused.get() or (key in _templates and not _templates[key]):
        return None
    template = _templates.pop(key, None)
    try:
        if template and template.stamp != _stamp(argv[0]):  # it has been built again
            template.close()
            template = None
        template = template or _Template(argv[0], env)
        with _uninterrupted():  # or a copy whose id is not yet known would be left
            pid = template.copy(argv, folder, output)
    except BaseException as error:
        if template:
            template.close()
        if not isinstance(error, OSError):
            raise
        if not template or template.copies == 1:  # one that has worked before was killed, and is started again
            _templates[key] = None
        return None
    if template.copies < _MOST_COPIES:
        _templates[key] = template
    else:
        template.close()
    return pid


def close_all() -> None:
    """But for those of other threads that are still running."""
    others = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}
    for key in [key for key in list(_templates) if key[0] not in others]:
        if template := _templates.pop(key, None):
            template.close()
