"""Passes over comments, includes, conditionals and macros."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from spvfuzz.cases.case import Case
from spvfuzz.cases.limits import MAX_FILE_BYTES, read_bytes
from spvfuzz.edit.tokens import LOCAL_INCLUDE
from spvfuzz.errors import InputError
from spvfuzz.reduce.c.editor import Edit, Editor, Piece, Splice, editor_of, replacing, try_edits
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.text import with_text

_DEEPEST_INCLUDE = 50


def comments(problem: Problem[Case]) -> None:
    """Delete comments. A script may read its launch or its flags from one, so each can stay."""
    case, editor = problem.best, editor_of(problem)

    def apply(chosen: Sequence[tuple[int, int]]) -> Case:
        edges = [0, *(edge for span in sorted(chosen) for edge in span), len(editor.text)]
        return with_text(case, " ".join(editor.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)))

    problem.search(editor.comments, apply)


def _with_headers(text: str, folders: list[Path], seen: set[Path], depth: int = 0) -> str:
    """Each header is written out once, as if it had a guard."""

    def header(line: str, name: str) -> str:
        path = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if path is None or depth > _DEEPEST_INCLUDE:
            return line
        if path.resolve() in seen:
            return ""
        seen.add(path.resolve())
        held = read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return _with_headers(held, [path.parent, *folders], seen, depth + 1)

    return LOCAL_INCLUDE.sub(lambda match: header(match[0], match[1]), text)


def includes(problem: Problem[Case]) -> None:
    """Delete includes, or else write the headers out, so that the result stands alone."""
    try_edits(problem, map(replacing, editor_of(problem).directive("include")))
    case = problem.best
    folders = [Path(option[2:]) for option in case.build_options if option.startswith("-I")]
    try:
        whole = Editor(_with_headers(str(case.program), folders, set()), editor_of(problem).cpp)
    except (InputError, OSError):  # a header that cannot be read stays an include
        return
    if whole.text != case.program:
        own = {symbol.name for symbol in editor_of(problem).symbols}
        spare = [
            Edit(symbol, list(map(Splice, symbol.spans)))
            for symbol in whole.symbols
            if not symbol.uses and symbol.name not in own
        ]
        problem.choose([whole.apply(spare), whole.text], lambda text: with_text(case, text) if text else None)


def _groups(editor: Editor) -> Iterator[list[range]]:
    """The directives of each conditional, from its `#if` to its `#endif`."""
    opened: list[list[range]] = []
    for span in editor.directives:
        word = editor.token(span.start + 1) if len(span) > 1 else ""
        if word.startswith("if"):
            opened.append([span])
        elif opened and word.startswith(("el", "endif")):
            opened[-1].append(span)
            if word == "endif":
                yield opened.pop()


def conditionals(problem: Problem[Case]) -> None:
    """Keep one branch of a conditional, or none."""
    for choice in (None, -2, 0, 1):
        edits = []
        for group in sorted(_groups(editor_of(problem)), key=lambda group: group[0].start):
            whole = range(group[0].start, group[-1].stop)
            if choice is None:
                edits.append(replacing(whole))
            elif choice < len(group) - 2:
                sides = (range(whole.start, group[choice].stop), range(group[choice + 1].start, whole.stop))
                edits.append(Edit(whole, [Splice(side) for side in sides]))
        try_edits(problem, edits)


def directives(editor: Editor) -> Iterator[Edit]:
    """Delete pragmas and the like."""
    for span in editor.directives:
        if not editor.token(span.start + 1).startswith(("if", "el", "endif", "define")):
            yield replacing(span)


def _takes_arguments(editor: Editor, definition: range) -> bool:
    after = definition.start + 3
    return editor.token(after) == "(" and editor.starts[after] == editor.offsets(definition[2:3])[1]


def _arguments(editor: Editor, opener: int) -> list[range]:
    """Unlike a function's, a macro's last argument may be empty."""
    if editor.token(opener) != "(" or not (end := editor.closers.get(opener)):
        return []
    return editor.items(opener) + [range(end, end)] * (editor.token(end - 1) in ",(")


def _expansion(editor: Editor, definition: range, use: int) -> Splice | None:
    name = definition.start + 2
    if not _takes_arguments(editor, definition):
        return Splice(range(use, use + 1), tuple(range(at, at + 1) for at in definition[3:]))
    if name + 1 not in editor.closers or editor.token(use + 1) != "(" or use + 1 not in editor.closers:
        return None
    params = [editor.token(item.start) for item in editor.items(name + 1)]
    given = dict(zip(params, _arguments(editor, use + 1), strict=False))
    pieces: list[Piece] = []
    for at in range(editor.closers[name + 1] + 1, definition.stop):
        piece = given.get(editor.tokens[at], range(at, at + 1))
        if editor.tokens[at - 1] == "##" and pieces:
            pieces[-1] = editor.text_of(pieces[-1]) + editor.text_of(piece)
        elif editor.tokens[at] != "##":
            pieces.append(piece)
    return Splice(range(use, editor.closers[use + 1] + 1), tuple(pieces))


def macros(editor: Editor) -> Iterator[Edit]:
    """Expand a macro wherever it is used."""
    for macro in editor.named("macro"):
        for definition in macro.spans if macro.uses else ():
            expansions = [_expansion(editor, definition, use) for use in macro.uses]
            yield Edit(macro, [*filter(None, expansions), *map(Splice, macro.spans)])


def macro_parameters(editor: Editor) -> Iterator[Edit]:
    """Delete a parameter that a macro does not use, with its arguments."""
    for macro in editor.named("macro"):
        if len(macro.spans) > 1 or not _takes_arguments(editor, definition := macro.spans[0]):
            continue
        params, *calls = (_arguments(editor, at + 1) for at in (definition.start + 2, *macro.uses))
        if not params or any(len(param) != 1 or not editor.tokens[param.start].isidentifier() for param in params):
            continue  # it has none, or takes any number
        body = editor.tokens[params[-1].stop + 1 : definition.stop]
        unused = [editor.tokens[param.start] not in body for param in params]
        stays = unused.index(False) if False in unused else 0  # those before it take the comma that follows them
        for position in (position for position, idle in enumerate(unused) if idle and position != stays):
            items = [items[position] for items in (params, *calls) if len(items) == len(params)]
            spans = [range(item.start - (position > stays), item.stop + (position < stays)) for item in items]
            yield Edit((macro, position), list(map(Splice, spans)))
