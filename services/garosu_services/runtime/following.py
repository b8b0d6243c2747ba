"""What a retriever and a verifier share: a replica that follows the log, and serves once it has caught up."""

import threading
import time

from prometheus_client import Gauge

from garosu.client.channel import WrongStackError
from garosu.errors import UnavailableError
from garosu.profiles import profile_named
from garosu.search.rehearsal import rehearse
from garosu.search.segment import Codes
from garosu.store.replication.contents import Contents, Locate
from garosu.store.replication.entry import Cursor
from garosu.store.replication.replica import Replica
from garosu_services.runtime.bus import Bus
from garosu_services.runtime.calls import current_call
from garosu_services.runtime.event_log import EventLog, Logged
from garosu_services.runtime.process import Process, log
from garosu_services.runtime.stages import Target, unstamped

_CHECK_EVERY_S = 0.5
_SNAPSHOT_EVERY_S = 2.0
_LONGEST_WAIT_S = 1.0
"""For an entry that a request depends on. After that, another replica is a better bet."""
_BEHIND_AFTER_S = 3.0

_LAG = Gauge("garosu_replica_lag_entries", "Entries of the log that are not applied yet")
_SEQUENCE = Gauge("garosu_log_sequence", "The last entry applied")
_DESCRIPTORS = Gauge("garosu_descriptors", "Live descriptors of this shard", ["shard"])
_BYTES = Gauge("garosu_descriptor_bytes", "Size of the stack's segments")


class Follower:
    def __init__(self, process: Process, codes: Codes, locate: Locate | None = None) -> None:
        self._process, self._codes, settings = process, codes, process.settings
        folder = process.claim_folder(f"{process.name}-{settings.shard}-of-{settings.shards}")
        self._replica = Replica(folder, codes, settings.shard, settings.shards, locate)
        self._applied = threading.Condition()
        self._rehearsed: set[str] = set()
        self._checked_at = 0.0
        process.on_stop.callback(self._replica.tidy)

    def start(self) -> None:
        process = self._process
        self._log = EventLog(Bus(process))
        _LAG.set_function(lambda: max(self._log.head.sequence - self.cursor.applied, 0))
        _SEQUENCE.set_function(lambda: self.cursor.applied)
        _DESCRIPTORS.labels(process.settings.shard).set_function(lambda: len(self._replica.contents.own))
        _BYTES.set_function(lambda: self._replica.contents.size_bytes)
        process.repeat(self._follow)
        process.repeat(self._replica.tidy, _SNAPSHOT_EVERY_S)

    def contents_for(self, target: Target) -> Contents:
        """Waits briefly for what the caller has already seen."""
        call, settings = current_call(), self._process.settings
        if (target.shard, target.shards) != (settings.shard, settings.shards):
            raise WrongStackError(
                f"a {self._process.name} of shard {settings.shard} of {settings.shards} is listed as "
                f"{target.shard} of {target.shards}; see GAROSU_SHARD and the gateway's lists"
            )
        with self._applied:
            self._applied.wait_for(
                lambda: self.cursor.applied >= call.sequence, call.remaining_s(_LONGEST_WAIT_S)
            )
        contents = self._replica.contents
        if contents.sequence < call.sequence or not self.cursor.synced:
            raise UnavailableError(f"the {self._process.name} of shard {settings.shard} is catching up")
        if contents.fingerprint != unstamped(target.fingerprint):
            raise WrongStackError("the database has been reindexed")
        call.has_seen(contents.sequence)
        return contents

    @property
    def cursor(self) -> Cursor:
        return self._replica.cursor

    def reset(self, cursor: Cursor) -> None:
        self._process.set_ready(False)
        self._replica.reset(cursor)

    def apply(self, logged: Logged) -> None:
        self._replica.apply(logged.sequence, logged.entry)
        with self._applied:
            self._applied.notify_all()
        log.debug("applied", sequence=logged.sequence)

    def mark_synced(self) -> None:
        self._replica.mark_synced()

    def _follow(self) -> None:
        self._log.head.wait_past(self.cursor.applied, _CHECK_EVERY_S if self._checked_at else 0)
        if (
            self._log.head.sequence <= self.cursor.applied
            or time.monotonic() - self._checked_at > _BEHIND_AFTER_S
        ):
            self._log.check(self)
            self._checked_at = time.monotonic()
        goal, set_at = self._log.head.sequence, time.monotonic()
        for logged in self._log.catch_up(self):
            if logged.sequence >= goal:
                goal, set_at = self._log.head.sequence, time.monotonic()
            elif time.monotonic() - set_at > _BEHIND_AFTER_S:
                self._process.set_ready(False)
            if self._process.stopping.is_set():
                return
        contents = self._replica.contents
        if not self._process.is_ready:
            # Otherwise the first query would pay for indexing every segment.
            contents.everywhere.prepare(self._codes)
        for name in set(contents.profiles.values()) - self._rehearsed:
            self._rehearsed.add(name)
            rehearsal = threading.Thread(
                target=rehearse, args=(profile_named(name), self._codes), daemon=True
            )
            rehearsal.start()
            # That of a reindex's new profile must not hold up the log.
            rehearsal.join(0 if self._process.is_ready else None)
        self._process.set_ready(bool(contents.profiles))
