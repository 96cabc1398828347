"""Where OpenCL C may be mutated, and the types that its declarations and casts give away."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from spvfuzz.cases.case import Case
from spvfuzz.edit.source import QUALIFIERS, Source, declared
from spvfuzz.edit.symbols import Symbol, symbols
from spvfuzz.kernel.operations.row import numbers
from spvfuzz.kernel.types import Num, c_name
from spvfuzz.mutate.dice import Dice

NUMBERS = {c_name(type): type for type in numbers("suf")}
NUMBERS |= {f"unsigned {name}": NUMBERS[f"u{name}"] for name in ("char", "short", "int", "long")}
NUMBERS |= {"unsigned": NUMBERS["uint"]}
_LITERALS = {r"\d{1,9}": "int", r"\d{1,9}u": "uint", r"\d+\.\d*(e[+-]?\d+)?f": "float"}
_CONVERSION = re.compile(r"(?:convert|as)_([a-z]+\d*)(?:_\w+)?")
_COMPONENT = re.compile(r"[xyzw]|[sS][0-9a-fA-F]")
_ADORNMENTS = QUALIFIERS | {"const", "volatile", "static", "restrict"}
_FIXED = {"static", "constant", "__constant", "local", "__local"}  # what they declare is set before the kernel runs
_UNEVALUATED = ("array_declarator", "sizeof_expression", "type_descriptor", "enumerator", "subscript_designator")
_TYPED = (
    "identifier",
    "number_literal",
    "cast_expression",
    "call_expression",
    "subscript_expression",
    "field_expression",
)


class Change(NamedTuple):
    start: int
    end: int
    text: str


def field(node: Node, name: str) -> Node:
    """A part that the grammar requires. Only nodes without syntax errors are mutated."""
    found = node.child_by_field_name(name)
    assert found is not None
    return found


def ancestors(node: Node) -> Iterator[Node]:
    """The node, and those around it."""
    around: Node | None = node
    while around is not None:
        yield around
        around = around.parent


def enclosing(node: Node, type: str) -> Node | None:
    return next((around for around in ancestors(node) if around.type == type), None)


def changed(text: str, changes: Iterable[Change]) -> str:
    for start, end, new in sorted(changes, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class Page(Source):
    def __init__(self, case: Case, dice: Dice, donor: Callable[[], Case] | None = None) -> None:
        super().__init__(str(case.program))
        self.case, self.dice, self.donor = case, dice, donor
        self._names = set(self.tokens)

    # Text

    def words(self, node: Node) -> list[str]:
        span = self.span(node)
        return self.tokens[span.start : span.stop]

    def of(self, node: Node, changes: Iterable[Change] = ()) -> str:
        """A node's text, after these changes inside it."""
        start, end = self.offsets(self.span(node))
        return changed(self.text[start:end], (Change(a - start, b - start, new) for a, b, new in changes))

    def instead(self, node: Node, text: str) -> Change:
        return Change(*self.offsets(self.span(node)), text)

    def indent(self, node: Node) -> str:
        start = self.offsets(self.span(node))[0]
        line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        return "\n" + line[: len(line) - len(line.lstrip())]

    def before(self, node: Node, *lines: str) -> Change:
        """Put statements before a statement, or definitions before a function. A label cannot mark a declaration."""
        start = self.offsets(self.span(node))[0]
        lines = (";", *lines) if self.token(self.span(node).start - 1) == ":" else lines
        return Change(start, start, "".join(line + self.indent(node) for line in lines))

    def apply(self, *changes: Change) -> str:
        return changed(self.text, changes)

    def fresh(self, stem: str) -> str:
        while (name := f"{stem}_{self.dice.below(1000)}") in self._names:
            stem += "_"
        self._names.add(name)
        return name

    # Places

    def within(self, node: Node, *types: str) -> list[Node]:
        return [inner for inner in self.nodes(*types) if node.start_byte <= inner.start_byte < node.end_byte]

    def is_plain(self, node: Node) -> bool:
        """Whether it was parsed without error, and holds no directive."""
        return not node.has_error and self.in_directives.isdisjoint(self.span(node))

    def name_of(self, function: Node) -> str:
        return self.of(list(declared(field(function, "declarator")))[-1])

    @cached_property
    def functions(self) -> dict[str, Node]:
        return {self.name_of(node): node for node in self.nodes("function_definition")}

    @cached_property
    def running(self) -> list[Node]:
        """The functions that a launch may reach."""
        names = [launch.kernel for launch in self.case.launches if launch.kernel in self.functions]
        found = list(dict.fromkeys(names or self.functions))
        for name in found:  # grows as it is read
            found += [
                word
                for word in dict.fromkeys(self.words(self.functions[name]))
                if word in self.functions and word not in found
            ]
        return [self.functions[name] for name in found]

    def shuffled(self, nodes: Iterable[Node]) -> list[Node]:
        def name(node: Node) -> object:
            span = self.span(node)
            return self.tokens[max(span.start - 3, 0) : min(span.stop, span.start + 8) + 2]

        return self.dice.ranked(nodes, name)

    def code(self, *types: str) -> Iterator[Node]:
        """In random order, the nodes of these types that are evaluated as the kernel runs."""
        nodes = (node for function in self.running for node in self.within(field(function, "body"), *types))
        return filter(self._is_evaluated, self.shuffled(nodes))

    def _is_evaluated(self, node: Node) -> bool:
        inner = node
        for outer in ancestors(node):
            if outer.type in (*_UNEVALUATED, "ERROR") or (outer.has_error and outer.type != "compound_statement"):
                return False
            if outer.type == "case_statement" and inner == outer.child_by_field_name("value"):
                return False
            if outer.type == "declaration" and outer != node and self._is_fixed(outer):
                return False
            if outer.type == "call_expression" and self.of(field(outer, "function")) in self._macros:
                return False
            if outer.parent and outer.parent.type == "function_definition":
                break
            inner = outer
        return self.is_plain(node)

    def _is_fixed(self, declaration: Node) -> bool:
        pointer = any(
            part.type == "pointer_declarator" for part in declared(declaration.child_by_field_name("declarator"))
        )
        return not pointer and not _FIXED.isdisjoint(self.specifiers(declaration))

    @cached_property
    def _macros(self) -> set[str]:
        return {"vec_step", "printf", *(symbol.name for symbol in self.symbols if symbol.kind == "macro")}

    def statements(self) -> Iterator[Node]:
        """In random order, those that stand in a list of statements."""
        kinds = ("expression", "if", "for", "while", "do", "switch", "return", "compound")
        for node in self.code("declaration", *(f"{kind}_statement" for kind in kinds)):
            owner = node.parent
            listed = owner and owner.type in ("compound_statement", "case_statement") and owner.parent
            if listed and listed.type != "switch_statement" and not self.follows_directive(node):
                yield node

    def follows_directive(self, node: Node) -> bool:
        """A pragma has to stay before its loop, or at the start of its block."""
        return self.span(node).start - 1 in self.in_directives

    def values(self, *types: str) -> Iterator[tuple[Node, Num]]:
        """In random order, the expressions that are only read, and whose type is known."""
        for node in self.code(*types or _TYPED):
            if (type := self.type_of(node)) and self._is_read(node):
                yield node, type

    def _is_read(self, node: Node) -> bool:
        while node.parent and node.parent.type == "parenthesized_expression":
            node = node.parent
        parent = node.parent
        if parent is None or parent.type in ("update_expression", "pointer_expression", "field_expression"):
            return False
        roles = {"assignment_expression": "left", "subscript_expression": "argument", "init_declarator": "declarator"}
        return parent.type not in roles or node != field(parent, roles[parent.type])

    # Names and types

    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols(self)

    @cached_property
    def meanings(self) -> dict[int, Symbol]:
        """What each token refers to."""
        return {at: symbol for symbol in self.symbols for at in symbol.uses}

    def specifiers(self, declaration: Node) -> list[str]:
        """The words before the first declarator."""
        return self.tokens[self.span(declaration).start : self.span(field(declaration, "declarator")).start]

    def declared_type(self, symbol: Symbol, depth: int = 0) -> Num | None:
        """The type of a variable, or of what it holds or points to after so many subscripts."""
        if symbol.kind not in ("variable", "parameter") or not (declaration := symbol.nodes[0].parent):
            return None
        layers = [part.type for part in declared(symbol.nodes[0]) if part.type not in ("init_declarator", "identifier")]
        if len(layers) != depth or not set(layers) <= {"pointer_declarator", "array_declarator"}:
            return None
        return NUMBERS.get(" ".join(word for word in self.specifiers(declaration) if word not in _ADORNMENTS))

    def type_of(self, node: Node, depth: int = 0) -> Num | None:
        match node.type:
            case "identifier" if symbol := self.meanings.get(self.span(node).start):
                return self.declared_type(symbol, depth)
            case "subscript_expression":
                return self.type_of(field(node, "argument"), depth + 1)
            case "parenthesized_expression":
                return self.type_of(node.named_children[0], depth)
            case "cast_expression":
                words = [word for word in self.words(field(node, "type")) if word not in _ADORNMENTS]
                return NUMBERS.get(" ".join(words[: len(words) - depth])) if words.count("*") == depth else None
            case "call_expression" if match := _CONVERSION.fullmatch(self.of(field(node, "function"))):
                return None if match[0] in self.functions else NUMBERS.get(match[1])
            case "field_expression" if _COMPONENT.fullmatch(self.of(field(node, "field"))):
                vector = self.type_of(field(node, "argument"))
                return vector and vector.scalar
            case "number_literal" if len(self.span(node)) == 1:
                names = (name for form, name in _LITERALS.items() if re.fullmatch(form, self.of(node), re.IGNORECASE))
                return NUMBERS.get(next(names, ""))
        return None

    def visible(self, node: Node) -> dict[str, Symbol]:
        """The function's variables and parameters that can be named at the start of a node."""
        start = self.span(node).start
        inside = sorted(
            (one for one in self.symbols if one.scope.start and start in one.scope), key=lambda one: one.scope.start
        )
        return {symbol.name: symbol for symbol in inside}

    def variables(self, node: Node) -> dict[str, Num]:
        """Those of `visible` that are numbers, and have been given a value."""
        found = {}
        for name, symbol in self.visible(node).items():
            type, is_parameter = self.declared_type(symbol), symbol.kind == "parameter"
            if type and (
                is_parameter
                or (symbol.nodes[0].type == "init_declarator" and symbol.nodes[0].end_byte <= node.start_byte)
            ):
                found[name] = type
        return found
