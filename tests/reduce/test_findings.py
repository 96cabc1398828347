"""Whole reductions of real and planted faults."""

import re
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, REGRESSIONS, buffer, kernel, launch, rewriting_optimiser, script

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.cases import generate, realise
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request
from spvfuzz.judge.finding import size
from spvfuzz.judge.routes import parse_route
from spvfuzz.kernel import tree
from spvfuzz.kernel.walk import prune, walk
from spvfuzz.reduce import findings
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.files import _regenerated, reduce_case
from spvfuzz.reduce.findings import reduce_finding
from spvfuzz.reduce.recipe import Plan, Recipe, load_recipe, with_kernels
from spvfuzz.reduce.tree import edits
from spvfuzz.reference.options import Options
from spvfuzz.rules.book import inspect
from spvfuzz.tools.base import Limits, Reply, Status
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.toolbox import Toolbox

PLUMBING = {"OpFunction", "OpFunctionParameter", "OpLabel", "OpReturn", "OpFunctionEnd"}
PLUMBING |= {"OpLoad", "OpAccessChain", "OpStore"}
OPTIMISER = [parse_route("spirv-opt", {"spirv-opt": ()})]


def operations(case):
    return {inst.op for inst in case.program.insts[len(case.program.preamble) :]} - PLUMBING


def shows_again(judge, finding):
    """Written and read back, the case is defined, has the right header, and shows the same finding."""
    case = files.parse(files.render(finding.case), finding.case.language)
    result = judge.check(case, [parse_route(case.route, case.flags)])
    return result.reference.header == "match" and [found.id for found in result.findings] == [finding.id]


def first_fault(judge, language, routes, **settings):
    for seed in range(40):
        generated = generate(language, seed, **settings)
        for finding in judge.check(generated.case, routes, generated.outcome).findings:
            if finding.kind == "wrong-result" and finding.differences:
                return finding, generated
    raise AssertionError("no generated case shows the planted fault")


@pytest.mark.parametrize("with_tree", [True, False])
@pytest.mark.parametrize("language", ["spirv-kernel", "spirv-vulkan"])
def test_a_swapped_opcode_is_all_that_is_left(tmp_path, language, with_tree):
    with Toolbox({"spirv-opt": rewriting_optimiser(tmp_path, "s/ OpBitwiseXor / OpBitwiseOr /")}) as toolbox:
        judge = Judge(toolbox)
        finding, generated = first_fault(judge, language, OPTIMISER, bodies=3)
        reduction = reduce_finding(judge, finding, generated if with_tree else None)
        assert operations(reduction.finding.case) == {"OpBitwiseXor"}
        assert reduction.after <= 45 < 300 < reduction.before
        assert reduction.calls < 70
        assert reduction.finding.case.launches[0].global_size == (1,)
        assert shows_again(judge, reduction.finding)


def test_a_wrong_comparison_is_taken_out_of_its_loop(tmp_path):
    body = """OpBranch %head  %head = OpLabel  %r = OpPhi %t %zero %entry %next %head  %next = OpIAdd %t %r %one
        %more = OpULessThan %bool %next %a  OpBranchConditional %more %head %end  %end = OpLabel"""
    inputs = launch(2, buffer("uint", [0, 0]), buffer("uint", [0, 3]), buffer("uint", [0, 0]))
    with Toolbox({"spirv-opt": rewriting_optimiser(tmp_path, "s/ OpULessThan / OpULessThanEqual /")}) as toolbox:
        judge = Judge(toolbox)
        (finding,) = judge.check(Case(Language.SPIRV, kernel(body), (inputs,)), OPTIMISER).findings
        assert operations(reduce_finding(judge, finding).finding.case) == {"OpULessThan", "OpSelect"}


def test_the_pass_list_shrinks_to_the_culprit(judge):
    case = files.load(KNOWN_BUGS / "opt-negate-udiv.spvasm")
    (finding,) = judge.check(case, [parse_route("spirv-opt@2024.3")]).findings
    reduced = reduce_finding(judge, finding).finding
    assert reduced.case.flags == {"spirv-opt": (finding.culprit,)}
    assert operations(reduced.case) == {"OpUDiv", "OpSNegate"}
    assert shows_again(judge, reduced)


def test_c_stays_defined_while_it_shrinks(judge):
    text = """
        int twice(int x) { return 2 * x; }
        kernel void k(global float *out, global int *spare, global int *in) {
          int at = 0, x = in[0];
          for (int i = 0; i < 3; i++) spare[i] = twice(i);
          if (x) out[at] = -(x > 3);
        }"""
    inputs = launch(1, buffer("float", [0, 0]), buffer("int", [0, 0, 0]), buffer("int", [9, 5]))
    route = parse_route("clang,llvm-spirv@19", {"clang": ("-O2",)})
    (finding,) = judge.check(Case(Language.OPENCL_C, text, (inputs,)), [route]).findings
    reduction = reduce_finding(judge, finding)
    assert "twice" not in reduction.finding.case.program
    assert len(reduction.finding.case.launches[0].args) == 2
    assert shows_again(judge, reduction.finding)


SITOFP = parse_route("clang,llvm-spirv@19", {"clang": ("-O2",)})


@pytest.mark.parametrize(
    ("name", "gone", "left"),
    [("focus", "get_global_id", "= 2;"), ("taken", "77", "out[at]"), ("values", "in[4] * 3", "> 18)")],
)
def test_c_shrinks_by_what_the_reference_saw(judge, name, gone, left):
    text = """kernel void k(global float *out, global int *in) {
          int at = get_global_id(0);
          if (in[0] > 5) out[0] = 77;
          out[at] = -(in[at] > in[4] * 3);
        }"""
    inputs = launch(4, buffer("float", [0] * 4), buffer("int", [0, 0, 19, 0, 6]))
    (finding,) = judge.check(Case(Language.OPENCL_C, text, (inputs,)), [SITOFP]).findings
    reduced = reduce_finding(judge, finding, recipe=Recipe(batch=1, trials=1, c=Plan(first=(name,)))).finding
    assert gone not in reduced.case.program and left in reduced.case.program
    assert shows_again(judge, reduced)


def test_a_fault_in_compiling_cpp_needs_no_kernel_and_no_class(judge):
    text = """namespace n { template <class T> struct S { T pick(int a) const { return a ? (T)1 : (T)0; } }; }
        kernel void k(global float2 *out, int a) { n::S<float2> s; *out = s.pick(a); }"""
    route = parse_route("clang,llvm-spirv@19", {"clang": ("-O0",)})
    (finding,) = judge.check(Case(Language.OPENCL_CPP, text), [route]).findings
    passes = ("kernels", "namespaces", "templates", "methods", "variables", "unused")
    recipe = Recipe(batch=1, trials=1, c=Plan(repeat=passes))
    reduced = reduce_finding(judge, finding, recipe=recipe).finding.case
    assert not re.search("kernel|struct|template|namespace", reduced.program) and not reduced.launches
    assert [found.id for found in judge.check(reduced, [route]).findings] == [finding.id]
    kept = reduce_finding(judge, finding, recipe=with_kernels(Recipe(trials=1, c=Plan(first=("kernels",))))).finding
    assert judge.consult(kept.case).status == "ok"


def test_a_fault_that_a_loaded_driver_stops_showing_is_reduced_with_fresh_ones(monkeypatch):
    """The planted fault: the driver refuses a multiplication, until it has built a program without one."""
    real, cured = Driver._launch, set()

    def launching(driver, job):
        reply = real(driver, job)
        host = driver._host(job.flags)._child.pid
        if b"*" not in job.input.data.partition(b"{")[2] and job.case.launches[0].kernel == "k":
            cured.add(host)
        refused = b"* 3" in job.input.data and host not in cured
        return Reply(Status.REJECTED, log="error: no", ending="CL_BUILD_PROGRAM_FAILURE") if refused else reply

    monkeypatch.setattr(Driver, "_launch", launching)
    source = "kernel void k(global int *o) {\no[0] += 1;\no[0] = o[0] * 3;\n}"
    with Toolbox() as toolbox:
        judge = Judge(toolbox)
        case = Case(Language.OPENCL_C, source, (launch(1, buffer("int", [1])),))
        (finding,) = judge.check(case, [parse_route("pocl")]).findings
        reduction = reduce_finding(judge, finding, recipe=Recipe(batch=1, trials=1, c=Plan(first=("statements",))))
    assert reduction.rate == 1 and "+=" not in reduction.finding.case.program


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_shrinks_to_the_operation_that_matters(seed):
    start = prune(generate("opencl-c", seed, bodies=2).kernel)
    wanted = [node.name for node in walk(start.bodies[-1]) if isinstance(node, tree.Op)][-1]

    def test(candidate):
        held = any(isinstance(node, tree.Op) and node.name == wanted for node in walk(candidate))
        return held and realise(candidate, options=Options(max_steps=5000))

    best, _ = Run(load_recipe("thorough"), 1, None).shrink(start, "tree", test, edits.weigh)
    assert sum(isinstance(node, tree.Op) for node in walk(best)) <= 3  # a test and a selection may carry its result
    assert best.grid.items == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_slice_computes_the_same_outputs(seed):
    generated = generate("opencl-c", seed, bodies=2)

    def outputs(made):
        return sorted(held.data for held in made.case.launches[0].expected.values())

    assert outputs(realise(edits.sliced(generated.kernel))) == outputs(generated)


def test_a_hang_is_reduced_under_a_short_limit_and_confirmed_under_the_full_one(tmp_path, monkeypatch):
    real = rewriting_optimiser(tmp_path, "")
    body = f'{real} "$@"; if cat ./*.txt | grep -q OpIMul; then sleep 60; fi'
    monkeypatch.setattr(findings, "_BRIEF_SECONDS", 0.3)
    with Toolbox({"spirv-opt": script(tmp_path, "hanging", body)}) as toolbox:
        judge = Judge(toolbox, Limits(seconds=1.5))
        inputs = launch(1, *[buffer("uint", [1])] * 3)
        case = Case(Language.SPIRV, kernel("%x = OpIMul %t %a %b  %r = OpNot %t %x"), (inputs,))
        (finding,) = judge.check(case, OPTIMISER).findings
        reduced = reduce_finding(judge, finding).finding
    assert operations(reduced.case) == {"OpIMul"}
    assert "no answer in 1.5 s" in reduced.evidence


def test_a_finding_that_does_not_show_again_comes_back_as_it_was(judge):
    case = files.load(KNOWN_BUGS / "opt-negate-udiv.spvasm")
    (finding,) = judge.check(case, [parse_route("spirv-opt@2024.3")]).findings
    fixed = replace(finding, case=replace(finding.case, route="spirv-opt"))
    reduction = reduce_finding(judge, fixed)
    assert (reduction.rate, reduction.finding) == (0, fixed)


def test_a_wrong_result_comes_down_to_a_version_that_drivers_take(judge):
    case = files.load(KNOWN_BUGS / "opt-negate-udiv.spvasm")
    case = replace(case, program=replace(case.program, version=(1, 6)))
    (finding,) = judge.check(case, [parse_route("spirv-opt@2024.3")]).findings
    reduced = reduce_finding(judge, finding, recipe=load_recipe("fast")).finding.case
    assert (reduced.program.version, reduced.target_env) == ((1, 0), "opencl1.2")


def test_a_wrong_result_comes_down_to_addresses_that_drivers_take(judge):
    case = files.parse(
        (KNOWN_BUGS / "opt-negate-udiv.spvasm").read_text().replace("Physical64", "Physical32"), Language.SPIRV
    )
    assert case.program.address_bits == 32
    (finding,) = judge.check(case, [parse_route("spirv-opt@2024.3")]).findings
    assert reduce_finding(judge, finding, recipe=load_recipe("fast")).finding.case.program.address_bits == 64


def test_a_saved_finding_in_c_gets_its_tree_back_unless_it_was_edited():
    generated = generate("opencl-c", 4)
    text = files.render(replace(generated.case, route="clang,llvm-spirv", flags={"clang": ("-O0",)}))
    assert _regenerated(files.parse(text, Language.OPENCL_C)).kernel == generated.kernel
    assert _regenerated(files.parse(text + "int more;", Language.OPENCL_C)) is None


def test_a_large_kernel_that_fails_to_compile_is_reduced_without_being_run_to_its_end(toolbox):
    budgets = []

    class Watched(Judge):
        def consult(self, case, max_steps=Options.max_steps):
            budgets.append(max_steps)
            return super().consult(case, max_steps)

    text = (KNOWN_BUGS / "translator-loop-merge-placement.cl").read_text()
    text += "".join(f"int f{number}(int a) {{ return a + {number}; }}\n" for number in range(500))
    case, request = (
        files.parse(text, Language.OPENCL_C),
        Request(routes=["clang,llvm-spirv"], flags={"clang": ("-O2",)}),
    )
    reduction = reduce_case(Run(load_recipe("default"), 1, None), Watched(toolbox), case, request)
    assert reduction.finding.kind == "invalid-output" and reduction.after < 50 < reduction.before == size(case)
    assert max(budgets) < Options.max_steps / 100


def test_a_built_in_keeps_its_type_though_no_validator_checks_it(tmp_path):
    with Toolbox(
        {"spirv-opt": rewriting_optimiser(tmp_path, "s/BuiltIn GlobalInvocationId/BuiltIn GlobalSize/")}
    ) as box:
        judge = Judge(box)
        finding, _ = first_fault(judge, "spirv-kernel", OPTIMISER)
        case = reduce_finding(judge, finding, recipe=load_recipe("default")).finding.case
    assert "BuiltIn GlobalInvocationId" in files.render(case)
    assert not inspect(case.program, case.target_env).violations


def test_a_function_whose_result_is_used_keeps_its_return(judge):
    text = """__attribute__((overloadable)) int2 vload_of(int a) { return (int2)(a, 1); }
    kernel void k(global int *out) { int2 v = vload_of(1); out[0] = v.x; }"""
    (finding,) = judge.check(
        Case(Language.OPENCL_C, text), [parse_route("clang@19,llvm-spirv@19", {"clang": ("-O0",)})]
    ).findings
    case = reduce_finding(judge, finding, recipe=load_recipe("fast")).finding.case
    assert "return" in case.program and size(case) < size(finding.case)


def reduced_on_its_route(judge, case):
    (finding,) = judge.check(case, [parse_route(case.route, case.flags)]).findings
    return reduce_finding(judge, finding).finding.case


def test_the_threshold_of_the_faulty_pass_is_lowered(toolbox):
    case = files.load(REGRESSIONS / "spirv-opt-loop-fission-carried-variable.spvasm")
    assert case.flags["spirv-opt"] == ("--loop-fission=4",)
    assert reduced_on_its_route(Judge(toolbox), case).flags["spirv-opt"] == ("--loop-fission=1",)


@pytest.mark.parametrize("stale", ["ulong", "float"])
def test_a_buffer_follows_a_parameter_whose_type_has_changed(toolbox, stale):
    source = "kernel void k(global int *a, global int *b) { *a = 1 >> *b | 1 << -*b; }"
    wide = launch(1, buffer(stale, [0]), buffer(stale, [0]))
    case = Case(Language.OPENCL_C, source, (wide,), route="clang@19,llvm-spirv@19", flags={"clang": ("-Os",)})
    (narrow,) = reduced_on_its_route(Judge(toolbox), case).launches
    assert [arg.type for arg in narrow.args.values()] == ["int", "int"]
