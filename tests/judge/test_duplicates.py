from dataclasses import replace

import pytest
from support import REGRESSIONS, kernel, refined

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.judge.duplicates import same_fault
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.operations import counted, first_changed, work
from spvfuzz.judge.signatures import generalise, intrinsics
from spvfuzz.llvm.reader import read
from spvfuzz.spirv.text import parse

CASE = Case(Language.SPIRV, "", route="spirv-opt")
WRONG = Finding(Kind.WRONG_RESULT, "spirv-opt", "1", "wrong result", "", CASE, "--ccp", ("OpSMod",))
CRASH = Finding(
    Kind.CRASH, "spirv-opt", "1", "SIGSEGV", "", CASE, "--ccp", constructs=("OpCompositeInsert(aggregate)",)
)


def test_passes_that_share_the_folder_share_its_faults():
    assert same_fault(WRONG, replace(WRONG, culprit="--simplify-instructions", operations=("OpSMod", "OpUConvert")))
    other = replace(CRASH, culprit="--simplify-instructions", constructs=("OpCompositeInsert(aggregate, scalar)",))
    assert same_fault(CRASH, other)


def test_two_passes_that_get_one_operation_wrong_in_different_ways_have_a_fault_each():
    other = replace(WRONG, culprit="--vector-dce")
    assert same_fault(WRONG, other) and not same_fault(WRONG, replace(other, undefined="division by zero"))


def test_another_pass_tool_or_construct_is_another_fault():
    assert not same_fault(WRONG, replace(WRONG, operations=("OpUDiv",)))
    assert not same_fault(WRONG, replace(WRONG, tool="pocl"))
    assert not same_fault(CRASH, replace(CRASH, culprit="--vector-dce"))
    assert not same_fault(CRASH, replace(CRASH, culprit="--simplify-instructions", constructs=("OpFAdd(scalar)",)))


def test_an_operation_that_every_kernel_has_does_not_swallow_other_faults():
    widening = replace(WRONG, tool="llc", culprit="", operations=("OpUConvert",))
    assert same_fault(widening, replace(widening, operations=("OpUConvert", "OpIAdd", "OpPhi")))
    assert not same_fault(widening, replace(widening, operations=("OpUConvert", "OpConvertSToF", "OpSLessThan")))
    assert not same_fault(widening, replace(widening, operations=("OpUConvert", "sinpi")))
    assert not same_fault(widening, replace(widening, operations=("OpUConvert", "OpSLessThan", "OpSelect")))
    assert same_fault(widening, replace(widening, operations=("OpUConvert", "OpSLessThan", "OpBranchConditional")))


def test_what_the_reader_adds_for_poison_is_no_operation_of_the_case():
    ir = """target triple = "spir64"\ndefine spir_kernel void @k(ptr addrspace(1) %out, i32 %a) {
        %b = mul nsw i32 %a, %a
        %c = zext nneg i32 %b to i64
        store i64 %c, ptr addrspace(1) %out
        ret void\n}"""
    assert counted(read(ir)) == {"OpIMul": 1, "OpUConvert": 1, "OpBitcast": 1}  # the last is of the pointer


def test_wrong_results_of_one_built_in_are_one_fault_whatever_surrounds_it():
    one = replace(WRONG, tool="intel", culprit="", operations=("OpVectorShuffle", "u_mad_sat"))
    assert same_fault(one, replace(one, operations=("OpBitcast", "OpGroupAny", "OpSelect", "s_mad_sat")))
    assert not same_fault(one, replace(one, operations=("OpVectorShuffle", "OpBitcast", "s_mul_hi")))


def test_the_same_last_words_are_one_fault_whichever_pass_said_them():
    said = replace(CRASH, symptom="Assertion `x' failed", constructs=())
    assert same_fault(said, replace(said, culprit="--vector-dce"))


def test_passes_over_loops_that_crash_without_a_loop_share_the_fault():
    unroll, fusion = (replace(CRASH, culprit=name, constructs=()) for name in ("--loop-unroll", "--loop-fusion"))
    assert same_fault(unroll, fusion)
    assert not same_fault(unroll, replace(fusion, constructs=("OpPhi(scalar)",)))
    assert not same_fault(unroll, replace(fusion, culprit="--cfg-cleanup"))
    assert not same_fault(
        unroll, replace(fusion, case=replace(CASE, language=Language.OPENCL_C))
    )  # whose loops are unseen


def test_the_validator_s_complaints_of_sibling_opcodes_are_one_fault():
    invalid = Finding(Kind.INVALID_OUTPUT, "llc", "1", "Expected another width: SConvert", "", CASE)
    assert same_fault(invalid, replace(invalid, symptom="Expected another width: UConvert"))
    assert not same_fault(invalid, replace(invalid, symptom="Expected another width: Select"))


@pytest.mark.parametrize(
    ("words", "one", "sibling", "other"),
    [
        (
            "Expected {}: Select",
            "vector sizes of Result Type and the condition to be equal",
            "scalar or vector type as Result Type",
            "both objects to be of Result Type",
        ),
        (
            "{}. Instantiated via ID in the Uniform storage class",
            "Array stride N is odd",
            "Structure member N is too",
            "No Block",
        ),
        ("FATAL ERROR Unsupported {} size: N bytes", "unsigned int", "constant int", "float"),
    ],
)
def test_complaints_that_differ_only_in_where_one_mistake_showed_are_one_fault(words, one, sibling, other):
    first = Finding(Kind.INVALID_OUTPUT, "llc", "1", words.format(one), "", CASE)
    assert [same_fault(first, replace(first, symptom=words.format(op))) for op in (sibling, other)] == [True, False]


def test_a_function_s_type_is_no_part_of_a_signature():
    assert (
        generalise("error: <unknown>:0:0: in function k void (ptr addrspace(1), i32): not supported") == "not supported"
    )


def test_a_member_that_is_inserted_or_extracted_with_the_wrong_type_is_one_fault():
    words = "{} type (OpTypePointer) does not match the type that results from indexing into the {} (OpTypePointer)"
    inserted = Finding(Kind.INVALID_OUTPUT, "llc", "1", words.format("The Object", "Composite"), "", CASE)
    assert same_fault(inserted, replace(inserted, symptom=words.format("Result", "composite")))
    assert not same_fault(inserted, replace(inserted, symptom=inserted.symptom.replace("Pointer", "Struct")))


def test_functions_that_share_their_argument_reduction_are_one_fault():
    sinpi = replace(WRONG, tool="pocl", culprit="", operations=("sinpi",))
    assert same_fault(sinpi, replace(sinpi, operations=("tanpi",)))
    assert not any(same_fault(sinpi, replace(sinpi, operations=(other,))) for other in ("sin", "asinpi"))
    sin = replace(sinpi, operations=("sin",))
    assert same_fault(sin, replace(sin, operations=("cos",)))
    assert same_fault(*(replace(sin, operations=(name,)) for name in ("length", "distance")))
    assert not any(same_fault(sin, replace(sin, operations=(other,))) for other in ("sinh", "asin"))


def test_a_stray_merge_instruction_is_one_fault_wherever_it_lands():
    words = "Block ID is already a merge block for another header"
    twice = Finding(Kind.INVALID_OUTPUT, "llvm-spirv", "1", words, "", CASE)
    assert same_fault(twice, replace(twice, symptom="Merge Block and Continue Target must be different ids"))
    assert not same_fault(twice, replace(twice, symptom="Block ID appears in the binary before its dominator ID"))
    assert not same_fault(twice, replace(twice, symptom="Expected scalar or vector type as Result Type: Select"))


def test_a_conversion_to_the_same_type_is_one_fault_for_integers_and_floats():
    words = "Expected input to have different bit width from Result Type: SConvert"
    integer = Finding(Kind.INVALID_OUTPUT, "llc", "1", words, "", CASE)
    words = "Expected component type of Value to be different from component type of Result Type: FConvert"
    assert same_fault(integer, replace(integer, symptom=words))
    assert not same_fault(integer, replace(integer, symptom="Expected input to be int scalar or vector: SConvert"))


def read_by_the_translator(kind, symptom, *constructs, route="llvm-spirv"):
    operations = tuple(name.partition("(")[0] for name in constructs) if kind is Kind.WRONG_RESULT else None
    case = replace(CASE, route=route)
    return Finding(kind, "llvm-spirv", "1", symptom, "", case, operations=operations, constructs=constructs)


@pytest.mark.parametrize(("needed", "same"), [("OpPtrDiff(scalar)", True), ("OpSLessThan(scalar)", False)])
def test_failures_that_need_one_uncommon_operation_are_one_fault(needed, same):
    refused = read_by_the_translator(Kind.FALSE_REJECT, "Bad operands", needed, "OpINotEqual(scalar)")
    wrong = read_by_the_translator(Kind.WRONG_RESULT, "wrong result", needed, "OpFunctionCall(scalar)")
    assert same_fault(refused, wrong) == same
    assert not same_fault(refused, replace(wrong, constructs=(*wrong.constructs, "OpIsNan(scalar)")))
    assert not same_fault(replace(refused, kind=Kind.CRASH, constructs=(needed, "OpPhi(scalar)", "OpIAdd()")), wrong)
    assert not same_fault(refused, replace(wrong, constructs=(needed.replace("scalar", "vector"),)))
    assert not same_fault(refused, replace(wrong, case=replace(CASE, route="spirv-opt,llvm-spirv")))


@pytest.mark.parametrize(
    ("extra", "same"), [("OpIAdd(scalar)", True), ("OpFNegate(constant)", False), ("OpIsNan(scalar)", False)]
)
def test_a_failure_that_needs_more_than_a_user_of_the_result_is_another_fault(extra, same):
    wrong = read_by_the_translator(Kind.WRONG_RESULT, "wrong result", "OpConvertFToU(constant)")
    assert same_fault(wrong, read_by_the_translator(Kind.CRASH, "SIGSEGV at f", *wrong.constructs, extra)) == same


def test_a_refusal_may_need_another_uncommon_operation_to_take_the_result():
    plain = read_by_the_translator(Kind.FALSE_REJECT, "DestTy too big", "OpPtrDiff(scalar)", "OpSConvert(scalar)")
    call = read_by_the_translator(Kind.FALSE_REJECT, "Call parameter type", "OpPtrDiff(scalar)", "s_mad_hi(scalar)")
    assert same_fault(plain, call)
    assert not same_fault(call, replace(plain, constructs=("OpPtrDiff(scalar)", "OpIsNan(scalar)")))


def test_a_common_operation_with_uncommon_operands_is_one_fault_whatever_takes_its_result():
    built = "OpCompositeConstruct(shorter vectors)"
    plain = read_by_the_translator(Kind.FALSE_REJECT, "Invalid insertelement", built)
    users = "OpBitcast(vector)", "OpFOrdEqual(vector)", "OpFunctionCall()", "OpSelect(vector)"
    assert same_fault(plain, read_by_the_translator(Kind.FALSE_REJECT, "Invalid select", built, *users))
    of_scalars = read_by_the_translator(Kind.FALSE_REJECT, "Invalid select", "OpCompositeConstruct(scalar)", *users)
    assert not same_fault(plain, of_scalars)


@pytest.mark.parametrize(
    ("shared", "same"),
    [("OpBitcast(scalar)", False), ("initialiser(UniformConstant)", False), ("OpBitcast(vector)", True)],
)
def test_what_any_case_may_keep_does_not_make_two_failures_one(shared, same):
    hang = read_by_the_translator(Kind.HANG, "no answer in time", shared)
    assert same_fault(hang, read_by_the_translator(Kind.INVALID_OUTPUT, "Bad base", shared, "OpSelect(scalar)")) == same


def test_how_a_work_item_comes_by_a_number_does_not_tell_faults_over_barriers_apart():
    loop = replace(WRONG, tool="pocl", culprit="", operations=("OpControlBarrier", "OpPhi", "OpULessThan"))
    modulo, converted, sine = (
        replace(loop, operations=(*loop.operations, op)) for op in ("OpUMod", "OpConvertFToS", "sin")
    )
    assert same_fault(modulo, converted) and not same_fault(modulo, sine)


def test_a_cause_decides_within_one_pass_s_code():
    narrow = replace(WRONG, cause="a cause")
    assert same_fault(narrow, replace(narrow, operations=("OpSConvert",), culprit="--simplify-instructions"))
    assert narrow.id != WRONG.id and not same_fault(narrow, replace(WRONG, cause=""))
    assert same_fault(narrow, WRONG)  # as from an older folder, where none was looked for
    assert not any(same_fault(narrow, replace(narrow, **other)) for other in ({"cause": "b"}, {"culprit": "--other"}))


def test_a_refused_constant_is_one_fault_whatever_its_shape():
    plain = Finding(Kind.FALSE_REJECT, "mlir", "1", "unknown <id> N [OpConstant] used as initializer", "", CASE)
    assert same_fault(plain, replace(plain, symptom=plain.symptom.replace("Constant", "ConstantComposite")))
    assert not same_fault(plain, replace(plain, symptom=plain.symptom.replace("Constant", "SpecConstant")))


def test_unknown_intrinsics_are_one_fault():
    lacking = Finding(Kind.CRASH, "oclgrind", "1", "Undefined external function: llvm.abs.TYPE", "", CASE)
    assert same_fault(lacking, replace(lacking, symptom="Undefined external function: llvm.uadd.sat.TYPE"))
    assert not same_fault(lacking, replace(lacking, symptom="Undefined external function: sinpi"))


def test_a_crash_without_words_is_told_apart_by_its_case():
    mute = replace(CRASH, culprit="", constructs=())
    assert mute.provisional and not CRASH.provisional and not replace(mute, symptom="SIGSEGV at fold").provisional
    assert not same_fault(replace(mute, operations=("OpIsNan",)), replace(mute, operations=("OpBitCount",)))


MODULE = """OpCapability Kernel
OpCapability Linkage
OpMemoryModel Logical OpenCL
OpDecorate %c SaturatedConversion
%int = OpTypeInt 32 0
%float = OpTypeFloat 32
%type = OpTypeFunction %int %int %float
%f = OpFunction %int None %type
%x = OpFunctionParameter %int
%y = OpFunctionParameter %float
%entry = OpLabel
%c = OpConvertFToS %int %y
%d = OpISub %int %x %c
%e = OpSDiv %int %d %x
OpReturnValue %e
OpFunctionEnd
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("%d", "%other", set()),
        ("OpSDiv", "OpUDiv", {"OpSDiv"}),
        ("%x %c", "%c %x", {"OpISub"}),
        ("OpDecorate %c SaturatedConversion", "", {"SaturatedConversion"}),
    ],
)
def test_the_first_change_is_named_and_not_what_depends_on_it(old, new, changed):
    assert first_changed(parse(MODULE), parse(MODULE.replace(old, new))) == changed


def test_casts_of_integers_that_llc_cannot_legalise_are_one_fault():
    sext = Finding(Kind.CRASH, "llc", "1", "LLVM ERROR: unable to legalize instruction: ID = G_SEXT ID", "", CASE)
    assert same_fault(sext, replace(sext, symptom=sext.symptom.replace("SEXT", "TRUNC")))
    assert not same_fault(sext, replace(sext, symptom=sext.symptom.replace("SEXT", "PHI")))
    built, split = (
        sext.symptom.replace("ID = G_SEXT", way) for way in ("ID = G_BUILD_VECTOR", "ID, ID = G_UNMERGE_VALUES")
    )
    assert same_fault(replace(sext, symptom=built), replace(sext, symptom=split))


def test_wrong_results_of_one_intrinsic_are_one_fault_at_any_width(toolbox):
    def overflow(type):
        source = f"""/*!\n[test]\nkernel_name: k\nglobal_size: 1 0 0\narg_in: 0 buffer {type}[2] 6 3\n!*/
            kernel void k(global {type} *a) {{ a[0] = a[0] * a[1] / a[0] != a[1]; }}"""
        case = files.parse(source, Language.OPENCL_C)
        return refined(toolbox, replace(case, route="clang,llvm-spirv", flags={"clang": ("-O2",)}))

    narrow, wide = overflow("uint"), overflow("ulong")
    assert narrow.operations != wide.operations and narrow.constructs == ("llvm.umul.with.overflow",)
    assert narrow.signature.startswith("wrong result: llvm.umul.with.overflow") and same_fault(narrow, wide)
    assert not same_fault(narrow, replace(wide, constructs=("llvm.fsh",), operations=("llvm.fsh", "OpUConvert")))


def test_outputs_that_are_undefined_for_one_reason_are_one_fault(toolbox):
    found = refined(toolbox, files.load(REGRESSIONS / "spirv-opt-vector-dce-undefined-divisor.spvasm"))
    elsewhere = replace(found, operations=("OpBitcast", "OpSwitch", "OpUMod"))
    assert found.undefined and same_fault(found, elsewhere)
    for change in ({"undefined": ""}, {"undefined": "misaligned access"}, {"culprit": "--ccp"}):
        assert not same_fault(found, replace(elsewhere, **change))
    assert not same_fault(found, replace(elsewhere, operations=("OpBitcast", "OpSwitch", "OpPtrDiff")))
    assert not same_fault(replace(found, culprit=""), replace(elsewhere, culprit=""))


def test_a_pass_that_errs_in_straight_code_errs_in_a_loop_too():
    straight = replace(WRONG, culprit="--a", operations=("OpCompositeConstruct", "OpCompositeInsert"))
    looped = replace(straight, operations=("OpBranchConditional", "OpCompositeInsert", "OpPhi"))
    assert same_fault(straight, looped)
    assert same_fault(straight, replace(looped, operations=("OpCompositeInsert", "OpFunctionCall", "OpReturnValue")))
    assert not same_fault(straight, replace(looped, operations=("OpBranchConditional", "OpPhi")))


def test_saturation_is_named_and_not_the_conversion_that_it_decorates():
    def names(op, decorations):
        return set(counted(kernel(f"%r = {op} %size %a", decorations=decorations)))

    saturated = "OpDecorate %r SaturatedConversion"
    assert names("OpUConvert", saturated) == names("OpSConvert", saturated) != names("OpUConvert", "")
    assert "saturation of integers" in names("OpSatConvertSToU", "")


def test_how_work_items_find_one_another_s_elements_tells_no_faults_apart():
    xor = replace(WRONG, tool="pocl", culprit="", operations=("OpBitwiseXor", "OpControlBarrier"))
    assert same_fault(xor, replace(xor, operations=("OpBitwiseAnd", "OpControlBarrier", "OpIAdd", "OpIMul")))
    assert not same_fault(xor, replace(xor, operations=("OpControlBarrier", "OpFNegate", "OpIAdd")))
    assert not same_fault(xor, replace(xor, operations=("OpBranchConditional", "OpControlBarrier", "OpULessThan")))


def test_intrinsics_go_by_their_family():
    names = "maxnum.v2f32 minimumnum.f32 smin.i8 scmp.i8.i32 ucmp.i8.i8 fshl.i32 fshr.v4i8 uadd.sat.i8 log2.f32 trap"
    found = intrinsics(" ".join(f"call @llvm.{name}()" for name in names.split()))
    assert found == ["llvm.minmax"] * 3 + ["llvm.cmp"] * 2 + ["llvm.fsh"] * 2 + [
        "llvm.uadd.sat",
        "llvm.log2",
        "llvm.trap",
    ]


def test_widening_with_the_wrong_sign_is_one_fault_either_way_but_in_a_folder():
    signed, unsigned = (replace(WRONG, operations=(name,)) for name in ("OpSConvert", "OpUConvert"))
    assert same_fault(replace(signed, culprit=""), replace(unsigned, culprit="")) and not same_fault(signed, unsigned)


def test_a_decoration_that_is_written_twice_is_one_fault_whichever_it_is():
    words = "ID NAME decorated with Constant multiple times is not allowed"
    twice = Finding(Kind.INVALID_OUTPUT, "llvm-spirv", "1", words, "", CASE)
    assert same_fault(twice, replace(twice, symptom=words.replace("Constant", "FPRoundingMode")))


def test_a_collective_may_serve_only_as_the_barrier_that_a_value_has_to_cross():
    crossing = replace(WRONG, tool="intel", culprit="", operations=("OpControlBarrier", "OpFNegate"))
    assert same_fault(crossing, replace(crossing, operations=("OpFNegate", "OpGroupAny")))
    assert not same_fault(*(replace(crossing, operations=(name,)) for name in ("OpControlBarrier", "OpGroupAny")))
    assert not same_fault(*(replace(crossing, operations=(name, "OpIMul")) for name in ("OpGroupAll", "OpGroupAny")))


def test_a_comparison_may_serve_only_to_make_the_mask_that_is_converted():
    greater = replace(WRONG, culprit="", operations=("OpConvertSToF", "OpSGreaterThan", "OpSelect"))
    assert same_fault(greater, replace(greater, operations=("OpConvertSToF", "OpSLessThan", "OpSelect", "copysign")))
    assert not same_fault(*(replace(greater, operations=(name,)) for name in ("OpSLessThan", "OpUGreaterThan")))


def test_a_comparison_and_a_choice_in_common_do_not_make_one_fault():
    mask = replace(WRONG, tool="llc", culprit="", operations=("OpConvertSToF", "OpSLessThan", "OpSelect"))
    assert not same_fault(mask, replace(mask, operations=("OpSLessThan", "OpSelect", "OpUConvert")))
    assert same_fault(mask, replace(mask, operations=("OpConvertSToF", "OpSelect", "OpUConvert")))


def test_a_vector_of_shorter_ones_is_one_construct_with_or_without_scalars():
    def constructs(parts):
        types = "%v2 = OpTypeVector %t 2  %v4 = OpTypeVector %t 4  %two = OpConstantNull %v2"
        return set(
            work(kernel(f"%four = OpCompositeConstruct %v4 {parts}  %r = OpCopyObject %t %a", declarations=types))
        )

    assert constructs("%two %two") == constructs("%a %two %b") != constructs("%a %a %b %b")


def test_a_composite_that_holds_a_pointer_is_another_construct():
    def constructs(member, value):
        body = f"%s = OpCompositeConstruct %struct {value}  %r = OpCopyObject %t %a"
        return set(work(kernel(body, declarations=f"%struct = OpTypeStruct {member}")))

    assert constructs("%p", "%out") != constructs("%t", "%a") == constructs("%size", "%i")
