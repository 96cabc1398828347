"""Whole campaigns, through the real command."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support import KNOWN_BUGS, rewriting_optimiser, script

from spvfuzz.toolchain.find import find

SPVFUZZ = [sys.executable, "-m", "spvfuzz"]
SMALL = """[[streams]]
language = "spirv-kernel"
routes = ["spirv-opt"]
bodies = 1
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    return "small.toml"


def fuzz(cli, *words):
    done = cli("fuzz", "--json", "--seed", 1, "--jobs", 2, "--out", "out", *words)
    (line,) = done.stdout.splitlines()
    return done.returncode, json.loads(line)


def corpus(folder, *names):
    (folder / "corpus").mkdir()
    for name in names:
        (folder / "corpus" / name).write_bytes((KNOWN_BUGS / name).read_bytes())
    return "--corpus", "corpus"


def paste(shown):
    """Run what `show` prints under its last heading."""
    commands = shown.rpartition("Reproduce it without spvfuzz")[2]
    return subprocess.run(["sh", "-ec", commands], capture_output=True, text=True)


def test_a_faithful_tool_gives_no_finding_and_a_second_run_resumes(cli, small, tmp_path):
    real = find("spirv-opt").path
    tool = script(
        tmp_path,
        "opt",
        f'for word; do case $word in *.spv) cksum < "$word" >> {tmp_path}/seen; break;; esac; done\nexec {real} "$@"',
    )
    options = small, "--tool", f"spirv-opt={tool}", "--flags", "spirv-opt=--compact-ids", "--cases", 10
    code, first = fuzz(cli, *options)
    assert (code, first["cases"], first["routes"], first["findings"]) == (0, 10, {"spirv-opt": 10}, [])
    assert first["cpu"]["tools"] > 0 and first["cpu"]["own"] > 0 and first["seconds"] > 0
    assert fuzz(cli, *options)[1]["cases"] == 20
    assert len(set((tmp_path / "seen").read_text().splitlines())) == 20 + 1  # and the known-good case


def test_a_planted_fault_is_one_reduced_finding_whose_commands_show_it(cli, small, tmp_path):
    tool = rewriting_optimiser(tmp_path, "s/OpBitwiseXor/OpBitwiseOr/")
    code, summary = fuzz(cli, small, "--tool", f"spirv-opt={tool}", "--cases", 24)
    (finding,) = summary["findings"]
    assert (code, finding["kind"], finding["tool"]) == (1, "wrong-result", "spirv-opt")
    assert "OpBitwiseXor" in finding["signature"] and finding["count"] > 1 and finding["size"] <= 45

    (tmp_path / "out").rename(tmp_path / "it's moved")
    listed = json.loads(cli("findings", "it's moved", "--json").stdout)
    assert listed["id"] == finding["id"] and Path(listed["case"]).is_file()
    assert cli("run", listed["case"], "--tool", f"spirv-opt={tool}").returncode == 1
    shown = cli("show", "it's moved", finding["id"][:5].upper()).stdout
    pasted = paste(shown)
    assert "OpBitwiseXor" in shown and pasted.returncode == 1 and "expected" in pasted.stdout


def test_real_faults_in_a_corpus(cli, tmp_path):
    files = corpus(tmp_path, "translator-reverse-mixed-width-shift.spvasm", "translator-loop-merge-placement.cl")
    (tmp_path / "corpus" / "empty.cl").touch()
    _, summary = fuzz(
        cli, "--route", "clang,llvm-spirv@19", "--route", "llvm-spirv@19", *files, "--cases", 2, "-j1", "--no-reduce"
    )
    assert sorted(finding["kind"] for finding in summary["findings"]) == ["false-reject", "invalid-output"]
    assert (summary["errors"], summary["skipped"]) == (0, {"unreadable": 1})
    for finding in summary["findings"]:
        pasted = paste(cli("show", "out", finding["id"]).stdout)
        assert pasted.returncode and finding["signature"][:40] in pasted.stderr


def test_a_failure_that_does_not_happen_again_is_not_reported(cli, small, tmp_path):
    once = f'[ "$(wc -c < input.spv)" -gt 500 ] && mkdir {tmp_path}/done 2>/dev/null && kill -SEGV $$'
    tool = script(tmp_path, "opt", f'{once}\nexec {find("spirv-opt").path} "$@"')
    code, summary = fuzz(cli, small, "--tool", f"spirv-opt={tool}", "--flags", "spirv-opt=", "--cases", 4)
    assert (code, summary["findings"]) == (0, [])
    assert "did not happen again" in (tmp_path / "out" / "campaign.log").read_text()


def test_a_case_that_fails_in_another_way_when_it_is_run_again_is_reported_for_that(cli, small, tmp_path):
    name = f"$(mkdir {tmp_path}/done 2>/dev/null && echo first || echo steady)"
    fail = f"""[ "$(wc -c < input.spv)" -gt 500 ] && echo "Assertion \\`{name} one' failed." && kill -ABRT $$"""
    tool = script(tmp_path, "opt", f'{fail}\nexec {find("spirv-opt").path} "$@"')
    _, summary = fuzz(cli, small, "--tool", f"spirv-opt={tool}", "--flags", "spirv-opt=", "--cases", 1, "--no-reduce")
    assert ["steady" in finding["signature"] for finding in summary["findings"]] == [True]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_campaign_keeps_its_findings_and_leaves_no_process(cli, small, tmp_path, number):
    fail = """[ "$(wc -c < input.spv)" -gt 500 ] && echo "Assertion \\`small' failed." && kill -ABRT $$"""
    tool = script(tmp_path, "opt", f'{fail}\nexec {find("spirv-opt").path} "$@"')
    words = [
        "fuzz",
        small,
        "--tool",
        f"spirv-opt={tool}",
        "--flags",
        "spirv-opt=",
        "--out",
        "out",
        "--time",
        "5m",
        "-j2",
    ]
    with subprocess.Popen(
        [*SPVFUZZ, *words],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as campaign:
        try:
            assert any("crash in spirv-opt" in line for line in campaign.stderr)
            assert "another campaign is running" in cli(*words).stderr
            family = psutil.Process(campaign.pid).children(recursive=True)
            (os.killpg if number == signal.SIGINT else os.kill)(campaign.pid, number)
            _, said = campaign.communicate(timeout=60)
        finally:
            campaign.kill()
    assert "Traceback" not in said and campaign.returncode == (1 if number == signal.SIGINT else -number)
    for _ in range(200):
        family = [one for one in psutil.wait_procs(family, 0.05)[1] if one.status() != psutil.STATUS_ZOMBIE]
    assert not family
    assert json.loads(cli("findings", "out", "--json").stdout)["signature"] == "Assertion `small' failed"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fuzz", "quik"], "did you mean quick"),
        (["fuzz", "--route", "spirv-opt,clang"], "fits none"),
        (["fuzz", "--corpus", "nowhere"], "no case files"),
        (["fuzz", "--tool", "spirv-opt=/bin/false"], "known-good"),
        (["findings", "."], "not a campaign's folder"),
    ],
)
def test_bad_usage_is_one_line(cli, tmp_path, words, message):
    done = cli(*words)
    assert done.returncode == 2 and message in done.stderr and len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "spvfuzz-out").exists()
