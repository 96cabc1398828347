"""The `spvfuzz` command. Each command's file imports the heavy parts only when it runs."""

import gc
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from spvfuzz.cli import bisect, doctor, export, findings, fuzz, generate, model, mutate, reduce, replay, run, show, toolchain
from spvfuzz.errors import SpvfuzzError

app = typer.Typer(
    help="Differential fuzzer and reducer for SPIR-V and OpenCL toolchains.\n\nExample: spvfuzz fuzz --time 2m",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (fuzz, findings, show, run, reduce, bisect, export, replay, generate, mutate, model, doctor):
    app.command(module.__name__.rpartition(".")[2])(module.command)
app.add_typer(toolchain.app, name="toolchain")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"spvfuzz {version('spvfuzz')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    logging.basicConfig(format="spvfuzz: %(message)s")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's thread pool is never used, and makes forking unsafe
    gc.set_threshold(300_000, 10, 10)  # modules are many small tuples, and frequent passes over them find nothing
    try:
        app(prog_name="spvfuzz")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (SpvfuzzError, OSError) as error:
        print(f"spvfuzz: {error}", file=sys.stderr)
        sys.exit(2)
