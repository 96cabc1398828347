"""What travels between a campaign and its Dask workers, beside tasks and reports."""

from collections.abc import Mapping
from dataclasses import dataclass

from spvfuzz.campaign.request import Request
from spvfuzz.campaign.settings import Settings
from spvfuzz.campaign.tasks import Task


@dataclass(frozen=True)
class Setup:
    campaign: str  # the folder's own name for itself, the same in every run
    run: str  # tells this run from others, since a tool may have been rebuilt between them
    request: Request
    settings: Settings
    text: bytes  # of the campaign file


@dataclass(frozen=True)
class Parcel:
    task: Task
    seconds: float  # until time is up
    files: Mapping[str, bytes]  # the corpus files that it names


@dataclass(frozen=True)
class Logged:
    level: int
    text: str
