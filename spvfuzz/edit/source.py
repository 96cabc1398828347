"""C or C++ text as tokens, directives and a syntax tree. A span is a range of token numbers."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from spvfuzz.cases.values import TYPES
from spvfuzz.edit.tokens import LEXEME

# tree-sitter-c takes these for type names, so it is shown blanks in their place, and `int` for OpenCL's own types.
QUALIFIERS = frozenset(
    prefix + word
    for word in ["kernel", "global", "local", "constant", "private", "generic", "read_only", "write_only", "read_write"]
    for prefix in ("", "__")
)
OPENCL_TYPES = frozenset(TYPES) - {"char", "short", "int", "long", "float", "double"}
ATTRIBUTES = ("__attribute__", "__attribute")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_LINE_BREAK = re.compile(r"(?<!\\)\n")


@cache
def _parser(cpp: bool) -> Parser:
    return Parser(Language((tree_sitter_cpp if cpp else tree_sitter_c).language()))


class Source:
    def __init__(self, text: str, cpp: bool = False) -> None:
        self.text = text
        self.cpp = cpp
        self.tokens: list[str] = []
        self.starts: list[int] = []
        self.comments: list[tuple[int, int]] = []  # offsets in the text
        self.directives: list[range] = []
        opened, fresh_line = None, True
        for match in LEXEME.finditer(text):
            gap, comment, token = match.groups()
            if ("\n" in gap and _LINE_BREAK.search(gap)) or not (comment or token):
                if opened is not None:
                    self.directives.append(range(opened, len(self.tokens)))
                opened, fresh_line = None, True
            if comment:
                self.comments.append(match.span(2))
            elif token:
                opened = len(self.tokens) if fresh_line and token == "#" else opened
                fresh_line = False
                self.tokens.append(token)
                self.starts.append(match.start(3))

    def token(self, at: int) -> str:
        return self.tokens[at] if 0 <= at < len(self.tokens) else ""

    def offsets(self, span: range) -> tuple[int, int]:
        return self.starts[span.start], self.starts[span.stop - 1] + len(self.tokens[span.stop - 1])

    def directive(self, name: str) -> list[range]:
        return [span for span in self.directives if len(span) > 1 and self.tokens[span.start + 1] == name]

    @cached_property
    def closers(self) -> dict[int, int]:
        """Where each bracket is closed."""
        found, opened = {}, []
        for at, token in enumerate(self.tokens):
            if token in _CLOSERS:
                opened.append(at)
            elif opened and token == _CLOSERS[self.tokens[opened[-1]]]:
                found[opened.pop()] = at
        return found

    def items(self, opener: int) -> list[range]:
        """What stands between the commas of a pair of brackets."""
        found, start, at = [], opener + 1, opener + 1
        end = self.closers.get(opener, opener)
        while at < end:
            if self.tokens[at] == ",":
                found.append(range(start, at))
                start = at + 1
            at = self.closers.get(at, at) + 1
        return [*found, range(start, end)] if start < end else found

    @cached_property
    def attributes(self) -> list[range]:
        starts = (at for at, token in enumerate(self.tokens) if token in ATTRIBUTES)
        return [range(at, self.closers[at + 1] + 1) for at in starts if at + 1 in self.closers]

    def _qualifies(self, at: int) -> bool:
        """In C++ these words may also be plain names, and `private` an access specifier."""
        following = self.token(at + 1)
        is_base = self.tokens[at] == "private" and at in self._in_base_lists
        return not self.cpp or ((following.isidentifier() or following in ("*", "&")) and not is_base)

    @cached_property
    def _in_base_lists(self) -> set[int]:
        found, head, listing = set(), False, False
        for at, token in enumerate(self.tokens):
            head = token in ("class", "struct") or (head and token not in ("{", ";", "(", ")"))
            listing = head and (listing or token == ":")
            if listing:
                found.add(at)
        return found

    @cached_property
    def _masked(self) -> set[int]:
        words = (at for at, token in enumerate(self.tokens) if token in QUALIFIERS and self._qualifies(at))
        return {*words, *(at for span in self.attributes for at in span)} - self.in_directives

    @cached_property
    def in_directives(self) -> set[int]:
        return {at for span in self.directives for at in span}

    @cached_property
    def root(self) -> Node:
        shown = bytearray(b" " * len(self.text))
        hidden = self._masked | self.in_directives
        for at, (start, token) in enumerate(zip(self.starts, self.tokens, strict=True)):
            if at not in hidden:
                word = b"int" if token in OPENCL_TYPES else token.encode("ascii", "replace")
                shown[start : start + len(word)] = word
        return _parser(self.cpp).parse(bytes(shown)).root_node

    def span(self, node: Node) -> range:
        """With the qualifiers and attributes before it, which the parser did not see."""
        start, stop = bisect_left(self.starts, node.start_byte), bisect_left(self.starts, node.end_byte)
        while start - 1 in self._masked and node.type.endswith(
            ("declaration", "definition", "statement", "descriptor")
        ):
            start -= 1
        return range(start, stop)

    @cached_property
    def _by_type(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        pending = [self.root]
        while pending:
            node = pending.pop()
            found.setdefault(node.type, []).append(node)
            if node.child_count:
                pending += reversed(node.named_children)
        return found

    def nodes(self, *types: str) -> list[Node]:
        """Outer ones before those they hold."""
        found = [node for type in types for node in self._by_type.get(type, ()) if node.end_byte > node.start_byte]
        return sorted(found, key=lambda node: (node.start_byte, -node.end_byte))


def declared(declarator: Node | None) -> Iterator[Node]:
    """A declarator and those inside it, down to the name."""
    while declarator is not None:
        yield declarator
        inner = declarator.child_by_field_name("declarator")
        wrapped = declarator.type in ("parenthesized_declarator", "reference_declarator") and declarator.named_children
        declarator = inner or (wrapped[0] if wrapped else None)
