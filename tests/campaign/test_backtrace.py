"""Wordless crashes of the real spirv-opt are told apart, and merged, by their stacks."""

import shutil
from dataclasses import replace

import pytest
from support import REGRESSIONS

from spvfuzz.campaign import store
from spvfuzz.campaign.backtrace import frames, located
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.tasks import Hit, Origin, Triage
from spvfuzz.campaign.triage import triage
from spvfuzz.cases import files
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import parse_route
from spvfuzz.reduce.recipe import Recipe
from spvfuzz.tools.base import Limits


def looked_into(toolbox, name):
    judge, path = Judge(toolbox), REGRESSIONS / f"spirv-opt-{name}.spvasm"
    case = files.load(path)
    (found,) = judge.check(case, [parse_route(case.route, case.flags)]).findings
    hit = Hit(found.id, found.tool, found.provisional, Origin(str(path)), case.route, case.flags, case.target_env)
    (report,) = triage(judge, Recipe(trials=1), Triage(hit, False, 60))
    return hit, report


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_crashes_are_one_finding_if_their_stacks_start_alike(toolbox, tmp_path):
    hit, fusion = looked_into(toolbox, "loop-fusion-null-condition")
    assert "LoopFusion::CheckCondition" in fusion.finding.evidence
    disguised = replace(fusion.finding, id="other", culprit="--cfg-cleanup", constructs=("OpFAdd(scalar)",))
    entries = [(hit, fusion), (replace(hit, bucket="other"), replace(fusion, finding=disguised))]
    with store.writing(tmp_path) as folder:
        ledger = Ledger(folder)
        entries.append(looked_into(toolbox, "insert-into-null-array-crash"))
        assert [bool(ledger.file(ledger.add(hit), report)) for hit, report in entries] == [True, False, True]


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_a_wrapper_that_passes_the_signal_on_gives_no_place(toolbox):
    report = looked_into(toolbox, "loop-fusion-null-condition")[1]
    *before, last = report.finding.commands
    wrapped = replace(report.finding, commands=(*before, f"timeout 60 {last}"), place=())
    assert report.finding.place and located(wrapped, report.files, Limits()) == wrapped


def test_without_gdb_a_crash_is_reported_all_the_same(toolbox, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    filed = looked_into(toolbox, "loop-fusion-null-condition")[1].finding
    assert (filed.kind, filed.place) == ("crash", ())


def test_frames_lose_what_differs_between_runs():
    log = """#0  0x00007ffff7aa1b2c in memcpy () from /lib/libc.so.6
#1  0x00007fffe2272f38 in a::Tree<b<c>, false>::f(int, c const*) const () from /lib/libLLVM.so.19.1
#2  (anonymous namespace)::g (x=..., y=...) at /src/g.cpp:12
#3  0x00007fffee17b6b9 in ?? () from /lib/libdriver.so
#4  0x0000000000000020 in ?? ()
#5  0x00007fffee17b111 in ?? () from /lib/libdriver.so"""
    assert frames(log) == [
        "memcpy in libc.so.6 at 0x...b2c",
        "a::Tree::f in libLLVM.so.19.1 at 0x...f38",
        "(anonymous namespace)::g in g.cpp:12",
        "?? in libdriver.so at 0x...6b9",
    ]
