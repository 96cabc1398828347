"""The time and memory that one check may use."""

import time

import psutil

_BETWEEN_READINGS = 200  # work; reading the clock is a system call
_BETWEEN_LOOKS = 0.1  # seconds; asking for the resident size is slow


class LimitError(Exception):
    """The check has used up something. The message says what."""


class Budget:
    """The time is CPU time, so that a busy machine gives the same answers."""

    def __init__(self, seconds: float, memory: int) -> None:
        now = time.process_time()
        self._deadline, self._memory, self._next_look = now + seconds, memory, now + _BETWEEN_LOOKS
        self._credit = _BETWEEN_READINGS

    def spend(self, work: int = 1) -> None:
        self._credit -= work
        if self._credit > 0:
            return
        self._credit = _BETWEEN_READINGS
        now = time.process_time()
        if now > self._deadline:
            raise LimitError("the time limit was reached")
        if now > self._next_look:
            self._next_look = now + _BETWEEN_LOOKS
            if psutil.Process().memory_info().rss > self._memory:
                raise LimitError("the memory limit was reached")
