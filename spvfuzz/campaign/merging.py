"""Which filed findings are one fault, and what becomes of the counts, ids and cases of those that are."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.store import Store, Stored
from spvfuzz.campaign.tasks import Confirmed
from spvfuzz.cases.case import Case, Language
from spvfuzz.judge.duplicates import same_fault
from spvfuzz.judge.finding import Finding, Kind


def as_finding(filed: Filed) -> Finding:
    case = Case(Language("." + filed.case_name.rpartition(".")[2]), "", route=filed.route, flags=filed.flags)
    found = Finding(Kind(filed.kind), filed.tool, filed.version, filed.symptom, "", case, filed.culprit)
    noted = {name: getattr(filed, name) for name in ("operations", "constructs", "undefined", "cause")}
    return replace(found, **noted)


def improves(filed: Filed, twin: Filed) -> bool:
    """The same fault may show in another way; a finding keeps its kind."""
    return filed.kind == twin.kind and filed.size < twin.size


class Merger:
    def __init__(self, store: Store) -> None:
        self._store, self._query = store, store.query

    def twin_of(self, filed: Filed, but: Collection[str]) -> Stored | None:
        finding = as_finding(filed)
        others = (other for other in self._store.findings(known=None) if other.filed.id not in but)
        reduced = (other for other in others if other.filed.reduced_from is not None)

        def is_twin(other: Stored) -> bool:
            """What it once was, or took in, still counts, but only to the letter, or likeness would chain."""
            for one in (other.filed, *(variant.filed for variant in other.variants)):
                if filed.id == one.id or filed.ends_like(one):
                    return True
            return same_fault(as_finding(other.filed), finding) and not other.filed.ends_unlike(filed)

        return next(filter(is_twin, reduced), None)

    def count(self, id: str, more: int) -> None:
        self._query("UPDATE findings SET count = max(1, count + ?) WHERE id = ?", more, id)

    def improve(self, id: str, size: int, report: Confirmed) -> None:
        """Enter what a finding's case of this size was reduced to, unless another has replaced it meanwhile. One that
        has gained an operation, lost its cause or become flaky may have slipped into another fault."""
        stored = self._store.resolve(id)
        old, new = stored.filed, report.finding
        if (old.id, old.size, old.kind, old.version, old.rate) != (id, size, new.kind, new.version, new.rate):
            return
        keeps_cause = not old.cause or new.cause == old.cause
        if new.size < size and keeps_cause and {*(new.operations or ())} <= {*(old.operations or ())}:
            files = stored.files()
            self._store.save(id, replace(new, origin=old.origin, reduced_from=old.reduced_from), dict(report.files))
            if gone := self.compare_again(id, new):
                kept = self._store.resolve(id).filed
                self.keep_variant(kept.id, old, files, beside=kept)
            self.commit(gone)

    def compare_again(self, id: str, filed: Filed) -> Stored | None:
        """A smaller case may show a finding to be one that looked different before. Gives the one that was folded.

        One whose reduction is yet to go on is compared when that ends.
        """
        unfinished = (one for (one,) in self._query("SELECT json_extract(hit, '$.resumed') FROM samples"))
        if not (other := self.twin_of(filed, but=[id, *unfinished])):
            return None
        own = self._store.resolve(id)
        kept, gone = (own, other) if improves(filed, other.filed) else (other, own)
        self.keep_variant(kept.filed.id, gone.filed, gone.files(), beside=kept.filed)
        self.count(kept.filed.id, gone.count)
        self.fold(gone.filed.id, kept.filed.id)
        self.redirect(gone.filed.id, kept.filed.id)
        return gone

    def commit(self, *withdrawn: Stored | None) -> None:
        self._store.commit()
        for gone in filter(None, withdrawn):
            self._store.discard(gone.filed.id)

    def keep_variant(self, id: str, filed: Filed, files: Mapping[str, bytes], beside: Filed) -> None:
        if (filed.kind, filed.signature) != (beside.kind, beside.signature):
            self._store.save_variant(id, replace(filed, id=as_finding(filed).id), files)

    def fold(self, old: str, new: str) -> None:
        self._query("DELETE FROM findings WHERE id = ?", old)
        self._query("REPLACE INTO merged VALUES (?, ?)", old, new)

    def redirect(self, old: str, new: str) -> None:
        """What was folded into a finding follows it into another."""
        for table in ("merged", "buckets", "variants"):
            self._query(f"UPDATE {table} SET finding = ? WHERE finding = ?", new, old)
