"""Mutants, which shrink first by dropping mutations."""

import json

import pytest
from support import buffer, kernel, launch, rewriting_optimiser

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.cases import generate
from spvfuzz.judge.check import Judge
from spvfuzz.judge.mutants import Breeder
from spvfuzz.judge.routes import parse_route
from spvfuzz.mutate.catalog import Mutation, recorded
from spvfuzz.reduce.files import _parent
from spvfuzz.reduce.findings import reduce_finding
from spvfuzz.reduce.recipe import Recipe
from spvfuzz.tools.toolbox import Toolbox

MUTATIONS = [Mutation(name, 1) for name in ("split-block", "dead-code", "outline", "split-block", "through-memory")]
INPUTS = launch(2, buffer("uint", [0, 0]), buffer("uint", [1, 3]), buffer("uint", [4, 5]))
PARENT = Case(Language.SPIRV, kernel("%s = OpIAdd %t %a %b  %r = OpIMul %t %s %b"), (INPUTS,), origin="parent.spvasm")
LOSES_CALLS = "/ OpFunctionCall /d"  # which only `outline` brings in


@pytest.fixture
def planted(tmp_path):
    with Toolbox({"spirv-opt": rewriting_optimiser(tmp_path, LOSES_CALLS)}) as toolbox:
        yield Judge(toolbox)


def test_only_the_mutation_that_matters_is_left(planted):
    breeder = Breeder(planted)
    parent = breeder.adopt(PARENT)
    mutant = breeder.replay(parent, MUTATIONS)
    assert len(mutant.mutations) == len(MUTATIONS)
    (finding,) = planted.check(mutant.case, [parse_route("spirv-opt", {"spirv-opt": ()})]).findings
    reduction = reduce_finding(planted, finding, parent=parent, recipe=Recipe())  # it has no other passes
    assert recorded(reduction.finding.case.origin) == [Mutation("outline", 1)]
    assert reduction.after < reduction.before and reduction.finding.id == finding.id


def test_the_command_takes_the_parent_and_refuses_another(cli, planted, tmp_path):
    breeder = Breeder(planted)
    files.save(PARENT, tmp_path / "parent.spvasm")
    files.save(
        breeder.replay(breeder.adopt(files.load(tmp_path / "parent.spvasm")), MUTATIONS).case, tmp_path / "m.spvasm"
    )
    files.save(Case(Language.SPIRV, kernel("%r = OpISub %t %a %b"), (INPUTS,)), tmp_path / "other.spvasm")
    tool = f"spirv-opt={planted.toolbox.overrides['spirv-opt']}"
    words = ["reduce", "m.spvasm", "--route", "spirv-opt", "--tool", tool, "--recipe", "fast", "--json", "--parent"]
    refused = cli(*words, "other.spvasm")
    assert refused.returncode == 2 and "make another case" in refused.stderr
    out = json.loads(cli(*words, "parent.spvasm").stdout)["out"]
    assert recorded(files.load(tmp_path / out).origin) == [Mutation("outline", 1)]


def test_a_generated_parent_is_had_from_its_seed(planted):
    breeder = Breeder(planted)
    parent = breeder.adopt(generate("spirv-kernel", 3).case)
    written = files.parse(files.render(breeder.breed(parent, "preserve", 1).case), Language.SPIRV)
    assert _parent(planted, written, None).case.program == parent.case.program
    assert _parent(planted, Case(Language.SPIRV, PARENT.program, origin=written.origin), None) is None


def test_a_campaign_reports_a_mutant_with_only_the_mutation_that_matters(cli, planted, tmp_path):
    (tmp_path / "corpus").mkdir()
    files.save(PARENT, tmp_path / "corpus" / "parent.spvasm")
    stream = '[[streams]]\nlanguage = "spirv-kernel"\nroutes = ["spirv-opt"]\nbodies = 1\n'
    (tmp_path / "c.toml").write_text(f"mutants = 1\nseeds = false\n{stream}")
    tool = f"spirv-opt={planted.toolbox.overrides['spirv-opt']}"
    words = ["--corpus", "corpus", "--tool", tool, "--flags", "spirv-opt=--compact-ids", "--cases", 24, "--jobs", 1]
    found = json.loads(cli("fuzz", "c.toml", *words, "--seed", 1, "--out", "out", "--json").stdout)["findings"]
    origins = [files.load(tmp_path / finding["case"]).origin for finding in found]
    assert {tuple(mutation.name for mutation in recorded(origin)) for origin in origins} == {("outline",)}
