"""The passes for modules, with the real validator as part of every test."""

from dataclasses import replace

import pytest
from support import buffer, kernel, launch

from spvfuzz.cases.case import Case, Language
from spvfuzz.edit.editor import mentioned
from spvfuzz.generate.cases import generate
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.recipe import load_recipe
from spvfuzz.reduce.setting import unexpecting
from spvfuzz.reduce.weights import weigh
from spvfuzz.spirv.module import Id, Inst

LAUNCH = launch(1, buffer("uint", [0]), buffer("uint", [6]), buffer("uint", [7]))
DIAMOND = """%c = OpULessThan %bool %a %b  OpBranchConditional %c %yes %no
    %yes = OpLabel  %x = OpIMul %t %a %b  OpBranch %end
    %no = OpLabel  %y = OpISub %t %a %b  OpBranch %end
    %end = OpLabel  %r = OpPhi %t %x %yes %y %no"""


def case_of(body, **parts):
    return Case(Language.SPIRV, kernel(body, **parts), (LAUNCH,))


def ops(case):
    return [inst.op for inst in case.program.insts]


def stored(judge, case):
    return judge.consult(case).outcomes[0].buffers[0].data.tobytes()


@pytest.fixture
def holding(judge):
    """A test for defined modules that hold all these opcodes."""
    return lambda *wanted: lambda case: set(wanted) <= set(ops(case)) and judge.consult(case).status == "ok"


@pytest.mark.parametrize(
    ("name", "body", "declarations", "kept", "gone"),
    [
        ("taken", DIAMOND, "", "OpIMul", "OpISub OpULessThan"),
        ("detours", DIAMOND, "", "OpISub", "OpIMul"),
        ("values", "%x = OpIMul %t %a %b  %r = OpNot %t %x", "", "OpNot", "OpIMul"),
        ("zeros", "%x = OpIMul %t %a %b  %r = OpUDiv %t %a %x", "", "OpUDiv", "OpIMul"),
        ("operands", "%x = OpIMul %t %a %b  %r = OpNot %t %x", "", "OpIMul", "OpNot"),
        ("forward", "OpStore %var %a  %x = OpLoad %t %var  %r = OpCopyObject %t %x", "", "OpStore", "OpCopyObject"),
        ("echoes", "%x = OpNot %t %a  %r = OpNot %t %x", "", "OpLoad", "OpNot"),
        ("unused", "%x = OpIMul %t %a %b  %y = OpISub %t %a %b  %r = OpNot %t %a", "", "OpIMul", "OpISub"),
        ("sinks", "%r = OpIMul %t %a %b", "", "OpIMul", "OpStore"),
        (
            "blocks",
            "OpBranch %next  %next = OpLabel  OpBranch %last  %last = OpLabel  %r = OpPhi %t %a %next",
            "",
            "OpStore",
            "OpBranch OpPhi",
        ),
        (
            "inline",
            "%r = OpFunctionCall %t %f %a",
            """%ft = OpTypeFunction %t %t  %f = OpFunction %t None %ft  %v = OpFunctionParameter %t
            %start = OpLabel  %n = OpNot %t %v  OpReturnValue %n  OpFunctionEnd""",
            "OpNot",
            "OpFunctionCall",
        ),
        (
            "vectors",
            "%v = OpCompositeConstruct %pair %a %b  %w = OpIMul %pair %v %v  %r = OpCompositeExtract %t %w 1",
            "%pair = OpTypeVector %t 2",
            "OpIMul",
            "OpCompositeConstruct",
        ),
        (
            "widths",
            "%x = OpUConvert %byte %a  %y = OpNot %byte %x  %r = OpUConvert %t %y",
            "%byte = OpTypeInt 8 0",
            "OpNot",
            "OpUConvert",
        ),
    ],
)
def test_pass(one_pass, holding, name, body, declarations, kept, gone):
    result = one_pass("spirv", name, case_of(body, declarations=declarations), holding(*kept.split()))
    assert set(gone.split()).isdisjoint(ops(result))


def test_what_only_describes_a_module_goes(one_pass, holding):
    start = case_of("%r = OpIMul %t %a %b", decorations="OpDecorate %as Restrict")
    at = ops(start).index("OpDecorate")
    (restrict,) = (inst for inst in start.program.insts if "Restrict" in inst.args)
    name = Inst("OpName", args=(start.program.insts[at].args[0], "a"))
    insts = (Inst("OpCapability", args=("Float16",)), *start.program.insts[:at], name, *start.program.insts[at:])
    case = replace(start, program=start.program.with_insts(insts))
    for step, gone in (("debug", name), ("decorations", restrict), ("capabilities", insts[0])):
        assert gone in case.program.insts
        case = one_pass("spirv", step, case, holding("OpIMul"))
        assert gone not in case.program.insts


def test_the_setting_shrinks(one_pass):
    inputs = launch(64, buffer("uint", range(64)), buffer("uint", range(64)), buffer("uint", range(64)))
    flags = {"spirv-opt": ("--ccp", "--ssa-rewrite", "--merge-blocks")}
    case = replace(case_of("%r = OpNot %t %a"), launches=(LAUNCH, inputs), route="spirv-val,spirv-opt", flags=flags)

    def test(case):
        return "--ssa-rewrite" in case.flags["spirv-opt"] and case.launches[-1].args[1].data[8:12] == b"\2\0\0\0"

    for step in ("launches", "grid", "route", "flags", "buffers", "data"):
        case = one_pass("spirv", step, case, test)
    (left,) = case.launches
    assert (case.route, case.flags, left.global_size) == ("spirv-opt", {"spirv-opt": ("--ssa-rewrite",)}, (1,))
    assert left.args == {0: buffer("uint", [0]), 1: buffer("uint", [0, 0, 2, 0]), 2: buffer("uint", [0])}


def test_members_and_lengths_shrink_with_their_indices(one_pass, holding, judge):
    start = case_of(
        """%row = OpCompositeConstruct %array %a %a %a  %s = OpCompositeConstruct %struct %b %b %row
        %r = OpCompositeExtract %t %s 2 1""",
        declarations="%three = OpConstant %t 3  %array = OpTypeArray %t %three  %struct = OpTypeStruct %t %t %array",
    )
    result = one_pass("spirv", "lengths", one_pass("spirv", "members", start, holding()), holding())
    assert [len(inst.args) for inst in result.program.insts if inst.op == "OpCompositeConstruct"] == [1, 1]
    assert stored(judge, result) == stored(judge, start)


def test_a_value_that_must_not_be_constant_becomes_an_argument(one_pass, holding):
    def test(case):
        module = case.program
        operands = [module.defs[inst.args[0]].op for inst in module.insts if inst.op == "OpNot"]
        return operands and "OpConstant" not in operands and holding()(case)

    result = one_pass("spirv", "cuts", case_of("%x = OpIMul %t %a %b  %r = OpNot %t %x"), test)
    assert "OpIMul" not in ops(result)
    assert result.launches[0].args[3].data == (42).to_bytes(4, "little")


def test_a_parameter_goes_though_a_group_decorates_it(one_pass, holding):
    group = "OpDecorate %group Restrict  %group = OpDecorationGroup  OpGroupDecorate %group %as %bs"
    start = one_pass("spirv", "unused", case_of("%r = OpNot %t %b", decorations=group), holding("OpNot"))
    assert one_pass("spirv", "parameters", start, holding()).launches[0].args == {0: LAUNCH.args[0], 1: LAUNCH.args[2]}


@pytest.mark.parametrize(("language", "largest"), [("spirv-kernel", 18), ("spirv-vulkan", 16)])
def test_an_invalid_module_keeps_its_one_error_and_gains_no_other(judge, language, largest):
    case = unexpecting(generate(language, 3).case)
    insts = list(case.program.insts)
    at = max(at for at, inst in enumerate(insts) if inst.op == "OpCompositeExtract" and len(inst.args) == 2)
    insts[at] = insts[at]._replace(args=(insts[at].args[0], 99))
    start = replace(case, program=case.program.with_insts(insts))

    def test(case):
        assert mentioned(case.program) <= case.program.defs.keys()
        return any(99 in inst.args[1:] and inst.op == "OpCompositeExtract" for inst in case.program.insts) and (
            "99" in judge.consult(case).reason
        )

    best, _ = Run(load_recipe("default"), 1, None).shrink(start, "spirv", test, weigh)
    assert len(best.program.insts) <= largest
    mended = (
        inst._replace(args=(inst.args[0], 0)) if inst.op == "OpCompositeExtract" else inst
        for inst in best.program.insts
    )
    assert judge.consult(replace(best, program=best.program.with_insts(mended))).status != "invalid"


def test_a_use_of_an_id_that_was_never_defined_survives():
    start = case_of("%r = OpIMul %t %a %b")
    start = replace(
        start,
        program=start.program.with_insts(
            Inst(inst.op, inst.type, inst.result, (Id(900), inst.args[1])) if inst.op == "OpIMul" else inst
            for inst in start.program.insts
        ),
    )
    best, _ = Run(load_recipe("thorough"), 1, None).shrink(
        start, "spirv", lambda case: mentioned(case.program) - case.program.defs.keys(), weigh
    )
    assert len(mentioned(best.program) - best.program.defs.keys()) == 1
    assert len(best.program.insts) < 15
