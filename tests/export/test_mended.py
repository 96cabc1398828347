"""Where no release has the fix, a wrapper mends the real tool; where none has the fault, a wrapper plants it."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import runners
from model.litmus_texts import message_passing, store_buffering
from runners import environment, material, written
from support import rewriting_optimiser, script

from spvfuzz.cases.case import Case, Language
from spvfuzz.export import formats
from spvfuzz.export.material import Inexpressible
from spvfuzz.judge import reproduction, witness
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.toolchain.find import find, is_present
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox

RUN = {"script": runners.shell} | ({"lit": runners.lit} if runners.FILECHECK else {})
TRANSLATOR = "clang@19,llvm-spirv@19"
SMALLER = """/*!
[test]
kernel_name: k
dimensions: 1
global_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer int[2] 5 3
!*/
kernel void k(global int *out, global int *in) { *out = min(in[0], in[1]); }
"""


def wrap(env, name, body):
    """In the body, $real is the tool."""
    path = Path(env["PATH"].split(":")[0], name)
    script(path.parent, name, f"real={path.rename(path.with_name(f'real-{name}'))}\n{body}")
    return env


def colours(found, folder, *envs):
    paths = {format: written(found, format, folder) for format in RUN}
    (only,) = {tuple(RUN[format](path, env) for env in envs) for format, path in paths.items()}
    return only


def test_any_right_translation_passes(judge, tmp_path):
    # Every instruction of the wrong output is in this right one too.
    mend = "s/(%[a-z0-9]+) = sitofp i1 (%[a-z0-9]+) to float/%t = sitofp i1 \\2 to float\\n\\1 = fsub float 0.0, %t/"
    found = material(judge, "translator-sitofp-bool.cl", TRANSLATOR, "clang=-O2")
    bad, good = (environment(judge.toolbox, TRANSLATOR, tmp_path) for _ in range(2))
    rewrite = f"llvm-dis $2 -o - | sed -E {shlex.quote(mend)} | llvm-as -o $2.mended"
    wrap(good, "llvm-spirv", f"{rewrite} && exec $real $1 $2.mended $3 $4")
    assert colours(found, tmp_path, bad, good) == ("red", "green")


@pytest.mark.parametrize(
    ("body", "colour"),
    [
        ('exec $real "-D_BitInt(n)=__float128" "$@"', "green"),
        ('exec $real "-D_BitInt(n)=long" "$@"', "green"),
        ("echo 'error: no' >&2; exit 1", "red"),
    ],
)
def test_a_late_diagnostic_is_mended_by_a_located_error_or_by_another_type(judge, tmp_path, body, colour):
    found = material(judge, "late-bitint-typedef.cl", TRANSLATOR, "clang=-O0")
    bad, other = (environment(judge.toolbox, TRANSLATOR, tmp_path) for _ in range(2))
    assert colours(found, tmp_path, bad, wrap(other, "clang", body)) == ("red", colour)


def test_a_wrong_result_in_llvm_ir(judge, tmp_path):
    real = judge.toolbox.get("clang@19").release.path
    planted = script(tmp_path, "clang", f'exec {real} -Dmin=max "$@"')
    (tmp_path / "k.cl").write_text(SMALLER)
    with Toolbox({"clang": planted}) as toolbox:
        found = material(Judge(toolbox), tmp_path / "k.cl", "clang", "clang=-O2")
        assert (found.finding.kind, found.finding.tool) == ("wrong-result", "clang")
        bad, good = (environment(judge.toolbox, TRANSLATOR, tmp_path) for _ in range(2))
        assert colours(found, tmp_path, wrap(bad, "clang", 'exec $real -Dmin=max "$@"'), good) == ("red", "green")


def test_a_wrong_result_in_a_module_with_other_functions(judge, tmp_path):
    found = material(judge, "translator-user-function-named-convert.cl", TRANSLATOR, "clang=-O0")
    bad, good = (environment(judge.toolbox, TRANSLATOR, tmp_path) for _ in range(2))
    rename = "llvm-dis $2 -o - | sed s/convert_int/another_int/g | llvm-as -o $2.mended"
    wrap(good, "llvm-spirv", f"{rename} && exec $real $1 $2.mended $3 $4")
    assert colours(found, tmp_path, bad, good) == ("red", "green")


def planted_optimiser(judge, tmp_path, tool, case, limits=None, env=None):
    with Toolbox({"spirv-opt": tool}) as toolbox:
        found = material(Judge(toolbox, limits), case, "spirv-opt", env=env)
        envs = (environment(each, "spirv-opt", tmp_path) for each in (toolbox, judge.toolbox))
        return found, colours(found, tmp_path, *envs)


def test_invalid_output(judge, tmp_path):
    tool = rewriting_optimiser(tmp_path, "s/OpUDiv/OpFDiv/")
    found, seen = planted_optimiser(judge, tmp_path, tool, "opt-negate-udiv.spvasm")
    assert (found.finding.kind, seen) == ("invalid-output", ("red", "green"))


def test_a_hang(judge, tmp_path):
    dis, real = find("spirv-dis").path, find("spirv-opt").path
    body = f'case "$*" in *.spv*) {dis} "$3" 2>&1 | grep -q OpUDiv && exec sleep 60;; esac; exec {real} "$@"'
    found, seen = planted_optimiser(
        judge, tmp_path, script(tmp_path, "slow", body), "opt-negate-udiv.spvasm", Limits(2)
    )
    assert (found.finding.kind, seen) == ("hang", ("red", "green"))


def test_a_weakened_atomic(judge, tmp_path):
    weakener = Path(__file__).parents[1] / "model" / "weakener.py"
    tool = script(tmp_path, "weak", f'exec "{sys.executable}" -S "{weakener}" relax-acquire "$@"')
    found, seen = planted_optimiser(
        judge, tmp_path, tool, Case(Language.LITMUS, message_passing(), target_env="spv1.2")
    )
    assert (found.finding.kind, seen) == ("forbidden-outcome", ("red", "green"))


def test_with_no_driver_the_wrong_code_is_looked_for(judge, tmp_path, monkeypatch):
    monkeypatch.setattr(witness, "_OPENCL", ())
    found = material(judge, "opt-negate-udiv.spvasm", "spirv-opt@2024.3")
    assert "match_code.py" in found.script.commands[-1]
    envs = (environment(judge.toolbox, route, tmp_path) for route in ("spirv-opt@2024.3", "spirv-opt@2026.4"))
    assert colours(found, tmp_path, *envs) == ("red", "green")

    monkeypatch.setattr(reproduction.wrong_code, "MOST_LINES", 5)
    for format in ("script", "lit", "gtest"):
        with pytest.raises(Inexpressible, match="--format pytest can"):
            formats.export([material(judge, "opt-negate-udiv.spvasm", "spirv-opt@2024.3")], format)


def test_a_host_knows_the_outcomes_that_a_driver_may_show(judge, tmp_path):
    case = Case(Language.LITMUS, store_buffering("seq_cst"), route="pocl", target_env="opencl2.0")
    case = judge.check(case, [reproduction.parse_route("pocl")]).reference.case
    plan = reproduction.reproduction(judge, Finding(Kind.FORBIDDEN_OUTCOME, "pocl", "", "", "", case), "case.litmus")

    def run(edit):
        for name, text in plan.files.items():
            (tmp_path / name).write_text(edit(text) if name == "kernel.cl" else text)
        return subprocess.run(plan.commands[-1], shell=True, cwd=tmp_path, capture_output=True, text=True)

    assert run(str).returncode == 0
    faulty = run(lambda text: re.sub(r"= (atomic_load_explicit\([xy])", r"= 0 * \1", text))
    assert faulty.returncode == 1 and "forbids, such as [1, 1, 0, 0]" in faulty.stderr


def test_a_checker_that_answers_otherwise(tmp_path):
    checker = script(
        tmp_path, "dartagnan", 'for f; do case $f in *.litmus) echo "Test: $f\nResult: FAIL\n";; esac; done'
    )
    with Toolbox({"dartagnan": checker}) as toolbox:
        found = material(Judge(toolbox), Case(Language.LITMUS, message_passing()), "dartagnan")
        assert "should say PASS" in written(found, "dartagnan", tmp_path).read_text()
        path, envs = written(found, "script", tmp_path), [environment(toolbox, "dartagnan", tmp_path) for _ in range(3)]
    wrap(envs[1], "dartagnan", "echo Result: PASS")
    wrap(envs[2], "dartagnan", "echo Result: ERROR")
    assert [runners.shell(path, env)[:7] for env in envs] == ["red", "green", "neither"]


@pytest.mark.skipif(not is_present("oclgrind"), reason="Oclgrind is not installed")
def test_a_buffer_that_should_stay_as_it_is_is_checked_too(judge, tmp_path):
    header = SMALLER.replace("int[1] 0", "float[1] -1").partition("kernel void")[0]
    (tmp_path / "k.cl").write_text(
        header + "kernel void k(global float *f, global int *in) { *f = -(*in > 3); in[1]++; }"
    )
    found = material(judge, tmp_path / "k.cl", "oclgrind")
    assert json.loads(found.script.files["launch-oclgrind.json"])["launches"][0]["args"]["0"]["expected"]
    assert runners.shell(written(found, "script", tmp_path), environment(judge.toolbox, "oclgrind", tmp_path)) == "red"
