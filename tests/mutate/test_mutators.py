"""Each mutator by itself, before any mutant is dropped: the real validator, clang and the reference judge it."""

from collections import Counter
from dataclasses import replace

import pytest
from support import buffer, kernel, launch

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.cases import generate
from spvfuzz.judge.mutants import same_answer
from spvfuzz.mutate.catalog import MUTATORS, Mutation, applied, names
from spvfuzz.spirv import text

PARENTS = {
    "spirv-kernel": ["euclid.spvasm", "records.spvasm"],
    "spirv-vulkan": ["digits.spvasm", "neighbours.spvasm"],
    "opencl-c": ["stack-machine.cl", "pixels.cl"],
}
# What a preserving mutator must have added, so that doing nothing cannot pass.
TRACES = {
    "dead-block": "OpLabel",
    "outline": "OpFunction",
    "inline": "OpLabel",
    "split-block": "OpBranch",
    "one-trip-loop": "OpBranchConditional",
    "through-memory": "OpVariable",
}


def every(mode):
    languages = {dialect: Language.OPENCL_C if dialect == "opencl-c" else Language.SPIRV for dialect in PARENTS}
    return [(dialect, name) for dialect, language in languages.items() for name in names(language, mode)]


@pytest.fixture(scope="module")
def parents(breeder, seeds):
    return {
        dialect: [breeder.corpus_parent(str(seeds / name)) for name in written]
        + [breeder.adopt(generate(dialect, 5).case)]
        for dialect, written in PARENTS.items()
    }


def mutants(parents, name, count):
    for seed in range(count):
        parent, donor = parents[seed % len(parents)], parents[(seed + 1) % len(parents)]
        if case := applied(parent.case, Mutation(name, seed), lambda donor=donor: donor.case):
            yield parent, case


@pytest.mark.parametrize(("dialect", "name"), every("preserve"))
def test_a_preserving_mutator_changes_the_program_and_not_the_answer(breeder, parents, dialect, name):
    made = list(mutants(parents[dialect], name, 3 if dialect == "opencl-c" else 9))
    assert len(made) >= 2
    for parent, case in made:
        oracle = breeder.consult(case)
        assert (oracle.status, oracle.header) == ("ok", "match"), oracle.reason
        assert same_answer(parent, oracle) and case.program != parent.case.program
        if name in TRACES and case.language is Language.SPIRV:
            before, after = (Counter(inst.op for inst in one.program.insts) for one in (parent.case, case))
            assert after[TRACES[name]] > before[TRACES[name]]


@pytest.mark.parametrize(("dialect", "name"), every("change"))
def test_a_changing_mutator_keeps_the_program_valid_and_moves_the_answer(breeder, parents, dialect, name):
    some = parents[dialect]
    if (dialect, name) == ("spirv-vulkan", "swap-type"):  # a device need not have a width that the module lacks
        some = [
            breeder.adopt(generate(dialect, seed, features={"arithmetic", "int8", "int64"}).case) for seed in (0, 1)
        ]
    moved = 0
    for parent, case in mutants(some, name, 4 if dialect == "opencl-c" else 12):
        oracle = breeder.consult(case, 100_000)
        assert oracle.status != "invalid", oracle.reason
        moved += oracle.status == "ok" and not same_answer(parent, oracle)
    assert moved


@pytest.mark.parametrize("dialect", ["spirv-kernel", "spirv-vulkan"])
def test_mutations_pile_up_on_one_another(breeder, parents, dialect):
    for parent in parents[dialect]:
        case, preserving = parent.case, names(Language.SPIRV, "preserve")
        for seed in range(66):
            case = applied(case, Mutation(preserving[seed % len(preserving)], seed)) or case
        oracle = breeder.consult(case)
        assert oracle.status == "ok", oracle.reason
        assert same_answer(parent, oracle) and len(case.program.insts) > len(parent.case.program.insts) + 200


def inlined(breeder, case):
    parent, mutant = breeder.adopt(case), applied(case, Mutation("inline", 0))
    oracle = breeder.consult(mutant)
    assert oracle.status == "ok" and same_answer(parent, oracle), oracle.reason
    return mutant.program


def test_an_inlined_call_copies_what_is_passed_by_value_and_resets_its_variables(breeder):
    module = kernel(
        """OpStore %var %a  OpBranch %loop
        %loop = OpLabel  %n = OpPhi %t %zero %entry %next %loop  %got = OpFunctionCall %t %f %var
        %next = OpIAdd %t %n %one  %again = OpULessThan %bool %next %b  OpBranchConditional %again %loop %exit
        %exit = OpLabel  %kept = OpLoad %t %var  %r = OpIAdd %t %got %kept""",
        decorations="OpDecorate %copy FuncParamAttr ByVal",
        declarations="""%ft = OpTypeFunction %t %private
        %f = OpFunction %t None %ft  %copy = OpFunctionParameter %private  %start = OpLabel
        %own = OpVariable %private Function %one  %x = OpLoad %t %own  %y = OpLoad %t %copy  %sum = OpIAdd %t %x %y
        OpStore %own %sum  OpStore %copy %sum  OpReturnValue %sum  OpFunctionEnd""",
    )
    args = buffer("uint", [0, 0]), buffer("uint", [5, 70]), buffer("uint", [3, 1])
    assert "OpFunctionCall" not in text.render(inlined(breeder, Case(Language.SPIRV, module, (launch(2, *args),))))


def test_inlined_c_captures_no_name(breeder):
    source = """int mix2(int a, int b) { if (a > b) return a - b; a *= 2; return a + b; }
    kernel void k(global int *out) { int a = out[0], b = out[1]; out[0] = mix2(b, a); out[1] = a; }"""
    case = Case(Language.OPENCL_C, source, (launch(1, buffer("int", [9, 4])),))
    assert inlined(breeder, case).count("mix2") == 1
    hidden = "constant int a = 3; int f(int b) { return a + b; } kernel void k(global int *o) { int a = 1; *o = f(a); }"
    assert applied(replace(case, program=hidden), Mutation("inline", 0)) is None


def test_constant_expressions_and_assigned_places_of_c_are_left_alone(breeder):
    source = """enum { FEW = 2 };
    kernel void k(global int *out) {
      local int tile[2 * 2]; int own[3] = {[1] = 5}; int n = out[0]; int *p = &own[1];
      switch (n) { case 1 + 1: n++; default: own[0] = sizeof(own[2]) + vec_step(n); }
    #pragma unroll
      for (int i = 0; i < FEW; i++) tile[i] = n;
      out[0] = tile[1] + *p + own[0];
    }"""
    parent = breeder.adopt(Case(Language.OPENCL_C, source, (launch(1, buffer("int", [2])),)))
    case = parent.case
    for seed in range(48):
        name = ("opaque-identity", "spec-constant", "through-memory", "dead-block")[seed % 4]
        case = applied(case, Mutation(name, seed))
    oracle = breeder.consult(case)
    assert oracle.status == "ok" and same_answer(parent, oracle), oracle.reason


def test_swapped_opcodes_keep_to_the_capabilities_and_reach_both_instruction_sets():
    case, seen = Case(Language.SPIRV, kernel("%r = OpNot %t %a")), set()
    for seed in range(60):
        module = applied(case, Mutation("swap-opcode", seed)).program
        seen |= {inst.args[1] if inst.op == "OpExtInst" else inst.op for inst in module.insts}
    assert {"OpSNegate", "OpBitCount", "clz"} <= seen and "OpBitReverse" not in seen  # which needs BitInstructions


def test_a_change_withdraws_what_a_loop_promised(seeds):
    source = (seeds / "neighbours.spvasm").read_text().replace("%latch None", "%latch DependencyLength 4")
    case = files.parse(source, Language.SPIRV)
    kept = {
        name: "Dependency" in files.render(applied(case, Mutation(name, 0))) for name in ("swap-constant", "outline")
    }
    assert kept == {"swap-constant": False, "outline": True}


def test_a_mutation_keeps_its_place_when_an_earlier_one_is_dropped(seeds):
    def swapped(before, after):
        return {
            inst.result for inst in set(after.program.insts) - set(before.program.insts)
        } & plain.program.defs.keys()

    plain, same = files.load(seeds / "records.spvasm"), 0
    for seed in range(20):
        padded, swap = applied(plain, Mutation("split-block", seed)), Mutation("swap-opcode", seed)
        same += swapped(plain, applied(plain, swap)) == swapped(padded, applied(padded, swap))
    assert same == 20


def test_the_page_lists_every_mutator(seeds):
    page = (seeds.parents[1] / "docs" / "mutators.md").read_text()
    assert [name for name in MUTATORS if f"| `{name}` |" not in page] == []
