"""The text of LLVM IR: tokens, and an index of a file's top level. Nothing is parsed until a kernel needs it."""

import re
from dataclasses import dataclass, field

from spvfuzz.errors import UnsupportedError

_TOKEN = re.compile(r'[%@!$c]?"[^"]*"|[%@!$#]?[-+\w.$]+|;.*|\S')
_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_DEFINITION = re.compile(rf"([%@!]{_NAME})\s*=\s*(.*)")
_FUNCTION_NAME = re.compile(rf"@{_NAME}")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|\\)")
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Tokens(list[str]):
    """What is left of a line, last token first: `pop` takes the next one, and `[-1]` looks at it. The end is `""`."""

    def __init__(self, line: str) -> None:
        found = _TOKEN.findall(line)
        if found and found[-1][0] == ";":
            found.pop()
        found.append("")
        found.reverse()
        super().__init__(found)

    def accept(self, token: str) -> bool:
        if self[-1] != token:
            return False
        self.pop()
        return True

    def expect(self, token: str) -> None:
        found = self.pop()
        if found != token:
            raise ValueError(f"expected {token!r}, found {found[:40]!r}")

    def words(self, wanted: frozenset[str]) -> list[str]:
        """Take tokens for as long as they are among those wanted."""
        found = []
        while self[-1] in wanted:
            found.append(self.pop())
        return found

    def another_operand(self) -> bool:
        """Take a comma, unless it starts the metadata at the end of the line."""
        return self[-1] == "," and self[-2][:1] != "!" and bool(self.pop())

    def bracketed(self) -> list[str]:
        """Take a bracket with all that it holds, and return the tokens inside."""
        found = [self.pop()]
        depth = 1
        while depth:
            found.append(self.pop())
            depth += _DEPTH.get(found[-1], 0)
        return found[1:-1]

    def after(self, token: str) -> str | None:
        """The token that follows the last `token` of the line, without taking anything."""
        return self[self.index(token) - 1] if token in self else None


def string_bytes(token: str) -> bytes:
    """The contents of a quoted token."""
    quoted = token[token.index('"') + 1 : -1].encode()
    return _ESCAPE.sub(lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode()), quoted)


def plain_name(token: str) -> str:
    """A name or string without its sigil and quotes."""
    return string_bytes(token).decode(errors="replace") if token[-1] == '"' else token[1:]


@dataclass(frozen=True)
class FunctionText:
    header: str
    body: list[str]


@dataclass(frozen=True)
class Source:
    """The top-level entities of a file, by their names with the sigil."""

    triple: str = ""
    definitions: dict[str, str] = field(default_factory=dict)  # what follows the `=` of a type, global or metadata
    functions: dict[str, FunctionText] = field(default_factory=dict)  # those with a body

    def unalias(self, name: str) -> str:
        """The function that an alias stands for; any other name as it is."""
        tokens = Tokens(self.definitions.get(name, ""))
        return tokens[1] if "alias" in tokens and tokens[1] in self.functions else name

    def metadata(self, name: str | None) -> list[str]:
        """The tokens of a metadata node, in order and without commas."""
        return [token for token in reversed(Tokens(self.definitions.get(name or "", ""))) if token not in (",", "")]


def index(text: str) -> Source:
    triple = ""
    definitions: dict[str, str] = {}
    functions: dict[str, FunctionText] = {}
    lines = map(str.strip, text.removeprefix("\ufeff").split("\n"))
    for line in lines:
        if line.startswith("define"):
            name = _FUNCTION_NAME.search(line)
            if name is None:
                raise UnsupportedError(f"cannot read the LLVM IR {line[:80]!r}")
            function = functions[name[0]] = FunctionText(line, [])
            for inner in lines:
                if inner[:1] == "}":
                    break
                if inner and inner[0] not in ";#{":  # `#` starts a debug record
                    function.body.append(inner)
            else:
                raise UnsupportedError(f"the LLVM function {name[0][:80]} has no closing brace on a line of its own")
        elif definition := _DEFINITION.match(line):
            definitions[definition[1]] = definition[2]
        elif line.startswith("target triple"):
            triple = line.partition('"')[2].partition('"')[0]
    return Source(triple, definitions, functions)
