"""Keeps the descriptors true to a changing site, and runs a reindex, by giving the extractors jobs."""

from itertools import islice

from garosu.client.requests import Backlog
from garosu.features.extractor import fingerprint
from garosu.features.tables import tables_for
from garosu.profiles import profile_named
from garosu.store.index import Index
from garosu.store.questions import with_info
from garosu.store.replication.entry import Generation, Generations
from garosu_services.indexer.intake import Intake
from garosu_services.indexer.journal import Journal
from garosu_services.runtime.tickets import UPKEEP, Ticket

_WINDOW = 64
"""Jobs that are open at once. The rest is known from the catalogue, and needs no place in a queue."""
_LOOKAHEAD = 1000
_IDLE_S = 1.0


def new_generation(profile_name: str, tables: bytes) -> Generation:
    profile = profile_named(profile_name)
    tables_for(profile).from_bytes(tables)
    return Generation(profile.name, fingerprint(profile, tables), tables)


def _generation(index: Index) -> Generation:
    return Generation(index.profile.name, index.fingerprint, index.tables)


class Upkeep:
    def __init__(self, journal: Journal, intake: Intake) -> None:
        self._journal, self._catalogue, self._intake = journal, journal.catalogue, intake
        self.holds_adds = False
        """At the end of a reindex, or under a steady stream of them the new generation would never be whole.
        And all through one that follows an upgrade, or they would fail."""
        self._outdated = {
            name
            for name, index in self._catalogue.indexes.items()
            if fingerprint(index.profile, index.tables) != name
        }
        """Generations of an earlier extractor, which can no longer be added to."""
        self._missing: dict[str, None] = {}
        self._failure: str | None = None
        self._seen = 0

    def start_reindex(self, profile_name: str, tables: bytes) -> None:
        """Asking for what is current calls off any other reindex: extracting again would change nothing."""
        wanted = new_generation(profile_name, tables)
        with self._journal.deciding():
            current = _generation(self._catalogue.index())
            successor = None if wanted.fingerprint == current.fingerprint else wanted
            if list(self._catalogue.indexes)[1:] != [wanted.fingerprint] * bool(successor):
                self._journal.write(generations=Generations(current, successor))
            self._missing = {}
            self._plan()

    def backlog(self, after_job: int | None) -> Backlog:
        with self._journal.deciding():
            self._plan()
            index, ledger = self._catalogue.index(), self._catalogue.index().ledger
            stale = index.captures.stale_count()
            jobs = [] if stale or after_job is None else self._catalogue.jobs.after(after_job, "refresh")
            cut = {job.capture_id: info for job in jobs if (info := with_info(job, index).info)}
            captures = ledger.value("SELECT count(*) FROM captures WHERE is_panorama IS NOT NULL")
            to_reindex = min(len(self._missing), captures) if self._catalogue.successor() else None
            return Backlog(self._intake.taken, stale, captures, to_reindex, self._failure, list(cut.values()))

    def step(self) -> None:
        with self._journal.changed:
            self._journal.changed.wait_for(lambda: self._catalogue.cursor.applied > self._seen, _IDLE_S)
        with self._journal.deciding():
            self._seen = self._catalogue.cursor.applied
            due = self._plan()
        for ticket in due:
            self._intake.enqueue(UPKEEP, ticket)

    def _plan(self) -> list[Ticket]:
        """The jobs to open now. If a reindex needs no more, its generation takes over."""
        catalogue, successor = self._catalogue, self._catalogue.successor()
        is_upgrade = bool(successor) and catalogue.index().fingerprint in self._outdated
        kept_up = [successor] if successor and is_upgrade else catalogue.indexes.values()
        needed = [(index.fingerprint, id_) for index in kept_up for id_ in index.captures.stale(_LOOKAHEAD)]
        self._failure, self.holds_adds = None, False
        if successor:
            needed += [(successor.fingerprint, id_) for id_ in self._next_missing(successor)]
            if all(name != successor.fingerprint for name, _ in needed):
                self._journal.write(generations=Generations(_generation(successor)))
                return []
        tickets = [opened.ticket for opened in self._intake.open.values()]
        in_hand = {(ticket.fingerprint, ticket.capture_id) for ticket in tickets if ticket.kind == "refresh"}
        fresh = (
            pair for pair in dict.fromkeys(needed) if pair not in in_hand and not self._has_failed(*pair)
        )
        due = [
            Ticket("refresh", id_, capture_id=id_, fingerprint=name)
            for name, id_ in islice(fresh, max(_WINDOW - len(in_hand), 0))
        ]
        is_ending = bool(successor) and len(self._missing) <= _WINDOW
        self.holds_adds = (is_upgrade or is_ending) and not self._failure
        return due

    def _next_missing(self, successor: Index) -> list[str]:
        """The first few captures that it lacks. All are compared only when the last list has run out."""
        current = self._catalogue.index().captures
        for capture_id in list(islice(self._missing, 2 * _WINDOW)):
            held, cut = current.held(capture_id), successor.captures.held(capture_id)
            if not (held and held.record) or (cut and cut.revision == held.revision):
                del self._missing[capture_id]
        if not self._missing:
            done = successor.captures.revisions()
            self._missing = {
                id_: None
                for id_, revision in current.revisions(with_removed=False).items()
                if done.get(id_) != revision
            }
        return list(islice(self._missing, 2 * _WINDOW))

    def _has_failed(self, name: str, capture_id: str) -> bool:
        for job in self._catalogue.jobs.newest(None, capture_id, 1):
            done = self._catalogue.finished(job.id) if job.status == "failed" else None
            if done and done.ticket and done.ticket.fingerprint == name:
                # The reason of an outdated generation has its own advice, which is to reindex.
                advice = (
                    "" if name in self._outdated else ". Remove that capture, or run `garosu jobs --retry`"
                )
                self._failure = f"{job.reason}{advice}"
                return True
        return False
