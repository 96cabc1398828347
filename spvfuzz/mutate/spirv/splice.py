"""The changing mutator that grafts a computation of another module into this one."""

from spvfuzz.edit.editor import Patch
from spvfuzz.kernel.types import Num
from spvfuzz.mutate.spirv import opaque
from spvfuzz.mutate.spirv.bench import Bench, opcode
from spvfuzz.spirv.module import Id, Inst, Module

_LONGEST = 40
_CARRIED = ("NoContraction", "SaturatedConversion", "FPRoundingMode")  # these say what an instruction computes


def _fits(bench: Bench, donor: Bench, inst: Inst) -> bool:
    """Whether the instruction only computes, and with nothing that the host lacks."""
    if not donor.is_pure(inst) or not bench.can_use(opcode(inst)):
        return False
    types = [donor.number(inst.type), *(donor.number_of(inst.args[place]) for place in donor.free_places(inst))]
    counts = {type.count for type in types if type}
    too_new = inst.op == "OpSelect" and len(counts) > 1 and bench.module.version < (1, 4)
    return all(type and bench.can_have(type) for type in types) and not too_new


def _slice(bench: Bench, donor: Bench, root: Inst) -> list[Inst]:
    """The instructions that a result is computed by, in their order."""
    found, pending = {root.result: root}, [root]
    for inst in pending:  # grows as it is read
        for operand in map(donor.definition, inst.uses()):
            if len(found) < _LONGEST and operand.result not in found and _fits(bench, donor, operand):
                found[operand.result] = operand
                pending.append(operand)
    return sorted(found.values(), key=lambda inst: donor.position[inst.result])


def _bits(donor: Bench, id: Id) -> list[int]:
    """The components of a plain constant; none for anything else."""
    inst = donor.defs[id]
    if inst.op == "OpConstantComposite":
        parts = [_bits(donor, part) for part in inst.args]
        return [part[0] for part in parts] if all(parts) else []
    known = {"OpConstant": list(inst.args), "OpConstantTrue": [1], "OpConstantFalse": [0], "OpConstantNull": [0]}
    return known.get(inst.op, [])


def _stand_in(bench: Bench, values: dict[Id, list[Id]], type: Num) -> Id:
    """A value of the host for what the donor loaded or was given."""
    near = values.get(bench.type(type)) or [id for ids in values.values() for id in ids[-3:]]
    return opaque.convert(bench, bench.dice.pick(near[-12:]), type) if near else bench.sample(type)


def splice(bench: Bench) -> Patch | None:
    """Compute an operand by instructions taken from another case, which are fed with this case's values."""
    other = bench.donor() if bench.donor else None
    if other is None or not isinstance(other.program, Module) or other.program.is_shader != bench.module.is_shader:
        return None
    donor = Bench(other, bench.dice)
    roots = (donor.insts[at] for at in donor.shuffled(filter(donor.is_data, donor.points)))
    slices = [_slice(bench, donor, root) for root in [root for root in roots if _fits(bench, donor, root)][:4]]
    for use in bench.data_uses() if slices else ():
        values, new = bench.values(bench.before(use.at)), dict[Id, Id]()
        for inst in max(slices, key=len):
            for id in dict.fromkeys(inst.args[place] for place in donor.free_places(inst)):
                if id not in new and (type := donor.number_of(id)):
                    bits = _bits(donor, id)
                    new[id] = bench.literal(type, *bits) if bits else _stand_in(bench, values, type)
            op, *first = bench.spelled(inst.args[1] if inst.op == "OpExtInst" else inst.op)
            type = donor.number(inst.type)
            assert type is not None
            result = new[inst.result] = bench.emit(
                op, bench.type(type), *first, *inst.substitute(new).args[len(first) :]
            )
            for name, parameters in donor.module.decorations.get(inst.result, {}).items():
                if name in _CARRIED:
                    bench.decorate("OpDecorate", result, name, *parameters)
        wanted = bench.number_of(bench.operand(use))
        assert wanted is not None
        return bench.replacing(use, opaque.convert(bench, result, wanted))
    return None
