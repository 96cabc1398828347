"""Passes over functions as wholes: inlining, parameters and entry points."""

from collections.abc import Iterator
from dataclasses import replace

from spvfuzz.cases.case import Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.edit.inline import inlined
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import each_launch, renumbered, without_arguments
from spvfuzz.reduce.spirv.editor import in_turn
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module


def _calls(editor: Editor, function: Id) -> list[int]:
    users = editor.users.get(function, ())
    return [at for at in users if editor.insts[at].op == "OpFunctionCall" and editor.insts[at].args[0] == function]


def _inlined(editor: Editor, id: Id) -> Case | None:
    calls = _calls(editor, id)
    patch = inlined(editor, calls[0]) if len(calls) == 1 == len(editor.users[id]) else None
    return editor.apply([patch, editor.delete(*editor.span(editor.module.functions[id]))]) if patch else None


def inline(problem: Problem[Case]) -> None:
    """Inline the functions that are called once."""
    editor = Editor(problem.best)
    in_turn(problem, [id for id in editor.module.functions if len(_calls(editor, id)) == 1], _inlined)


def _dropping(editor: Editor, id: Id, gone: set[Id]) -> Patch | None:
    """Delete these parameters of a function. One that is still used becomes zero."""
    function = editor.module.functions[id]
    kept = [number for number, param in enumerate(function.params) if param.result not in gone]
    signature = editor.shared("OpTypeFunction", NO_ID, function.head.type, *(function.params[n].type for n in kept))
    change: dict[int, list[Inst]] = {editor.position[param]: [] for param in gone}
    change[editor.position[id]] = [function.head._replace(args=(function.head.args[0], signature))]
    for at in _calls(editor, id):
        given = editor.insts[at].args[1:]
        change[at] = [editor.insts[at]._replace(args=(id, *(given[n] for n in kept if n < len(given))))]
    rename = {
        param: editor.constant(editor.defs[param].type, [0]) or NO_ID for param in gone if editor.users.get(param)
    }
    return Patch(change, rename) if all(rename.values()) else None


def _drop_parameters(problem: Problem[Case], used: bool) -> None:
    editor = Editor(problem.best)
    owners = {
        param.result: id
        for id, function in editor.module.functions.items()
        for param in function.params
        if bool(editor.users.get(param.result)) == used and function.blocks
    }

    def apply(chosen: list[Id]) -> Case | None:
        gone = {id: {param for param in chosen if owners[param] == id} for id in map(owners.__getitem__, chosen)}
        patches = [_dropping(editor, id, params) for id, params in gone.items()]
        case = editor.apply([patch for patch in patches if patch]) if all(patches) else None
        for name, entry in editor.module.entry_points.items():
            if case and entry.args[1] in gone and not editor.module.is_shader:
                params = editor.module.functions[entry.args[1]].params
                case = without_arguments(case, name, {n for n, param in enumerate(params) if param.result in chosen})
        return case

    problem.search(list(owners), lambda chosen: apply(list(chosen)), singly=used)


def parameters(problem: Problem[Case]) -> None:
    """Delete unused parameters and bindings, with their arguments in calls and in the launch."""
    _drop_parameters(problem, used=False)
    if problem.best.launches:
        problem.attempt(_tidy_launch(problem.best))


def used_parameters(problem: Problem[Case]) -> None:
    """Replace parameters by zero."""
    _drop_parameters(problem, used=True)


def _tidy_launch(case: Case) -> Case:
    """Without the specialization values and bindings that the module lacks. The bindings left count from 0."""
    module = case.program
    assert isinstance(module, Module)
    stated = [inst.args[1:] for inst in module.all("OpDecorate")]
    case = each_launch(
        case, lambda old: replace(old, spec={n: v for n, v in old.spec.items() if ("SpecId", n) in stated})
    )
    if not module.is_shader:
        return case
    place = {old: new for new, old in enumerate(sorted({args[1] for args in stated if args[0] == "Binding"}))}
    module = module.with_insts(
        inst._replace(args=(*inst.args[:2], place[inst.args[2]]))
        if inst.op == "OpDecorate" and inst.args[1] == "Binding"
        else inst
        for inst in module.insts
    )
    return replace(each_launch(case, lambda launch: renumbered(launch, place)), program=module)


def entry_points(editor: Editor) -> Iterator[Patch]:
    """Delete entry points that are not launched, or let one enter the function that it calls."""
    launched = {launch.kernel for launch in editor.case.launches}
    for at, entry in enumerate(editor.module.preamble):
        if entry.op != "OpEntryPoint":
            continue
        if entry.args[2] not in launched:
            yield editor.delete(at)
        wrapper = editor.module.functions.get(entry.args[1])
        calls = [inst for inst in wrapper.insts() if inst.op == "OpFunctionCall"] if wrapper else []
        if len(calls) == 1 and wrapper and calls[0].args[1:] == tuple(param.result for param in wrapper.params):
            inner = {entry.args[1]: calls[0].args[0]}
            yield Patch(
                {
                    other: () if inst.args[1:2] == ("LinkageAttributes",) else [inst.substitute(inner)]
                    for other, inst in enumerate(editor.module.preamble)
                    if (inst.op.startswith(("OpEntryPoint", "OpExecutionMode")) and entry.args[1] in inst.uses())
                    or inst.args[:2] == (calls[0].args[0], "LinkageAttributes")
                }
            )
