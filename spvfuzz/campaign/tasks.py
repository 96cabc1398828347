"""What a campaign asks of its workers, and what they report."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from spvfuzz.campaign.records import Filed
from spvfuzz.cases import files
from spvfuzz.cases.case import Case
from spvfuzz.generate.cases import Generated, generate
from spvfuzz.generate.features import Profile
from spvfuzz.tools.tool import Flags


@dataclass(frozen=True)
class Origin:
    """Enough to have a case again: a corpus file, or what the generator was given."""

    file: str | None = None
    language: str = ""
    seed: int = 0
    bodies: int = 1
    profile: Profile = field(default_factory=Profile)

    def make(self) -> tuple[Case, Generated | None]:
        if self.file:
            return files.load(self.file), None
        generated = generate(self.language, self.seed, bodies=self.bodies, profile=self.profile)
        return generated.case, generated

    def __repr__(self) -> str:
        return self.file or f"{self.language}, seed {self.seed}, {self.bodies} bodies"


@dataclass(frozen=True)
class Hit:
    """A finding as first seen, which nobody has confirmed."""

    bucket: str  # the id that its signature has before reduction
    tool: str
    provisional: bool
    origin: Origin
    route: str
    flags: Mapping[str, Flags]
    target_env: str | None


@dataclass(frozen=True)
class Batch:
    stream: str | None  # None for corpus files
    origins: tuple[Origin, ...]
    deadline: float  # of time.monotonic(), which forked processes share


@dataclass(frozen=True)
class Triage:
    hit: Hit
    first: bool  # nothing has been reported for its bucket yet
    seconds: float | None  # for reducing; None not to reduce


@dataclass(frozen=True)
class Checked:
    origin: Origin
    routes: tuple[str, ...] = ()  # those that gave a verdict
    features: frozenset[str] = frozenset()
    hits: tuple[Hit, ...] = ()
    declined: tuple[tuple[str, str], ...] = ()  # a tool, and why it gave no verdict
    error: str | None = None


@dataclass(frozen=True)
class Confirmed:
    finding: Filed
    files: Mapping[str, bytes]


@dataclass(frozen=True)
class Refuted:
    reason: str


@dataclass(frozen=True)
class Spent:
    own: float
    tools: float
