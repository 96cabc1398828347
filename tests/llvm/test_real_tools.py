"""What clang and the translator really emit for kernels that check their own results."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from spvfuzz.cases.case import Arg, Case, Language, Launch
from spvfuzz.llvm.reader import read
from spvfuzz.reference.compare import differences, exact
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.run import evaluate
from spvfuzz.spirv.types import Types
from spvfuzz.toolchain import find
from spvfuzz.tools.base import Artifact, Form, Job, Status

CHECKS = (Path(__file__).parent / "checks.cl").read_text()

# Each is a route whose stages carry their flags. The last stage gives the IR.
PIPELINES = [
    *(f"clang@{release} {level}" for release in (15, 19, 22) for level in ("-O0 -g", "-O2")),
    "clang@19 -O1 -target spir",
    "clang@22 -O3 -target spirv64",
    "clang@15 -O0, llvm-spirv@15 --spirv-max-version=1.3 --spirv-ext=+SPV_KHR_bit_instructions, llvm-spirv@15",
    *(
        f"clang@19 {level}, llvm-spirv@19 --spirv-max-version=1.3 --spirv-ext=+SPV_KHR_bit_instructions,"
        f" llvm-spirv@19 --spirv-target-env={form}"
        for level, form in (("-O0", "CL1.2"), ("-O2", "CL2.0"), ("-O2", "SPV-IR"))
    ),
]


@cache
def lowered(toolbox, pipeline, source=CHECKS, language=Language.OPENCL_C):
    options = ("-cl-std=CL2.0",) if language is Language.OPENCL_C else ()
    case = Case(language, source, build_options=options)
    artifact = Artifact(Form.SOURCE, source.encode())
    for stage in pipeline.split(", "):
        spec, *flags = stage.split()
        name, _, release = spec.partition("@")
        if release not in ("", "19") and not any(r.version.startswith(release) for r in find.in_store(name)):
            pytest.skip(f"{spec} is not installed")
        tool = toolbox.get(spec)
        reply = tool.run(Job(artifact, case, "opencl2.2", tuple(flags)))
        assert reply.status is Status.OK, reply.log
        artifact = reply.output
    return read(toolbox.llvm_text(artifact, tool))


def failed_lines(module, kernel, source, origin):
    """The lines of the kernel whose CHECK is not known to hold in every work-item."""
    lines = source.split("\n")
    start = lines.index(f"KERNEL({kernel}) {{")
    wanted = np.zeros((len(lines) + 1, 4), np.int32)
    wanted[[at + 1 for at in range(start, lines.index("}", start)) if "CHECK(" in lines[at]]] = 1
    assert wanted.any()
    args = [Arg("buffer", "int", bytes(wanted.nbytes)), Arg("buffer", "int", bytes(64)), Arg("value", "int", bytes(4))]
    launch = Launch(kernel, (4,), (4,), dict(enumerate(args)))
    outcome = evaluate(module, launch, Options(origin=origin))
    assert outcome.status == "ok", outcome.explain()
    assert outcome.buffers[0].cause is None
    wrong = differences({0: exact(wanted.tobytes())}, outcome.buffers, launch)
    return sorted({lines[difference.element // 4 - 1].strip() for difference in wrong})


@pytest.mark.parametrize("kernel", re.findall(r"^KERNEL\((\w+)\)", CHECKS, re.MULTILINE))
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_checks_hold(toolbox, pipeline, kernel):
    origin = Origin.C if pipeline.endswith("-O0 -g") else Origin.LLVM
    assert failed_lines(lowered(toolbox, pipeline), kernel, CHECKS, origin) == []


def test_a_false_check_is_noticed(toolbox):
    source = CHECKS.replace("max(z - 1, 1) == 1", "max(z - 1, 1) == -1")
    (line,) = failed_lines(lowered(toolbox, "clang -O0", source), "integers", source, Origin.C)
    assert "== -1" in line


CPP = (
    CHECKS[: CHECKS.index("typedef")]
    + """
namespace mine { template <typename T> __attribute__((noinline)) T max(T a, T b) { return a + b; } }
struct Base { int n; Base(int n) : n(n) {} int twice() const { return 2 * n; } };
struct Counted : Base { int &ends; Counted(int n, int &ends) : Base(n), ends(ends) {} ~Counted() { ends++; } };
KERNEL(classes) {
  int ends = z;
  { Counted c(z + 4, ends); CHECK(c.twice() == 8); }
  CHECK(ends == 1);
  auto add = [&](int n) { return ends + n; };
  CHECK(add(2) == 3 && mine::max(z + 2, 3) == 5 && max(z + 2, 3) == 3);
}
"""
)


@pytest.mark.parametrize("pipeline", PIPELINES[:6])
def test_cpp_for_opencl(toolbox, pipeline):
    assert failed_lines(lowered(toolbox, pipeline, CPP, Language.OPENCL_CPP), "classes", CPP, Origin.LLVM) == []


@pytest.mark.parametrize("pipeline", PIPELINES[:6])
def test_a_kernel_keeps_the_types_of_its_parameters(toolbox, pipeline):
    source = """typedef uint word; typedef struct { char c; long l; } S;
        kernel __attribute__((reqd_work_group_size(4, 2, 1)))
        void k(global word *a, constant short3 *b, local float *c, char d, S e) {}"""
    module = lowered(toolbox, pipeline, source)
    types = Types(module)
    parameters = [types[inst.type] for inst in module.functions[module.entry_points["k"].args[1]].params]
    reached = [types[type.pointee] if type.kind == "pointer" else type for type in parameters]
    assert [
        (outer.storage, type.kind, type.size, type.signed) for outer, type in zip(parameters, reached, strict=True)
    ] == [
        ("CrossWorkgroup", "int", 4, False),
        ("UniformConstant", "vector", 8, True),
        ("Workgroup", "float", 4, False),
        ("", "int", 1, True),
        ("Function", "struct", 16, False),
    ]
    assert ("kernel_arg_type.k.word*,short3*,float*,char,S,",) in [inst.args for inst in module.all("OpString")]
    assert ("LocalSize", 4, 2, 1) in [inst.args[1:] for inst in module.all("OpExecutionMode")]
