"""Preserving mutators that move code out of a function, or into one."""

from spvfuzz.edit.editor import Patch
from spvfuzz.edit.inline import inlined
from spvfuzz.mutate.spirv.bench import Bench
from spvfuzz.spirv.module import NO_ID, Id, Inst

_MOST_PARAMETERS = 24
_TRIES = 40


def inline(bench: Bench) -> Patch | None:
    """Put a copy of a function in place of a call to it."""
    calls = bench.shuffled(at for at in bench.points if bench.insts[at].op == "OpFunctionCall")
    return next(filter(None, (inlined(bench, at) for at in calls)), None)


def _can_pass(bench: Bench, value: Id) -> bool:
    """Without physical addresses, only a pointer to a whole variable may be an argument (specification, 2.16.1)."""
    inst = bench.defs[value]
    if bench.is_storable(inst.type):
        return True
    type = bench.defs[inst.type]
    return (
        inst.op in ("OpVariable", "OpFunctionParameter") and type.op == "OpTypePointer" and type.args[0] == "Function"
    )


def _outlined(bench: Bench, run: range, inputs: list[Id], outputs: list[Id]) -> Patch:
    """The first output is returned, and the others are stored through pointers."""
    types = {id: bench.defs[id].type for id in (*inputs, *outputs)}
    result = types[outputs[0]] if outputs else bench.shared("OpTypeVoid", NO_ID)
    variables = [bench.variable(types[id]) for id in outputs[1:]]
    given = [*(types[id] for id in inputs), *(bench.private_pointer(types[id]) for id in outputs[1:])]
    params = [Inst("OpFunctionParameter", type, bench.fresh()) for type in given]
    inside = {id: param.result for id, param in zip(inputs, params, strict=False)}
    signature = bench.shared("OpTypeFunction", NO_ID, result, *given)
    head = Inst("OpFunction", result, bench.fresh(), (bench.dice.pick(("None", "None", "DontInline")), signature))
    function = [
        head,
        *params,
        Inst("OpLabel", NO_ID, bench.fresh()),
        *(bench.insts[at].substitute(inside) for at in run),
        *(Inst("OpStore", args=(to.result, id)) for id, to in zip(outputs[1:], params[len(inputs) :], strict=True)),
        Inst("OpReturnValue" if outputs else "OpReturn", args=tuple(outputs[:1])),
        Inst("OpFunctionEnd"),
    ]
    values = [bench.emit("OpFunctionCall", result, head.result, *inputs, *variables)]
    values += [bench.emit("OpLoad", types[id], variable) for id, variable in zip(outputs[1:], variables, strict=True)]
    outside = dict(zip(outputs, values, strict=False))
    users = {at: [bench.insts[at].substitute(outside)] for id in outputs for at in bench.users[id]}
    last = len(bench.insts) - 1
    return bench.patch(run[0], {**users, **dict.fromkeys(run, ()), last: [bench.insts[last], *function]})


def outline(bench: Bench) -> Patch | None:
    """Move a run of instructions into a new function."""
    for at in bench.shuffled(bench.points)[:_TRIES]:
        run = bench.run_from(at, bench.dice.between(1, 16))
        own = dict.fromkeys(bench.insts[other].result for other in run)
        used = dict.fromkeys(id for other in run for id in bench.insts[other].uses() if id not in own)
        inputs = [id for id in used if bench.homes[bench.position[id]][0] == bench.homes[at][0]]
        outputs = [id for id in own if any(user not in run for user in bench.users.get(id, ()))]
        if (
            run
            and len(inputs) + len(outputs) <= _MOST_PARAMETERS
            and all(_can_pass(bench, id) for id in inputs)
            and all(bench.is_storable(bench.defs[id].type) for id in outputs)
        ):
            return _outlined(bench, run, inputs, outputs)
    return None
