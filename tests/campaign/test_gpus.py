"""Campaigns on a stand-in GPU: PoCL behind a script that calls it a GPU, and plants the ways in which those fail."""

import os
import signal
from dataclasses import replace

import pytest

from spvfuzz.campaign import flights
from spvfuzz.campaign.launch import Request, fuzz
from spvfuzz.cases import files
from spvfuzz.tools import process, toolbox
from spvfuzz.tools.base import Limits, Status
from spvfuzz.tools.driver import SCRIPTS
from spvfuzz.tools.drivers import Pocl

CAMPAIGN = """
mutants = 0
timeout = "3s"
streams = [
    { language = "opencl-c", routes = ["pocl"], bodies = 1, share = 100 },
    { language = "spirv-kernel", routes = ["reference"], bodies = 1 },
]
"""
DRIVER = """
import os, shutil, sys, time
from pathlib import Path
sys.path.insert(0, {scripts!r})
import launcher, run_opencl
here = Path(__file__).parent

def run(program, plan):
    if (here / "wedged").exists():
        os.abort()
    if b"known_good" in program:
        return [{{"0": "07"}}]
    with (here / "jobs").open("a", buffering=1) as jobs:
        print("start", file=jobs)
        {fault}
        time.sleep(0.1)
        print("end", file=jobs)
    raise NotImplementedError

launcher.main(run, lambda: [run_opencl.describe(one) | {{"type": 4}} for one in run_opencl.devices()], lambda _: None)
"""


@pytest.fixture
def on_gpu(tmp_path, monkeypatch):
    def request(fault="pass", more=""):
        (tmp_path / "gpu.py").write_text(DRIVER.format(scripts=str(SCRIPTS), fault=fault))
        (tmp_path / "gpu.toml").write_text(more + CAMPAIGN)
        return Request(str(tmp_path / "gpu.toml"), tmp_path / "out", cases=8, seed=1, jobs=2, reduce=False)

    monkeypatch.setitem(toolbox.KINDS, "pocl", type("StandIn", (Pocl,), {"script": tmp_path / "gpu.py"}))
    monkeypatch.setattr("spvfuzz.tools.gpu._folder", lambda: tmp_path / "locks")
    monkeypatch.setattr("spvfuzz.tools.gpu._RESET_SECONDS", 0)
    return request


def test_two_workers_take_turns(on_gpu, tmp_path):
    (tmp_path / "corpus").mkdir()
    for number in range(4):
        (tmp_path / "corpus" / f"{number}.cl").write_text(f"kernel void k(global int *a) {{ a[0] = {number}; }}")
    summary = fuzz(replace(on_gpu(), cases=4, corpus=[tmp_path / "corpus"]))
    jobs = (tmp_path / "jobs").read_text().split()
    assert len(jobs) >= 8 and jobs == ["start", "end"] * (len(jobs) // 2)
    assert not summary.findings and not list((tmp_path / "out" / flights.FOLDER).iterdir())


def test_the_case_that_wedges_it_is_the_one_finding_and_the_campaign_goes_on(on_gpu, tmp_path):
    summary = fuzz(on_gpu('(here / "wedged").write_bytes(program); time.sleep(1000)'))
    (finding,) = summary.findings
    assert (finding.filed.signature, finding.count) == ("the device was lost", 1)
    assert (finding.folder / "input.cl").read_bytes() == (tmp_path / "wedged").read_bytes()
    assert (summary.totals.routes, summary.totals.errors) == ({"reference": 8}, 0)


def test_a_device_that_comes_back_stays_in_use(on_gpu, tmp_path):
    summary = fuzz(replace(on_gpu("os.abort()"), cases=2))
    assert [one.filed.signature for one in summary.findings] == ["SIGABRT"] and summary.totals.routes == {"pocl": 2}


@pytest.mark.parametrize("rebooted", [True, False])
def test_the_case_in_flight_is_a_finding_only_after_a_reboot(on_gpu, tmp_path, monkeypatch, rebooted):
    freeze = 'shutil.copytree(here / "out/in-flight", here / "disk/in-flight"); (here / "ran").write_bytes(program)'
    request = replace(on_gpu(f"{freeze}; os.abort()"), cases=1)
    fuzz(request)
    if rebooted:
        monkeypatch.setattr(flights, "_boot", lambda: "another")
    for _ in range(2):
        found = fuzz(replace(request, out=tmp_path / "disk", routes=["reference"])).findings
        assert [(one.filed.signature, one.count) for one in found] == [("the machine went down", 1)] * rebooted
    for one in found:
        case = files.load(one.folder / one.filed.case_name)
        assert case.launches and case.program.strip() == (tmp_path / "ran").read_text().strip()


def test_a_killed_worker_leaves_no_record_for_a_later_reboot_to_blame(on_gpu, tmp_path):
    summary = fuzz(replace(on_gpu("os.kill(os.getppid(), 9); time.sleep(1000)"), cases=1))
    assert summary.totals.errors and not list((tmp_path / "out" / flights.FOLDER).iterdir())


def test_a_process_that_cannot_be_killed_is_left_behind(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "killpg", lambda *_: None)
        ended = process.run(["sh", "-c", "echo $$; exec sleep 1000"], tmp_path, Limits(seconds=0.1))
    os.kill(int(ended.log), signal.SIGKILL)  # which fails if it had gone
    assert ended.status is Status.HANG
