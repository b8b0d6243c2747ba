"""A database's folder: its images, its lock, and which index is the current one."""

import hashlib
import json
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from garosu.atomic import write_whole
from garosu.errors import DatabaseError
from garosu.profiles import Profile
from garosu.search.stack import Stack
from garosu.store.codec import FORMAT_VERSION, check_format
from garosu.store.index import Index
from garosu.store.segment_files import UnreadableSegment

_POINTER = "garosu.json"
_LOCK = ".lock"
_WRITING = ".writing"
_INDEX_NAME = re.compile(r"index-[0-9a-f-]+")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_database(path: Path) -> bool:
    return (path / _POINTER).is_file()


def checked_path(location: Path | str) -> Path:
    if re.match(r"\w\w+:/", str(location)):
        raise DatabaseError(f"{location}: this version opens only folders, not running services")
    if not str(location):
        raise DatabaseError("the database's path is empty")
    return Path(location).expanduser()


class Folder:
    def __init__(self, path: Path) -> None:
        if not is_database(path):
            raise DatabaseError(f"{path}: there is no database here; `garosu add` or `garosu init` makes one")
        self.path = path.absolute()
        self.lock = FileLock(self.path / _LOCK)
        self._pointer = self.path / _POINTER
        self._current: tuple[bytes, Index] | None = None

    @classmethod
    def create(cls, path: Path, profile: Profile, tables: bytes) -> "Folder":
        """Or opens the database that another process made first."""
        with _reporting(path):
            names = [entry.name for entry in path.iterdir()] if path.exists() else []
            # Our lock marks what an interrupted or concurrent creation left.
            if _LOCK not in names and any(not name.startswith(".") for name in names):
                raise DatabaseError(f"{path}: the folder is not empty, and is not a database")
            path.mkdir(parents=True, exist_ok=True)
            with FileLock(path / _LOCK):
                if not is_database(path):
                    if (path / "images").exists():
                        raise DatabaseError(
                            f"{path}: the database has lost its {_POINTER}; restore that file"
                        )
                    index = Index.create(path / f"index-{uuid.uuid4().hex[:8]}", profile, tables)
                    index.ledger.close()
                    _point_at(path, index)
        return cls(path)

    def index(self) -> Index:
        """The current one: another process may have switched it since the last call."""
        with _reporting(self.path):
            content = self._pointer.read_bytes()
        if (current := self._current) is None or current[0] != content:
            try:
                pointer = json.loads(content)
                version, name = pointer["format"], pointer["index"]
                check_format(version)
                if not _INDEX_NAME.fullmatch(name):
                    raise ValueError(name)
            except (ValueError, KeyError, TypeError) as error:
                raise DatabaseError(f"{self._pointer}: the file is damaged") from error
            current = self._current = content, Index(self.path / name)
        return current[1]

    def switch_to(self, index: Index) -> None:
        with self.lock, _reporting(self.path):
            _point_at(self.path, index)
            self.drop_indexes_but(index.path)

    def drop_indexes_but(self, *kept: Path) -> None:
        for path in self.path.glob("index-*"):
            if path not in kept:
                shutil.rmtree(path, ignore_errors=True)

    def stack(self, index: Index) -> Stack:
        try:
            return index.stack()
        except UnreadableSegment:
            # Usually a compaction took the file a moment ago. Under the lock, only damage is left.
            with self.lock, _reporting(self.path):
                return self._repaired_stack(index)

    def _repaired_stack(self, index: Index) -> Stack:
        try:
            return index.stack()
        except UnreadableSegment:
            if index is not self.index():
                raise
            with index.changing():
                index.segments.rebuild(index.captures.puts())
            return index.stack()

    @contextmanager
    def writing(self, index: Index) -> Iterator[None]:
        """One durable transaction. Writers take turns, in any number of processes."""
        with _reporting(self.path), self.lock:
            if index is not self.index():
                raise DatabaseError(f"{self.path}: the database was reindexed meanwhile; run this again")
            self._repaired_stack(index)
            marker = self.path / _WRITING
            was_interrupted = marker.exists()
            marker.touch()
            with index.changing():
                yield
            released = [self._file(digest) for digest in index.released_files]
            for path in (self.path / "images").glob("*/*") if was_interrupted else released:
                if not index.captures.uses_file(path.name):
                    path.unlink(missing_ok=True)
            index.released_files.clear()
            marker.unlink()

    def keep_file(self, content: bytes) -> None:
        """Within `writing`, or a sweep could take it before its capture is recorded."""
        if not (path := self._file(digest_of(content))).exists():
            write_whole(path, content)

    def read_file(self, digest: str) -> bytes:
        with _reporting(self._file(digest)):
            content = self._file(digest).read_bytes()
        if digest_of(content) != digest:
            raise DatabaseError(f"{self._file(digest)}: the stored image is damaged")
        return content

    def size_bytes(self) -> int:
        with self.lock:
            return sum(path.stat().st_size for path in self.path.rglob("*") if path.is_file())

    def _file(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise DatabaseError(f"stored data is damaged: {digest!r} is not the digest of a file")
        return self.path / "images" / digest[:2] / digest


def _point_at(path: Path, index: Index) -> None:
    write_whole(path / _POINTER, json.dumps({"format": FORMAT_VERSION, "index": index.path.name}).encode())


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DatabaseError(f"{error.filename or path}: {error.strerror or error}") from error
