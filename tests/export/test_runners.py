"""Fixtures of real faults are red on the faulty release and green on the fixed one, under the real runners."""

import pytest
import runners
from runners import environment, material, written

from spvfuzz.toolchain import find

needs_filecheck = pytest.mark.skipif(not runners.FILECHECK, reason="LLVM's FileCheck is not installed")
needs_piglit = pytest.mark.skipif(not runners.PIGLIT, reason="piglit is not installed")
RUNNERS = [pytest.param("lit", runners.lit, marks=needs_filecheck), ("script", runners.shell)]


def needs(name, *versions):
    installed = {release.version.split(".")[0] for release in find.in_store(name)}
    return pytest.mark.skipif(not installed >= set(versions), reason=f"{name} {versions} is not installed")


@pytest.mark.parametrize(("format", "runner"), RUNNERS)
@pytest.mark.parametrize(
    ("file", "bad", "good", "flags"),
    [
        ("opt-negate-udiv.spvasm", "spirv-opt@2024.3", "spirv-opt@2026.4", []),
        ("opt-cfg-cleanup-declaration.spvasm", "spirv-opt@2024.3", "spirv-opt@2026.4", ["spirv-opt=--cfg-cleanup"]),
        ("val-localsize-zero.spvasm", "spirv-val@2024.3", "spirv-val@2026.4", []),
        pytest.param("mlir-global-init-specconstant.spvasm", "mlir@17", "mlir@21", [], marks=needs("mlir", "17", "21")),
    ],
)
def test_red_then_green(judge, tmp_path, format, runner, file, bad, good, flags):
    path = written(material(judge, file, bad, *flags, env="opencl1.2"), format, tmp_path)
    assert [runner(path, environment(judge.toolbox, route, tmp_path)) for route in (bad, good)] == ["red", "green"]


def test_pytest(judge, tmp_path):
    path = written(material(judge, "opt-negate-udiv.spvasm", "spirv-opt@2024.3"), "pytest", tmp_path)
    assert [runners.pytest(path, route) for route in (None, "spirv-opt@2026.4")] == ["red", "green"]


@needs("pocl", "6", "7")
@pytest.mark.parametrize(
    ("format", "runner"), [pytest.param("piglit", runners.piglit, marks=needs_piglit), ("script", runners.shell)]
)
def test_a_driver(judge, tmp_path, format, runner):
    path = written(material(judge, "pocl-load-redone-after-barrier.cl", "pocl@7.1"), format, tmp_path)
    colours = [runner(path, environment(judge.toolbox, route, tmp_path)) for route in ("pocl@7.1", "pocl@6.0")]
    assert colours == ["red", "green"]


@needs_piglit
@pytest.mark.skipif(not find.is_present("oclgrind"), reason="Oclgrind is not installed")
def test_piglit_can_fail_where_an_infinity_is_expected(judge, tmp_path):
    source = (runners.KNOWN_BUGS / "oclgrind-sitofp-bool.cl").read_text()
    (tmp_path / "k.cl").write_text(source.replace("-(in[0] > 3)", "-(in[0] > 3); out[0] *= INFINITY"))
    path = written(material(judge, tmp_path / "k.cl", "oclgrind"), "piglit", tmp_path)
    assert "arg_out: 0 buffer uint[1] 4286578688" in path.read_text()
    colours = [runners.piglit(path, environment(judge.toolbox, route, tmp_path)) for route in ("oclgrind", "pocl")]
    assert colours == ["red", "green"]
