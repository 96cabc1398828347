"""Which hits are looked into, and which finding each is put down to."""

from collections.abc import Collection
from dataclasses import replace

import msgspec

from spvfuzz.campaign import clues
from spvfuzz.campaign.merging import Merger, improves
from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.store import Store, Stored
from spvfuzz.campaign.tasks import Confirmed, Hit
from spvfuzz.judge import operations
from spvfuzz.judge.finding import Kind

_EXPLAINED_HITS = 32  # that a known fault would explain, before one is reduced to see whether it does
_MOST_SPARES = 24  # hits that wait behind a bucket's sample, since each may be the only one of its fault
_MOST_TRIGGERS = 200  # for one signature


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store, self._query = store, store.query
        self._merger = Merger(store)

    def _finding_of(self, bucket: str) -> Stored | None:
        ((id,),) = self._query("SELECT finding FROM buckets WHERE id = ?", bucket)
        return self._store.resolve(id) if id else None

    def _triggers(self, hit: Hit) -> list[tuple[str, list[str]]]:
        return self._store.get(f"triggers {hit.signature_id}", [])

    def add(self, hit: Hit) -> Hit:
        """Gives the hit as it was entered: if a known fault would explain it, in that fault's own bucket."""
        known = clues.explanation(self._triggers(hit), hit.involved) if hit.involved else None
        known = known and self._store.resolve(known).filed.id  # it may have been folded into another since
        hit = replace(hit, bucket=f"{hit.bucket}~{known}") if known else hit
        row = hit.bucket, _EXPLAINED_HITS if known else 1, known
        self._query("INSERT INTO buckets VALUES (?, 1, ?, ?) ON CONFLICT DO UPDATE SET hits = hits + 1", *row)
        ((hits, due, finding),) = self._query("SELECT hits, next_sample, finding FROM buckets WHERE id = ?", hit.bucket)
        if finding:
            self._merger.count(finding, 1)
        if hits >= due and (hit.provisional or not finding):
            self._enqueue(hit, _MOST_SPARES if hit.involved and not known else 0)
        return hit

    def insist(self, hit: Hit) -> None:
        """Have an entered hit looked into, whether or not its turn has come."""
        queued = "SELECT 1 FROM (SELECT * FROM samples UNION ALL SELECT * FROM spares) WHERE hit = ?"
        if hit.provisional and not hit.explained and not self._query(queued, msgspec.json.encode(hit).decode()):
            self._enqueue(hit, 2 * _MOST_SPARES)

    def _enqueue(self, hit: Hit, most_spares: int) -> None:
        if not self._query("SELECT 1 FROM samples WHERE bucket = ?", hit.bucket):
            table = "samples"
        elif len(self._query("SELECT 1 FROM spares WHERE bucket = ?", hit.bucket)) < most_spares:
            table = "spares"
        else:
            return
        self._query(f"INSERT INTO {table} VALUES (?, ?)", hit.bucket, msgspec.json.encode(hit).decode())
        self._store.commit()

    def waiting(self, busy: Collection[str]) -> list[tuple[Hit, bool]]:
        """The queue, the explained last. With each sample, whether its bucket still lacks a reduced finding."""
        rows = self._query(
            """SELECT bucket, hit, json_extract(filed, '$.reduced_from') IS NULL FROM samples
            JOIN buckets ON buckets.id = bucket LEFT JOIN findings ON findings.id = finding
            ORDER BY instr(bucket, '~') > 0, samples.rowid"""
        )
        return [(msgspec.json.decode(hit, type=Hit), bool(first)) for bucket, hit, first in rows if bucket not in busy]

    def unconfirmed(self) -> int:
        return len(self._query("SELECT 1 FROM samples JOIN buckets ON id = bucket WHERE finding IS NULL"))

    def is_reported(self, bucket: str) -> bool:
        return bool(self._query("SELECT 1 FROM buckets WHERE id = ? AND finding IS NOT NULL", bucket))

    def done(self, bucket: str, resumed: bool = False) -> None:
        """Its sample makes way for the spare that involves least, of those that are still unexplained."""
        to_resume = "SELECT 1 FROM samples WHERE bucket = ? AND json_extract(hit, '$.resumed') != ''"
        if not resumed and self._query(to_resume, bucket):
            return
        self._query("DELETE FROM samples WHERE bucket = ?", bucket)
        open_spares = []
        for row, text in self._query("SELECT rowid, hit FROM spares WHERE bucket = ?", bucket):
            hit = msgspec.json.decode(text, type=Hit)
            if clues.explanation(self._triggers(hit), hit.involved):
                self._query("DELETE FROM spares WHERE rowid = ?", row)
            else:
                open_spares.append((len(hit.involved), row))
        if open_spares:
            row = min(open_spares)[1]
            self._query("INSERT INTO samples SELECT bucket, hit FROM spares WHERE rowid = ?", row)
            self._query("DELETE FROM spares WHERE rowid = ?", row)
        self._store.commit()

    def back_off(self, hit: Hit) -> None:
        """Look at its bucket less often. Not much less where that gets only what no trigger explains, or the wrong
        results that a tool's many faults share."""
        mixed = self._store.get(f"triggers {hit.bucket}", None) or (hit.kind == Kind.WRONG_RESULT and not hit.explained)
        update = "UPDATE buckets SET next_sample = max(hits + 1, round(? * next_sample)) WHERE id = ?"
        self._query(update, 1.2 if mixed else 3, hit.bucket)

    def refute(self, bucket: str) -> None:
        """Withdraw the bucket's finding if it rested on this sample alone."""
        own = self._finding_of(bucket)
        if own and own.filed.reduced_from is None:
            self._query("DELETE FROM findings WHERE id = ?", own.filed.id)
            self._query("UPDATE buckets SET finding = NULL WHERE finding = ?", own.filed.id)
            self._store.commit()
            self._store.discard(own.filed.id)

    def file(self, hit: Hit, report: Confirmed) -> str | None:
        """Enter a confirmed or reduced sample. Gives its id if it is a fault that had no such entry yet."""
        bucket, filed, own = hit.bucket, report.finding, self._finding_of(hit.bucket)
        # If a twin has taken the place of the case whose reduction went on, the result is a sample like any other.
        goes_on = own is not None and (own.filed.id, own.filed.size) == (hit.resumed, hit.size)
        unreduced = own if own and (own.filed.reduced_from is None or goes_on) else None
        if own and hit.resumed:
            filed = replace(filed, reduced_from=own.filed.reduced_from)
        twin = self._merger.twin_of(filed, but=[hit.resumed] * goes_on) if filed.reduced_from is not None else None
        if twin:
            id = twin.filed.id
        elif unreduced:
            id = unreduced.filed.id
        else:
            id = filed.id if own else bucket
        replaces = not twin or improves(filed, twin.filed)
        if twin and replaces:
            self._merger.keep_variant(id, twin.filed, twin.files(), beside=filed)
        elif twin:
            self._merger.keep_variant(id, filed, report.files, beside=twin.filed)
        if replaces:
            self._store.save(id, filed, dict(report.files))
        if own is None:
            self._merger.count(id, self._query("SELECT hits FROM buckets WHERE id = ?", bucket)[0][0])
        elif own.filed.id != id:
            moved = own.count if unreduced else 1
            self._merger.count(id, moved)
            self._merger.count(own.filed.id, -moved)
        if twin and unreduced:
            self._merger.fold(unreduced.filed.id, id)
        if not hit.explained:
            self._query("UPDATE buckets SET finding = ? WHERE id = ?", id, bucket)
        if twin and goes_on:
            self._merger.redirect(hit.resumed, id)
        if report.unfinished and not twin and not hit.resumed:
            again = replace(hit, route=filed.route, flags=filed.flags, target_env=None, size=filed.size)
            again = replace(again, digest="", saved=b"", resumed=id)
            self._query("UPDATE samples SET hit = ? WHERE bucket = ?", msgspec.json.encode(again).decode(), bucket)
        else:
            self._learn_trigger(hit, filed, id)
        if not twin and filed.reduced_from is not None:  # sampling has paid
            self._query("UPDATE buckets SET next_sample = hits + 1 WHERE id = ?", bucket)
        third = self._merger.compare_again(id, filed) if twin and replaces else None
        self._merger.commit(twin and unreduced, third)
        return None if twin else id

    def _learn_trigger(self, hit: Hit, filed: Filed, id: str) -> None:
        # Only what the hit itself involved can be looked for in others: earlier stages rename operations.
        trigger, known = sorted({*(filed.operations or ())} & {*hit.involved}), self._triggers(hit)
        is_new = not any(trigger == other for _, other in known)
        # It must not explain every hit, nor those that have its operations and lack its cause.
        if operations.telling(trigger) and not filed.cause and is_new and len(known) < _MOST_TRIGGERS:
            self._store.put(f"triggers {hit.signature_id}", [*known, (id, trigger)])
