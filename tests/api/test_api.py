import inspect
import pickle
import subprocess
import sys

import pytest
from support import KNOWN_BUGS, rewriting_optimiser

import spvfuzz
from spvfuzz.judge.finding import size

NEGATE = KNOWN_BUGS / "opt-negate-udiv.spvasm"


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_importing_loads_nothing():
    loaded = python("import sys, spvfuzz, spvfuzz.pytest_plugin; print(*sys.modules)").split()
    assert {name.partition(".")[2] for name in loaded if name.startswith("spvfuzz.")} == {
        "errors", "generate", "reduce", "pytest_plugin"
    }  # fmt: skip
    assert not {"numpy", "hypothesis", "typer", "rich"} & {*loaded}


@pytest.mark.parametrize(
    "first", ["import spvfuzz.generate.cases, spvfuzz.reduce.engine", "from spvfuzz import generate, reduce"]
)
def test_generate_and_reduce_are_functions_and_packages_in_any_order(first):
    code = f"""{first}
import spvfuzz.reduce.engine as engine, spvfuzz.generate.cases
from spvfuzz import generate
inner = spvfuzz.generate.cases.generate
print(generate("spirv-kernel", 1) == inner("spirv-kernel", 1).case, callable(spvfuzz.reduce))"""
    assert python(code) == "True True\n"


def test_they_have_signatures_and_can_be_sent_to_other_processes():
    assert "seed" in inspect.signature(spvfuzz.generate).parameters
    assert pickle.loads(pickle.dumps(spvfuzz.generate))("litmus", 3) == spvfuzz.generate("litmus", 3)


def test_it_gives_what_the_commands_give(cli, tmp_path):
    cli("generate", "--lang", "spirv-vulkan", "--seed", 4, "--without", "fp64", "--out", ".")
    case = spvfuzz.generate("spirv-vulkan", 4, without="fp64")
    assert spvfuzz.text(case) == (tmp_path / "spirv-vulkan-4.spvasm").read_text()
    assert spvfuzz.binary(spvfuzz.parse(spvfuzz.binary(case))) == spvfuzz.binary(case)
    (finding,) = spvfuzz.run(NEGATE, "spirv-opt@2024.3").findings
    assert finding.id in cli("run", NEGATE, "--route", "spirv-opt@2024.3", "--json").stdout


def test_check_raises_with_the_evidence():
    assert spvfuzz.check(NEGATE, ["spirv-opt@2024.3"], flags={"spirv-opt": ["--strip-debug"]}).verdict == "agree"
    with pytest.raises(AssertionError, match=r"(?s)wrong-result in spirv-opt 2024\.3.*expected 4294967289"):
        spvfuzz.check(NEGATE, "spirv-opt@2024.3")


def test_a_launch_in_place_of_a_header(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *o, int d) { o[get_global_id(0)] = N / d; }")
    verdicts = [
        spvfuzz.run(spvfuzz.load(tmp_path / "k.cl", global_size=[2], args={1: d}, define="N=6"), "reference").verdict
        for d in (3, 0)
    ]
    assert verdicts == ["agree", "undefined"]


def test_reducing_a_finding_and_under_a_function(tmp_path):
    tools = {"spirv-opt": rewriting_optimiser(tmp_path, "s/OpBitwiseXor/OpBitwiseAnd/")}
    cases = (spvfuzz.generate("spirv-kernel", seed, only=["bitwise", "arithmetic"]) for seed in range(20))
    case = next(case for case in cases if spvfuzz.run(case, "spirv-opt", tools=tools).findings)
    small = spvfuzz.reduce(case, "spirv-opt", tools=tools, recipe="fast")
    assert size(small) < 40 < size(case) and small.shows.kind == "wrong-result"
    assert spvfuzz.run(small, tools=tools).verdict == "disagree"
    small = spvfuzz.reduce(case, test=lambda each: "OpBitwiseXor" in spvfuzz.text(each))
    assert size(small) < 40 and "OpBitwiseXor" in spvfuzz.text(small)
    assert spvfuzz.run(small, "reference").verdict == "agree"


@pytest.mark.parametrize(
    "call",
    [
        lambda: spvfuzz.load("missing.cl"),
        lambda: spvfuzz.parse("x", ".txt"),
        lambda: spvfuzz.parse(b"junk"),
        lambda: spvfuzz.generate("fortran"),
        lambda: spvfuzz.generate(only=["nothing"]),
        lambda: spvfuzz.binary(spvfuzz.parse("kernel void k() {}")),
        lambda: spvfuzz.run(NEGATE, "spirv-otp"),
        lambda: spvfuzz.run(NEGATE, tools={"llc": "nowhere/llc"}),
        lambda: spvfuzz.run(spvfuzz.parse("once upon a time"), "reference"),
        lambda: spvfuzz.reduce(NEGATE, "spirv-opt@2026.4"),
        lambda: spvfuzz.reduce(NEGATE, test=lambda case: False),
    ],
)
def test_mistakes(call):
    with pytest.raises(spvfuzz.InputError):
        call()


def test_a_driver_stays_warm_and_no_process_outlives_close():
    code = f"""import psutil, spvfuzz
def children():
    return {{each.pid for each in psutil.Process().children(recursive=True)}}
spvfuzz.check({str(NEGATE)!r}, "pocl")
first = children()
spvfuzz.check({str(NEGATE)!r}, "pocl")
print(bool(first), children() == first)
spvfuzz.close()
print(children(), spvfuzz.run({str(NEGATE)!r}, "spirv-val").verdict)"""
    assert python(code) == "True True\nset() agree\n"
