"""mlir-translate. A release takes 1.3 GB, so these use only those that are installed already."""

from dataclasses import replace
from pathlib import Path

import pytest
from support import KNOWN_BUGS, buffer, kernel, launch

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import UnsupportedError
from spvfuzz.generate.cases import generate
from spvfuzz.generate.features import Profile
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.routes import parse_route
from spvfuzz.spirv import mlir
from spvfuzz.spirv.binary import encode
from spvfuzz.toolchain import find
from spvfuzz.tools.base import Artifact, Form, Job
from spvfuzz.tools.mlir import SERIALIZE, Mlir

BRANCHES = """%less = OpULessThan %bool %a %b  OpBranchConditional %less %then %join
%then = OpLabel  %sum = OpIAdd %t %a %one  OpBranch %join
%join = OpLabel  %r = OpPhi %t %b %entry %sum %then"""
LAUNCH = launch(2, buffer("int", [0, 0]), buffer("int", [1, 9]), buffer("int", [5, 6]))
CASE = Case(Language.SPIRV, kernel(BRANCHES), (LAUNCH,))


def release(major):
    if not any(found.version.startswith(f"{major}.") for found in find.in_store("mlir")):
        pytest.skip(f"MLIR {major} is not installed")
    return f"mlir@{major}"


def outcome(judge, case, route, *flags):
    (result,) = judge.check(case, [parse_route(route, {"mlir": flags})]).routes
    return result.status, result.note


def in_dialect(case):
    return replace(case, language=Language.MLIR, program=mlir.render(case.program))


def test_a_case_file_keeps_its_header_in_comments():
    written = files.render(in_dialect(CASE))
    assert all(line.startswith("//") for line in written[: written.index("spirv.module")].strip().splitlines())
    read = files.parse(written.replace("\n", "\r\n"), Language.MLIR)
    assert read.launches == CASE.launches and read.program.strip() == mlir.render(CASE.program).strip()


def test_what_the_dialect_cannot_say_is_not_written():
    with pytest.raises(UnsupportedError, match="plain constant"):
        mlir.render(files.load(KNOWN_BUGS / "mlir-global-init-plain-constant.spvasm").program)


@pytest.mark.parametrize("major", [17, 19, 21])
def test_every_way_in_gives_the_same_kernel(judge, major):
    route = release(major)
    assert outcome(judge, CASE, route) == outcome(judge, CASE, route, SERIALIZE) == ("ok", "")
    result = judge.check(in_dialect(CASE), [parse_route(route)])
    assert result.verdict == "agree" and len(result.routes[0].stages) == 2
    assert result.reference.with_expected().launches[0].expected[0].data == buffer("int", [2, 6]).data


def test_the_deserializer_does_not_hide_the_serializer(judge):
    case = files.load(KNOWN_BUGS / "mlir-global-init-specconstant.spvasm")
    status, note = outcome(judge, case, release(17))
    assert status == "false-reject" and "[OpSpecConstant]" in note
    for status, note in outcome(judge, case, release(17), SERIALIZE), outcome(judge, in_dialect(case), release(17)):
        assert status == "false-reject" and "undefined variable as initializer" in note
    assert outcome(judge, in_dialect(case), release(21)) == outcome(judge, case, release(21)) == ("ok", "")


def test_the_commands_end_with_the_step_that_fails(judge):
    case = files.load(KNOWN_BUGS / "mlir-global-init-specconstant.spvasm")
    (finding,) = judge.check(case, [parse_route(release(17))]).findings
    script = reproduction(judge, finding, "case.spvasm")
    assert "--deserialize-spirv" in script.run[-1].argv and SERIALIZE in script.later[0].argv


@pytest.mark.parametrize(("target", "refused"), [("%done", True), ("%next", True), ("%join", False)])
def test_a_jump_out_of_a_selection_is_beyond_it(target, refused):
    loop = f"""%less = OpULessThan %bool %a %b  OpBranch %head
        %head = OpLabel  OpLoopMerge %done %next None  OpBranchConditional %less %body %done
        %body = OpLabel  OpSelectionMerge %join None  OpBranchConditional %less %then %join
        %then = OpLabel  OpBranch {target}
        %join = OpLabel  OpBranch %next
        %next = OpLabel  OpBranch %head
        %done = OpLabel  %r = OpIAdd %t %a %b"""
    job = Job(Artifact(Form.SPIRV, encode(kernel(loop))), CASE, "opencl1.2")
    assert bool(Mlir(find.Release("mlir", "21", Path(), "user"), "mlir").refusal(job)) == refused


def test_clean_refusals_and_doubtful_text_are_no_findings(judge):
    route, dialect = release(17), in_dialect(CASE)
    copy = replace(CASE, program=kernel("%r = OpCopyObject %t %a"))
    assert outcome(judge, copy, route)[0] == outcome(judge, copy, route, SERIALIZE)[0] == "unsupported"
    assert outcome(judge, replace(dialect, program="spirv.module nonsense"), route)[0] == "unsupported"
    assert outcome(judge, replace(dialect, program=dialect.program.replace("Int64, ", "")), route)[0] == "unchecked"


@pytest.mark.parametrize(
    ("computed", "status"),
    [("%float ConvertSToF %spec", "unsupported"), ("%v2 VectorShuffle %pair %pair 1 0", "false-reject")],
)
def test_a_constant_s_operation_is_owed_only_if_the_dialect_lists_it(judge, computed, status):
    constants = f"""%float = OpTypeFloat 32  %v2 = OpTypeVector %t 2  %spec = OpSpecConstant %t 3
        %pair = OpConstantComposite %v2 %one %zero  %c = OpSpecConstantOp {computed}"""
    use = "OpConvertFToS %t %c" if "float" in computed else "OpCompositeExtract %t %c 0"
    case = replace(CASE, program=kernel(f"%r = {use}", declarations=constants))
    assert outcome(judge, case, release(21))[0] == status


def test_its_profile_reaches_both_initialiser_faults(judge):
    route = release(17)
    profile = judge.toolbox.get(route).narrow(Profile())
    features = {"spec-initialisers", "arithmetic", "vectors"} - profile.without
    notes = " ".join(
        outcome(judge, generate("spirv-kernel", seed, features=features, profile=profile).case, route)[1]
        for seed in range(12)
    )
    assert "[OpSpecConstant] used as initializer" in notes and "[OpSpecConstantComposite] used as initializer" in notes
