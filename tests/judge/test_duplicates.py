from dataclasses import replace

from spvfuzz.cases.case import Case, Language
from spvfuzz.judge.duplicates import same_fault
from spvfuzz.judge.finding import Finding, Kind

CASE = Case(Language.SPIRV, "", route="spirv-opt")
WRONG = Finding(Kind.WRONG_RESULT, "spirv-opt", "1", "wrong result", "", CASE, "--ccp", ("OpSMod",))
CRASH = Finding(
    Kind.CRASH, "spirv-opt", "1", "SIGSEGV", "", CASE, "--ccp", constructs=("OpCompositeInsert(aggregate)",)
)


def test_passes_that_share_the_folder_share_its_faults():
    assert same_fault(WRONG, replace(WRONG, culprit="--simplify-instructions", operations=("OpSMod", "OpUConvert")))
    assert same_fault(CRASH, replace(CRASH, culprit="--simplify-instructions"))


def test_another_pass_tool_or_construct_is_another_fault():
    assert not same_fault(WRONG, replace(WRONG, operations=("OpUDiv",)))
    assert not same_fault(WRONG, replace(WRONG, tool="pocl"))
    assert not same_fault(CRASH, replace(CRASH, culprit="--vector-dce"))
    assert not same_fault(CRASH, replace(CRASH, culprit="--simplify-instructions", constructs=("OpFAdd(scalar)",)))
