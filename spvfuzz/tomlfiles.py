"""Reads TOML that people write. Keys may be in any letter case, and a mistake is named with the nearest spelling."""

import difflib
import tomllib
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from spvfuzz.errors import InputError

Record = TypeVar("Record", bound=msgspec.Struct)

_VERBATIM = "environment"  # the names of variables do depend on their case


def nearest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    near = difflib.get_close_matches(word.lower()[:100], names, 1)
    return f"did you mean {near[0]}?" if near else f"there are {', '.join(names)}"


def _folded(value: Any) -> Any:
    if isinstance(value, list):
        return [_folded(item) for item in value]
    if not isinstance(value, dict):
        return value
    table: dict[str, Any] = {}
    for spelt, item in value.items():
        key = spelt.strip().lower()
        if key in table:  # tables that are spelt in two ways have lost their order, which may matter
            raise InputError(f"`{key[:60]}` is spelt in two ways")
        table[key] = item if key == _VERBATIM else _folded(item)
    return table


def parse(data: bytes) -> dict[str, Any]:
    try:
        return dict(_folded(tomllib.loads(data.decode("utf-8-sig"))))
    except UnicodeError:
        raise InputError("it is not in UTF-8, as TOML has to be") from None
    except (ValueError, RecursionError) as error:
        raise InputError(str(error)) from None


def convert(table: object, kind: type[Record], place: str = "") -> Record:
    """`place` names the table in messages."""
    place = place and f"{place}: "
    for key in table if isinstance(table, dict) else ():
        if key not in kind.__struct_fields__:
            raise InputError(f"{place}there is no key `{key[:60]}`; {nearest(key, kind.__struct_fields__)}")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        said, _, key = str(error).partition(" - at `$.")
        raise InputError(f"{place}{f'`{key}: ' if key else ''}{said[:200]}") from None
