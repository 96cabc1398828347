"""`spvfuzz run`: checks case files."""

import json
import sys
from typing import Annotated

import typer

from spvfuzz.cli import options


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Cases: .cl, .clcpp, .ll, .spvasm or .spv.")],
    route: options.Routes = None,
    tool: options.Tools = None,
    flags: options.Flags = None,
    target_env: options.TargetEnv = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    kernel: options.Kernel = None,
    global_size: options.Global = None,
    local_size: options.Local = None,
    arg: options.Args = None,
    spec: options.Specs = None,
    include: options.Includes = None,
    define: options.Defines = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Check cases against the reference, and say who is at fault.

    Exits 0 if nothing is wrong, 1 for a finding, 2 for unreadable input, and 3 if there is no verdict.

    Example: spvfuzz run kernel.cl --route clang,llvm-spirv@19 --flags clang=-O2
    """
    from spvfuzz.judge.check import Judge
    from spvfuzz.judge.files import Request, check_files
    from spvfuzz.judge.routes import parse_flags
    from spvfuzz.report import verdicts
    from spvfuzz.tools.toolbox import Toolbox, parse_overrides

    codes = set()
    with Toolbox(parse_overrides(tool or [])) as toolbox:
        launch = options.launch(kernel, global_size, local_size, arg, spec, include, define)
        request = Request(launch, route or [], parse_flags(flags or [], toolbox), target_env)
        for file, result in check_files(Judge(toolbox, options.limits(timeout, memory)), files, request, jobs):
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
