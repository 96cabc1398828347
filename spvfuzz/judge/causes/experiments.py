"""Causes that an experiment shows: an edit cures the case or the output, or gives the same wrong values."""

import re
from dataclasses import replace
from typing import Any

from spvfuzz.judge import operations, validity
from spvfuzz.judge.check import same_among
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.oracle import interpret
from spvfuzz.judge.routes import parse_route
from spvfuzz.judge.scene import Scene
from spvfuzz.reference.compare import differences
from spvfuzz.spirv import opencl_c
from spvfuzz.spirv.binary import encode
from spvfuzz.spirv.builder import section
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module
from spvfuzz.tools.driver import Driver

_LOOKS = 4  # or a flaky fault would seem cured
_LIKE_A_BUILT_IN = re.compile(rf"\b({'|'.join(opencl_c.FAMILIES)})\w*(?=\([^(){{}};]*\)\s*\{{)")
_EXTENDED_TYPE = re.compile(r"\b(__bf16|__fp16|_Float16|__float128|long double|(unsigned )?__int128)\b")
_LACKS = re.compile(r"(?i)\b(unsupported|undefined|unknown|cannot find)\b")
_AGGREGATES = ("OpTypeArray", "OpTypeStruct")
_AS_UNSIGNED = {
    **{f"OpS{name}": f"OpU{name}" for name in ("Convert", "Div", "Mod")},
    **{f"OpS{way}Than{also}": f"OpU{way}Than{also}" for way in ("Less", "Greater") for also in ("", "Equal")},
    "OpSRem": "OpUMod",
    "OpConvertSToF": "OpConvertUToF",
    "OpShiftRightArithmetic": "OpShiftRightLogical",
}


def _cures(scene: Scene, **changes: Any) -> bool:
    """A case that no longer gets as far, or whose values can no longer be checked, is not cured."""
    finding, case = scene.finding, replace(scene.finding.case, **changes)
    for _ in range(_LOOKS):
        result = scene.judge.check(case, [parse_route(str(case.route), case.flags)])
        ends = [each for each in result.routes if len(each.stages) == len(scene.stages)]
        hidden = ("unsupported", "not run", *["unchecked"] * (finding.kind is Kind.WRONG_RESULT))
        if same_among(finding, result.findings) or all(each.status in hidden for each in ends):
            return False
    return True


def _unnamed_function(scene: Scene) -> str | None:
    module = scene.finding.case.program
    if not isinstance(module, Module) or len(module.functions) < 2:
        return None
    named = {inst.args[0] for inst in module.all("OpName")} | {entry.args[1] for entry in module.all("OpEntryPoint")}
    unnamed = {id: function for id, function in module.functions.items() if id not in named}
    names = [Inst("OpName", NO_ID, NO_ID, (id, f"function{id}")) for id in unnamed]
    at = next(at for at, inst in enumerate(module.insts) if section(inst.op) > section("OpName"))
    cured = names and _cures(scene, program=module.with_insts((*module.insts[:at], *names, *module.insts[at:])))
    types = [part.type for function in unnamed.values() for part in (function.head, *function.params)]
    aggregate = any(module.defs[type].op in _AGGREGATES for type in types)  # such types are kept in a table by name
    return "a function without a name" + " that takes or gives an aggregate" * aggregate if cured else None


def _mistaken_name(scene: Scene) -> str | None:
    text = scene.finding.case.program
    if not isinstance(text, str) or not (named := _LIKE_A_BUILT_IN.search(text)):
        return None
    cured = _cures(scene, program=re.sub(rf"\b{named[0]}\b", f"own_{named[0]}", text))
    return "a function named like a built-in" if cured else None


def _extended_type(scene: Scene) -> str | None:
    """A front end that lacks a type's description for the target crashes wherever it first asks for that."""
    finding, text = scene.finding, scene.finding.case.program
    if finding.kind is not Kind.CRASH or len(scene.stages) > 1 or not isinstance(text, str):
        return None
    if finding.tool != scene.judge.toolbox.front_end.name or not (found := _EXTENDED_TYPE.search(text)):
        return None
    plain = text.replace(found[0], "long" if "int" in found[0] else "float")
    # An orderly refusal is a cure too, since the crash may have come before the diagnostic.
    lasts = any(scene.judge.reproduces(finding, replace(finding.case, program=plain)) for _ in range(_LOOKS))
    return None if lasts else f"the type {found[0].removeprefix('unsigned ')}"


def _chained_extraction(scene: Scene) -> str | None:
    module = scene.finding.case.program
    if not isinstance(module, Module) or scene.finding.culprit:
        return None

    def joined(inst: Inst) -> Inst:
        source = module.defs.get(inst.args[0]) if inst.op == "OpCompositeExtract" else None
        if source is None or source.op != inst.op or module.defs[source.type].op not in _AGGREGATES:
            return inst
        return inst._replace(args=(*joined(source).args, *inst.args[1:]))

    edited = module.with_insts(map(joined, module.insts))
    return "an extraction in two steps" if edited != module and _cures(scene, program=edited) else None


def _twin_types(scene: Scene) -> str | None:
    """Aggregates may be declared twice, and are two types then. Any instruction may be where the two meet."""
    module = scene.written_module if scene.finding.kind is Kind.INVALID_OUTPUT else None
    if module is None or scene.finding.culprit or scene.finding.tool != scene.stages[-1][0].name:
        return None
    first: dict[Inst, Id] = {}
    twins: dict[Id, Id] = {}
    for inst in module.preamble:
        if inst.op.startswith(("OpType", "OpConstant")) and inst.result:
            earlier = first.setdefault(inst.substitute(twins)._replace(result=NO_ID), inst.result)
            twins |= {inst.result: earlier} if earlier != inst.result else {}
    if not any(module.defs[id].op in _AGGREGATES for id in twins):
        return None
    for inst in module.insts:  # a cast from one twin to the other
        if inst.op == "OpBitcast" or (inst.op, *inst.args[:1]) == ("OpSpecConstantOp", "Bitcast"):
            source = module.defs.get(inst.args[-1], inst)
            if source.type != inst.type and twins.get(source.type, source.type) == twins.get(inst.type, inst.type):
                twins[inst.result] = twins.get(source.result, source.result)
    data = encode(module.with_insts(inst.substitute(twins) for inst in module.insts if inst.result not in twins))
    env = validity.output_environment(data, scene.walk.case, scene.walk.env, from_llvm=True)
    cured = validity.objection(scene.judge.toolbox, data, scene.walk.case, env, scene.judge.limits) == ""
    return "one type that is declared twice" if cured else None


def _optimised_switch(scene: Scene) -> str | None:
    """What a driver's optimiser makes of it is out of sight. With a barrier, that is the likelier suspect, and a
    driver that names what it lacks has told the cause itself."""
    case, module = scene.finding.case, scene.oracle.module
    if not isinstance(scene.stages[0][0], Driver) or not isinstance(case.program, str) or not module:
        return None
    names = operations.counted(module)
    if "OpSwitch" not in names or "OpControlBarrier" in names or _LACKS.search(scene.finding.symptom):
        return None
    cured = _cures(scene, build_options=(*case.build_options, "-cl-opt-disable"))
    return "a switch that is optimised" if cured else None


def _several_returns(scene: Scene) -> str | None:
    """Only for drivers: an optimiser's many faults over control flow go with any change to it."""
    module = scene.finding.case.program
    if not isinstance(scene.stages[0][0], Driver) or not isinstance(module, Module) or module.is_shader:
        return None
    insts, last = [*module.preamble], Id(module.bound)
    for function in module.functions.values():
        *code, end = function.insts()
        if sum(inst.op == "OpReturn" for inst in code) > 1:
            code = [Inst("OpBranch", args=(last,)) if inst.op == "OpReturn" else inst for inst in code]
            code, last = [*code, Inst("OpLabel", result=last), Inst("OpReturn")], Id(last + 1)
        insts += (*code, end)
    cured = last != module.bound and _cures(scene, program=module.with_insts(insts))
    return "a function with several returns" if cured else None


def _lost_sign(scene: Scene) -> str | None:
    """A pass gives just what its input would, if the signed operations on 8 and 16 bits were unsigned."""
    if scene.finding.kind is not Kind.WRONG_RESULT or not scene.finding.culprit or scene.oracle.status != "ok":
        return None
    given, written = scene.given_module, scene.written_module
    if given is None or written is None:
        return None

    def is_narrow(value: Id) -> bool:
        type = given.defs[given.defs[value].type]
        return bool((given.defs[type.args[0]] if type.op == "OpTypeVector" else type).args[0] < 32)

    def unsigned(inst: Inst) -> Inst:
        if inst.op == "OpSpecConstantOp":
            inner = unsigned(inst._replace(op=f"Op{inst.args[0]}", args=inst.args[1:]))
            return inst._replace(args=(inner.op.removeprefix("Op"), *inner.args))
        return inst._replace(op=_AS_UNSIGNED[inst.op]) if inst.op in _AS_UNSIGNED and is_narrow(inst.args[0]) else inst

    supposed = given.with_insts(map(unsigned, given.insts))
    if supposed == given:
        return None
    for launch, options in zip(scene.walk.case.launches, scene.oracle.options, strict=True):
        one, other = (interpret(module, launch, options) for module in (supposed, written))
        if (one.status, other.status) != ("ok", "ok") or differences(one.buffers, other.buffers, launch, refine=True):
            return None
    return "narrow integers that lose their sign"


EXPERIMENTS = (
    _unnamed_function,
    _mistaken_name,
    _extended_type,
    _chained_extraction,
    _twin_types,
    _optimised_switch,
    _several_returns,
    _lost_sign,
)
