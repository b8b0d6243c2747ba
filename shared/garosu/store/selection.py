"""Ways to name a set of captures."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from garosu.captures.dates import parse_date
from garosu.errors import InputError
from garosu.geo import Position


@dataclass(frozen=True, slots=True)
class Selection:
    """Captures that meet every condition given. One without a date or a position meets none on these."""

    collection: str | None = None
    before: datetime | date | str | None = None
    """A date or a time, in UTC unless it has an offset."""
    bbox: tuple[float, float, float, float] | None = None
    """West, south, east and north, as in GeoJSON. West exceeds east only across the antimeridian."""

    def __post_init__(self) -> None:
        if self.before:
            object.__setattr__(self, "before", parse_date(str(self.before)))
        if self.bbox:
            west, south, east, north = self.bbox
            Position(south, west), Position(north, east)
            # Swapped corners would otherwise select nearly the whole globe.
            if south > north or 0 < west - east < 180:
                raise InputError(f"bbox {self.bbox}", "must be west,south,east,north")

    @classmethod
    def from_text(cls, collection: str | None, before: str | None, bbox: str | None) -> "Selection":
        box = None
        if bbox is not None:
            try:
                west, south, east, north = map(float, bbox.split(","))
            except ValueError:
                raise InputError(f"bbox {bbox}", "must be four numbers: west,south,east,north") from None
            box = west, south, east, north
        return cls(collection, None if before is None else parse_date(before), box)

    def as_sql(self) -> tuple[str, list[object]]:
        conditions, values = ["info IS NOT NULL"], list[object]()
        if self.collection is not None:
            conditions.append("collection = ?")
            values.append(self.collection)
        if isinstance(self.before, datetime):
            conditions.append("captured_at < ?")
            values.append(self.before.timestamp())
        if self.bbox:
            west, south, east, north = self.bbox
            conditions.append(
                f"lat BETWEEN ? AND ? AND (lon >= ? {'AND' if west <= east else 'OR'} lon <= ?)"
            )
            values += [south, north, west, east]
        return " AND ".join(conditions), values


def in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
