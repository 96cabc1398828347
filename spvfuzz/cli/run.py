"""`spvfuzz run`: checks case files."""

import json
import sys
from typing import Annotated

import typer

from spvfuzz.cli import options


@options.spread
def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Cases: .cl, .clcpp, .ll, .spvasm or .spv.")],
    *,
    tooling: options.Tooling,
    launch: options.Launch,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Check cases against the reference, and say who is at fault.

    Exits 0 if nothing is wrong, 1 for a finding, 2 for unreadable input, and 3 if there is no verdict.

    Example: spvfuzz run kernel.cl --route clang,llvm-spirv@19 --flags clang=-O2
    """
    from spvfuzz.judge.files import check_files
    from spvfuzz.report import verdicts

    codes = set()
    with tooling.judge() as judge:
        for file, result in check_files(judge, files, tooling.request(judge, launch), jobs):
            if isinstance(result, str):
                print(f"spvfuzz: {result}", file=sys.stderr)
                codes.add(2)
                continue
            if as_json:
                print(json.dumps(verdicts.record(file, result)), flush=True)
            else:
                verdicts.print_result(file, result)
            codes.add({"agree": 0, "disagree": 1}.get(result.verdict, 3))
    raise typer.Exit(next(code for code in (2, 1, 3, 0) if code in codes))
