"""An operator's changes to what is already stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from garosu.errors import InputError
from garosu.store import rules
from garosu.store.capture_table import NO_SUCH_CAPTURE
from garosu.store.codec import decode_event
from garosu.store.events import BuildingEvent, BuildingRemoved, CaptureRemoved, Event, standing
from garosu.store.labels import check_label, check_unicode
from garosu.store.requests import Edit, Turn
from garosu.store.selection import Selection

MOST_REVISIONS = 2**48


@dataclass(frozen=True)
class RemoveCaptures(Edit[list[str]]):
    """Gives their ids."""

    ids_or_names: tuple[str, ...] = ()
    selection: Selection | None = None
    dry_run: bool = False
    only_ids: bool = False
    """For programs: a removal that is sent twice must not find a file that is named like the id."""

    def plan(self, turn: Turn) -> tuple[list[Event], list[str]]:
        queued = {add.capture_id: add for add in turn.earlier}
        ids = [name if name in queued else self._find(turn, name) for name in self.ids_or_names]
        indexed = _selected(turn, self.selection) if self.selection else []
        # The date and the position of a queued image are not known until it is read.
        if self.selection and self.selection == Selection(self.selection.collection):
            ids += [id_ for id_, add in queued.items() if add.collection == self.selection.collection]
        ids = list(dict.fromkeys([*(id_ for id_ in indexed if id_ not in queued), *ids]))
        events = _events(turn, (rules.RemoveCapture(id_, turn.revision) for id_ in ids))
        # What is there goes at its own revision, and so its replacement still comes.
        replaced = sorted((queued.keys() & indexed) - set(ids))
        events += [
            CaptureRemoved(id_, held.revision) for id_ in replaced if (held := turn.index.captures.held(id_))
        ]
        return events, ids + replaced

    def _find(self, turn: Turn, name: str) -> str:
        if self.only_ids and not turn.index.captures.info(name):
            raise InputError(name, NO_SUCH_CAPTURE)
        return turn.index.captures.find(name).record.id


@dataclass(frozen=True)
class EditBuilding(Edit[None]):
    building_id: str
    attributes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.attributes.items():
            check_label(f"building {self.building_id}", "fact's name", name)
            check_unicode(f"building {self.building_id}", name, value)

    def plan(self, turn: Turn) -> tuple[list[Event], None]:
        _check_known(turn, self.building_id)
        return _events(turn, [rules.EditBuilding(self.building_id, turn.revision, self.attributes)]), None


@dataclass(frozen=True)
class RemoveBuilding(Edit[list[str]]):
    """Gives the ids of the photos that go with it."""

    building_id: str
    dry_run: bool = False

    def plan(self, turn: Turn) -> tuple[list[Event], list[str]]:
        _check_known(turn, self.building_id)
        # A queued add decides what its id will show.
        shows: dict[str, str | None] = dict.fromkeys(
            turn.index.captures.photos_only_of(self.building_id), self.building_id
        )
        shows |= {add.capture_id: add.sole_building for add in turn.earlier}
        photos = sorted(id_ for id_, building_id in shows.items() if building_id == self.building_id)
        removal = rules.RemoveBuilding(self.building_id, turn.revision, datetime.now(UTC))
        return _events(turn, [removal, *(rules.RemoveCapture(id_, turn.revision) for id_ in photos)]), photos


@dataclass(frozen=True)
class RestoreBuilding(Edit[None]):
    building_id: str

    def plan(self, turn: Turn) -> tuple[list[Event], None]:
        _check_known(turn, self.building_id)
        if events := _events(turn, [rules.RestoreBuilding(self.building_id, turn.revision)]):
            return events, None
        raise InputError(f"building {self.building_id}", "has not been removed")


@dataclass(frozen=True)
class MergeArchive(Edit[int]):
    """Adds an archive's buildings, and sets its revisions aside. Gives what to add to those of its captures.

    Shifted past all that is here, they keep their order among themselves.
    """

    building_events: list[bytes]
    last_revision: int

    def __post_init__(self) -> None:
        if not 0 <= self.last_revision < MOST_REVISIONS:
            raise InputError("archive", "its revision is out of range")

    @property
    def revisions(self) -> int:
        return max(self.last_revision, 1)

    def plan(self, turn: Turn) -> tuple[list[Event], int]:
        shift, merged = turn.revision - 1, list[Event]()
        for event in map(decode_event, self.building_events):
            if not (isinstance(event, BuildingEvent) and 0 < event.revision <= self.last_revision):
                raise InputError("archive", "one of its buildings is damaged")
            merged.append(rules.merged(turn.index.site.event(event.id), _shifted(event, shift)))
        return merged, shift


def _shifted(event: BuildingEvent, shift: int) -> BuildingEvent:
    put = replace(standing(event), revision=standing(event).revision + shift)
    if isinstance(event, BuildingRemoved):
        return replace(
            event, revision=event.revision + shift, hides_before=event.hides_before + shift, last=put
        )
    return put


def _events(turn: Turn, commands: Iterable[rules.Command]) -> list[Event]:
    return [event for command in commands if (event := turn.index.decide(command))]


def _selected(turn: Turn, selection: Selection) -> list[str]:
    if selection == Selection():
        raise InputError("remove", "nothing was selected: give a collection, a date or a box")
    name, captures = selection.collection, turn.index.captures
    ids = [info.record.id for info in captures.infos(selection)]
    is_known = ids or name is None or any(add.collection == name for add in turn.earlier)
    if not (is_known or any(captures.infos(Selection(collection=name)))):
        raise InputError(f"collection {name}", "is not in the database; `garosu info` shows them")
    return ids


def _check_known(turn: Turn, building_id: str) -> None:
    is_queued = any(add.sole_building == building_id for add in turn.earlier)
    if not (is_queued or turn.index.site.event(building_id) or turn.index.stack().views_of(building_id)):
        raise no_such_building(building_id)


def no_such_building(building_id: str) -> InputError:
    return InputError(
        f"building {building_id}", "is not in the database; `garosu list --buildings` shows them"
    )
