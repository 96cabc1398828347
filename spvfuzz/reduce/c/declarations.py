"""Passes over declarations: variables, functions, parameters and types."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from spvfuzz.cases.case import Case, Given
from spvfuzz.edit.source import QUALIFIERS, declared
from spvfuzz.edit.symbols import Symbol, with_comma
from spvfuzz.edit.tokens import KERNEL_WORDS
from spvfuzz.reduce.c.editor import Edit, Editor, Piece, Splice, editor_for, editor_of, replacing, try_edits
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import is_wrong_result, without_arguments
from spvfuzz.reduce.text import with_text

_ID_QUERY = re.compile(r"\bget_\w+_id\b")
_OF_KERNELS = re.compile(r"work_group_size|sub_group_size|vec_type_hint")
_ADORNMENTS = QUALIFIERS | {"const", "volatile", "restrict", "static", "inline", "extern", "signed", "unsigned"}
_ADORNMENTS |= {"constexpr", "explicit", "final", "mutable", "noexcept", "override", "virtual"}


def unused(problem: Problem[Case]) -> None:
    """Delete the functions, variables, types and macros that nothing uses, and prototypes."""
    editor, launched = editor_of(problem), {launch.kernel for launch in problem.best.launches}
    spare = [symbol for symbol in editor.symbols if not symbol.uses and symbol.spans and symbol.name not in launched]
    edits = [Edit(symbol, [Splice(span) for span in symbol.spans]) for symbol in spare]
    edits += [replacing(span) for function in editor.named("function") for span in function.spans[:-1]]
    known = {span.start for symbol in editor.symbols for span in symbol.spans}
    others = [*editor.root.named_children, *(node for node in editor.nodes("declaration") if node.has_error)]
    edits += [replacing(span) for span in map(editor.span, others) if span and span.start not in known]
    try_edits(problem, edits)


def _unshared(editor: Editor) -> Iterator[Edit]:
    """Only a kernel may declare a variable in local memory. An array becomes a pointer there, and any other private."""
    for node in editor.nodes("declaration"):
        head = itertools.takewhile(lambda at: editor.tokens[at] not in "{(", editor.span(node))
        spaces = [at for at in head if editor.tokens[at] in ("local", "__local")]
        chains = [list(declared(each)) for each in node.children_by_field_name("declarator")]
        kinds = [{part.type for part in chain} - {"identifier"} for chain in chains]
        if spaces and all(each == {"array_declarator"} for each in kinds):
            yield from (replacing(editor.span(array), "(*", editor.span(name), ")") for *_, array, name in chains)
        elif spaces and not any(kinds):
            yield replacing(range(spaces[0], spaces[0] + 1))


def without_kernels(case: Case) -> Case | None:
    """None if it has none."""
    editor = editor_for(case)
    words = [range(at, at + 1) for at, token in enumerate(editor.tokens) if token in KERNEL_WORDS]
    sizes = [span for span in editor.attributes if _OF_KERNELS.search(editor.text_of(span))]
    text = editor.apply([*map(replacing, [*words, *sizes]), *_unshared(editor)]) if words else None
    return replace(with_text(case, text), launches=(), given=Given()) if text else None


def kernels(problem: Problem[Case]) -> None:
    """Make the kernels plain functions, and drop the launches: a fault in compiling may need neither."""
    if not is_wrong_result(problem):
        problem.attempt(without_kernels(problem.best))


def _instead(symbol: Symbol, *pieces: Piece) -> Edit:
    uses = [Splice(range(at, at + 1), pieces) for at in symbol.uses]
    return Edit(symbol, [*uses, *map(Splice, symbol.spans)])


def _bracketed(span: range) -> tuple[Piece, ...]:
    return (span,) if len(span) == 1 else ("(", span, ")")


def variables(editor: Editor) -> Iterator[Edit]:
    """Replace a variable by its first value, by zero, or by a variable that is declared before it."""
    earlier: list[Symbol] = []
    for symbol in sorted(editor.named("variable", "parameter"), key=lambda symbol: symbol.names[0]):
        if symbol.uses and symbol.kind == "variable":
            value = symbol.nodes[-1].child_by_field_name("value")
            if value and value.type != "initializer_list":
                yield _instead(symbol, *_bracketed(editor.span(value)))
            yield _instead(symbol, "0")
        if symbol.uses:
            rivals = (other for other in reversed(earlier[-8:]) if symbol.uses[-1] in other.scope)
            if rival := next((other for other in rivals if _shape(other) == _shape(symbol)), None):
                edit = _instead(symbol, rival.name)
                # The copy of one of its uses keeps the other variable from being swept away.
                use = (range(rival.uses[0], rival.uses[0] + 1),)
                yield Edit(
                    symbol, [splice._replace(pieces=use) if splice.pieces else splice for splice in edit.splices]
                )
            earlier.append(symbol)


def work_item(editor: Editor) -> Iterator[Edit]:
    """Replace the variables that hold a work-item's id by zero."""
    for symbol in editor.named("variable"):
        value = symbol.nodes[-1].child_by_field_name("value")
        if value and symbol.uses and _ID_QUERY.search(editor.text_of(editor.span(value))):
            yield _instead(symbol, "0")


def _shape(symbol: Symbol) -> list[str]:
    return [node.type for node in declared(symbol.nodes[-1]) if node.type != "init_declarator"]


def _parameter_lists(editor: Editor, function: Symbol) -> list[list[range]]:
    """Those of its declarations, and then the arguments of its calls."""
    return [editor.items(at + 1) for at in (*function.names, *function.uses) if editor.token(at + 1) == "("]


def parameters(problem: Problem[Case]) -> None:
    """Delete unused parameters, with their arguments in calls and in the launch."""
    case, editor = problem.best, editor_of(problem)
    used = {at for symbol in editor.named("parameter") if symbol.uses for at in symbol.names}
    edits = []
    for function in editor.named("function"):
        lists = _parameter_lists(editor, function)
        for position in range(max(map(len, lists), default=0)):
            items = [items[position] for items in lists if position < len(items)]
            if not any(at in used for item in items[: len(function.names)] for at in item):
                edits.append(Edit((function.name, position), [Splice(with_comma(editor, item)) for item in items]))

    def apply(chosen: Sequence[Edit]) -> Case | None:
        if (text := editor.apply(chosen)) is None:
            return None
        edited, gone = with_text(case, text), [edit.subject for edit in chosen]
        for kernel in {launch.kernel for launch in case.launches}:
            edited = without_arguments(edited, kernel, [at for name, at in gone if name == kernel])  # type: ignore[misc,has-type]
        return edited

    problem.search(edits, apply)


def _statement_of(editor: Editor, at: int) -> Node | None:
    node = editor.root.descendant_for_byte_range(editor.starts[at], editor.starts[at] + 1)
    while node and node.parent and node.parent.type != "compound_statement":
        node = node.parent
    return node if node and node.parent else None


def inline(editor: Editor) -> Iterator[Edit]:
    """Inline a function that is called once: its statements go before the statement that calls it."""
    for function in editor.named("function"):
        definition = function.nodes[-1].parent
        body = definition.child_by_field_name("body") if definition else None
        call = function.uses[0] if len(function.uses) == 1 else -2
        if not body or call + 1 not in editor.closers or not (statement := _statement_of(editor, call)):
            continue
        *_, params, given = _parameter_lists(editor, function)
        code, whole = editor.span(body)[1:-1], range(call, editor.closers[call + 1] + 1)
        last = body.named_children[-1] if body.named_children else None
        result: tuple[Piece, ...] = ()
        if last and last.type == "return_statement":
            code, result = range(code.start, editor.span(last).start), _bracketed(editor.span(last)[1:-1])
        start: list[Piece] = []
        for param, value in zip(params, given, strict=False):
            if editor.text_of(param[-1:]) != editor.text_of(value):
                start += [param, "=", value, ";"]
        around = editor.span(statement)
        before, after = range(around.start, whole.start), range(whole.stop, around.stop)
        pieces = (*start, code, before, *(result or ("0",) * bool(before)), after)
        yield Edit(function, [Splice(around, pieces), *map(Splice, function.spans)])


def types(editor: Editor) -> Iterator[Edit]:
    """Delete qualifiers and attributes, write typedefs out, and replace types by `int`."""
    yield from map(replacing, editor.attributes)
    for symbol in editor.named("type"):
        node = symbol.nodes[-1]
        holder = node if node.type == "alias_declaration" else node.parent
        type = holder and holder.child_by_field_name("type")
        if type and symbol.uses and not node.type.endswith("_specifier"):
            yield _instead(symbol, editor.span(type))
    for at, token in enumerate(editor.tokens):
        if token in _ADORNMENTS and at not in editor.in_directives:
            yield replacing(range(at, at + 1), token[2:] if token.startswith("__") else "")
    for node in editor.nodes(
        *("primitive_type", "sized_type_specifier", "type_identifier", "struct_specifier", "union_specifier"),
        *("template_type", "qualified_identifier", "decltype", "placeholder_type_specifier"),
    ):
        span = editor.span(node)
        is_type = node.parent and node == node.parent.child_by_field_name("type")
        if is_type and not node.child_by_field_name("body") and editor.text_of(span) not in ("int", "void"):
            yield replacing(span, "int")


def results(editor: Editor) -> Iterator[Edit]:
    """Make a function return nothing."""
    returns = editor.nodes("return_statement")
    for function in editor.named("function"):
        splices = []
        for declarator, name in zip(function.nodes, function.names, strict=False):
            type = declarator.parent and declarator.parent.child_by_field_name("type")
            splices += [Splice(range(editor.span(type).start, name), ("void",))] if type else []
        inside = (editor.span(node) for node in returns if editor.span(node).start in function.spans[-1])
        yield Edit(function, [*splices, *(Splice(span, (";",)) for span in inside)])
