"""The Python API, which `spvfuzz` itself exports. Each function does what the command of its name does."""

import os
import shlex
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language
from spvfuzz.errors import InputError
from spvfuzz.judge.check import Judge, Result
from spvfuzz.judge.files import Request, check_case
from spvfuzz.judge.finding import Finding as Finding
from spvfuzz.judge.routes import parse_flags
from spvfuzz.spirv.binary import decode, encode
from spvfuzz.spirv.module import Module
from spvfuzz.tools import scratch
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox, parse_overrides
from spvfuzz.untraced import untraced

File = str | os.PathLike[str]
Routes = str | Sequence[str]
Builds = Mapping[str, File]
FixedFlags = Mapping[str, str | Sequence[str]]

_MOST_TOOLBOXES = 4  # each may keep drivers loaded
_toolboxes: dict[object, Toolbox] = {}  # the one used last comes last
_turn = threading.RLock()  # a warm driver serves one caller at a time


def load(
    path: File,
    *,
    kernel: str | None = None,
    global_size: Sequence[int] | None = None,
    local_size: Sequence[int] | None = None,
    args: Mapping[int, str | float] | None = None,
    spec: Mapping[int, str | float] | None = None,
    include: Sequence[File] = (),
    define: Sequence[str] = (),
) -> Case:
    """Read a case file. The options stand in for its header, as `--kernel`, `--global`, `--arg` and the rest do."""
    sizes = [",".join(map(str, size)) if size else None for size in (global_size, local_size)]
    pairs = [[f"{key}={value}" for key, value in (given or {}).items()] for given in (args, spec)]
    return files.load(
        os.fspath(path),
        files.Options(kernel, sizes[0], sizes[1], pairs[0], pairs[1], _several(include), _several(define)),
    )


def parse(source: str | bytes, suffix: str = ".cl") -> Case:
    """The case that a file with this suffix would hold. Bytes are a SPIR-V binary."""
    if isinstance(source, bytes):
        return Case(Language.SPIRV, decode(source))
    suffix = "." + suffix.lower().removeprefix(".")
    if suffix not in set(Language):
        raise InputError(f"the suffix is one of {', '.join(Language)}, not {suffix[:40]!r}")
    return files.parse(source, Language(suffix))


def text(case: Case) -> str:
    """The case as its file would be: the header, then the program."""
    return files.render(case)


def binary(case: Case) -> bytes:
    """The module of a SPIR-V case."""
    if not isinstance(case.program, Module):
        raise InputError(f"only SPIR-V has a binary form, and this is a {case.language.value} case")
    return encode(case.program)


def save(case: Case, path: File) -> None:
    """Write a case file. A `.spv` gets the module alone."""
    suffix = Path(path).suffix.lower()
    if suffix != case.language and (suffix, case.language) != (".spv", Language.SPIRV):
        raise InputError(f"{os.fspath(path)}: the name of this case must end in {case.language.value}")
    files.save(case, Path(path))


def generate(
    lang: str = "opencl-c",
    seed: int = 0,
    *,
    bodies: int = 1,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
) -> Case:
    """The random case of this seed, with its launch and expected values. `only` and `without` name features."""
    from spvfuzz.generate.languages import maker

    return maker(lang, bodies, None if only is None else _several(only), _several(without))(seed)


def run(
    case: Case | File,
    route: Routes = (),
    *,
    tools: Builds | None = None,
    flags: FixedFlags | None = None,
    target_env: str | None = None,
    timeout: float = Limits.seconds,
    memory: int = Limits.memory,
) -> Result:
    """Check a case along one route or several; with none, its own or every installed one that fits.

    `tools` gives the paths of your own builds, and `flags` fixes a tool's flags. The limits, in seconds and bytes, are
    for one run of a tool. Drivers stay loaded for the next call, until `close` or the end of the program.
    """
    with _setting(route, tools, flags, target_env, timeout, memory) as (judge, request):
        return check_case(judge, _as_case(case), request)


def check(
    case: Case | File,
    route: Routes = (),
    *,
    tools: Builds | None = None,
    flags: FixedFlags | None = None,
    target_env: str | None = None,
    timeout: float = Limits.seconds,
    memory: int = Limits.memory,
) -> Result:
    """As `run`, but a finding raises AssertionError with its evidence."""
    __tracebackhide__ = True
    result = run(case, route, tools=tools, flags=flags, target_env=target_env, timeout=timeout, memory=memory)
    if result.findings:
        raise AssertionError("\n\n".join(f"{finding!r}\n{finding.evidence}" for finding in result.findings))
    return result


def reduce(
    case: Case | File,
    route: Routes = (),
    *,
    test: Callable[[Case], object] | None = None,
    tools: Builds | None = None,
    flags: FixedFlags | None = None,
    target_env: str | None = None,
    timeout: float = Limits.seconds,
    memory: int = Limits.memory,
    recipe: str = "default",
    seconds: float | None = None,
    jobs: int = 1,
) -> Case:
    """Shrink a case, keeping its finding, or with `test`, keeping that true. A defined case stays defined.

    After `seconds` it gives the best so far. Raises InputError if there is nothing to keep.
    """
    from spvfuzz.reduce.engine import Run
    from spvfuzz.reduce.files import reduce_case
    from spvfuzz.reduce.predicate import reduce_while
    from spvfuzz.reduce.recipe import load_recipe

    deadline = None if seconds is None else time.monotonic() + seconds
    with _setting(route, tools, flags, target_env, timeout, memory) as (judge, request):
        effort, start = Run(load_recipe(recipe), jobs, deadline), _as_case(case)
        reduced = reduce_while(effort, judge, start, test) if test else reduce_case(effort, judge, start, request)
    if effort.interrupted:
        raise KeyboardInterrupt
    if isinstance(reduced, str):
        raise InputError(reduced)
    return reduced if isinstance(reduced, Case) else reduced.finding.saved


def close() -> None:
    """End every process that spvfuzz keeps, and remove its scratch files. Later calls start afresh."""
    with _turn:
        while _toolboxes:
            _toolboxes.popitem()[1].close()
        scratch.clean_up()


def _several(given: Collection[File] | File) -> list[str]:
    """One string is one item, not a list of letters."""
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _as_case(case: Case | File) -> Case:
    return case if isinstance(case, Case) else load(case)


def _toolbox(tools: Builds) -> Toolbox:
    """Tools are tried once, and a build again whenever it has changed."""
    builds = parse_overrides(f"{name}={os.fspath(path)}" for name, path in tools.items())
    key = tuple((name, path, path.stat().st_mtime_ns) for name, path in builds.items())
    _toolboxes[key] = _toolboxes.pop(key) if key in _toolboxes else Toolbox(builds)
    if len(_toolboxes) > _MOST_TOOLBOXES:
        _toolboxes.pop(next(iter(_toolboxes))).close()
    return _toolboxes[key]


@contextmanager
def _setting(
    route: Routes, tools: Builds | None, flags: FixedFlags | None, target_env: str | None, timeout: float, memory: int
) -> Iterator[tuple[Judge, Request]]:
    if not (timeout > 0 and memory > 0):
        raise InputError("timeout and memory must be above zero")
    with _turn, untraced():
        toolbox = _toolbox(tools or {})
        spelled = (
            f"{name}={words if isinstance(words, str) else shlex.join(words)}" for name, words in (flags or {}).items()
        )
        request = Request(routes=_several(route), flags=parse_flags(spelled, toolbox), target_env=target_env)
        yield Judge(toolbox, Limits(timeout, memory)), request
