"""The stack on disk: immutable mapped files, and in the ledger a bitmap of each one's living rows."""

import mmap
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from garosu.atomic import replacing
from garosu.errors import DatabaseError
from garosu.search.segment import Row, Segment, write_segment
from garosu.search.stack import Part, Stack
from garosu.store.events import CapturePut
from garosu.store.ledger import Ledger

FULL_ROWS = 2048
"""A segment this large is merged no further, which bounds the time that one compaction takes."""
_FAN_IN = 4
_MOST_DEAD_SHARE = 0.25


class UnreadableSegment(DatabaseError):
    """Missing or damaged. Segments can be rebuilt from the events."""


class SegmentFiles:
    def __init__(self, folder: Path, ledger: Ledger) -> None:
        self._folder = folder
        self._ledger = ledger
        self._open: dict[str, Segment] = {}

    def stack(self, removed_buildings: Mapping[str, int], decoy_ids: Iterable[str]) -> Stack:
        stored = self.parts().values()
        live = Stack([_without(part, removed_buildings) for part in stored])
        if not (decoys := {building_id for building_id in decoy_ids if not live.views_of(building_id)}):
            return live
        return Stack(
            [
                Part(
                    part.segment,
                    shown.alive,
                    part.alive & [id_ in decoys for id_ in part.segment.building_ids],
                )
                for part, shown in zip(stored, live.parts, strict=True)
            ]
        )

    def append(self, puts: Iterable[CapturePut]) -> None:
        self._write(
            [
                Row(put.id, put.revision, put.info.record.current_position, descriptor)
                for put in puts
                for descriptor in put.descriptors
            ]
        )

    def tombstone(self, capture_ids: Iterable[str]) -> None:
        by_segment = defaultdict(set)
        for capture_id in capture_ids:
            if name := self._ledger.value("SELECT segment FROM captures WHERE id = ?", capture_id):
                by_segment[name].add(capture_id)
        for name, dead in by_segment.items():
            part = self._part(name, self._ledger.value("SELECT alive FROM segments WHERE name = ?", name))
            alive = part.alive & [capture_id not in dead for capture_id in part.segment.capture_ids]
            self._ledger.run(
                "UPDATE segments SET alive = ? WHERE name = ?", np.packbits(alive).tobytes(), name
            )

    def compact_once(self) -> bool:
        """Rewrites one segment with many dead rows, or merges a few of like size. False if none is due."""
        parts = self.parts()
        names = _due({name: (int(part.alive.sum()), len(part.alive)) for name, part in parts.items()})
        if names:
            self._write(
                [parts[n].segment.row(int(row)) for n in names for row in np.flatnonzero(parts[n].alive)]
            )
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

    def _write(self, rows: Sequence[Row]) -> None:
        self._ledger.advance("stack")
        if not rows:
            return
        name = f"{uuid.uuid4().hex}.segment"
        with replacing(self._folder / name) as file:
            write_segment(file, rows)
        self._ledger.run(
            "INSERT INTO segments VALUES (?, ?)", name, np.packbits([True] * len(rows)).tobytes()
        )
        for capture_id in {row.capture_id for row in rows}:
            self._ledger.run("UPDATE captures SET segment = ? WHERE id = ?", name, capture_id)

    def parts(self) -> dict[str, Part]:
        listed = self._ledger.run("SELECT name, alive FROM segments")
        parts = {name: self._part(name, alive) for name, alive in listed}
        self._open = {name: part.segment for name, part in parts.items()}
        return parts

    def _part(self, name: str, alive: bytes) -> Part:
        if (segment := self._open.get(name)) is None:
            try:
                with (self._folder / name).open("rb") as file:
                    segment = Segment(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            except (FileNotFoundError, ValueError) as error:
                raise UnreadableSegment(f"{self._folder / name}: {error}") from error
        return Part(segment, np.unpackbits(np.frombuffer(alive, np.uint8), count=len(segment)).view(bool))


def _without(part: Part, removed_buildings: Mapping[str, int]) -> Part:
    if not removed_buildings or removed_buildings.keys().isdisjoint(part.segment.building_ids):
        return part
    hides_before = [removed_buildings.get(building_id, 0) for building_id in part.segment.building_ids]
    return Part(part.segment, part.alive & (part.segment.columns["revisions"] > hides_before))


def _due(live_and_all: Mapping[str, tuple[int, int]]) -> list[str]:
    """Merging by tiers rewrites each row a logarithmic number of times."""
    tiers: dict[int, list[str]] = defaultdict(list)
    for name, (live, rows) in live_and_all.items():
        if rows - live > _MOST_DEAD_SHARE * rows:
            return [name]
        if live < FULL_ROWS:
            tier = tiers[live.bit_length() // 2]
            tier.append(name)
            if len(tier) == _FAN_IN:
                return tier
    return []
