"""Passes over structs, arrays and their initialisers."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from spvfuzz.edit.source import declared
from spvfuzz.edit.symbols import Symbol, with_comma
from spvfuzz.reduce.c.editor import Edit, Editor, Splice

_FEW_FIELDS = 16
_STRUCTS = ("struct_specifier", "union_specifier", "class_specifier")
_PLACES = ("field_expression", "subscript_expression", "pointer_expression", "parenthesized_expression")


def _fields(struct: Node) -> list[tuple[Node, Node]]:
    body = struct.child_by_field_name("body")
    rows = body.named_children if body else []
    rows = [row for row in rows if row.type == "field_declaration"]
    return [(row, declarator) for row in rows for declarator in row.children_by_field_name("declarator")]


def _struct_of(editor: Editor, type: Node | None, types: dict[str, Symbol]) -> Node | None:
    """The definition of the struct or union that a type names."""
    for _ in range(len(types) + 1):
        if type is None or type.child_by_field_name("body"):
            return type
        name = type.child_by_field_name("name")
        symbol = types.get(f"{editor.text_of(editor.span(name))} tag" if name else editor.text_of(editor.span(type)))
        node = symbol.nodes[-1] if symbol else None
        type = node if name or not node or not node.parent else node.parent.child_by_field_name("type")
    return None


def _dimensions(declarator: Node) -> list[Node]:
    """In the order in which they are written."""
    return [node for node in declared(declarator) if node.type == "array_declarator"][::-1]


def _lists(value: Node, depth: int) -> list[Node]:
    """The lists of initialisers so many levels inside a value."""
    found = [value]
    for _ in range(depth):
        found = [inner for outer in found if outer.type == "initializer_list" for inner in outer.named_children]
    return [node for node in found if node.type == "initializer_list"]


def _initial_values(editor: Editor) -> dict[Node, list[Node]]:
    """For the declarator of each variable and field, the values that it is initialised with anywhere."""
    types, found = {symbol.name: symbol for symbol in editor.named("type")}, defaultdict(list)
    pending = []
    for node in editor.nodes("init_declarator", "compound_literal_expression"):
        holder = node.parent if node.type == "init_declarator" else node.child_by_field_name("type")
        if holder and (value := node.child_by_field_name("value")):
            pending.append((holder.child_by_field_name("type"), node, value))
    for type, declarator, value in pending:  # grows as it is read
        found[declarator].append(value)
        lists = _lists(value, len(_dimensions(declarator)))
        struct = _struct_of(editor, type, types) if lists else None
        for each in lists:
            members = zip(_fields(struct) if struct else (), each.named_children, strict=False)
            pending += [(row.child_by_field_name("type"), field, item) for (row, field), item in members]
    return found


def _selections(editor: Editor) -> dict[str, list[Splice]]:
    """For each field name, what to do away with its uses: a zero for a value, nothing for an assignment to it."""
    found = defaultdict(list)
    for node in editor.nodes("field_expression"):
        field = node.child_by_field_name("field")
        while node.parent and node.parent.type in _PLACES:
            node = node.parent
        parent = node.parent
        if parent and (parent.type == "update_expression" or node == parent.child_by_field_name("left")):
            node = parent if parent.type != "binary_expression" else node
        if field:
            found[editor.text_of(editor.span(field))].append(Splice(editor.span(node), ("0",)))
    return found


def fields(editor: Editor) -> Iterator[Edit]:
    """Delete fields, with their initialisers and their uses."""
    values, selections = _initial_values(editor), _selections(editor)
    structs = [_fields(struct) for struct in editor.nodes(*_STRUCTS)]
    names = {field: editor.text_of(editor.span(list(declared(field))[-1])) for rows in structs for _, field in rows}
    owners = Counter(names.values())
    for members in structs:
        sharing = Counter(row for row, _ in members)
        for row, field in members:
            # Without types there is no telling whose field a use means, where several structs have one so named.
            uses = selections.get(names[field], [])
            if uses and owners[names[field]] > 1 and len(members) > _FEW_FIELDS:
                continue
            span = editor.span(row) if sharing[row] == 1 else with_comma(editor, editor.span(field))
            items = [Splice(with_comma(editor, editor.span(value))) for value in values.get(field, ())]
            yield Edit(span, [Splice(span), *items, *(uses if owners[names[field]] == 1 else ())])


def lengths(editor: Editor) -> Iterator[Edit]:
    """Cut arrays to one element, with their initialisers."""
    initialised = {
        node: [each for value in values for each in _lists(value, depth)]
        for declarator, values in _initial_values(editor).items()
        for depth, node in enumerate(_dimensions(declarator))
    }
    for node in editor.nodes("array_declarator"):
        if (size := node.child_by_field_name("size")) and editor.text_of(editor.span(size)) != "1":
            lists = (each for each in initialised.get(node, ()) if each.named_children)
            rests = [range(editor.span(each.named_children[0]).stop, editor.span(each)[-1]) for each in lists]
            yield Edit(node, [Splice(editor.span(size), ("1",)), *map(Splice, rests)])


def arrays(editor: Editor) -> Iterator[Edit]:
    """Take a dimension or a level of pointers from a variable or field, and from its uses."""
    named = {symbol.names[-1]: symbol.uses for symbol in editor.named("variable", "parameter")}
    for node in editor.nodes("array_declarator", "pointer_declarator"):
        inner = node.child_by_field_name("declarator")
        if not inner or not inner.type.endswith("identifier"):
            continue
        at = editor.span(inner).start
        selections = (use for use, token in enumerate(editor.tokens) if token == editor.tokens[at] and use != at)
        uses = named[at] if at in named else list(selections)
        subscripts = [
            Splice(range(use + 1, editor.closers[use + 1] + 1))
            for use in (at, *uses)
            if editor.token(use + 1) == "[" and use + 1 in editor.closers
        ]
        if node.type == "array_declarator":
            yield Edit(at, subscripts)
        else:
            stars = [Splice(range(use - 1, use)) for use in uses if editor.token(use - 1) == "*"]
            dots = [Splice(range(use + 1, use + 2), (".",)) for use in uses if editor.token(use + 1) == "->"]
            yield Edit(at, [Splice(range(editor.span(node).start, at)), *stars, *dots, *subscripts])
