"""The database's schema, as the steps from each format to the next. A step never changes once it is released."""

import sqlite3

_STEPS = (
    """
    CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE buckets (id TEXT PRIMARY KEY, hits INTEGER NOT NULL, next_sample INTEGER NOT NULL, finding TEXT);
    CREATE TABLE samples (bucket TEXT PRIMARY KEY, hit TEXT NOT NULL);
    CREATE TABLE findings (id TEXT PRIMARY KEY, count INTEGER NOT NULL, filed TEXT NOT NULL);
    CREATE TABLE merged (id TEXT PRIMARY KEY, finding TEXT NOT NULL);
    """,
    """
    CREATE TABLE runs (number INTEGER PRIMARY KEY, run TEXT NOT NULL);
    CREATE TABLE early (task INTEGER NOT NULL, hit TEXT NOT NULL);
    CREATE TABLE ignored (finding TEXT PRIMARY KEY, link TEXT NOT NULL);
    CREATE TABLE spares (bucket TEXT NOT NULL, hit TEXT NOT NULL);
    CREATE INDEX spares_by_bucket ON spares (bucket);
    CREATE INDEX early_by_task ON early (task);
    CREATE INDEX merged_by_finding ON merged (finding);
    """,
    """
    CREATE TABLE variants (id TEXT PRIMARY KEY, finding TEXT NOT NULL, filed TEXT NOT NULL);
    CREATE INDEX variants_by_finding ON variants (finding);
    """,
)
FORMAT = len(_STEPS)


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def upgrade(database: sqlite3.Connection) -> None:
    """From an older format or an empty database, all at once or not at all."""
    if steps := _STEPS[format_of(database) :]:
        database.executescript(f"BEGIN; {''.join(steps)} PRAGMA user_version = {FORMAT}; COMMIT;")
