"""Preserving mutators that move code out of a function, or into one."""

from collections.abc import Iterator

from tree_sitter import Node

from spvfuzz.edit.source import declared
from spvfuzz.edit.symbols import Symbol
from spvfuzz.kernel.types import Num, c_name
from spvfuzz.mutate.c.page import Change, Page, enclosing, field

# Between a statement and a call that may run before it, nothing else is evaluated first.
_TRANSPARENT = ("cast_expression", "parenthesized_expression", "assignment_expression", "init_declarator")
_NOT_INLINED = {"kernel", "__kernel", "static", "constant", "__constant", "__func__"}


def results(page: Page) -> Iterator[tuple[Node, Num]]:
    """In random order, the expressions that are assigned, or initialise a variable, with the type they become."""
    for node in page.code("init_declarator", "assignment_expression"):
        if node.type == "init_declarator":
            symbol = next((one for one in page.symbols if node in one.nodes), None)
            value, type = field(node, "value"), symbol and page.declared_type(symbol)
        else:
            plain = page.of(field(node, "operator")) == "="
            value, type = field(node, "right"), page.type_of(field(node, "left")) if plain else None
        if type and value.type.endswith("_expression"):
            yield value, type


def has_effects(page: Page, node: Node) -> bool:
    """Or takes an address, so that a copy of a variable would not do."""
    addresses = (inner for inner in page.within(node, "pointer_expression") if page.words(inner)[0] == "&")
    calls = not page.functions.keys().isdisjoint(page.words(node))
    return calls or any(addresses) or bool(page.within(node, "assignment_expression", "update_expression"))


def _parameter(page: Page, symbol: Symbol) -> str | None:
    """The declaration of a parameter that takes a copy of a number or a pointer."""
    if type := page.declared_type(symbol):
        return f"{c_name(type)} {symbol.name}"
    if symbol.kind in ("variable", "parameter") and (declaration := symbol.nodes[0].parent):
        layers = [part for part in declared(symbol.nodes[0]) if part.type != "init_declarator"]
        if [part.type for part in layers] == ["pointer_declarator", "identifier"]:
            return " ".join([*page.specifiers(declaration), "*", symbol.name])
    return None


def outline(page: Page) -> str | None:
    """Move an expression into a new function."""
    for node, type in results(page):
        function = enclosing(node, "function_definition")
        meant = (page.meanings[at] for at in page.span(node) if at in page.meanings)
        used = list(dict.fromkeys(symbol for symbol in meant if symbol.scope.start or symbol.kind == "macro"))
        params = [param for symbol in used if (param := _parameter(page, symbol))]
        if function and page.is_plain(function) and len(params) == len(used) and not has_effects(page, node):
            name, attribute = page.fresh("outlined"), "__attribute__((noinline)) " * page.dice.chance(0.3)
            head = f"{attribute}{c_name(type)} {name}({', '.join(params) or 'void'}) {{"
            call = f"{name}({', '.join(symbol.name for symbol in used)})"
            definition = page.before(function, head, f"  return {page.of(node)};", "}", "")
            return page.apply(definition, page.instead(node, call))
    return None


def _whole_call(page: Page, statement: Node) -> Node | None:
    """The statement's only call to a function of the file, if it can as well be made just before."""
    calls = [
        call for call in page.within(statement, "call_expression") if page.of(field(call, "function")) in page.functions
    ]
    around = calls[0].parent if len(calls) == 1 else None
    while around and around.type in _TRANSPARENT:
        around = around.parent
    single = len(statement.children_by_field_name("declarator")) < 2
    listed = statement.type in ("expression_statement", "declaration", "return_statement")
    return calls[0] if around == statement and single and listed else None


def _result_type(page: Page, function: Node, declarator: Node) -> str:
    span = range(page.span(function).start, page.span(declarator).start)
    skipped = {at for attribute in page.attributes for at in attribute}
    return " ".join(page.tokens[at] for at in span if at not in skipped and page.tokens[at] not in ("static", "inline"))


def _inlined(page: Page, statement: Node, call: Node, callee: Node) -> str | None:
    declarator = next(part for part in declared(field(callee, "declarator")) if part.type == "function_declarator")
    params = [param for param in field(declarator, "parameters").named_children if page.words(param) != ["void"]]
    arguments, body = field(call, "arguments").named_children, field(callee, "body")
    outer = {page.tokens[at] for at in page.span(body) if at not in page.meanings or not page.meanings[at].scope.start}
    declared_inside = {symbol.name for symbol in page.symbols if symbol.scope.start in page.span(callee)}
    if (
        not page.is_plain(callee)
        or callee.end_byte > statement.start_byte
        or len(params) != len(arguments)
        or any("[" in page.words(param) for param in params)
        or not _NOT_INLINED.isdisjoint([*page.words(body), *(w for w in page.specifiers(callee) if "kernel" in w)])
        or not (outer - declared_inside).isdisjoint(page.visible(statement))
    ):
        return None
    suffix, type = page.fresh(""), _result_type(page, callee, declarator)
    result, done = f"result{suffix}", f"done{suffix}"
    own = [symbol for symbol in page.symbols if symbol.kind == "parameter" and symbol.names[0] in page.span(declarator)]
    renamed = [at for symbol in own for at in (*symbol.names, *symbol.uses)]
    renamed += [page.span(label).start for label in page.within(body, "statement_identifier")]
    changes = [Change(*page.offsets(range(at, at + 1)), page.tokens[at] + suffix) for at in renamed]
    for leave in page.within(body, "return_statement"):
        span, gives = page.span(leave), leave.named_child_count and type != "void"
        changes.append(Change(*page.offsets(span[:1]), f"{{ {result} = (" if gives else "{"))
        changes.append(Change(*page.offsets(span[-1:]), f"{')' * bool(gives)}; goto {done}; }}"))

    def copy(node: Node) -> str:
        whole = page.instead(node, "")
        return page.of(node, (change for change in changes if whole.start <= change.start < whole.end))

    lines = [f"  {copy(param)} = {page.of(argument)};" for param, argument in zip(params, arguments, strict=True)]
    lines = [*[f"{type} {result};"] * (type != "void"), "{", *lines, f"  {copy(body)}", "}", f"{done}:;"]
    return page.apply(page.before(statement, *lines), page.instead(call, "(void)0" if type == "void" else result))


def inline(page: Page) -> str | None:
    """Put a copy of a function in place of a call to it."""
    for statement in page.statements():
        call = _whole_call(page, statement)
        if call and (text := _inlined(page, statement, call, page.functions[page.of(field(call, "function"))])):
            return text
    return None
