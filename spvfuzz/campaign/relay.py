"""The functions that Dask runs. They pass bytes to and from an outpost, and load nothing else of spvfuzz."""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.metadata import version
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle

_IDLE_SECONDS = 60  # after which an outpost is let go, since its campaign may have been killed


class _Outpost:
    def __init__(self, setup: bytes) -> None:
        self._control, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spvfuzz.campaign.outpost", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                start_new_session=True,
            )
        self._setup, self._lock, self._answer = setup, threading.Lock(), b""
        self._free: list[Connection] = []
        self.busy, self.used = 0, time.monotonic()

    def answer(self) -> bytes:
        with self._lock:
            if not self._answer:
                self._control.send_bytes(self._setup)
                self._answer = self._control.recv_bytes()
            return self._answer

    def _worker(self) -> Connection:
        self.answer()
        with self._lock:
            if self._free:
                return self._free.pop()
            mine, theirs = Pipe()
            with theirs:
                send_handle(self._control, theirs.fileno(), self._process.pid)
            return mine

    def perform(self, parcel: bytes) -> bytes:
        worker = self._worker()
        try:
            worker.send_bytes(parcel)
            reports, retiring = worker.recv()
        except (EOFError, OSError):
            reports, retiring = b"", True
        if retiring:
            worker.close()
        else:
            self._free.append(worker)
        return bytes(reports)

    @property
    def has_died(self) -> bool:
        return self._process.poll() is not None

    def close(self) -> None:
        """Its workers see that it has gone, and end their tools."""
        self._process.kill()
        self._process.wait()


_outposts: dict[bytes, _Outpost] = {}  # by their setup
_lock = threading.Lock()


def _expire(setup: bytes, outpost: _Outpost) -> None:
    while not outpost.has_died:
        time.sleep(1)
        with _lock:
            if not outpost.busy and time.monotonic() > outpost.used + _IDLE_SECONDS:
                outpost.close()
    with _lock:
        if _outposts.get(setup) is outpost:
            del _outposts[setup]


def call(wanted: str, setup: bytes, parcel: bytes | None) -> bytes:
    """The pickled reports of a task, which are empty if its worker died. With no task, the offer or a refusal."""
    if parcel is None and version("spvfuzz") != wanted:
        return pickle.dumps(f"it has spvfuzz {version('spvfuzz')}, not {wanted}")
    with _lock:
        if setup not in _outposts or _outposts[setup].has_died:
            _outposts[setup] = _Outpost(setup)
            threading.Thread(target=_expire, args=[setup, _outposts[setup]], daemon=True).start()
        outpost = _outposts[setup]
        outpost.busy += 1
    try:
        return outpost.answer() if parcel is None else outpost.perform(parcel)
    finally:
        with _lock:
            outpost.busy, outpost.used = outpost.busy - 1, time.monotonic()


def dismiss(setup: bytes) -> None:
    with _lock, suppress(KeyError):
        _outposts.pop(setup).close()
