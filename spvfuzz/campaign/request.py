"""What the user asks for, and what that comes to once the campaign file has been read."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from spvfuzz import units
from spvfuzz.campaign.orders import Orders
from spvfuzz.campaign.settings import Settings
from spvfuzz.cases.files import SUFFIXES
from spvfuzz.errors import InputError


@dataclass(frozen=True)
class Request:
    """The options of `spvfuzz fuzz`, spelt as they are there. Each overrides the campaign file, or adds to its list."""

    campaign: str = "quick"
    out: Path = Path("spvfuzz-out")
    time: str | None = None
    cases: int | None = None
    seed: int | None = None
    jobs: int | None = None
    reduce: bool = True
    corpus: Sequence[Path] = ()
    baseline: Sequence[Path] = ()
    routes: Sequence[str] = ()
    tools: Sequence[str] = ()  # NAME=PATH
    flags: Sequence[str] = ()  # NAME=FLAGS
    target_env: str | None = None
    timeout: str | None = None
    memory: str | None = None
    scheduler: str | None = None  # Dask's address
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None


def _anchored(text: str, folder: Path) -> str:
    """A path that is there is made absolute. Any other is left for the worker to look up."""
    path = folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises for an unknown user)
    return str(path.absolute()) if text and os.path.exists(path) else text  # noqa: PTH110 (Path's raises for a long name)


def completed(request: Request, settings: Settings) -> Request:
    """With what the campaign file says wherever the options say nothing."""
    beside, budget = Path(settings.file).parent, settings if request.time is request.cases is None else request
    given = (option.partition("=") for option in request.tools)
    target_env = request.target_env or settings.target_env
    return replace(
        request,
        time=None if budget.time is None else str(budget.time),
        cases=budget.cases,
        seed=settings.seed if request.seed is None else request.seed,
        jobs=request.jobs or settings.jobs,
        corpus=[*(Path(_anchored(path, beside)) for path in settings.corpus), *map(Path, request.corpus)],
        tools=[
            *(f"{name}={_anchored(path, beside)}" for name, path in settings.builds.items()),
            *(name + equals + _anchored(path, Path()) for name, equals, path in given),
        ],
        flags=[*(f"{name}={flags}" for name, flags in settings.flags.items()), *request.flags],
        target_env=target_env and target_env.strip().lower(),
        timeout=request.timeout or (None if settings.timeout is None else str(settings.timeout)),
        memory=request.memory or (None if settings.memory is None else str(settings.memory)),
    )


def _case_files(folder: Path) -> list[Path]:
    paths = [path for path in (folder, *sorted(folder.rglob("*"))) if path.suffix.lower() in SUFFIXES]
    if not (cases := [path.absolute() for path in paths if path.is_file()]):
        raise InputError(f"the corpus {folder} holds no case files")
    return cases


def orders_for(request: Request, settings: Settings) -> Orders:
    """From a completed request."""
    for name, count in (("cases", request.cases), ("jobs", request.jobs)):
        if count is not None and count < 1:
            raise InputError(f"--{name} takes a number above zero")
    return Orders(
        seconds=math.inf if request.time is None else units.seconds(request.time, "--time"),
        cases=request.cases or math.inf,
        seed=request.seed,
        jobs=request.jobs or (len(psutil.Process().cpu_affinity()) if psutil.LINUX else os.cpu_count() or 1),
        reduce=request.reduce,
        reduction_share=settings.reduction,
        corpus=[path for folder in request.corpus for path in _case_files(folder)],
        mutants=settings.mutants,
        seeds=settings.seeds,
        known=settings.ignore,
    )
