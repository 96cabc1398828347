"""What a campaign's database holds. Reading it needs nothing else of spvfuzz, so listing findings is quick."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

WITNESS = "witness.svg"  # in the folder of a finding that the memory model made


@dataclass(frozen=True)
class Filed:
    """A confirmed finding, as the store keeps it."""

    id: str
    kind: str
    tool: str
    version: str
    signature: str
    symptom: str
    culprit: str
    operations: tuple[str, ...] | None
    constructs: tuple[str, ...]
    suspects: tuple[str, ...]
    evidence: str
    route: str
    flags: Mapping[str, tuple[str, ...]]
    origin: str
    size: int
    case_name: str
    commands: tuple[str, ...]  # to run in the finding's folder
    reduced_from: int | None = None  # its size before reduction
    rate: float = 1  # how often it reproduces
    involved: tuple[str, ...] = ()  # until it is reduced: the operations that may be at fault; see clues.py
    place: tuple[str, ...] = ()  # of a wordless crash: the top of its stack; see backtrace.py
    undefined: str = ""  # why the tool's output is, if it is
    cause: str | None = None  # as in `Finding`

    def ends_like(self, other: "Filed") -> bool:
        """Whether both are crashes in one place."""
        return bool(self.place) and (self.tool, self.place) == (other.tool, other.place)

    def ends_unlike(self, other: "Filed") -> bool:
        """Whether both are crashes whose places have no routine in common, and no cause explains that."""
        one, another = (
            {re.split(" in | at ", frame)[0] for frame in each.place[1:]} - {"??"} for each in (self, other)
        )
        return not self.cause and bool(one and another) and one.isdisjoint(another)


@dataclass
class Totals:
    """Over all the runs in a folder."""

    cases: int = 0
    mutants: int = 0  # of those cases
    seconds: float = 0
    own: float = 0  # CPU seconds
    tools: float = 0
    triage: float = 0  # the part of both that went to confirming and reducing findings
    errors: int = 0  # cases lost to spvfuzz's own faults
    routes: dict[str, int] = field(default_factory=dict)
    weak: dict[str, dict[str, int]] = field(default_factory=dict)  # for each driver, weak outcomes `seen` and `allowed`
