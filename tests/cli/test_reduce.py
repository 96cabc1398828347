import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from support import KNOWN_BUGS, script

from spvfuzz.cases import files
from spvfuzz.toolchain.find import find

CRASH = KNOWN_BUGS / "opt-dead-branch-crash.spvasm"
CRASHING = ["--route", "spirv-opt@2026.2", "--flags", "spirv-opt=--loop-unroll --eliminate-dead-branches"]


def test_the_written_case_shows_the_same_finding_for_any_jobs(cli, tmp_path):
    records = [
        json.loads(cli("reduce", CRASH, "-o", f"{jobs}.spvasm", *CRASHING, "--jobs", jobs, "--json").stdout)
        for jobs in (1, 3)
    ]
    assert (tmp_path / "1.spvasm").read_text() == (tmp_path / "3.spvasm").read_text()
    assert records[0]["after"] < records[0]["before"] and records[0]["calls"] == records[1]["calls"]
    before, after = (json.loads(cli("run", *words, "--json").stdout) for words in ([CRASH, *CRASHING], ["1.spvasm"]))
    assert [found["id"] for found in after["findings"]] == [found["id"] for found in before["findings"]] != []


def test_a_c_reduce_script_finds_the_candidate_under_its_name_with_its_bytes(cli, tmp_path):
    text = b"// \xff launch\nint spare;\nvoid f(int a) { if (a) { keep(a + 1); } other(); }\n"
    (tmp_path / "my kernel.cl").write_bytes(text)
    script(tmp_path, "test.sh", "grep -aq 'keep *(' 'my kernel.cl' && head -1 'my kernel.cl' | grep -aq launch")
    assert cli("reduce", "my kernel.cl", "--test", "test.sh").returncode == 0
    reduced = (tmp_path / "my kernel.reduced.cl").read_bytes()
    assert reduced.startswith(b"// \xff launch\n") and b"keep(" in reduced and len(reduced) < 40
    assert (tmp_path / "my kernel.cl").read_bytes() == text


def test_a_spirv_reduce_script_gets_a_binary_as_its_argument(cli, tmp_path):
    files.save(files.load(KNOWN_BUGS / "opt-negate-udiv.spvasm"), tmp_path / "in.spv")
    script(tmp_path, "test.sh", f'{find("spirv-val").path} "$1" && {find("spirv-dis").path} "$1" | grep -q OpUDiv')
    record = json.loads(cli("reduce", "in.spv", "-o", "out.spv", "--test", "test.sh", "--json").stdout)
    assert record["after"] == len(files.load(tmp_path / "out.spv").program.insts) <= 13


def test_defined_keeps_undefined_behaviour_out(cli, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *p) { int x = 3; p[0] = 7 / x; }")
    script(tmp_path, "test.sh", "grep -q '/ *x' k.cl && grep -q 'int x' k.cl && grep -q 'kernel void k' k.cl")
    (tmp_path / "r.toml").write_text('trials = 1\n[c]\nfirst = ["initialisers"]')
    for name, options, code in (("loose.cl", [], 3), ("defined.cl", ["--defined"], 0)):
        cli("reduce", "k.cl", "-o", name, "--test", "test.sh", "--recipe", "r.toml", "--global", "1", *options)
        assert cli("run", name, "--route", "reference", "--global", "1").returncode == code


def test_a_terminal_shows_the_size_against_time(tmp_path):
    (tmp_path / "in.txt").write_text("".join(f"line {number}\n" for number in range(64)))
    words = ["reduce", "in.txt", "--test", script(tmp_path, "test.sh", 'sleep 0.11; grep -q "line 7$" in.txt')]
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "spvfuzz", *words, "--jobs", "1"]
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, stderr=theirs, env=os.environ | {"TERM": "xterm"}), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert re.search(r"█.*[▁▂▃▄] +\d+ s  size 2 ", shown.decode())


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_writes_the_best_so_far(tmp_path, jobs):
    (tmp_path / "in.txt").write_text("".join(f"line {number}\n" for number in range(400)))
    body = f'grep -q "line 7$" in.txt || exit 1\n[ $(wc -l < in.txt) -gt 60 ] || {{ touch {tmp_path}/slow; sleep 60; }}'
    words = ["reduce", "in.txt", "-o", "out.txt", "--test", script(tmp_path, "test.sh", body), "--jobs", str(jobs)]
    command = [sys.executable, "-m", "spvfuzz", *words, "--timeout", "90s"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as child:
        while not (tmp_path / "slow").exists() and child.poll() is None:
            time.sleep(0.02)
        os.killpg(child.pid, signal.SIGINT)
        assert "stopped early" in child.communicate()[0]
    assert child.returncode == 0
    assert 60 < len((tmp_path / "out.txt").read_text().splitlines()) < 400


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["in.spvasm", "--route", "spirv-opt"], 3, "nothing to reduce: no route shows a fault"),
        (["in.spvasm", "--test", "no.sh"], 3, "nothing to reduce: no.sh does not exit 0"),
        (["in.spvasm", "-o", "./in.spvasm"], 2, "never overwritten"),
        (["in.spvasm", "--test", "in.spvasm"], 2, "not executable"),
        (["in.spvasm", "--recipe", "slow"], 2, "default, fast, thorough"),
        (["missing.cl"], 2, "no such file"),
    ],
)
def test_refusals_take_one_line_and_write_nothing(cli, tmp_path, words, code, message):
    (tmp_path / "in.spvasm").write_bytes(CRASH.read_bytes())
    script(tmp_path, "no.sh", "exit 1")
    done = cli("reduce", *words)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (code, "", 1)
    assert message in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.spvasm", "no.sh"]
