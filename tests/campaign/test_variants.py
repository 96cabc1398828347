"""Merging loses nothing, and a long campaign makes its findings smaller."""

import json
from dataclasses import replace
from pathlib import Path

import folders
import pytest
from support import REGRESSIONS

from spvfuzz.campaign import rationing, store
from spvfuzz.campaign.launch import Request, fuzz
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.merging import Merger
from spvfuzz.campaign.tasks import Confirmed, Hit, Origin
from spvfuzz.cases import files
from spvfuzz.judge.finding import size


def enter(ledger, filed, text):
    hit = ledger.add(Hit(filed.id, filed.tool, False, Origin(), filed.route, {}, None))
    ledger.file(hit, Confirmed(filed, {filed.case_name: text.encode()}))
    ledger.done(hit.bucket)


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


@pytest.mark.parametrize(("size", "kept"), [(9, ("d", ["a", "b"])), (35, ("a", ["b", "d"]))])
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
