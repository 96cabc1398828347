"""`spvfuzz generate`: writes cases, with their expected values."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spvfuzz.cli import completion, options


def command(
    lang: Annotated[
        str,
        typer.Option(
            help="opencl-c, spirv-kernel, spirv-vulkan or litmus; for front ends sycl or opencl-{c,cpp}-types.",
            autocompletion=completion.languages,
        ),
    ] = "opencl-c",
    count: Annotated[int, typer.Option("-n", min=0, help="How many files to write.")] = 1,
    seed: Annotated[int, typer.Option(help="The seed of the first file; each next file takes the next seed.")] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write them.")] = Path("generated"),
    bodies: Annotated[int, typer.Option(min=1, help="Independent test bodies in each file.")] = 1,
    only: Annotated[
        list[str] | None,
        typer.Option("--only", metavar="A,B", help="Use exactly these features.", autocompletion=completion.features),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Never use these features.", autocompletion=completion.features),
    ] = None,
    as_kernel: Annotated[
        str | None, typer.Option("--as", metavar="LANG", help="Write litmus tests as kernels in this language.")
    ] = None,
    list_features: Annotated[bool, typer.Option("--list-features", help="Name the features, and stop.")] = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Write random cases, each with its launch, inputs and expected outputs.

    Example: spvfuzz generate --lang spirv-kernel -n 100 --seed 1 --out cases
    """
    from spvfuzz.cases import files
    from spvfuzz.generate.features import FEATURES
    from spvfuzz.generate.languages import maker
    from spvfuzz.parallel import in_order

    if list_features:
        for name, feature in FEATURES.items():
            typer.echo(f"{name:26}{feature.summary}")
        return
    make = maker(lang, bodies, None if only is None else _names(only), _names(without or []), as_kernel)

    def write(number: int) -> Path:
        case = make(number)
        path = out / f"{lang.strip().lower()}-{number}{case.language}"
        files.save(case, path)
        return path

    for path in in_order(write, range(seed, seed + count), jobs):
        if as_json:
            print(json.dumps({"file": str(path)}), flush=True)
    typer.echo(f"wrote {count} file{'s' * (count != 1)} to {out}", err=True)


def _names(lists: list[str]) -> frozenset[str]:
    return frozenset(name for text in lists for name in text.lower().replace(",", " ").split())
