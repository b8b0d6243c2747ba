"""Which indexer writes. Any other stands by. Safety does not rest on this: see `Journal`."""

import threading
from contextlib import suppress

from nats.js.api import KeyValueConfig
from nats.js.errors import APIError, KeyNotFoundError
from nats.js.kv import KeyValue

from garosu.errors import DatabaseError, UnavailableError
from garosu_services.runtime.bus import Bus

RENEW_EVERY_S = 1.0
_LASTS_S = 6
_KEY = "indexer"


class Lease:
    def __init__(self, bus: Bus, identity: str, replicas: int) -> None:
        """An indexer that restarts in its own folder has its old identity, and need not wait."""
        self._bus, self._identity = bus, identity.encode()
        self._config = KeyValueConfig("GAROSU_LEASE", ttl=_LASTS_S, replicas=replicas)
        self._bucket: KeyValue | None = None
        self._turn = threading.Lock()
        self._is_released = False

    def acquire(self) -> None:
        if not self._write(self._identity):
            raise UnavailableError("another indexer is at work; standing by")

    def renew(self) -> None:
        with self._turn:
            if not (self._is_released or self._write(self._identity)):
                raise DatabaseError("another indexer has taken over")

    def release(self) -> None:
        with self._turn, suppress(UnavailableError):
            self._is_released = True
            self._write(b"")

    def _write(self, value: bytes) -> bool:
        run = self._bus.run
        try:
            self._bucket = self._bucket or run(self._bus.jetstream.create_key_value(self._config))
            holder, revision = None, 0
            with suppress(KeyNotFoundError):
                entry = run(self._bucket.get(_KEY))
                holder, revision = entry.value, entry.revision or 0
            if holder and holder != self._identity:
                return False
            run(self._bucket.update(_KEY, value, last=revision))
        except APIError as error:
            raise UnavailableError(f"the indexers' lease: {error.description}") from error
        return True
