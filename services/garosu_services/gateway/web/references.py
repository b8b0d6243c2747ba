"""Facade crops for visitors, who may see those of their own answer and nothing else that is stored."""

import base64
import hmac
import time
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import msgspec

from garosu import Answer, Database, InputError, Pose
from garosu.search.segment import Key
from garosu.store.events import CaptureInfo
from garosu_services.gateway.web.errors import Refusal
from garosu_services.gateway.web.responses import jpeg_of
from garosu_services.runtime.settings import Settings

LIFETIME_S = 600
MOST_SHOWN = 5
LEAST_CONFIDENCE = 0.5
"""Any photo has candidates. Without this, a sweep of positions with one photo would collect the district."""
_CACHED = 512
_SIGNATURE_BYTES = 16


@dataclass(frozen=True, slots=True)
class Reference:
    """The view that matched, cropped to the building."""

    url: str
    credit: str | None
    captured_on: date | None


class References:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        # Replicas share the token, so each honours the others' tickets.
        self._key = hmac.digest(settings.secret("token").encode(), b"garosu view tickets", "sha256")
        self._drawn = lru_cache(_CACHED)(self._draw)

    def of(self, answer: Answer) -> list[Reference | None]:
        """One for each candidate."""
        shown = MOST_SHOWN if self._settings.show_views and answer.confidence >= LEAST_CONFIDENCE else 0
        return [
            self._reference(Key(c.building_id, c.capture_id, c.view)) if rank < shown else None
            for rank, c in enumerate(answer.candidates)
        ]

    def jpeg(self, ticket: str) -> bytes:
        view = self._view_of(ticket)
        try:
            info = self._database.capture(view.capture_id)
            return self._drawn(view, info, info.record.current_pose)
        except InputError:
            raise Refusal(404, "view", "it has been removed") from None

    def _draw(self, view: Key, *_: CaptureInfo | Pose | None) -> bytes:
        """The other arguments keep a changed capture from being served out of the cache."""
        return jpeg_of(self._database.facade(view))

    def _reference(self, view: Key) -> Reference | None:
        try:
            record = self._database.capture(view.capture_id).record
        except InputError:
            return None  # removed since it matched
        credit = self._settings.credits.get(record.collection or "", self._settings.credit)
        captured_on = record.captured_at.date() if record.captured_at else None
        return Reference(f"/v1/views/{self._ticket(view)}", credit or record.collection, captured_on)

    def _ticket(self, view: Key) -> str:
        content = msgspec.msgpack.encode((view, int(time.time()) + LIFETIME_S))
        return base64.urlsafe_b64encode(self._signature(content) + content).decode().rstrip("=")

    def _view_of(self, ticket: str) -> Key:
        try:
            signed = base64.urlsafe_b64decode(ticket + "==")
        except ValueError:
            signed = b""
        signature, content = signed[:_SIGNATURE_BYTES], signed[_SIGNATURE_BYTES:]
        if self._settings.show_views and hmac.compare_digest(signature, self._signature(content)):
            view, expires_at = msgspec.msgpack.decode(content, type=tuple[Key, int])
            if time.time() <= expires_at:
                return view
        raise Refusal(404, "view", "its link is wrong or has expired; recognise the photo again")

    def _signature(self, content: bytes) -> bytes:
        return hmac.digest(self._key, content, "sha256")[:_SIGNATURE_BYTES]
