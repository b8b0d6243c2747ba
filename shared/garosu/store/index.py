"""One extraction of a database's captures: its events, and the stack derived from them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Self

from garosu.features.extractor import fingerprint
from garosu.profiles import Profile, profile_named
from garosu.search.segment import ALL_CODES, Codes
from garosu.search.stack import Stack
from garosu.store.capture_table import CaptureTable
from garosu.store.events import (
    BuildingEvent,
    BuildingRemoved,
    CaptureEvent,
    CapturePut,
    Event,
    standing,
)
from garosu.store.ledger import Ledger
from garosu.store.rules import CaptureCommand, Command, apply
from garosu.store.segment_files import SegmentFiles, UnreadableSegment
from garosu.store.site_table import Box, SiteTable, reach_box
from garosu.store.visibility import visible_stack

_LEDGER = "ledger.sqlite"


class Index:
    """Anyone may read. Whoever writes holds the folder's lock."""

    HELD: ClassVar[tuple[Codes, ...]] = ALL_CODES
    """An index whose events are kept elsewhere, in a log, need hold no codes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ledger = Ledger(path / _LEDGER)
        self.captures = CaptureTable(self.ledger, keeps_events=self.HELD == ALL_CODES)
        self.site = SiteTable(self.ledger)
        self.segments = SegmentFiles(path / "segments", self.ledger, self.HELD)
        self.profile = profile_named(self.ledger.setting("profile"))
        self.fingerprint: str = self.ledger.setting("fingerprint")
        self.loose_files: set[str] = set()
        """Images and masks that the write in hand stored or let go of. Those left unused are deleted."""
        self._stack: tuple[int, Stack] | None = None

    @classmethod
    def create(cls, path: Path, profile: Profile, tables: bytes, made_as: str | None = None) -> Self:
        path.mkdir()
        settings = {"profile": profile.name, "fingerprint": made_as or fingerprint(profile, tables)}
        Ledger.create(path / _LEDGER, {**settings, "tables": tables}).close()
        return cls(path)

    @property
    def tables(self) -> bytes:
        return self.ledger.setting("tables")

    def stack(self) -> Stack:
        """As of now, whoever wrote last."""
        if (held := self._stack) is None or held[0] != self.ledger.counter("stack"):
            with self.ledger.transaction():
                held = self._stack = (
                    self.ledger.counter("stack"),
                    visible_stack(
                        self.segments.parts().values(),
                        self.site.removed(),
                        set(self.site.removed_by_operator()),
                    ),
                )
        return held[1]

    @contextmanager
    def changing(self) -> Iterator[None]:
        try:
            with self.ledger.transaction():
                yield
        except BaseException:
            # It may show rows that were rolled back.
            self._stack = None
            raise
        more = True
        while more:
            with self.ledger.transaction():
                more = self.segments.compact_once()
            self.segments.sweep()

    def repair(self) -> None:
        """For writers only: no compaction runs beside them, so an unreadable segment is a damaged one."""
        try:
            self.segments.parts()
        except UnreadableSegment:
            with self.changing():
                self.segments.rebuild(self.captures.puts())

    def next_revision(self, count: int = 1) -> int:
        """The first of `count` that are now taken."""
        return self.ledger.advance("revision", count) - count + 1

    def decide(self, command: Command) -> Event | None:
        is_capture = isinstance(command, CaptureCommand)
        return apply(self.captures.held(command.id) if is_capture else self.site.event(command.id), command)

    def submit(self, commands: Iterable[Command]) -> list[Event | None]:
        """What each command made. No two may be about the same thing."""
        events = [self.decide(command) for command in commands]
        self.record([event for event in events if event])
        return events

    def record(self, events: Sequence[Event]) -> None:
        if buildings := [event for event in events if isinstance(event, BuildingEvent)]:
            self.captures.mark_stale(self.disturbed_by(buildings))
            for building in buildings:
                self.site.record(building)
            self.ledger.advance("site_revision")
            self.ledger.advance("stack")
        if captures := [event for event in events if isinstance(event, CaptureEvent)]:
            self.segments.tombstone(event.id for event in captures)
            for capture in captures:
                if old := self.captures.info(capture.id):
                    self.loose_files.update(filter(None, (old.record.image, old.record.mask)))
                self.captures.record(capture)
            self.segments.append(event for event in captures if isinstance(event, CapturePut))

    def disturbed_by(self, events: Sequence[BuildingEvent]) -> list[str]:
        """The panoramas within reach of what these events, not yet recorded, would change."""
        return self.captures.near([box for event in events for box in self._changed_boxes(event)])

    def _changed_boxes(self, new: BuildingEvent) -> list[Box]:
        old = self.site.event(new.id)
        shapes = [standing(event).shape if event else None for event in (old, new)]
        digests = [shape and shape.shape_digest() for shape in shapes]
        # An operator's removal changes no mask: the building still hides what it hid, and is filtered out.
        stays_hidden = isinstance(new, BuildingRemoved) and new.by_operator
        if digests[0] == digests[1] and (type(old) is type(new) or stays_hidden):
            return []
        return [box for shape in shapes if shape and (box := reach_box(shape))]
