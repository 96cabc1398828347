"""Known faults: findings that a campaign file asks to set aside, each with a link to where it is tracked."""

from collections.abc import Sequence
from typing import Annotated

import msgspec

from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.store import Store, Stored
from spvfuzz.toolchain.catalog import has_prefix


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


class Known(msgspec.Struct, frozen=True):
    """Not by id: that of a wrong result goes to whichever fault came first."""

    tool: str
    signature: Annotated[str, msgspec.Meta(pattern=r"\S")]  # a part of it
    link: Annotated[str, msgspec.Meta(pattern=r"(?i)^https?://\S+\Z")]
    kind: str | None = None
    version: str = ""  # the start of it

    def matches(self, filed: Filed) -> bool:
        return (
            (self.tool, self.kind or filed.kind) == (filed.tool, filed.kind)
            and has_prefix(filed.version, self.version)
            and _plain(self.signature) in _plain(filed.signature)
        )


def mark(store: Store, findings: Sequence[Stored], faults: Sequence[Known]) -> None:
    for finding in findings:
        cases = finding.filed, *(variant.filed for variant in finding.variants)
        link = next((fault.link for fault in faults if any(map(fault.matches, cases))), None)
        if link != finding.known:
            store.query("DELETE FROM ignored WHERE finding = ?", finding.filed.id)
            if link:
                store.query("INSERT INTO ignored VALUES (?, ?)", finding.filed.id, link)
