"""Khronos's grammar files, read at run time, and the one walk over an instruction's operands."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from spvfuzz.errors import UnsupportedError
from spvfuzz.spirv.module import Id
from spvfuzz.toolchain.store import grammar_dir

# Kinds that the walk hands to its caller in place of the grammar's own.
ID = "IdRef"
NUMBER = "LiteralContextDependentNumber"  # as wide as the constant's type or the switch's selector


class Operand(NamedTuple):
    kind: str
    quantifier: str  # "", "?" or "*"


@dataclass(frozen=True)
class Entry:
    """An opcode, an extended instruction or an enumerant."""

    name: str
    number: int
    operands: tuple[Operand, ...]  # without result type and result
    capabilities: tuple[str, ...]
    version: str  # the first that has it, or "None"
    has_type: bool
    has_result: bool
    family: str  # an opcode's class, such as "Arithmetic"
    roles: tuple[str, ...]  # what the grammar calls each of `operands`, such as "Value" or "Semantics"
    kinds: tuple[str, ...]  # and their kinds, with those of ids told apart, as in "IdScope"
    extensions: tuple[str, ...]  # that add it to versions which lack it
    last_version: str  # that has it, or "" if it has not been removed


class Table:
    """Entries by number, and by name or alias in any letter case."""

    def __init__(self, title: str, rows: list[dict[str, Any]], is_mask: bool = False) -> None:
        self.title = title
        self.is_mask = is_mask
        self.by_number: dict[int, Entry] = {}
        self.by_name: dict[str, Entry] = {}
        self._folded: dict[str, Entry] = {}
        for row in rows:
            entry = _entry(row)
            first = self.by_number.setdefault(entry.number, entry)  # old grammars list aliases as rows
            for name in (entry.name, *row.get("aliases", ())):
                self.by_name[name] = self._folded[name.lower()] = first

    def find(self, name: str) -> Entry | None:
        return self.by_name.get(name) or self._folded.get(name.lower())

    def named(self, name: str) -> Entry:
        entry = self.find(name)
        if entry is None:
            raise ValueError(f"unknown {self.title} {name[:60]!r}")
        return entry

    def numbered(self, number: int) -> Entry:
        entry = self.by_number.get(number)
        if entry is None:
            raise UnsupportedError(f"{self.title} {number} is not in the SPIR-V grammar")
        return entry

    def parts(self, value: str) -> list[Entry]:
        """The enumerants that an operand names, in the order of their parameters."""
        return sorted(map(self.named, value.split("|") if self.is_mask else (value,)), key=lambda entry: entry.number)

    def spell(self, number: int) -> str:
        if not self.is_mask or not number:
            return self.numbered(number).name
        return "|".join(self.numbered(1 << bit).name for bit in range(number.bit_length()) if number >> bit & 1)

    def number(self, value: str) -> int:
        return sum({entry.number for entry in self.parts(value)})


def _entry(row: dict[str, Any]) -> Entry:
    listed = row.get("operands") or row.get("parameters") or ()
    kinds = [operand["kind"] for operand in listed]
    operands = tuple(
        Operand(ID if operand["kind"].startswith("Id") else operand["kind"], operand.get("quantifier", ""))
        for operand in listed
        if operand["kind"] not in ("IdResultType", "IdResult")
    )
    number = row["opcode"] if "opcode" in row else row["value"]
    return Entry(
        name=row.get("opname") or row["enumerant"],
        number=int(number, 0) if isinstance(number, str) else number,
        operands=operands,
        capabilities=tuple(row.get("capabilities", ())),
        version=row.get("version", "1.0"),
        has_type="IdResultType" in kinds,
        has_result="IdResult" in kinds,
        family=row.get("class", ""),
        roles=tuple(operand.get("name", "") for operand in listed[len(listed) - len(operands) :]),
        kinds=tuple(kinds[len(kinds) - len(operands) :]),
        extensions=tuple(row.get("extensions", ())),
        last_version=row.get("lastVersion", ""),
    )


@dataclass(frozen=True)
class Grammar:
    """The core grammar, or that of an extended instruction set."""

    opcodes: Table
    enums: Mapping[str, Table]
    pairs: Mapping[str, tuple[str, ...]]


def _read(file: str, title: str, base: Grammar | None = None) -> Grammar:
    data = json.loads((grammar_dir() / file).read_bytes())
    enums, pairs = (dict(base.enums), dict(base.pairs)) if base else ({}, {})
    for kind in data.get("operand_kinds", ()):
        if "enumerants" in kind:
            enums[kind["kind"]] = Table(kind["kind"], kind["enumerants"], kind["category"] == "BitEnum")
        elif "bases" in kind:
            pairs[kind["kind"]] = tuple(kind["bases"])
    return Grammar(Table(title, data["instructions"]), enums, pairs)


@cache
def grammar() -> Grammar:
    return _read("spirv.core.grammar.json", "opcode")


@cache
def extended(name: str) -> Grammar | None:
    """The grammar of the set that OpExtInstImport calls `name`, if Khronos publishes one."""
    stem = name.lower().replace("_", "-")
    published = {path.name for path in grammar_dir().glob("extinst.*.grammar.json")}
    for candidate in (stem, f"{stem}.100", re.sub(r"\.\d+$", "", stem)):
        if (file := f"extinst.{candidate}.grammar.json") in published:
            return _read(file, f"{name} instruction", grammar())
    return None


Take = Callable[[str, Table | None], Any]


def walk(opcode: Entry, take: Take, more: Callable[[], object], imports: Mapping[Any, str]) -> tuple[Any, ...]:
    """Visit an instruction's operands in order, and return their values.

    Which operand comes next depends on the values before it. `take(kind, table)` consumes one and returns its value as
    a module holds it; `table` is given where that value is a name. `more` says whether any input is left.
    """
    language = grammar()
    values: list[Any] = []
    pending = list(reversed(opcode.operands))
    while pending:
        kind, quantifier = operand = pending.pop()
        if not more():
            if quantifier:
                continue
            raise ValueError(f"{opcode.name} lacks an operand ({kind})")
        if quantifier == "*":
            pending.append(operand)
        following: tuple[Operand, ...] = ()
        if kind in language.pairs:
            bases = (NUMBER, ID) if opcode.name == "OpSwitch" else language.pairs[kind]
            following = tuple(Operand(base, "") for base in bases)
        elif table := language.enums.get(kind):
            values.append(take(kind, table))
            following = tuple(parameter for part in table.parts(values[-1]) for parameter in part.operands)
        elif kind == "LiteralSpecConstantOpInteger":
            values.append(take(kind, _spec_constant_opcodes()))
            following = _spec_constant_opcodes().named(values[-1]).operands
        elif kind == "LiteralExtInstInteger" and (found := extended(imports.get(values[0], ""))):
            language = found
            values.append(take(kind, found.opcodes))
            pending = [Operand(ID, "*")]
            following = found.opcodes.named(values[-1]).operands
        else:
            values.append(take(kind, None))
        pending.extend(reversed(following))
    if more():
        raise ValueError(f"{opcode.name} has too many operands")
    return tuple(values)


@cache
def _spec_constant_opcodes() -> Table:
    """OpSpecConstantOp spells opcodes without their prefix."""
    rows = [
        {"opname": entry.name[2:], "opcode": number, "operands": [operand._asdict() for operand in entry.operands]}
        for number, entry in grammar().opcodes.by_number.items()
    ]
    return Table("opcode", rows)


@cache
def fixed_shape(name: str, count: int) -> tuple[type, ...] | None:
    """`Id` or `int` for each operand, if an instruction with this many has only ids and one-word numbers.

    Most have, and need no walk.
    """
    shape: list[type] = []

    def take(kind: str, table: Table | None) -> Any:
        if kind not in (ID, "LiteralInteger"):
            raise ValueError(kind)
        shape.append(Id if kind == ID else int)

    try:
        walk(grammar().opcodes.named(name), take, lambda: len(shape) < count, {})
    except (ValueError, IndexError):
        return None
    return tuple(shape)
