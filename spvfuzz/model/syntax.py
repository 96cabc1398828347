"""Parsing, for the small languages of this folder."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from spvfuzz.errors import InputError

MAX_NESTING = 200
MAX_TEXT = 1 << 20


@cache
def _parser(grammar: str) -> Lark:
    return Lark(grammar, parser="lalr", maybe_placeholders=True)


def parse(grammar: str, text: str) -> Tree:
    if len(text) > MAX_TEXT:
        raise InputError(f"the text is longer than the limit of {MAX_TEXT} characters")
    try:
        tree = _parser(grammar).parse(text)
    except UnexpectedInput as error:
        token = getattr(error, "token", None) or getattr(error, "char", "")
        what = repr(str(token)[:30]) if token else "end of the text"
        raise InputError(f"line {max(error.line, 1)}: unexpected {what}") from None
    level = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
        if not level:
            return tree
    raise InputError(f"the text is nested deeper than the limit of {MAX_NESTING}")


def at(token: Token, message: str) -> InputError:
    return InputError(f"line {token.line}: {message}")


def number(token: Token) -> int:
    if len(token) > 24:
        raise at(token, "a number is too large")
    return int(token, 16 if "x" in token.lower() else 10)
