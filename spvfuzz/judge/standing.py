"""Whether a module is valid, when the released validator may itself be wrong."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import SetupError, SpvfuzzError
from spvfuzz.rules.book import RULES, Inspection, inspect
from spvfuzz.rules.breaking import seal
from spvfuzz.spirv.module import Module
from spvfuzz.toolchain import find, store
from spvfuzz.toolchain.catalog import SOURCES
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Status
from spvfuzz.tools.tool import Tool
from spvfuzz.tools.toolbox import Toolbox

VALIDATOR = "spirv-val"
_NO_CASE = Case(Language.SPIRV, "")


@lru_cache(maxsize=32)
def complaint_of(tool: Tool, data: bytes, env: str, limits: Limits) -> str | None:
    """What a validator has against a module, or "" if nothing. None if it gave no answer."""
    reply = tool.run(Job(Artifact(Form.SPIRV, data), _NO_CASE, env, limits=limits))
    return {Status.OK: "", Status.REJECTED: reply.log.strip() or reply.ending}.get(reply.status)


@lru_cache(maxsize=4)
def _inspection(data: bytes, env: str) -> Inspection:
    try:
        return inspect(jobs.module_of(data), env)
    except SpvfuzzError:
        return Inspection()


def releases(toolbox: Toolbox) -> Iterator[Tool]:
    """The installed releases of the validator, the newest first."""
    for release in reversed(find.in_store(VALIDATOR)):
        with contextlib.suppress(SetupError):
            yield toolbox.get(f"{VALIDATOR}@{release.version}")


@lru_cache(maxsize=1)
def _install_oldest() -> None:
    """A check that has gone wrong was added at some time, so the oldest release is the likeliest to be without it."""
    package = SOURCES[VALIDATOR].package
    assert package
    with contextlib.suppress(SetupError, IndexError):
        store.ensure(package, store.available(package)[0])


@dataclass(frozen=True)
class Standing:
    """Of one module in one environment. Each question is asked only when it is needed."""

    toolbox: Toolbox
    data: bytes
    case: Case
    env: str
    limits: Limits

    @property
    def stock(self) -> Tool:
        return self.toolbox.stock(VALIDATOR)

    @property
    def inspection(self) -> Inspection:
        return _inspection(self.data, self.env)

    def asked(self, tool: Tool) -> str | None:
        return complaint_of(tool, self.data, self.env, self.limits)

    @cached_property
    def constructed(self) -> bool:
        """Whether this is a near miss, just as spvfuzz made it."""
        module = self.case.program
        if "by construction" not in self.case.origin or not isinstance(module, Module):
            return False
        return seal(module, self.env) in self.case.origin and module == jobs.module_of(self.data)

    def refutation(self, complaint: str) -> str:
        """Why a validator's complaint cannot be true, or ""."""
        if any(rule.says and rule.says.search(complaint) for rule in RULES.values()):  # noqa: SIM102 (it is cheaper)
            if rule := self.inspection.refuting(complaint):
                return f"the module keeps the rule {rule.name}: {rule.summary} ({rule.section})"
        if self.env.startswith("opencl") and ("[VUID-" in complaint or "to the Vulkan spec" in complaint):
            return f"that is a rule of Vulkan, and the environment is {self.env}"
        return "the module is valid by construction" * self.constructed

    def _acquitted(self) -> bool:
        """A validator stops at its first complaint, so it takes another release to say that nothing else is wrong."""
        if any(self.asked(tool) == "" for tool in releases(self.toolbox)):
            return True
        _install_oldest()
        return any(self.asked(tool) == "" for tool in releases(self.toolbox))

    @cached_property
    def objection(self) -> str | None:
        """The released validator's complaint, unless that is shown to be false. None if it gave no answer."""
        complaint = self.asked(self.stock)
        if complaint is None and self.stock.run(self.job).status is Status.UNSUPPORTED:
            raise SetupError(f"spirv-val does not know the target environment {self.env[:40]!r}")
        overruled = complaint and self.refutation(complaint) and not self.inspection.binding
        return "" if overruled and (self.constructed or self._acquitted()) else complaint

    @property
    def job(self) -> Job:
        return Job(Artifact(Form.SPIRV, self.data), self.case, self.env, limits=self.limits)

    @property
    def breach(self) -> str:
        """The first rule that the module breaks, of those that no tool has to put up with, or ""."""
        return next((each.explain(jobs.module_of(self.data)) for each in self.inspection.binding), "")
