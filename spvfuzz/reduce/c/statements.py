"""Passes over statements and expressions."""

from collections.abc import Callable, Iterator
from itertools import count

from tree_sitter import Node

from spvfuzz.cases.case import Case
from spvfuzz.edit.symbols import with_comma
from spvfuzz.reduce.c.editor import Edit, Editor, editor_of, keeping, replacing, try_edits
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import is_wrong_result

_CONTROL = tuple(f"{word}_statement" for word in ("if", "for", "while", "do", "switch", "labeled", "case", "compound"))
_CONTROL += ("for_range_loop", "try_statement")
STATEMENTS = (*_CONTROL, *(f"{word}_statement" for word in ("expression", "return", "break", "continue", "goto")))
_OPERATIONS = """assignment binary call cast comma compound_literal conditional field parenthesized pointer sizeof
    subscript unary update lambda new delete"""
_EXPRESSIONS = tuple(f"{word}_expression" for word in _OPERATIONS.split())
_OPERANDS = (*_EXPRESSIONS, "identifier", "qualified_identifier", "number_literal", "char_literal")
_FUNCTIONS = ("function_definition", "lambda_expression")
_PLACE_OR_NAME = (
    *("pointer_expression", "update_expression", "field_expression", "qualified_identifier", "template_function"),
    *("reference_declarator", "lambda_capture_specifier", "using_declaration"),
)


def by_levels(problem: Problem[Case], types: tuple[str, ...], edit: Callable[[Editor, Node], Edit | None]) -> None:
    """Try the nodes level by level, so that no call is spent inside what can go as a whole."""
    for depth in count():
        editor = editor_of(problem)
        level, ends = [], list[int]()
        for node in editor.nodes(*types):
            while ends and ends[-1] <= node.start_byte:
                ends.pop()
            level += [node] * (len(ends) == depth)
            ends.append(node.end_byte)
        if not level:
            return
        try_edits(problem, filter(None, (edit(editor, node) for node in level)))


def _is_void(editor: Editor, function: Node) -> bool:
    result, declarator = function.child_by_field_name("type"), function.child_by_field_name("declarator")
    return bool(result and declarator and result.text == b"void" and declarator.type == "function_declarator")


def bodies(problem: Problem[Case]) -> None:
    """Empty functions. One that has a result returns a zero."""
    editor, edits = editor_of(problem), []
    for function in editor.nodes("function_definition"):
        body, result = function.child_by_field_name("body"), function.child_by_field_name("type")
        if body and result:
            value: tuple[str | range, ...] = ("0",)
            if (
                result.type.endswith(("struct_specifier", "union_specifier"))
                and "*" not in editor.tokens[editor.span(result).stop]
            ):
                value = ("(", editor.span(result), "){0}")
            leave = () if _is_void(editor, function) else ("return", *value, ";")
            edits.append(replacing(editor.span(body), "{", *leave, "}"))
    try_edits(problem, edits if len(edits) > 1 else ())  # `statements` starts by emptying the only one


def deletion(editor: Editor, node: Node) -> Edit | None:
    parent = node.parent
    if parent is None or parent.type in _FUNCTIONS:
        return None
    if parent.type == "else_clause":
        return replacing(editor.span(parent))
    listed = parent.type in ("compound_statement", "translation_unit", "ERROR")
    listed |= parent.type == "case_statement" and parent.named_child_count > 2
    return replacing(editor.span(node), "" if listed else "{}" if parent.type == "switch_statement" else ";")


def statements(problem: Problem[Case]) -> None:
    """Delete statements, with the declarations that only they needed."""
    by_levels(problem, STATEMENTS, deletion)


def _insides(editor: Editor, node: Node) -> list[range]:
    if node.type == "compound_statement":
        parent = node.parent.type if node.parent else ""
        single = node.named_child_count == 1 and node.named_children[0].type != "declaration"
        fits = parent in ("compound_statement", "case_statement") or (single and parent not in _FUNCTIONS)
        return [editor.span(node)[1:-1]] if fits else []
    if node.type == "case_statement":
        inner = [child for child in node.named_children if child.type in (*STATEMENTS, "declaration")]
        return [range(editor.span(inner[0]).start, editor.span(node).stop)] if inner else []
    parts = [
        inner
        for child in node.named_children
        for inner in (child.named_children if child.type == "else_clause" else [child])
    ]
    return [editor.span(part) for part in parts if part.type in STATEMENTS]


def lift(problem: Problem[Case]) -> None:
    """Replace a branch, loop, label or block by what it holds."""
    for choice in (0, 1):
        editor = editor_of(problem)
        options = ((node, _insides(editor, node)) for node in editor.nodes(*_CONTROL))
        try_edits(
            problem,
            (
                keeping(editor.span(node), inside[choice])
                for node, inside in options
                if inside[choice:] and inside[choice]
            ),
        )


def _unwrapped(node: Node) -> list[Node]:
    """The grammar of C++ has nodes of their own for the brackets of a condition and of a subscript."""
    return node.named_children if node.type in ("condition_clause", "subscript_argument_list") else [node]


def clauses(editor: Editor) -> Iterator[Edit]:
    """Delete the parts of a `for`, or replace a statement by an expression that it holds."""
    for node in editor.nodes(
        "for_statement", "if_statement", "while_statement", "switch_statement", "return_statement"
    ):
        parts = [part for child in node.named_children for part in _unwrapped(child) if part.type in _EXPRESSIONS]
        yield from (keeping(editor.span(node), editor.span(part), "", ";") for part in parts)
        if node.type == "for_statement":
            yield from (replacing(editor.span(part)) for part in parts)
            body = node.child_by_field_name("body")
            start = node.child_by_field_name("initializer")
            if body and start:
                yield replacing(
                    editor.span(node),
                    "{",
                    editor.span(start),
                    ";" * (start.type != "declaration"),
                    editor.span(body),
                    "}",
                )
    for node in editor.nodes("init_declarator"):
        value, statement = node.child_by_field_name("value"), node.parent
        if value and statement and value.type in _EXPRESSIONS:
            yield keeping(editor.span(statement), editor.span(value), "", ";")


def _is_value(node: Node) -> bool:
    """Whether a number could stand here: it is not assigned to, indexed, called or declared."""
    parent = node.parent
    while parent and parent.type == "parenthesized_expression":
        node, parent = parent, parent.parent
    if parent is None or parent.type in _PLACE_OR_NAME:
        return False
    fields = {"assignment_expression": "left", "subscript_expression": "argument", "call_expression": "function"}
    return (
        node != parent.child_by_field_name(fields.get(parent.type, "declarator"))
        and parent.type != "expression_statement"
    )


def _value_span(editor: Editor, node: Node) -> range | None:
    """None for the brackets of a condition, which have to stay."""
    is_condition = node.type == "parenthesized_expression" and node.parent and node.parent.type in _CONTROL
    return None if is_condition and node.parent and node.parent.type != "for_statement" else editor.span(node)


def number_for(editor: Editor, node: Node, number: str = "0") -> Edit | None:
    span = _value_span(editor, node)
    return replacing(span, number) if span and _is_value(node) else None


def zeros(problem: Problem[Case]) -> None:
    """Replace expressions by zero, the outer ones first."""
    by_levels(problem, tuple(type for type in _EXPRESSIONS if type != "parenthesized_expression"), number_for)


def _operands(node: Node) -> list[Node]:
    if node.type == "call_expression":
        arguments = node.child_by_field_name("arguments")
        return arguments.named_children if arguments else []
    return [part for child in node.named_children for part in _unwrapped(child) if part.type in _OPERANDS]


def _is_loose(node: Node) -> bool:
    return node.type in ("comma_expression", "assignment_expression", "conditional_expression", "binary_expression")


def brackets(editor: Editor) -> Iterator[Edit]:
    """Delete the brackets that make no difference."""
    for node in editor.nodes("parenthesized_expression"):
        span, inner, parent = _value_span(editor, node), node.named_children, node.parent
        if not span or not inner or not parent:
            continue
        free = parent.type not in _EXPRESSIONS or parent.type == "parenthesized_expression"
        tight = inner[0].type in ("identifier", "number_literal", "call_expression", "parenthesized_expression")
        if (tight and parent.type != "cast_expression") or (free and inner[0].type != "comma_expression"):
            yield keeping(span, span[1:-1])


def _only_a_deletion(node: Node) -> bool:
    """Whether a part in its place would just do away with a statement's effect."""
    return node.type == "assignment_expression" and bool(node.parent and node.parent.type == "expression_statement")


def _zero_would_not_do(node: Node) -> bool:
    """Whether it is a condition, a divisor or a factor. Elsewhere a one seldom works where a zero did not."""
    while node.parent and node.parent.type in ("parenthesized_expression", "condition_clause"):
        node = node.parent
    if not node.parent:
        return False
    operator = node.parent.child_by_field_name("operator")
    is_right = node == node.parent.child_by_field_name("right")
    scales = bool(operator and is_right and operator.type.rstrip("=") in ("/", "%", "*", "<<", ">>", "&", "&&"))
    return scales or node == node.parent.child_by_field_name("condition")


def operands(problem: Problem[Case]) -> None:
    """Replace an expression by one of its operands, or by a number."""
    editor, edits, must_run = editor_of(problem), [], is_wrong_result(problem)
    # A name is as short as a number, so the change pays only where it may rid the text of a declaration.
    rare = {at for symbol in editor.symbols if len(symbol.uses) <= 2 for at in symbol.uses}
    for node in editor.nodes(*_EXPRESSIONS, "identifier"):
        if (span := _value_span(editor, node)) is None or (must_run and _only_a_deletion(node)):
            continue
        parts = sorted(_operands(node), key=lambda part: part.start_byte - part.end_byte)
        needs_brackets = node.parent is not None and node.parent.type in _EXPRESSIONS and node.type == "call_expression"
        for part in parts:
            sides = ("(", ")") if needs_brackets and _is_loose(part) else ()
            is_array = node.type == "subscript_expression" and part == node.child_by_field_name("argument")
            if (part.type != "number_literal" or node.type == "parenthesized_expression") and not (
                is_array and must_run
            ):
                edits.append(keeping(span, editor.span(part), *sides))
        numbers = ["0"] * (node.type == "identifier" and span.start in rare) + ["1"] * _zero_would_not_do(node)
        edits += filter(None, (number_for(editor, node, number) for number in numbers))
    try_edits(problem, edits, singly=True)


def numbers(problem: Problem[Case]) -> None:
    """Replace numbers by 0 or 1, or drop their suffix."""
    for simpler in (lambda _: "0", lambda _: "1", lambda text: text.rstrip("uUlL")):
        editor = editor_of(problem)
        literals = [editor.span(node) for node in editor.nodes("number_literal")]
        try_edits(
            problem,
            (
                replacing(span, simpler(editor.text_of(span)))
                for span in literals
                if editor.text_of(span) not in ("0", "1")
            ),
        )


def initialisers(problem: Problem[Case]) -> None:
    """Empty lists of initialisers, delete their items, and leave variables without."""
    by_levels(problem, ("initializer_list",), lambda editor, node: replacing(editor.span(node), "{0}"))
    editor = editor_of(problem)
    lists = (editor.items(editor.span(node).start) for node in editor.nodes("initializer_list"))
    try_edits(problem, (replacing(with_comma(editor, item)) for items in lists for item in items[:0:-1]))
    editor = editor_of(problem)
    given = ((node, node.child_by_field_name("declarator")) for node in editor.nodes("init_declarator"))
    try_edits(problem, (keeping(editor.span(node), editor.span(name)) for node, name in given if name))
