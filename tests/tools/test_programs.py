import subprocess
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language, Launch
from spvfuzz.errors import InputError, SetupError
from spvfuzz.spirv import binary, text
from spvfuzz.tools import samples
from spvfuzz.tools.base import Artifact, Form, Job, Reply, Status
from spvfuzz.tools.tool import suffix
from spvfuzz.tools.toolbox import Toolbox, parse_overrides

BUGS = Path(__file__).parents[1] / "known-bugs"


def job_of(case, *flags, env="opencl1.2"):
    if case.language is Language.SPIRV:
        return Job(Artifact(Form.SPIRV, binary.encode(case.program)), case, env, flags)
    return Job(Artifact(Form.SOURCE, case.program.encode()), case, env, flags)


def script(folder, body):
    path = folder / "my tool"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_the_printed_commands_give_what_the_run_gave(tools, tmp_path):
    job = job_of(files.load(BUGS / "translator-sitofp-bool.cl"))
    (tmp_path / "input.cl").write_bytes(job.input.data)
    name = "input.cl"
    route = ["clang", "opt", "llvm-spirv", "spirv-opt", "llvm-spirv", "llc"]
    for index, tool in enumerate(tools.chain(route, Form.SOURCE)):
        job = replace(job, flags=tool.default_flags[-1])
        reply = tool.run(job)
        assert reply.status is Status.OK, reply.log
        written = f"stage{index}{suffix(reply.output.form, job.case)}"
        subprocess.run(" && ".join(tool.commands(job, name, written)), shell=True, cwd=tmp_path, check=True)
        if reply.output.form is Form.SPIRV:
            assert (tmp_path / written).read_bytes() == reply.output.data
        job, name = replace(job, input=reply.output), written


def test_a_crash_and_its_fix(tools):
    job = job_of(files.load(BUGS / "opt-cfg-cleanup-declaration.spvasm"), "--cfg-cleanup")
    reply = tools.get("spirv-opt@2024.3").run(job)
    assert (reply.status, reply.ending) == (Status.CRASH, "SIGSEGV")
    assert tools.get("spirv-opt").run(job).status is Status.OK


def test_the_optimiser_does_not_answer_for_its_validator(tools):
    job = job_of(files.load(BUGS / "val-float16-opencl.spvasm"))
    assert tools.get("spirv-val@2024.3").run(job).status is Status.REJECTED
    assert tools.get("spirv-opt@2024.3").run(replace(job, flags=("-O",))).status is Status.UNSUPPORTED


@pytest.mark.parametrize(
    ("spec", "form"), [("spirv-opt", Form.SPIRV), ("spirv-opt@2024.3", Form.SPIRV), ("opt", Form.LLVM)]
)
def test_random_flags_exist_in_the_release(tools, spec, form):
    tool, job = tools.get(spec), samples.job(form)
    drawn = {tool.random_flags(Random(seed), job.case) for seed in range(60 if form is Form.SPIRV else 15)}
    assert len(drawn) > 8
    assert {tool.run(replace(job, flags=flags)).status for flags in drawn} == {Status.OK}


def test_specialization_constants_are_frozen_only_when_no_launch_sets_them(tools):
    plain = samples.job(Form.SPIRV).case
    special = replace(plain, launches=(Launch("known_good", (1,), None, {}, spec={0: "1"}),))
    draw = tools.get("spirv-opt").random_flags
    assert any("--freeze-spec-const" in draw(Random(seed), plain) for seed in range(50))
    assert not any("--freeze-spec-const" in draw(Random(seed), special) for seed in range(50))


def test_the_passes_of_a_recipe_do_what_it_does(tools):
    tool, job = tools.get("spirv-opt"), job_of(files.load(BUGS / "opt-negate-udiv.spvasm"), "-O")
    passes = tool.expand_flags(job.flags)
    assert len(passes) > 30
    assert tool.run(replace(job, flags=passes)).output == tool.run(job).output


def test_translating_back_gives_specialization_constants_their_values(tools):
    module = text.parse((Path(__file__).parent / "specialized.spvasm").read_text())
    launch = Launch("k", (1,), None, {}, spec={1: "-5", 2: "1.5", 3: "true", 9: "1"})
    reply = tools.get("llvm-spirv").run(job_of(Case(Language.SPIRV, module, (launch,))))
    ir = tools.llvm_text(reply.output, "llvm-spirv")
    assert "i32 -5" in ir and "float 1.500000e+00" in ir and "i1 true" in ir


def test_a_refusal_is_told_from_an_unsupported_feature(tools):
    translator = tools.get("llvm-spirv")
    shift = job_of(files.load(BUGS / "translator-reverse-mixed-width-shift.spvasm"))
    assert translator.run(shift).status is Status.REJECTED
    wide = job_of(files.load(BUGS / "late-bitint-typedef.cl"), "-O0")
    assert (
        translator.run(replace(wide, input=tools.get("clang").run(wide).output, flags=())).status is Status.UNSUPPORTED
    )


def test_a_bare_name_follows_its_pinned_neighbour(tools):
    assert [tool.major for tool in tools.chain(["clang", "llvm-spirv@15"], Form.SOURCE)] == [15, 15]
    assert [tool.major for tool in tools.chain(["clang", "llvm-spirv"], Form.SOURCE)] == [19, 19]
    assert tools.chain(["spirv-opt"], Form.SOURCE) is None
    with pytest.raises(SetupError, match="cannot read the bitcode"):
        tools.chain(["clang@19", "llvm-spirv@15"], Form.SOURCE)


def test_reading_foreign_source(tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "n.h").write_text("#define N (2147483647 + M)\n")
    source = '#include "n.h"\nint f(int x) { if (x) return 1; }\nkernel void k(global int *o) {\n int i = 1.5f;\n o[0] = i++ + i++;\n o[1] = N; barrier(CLK_LOCAL_MEM_FENCE); }'  # noqa: E501
    case = Case(Language.OPENCL_C, source, build_options=("-I", ".", "-DM=1", "-w"))
    reading = tools.lower_source(case)
    assert "!DILocation(line: 5" in reading.text
    assert {(doubt.line, doubt.kind) for doubt in reading.doubts} == {
        (2, "return-type"),
        (5, "unsequenced"),
        (6, "integer-overflow"),
    }
    expanded = tools.preprocess(case).text
    assert "(2147483647 + 1)" in expanded and "CLK_LOCAL_MEM_FENCE" in expanded and "#" not in expanded


@pytest.mark.parametrize(
    "body", ["exit 0", "echo no licence; exit 1", "kill -SEGV $$", 'for a; do :; done; echo x > "$a"']
)
def test_a_broken_build_is_a_setup_error(tmp_path, body):
    with pytest.raises(SetupError, match="known-good"):
        Toolbox({"spirv-opt": script(tmp_path, body)}).get("spirv-opt")


def test_two_builds_stand_side_by_side(tools, tmp_path):
    mine = script(tmp_path, f'exec {tools.get("spirv-opt@2024.3").release.path} "$@"')
    toolbox = Toolbox(parse_overrides([f"Spirv-Opt@mine={mine}"]))
    assert (toolbox.get("spirv-opt@mine").name, toolbox.get("spirv-opt@mine").version) == ("spirv-opt", "2024.3")
    assert toolbox.get("spirv-opt").release.origin == "store"


@pytest.mark.parametrize(
    ("option", "message"),
    [("spirv-opt", "NAME=PATH"), ("spirv-opt=/no/such", "no file"), ("spirvopt=/bin/sh", "did you mean spirv-opt")],
)
def test_bad_overrides(option, message):
    with pytest.raises(InputError, match=message):
        parse_overrides([option])


def test_only_bitcode_of_a_newer_llvm_is_a_fault_of_the_set_up(toolbox):
    tool = toolbox.get("llvm-spirv")

    def status(producer):
        log = f"error: Invalid record (Producer: 'LLVM{producer}.1.7' Reader: 'LLVM 19.0.0git')"
        return tool.classify(tool.sample(), Reply(Status.REJECTED, log=log))

    assert status(15) is status(19) is Status.UNSUPPORTED
    with pytest.raises(SetupError, match="cannot do its work"):
        status(22)
