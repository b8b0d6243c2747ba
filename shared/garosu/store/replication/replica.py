"""A retriever's or a verifier's stack. Entries land in memory at once, and reach its snapshot later."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import Struct, structs

from garosu.atomic import write_whole
from garosu.errors import DatabaseError
from garosu.search.segment import Codes, merge_segments, segment_in_memory
from garosu.search.stack import Part
from garosu.store.codec import decode, encode
from garosu.store.events import CapturePut
from garosu.store.replication.cells import shard_of
from garosu.store.replication.contents import Contents, Locate, Shelf, Site
from garosu.store.replication.entry import Cursor, Entry, Facts
from garosu.store.segment_files import (
    FULL_ROWS,
    due_for_merging,
    open_segment,
    unpacked_part,
    write_segment_file,
)

_MANIFEST = "snapshot"
_SNAPSHOT_VERSION = 2
"""Raise it with each new column. A replica that did not know the column will have left it out."""
_IN_MEMORY = "memory "
_MOST_IN_MEMORY = 256


class _Manifest(Struct):
    cursor: Cursor
    profiles: dict[str, str]
    parts: dict[str, tuple[Shelf, bytes]]
    facts: list[Facts]
    version: int = 1


class Replica:
    """One thread applies entries, another calls `tidy`, and any number read `contents`."""

    def __init__(
        self, folder: Path, codes: Codes, shard: int, shards: int, locate: Locate | None = None
    ) -> None:
        self._folder, self._codes, self._shards = folder, codes, shards
        self._empty = Contents(shard, locate)
        self._changing, self._tidying = threading.Lock(), threading.Lock()
        self._saved: Contents | None = None
        try:
            self.cursor, self.contents = self._load()
        except (FileNotFoundError, DatabaseError):
            # All of it is derived from the log.
            self.cursor, self.contents = Cursor(), self._empty

    def reset(self, cursor: Cursor) -> None:
        with self._tidying, self._changing:
            self.cursor, self.contents = cursor, self._empty

    def mark_synced(self) -> None:
        with self._changing:
            self.cursor = structs.replace(self.cursor, synced=self.cursor.applied)

    def apply(self, sequence: int, entry: Entry) -> None:
        events = list(entry.capture_events())
        puts = [(event, self._stored(event)) for event in events if isinstance(event, CapturePut)]
        with self._changing:
            old = self.contents
            profiles, site = old.profiles, old.site
            if generations := entry.generations:
                profiles = {g.fingerprint: g.profile for g in (generations.current, generations.next) if g}
            # Only a retriever hides removed buildings: a verifier checks whatever it is sent.
            if entry.facts and self._codes == "global":
                site = Site({**site.facts, **{facts.id: facts for facts in entry.facts}})
            # A removal is from every generation, and a put replaces only within its own.
            removed = {event.id for event in events if not isinstance(event, CapturePut)}
            dead = {f: removed | {put.id for put, _ in puts if put.fingerprint == f} for f in profiles}
            parts = {
                name: (shelf, _without(part, dead[shelf.fingerprint]))
                for name, (shelf, part) in old.parts.items()
                if shelf.fingerprint in profiles
            }
            for put, stored in puts:
                if stored and put.fingerprint in profiles:
                    parts[f"{_IN_MEMORY}{sequence} {put.id}"] = stored
            self.contents = replace(old, sequence=sequence, profiles=profiles, parts=parts, site=site)
            self.cursor = structs.replace(self.cursor, applied=sequence)
        unsaved = [part for name, (_, part) in parts.items() if name.startswith(_IN_MEMORY)]
        # A long replay outruns `tidy`, and memory must stay flat.
        if len(unsaved) >= _MOST_IN_MEMORY or sum(len(part.alive) for part in unsaved) >= FULL_ROWS:
            self.tidy()

    def tidy(self) -> None:
        """Saves a snapshot, if anything has changed, and compacts."""
        with self._tidying:
            if self.contents is self._saved:
                return
            while due := self._grouped(contents := self.contents, _due_files):
                self._merge(due[0], contents)
            with self._changing:
                cursor, contents = self.cursor, self.contents
            parts = dict(contents.parts)
            for names in self._grouped(contents, _in_memory):
                merged = self._merge(names, contents)
                parts = {name: held for name, held in parts.items() if name not in names} | merged
            packed = {
                name: (shelf, np.packbits(part.alive).tobytes()) for name, (shelf, part) in parts.items()
            }
            manifest = _Manifest(
                cursor, dict(contents.profiles), packed, list(contents.site.facts.values()), _SNAPSHOT_VERSION
            )
            write_whole(self._folder / _MANIFEST, encode(manifest))
            self._saved = contents
            for path in self._folder.iterdir():
                if path.suffix in (".segment", ".part") and path.name not in parts:
                    path.unlink()

    def _stored(self, put: CapturePut) -> tuple[Shelf, Part] | None:
        shard = shard_of(put.info.record.current_position, self._shards)
        is_own = shard == self._empty.shard
        if not put.descriptors or not (is_own or self._codes == "global"):
            return None
        return Shelf(put.fingerprint, shard), Part.whole(
            segment_in_memory(put.rows(), [self._codes] * is_own)
        )

    @staticmethod
    def _grouped(contents: Contents, choose: Callable[[Mapping[str, Part]], list[str]]) -> list[list[str]]:
        """What `choose` picks from each shelf."""
        shelves: dict[Shelf, dict[str, Part]] = defaultdict(dict)
        for name, (shelf, part) in contents.parts.items():
            shelves[shelf][name] = part
        return [names for parts in shelves.values() if (names := choose(parts))]

    def _merge(self, names: list[str], at: Contents) -> dict[str, tuple[Shelf, Part]]:
        """Writes the living rows of these parts as one file, which takes their place. Returns it, if any."""
        before = at.parts
        shelf, sources = before[names[0]][0], [(before[n][1].segment, before[n][1].alive) for n in names]
        merged = {}
        if any(alive.any() for _, alive in sources):
            file_name = write_segment_file(self._folder, partial(merge_segments, sources=sources))
            merged[file_name] = shelf, Part.whole(open_segment(self._folder / file_name))
        with self._changing:
            now = self.contents.parts
            if all(name in now for name in names):
                # Rows may have died while the file was written.
                alive = np.concatenate([now[name][1].alive[before[name][1].alive] for name in names])
                parts = {name: held for name, held in now.items() if name not in names}
                parts |= {name: (shelf, Part(part.segment, alive)) for name, (_, part) in merged.items()}
                self.contents = replace(self.contents, parts=parts)
        return merged

    def _load(self) -> tuple[Cursor, Contents]:
        manifest = decode((self._folder / _MANIFEST).read_bytes(), _Manifest)
        if manifest.version != _SNAPSHOT_VERSION:
            raise DatabaseError("the snapshot is of another version")
        parts = {
            name: (shelf, unpacked_part(open_segment(self._folder / name), alive))
            for name, (shelf, alive) in manifest.parts.items()
        }
        site, sequence = Site({facts.id: facts for facts in manifest.facts}), manifest.cursor.applied
        return manifest.cursor, replace(
            self._empty, sequence=sequence, profiles=manifest.profiles, parts=parts, site=site
        )


def _without(part: Part, capture_ids: set[str]) -> Part:
    """The same part if it has none of them, so that it keeps what it has worked out."""
    is_hit = capture_ids and not part.segment.rows_by_capture.keys().isdisjoint(capture_ids)
    return part.without(capture_ids) if is_hit else part


def _in_memory(parts: Mapping[str, Part]) -> list[str]:
    return [name for name in parts if name.startswith(_IN_MEMORY)]


def _due_files(parts: Mapping[str, Part]) -> list[str]:
    return due_for_merging({name: part for name, part in parts.items() if not name.startswith(_IN_MEMORY)})
