"""Looks at a program's processes, and ends the ones that have left its process group."""

import ctypes
import os
import signal
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_adopter = 0  # this process, once it has asked for orphans


def members(pid: int) -> list[psutil.Process]:
    """A process and its descendants."""
    try:
        leader = psutil.Process(pid)
        return [leader, *leader.children(recursive=True)]
    except psutil.Error:
        return []


def usage(processes: Iterable[psutil.Process]) -> tuple[int, float]:
    """Resident bytes and CPU seconds."""
    memory, cpu = 0, 0.0
    for process in processes:
        with suppress(psutil.Error):
            memory += process.memory_info().rss
            cpu += sum(process.cpu_times()[:4])
    return memory, cpu


def groups(processes: Iterable[psutil.Process]) -> set[int]:
    found = set()
    for process in processes:
        with suppress(OSError):
            found.add(os.getpgid(process.pid))
    return found - {os.getpgrp()}


def states(processes: Iterable[psutil.Process]) -> set[str]:
    """Of every thread, as `ps` spells them: R is on a CPU or waiting for one, D is waiting for a device."""
    found = set()
    for process in processes:
        with suppress(OSError, psutil.Error):
            if not psutil.LINUX:
                found.add("R" if process.status() == psutil.STATUS_RUNNING else "S")
                continue
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                with suppress(OSError):
                    found.add((thread / "stat").read_bytes().rpartition(b") ")[2][:1].decode())
    return found


def adopt_orphans() -> None:
    """Have a tool's daemons become this process's children. Only for a process that starts nothing but tools."""
    global _adopter
    if psutil.LINUX and not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        _adopter = os.getpid()


def end_orphans(spared: Collection[int], patience: float = 1) -> None:
    """End this process's children and all below them, but for those in the `spared` process groups."""
    give_up = time.monotonic() + patience
    while _adopter == os.getpid() and time.monotonic() < give_up:
        # Only a child's id is safe from reuse. Its own children come up in the next round.
        orphans = [child for child in psutil.Process().children() if not groups([child]) & {*spared}]
        if not orphans:
            return
        for orphan in orphans:
            with suppress(OSError):
                if os.getpgid(orphan.pid) == orphan.pid:  # at one stroke, however fast the group forks
                    os.killpg(orphan.pid, signal.SIGKILL)
                os.kill(orphan.pid, signal.SIGKILL)
        time.sleep(0.005)
        for orphan in orphans:
            with suppress(ChildProcessError):
                os.waitpid(orphan.pid, os.WNOHANG)
