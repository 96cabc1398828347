import re
import subprocess
import sys
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, rewriting_optimiser

import spvfuzz


@pytest.fixture
def suite(tmp_path):
    """Runs a user's test suite, and gives the outcome of each case by the name of its file."""
    known = spvfuzz.run(KNOWN_BUGS / "opt-negate-udiv.spvasm", "spirv-opt@2024.3").findings[0].saved
    unmarked = replace(known, shows=None)
    cases = {"cases/known": known, "cases/unmarked": unmarked, "cases/listed": unmarked, "elsewhere/other": known}
    for name, case in cases.items():
        spvfuzz.save(case, tmp_path / f"{name}.spvasm")
    (tmp_path / "cases/junk.spvasm").write_text("junk")
    (tmp_path / "pytest.ini").write_text("[pytest]\nspvfuzz_cases = cases\nspvfuzz_xfail = list*.spvasm\n")

    def run(*words):
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-v", *words], cwd=tmp_path, capture_output=True, text=True
        )
        assert "Traceback" not in done.stdout + done.stderr
        return dict(re.findall(r"(?m)^\w+/(\w+)\.spvasm::case (\w+)", done.stdout))

    return run


def test_known_faults_are_strict_expected_failures(suite, tmp_path):
    assert suite() == {"known": "XFAIL", "listed": "XFAIL", "unmarked": "FAILED", "junk": "FAILED"}
    fixed = suite("--spvfuzz-route", "spirv-opt@2026.4")
    assert fixed == {"known": "FAILED", "listed": "FAILED", "unmarked": "PASSED", "junk": "FAILED"}
    otherwise_broken = rewriting_optimiser(tmp_path, "s/OpUDiv/OpFDiv/")
    assert suite("--spvfuzz", "elsewhere", f"--spvfuzz-tool=spirv-opt={otherwise_broken}") == {"other": "FAILED"}
