"""What a process leaves lying around: scratch folders and process groups. Both go when it ends, however it ends."""

import atexit
import itertools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

# The watchdog's stdin is a pipe that only its owner holds, so `read` returns when the owner is gone. A parent-death
# signal would reach only direct children, and asking for one costs a real fork for every tool run.
_WATCHDOG = 'read _; for id in $(cat "$1/groups"); do kill -s KILL -- "-$id"; done; rm -rf "$1" || rm -rf "$1"'


class _Scratch:
    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="spvfuzz-"))
        self.names = itertools.count()
        self.groups: set[int] = set()
        self.record = os.open(self.root / "groups", os.O_WRONLY | os.O_CREAT)
        self.record_size = 0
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


os.register_at_fork(after_in_child=_let_go)


def watch(group: int) -> None:
    _mine().groups.add(group)
    _mine().write_groups()


def forget(group: int) -> None:
    _mine().groups.discard(group)
    _mine().write_groups()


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
