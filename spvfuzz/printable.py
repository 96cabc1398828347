"""Makes a tool's words safe to show: they may hold anything, and must not steer a terminal or reorder a page."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Tabs and line ends stay."""
    return _CONTROLS.sub("?", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))
