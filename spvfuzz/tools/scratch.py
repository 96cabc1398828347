"""What a process leaves lying around: scratch folders and process groups. Both go when it ends, however it ends."""

import atexit
import fcntl
import itertools
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from spvfuzz.errors import SetupError
from spvfuzz.tools import family

# The watchdog's stdin is a pipe that only its owner holds, so `read` returns when the owner is gone. A parent-death
# signal would reach only direct children, and asking for one costs a real fork for every tool run.
_WATCHDOG = 'read _; for id in $(cat "$1/held"); do kill -s KILL -- "-$id"; done; rm -rf "$1" || rm -rf "$1"'
_PREFIX = "spvfuzz-"
_RECORD = "held"  # the groups to end; locked for as long as the folder's owner lives
_LEAST_ROOM = 8 << 20
_SWEEP_EVERY = 1.0  # seconds; each sweep reads the whole process table


class _Scratch:
    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-"))
        self.names = itertools.count()
        self.groups: set[int] = set()
        self.record = os.open(self.root / "new", os.O_WRONLY | os.O_CREAT)
        fcntl.flock(self.record, fcntl.LOCK_EX)
        (self.root / "new").rename(self.root / _RECORD)
        self.record_size = 0
        self.swept = time.monotonic()
        alive, self.lifeline = os.pipe()
        self.watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "spvfuzz-watchdog", self.root],
            stdin=alive,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath + os.pathsep + os.environ.get("PATH", "")},
            start_new_session=True,
        )
        os.close(alive)

    def write_groups(self) -> None:
        text = " ".join(map(str, self.groups)).ljust(self.record_size).encode()
        self.record_size = os.pwrite(self.record, text, 0)


@cache
def _mine() -> _Scratch:
    return _Scratch()


def _let_go() -> _Scratch | None:
    if not _mine.cache_info().currsize:
        return None
    scratch = _mine()
    _mine.cache_clear()
    os.close(scratch.record)
    os.close(scratch.lifeline)
    return scratch


@atexit.register
def clean_up() -> None:
    """Kill every group that is left and remove every folder, now."""
    if scratch := _let_go():
        scratch.watchdog.wait()
    family.end_orphans(())


os.register_at_fork(after_in_child=_let_go)


def watch(*groups: int) -> None:
    _mine().groups.update(groups)
    _mine().write_groups()


def forget(*groups: int) -> None:
    scratch = _mine()
    scratch.groups.difference_update(groups)
    scratch.write_groups()
    if time.monotonic() - scratch.swept > _SWEEP_EVERY:
        family.end_orphans({scratch.watchdog.pid, *scratch.groups}, patience=0.1)
        scratch.swept = time.monotonic()


def new_folder() -> Path:
    folder = _mine().root / str(next(_mine().names))
    folder.mkdir()
    return folder


@contextmanager
def folder() -> Iterator[Path]:
    path = new_folder()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def roots(pid: int | str = "*") -> list[Path]:
    """The scratch of one process, or of all."""
    return list(Path(tempfile.gettempdir()).glob(f"{_PREFIX}{pid}-*"))


def remove_abandoned() -> None:
    """This user's scratch whose owner died together with its watchdog, as in a power cut."""
    for root in roots():
        with suppress(OSError):
            if root.lstat().st_uid == os.getuid():
                with (root / _RECORD).open("r+b") as record:
                    fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(root)


def require_room(path: Path | None = None) -> None:
    """On a full disk tools fail or cut their output short, which must not be taken for their fault."""
    path = path or Path(tempfile.gettempdir())
    disk = os.statvfs(path)
    if (disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_ROOM) or (disk.f_files and disk.f_favail < 64):
        raise SetupError(f"the disk that holds {path} is full")
