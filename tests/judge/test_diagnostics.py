import json
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, script

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.diagnostics import LANGUAGES, PLACES, TYPES, USES, combinations, compose
from spvfuzz.judge.check import Judge
from spvfuzz.judge.duplicates import same_fault
from spvfuzz.judge.host_code import host_lines, marks_a_kernel
from spvfuzz.judge.routes import parse_route
from spvfuzz.toolchain.find import find
from spvfuzz.tools.base import Status
from spvfuzz.tools.toolbox import Toolbox

FRONT = "clang@19,llvm-spirv@19"
IN_KERNEL, CALLED, UNUSED, _, HOST_ONLY = USES
LAUNCH = "template <class N, class F> __attribute__((sycl_kernel)) void launch(F body) { body(); }\n"


def check(judge, case, route=FRONT, level="-O0"):
    return judge.check(case, [parse_route(route, {"clang": (level,)})])


def blame(result):
    return [(finding.kind, finding.tool) for finding in result.findings]


def composed(language, type, place, use):
    return Case(language, compose(language, type, place, use))


@pytest.mark.parametrize("path", sorted(KNOWN_BUGS.glob("late-*")), ids=lambda path: path.stem)
def test_real_faults(judge, path):
    result = check(judge, files.load(path))
    assert blame(result) == [("late-diagnostic", "clang")]
    assert result.findings[0].version.startswith("19") and "llvm-spirv" in result.findings[0].case.route


def test_a_refusal_with_a_line_is_right(judge):
    result = check(judge, composed(Language.OPENCL_C, "__int128", "a typedef", IN_KERNEL))
    assert (result.verdict, result.routes[0].status) == ("agree", "diagnosed")
    assert result.routes[0].note.startswith("line 1: ")


def test_a_refusal_with_no_line_is_not(tmp_path):
    clang = script(tmp_path, "clang", f'exec {find("clang", "19").path} -fno-show-source-location "$@"')
    with Toolbox({"clang": clang}) as toolbox:
        result = check(Judge(toolbox), composed(Language.OPENCL_C, "__int128", "a typedef", IN_KERNEL), "clang")
    assert blame(result) == [("late-diagnostic", "clang")]


@pytest.mark.parametrize("language", LANGUAGES.values())
def test_a_type_that_reaches_no_code_is_no_fault(judge, language):
    assert not check(judge, composed(language, "_BitInt(96)", "a field", UNUSED)).findings
    assert blame(check(judge, composed(language, "_BitInt(96)", "a field", CALLED))) == [("late-diagnostic", "clang")]


def test_a_type_that_the_optimiser_makes_up_is_not_the_front_ends_fault(judge):
    case = files.load(KNOWN_BUGS / "translator-switch-narrowed-to-i2.cl")
    case = Case(case.language, f"typedef _BitInt(32) unused;\n{case.program}", case.launches)
    assert ("late-diagnostic", "clang") not in blame(check(judge, case, "clang@15,llvm-spirv@15", "-O2"))


def test_host_code_must_not_be_refused(tmp_path):
    refusal = """grep -Hn __float128 input.* | cut -d: -f1,2 |
        sed 's/$/:1: error: __float128 is not supported on this target/' | grep . && exit 1"""
    body = f'case "$*" in *sycl-is-device*) {refusal};; esac\nexec "{find("clang", "19").path}" "$@"'
    with Toolbox({"clang": script(tmp_path, "clang", body)}) as toolbox:
        host, called = (composed(Language.SYCL, "__float128", "auto", use) for use in (HOST_ONLY, CALLED))
        assert blame(check(Judge(toolbox), host, "clang")) == [("false-reject", "clang")]
        assert check(Judge(toolbox), called, "clang").verdict == "agree"


@pytest.mark.parametrize("use", [HOST_ONLY, CALLED])
def test_a_width_beyond_the_stated_limit_may_be_refused_anywhere(judge, use):
    assert check(judge, composed(Language.SYCL, "_BitInt(200)", "auto", use)).verdict == "agree"


@pytest.mark.parametrize(
    ("rest", "host_only"),
    [
        ("void m() { launch<int>([] {}); }", True),
        ("void h() { f(); }\nvoid m() { launch<int>([] {}); } // f", True),
        ("void m() { launch<int>([] { f(); }); }", False),
        ("void g() { f(); }\nvoid m() { launch<int>([] { g(); }); }", False),
        ("template <class F> void wrap(F x) { launch<int>(x); }\nvoid m() { wrap([] { f(); }); }", False),
        ("#define F f\nvoid m() { launch<int>([] { F(); }); }", False),
        ('#include "kernels.h"', False),
    ],
)
def test_what_counts_as_host_code(rest, host_only):
    source = "void f() { __int128 x; }\n" + LAUNCH + rest
    assert (1 in host_lines(source)) == host_only


def test_an_attribute_that_clang_ignores_marks_no_kernel():
    assert marks_a_kernel(LAUNCH) and not marks_a_kernel("__attribute__((sycl_kernel)) void launch() {}")


def test_host_code_that_is_compiled_for_the_device_is_one_fault_whatever_its_types(judge):
    cases = (composed(Language.SYCL, type, "a field", HOST_ONLY) for type in ("__float128", "_BitInt(96)"))
    assert {check(judge, case).findings[0].symptom for case in cases} == {"compiles host code for the device"}


def test_a_missing_check_is_one_fault_in_every_language_and_width(judge):
    first, *others = (
        check(judge, composed(language, f"_BitInt({bits})", "a field", CALLED)).findings[0]
        for language, bits in zip(LANGUAGES.values(), (24, 128, 96), strict=True)
    )
    assert all(same_fault(first, other) for other in others)
    assert not same_fault(first, check(judge, composed(Language.OPENCL_C, "mode(TI)", "a field", CALLED)).findings[0])


@pytest.mark.parametrize("language", LANGUAGES.values())
def test_every_hiding_place_compiles_with_a_harmless_type(toolbox, language):
    harmless = [each for each in combinations(language) if each[0] in ("float", "an array of one")]
    for place in {place for _, place, _ in harmless}:
        options = [each for each in harmless if each[1] == place]
        reply = toolbox.lower_source(composed(language, *options[len(place) % len(options)])).reply
        assert reply.status is Status.OK, reply.log
    assert len(combinations(Language.SYCL)) == len(TYPES) * len(PLACES) * len(USES)


def test_generated_sycl_is_read_back_and_judged(cli, tmp_path):
    assert cli("generate", "--lang", "sycl", "-n", 2, "--out", "made").returncode == 0
    done = cli("run", *sorted((tmp_path / "made").glob("*.cpp")), "--route", FRONT, "--json")
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    assert len(verdicts) == 2 and set(verdicts) <= {"agree", "disagree"}


def test_a_campaign_finds_a_late_diagnostic(cli):
    summary = json.loads(
        cli("fuzz", "diagnostics", "--cases", 16, "--seed", 1, "--jobs", 1, "--no-reduce", "--json").stdout
    )
    assert ("late-diagnostic", "clang") in {(each["kind"], each["tool"]) for each in summary["findings"]}


def test_a_reduction_keeps_the_kernel_that_the_case_launches(judge):
    header = "/*!\n[test]\nkernel_name: k\nglobal_size: 1 0 0\narg_in: 0 buffer long[1] 3\n!*/\n"
    source = "typedef int wide __attribute__((mode(TI))); kernel void k(global long *a) { *a = (wide)*a * *a >> 64; }"
    case = files.parse(header + source, Language.OPENCL_C)
    (finding,) = judge.check(case, [parse_route("clang@19,llvm-spirv@19", {"clang": ("-O0",)})]).findings
    assert finding.kind == "late-diagnostic" and judge.reproduces(finding, finding.case)
    assert not judge.reproduces(finding, replace(finding.case, program=source.replace("kernel ", "")))
