"""A campaign's folder: one SQLite database, and a folder of files for each finding. Its paths are all relative.

A *bucket* gathers the hits whose signatures are equal before reduction. A few hits of each wait in a queue as
*samples*, and one becomes a finding once it is confirmed. Where the signature is provisional, further samples are
reduced, ever more rarely while they turn out to be duplicates.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import filelock
import msgspec

from spvfuzz.campaign.records import Filed
from spvfuzz.errors import InputError, SetupError

FORMAT = 1
DATABASE = "campaign.sqlite"
_SCHEMA = f"""
BEGIN;
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE buckets (id TEXT PRIMARY KEY, hits INTEGER NOT NULL, next_sample INTEGER NOT NULL, finding TEXT);
CREATE TABLE samples (bucket TEXT PRIMARY KEY, hit TEXT NOT NULL);
CREATE TABLE findings (id TEXT PRIMARY KEY, count INTEGER NOT NULL, filed TEXT NOT NULL);
CREATE TABLE merged (id TEXT PRIMARY KEY, finding TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SEVERITY = ("wrong-result", "forbidden-outcome", "invalid-output", "crash", "hang")


@dataclass(frozen=True)
class Stored:
    filed: Filed
    count: int
    merged: tuple[str, ...]
    folder: Path

    def record(self) -> dict[str, Any]:
        """As `--json` writes it."""
        filed = self.filed
        return {
            **{key: getattr(filed, key) for key in ("id", "kind", "tool", "version", "signature")},
            "count": self.count,
            "case": str(self.folder / filed.case_name),
            "size": filed.size,
            "merged": list(self.merged),
            **{key: getattr(filed, key) for key in ("suspects", "route", "flags", "evidence", "commands", "rate")},
            "reduced": filed.reduced_from is not None,
        }


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    def query(self, statement: str, *values: object) -> list[Any]:
        return self._database.execute(statement, values).fetchall()

    def commit(self) -> None:
        self._database.commit()

    def get(self, key: str, default: Any) -> Any:
        rows = self.query("SELECT value FROM state WHERE key = ?", key)
        return msgspec.json.decode(rows[0][0]) if rows else default

    def put(self, key: str, value: object) -> None:
        self.query("REPLACE INTO state VALUES (?, ?)", key, msgspec.json.encode(value).decode())

    def findings(self) -> list[Stored]:
        """The gravest kinds first."""
        merged: dict[str, list[str]] = {}
        for old, new in self.query("SELECT id, finding FROM merged"):
            merged.setdefault(new, []).append(old)
        found = [
            Stored(msgspec.json.decode(filed, type=Filed), count, tuple(merged.get(id, ())), self._folder_of(id))
            for id, count, filed in self.query("SELECT id, count, filed FROM findings")
        ]
        rank = {kind: at for at, kind in enumerate(_SEVERITY)}
        return sorted(found, key=lambda one: (rank.get(one.filed.kind, len(rank)), one.filed.tool, -one.count))

    def resolve(self, id: str) -> Stored:
        """By its id, the id of a duplicate that was folded into it, or the start of either."""
        start = id.strip().lower()
        found = [one for one in self.findings() if any(name.startswith(start) for name in (one.filed.id, *one.merged))]
        if len(found) != 1 or not start:
            raise InputError(f"{'more than one' if found else 'no'} finding in {self.folder} has the id {id[:40]!r}")
        return found[0]

    def _folder_of(self, id: str) -> Path:
        return self.folder / "findings" / id

    def save(self, id: str, filed: Filed, files: dict[str, bytes]) -> None:
        """Add a finding or replace its content. Files come first, so that a row never names one that is not whole."""
        folder = self._folder_of(id)
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / ".partial").write_bytes(data)
            (folder / ".partial").replace(folder / name)
        text = msgspec.json.encode(replace(filed, id=id)).decode()
        self.query("INSERT INTO findings VALUES (?, 0, ?) ON CONFLICT DO UPDATE SET filed = excluded.filed", id, text)

    def tidy(self, id: str, keep: set[str]) -> None:
        """After a commit: remove the files of a finding that it no longer has."""
        if not keep:
            shutil.rmtree(self._folder_of(id), ignore_errors=True)
        for path in self._folder_of(id).glob("*"):
            if path.name not in keep and path.is_file():
                path.unlink()


@contextmanager
def _connect(folder: Path, create: bool) -> Iterator[Store]:
    try:
        with closing(sqlite3.connect(folder / DATABASE, timeout=30)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if create and not version:
                database.executescript("PRAGMA journal_mode = WAL;" + _SCHEMA)
            elif version != FORMAT:
                raise InputError(f"{folder} is in format {version}, and this spvfuzz reads format {FORMAT}")
            database.execute("PRAGMA synchronous = NORMAL")
            yield Store(folder.absolute(), database)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise SetupError(f"{folder / DATABASE}: {error}") from None


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """This works while a campaign runs."""
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder} is not a campaign's folder: it has no {DATABASE}")
    with _connect(folder, create=False) as store:
        yield store


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=1)  # workers of a killed campaign need a moment
    except filelock.Timeout:
        raise InputError(f"another campaign is running in {folder}") from None
    with lock, _connect(folder, create=True) as store:
        yield store
