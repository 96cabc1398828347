"""LLVM IR, which llvm-reduce edits and our test judges."""

import json

from support import script

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import SetupError
from spvfuzz.reduce import llvm
from spvfuzz.reduce.engine import Run
from spvfuzz.reduce.recipe import load_recipe
from spvfuzz.reduce.weights import weigh
from spvfuzz.toolchain import find

# llvm-spirv takes a signed conversion of true for 1, not -1. No line of the arithmetic can simply be deleted.
WRONG = """target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %out, i32 %a) {
  %b = mul i32 %a, 3
  %c = xor i32 %b, 5
  %true = icmp eq i32 %c, %c
  %f = sitofp i1 %true to float
  store float %f, ptr addrspace(1) %out
  ret void
}
"""


def reduced(test, recipe="default"):
    return Run(load_recipe(recipe), 1, None).shrink(Case(Language.LLVM, WRONG), "llvm", test, weigh)[0].program


def test_a_wrong_result_keeps_its_finding_and_stays_defined(cli, tmp_path):
    (tmp_path / "in.ll").write_text(WRONG)
    before = json.loads(cli("reduce", "in.ll", "-o", "out.ll", "--route", "llvm-spirv@19", "--json").stdout)
    after = json.loads(cli("run", "out.ll", "--json").stdout)
    assert [found["id"] for found in after["findings"]] == [before["finding"]["id"]]
    assert before["finding"]["kind"] == "wrong-result" and after["reference"]["status"] == "ok"
    program = files.load(tmp_path / "out.ll").program
    assert "sitofp" in program and "mul" not in program and "xor" not in program


def test_a_script_gets_the_candidates_of_llvm_reduce(cli, tmp_path):
    (tmp_path / "in.ll").write_text(WRONG)
    script(tmp_path, "test.sh", f"grep -q xor in.ll && {find.find('llvm-as').path} in.ll")
    assert cli("reduce", "in.ll", "--test", "test.sh").returncode == 0
    program = (tmp_path / "in.reduced.ll").read_text()
    assert "xor" in program and "mul" not in program


def test_an_older_release_has_a_try_when_a_newer_one_gets_nowhere(tmp_path, monkeypatch):
    broken = find.Release("llvm-reduce", "99", script(tmp_path, "llvm-reduce", "kill -SEGV $$"), "store")
    real = find.find("llvm-reduce")
    monkeypatch.setattr(llvm, "_releases", lambda: [broken, real])
    program = reduced(lambda case: "xor" in case.program and ("%b," not in case.program or "%b =" in case.program))
    assert "xor" in program and "mul" not in program


def test_without_llvm_reduce_lines_are_still_deleted(monkeypatch, caplog):
    def missing(name):
        raise SetupError(f"{name} cannot be installed")

    monkeypatch.setattr(find, "in_store", lambda _: [])
    monkeypatch.setattr(find, "on_system", lambda _: [])
    monkeypatch.setattr(find, "find", missing)
    assert reduced(lambda case: "xor" in case.program).strip() == "%c = xor i32 %b, 5"
    assert "as plain text" in caplog.text
