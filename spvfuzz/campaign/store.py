"""A campaign's folder: one SQLite database, and a folder of files for each finding. Its paths are all relative.

A *bucket* gathers the hits whose signatures are equal before reduction. A few hits of each wait in a queue as
*samples*, and one becomes a finding once it is confirmed. Where the signature is provisional, further samples are
reduced, ever more rarely while they turn out to be duplicates. A duplicate with another signature stays as a *variant*
of the finding, since only a fix can prove that two faults are one.
"""

import hashlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import msgspec

from spvfuzz.campaign.formats import FORMAT, format_of, upgrade
from spvfuzz.campaign.records import Filed
from spvfuzz.errors import InputError, SetupError

DATABASE = "campaign.sqlite"
_STAGED = ".staged"
_FILED = msgspec.json.Decoder(Filed)
_MOST_VARIANTS = 16  # of one finding
_SEVERITY = ("wrong-result", "forbidden-outcome", "invalid-output", "crash", "hang")


class Variant(NamedTuple):
    filed: Filed
    folder: Path

    @property
    def case(self) -> Path:
        return self.folder / self.filed.case_name

    def record(self) -> dict[str, Any]:
        return {"kind": self.filed.kind, "signature": self.filed.signature, "case": str(self.case)}


@dataclass(frozen=True)
class Stored:
    filed: Filed
    count: int
    merged: tuple[str, ...]
    folder: Path
    known: str | None = None  # the link of the known fault that it is
    variants: tuple[Variant, ...] = ()

    def files(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.folder.glob("*") if path.is_file()}

    def record(self) -> dict[str, Any]:
        """As `--json` writes it."""
        filed = self.filed
        return {
            **{key: getattr(filed, key) for key in ("id", "kind", "tool", "version", "signature")},
            "count": self.count,
            "case": str(self.folder / filed.case_name),
            "size": filed.size,
            "merged": list(self.merged),
            "variants": [variant.record() for variant in self.variants],
            **{key: getattr(filed, key) for key in ("suspects", "route", "flags", "evidence", "commands", "rate")},
            "reduced": filed.reduced_from is not None,
            **({"known": self.known} if self.known else {}),
        }


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: Path, data: bytes) -> None:
    """After a kill or a power cut the file is there in full, or as it was before."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    sync_folder(path.parent)


def _staged_name(id: str, filed: str) -> str:
    return f"{id}-{hashlib.sha256(filed.encode()).hexdigest()[:12]}"


class Store:
    """A finding's new files are staged under a name made from its new row, and moved into place after the commit.

    So whenever a campaign is killed, the row and the files that a reader gets belong together.
    """

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._findings, self._stage, self._unsettled = folder / "findings", folder / _STAGED, False
        self._variants = folder / "variants"

    def query(self, statement: str, *values: object) -> list[Any]:
        return self._database.execute(statement, values).fetchall()

    def commit(self) -> None:
        self._database.commit()
        if self._unsettled:
            self.settle()

    def _sync(self) -> None:
        """An ordinary commit outlasts a kill. This makes it outlast a power cut, before any file is given up for it."""
        self.query("PRAGMA wal_checkpoint")

    def settle(self) -> None:
        """Move the staged files of committed findings into place, and drop the others."""
        self._sync()
        for staged in list(self._stage.glob("*-*")):
            id = staged.name.rpartition("-")[0]
            rows = self.query("SELECT filed FROM findings WHERE id = ?", id)
            if rows and staged.name == _staged_name(id, rows[0][0]):
                shutil.rmtree(self._findings / id, ignore_errors=True)
                self._findings.mkdir(exist_ok=True)
                staged.rename(self._findings / id)
        shutil.rmtree(self._stage, ignore_errors=True)
        self._unsettled = False

    def get(self, key: str, default: Any) -> Any:
        rows = self.query("SELECT value FROM state WHERE key = ?", key)
        return msgspec.json.decode(rows[0][0]) if rows else default

    def put(self, key: str, value: object) -> None:
        self.query("REPLACE INTO state VALUES (?, ?)", key, msgspec.json.encode(value).decode())

    def runs(self) -> list[dict[str, Any]]:
        """See runs.py. Format 1 recorded none."""
        return [msgspec.json.decode(run) for (run,) in self.query("SELECT run FROM runs ORDER BY number")]

    def _select(self, condition: str, *values: object) -> list[Stored]:
        rows = self.query(
            f"""SELECT id, count, filed, link, (SELECT group_concat(id) FROM merged WHERE finding = findings.id),
            (SELECT group_concat(variants.filed, char(10)) FROM variants WHERE finding = findings.id)
            FROM findings LEFT JOIN ignored ON ignored.finding = id WHERE {condition}""",
            *values,
        )
        staged = {path.name for path in self._stage.glob("*-*")}

        def folder_of(id: str, filed: str) -> Path:
            return self._stage / name if staged and (name := _staged_name(id, filed)) in staged else self._findings / id

        def stored(id: str, count: int, text: str, link: str | None, merged: str | None, others: str | None) -> Stored:
            filed, ids = _FILED.decode(text), tuple(merged.split(",") if merged else ())
            variants = tuple(
                Variant(other, self._variants / other.id)
                for other in _FILED.decode_lines(others or "")
                if (other.kind, other.signature) != (filed.kind, filed.signature)  # which has since become its own
            )
            return Stored(filed, count, ids, folder_of(id, text), link, variants)

        return [stored(*row) for row in rows]

    def findings(self, known: bool | None = False) -> list[Stored]:
        """The gravest kinds first. `known` asks for the known faults in place of the others; None, for both."""
        found = self._select("?1 IS NULL OR ?1 = (link IS NOT NULL)", known)
        rank = {kind: at for at, kind in enumerate(_SEVERITY)}
        return sorted(found, key=lambda one: (rank.get(one.filed.kind, len(rank)), one.filed.tool, -one.count))

    def resolve(self, id: str) -> Stored:
        """By its id, the id of a duplicate that was folded into it, or the start of either."""
        start, starts = id.strip().lower().encode(errors="replace").decode(), "id >= ?1 AND id < ?1 || char(127)"
        found = self._select(f"{starts} OR id IN (SELECT finding FROM merged WHERE {starts})", start)
        found = [one for one in found if one.filed.id == start] or found
        if len(found) != 1 or not start:
            raise InputError(f"{'more than one' if found else 'no'} finding in {self.folder} has the id {id[:40]!r}")
        return found[0]

    def save(self, id: str, filed: Filed, files: dict[str, bytes]) -> None:
        """Add a finding or replace its content, with the next commit."""
        text = msgspec.json.encode(replace(filed, id=id)).decode()
        partial, staged = self._stage / "partial", self._stage / _staged_name(id, text)
        partial.mkdir(parents=True)
        for name, data in files.items():
            write_whole(partial / Path(name).name, data)
        shutil.rmtree(staged, ignore_errors=True)
        partial.rename(staged)
        sync_folder(self._stage)
        self._unsettled = True
        self.query("INSERT INTO findings VALUES (?, 0, ?) ON CONFLICT DO UPDATE SET filed = excluded.filed", id, text)

    def save_variant(self, finding: str, filed: Filed, files: Mapping[str, bytes]) -> None:
        """With the next commit. The first case of a signature stays, so its files need no staging."""
        siblings = self.query("SELECT 1 FROM variants WHERE finding = ?", finding)
        if len(siblings) < _MOST_VARIANTS and not self.query("SELECT 1 FROM variants WHERE id = ?", filed.id):
            shutil.rmtree(self._variants / filed.id, ignore_errors=True)  # of a campaign that was killed here
            for name, data in files.items():
                write_whole(self._variants / filed.id / Path(name).name, data)
            self.query("INSERT INTO variants VALUES (?, ?, ?)", filed.id, finding, msgspec.json.encode(filed).decode())

    def discard(self, id: str) -> None:
        """After the commit that withdrew a finding: remove its files."""
        self._sync()
        shutil.rmtree(self._findings / id, ignore_errors=True)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise SetupError(f"{folder / DATABASE}: {error}") from None


def _open(stack: ExitStack, folder: Path, mode: str) -> sqlite3.Connection:
    address = f"{(folder / DATABASE).absolute().as_uri()}?mode={mode}"
    database = stack.enter_context(closing(sqlite3.connect(address, timeout=30, uri=True)))
    if (version := format_of(database)) > FORMAT:
        raise InputError(f"{folder} is in format {version}, and this spvfuzz reads formats up to {FORMAT}")
    return database


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """This works while a campaign runs, and on a folder that is read-only. An older format is left as it is."""
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder} is not a campaign's folder: it has no {DATABASE}")
    with _explained(folder), ExitStack() as stack:
        try:
            database = _open(stack, folder, "rw")
        except sqlite3.OperationalError:  # SQLite makes an index beside the database even to read it
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for path in folder.glob(f"{DATABASE}*"):
                shutil.copyfile(path, copy / path.name)
            database = _open(stack, copy, "rw")
        if format_of(database) < FORMAT:
            older, database = database, stack.enter_context(closing(sqlite3.connect(":memory:")))
            older.backup(database)
            upgrade(database)
        yield Store(folder.absolute(), database)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """A folder in an older format is brought up to this one."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=3)  # workers of a killed campaign need a moment
    except filelock.Timeout:
        raise InputError(f"another campaign is running in {folder}") from None
    with lock, _explained(folder), ExitStack() as stack:
        database = _open(stack, folder, "rwc")
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        upgrade(database)
        store = Store(folder.absolute(), database)
        store.settle()
        yield store
