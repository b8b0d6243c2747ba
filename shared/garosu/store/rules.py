"""What a write does. Pure, and per id: the highest revision wins, whatever order commands arrive in."""

from dataclasses import dataclass, replace
from datetime import datetime

from garosu.site.building import Building
from garosu.store.events import (
    BuildingEvent,
    BuildingPut,
    BuildingRemoved,
    CaptureEvent,
    CapturePut,
    CaptureRecord,
    CaptureRemoved,
    Event,
    is_withdrawn,
    standing,
)


@dataclass(frozen=True, slots=True)
class HeldCapture:
    """The state of a capture's id."""

    revision: int
    site_revision: int
    record: CaptureRecord | None
    """None once it is removed."""


@dataclass(frozen=True, slots=True)
class PutCapture:
    put: CapturePut
    may_replace: bool
    """Only a user's own id replaces a capture."""

    @property
    def id(self) -> str:
        return self.put.id


@dataclass(frozen=True, slots=True)
class _Command:
    id: str
    revision: int


@dataclass(frozen=True, slots=True)
class RemoveCapture(_Command):
    pass


@dataclass(frozen=True, slots=True)
class ImportBuilding(_Command):
    source: str
    shape: Building


@dataclass(frozen=True, slots=True)
class WithdrawBuilding(_Command):
    """Its source no longer lists it."""

    source: str
    at: datetime


@dataclass(frozen=True, slots=True)
class EditBuilding(_Command):
    attributes: dict[str, str]


@dataclass(frozen=True, slots=True)
class RemoveBuilding(_Command):
    at: datetime


@dataclass(frozen=True, slots=True)
class RestoreBuilding(_Command):
    pass


CaptureCommand = PutCapture | RemoveCapture
BuildingCommand = ImportBuilding | WithdrawBuilding | EditBuilding | RemoveBuilding | RestoreBuilding
Command = CaptureCommand | BuildingCommand
State = HeldCapture | BuildingEvent | None


def apply(state: State, command: Command) -> Event | None:
    """The event that a command makes, given the state of its id; None if it changes nothing."""
    if isinstance(command, CaptureCommand):
        assert not isinstance(state, BuildingEvent)
        return _apply_to_capture(state, command)
    assert not isinstance(state, HeldCapture)
    if state is not None and state.revision >= command.revision:
        return None
    return _apply_to_building(state, command)


def wanted(held: HeldCapture | None, record: CaptureRecord, may_replace: bool) -> bool:
    """Whether an add would change anything, and so is worth extracting."""
    if held is None or held.record is None:
        return True
    corrected = record.correction not in (None, held.record.correction)
    return may_replace and (record != held.record or corrected)


def with_correction(held: HeldCapture | None, record: CaptureRecord) -> CaptureRecord:
    """A correction holds while the image and the pose that it corrects do, whatever else a table changes."""
    if held and (old := held.record) and (old.image, old.pose) == (record.image, record.pose):
        return replace(record, correction=old.correction)
    return record


def merged(state: BuildingEvent | None, incoming: BuildingEvent) -> BuildingEvent:
    """Another database's building wins, but takes away no source or edit that it knows nothing of."""
    if state is None:
        return incoming
    ours, theirs = standing(state), standing(incoming)
    own_shapes = {} if is_withdrawn(state) else ours.shapes
    others = {source: shape for source, shape in own_shapes.items() if source not in theirs.shapes}
    put = replace(theirs, shapes=others | theirs.shapes, edits=ours.edits | theirs.edits)
    if is_withdrawn(incoming) and others:
        put = replace(put, revision=incoming.revision, shapes=others)
        return replace(state, revision=put.revision, last=put) if isinstance(state, BuildingRemoved) else put
    return replace(incoming, last=put) if isinstance(incoming, BuildingRemoved) else put


def _apply_to_capture(held: HeldCapture | None, command: CaptureCommand) -> CaptureEvent | None:
    if isinstance(command, RemoveCapture):
        # Also for an id not yet seen: its add may still be on the way.
        return (
            CaptureRemoved(command.id, command.revision)
            if not held or held.revision < command.revision
            else None
        )
    put = command.put
    if held is None:
        return put
    if put.revision == held.revision:
        is_newer_cut = held.record is not None and put.site_revision > held.site_revision
        return put if is_newer_cut else None
    is_allowed = command.may_replace or held.record in (None, put.info.record)
    return put if put.revision > held.revision and is_allowed else None


def _apply_to_building(state: BuildingEvent | None, command: BuildingCommand) -> BuildingEvent | None:
    id_, revision = command.id, command.revision
    removal = state if isinstance(state, BuildingRemoved) else None
    put = replace(standing(state), revision=revision) if state else BuildingPut(id_, revision)
    match command:
        case RemoveBuilding(at=at):
            if removal:
                return replace(removal, revision=revision, hides_before=revision, by_operator=True)
            return BuildingRemoved(id_, revision, revision, at, True, put)
        case RestoreBuilding():
            return put if removal else None
        case ImportBuilding(source=source, shape=shape):
            if is_withdrawn(state):
                return replace(put, shapes={source: shape})
            if (old := put.shapes.get(source)) and _is_same(old, shape):
                return None
            put = replace(put, shapes=put.shapes | {source: shape})
        case WithdrawBuilding(source=source, at=at):
            others = {name: shape for name, shape in put.shapes.items() if name != source}
            if source not in put.shapes or (removal and not others):
                return None
            if not others:
                return BuildingRemoved(id_, revision, revision, at, False, put)
            put = replace(put, shapes=others)
        case EditBuilding(attributes=attributes):
            put = replace(put, edits=put.edits | attributes)
    return replace(removal, revision=revision, last=put) if removal else put


def _is_same(old: Building, new: Building) -> bool:
    return (old.shape_digest(), old.footprint, old.attributes) == (
        new.shape_digest(),
        new.footprint,
        new.attributes,
    )
