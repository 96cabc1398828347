import json
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from model.litmus_texts import ask, message_passing, outcomes, store_buffering
from support import script

from spvfuzz.campaign.sources import SOURCES
from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.litmus import litmus_case, litmus_test
from spvfuzz.judge import subjects
from spvfuzz.judge.check import Judge
from spvfuzz.judge.reproduction import reproduction
from spvfuzz.judge.routes import parse_route
from spvfuzz.judge.validity import objection
from spvfuzz.model.litmus import reader, to_c, tree
from spvfuzz.model.litmus.placement import INSTANCES, Flavour, place
from spvfuzz.mutate.litmus import mutant, mutants
from spvfuzz.reduce.findings import reduce_finding
from spvfuzz.spirv import binary
from spvfuzz.tools import dartagnan
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox

WEAKENER = Path(__file__).with_name("weakener.py")


def weakener(folder, fault):
    return script(folder, fault, f'exec "{sys.executable}" -S "{WEAKENER}" {fault} "$@"')


def litmus(text, env=None):
    return Case(Language.LITMUS, text, target_env=env)


def run(judge, case, route):
    return judge.check(case, [parse_route(route)])


def test_the_generator_reaches_everything_and_repeats_itself():
    tests = [litmus_test(seed) for seed in range(70)]
    statements = [each for test in tests for each in test.statements()]
    accesses = [each for each in statements if isinstance(each, tree.Access)]
    assert {type(each) for each in statements} == {
        tree.Access,
        tree.Assign,
        tree.Fence,
        tree.Barrier,
        tree.If,
        tree.While,
    }
    assert {each.order for each in accesses} >= {None, "relaxed", "acquire", "release", "seq_cst"}
    assert {each.scope for each in accesses} == {"work_group", "device", "all_svm_devices"}
    assert {each.op for each in accesses} >= {"load", "store", "exchange", "add"}
    assert {each.spaces for test in tests for each in test.variables} == {("global",), ("local",)}
    assert {len(test.threads) for test in tests} == {2, 3, 4}
    assert litmus_test(5) == tests[5]


@pytest.mark.parametrize("seed", range(10))
def test_the_kernels_of_a_test_are_valid_and_allow_what_it_allows(toolbox, seed):
    case = litmus_case(seed)
    placement = place(test := reader.read(case.program))
    allowed = subjects.of_test(case, placement, Flavour.KERNEL).allowed.executions
    watched = to_c.litmus(replace(test, condition=None, shown=tuple(placement.names)))
    assert {tuple(np.frombuffer(b"".join(each), "<i4")) for each in allowed} == outcomes(ask(watched, list_all=True))
    for flavour in (Flavour.KERNEL, Flavour.VULKAN):
        for kernel in (placement.once(flavour), placement.stressed(flavour, Random(seed))):
            assert objection(toolbox, binary.encode(kernel.program), kernel, flavour.value, Limits()) == ""


@pytest.mark.parametrize("seed", range(4))
def test_strengthening_adds_no_outcome_and_weakening_loses_none(seed):
    test = litmus_test(seed)
    own = outcomes(ask(to_c.litmus(test), list_all=True))
    for stronger in (True, False):
        for what, other in list(mutants(test, stronger))[:6]:
            answer = ask(to_c.litmus(other), list_all=True)
            assert other != test
            assert outcomes(answer) <= own if stronger else answer.racy or outcomes(answer) >= own, what


def test_a_preserving_mutant_has_the_same_outcomes():
    case = litmus(message_passing())
    others = {other.program for seed in range(6) if (other := mutant(case, seed, "preserve"))}
    assert len(others) > 1 and all(outcomes(ask(text)) == {(0, -1), (1, 1)} for text in others)


@pytest.mark.parametrize("language", ["litmus-kernel", "litmus-vulkan"])
@pytest.mark.parametrize(
    ("fault", "loss"),
    [
        ("drop-fence", "a fence"),
        ("relax-acquire", "an acquire"),
        ("relax-release", "a release"),
        ("narrow-scope", "scope"),
    ],
)
def test_a_weakening_is_caught_without_a_driver_and_reduced(tmp_path, language, fault, loss):
    with Toolbox({"spirv-opt": weakener(tmp_path, fault)}) as toolbox:
        judge = Judge(toolbox)
        results = (run(judge, SOURCES[language].make(seed, None), "spirv-opt") for seed in range(80))
        finding = next(result.findings[0] for result in results if result.findings)
        assert (finding.kind, finding.tool, finding.signature) == ("forbidden-outcome", "spirv-opt", f"loses {loss}")
        if language == "litmus-kernel":
            reduced = reduce_finding(judge, finding).finding
            assert len(reader.read(reduced.case.program).statements()) <= 6
            saved = files.parse(files.render(reduced.case), Language.LITMUS)
            assert judge.reproduces(finding, saved)
            assert "OpMemoryModel" in reproduction(judge, reduced, "case.litmus").files["kernel.spvasm"]


@pytest.mark.parametrize("fault", ["faithful", "strengthen-stores"])
def test_a_tool_may_keep_or_strengthen(tmp_path, fault):
    with Toolbox({"spirv-opt": weakener(tmp_path, fault)}) as toolbox:
        cases = (SOURCES["litmus-kernel"].make(seed, None) for seed in range(15))
        assert {run(Judge(toolbox), case, "spirv-opt").verdict for case in cases} == {"agree"}


def test_the_real_compilers_keep_message_passing(judge):
    for route in ("clang,llvm-spirv,spirv-opt", "llvm-spirv,llvm-spirv", "spirv-opt"):
        assert {each.status for each in run(judge, litmus(message_passing()), route).routes} == {"ok"}


def test_a_racy_test_is_no_evidence(tmp_path):
    with Toolbox({"spirv-opt": weakener(tmp_path, "relax-release")}) as toolbox:
        result = run(Judge(toolbox), litmus(message_passing(acquire="relaxed")), "spirv-opt")
    assert (result.verdict, result.reference.reason, result.findings) == ("undefined", "data-race on x", ())


def test_a_concurrent_kernel_is_judged_like_a_test(tmp_path):
    kernel = place(reader.read(message_passing())).once(Flavour.KERNEL)
    with Toolbox({"spirv-opt": weakener(tmp_path, "relax-acquire")}) as toolbox:
        (finding,) = run(Judge(toolbox), kernel, "spirv-opt").findings
        assert finding.signature == "loses an acquire" and Judge(toolbox).reproduces(finding, finding.case)


def test_a_driver_runs_thousands_of_instances(judge):
    (route,) = run(judge, litmus(store_buffering("seq_cst")), "pocl").routes
    assert route.status == "ok" and f"in {3 * INSTANCES} instances" in route.note and route.weak == (0, 0)


def test_a_driver_that_shows_a_forbidden_outcome_is_blamed(judge, monkeypatch):
    driver = judge.toolbox.get("pocl")
    attempt = driver.attempt

    def reading_zeros(job):
        source = job.input.data.replace(b"= atomic_load_explicit(x", b"= 0 * atomic_load_explicit(x")
        source = source.replace(b"= atomic_load_explicit(y", b"= 0 * atomic_load_explicit(y")
        return attempt(replace(job, input=replace(job.input, data=source)))

    monkeypatch.setattr(driver, "attempt", reading_zeros)
    (finding,) = run(judge, litmus(store_buffering("seq_cst")), "pocl").findings
    assert (finding.kind, finding.tool) == ("forbidden-outcome", "pocl") and "0:r0=0 1:r0=0" in finding.evidence
    assert "R x[0]=0" in finding.witness and "R y[0]=0" in finding.witness


def test_a_driver_never_waits_for_another_group(judge):
    waiting = message_passing().replace("int r0 =", "int r0 = 1; while (0 ==").replace(";int r1", ") {} int r1")
    (route,) = run(judge, litmus(waiting), "pocl").routes
    assert route.status == "unsupported" and "waits for another" in route.note


@pytest.mark.parametrize(
    ("recording", "results"),
    [
        ("batch", {"IRIW.litmus": "FAIL", "unsupported-op.spvasm": "ERROR", "3.2W.litmus": "PASS"}),
        ("litmus-race", {"3.2W.litmus": "FAIL"}),
        ("litmus-race-lazy-error", {"3.2W.litmus": "ERROR"}),
        ("spirv-pass", {"mp.spvasm": "PASS"}),
        ("spirv-unknown", {"caslock-1.1.2.spvasm": "UNKNOWN"}),
        ("timeout", {"caslock-1.1.2.spvasm": "INTERRUPTED"}),
        ("missing-file", {}),
    ],
)
def test_dartagnans_recorded_output_is_read(public_data, recording, results):
    output = (public_data / "dartagnan-output" / f"{recording}.stdout").read_text()
    found = dartagnan.verdicts(output, list(results) or ["nothere.litmus"])
    assert {name: verdict.result for name, verdict in found.items()} == results


@pytest.mark.parametrize(
    ("said", "order", "verdict"),
    [("PASS", "relaxed", "agree"), ("PASS", "seq_cst", "disagree"), ("UNKNOWN", "seq_cst", "inconclusive")],
)
def test_dartagnan_is_asked_in_batches(tmp_path, said, order, verdict):
    answering = f'for f; do case $f in *.litmus) printf "Test: $f\\nResult: {said}\\n\\n";; esac; done'
    stand_in = script(tmp_path, "dartagnan", f'echo "$@" >> {tmp_path}/calls\n{answering}')
    with Toolbox({"dartagnan": stand_in}) as toolbox:
        result = run(Judge(toolbox), litmus(store_buffering(order)), "dartagnan")
    assert result.verdict == verdict
    assert [(each.kind, each.suspects) for each in result.findings] == [("model-mismatch", ("dartagnan", "model"))] * (
        verdict == "disagree"
    )
    (batch,) = [line for line in (tmp_path / "calls").read_text().splitlines() if "program_spec-0" in line]
    assert "opencl.cat --target=opencl --method=eager" in batch and batch.count(".litmus") >= 5


def test_the_model_command(cli, tmp_path):
    (tmp_path / "SB.LITMUS").write_bytes(b"\xef\xbb\xbf" + store_buffering().replace("\n", "\r\n").encode())
    (tmp_path / "bad.litmus").write_text("OPENCL bad\n{")
    (tmp_path / "mp.cl").write_text("""// @Input: %x = {0}, %y = {0}, %r = {0}
// @Output: forall (%r[0] == 1)
// @Config: 1, 1, 2
kernel void mp(global int *x, global atomic_int *y, global int *r) {
  if (get_global_id(0) == 0) { *x = 1; atomic_store_explicit(y, 1, memory_order_release); }
  else { while (!atomic_load_explicit(y, memory_order_acquire)); *r = *x; }
}""")
    done = cli("model", "SB.LITMUS", "bad.litmus", "mp.cl", "--json", "--svg", "drawn")
    first, second = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 2 and done.stderr == "spvfuzz: bad.litmus: line 2: unexpected end of the text\n"
    assert (first["holds"], first["racy"], first["complete"], len(first["outcomes"])) == (True, False, True, 4)
    assert (second["holds"], second["racy"], second["outcomes"]) == (True, False, [{"%r[0]": 1}])
    assert (tmp_path / "drawn" / "SB.svg").read_text().startswith("<svg")


def test_the_preset_finds_reduces_and_stores_a_weakening(cli, tmp_path):
    tool = f"spirv-opt={weakener(tmp_path, 'narrow-scope')}"
    done = cli(
        "fuzz", "memory-model", "--route", "spirv-opt", "--tool", tool, "--cases", 8, "--seed", 1, "--jobs", 1, "--json"
    )
    (finding,) = json.loads(done.stdout)["findings"]
    assert (finding["kind"], finding["signature"], done.returncode) == ("forbidden-outcome", "loses scope", 1)
    assert len(reader.read(Path(finding["case"]).read_text()).statements()) == 2
