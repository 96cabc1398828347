"""The command-line options that stand in for a header, or overrule it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spvfuzz.cases import arguments, piglit, sizes
from spvfuzz.cases.case import Arg, Case, Given, Launch
from spvfuzz.cases.limits import MAX_DATA_BYTES, read_bytes
from spvfuzz.errors import InputError, UnsupportedError


@dataclass(frozen=True)
class Options:
    """Each as the user typed it."""

    kernel: str | None = None
    global_size: str | None = None  # "64" or "64,2"
    local_size: str | None = None
    args: Sequence[str] = ()  # "N=VALUE", "N=@FILE"
    spec: Sequence[str] = ()  # "ID=VALUE"
    includes: Sequence[str | Path] = ()
    defines: Sequence[str] = ()


def given(options: Options) -> Given:
    whole, group = (sizes.parse(text) if text else None for text in (options.global_size, options.local_size))
    sizes.check(whole, group)
    args = dict(map(_argument, options.args))
    return Given(options.kernel, whole, group, args, dict(map(piglit.specialization, options.spec)))


def _argument(text: str) -> tuple[int, Arg | str | bytes]:
    try:
        first, value = piglit.assignment(text, "N=VALUE or N=@FILE")
        index = piglit.index(first)
        if value.startswith("@"):
            return index, read_bytes(Path(value[1:]).expanduser(), MAX_DATA_BYTES)
        return index, arguments.parse_input(value, Path(), index) if arguments.is_typed(value) else value
    except (InputError, UnsupportedError, RuntimeError) as error:  # the last: `~` names no user
        raise InputError(f"--arg {text[:40]}: {error}") from None


def compiler_options(words: Sequence[str], folder: Path) -> Iterator[str]:
    """Each `-D` and `-I` as one word, and folders absolute, since tools run somewhere else."""
    remaining = iter(words)
    for word in remaining:
        option = word + next(remaining, "") if word in ("-D", "-U", "-I") else word
        yield f"-I{(folder / option[2:]).absolute()}" if option.startswith("-I") else option


def overrule(case: Case, wish: Given) -> Case:
    """The case with the launch that the command line asks for."""
    if wish == Given():
        return case
    chosen = [launch for launch in case.launches if not wish.kernel or launch.kernel in (wish.kernel, "")]
    stated = case.given
    merged = Given(
        wish.kernel or stated.kernel,
        wish.global_size or stated.global_size,
        wish.local_size or stated.local_size,
        wish.args,
        {**stated.spec, **wish.spec},
    )
    return replace(case, launches=tuple(_overrule(launch, wish) for launch in chosen), given=merged)


def _overrule(launch: Launch, wish: Given) -> Launch:
    launch = replace(launch, kernel=wish.kernel or launch.kernel)
    whole = wish.global_size or launch.global_size
    dimensions = max(len(whole), len(wish.local_size or ()))
    whole = sizes.fit(whole, dimensions)
    group = wish.local_size or launch.local_size
    group = group and sizes.fit(group, dimensions)
    if group and not wish.local_size and not sizes.divides(group, whole):
        group = None
    changed = replace(
        launch,
        global_size=whole,
        local_size=group,
        offset=launch.offset and sizes.fit(launch.offset, dimensions, 0),
        spec={**launch.spec, **wish.spec},
    )
    # The header's expected values belong to the header's launch.
    return launch if changed == launch and not wish.args else replace(changed, expected={})
