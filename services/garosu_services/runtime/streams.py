"""The three JetStream streams. They are read by sequence, so a reader leaves no state on the server."""

import json
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import APIError, NotFoundError

from garosu.errors import UnavailableError
from garosu_services.runtime.bus import TIMEOUT_S, Bus

_SEQUENCE_NOT_FOUND = 10043
_LONGEST_LAG_S = 10


class MissingStreamError(UnavailableError):
    pass


@dataclass(frozen=True, slots=True)
class Stored:
    sequence: int
    subject: str
    data: bytes


@dataclass(frozen=True, slots=True)
class StreamState:
    id: str
    """Another one means that NATS has lost the stream, and it was made again."""
    last_sequence: int
    size_bytes: int


class Stream:
    """`GAROSU_LOG` holds the subjects `garosu.log.*`, and so on."""

    def __init__(self, bus: Bus, kind: str) -> None:
        self.bus, self.name, self.prefix = bus, f"GAROSU_{kind.upper()}", f"garosu.{kind}."
        self.announcements = f"garosu.stored.{kind}.>"
        """Each message's headers are published here once it is stored."""

    def declare(self, replicas: int, limit_per_subject: int | None = None) -> None:
        """Limits retention, and never a work queue, which can strand jobs after a kill."""
        jetstream = self.bus.jetstream
        config = api.StreamConfig(
            self.name,
            subjects=[f"{self.prefix}>"],
            num_replicas=replicas,
            allow_direct=True,
            discard=api.DiscardPolicy.NEW,
            max_msgs_per_subject=limit_per_subject or -1,
            discard_new_per_subject=bool(limit_per_subject),
            republish=api.RePublish(f"{self.prefix}>", self.announcements, headers_only=True),
            metadata={"garosu": uuid.uuid4().hex},
        )
        with self._reporting():
            try:
                info = self.bus.run(jetstream.stream_info(self.name))
            except NotFoundError:
                self.bus.run(jetstream.add_stream(config))
                return
            # NATS would meet a lower limit by dropping what is queued.
            if limit_per_subject and info.state.messages > limit_per_subject:
                config.max_msgs_per_subject = max(limit_per_subject, info.config.max_msgs_per_subject)
            config.metadata = {"garosu": (info.config.metadata or {})["garosu"]}
            self.bus.run(jetstream.update_stream(config))

    def declare_consumer(self, name: str, topics: Iterable[str], timeout_s: float) -> None:
        """A message is delivered again until it is acknowledged: past `max_deliver` it would just vanish."""
        subjects = [self.prefix + topic for topic in topics]
        config = api.ConsumerConfig(
            durable_name=name, filter_subjects=subjects, ack_wait=timeout_s, max_deliver=-1
        )
        with self._reporting():
            self.bus.run(self.bus.jetstream.add_consumer(self.name, config))

    def state(self) -> StreamState:
        with self._reporting():
            info = self.bus.run(self.bus.jetstream.stream_info(self.name))
        return StreamState((info.config.metadata or {})["garosu"], info.state.last_seq, info.state.bytes)

    def topics(self) -> Iterator[str]:
        offset = 0
        while True:
            page = self._api("INFO", {"subjects_filter": f"{self.prefix}*", "offset": offset})
            subjects = page["state"].get("subjects") or {}
            yield from (subject.removeprefix(self.prefix) for subject in subjects)
            if not subjects or (offset := offset + len(subjects)) >= page["total"]:
                return

    def publish(
        self, topic: str, data: bytes, message_id: str | None = None, after: int | None = None
    ) -> int:
        """Returns its sequence once it is on disk. With `after`, it is stored only if that is the last."""
        given = {"Nats-Msg-Id": message_id, "Nats-Expected-Last-Sequence": after}
        headers = {name: str(value) for name, value in given.items() if value is not None}
        with self._reporting():
            return self.bus.run(self.bus.jetstream.publish(self.prefix + topic, data, headers=headers)).seq

    def first_from(self, sequence: int, topic: str = "*") -> Stored | None:
        return self._get(seq=sequence, subject=self.prefix + topic, next=True)

    def at(self, sequence: int) -> Stored | None:
        return self._get(seq=sequence)

    def last(self, topic: str) -> Stored | None:
        return self._get(subject=self.prefix + topic)

    def delete(self, sequence: int) -> None:
        self._api("MSG.DELETE", {"seq": sequence, "no_erase": True})

    def purge(self, topic: str) -> None:
        self._api("PURGE", {"filter": self.prefix + topic})

    def _get(self, **which: Any) -> Stored | None:
        with self._reporting(), suppress(NotFoundError):
            found = self.bus.run(self.bus.jetstream.get_msg(self.name, direct=True, **which))
            return Stored(found.seq or 0, found.subject or "", found.data or b"")
        return None

    def _api(self, call: str, request: dict[str, object]) -> Any:
        subject, content = f"$JS.API.STREAM.{call}.{self.name}", json.dumps(request).encode()
        reply = json.loads(self.bus.run(self.bus.client.request(subject, content, TIMEOUT_S)).data)
        if (error := reply.get("error")) and not (call == "MSG.DELETE" and _is_gone(error)):
            raise UnavailableError(f"{self.name}: {error.get('description')}")
        return reply

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except NotFoundError as error:
            raise MissingStreamError(f"NATS has no stream {self.name} yet; the indexer makes it") from error
        except APIError as error:
            raise UnavailableError(f"{self.name}: {error.description}") from error


def _is_gone(error: dict[str, Any]) -> bool:
    """Its code says only that a deletion failed."""
    return error.get("err_code") == _SEQUENCE_NOT_FOUND or "no message found" in error.get("description", "")


class Head:
    """Where a stream ends, as last heard. An announcement can be missed, so `refresh` asks."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._moved = threading.Condition()
        self.id, self.sequence = "", 0
        self._short_since: float | None = None
        stream.bus.subscribe(stream.announcements, self._announced)

    def refresh(self) -> StreamState:
        known, state, now = self.sequence, self._stream.state(), time.monotonic()
        with self._moved:
            self._short_since = None if state.last_sequence >= known else self._short_since or now
            # A cluster's new leader can lag for a moment. If it lasts, an older store has been restored.
            if state.id != self.id or now - (self._short_since or now) > _LONGEST_LAG_S:
                self.id, self.sequence, self._short_since = state.id, 0, None
        self.has_seen(state.last_sequence)
        return state

    def has_seen(self, sequence: int) -> None:
        with self._moved:
            self.sequence = max(self.sequence, sequence)
            self._moved.notify_all()

    def wait_past(self, sequence: int, timeout_s: float) -> bool:
        with self._moved:
            return self._moved.wait_for(lambda: self.sequence > sequence, timeout_s)

    def _announced(self, message: Msg) -> None:
        self.has_seen(int((message.headers or {}).get("Nats-Sequence", 0)))
