"""Reads a memory model in the cat language."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from typing import Any

from lark import Token, Tree

from spvfuzz.cases.limits import read_bytes
from spvfuzz.errors import InputError
from spvfuzz.model import syntax
from spvfuzz.model.events import RELATIONS, SETS
from spvfuzz.model.formula import ANYTHING, NOTHING, Axiom, Model, Node, Recursion, apply, base

SHIPPED = Path(__file__).parent / "models"
MAX_OPERATIONS = 100_000
_IMPLICIT = ("stdlib.cat", "cos.cat", "cos-opt.cat", "filters.cat")  # herd's own; the prelude stands for them

_GRAMMAR = r"""
start: [NAME | STRING] _statement*
_statement: let | let_rec | axiom | include | show
let: "let" binding ("and" binding)*
let_rec: "let" "rec" binding ("and" binding)*
binding: NAME [parameters] "=" union
parameters: "(" NAME ("," NAME)* ")"
axiom: [flag] [negated] check union ["as" NAME]
!flag: "flag" | "undefined_unless"
!negated: "~"
!check: "acyclic" | "irreflexive" | "empty"
include: "include" STRING
show: ("show" | "unshow") union ("," union)* ["as" NAME]
?union: sequence ("|" sequence)*
?sequence: difference (";" difference)*
?difference: intersection ("\\" intersection)*
?intersection: complement ("&" complement)*
?complement: "~" complement -> not | postfix
?postfix: atom | postfix "*" factor -> product | postfix ("+" | "^+") -> plus | postfix ("*" | "^*") -> star
    | postfix "?" -> optional | postfix "^-1" -> inverse
?factor: atom | "~" factor -> not
?atom: NAME -> name | NAME "(" union ("," union)* ")" -> call | "[" union "]" -> diagonal | "(" union ")"
    | "0" -> no_pairs | "{" "}" -> no_events
NAME: /[A-Za-z_][\w.-]*/
STRING: /"[^"\n]*"/
%ignore /\s+|(\/\/|#)[^\n]*/
"""
_COMMENT_MARK = re.compile(r"\(\*|\*\)|(?://|#)[^\n]*")
_PRELUDE = r"""
let fr = rf^-1; co
let rmw = amo | lxsx
let po-loc = po & loc
let rfe = rf & ext and coe = co & ext and fre = fr & ext
let rfi = rf & int and coi = co & int and fri = fr & int
let fencerel(S) = po; [S]; po
flag ~empty UB as undefined-behaviour
"""
_CHAINS = {"union": "|", "sequence": ";", "intersection": "&", "difference": "\\"}


@dataclass(frozen=True)
class _Function:
    parameters: list[str]
    body: Tree
    scope: Mapping[str, Any]


def _without_comments(text: str) -> str:
    """They nest."""
    pieces, depth, start = [], 0, 0
    for mark in _COMMENT_MARK.finditer(text):
        if mark[0] == "(*":
            if not depth:
                pieces.append(text[start : mark.start()])
                start = mark.start()
            depth += 1
        elif depth and (close := mark[0].find("*)")) >= 0:
            depth -= 1
            if not depth:
                pieces.append(" " + "\n" * text.count("\n", start, mark.start()))
                start = mark.start() + close + 2
    if depth:
        raise InputError(f"line {text.count(chr(10), 0, start) + 1}: a comment is never closed")
    return "".join([*pieces, text[start:]])


@dataclass
class _Reader:
    rebind: Mapping[str, str]
    scope: dict[str, Any] = field(default_factory=dict)
    axioms: list[Axiom] = field(default_factory=list)
    flags: list[Axiom] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)
    operations: int = 0
    last: Token = field(default_factory=lambda: Token("NAME", "", line=1))  # for the line of an error

    def file(self, path: Path) -> None:
        if path.resolve() not in self.seen:
            self.seen.add(path.resolve())
            text = read_bytes(path, syntax.MAX_TEXT).decode("utf-8-sig", "replace")
            try:
                if not text.strip():
                    raise InputError("the file is empty")
                self.text(text, path.parent)
            except RecursionError:
                raise InputError(f"{path}: definitions are nested too deeply") from None
            except InputError as error:
                raise InputError(f"{path}: {error}") from None

    def text(self, text: str, folder: Path) -> None:
        statements: list[Any] = syntax.parse(_GRAMMAR, _without_comments(text)).children[1:]
        for statement in statements:
            if statement.data == "let":
                self.scope = self.scope | dict(self._binding(*each.children) for each in statement.children)
            elif statement.data == "let_rec":
                self._recursive([each.children for each in statement.children])
            elif statement.data == "axiom":
                self._axiom(*statement.children)
            elif statement.data == "include":
                name = statement.children[0].strip('"')
                if name not in _IMPLICIT:
                    self.file(folder / name)

    def _binding(self, name: Token, parameters: Any, body: Tree) -> tuple[str, Any]:
        if parameters:
            return name, _Function(parameters.children, body, self.scope)
        return name, self.scope[self.rebind[name]] if name in self.rebind else self._node(body, self.scope)

    def _recursive(self, bindings: list[Any]) -> None:
        recursion = Recursion()
        nodes = {name: Node("recursive", name=(recursion, name), is_chosen=True) for name, _, _ in bindings}
        self.scope = self.scope | nodes
        for name, parameters, body in bindings:
            if parameters:
                raise syntax.at(name, "a recursive function is not supported")
            recursion.bodies[nodes[name]] = self._typed(self._node(body, self.scope), False, "let rec")

    def _axiom(self, flag: Any, negated: Any, check: Any, body: Tree, name: Token | None) -> None:
        kind, node = check.children[0], self._node(body, self.scope)
        if kind != "empty":
            self._typed(node, False, kind)
            node = apply("&", apply("closure", node) if kind == "acyclic" else node, base("id", False))
        raised_when_true = bool(flag) and flag.children[0] == "flag"
        axiom = Axiom(str(name or f"{kind}, line {kind.line}"), node, bool(negated) != raised_when_true)
        (self.flags if flag else self.axioms).append(axiom)

    def _typed(self, node: Node, is_set: bool, what: str) -> Node:
        if node.is_set != is_set:
            raise syntax.at(self.last, f"`{what}` needs {'a set' if is_set else 'a relation'} here")
        return node

    def _node(self, tree: Any, scope: Mapping[str, Any]) -> Node:
        self.operations += 1
        if self.operations > MAX_OPERATIONS:
            raise InputError(f"the model has more than the limit of {MAX_OPERATIONS} operations")
        if tree.data in ("name", "call"):
            return self._named(tree.children[0], [self._node(arg, scope) for arg in tree.children[1:]], scope)
        args = [self._node(child, scope) for child in tree.children]
        if op := _CHAINS.get(tree.data):
            for arg in args:
                self._typed(arg, args[0].is_set and op != ";", op)
            return reduce(lambda a, b: apply("&", a, apply("~", b)) if op == "\\" else apply(op, a, b), args)
        if tree.data == "not":
            return apply("~", *args)
        if not args:
            return NOTHING[tree.data == "no_events"]
        for arg in args:
            self._typed(arg, tree.data in ("product", "diagonal"), tree.data)
        if tree.data in ("product", "diagonal", "inverse"):
            return apply(str(tree.data), *args)
        node = args[0] if tree.data == "optional" else apply("closure", *args)
        return node if tree.data == "plus" else apply("|", node, base("id", False))

    def _named(self, name: Token, args: list[Node], scope: Mapping[str, Any]) -> Node:
        self.last = name
        found = scope.get(name)
        if found is None and name in ("range", "domain") and len(args) == 1:
            return apply(str(name), self._typed(args[0], False, name))
        if found is None:
            raise syntax.at(name, f"`{name[:40]}` is not defined")
        wanted = len(found.parameters) if isinstance(found, _Function) else 0
        if len(args) != wanted:
            raise syntax.at(name, f"`{name[:40]}` takes {wanted} arguments, not {len(args)}")
        if isinstance(found, _Function):
            return self._node(found.body, {**found.scope, **dict(zip(found.parameters, args, strict=True))})
        return found


def load(path: Path, rebind: Mapping[str, str] | None = None) -> Model:
    """`rebind` gives some names of the model the meaning of others, which it defines before them."""
    reader = _Reader(rebind or {})
    reader.scope = {name: base(name, name in SETS) for name in (*SETS, *RELATIONS)}
    reader.scope |= {"_": ANYTHING[True], "emptyset": NOTHING[True]}
    reader.text(_PRELUDE, path.parent)
    reader.file(path)
    definitions = {str(name): node for name, node in reader.scope.items() if isinstance(node, Node)}
    return Model(str(path), tuple(reader.axioms), tuple(reader.flags), definitions)


@cache
def shipped(is_vulkan: bool, lenient: bool = False) -> Model:
    """In the lenient OpenCL model two scopes need not be equal, so that a tool is free to widen one."""
    if is_vulkan:
        return load(SHIPPED / "vulkan.cat")
    return load(SHIPPED / "opencl.cat", {"inclusive": "covering"} if lenient else None)


@cache
def interleaving() -> Model:
    return load(SHIPPED / "sc.cat")
