"""What each entry of the log and each file is still needed for. What nothing holds is garbage."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from garosu.store.ledger import Ledger
from garosu_services.runtime.files import FileRef

Kind = Literal["capture", "removal", "building", "message", "awaited", "failure", "horizon", "history"]
"""`message` lasts until the job has left the queue, and `history` for good."""

HOLDS_SCHEMA = """
CREATE TABLE IF NOT EXISTS holds (
    kind TEXT, name TEXT, sequence INTEGER, file TEXT, size INTEGER, job INTEGER, at REAL
);
CREATE INDEX IF NOT EXISTS holds_by_name ON holds (kind, name);
CREATE INDEX IF NOT EXISTS holds_by_sequence ON holds (sequence);
CREATE INDEX IF NOT EXISTS holds_by_file ON holds (file) WHERE file IS NOT NULL;
CREATE TABLE IF NOT EXISTS loose_entries (sequence INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS loose_files (file TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS entry_files (sequence INTEGER PRIMARY KEY, file TEXT UNIQUE);
"""


class Hold(NamedTuple):
    sequence: int
    file: FileRef | None = None
    job: int = 0
    at: float = 0


def capture_name(fingerprint: str, capture_id: str) -> str:
    return f"{fingerprint} {capture_id}"


class Holds:
    """Whatever is let go of is loose, until a sweep finds it held by something else or deletes it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def get(self, kind: Kind, name: str) -> Hold | None:
        statement = "SELECT sequence, file, size FROM holds WHERE kind = ? AND name = ?"
        for sequence, file, size in self._ledger.run(statement, kind, name):
            return Hold(sequence, FileRef(file, size) if file else None)
        return None

    def put(self, kind: Kind, name: str, *holds: Hold) -> None:
        """In place of those of that name. With none, the name lets go."""
        self._release("kind = ? AND name = ?", kind, name)
        for sequence, file, job, at in holds:
            row = kind, name, sequence, file and file.name, file and file.size, job, at
            self._ledger.run("INSERT INTO holds VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def release_generation(self, fingerprint: str) -> None:
        self._release("kind = 'capture' AND name GLOB ?", capture_name(fingerprint, "*"))

    def release_older(self, kind: Kind, before: float) -> None:
        self._release("kind = ? AND at < ?", kind, before)

    def release_removals(self, up_to_sequence: int) -> int:
        """Returns the last of their jobs, or 0."""
        where = "kind = 'removal' AND sequence <= ?"
        last_job = self._ledger.value(f"SELECT max(job) FROM holds WHERE {where}", up_to_sequence)
        self._release(where, up_to_sequence)
        return last_job or 0

    def names(self, kind: Kind, before: float = float("inf"), limit: int = -1) -> list[str]:
        statement = "SELECT DISTINCT name FROM holds WHERE kind = ? AND at < ? LIMIT ?"
        return self._ledger.column(statement, kind, before, limit)

    def horizon(self, before: float, below_job: float) -> int:
        """The last removal that is that old, and that neither a job nor an undeleted put comes before."""
        value = self._ledger.value
        undeleted = [
            value("SELECT min(sequence) FROM loose_entries"),
            value("SELECT min(sequence) FROM holds WHERE kind = 'message'"),
        ]
        below_sequence = min((s for s in undeleted if s is not None), default=float("inf"))
        below_job = min(below_job, value("SELECT min(job) FROM holds WHERE kind = 'failure'") or below_job)
        statement = (
            "SELECT max(sequence) FROM holds WHERE kind = 'removal' AND at < ? AND job < ? AND sequence < ?"
        )
        return value(statement, before, below_job, below_sequence) or 0

    def loosen(self, sequence: int, own_file: FileRef | None, spent: Iterable[FileRef]) -> None:
        """A new entry, and the files that its job is done with."""
        self._ledger.run("INSERT OR IGNORE INTO loose_entries VALUES (?)", sequence)
        if own_file:
            self._ledger.run("REPLACE INTO entry_files VALUES (?, ?)", sequence, own_file.name)
        for file in spent:
            self._ledger.run("INSERT OR IGNORE INTO loose_files VALUES (?)", file.name)

    def garbage(self, below_sequence: int, limit: int) -> tuple[list[int], list[str]]:
        """Entries, oldest first, and files."""
        run, column = self._ledger.run, self._ledger.column
        run("DELETE FROM loose_entries AS l WHERE EXISTS (SELECT 1 FROM holds WHERE sequence = l.sequence)")
        run("DELETE FROM loose_files AS l WHERE EXISTS (SELECT 1 FROM holds WHERE file = l.file)")
        statement = "SELECT sequence FROM loose_entries WHERE sequence < ? ORDER BY 1 LIMIT ?"
        return column(statement, below_sequence, limit), column("SELECT file FROM loose_files LIMIT ?", limit)

    def deleted(self, sequences: Iterable[int], files: Iterable[str]) -> None:
        run = self._ledger.run
        for file in files:
            run("DELETE FROM loose_files WHERE file = ?", file)
        for sequence in sequences:
            run("DELETE FROM loose_entries WHERE sequence = ?", sequence)
            run("INSERT OR IGNORE INTO loose_files SELECT file FROM entry_files WHERE sequence = ?", sequence)
            run("DELETE FROM entry_files WHERE sequence = ?", sequence)

    def knows_file(self, name: str) -> bool:
        statement = "SELECT 1 FROM holds WHERE file = ?1 UNION ALL SELECT 1 FROM entry_files WHERE file = ?1"
        return bool(self._ledger.value(statement, name))

    def _release(self, where: str, *values: object) -> None:
        run = self._ledger.run
        for sequence, file in run(f"DELETE FROM holds WHERE {where} RETURNING sequence, file", *values):
            run("INSERT OR IGNORE INTO loose_entries VALUES (?)", sequence)
            if file:
                run("INSERT OR IGNORE INTO loose_files VALUES (?)", file)
