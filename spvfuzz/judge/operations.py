"""Names for what a module does, by which faults with the same symptom are told apart."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from spvfuzz.spirv.module import Id, Inst, Module

# Instructions that any kernel needs to reach its buffers, or that say nothing of what it computes.
_PLUMBING = re.compile(
    r"Op(Label|Function(Parameter|End)?|Return|Branch|Load|Store|Variable|\w*AccessChain|CopyObject|Line|NoLine|Nop"
    r"|SelectionMerge|LoopMerge|Lifetime\w+|NoUndef)"
)
_STRUCTURE = re.compile(
    r"Op(Phi|BranchConditional|Switch|Unreachable|FunctionCall|ReturnValue|Composite\w+|Vector\w+Dynamic|VectorShuffle"
    r"|Copy\w+|\w+Barrier|Atomic\w+|Undef)|initialiser"
)
# Nearly every kernel has these, for its indexes and its guards.
_COMMON = frozenset(
    ("OpUConvert", "OpSConvert", "OpBitcast", "OpIAdd", "OpSelect", "OpIEqual", "OpINotEqual", "OpFill")
)
_EVERYDAY = re.compile(
    r"Op(\w*(Equal|Than|Convert\w*)|Logical\w+|Bitwise\w+|Shift\w+|Not|[IFSU](Add|Sub|Mul|Div|Rem|Mod|Negate))"
)
_EVERYWHERE = re.compile(r"Op(Bitcast|BranchConditional)\(scalar\)|OpUnreachable\(\)|initialiser\(\w+\)")
_ALIKE = re.compile(r"^[su]_|^(sin|cos|tan)(?=(pi)?$)")  # the last three share their reduction of the argument
_SHAPES = {"OpTypeVector": "vector", "OpTypeStruct": "aggregate", "OpTypeArray": "aggregate", "OpTypeMatrix": "matrix"}
_INITIALISER, _SHORTER = "initialiser", "shorter vectors"


def _name(module: Module, inst: Inst) -> str:
    if inst.op.startswith("OpSatConvert") or "SaturatedConversion" in module.decorations.get(inst.result, ()):
        return "saturation of floats" if inst.op.startswith("OpConvertF") else "saturation of integers"
    if inst.op == "OpVariable" and len(inst.args) > 1:
        return _INITIALISER
    if inst.op == "OpSpecConstantOp":
        return f"Op{inst.args[0]}"
    return str(inst.args[1]) if inst.op == "OpExtInst" else inst.op


def _shapes(module: Module, inst: Inst) -> str:
    def shape(value: Id) -> str:
        type = module.defs.get(module.defs[value].type) if value in module.defs else None
        if type and type.op == "OpTypePointer" and inst.op.startswith("OpComposite"):  # which few composites hold
            return "pointer"
        return "" if type is None else _SHAPES.get(type.op, "scalar")

    shapes = set(map(shape, inst.uses())) - {""}
    if inst.op == "OpCompositeConstruct" and shape(inst.result) == "vector" and "vector" in shapes:
        return _SHORTER
    return ", ".join(sorted(shapes))


def _poison_checks(module: Module) -> set[Id]:
    """What the reader of LLVM IR added to say when a result is poison. No tool ever saw it."""
    uses = Counter(id for inst in module.insts for id in inst.uses())
    marks = [inst for inst in module.insts if inst.op == "OpPoisonIf"]
    checks, released = {inst.result for inst in marks}, [inst.args[0] for inst in marks]
    for id in released:  # grows as it is read
        uses[id] -= 1
        if not uses[id] and id in module.defs:
            checks.add(id)
            released += module.defs[id].uses()
    return checks


def work(module: Module) -> Iterator[tuple[str, str]]:
    """Each operation that is no plumbing, with the shapes of its operands."""
    checks = _poison_checks(module)
    for at, inst in enumerate(module.insts):
        name = _name(module, inst)
        if inst.op == "OpExtInst" and inst.args[0] in module.remarks:
            continue
        if inst.op == "OpSpecConstantOp":
            yield name, "constant"
        elif inst.op == "OpDecorationGroup":
            yield name, ""
        elif name == _INITIALISER:
            value = module.defs.get(inst.args[1])
            yield name, inst.args[0] + (f", {value.op}" if value and value.op.startswith("OpSpec") else "")
        elif at >= len(module.preamble) and not _PLUMBING.fullmatch(inst.op) and inst.result not in checks:
            shapes = _shapes(module, inst)
            if (name, shapes) != ("OpCompositeExtract", "vector"):  # how a work-item learns its id
                yield name, shapes


def counted(module: Module) -> Counter[str]:
    return Counter(name for name, _ in work(module))


def without_idle_casts(module: Module) -> Module:
    """Those that the reader adds to IR, which tells neither pointers nor signs apart."""

    def in_ir(type: Id) -> object:
        inst = module.defs[type]
        if inst.op == "OpTypeVector":
            return in_ir(inst.args[0]), inst.args[1]
        return (inst.op, inst.args[0]) if inst.op in ("OpTypeInt", "OpTypePointer") else type

    def is_idle(inst: Inst) -> bool:
        return inst.op == "OpBitcast" and in_ir(inst.type) == in_ir(module.defs[inst.args[0]].type)

    return module.with_insts(inst._replace(op="OpCopyObject") if is_idle(inst) else inst for inst in module.insts)


def vocabulary(module: Module) -> frozenset[str]:
    """Every name that the other functions here could give for this module."""
    return frozenset(_name(module, inst) for inst in module.insts).union(*module.decorations.values())


def is_structure(name: str) -> bool:
    """Whether it moves control or values about, as opposed to computing."""
    return bool(_STRUCTURE.fullmatch(name))


def telling(names: Iterable[str]) -> set[str]:
    """Those whose presence in a case says something about it."""
    return {name for name in names if name not in _COMMON and not is_structure(name)}


def built_ins(names: Iterable[str]) -> set[str]:
    """The extended instructions among them, with those that one routine serves taken as one."""
    called = (name for name in names if not name.startswith("Op") and name != _INITIALISER)
    return {_ALIKE.sub("", name).replace("distance", "length") for name in called}


def rare(names: Iterable[str]) -> set[str]:
    """Those that a reduced case would not keep merely to make a condition or to use a result."""
    return {name for name in telling(names) if not _EVERYDAY.fullmatch(name)}


def is_everywhere(construct: str) -> bool:
    """Whether it is a plain cast, branch or initialiser, which a case may keep for any fault."""
    return bool(_EVERYWHERE.fullmatch(construct))


def is_odd(construct: str) -> bool:
    """Whether it is a common operation with operands that it seldom has."""
    return construct.endswith(f"({_SHORTER})")


def _numbered(module: Module) -> tuple[list[tuple[Inst, int, int]], dict[Id, int]]:
    """Value numbers, which do not depend on ids or on the order of blocks: without decorations, and with them."""
    numbers: dict[Id, int] = {}
    rows, parameter = [], 0
    for inst in module.insts:
        parameter = parameter + 1 if inst.op == "OpFunctionParameter" else 0
        # Labels, and the operands of a phi, may be defined later, so they have no number to give.
        args = () if inst.op == "OpPhi" else inst.args
        operands = [numbers.get(arg, 0) if type(arg) is Id else arg for arg in args]
        bare = hash((inst.op, numbers.get(inst.type), parameter, *operands))
        decorations = module.decorations.get(inst.result, {})
        whole = hash((bare, *sorted((name, str(values)) for name, values in decorations.items())))
        if inst.result and inst.op not in ("OpLabel", "OpFunction"):
            numbers[inst.result] = whole
        rows.append((inst, bare, whole))
    return rows, numbers


def first_changed(before: Module, after: Module) -> set[str]:
    """The operations and decorations that `after` has lost or altered, though it has all that they depend on."""
    (old, numbers), (new, _) = _numbered(before), _numbered(after)
    kept = {whole for _, _, whole in new}
    undecorated = {bare: after.decorations.get(inst.result, {}) for inst, bare, _ in new}
    found = set()
    for at, (inst, bare, whole) in enumerate(old):
        if whole in kept or any(numbers[id] not in kept for id in (inst.type, *inst.uses()) if id in numbers):
            continue
        if bare in undecorated:
            own = before.decorations.get(inst.result, {})
            found |= {name for name, values in own.items() if undecorated[bare].get(name) != values}
        elif not _PLUMBING.fullmatch(name := _name(before, inst)) and (at >= len(before.preamble) or name != inst.op):
            found.add(name)
    return found
