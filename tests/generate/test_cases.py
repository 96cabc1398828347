import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from rows import every_row, typed_rows

from spvfuzz.cases import files
from spvfuzz.errors import InputError
from spvfuzz.generate.cases import generate, generate_from, realise
from spvfuzz.generate.choices import Drawn, Recorded, Seeded
from spvfuzz.generate.features import FEATURES, Profile
from spvfuzz.generate.kernels import draft
from spvfuzz.generate.samples import Samples
from spvfuzz.judge.routes import parse_route
from spvfuzz.kernel.check import check
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.operations.row import Range
from spvfuzz.kernel.to_c.program import print_c
from spvfuzz.kernel.to_spirv.module import print_spirv
from spvfuzz.kernel.tree import Block, Dialect, Op, Stmt
from spvfuzz.kernel.types import FLOAT, INT, size
from spvfuzz.kernel.walk import walk
from spvfuzz.reference.compare import against_header, wrong_bytes
from spvfuzz.reference.options import Options
from spvfuzz.reference.run import evaluate


def drafted(dialect, seed, bodies=1, features=None, profile=Profile()):  # noqa: B008
    return draft(Seeded(f"{dialect} {seed}"), dialect, bodies, features, profile)


def outputs(generated):
    """The expected bytes of each output slot."""
    layout = Layout(generated.kernel)
    found = {}
    for slot in layout.slots:
        argument, first = layout.homes[slot.name]
        if slot.role == "out":
            copies = 1 if slot.shared else generated.kernel.grid.items
            raw = generated.outcome.buffers[argument.index].data[0]
            found[slot.name] = raw[first * size(slot.type) : (first + copies) * size(slot.type)].tobytes()
    return found


@pytest.mark.parametrize("dialect", Dialect)
def test_cases_are_well_formed_defined_and_large_enough(dialect):
    for seed in range(25):
        generated = generate(dialect, seed, bodies=2)  # raises unless the reference finds it defined
        check(generated.kernel)
        assert generated.kernel.grid.items >= 64
        for body in generated.kernel.bodies:
            assert sum(isinstance(node, Stmt) and not isinstance(node, Block) for node in walk(body)) >= 20


@pytest.mark.parametrize("dialect", Dialect)
def test_a_saved_case_reads_back_with_its_expected_values(dialect):
    for seed in range(4):
        generated = generate(dialect, seed)
        case = files.parse(files.render(generated.case), generated.case.language)
        (launch,) = case.launches
        assert launch.expected
        outcome = evaluate(generated.case.twin or case.program, launch)
        assert against_header(outcome, launch) == "match"


def test_a_seed_gives_the_same_case_in_any_process():
    script = (
        "from spvfuzz.generate.cases import *; from spvfuzz.cases.files import render\n"
        "print([render(generate(d, s, bodies=3).case) for d in Dialect for s in range(4)])"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
    assert generate("opencl-c", 1).case.program != generate("opencl-c", 2).case.program


def test_a_recording_replays():
    recorder = Drawn(Seeded(7).below)
    original = generate_from(recorder, Dialect.KERNEL)
    assert generate_from(Recorded(recorder.numbers), Dialect.KERNEL).case == original.case


@settings(max_examples=30)
@given(st.sampled_from(Dialect), st.lists(st.integers(0, 2**20), max_size=600))
def test_any_sequence_of_choices_gives_a_defined_case(dialect, numbers):
    assert realise(generate_from(Recorded(numbers), dialect).kernel)


@settings(max_examples=5)
@given(st.data())
def test_hypothesis_can_make_the_choices(data):
    choices = Drawn(lambda bound: data.draw(st.integers(0, bound - 1)))
    assert realise(generate_from(choices, Dialect.VULKAN, features={"arithmetic", "loops"}).kernel)


@pytest.mark.parametrize("dialect", Dialect)
def test_a_body_computes_the_same_alone(dialect):
    packed = generate(dialect, 3, bodies=5)
    together = outputs(packed)
    for body in packed.kernel.bodies:
        alone = outputs(realise(replace(packed.kernel, bodies=(body,))))
        assert alone
        assert alone.items() <= together.items()


def test_undefined_work_items_get_other_inputs():
    features, repaired = {"division", "no-wrap", "unguarded"}, 0
    for seed in range(20):
        before = drafted(Dialect.KERNEL, seed, features=features).kernel
        after = generate(Dialect.KERNEL, seed, features=features).kernel
        if after.bodies == before.bodies and after.inputs != before.inputs:
            assert realise(before) is None
            repaired += 1
    assert repaired >= 3


def test_a_profile_cuts_features_and_versions():
    without = frozenset({"fp16", "fp64", "int64", "generic-pointers", "subgroups", "work-group-functions"})
    profile = Profile(without, {"loops": 0}, ((1, 2),), ((1, 1),), (32,), max_work_group_size=4)
    for seed in range(30):
        kernel = drafted(Dialect.KERNEL, seed, 3, profile=profile)
        module = print_spirv(Layout(kernel.kernel)).module
        capabilities = {inst.args[0] for inst in module.all("OpCapability")}
        assert capabilities.isdisjoint({"Float16", "Float64", "Int64", "GenericPointer", "Groups"})
        assert (module.version, module.address_bits) == ((1, 1), 32)
        assert np.prod(kernel.kernel.grid.local_size) <= 4
        assert "loops" not in kernel.features
        source = print_c(Layout(drafted(Dialect.OPENCL_C, seed, 3, profile=profile).kernel))
        assert not any(word in source for word in ("cl_khr_fp", "double", "_explicit", "ctz"))


def test_an_unknown_feature_is_refused():
    with pytest.raises(InputError, match="no feature called 'fp128'"):
        Profile(frozenset({"fp128"}))


def test_every_row_of_the_table_is_used():
    kernels = [kernel for dialect in (Dialect.KERNEL, Dialect.VULKAN) for kernel in every_row(dialect)]
    kernels.append(typed_rows(Dialect.OPENCL_C))
    used = {node.name for kernel in kernels for node in walk(kernel) if isinstance(node, Op)}
    assert OPERATIONS.keys() - used == set()
    assert {row.feature for row in OPERATIONS.values()} <= FEATURES.keys()


@pytest.mark.parametrize("dialect", Dialect)
def test_every_typed_row_is_defined_on_its_domain(dialect):
    assert realise(typed_rows(dialect))


def test_inputs_lean_on_boundaries():
    samples = Samples(Seeded(0), 64, tame=False)
    floats = np.hstack([samples.column(FLOAT, 1).view("f4") for _ in range(20)])
    assert np.isnan(floats).any()
    assert np.isinf(floats).any()
    assert ((floats != 0) & (abs(floats) < 1e-38)).any()
    first, second, *others = (samples.column(INT, 1).view("i4") for _ in range(10))
    assert (first == second).sum() >= 8
    assert {0, 1, -1, INT.least, INT.most} <= set(np.hstack(others).flat)
    assert set(samples.column(INT, 4, Range(-2, 2, (0,))).view("i4").flat) == {-2, -1, 1, 2}


def test_most_operations_reach_an_output():
    siblings = {"OpISub": "OpIAdd", "OpBitwiseXor": "OpBitwiseOr", "OpFAdd": "OpFSub", "OpSNegate": "OpNot"}
    noticed = []
    for seed in range(30):
        generated = generate(Dialect.KERNEL, seed)
        insts = generated.case.program.insts
        for at in [at for at, inst in enumerate(insts) if inst.op in siblings][-3:]:
            changed = (*insts[:at], insts[at]._replace(op=siblings[insts[at].op]), *insts[at + 1 :])
            module = generated.case.program.with_insts(changed)
            outcome = evaluate(module, generated.case.launches[0], Options(max_steps=20_000))
            before = generated.outcome.buffers
            noticed.append(
                outcome.status != "ok" or any(wrong_bytes(before[n], outcome.buffers[n]).any() for n in before)
            )
    assert len(noticed) > 50
    assert np.mean(noticed) > 0.7


def test_c_means_what_its_twin_means(judge):
    """clang's unoptimised IR, read by the reference, is a second account of the C text."""
    route = parse_route("clang", {"clang": ("-O0",)})
    cases = [generate(Dialect.OPENCL_C, seed, bodies=6, features=FEATURES if seed % 2 else None) for seed in range(8)]
    statuses = []
    for generated in (realise(typed_rows(Dialect.OPENCL_C)), *cases):
        result = judge.check(generated.case, [route], generated.outcome)
        assert [finding.evidence for finding in result.findings] == []
        statuses += [found.status for found in result.routes]
    assert statuses[0] == "ok"
    assert statuses.count("ok") >= 8


@pytest.mark.parametrize("language", list(Dialect))
def test_the_command_writes_cases_that_run(cli, tmp_path, language):
    assert cli("generate", "--lang", language.upper(), "-n", 2, "--seed", 5, "--out", "made").returncode == 0
    written = sorted((tmp_path / "made").iterdir())
    assert [path.stem for path in written] == [f"{language}-5", f"{language}-6"]
    assert files.load(written[0]).launches[0].expected


@pytest.mark.parametrize("words", [("--lang", "cobol"), ("--without", "fp128"), ("--bodies", 10**6)])
def test_the_command_refuses_bad_options_in_one_line(cli, words):
    done = cli("generate", *words)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("dialect", [Dialect.OPENCL_C, Dialect.KERNEL])
def test_vstore_gets_its_vector_where_no_vectors_can_be_swizzled(dialect):
    counts = set()
    for seed in range(6):
        kernel = drafted(dialect, seed, bodies=8, features={"arithmetic", "vload-vstore", "swizzles"}).kernel
        check(kernel)
        counts |= {node.args[0].type.count for node in walk(kernel) if getattr(node, "name", "") == "vstore"}
    assert counts == {2}


@pytest.mark.parametrize(("dialect", "route"), [(Dialect.OPENCL_C, "clang,llvm-spirv"), (Dialect.KERNEL, "llvm-spirv")])
def test_constant_and_local_arguments_mean_the_same_to_a_compiler(judge, dialect, route):
    features = {"arithmetic", "arrays", "pointers", "barriers", "restrict", "constant-arguments", "local-arguments"}
    made = generate(dialect, 1, bodies=12, features=features)
    assert {"constant", "local"} <= {argument.role for argument in Layout(made.kernel).arguments}
    case = files.parse(files.render(made.case), made.case.language)
    result = judge.check(case, [parse_route(route, {"clang": ("-O0",)})])
    assert (result.verdict, result.reference.header) == ("agree", "match")


def test_only_a_route_that_links_nothing_gets_functions_without_a_body():
    def imports(profile):
        made = generate(Dialect.KERNEL, 1, bodies=8, features={"arithmetic", "imports"}, profile=profile)
        return any("Import" in inst.args for inst in made.case.program.all("OpDecorate"))

    assert imports(Profile(linked=False)) and not imports(Profile())
