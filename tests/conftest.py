import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import ON_DEMAND
from spvfuzz.toolchain.find import find
from spvfuzz.tools.toolbox import Toolbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _default_tools():
    """What a finding's commands use depends on what is installed, so no test may be the first to install these."""
    for name in ON_DEMAND:
        find(name)


@pytest.fixture(scope="session")
def toolbox():
    with Toolbox() as box:
        yield box


@pytest.fixture(scope="session")
def judge(toolbox):
    return Judge(toolbox)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("SPVFUZZ_TEST_DATA")
    if not folder:
        pytest.skip("SPVFUZZ_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a scratch folder."""

    def run(*words):
        done = subprocess.run(
            [sys.executable, "-m", "spvfuzz", *map(str, words)], cwd=tmp_path, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
