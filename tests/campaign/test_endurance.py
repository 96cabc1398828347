"""Nothing is lost: to kills, a full disk, an upgrade, a move or a change of generator."""

import hashlib
import json
import multiprocessing
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import folders
import pytest
from support import KNOWN_BUGS, script

from spvfuzz.campaign import curves, examples, store
from spvfuzz.campaign.books import Books
from spvfuzz.campaign.formats import FORMAT, format_of
from spvfuzz.campaign.launch import Request, fuzz
from spvfuzz.campaign.orders import Orders
from spvfuzz.campaign.progress import Progress
from spvfuzz.campaign.rationing import Rationing
from spvfuzz.campaign.scheduler import Scheduler
from spvfuzz.campaign.sequence import Sequence
from spvfuzz.campaign.tasks import Batch, Checked, Hit, Origin
from spvfuzz.cases import files
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.mutants import Breeder

HERE = Path(__file__).parent
SMALL = 'mutants = 0\n[[streams]]\nlanguage = "spirv-kernel"\nroutes = ["spirv-opt"]\nbodies = 1\n'
COPY = 'while [ $# -gt 0 ]; do case $1 in -o) out=$2; shift;; -*) ;; *) in=$1;; esac; shift; done\ncp "$in" "$out"'


def crashing(folder):
    """A request for a campaign whose tool crashes on all but the known-good case."""
    (folder / "small.toml").write_text(SMALL)
    tool = script(folder, "opt", f'[ "$(wc -c < input.spv)" -gt 500 ] && kill -SEGV $$\n{COPY}')
    words = {"tools": [f"spirv-opt={tool}"], "flags": ["spirv-opt="]}
    return Request(str(folder / "small.toml"), folder / "out", cases=1, jobs=1, reduce=False, **words)


def released_folder(out):
    """What release 0.1.0 wrote: a reduced finding, and a sample that Ctrl-C kept from being confirmed."""
    shutil.copytree(HERE / "format-1" / "findings", out / "findings")
    with closing(sqlite3.connect(out / store.DATABASE)) as database:
        database.executescript((HERE / "format-1" / "campaign.sql").read_text())
    return out


def format_in(out):
    with closing(sqlite3.connect(out / store.DATABASE)) as database:
        return format_of(database)


def hit(bucket, **more):
    return Hit(bucket, "spirv-opt", False, Origin(language="spirv-kernel"), "spirv-opt", {}, None, **more)


def test_a_released_folder_is_read_as_it_is_and_then_resumed(tmp_path):
    out = released_folder(tmp_path / "out")
    with store.reading(out) as opened:
        (old,) = opened.findings()
        assert (old.filed.signature, old.count, opened.runs()) == ("SIGABRT", 4, [])
    assert format_in(out) == 1

    request = crashing(tmp_path)
    summary = fuzz(request)
    assert {one.filed.signature: one.count for one in summary.findings} == {"SIGABRT": 4, "SIGSEGV": 2}
    assert old in summary.findings and (summary.seed, summary.totals.cases, summary.unconfirmed) == (1, 6, 0)
    assert format_in(out) == FORMAT
    with store.reading(out) as opened:
        (run,) = opened.runs()
        assert opened.get("next 1 spirv-kernel spirv-opt", 0) == 6
        assert all(memory > 20 << 20 and disk > 0 for _, memory, disk, _ in opened.get(curves.KEY, [(0,) * 4]))
    assert run["tools"]["spirv-opt"]["sha256"] == hashlib.sha256((tmp_path / "opt").read_bytes()).hexdigest()
    assert run["settings"]["options"]["flags"] == ["spirv-opt="]


def test_a_folder_from_before_variants_and_causes_is_read_and_then_upgraded(tmp_path):
    out = folders.folder(tmp_path, [folders.wrong("OpSDiv")])
    with closing(sqlite3.connect(out / store.DATABASE)) as database:
        old = "UPDATE findings SET filed = json_remove(filed, '$.cause'); DROP TABLE variants; PRAGMA user_version = 2"
        database.executescript(old)
    for opening, format in ((store.reading, 2), (store.writing, FORMAT)):
        with opening(out) as opened:
            assert [(one.filed, one.variants) for one in opened.findings()] == [(folders.wrong("OpSDiv"), ())]
        assert format_in(out) == format


def test_a_released_folder_that_is_read_only():
    def read(out):
        if os.getuid() == 0:  # who may write anything
            os.setuid(65534)
        with store.reading(out) as opened:
            found = opened.resolve("afd7")
            sys.exit(7 if (found.folder / found.filed.case_name).read_text() else 0)

    with tempfile.TemporaryDirectory() as name:
        out = released_folder(Path(name))
        for path in (*out.rglob("*"), out):
            path.chmod(0o555)
        reader = multiprocessing.get_context("fork").Process(target=read, args=[out])
        reader.start()
        reader.join()
        assert reader.exitcode == 7
        assert sorted(path.name for path in out.iterdir()) == [store.DATABASE, "findings"]


@pytest.mark.parametrize("examples_kept", [True, False], ids=["format 2", "format 1"])
def test_a_finding_is_reduced_on_a_machine_that_lacks_its_corpus(tmp_path, examples_kept):
    (tmp_path / "corpus").mkdir()
    case = files.load(KNOWN_BUGS / "translator-reverse-mixed-width-shift.spvasm")
    name = case.launches[0].kernel
    text = files.render(case).replace(f'"{name}"', '"marked"').replace(f"kernel_name: {name}", "kernel_name: marked")
    (tmp_path / "corpus" / "case.spvasm").write_text(text)
    request = crashing(tmp_path)
    script(tmp_path, "opt", f"grep -q marked input.spv && kill -SEGV $$\n{COPY}")
    (before,) = fuzz(replace(request, corpus=[tmp_path / "corpus"])).findings
    shutil.rmtree(tmp_path / "corpus")
    if not examples_kept:
        shutil.rmtree(tmp_path / "out" / "examples")
    summary = fuzz(replace(request, reduce=True, out=(tmp_path / "out").rename(tmp_path / "moved")))
    (after,) = summary.findings
    assert (before.filed.reduced_from, after.filed.reduced_from, summary.totals.errors) == (None, before.filed.size, 0)


def test_a_sample_follows_a_defined_tool_to_its_place_on_another_machine(tmp_path, monkeypatch):
    here = tmp_path / "here"
    here.mkdir()
    script(
        here, "mine", """[ "$(wc -c < "$1")" -gt 500 ] && echo "Assertion \\`x' failed." && kill -ABRT $$\ncp "$@\""""
    )
    (here / "c.toml").write_text(
        'tools.mine.command = "./mine {input} {output}"\n' + SMALL.replace("spirv-opt", "mine")
    )
    fuzz(Request(str(here / "c.toml"), here / "out", cases=1, jobs=1, reduce=False))
    there = here.rename(tmp_path / "there")
    monkeypatch.setattr(Scheduler, "next_batch", lambda *_: None)
    summary = fuzz(Request(str(there / "c.toml"), there / "out", cases=1, jobs=1))
    assert [bool(one.filed.reduced_from) for one in summary.findings] == [True] and not summary.totals.errors


def test_a_sample_is_its_saved_case_once_the_generator_has_changed(judge):
    breeder, sample = Breeder(judge), hit("aa")
    case, _ = sample.origin.make(breeder, None)
    sample = examples.hit_of(Finding(Kind.CRASH, "spirv-opt", "1", "", "", case), sample.origin, case)
    assert examples.recover(sample, breeder)[1] is not None
    again, generated, _ = examples.recover(replace(sample, origin=replace(sample.origin, seed=9)), breeder)
    assert generated is None and again.launches[0].args == case.launches[0].args
    assert [inst.op for inst in again.program.insts] == [inst.op for inst in case.program.insts]


def test_the_smallest_examples_are_kept_and_the_one_that_waits(tmp_path):
    with store.writing(tmp_path) as opened:
        books = Books(opened, Progress())
        for size in (900, 70, 80, 20, 500, 60, 10, 30):
            books.hit(hit("aa", size=size, digest=f"d{size}", saved=str(size).encode()))
        assert [int(path.read_text()) for path in sorted(tmp_path.glob("examples/aa/*"))] == [10, 20, 30, 900]
        assert examples.restored(opened, books.ledger.waiting([])[0][0]).saved == b"900"


@pytest.mark.parametrize("committed", [False, True])
def test_a_kill_while_a_finding_is_replaced_leaves_one_version_whole(tmp_path, committed):
    def content():
        with store.reading(tmp_path) as opened:
            (one,) = opened.findings()
            return one.filed.case_name, [path.name for path in one.folder.iterdir()]

    with store.writing(released_folder(tmp_path)) as opened:
        filed = opened.findings()[0].filed
        opened.save(filed.id, replace(filed, case_name="case.cl"), {"case.cl": b"new"})
        if committed:
            opened.query("COMMIT")
    name = "case.cl" if committed else "case.spvasm"
    assert content() == (name, [name])
    with store.writing(tmp_path):
        assert content() == (name, [name]) and (tmp_path / "findings" / filed.id / name).exists()


def test_a_hit_that_is_held_for_its_turn_outlasts_a_kill(tmp_path):
    batch = Batch("stream", (Origin(),), 0)
    with store.writing(tmp_path) as opened:
        sequence = Sequence(opened, counted=True)
        sequence.add(batch)
        assert not sequence.receive(batch, Checked(Origin(), hits=(hit("aa", saved=b"case"),)))
        opened.commit()
    with store.writing(tmp_path) as opened:
        assert [one.saved for one in Sequence(opened, counted=False).left_over()] == [b"case"]
        assert not list(Sequence(opened, counted=False).left_over())


def test_reduction_keeps_to_its_share_however_many_signatures_wait(tmp_path):
    with store.writing(tmp_path) as opened:
        ledger = Books(opened, Progress()).ledger
        for number in range(200):
            ledger.add(hit(f"{number:08}"))
        rationing, triaged = Rationing(ledger, Orders(seconds=1000, reduction_share=0.25)), 0
        for _ in range(400):
            task = rationing.next((), True, 1000, 1, lambda _: True)
            rationing.charge(task or Batch("stream", (), 0), 1)
            if task:
                ledger.done(task.hit.bucket)
                triaged += 1
    assert 99 <= triaged <= 101


def test_curves_stay_short_and_span_the_whole_run(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "_MOST_POINTS", 8)
    with store.writing(tmp_path) as opened:
        recorder = curves.Curves(opened)
        for hour in range(30):
            recorder.sample(hour * 3600)
        times = [point[0] for point in opened.get(curves.KEY, [])]
    assert len(times) <= 8 and times[0] == 0 and times[-1] >= 25 * 3600


def test_kills_and_nasty_tools():
    command = [sys.executable, HERE.parents[1] / "benchmarks" / "kills.py", "--kills=3", "--longest=3"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout and json.loads(done.stdout)["faults"] == [], done.stderr


@pytest.mark.parametrize("full", ["out", "scratch"])
def test_a_full_disk_stops_the_campaign_with_one_line_and_it_resumes(tmp_path, full):
    """The tool itself fills a small disk, in a mount namespace of the test's own, after the first finding."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small disk cannot be mounted")
    request, small = crashing(tmp_path), tmp_path / "small"
    out = small / "out" if full == "out" else tmp_path / "out"
    fill = f"ls {out}/findings/* && mkdir {tmp_path}/once && cat /dev/zero > {small}/filler"
    script(tmp_path, "opt", f'({fill}) >/dev/null 2>&1\n[ "$(wc -c < input.spv)" -gt 500 ] && kill -SEGV $$\n{COPY}')
    words = ["fuzz", request.campaign, f"--tool={request.tools[0]}", "--flags=spirv-opt=", f"--out={out}", "-j1"]
    command = shlex.join([sys.executable, "-m", "spvfuzz", *words, "--no-reduce", "--json"])
    lines = [
        f"mkdir {small} && mount -t tmpfs -o size=24m none {small} || exit",
        f"export TMPDIR={small}" * (full == "scratch"),
        f"{command} --time 5m 2>said; echo $?; rm {small}/filler; {command} --cases 1",
    ]
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", "\n".join(lines)], cwd=tmp_path, capture_output=True, text=True
    )
    code, summary = done.stdout.splitlines()
    said = (tmp_path / "said").read_text()
    assert code == "2" and "full" in said.splitlines()[-1] and "Traceback" not in said
    assert [finding["signature"] for finding in json.loads(summary)["findings"]] == ["SIGSEGV"]
