"""Runs what the manual tells a user to type, in an empty folder. Building stands for fixing the tool."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import KNOWN_BUGS, rewriting_optimiser, script

import spvfuzz
from spvfuzz.judge.finding import size
from spvfuzz.toolchain.find import find

DOCS = Path(__file__).parents[2] / "docs"
COMMAND = re.compile(r"^.*<<'END'\n(?s:.*?)^END$|^.+$", re.MULTILINE)


def blocks(page, title, language):
    section = re.search(rf"^#+ {title}\n(.*?)(?=^## |\Z)", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
    return re.findall(rf"^```{language}\n(.*?)^```", section[1], re.MULTILINE | re.DOTALL)


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """The folder of the user's build."""
    folder = tmp_path / "build/tools"
    folder.mkdir(parents=True)
    for name in ("spvfuzz", "pytest"):
        script(folder.parent, name, f'exec {sys.executable} -m {name} "$@"')
    script(folder.parent, "cmake", f"ln -sf {find('spirv-opt', '2026.4').path} {folder}/spirv-opt")
    monkeypatch.setenv("PATH", f"{folder.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return folder


def has_workers(process):
    with suppress(psutil.Error):
        return any(child.cmdline() == process.cmdline() and "fuzz" in child.cmdline() for child in process.children())


def cut_short(command):
    """As Ctrl-C does, once the campaign has started its workers."""
    with subprocess.Popen(["bash", "-c", f"exec {command}"], stderr=subprocess.PIPE, text=True) as campaign:
        process = psutil.Process(campaign.pid)
        while campaign.poll() is None and not has_workers(process):
            time.sleep(0.05)
        time.sleep(1)
        campaign.send_signal(signal.SIGINT)
        assert "Traceback" not in campaign.stderr.read()
    assert campaign.returncode != 2


def follow(title):
    """What each command printed, by its first two words."""
    printed = {}
    for command in (found[0] for block in blocks("walkthroughs.md", title, "sh") for found in COMMAND.finditer(block)):
        if "--time 8h" in command:
            cut_short(command)
            continue
        first_id = re.search(r"^[0-9a-f]{8}\b", printed.get("spvfuzz findings", ""), re.MULTILINE)
        env = os.environ | {"ID": first_id[0] if first_id else ""}
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, env=env)
        assert done.returncode == ("# exit 1" in command), f"{command}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr
        key = " ".join(command.partition("#")[0].split()[:2])
        printed[key] = printed.get(key, "") + done.stdout
    return printed


def test_fuzz_my_own_build_overnight(tools):
    rewriting_optimiser(tools, "s/OpBitwiseXor/OpBitwiseAnd/")
    printed = follow("Fuzz my own build overnight")
    assert "OpBitwiseXor" in printed["spvfuzz show"]
    assert re.search(r"2026\.4 +good(?s:.*)own +bad", printed["spvfuzz bisect"])
    assert re.search(r"^\d+ fixed$", printed["spvfuzz replay"], re.MULTILINE)


def test_triage_a_kernel_that_someone_sent(tools):
    printed = follow("Triage a kernel that someone sent")
    assert "llvm-spirv: wrong-result" in printed["spvfuzz run"]
    assert "InstCombine" in printed["spvfuzz bisect"] and "InstCombine" in Path("issue.md").read_text()


def test_add_a_regression_test(tools):
    (tools / "spirv-opt").symlink_to(find("spirv-opt", "2024.3").path)
    shutil.copy(KNOWN_BUGS / "opt-negate-udiv.spvasm", "bug.spvasm")
    printed = follow("Add a regression test")
    assert re.findall(r"1 (xfailed|failed|passed) in", printed["pytest"]) == ["xfailed", "failed", "passed"]
    assert "delete its `finding:` line" in printed["pytest"] and "OpUDiv" in Path("negate_test.cpp").read_text()


def test_the_first_python_example(tools):
    names = {}
    exec(blocks("python.md", "From Python", "python")[0], names)
    assert names["result"].verdict == ("disagree" if Path("small.spvasm").exists() else "agree")


def test_the_property_test_gives_a_small_counterexample_that_can_be_pasted(tools):
    build = rewriting_optimiser(tools, "s/OpBitwiseXor/OpBitwiseAnd/")
    (code,) = blocks("python.md", "Property tests", "python")
    assert code.count("\n") <= 10
    names = {}
    exec(code, names)
    with pytest.raises(AssertionError, match="wrong-result in spirv-opt") as failure:
        names["test_my_optimiser_keeps_the_meaning"]()
    case = eval(re.search(r'spvfuzz\.parse\(""".*""", ".spvasm"\)', "\n".join(failure.value.__notes__), re.DOTALL)[0])
    assert size(case) <= 70 and case.launches[0].global_size == (1,)
    assert spvfuzz.run(case, "spirv-opt", tools={"spirv-opt": build}).verdict == "disagree"
