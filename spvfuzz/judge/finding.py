"""A fault of one tool, with the case and route that show it."""

import hashlib
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from spvfuzz.cases.case import Case, Shown
from spvfuzz.judge.signatures import names_a_place
from spvfuzz.reference.compare import Difference
from spvfuzz.spirv.module import Module

_TOKEN = re.compile(r"\w+|[^\w\s]")
_MOST_NAMED = 8  # operations in a signature


class Kind(StrEnum):
    WRONG_RESULT = "wrong-result"
    INVALID_OUTPUT = "invalid-output"
    CRASH = "crash"
    HANG = "hang"
    FALSE_ACCEPT = "false-accept"
    FALSE_REJECT = "false-reject"
    LATE_DIAGNOSTIC = "late-diagnostic"
    FORBIDDEN_OUTCOME = "forbidden-outcome"
    MODEL_MISMATCH = "model-mismatch"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    tool: str
    version: str
    symptom: str  # what the tool did, without ids, numbers or paths
    evidence: str  # for a person: the tool's own words, or the values that differ
    case: Case  # with the shortest route, the flags, the target environment and the expected values
    culprit: str = ""  # the pass after which the fault first shows
    operations: tuple[str, ...] | None = None  # once a provisional signature is refined: what is left of the case
    suspects: tuple[str, ...] = ()  # where more than one could be at fault, the likeliest first
    differences: tuple[tuple[int, Difference], ...] = ()  # each with the index of its launch
    reference: str = "ok"  # the reference's status for the case
    by_vote: bool = False
    constructs: tuple[str, ...] = ()  # of any reduced module: its operations with the shapes of their operands
    undefined: str = ""  # of an output that is undefined although its input was not: why
    cause: str | None = None  # see causes/; empty if none was found, and None if none was looked for
    witness: str = ""  # where the memory model is the judge: the execution in question, in SVG

    @property
    def signature(self) -> str:
        text = f"{self.symptom} in {self.culprit}" if self.culprit else self.symptom
        named = self.operations or ()
        more = f" and {len(named) - _MOST_NAMED} more" * (len(named) > _MOST_NAMED)
        why = f", from {self.cause}" * bool(self.cause)  # which keeps it from another fault with these operations
        return f"{text}: {', '.join(named[:_MOST_NAMED])}{more}{why}" if named else text

    @property
    def provisional(self) -> bool:
        """Whether other faults may share the signature until the case is reduced and the signature refined."""
        mute = self.kind in (Kind.CRASH, Kind.FALSE_REJECT) and not self.culprit and not names_a_place(self.symptom)
        return self.operations is None and (mute or self.kind in (Kind.WRONG_RESULT, Kind.HANG))

    @property
    def id(self) -> str:
        """A refined signature that names no operation reads like the provisional one, whose id any fault may hold."""
        text = f"{self.kind} {self.tool} {self.signature}" + f": {self.cause or ''}" * (self.operations == ())
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]

    @property
    def shown(self) -> Shown:
        return Shown(self.kind.value, self.tool, self.symptom)

    @property
    def saved(self) -> Case:
        """The case as it is written to a file, which says what it shows."""
        return replace(self.case, shows=self.shown)

    def __repr__(self) -> str:
        return f"<Finding {self.id}: {self.kind} in {self.tool} {self.version}: {self.signature}>"

    def record(self, path: str) -> dict[str, Any]:
        """As `--json` writes a finding that was seen once, in the file at `path`."""
        return {
            "id": self.id,
            "kind": self.kind.value,
            "tool": self.tool,
            "version": self.version,
            "signature": self.signature,
            "count": 1,
            "case": path,
            "size": size(self.case),
            "merged": [],
            "suspects": list(self.suspects or [self.tool]),
            "route": self.case.route,
            "flags": {name: list(flags) for name, flags in self.case.flags.items()},
            "evidence": self.evidence,
        }


def size(case: Case) -> int:
    """Instructions or tokens."""
    return len(case.program.insts) if isinstance(case.program, Module) else len(_TOKEN.findall(case.program))
