"""A sample of Debian's piglit through clang, the LLVM reader and the reference. benchmarks/piglit.py runs it all."""

from pathlib import Path

import pytest

from spvfuzz.cases import files
from spvfuzz.judge.check import Judge
from spvfuzz.tools.toolbox import Toolbox

PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
pytestmark = pytest.mark.skipif(not PIGLIT.is_dir(), reason="needs Debian's piglit")


@pytest.fixture(scope="module")
def consult():
    folders = (PIGLIT / "tests/cl/program/execute", PIGLIT / "generated_tests/cl")
    paths = {path.name: path for folder in folders for path in folder.rglob("*")}
    with Toolbox() as toolbox:
        yield lambda name: Judge(toolbox).consult(files.load(paths[name]))


@pytest.mark.parametrize(
    "name",
    [
        "atomic_add-local.cl",
        "builtin-float-ceil-1.0.generated.cl",
        "builtin-float-remquo-1.0.generated.cl",
        "builtin-float-sincos-1.0.generated.cl",
        "builtin-long-mad_sat-1.0.generated.cl",
        "calls-struct.cl",
        "fdiv-modifiers-f32.cl",
        "global-offset.cl",
        "scalar-load-int.program_test",
        "vloada_half-float-global.cl",
        "vstore_half-double-local.cl",
    ],
)
def test_expected_values(consult, name):
    oracle = consult(name)
    # That one expects 4 / 0 to be a NaN, which piglit itself lets pass.
    assert (oracle.status, oracle.header) == ("ok", "mismatch" if name.startswith("fdiv") else "match")


def test_a_test_that_reads_past_its_buffer_is_undefined(consult):
    oracle = consult("vload-int-local.cl")
    assert oracle.status == "undefined"
    assert "out-of-bounds" in oracle.reason and "line 105" in oracle.reason
