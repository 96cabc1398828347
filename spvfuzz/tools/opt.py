"""opt, LLVM's optimiser."""

import re
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case
from spvfuzz.tools.base import Form, Job
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.tool import Flags

# Function passes that every release since 15 has, and that may run in any order.
_PASSES = """adce aggressive-instcombine bdce correlated-propagation dse early-cse float2int gvn instcombine
    instsimplify jump-threading loop(indvars) loop(loop-deletion) loop(loop-rotate) loop-mssa(licm) loop-unroll mem2reg
    memcpyopt reassociate sccp simplifycfg sink sroa tailcallelim vector-combine"""


class Opt(LlvmTool):
    forms = MappingProxyType({Form.LLVM: Form.LLVM})
    default_flags = (("-O2",),)
    declines = re.compile(r"unknown (function )?pass|\.ll:\d+:\d+: error: ")

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        return [*job.flags, source, "-o", target]

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        if rng.random() < 0.4:
            return (rng.choice(("-O1", "-O2", "-O3")),)
        passes = ",".join(["sroa", *rng.choices(_PASSES.split(), k=rng.randint(2, 10))])
        if (self.major or 0) >= 18:  # named alone, instcombine aborts unless one round was enough: a testing aid
            passes = passes.replace(",instcombine", ",instcombine<no-verify-fixpoint>")
        return (f"-passes=function({passes})",)
