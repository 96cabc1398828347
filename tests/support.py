"""What tests of several folders share: small kernels, and stand-in tools with planted faults."""

import shlex
from pathlib import Path

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Launch
from spvfuzz.judge.check import Judge
from spvfuzz.judge.remains import refine
from spvfuzz.judge.routes import parse_route
from spvfuzz.spirv import text
from spvfuzz.toolchain.find import find

REGRESSIONS = Path(__file__).parents[1] / "corpora" / "regressions"
KNOWN_BUGS = Path(__file__).parent / "known-bugs"


def buffer(type, numbers):
    return Arg("buffer", type, np.array(numbers, values.dtype(type)).tobytes())


def launch(items, *args, local=None):
    return Launch("k", (items,), (local or items,), dict(enumerate(args)))


def kernel(
    body, type="OpTypeInt 32 0", declarations="", decorations="", modes="OpExecutionMode %k ContractionOff", imports=""
):
    """A kernel in which work-item i has `%a = a[i]` and `%b = b[i]`, all of type `%t`, and stores `%r` to `out[i]`."""
    return text.parse(f"""
        OpCapability Addresses OpCapability Kernel OpCapability Int64 OpCapability Int8
        {imports}
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k" %ids
        {modes}
        OpDecorate %ids BuiltIn GlobalInvocationId
        {decorations}
        %void = OpTypeVoid  %bool = OpTypeBool  %size = OpTypeInt 64 0  %t = {type}
        %v3 = OpTypeVector %size 3  %pv3 = OpTypePointer Input %v3  %ids = OpVariable %pv3 Input
        %p = OpTypePointer CrossWorkgroup %t  %private = OpTypePointer Function %t
        %fn = OpTypeFunction %void %p %p %p
        %zero = OpConstant %t 0  %one = OpConstant %t 1
        {declarations}
        %k = OpFunction %void None %fn
        %out = OpFunctionParameter %p  %as = OpFunctionParameter %p  %bs = OpFunctionParameter %p
        %entry = OpLabel
        %var = OpVariable %private Function
        %id3 = OpLoad %v3 %ids  %i = OpCompositeExtract %size %id3 0
        %pa = OpPtrAccessChain %p %as %i  %a = OpLoad %t %pa
        %pb = OpPtrAccessChain %p %bs %i  %b = OpLoad %t %pb
        {body}
        %po = OpPtrAccessChain %p %out %i
        OpStore %po %r
        OpReturn
        OpFunctionEnd
    """)


def script(folder, name, body):
    """An executable shell script."""
    path = folder / name
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def rewriting_optimiser(folder, sed):
    """A spirv-opt that only passes the module's assembly text through a sed program."""
    dis, assemble = (shlex.quote(str(find(name).path)) for name in ("spirv-dis", "spirv-as"))
    return script(
        folder,
        "spirv-opt",
        f"""while [ $# -gt 0 ]; do case $1 in -o) out=$2; shift;; -*) ;; *) in=$1;; esac; shift; done
[ -n "$in" ] || exit 0
{dis} --raw-id --no-indent "$in" -o "$in.txt"
version=$(sed -n 's/^; Version: //p' "$in.txt")
sed -E {shlex.quote(sed)} "$in.txt" | {assemble} --target-env "spv$version" - -o "$out"
""",
    )


def refined(toolbox, case):
    """The one finding on the case's own route, as a campaign notes it after reduction."""
    judge = Judge(toolbox)
    (finding,) = judge.check(case, [parse_route(case.route, case.flags)]).findings
    return refine(judge, finding)
