"""Checks case files, several at a time."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing.util import Finalize

from spvfuzz.cases import files
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.routes import choose_routes
from spvfuzz.tools.tool import Flags

_WORTH_A_PROCESS = 4  # files; a new process has its drivers to warm up


@dataclass(frozen=True)
class Request:
    launch: files.Options = field(default_factory=files.Options)
    routes: Sequence[str] = ()
    flags: Mapping[str, Flags] = field(default_factory=dict)
    target_env: str | None = None


def check_file(judge: Judge, path: str, request: Request) -> Result | str:
    """The result, or one line on why the file cannot be checked."""
    try:
        case = files.load(path, request.launch)
    except (InputError, UnsupportedError) as error:
        return str(error)
    case = replace(case, target_env=(request.target_env or "").lower() or case.target_env)
    try:
        return judge.check(case, choose_routes(judge.toolbox, case, request.routes, request.flags))
    except InputError as error:
        return f"{path}: {error}"


_work: tuple[Judge, Request]


def _start_worker(judge: Judge, request: Request) -> None:
    global _work
    _work = judge, request
    Finalize(None, judge.toolbox.close, exitpriority=0)


def _check_in_worker(path: str) -> Result | str:
    return check_file(_work[0], path, _work[1])


def check_files(
    judge: Judge, paths: Sequence[str], request: Request, jobs: int | None = None
) -> Iterator[tuple[str, Result | str]]:
    """In the order given. The first is checked here, so that workers inherit tools that are installed and trusted."""
    jobs = min(jobs or os.cpu_count() or 1, len(paths) // _WORTH_A_PROCESS)
    alone = paths[:1] if jobs > 1 else paths
    for path in alone:
        yield path, check_file(judge, path, request)
    if rest := paths[len(alone) :]:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (judge, request))
        try:
            yield from zip(rest, pool.map(_check_in_worker, rest), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)
