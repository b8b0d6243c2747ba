"""Replaces one named source of buildings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from garosu.errors import InputError
from garosu.site.building import RAY_REACH_M, Building
from garosu.store.events import BuildingEvent, BuildingRemoved, Event, is_withdrawn, standing
from garosu.store.index import Index
from garosu.store.labels import check_label
from garosu.store.requests import Edit, Turn
from garosu.store.rules import ImportBuilding, WithdrawBuilding, apply


@dataclass(frozen=True, slots=True)
class SiteChanges:
    source: str
    added: int
    changed: int
    unchanged: int
    dropped: int
    """No longer in the source. They are removed, unless another source has them."""
    kept_removed: int
    """In the file, but removed by an operator."""
    panoramas_in_reach: int
    """Of a building that changed. Only those that can see it are extracted again."""


@dataclass(frozen=True)
class ImportSite(Edit[SiteChanges]):
    source: str
    buildings: list[Building]
    is_named: bool = True
    """If the source is only named for a file, it must share a building with what it replaces."""
    dry_run: bool = False

    def plan(self, turn: Turn) -> tuple[list[Event], SiteChanges]:
        check_label("site", "source", self.source)
        if len({building.id for building in self.buildings}) < len(self.buildings):
            raise InputError(self.source, "two buildings have one id")
        for building in self.buildings:
            check_label(self.source, "building's id", building.id)
        events, changes = _plan(turn.index, self.source, self.buildings, turn.revision, self.is_named)
        return [*events], changes


def _plan(
    index: Index, source: str, buildings: Sequence[Building], revision: int, is_named: bool
) -> tuple[list[BuildingEvent], SiteChanges]:
    before = index.site.ids_from(source)
    dropped = sorted(before - {building.id for building in buildings})
    if before and len(dropped) == len(before) and not is_named:
        raise InputError(
            source,
            f"has none of the {len(before):,} buildings that an earlier file of this name had. Give "
            "--source with a new name if it is another tile, or with this name to replace them",
        )
    events = []
    added = changed = kept_removed = 0
    for building in buildings:
        state = index.site.event(building.id)
        _check_same_place(state, source, building)
        event = apply(state, ImportBuilding(building.id, revision, source, building))
        events.append(event)
        if isinstance(event or state, BuildingRemoved):
            kept_removed += 1
        elif event:
            changed += building.id in before
            added += building.id not in before
    now = datetime.now(UTC)
    withdrawals = [
        event for id_ in dropped if (event := index.decide(WithdrawBuilding(id_, revision, source, now)))
    ]
    made = [event for event in events + withdrawals if isinstance(event, BuildingEvent)]
    unchanged = len(buildings) - added - changed - kept_removed
    in_reach = len(index.disturbed_by(made))
    return made, SiteChanges(source, added, changed, unchanged, len(withdrawals), kept_removed, in_reach)


def _check_same_place(state: BuildingEvent | None, source: str, building: Building) -> None:
    """Tiles that overlap share buildings. Tiles that each count from 1 only share numbers."""
    if state is None or is_withdrawn(state):
        return
    for other_source, other in standing(state).shapes.items():
        apart_m = max(map(abs, other.origin.offsets_m(building.origin.lat, building.origin.lon)))
        if other_source != source and apart_m > RAY_REACH_M:
            raise InputError(
                source,
                f"building {building.id} is also in {other_source}, {apart_m:,.0f} m away. Ids must be "
                f"unique across sources: choose another --id-field, or replace with --source {other_source}",
            )
