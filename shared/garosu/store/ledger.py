"""SQLite: the newest event of every id, with the columns that are searched beside it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from garosu.errors import DatabaseError, InputError

_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
INSERT INTO counters VALUES ('revision', 0), ('site_revision', 0), ('stack', 0);

-- A removed capture keeps its id and revision, and nothing else.
CREATE TABLE captures (
    id TEXT PRIMARY KEY, revision INTEGER NOT NULL, site_revision INTEGER NOT NULL DEFAULT 0, info BLOB,
    name TEXT, image TEXT, mask TEXT, sole_building TEXT, is_panorama INTEGER, lat REAL, lon REAL,
    collection TEXT, captured_at REAL, stale INTEGER NOT NULL DEFAULT 0, segment TEXT
);
CREATE INDEX captures_by_image ON captures (image);
CREATE INDEX captures_by_mask ON captures (mask) WHERE mask IS NOT NULL;
CREATE INDEX captures_by_name ON captures (name);
CREATE INDEX photos_by_building ON captures (sole_building) WHERE sole_building IS NOT NULL;
CREATE INDEX stale_captures ON captures (id) WHERE stale;
CREATE TABLE capture_events (id TEXT PRIMARY KEY, event BLOB NOT NULL);

CREATE TABLE buildings (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, revision INTEGER NOT NULL, hides_before INTEGER,
    attributes BLOB NOT NULL, event BLOB NOT NULL
);
CREATE INDEX removed_buildings ON buildings (id, hides_before) WHERE hides_before IS NOT NULL;
CREATE TABLE sources (source TEXT, id TEXT, PRIMARY KEY (source, id)) WITHOUT ROWID;
CREATE INDEX sources_by_id ON sources (id);
CREATE VIRTUAL TABLE building_boxes USING rtree (number, south, north, west, east);

CREATE TABLE segments (name TEXT PRIMARY KEY, alive BLOB NOT NULL);
"""


class Ledger:
    """Each thread gets a connection of its own, so a write in one never holds up a query in another."""

    def __init__(self, path: Path, mode: str = "rw") -> None:
        self._path, self._mode = path, mode
        self._local = threading.local()

    @classmethod
    def with_schema(cls, path: Path, schema: str) -> "Ledger":
        ledger = cls(path, "rwc")
        with ledger._reporting():
            ledger._connection().executescript(
                f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {schema} COMMIT;"
            )
        return ledger

    @classmethod
    def create(cls, path: Path, settings: dict[str, str | bytes]) -> "Ledger":
        ledger = cls.with_schema(path, _SCHEMA)
        with ledger.transaction():
            for name, value in settings.items():
                ledger.run("INSERT INTO settings VALUES (?, ?)", name, value)
        return ledger

    def close(self) -> None:
        """Other threads' connections close as those threads end."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        with self._reporting():
            return self._connection().execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(statement, *values)]

    def setting(self, name: str) -> Any:
        return self.value("SELECT value FROM settings WHERE name = ?", name)

    def counter(self, name: str) -> int:
        return self.value("SELECT value FROM counters WHERE name = ?", name)

    def advance(self, name: str, step: int = 1) -> int:
        return self.value("UPDATE counters SET value = value + ? WHERE name = ? RETURNING value", step, name)

    def set_counter(self, name: str, value: int) -> None:
        self.run("REPLACE INTO counters VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing for a writer, and one unchanging state for a reader. It can be nested."""
        connection = self._connection()
        if connection.in_transaction:
            yield
            return
        self.run("BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            connection.rollback()

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            with self._reporting():
                uri = f"{self._path.absolute().as_uri()}?mode={self._mode}"
                connection = sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None)
                connection.execute("PRAGMA synchronous = FULL")
            self._local.connection = connection
        return self._local.connection

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise DatabaseError(f"{self._path}: {error}") from error
        except UnicodeEncodeError as error:
            raise InputError(error.object, "is not valid Unicode") from error
