"""The `spvfuzz` command. Each command's file imports the heavy parts only when it runs."""

import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from spvfuzz.errors import SpvfuzzError

# Each is a file of this folder, with a function `command`, or an `app` of subcommands.
COMMANDS = (
    "fuzz", "findings", "show", "report", "run", "reduce", "bisect", "export", "replay",
    "generate", "mutate", "model", "doctor", "toolchain",
)  # fmt: skip


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"spvfuzz {version('spvfuzz')}")
        raise typer.Exit


def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    logging.basicConfig(format="spvfuzz: %(message)s")


def _app(first_word: list[str]) -> typer.Typer:
    """With only the command that is asked for, if one is: the others, and the options for completion, cost time."""
    asked = [name for name in COMMANDS if name in first_word]
    app = typer.Typer(
        help="Differential fuzzer and reducer for SPIR-V and OpenCL toolchains.\n\nExample: spvfuzz fuzz --time 2m",
        callback=_common,
        add_completion=not asked,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name in asked or COMMANDS:
        module = import_module(f"spvfuzz.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's thread pool is never used, and makes forking unsafe
    gc.set_threshold(300_000, 10, 10)  # modules are many small tuples, and frequent passes over them find nothing
    if isinstance(sys.stdout, io.TextIOWrapper):  # a case's text may hold what the locale cannot spell
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _app(sys.argv[1:2])(prog_name="spvfuzz")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (SpvfuzzError, OSError) as error:
        print(f"spvfuzz: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python looks through all that was loaded once more, which takes a third as long as loading it
