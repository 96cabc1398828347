import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from spvfuzz.errors import SetupError
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Limits, Status


def shell(script, folder, **limits):
    return process.run(["/bin/sh", "-c", script], folder, Limits(**limits))


def ends(pid):
    """Whether the process is gone or about to be. An orphan may stay a zombie where nothing reaps it."""
    try:
        for _ in range(100):
            if (
                psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
                or not psutil.wait_procs([psutil.Process(pid)], 0.05)[1]
            ):
                return True
    except psutil.NoSuchProcess:
        return True
    return False


@pytest.mark.parametrize(
    ("script", "status", "ending"),
    [
        ("true", Status.OK, "exit 0"),
        ("exit 3", Status.REJECTED, "exit 3"),
        ("exit 255", Status.REJECTED, "exit 255"),
        ("kill -SEGV $$", Status.CRASH, "SIGSEGV"),
        ("sh -c 'kill -ABRT $$'; exit $?", Status.CRASH, "SIGABRT"),
        ("kill -KILL $$", Status.OUT_OF_MEMORY, "SIGKILL"),
    ],
)
def test_endings(tmp_path, script, status, ending):
    ended = shell(script, tmp_path)
    assert (ended.status, ended.ending) == (status, ending)
    assert not list(tmp_path.iterdir())  # no core file


@pytest.mark.parametrize("script", ["sleep 100", "exec >&- 2>&-; sleep 100", "while :; do :; done"])
def test_a_hang_is_ended(tmp_path, script):
    assert shell(script, tmp_path, seconds=0.15).status is Status.HANG


def test_a_flood_keeps_both_ends(tmp_path):
    ended = shell("echo first; yes | head -c 20000000; printf '\\377last' >&2", tmp_path)
    assert ended.log.startswith("first") and ended.log.endswith("last")
    assert len(ended.log) < 3 * process.LOG_LIMIT


def test_memory_is_resident_size_over_all_descendants(tmp_path):
    reserve = f"{sys.executable} -S -c 'import mmap, time; m = mmap.mmap(-1, 1 << 30); time.sleep(0.2)'; true"
    assert shell(reserve, tmp_path, memory=100 << 20).status is Status.OK
    touch = f"{sys.executable} -S -c 'import time; m = b\"x\" * (200 << 20); time.sleep(100)'; true"
    ended = shell(touch, tmp_path, memory=100 << 20)
    assert ended.status is Status.OUT_OF_MEMORY


def test_what_a_tool_forked_goes_with_it(tmp_path):
    ended = shell("sleep 100 & echo $!", tmp_path)
    assert ended.status is Status.OK
    assert ends(int(ended.log))


def test_so_does_what_it_started_in_a_session_of_its_own(tmp_path):
    ended = shell("setsid sleep 100 & echo $!; sleep 100", tmp_path, seconds=0.15)
    assert ends(int(ended.log))


def test_a_worker_ends_even_a_daemon_whose_parent_is_gone():
    code = """from spvfuzz.tools import base, family, process, scratch
family.adopt_orphans()
daemon = "setsid sh -c 'sleep 100 >&- 2>&- & echo $!'"
print(process.run(["sh", "-c", daemon], scratch.new_folder(), base.Limits()).log)"""
    assert ends(int(subprocess.run([sys.executable, "-c", code], capture_output=True).stdout))


def test_time_spent_queueing_for_a_cpu_is_no_hang(tmp_path):
    """On one core beside six rivals, a third of the limit in CPU time takes over twice the limit."""
    pin = f"import os, time\nos.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    rivals = [
        subprocess.Popen([sys.executable, "-S", "-c", pin + "while 1: 0"], start_new_session=True) for _ in range(6)
    ]
    try:
        work = [sys.executable, "-S", "-c", pin + "while time.process_time() < 0.15: pass"]
        assert process.run(work, tmp_path, Limits(seconds=0.45)).status is Status.OK
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_only_scratch_without_an_owner_is_removed(tmp_path, monkeypatch):
    mine = scratch.new_folder()
    scratch.remove_abandoned()
    assert mine.is_dir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for name in ("spvfuzz-1-dead/held", "spvfuzz-1-notes/todo"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    scratch.remove_abandoned()
    assert [path.name for path in tmp_path.iterdir()] == ["spvfuzz-1-notes"]


def test_cpu_is_counted(tmp_path):
    busy = "import time\nwhile time.process_time() < 0.1: pass"
    assert process.run([sys.executable, "-S", "-c", busy], tmp_path, Limits()).cpu >= 0.09


def test_a_file_that_cannot_run_is_a_setup_error(tmp_path):
    (tmp_path / "tool").write_text("")
    with pytest.raises(SetupError, match="Permission denied"):
        process.run([str(tmp_path / "tool")], tmp_path, Limits())


def test_tools_and_scratch_go_when_their_owner_is_killed():
    code = """from spvfuzz.tools import process, scratch
folder = scratch.new_folder()
child = process.Child(["sleep", "100"], folder)
print(child.pid, scratch._mine().watchdog.pid, folder, flush=True)
input()"""
    owner = subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    pid, watchdog, folder = owner.stdout.readline().split()
    assert Path(folder).is_dir()
    os.kill(owner.pid, signal.SIGKILL)
    owner.communicate()
    assert ends(int(pid)) and ends(int(watchdog))
    assert not Path(folder).parent.exists()
