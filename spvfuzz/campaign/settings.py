"""Campaign files: which languages go down which routes, with which tools, and for how long."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from spvfuzz import tomlfiles, units
from spvfuzz.campaign.known import Known
from spvfuzz.campaign.orders import REDUCTION_SHARE
from spvfuzz.campaign.sources import LANGUAGES
from spvfuzz.cases.limits import read_bytes
from spvfuzz.errors import InputError
from spvfuzz.generate.cases import MOST_BODIES
from spvfuzz.generate.features import FEATURES
from spvfuzz.judge.finding import Kind
from spvfuzz.shipped import shipped

_MAX_BYTES = 1 << 20
_NAMES = {"language", "routes", "without", "adapt", "tool", "kind", "extends"}  # keys whose values have no letter case
_LISTS = {"routes", "without", "adapt", "corpus"}  # where one value stands for a list of one
_Count = Annotated[int, msgspec.Meta(ge=1)]
Adaptable = Literal["share", "bodies", "features"]


class StreamSettings(msgspec.Struct, frozen=True):
    language: str
    routes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]  # each case takes all of them
    share: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1  # of the CPU time
    bodies: Annotated[int, msgspec.Meta(ge=1, le=MOST_BODIES)] | None = None  # in one compile
    adapt: tuple[Adaptable, ...] = get_args(Adaptable)  # what the campaign may tune as it runs
    without: tuple[str, ...] = ()  # features
    weights: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e6)]] = {}  # factors on the chances of features
    if_installed: bool = False  # leave the stream out rather than install or miss a tool


class Settings(msgspec.Struct, frozen=True):
    description: str = ""
    extends: str | None = None  # a preset, which gives what the file leaves out
    streams: tuple[StreamSettings, ...] = ()  # with none, the campaign is of its `tools` or `builds`
    time: str | float | None = None
    cases: _Count | None = None
    seed: int | None = None
    jobs: _Count | None = None
    gpu_jobs: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 1
    timeout: str | float | None = None
    memory: str | float | None = None
    target_env: str | None = None
    corpus: tuple[str, ...] = ()
    mutants: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None  # their share of each stream's CPU time
    seeds: bool = True  # whether the shipped seed corpus is mutated too
    reduction: Annotated[float, msgspec.Meta(gt=0, le=1)] = REDUCTION_SHARE
    builds: dict[str, str] = {}  # as --tool
    flags: dict[str, str] = {}  # as --flags
    tools: dict[str, Any] = {}  # see tools/defined.py
    ignore: tuple[Known, ...] = ()
    file: str = ""  # where it was read from


def _presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("campaigns").glob("*.toml"))}


def _tidied(table: Any) -> Any:
    def name(value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    def tidy(key: str, value: Any) -> Any:
        value = [value] if key in _LISTS and isinstance(value, str) else value
        return value if key not in _NAMES else list(map(name, value)) if isinstance(value, list) else name(value)

    return {key: tidy(key, value) for key, value in table.items()} if isinstance(table, dict) else table


def _require(place: str, noun: str, words: Iterable[object], known: Collection[str]) -> None:
    for word in words:
        if isinstance(word, str) and word not in known:
            raise InputError(f"{place}: there is no {noun} {word[:40]!r}; {tomlfiles.nearest(word, known)}")


def _stream(table: Any, place: str) -> StreamSettings:
    if isinstance(table, dict) and isinstance(table.get("adapt"), list):
        _require(f"{place}: `adapt`", "choice", table["adapt"], get_args(Adaptable))
    stream = tomlfiles.convert(table, StreamSettings, place)
    _require(f"{place}: `language`", "language", [stream.language], LANGUAGES)
    _require(f"{place}: `without`", "feature", stream.without, FEATURES)
    _require(f"{place}: `weights`", "feature", stream.weights, FEATURES)
    return stream


def _known(table: Any, place: str) -> Known:
    known = tomlfiles.convert(table, Known, place)
    _require(f"{place}: `kind`", "kind", [known.kind], [kind.value for kind in Kind])
    if "@" in known.tool:
        raise InputError(f"{place}: `tool` is a bare name; the release goes in `version`")
    return known


def _settings(data: bytes) -> Settings:
    table = _tidied(tomlfiles.parse(data))
    if isinstance(preset := table.get("extends"), str):
        _require("`extends`", "preset", [preset], _presets())
        table = _tidied(tomlfiles.parse(_presets()[preset].read_bytes())) | table
    for key, read in (("streams", _stream), ("ignore", _known)):
        entries = table.get(key, [])
        entries = entries if isinstance(entries, list) else [entries]
        table[key] = [read(_tidied(entry), f"[[{key}]] {at}") for at, entry in enumerate(entries, 1)]
    settings = tomlfiles.convert(table, Settings)
    if not (settings.streams or settings.tools or settings.builds):
        raise InputError("it has neither `extends`, [[streams]], [builds] nor [tools.NAME]")
    for key, parse in (("time", units.seconds), ("timeout", units.seconds), ("memory", units.size)):
        if (value := getattr(settings, key)) is not None:
            parse(str(value), f"`{key}`")
    return settings


def load_settings(name: str) -> Settings:
    """A preset by its name, or any campaign file by its path."""
    presets = _presets()
    path = presets.get(name.lower(), Path(name))
    if not path.exists():
        raise InputError(f"{name[:200]} is neither a file nor a preset; {tomlfiles.nearest(name, presets)}")
    data = read_bytes(path, _MAX_BYTES)
    try:
        return msgspec.structs.replace(_settings(data), file=str(path.absolute()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
