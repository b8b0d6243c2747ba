"""A database's folder: its images, its lock, and which index is the current one."""

import json
import os
import re
import shutil
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from garosu.atomic import make_folder, write_whole
from garosu.errors import DatabaseError
from garosu.profiles import Profile
from garosu.search.stack import Stack
from garosu.store.codec import FORMAT_VERSION, check_format
from garosu.store.events import CaptureRecord, digest_of
from garosu.store.index import Index
from garosu.store.jobs import JobBook
from garosu.store.segment_files import UnreadableSegment

_Result = TypeVar("_Result")
_POINTER = "garosu.json"
_LOCK = ".lock"
_WRITING = ".writing"
_SYNCS_AT_ONCE = 16
_INDEX_NAME = re.compile(r"index-[0-9a-f-]+")


def is_database(path: Path) -> bool:
    with _reporting(path):
        return (path / _POINTER).is_file()


def checked_path(location: Path | str) -> Path:
    if not str(location):
        raise DatabaseError("the database's path is empty")
    if re.fullmatch(r"[\w.-]{2,}:\d{2,5}", str(location)) and not Path(location).exists():
        raise DatabaseError(
            f"{location}: write grpc://{location} for a running system, or ./ before a folder"
        )
    return Path(os.path.expanduser(location))  # noqa: PTH111 (pathlib raises for an unknown user)


class Folder:
    def __init__(self, path: Path) -> None:
        if not is_database(path):
            raise DatabaseError(f"{path}: there is no database here; `garosu add` or `garosu init` makes one")
        self.path = path.absolute()
        self.lock = FileLock(self.path / _LOCK)
        self._pointer = self.path / _POINTER
        self._current: tuple[bytes, Index] | None = None
        self._opening = threading.Lock()

    @classmethod
    def create(cls, path: Path, profile: Profile, tables: bytes) -> "Folder":
        """Or opens the database that another process made first."""
        with _reporting(path):
            names = [entry.name for entry in path.iterdir()] if path.exists() else []
            # Our lock marks what an interrupted or concurrent creation left.
            if _LOCK not in names and any(not name.startswith(".") for name in names):
                raise DatabaseError(f"{path}: the folder is not empty, and is not a database")
            make_folder(path)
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

    def close(self) -> None:
        if self._current:
            self._current[1].ledger.close()
        if "jobs" in vars(self):
            self.jobs.ledger.close()

    @cached_property
    def jobs(self) -> JobBook:
        path = self.path / "jobs.sqlite"
        # Two processes cannot both turn a new file to write-ahead logging.
        with _reporting(path), FileLock(self.path / ".jobs"):
            return JobBook.at(path)

    def index(self) -> Index:
        """The current one: another process may have switched it since the last call."""
        with self._opening, _reporting(self.path):
            while True:
                content = self._pointer.read_bytes()
                if self._current and self._current[0] == content:
                    return self._current[1]
                try:
                    self._current = content, Index(self.path / self._index_name(content))
                except DatabaseError:
                    if self._pointer.read_bytes() == content:
                        raise

    def _index_name(self, content: bytes) -> str:
        try:
            pointer = json.loads(content)
            check_format(pointer["format"])
            if not _INDEX_NAME.fullmatch(pointer["index"]):
                raise ValueError(pointer["index"])
        except (ValueError, KeyError, TypeError) as error:
            raise DatabaseError(f"{self._pointer}: the file is damaged") from error
        return pointer["index"]

    def on_current_index(self, work: Callable[[Index], _Result]) -> _Result:
        """Starts `work` again if a reindex takes its index away."""
        while True:
            index = self.index()
            try:
                return work(index)
            except DatabaseError:
                if index is self.index():
                    raise

    def switch_to(self, index: Index) -> None:
        with self.lock, _reporting(self.path):
            _point_at(self.path, index)
            self.drop_indexes_but(index.path)

    def drop_indexes_but(self, *kept: Path) -> None:
        for path in self.path.glob("index-*"):
            if path not in kept:
                shutil.rmtree(path, ignore_errors=True)

    def stack(self, index: Index) -> Stack:
        # Usually a compaction took the file a moment ago, and a query need not wait for the lock.
        for _ in range(3):
            with suppress(UnreadableSegment):
                return index.stack()
        with self.writing(index):
            return index.stack()

    @contextmanager
    def writing(self, expected: Index | None = None) -> Iterator[Index]:
        """One durable transaction on the current index. Writers take turns, in any number of processes."""
        with _reporting(self.path), self.lock:
            index = self.index()
            if expected not in (None, index):
                raise DatabaseError(f"{self.path}: the database was reindexed meanwhile; run this again")
            index.repair()
            marker = self.path / _WRITING
            was_interrupted = marker.exists()
            marker.touch()
            try:
                with index.changing():
                    yield index
            finally:
                loose = map(self._file, index.loose_files)
                for path in (self.path / "images").glob("*/*") if was_interrupted else loose:
                    if not index.captures.uses_file(path.name):
                        path.unlink(missing_ok=True)
                index.loose_files.clear()
                marker.unlink()

    def keep_files(self, index: Index, contents: Iterable[bytes]) -> None:
        """Within `writing`, or a sweep could take them before their captures are recorded."""
        by_digest = {digest_of(content): content for content in contents}
        index.loose_files.update(by_digest)
        new = {path: content for d, content in by_digest.items() if not (path := self._file(d)).exists()}
        # The time goes on waiting for the disk, which serves many syncs as one.
        with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
            list(pool.map(write_whole, new, new.values()))

    def files_of(self, record: CaptureRecord) -> tuple[bytes, bytes | None]:
        image = record.referenced_image() or self.read_file(record.image)
        return image, self.read_file(record.mask) if record.mask else None

    def encoded_put(self, index: Index, capture_id: str) -> bytes:
        return index.captures.encoded_put(capture_id) or b""

    def read_file(self, digest: str) -> bytes:
        with _reporting(self._file(digest)):
            content = self._file(digest).read_bytes()
        if digest_of(content) != digest:
            raise DatabaseError(f"{self._file(digest)}: the stored image is damaged")
        return content

    def size_bytes(self) -> int:
        total = 0
        for parent, _, names in os.walk(self.path):
            for name in names:
                # A writer may take the file meanwhile.
                with suppress(FileNotFoundError):
                    total += Path(parent, name).stat().st_size
        return total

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
