"""Keeps a driver loaded in a process of its own, which is replaced when it dies, hangs or has grown old."""

import json
import os
import shutil
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from spvfuzz.tools import family, scratch
from spvfuzz.tools.base import Limits, Status
from spvfuzz.tools.process import Child, Ended

_REQUESTS_PER_PROCESS = 200  # drivers leak, and keep the files of each build
_MOST_GROWTH = 512 << 20  # so that a leak never adds up to one case's "out of memory"
_CACHES = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")  # Mesa and Intel's GPU driver heed the first
_START = Limits(seconds=60)


class Host:
    def __init__(self, script: Path, env: Mapping[str, str]) -> None:
        self._script = script
        self._env = env
        self._child: Child | None = None
        self._owner = 0
        self.greeting: dict[str, Any] = {}  # what the driver said of its devices

    def _start(self) -> Ended:
        self._folder = scratch.new_folder()
        self._socket, theirs = socket.socketpair()
        caches = dict.fromkeys(_CACHES, str(self._folder))
        env = {"OPENBLAS_NUM_THREADS": "1", **caches, **self._env}
        with theirs:
            self._child = Child([sys.executable, "-B", str(self._script)], self._folder, env, stdin=theirs.fileno())
        self._owner, self._served, self._cpu = os.getpid(), 0, 0.0
        self._process = psutil.Process(self._child.pid)
        ended, self.greeting = self._exchange({}, _START)
        self._fresh_size = self._size
        return ended

    @property
    def _size(self) -> int:
        return family.usage([self._process])[0]

    def warm_up(self) -> Ended | None:
        """Start the process unless it runs, so that loading the driver is no part of a job's time."""
        if self._owner != os.getpid():  # inherited through a fork, and still the parent's
            self._child = None
        if self._child and (self._served >= _REQUESTS_PER_PROCESS or self._size > self._fresh_size + _MOST_GROWTH):
            self.close()
        return None if self._child else self._start()

    def ask(self, request: Mapping[str, Any], limits: Limits) -> tuple[Ended, dict[str, Any]]:
        """How the request ended, and the answer, which is empty if the process was lost."""
        self._served += 1
        return self._exchange(request, limits)

    def _exchange(self, request: Mapping[str, Any], limits: Limits) -> tuple[Ended, dict[str, Any]]:
        assert self._child
        try:
            line = b""
            with suppress(ConnectionError):
                self._socket.sendall(json.dumps(request).encode() + b"\n")
            ended = self._child.wait(limits, self._socket.fileno(), self._cpu)
            if ended is None:
                with suppress(ConnectionError), self._socket.makefile("rb") as stream:
                    line = stream.readline()
            if line.endswith(b"\n"):
                scratch.require_room()
                answer = json.loads(line)
                cpu, self._cpu = answer["cpu"] - self._cpu, answer["cpu"]
                return Ended(Status.OK, "", self._child.take_log(), cpu), answer
            ended = ended or self._child.wait(limits, cpu_before=self._cpu)
            assert ended
        except BaseException:  # an interrupted exchange would leave its answer for the next one
            self.close()
            raise
        self.close()
        # A library has no business ending its caller's process, whatever the exit code.
        status = Status.CRASH if ended.status in (Status.OK, Status.REJECTED) else ended.status
        return replace(ended, status=status, cpu=max(0, ended.cpu - self._cpu)), {}

    def close(self) -> None:
        if self._child and self._owner == os.getpid():
            self._child.close()
            self._socket.close()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._child = None
