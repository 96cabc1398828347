"""Source positions from debug metadata."""

import re

from spvfuzz.llvm.syntax import Source, plain_name
from spvfuzz.spirv.builder import Builder
from spvfuzz.spirv.module import NO_ID, Id

_FIELD = re.compile(r'(\w+): ("[^"]*"|[!\w]+)')


class Lines(dict[str, tuple[Id, int, int] | None]):
    """The operands of an OpLine for each DILocation, by its name."""

    def __init__(self, source: Source, builder: Builder) -> None:
        self._source = source
        self._builder = builder
        self._files: dict[str, Id] = {}

    def _fields(self, node: str) -> dict[str, str]:
        return dict(_FIELD.findall(self._source.definitions.get(node, "")))

    def __missing__(self, node: str) -> tuple[Id, int, int] | None:
        location = self._fields(node)
        line, scope = int(location.get("line", 0)), location.get("scope", "")
        if scope not in self._files:
            name = self._fields(self._fields(scope).get("file", "")).get("filename", '""')
            self._files[scope] = self._builder.shared("OpString", NO_ID, plain_name(name))
        found = self[node] = (self._files[scope], line, int(location.get("column", 0))) if line else None
        return found
