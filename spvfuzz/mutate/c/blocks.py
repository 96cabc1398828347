"""Preserving mutators of statements, and of code that has no effect."""

from tree_sitter import Node

from spvfuzz.kernel.types import INT, c_name
from spvfuzz.mutate.c import opaque
from spvfuzz.mutate.c.page import Change, Page, ancestors, enclosing, field

_LOOPS = {"for_statement", "while_statement", "do_statement"}
_TOTAL = ("{} ^ {}", "{} & ~{}", "min({}, {})", "hadd({}, {})", "rotate({}, {})", "add_sat({}, {})", "mul_hi({}, {})")
_TOTAL_ON_FLOATS = ("{} + {}", "{} * {}", "fmin({}, {})", "copysign({}, {})")


def _is_whole(page: Page, node: Node) -> bool:
    """Whether it is a statement that declares nothing and that no jump enters, so that it can be moved or copied."""
    cases = (enclosing(case, "switch_statement") for case in page.within(node, "case_statement"))
    entered = page.within(node, "labeled_statement") or any(
        not one or one.start_byte < node.start_byte for one in cases
    )
    return node.type.endswith("_statement") and page.is_plain(node) and not entered and not page.follows_directive(node)


def _run_from(page: Page, first: Node, most: int) -> list[Node]:
    run: list[Node] = []
    node: Node | None = first
    while node and len(run) < most and _is_whole(page, node):
        run.append(node)
        node = node.next_named_sibling
    return run


def _in_place_of(page: Page, run: list[Node], lines: list[str]) -> str:
    start, end = page.instead(run[0], "").start, page.instead(run[-1], "").end
    return page.apply(Change(start, end, page.indent(run[0]).join(lines)))


def _junk(page: Page, statement: Node) -> list[str]:
    """Declarations of new variables, computed from those at hand by operations that are always defined."""
    known, lines = page.variables(statement) or {"(int)get_global_id(0)": INT}, []
    for _ in range(page.dice.between(1, 4)):
        names = [page.dice.pick(list(known)[-8:]) for _ in range(2)]
        name, type = page.fresh("dead"), known[names[0]]
        operands = (opaque.convert(one, known[one], type) for one in names)
        value = page.dice.pick(_TOTAL if type.is_int else _TOTAL_ON_FLOATS).format(*operands)
        lines.append(f"{c_name(type)} {name} = {value};")
        known[name] = type
    return lines


def dead_code(page: Page) -> str | None:
    """Compute values that nothing uses."""
    for statement in page.statements():
        return page.apply(page.before(statement, *_junk(page, statement)))
    return None


def _ways_out(page: Page, statement: Node) -> list[str]:
    around = {node.type for node in list(ancestors(statement))[1:]}
    function = enclosing(statement, "function_definition")
    is_void = (
        function
        and page.specifiers(function).count("void")
        and field(function, "declarator").type == "function_declarator"
    )
    leaves = {"return;": is_void, "continue;": around & _LOOPS, "break;": around & {*_LOOPS, "switch_statement"}}
    return [word for word, allowed in leaves.items() if allowed]


def dead_block(page: Page) -> str | None:
    """Add a block behind a condition that never holds. It repeats statements, and may return, break or continue."""
    for statement in page.statements():
        assert statement.parent is not None
        near = [node for node in statement.parent.named_children if node.start_byte <= statement.start_byte]
        models = [node for node in near if _is_whole(page, node) and len(page.span(node)) < 300]
        lines = [page.of(node) for node in page.dice.sample(models, page.dice.between(1, 3))] or _junk(page, statement)
        lines += page.dice.sample(_ways_out(page, statement), page.dice.below(2))
        head = f"{page.dice.pick(('if', 'if', 'if', 'while'))} ({opaque.condition(page, False)}) {{"
        return page.apply(page.before(statement, head, *(f"  {line}" for line in lines), "}"))
    return None


def split_block(page: Page) -> str | None:
    """Put statements in a branch that is always taken, a switch with one live case, or a loop that runs once."""
    for statement in page.statements():
        if run := _run_from(page, statement, page.dice.between(1, 4)):
            frames = [(f"if ({opaque.condition(page, True)}) {{", "}")]
            if not any(page.within(node, "break_statement", "continue_statement") for node in run):
                frames.append(("do {", f"}} while ({opaque.condition(page, False)});"))
                frames.append((f"switch ({opaque.hidden(page, INT, 0)}) {{ case 1: break; default:", "}"))
            opening, closing = page.dice.pick(frames)
            return _in_place_of(page, run, [opening, *(f"  {page.of(node)}" for node in run), closing])
    return None


def _inverted(page: Page, choice: Node, alternative: Node) -> str:
    test, first = page.of(field(choice, "condition")), page.of(field(choice, "consequence"))
    return page.apply(page.instead(choice, f"if (!{test}) {{ {page.of(alternative)} }} else {{ {first} }}"))


def reorder_blocks(page: Page) -> str | None:
    """Exchange the arms of an `if`, or write statements in another order and join them by `goto`."""
    for statement in page.statements():
        if (clause := statement.child_by_field_name("alternative")) and _is_whole(page, statement):
            return _inverted(page, statement, clause.named_children[0])
        if len(run := _run_from(page, statement, page.dice.between(2, 5))) > 1:
            labels = [page.fresh("step") for _ in range(len(run) + 1)]
            first, *others = range(len(run))
            order = page.dice.sample(others, len(others))
            order.insert(page.dice.between(1, len(order)), first)
            lines = [f"{labels[n]}: {page.of(run[n])} goto {labels[n + 1]};" for n in order]
            return _in_place_of(page, run, [f"goto {labels[0]};", *lines, f"{labels[-1]}:;"])
    return None
