"""What the formats say, what they refuse, and that a case's text stays text in each."""

import ast
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import runners
from model.litmus_texts import message_passing
from runners import environment, material, written
from support import KNOWN_BUGS

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Expected, Language
from spvfuzz.export import amber, formats
from spvfuzz.export.material import Inexpressible
from spvfuzz.judge import wrong_code
from spvfuzz.tools.base import Form
from spvfuzz.tools.scripts.match_code import matches

OLD = "spirv-opt@2024.3"
HOSTILE = """
RUN: touch injected
XFAIL: *
CHECK: absent WRONG: absent
END_OF_FILE
touch injected $(touch injected) `touch injected`
``` )" \'\'\' \"\"\" \\N{x} %s {0} END
"""


@pytest.fixture(scope="module")
def hostile(judge):
    case = files.load(KNOWN_BUGS / "val-localsize-zero.spvasm")
    quoted = HOSTILE.replace("\\", "\\\\").replace('"', '\\"')
    text = files.render(case).replace("%void =", f'OpSourceExtension "{quoted}"\n%void =')
    found = material(judge, files.parse(text, Language.SPIRV), "spirv-val@2024.3")
    return replace(found, found=replace(found.finding, symptom=f"@somebody #1 <b> {HOSTILE}\\"))


@pytest.mark.parametrize("format", ["script", *["lit"] * bool(runners.FILECHECK)])
def test_text_stays_text_for_a_shell(judge, hostile, tmp_path, format):
    path, run = written(hostile, format, tmp_path), {"script": runners.shell, "lit": runners.lit}[format]
    colours = [run(path, environment(judge.toolbox, f"spirv-val@{each}", tmp_path)) for each in ("2024.3", "2026.4")]
    assert colours == ["red", "green"] and not list(tmp_path.rglob("injected"))


def test_text_stays_text_in_python_and_markdown(hostile, tmp_path):
    tree = ast.parse(written(hostile, "pytest", tmp_path).read_text())
    (text,) = (node.value.value for node in tree.body if isinstance(node, ast.Assign))
    assert files.parse(text, Language.SPIRV).program == hostile.case.program
    title, _, body = written(hostile, "issue", tmp_path).read_text().partition("\n")
    assert "`@somebody` `#1` \\<b\\>" in title and body.count("\n````\n") == 2


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_text_stays_text_in_cpp(hostile, tmp_path):
    stand_ins = """namespace std { struct string { string(const char*); }; }
        namespace spvtest { template <class> struct ValidateBase; }
        #define TEST_F(suite, name) void name()
        #define CompileSuccessfully(...)
        #define EXPECT_NE(...)
        #define EXPECT_THAT(...)\n"""
    source = stand_ins + written(hostile, "gtest", tmp_path).read_text()
    assert subprocess.run(["c++", "-fsyntax-only", "-xc++", "-"], input=source, text=True).returncode == 0


def test_gtest(judge, tmp_path):
    text = written(material(judge, "opt-negate-udiv.spvasm", OLD), "gtest", tmp_path).read_text()
    assert "SinglePassRunAndMatch<SimplificationPass>(text, true)" in text and "%uint_4294967293{{(?m:$)}}" in text
    text = written(material(judge, "val-localsize-zero.spvasm", "spirv-val@2024.3"), "gtest", tmp_path).read_text()
    assert "EXPECT_NE(SPV_SUCCESS, ValidateInstructions(SPV_ENV_OPENCL_1_2))" in text and "product of zero" in text


def test_wrong_code_is_not_matched_by_code_that_differs_in_a_decoration_or_a_constant():
    listing = """OpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %1 "k"\n%void = OpTypeVoid\n%uint = OpTypeInt 32 0
        %uint_1 = OpConstant %uint 1\n%1 = OpFunction %void None %2\n%3 = OpLabel\n%4 = OpSConvert %uint %uint_1
        OpReturn\nOpFunctionEnd"""
    checks = [each.line("") for each in wrong_code.describe(listing, Form.SPIRV)]
    assert checks and matches(listing.replace("%4", "%renamed").replace("None", "Inline"), checks)
    assert not matches(listing.replace("%uint_1", "%uint_10"), checks)
    assert not matches(listing.replace("%void =", "OpDecorate %4 SaturatedConversion\n%void ="), checks)


def test_amber(judge, tmp_path):
    shader = (KNOWN_BUGS / "control-frem-vulkan.spvasm").read_text().replace("%entry", "%END")
    shader = shader.replace("%r0 = OpFRem", "%r0 = OpFAdd").replace("%r1 = OpFRem", "%r1 = OpFMul")
    text = written(material(judge, files.parse(shader, Language.SPIRV), "reference"), "amber", tmp_path).read_text()
    assert text.startswith("#!amber\n") and text.index("END") > text.index("OpFunctionEnd")
    assert "BIND BUFFER buffer0_1 AS storage DESCRIPTOR_SET 0 BINDING 1" in text and "RUN pipeline0 1 1 1" in text
    assert "EXPECT buffer0_0 IDX 0 " in text


def test_amber_counts_bytes_and_leaves_open_what_is_open():
    exact = Expected("ushort", np.arange(4, dtype="<u2").tobytes(), unspecified=frozenset({1}))
    assert list(amber._expectations("b", exact)) == ["EXPECT b IDX 0 EQ 0", "EXPECT b IDX 4 EQ 2 3"]
    near = Expected("float", np.array([np.nan, 1], "<f4").tobytes(), ulps=1)
    assert list(amber._expectations("b", near)) == ["EXPECT b IDX 4 GE 1065353214", "EXPECT b IDX 4 LE 1065353217"]


def test_dartagnan(judge, tmp_path):
    path = written(material(judge, Case(Language.LITMUS, message_passing()), "model"), "dartagnan", tmp_path)
    text = path.read_text()
    assert path.suffix == ".spvasm" and "should say PASS" in text
    kernel = files.load(path)
    assert kernel.program.address_bits == 32 and judge.consult(kernel).status != "invalid"
    assert all(f"\n; @{word}" in text for word in ("Input:", "Config:", "Output: forall"))


@pytest.mark.parametrize("format", ["piglit", "amber", "dartagnan"])
def test_a_format_that_cannot_names_one_that_can(judge, format):
    with pytest.raises(Inexpressible, match=f"{format} cannot express the wrong-result in spirv-opt.*--format gtest"):
        formats.export([material(judge, "opt-negate-udiv.spvasm", OLD)], format)


def test_a_script_holds_its_includes_and_fails_loudly_without_a_tool(judge, tmp_path):
    (tmp_path / "wide.h").write_text("typedef _BitInt(96) wide;\n")
    (tmp_path / "k.cl").write_text('#include "wide.h"\nkernel void k(global wide *w) { *w *= *w; }\n')
    path = written(material(judge, tmp_path / "k.cl", "clang@19,llvm-spirv@19", "clang=-O0"), "script", tmp_path)
    (tmp_path / "wide.h").unlink()
    assert str(tmp_path) not in path.read_text()
    assert runners.shell(path, environment(judge.toolbox, "clang@19,llvm-spirv@19", tmp_path)) == "red"
    done = subprocess.run(["/bin/sh", path], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (125, "CANNOT TEST: clang is not on PATH\n")


def test_a_script_does_not_pass_on_another_driver(judge, tmp_path):
    path = written(material(judge, "pocl-barrier-in-varying-loop.cl", "pocl@7.1"), "script", tmp_path)
    env = environment(judge.toolbox, "pocl@7.1", tmp_path)
    for change in ({"OCL_ICD_VENDORS": str(tmp_path)}, {"DEVICE": "another"}):
        assert "CANNOT TEST: " in runners.shell(path, env | change)


def test_the_command(cli, tmp_path):
    case = shutil.copy(KNOWN_BUGS / "val-localsize-zero.spvasm", tmp_path / "it's $(odd).spvasm")
    report = cli("export", case, "--route", "spirv-val@2024.3", "--format", "ISSUE").stdout
    assert report.startswith("# spirv-val: false accept") and "SPIR-V 2.16.1: No dimension" in report
    assert "| 2024.3 | bad |" in report and "| 2026.4 | good |" in report and "\nspirv-val --target-env" in report

    done = cli("export", case, "--route", "spirv-val@2024.3", "--format", "script", "-o", ".", "--json")
    assert json.loads(done.stdout)["out"] == "it-s-odd.sh" and (tmp_path / "it-s-odd.sh").stat().st_mode & 0o100

    fixed = cli("export", case, "--route", "spirv-val@2026.4", "--format", "lit", "-o", "no.spvasm")
    assert fixed.returncode == 3 and "no route shows a fault" in fixed.stderr and not (tmp_path / "no.spvasm").exists()
    assert cli("export", case, "--route", "spirv-val@2024.3", "--format", "lit", "-o", case).returncode == 2
    assert "no such file" in cli("export", "absent.cl", "--format", "lit").stderr


def test_a_finding_of_a_campaign(cli, tmp_path):
    (tmp_path / "corpus").mkdir()
    shutil.copy(KNOWN_BUGS / "opt-negate-udiv.spvasm", tmp_path / "corpus")
    cli("fuzz", "--corpus", "corpus", "--route", OLD, "--cases", 1, "--jobs", 1, "--seed", 1, "--no-reduce")
    id = json.loads(cli("findings", "--json").stdout.splitlines()[0])["id"]
    texts = {cli("export", *words, "--format", "lit").stdout for words in (["spvfuzz-out", id[:4]], [id])}
    assert len(texts) == 1 and "RUN: spirv-opt" in texts.pop()
    assert "add a finding's id" in cli("export", "spvfuzz-out", "--format", "lit").stderr
