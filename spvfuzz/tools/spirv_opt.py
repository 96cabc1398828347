"""spirv-opt, the optimiser, and the pass lists that it may be given."""

import re
from dataclasses import replace
from functools import cached_property
from random import Random
from types import MappingProxyType

from spvfuzz.cases.case import Case
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.tool import Flags, Program

# Passes that promise to keep the meaning of any valid module. Left out are those that change precision, the
# interface or the memory model, the legalisation passes, which expect invalid input, and trim-capabilities,
# which knows only some capabilities.
_REWRITES = """ccp combine-access-chains convert-local-access-chains copy-propagate-arrays eliminate-dead-branches
    eliminate-dead-code-aggressive eliminate-dead-inserts eliminate-local-single-block eliminate-local-single-store
    fold-spec-const-op-composite if-conversion inline-entry-points-exhaustive local-redundancy-elimination
    merge-blocks merge-return private-to-local reduce-load-size redundancy-elimination scalar-replacement
    simplify-instructions ssa-rewrite strength-reduction vector-dce"""
_LOOPS = """loop-fission loop-fusion loop-invariant-code-motion loop-peeling loop-unroll loop-unroll-partial
    loop-unswitch"""
_TIDYING = """canonicalize-ids cfg-cleanup compact-ids eliminate-dead-const eliminate-dead-functions
    eliminate-dead-variables flatten-decorations remove-duplicates remove-unused-interface-variables strip-debug
    unify-const workaround-1209"""
_WEIGHTS = {name: weight for names, weight in ((_REWRITES, 3), (_LOOPS, 2), (_TIDYING, 1)) for name in names.split()}
_PARAMETERS = {"loop-fission": (1, 4, 16), "loop-fusion": (8, 64), "loop-unroll-partial": (2, 3)}
# merge-return documents that it needs unreachable blocks gone first.
_NEEDS = {"merge-return": "--eliminate-dead-branches"}
# Most passes see through nothing until calls are inlined and variables have become values.
_OPENING = ("--inline-entry-points-exhaustive", "--eliminate-local-single-block", "--ssa-rewrite")


class SpirvOpt(Program):
    forms = MappingProxyType({Form.SPIRV: Form.SPIRV})
    default_flags = (("-O",),)
    has_passes = True
    declines = re.compile(r"Unknown flag|Invalid value passed to --target-env|unreachable blocks during merge return")

    def arguments(self, job: Job, source: str, target: str) -> list[str]:
        return [f"--target-env={job.target_env}", *job.flags, source, "-o", target]

    def classify(self, job: Job, reply: Reply) -> Status:
        status = super().classify(job, reply)
        # It validates its input first. A refusal with no pass at all is its validator's verdict, and spirv-val's to
        # answer for; skipping that validation instead would feed passes what their release considers invalid.
        if status is Status.REJECTED and job.flags and self.run(replace(job, flags=())).status is Status.REJECTED:
            return Status.UNSUPPORTED
        return status

    @cached_property
    def _passes(self) -> dict[str, int]:
        listed = set(re.findall(r"^  --([\w-]+)", self._help, re.MULTILINE))
        return {name: weight for name, weight in _WEIGHTS.items() if name in listed}

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        style = rng.random()
        if style < 0.4 or not self._passes:
            return ("-O",) if style < 0.3 or not self._passes else ("-Os",)
        flags = list(_OPENING) if style < 0.75 else []
        if case and not any(launch.spec for launch in case.launches) and rng.random() < 0.3:
            flags += ["--freeze-spec-const", "--fold-spec-const-op-composite"]
        for name in rng.choices(list(self._passes), list(self._passes.values()), k=rng.randint(2, 10)):
            if name in _NEEDS:
                flags.append(_NEEDS[name])
            flags.append(f"--{name}={rng.choice(_PARAMETERS[name])}" if name in _PARAMETERS else f"--{name}")
        return tuple(flags)

    def expand_flags(self, flags: Flags) -> Flags:
        return tuple(step for flag in flags for step in self._recipe(flag) or [flag])

    def _recipe(self, flag: str) -> list[str]:
        """The passes that the help text lists for `-O` or `-Os`."""
        if flag not in ("-O", "-Os"):
            return []
        match = re.search(rf"^  {flag}\n.*?code names:\s*\n((?:\s*\t[^\n]*\n)+)", self._help, re.MULTILINE | re.DOTALL)
        return [f"--{name}" for name in match[1].split()] if match else []
