"""Turns edits of a module into passes."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from spvfuzz.cases.case import Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.reduce.problem import Problem

E = TypeVar("E")


def patching(
    make: Callable[[Editor], Iterator[Patch]], *, singly: bool = False, sweep: bool = True
) -> Callable[[Problem[Case]], None]:
    """The pass that tries the patches of a function."""

    def run(problem: Problem[Case]) -> None:
        editor = Editor(problem.best)
        problem.search(list(make(editor)), lambda patches: editor.apply(patches, sweep), singly=singly)

    run.__doc__ = make.__doc__
    return run


def in_turn(problem: Problem[Case], edits: Sequence[E], step: Callable[[Editor, E], Case | None]) -> None:
    """Try edits that each need to see the module as the one before has left it."""
    start = problem.best

    @lru_cache(maxsize=4)
    def after(done: tuple[E, ...]) -> Case:
        case = start
        for edit in done:
            case = step(Editor(case), edit) or case
        return case

    problem.search(edits, lambda chosen: after(tuple(chosen)))
