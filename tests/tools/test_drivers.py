import os
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from spvfuzz.cases import files
from spvfuzz.cases.case import Arg, Case, Expected, Language, Launch
from spvfuzz.errors import SetupError
from spvfuzz.spirv import binary, text
from spvfuzz.toolchain import find
from spvfuzz.tools import samples
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Status
from spvfuzz.tools.toolbox import Toolbox

HERE = Path(__file__).parent
MODULE = text.parse((HERE / "specialized.spvasm").read_text())


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def source_job(source, *launches, flags=(), options=()):
    launches = launches or (Launch("k", (1,), None, {0: Arg("buffer", "int", ints(0))}),)
    case = Case(Language.OPENCL_C, source, launches, options)
    return Job(Artifact(Form.SOURCE, source.encode()), case, "opencl1.2", flags)


def module_job(module, *specs):
    args = {0: Arg("buffer", "int", ints(0)), 1: Arg("buffer", "float", ints(0))}
    launches = tuple(Launch("k", (1,), (1,), args, spec=spec) for spec in specs)
    return Job(Artifact(Form.SPIRV, binary.encode(module)), Case(Language.SPIRV, module, launches), "opencl1.2")


@pytest.fixture(params=["pocl", "intel", "oclgrind", "rusticl"])
def driver(request, tools):
    if request.param != "pocl" and not find.is_present(request.param):
        pytest.skip(f"{request.param} is not installed")
    return tools.get(request.param)


def test_every_kind_of_argument_and_launch(driver):
    source = """typedef struct { char c; int i; } S;
    kernel void k(global int *out, S s, local int *shared, global int *absent, int3 v) {
        shared[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = shared[1 - get_local_id(0)] + s.i + (absent ? 0 : v.z) + EXTRA;
    }
    kernel void other(global int *out) { printf("{\\"buffers\\": []}\\n"); out[get_global_id(1)] = 5; }"""
    args = {
        0: Arg("buffer", "int", ints(0, 0)),
        1: Arg("value", "uchar", ints(0, 100)),
        2: Arg("local", "int", ints(0, 0)),
        3: Arg("null", "int", b""),
        4: Arg("value", "int3", ints(0, 0, 1000, 0)),
    }
    launches = Launch("k", (2,), (2,), args, offset=(10,)), Launch("other", (1, 2), None, {0: args[0]})
    reply = driver.run(source_job(source, *launches, flags=("-D", "EXTRA=20000")))
    assert reply.buffers == ({0: ints(21111, 21110)}, {0: ints(5, 5)}), reply


def test_each_launch_has_its_own_specialization(driver):
    if not driver.writes(Form.SPIRV):
        pytest.skip("it takes no SPIR-V")
    reply = driver.run(module_job(MODULE, {1: "-5", 2: "1.5", 3: "1", 7: "0"}, {}))
    assert reply.buffers == ({0: ints(-5), 1: struct.pack("<f", 1.5)}, {0: ints(1), 1: ints(0)}), reply


def test_a_build_error_has_its_log(driver):
    reply = driver.run(source_job("kernel void k(global int *out) { *out = nonesuch; }"))
    assert (reply.status, reply.ending) == (Status.REJECTED, "CL_BUILD_PROGRAM_FAILURE")
    assert "nonesuch" in reply.log


def test_what_a_driver_never_claimed_is_unsupported(tools):
    pocl = tools.get("pocl@7.1")
    assert pocl.capabilities.fp64 and pocl.capabilities.subgroups and not pocl.capabilities.fp16
    plain = "kernel void k(global int *out) {}"
    jobs = [
        module_job(replace(MODULE, version=(1, 6)), {}),
        module_job(text.parse("OpCapability Float16\n" + text.render(MODULE)), {}),
        source_job("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + plain),
        source_job(plain, options=("-cl-std=CL2.0",)),
        source_job(plain, Launch("k", (1 << 20,), (1 << 20,), {0: Arg("buffer", "int", ints(0))})),
        source_job(plain, Launch("k", (1,), (1,), {})),
    ]
    assert [pocl.run(job).status for job in jobs] == [Status.UNSUPPORTED] * len(jobs)


def test_a_crash_or_a_hang_costs_one_run(tools):
    pocl = tools.get("pocl")
    crash = pocl.run(source_job("kernel void k(global int *out) { *(volatile global int *)(ulong)*out = 1; }"))
    assert (crash.status, crash.ending) == (Status.CRASH, "SIGSEGV")
    spin = source_job("kernel void k(volatile global int *out) { while (!*out); }")
    assert pocl.run(replace(spin, limits=Limits(seconds=0.5))).status is Status.HANG
    assert pocl.run(samples.job(Form.SOURCE)).buffers == ({0: b"\x07"},)


def test_the_plain_commands_show_a_wrong_result_and_a_setting_reaches_the_driver(tools, tmp_path):
    pocl = tools.get("pocl@7.1")
    case = files.load(HERE.parent / "known-bugs" / "pocl-barrier-in-varying-loop.cl")
    job = source_job(case.program, *case.launches)
    for name, content in (pocl.files(job) | {"case.cl": case.program}).items():
        (tmp_path / name).write_text(content)
    (command,) = pocl.commands(job, "case.cl", "")
    # With nothing on PATH there is no system linker to find either.
    env = {"PATH": "", "HOME": str(tmp_path)}
    done = subprocess.run(command, shell=True, cwd=tmp_path, text=True, env=env, capture_output=True)
    assert done.returncode == 1
    assert [line.split(": ")[1] for line in done.stdout.splitlines()] == [f"got 15, expected {n}" for n in (3, 6, 10)]
    assert pocl.run(replace(job, flags=("POCL_WORK_GROUP_METHOD=cbs",))).buffers[0][0] != ints(15, 15, 15, 15)


def test_unspecified_elements_and_padding_are_marked_in_the_launch_file(tools):
    expected = Expected("int3", ints(1, 2, 3, 0, 4, 5, 6, 0), unspecified=frozenset({4}))
    job = source_job("", Launch("k", (1,), None, {0: Arg("buffer", "int3", bytes(32))}, {0: expected}))
    assert '"1 2 3 ? ? 5 6 ?"' in tools.get("pocl").files(job)["launch-pocl.json"]


@pytest.mark.skipif(not find.is_present("oclgrind"), reason="oclgrind is not installed")
class TestOnOclgrind:
    def test_its_fatal_error_is_a_crash(self, tools):
        case = files.load(HERE.parent / "known-bugs" / "oclgrind-rotate-idiom.cl")
        assert tools.get("oclgrind").run(source_job(case.program, *case.launches)).status is Status.CRASH

    def test_the_plain_command_fails_where_it_gives_up_and_reports_success(self, tools, tmp_path):
        source = "kernel void k(global int *a) { if (!*a) __builtin_unreachable(); }"
        oclgrind, job = tools.get("oclgrind"), source_job(source, flags=("-cl-opt-disable",))
        for name, content in {"k.cl": source, **oclgrind.files(job)}.items():
            (tmp_path / name).write_text(content)
        (line,) = oclgrind.commands(job, "k.cl", "")
        done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 2 and "unreachable" in done.stderr

    def test_a_forked_child_has_a_host_of_its_own(self, tools):
        oclgrind, job = tools.get("oclgrind"), samples.job(Form.SOURCE)
        oclgrind.run(job)
        if not (pid := os.fork()):
            status = oclgrind.run(job).status
            tools.close()
            os._exit(status is not Status.OK)
        assert os.waitpid(pid, 0)[1] == 0
        assert oclgrind.run(job).status is Status.OK

    @pytest.mark.parametrize("variable", ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"])
    def test_an_unknown_icd_gets_its_devices_name(self, tmp_path, monkeypatch, variable):
        (tmp_path / "libvendor.so").symlink_to(find.find("oclgrind").path)
        (tmp_path / "vendor.icd").write_text(f"{tmp_path / 'libvendor.so'}\n")
        monkeypatch.setenv(variable, str(tmp_path if "VENDORS" in variable else tmp_path / "libvendor.so"))
        with Toolbox() as toolbox:
            assert "oclgrind-simulator" in toolbox.installed()
            assert toolbox.get("oclgrind-simulator").version == "21.10"


def test_a_library_that_is_no_driver_is_a_setup_error(tmp_path):
    (tmp_path / "libmine.so").write_text("")
    with pytest.raises(SetupError, match="offers no OpenCL device"):
        Toolbox({"mine": tmp_path / "libmine.so"}).get("mine")
