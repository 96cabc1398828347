"""Passes for text of any language: plain delta debugging."""

from collections.abc import Sequence
from dataclasses import replace

from spvfuzz.cases.case import C_LANGUAGES, Case
from spvfuzz.edit.source import Source
from spvfuzz.edit.symbols import symbols
from spvfuzz.edit.tokens import LEXEME
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.weights import CPP_LANGUAGES

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def with_text(case: Case, text: str) -> Case:
    """The twin of a generated kernel does not follow an edit of its text."""
    return replace(case, program=text, twin=None)


def _line_break(piece: str) -> str:
    """The one before a token, which may end a comment or a directive, and so outlives the token."""
    return "\n" if piece.strip() and "\n" in piece[: -len(piece.lstrip())] else ""


def _delete(problem: Problem[Case], pieces: list[str], spans: Sequence[Sequence[int]], singly: bool = False) -> None:
    case = problem.best
    # C that parses is kept so, which spares the tools most candidates. C that does not may be the very fault.
    cpp = case.language in CPP_LANGUAGES
    source = Source(str(case.program), cpp) if case.language in C_LANGUAGES else None
    declared = {symbol.name for symbol in symbols(source)} if source and not source.root.has_error else None

    def is_broken(edited: Source) -> bool:
        assert declared is not None
        if edited.root.has_error:
            return True
        lost = declared - {symbol.name for symbol in symbols(edited)}
        return any(edited.tokens[edited.span(node).start] in lost for node in edited.nodes("identifier"))

    def apply(chosen: Sequence[Sequence[int]]) -> Case | None:
        gone = {at for span in chosen for at in span}
        text = "".join(_line_break(piece) if at in gone else piece for at, piece in enumerate(pieces))
        return None if declared is not None and is_broken(Source(text, cpp)) else with_text(case, text)

    problem.search(spans, apply, singly=singly)


def _lexemes(problem: Problem[Case]) -> list[str]:
    return [match[0] for match in LEXEME.finditer(str(problem.best.program)) if match[0]]


def lines(problem: Problem[Case]) -> None:
    """Delete lines."""
    pieces = str(problem.best.program).splitlines(keepends=True)
    _delete(problem, pieces, [[at] for at in range(len(pieces))])


def brackets(problem: Problem[Case]) -> None:
    """Empty each pair of brackets, or delete it with or without what it holds."""
    pieces = _lexemes(problem)
    pairs, opened = [], []
    for at, piece in enumerate(pieces):
        if piece.strip() in _CLOSERS:
            opened.append(at)
        elif opened and piece.strip() == _CLOSERS[pieces[opened[-1]].strip()]:
            pairs.append((opened.pop(), at))
    spans = [span for a, b in sorted(pairs) for span in (range(a, b + 1), range(a + 1, b), (a, b)) if span]
    _delete(problem, pieces, spans, singly=True)


def tokens(problem: Problem[Case]) -> None:
    """Delete tokens."""
    pieces = _lexemes(problem)
    _delete(problem, pieces, [[at] for at in range(len(pieces))])


def token_runs(problem: Problem[Case]) -> None:
    """Delete every run of two to four tokens, wherever it starts."""
    for length in (4, 3, 2):
        pieces = _lexemes(problem)
        _delete(problem, pieces, [range(at, at + length) for at in range(len(pieces) - length + 1)], singly=True)
