from dataclasses import replace

import pytest
from support import KNOWN_BUGS, buffer, kernel, launch, script

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import parse_route
from spvfuzz.toolchain.find import find
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox, parse_overrides

SAME_PLACE = "t + get_global_id(0) + get_global_offset(0)"
SOURCES = {
    "`pure`": "__attribute__((pure, noinline)) int set(global int *a) { return *a = 2; }\n"
    "int f(global int *a, global int *b) { *a = 1; set(b); return *a; }",
    "another type": "int f(global int *a, global float *b) { *a = 1; *b = 2; return *a; }",
    "`restrict`": "int f(global int *restrict a, global int *restrict b) { *a = 1; *b = 2; return *a; }",
    "__OPTIMIZE__": "int f(global int *a, global int *b) {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\nreturn 2; }",
}
CALLER = """target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %o) {{
  %own = call spir_func i64 @_Z13get_global_idj(i32 0)
  %p = getelementptr i32, ptr addrspace(1) %o, i64 %own
  %r = call {convention} i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %p)
  store i32 %r, ptr addrspace(1) %p
  ret void
}}
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_func i32 @f(ptr addrspace(1) {mark} %x, ptr addrspace(1) %y) noinline {{
  {first}
  store i32 1, ptr addrspace(1) %x
  store i32 2, ptr addrspace(1) %y
  %v = load i32, ptr addrspace(1) %x{metadata}
  ret i32 %v
}}
!0 = !{{i32 7, i32 8}}
"""
SOUND = {"convention": "spir_func", "mark": "", "first": "", "metadata": ""}


def check(judge, text, language, route):
    return judge.check(files.parse(text, language), [parse_route(route, {})])


@pytest.mark.parametrize("cause", SOURCES)
def test_clang_is_not_blamed_for_what_the_source_left_open(judge, cause):
    call = f"o[get_global_id(0)] = f(t + get_global_id(0), (global void *)({SAME_PLACE}));"
    text = f"{SOURCES[cause]}\nkernel void k(global int *o, global int *t) {{ {call} }}"
    result = check(judge, text, Language.OPENCL_C, "clang")
    assert (result.verdict, [route.status for route in result.routes]) == ("inconclusive", ["ok", "unchecked"])
    assert cause in result.routes[1].note


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"convention": ""}, "calling convention"),
        ({"mark": "noalias"}, "noalias"),
        ({"metadata": ", !range !0"}, "metadata"),
        (
            {"first": "br i1 true, label %a, label %b\na:\n%n = xor i32 0, 0\nbr label %b\nb:\n%m = xor i32 %n, 0"},
            "does not dominate",
        ),
    ],
)
def test_opt_is_not_blamed_for_broken_ir(judge, change, cause):
    text = CALLER.format(**SOUND | change)
    result = check(judge, text, Language.LLVM, "opt")
    assert not result.findings and cause in result.routes[0].note


def test_a_real_fault_stands_in_a_kernel_with_restrict_and_macros(judge):
    text = (KNOWN_BUGS / "translator-user-function-named-convert.cl").read_text()
    text += "\n#ifdef __SPIR__\nint unused(global int *restrict p) { return *p; }\n#endif\n"
    (finding,) = check(judge, text, Language.OPENCL_C, "clang@19,llvm-spirv@19").findings
    assert finding.tool == "llvm-spirv"


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("int *p; { int x = 5; p = &x; } o[0] = *p;", "undefined", "dangling"),
        ("for (int i = 0; i < 2; i++) { int x; if (!i) x = 7; o[i] = x; }", "undefined", "unset"),
        ("union { uchar c; bool b; } u = {2}; o[0] = u.b;", "undefined", "buffer"),
        ("o[0] = __OPENCL_VERSION__;", "ok", ""),
    ],
)
def test_source_is_read_with_its_scopes_and_the_device_version(judge, body, status, reason):
    oracle = judge.consult(files.parse(f"kernel void k(global int *o) {{ {body} }}", Language.OPENCL_C))
    assert oracle.status == status and reason in oracle.reason


def test_made_up_inputs_give_a_bool_no_other_value(judge):
    text = """typedef struct { bool b; int x; } S;
    kernel void k(global int *o, global S *a) { int g = get_global_id(0); o[g] = a[g].b * 2; }"""
    assert check(judge, text, Language.OPENCL_C, "clang").verdict == "agree"


def test_a_module_that_breaks_no_alias_accuses_nobody(judge):
    function = """%ht = OpTypeFunction %t %p %p  %h = OpFunction %t DontInline %ht
        %x = OpFunctionParameter %p  %y = OpFunctionParameter %p  %l = OpLabel
        OpStore %x %one  OpStore %y %zero  %v = OpLoad %t %x  OpReturnValue %v  OpFunctionEnd"""
    promise = "OpDecorate %x FuncParamAttr NoAlias"
    module = kernel("%r = OpFunctionCall %t %h %pa %pa", declarations=function, decorations=promise)
    result = judge.check(Case(Language.SPIRV, module), [parse_route("llvm-spirv,opt", {})])
    assert result.verdict == "inconclusive" and "NoAlias" in result.routes[0].note


def test_a_driver_may_refuse_a_redeclared_built_in(judge):
    text = "float dot(float a, float b) { return a + b; } kernel void k(global float *o) { *o = dot(1.f, 2.f); }"
    (route,) = check(judge, text, Language.OPENCL_C, "pocl").routes
    assert route.status == "unchecked" and "redeclaration of" in route.note


@pytest.mark.parametrize("flags", [{"llvm-spirv": ("--nonsense",)}, {"clang": ("-fsyntax-only",)}])
def test_flags_that_nothing_passes_with_are_no_finding(judge, flags):
    case = files.parse("kernel void k(global int *o) { *o = 1; }", Language.OPENCL_C)
    result = judge.check(case, [parse_route("clang,llvm-spirv", flags)])
    assert {route.status for route in result.routes} == {"unsupported"}


def test_bitcode_named_as_text_is_unreadable():
    with pytest.raises(InputError, match="not LLVM IR as text"):
        files.parse("BC\xc0\xde5\x14", Language.LLVM)


def test_a_plain_inline_function_is_run(judge):
    text = "inline int next(int x) { return x + 1; } kernel void k(global int *o) { *o = next(2); }"
    result = check(judge, text, Language.OPENCL_C, "clang")
    assert (result.verdict, [route.status for route in result.routes]) == ("agree", ["unchecked", "ok"])


@pytest.mark.parametrize(("name", "status"), [("`restrict`", "unchecked"), ("planted", "wrong-result")])
def test_a_vote_accuses_nobody_over_an_assumption(judge, name, status):
    if "oclgrind" not in judge.toolbox.installed():
        pytest.skip("needs Oclgrind")
    function = SOURCES.get(name, "int f(global int *a, global int *b) { int x = 2; { int y = 3; return x; } }")
    source = f"{function}\nkernel void k(global int *t) {{ t[0] = f(t, {SAME_PLACE}); }}"
    given = launch(1, buffer("int", [0]))
    oracle = judge.consult(Case(Language.OPENCL_C, source, (given,)))
    flags = {"oclgrind": ("-cl-opt-disable",), "pocl": ("-Dx=y",)}
    unable = replace(oracle, case=oracle.with_expected(), status="unsupported")
    result = judge.along(unable, [parse_route(driver, flags) for driver in flags])
    assert [route.status for route in result.routes] == ["ok", status]


def test_a_limit_that_no_case_could_meet_accuses_nobody(tmp_path):
    slow = script(tmp_path, "spirv-opt", f'sleep 0.4; exec {find("spirv-opt").path} "$@"')
    with Toolbox(parse_overrides([f"spirv-opt={slow}"])) as toolbox:
        case = Case(Language.SPIRV, kernel("%r = OpIAdd %t %a %b"), (launch(1, *[buffer("uint", [1])] * 3),))
        result = Judge(toolbox, Limits(seconds=0.1)).check(case, [parse_route("spirv-opt")])
    assert (result.verdict, result.routes[0].status) == ("inconclusive", "unchecked")
