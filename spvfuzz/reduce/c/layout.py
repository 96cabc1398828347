"""Passes that leave the meaning alone: short names and plain formatting."""

import itertools
import string
from collections.abc import Iterator, Sequence

from spvfuzz.cases.case import Case
from spvfuzz.reduce.c import cpp
from spvfuzz.reduce.c.editor import Editor, editor_of
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.text import with_text

_TIGHT_AFTER = frozenset(["(", "[", ".", "->", "!", "~", "::"])
_TIGHT_BEFORE = frozenset([")", "]", "[", ",", ";", ".", "->", "::"])
_KEYWORDS = frozenset(["if", "for", "while", "switch", "return", "else", "do", "case", "sizeof"])


def _short_names(taken: set[str]) -> Iterator[str]:
    words = (
        "".join(letters) for size in (1, 2, 3) for letters in itertools.product(string.ascii_lowercase, repeat=size)
    )
    return (word for word in words if word not in taken and word not in ("do", "if", "for", "int"))


def names(problem: Problem[Case]) -> None:
    """Give short names to what the text declares. A kernel that is launched keeps its own."""
    case, editor = problem.best, editor_of(problem)
    own = {symbol.name.removesuffix(" tag") for symbol in editor.symbols}
    own |= {editor.text_of(editor.span(node)) for node in editor.nodes("statement_identifier")}
    own |= {editor.text_of(editor.span(node)) for node in cpp.own_names(editor)}
    own |= {
        editor.text_of(editor.span(node))
        for node in editor.nodes("field_identifier")
        if node.parent and node.parent.type != "field_expression"
    }
    own -= {launch.kernel for launch in case.launches}
    long = [token for token in dict.fromkeys(editor.tokens) if token in own and len(token) > 1]
    short = dict(zip(long, _short_names(set(editor.tokens)), strict=False))

    def apply(chosen: Sequence[str]) -> Case:
        parts, done, renamed = [], 0, set(chosen)
        for start, token in zip(editor.starts, editor.tokens, strict=True):
            if token in renamed:
                parts += [editor.text[done:start], short[token]]
                done = start + len(token)
        return with_text(case, "".join([*parts, editor.text[done:]]))

    problem.search(list(short), apply)


def _tight_places(editor: Editor) -> set[int]:
    """The tokens that follow the one before without a space, where only the syntax tree can tell."""
    prefixes = ("pointer_expression", "unary_expression", "pointer_declarator", "initializer_list")
    tight = {editor.span(node).start + 1 for node in editor.nodes(*prefixes)}
    tight |= {editor.span(node).stop - 1 for node in editor.nodes("update_expression", "initializer_list")}
    tight |= {editor.span(node).start + 1 for node in editor.nodes("labeled_statement")}
    tight |= {at for node in editor.nodes("number_literal") for at in editor.span(node)[1:]}  # after its sign
    for node in editor.nodes("template_argument_list", "template_parameter_list"):
        span = editor.span(node)
        tight |= {span.start, span.start + 1, span.stop - 1}
    tight |= {editor.span(node).start + 1 for node in editor.nodes("reference_declarator")}
    tight |= {
        editor.span(node).stop
        for node in editor.nodes("access_specifier")
        if editor.token(editor.span(node).stop) == ":"
    }
    values = (node.child_by_field_name("value") for node in editor.nodes("cast_expression"))
    tight |= {editor.span(value).start for value in values if value}
    return {at for at in tight if not (editor.token(at - 1) in "+-&" and editor.token(at)[:1] == editor.token(at - 1))}


def formatted(editor: Editor) -> str:
    """A statement a line, indented by its braces. Comments and directives get lines of their own."""
    lists = {at for node in editor.nodes("initializer_list") for at in (editor.span(node)[0], editor.span(node)[-1])}
    directives = {span.start: span for span in editor.directives}
    tight, comments = _tight_places(editor), editor.comments[::-1]
    lines: list[str] = []
    line, depth, brackets = "", 0, 0

    def flush(*whole: str) -> None:
        nonlocal line
        lines.extend([line, *whole] if line else whole)
        line = ""

    for at, token in enumerate(editor.tokens):
        while comments and comments[-1][0] < editor.starts[at]:
            flush(editor.text[slice(*comments.pop())])
        if at in directives:
            flush(editor.text_of(directives[at]))
            end = editor.offsets(directives[at])[1]
            comments = [comment for comment in comments if comment[0] > end]
        if at in editor.in_directives:
            continue
        before, is_block = editor.token(at - 1), token in "{}" and at not in lists
        if is_block and token == "}":
            depth = max(depth - 1, 0)
            if before != "{":
                flush()
        called = token == "(" and before not in _KEYWORDS and (before[-1:].isalnum() or before[-1:] in "_)")
        close = before in _TIGHT_AFTER or token in _TIGHT_BEFORE or at in tight or called or before + token == "{}"
        line += token if line and close else f" {token}" if line else "  " * depth + token
        brackets += (token == "(") - (token == ")")
        depth += is_block and token == "{"
        goes_on = editor.token(at + 1) in ({"{": ("}",), "}": (";", "else")}.get(token, ()))
        if (is_block and not goes_on) or (token == ";" and brackets <= 0):
            flush()
    flush(*(editor.text[slice(*comment)] for comment in reversed(comments)))
    return "\n".join([*lines, ""])


def format(problem: Problem[Case]) -> None:
    """Lay the text out afresh."""
    problem.attempt(with_text(problem.best, formatted(editor_of(problem))))
