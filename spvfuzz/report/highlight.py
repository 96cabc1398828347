"""Colours a case for the report, and marks the lines with the operations that are left in its signature."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import PurePath
from typing import ClassVar

from markupsafe import Markup, escape
from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, Text

_LEXERS = {".cl": "c", ".litmus": "c", ".clcpp": "cpp", ".cpp": "cpp", ".ll": "llvm"}
_CLASSES = {
    Comment.Preproc: "k",
    Comment: "c",
    Keyword.Type: "t",
    Keyword: "k",
    String: "s",
    Number: "n",
    Name.Variable: "v",
}
_MOST_MARKED = 4  # operations; more of them single nothing out


class _Assembly(RegexLexer):
    """SPIR-V as text, and MLIR."""

    tokens: ClassVar = {
        "root": [
            (r"(;|//).*", Comment),
            (r'"(\\.|[^"\\\n])*"?', String),
            (r"[%@^][\w.]+", Name.Variable),
            (r"OpType\w+", Keyword.Type),
            (r"Op[A-Z]\w*|spirv\.[\w.]+", Keyword),
            (r"-?\d[\w.+-]*", Number),
            (r"\w+|\s+|.", Text),
        ]
    }


@cache
def _lexer(suffix: str) -> Lexer:
    return get_lexer_by_name(_LEXERS[suffix], stripnl=False) if suffix in _LEXERS else _Assembly(stripnl=False)


@cache
def _class_of(token: tuple[str, ...]) -> str | None:
    return next((name for family, name in _CLASSES.items() if token in family), None)


def highlighted(text: str, file_name: str, operations: Collection[str]) -> Markup:
    """Each line in an element of its own."""
    lines: list[list[str]] = [[]]
    for token, words in _lexer(PurePath(file_name).suffix).get_tokens(text):
        name = _class_of(token)
        for at, part in enumerate(words.split("\n")):
            if at:
                lines.append([])
            if part:
                lines[-1].append(f'<i class="{name}">{escape(part)}</i>' if name else escape(part))
    marked = set(operations) if len(set(operations)) <= _MOST_MARKED else set()
    tags = ("mark" if marked.intersection(re.findall(r"\w+", line)) else "span" for line in text.split("\n"))
    return Markup("".join(f"<{tag}>{''.join(line)}\n</{tag}>" for tag, line in zip(tags, lines, strict=False)))
