"""Modules to and from SPIR-V's binary form."""

from array import array
from collections import deque
from operator import call
from typing import Any

from spvfuzz.errors import InputError
from spvfuzz.spirv.grammar import ID, NUMBER, Entry, Table, fixed_shape, grammar, walk
from spvfuzz.spirv.literals import is_signed, number_type, signed
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

MAGIC = 0x07230203
_HEADER_WORDS = 5


def encode(module: Module) -> bytes:
    """A module is encoded for each tool and check that sees it, so it keeps its bytes, as it does its other views."""
    if (data := vars(module).get("_encoded")) is None:
        data = vars(module)["_encoded"] = _encode(module)
    return data


def _encode(module: Module) -> bytes:
    opcodes = grammar().opcodes.by_name
    imports = module.imports
    major, minor = module.version
    words = [MAGIC, major << 16 | minor << 8, 0, module.bound, 0]
    for inst in module.insts:
        op, result_type, result, args = inst
        opcode = opcodes[op]
        start = len(words)
        words.append(0)
        if opcode.has_type:
            words.append(result_type)
        if opcode.has_result:
            words.append(result)
        if fixed_shape(op, len(args)) is not None:
            words += args
        else:
            _encode_operands(inst, opcode, module, imports, words)
        if len(words) - start > 0xFFFF:
            raise InputError(f"{op} is longer than the 65,535 words that SPIR-V allows")
        words[start] = len(words) - start << 16 | opcode.number
    return array("I", words).tobytes()


def _encode_operands(inst: Inst, opcode: Entry, module: Module, imports: dict[Id, str], words: list[int]) -> None:
    left = deque(inst.args)

    def take(kind: str, table: Table | None) -> Any:
        value = left.popleft()
        if table:
            words.append(table.number(value))
        elif kind == "LiteralString":
            data = value.encode(errors="surrogateescape")
            words.extend(array("I", data + bytes(4 - len(data) % 4)))
        elif kind == NUMBER:
            declared = number_type(inst.op, inst.type, inst.args[0], module.defs)
            width = declared.args[0]
            extended = signed(value, width) if is_signed(declared) else value
            words.extend(extended >> shift & 0xFFFFFFFF for shift in range(0, width, 32))
        else:
            words.append(value)
        return value

    walk(opcode, take, left.__len__, imports)


def decode(data: bytes, until: str = "") -> Module:
    """Raises InputError for what is no module, and UnsupportedError for numbers that the grammar lacks.

    Nothing is read after the opcode `until`.
    """
    if len(data) < 4 * _HEADER_WORDS or len(data) % 4:
        raise InputError("not a SPIR-V binary: it is cut short")
    packed = array("I", data)
    if packed[0] != MAGIC:
        packed.byteswap()
    if packed[0] != MAGIC:
        raise InputError("not a SPIR-V binary: the magic number is missing")
    words = packed.tolist()
    opcodes = grammar().opcodes
    insts: list[Inst] = []
    defs: dict[Id, Inst] = {}
    imports: dict[Id, str] = {}
    at = _HEADER_WORDS
    try:
        while at < len(words):
            end = at + (words[at] >> 16)
            opcode = opcodes.numbered(words[at] & 0xFFFF)
            first = at + 1 + opcode.has_type + opcode.has_result
            if not first <= end <= len(words):
                raise ValueError(f"{opcode.name} is cut short")
            result_type = Id(words[at + 1]) if opcode.has_type else NO_ID
            result = Id(words[first - 1]) if opcode.has_result else NO_ID
            if (shape := fixed_shape(opcode.name, end - first)) is not None:
                args = tuple(map(call, shape, words[first:end]))
            else:
                args = _decode_operands(opcode, result_type, words[first:end], defs, imports)
            inst = defs[result] = Inst(opcode.name, result_type, result, args)
            insts.append(inst)
            if inst.op == "OpExtInstImport":
                imports[result] = inst.args[0]
            at = len(words) if inst.op == until else end
    except (ValueError, IndexError) as error:
        cause = error if isinstance(error, ValueError) else "an operand is cut short"
        raise InputError(f"bad SPIR-V at word {at}: {cause}") from None
    return Module(tuple(insts), (words[1] >> 16 & 0xFF, words[1] >> 8 & 0xFF))


def _decode_operands(
    opcode: Entry, result_type: Id, words: list[int], defs: dict[Id, Inst], imports: dict[Id, str]
) -> tuple[Any, ...]:
    left = deque(words)

    def take(kind: str, table: Table | None) -> Any:
        if kind == ID:
            return Id(left.popleft())
        if table:
            return table.spell(left.popleft())
        if kind == "LiteralString":
            data = bytearray()
            while 0 not in data[-4:]:
                data += left.popleft().to_bytes(4, "little")
            return data[: data.index(0)].decode(errors="surrogateescape")
        if kind == NUMBER:
            width = number_type(opcode.name, result_type, Id(words[0]), defs).args[0]
            return sum(left.popleft() << shift for shift in range(0, width, 32)) % (1 << width)
        return left.popleft()

    return walk(opcode, take, left.__len__, imports)
