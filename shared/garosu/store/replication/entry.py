"""One message of the log: all that one write did."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from msgspec import Struct

from garosu.store.codec import FORMAT_VERSION, check_format, decode, decode_event, encode, encode_event
from garosu.store.events import (
    BuildingEvent,
    BuildingRemoved,
    CaptureEvent,
    Event,
    standing,
)


class Generation(Struct, frozen=True):
    """One extraction of all the captures."""

    profile: str
    fingerprint: str
    tables: bytes


class Generations(Struct, frozen=True):
    current: Generation
    next: Generation | None = None
    """What a reindex is building."""


class Facts(NamedTuple):
    """What a search needs of a building event, so that a replica decodes no mesh."""

    id: str
    attributes: bytes
    """A msgpack map."""
    hides_before: int | None
    keeps_decoys: bool

    @classmethod
    def of(cls, event: BuildingEvent) -> Self:
        put = standing(event)
        if isinstance(event, BuildingRemoved):
            return cls(
                put.id, encode(put.attributes), event.hides_before, event.by_operator and bool(put.shapes)
            )
        return cls(put.id, encode(put.attributes), None, False)


class Entry(Struct, frozen=True, omit_defaults=True):
    """It is deleted once nothing in it is current, so the log has gaps, and holds little but what is live."""

    format: int
    captures: list[bytes] = []
    buildings: list[bytes] = []
    facts: list[Facts] = []
    generations: Generations | None = None
    horizon: int = 0
    """Removals up to this sequence may be deleted from now on."""
    note: bytes = b""
    """The indexer's own bookkeeping."""

    @classmethod
    def of(cls, events: Sequence[Event], note: bytes, generations: Generations | None, horizon: int) -> Self:
        buildings = [event for event in events if isinstance(event, BuildingEvent)]
        captures = [encode_event(event) for event in events if isinstance(event, CaptureEvent)]
        encoded, facts = list(map(encode_event, buildings)), list(map(Facts.of, buildings))
        return cls(FORMAT_VERSION, captures, encoded, facts, generations, horizon, note)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        entry = decode(content, cls)
        check_format(entry.format)
        return entry

    def capture_events(self) -> Iterator[CaptureEvent]:
        return (event for event in map(decode_event, self.captures) if isinstance(event, CaptureEvent))

    def events(self) -> list[Event]:
        return list(map(decode_event, self.buildings + self.captures))


class Cursor(Struct, frozen=True):
    """How far a copy has followed."""

    log_id: str = ""
    born: int = 0
    """Where the log ended when this copy began, empty."""
    applied: int = 0
    synced: int = 0
    """Where the log ended when this copy last had all of it."""

    def may_have_missed_a_removal(self, sequence: int, entry: Entry) -> bool:
        return entry.horizon > self.synced and sequence > self.born
