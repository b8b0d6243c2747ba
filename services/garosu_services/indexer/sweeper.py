"""Deletes what nothing needs any more, so that the streams follow what is live rather than history."""

import math
import time
from datetime import UTC, datetime

from garosu_services.indexer.intake import Intake
from garosu_services.indexer.journal import Journal
from garosu_services.runtime.process import log
from garosu_services.runtime.settings import Settings

_AT_ONCE = 200
_AWAITED_S = 300
"""However short the history, a client may still be waiting to hear of a job this old."""
_HORIZONS_PER_HISTORY = 7


class Sweeper:
    """It deletes outside the lock. That is safe, since garbage is never wanted again."""

    def __init__(self, journal: Journal, intake: Intake, settings: Settings) -> None:
        self._journal, self._catalogue, self._intake, self._history_s = (
            journal,
            journal.catalogue,
            intake,
            settings.history_s,
        )
        self._holds, self._book = journal.catalogue.holds, journal.catalogue.jobs
        self._orphan_age_s = settings.orphan_age_s

    @property
    def expiry_period_s(self) -> float:
        return self._history_s / _HORIZONS_PER_HISTORY

    def sweep(self) -> None:
        while self._delete_jobs() + self._delete_garbage() >= _AT_ONCE:
            pass

    def _delete_jobs(self) -> int:
        # A stream's last message stays, so that its sequence can never run backwards.
        names = self._holds.names("message", limit=_AT_ONCE + 1)
        if messages := [int(name) for name in names if int(name) < self._intake.taken]:
            for message in messages:
                self._intake.stream.delete(message)
            with self._journal.changed, self._book.ledger.transaction():
                for message in messages:
                    self._holds.put("message", str(message))
        return len(messages)

    def _delete_garbage(self) -> int:
        event_log = self._journal.log
        with self._journal.changed, self._book.ledger.transaction():
            sequences, files = self._holds.garbage(self._catalogue.cursor.applied, _AT_ONCE)
            files = list(set(files) - self._intake.files_in_use())
        for sequence in sequences:
            event_log.stream.delete(sequence)
        for file in files:
            event_log.files.delete(file)
        with self._journal.changed, self._book.ledger.transaction():
            self._holds.deleted(sequences, files)
        return len(sequences) + len(files)

    def expire(self) -> None:
        """Old jobs, and old removals that no job is left to lose to."""
        before = time.time() - self._history_s
        with self._journal.deciding():
            open_ids = {opened.job.id for opened in self._intake.open.values()}
            with self._book.ledger.transaction():
                self._holds.release_older("awaited", time.time() - _AWAITED_S)
                for name in self._holds.names("failure", before):
                    if int(name) not in open_ids:
                        self._holds.put("failure", name)
                self._book.forget_before(datetime.fromtimestamp(min(before, time.time() - _AWAITED_S), UTC))
            if horizon := self._holds.horizon(before, min(open_ids, default=math.inf)):
                self._journal.write(horizon=horizon)
                log.info("removals expired", up_to=horizon)

    def delete_orphans(self) -> None:
        files = self._journal.log.files
        old = list(files.older_than(self._orphan_age_s))
        self._intake.wait_for(self._intake.head.refresh().last_sequence)
        for start in range(0, len(old), _AT_ONCE):
            with self._journal.deciding():
                in_use = self._intake.files_in_use()
                orphans = [
                    n
                    for n in old[start : start + _AT_ONCE]
                    if n not in in_use and not self._holds.knows_file(n)
                ]
            for name in orphans:
                files.delete(name)
