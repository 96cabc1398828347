import re
from dataclasses import replace

import pytest
from support import REGRESSIONS, buffer, kernel, launch, refined

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.judge.duplicates import same_fault


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("llc-unnamed-functions-share-signature.spvasm", "a function without a name that takes or gives an aggregate"),
        ("llc-unnamed-function-takes-import-parameter.spvasm", "a function without a name"),
        ("llc-chained-extractvalue-crash.spvasm", "an extraction in two steps"),
        ("spirv-opt-loop-passes-declaration-crash.spvasm", ""),
        ("clang-sycl-bf16-conversion-crash.cpp", "the type __bf16"),
        ("llvm-spirv-spec-constant-int-to-float.spvasm", "a conversion in a constant"),
        ("llvm-spirv-nested-pointer-array-type-twice.spvasm", "one type that is declared twice"),
        ("llvm-spirv-constant-gep-base-not-cast.cl", "an output that breaks access-chain (OpSpecConstantOp)"),
        ("llc-pointer-array-alloca-shrunk.cl", "a private array of pointers"),
        ("spirv-opt-partial-unroll-copies-merge-block.spvasm", "a block that the pass left behind"),
        ("spirv-opt-loop-peeling-pointer-phi.spvasm", ""),
        ("llc-aggregate-phi.spvasm", "a phi of aggregates"),
        ("llc-aggregate-select.spvasm", "a select of aggregates"),
        ("llc-insertvalue-pointer-type.spvasm", ""),
    ],
)
def test_an_experiment_names_the_cause_or_none(toolbox, name, cause):
    assert refined(toolbox, files.load(REGRESSIONS / name)).cause == cause


def test_a_name_is_no_cure_for_a_fault_that_it_leaves_alone(toolbox):
    (path,) = REGRESSIONS.glob("llvm-spirv-*packed*")
    helper = """%spare_type = OpTypeFunction %void
        %spare = OpFunction %void None %spare_type  %spare_entry = OpLabel  OpReturn  OpFunctionEnd\n"""
    text = re.sub(r"(?m)^(?=.* = OpFunction )", helper, path.read_text(), count=1)
    found = refined(toolbox, files.parse(text, Language.SPIRV))
    assert (found.kind, found.cause) == ("wrong-result", "")


def folded(toolbox, op, bits, left, right):
    constants = f"%x = OpConstant %t {left % 2**bits}  %y = OpConstant %t {right % 2**bits}"
    module = kernel(f"%r = {op} %t %x %y", f"OpTypeInt {bits} 0", constants)
    buffers = [buffer({8: "uchar", 32: "uint"}[bits], [0])] * 3
    case = Case(Language.SPIRV, module, (launch(1, *buffers),))
    return refined(toolbox, replace(case, route="spirv-opt@2026.4", flags={"spirv-opt": ("--ccp",)}))


def test_folds_that_lose_a_sign_are_one_fault_and_hide_no_other_of_the_same_operation(toolbox):
    quotient, modulus = (folded(toolbox, op, 8, -100, 7) for op in ("OpSDiv", "OpSMod"))
    wide = folded(toolbox, "OpSMod", 32, 14, -7)
    assert quotient.cause and same_fault(quotient, modulus)
    assert modulus.operations == wide.operations and not same_fault(modulus, wide)


def test_a_promise_not_to_wrap_that_a_fold_keeps_is_one_fault_whether_illegal_or_untrue(toolbox):
    def negated(op):
        body, promise = f"%x = {op} %t %a %three  %r = OpSNegate %t %x", "OpDecorate %r NoSignedWrap"
        module = replace(kernel(body, declarations="%three = OpConstant %t 3", decorations=promise), version=(1, 4))
        case = Case(Language.SPIRV, module, (launch(1, *[buffer("int", [2**30])] * 3),), route="spirv-opt@2026.4")
        return refined(toolbox, replace(case, flags={"spirv-opt": ("--simplify-instructions",)}))

    untrue, illegal = negated("OpIMul"), negated("OpSDiv")
    assert (untrue.kind, illegal.kind) == ("wrong-result", "invalid-output") and same_fault(untrue, illegal)


def test_a_constant_s_conversion_is_the_cause_too_where_the_way_back_crashes(toolbox):
    constants = "%three = OpConstant %size 3  %c = OpSpecConstantOp %t ConvertSToF %three"
    imports = '%std = OpExtInstImport "OpenCL.std"'
    module = kernel(
        "%x = OpExtInst %t %std fmax_common %c %c  %r = OpCopyObject %t %a",
        "OpTypeFloat 32",
        constants,
        imports=imports,
    )
    case = Case(Language.SPIRV, module, (launch(1, *[buffer("float", [0])] * 3),), route="llvm-spirv@19,llvm-spirv@19")
    found = refined(toolbox, case)
    assert (found.kind, found.cause) == ("crash", "a conversion in a constant")


@pytest.mark.parametrize(
    ("type", "value", "kind"),
    [("uint", "(unsigned _BitInt(20))a[1]", "wrong-result"), ("ulong", "(ushort)a[1] * 3u", "invalid-output")],
)
def test_a_verifier_s_complaint_and_what_comes_of_it_are_one_fault(toolbox, type, value, kind):
    source = f"""/*!\n[test]\nkernel_name: k\nglobal_size: 1 0 0\narg_in: 0 buffer {type}[2] 0 4000000000\n!*/
        kernel void k(global {type} *a) {{ a[0] = {value}; }}"""
    case = replace(files.parse(source, Language.OPENCL_C), route="clang@19,llc@22")
    unverified, refused = (
        refined(toolbox, replace(case, flags={"clang": ("-O0",), "llc": ("-O0", *more)}))
        for more in ((), ("-verify-machineinstrs",))
    )
    assert (unverified.kind, refused.kind) == (kind, "crash") and same_fault(unverified, refused)


def test_the_translator_s_refusals_of_a_vector_that_spir_v_lacks_have_one_cause(toolbox):
    case = files.load(REGRESSIONS / "llc-long-vector-reduction.cl")
    found = refined(toolbox, replace(case, route="clang@19,llvm-spirv@19", flags={"clang": case.flags["clang"]}))
    assert found.cause == "a vector of a length that SPIR-V lacks"


def through_llc(toolbox, source, header=""):
    case = files.parse(header + source, Language.OPENCL_C)
    return refined(toolbox, replace(case, route="clang@19,llc@22", flags={"clang": ("-O2",), "llc": ("-O2",)}))


def test_a_signed_boolean_is_named_and_the_reader_s_own_cast_is_not(toolbox):
    header = "/*!\n[test]\nkernel_name: k\nglobal_size: 1 0 0\narg_in: 0 buffer float[1] 0\narg_in: 1 int 9\n!*/\n"
    found = through_llc(toolbox, "kernel void k(global float *a, int b) { *a = -(3 < b); }", header)
    assert "Boolean" in found.cause and "OpConvertSToF" in found.operations and "OpBitcast" not in found.operations


def test_a_phi_of_two_widths_has_an_operand_of_the_wrong_width(toolbox):
    source = "int f(char b) { for (int c = convert_uint3_rtp((float3)0).x & 3; c; c -= 1) b = c; return b; }"
    found = through_llc(toolbox, source)
    assert found.symptom.startswith("OpPhi") and found.cause == "an operand of the wrong width"


def on_driver(toolbox, name, case):
    if name not in toolbox.installed():
        pytest.skip(f"{name} is not installed")
    return refined(toolbox, replace(case, route=name))


def test_one_return_in_place_of_several_shows_a_cause_inside_a_driver(toolbox):
    (path,) = REGRESSIONS.glob("intel-*return*")
    assert on_driver(toolbox, "intel", files.load(path)).cause == "a function with several returns"


def test_turning_optimisation_off_shows_a_switch_to_be_the_cause(toolbox):
    source = """/*!\n[test]\nkernel_name: k\nglobal_size: 1 0 0\narg_in: 0 buffer uint[3] 7 5 5\n!*/
        kernel void k(global uint *a) { switch (a[0] & 3u) { case 0: a[2] = 9; case 3: break; default: a[1] = 1; } }"""
    assert on_driver(toolbox, "oclgrind", files.parse(source, Language.OPENCL_C)).cause == "a switch that is optimised"


def test_the_mistakes_with_odd_widths_are_faults_of_their_own(toolbox):
    names = "odd-width-arithmetic-not-wrapped", "odd-width-not-sign-extended", "trunc-odd-width-not-masked"
    paths = [REGRESSIONS / f"llc-{name}.cl" for name in (*names, "odd-width-zext-same-size", "trunc-zext-and-width")]
    causes = {refined(toolbox, files.load(path)).cause for path in paths}
    assert len(causes - {""}) == len(paths)


def test_a_type_is_the_cause_too_where_the_source_would_be_refused_without_it(toolbox):
    case = Case(Language.SYCL, "constexpr __bf16 a;", route="clang@19", flags={"clang": ("-O0",)})
    assert refined(toolbox, case).cause == "the type __bf16"
