"""The captures' positions in Redis: one geo set, which also holds the sequence of the log that it is at."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from garosu.errors import UnavailableError
from garosu.geo import Position
from garosu.search.protocols import Area
from garosu_services.runtime.settings import Settings

# Within the set, it cannot outlive the positions. No geohash is negative, so no search finds it.
_SEQUENCE = "sequence"
_CAPTURE = "capture "
_HIGHEST_LAT, _HIGHEST_SEARCHED_LAT = 85.0, 80.0
_WIDEST_RADIUS_M = 1000
"""Beyond it, listing the members takes longer than filtering the stack does."""
# Redis measures on a sphere, and rounds positions. The stack filters exactly afterwards.
_PADDING_SHARE, _PADDING_M = 0.02, 2.0
_MEMBERS_AT_ONCE = 5000


class GeoSet:
    def __init__(self, settings: Settings, timeout_s: float) -> None:
        uses_tls = settings.redis_url.startswith("rediss:")
        self._redis = redis.Redis.from_url(
            settings.redis_url,
            password=settings.secret("redis_password"),
            socket_timeout=timeout_s,
            socket_connect_timeout=timeout_s,
            retry=Retry(NoBackoff(), 0),
            **({"ssl_ca_certs": settings.tls_ca} if uses_tls else {}),
        )

    @staticmethod
    def covers(area: Area) -> bool:
        return abs(area.centre.lat) <= _HIGHEST_SEARCHED_LAT and area.radius_m <= _WIDEST_RADIUS_M

    def search(self, log_id: str, sequence: int, area: Area) -> list[str] | None:
        """The captures in an area and a little beyond, or None if the set is not at this sequence."""
        side_m = 2 * (area.radius_m * (1 + _PADDING_SHARE) + _PADDING_M)
        with _reporting(), self._redis.pipeline() as both:
            both.zscore(_key(log_id), _SEQUENCE)
            centre = {"longitude": area.centre.lon, "latitude": area.centre.lat}
            both.geosearch(_key(log_id), width=side_m, height=side_m, unit="m", **centre)  # type: ignore[arg-type]
            score, members = both.execute()
        return [member.decode().removeprefix(_CAPTURE) for member in members] if score == -sequence else None

    def advance(self, log_id: str, old: int, new: int, moved: Mapping[str, Position | None]) -> bool:
        """False, with nothing written, if the set is not at `old`."""
        key = _key(log_id)
        with _reporting(), self._redis.pipeline() as change:
            change.watch(key)  # type: ignore[no-untyped-call]
            if change.zscore(key, _SEQUENCE) != -old:
                return False
            change.multi()
            if moved:
                change.zrem(key, *(_CAPTURE + capture_id for capture_id in moved))
            _add(change, key, new, moved)
            change.execute()
        return True

    def rebuild(self, log_id: str, sequence: int, positions: Mapping[str, Position]) -> None:
        with _reporting(), self._redis.pipeline() as change:
            change.unlink(_key(log_id))
            _add(change, _key(log_id), sequence, positions)
            change.execute()


def _key(log_id: str) -> str:
    return f"garosu:{log_id}:captures"


def _add(change: Any, key: str, sequence: int, positions: Mapping[str, Position | None]) -> None:
    members = (
        (p.lon, p.lat, _CAPTURE + id_) for id_, p in positions.items() if p and abs(p.lat) <= _HIGHEST_LAT
    )
    while some := list(islice(members, _MEMBERS_AT_ONCE)):
        change.geoadd(key, [value for member in some for value in member])
    change.zadd(key, {_SEQUENCE: -sequence})


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise UnavailableError(f"Redis: {error}") from error
