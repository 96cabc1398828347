import json
from dataclasses import replace

import pytest
from folders import filed, folder, wrong
from support import rewriting_optimiser

from spvfuzz.campaign.baseline import Baseline
from spvfuzz.campaign.store import reading, writing

UNREDUCED = filed(kind="wrong-result", symptom="wrong result", reduced_from=None)


def earlier(baseline, path):
    with reading(path) as store:
        return [baseline.earlier(stored) for stored in store.findings()]


@pytest.mark.parametrize(
    ("before", "now", "known"),
    [
        (filed(), filed(version="2026.1", route="spirv-opt@mine", origin="seed 2"), True),
        (filed(), filed(tool="llc"), False),
        (filed(), filed(symptom="SIGSEGV at unroll"), False),
        (wrong("OpSDiv"), wrong("OpSDiv", "OpSelect"), True),
        (wrong("OpSDiv", id=UNREDUCED.id), wrong("OpFMod", id=UNREDUCED.id), False),
        (wrong("OpSDiv", id=UNREDUCED.id), wrong(), False),
        (UNREDUCED, wrong("OpFMod", id=UNREDUCED.id), False),
        (wrong("OpSDiv", id=UNREDUCED.id), UNREDUCED, False),
        (wrong("OpSDiv", "OpPhi"), replace(UNREDUCED, involved=("OpIAdd", "OpPhi", "OpSDiv")), True),
        (wrong("OpSDiv", "OpPhi"), replace(UNREDUCED, involved=("OpIAdd", "OpSDiv")), False),
        (wrong("OpSDiv", culprit="--ccp"), replace(UNREDUCED, involved=("OpSDiv",)), False),
        (UNREDUCED, UNREDUCED, True),
    ],
)
def test_which_findings_are_known(tmp_path, before, now, known):
    baseline = Baseline.of([folder(tmp_path / "before", [before])])
    assert earlier(baseline, folder(tmp_path / "now", [now])) == [before.id if known else None]


def test_a_signature_that_either_side_merged_is_known(tmp_path):
    kept, folded = filed(), filed(symptom="SIGABRT at check")
    with_merge = folder(tmp_path / "a", [kept], merged=[(folded.id, kept.id)])
    alone = folder(tmp_path / "b", [folded])
    assert earlier(Baseline.of([with_merge]), alone) == [kept.id]
    assert earlier(Baseline.of([alone]), with_merge) == [folded.id]


def test_a_fault_that_skips_a_night_is_still_known(tmp_path):
    monday, tuesday = folder(tmp_path / "monday", [filed()]), folder(tmp_path / "tuesday", [])
    with writing(tuesday) as store:
        Baseline.of([monday]).keep_in(store)
    assert earlier(Baseline.of([tuesday]), folder(tmp_path / "wednesday", [filed()])) == [filed().id]


def test_only_a_new_fault_fails_a_run(cli, tmp_path):
    (tmp_path / "small.toml").write_text('[[streams]]\nlanguage = "spirv-kernel"\nroutes = ["spirv-opt"]\nbodies = 1')

    def night(name, seed, fault, *more):
        (tmp_path / f"build-{name}").mkdir()
        tool = f"spirv-opt={rewriting_optimiser(tmp_path / f'build-{name}', fault)}"
        options = "--tool", tool, "--flags", "spirv-opt=", "--seed", seed, "--cases", 12, "-j1", "--out", name
        done = cli("fuzz", "small.toml", *options, "--json", *more)
        return done.returncode, {one.get("status") for one in json.loads(done.stdout)["findings"]}

    assert night("a", 1, "s/OpBitwiseXor/OpBitwiseOr/") == (1, {None})
    assert night("b", 2, "s/OpBitwiseXor/OpBitwiseOr/", "--baseline", "a") == (0, {"known"})
    assert night("c", 3, "s/OpISub/OpIAdd/", "--baseline", "b") == (1, {"new"})
    assert "0 new" in cli("findings", "b").stdout  # it remembers
    assert [cli("findings", name, "--baseline", "a").returncode for name in "bc"] == [0, 1]
