import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path
from threading import Thread

import psutil
import pytest

from spvfuzz.tools import process, template
from spvfuzz.tools.base import Limits, Status
from spvfuzz.tools.toolbox import Toolbox

pytestmark = pytest.mark.skipif(not template.SUPPORTED, reason="templates need Linux on x86-64")
SHELL = shutil.which("sh")


@pytest.fixture(autouse=True)
def no_templates_left():
    yield
    template.close_all()


def copied(script, folder, *words, env=None, **limits):
    return process.run([SHELL, "-c", script, "sh", *words], folder, Limits(**limits), env, copied=True)


def held():
    return [child for child in psutil.Process().children() if child.status() == psutil.STATUS_TRACING_STOP]


def test_each_copy_has_its_own_arguments_folder_and_output(tmp_path):
    for name in ("one", "twö words", "x" * 200):
        (folder := tmp_path / name).mkdir()
        ended = copied('echo "$1" $# $GIVEN; pwd >&2', folder, name, "y" * 50_000, env={"GIVEN": "too"})
        assert (ended.status, ended.log) == (Status.OK, f"{name} 2 too\n{folder}\n")
    assert len(held()) == 1


def test_copies_share_a_layout_and_fresh_runs_do_not(tmp_path):
    script = "grep stack /proc/$$/maps; true"
    assert len({copied(script, tmp_path).log for _ in range(3)}) == 1
    assert len({process.run([SHELL, "-c", script], tmp_path, Limits()).log for _ in range(3)}) > 1
    with template.unused():
        assert len({copied(script, tmp_path).log for _ in range(3)}) > 1


@pytest.mark.parametrize(
    ("script", "status", "ending"),
    [
        ("exit 3", Status.REJECTED, "exit 3"),
        ("kill -SEGV $$", Status.CRASH, "SIGSEGV"),
        ("kill -KILL 0", Status.OUT_OF_MEMORY, "SIGKILL"),
        ("sleep 60 & sleep 60", Status.HANG, "no answer in 0.2 s"),
    ],
)
def test_a_copy_ends_as_a_fresh_process_would_and_harms_no_other(tmp_path, script, status, ending):
    ended = copied(script, tmp_path, seconds=0.2)
    assert (ended.status, ended.ending) == (status, ending)
    before = held()
    assert copied("echo again", tmp_path).log == "again\n"
    assert held() == before != []


def test_a_template_that_was_killed_is_replaced(tmp_path):
    for _ in range(2):
        copied("true", tmp_path)
    os.kill(held()[0].pid, signal.SIGKILL)
    assert [copied("echo on", tmp_path).log for _ in range(2)] == ["on\n"] * 2
    assert len(held()) == 1


def test_a_tool_that_was_built_again_is_loaded_again(tmp_path):
    def says():
        return process.run([str(tmp_path / "tool"), "a/b"], tmp_path, Limits(), copied=True).log

    for name, said in (("basename", "b\n"), ("dirname", "a\n")):
        Path(shutil.copy(shutil.which(name), tmp_path / "new")).rename(tmp_path / "tool")
        assert says() == said
    assert len(held()) == 1


def test_the_template_of_a_thread_that_has_ended_is_collected(tmp_path):
    copied("true", tmp_path)
    template.close_all()
    before = psutil.Process().children()
    (thread := Thread(target=copied, args=("true", tmp_path))).start()
    thread.join()
    assert psutil.Process().children() != before
    template.close_all()
    assert psutil.Process().children() == before


def test_a_wrapper_script_is_started_afresh(tmp_path):
    (wrapper := tmp_path / "wrapper").write_text('#!/bin/sh\necho "$1"\n')
    wrapper.chmod(0o755)
    assert process.run([str(wrapper), "given"], tmp_path, Limits(), copied=True).log == "given\n"
    assert not held()


@pytest.mark.parametrize("name", ["clang", "llvm-spirv", "llc", "opt"])
def test_a_copied_tool_writes_what_a_fresh_one_does(name):
    with Toolbox() as toolbox:
        tool = toolbox.get(name)
        fresh = tool.run(tool.sample())
        assert not held()
        warm = tool.run(replace(tool.sample(), limits=Limits(fresh=False)))
        assert held()
    assert (warm.status, warm.output) == (Status.OK, fresh.output)
    assert not held()
