"""Reads an OpenCL litmus test, in the syntax of herd and Dartagnan."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile
from typing import Any

from lark import Token

from spvfuzz.errors import InputError
from spvfuzz.model import conditions, syntax
from spvfuzz.model.litmus import tree
from spvfuzz.model.litmus.tree import Access, Assign, Barrier, Body, Expr, Fence, If, Op, Statement, Variable, While

MAX_ELEMENTS = 256
_GRAMMAR = (
    r"""
start: initials thread+ [shown] [filter] [quantified]
initials: "{" (initial? ";")* initial? "}" ";"?
initial: _type* probe ["=" (constant | "{" constant ("," constant)* "}")]
?constant: NUMBER -> positive | "-" NUMBER -> negative
_type: TYPE
thread: NAME [place] parameters block
place: "@" NAME NUMBER "," NAME NUMBER
parameters: "(" (parameter ("," parameter)*)? ")"
parameter: TYPE+ "*" TYPE* NAME
shown: "locations" "[" (probe ";")* probe? "]"
filter: "filter" any_of ";"?
?statement: block | _type+ declarator ("," declarator)* ";" -> block | unary "=" binary ";" -> assignment
    | [NAME ":"] call ";" -> effect | ";" -> block
    | "if" "(" binary ")" statement ["else" statement] -> branch | "while" "(" binary ")" statement -> loop
block: "{" statement* "}"
declarator: NAME ["=" binary]
?binary: unary (operator unary)*
!operator: "||" | "&&" | "|" | "^" | "&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*"
?unary: NUMBER -> positive | NAME -> name | call | "(" binary ")" | "(" _cast ")" unary -> cast | "*" unary -> at
    | NAME "[" binary "]" -> element | "&" unary -> address | "-" unary -> minus | "!" unary -> not
_cast: TYPE+ "*"?
call: NAME "(" (binary ("," binary)*)? ")"
TYPE.2: /(atomic_u?int|int|uint|unsigned|bool|volatile|const|(__)?(global|local))\b/
"""
    + conditions.RULES
)
_LEVELS = (("||",), ("&&",), ("|",), ("^",), ("&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*",))
# `(*x` opens no comment: it is C.
_COMMENT = re.compile(r"\(\*(?![\w(])(?:.*?\*\)|.*)|\(\*[^;(){}*]*\*\)|/\*(?:.*?\*/|.*)|//[^\n]*", re.DOTALL)
_TITLE = re.compile(r"\s*(\S+)[ \t]*([^\s{]*)[^{]*")
_ATOMIC = re.compile(
    r"atomic_(?:(load|store|exchange)|fetch_(add|sub|and|or|xor|min|max)|(compare)_exchange_(?:strong|weak))(_explicit)?"
)
_SOME_ADDRESS = 1 << 16  # what a condition sees in a parameter


def _blanked(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n")


def _int(value: Any) -> int:
    number = syntax.number(value.children[0]) * (-1 if value.data == "negative" else 1)
    if not -(1 << 31) <= number < 1 << 32:
        raise syntax.at(value.children[0], f"{number} does not fit an int")
    return (number + (1 << 31)) % (1 << 32) - (1 << 31)


def read(text: str) -> tree.Test:
    if len(text) > syntax.MAX_TEXT:
        raise InputError(f"the text is longer than the limit of {syntax.MAX_TEXT} characters")
    text = _COMMENT.sub(_blanked, text)
    title = _TITLE.match(text)
    if not title or title[1].upper() != "OPENCL":
        raise InputError("a litmus test must start with `OPENCL name`")
    parsed: Any = syntax.parse(_GRAMMAR, _blanked(title) + text[title.end() :])
    initials, *threads, shown, filter, quantified = parsed.children
    variables, preset = _initials(initials.children)
    for thread in threads:
        for parameter in thread.children[2].children:
            *words, name = (word.removeprefix("__") for word in parameter.children)
            old = variables.get(name) or Variable(name, spaces=())
            space = next((word for word in words if word in ("global", "local")), "generic")
            is_atomic = old.is_atomic and any(word.startswith("atomic") for word in words)
            variables[name] = Variable(name, old.initial, tuple(dict.fromkeys([*old.spaces, space])), is_atomic)
    test = tree.Test(
        title[2],
        (),
        (),
        quantified and conditions.condition(quantified),
        filter and conditions.formula(filter.children[0]),
        tuple(conditions.probe_name(probe) for probe in shown.children if probe) if shown else (),
    )
    asked = [*test.observed, *(test.filter.names() if test.filter else ())]
    for name in asked:
        _check_name(name, variables, len(threads))
    read_threads = [_thread(at, thread, variables, preset, asked) for at, thread in enumerate(threads)]
    return replace(test, variables=tuple(variables.values()), threads=tuple(read_threads))


def _initials(entries: Iterable[Any]) -> tuple[dict[str, Variable], dict[str, int]]:
    variables, registers = {}, {}
    for entry in entries:
        probe, *values = (child for child in entry.children if child is not None and not isinstance(child, Token))
        name, _, length = conditions.probe_name(probe).rstrip("]").partition("[")
        numbers = [_int(value) for value in values] or [0]
        if not (length or "1").isdigit() or not len(numbers) <= int(length or 1) <= MAX_ELEMENTS:
            raise InputError(f"{name[:40]} needs one length of up to {MAX_ELEMENTS}, and no more values than that")
        if ":" in name:
            registers[name] = numbers[0]
        else:
            variables[name] = Variable(name, (*numbers, *[0] * (int(length or 1) - len(numbers))), ())
    return variables, registers


def _check_name(name: str, variables: dict[str, Variable], threads: int) -> None:
    found = re.fullmatch(r"(\d+):\w+|(\w+)(?:\[(\d+)\])?", name)
    elements = len(variables[found[2]].initial) if found and found[2] in variables else 0
    if not found or (int(found[1]) >= threads if found[1] else int(found[3] or 0) >= elements):
        raise InputError(f"the condition names {name[:40]}, which the test does not have")


def _thread(
    number: int, node: Any, variables: dict[str, Variable], preset: dict[str, int], asked: list[str]
) -> tree.Thread:
    name, place, parameters, block = node.children
    if name != f"P{number}":
        raise syntax.at(name, f"this thread must be named P{number}")
    if place and [word.lower() for word in place.children[::2]] != ["wg", "dev"]:
        raise syntax.at(name, "a thread is placed as in `P0@wg 0, dev 0`")
    pointers = {str(parameter.children[-1]) for parameter in parameters.children}
    first = {f"{number}:{name}": _SOME_ADDRESS for name in pointers if f"{number}:{name}" in asked} | preset
    body = [Assign(key.partition(":")[2], value) for key, value in first.items() if key.startswith(f"{number}:")]
    code = _Code(pointers, name).body(block)
    if not body:  # registers start at 0 anyway
        code = tuple(dropwhile(lambda each: isinstance(each, Assign) and each.value == 0, code))
    return tree.Thread((*body, *code), *map(syntax.number, place.children[1::2] if place else ()))


class _Code:
    def __init__(self, pointers: set[str], start: Token) -> None:
        self._pointers = pointers
        self._last = start  # for the line of an error
        self._out: list[Statement] = []
        self._temporaries = 0

    def body(self, node: Any) -> Body:
        outer, self._out = self._out, []
        if node is not None:
            self._statement(node)
        inner, self._out = self._out, outer
        return tuple(inner)

    def _statement(self, node: Any) -> None:
        parts = node.children
        if node.data == "block":
            for part in parts:
                if not isinstance(part, Token):
                    self._statement(part)
        elif node.data == "declarator":
            if parts[1]:
                self._assign(parts[0], parts[1])
        elif node.data == "assignment" and parts[0].data == "name":
            self._assign(parts[0].children[0], parts[1])
        elif node.data == "assignment":
            value, (location, index) = self._value(parts[1]), self._target(parts[0])
            self._out.append(Access("store", location, value=value, index=index))
        elif node.data == "effect":
            self._call(parts[1], None, parts[0])
        elif node.data == "branch":
            self._out.append(If(self._value(parts[0]), self.body(parts[1]), self.body(parts[2])))
        else:
            start, condition = len(self._out), self._value(parts[0])
            self._out[start:] = [While(tuple(self._out[start:]), condition, self.body(parts[1]))]

    def _assign(self, register: Token, node: Any) -> None:
        self._register(register)
        value = self._value(node, str(register))
        if value != register:
            self._out.append(Assign(str(register), value))

    def _register(self, name: Token) -> str:
        self._last = name
        if name in self._pointers:
            raise syntax.at(name, f"`{name[:40]}` is a pointer, and registers hold only ints")
        return str(name)

    def _value(self, node: Any, into: str | None = None) -> Expr:
        parts = node.children
        if node.data == "positive":
            return _int(node)
        if node.data == "name":
            return {"true": 1, "false": 0}.get(parts[0], self._register(parts[0]))
        if node.data == "cast":
            return self._value(parts[-1], into)
        if node.data in ("minus", "not"):
            value = self._value(parts[0])
            if node.data == "minus":
                return -value if isinstance(value, int) else Op("-", (0, value))
            return Op("==", (value, 0))
        if node.data == "binary":
            return _by_precedence([self._value(part) for part in parts[::2]], [op.children[0] for op in parts[1::2]])
        if into is None:
            self._temporaries += 1
            into = f"_t{self._temporaries}"
        if node.data == "call":
            self._call(node, into, None)
        else:
            location, index = self._target(node)
            self._out.append(Access("load", location, into, index=index))
        return into

    def _target(self, node: Any) -> tuple[str, Expr]:
        if node.data == "element":
            return self._location(node.children[0]), self._value(node.children[1])
        if node.data != "at":
            raise syntax.at(self._last, "only `*x` and `x[i]` name memory")
        return self._pointer(node.children[0])

    def _pointer(self, node: Any) -> tuple[str, Expr]:
        parts = node.children
        if node.data in ("cast", "address"):
            return self._pointer(parts[-1]) if node.data == "cast" else self._target(parts[0])
        if node.data == "binary" and len(parts) == 3 and parts[1].children[0] == "+" and parts[0].data == "name":
            return self._location(parts[0].children[0]), self._value(parts[2])
        if node.data != "name":
            raise syntax.at(self._last, "a pointer is a parameter, or a parameter plus an index")
        return self._location(parts[0]), 0

    def _location(self, name: Token) -> str:
        self._last = name
        if name not in self._pointers:
            raise syntax.at(name, f"`{name[:40]}` is no parameter of this thread")
        return str(name)

    def _word(self, node: Any, prefix: str, words: Iterable[str]) -> str:
        found = node.children[0].removeprefix(prefix) if node.data == "name" else ""
        if found not in words:
            raise syntax.at(self._last, f"expected one of {', '.join(prefix + word for word in words)}")
        return found

    def _spaces(self, node: Any) -> tuple[str, ...]:
        if node.data == "positive" and not _int(node):
            return ()
        flags = node.children[::2] if node.data == "binary" else [node]
        named = {self._word(flag, "", tree.FENCE_FLAGS.values()) for flag in flags}
        return tuple(space for space, flag in tree.FENCE_FLAGS.items() if flag in named)

    def _call(self, node: Any, into: str | None, label: Token | None) -> None:
        name, *args = node.children
        self._last = name
        atomic = _ATOMIC.fullmatch(name)
        if atomic:
            op = atomic[1] or atomic[2] or atomic[3]
            count = {"load": 1, "compare": 3}.get(op, 2)
            orders = (1 + (op == "compare")) * bool(atomic[4])
            counts = (count + orders, count + orders + bool(orders))
        else:
            counts = {"barrier": (1, 1), "work_group_barrier": (1, 1), "atomic_work_item_fence": (2, 3)}.get(
                name, (0, 0)
            )
            if not counts[0]:
                raise syntax.at(name, f"the function `{name[:40]}` is not supported")
            if "barrier" in name and len(args) == 2:
                self._word(args.pop(), "memory_scope_", ["work_group"])
        if len(args) not in counts:
            raise syntax.at(name, f"`{name}` takes {' or '.join(map(str, sorted(set(counts))))} arguments")
        if into and (not atomic or op == "store"):
            raise syntax.at(name, f"`{name}` has no value")
        scope = self._word(args.pop(), "memory_scope_", tree.SCOPES) if len(args) > counts[0] else "device"
        if "barrier" in name:
            self._out.append(Barrier(str(label or ""), self._spaces(args[0])))
        elif not atomic:
            self._out.append(Fence(self._spaces(args[0]), self._word(args[1], "memory_order_", tree.ORDERS), scope))
        else:
            given = [self._word(arg, "memory_order_", tree.ORDERS) for arg in args[count:]] or ["seq_cst"]
            location, index = self._pointer(args[0])
            value = self._value(args[count - 1]) if count > 1 else 0
            access = Access(op, location, into, value, given[0], scope, index)
            if op == "compare":
                expected, at = self._pointer(args[1])
                access = replace(access, expected=expected, expected_index=at, failure=given[-1])
            self._out.append(access)


def _by_precedence(operands: list[Expr], operators: list[Token]) -> Expr:
    if len(operators) > syntax.MAX_NESTING:
        raise syntax.at(operators[0], f"an expression has more than the limit of {syntax.MAX_NESTING} operators")
    for level in _LEVELS:
        for at in reversed(range(len(operators))):
            if operators[at] in level:
                halves = (operands[: at + 1], operators[:at]), (operands[at + 1 :], operators[at + 1 :])
                return Op(str(operators[at]), tuple(_by_precedence(*half) for half in halves))
    return operands[0]
