"""Passes over what C++ adds to C. In C they find nothing to do."""

from collections.abc import Iterator

from tree_sitter import Node

from spvfuzz.cases.case import Case
from spvfuzz.edit.source import declared
from spvfuzz.edit.symbols import with_comma, with_template
from spvfuzz.reduce.c.editor import Edit, Editor, Piece, Splice, editor_of, keeping, replacing
from spvfuzz.reduce.c.statements import by_levels
from spvfuzz.reduce.problem import Problem

_MEMBERS = (
    *("namespace_definition", "linkage_specification", "template_declaration", "template_instantiation"),
    *("function_definition", "declaration", "field_declaration", "type_definition", "alias_declaration"),
    *("using_declaration", "friend_declaration", "static_assert_declaration", "namespace_alias_definition"),
    *("class_specifier", "struct_specifier", "union_specifier", "enum_specifier", "enumerator", "access_specifier"),
)
_LISTS = ("declaration_list", "field_declaration_list", "enumerator_list")
_TEMPLATE_USES = ("template_type", "template_function", "template_method")


def members(problem: Problem[Case]) -> None:
    """Delete what namespaces, classes and enumerations hold, the outer things first."""

    def deletion(editor: Editor, node: Node) -> Edit | None:
        if not node.parent or node.parent.type not in _LISTS:
            return None
        span = editor.span(node)
        is_open = node.type.endswith(("specifier", "enumerator")) and editor.token(span.stop) in (";", ":", ",")
        return replacing(range(span.start, span.stop + is_open))

    if editor_of(problem).cpp:
        by_levels(problem, _MEMBERS, deletion)


def namespaces(editor: Editor) -> Iterator[Edit]:
    """Replace a namespace or a linkage block by what it holds. Its name goes from wherever it qualifies another."""
    blocks: dict[str, list[Splice]] = {}
    for node in editor.nodes("namespace_definition", "linkage_specification"):
        body, name = node.child_by_field_name("body"), node.child_by_field_name("name")
        if body:
            inside = editor.span(body)[1:-1] if body.type == "declaration_list" else editor.span(body)
            sides = keeping(editor.span(node), inside).splices if inside else [Splice(editor.span(node))]
            blocks.setdefault(editor.text_of(editor.span(name)) if name else str(node.start_byte), []).extend(sides)
    usings = [editor.span(node) for node in editor.nodes("using_declaration")]
    for title, splices in blocks.items():
        words = set(title.replace(":", " ").split())
        scopes = (at for at, token in enumerate(editor.tokens) if token in words and editor.token(at + 1) == "::")
        stale = (span for span in usings if words.intersection(editor.tokens[span.start : span.stop]))
        yield Edit(title, [*splices, *map(Splice, stale), *(Splice(range(at, at + 2)) for at in scopes)])


def _one_by_one(editor: Editor, items: list[Node]) -> Iterator[Edit]:
    """Each goes with the comma after it, or before it if it is the last."""
    for item in items if len(items) > 1 else ():
        span = with_comma(editor, editor.span(item))
        start = span.start - (
            item.prev_named_sibling is not None and item.prev_named_sibling.type == "access_specifier"
        )
        yield replacing(range(start - (item == items[-1]), span.stop))


def classes(editor: Editor) -> Iterator[Edit]:
    """Delete bases, initialisers of members, default arguments and references, and make classes structs."""
    for node in editor.nodes("base_class_clause", "field_initializer_list"):
        yield replacing(editor.span(node))
        yield from _one_by_one(editor, [item for item in node.named_children if item.type != "access_specifier"])
    for node in editor.nodes("class_specifier"):
        start, body = editor.span(node).start, node.child_by_field_name("body")
        labels = [
            editor.span(row).start for row in (body.named_children if body else ()) if row.type == "access_specifier"
        ]
        if labels:
            yield Edit(
                node, [Splice(range(start, start + 1), ("struct",)), *(Splice(range(at, at + 2)) for at in labels)]
            )
    for node in editor.nodes(
        "field_declaration", "optional_parameter_declaration", "optional_type_parameter_declaration"
    ):
        if value := node.child_by_field_name("default_value") or node.child_by_field_name("default_type"):
            span = editor.span(value)
            yield replacing(range(span.start - (editor.token(span.start - 1) == "="), span.stop))
    for node in editor.nodes("reference_declarator", "abstract_reference_declarator"):
        yield replacing(editor.span(node)[:1])
    yield from (replacing(editor.span(node)) for node in editor.nodes("trailing_return_type", "attribute_declaration"))


def methods(editor: Editor) -> Iterator[Edit]:
    """Move a method out of its class, as a function that is called without an object."""
    for method in editor.named("function"):
        definition = method.nodes[-1].parent
        rows = definition and definition.parent
        if not definition or not rows or rows.type != "field_declaration_list" or not rows.parent:
            continue
        whole, body = with_template(editor, rows.parent), definition.child_by_field_name("body")
        if body and (opener := method.names[-1] + 1) in editor.closers:
            head = range(editor.span(definition).start, editor.closers[opener] + 1)  # without its qualifiers
            whole = range(whole.start, whole.stop + (editor.token(whole.stop) == ";"))
            rest = range(whole.start, head.start), range(editor.span(definition).stop, whole.stop)
            moved = Splice(whole, (head, editor.span(body), *rest))
            selections = (editor.span(node) for node in editor.nodes("field_expression"))
            yield Edit(method, [moved, *(Splice(span[:-1]) for span in selections if span[-1] in method.uses)])


def _parameter_name(parameter: Node) -> Node | None:
    if parameter.type.endswith("type_parameter_declaration"):
        return next((child for child in parameter.named_children if child.type == "type_identifier"), None)
    return next(reversed(list(declared(parameter.child_by_field_name("declarator")))), None)


def _template_name(template: Node) -> Node | None:
    inner = template.named_children[-1]
    name = inner.child_by_field_name("name") or next(reversed(list(declared(inner))))
    return name if name.type.endswith("identifier") and not name.named_children else None


def own_names(editor: Editor) -> list[Node]:
    """Those of namespaces and of the parameters of templates, which are no symbols."""
    lists = editor.nodes("template_parameter_list")
    names = [_parameter_name(parameter) for each in lists for parameter in each.named_children]
    names += [node.child_by_field_name("name") for node in editor.nodes("namespace_definition")]
    return [name for name in names if name and not name.named_children]


def _uses(editor: Editor, template: Node) -> list[Node]:
    """The lists of arguments that a template is given."""
    name = _template_name(template)
    named = (use for use in editor.nodes(*_TEMPLATE_USES) if name and use.named_children[0].text == name.text)
    return [use.named_children[-1] for use in named]


def templates(editor: Editor) -> Iterator[Edit]:
    """Write a template's arguments in place of its parameters, all at once or one at a time."""
    for template in editor.nodes("template_declaration"):
        head, whole, uses = template.named_children[0], editor.span(template), _uses(editor, template)
        outside = [use for use in uses if editor.span(use).start not in whole]
        body, substitutions = range(editor.span(head).stop, whole.stop), []
        for position, parameter in enumerate(head.named_children):
            given = [use.named_children[position] for use in outside if position < use.named_child_count]
            default = parameter.child_by_field_name("default_type") or parameter.child_by_field_name("default_value")
            value: Piece = "int" if "type_parameter" in parameter.type else "1"  # for one that is deduced
            value = editor.span(found) if (found := next(iter(given), default)) else value
            name = _parameter_name(parameter)
            word = editor.text_of(editor.span(name)) if name else None
            substitutions.append([Splice(range(at, at + 1), (value,)) for at in body if editor.tokens[at] == word])
        gone = [Splice(range(whole.start, body.start)), *(Splice(editor.span(use)) for use in uses)]
        yield Edit(template, [*gone, *(splice for splices in substitutions for splice in splices)])
        for position, splices in enumerate(substitutions if len(substitutions) > 1 else ()):
            items = [each.named_children[position] for each in (head, *uses) if position < each.named_child_count]
            yield Edit(template, [*(Splice(with_comma(editor, editor.span(item))) for item in items), *splices])


def lambdas(editor: Editor) -> Iterator[Edit]:
    """Replace the statement that holds a lambda by the lambda's body, and delete captures and parameters."""
    for node in editor.nodes("lambda_expression"):
        statement, body = node, node.child_by_field_name("body")
        while statement.parent and statement.parent.type != "compound_statement":
            statement = statement.parent
        if body and statement.parent:
            yield keeping(editor.span(statement), editor.span(body))
        if declarator := node.child_by_field_name("declarator"):
            yield replacing(editor.span(declarator))
        if (captures := node.child_by_field_name("captures")) and captures.named_children:
            yield replacing(editor.span(captures)[1:-1])
            yield from _one_by_one(editor, captures.named_children)
