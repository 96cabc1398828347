"""What every format is written from."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property

from spvfuzz.bisect.releases import Scope
from spvfuzz.cases import files
from spvfuzz.cases.case import C_LANGUAGES, Case
from spvfuzz.errors import UnsupportedError
from spvfuzz.judge import reproduction
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.routes import REFERENCE
from spvfuzz.judge.trail import Step, last_step

TRIALS = 3  # a fault may be flaky
_RIGHT = {
    Kind.WRONG_RESULT: "the kernel computes the expected values",
    Kind.INVALID_OUTPUT: "{tool} writes a valid module",
    Kind.CRASH: "{tool} does its work without crashing",
    Kind.HANG: "{tool} finishes",
    Kind.FALSE_ACCEPT: "{tool} refuses the module",
    Kind.FALSE_REJECT: "{tool} accepts the input, which is valid",
    Kind.LATE_DIAGNOSTIC: "{tool} refuses the source and names the line, or emits only what SPIR-V has",
    Kind.FORBIDDEN_OUTCOME: "only outcomes that the memory model allows the case are possible, and no race",
    Kind.MODEL_MISMATCH: "both checkers give the same answer under the same model",
}


class Inexpressible(UnsupportedError):
    """A format cannot hold a test that fails on the faulty tool and passes on a sound one. The message says why."""


@dataclass(frozen=True)
class Fixture:
    text: str
    suffix: str  # that its runner expects
    usage: str = ""  # where it belongs, or how to run it


def one_line(text: str) -> str:
    """For a comment in any language: nothing in it ends the line or continues it."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split()).rstrip("\\ ")


def unused(word: str, text: str) -> str:
    """The word, with a digest of the text behind it if the text has it already."""
    return f"{word}{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8].upper()}" if word in text else word


def self_contained(judge: Judge, case: Case) -> Case:
    """With the text of its own includes, so that it needs no other file."""
    if case.language not in C_LANGUAGES:
        return case
    program = str(case.program)
    if re.search(r"#\s*include", program):
        expanded = judge.toolbox.front_end.with_includes(case, judge.limits)
        # What the rewriting leaves behind: the directives, switched off, and markers that name this machine's paths.
        traces = r"^#if 0 /\* expanded by -frewrite-includes \*/\n.*\n#endif.*\n|^# \d+ \".*\n"
        program = re.sub(traces, "", expanded, flags=re.MULTILINE)
    return replace(case, program=program, build_options=tuple(o for o in case.build_options if not o.startswith("-I")))


@dataclass(frozen=True)
class Material:
    judge: Judge
    case: Case  # with its expected values
    name: str  # of the test: lower-case letters, digits and hyphens
    found: Finding | None = None
    releases: Scope | None = None  # that a report bisects over
    jobs: int | None = 1

    @property
    def finding(self) -> Finding:
        if self.found is None:
            raise Inexpressible("no route shows a fault")
        return self.found

    @property
    def case_name(self) -> str:
        return self.case.language.case_name

    @property
    def program_text(self) -> str:
        """The case's file for a reader who has no spvfuzz."""
        return files.render(plain(self.case))

    @property
    def title(self) -> str:
        if not (finding := self.found):
            return self.name
        kind = finding.kind.replace("-", " ")
        said = "" if finding.symptom in (kind, "no answer in time") else f": {finding.symptom}"
        return one_line(f"{' '.join(filter(None, [finding.tool, finding.culprit]))}: {kind}{said}")[:200].rstrip("\\ ")

    @property
    def right(self) -> str:
        """The behaviour that a fixture asserts."""
        return _RIGHT[self.finding.kind].format(tool=self.finding.tool)

    @property
    def about(self) -> list[str]:
        """Lines for the comment that opens a fixture."""
        if not self.found:
            return []
        return [self.title, one_line(f"Seen with {self.found.tool} {self.found.version}. Right: {self.right}.")]

    @cached_property
    def last(self) -> Step:
        """Of the finding's route."""
        if self.finding.kind is Kind.MODEL_MISMATCH:
            raise Inexpressible("it cannot ask a memory-model checker")
        if self.finding.tool == REFERENCE:
            raise Inexpressible("the first suspect is spvfuzz's own reference")
        case = reproduction.given_case(self.judge, self.finding)
        return last_step(self.judge, case, self.case_name, self.finding.kind is Kind.HANG)

    @cached_property
    def script(self) -> reproduction.Script:
        return reproduction.reproduction(self.judge, self.finding, self.case_name, install=True)


def plain(case: Case) -> Case:
    """Without what only spvfuzz has a use for."""
    return replace(case, route=None, flags={}, shows=None, origin="", target_env=None)
