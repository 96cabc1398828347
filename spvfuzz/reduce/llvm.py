"""Lets llvm-reduce propose the candidates for LLVM IR, while the problem's own test decides on them."""

import logging
import os
from contextlib import closing
from pathlib import Path

from spvfuzz.cases.case import Case
from spvfuzz.errors import SetupError
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.text import with_text
from spvfuzz.toolchain import find
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Limits

_log = logging.getLogger(__name__)
_BETWEEN_CANDIDATES = Limits(seconds=60)
# The test that llvm-reduce runs only passes the question on, so the reference and the drivers stay warm.
_RELAY = '#!/bin/sh\ncp "$1" candidate.ll || exit 1\necho >questions\nread -r status <answers\nexit "$status"\n'


def _releases() -> list[find.Release]:
    """Newest first."""
    try:
        return [*reversed(find.in_store("llvm-reduce")), *find.on_system("llvm-reduce")] or [find.find("llvm-reduce")]
    except SetupError as error:
        _log.warning("the IR is reduced as plain text: %s", error)
        return []


def _serve(problem: Problem[Case], program: Path) -> None:
    case = problem.best
    with scratch.folder() as folder:
        (folder / "input.ll").write_bytes(str(case.program).encode(errors="surrogateescape"))
        (folder / "relay").write_text(_RELAY)
        (folder / "relay").chmod(0o700)
        os.mkfifo(folder / "questions")
        os.mkfifo(folder / "answers")
        with (
            (folder / "questions").open("r+b", buffering=0) as questions,  # open at both ends, so neither side blocks
            (folder / "answers").open("r+b", buffering=0) as answers,
            closing(process.Child([str(program), f"--test={folder / 'relay'}", "input.ll"], folder)) as child,
        ):
            while not (ended := child.wait(_BETWEEN_CANDIDATES, questions.fileno())):
                questions.read(1)
                lines = (folder / "candidate.ll").read_bytes().decode(errors="surrogateescape").splitlines(True)
                text = "".join(line for line in lines if not line.startswith("; ModuleID = "))  # names its own file
                answers.write(b"0\n" if problem.offer(with_text(case, text)) else b"1\n")
            _log.debug("%s: %s", program, ended.ending)


def llvm_reduce(problem: Problem[Case]) -> None:
    """A release may be too old to read the IR, or print it in a form too new for the route. Then the next has a try."""
    for release in _releases():
        size = problem.weight.size
        _serve(problem, release.path)
        if problem.weight.size < size:
            return
