import os
import subprocess
import sys

import pytest

from spvfuzz.cli.main import COMMANDS


@pytest.mark.parametrize("command", ["", *COMMANDS, "toolchain list", "toolchain install"])
def test_help_has_an_example_and_loads_nothing_heavy(command):
    words = [sys.executable, "-X", "importtime", "-m", "spvfuzz", *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert f"Example: spvfuzz {command}" in done.stdout
    assert not {"numpy", "msgspec", "rich", "psutil"} & {
        line.rpartition("|")[2].strip() for line in done.stderr.splitlines()
    }


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("bi", "bisect"),
        ("fuzz over", "overnight"),
        ("run k.cl --route clang,llvm", "clang,llvm-spirv"),
        ("run k.cl --route spirv-opt@sy", "spirv-opt@system"),
        ("replay . --tool spirv-o", "spirv-opt="),
        ("export k.cl --format pig", "piglit"),
        ("generate --lang spirv-v", "spirv-vulkan"),
        ("reduce k.cl --recipe tho", "thorough"),
    ],
)
def test_completion(line, offered):
    asking = {
        "_SPVFUZZ_COMPLETE": "complete_bash",
        "COMP_WORDS": f"spvfuzz {line}",
        "COMP_CWORD": str(len(line.split())),
    }
    done = subprocess.run([sys.executable, "-m", "spvfuzz"], env=os.environ | asking, capture_output=True, text=True)
    assert done.stdout.split() == [offered]


def test_junk_is_unreadable_and_a_kernel_with_a_mistake_is_invalid(cli, tmp_path):
    (tmp_path / "junk.cl").write_bytes(b"this is not a kernel \x01\xff\n")
    (tmp_path / "typo.cl").write_text("kernel void k(global int *o) { o[0] = x; }")
    junk = cli("run", "junk.cl", "--route", "reference")
    assert (junk.returncode, junk.stdout, junk.stderr.count("\n")) == (2, "", 1)
    assert cli("run", "typo.cl", "--route", "reference").returncode == 3
