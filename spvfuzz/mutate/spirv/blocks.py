"""Preserving mutators of control flow, and of code that has no effect."""

import re

from spvfuzz.edit.editor import Patch
from spvfuzz.edit.inline import merges, structural_dominators
from spvfuzz.mutate.spirv import opaque
from spvfuzz.mutate.spirv.bench import Bench, Use, with_operand
from spvfuzz.spirv.flow import dominators, successors
from spvfuzz.spirv.module import Id, Inst

# What is undefined for some operands even if nothing uses its result.
_PARTIAL = re.compile(r"Div|Rem|Mod|ConvertFTo|Dynamic|BitField|ExtInst")
_HINTS = {
    "OpSelectionMerge": (1, ("None", "Flatten", "DontFlatten")),
    "OpLoopMerge": (2, ("None", "Unroll", "DontUnroll")),
    "OpFunction": (0, ("None", "Inline", "DontInline")),
}


def _junk(bench: Bench, at: int, runs: bool) -> dict[Id, list[Id]]:
    """Write copies of earlier instructions with other operands, and return the values at hand after them.

    Code that never runs may also store, call and divide by zero.
    """
    dice, earlier = bench.dice, bench.before(at)
    values = bench.values(earlier)
    models = [
        inst
        for inst in earlier
        if (bench.is_pure(inst) and bench.number(inst.type) and not (runs and _PARTIAL.search(inst.op)))
        or (not runs and inst.op in ("OpStore", "OpLoad", "OpFunctionCall"))
    ]
    for inst in dice.sample(models, dice.between(1, 8)):
        for place in bench.free_places(inst):
            if (type := bench.number_of(inst.args[place])) and dice.chance(0.6):
                others = values[bench.type(type)][-6:]
                inst = with_operand(
                    inst, place, dice.pick(others) if others and dice.chance(0.8) else bench.sample(type)
                )
        if inst.result:
            values[inst.type].append(bench.emit(inst.op, inst.type, *inst.args))
        else:
            bench.effect(inst.op, *inst.args)
    for inst in earlier if not runs else ():
        if inst.op == "OpVariable" and (type := bench.number(bench.defs[inst.type].args[1])) and dice.chance(0.4):
            bench.effect("OpStore", inst.result, bench.sample(type))
    return values


def dead_code(bench: Bench) -> Patch | None:
    """Compute values that nothing uses, or that go to a variable which nothing reads."""
    for at in bench.shuffled(bench.points)[:8]:
        _junk(bench, at, runs=True)
        if bench.written:
            if bench.dice.chance(0.5):
                bench.effect("OpStore", bench.variable(bench.written[-1].type), bench.written[-1].result)
            return bench.patch(at)
    return None


def _may_return(bench: Bench, at: int) -> bool:
    """Nothing may leave a continue construct but by the loop's back edge (specification, 2.11)."""
    function = bench.function_at(at)
    chain = structural_dominators(function, bench.homes[at][1])
    return not any(merge.op == "OpLoopMerge" and merge.args[1] in chain for merge in merges(function).values())


def _fork(bench: Bench, at: int, onward: Id, dead: Id) -> None:
    if bench.dice.chance(0.25):
        taken, other = bench.dice.sample(range(8), 2)
        branch = Inst("OpSwitch", args=(opaque.hidden(bench, opaque.UINT, taken), onward, other, dead))
    else:
        truth = bench.dice.chance(0.5)
        targets = (onward, dead) if truth else (dead, onward)
        branch = Inst("OpBranchConditional", args=(opaque.condition(bench, truth), *targets))
    if bench.is_structured(at):
        bench.effect("OpSelectionMerge", onward, "None")
    bench.written.append(branch)


def _leave(bench: Bench, at: int) -> None:
    result = bench.function_at(at).head.type
    if type := bench.number(result):
        bench.effect("OpReturnValue", bench.sample(type))
    else:
        is_void = bench.defs[result].op == "OpTypeVoid"
        bench.effect("OpReturn" if is_void and bench.dice.chance(0.7) else "OpUnreachable")


def dead_block(bench: Bench) -> Patch | None:
    """Add a block behind a condition that never holds. It stores, calls or returns, and may offer a phi a value."""
    for at in bench.shuffled(filter(bench.can_split, bench.points)):
        dead, onward, inst = bench.fresh(), bench.fresh(), bench.insts[at]
        _fork(bench, at, onward, dead)
        bench.label(dead)
        values = _junk(bench, at, runs=False)
        leaves = bench.dice.chance(0.25) and _may_return(bench, at)
        if leaves:
            _leave(bench, at)
        else:
            bench.effect("OpBranch", onward)
        bench.label(onward)
        for place in bench.free_places(inst) if not leaves else ():
            if type := bench.number_of(value := inst.args[place]):
                other = (values[bench.type(type)] or [bench.sample(type)])[-1]
                phi = bench.emit("OpPhi", bench.type(type), value, bench.homes[at][1], other, dead)
                return bench.replacing(Use(at, place), phi)
        return bench.patch(at)
    return None


def split_block(bench: Bench) -> Patch | None:
    """Cut a block in two."""
    for at in bench.shuffled(filter(bench.can_split, bench.points)):
        onward = bench.fresh()
        bench.effect("OpBranch", onward)
        bench.label(onward)
        return bench.patch(at)
    return None


def one_trip_loop(bench: Bench) -> Patch | None:
    """Make part of a block the body of a loop whose back edge is never taken."""
    for at in bench.shuffled(filter(bench.can_split, bench.points)):
        if not (run := bench.run_from(at, bench.dice.between(1, 24))):
            continue
        header, body, latch, onward = (bench.fresh() for _ in range(4))
        bench.effect("OpBranch", header)
        bench.label(header)
        if bench.is_structured(at):
            bench.effect("OpLoopMerge", onward, latch, "None")
        bench.effect("OpBranch", body)
        bench.label(body)
        bench.written += [bench.insts[other] for other in run]
        bench.effect("OpBranch", latch)
        bench.label(latch)
        bench.effect("OpBranchConditional", opaque.condition(bench, False), header, onward)
        bench.label(onward)
        return bench.patch(at, dict.fromkeys(run, ()))
    return None


def reorder_blocks(bench: Bench) -> Patch | None:
    """Write a function's blocks in another order in which each still follows its dominators (specification, 2.4)."""
    for function in bench.dice.ranked(bench.running, lambda function: function.head.result):
        blocks, parent = {block.label: block for block in function.blocks}, dominators(successors(function))
        children: dict[Id, list[Id]] = {}
        for label in list(parent)[1:]:
            children.setdefault(parent[label], []).append(label)
        order, ready = [], [function.blocks[0].label]
        while ready:
            order.append(ready.pop(bench.dice.below(len(ready))))
            ready += children.get(order[-1], ())
        order += [label for label in blocks if label not in parent]
        if order != list(blocks):
            first, *rest = bench.span(function)
            reordered = function._replace(blocks=[blocks[label] for label in order])
            return Patch({first: list(reordered.insts()), **dict.fromkeys(rest, ())})
    return None


def hint(bench: Bench) -> Patch | None:
    """Ask for a loop to be unrolled, a selection flattened or a function inlined, or for the opposite."""
    kernels = {entry.args[1] for entry in bench.module.all("OpEntryPoint")}
    code = (at for function in bench.running for at in bench.span(function))
    for at in bench.shuffled(
        at for at in code if bench.insts[at].op in _HINTS and bench.insts[at].result not in kernels
    ):
        inst = bench.insts[at]
        place, hints = _HINTS[inst.op]
        if inst.args[place] in hints:
            other = bench.dice.pick([name for name in hints if name != inst.args[place]])
            return Patch({at: [with_operand(inst, place, other)]})
    return None
