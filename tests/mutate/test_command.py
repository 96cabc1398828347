"""`spvfuzz mutate`, the checks that every mutant passes, and mutants in campaigns."""

import json
from dataclasses import replace

import pytest
from support import buffer, kernel, launch, rewriting_optimiser

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.judge.mutants import UnfitError
from spvfuzz.judge.routes import parse_route
from spvfuzz.mutate import catalog
from spvfuzz.mutate.catalog import MUTATORS, Mutation


def written(folder):
    return {path.name: path.read_text() for path in sorted(folder.iterdir())}


def test_the_seeds_are_defined_and_a_driver_agrees_with_their_headers(judge, seeds):
    for path in seeds.iterdir():
        case = files.load(path)
        is_shader = case.language is Language.SPIRV and case.program.is_shader
        result = judge.check(case, [parse_route("lavapipe" if is_shader else "pocl")])
        assert (result.verdict, result.reference.header) == ("agree", "match"), path.name


@pytest.mark.parametrize("name", ["checksums.cl", "digits.spvasm"])
@pytest.mark.parametrize("mode", ["preserve", "change"])
def test_mutants_differ_repeat_and_carry_their_answers(cli, judge, seeds, tmp_path, name, mode):
    assert cli("mutate", seeds / name, "--mode", mode, "-n", 3, "--seed", 7, "--out", "a").returncode == 0
    cli("mutate", seeds / name, "--mode", mode.upper(), "-n", 2, "--seed", 8, "--out", "b")
    assert list(written(tmp_path / "a").items())[1:] == list(written(tmp_path / "b").items())
    parent, mutants = files.load(seeds / name), [files.load(path) for path in (tmp_path / "a").iterdir()]
    assert len({case.program for case in (parent, *mutants)}) == 4
    for mutant in mutants:
        assert judge.consult(mutant).header == "match"
        assert (mutant.launches == parent.launches) == (mode == "preserve")


def test_invalidating(cli, judge, seeds, tmp_path):
    assert cli("mutate", seeds / "euclid.spvasm", "--mode", "invalidate", "-n", 3).returncode == 0
    mutants = [files.load(path) for path in (tmp_path / "mutants").iterdir()]
    assert len(mutants) == 3 and all("breaks" in case.origin for case in mutants)


def test_replaying_and_dropping(cli, breeder, seeds, tmp_path):
    parent = seeds / "records.spvasm"
    mutant = breeder.replay(breeder.corpus_parent(str(parent)), [Mutation("outline", 1), Mutation("swap-opcode", 2)])
    files.save(mutant.case, tmp_path / "m.spvasm")
    cli("mutate", parent, "--replay", "m.spvasm", "--out", "all")
    assert written(tmp_path / "all") == {"m-replayed.spvasm": (tmp_path / "m.spvasm").read_text()}
    cli("mutate", parent, "--replay", "m.spvasm", "--drop", 2)
    fewer = files.load(tmp_path / "mutants" / "m-replayed.spvasm")
    assert fewer.origin == "records.spvasm mutated by outline:1" and fewer.launches == files.load(parent).launches


def test_a_record_holds_any_donor_path():
    mutations = [Mutation("splice", 4, "it's a @ file.cl"), Mutation("inline", 0)]
    assert catalog.recorded(catalog.record("x mutated by hint:1", mutations)) == mutations
    with pytest.raises(InputError):
        catalog.recorded("x mutated by nothing:1")


@pytest.mark.parametrize(
    ("mode", "body", "kept"),
    [
        ("preserve", "%r = OpIAdd %t %b %a", True),
        ("preserve", "%r = OpISub %t %a %b", False),
        ("change", "%r = OpISub %t %a %b", True),
        ("change", "%r = OpUDiv %t %a %zero", False),
        ("change", "%r = OpIAdd %t %a %i", False),
        ("change", "OpBranch %l %l = OpLabel OpBranch %l %never = OpLabel %r = OpIAdd %t %a %b", False),
    ],
)
def test_a_faulty_mutator_gets_nothing_past_the_reference(breeder, monkeypatch, mode, body, kept):
    launches = (launch(2, buffer("uint", [0, 0]), buffer("uint", [5, 7]), buffer("uint", [1, 2])),)
    parent = breeder.adopt(Case(Language.SPIRV, kernel("%r = OpIAdd %t %a %b"), launches))
    monkeypatch.setattr(catalog, "applied", lambda case, *_: replace(case, program=kernel(body)))
    name = next(name for name, mutator in MUTATORS.items() if mutator.mode == mode)
    mutant = breeder.replay(parent, [Mutation(name, 0)])
    assert (mutant is not None) == kept
    if kept:
        assert mutant.case.launches[0].expected[0].data == buffer("uint", [4, 5] if mode == "change" else [6, 9]).data


def test_a_built_in_in_global_memory_is_no_parent(breeder):
    module = kernel(
        "%r = OpIAdd %t %a %b",
        decorations="OpDecorate %dims BuiltIn WorkDim",
        declarations="%dims = OpVariable %p CrossWorkgroup",
    )
    with pytest.raises(UnfitError) as refusal:
        breeder.adopt(Case(Language.SPIRV, module))
    assert refusal.value.kind == "invalid"


UNFIT = {
    "empty.cl": "",
    "broken.spvasm": "OpNonsense",
    "typo.cl": "kernel void k(global int *out) { *out = nothing; }",
    "negative.cl": "// RUN: not %clang %s\nkernel void k(global int *out) { *out = 1; }",
    "undefined.cl": "kernel void k(global int *out) { int few[2] = {0}; *out = few[2 + get_work_dim()]; }",
    "library.cl": "// RUN: %clang %s\nint twice(int x) { return 2 * x; }",
}


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["empty.cl"], 2, "empty"),
        (["undefined.cl"], 3, "undefined"),
        (["library.cl"], 3, "no kernel"),
        (["negative.cl", "--mode", "keep"], 2, "--mode takes"),
        (["negative.cl", "--mode", "invalidate"], 2, "only a SPIR-V module"),
        (["negative.cl", "--only", "splice"], 2, "no mutator 'splice'"),
        (["negative.cl", "--only", "inline"], 3, "no place"),
        (["negative.cl", "--replay", "library.cl"], 2, "records no"),
    ],
)
def test_refusals_take_one_line(cli, tmp_path, words, code, said):
    for name, source in UNFIT.items():
        (tmp_path / name).write_text(source)
    done = cli("mutate", *words)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1) and said in done.stderr


def test_a_campaign_counts_unfit_files_and_finds_nothing_in_them(cli, tmp_path):
    (tmp_path / "corpus").mkdir()
    for name, source in UNFIT.items():
        (tmp_path / "corpus" / name).write_text(source)
    done = cli("fuzz", "--route", "clang", "--corpus", "corpus", "--cases", 6, "--seed", 1, "-j1", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["errors"]) == (0, 0)
    assert summary["skipped"] == {"unreadable": 2, "invalid": 2, "undefined": 1, "unsupported": 1}


def test_a_campaign_finds_a_fault_that_only_mutants_of_its_corpus_reach(cli, seeds, tmp_path):
    # It spoils specialization constants, which the seed lacks, in modules with the seed's entry point.
    spoil = r"s/True/False/; s/(Constant %[0-9]+) .*/\1 77/"
    tool = rewriting_optimiser(tmp_path, "/main_kernel/h; /OpSpecConstant/{x; /main_kernel/{x; " + spoil + "; x}; x}")
    stream = '[[streams]]\nlanguage = "spirv-kernel"\nroutes = ["spirv-opt"]'
    (tmp_path / "c.toml").write_text(f"mutants = 1\nseeds = false\n{stream}")
    words = "--cases", 24, "--seed", 1, "-j1", "--no-reduce", "--json", "--corpus", seeds / "euclid.spvasm"
    summary = json.loads(cli("fuzz", "c.toml", "--tool", f"spirv-opt={tool}", *words).stdout)
    assert summary["mutants"] == summary["cases"] - 1 and summary["findings"]
    for finding in summary["findings"]:
        assert finding["kind"] == "wrong-result" and "euclid.spvasm mutated by" in files.load(finding["case"]).origin
