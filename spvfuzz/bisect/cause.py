"""Finds the pass or option that brings a fault in."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from spvfuzz.bisect.trial import Trial, attempt
from spvfuzz.cases.case import Case
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import form_of, parse_route
from spvfuzz.judge.walk import Walk
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Job
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.opencl import OpenCL
from spvfuzz.tools.tool import Flags, Program, Tool

# `in`: the pass is at fault. `exposed by`: an earlier tool's pass makes the input that the blamed tool mishandles.
Relation = Literal["in", "exposed by", "needs", "avoided by"]

_TAKES_A_LIMIT = {"clang": ("-mllvm",), "opt": (), "llc": ()}  # with what goes before the option
_LISTED = re.compile(rb"^BISECT: running pass \((\d+)\) (.+?) on (.*)$", re.MULTILINE)
_DYING_IN = re.compile(r"Running pass ['\"]([^'\"<]+)")
_MANAGERS = re.compile(r"Pass Manager|^(function|cgscc|loop|loop-mssa|devirt)\b")
_WORK_GROUP_METHODS = ("POCL_WORK_GROUP_METHOD=cbs", "POCL_WORK_GROUP_METHOD=loops", "POCL_WORK_GROUP_METHOD=loopvec")
_MEANING_OF_THE_SOURCE = ("-cl-std", "-cl-ext")


@dataclass(frozen=True)
class Cause:
    tool: str
    name: str  # a pass or an option, as its tool spells it
    relation: Relation
    detail: str = ""

    def __str__(self) -> str:
        words = {
            "in": "the fault first shows after {tool}'s pass {name}",
            "exposed by": "{tool}'s pass {name} makes the input that shows the fault",
            "needs": "the fault needs {name} for {tool}",
            "avoided by": "the fault goes away with {name} for {tool}",
        }
        return words[self.relation].format(tool=self.tool, name=self.name) + f" ({self.detail})" * bool(self.detail)


def _first(count: int, fails: Callable[[int], bool]) -> int:
    """A number up to `count` that fails where the one before does not; 0 if 0 fails, or if `count` does not."""
    if not count or fails(0) or not fails(count):
        return 0
    good, bad = 0, count
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if fails(middle) else (middle, bad)
    return bad


class _Search:
    def __init__(self, judge: Judge, finding: Finding) -> None:
        self.judge, self.finding, self.case = judge, finding, finding.case
        self.tools = judge.toolbox.chain(parse_route(str(self.case.route)).specs, form_of(self.case)) or []

    def flags(self, tool: Tool) -> Flags:
        return self.case.flags.get(tool.name, ())

    def _trial(self, case: Case) -> Trial:
        return attempt(self.judge, case, [parse_route(str(case.route), case.flags)], self.finding.shown)

    def _with(self, tool: Tool, flags: Flags) -> Trial:
        return self._trial(replace(self.case, flags={**self.case.flags, tool.name: flags}))

    def listed_pass(self, tool: Tool) -> Iterator[Cause]:
        """The judge names it, but for a hang, where each try waits out the limit."""
        if self.finding.culprit:
            yield Cause(tool.name, self.finding.culprit, "in")
        elif self.finding.kind is Kind.HANG:
            passes = tool.expand_flags(self.flags(tool))
            if count := _first(len(passes), lambda count: self._with(tool, passes[:count]).state == "bad"):
                yield Cause(tool.name, passes[count - 1].partition("=")[0], "in")

    def dying_pass(self, tool: Tool) -> Iterator[Cause]:
        """A limit cannot stop the passes that LLVM requires, but a crash report names the one that was running."""
        names = [name for name in _DYING_IN.findall(self.finding.evidence) if not _MANAGERS.search(name)]
        if names and self.finding.kind is Kind.CRASH:
            yield Cause(tool.name, names[-1], "in", "from its crash report")

    def _limited(self, tool: Tool, limit: int) -> Flags:
        return (*self.flags(tool), *_TAKES_A_LIMIT[tool.name], f"-opt-bisect-limit={limit}")

    def _passes(self, at: int) -> dict[int, tuple[str, str]]:
        """Each pass that a stage may skip, and what it runs on. A tool's log is capped, so this one goes to a file."""
        tool, judge = self.tools[at], self.judge
        assert isinstance(tool, Program)
        walk = Walk(judge.toolbox, judge.limits, judge.consult(self.case))
        given = walk.follow([(each, self.flags(each)) for each in self.tools[:at]], heading_for=tool.name).artifact
        if given is None:
            return {}
        consumer = next((each.name for each in self.tools[at + 1 :]), None)
        job = Job(given, walk.case, walk.env, self._limited(tool, -1), consumer, judge.limits)
        with scratch.folder() as folder:
            (folder / "input").write_bytes(given.data)
            (step,) = tool.steps(job, "input", "output")
            process.run(
                ["sh", "-c", '"$@" 2>&1 | grep -a ^BISECT | head -c 64000000 >log', "sh", *step], folder, job.limits
            )
            listed = _LISTED.findall((folder / "log").read_bytes())
        return {int(n): (name.decode(errors="replace"), unit.decode(errors="replace")) for n, name, unit in listed}

    def llvm_pass(self, at: int) -> Iterator[Cause]:
        tool, passes = self.tools[at], self._passes(at)
        blamed = tool.name == self.finding.tool

        def fails(limit: int) -> bool:
            trial = self._with(tool, self._limited(tool, limit))
            # The list of passes in the tool's log can take the place of its own words.
            alike = trial.finding and (trial.finding.kind, trial.finding.tool) == (self.finding.kind, tool.name)
            return trial.state == "bad" or bool(blamed and alike and self.finding.kind is not Kind.INVALID_OUTPUT)

        if (limit := _first(max(passes, default=0), fails)) in passes:
            name, unit = passes[limit]
            yield Cause(tool.name, name, "in" if blamed else "exposed by", f"-opt-bisect-limit={limit}, on {unit[:80]}")

    def needed_option(self, tool: Tool) -> Iterator[Cause]:
        flags, options = self.flags(tool), self.case.build_options
        for at, flag in enumerate(flags):
            if not flag.startswith("-O") and self._with(tool, flags[:at] + flags[at + 1 :]).state == "good":
                yield Cause(tool.name, flag, "needs")
        for at, option in enumerate(options if tool is self.tools[0] else ()):
            if option.startswith("-cl-") and not option.startswith(_MEANING_OF_THE_SOURCE):
                without = replace(self.case, build_options=options[:at] + options[at + 1 :])
                if self._trial(without).state == "good":
                    yield Cause(tool.name, option, "needs")

    def avoiding_option(self, tool: Tool) -> Iterator[Cause]:
        options = ("-cl-opt-disable",) * isinstance(tool, OpenCL) + _WORK_GROUP_METHODS * (tool.name == "pocl")
        for option in options:
            if option not in self.flags(tool) and self._with(tool, (*self.flags(tool), option)).state == "good":
                yield Cause(tool.name, option, "avoided by")

    def causes(self) -> Iterator[Cause]:
        """The most direct first."""
        stages = list(enumerate(self.tools))[::-1]
        for at, tool in [(at, tool) for at, tool in stages if tool.name == self.finding.tool][:1]:
            if tool.has_passes:
                yield from self.listed_pass(tool)
                return
            if not isinstance(tool, Driver):
                yield from self.dying_pass(tool)
            if tool.name in _TAKES_A_LIMIT:
                yield from self.llvm_pass(at)
            yield from self.needed_option(tool)
            yield from self.avoiding_option(tool)
            for before, earlier in stages:
                if before < at and earlier.name in _TAKES_A_LIMIT and earlier.name != tool.name:
                    yield from self.llvm_pass(before)
                if before < at and earlier.name != tool.name:
                    yield from self.needed_option(earlier)


def find_cause(judge: Judge, finding: Finding) -> Cause | None:
    """On the release and with the flags that the finding was seen with."""
    return next(_Search(judge, finding).causes(), None)
