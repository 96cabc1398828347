import subprocess
import sys
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, REGRESSIONS, buffer, kernel, launch, rewriting_optimiser, script

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language, Launch
from spvfuzz.judge.check import Judge
from spvfuzz.judge.duplicates import same_fault
from spvfuzz.judge.remains import refine
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.routes import choose_routes, parse_route
from spvfuzz.judge.signatures import excerpt, generalise, symptom
from spvfuzz.toolchain.find import find, is_present
from spvfuzz.tools.base import Limits, Reply, Status
from spvfuzz.tools.toolbox import Toolbox

O2 = {"clang": ("-O2",)}
DEAD_BRANCHES = {"spirv-opt": ("--loop-unroll", "--eliminate-dead-branches")}
FRONT = "clang@19,llvm-spirv@19"


def check(judge, case, *routes, flags=None):
    return judge.check(case, [parse_route(route, flags) for route in routes])


def blame(result):
    return [(finding.kind, finding.tool) for finding in result.findings]


@pytest.mark.parametrize(
    ("file", "route", "flags", "kind", "tool", "fixed"),
    [
        ("opt-negate-udiv.spvasm", "spirv-opt@2024.3", {}, "wrong-result", "spirv-opt", "spirv-opt@2026.4"),
        ("opt-negate-udiv.spvasm", "spirv-opt@2024.3,pocl", {}, "wrong-result", "spirv-opt", "pocl"),
        ("opt-store-through-loaded-pointer.spvasm", "spirv-opt@2026.4", {}, "wrong-result", "spirv-opt", None),
        ("opt-dead-branch-crash.spvasm", "spirv-opt@2024.3", DEAD_BRANCHES, "crash", "spirv-opt", "spirv-opt@2026.4"),
        ("translator-reverse-mixed-width-shift.spvasm", "llvm-spirv@19", {}, "false-reject", "llvm-spirv", None),
        ("translator-reverse-mixed-width-shift.spvasm", "pocl@7.1", {}, "false-reject", "llvm-spirv", None),
        ("translator-loop-merge-placement.cl", FRONT, O2, "invalid-output", "llvm-spirv", "pocl"),
        ("translator-sitofp-bool.cl", f"{FRONT},pocl", O2, "wrong-result", "llvm-spirv", "clang@19"),
        ("translator-user-function-named-convert.cl", FRONT, {}, "wrong-result", "llvm-spirv", "clang@19"),
        ("pocl-barrier-in-varying-loop.cl", "pocl@7.1", {}, "wrong-result", "pocl", None),
        ("pocl-load-redone-after-barrier.cl", "pocl@7.1", {}, "wrong-result", "pocl", None),
        ("backend-any-int-vector.cl", "clang@19,llc@22", {"clang": ("-O0",)}, "invalid-output", "llc", None),
        ("backend-convert-long-sign.cl", "clang@19,llc@22", {"clang": ("-O0",)}, "wrong-result", "llc", FRONT),
        ("backend-sitofp-bool.cl", "clang@19,llc@22", O2, "wrong-result", "llc", None),
    ],
)
def test_real_faults(judge, file, route, flags, kind, tool, fixed):
    case = files.load(KNOWN_BUGS / file)
    result = check(judge, case, route, flags=flags)
    assert (result.verdict, blame(result)) == ("disagree", [(kind, tool)])
    finding = result.findings[0]
    saved = files.parse(files.render(finding.case), case.language)
    assert judge.check(saved, choose_routes(judge.toolbox, saved, [], {})).findings[0].id == finding.id
    if fixed:
        assert check(judge, case, fixed, flags=flags).verdict == "agree"


def arithmetic(body, a=6, b=3, **parts):
    return Case(Language.SPIRV, kernel(body, **parts), (launch(1, *(buffer("uint", [n]) for n in (0, a, b))),))


def through(tool, case, limits=None):
    with Toolbox({"spirv-opt": tool}) as toolbox:
        return check(Judge(toolbox, limits), case, "spirv-opt")


@pytest.mark.parametrize(
    ("sed", "kinds"),
    [
        ("s/OpUDiv/OpSDiv/", []),  # the same on these inputs
        ("s/OpUDiv/OpUMod/", ["wrong-result"]),
        ("s/OpUDiv/OpFDiv/", ["invalid-output"]),
        (r"s/OpUDiv (%\w+) .*/OpUndef \1/", ["wrong-result"]),
        (r"s/^(%\w+) = OpUDiv (%\w+) (%\w+) .*/%z = OpISub \2 \3 \3\n%q = OpUDiv \2 \3 %z\n&/", ["wrong-result"]),
    ],
)
def test_planted_rewrites(tmp_path, sed, kinds):
    result = through(rewriting_optimiser(tmp_path, sed), arithmetic("%r = OpUDiv %t %a %b"))
    assert blame(result) == [(kind, "spirv-opt") for kind in kinds]


def test_no_wrong_result_is_reported_for_an_undefined_case(tmp_path):
    result = through(rewriting_optimiser(tmp_path, "s/OpUDiv/OpIAdd/"), arithmetic("%r = OpUDiv %t %a %b", b=0))
    assert (result.verdict, result.findings) == ("undefined", ())


@pytest.mark.parametrize(
    ("misdeed", "kind"),
    [("kill -SEGV $$", "crash"), ("exec sleep 30", "hang"), ("exec yes", "hang"), ("exit 0", "false-reject")],
)
def test_a_tool_that_misbehaves(tmp_path, misdeed, kind):
    dis, real = find("spirv-dis").path, find("spirv-opt").path
    body = f'case "$*" in *-O*) "{dis}" input.spv | grep -q OpUDiv && {{ {misdeed}; }};; esac\nexec "{real}" "$@"'
    result = through(script(tmp_path, "opt", body), arithmetic("%r = OpUDiv %t %a %b"), Limits(seconds=2))
    assert blame(result) == [(kind, "spirv-opt")]


@pytest.mark.parametrize("member", ["NAN", "sin((half)in[0])"])
@pytest.mark.parametrize("use", ["out[0] = a[0].h;", "if (isnan(a[0].h * 0 + NAN)) out[0] = a[0].h;"])
def test_an_inexact_member_that_is_moved_with_its_padding_stays_defined(judge, member, use):
    source = f"""/*!\n[test]\nkernel_name: k\nglobal_size: 1 0 0
        arg_in: 0 buffer uint[1] 1\narg_in: 1 buffer half[1] 0\n!*/
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef struct {{ uint u; half h; }} S;
        kernel void k(global uint *in, global half *out) {{
            S a[2] = {{{{0}}, {{7, {member}}}}}; a[0] = a[in[0]]; {use} }}"""
    result = check(judge, files.parse(source, Language.OPENCL_C), "clang@19", flags=O2)
    assert result.reference.status == "ok" and not result.findings


def test_invalid_input_blames_nobody(judge):
    result = check(judge, arithmetic("%r = OpFAdd %t %a %b"), "spirv-opt", "pocl")
    assert (result.verdict, result.reference.status, result.findings) == ("inconclusive", "invalid", ())


def test_a_shared_prefix_runs_once(tmp_path):
    counting = script(tmp_path, "opt", f'echo >> "{tmp_path}/calls"\nexec "{find("spirv-opt").path}" "$@"')
    with Toolbox({"spirv-opt": counting}) as toolbox:
        toolbox.get("spirv-opt")
        (tmp_path / "calls").unlink()
        routes = "spirv-opt", "spirv-opt,spirv-val", "spirv-opt,llvm-spirv"
        assert check(Judge(toolbox), arithmetic("%r = OpIAdd %t %a %b"), *routes).verdict == "agree"
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_candidate_that_is_undefined_does_not_reproduce(judge):
    case = files.load(KNOWN_BUGS / "opt-negate-udiv.spvasm")
    finding = check(judge, case, "spirv-opt@2024.3").findings[0]
    assert judge.reproduces(finding, finding.case).signature == finding.signature
    short = replace(finding.case.launches[0], args={0: buffer("uint", [0]), 1: buffer("uchar", [21])})
    assert judge.reproduces(finding, replace(finding.case, launches=(short,))) is None


def test_wrong_results_are_told_apart_once_refined(judge):
    names = "opt-negate-udiv.spvasm", "opt-store-through-loaded-pointer.spvasm"
    a, b = (
        refine(judge, check(judge, files.load(KNOWN_BUGS / name), "spirv-opt@2024.3").findings[0]) for name in names
    )
    assert "OpUDiv" in a.signature and not a.provisional
    assert not same_fault(a, b)
    assert same_fault(a, replace(a, operations=(*a.operations, "OpIAdd")))


def test_signatures_ignore_ids_numbers_and_paths():
    one = generalise("error: line 45: ID '12[%foo]' has not been defined in /tmp/a1/input.spv at 0x7f12")
    assert one == generalise("error: line 7: ID '3[%3]' has not been defined in /x/y.spv at 0xab")
    assert one != generalise("error: line 7: ID '3[%3]' defined in block '4[%4]' does not dominate its use")


def test_signatures_ignore_how_many_results_an_instruction_has():
    results = (", ".join(f"%{n}:_(s8)" for n in range(count)) for count in (2, 4, 256, 1024))
    replies = (Reply(Status.CRASH, log=f"LLVM ERROR: {each} = G_UNMERGE_VALUES %99:_(s64)") for each in results)
    assert set(map(symptom, replies)) == {"LLVM ERROR: ID, ID = G_UNMERGE_VALUES ID"}


def test_a_broken_function_goes_by_what_the_verifier_says_of_it():
    log = "1 warning generated.\n{}\n  %7 = call i32 @f()\nLLVM ERROR: Broken function found, compilation aborted!\n"
    for words in ("Invalid bitcast", "Call parameter type does not match function signature!"):
        assert symptom(Reply(Status.CRASH, log=log.format(words))) == words


def test_drivers_vote_where_the_reference_cannot_run(judge):
    case = arithmetic("%r = OpIAdd %t %a %b")
    head = "kernel void k(global uint *o, global uint *a, global uint *b) {\n"
    source = head + 'uint x = a[0]; __asm__("" : "+r"(x)); o[0] = x + b[0]; }'
    expected = judge.consult(case).with_expected().launches
    result = check(judge, Case(Language.OPENCL_C, source, expected), "pocl")
    assert (result.reference.status, result.verdict, result.by_vote) == ("unsupported", "agree", True)
    assert check(judge, Case(Language.OPENCL_C, source, case.launches), "pocl").verdict == "inconclusive"


def test_of_a_huge_launch_only_sampled_and_disputed_groups_are_interpreted(judge):
    items = 1 << 20
    source = (
        "kernel void k(global uchar *o) { uchar x = 0; for (int j = 0; j < 99; j++) x += 2; o[get_global_id(0)] = x; }"
    )
    right = bytearray([198] * items)
    right[500_000] = 0
    given = Launch("k", (items,), (64,), {0: buffer("uchar", [0] * items)})
    oracle = judge.consult(Case(Language.OPENCL_C, source, (given,)))
    assert len(oracle.options[0].groups) < 10
    stated = replace(oracle.outcomes[0].expected(given)[0], data=bytes(right), unspecified=frozenset())
    result = check(judge, Case(Language.OPENCL_C, source, (replace(given, expected={0: stated}),)), "pocl")
    assert 500_000 // 64 in result.reference.options[0].groups
    assert (result.verdict, result.reference.header) == ("agree", "mismatch")


def test_a_result_from_some_orders_of_atomics_confirms_but_never_accuses(judge):
    body = "kernel void k(global int *o, global int *n) { if (atomic_inc(n) == 2) atomic_add(o, N); }"
    given = launch(4, buffer("int", [0]), buffer("int", [0]))
    body = f"#ifndef N\n#define N 5\n#endif\n{body}"
    assert judge.consult(Case(Language.OPENCL_C, body, (given,))).status == "inconclusive"
    case = Case(Language.OPENCL_C, f"// --atomics 1 -g 4,1,1 -l 4,1,1\n{body}", (given,))
    assert check(judge, case, "pocl").verdict == "agree"
    result = check(judge, case, "pocl", flags={"pocl": ("-DN=6",)})
    assert (result.routes[0].status, result.findings) == ("unchecked", ())


def test_a_frame_in_an_anonymous_namespace_names_a_crash():
    log = "#3 0x7f10 (/lib/libLLVM.so+0x12)\n#4 0x7f20 (anonymous namespace)::Emit::run(F&) a.cpp:0:0\n#5 0x7f30 main\n"
    assert (
        symptom(Reply(Status.CRASH, log=log, ending="SIGSEGV")) == "SIGSEGV at (anonymous namespace)::Emit::run < main"
    )


def test_evidence_gives_a_repeated_line_once():
    assert excerpt("a\na\n" + "stuck\n" * 40 + "b") == "a\na\nstuck\n[40 times]\nb"


def test_evidence_starts_after_a_long_dump():
    assert excerpt("%1 = G_ADD\n" * 500 + "*** Bad machine code: no def ***\n- here") == (
        "[...]\n*** Bad machine code: no def ***\n- here"
    )


def stray_decoration(decoration, declaration, body="%r = OpCopyObject %t %a"):
    """The translator gives a group every decoration that stands before it."""
    notes = f"OpDecorate %other {decoration}\n%group = OpDecorationGroup\nOpGroupDecorate %group %out"
    module = kernel(body, declarations=declaration, decorations=notes)
    return Case(Language.SPIRV, replace(module, version=(1, 1)), (launch(1, *[buffer("uint", [0])] * 3),))


@pytest.mark.skipif(not is_present("llc"), reason="llc is not installed")
def test_llc_is_not_blamed_for_decorations_that_the_translator_misplaced(judge):
    case = stray_decoration("SpecId 1", "%other = OpSpecConstant %t 1")
    (finding,) = judge.check(case, [parse_route("llvm-spirv@19,llc")]).findings
    assert finding.tool == "llvm-spirv" and "llc" not in finding.case.route


@pytest.mark.skipif(not is_present("llc"), reason="llc is not installed")
def test_nor_where_it_has_a_fault_of_its_own_in_the_same_case(judge):
    body = "%any = OpAny %bool %both  %r = OpSelect %t %any %a %b"
    declarations = "%other = OpSpecConstant %t 1  %v2bool = OpTypeVector %bool 2  %both = OpConstantNull %v2bool"
    case = stray_decoration("SpecId 1", declarations, body)
    (finding,) = judge.check(case, [parse_route("llvm-spirv@19,llc@22")]).findings
    assert (finding.tool, "SpecId" in finding.symptom) in (("llvm-spirv", True), ("llc", False))


def test_a_function_that_is_taken_for_a_built_in_is_one_fault_however_it_fails(judge):
    def found(name, parameters, arguments):
        source = f"""__attribute__((overloadable)) int {name}({parameters}) {{ return 1; }}
            kernel void k(global int *out) {{ *out = {name}({arguments}); }}"""
        case = Case(Language.OPENCL_C, source, (launch(1, buffer("int", [0])),))
        return refine(judge, check(judge, case, FRONT, flags={"clang": ("-O0",)}).findings[0])

    one, other = found("read_imagef1", "", ""), found("read_imagef2", "int a, int b", "1, 2")
    assert one.symptom != other.symptom and same_fault(one, other)
    assert one.cause == "a function named like a built-in"


def test_what_a_decoration_group_does_to_each_decoration_is_one_fault(judge):
    cases = (
        stray_decoration("SpecId 1", "%other = OpSpecConstant %t 1"),
        stray_decoration("CPacked", "%other = OpTypeStruct %t"),
    )
    route = parse_route("llvm-spirv@19,llvm-spirv@19")
    one, other = (refine(judge, judge.check(case, [route]).findings[0]) for case in cases)
    assert one.symptom != other.symptom and same_fault(one, other)


@pytest.mark.skipif(not is_present("rusticl"), reason="rusticl is not installed")
def test_rusticl_is_not_blamed_for_a_fault_of_the_translator_inside_it(judge):
    source = files.load(KNOWN_BUGS / "translator-user-function-named-convert.cl")
    assert [found.tool for found in judge.check(source, [parse_route("rusticl")]).findings] == ["llvm-spirv"]


def test_a_cast_that_makes_no_sense_is_the_translators_fault_on_a_driver_too(judge):
    declarations = "%byte = OpTypeInt 8 0  %small = OpConstant %byte 135  %wide = OpSpecConstantOp %t SConvert %small"
    module = kernel("%r = OpCopyObject %t %wide", declarations=declarations)
    case = Case(Language.SPIRV, module, (launch(1, *[buffer("uint", [0])] * 3),))
    for route in ("llvm-spirv@19", "pocl"):
        (finding,) = judge.check(case, [parse_route(route)]).findings
        assert (finding.kind, finding.tool) == ("wrong-result", "llvm-spirv")


def test_lines_of_progress_are_no_signature():
    log = "Compilation started\nCompilation done\nLinking started\nInvalid phi record"
    assert symptom(Reply(Status.REJECTED, log=log)) == "Invalid phi record"


def test_the_tolerance_of_its_neighbour_does_not_hide_a_wrong_zero_from_the_plain_commands(judge, tmp_path):
    source = "kernel void k(global float *out, global float *in) { out[0] = sinpi(in[0]); out[1] = sinpi(in[1]); }"
    case = Case(Language.OPENCL_C, source, (launch(1, buffer("float", [0, 0]), buffer("float", [1, 0.3])),))
    (finding,) = judge.check(case, [parse_route("pocl@7.1")]).findings
    commands = reproduction(judge, finding, "case.cl")
    for name, text in {"case.cl": source, **commands.files}.items():
        (tmp_path / name).write_text(text)
    assert subprocess.run(["sh", "-ec", "\n".join(commands.commands)], cwd=tmp_path).returncode == 1


def test_a_pass_that_crashes_on_an_earlier_one_s_invalid_output_is_not_named(judge):
    case = files.load(REGRESSIONS / "spirv-opt-partial-unroll-copies-merge-block.spvasm")
    first = case.flags["spirv-opt"]
    flags = {"spirv-opt": (*first, "--eliminate-dead-branches", "--copy-propagate-arrays")}
    unnamed = Judge(judge.toolbox)
    unnamed.names_passes = False
    assert blame(check(unnamed, case, case.route, flags=flags)) == [("crash", "spirv-opt")]
    (found,) = check(judge, case, case.route, flags=flags).findings
    assert (found.kind, found.culprit) == ("invalid-output", "--loop-unroll-partial")
    assert found.case.flags == {"spirv-opt": first}


def test_a_driver_is_not_blamed_for_crashing_on_what_its_translator_left_undefined(judge, monkeypatch):
    narrow = "%short = OpTypeInt 16 0  %few = OpConstant %short 3  %wide = OpSpecConstantOp %t SConvert %few"
    case = arithmetic("%r = OpCopyObject %t %wide", declarations=narrow, imports="OpCapability Int16")
    driver = judge.toolbox.get("pocl")
    crash = Reply(Status.CRASH, ending="SIGSEGV")
    monkeypatch.setattr(driver, "attempt", lambda job: crash)
    assert blame(check(judge, case, "pocl")) == [("crash", "pocl")]
    monkeypatch.setattr(driver, "attempt", lambda job: crash if job.case.launches else Reply(Status.OK))
    assert blame(check(judge, case, "pocl")) == [("wrong-result", "llvm-spirv")]
    assert blame(check(judge, arithmetic("%r = OpIAdd %t %a %b"), "pocl")) == [("crash", "pocl")]


def last_command(judge, case, route, folder):
    (finding,) = check(judge, case, route).findings
    plain = reproduction(judge, finding, name := f"case{case.language.value}")
    files.save(finding.case, folder / name)
    for name, text in plain.files.items():
        (folder / name).write_text(text)
    return subprocess.run(["sh", "-ec", "\n".join(plain.commands)], cwd=folder, capture_output=True, text=True)


def test_the_commands_for_a_tool_that_eats_memory_limit_it(tmp_path):
    real = find("spirv-opt").path
    eat = f"exec {sys.executable} -c 'import time; held = bytes([1]) * (400 << 20); time.sleep(20)'"
    greedy = script(tmp_path, "spirv-opt", f'for word; do grep -qs greedy "$word" && {eat}; done; exec {real} "$@"')
    case = arithmetic("%r = OpIAdd %t %a %b", modes='OpName %k "greedy"')
    with Toolbox({"spirv-opt": greedy}) as toolbox:
        done = last_command(Judge(toolbox, Limits(memory=200 << 20)), case, "spirv-opt", tmp_path)
    assert done.returncode and "MemoryError" in done.stderr


@pytest.mark.parametrize(
    ("body", "level", "status"),
    [("uint4 v = 1u;", "-O0", "unchecked"), ("bool b = *a > 1; int c = (char)*a; *a = b;", "-O2", "unsupported")],
)
def test_debug_information_that_is_beyond_the_validator_or_the_translator_is_no_finding(judge, body, level, status):
    case = Case(Language.OPENCL_C, f"kernel void k(global uint *a) {{ {body} }}")
    result = check(judge, case, FRONT, flags={"clang": (level, "-g")})
    assert not result.findings and [each.status for each in result.routes] == [status]
