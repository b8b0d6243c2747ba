"""The ledger's captures."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from garosu.errors import InputError
from garosu.store.codec import decode, decode_event, encode, encode_event
from garosu.store.events import CaptureEvent, CaptureInfo, CapturePut, CaptureRemoved
from garosu.store.ledger import Ledger
from garosu.store.rules import HeldCapture
from garosu.store.selection import Selection
from garosu.store.site_table import Box, SiteTable

NO_SUCH_CAPTURE = "there is no such capture"


class CaptureTable:
    def __init__(self, ledger: Ledger, keeps_events: bool) -> None:
        self._ledger = ledger
        self._keeps_events = keeps_events

    def held(self, capture_id: str) -> HeldCapture | None:
        rows = self._ledger.run("SELECT revision, site_revision, info FROM captures WHERE id = ?", capture_id)
        for revision, site_revision, info in rows:
            return HeldCapture(revision, site_revision, decode(info, CaptureInfo).record if info else None)
        return None

    def info(self, capture_id: str) -> CaptureInfo | None:
        info = self._ledger.value("SELECT info FROM captures WHERE id = ?", capture_id)
        return decode(info, CaptureInfo) if info else None

    def find(self, id_or_name: str) -> CaptureInfo:
        """By id or, if only one capture has it, by the name or stem of its file."""
        if info := self.info(id_or_name):
            return info
        found = self._ledger.column("SELECT info FROM captures WHERE name = ?", id_or_name)
        # Vendors' tables leave the extension out. "/" is the character after ".".
        found = found or self._ledger.column(
            "SELECT info FROM captures WHERE name > ?1 || '.' AND name < ?1 || '/' "
            "AND instr(substr(name, length(?1) + 2), '.') = 0",
            id_or_name,
        )
        if len(found) != 1:
            cause = f"{len(found)} captures have that file name" if found else NO_SUCH_CAPTURE
            raise InputError(id_or_name, f"{cause}; `garosu list` shows the ids")
        return decode(found[0], CaptureInfo)

    def infos(self, selection: Selection) -> Iterator[CaptureInfo]:
        condition, values = selection.as_sql()
        for info in self._ledger.column(f"SELECT info FROM captures WHERE {condition} ORDER BY id", *values):
            yield decode(info, CaptureInfo)

    def revisions(self, with_removed: bool = True) -> dict[str, int]:
        statement = "SELECT id, revision FROM captures WHERE ? OR info IS NOT NULL ORDER BY id"
        return dict(self._ledger.run(statement, with_removed))

    def encoded_put(self, capture_id: str) -> bytes | None:
        return self._ledger.value("SELECT event FROM capture_events WHERE id = ?", capture_id)

    def puts(self) -> Iterator[CapturePut]:
        for capture_id in self._ledger.column("SELECT id FROM capture_events ORDER BY id"):
            put = decode_event(self.encoded_put(capture_id) or b"")
            assert isinstance(put, CapturePut)
            yield put

    def photos_only_of(self, building_id: str) -> list[str]:
        return self._ledger.column("SELECT id FROM captures WHERE sole_building = ? ORDER BY id", building_id)

    def panoramas_of_file(self, digest: str) -> list[str]:
        return self._ledger.column("SELECT id FROM captures WHERE image = ? AND is_panorama", digest)

    def uses_file(self, digest: str) -> bool:
        return bool(
            self._ledger.value("SELECT 1 FROM captures WHERE image = ?1 OR mask = ?1 LIMIT 1", digest)
        )

    def removals(self) -> list[CaptureRemoved]:
        return [
            CaptureRemoved(*row)
            for row in self._ledger.run("SELECT id, revision FROM captures WHERE info IS NULL")
        ]

    def stale_count(self) -> int:
        return self._ledger.value("SELECT count(*) FROM captures WHERE stale")

    def stale(self, limit: int = -1) -> list[str]:
        """Panoramas whose surroundings may have changed since they were cut."""
        return self._ledger.column("SELECT id FROM captures WHERE stale ORDER BY id LIMIT ?", limit)

    def mark_fresh(self, capture_id: str, revision: int, site_revision: int) -> None:
        if site_revision == self._ledger.counter("site_revision"):
            self._ledger.run(
                "UPDATE captures SET stale = 0 WHERE id = ? AND revision = ?", capture_id, revision
            )

    def is_stale(self, capture_id: str) -> bool:
        return bool(self._ledger.value("SELECT stale FROM captures WHERE id = ?", capture_id))

    def positions(self) -> list[tuple[str, float, float]]:
        return self._ledger.run("SELECT id, lat, lon FROM captures WHERE lat IS NOT NULL")

    def forget_removals(self, up_to_revision: int) -> None:
        self._ledger.run("DELETE FROM captures WHERE info IS NULL AND revision <= ?", up_to_revision)

    def near(self, boxes: Sequence[Box]) -> list[str]:
        """Panoramas whose rays can reach any of these boxes."""
        rows = self._ledger.run("SELECT id, lat, lon FROM captures WHERE is_panorama") if boxes else []
        positions = np.array([row[1:] for row in rows]).reshape(-1, 2)
        return [rows[i][0] for i in SiteTable.within_reach(boxes, positions)] if rows else []

    def mark_stale(self, capture_ids: Iterable[str]) -> None:
        for capture_id in capture_ids:
            self._ledger.run("UPDATE captures SET stale = 1 WHERE id = ?", capture_id)

    def record(self, event: CaptureEvent) -> None:
        run = self._ledger.run
        if not isinstance(event, CapturePut):
            run("REPLACE INTO captures (id, revision) VALUES (?, ?)", event.id, event.revision)
            run("DELETE FROM capture_events WHERE id = ?", event.id)
            return
        record, buildings = event.info.record, event.info.building_ids
        position, is_panorama = record.current_position, record.pose is not None
        run(
            "REPLACE INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            event.id,
            event.revision,
            event.site_revision,
            encode(event.info),
            record.name,
            record.image,
            record.mask,
            buildings[0] if len(buildings) == 1 and not is_panorama else None,
            is_panorama,
            position and float(position.lat),
            position and float(position.lon),
            record.collection,
            record.captured_at and record.captured_at.timestamp(),
            is_panorama and event.site_revision != self._ledger.counter("site_revision"),
        )
        if self._keeps_events:
            run("REPLACE INTO capture_events VALUES (?, ?)", event.id, encode_event(event))
