"""How often each visitor may ask."""

import ipaddress
import time
from collections import OrderedDict
from collections.abc import Callable

_MINUTE_S = 60
_MOST_CLIENTS = 100_000


class RateLimit:
    """A bucket for each client that holds a minute's requests. For one thread: the event loop's."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._interval_s = _MINUTE_S / per_minute if per_minute else 0
        self._clock = clock
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def wait_s(self, address: str) -> float:
        """0 if a request may go ahead, and then it is counted."""
        client, now = _client_of(address), self._clock()
        owed_s = max(self._full_at.get(client, now) - now, 0) + self._interval_s
        if owed_s > _MINUTE_S:
            return owed_s - _MINUTE_S
        self._full_at[client] = now + owed_s
        self._full_at.move_to_end(client)
        if len(self._full_at) > _MOST_CLIENTS:
            self._full_at.popitem(last=False)
        return 0


def _client_of(address: str) -> str:
    """One subscriber has a whole /64 of IPv6."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or int(parsed) >> 64)
