"""Keeps Hypothesis's tracer out of spvfuzz."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def untraced() -> Iterator[None]:
    """Once a test fails, Hypothesis traces every line in order to explain why.

    In spvfuzz that makes shrinking several times slower, and explains nothing. Debuggers and coverage are left on.
    """
    tracer = sys.gettrace()
    if not str(getattr(tracer, "__module__", "")).startswith("hypothesis."):
        yield
        return
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)
