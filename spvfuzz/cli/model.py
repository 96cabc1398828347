"""`spvfuzz model`: asks the memory model about files."""

import json
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from spvfuzz.cases.case import Case
    from spvfuzz.tools.toolbox import Toolbox


@options.spread
def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="A .litmus, .spvasm, .spv, .cl or .ll file.")],
    cat: Annotated[Path | None, typer.Option(metavar="FILE", help="A model of your own, in the cat language.")] = None,
    bound: Annotated[
        int | None, typer.Option(min=1, help="Iterations of each loop.", show_default="as many as it takes, up to 64")
    ] = None,
    svg: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Draw the witness here; for several files, in this folder.")
    ] = None,
    timeout: Annotated[str, typer.Option(metavar="TIME", help="CPU time for one file.")] = "20s",
    memory: Annotated[str, typer.Option(metavar="SIZE", help="Resident limit.")] = "4G",
    *,
    launch: options.Launch,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """List the outcomes that the memory model allows, and say whether the condition holds and whether there is a race.

    Exits 0 if it answers, 2 for unreadable input, and 3 if a limit or an unsupported feature leaves no answer.

    Example: spvfuzz model MP.litmus --svg MP.svg
    """
    from spvfuzz.model import cat as models
    from spvfuzz.model.check import check
    from spvfuzz.model.files import load
    from spvfuzz.model.witness import Witness
    from spvfuzz.parallel import in_order
    from spvfuzz.report import executions

    limits, own = options.limits(timeout, memory), models.load(cat) if cat else None

    def ask(file: str) -> tuple[int, str]:
        try:
            program = load(file, launch.options(), _to_llvm)
        except InputError as error:
            return 2, f"spvfuzz: {error}"
        except UnsupportedError as error:
            reason = f"not supported: {error}"
            return 3, json.dumps(executions.unanswered(file, reason)) if as_json else f"{file}: inconclusive: {reason}"
        answer = check(program, own or models.shipped(program.is_vulkan), bound, limits.seconds, limits.memory)
        if svg and (execution := executions.telling(answer)):
            target = svg / f"{Path(file).stem}.svg" if len(files) > 1 or svg.is_dir() else svg
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(Witness(answer, execution).svg(), encoding="utf-8")
        text = json.dumps(executions.record(file, answer)) if as_json else "\n".join(executions.lines(file, answer))
        return 3 if None in (answer.holds, answer.racy) else 0, text

    codes = set()
    for code, text in in_order(ask, files, jobs):
        print(text, file=sys.stderr if code == 2 else sys.stdout, flush=True)
        codes.add(code)
    raise typer.Exit(next(code for code in (2, 3, 0) if code in codes))


@cache
def _toolbox() -> "Toolbox":
    from spvfuzz.tools.toolbox import Toolbox

    return Toolbox()


def _to_llvm(case: "Case") -> str:
    from spvfuzz.judge.signatures import first_error

    versioned = case.language == ".clcpp" or any(option.startswith("-cl-std=") for option in case.build_options)
    reading = _toolbox().lower_source(
        case if versioned else replace(case, build_options=("-cl-std=CL3.0", *case.build_options))
    )
    if not reading.text:
        raise InputError(f"clang: {first_error(reading.reply.log) or reading.reply.ending}")
    return reading.text
