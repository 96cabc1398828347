"""Passes that say the same in fewer words, by joining declarations with each other or with their uses."""

from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from spvfuzz.edit.symbols import Symbol, with_comma
from spvfuzz.edit.tokens import KERNEL_WORDS
from spvfuzz.reduce.c.editor import Edit, Editor, Splice, keeping, replacing


def _token_node(editor: Editor, at: int) -> Node | None:
    return editor.root.descendant_for_byte_range(editor.starts[at], editor.starts[at] + 1)


def _specifiers(editor: Editor, declaration: Node) -> range:
    return range(editor.span(declaration).start, editor.span(declaration.children_by_field_name("declarator")[0]).start)


def casts(editor: Editor) -> Iterator[Edit]:
    """Give a pointer the type that it is cast to wherever it is used."""
    for symbol in editor.named("variable", "parameter"):
        uses = [node.parent for at in symbol.uses if (node := _token_node(editor, at))]
        found = [cast for cast in uses if cast and cast.type == "cast_expression"]
        types = [cast.named_children[0].child_by_field_name("type") for cast in found]
        own = symbol.nodes[-1].parent and symbol.nodes[-1].parent.child_by_field_name("type")
        if (
            not own
            or len(found) < len(uses)
            or len({type and editor.text_of(editor.span(type)) for type in types}) != 1
        ):
            continue
        splices = [Splice(editor.span(own), (editor.span(type),)) for type in types[:1] if type]
        for cast in found:
            whole = cast.parent if cast.parent and cast.parent.type == "parenthesized_expression" else cast
            splices += keeping(editor.span(whole), editor.span(cast)[-1:]).splices
        yield Edit(symbol, splices)


def _is_alone(symbol: Symbol) -> bool:
    declaration = symbol.nodes[-1].parent
    return bool(declaration and len(declaration.children_by_field_name("declarator")) == 1)


def assignments(editor: Editor) -> Iterator[Edit]:
    """Move a declaration to the statement that first assigns to its variable, and a struct to its only use."""
    for symbol in editor.named("variable"):
        if not symbol.uses or not _is_alone(symbol) or symbol.nodes[-1].type == "array_declarator":
            continue
        at, declarator = symbol.uses[0], symbol.nodes[-1]
        if editor.token(at + 1) == "=" and editor.token(at - 1) in (";", "{", "}"):
            bare = declarator.child_by_field_name("declarator") if declarator.type == "init_declarator" else declarator
            head = range(symbol.spans[-1].start, editor.span(bare or declarator).stop)
            yield Edit(symbol, [Splice(symbol.spans[-1]), Splice(range(at, at + 1), (head,))])
    for symbol in editor.named("type"):
        body = symbol.nodes[-1].child_by_field_name("body") if symbol.nodes else None
        if body and symbol.spans and len(symbol.uses) == 1:
            at = symbol.uses[0]
            keyword = "struct" * (editor.token(at - 1) not in ("struct", "union"))
            yield Edit(symbol, [Splice(symbol.spans[-1]), Splice(range(at, at + 1), (keyword, editor.span(body)))])


def unwrapped(editor: Editor) -> Iterator[Edit]:
    """Replace a struct of one field by the type of that field."""
    selections = [editor.span(node) for node in editor.nodes("field_expression")]
    for struct in editor.nodes("struct_specifier", "union_specifier"):
        body, name = struct.child_by_field_name("body"), struct.child_by_field_name("name")
        if not body or body.named_child_count != 1:
            continue
        row = body.named_children[0]
        field, type = row.child_by_field_name("declarator"), row.child_by_field_name("type")
        if not field or not type or field.type != "field_identifier":
            continue
        word, whole = editor.text_of(editor.span(field)), editor.span(struct)
        tag = next((symbol for symbol in editor.named("type") if name and symbol.nodes[-1:] == [struct]), None)
        places = [range(at - (editor.token(at - 1) in ("struct", "union")), at + 1) for at in (tag.uses if tag else ())]
        splices = [Splice(span, (editor.span(type),)) for span in places]
        splices += map(Splice, tag.spans) if tag and tag.spans else [Splice(whole, (editor.span(type),))]
        for span in (span[-2:] for span in selections if editor.tokens[span[-1]] == word):
            splices.append(Splice(span, ("[0]" * (editor.tokens[span.start] == "->"),)))
        yield Edit(whole, splices)


def spellings(editor: Editor) -> Iterator[Edit]:
    """Write `*a` for `a[0]`, drop inner braces, and join neighbouring declarations of one type."""
    for node in editor.nodes("subscript_expression"):
        span = editor.span(node)
        if editor.tokens[span.start + 1 : span.stop] == ["[", "0", "]"] and editor.token(span.stop) not in (
            "[",
            ".",
            "->",
            "++",
            "--",
        ):
            yield replacing(span, "*", span[:1])
    for node in editor.nodes("initializer_list"):
        if node.parent and node.parent.type == "initializer_list" and node.named_child_count == 1:
            yield keeping(editor.span(node), editor.span(node)[1:-1])
    declarations = [node for node in editor.nodes("declaration") if node.child_by_field_name("declarator")]
    for first, second in pairwise(declarations):
        end, words = editor.span(first).stop, _specifiers(editor, second)
        same = editor.text_of(_specifiers(editor, first)).split() == editor.text_of(words).split()
        if same and end == words.start and first.parent == second.parent:
            yield replacing(range(end - 1, words.stop), ",")


def _uncalled(editor: Editor) -> Iterator[tuple[Node, int]]:
    """The functions whose signature is free to change, each with the bracket that opens its parameters."""
    for function in editor.named("function"):
        definition, opener = function.nodes[-1].parent, function.names[-1] + 1
        if function.uses or not definition or opener not in editor.closers:
            continue
        if KERNEL_WORDS.isdisjoint(editor.tokens[editor.span(definition).start : opener]):
            yield definition, opener


def returned(editor: Editor) -> Iterator[Edit]:
    """In a function that nothing calls, return the value that it stores through a parameter."""
    for definition, opener in _uncalled(editor):
        result = definition.child_by_field_name("type")
        for symbol in editor.named("parameter"):
            declaration = symbol.nodes[-1].parent
            type = declaration and declaration.child_by_field_name("type")
            if not (result and declaration and type) or not opener < symbol.names[0] < editor.closers[opener]:
                continue
            for at in symbol.uses[:1] * (len(symbol.uses) == 1):
                for store in (range(at - 1, at + 2), range(at, at + 5)):
                    if editor.tokens[store.start : store.stop] in (["*", symbol.name, "="], [symbol.name, *"[0]="]):
                        typed = Splice(editor.span(result), (editor.text_of(editor.span(type)),))
                        gone = Splice(with_comma(editor, editor.span(declaration)))
                        yield Edit(opener, [typed, gone, Splice(store, ("return",))])


def hoisted(editor: Editor) -> Iterator[Edit]:
    """Make a variable a parameter of a function that nothing calls."""
    for definition, opener in _uncalled(editor):
        span, closer = editor.span(definition), editor.closers[opener]
        if editor.token(opener + 1) == "void":
            continue
        for symbol in editor.named("variable"):
            declarator = symbol.nodes[-1]
            if symbol.uses and symbol.names[0] in span and _is_alone(symbol):
                bare = declarator.child_by_field_name("declarator") if declarator.type == "init_declarator" else None
                words = range(symbol.spans[-1].start, editor.span(bare or declarator).stop)
                added = Splice(range(closer, closer + 1), ("," * (closer > opener + 1), words, ")"))
                yield Edit(symbol, [Splice(symbol.spans[-1]), added])
