"""Checks case files, several at a time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.cases.case import OPENCL_SOURCES, Case
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.routes import choose_routes
from spvfuzz.parallel import in_order
from spvfuzz.tools.tool import Flags

_KERNEL = re.compile(r"\b(?:__)?kernel\b[^;{]{0,400}?\bvoid\b|\bvoid\s+(?:__)?kernel\b")


@dataclass(frozen=True)
class Request:
    launch: files.Options = field(default_factory=files.Options)
    routes: Sequence[str] = ()
    flags: Mapping[str, Flags] = field(default_factory=dict)
    target_env: str | None = None


def targeted(case: Case, request: Request) -> Case:
    return replace(case, target_env=(request.target_env or "").lower() or case.target_env)


def load_case(path: str | Path, request: Request) -> Case:
    """Raises InputError or UnsupportedError."""
    return targeted(files.load(path, request.launch), request)


def refuse_junk(result: Result) -> None:
    """A kernel that does not compile is an invalid case. Text that does not even look like one is unreadable input."""
    oracle, case = result.reference, result.reference.case
    in_c = case.language in OPENCL_SOURCES
    if in_c and oracle.status == "invalid" and not case.expect_build_fail and not _KERNEL.search(str(case.program)):
        raise InputError(f"this is no OpenCL kernel: {oracle.reason}")


def check_case(judge: Judge, case: Case, request: Request) -> Result:
    """Raises as `Judge.check` does."""
    case = targeted(case, request)
    result = judge.check(case, choose_routes(judge.toolbox, case, request.routes, request.flags))
    refuse_junk(result)
    return result


def check_file(judge: Judge, path: str, request: Request) -> Result | str:
    """The result, or one line on why the file cannot be checked."""
    try:
        case = load_case(path, request)
    except (InputError, UnsupportedError) as error:
        return str(error)
    try:
        return check_case(judge, case, request)
    except InputError as error:
        return f"{path}: {error}"


def check_files(
    judge: Judge, paths: Sequence[str], request: Request, jobs: int | None = None
) -> Iterator[tuple[str, Result | str]]:
    """In the order given."""
    results = in_order(lambda path: check_file(judge, path, request), paths, jobs, judge.toolbox.close)
    return zip(paths, results, strict=True)
