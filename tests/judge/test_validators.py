import json
import subprocess
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, rewriting_optimiser, script

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.judge.check import Judge
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.routes import parse_route
from spvfuzz.mutate.invalidate import rule_case
from spvfuzz.reduce.findings import reduce_finding
from spvfuzz.rules import samples
from spvfuzz.rules.book import RULES, inspect
from spvfuzz.rules.breaking import examples
from spvfuzz.rules.environment import environment
from spvfuzz.toolchain.find import find
from spvfuzz.tools.toolbox import Toolbox

OLD, NEW = "spirv-val@2024.3", "spirv-val@2026.4"


def check(judge, case, *routes, flags=None):
    return judge.check(case, [parse_route(route, flags) for route in routes])


def blame(result):
    return [(finding.kind, finding.tool) for finding in result.findings]


def sample_case(sample):
    module = samples.join(samples.empty(False, (1, 0)), sample, environment("opencl1.2"))
    return Case(Language.SPIRV, module, target_env="opencl1.2")


def planted(path, pattern, action, tool="spirv-val"):
    """The newest release of a tool, but for what it does with a module whose listing matches."""
    listing = find("spirv-dis", "2026.4").path
    body = f"""if [ -f input.spv ] && {listing} input.spv | grep -Eq '{pattern}'; then {action}; fi
exec {find(tool, "2026.4").path} "$@"
"""
    return script(path.parent, path.name, body)


@pytest.mark.parametrize(
    ("file", "kind", "bad", "good"),
    [
        ("val-float16-opencl", "false-reject", OLD, NEW),
        ("val-localsize-product-wraps", "false-reject", NEW, OLD),
        ("val-localsize-zero", "false-accept", OLD, NEW),
        ("val-rounding-mode-on-fadd", "false-accept", OLD, NEW),
        ("val-workgroupsize-builtin-zero", "false-accept", OLD, NEW),
    ],
)
def test_real_faults(judge, file, kind, bad, good):
    case = files.load(KNOWN_BUGS / f"{file}.spvasm")
    result = check(judge, case, bad, bad.replace("val", "opt"))
    assert blame(result) == [(kind, "spirv-val")]
    assert (result.reference.status == "invalid") == (kind == "false-accept")
    assert check(judge, case, good).verdict == "agree"


def test_the_stock_validators_mistake_is_not_blamed_on_who_emits_the_module(judge):
    source = "__attribute__((reqd_work_group_size(65536, 65536, 1))) kernel void k() {}"
    result = check(judge, Case(Language.OPENCL_C, source), "clang,llvm-spirv", f"clang,llvm-spirv,{NEW}")
    assert blame(result) == [("false-reject", "spirv-val")]


def test_a_false_complaint_does_not_make_an_invalid_module_valid(judge):
    case = sample_case("OpExecutionMode %main LocalSize 65536 65536 1; %x = OpIAdd %uint %uint_1 %float_1")
    result = check(judge, case, NEW)
    assert (result.verdict, result.reference.status) == ("agree", "invalid")


def test_a_rule_that_no_release_checks_is_a_gap(judge):
    case = sample_case("OpSwitch %uint_1 %end 1 %end 1 %end; %end = OpLabel")
    result = check(judge, case, NEW, OLD, "spirv-opt")
    assert [each.status for each in result.routes] == ["gap", "gap", "not run"]
    assert ([gap.title for gap in result.gaps], result.findings) == (["switch-cases-differ"], ())


def test_a_rule_that_it_checks_elsewhere_is_a_fault(judge):
    (finding,) = check(judge, sample_case("%x = OpNot %short %any_short"), NEW).findings
    assert (finding.kind, finding.signature) == ("false-accept", "accepts kernel-signedness")
    assert "checks that rule in other modules" in finding.evidence


def test_a_later_release_is_believed_where_spvfuzz_has_no_rule(judge):
    case = sample_case("OpGroupWaitEvents %uint_2 %float_1 %var_Function_event")
    assert not inspect(case.program, "opencl1.2").violations
    assert blame(check(judge, case, OLD, NEW)) == [("false-accept", "spirv-val")]


def test_flags_that_change_the_answer_are_no_fault(judge):
    case = sample_case("%S = OpTypeStruct %uint %uint")
    result = check(judge, case, NEW, flags={"spirv-val": ("--max-struct-members", "1")})
    assert [each.status for each in result.routes] == ["unchecked"]


def test_a_false_accept_reduces_to_an_invalid_module(judge):
    case = sample_case("OpExecutionMode %main LocalSize 4 0 2; %x = OpNot %uint %uint_1; OpStore %var_Function_uint %x")
    reduced = reduce_finding(judge, check(judge, case, OLD).findings[0]).finding.case
    assert len(reduced.program.insts) < len(case.program.insts)
    assert RULES["workgroup-size-zero"] in inspect(reduced.program, reduced.target_env).broken


@pytest.mark.parametrize(("tool", "blamed"), [("spirv-val", [("crash", "spirv-val")]), ("spirv-opt", [])])
def test_only_a_validator_must_not_crash_on_invalid_input(tmp_path, tool, blamed):
    with Toolbox({tool: planted(tmp_path / tool, "LocalSize 4 0", "kill -SEGV $$", tool)}) as toolbox:
        assert blame(check(Judge(toolbox), files.load(KNOWN_BUGS / "val-localsize-zero.spvasm"), tool)) == blamed


def test_a_tool_is_not_blamed_for_a_trusted_module_that_breaks_a_gap(tmp_path):
    case = sample_case("OpSwitch %uint_1 %end 1 %end 1 %end; %end = OpLabel")
    with Toolbox({"spirv-opt": planted(tmp_path / "opt", "OpSwitch", "kill -SEGV $$", "spirv-opt")}) as toolbox:
        judge = Judge(toolbox)
        sound = sample_case("OpSwitch %uint_1 %end 1 %end 2 %end; %end = OpLabel")
        (finding,) = check(judge, sound, "spirv-opt").findings
        assert judge.reproduces(finding, replace(finding.case, program=case.program)) is None


def test_output_that_only_the_rules_find_invalid_is_blamed_on_its_maker(tmp_path):
    overrides = {
        "spirv-opt@maker": rewriting_optimiser(tmp_path, "/OpSwitch/s/ 2 %/ 1 %/"),
        "spirv-opt@victim": planted(tmp_path / "victim", "OpSwitch", "kill -SEGV $$", "spirv-opt"),
    }
    case = sample_case("OpSwitch %uint_1 %end 1 %end 2 %end; %end = OpLabel")
    with Toolbox(overrides) as toolbox:
        (finding,) = check(Judge(toolbox), case, "spirv-opt@maker,spirv-opt@victim").findings
        assert (finding.kind, finding.symptom) == ("invalid-output", "breaks switch-cases-differ")
        assert finding.evidence.startswith("spirv-opt@maker")
        assert Judge(toolbox).reproduces(finding, finding.case)
        script = reproduction(Judge(toolbox), finding, "case.spvasm")
    files.save(finding.case, tmp_path / "case.spvasm")
    listed = subprocess.run("\n".join(script.commands), shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert "OpSwitch %uint_1 %7 1 %7 1 %7" in listed.stdout and "breaks switch-cases-differ" in script.commands[-1]


def test_refusing_the_64_bit_workgroup_size_is_found(judge, tmp_path):
    control = files.load(KNOWN_BUGS / "control-workgroupsize-64bit.spvasm")
    assert check(judge, control, OLD, NEW).verdict == "agree"
    strict = planted(tmp_path / "val", "WorkGroupSize = OpVariable .*v3ulong", "echo 'error: not 32-bit'; exit 1")
    near = examples(RULES["opencl-builtin"], samples.empty(False, (1, 0)), "opencl1.2")
    cases = [replace(control, program=each.module) for each in near if not each.violation]
    with Toolbox({"spirv-val": strict}) as toolbox:
        assert blame(check(Judge(toolbox), control, "spirv-val")) == [("false-reject", "spirv-val")]
        assert any(check(Judge(toolbox), case, "spirv-val").findings for case in cases)


def test_seeded_cases_show_no_fault_of_the_newest_release_but_those_audited(judge):
    audited = ("product of zero", "Int64Atomics", "kernel-signedness", "function-type", "accepts version", "(Constant)")
    results = [check(judge, rule_case(seed), NEW) for seed in range(60)]
    found = [finding.signature for result in results for finding in result.findings]
    assert not [signature for signature in found if not any(words in signature for words in audited)]
    assert {result.verdict for result in results} <= {"agree", "disagree"}


def test_a_campaign_reports_findings_and_gaps_apart(cli):
    done = cli("fuzz", "validator", "--route", OLD, "--target-env", "opencl1.2", "--cases", 120, "--seed", 1,
               "--jobs", 1, "--no-reduce", "--json")  # fmt: skip
    summary = json.loads(done.stdout)
    assert "false-accept" in {finding["kind"] for finding in summary["findings"]}
    assert summary["gaps"] and not summary["errors"]
    gap = summary["gaps"][0]
    again = json.loads(cli("run", gap["case"], "--route", OLD, "--json").stdout)
    assert gap["rule"] in [each["rule"] for each in again["gaps"]]
