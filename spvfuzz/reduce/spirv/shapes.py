"""Passes that change types: struct members, array lengths, vector sizes and integer widths."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Case
from spvfuzz.edit.editor import Editor, Patch
from spvfuzz.edit.liveness import CHAINS
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.setting import each_launch
from spvfuzz.reduce.spirv.editor import in_turn
from spvfuzz.spirv.module import NO_ID, Id, Inst

_BUILT = ("OpConstantComposite", "OpSpecConstantComposite", "OpCompositeConstruct")
_CONVERSIONS = ("OpUConvert", "OpSConvert", "OpFConvert", "OpBitcast")


def _number(editor: Editor, operand: int) -> int | None:
    if type(operand) is not Id:
        return operand
    inst = editor.definition(operand)
    return inst.args[0] if inst.op == "OpConstant" else 0 if inst.op == "OpConstantNull" else None


def _steps(editor: Editor, inst: Inst) -> Iterator[tuple[int, Id]]:
    """For each index of an access chain, extraction or insertion: its place, and the type that it indexes."""
    if inst.op in CHAINS:
        pointer = editor.definition(editor.definition(inst.args[0]).type)
        current, start = pointer.args[1] if pointer.op == "OpTypePointer" else NO_ID, 1 + ("Ptr" in inst.op)
    elif inst.op in ("OpCompositeExtract", "OpCompositeInsert"):
        start = 1 + (inst.op == "OpCompositeInsert")
        current = editor.definition(inst.args[start - 1]).type
    else:
        return
    for place in range(start, len(inst.args)):
        kind = editor.definition(current)
        member = _number(editor, inst.args[place]) if kind.op == "OpTypeStruct" else 0
        if member is None or member >= len(kind.args):
            return
        yield place, current
        current = kind.args[member]


def _indices(editor: Editor) -> dict[Id, set[int | None]]:
    """The indices that each composite type is reached by. None stands for a computed one."""
    found: dict[Id, set[int | None]] = {}
    for inst in editor.insts:
        for place, type in _steps(editor, inst):
            found.setdefault(type, set()).add(_number(editor, inst.args[place]))
    return found


def _with_members(editor: Editor, gone: set[tuple[Id, int]]) -> Case | None:
    def moved(struct: Id, member: int) -> int:
        return member - sum((struct, earlier) in gone for earlier in range(member))

    change = {}
    structs = {struct for struct, _ in gone}
    for at, inst in enumerate(editor.insts):
        args = list(inst.args)
        struct = inst.type if inst.op in _BUILT else inst.result
        if struct in structs:
            args = [part for member, part in enumerate(args) if (struct, member) not in gone]
        elif inst.op.startswith("OpMember") and args[0] in structs:
            args = [] if (args[0], args[1]) in gone else [args[0], moved(args[0], args[1]), *args[2:]]
        for place, struct in _steps(editor, inst):
            if struct in structs:
                member = moved(struct, _number(editor, args[place]) or 0)
                args[place] = editor.constant(editor.defs[args[place]].type, [member]) if inst.op in CHAINS else member
        if tuple(args) != inst.args:
            change[at] = [inst._replace(args=tuple(args))] if args or inst.result else []
    return editor.apply([Patch(change)])


def members(problem: Problem[Case]) -> None:
    """Delete the members of structs that nothing indexes."""
    editor = Editor(problem.best)
    indices = _indices(editor)
    spare = [
        (struct.result, member)
        for struct in editor.module.all("OpTypeStruct")
        for member in range(len(struct.args))
        if member not in indices.get(struct.result, {0})
    ]
    problem.search(spare, lambda chosen: _with_members(editor, set(chosen)))


def _shortened(editor: Editor, array: Id) -> Case | None:
    inst = editor.definition(array)
    if inst.op != "OpTypeArray" or _number(editor, inst.args[1]) in (None, 1):
        return None
    length = Inst("OpConstant", editor.defs[inst.args[1]].type, editor.fresh(), (1,))
    change = {editor.position[array]: [length, inst._replace(args=(inst.args[0], length.result))]}
    for at, other in enumerate(editor.insts):
        args = list(other.args[:1] if other.type == array and other.op in _BUILT else other.args)
        for place, type in _steps(editor, other):
            if type == array and _number(editor, args[place]):
                args[place] = editor.constant(editor.defs[args[place]].type, [0]) if other.op in CHAINS else 0
        if tuple(args) != other.args:
            change[at] = [other._replace(args=tuple(args))]
    return editor.apply([Patch(change)])


def lengths(problem: Problem[Case]) -> None:
    """Cut arrays to one element."""
    in_turn(problem, [inst.result for inst in Editor(problem.best).module.all("OpTypeArray")], _shortened)


def _retyped(editor: Editor, patch: Patch, convert: Callable[[Arg], Arg]) -> Case | None:
    """Apply a patch that changes types, then share the types that have become equal, which SPIR-V insists on."""
    case = editor.apply([patch])
    while case:
        editor, first = Editor(case), dict[Inst, Id]()
        equal = [
            editor.substitute(inst, earlier)
            for inst in editor.module.preamble
            if inst.op.startswith(("OpType", "OpConstant")) and inst.result and inst.op != "OpTypeStruct"
            if (earlier := first.setdefault(inst._replace(result=NO_ID), inst.result)) != inst.result
        ]
        equal += [
            editor.substitute(inst, inst.args[0])
            for _, inst in editor.code()
            if inst.op in _CONVERSIONS and editor.definition(inst.args[0]).type == inst.type
        ]
        if not equal:
            return each_launch(case, lambda old: replace(old, args={n: convert(arg) for n, arg in old.args.items()}))
        case = editor.apply(equal)
    return None


def _component(editor: Editor, inst: Inst, component: int) -> Id | None:
    """The operand from which a vector that is put together gets this component."""
    if inst.op == "OpVectorShuffle":
        return inst.args[inst.args[2 + component] >= _count(editor, inst.args[0])]
    if inst.op == "OpCompositeInsert":
        return inst.args[inst.args[2] != component]
    return [id for id in inst.args for _ in range(_count(editor, id))][component]


def _count(editor: Editor, value: Id) -> int:
    kind = editor.definition(editor.definition(value).type)
    return kind.args[1] if kind.op == "OpTypeVector" else 1


def _scalarised(editor: Editor, count: int, component: int) -> Case | None:
    scalars = {inst.result: inst.args[0] for inst in editor.module.all("OpTypeVector") if inst.args[1] == count}
    change: dict[int, list[Inst]] = {editor.position[id]: [] for id in scalars}
    rename = dict(scalars)
    for at, inst in enumerate(editor.insts):
        args = list(inst.args)
        if inst.type in scalars and inst.op in (*_BUILT, "OpVectorShuffle", "OpCompositeInsert"):
            try:
                part = _component(editor, inst, component)
            except IndexError:  # an invalid module
                return None
            change[at], rename[inst.result] = [], part or NO_ID
            continue
        for place, type in _steps(editor, inst):
            args = args[:place] if type in scalars else args
        whole = inst.op in ("OpVectorExtractDynamic", "OpAny", "OpAll") and _count(editor, args[0]) == count
        if whole or (inst.op == "OpCompositeExtract" and len(args) == 1):
            change[at], rename[inst.result] = [], args[0]
        elif len(args) != len(inst.args):
            change[at] = [inst._replace(args=tuple(args))]

    def convert(arg: Arg) -> Arg:
        if values.components(arg.type) != count or len(arg.data) % values.size(arg.type):
            return arg
        return replace(
            arg, type=values.scalar(arg.type), data=values.unpack(arg.type, arg.data)[component::count].tobytes()
        )

    return _retyped(editor, Patch(change, rename), convert)


def vectors(problem: Problem[Case]) -> None:
    """Replace all vectors of one size by one of their components."""
    for count in sorted({inst.args[1] for inst in Editor(problem.best).module.all("OpTypeVector")}, reverse=True):
        editor = Editor(problem.best)
        wrong = [difference.element % count for _, difference in getattr(problem.evidence, "differences", ())]
        components = [(count, component) for component in dict.fromkeys(wrong[:2] or range(min(count, 4)))]
        problem.choose(components, lambda edit, editor=editor: _scalarised(editor, *edit))  # type: ignore[misc]


def _widened(editor: Editor, id: Id) -> Case | None:
    kind = editor.definition(id)
    if kind.op not in ("OpTypeInt", "OpTypeFloat") or kind.args[0] not in (8, 16, 64):
        return None
    letter, size = "f" if kind.op == "OpTypeFloat" else "u", kind.args[0] // 8

    def to_32_bits(numbers: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return numbers.astype(f"{numbers.dtype.kind}4")

    change = {editor.position[id]: [kind._replace(args=(32, *kind.args[1:]))]}
    for at, inst in enumerate(editor.module.preamble):
        if inst.type == id and inst.op in ("OpConstant", "OpSpecConstant") and inst.args[0] < 1 << 8 * size:
            number = to_32_bits(np.array(inst.args, f"u{size}").view(f"{letter}{size}"))
            change[at] = [inst._replace(args=(int(number.view("u4")[0]),))]
    for at, inst in editor.code():
        if inst.op == "OpSwitch" and editor.definition(inst.args[0]).type == id:
            change[at] = [inst._replace(args=tuple(arg if type(arg) is Id else arg % (1 << 32) for arg in inst.args))]

    def convert(arg: Arg) -> Arg:
        old = values.dtype(arg.type)
        if (old.kind == "f") != (letter == "f") or old.itemsize != size or len(arg.data) % values.size(arg.type):
            return arg
        numbers = to_32_bits(np.frombuffer(arg.data, old))
        return replace(arg, type=values.type_name(numbers.dtype, values.components(arg.type)), data=numbers.tobytes())

    return _retyped(editor, Patch(change), convert)


def widths(problem: Problem[Case]) -> None:
    """Make integers and floats 32 bits wide."""
    module = Editor(problem.best).module
    odd = [inst.result for op in ("OpTypeInt", "OpTypeFloat") for inst in module.all(op) if inst.args[0] != 32]
    in_turn(problem, odd, _widened)
