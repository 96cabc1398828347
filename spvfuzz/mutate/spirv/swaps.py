"""Changing mutators: another opcode, type, operand or constant in place of one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from spvfuzz.edit.editor import Patch
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.types import Num
from spvfuzz.mutate.spirv import opaque
from spvfuzz.mutate.spirv.bench import Bench, opcode, with_operand
from spvfuzz.spirv.grammar import Entry, extended, grammar
from spvfuzz.spirv.module import Id, Inst

Signature = tuple[Num, ...]  # the result's type, then the operands'

# The grammar has no types, but it names atomic and group opcodes after what they work on.
_COLLECTIVE = re.compile(
    r"Op(?:Atomic|Group(?:NonUniform)?)(F|Logical)?(?:[ISU]|Bitwise)?(?:Add|Sub|Mul|Min|Max|And|Or|Xor)"
)
_CONVERSIONS = (("OpSConvert", "OpUConvert"), ("OpConvertSToF", "OpConvertUToF"), ("OpConvertFToS", "OpConvertFToU"))
_PROMISE = re.compile(r"Iteration|Dependency")
_SCANS = ("Reduce", "InclusiveScan", "ExclusiveScan")
_ROUNDED = ("OpFAdd", "OpFSub", "OpFMul")


@cache
def _by_signature(is_shader: bool) -> dict[Signature, dict[str, bool]]:
    """The instructions that the table of operations has for each signature, and whether each is exact."""

    def as_declared(type: Num) -> Num:
        if type.kind == "b":
            return Num("b", 1, type.count)
        return type.as_kind("u") if type.is_int and not is_shader else type

    found: dict[Signature, dict[str, bool]] = defaultdict(dict)
    for row in OPERATIONS.values():
        if row.form == "plain" and row.signatures and "kv"[is_shader] in row.dialects and not row.effect:
            for result, operands in row.signatures():
                numbers = [type for type in (result, *operands) if isinstance(type, Num)]
                if len(numbers) == 1 + len(operands) > 1:
                    found[tuple(map(as_declared, numbers))][row.opcode_for(numbers[1].kind)] = row.exact
    return dict(found)


def _name_and_operands(inst: Inst) -> tuple[str, tuple[Id, ...]]:
    return (inst.args[1], inst.args[2:]) if inst.op == "OpExtInst" else (inst.op, inst.args)


def _signature(bench: Bench, inst: Inst) -> Signature:
    """Empty unless the instruction computes a number from numbers."""
    operands = _name_and_operands(inst)[1] if bench.is_pure(inst) else ()
    types = [bench.number(inst.type), *(bench.number_of(id) if type(id) is Id else None for id in operands)]
    return tuple(filter(None, types)) if operands and all(types) else ()


def _allowed(bench: Bench, name: str) -> bool:
    language = (
        grammar() if name.startswith("Op") else extended("GLSL.std.450" if bench.module.is_shader else "OpenCL.std")
    )
    assert language is not None
    return bench.can_use(language.opcodes.named(name))


@cache
def _relatives(entry: Entry) -> list[str]:
    """The atomic or group opcodes that take the same operands."""

    def kin(other: Entry) -> object:
        match = _COLLECTIVE.fullmatch(other.name)
        return match and (match[1], other.family, other.operands, other.capabilities, other.version)

    return [other.name for other in grammar().opcodes.by_number.values() if kin(entry) and kin(other) == kin(entry)]


def _alternatives(bench: Bench, inst: Inst) -> Iterator[Inst | str]:
    """Whole instructions, or the names of those that could take the same operands."""
    name = _name_and_operands(inst)[0]
    if inst.op.startswith(("OpAtomic", "OpGroup")) and (relatives := _relatives(opcode(inst))):
        yield from (inst._replace(op=other) for other in relatives if other != name)
        if inst.args[1] in _SCANS:
            yield from (with_operand(inst, 1, scan) for scan in _SCANS if scan != inst.args[1])
    elif signature := _signature(bench, inst):
        for pair in (pair for pair in _CONVERSIONS if name in pair and signature[0].kind != "s"):
            yield pair[name == pair[0]]
        rows = _by_signature(bench.module.is_shader).get(signature, {})
        for other, exact in rows.items():  # a result that is not exact could not go where an exact one did
            if other not in (name, "OpCopyObject") and (exact or not rows.get(name, True)):
                yield other


def _drop_promises(bench: Bench, old: Inst, new: Inst) -> dict[int, Sequence[Inst]]:
    if bench.module.is_shader and new.op in _ROUNDED:
        bench.decorate("OpDecorate", new.result, "NoContraction")
    return bench.undecorated(old.result)


def without_loop_promises(bench: Bench) -> Patch:
    """A loop control may promise a trip count, or independent iterations, and the reference checks neither."""
    loops = ((at, inst) for at, inst in bench.code() if inst.op == "OpLoopMerge")
    return Patch(
        {at: [inst._replace(args=(*inst.args[:2], "None"))] for at, inst in loops if _PROMISE.search(inst.args[2])}
    )


def _in_use(bench: Bench) -> list[int]:
    return bench.shuffled(at for at in bench.points if bench.insts[at].result and bench.is_data(at))


def swap_opcode(bench: Bench) -> Patch | None:
    """Use another core or extended instruction that takes the same types, as far as version and capabilities allow."""
    for at in _in_use(bench):
        old = bench.insts[at]
        others = [other for other in _alternatives(bench, old) if isinstance(other, Inst) or _allowed(bench, other)]
        if others:
            if isinstance(new := bench.dice.pick(others), str):
                op, *first = bench.spelled(new)
                new = old._replace(op=op, args=(*first, *_name_and_operands(old)[1]))
            return bench.patch(at, {**_drop_promises(bench, old, new), at: [new]})
    return None


def swap_type(bench: Bench) -> Patch | None:
    """Do an operation at another width: convert its operands, and its result back."""
    known = _by_signature(bench.module.is_shader)
    for at in _in_use(bench):
        old = bench.insts[at]
        (name, operands), signature = _name_and_operands(old), _signature(bench, old)
        for bits in bench.dice.sample((8, 16, 32, 64), 4) if signature else ():
            other = tuple(type if type.kind == "b" else Num(type.kind, bits, type.count) for type in signature)
            if other != signature and name in known.get(other, ()) and all(map(bench.can_have, other)):
                op, *first = bench.spelled(name)
                converted = [opaque.convert(bench, id, type) for id, type in zip(operands, other[1:], strict=True)]
                result = bench.emit(op, bench.type(other[0]), *first, *converted)
                dropped = _drop_promises(bench, old, bench.defs[result])
                copy = old._replace(op="OpCopyObject", args=(opaque.convert(bench, result, signature[0]),))
                return bench.patch(at, {**dropped, at: [copy]})
    return None


def _reordered(bench: Bench, inst: Inst) -> Inst | None:
    """With two operands of one type exchanged, the two ways of a branch, or another component."""
    if inst.op == "OpBranchConditional":
        return inst._replace(args=(inst.args[0], inst.args[2], inst.args[1]))
    if inst.op in ("OpCompositeExtract", "OpVectorShuffle") and (vector := bench.number_of(inst.args[0])):
        place = bench.dice.between(len(inst.uses()), len(inst.args) - 1)
        return with_operand(inst, place, bench.dice.below(vector.count))
    places = [place for place in bench.free_places(inst) if bench.number_of(inst.args[place])]
    if len(places) < 2:
        return None
    one, other = bench.dice.sample(places, 2)
    if bench.defs[inst.args[one]].type != bench.defs[inst.args[other]].type:
        return None
    return with_operand(with_operand(inst, one, inst.args[other]), other, inst.args[one])


def swap_operand(bench: Bench) -> Patch | None:
    """Use another value of the same type, exchange two operands or the ways of a branch, or take another component."""
    for use in bench.data_uses()[:32]:
        inst, value = bench.insts[use.at], bench.operand(use)
        if bench.dice.chance(0.4) and (new := _reordered(bench, inst)) and new != inst:
            return Patch({use.at: [new]})
        if others := [id for id in bench.values(bench.before(use.at))[bench.defs[value].type] if id != value]:
            return bench.replacing(use, bench.dice.pick(others[-12:]))
    return None


def swap_constant(bench: Bench) -> Patch | None:
    """Put a boundary value in place of an operand, or a neighbour in place of a constant."""
    uses = bench.data_uses()
    constants = [use for use in uses if bench.defs[bench.operand(use)].op.startswith("OpConstant")]
    for use in constants if constants and bench.dice.chance(0.6) else uses:
        old, type = bench.defs[bench.operand(use)], bench.number_of(bench.operand(use))
        assert type is not None
        if old.op == "OpConstant" and type.is_int and bench.dice.chance(0.5):
            new = bench.literal(type, old.args[0] + bench.dice.pick((1, -1)))
        else:
            new = bench.sample(type)
        if new != old.result:
            return bench.replacing(use, new)
    return None
