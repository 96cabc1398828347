"""Campaign files: which languages go down which routes, and for how long."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec

from spvfuzz.campaign.orders import REDUCTION_SHARE
from spvfuzz.campaign.sources import LANGUAGES
from spvfuzz.cases.limits import read_bytes
from spvfuzz.errors import InputError
from spvfuzz.generate.cases import MOST_BODIES
from spvfuzz.generate.features import check_names
from spvfuzz.shipped import shipped

_MAX_BYTES = 1 << 20
Adaptable = Literal["share", "bodies", "features"]


class StreamSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    language: str
    routes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]  # each case takes all of them
    share: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1  # of the CPU time
    bodies: Annotated[int, msgspec.Meta(ge=1, le=MOST_BODIES)] | None = None  # in one compile
    adapt: tuple[Adaptable, ...] = get_args(Adaptable)  # what the campaign may tune as it runs
    without: tuple[str, ...] = ()  # features
    if_installed: bool = False  # leave the stream out rather than install or miss a tool


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    streams: tuple[StreamSettings, ...] = ()  # with none, the campaign is of its `tools`
    tools: dict[str, Any] = {}  # see tools/defined.py
    file: str = ""  # where it was read from
    description: str = ""
    time: str | None = None
    timeout: str | None = None
    memory: str | None = None
    mutants: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None  # their share of each stream's CPU time
    reduction: Annotated[float, msgspec.Meta(gt=0, le=1)] = REDUCTION_SHARE
    seeds: bool = True  # whether the shipped seed corpus is mutated too


def _nearest(word: str, known: list[str]) -> str:
    near = difflib.get_close_matches(word.lower(), known, 1)
    return f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"


def load_settings(name: str) -> Settings:
    """A preset by its name, or any campaign file by its path."""
    presets = {path.stem: path for path in sorted(shipped("campaigns").glob("*.toml"))}
    path = presets.get(name.lower(), Path(name))
    if not path.exists():
        raise InputError(f"{name[:200]} is neither a file nor a preset; {_nearest(name, list(presets))}")
    data = read_bytes(path, _MAX_BYTES)
    try:
        settings = msgspec.convert(tomllib.loads(data.decode("utf-8-sig")), Settings)
        if not settings.streams and not settings.tools:
            raise InputError("it has neither [[streams]] nor [tools.NAME]")
        for stream in settings.streams:
            check_names(stream.without)
            if stream.language.lower() not in LANGUAGES:
                raise InputError(f"no language {stream.language[:40]!r}; {_nearest(stream.language, LANGUAGES)}")
    except (ValueError, RecursionError, InputError) as error:
        unknown = re.search(r"unknown field `(.*?)`", str(error))
        keys = StreamSettings.__struct_fields__ if "$.streams" in str(error) else Settings.__struct_fields__
        raise InputError(f"{path}: {error}" + (f"; {_nearest(unknown[1], list(keys))}" if unknown else "")) from None
    return msgspec.structs.replace(settings, file=str(path))
