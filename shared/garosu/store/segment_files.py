"""The stack on disk: immutable mapped files, and in the ledger a bitmap of each one's living rows."""

import mmap
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from garosu.atomic import replacing
from garosu.errors import DatabaseError
from garosu.search.segment import Codes, Segment, merge_segments, write_segment
from garosu.search.stack import Part
from garosu.store.events import CapturePut
from garosu.store.ledger import Ledger

FULL_ROWS = 2048
"""A segment this large is merged no further, which bounds the time that one compaction takes."""
_FAN_IN = 4
_MOST_DEAD_SHARE = 0.25


class UnreadableSegment(DatabaseError):
    """Missing or damaged. Segments can be rebuilt from the events."""


class SegmentFiles:
    def __init__(self, folder: Path, ledger: Ledger, held: Collection[Codes]) -> None:
        self._held = held
        self._folder = folder
        self._ledger = ledger
        self._open: dict[str, Segment] = {}

    def append(self, puts: Iterable[CapturePut]) -> None:
        rows = [row for put in puts for row in put.rows()]
        self._write([row.capture_id for row in rows], partial(write_segment, rows=rows, held=self._held))

    def tombstone(self, capture_ids: Iterable[str]) -> None:
        by_segment = defaultdict(set)
        for capture_id in capture_ids:
            if name := self._ledger.value("SELECT segment FROM captures WHERE id = ?", capture_id):
                by_segment[name].add(capture_id)
        for name, dead in by_segment.items():
            part = self._part(name, self._ledger.value("SELECT alive FROM segments WHERE name = ?", name))
            alive = np.packbits(part.without(dead).alive).tobytes()
            self._ledger.run("UPDATE segments SET alive = ? WHERE name = ?", alive, name)

    def compact_once(self) -> bool:
        """False if nothing is due."""
        parts = self.parts()
        if names := due_for_merging(parts):
            sources = [(parts[name].segment, parts[name].alive) for name in names]
            capture_ids = [id_ for segment, alive in sources for id_ in compress(segment.capture_ids, alive)]
            self._write(capture_ids, partial(merge_segments, sources=sources))
        for name in names:
            self._ledger.run("DELETE FROM segments WHERE name = ?", name)
        return bool(names)

    def rebuild(self, puts: Iterable[CapturePut]) -> None:
        self._ledger.run("DELETE FROM segments")
        batch, rows = [], 0
        for put in puts:
            batch.append(put)
            if (rows := rows + len(put.descriptors)) >= FULL_ROWS:
                self.append(batch)
                batch, rows = [], 0
        self.append(batch)

    def sweep(self) -> None:
        """Deletes files that the ledger does not list. Readers that have them mapped carry on."""
        listed = set(self._ledger.column("SELECT name FROM segments"))
        for path in self._folder.glob("*"):
            if path.name not in listed:
                path.unlink(missing_ok=True)

    def _write(self, capture_ids: Sequence[str], write: Callable[[BinaryIO], None]) -> None:
        """`capture_ids` has one for each row."""
        self._ledger.advance("stack")
        if not capture_ids:
            return
        name = write_segment_file(self._folder, write)
        alive = np.packbits([True] * len(capture_ids)).tobytes()
        self._ledger.run("INSERT INTO segments VALUES (?, ?)", name, alive)
        for capture_id in set(capture_ids):
            self._ledger.run("UPDATE captures SET segment = ? WHERE id = ?", name, capture_id)

    def parts(self) -> dict[str, Part]:
        listed = self._ledger.run("SELECT name, alive FROM segments")
        parts = {name: self._part(name, alive) for name, alive in listed}
        self._open = {name: part.segment for name, part in parts.items()}
        return parts

    def _part(self, name: str, alive: bytes) -> Part:
        return unpacked_part(self._open.get(name) or open_segment(self._folder / name), alive)


def write_segment_file(folder: Path, write: Callable[[BinaryIO], None]) -> str:
    name = f"{uuid.uuid4().hex}.segment"
    with replacing(folder / name) as file:
        write(file)
    return name


def open_segment(path: Path) -> Segment:
    try:
        with path.open("rb") as file:
            return Segment(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (FileNotFoundError, ValueError) as error:
        raise UnreadableSegment(f"{path}: {error}") from error


def unpacked_part(segment: Segment, alive: bytes) -> Part:
    return Part(segment, np.unpackbits(np.frombuffer(alive, np.uint8), count=len(segment)).view(bool))


def due_for_merging(parts: Mapping[str, Part]) -> list[str]:
    """One with many dead rows, or a few of like size: so a row is rewritten only log(N) times."""
    tiers: dict[int, list[str]] = defaultdict(list)
    for name, part in parts.items():
        live, rows = part.live_count, len(part.alive)
        if rows - live > _MOST_DEAD_SHARE * rows:
            return [name]
        if live < FULL_ROWS:
            tier = tiers[live.bit_length() // 2]
            tier.append(name)
            if len(tier) == _FAN_IN:
                return tier
    return []
