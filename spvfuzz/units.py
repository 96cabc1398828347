"""Times and sizes as people write them."""

import re

from spvfuzz.errors import InputError

_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*"


def seconds(text: str, option: str) -> float:
    """From `90`, `90s`, `2m` or `1h30m`."""
    text = text.strip().lower()
    parts = re.findall(_PART, text) if re.fullmatch(f"(?>{_PART})+", text) else []
    total = sum(float(number) * _SECONDS.get(unit, float("nan")) for number, unit in parts)
    if not total > 0:
        raise InputError(f"{option} takes a time above zero, such as 30s, 2m or 8h, not {text[:40]!r}")
    return total


def size(text: str, option: str) -> int:
    """From `512M`, `4G` or `4GiB`. A bare number is in MiB, unless it is too large for that to be meant."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d*)?)\s*(?:([kmgt])i?)?(b?)", text.strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{option} takes a size such as 512M or 4G, not {text[:40]!r}")
    number = float(match[1])
    return int(number * 1024 ** (" kmgt".index(match[2]) if match[2] else 0 if match[3] or number >= 1 << 20 else 2))
