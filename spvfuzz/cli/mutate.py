"""`spvfuzz mutate`: writes mutants of a case."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import options
from spvfuzz.errors import InputError

if TYPE_CHECKING:
    from spvfuzz.cases.case import Case
    from spvfuzz.judge.mutants import Breeder

_MODES = ("preserve", "change", "invalidate", "strengthen", "weaken")
_MOST_MISSES = 10  # seeds in a row without a new mutant, after which the case is taken to have no more


def _list_mutators(asked: bool) -> None:
    if asked:
        from spvfuzz.mutate.catalog import MUTATORS

        for name, mutator in MUTATORS.items():
            typer.echo(f"{name:17}{mutator.mode:10}{str(mutator.spirv.__doc__).splitlines()[0]}")
        raise typer.Exit


def _invalidated(case: "Case", seed: int) -> "Case | None":
    from spvfuzz.mutate.invalidate import invalidated

    try:
        return invalidated(case, seed)
    except InputError as error:
        raise InputError(f"{case.file}: {error}") from None


def _for_litmus(case: "Case", mode: str, is_narrowed: bool) -> "Callable[[int], Case | None]":
    from spvfuzz.mutate.litmus import mutant

    if case.language != ".litmus":
        raise InputError(f"--mode {mode} is for a .litmus file")
    if mode == "invalidate" or is_narrowed:
        raise InputError("--mode invalidate, --only and --with are not for a litmus test")
    return partial(mutant, case, mode=mode)


def _maker(
    breeder: "Breeder", case: "Case", mode: str, only: list[str], donors: list[str]
) -> "Callable[[int], Case | None]":
    from spvfuzz.cases import files
    from spvfuzz.judge.mutants import UnfitError, dialect_of
    from spvfuzz.mutate.catalog import names

    if case.language == ".litmus" or mode in ("strengthen", "weaken"):
        return _for_litmus(case, mode, bool(only or donors))
    if mode == "invalidate":
        if only or donors:
            raise InputError("--only and --with are for --mode preserve and --mode change")
        return partial(_invalidated, case)
    parent, keeps = breeder.adopt(case), mode == "preserve"
    known = names(parent.case.language, "preserve" if keeps else "change")
    if unknown := [name for name in only if name not in known]:
        raise InputError(f"--mode {mode} has no mutator {unknown[0][:40]!r} for this file; it has {', '.join(known)}")
    for donor in donors:
        try:
            if dialect_of(breeder.adopt(files.load(donor)).case) is not dialect_of(parent.case):
                raise InputError(f"--with {donor}: it is not in the language of {case.file}")
        except UnfitError as error:
            raise InputError(f"--with {donor}: {error}") from None

    def make(seed: int) -> "Case | None":
        mutant = breeder.breed(parent, "preserve" if keeps else "change", seed, only, donors)
        return mutant.case if mutant else None

    return make


def _replayed(breeder: "Breeder", case: "Case", mutant: Path, dropped: list[int]) -> "Case | None":
    from spvfuzz.cases import files
    from spvfuzz.mutate.catalog import recorded

    origin = files.load(mutant).origin
    try:
        mutations = recorded(origin)
    except InputError as error:
        raise InputError(f"{mutant}: {error}") from None
    if any(number > len(mutations) for number in dropped):
        raise InputError(f"--drop takes a number from 1 to {len(mutations)}, as many mutations as {mutant} records")
    kept = [mutation for number, mutation in enumerate(mutations, 1) if number not in dropped]
    again = breeder.replay(breeder.adopt(case), kept)
    return again.case if again else None


def _write(make: "Callable[[int], Case | None]", seed: int, count: int, stem: Path) -> list[str]:
    """Mutants that differ from one another, each named after its seed."""
    from spvfuzz.cases import files

    seen, misses = dict[object, str](), 0
    while len(seen) < count and misses < _MOST_MISSES + count:
        mutant = make(seed)
        misses += 1
        if mutant and (key := (mutant.program, mutant.target_env)) not in seen:
            seen[key] = f"{stem}-{seed}{mutant.language.value}"
            files.save(mutant, seen[key])
            misses = 0
        seed += 1
    return list(seen.values())


@options.spread
def command(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A case: .cl, .spvasm, .spv, or .ll by way of llvm-spirv.")
    ],
    mode: Annotated[
        str,
        typer.Option(
            metavar="|".join(_MODES),
            help="Keep the answer, change it, or break a rule; the last two are for .litmus.",
            autocompletion=lambda: _MODES,
        ),
    ] = "preserve",
    count: Annotated[int, typer.Option("-n", min=0, help="How many files to write.")] = 1,
    seed: Annotated[int, typer.Option(help="The seed of the first mutant; each next one takes the next seed.")] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write them.")] = Path("mutants"),
    only: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Use only these mutators.")] = None,
    donors: Annotated[list[str] | None, typer.Option("--with", metavar="FILE", help="Splice from this case.")] = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="MUTANT", help="Apply the mutations that this records.")
    ] = None,
    drop: Annotated[list[int] | None, typer.Option(min=1, metavar="N", help="But for the Nth of them.")] = None,
    list_mutators: Annotated[
        bool, typer.Option("--list-mutators", callback=_list_mutators, is_eager=True, help="Name them, and stop.")
    ] = False,
    target_env: options.TargetEnv = None,
    *,
    launch: options.Launch,
    as_json: options.Json = False,
) -> None:
    """Write mutants of a case, each with its expected values and a record of its mutations.

    Exits 3 if the reference has no answer for the case, or no mutant of it could be made.

    Example: spvfuzz mutate kernel.cl --mode preserve -n 20 --seed 1 --out mutants
    """
    from spvfuzz.cases import files
    from spvfuzz.judge.check import Judge
    from spvfuzz.judge.mutants import Breeder, UnfitError
    from spvfuzz.tools.toolbox import Toolbox

    if (mode := mode.strip().lower()) not in _MODES:
        raise InputError(f"--mode takes {', '.join(_MODES)}, not {mode[:40]!r}")
    if drop and not replay:
        raise InputError("--drop needs --replay, to say whose mutations are meant")
    case = files.load(file, launch.options())
    case = replace(case, target_env=(target_env or "").lower() or case.target_env)
    names = [name for text in only or () for name in text.lower().replace(",", " ").split()]
    with Toolbox() as toolbox:
        breeder = Breeder(Judge(toolbox))
        try:
            if replay:
                again, count = _replayed(breeder, case, replay, drop or []), 1
                paths = []
                if again:
                    paths.append(str(out / f"{replay.stem}-replayed{again.language.value}"))
                    files.save(again, paths[0])
            else:
                make = _maker(breeder, case, mode, names, donors or [])
                paths = _write(make, seed, count, out / f"{Path(file).stem}-{mode}")
        except UnfitError as error:
            typer.echo(f"spvfuzz: {file} cannot be mutated: {error}", err=True)
            raise typer.Exit(2 if error.kind == "unreadable" else 3) from None
    for path in paths if as_json else ():
        print(json.dumps({"file": path}))
    written = len(paths)
    short = "; the reference dropped the rest, or there is no place for more" * (written < count)
    typer.echo(f"wrote {written} file{'s' * (written != 1)} to {out}{short}", err=True)
    raise typer.Exit(3 if count and not written else 0)
