"""Passes that use what the reference saw when it ran the text, by the place that clang gave each instruction."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate

import numpy as np
from tree_sitter import Node

from spvfuzz.cases import values as numbers
from spvfuzz.cases.case import Case
from spvfuzz.errors import SpvfuzzError
from spvfuzz.judge.oracle import Oracle, interpret
from spvfuzz.reduce.c.editor import Edit, Editor, editor_of, keeping, replacing, try_edits
from spvfuzz.reduce.c.statements import STATEMENTS, by_levels, deletion, number_for
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import is_wrong_result, resized
from spvfuzz.reduce.spirv.guided import MOST_LANES, steady
from spvfuzz.reduce.text import with_text
from spvfuzz.spirv.module import Inst


@dataclass
class _Seen:
    """By token."""

    compiled: list[int] = field(default_factory=list)  # sorted, as is `ran`
    ran: list[int] = field(default_factory=list)
    literals: dict[int, str | None] = field(default_factory=dict)  # of a value that was the same every time

    def never_ran(self, span: range) -> bool:
        def any_of(tokens: list[int]) -> bool:
            return bisect_left(tokens, span.start) < bisect_left(tokens, span.stop)

        return any_of(self.compiled) and not any_of(self.ran)


def _literal(type: Inst, bits: tuple[int, ...] | None) -> str | None:
    """IR does not say whether an integer is signed. The candidate is judged afresh, so a guess will do."""
    if bits is None or type.op not in ("OpTypeBool", "OpTypeInt", "OpTypeFloat"):
        return None
    width = type.args[0] if type.args else 8
    kind = "f" if type.op == "OpTypeFloat" else "i"
    if width not in (8, 16, 32, 64):
        return None
    number = np.array(bits[0], f"u{width // 8}").view(f"{kind}{width // 8}")[()]
    text = str(number) + {("f", 32): "f", ("i", 64): "L"}.get((kind, width), "")
    return None if not np.isfinite(number) else f"({text})" if text[0] == "-" else text


def _watch(editor: Editor, oracle: Oracle) -> _Seen:
    module, launches = oracle.module, oracle.case.launches
    if oracle.status != "ok" or not module or len(launches) != 1 or math.prod(launches[0].global_size) > MOST_LANES:
        return _Seen()
    trace = interpret(module, launches[0], replace(oracle.options[0], trace=True)).trace
    if not trace:
        return _Seen()
    lines = [0, 0, *accumulate(len(line) + 1 for line in editor.text.split("\n"))]
    own = {inst.result for inst in module.all("OpString") if inst.args[0].rpartition("/")[2].startswith("input.")}
    compiled, ran, last = set(), set(), dict[int, Inst]()
    for function in module.functions.values():
        at = None
        for block in function.blocks:
            for inst in block.insts:
                if inst.op == "OpLine":
                    file, line, column = inst.args
                    is_here = file in own and 0 < line < len(lines) and column
                    at = bisect_left(editor.starts, lines[line] + column - 1) if is_here else None
                elif at is not None and inst.op != "OpBranch":  # one that leaves a block has the place of its brace
                    compiled.add(at)
                    ran |= {at} if block.label in trace.entered else set()
                    last |= {at: inst} if inst.type else {}
    literals = {at: _literal(module.defs[inst.type], steady(trace, inst.result)) for at, inst in last.items()}
    return _Seen(sorted(compiled), sorted(ran), literals)


def _watcher(problem: Problem[Case]) -> Callable[[Editor], _Seen]:
    """What was seen of the best case, which the editor is of. Nothing, where the reference cannot run it."""

    @lru_cache(maxsize=1)
    def seen(editor: Editor) -> _Seen:
        consult = problem.effort.consult
        try:
            return _watch(editor, consult(problem.best)) if consult and problem.best.launches else _Seen()
        except SpvfuzzError:
            return _Seen()

    return seen


def taken(problem: Problem[Case]) -> None:
    """Delete the statements that never ran, and the conditions that were never true."""
    editor = editor_of(problem)
    seen, edits, done = _watcher(problem)(editor), list[Edit | None](), 0
    for node in editor.nodes(*STATEMENTS) if seen.ran else ():
        span, then = editor.span(node), node.child_by_field_name("consequence")
        if span.start < done:
            continue
        if seen.never_ran(span) and (edit := deletion(editor, node)):
            edits.append(edit)
            done = span.stop
        elif then and seen.never_ran(editor.span(then)):
            otherwise = node.child_by_field_name("alternative")
            edits.append(keeping(span, editor.span(otherwise)[1:]) if otherwise else deletion(editor, node))
    try_edits(problem, filter(None, edits))


def values(problem: Problem[Case]) -> None:
    """Replace expressions by the value that they always had, the outer ones first."""
    watch = _watcher(problem)

    def edit(editor: Editor, node: Node) -> Edit | None:
        place = editor.span(node.child_by_field_name("operator") or node).start
        literal = watch(editor).literals.get(place)
        return number_for(editor, node, literal) if literal else None

    if is_wrong_result(problem):  # other faults do as well with zeros, which need no run
        by_levels(problem, ("binary_expression", "call_expression", "subscript_expression"), edit)


def focus(problem: Problem[Case]) -> None:
    """Keep one work-item, with the ids that it had: one that is likely to have written the first wrong element."""
    case, editor = problem.best, editor_of(problem)
    if not is_wrong_result(problem) or not problem.evidence.differences or len(case.launches) != 1:
        return
    launch, wrong = case.launches[0], problem.evidence.differences[0][1]
    whole, group, arg = launch.global_size, launch.local_size, launch.args.get(wrong.arg)
    if not group or not arg or (total := math.prod(whole)) == 1:
        return
    elements = max(len(arg.data) // numbers.dtype(arg.type).itemsize, wrong.element + 1)
    calls = [editor.span(node) for node in editor.nodes("call_expression")]

    def as_item(item: int) -> Case | None:
        answers: dict[tuple[str, str], str] = {}
        for axis, (size, local) in enumerate(zip(whole, (*group, 1, 1), strict=False)):
            place = item // math.prod(whole[:axis]) % size
            known = {"global_id": place + (launch.offset or (0, 0, 0))[axis], "local_id": place % local}
            known |= {"group_id": place // local, "global_size": size, "local_size": local, "num_groups": size // local}
            answers |= {(f"get_{name}", str(axis)): str(number) for name, number in known.items()}
        asked = {span: (editor.token(span.start), editor.token(span.start + 2).rstrip("uU")) for span in calls}
        text = editor.apply([replacing(span, answers[query]) for span, query in asked.items() if query in answers])
        return resized(with_text(case, text), (1,), (1,)) if text else None

    problem.choose(list(dict.fromkeys([wrong.element % total, wrong.element * total // elements])), as_item)
