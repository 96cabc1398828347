"""What a text declares, and which tokens refer to each declaration. It reads scopes but no types, so it can err."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from tree_sitter import Node

from spvfuzz.edit.source import Source, declared

_TAGS = ("struct", "union", "enum")
_NO_SCOPES = ("labeled_statement", "case_statement", "ERROR", "template_declaration", "condition_clause")
_OPEN_SCOPES = ("translation_unit", "declaration_list", "field_declaration_list")  # a qualified name reaches into these
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration")
_NAMES = ("identifier", "type_identifier", "primitive_type")


@dataclass(eq=False)
class Symbol:
    name: str
    kind: str  # "variable", "parameter", "function", "type" or "macro"
    scope: range
    names: list[int] = field(default_factory=list)  # the tokens that declare it
    spans: list[range] = field(default_factory=list)  # what to delete to be rid of it
    nodes: list[Node] = field(default_factory=list)  # its outermost declarators, or its specifiers
    uses: list[int] = field(default_factory=list)


def with_comma(source: Source, span: range) -> range:
    return range(span.start, span.stop + (source.token(span.stop) == ","))


def with_template(source: Source, node: Node) -> range:
    """The span of a declaration, from its `template` if it has one."""
    while node.parent and node.parent.type == "template_declaration":
        node = node.parent
    return source.span(node)


class _Table:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.everywhere = range(len(source.tokens))
        self.symbols: dict[tuple[str, int], Symbol] = {}

    def add(self, at: int, kind: str, scope: Node | None, span: range | None, node: Node | None = None) -> None:
        name = _key(self.source, at)
        local = scope is not None and scope.type not in _OPEN_SCOPES and kind != "function"
        reach = range(at, self.source.span(scope).stop) if scope and local else self.everywhere
        symbol = self.symbols.setdefault((name, reach.start), Symbol(name, kind, reach))
        symbol.names.append(at)
        symbol.spans += [span] if span else []
        symbol.nodes += [node] if node else []

    def declaration(self, node: Node) -> None:
        source, declarators = self.source, node.children_by_field_name("declarator")
        scope = node.parent
        while scope and scope.parent and scope.type in _NO_SCOPES:
            scope = scope.parent
        whole = with_template(source, node)
        if node.parent and node.parent.type in ("for_statement", "labeled_statement"):
            whole = whole[:-1]  # its semicolon has to stay
        for declarator in declarators:
            chain = list(declared(declarator))
            is_method = chain[-1].type == "field_identifier" and node.type == "function_definition"
            is_special = source.cpp and not node.child_by_field_name("type")  # a constructor has its class's name
            if (chain[-1].type not in _NAMES and not is_method) or chain[-1].is_missing or is_special:
                continue
            at = source.span(chain[-1]).start
            if node.type in _PARAMETERS:
                owner = node.parent
                while owner and owner.type.endswith(("declarator", "parameter_list")):
                    owner = owner.parent
                self.add(at, "parameter", owner, None, declarator)
                continue
            is_function = len(chain) > 1 and chain[-2].type == "function_declarator"
            kind = "type" if node.type == "type_definition" else "function" if is_function else "variable"
            span = whole if len(declarators) == 1 else with_comma(source, source.span(declarator))
            self.add(at, kind, scope, span, declarator)

    def tag(self, node: Node) -> None:
        name, whole = node.child_by_field_name("name"), with_template(self.source, node)
        if name and name.type != "qualified_identifier" and node.child_by_field_name("body"):
            whole = whole[:-1] if self.source.tokens[whole[-1]] == ";" else whole
            end = next((span.stop for span in self.source.attributes if span.start == whole.stop), whole.stop)
            alone = self.source.token(end) == ";"
            self.add(self.source.span(name).start, "type", None, range(whole.start, end + 1) if alone else None, node)


def _is_local(node: Node) -> bool:
    return bool(node.parent and node.parent.type == "compound_statement")


def _is_called(source: Source, member: Node) -> bool:
    return source.token(source.span(member).stop) in ("(", "<")


def _key(source: Source, at: int) -> str:
    """In C, tags have a name space of their own."""
    return f"{source.tokens[at]} tag" if source.token(at - 1) in _TAGS and not source.cpp else source.tokens[at]


def symbols(source: Source) -> list[Symbol]:
    table = _Table(source)
    for span in source.directive("define"):
        if len(span) > 2:
            table.add(span.start + 2, "macro", None, span)
    for node in source.nodes("declaration", "function_definition", "type_definition", *_PARAMETERS):
        table.declaration(node)
    for node in source.nodes("struct_specifier", "union_specifier", "class_specifier"):
        table.tag(node)
    for node in source.nodes("alias_declaration"):
        table.add(
            source.span(node).start + 1,
            "type",
            node.parent if _is_local(node) else None,
            with_template(source, node),
            node,
        )
    by_name = defaultdict(list)
    for symbol in sorted(table.symbols.values(), key=lambda symbol: symbol.scope.start):
        by_name[symbol.name].append(symbol)
    declaring = {at for symbol in table.symbols.values() for at in symbol.names}
    members = source.nodes("field_identifier", "statement_identifier")
    # In C++ a member that is called may be a method, which is a symbol.
    declaring.update(source.span(node).start for node in members if not (source.cpp and _is_called(source, node)))
    words = {name.removesuffix(" tag") for name in by_name}
    macros = {symbol.name: symbol for symbol in table.symbols.values() if symbol.kind == "macro"}
    for at, token in enumerate(source.tokens):
        if token in macros and source.token(at + 1) == "(":  # whatever the parser has made of its arguments
            macros[token].uses += [] if any(at in span for span in macros[token].spans) else [at]
        elif token in words and at not in declaring and (rivals := by_name.get(_key(source, at))):
            last = bisect_right(rivals, at, key=lambda symbol: symbol.scope.start)
            meant = next((rivals[n] for n in range(last - 1, -1, -1) if at in rivals[n].scope), None)
            if meant and not any(at in span for span in meant.spans):
                meant.uses.append(at)
    return list(table.symbols.values())
