"""An unsure query sends its photo again for each further stage, and decoding can cost more than the stage."""

import time
from collections import deque

from garosu.captures.query_picture import QueryPicture
from garosu.features.local import WORKING_SIDE
from garosu_services.runtime.photos import open_visitors_photo

KEPT_S = 2.0
_MOST = 8


class RecentPhotos:
    def __init__(self) -> None:
        self._kept: deque[tuple[float, QueryPicture]] = deque(maxlen=_MOST)

    def open(self, content: bytes) -> QueryPicture:
        photo = QueryPicture.of(open_visitors_photo(content), WORKING_SIDE)
        self._kept.append((time.monotonic(), photo))
        return photo

    def reopen(self, content: bytes) -> QueryPicture:
        """Another replica may have had the first stage."""
        return next((p for _, p in self._kept.copy() if p.data == content), None) or self.open(content)

    def forget_old(self) -> None:
        """A visitor's photo does not stay in memory until the next visitor comes."""
        while self._kept and time.monotonic() - self._kept[0][0] > KEPT_S:
            self._kept.popleft()
