"""Reduces a file under a user's script, which is called as C-Reduce and spirv-reduce call theirs."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from spvfuzz.cases import files, piglit
from spvfuzz.cases.case import Case, Language
from spvfuzz.cases.limits import MAX_FILE_BYTES, read_bytes
from spvfuzz.errors import InputError, SpvfuzzError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import size
from spvfuzz.reduce import weights
from spvfuzz.reduce.engine import Run, Summary, language_of
from spvfuzz.reduce.findings import step_limit
from spvfuzz.spirv import binary, text
from spvfuzz.spirv.module import Module
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Limits, Status

_FIRST_RUN_SECONDS = 300
_SLACK, _LEAST_SECONDS = 10, 5  # without a stated limit, a candidate may take ten times as long as the input did
_LANGUAGES = {
    ".ll": Language.LLVM,
    **dict.fromkeys((".cl", ".c", ".h", ".i"), Language.OPENCL_C),
    **dict.fromkeys((".clcpp", ".cc", ".cpp", ".cxx", ".hpp", ".ii"), Language.OPENCL_CPP),
}
_PLAIN = Language.MLIR  # stands for any other text, having no passes of its own


def _as_text(path: Path, data: bytes, folders: list[str]) -> Case:
    """Byte for byte, header and all: a script may read anything in it."""
    language = _LANGUAGES.get(path.suffix.lower(), _PLAIN)
    includes = tuple(f"-I{folder}" for folder in folders)
    return Case(language, data.decode(errors="surrogateescape"), build_options=includes)


def _contents(case: Case, name: str) -> bytes:
    program = case.program
    if not isinstance(program, Module):
        return program.encode(errors="surrogateescape")
    if name.lower().endswith(".spv"):
        return binary.encode(program)
    return (files.render(case) if case.launches else text.render(program)).encode(errors="replace")


def _size(case: Case) -> int:
    return size(case if isinstance(case.program, Module) else replace(case, program=piglit.split(case.program)[1]))


def _readings(path: Path, options: files.Options) -> list[Case]:
    """The ways to take a file, the most telling first."""
    data = read_bytes(path, MAX_FILE_BYTES)
    if not data:
        raise InputError(f"{path}: the file is empty")
    plain = _as_text(path, data, [str(path.parent.absolute()), *map(str, options.includes)])
    if path.suffix.lower() == ".spv":
        return [files.load(path, options)]
    try:
        return [files.load(path, options), plain] if path.suffix.lower() == ".spvasm" else [plain]
    except SpvfuzzError:
        return [plain]


def _definedness(judge: Judge, path: Path, options: files.Options) -> Callable[[Case], bool]:
    """Whether the reference finds a candidate defined. Text keeps the launch that the input had."""
    oracle = judge.consult(files.load(path, options))
    if oracle.status != "ok":
        raise InputError(
            f"{path}: --defined needs a case that is defined, and this one is {oracle.status}: {oracle.reason}"
        )
    steps = step_limit(oracle.outcomes)

    def is_defined(case: Case) -> bool:
        try:
            whole = case if isinstance(case.program, Module) else replace(oracle.case, program=case.program)
            return judge.consult(whole, steps).status == "ok"
        except SpvfuzzError:
            return False

    return is_defined


def reduce_file(
    run: Run,
    path: Path,
    script: Path,
    out: Path,
    *,
    seconds: float | None = None,
    memory: int = Limits.memory,
    options: files.Options | None = None,
    judge: Judge | None = None,
) -> Summary | str:
    """Writes `out`, or says in one line why there is nothing to reduce.

    With a judge, only the candidates that the reference finds defined reach the script.
    """
    options = options or files.Options()
    is_defined = _definedness(judge, path, options) if judge else lambda _: True
    limits = Limits(seconds or _FIRST_RUN_SECONDS, memory)

    def passes(case: Case) -> bool:
        try:
            data = _contents(case, path.name)
        except InputError:  # an edit of an invalid module may leave it without a binary form
            return False
        with scratch.folder() as folder:
            (folder / path.name).write_bytes(data)
            return process.run([str(script.absolute()), str(folder / path.name)], folder, limits).status is Status.OK

    run.effort.batch = run.recipe.script_batch or run.recipe.batch
    for case in _readings(path, options):
        started = time.monotonic()
        run.effort.calls, run.effort.rate = run.effort.calls + 1, 1
        if passes(case) and not seconds:
            limits = replace(limits, seconds=max(_LEAST_SECONDS, _SLACK * (time.monotonic() - started)))
        best, passed = run.shrink(
            case, language_of(case), lambda case: is_defined(case) and passes(case), weights.weigh
        )
        if passed or not run.complete:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_bytes(_contents(best, out.name))
            return run.summary(_size(case), _size(best))
    return f"nothing to reduce: {script} does not exit 0 on it, when run in a folder that holds nothing else"
