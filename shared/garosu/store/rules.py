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
    is_withdrawn = removal is not None and not removal.by_operator
    match command:
        case RemoveBuilding(at=at):
            if removal:
                return replace(removal, revision=revision, hides_before=revision, by_operator=True)
            return BuildingRemoved(id_, revision, revision, at, True, put)
        case RestoreBuilding():
            return put if removal else None
        case ImportBuilding(source=source, shape=shape):
            if is_withdrawn:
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
