"""Edits of C text as data, and the one function that applies any number of them and clears up after them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from spvfuzz.cases.case import Case
from spvfuzz.edit.source import Source
from spvfuzz.edit.symbols import Symbol, symbols
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.text import with_text
from spvfuzz.reduce.weights import CPP_LANGUAGES

Piece = str | range  # new text, or a copy of some tokens
_SEPARATORS = " \t\n()[]{},;"


class Splice(NamedTuple):
    span: range  # never empty
    pieces: tuple[Piece, ...] = ()


class Edit(NamedTuple):
    subject: Hashable  # of several edits with one subject, the first wins
    splices: Sequence[Splice]


def replacing(span: range, *pieces: Piece) -> Edit:
    return Edit(span, [Splice(span, pieces)])


def keeping(whole: range, part: range, before: str = "", after: str = "") -> Edit:
    """The part stays where it is, so that other edits can still reach it."""
    sides = [Splice(range(whole.start, part.start), (before,)), Splice(range(part.stop, whole.stop), (after,))]
    if all(side.span or not side.pieces[0] for side in sides):
        return Edit(whole, [side for side in sides if side.span])
    return replacing(whole, before, part, after)


class Editor(Source):
    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols(self)

    def named(self, *kinds: str) -> list[Symbol]:
        return [symbol for symbol in self.symbols if symbol.kind in kinds]

    def _columns(self, tokens: Callable[[Symbol], list[int]]) -> tuple[np.ndarray, np.ndarray]:
        pairs = [(at, number) for number, symbol in enumerate(self.symbols) for at in tokens(symbol)]
        table = np.array(pairs, np.int64).reshape(-1, 2)
        return table[:, 0], table[:, 1]

    @cached_property
    def _uses(self) -> tuple[np.ndarray, np.ndarray]:
        return self._columns(lambda symbol: symbol.uses)

    @cached_property
    def _names(self) -> tuple[np.ndarray, np.ndarray]:
        return self._columns(lambda symbol: symbol.names)

    def _present(self, columns: tuple[np.ndarray, np.ndarray], alive: np.ndarray) -> np.ndarray:
        """For each symbol, whether any of these tokens of it is left."""
        return np.bincount(columns[1][alive[columns[0]]], minlength=len(self.symbols)) > 0

    def apply(self, edits: Sequence[Edit], sweep: bool = True) -> str | None:
        """With `sweep`, declarations go with their last use. None if a name is left without its declaration."""
        first = {edit.subject: edit for edit in reversed(edits)}
        splices = [splice for edit in reversed(first.values()) for splice in edit.splices if splice.span]
        settled = ~self._present(self._uses, np.ones(len(self.tokens), bool))  # unused already, so perhaps the fault
        while True:
            splices = _outermost(splices)
            alive = np.ones(len(self.tokens), bool)
            for splice in splices:
                alive[splice.span.start : splice.span.stop] = False
            for piece in (piece for splice in splices for piece in splice.pieces if isinstance(piece, range)):
                alive[piece.start : piece.stop] = True
            used = self._present(self._uses, alive)
            if not sweep or (used | settled).all():
                break
            splices += [
                Splice(span) for number in np.flatnonzero(~used & ~settled) for span in self.symbols[number].spans
            ]
            settled |= ~used
        undeclared = np.flatnonzero(used & ~self._present(self._names, alive))
        # A macro may be tested for without being defined.
        return None if any(self.symbols[number].kind != "macro" for number in undeclared) else self._spliced(splices)

    def text_of(self, piece: Piece) -> str:
        if isinstance(piece, str):
            return piece
        return self.text[slice(*self.offsets(piece))] if piece else ""

    def _spliced(self, splices: Sequence[Splice]) -> str:
        parts, done = [], 0
        for splice in splices:
            start, end = self.offsets(splice.span)
            parts += [self.text[done:start], *map(self.text_of, splice.pieces)]
            done = end
        return _joined([*parts, self.text[done:]])


def _outermost(splices: list[Splice]) -> list[Splice]:
    kept: list[Splice] = []
    for splice in sorted(splices, key=lambda splice: (splice.span.start, -splice.span.stop)):
        if not kept or splice.span.start >= kept[-1].span.stop:
            kept.append(splice)
        elif splice.span.stop > kept[-1].span.stop:
            kept.append(splice._replace(span=range(kept[-1].span.stop, splice.span.stop)))
    return kept


def _joined(parts: Iterable[str]) -> str:
    """Keeps tokens from running together, and drops the comma before a last item that was deleted."""
    out: list[str] = []
    for part in filter(None, parts):
        if part.lstrip()[:1] in (")", ";", "}", ">"):
            while out and out[-1].isspace():
                out.pop()
            if out and out[-1].rstrip().endswith(","):
                out[-1] = out[-1].rstrip()[:-1] or " "
        if out and out[-1][-1] not in _SEPARATORS and part[0] not in _SEPARATORS:
            out.append(" ")
        out.append(part)
    return "".join(out)


@lru_cache(maxsize=1)
def _read(text: str, cpp: bool) -> Editor:
    return Editor(text, cpp)


def editor_for(case: Case) -> Editor:
    return _read(str(case.program), case.language in CPP_LANGUAGES)


def editor_of(problem: Problem[Case]) -> Editor:
    return editor_for(problem.best)


def try_edits(problem: Problem[Case], edits: Iterable[Edit], *, singly: bool = False, sweep: bool = True) -> None:
    case, editor = problem.best, editor_of(problem)

    def apply(chosen: Sequence[Edit]) -> Case | None:
        text = editor.apply(chosen, sweep)
        return with_text(case, text) if text and not text.isspace() else None

    problem.search(list(edits), apply, singly=singly)


def editing(
    make: Callable[[Editor], Iterator[Edit]], *, singly: bool = False, sweep: bool = True
) -> Callable[[Problem[Case]], None]:
    """The pass that tries the edits of a function."""

    def run(problem: Problem[Case]) -> None:
        try_edits(problem, make(editor_of(problem)), singly=singly, sweep=sweep)

    run.__doc__ = make.__doc__
    return run
