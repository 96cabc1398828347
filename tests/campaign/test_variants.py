"""Merging loses nothing, and a long campaign makes its findings smaller."""

import json
from dataclasses import replace
from pathlib import Path

import folders
import pytest
from support import REGRESSIONS

from spvfuzz.campaign import known, rationing, store
from spvfuzz.campaign.baseline import Baseline
from spvfuzz.campaign.launch import Request, fuzz
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.merging import Merger
from spvfuzz.campaign.tasks import Confirmed, Hit, Origin
from spvfuzz.cases import files
from spvfuzz.judge.finding import size


def enter(ledger, filed, text, unfinished=False, hit=None):
    hit = hit or ledger.add(Hit(filed.id, filed.tool, False, Origin(), filed.route, {}, None))
    ledger.file(hit, Confirmed(filed, {filed.case_name: text.encode()}, unfinished))
    ledger.done(hit.bucket, resumed=bool(hit.resumed))


def cases(opened):
    return [
        ((one.folder / one.filed.case_name).read_text(), sorted(variant.case.read_text() for variant in one.variants))
        for one in opened.findings()
    ]


def test_a_duplicate_with_another_signature_keeps_its_case_whichever_is_smaller(tmp_path):
    with store.writing(tmp_path) as opened:
        ledger = Ledger(opened)
        for text, symptom, length in [("a", "one", 30), ("b", "two", 40), ("c", "three", 20), ("d", "two", 10)]:
            enter(ledger, folders.filed(symptom=symptom, cause="a cause", size=length), text)
        assert cases(opened) == [("d", ["a", "c"])]


@pytest.mark.parametrize(("size", "kept"), [(9, ("d", ["a", "b", "c"])), (35, ("a", ["b", "c", "d"]))])
def test_a_finding_that_is_reduced_again_may_meet_its_twin(tmp_path, size, kept):
    first, second = folders.wrong("OpSDiv", "OpNot", size=30), folders.wrong("OpSDiv", "OpISub", "OpNot", size=40)
    other = folders.wrong("OpSDiv", "OpIMul", "OpBitCount", size=50)
    with store.writing(tmp_path) as opened:
        ledger = Ledger(opened)
        for filed, text in [(first, "a"), (second, "b"), (other, "c")]:
            enter(ledger, filed, text)
        assert sorted(cases(opened)) == [("a", ["b"]), ("c", [])]
        small = folders.wrong("OpSDiv", size=9)
        for unfit, was in [(folders.wrong("OpUMod", size=5), 50), (small, 60), (replace(small, rate=0.5), 50)]:
            Merger(opened).improve(other.id, was, Confirmed(unfit, {"case.spvasm": b"unfit"}))
        assert sorted(cases(opened)) == [("a", ["b"]), ("c", [])]
        Merger(opened).improve(other.id, 50, Confirmed(replace(small, size=size), {"case.spvasm": b"d"}))
        assert cases(opened) == [kept] and opened.resolve(first.id) == opened.resolve(other.id)


@pytest.mark.parametrize(
    ("frame", "cause", "count"),
    [
        ("(anonymous namespace)::g in a.so", "", 2),
        ("(anonymous namespace)::f in a.so", "", 1),
        ("g in a.so", "a cause", 1),
    ],
)
def test_crashes_in_different_routines_are_merged_only_by_a_cause(tmp_path, frame, cause, count):
    samples = {("initialiser", "OpDot"): "(anonymous namespace)::f in a.so at 0x...123", ("OpDot",): frame}
    with store.writing(tmp_path) as opened:
        for needed, top in samples.items():
            crash = folders.filed(
                symptom="SIGSEGV", operations=needed, cause=cause, place=("SIGSEGV", top, "?? in a.so")
            )
            enter(Ledger(opened), crash, "a")
        assert len(opened.findings()) == count


def test_a_second_reduction_that_loses_the_cause_is_not_taken(tmp_path):
    caused = folders.wrong("OpSDiv", "OpSConvert", cause="a cause", size=40)
    with store.writing(tmp_path) as opened:
        enter(Ledger(opened), caused, "a")
        Merger(opened).improve(caused.id, 40, Confirmed(folders.wrong("OpSDiv", cause=""), {"case.spvasm": b"b"}))
        assert cases(opened) == [("a", [])]


def test_a_reduction_that_goes_on_does_not_overwrite_a_twin_that_came_meanwhile(tmp_path):
    slow = folders.filed(symptom="one", cause="a cause", size=90)
    with store.writing(tmp_path) as opened:
        ledger = Ledger(opened)
        enter(ledger, slow, "a", unfinished=True)
        ((again, _),) = ledger.waiting([])
        enter(ledger, folders.filed(symptom="two", cause="a cause", size=20), "b")
        enter(ledger, replace(slow, size=60), "c", hit=again)
        assert cases(opened) == [("b", ["a"])]


def test_a_finding_that_was_folded_while_its_reduction_went_on_leaves_the_other_whole(tmp_path):
    def needing(*names, size):
        return folders.filed(
            symptom=f"SIGSEGV at f{size}", constructs=tuple(f"Op{n}(scalar)" for n in names), size=size
        )

    with store.writing(tmp_path) as opened:
        ledger, slow = Ledger(opened), needing("SDiv", "IAdd", "IMul", "ISub", size=90)
        enter(ledger, needing("SDiv", size=10), "a")
        enter(ledger, slow, "b", unfinished=True)
        ((again, _),) = ledger.waiting([])
        ledger.add(again)  # the more frequent is compared first
        enter(ledger, needing("SDiv", "IAdd", size=30), "c")
        assert cases(opened) == [("a", ["b", "c"])]
        enter(ledger, replace(slow, size=20, constructs=("OpSDiv(scalar)",)), "d", hit=again)
        assert cases(opened) == [("a", ["b", "c"])] and ledger.is_reported(again.bucket)


def test_a_variant_is_known_to_a_later_night_and_to_a_table_of_known_faults(tmp_path):
    first, second = (folders.wrong(name, place=("f", "g"), size=len(name)) for name in ("OpSDiv", "OpBitCount"))
    with store.writing(tmp_path / "before") as opened:
        enter(Ledger(opened), first, "a")
        enter(Ledger(opened), second, "b")
        assert cases(opened) == [("a", ["b"])]
    baseline = Baseline.of([tmp_path / "before"])
    now = [replace(second, place=()), folders.wrong("OpDot", place=("f", "g")), folders.wrong("OpAny")]
    with store.reading(folders.folder(tmp_path / "now", now)) as opened:
        assert [baseline.earlier(opened.resolve(one.id)) for one in now] == [first.id, first.id, None]
    with store.writing(tmp_path / "before") as opened:
        known.mark(opened, opened.findings(), [known.Known(first.tool, "OpBitCount", "https://tracker.example.org/1")])
        assert opened.resolve(first.id).known


def test_a_baseline_keeps_both_of_two_findings_that_differ_only_in_their_cause(tmp_path):
    both = [folders.wrong(cause=cause, id=id) for id, cause in (("aa", "one"), ("bb", "another"))]
    folder = folders.folder(tmp_path, both)
    with store.reading(folder) as opened:
        assert sorted(map(Baseline.of([folder]).earlier, opened.findings())) == ["aa", "bb"]


def test_show_lists_variants_and_replay_runs_them(tmp_path, cli):
    with store.writing(tmp_path) as opened:
        for name in ("llvm-spirv-spec-constant-int-to-float", "llvm-spirv-nested-pointer-array-type-twice"):
            text = (REGRESSIONS / f"{name}.spvasm").read_text()
            enter(Ledger(opened), folders.filed(tool="llvm-spirv", symptom=name, cause="supposed"), text)
        (finding,) = opened.findings()
    (variant,) = json.loads(cli("show", tmp_path, finding.filed.id, "--json").stdout)["variants"]
    assert variant["signature"] in cli("show", tmp_path, finding.filed.id).stdout
    exported = cli("export", Path(variant["case"]).parent, "--format", "script")
    assert "llvm-spirv" in exported.stdout, exported.stderr
    records = [json.loads(line) for line in cli("replay", tmp_path, "--json").stdout.splitlines()]
    assert [(each["status"], each["was"]["kind"]) for each in records] == [
        ("still failing", "wrong-result"),
        ("still failing", "invalid-output"),
    ]


def test_a_campaign_with_time_to_spare_reduces_a_finding_again_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(rationing, "_POLISHING_AFTER", 0)
    monkeypatch.setattr(rationing, "_POLISHING_SHARE", 1)
    monkeypatch.setattr(rationing, "_LONGEST_POLISH", 3)
    case = files.load(REGRESSIONS / "spirv-opt-loop-passes-declaration-crash.spvasm")
    text = files.render(case).replace("OpTypeVoid", "OpTypeVoid\n%spare = OpTypeBool")
    setting = {"culprit": case.flags["spirv-opt"][-1], "route": case.route, "flags": case.flags}
    old = folders.filed(symptom="SIGSEGV", version="2026.4", size=size(case) + 1, **setting)
    out = folders.folder(tmp_path / "out", [old], case=text)
    fuzz(Request("quick", out, time="4s", jobs=1, routes=["spirv-opt"], flags=["spirv-opt=--compact-ids"]))
    with store.reading(out) as opened:
        new = opened.resolve(old.id)
        assert opened.get("polished", []) == [old.id]
    assert new.filed.size < old.size and (new.filed.origin, new.filed.reduced_from) == (old.origin, old.reduced_from)
    assert size(files.load(new.folder / "case.spvasm")) == new.filed.size
