"""Modules to and from the assembly text of spirv-as and spirv-dis."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from spvfuzz.errors import InputError
from spvfuzz.spirv.grammar import ID, NUMBER, Table, grammar, walk
from spvfuzz.spirv.literals import number_type, parse_integer, parse_number, render_number
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module
from spvfuzz.spirv.names import spellings

_TOKEN = re.compile(r';[^\n]*|"(?:[^"\\]|\\.)*+"|=|[^\s;=]+', re.DOTALL)
_VERSION = re.compile(r"^[ \t]*;[ \t]*version[ \t]*:[ \t]*(\d)\.(\d)\b", re.MULTILINE | re.IGNORECASE)
_FLOAT32 = Inst("OpTypeFloat", args=(32,))


def parse(text: str, default_version: tuple[int, int] = (1, 0)) -> Module:
    """Ids are numbered in order of first use, as spirv-as numbers them, and keep their names."""
    parser = _Parser()
    insts = []
    for position, tokens in _statements(text):
        try:
            insts.append(parser.instruction(tokens))
        except ValueError as error:
            raise InputError(f"line {text.count(chr(10), 0, position) + 1}: {error}") from None
    if not insts:
        raise InputError("no SPIR-V instructions")
    stated = _VERSION.search(text)
    version = (int(stated[1]), int(stated[2])) if stated else default_version
    return Module(tuple(insts), version, {number: name for name, number in parser.ids.items()})


def _statements(text: str) -> Iterator[tuple[int, deque[str]]]:
    """Each instruction's position and tokens. Line ends mean nothing: an opcode or `%name =` starts the next."""
    opcodes = grammar().opcodes
    matches = [match for match in _TOKEN.finditer(text) if match[0][0] != ";"]
    tokens = [match[0] for match in matches]
    start = 0
    for at in range(1, len(tokens) + 1):
        if at < len(tokens):
            token = tokens[at]
            is_opcode = (token.startswith("Op") and token[2:3].isupper()) or opcodes.find(token)
            if not (tokens[at + 1 : at + 2] == ["="] or (is_opcode and tokens[at - 1] != "=")):
                continue
        yield matches[start].start(), deque(tokens[start:at])
        start = at


class _Parser:
    def __init__(self) -> None:
        self.ids: dict[str, Id] = {}
        self.defs: dict[Id, Inst] = {}
        self.imports: dict[Id, str] = {}

    def id(self, token: str) -> Id:
        if not re.fullmatch(r"%[\w.\-]+", token):
            raise ValueError(f"expected an id, found {token[:60]!r}")
        return self.ids.setdefault(token[1:], Id(len(self.ids) + 1))

    def instruction(self, tokens: deque[str]) -> Inst:
        name = None
        if len(tokens) > 2 and tokens[1] == "=":
            name = tokens.popleft()
            tokens.popleft()
        opcode = grammar().opcodes.named(tokens.popleft())
        if opcode.has_result != (name is not None):
            raise ValueError(f"{opcode.name} {'needs a' if opcode.has_result else 'has no'} result id")
        if opcode.has_type and not tokens:
            raise ValueError(f"{opcode.name} lacks its result type")
        result_type = self.id(tokens.popleft()) if opcode.has_type else NO_ID
        result = self.id(name) if name else NO_ID
        first = tokens[0] if tokens else ""

        def take(kind: str, table: Table | None) -> Any:
            token = tokens.popleft()
            if kind == ID:
                return self.id(token)
            if table:
                return table.spell(parse_integer(token) if token.isdecimal() and kind != "Dim" else table.number(token))
            if kind == "LiteralString":
                if len(token) < 2 or token[0] != '"' or token[-1] != '"':
                    raise ValueError(f"expected a string, found {token[:60]!r}")
                return re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL)
            if kind == NUMBER:
                return parse_number(token, number_type(opcode.name, result_type, self.ids.get(first[1:]), self.defs))
            return parse_number(token, _FLOAT32 if kind == "LiteralFloat" else Inst("OpTypeInt", args=(32, 0)))

        inst = self.defs[result] = Inst(
            opcode.name, result_type, result, walk(opcode, take, tokens.__len__, self.imports)
        )
        if inst.op == "OpExtInstImport":
            self.imports[result] = inst.args[0]
        return inst


def render(module: Module) -> str:
    names = spellings(module)
    lines = ["; SPIR-V", "; Version: {}.{}".format(*module.version)]
    lines += (render_inst(inst, module, names) for inst in module.insts)
    return "\n".join(lines) + "\n"


def render_inst(inst: Inst, module: Module, names: dict[Id, str]) -> str:
    """One line of text. `names` comes from `spellings`."""
    words = [f"%{names[inst.result]} =", inst.op] if inst.result else [inst.op]
    if inst.type:
        words.append(f"%{names[inst.type]}")
    if len(ids := inst.uses()) == len(inst.args):  # as in most, and the grammar has nothing to add then
        return " ".join([*words, *(f"%{names[id]}" for id in ids)])
    left = deque(inst.args)

    def take(kind: str, table: Table | None) -> Any:
        value = left.popleft()
        if kind == ID:
            words.append(f"%{names[value]}")
        elif kind == "LiteralString":
            words.append('"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"')
        elif kind == NUMBER:
            words.append(render_number(value, number_type(inst.op, inst.type, inst.args[0], module.defs)))
        else:
            words.append(render_number(value, _FLOAT32) if kind == "LiteralFloat" else str(value))
        return value

    walk(grammar().opcodes.named(inst.op), take, left.__len__, module.imports)
    return " ".join(words)
