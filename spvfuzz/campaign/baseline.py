"""Tells the findings that earlier campaigns had from the new ones.

A folder keeps a copy of its baseline, and passes it on when it serves as one: a rare fault that last night missed is
not new tonight.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.store import Store, Stored, reading

if TYPE_CHECKING:  # the judge takes longer to import than listing findings does
    from spvfuzz.judge.finding import Finding

_EARLIER, _ANSWERS = "baseline", "baseline answers"


@dataclass(frozen=True)
class _Entry:
    filed: Filed
    merged: tuple[str, ...]

    @cached_property
    def finding(self) -> "Finding":
        from spvfuzz.campaign.merging import as_finding

        return as_finding(self.filed)

    @cached_property
    def is_vague(self) -> bool:
        """Unreduced, with a signature that many faults share."""
        return self.finding.provisional and self.filed.reduced_from is None

    def absorbed(self, other: Self) -> bool:
        """Whether a ledger has folded the other's signature into this finding.

        An id that began as a provisional signature goes to whichever fault came first, so it proves nothing.
        """
        found = other.finding
        return found.operations is None and not found.provisional and found.id in (self.filed.id, *self.merged)

    def repeats(self, earlier: Self) -> bool:
        from spvfuzz.campaign.clues import explanation
        from spvfuzz.judge.duplicates import same_fault

        if earlier.is_vague and not self.is_vague:
            return False
        if self.is_vague and not earlier.is_vague:  # as the ledger counts a failure that it has not reduced
            trigger, alike = earlier.filed.operations, replace(earlier.finding, operations=None).id == self.finding.id
            return bool(trigger and alike and explanation([(earlier.filed.id, trigger)], self.filed.involved))
        same = same_fault(self.finding, earlier.finding) and not self.filed.ends_unlike(earlier.filed)
        return same or self.filed.ends_like(earlier.filed) or self.absorbed(earlier) or earlier.absorbed(self)


def _entry(stored: Stored) -> _Entry:
    return _Entry(replace(stored.filed, evidence="", commands=()), stored.merged)


def _entries(store: Store) -> Iterator[_Entry]:
    """Those of its own baseline, then its findings, and their variants under the same ids."""
    yield from _kept(store)
    for stored in store.findings():
        yield _entry(stored)
        for variant in stored.variants:
            yield _entry(replace(stored, filed=replace(variant.filed, id=stored.filed.id)))


def _kept(store: Store) -> list[_Entry]:
    return msgspec.convert(store.get(_EARLIER, []), list[_Entry])


class Baseline:
    def __init__(self, entries: Callable[[], Sequence[_Entry]], answers: dict[str, str | None]) -> None:
        self._entries, self._answers = entries, answers

    @classmethod
    def of(cls, folders: Sequence[Path]) -> Self:
        """Raises InputError for what is no campaign's folder."""
        entries: dict[bytes, _Entry] = {}
        for folder in folders:
            with reading(folder) as store:
                for entry in _entries(store):
                    filed, unreduced = entry.filed, entry.filed.reduced_from is None
                    key = filed.kind, filed.tool, filed.signature, filed.constructs, filed.cause, unreduced
                    twin = entries.get(msgspec.json.encode(key), entry)
                    merged = tuple(dict.fromkeys(twin.merged + entry.merged))
                    entries[msgspec.json.encode(key)] = replace(twin, merged=merged)
        return cls(lambda: list(entries.values()), {})

    @classmethod
    def kept_in(cls, store: Store) -> Self | None:
        """To be used while the store is open."""
        answers = store.get(_ANSWERS, None)
        return None if answers is None else cls(lambda: _kept(store), answers)

    def keep_in(self, store: Store) -> None:
        """With its answers for the findings so far, so that listing them needs no comparing."""
        self._answers = {_question(stored): self.earlier(stored) for stored in store.findings()}
        store.put(_EARLIER, self._entries())
        store.put(_ANSWERS, self._answers)
        store.commit()

    @cached_property
    def _index(self) -> dict[tuple[str, ...], list[_Entry]]:
        """By tool, and by tool and signature."""
        index: dict[tuple[str, ...], list[_Entry]] = {}
        for entry in self._entries():
            for key in ((entry.filed.tool,), (entry.filed.tool, entry.filed.signature)):
                index.setdefault(key, []).append(entry)
        return index

    def earlier(self, stored: Stored) -> str | None:
        """The id that this fault had before, or None if it is new."""
        question, filed = _question(stored), stored.filed
        if question not in self._answers:
            entry, likeliest_first = _entry(stored), ((filed.tool, filed.signature), (filed.tool,))
            candidates = (other for key in likeliest_first for other in self._index.get(key, ()))
            self._answers[question] = next((other.filed.id for other in candidates if entry.repeats(other)), None)
        return self._answers[question]


def _question(stored: Stored) -> str:
    """It changes whenever a finding does in a way that could change the answer."""
    filed = stored.filed
    return f"{filed.id} {filed.size} {filed.reduced_from} {len(stored.merged)} {filed.signature}"


def chosen(store: Store, folders: Sequence[Path] | None) -> Baseline | None:
    """That of the named folders, or else the one that the campaign was run with."""
    return Baseline.of(folders) if folders else Baseline.kept_in(store)
