"""What a campaign asks of its workers, and what they report."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from spvfuzz.campaign.gaps import Gap
from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.sources import SOURCES
from spvfuzz.campaign.statistics import Usage
from spvfuzz.campaign.steering import Lesson
from spvfuzz.cases import files
from spvfuzz.cases.case import Case
from spvfuzz.errors import SpvfuzzError
from spvfuzz.generate.cases import Generated, generate
from spvfuzz.generate.features import Profile
from spvfuzz.judge.mutants import Breeder
from spvfuzz.judge.oracle import Oracle
from spvfuzz.mutate.catalog import Mode
from spvfuzz.tools.tool import Flags


class BarrenError(SpvfuzzError):
    """A parent gave no mutant for this seed."""


@dataclass(frozen=True)
class Origin:
    """Enough to have a case again: a corpus file, or what the generator was given, and how to mutate either."""

    file: str | None = None
    language: str = ""
    seed: int = 0
    bodies: int = 1
    profile: Profile = field(default_factory=Profile)
    mutate: Mode | None = None
    mutant: int = 0  # its seed
    donor: str | None = None  # a corpus file to splice from

    def make(self, breeder: Breeder, target_env: str | None) -> tuple[Case, Generated | None]:
        if self.mutate:
            return self.examined(breeder, target_env).case, None
        if self.file:
            return files.load(self.file), None
        if self.language in SOURCES:
            return SOURCES[self.language].make(self.seed, target_env), None
        generated = generate(self.language, self.seed, bodies=self.bodies, profile=self.profile)
        return generated.case, generated

    def parent(self, breeder: Breeder, target_env: str | None) -> Oracle:
        """What is mutated."""
        if self.file:
            return breeder.corpus_parent(self.file, target_env)
        case = replace(self, mutate=None).make(breeder, target_env)[0]
        return breeder.adopt(replace(case, target_env=target_env or case.target_env))

    def examined(self, breeder: Breeder, target_env: str | None) -> Oracle:
        """A mutant or a corpus file, with its answer. Raises UnfitError, or BarrenError."""
        if self.file and not self.mutate:
            return breeder.examine_file(self.file, target_env)
        parent = self.parent(breeder, target_env)
        donors = [self.donor] if self.donor and breeder.is_fit(self.donor) else []
        if not (mutant := self.mutate and breeder.breed(parent, self.mutate, self.mutant, donors=donors)):
            raise BarrenError("every mutant was dropped")
        return mutant.oracle

    def __repr__(self) -> str:
        parent = self.file or f"{self.language}, seed {self.seed}, {self.bodies} bodies"
        return f"{parent}, {self.mutate} mutant {self.mutant}" if self.mutate else parent


@dataclass(frozen=True)
class Hit:
    """A finding as first seen, which nobody has confirmed."""

    bucket: str  # the id that its signature has before reduction; then "~" and a finding that would explain it
    tool: str
    provisional: bool
    origin: Origin
    route: str
    flags: Mapping[str, Flags]
    target_env: str | None
    involved: tuple[str, ...] = ()  # see clues.py
    kind: str = ""
    size: int = 0
    digest: str = ""  # of the case that `origin` gave
    saved: bytes = field(default=b"", repr=False)  # that case; see examples.py
    resumed: str = ""  # the finding whose reduction ran out of time, and goes on from its file
    redirected: bool = False  # it was seen in confirming another hit

    @property
    def signature_id(self) -> str:
        return self.bucket.partition("~")[0]

    @property
    def explained(self) -> bool:
        return self.bucket != self.signature_id


@dataclass(frozen=True)
class Batch:
    stream: str | None  # None for corpus files
    origins: tuple[Origin, ...]
    deadline: float  # of time.monotonic(), which forked processes share
    patience: float = math.inf  # seconds for a tool, after which it is for triage to say whether it hangs


@dataclass(frozen=True)
class Triage:
    hit: Hit
    first: bool  # nothing has been reported for its bucket yet
    seconds: float | None  # for reducing; None not to reduce
    polishing: bool = False  # the hit is a reduced finding; see polishing.py


Task = Batch | Triage


@dataclass(frozen=True)
class Checked:
    origin: Origin
    routes: tuple[str, ...] = ()  # those that gave a verdict
    features: frozenset[str] = frozenset()
    hits: tuple[Hit, ...] = ()
    declined: tuple[tuple[str, str], ...] = ()  # a tool, and why it gave no verdict
    error: str | None = None
    gaps: tuple[Gap, ...] = ()
    unfit: tuple[str, str] | None = None  # the kind of reason why a file or a parent was skipped, and the reason
    weak: tuple[tuple[str, int, int], ...] = ()  # a driver, the weak outcomes that it showed, and those allowed
    usage: Usage = field(default_factory=Usage)
    lesson: Lesson = field(default_factory=Lesson)


@dataclass(frozen=True)
class Confirmed:
    finding: Filed
    files: Mapping[str, bytes]
    unfinished: bool = False  # its reduction ran out of time


@dataclass(frozen=True)
class Casualty:
    """A case that took a GPU or its machine down, and so is a finding without being run again."""

    finding: Filed
    files: Mapping[str, bytes]
    bucket: str | None  # of the sample that was in triage then


@dataclass(frozen=True)
class Lost:
    spec: str  # of a GPU that no longer works


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Refuted:
    reason: str
    instead: tuple[Hit, ...] = ()  # what the case gave this time
    only_slow: bool = False  # which says nothing of the next case that fuzzing stops waiting for


@dataclass(frozen=True)
class Spent:
    own: float  # CPU seconds
    tools: float
    wall: float


@dataclass(frozen=True)
class Finished:
    """The last report of every task."""

    error: str | None = None  # spvfuzz's own failure, or the loss of the worker
    retiring: bool = False  # the worker takes no further task
