"""What became of each capture that was handed in."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from garosu.errors import InputError
from garosu.store.codec import decode, encode
from garosu.store.events import CaptureInfo
from garosu.store.ledger import Ledger

Status = Literal["added", "replaced", "unchanged", "skipped", "failed"]
JobStatus = Literal["queued", "indexed", "skipped", "failed"]
JobKind = Literal["add", "remove", "pose", "refresh", "command"]

HISTORY = timedelta(days=7)
"""How long a finished job is remembered, and a failed one can be retried."""
JOB_SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY, kind TEXT, status TEXT, capture_id TEXT, at REAL, job BLOB, payload BLOB
);
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status);
CREATE INDEX IF NOT EXISTS jobs_by_capture ON jobs (capture_id);
CREATE INDEX IF NOT EXISTS jobs_by_time ON jobs (at);
"""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one capture."""

    image: str
    status: Status
    capture_id: str | None = None
    reason: str | None = None
    """Why it failed or was skipped, or what replacing it undid, with the file's name."""
    info: CaptureInfo | None = field(default=None, repr=False)
    """If it was added or replaced."""


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    """Its place in the order of all writes, which a retry keeps. 0 if its file could not even be sent."""
    kind: JobKind
    name: str
    capture_id: str | None = None
    status: JobStatus = "queued"
    change: Status | None = None
    """Once it is finished: `added`, `replaced`, `unchanged`, `skipped` or `failed`."""
    reason: str | None = None
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When its status last changed."""
    info: CaptureInfo | None = field(default=None, repr=False)
    """Of the capture that it added or replaced, if that is still here."""

    def finished(self, change: Status | None, reason: str | None = None) -> "Job":
        status: JobStatus = (
            "failed" if change == "failed" else "skipped" if change == "skipped" else "indexed"
        )
        return replace(self, status=status, change=change, reason=reason, at=datetime.now(UTC))

    def with_outcome(self, outcome: Outcome) -> "Job":
        done = self.finished(outcome.status, outcome.reason)
        return replace(done, capture_id=outcome.capture_id, info=outcome.info)

    @property
    def outcome(self) -> Outcome:
        assert self.change is not None
        return Outcome(self.name, self.change, self.capture_id, self.reason, self.info)


class JobBook:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    @classmethod
    def at(cls, path: Path) -> "JobBook":
        return cls(Ledger.with_schema(path, JOB_SCHEMA))

    def record(self, job: Job, payload: bytes | None = None) -> None:
        """`payload` is whatever its owner needs to retry it or to answer for it."""
        name = job.name.encode(errors="replace").decode()
        reason = job.reason and job.reason.encode(errors="replace").decode()
        capture_id = job.capture_id and str(job.capture_id).encode(errors="replace").decode()
        kept = replace(job, name=name, reason=reason, capture_id=capture_id, info=None)
        row = job.id, job.kind, job.status, capture_id, job.at.timestamp(), encode(kept), payload
        self.ledger.run("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def get(self, job_id: int) -> Job | None:
        content = self.ledger.value("SELECT job FROM jobs WHERE id = ?", job_id)
        return decode(content, Job) if content else None

    def payload(self, job_id: int) -> bytes | None:
        return self.ledger.value("SELECT payload FROM jobs WHERE id = ?", job_id)

    def newest(self, status: JobStatus | None, capture_id: str | None, limit: int) -> list[Job]:
        given = {"status = ?": status, "capture_id = ?": capture_id}
        conditions = {condition: value for condition, value in given.items() if value is not None}
        where = " AND ".join(["kind != 'command'", *conditions])
        statement = f"SELECT job FROM jobs WHERE {where} ORDER BY id DESC LIMIT ?"
        return [decode(row, Job) for row in self.ledger.column(statement, *conditions.values(), limit)]

    def after(self, job_id: int, kind: JobKind) -> list[Job]:
        rows = self.ledger.column("SELECT job FROM jobs WHERE id > ? AND kind = ? ORDER BY id", job_id, kind)
        return [decode(row, Job) for row in rows]

    def count(self, status: JobStatus) -> int:
        return self.ledger.value("SELECT count(*) FROM jobs WHERE status = ? AND kind != 'command'", status)

    def is_overtaken(self, job: Job) -> bool:
        """By a later add of its id. One that changed nothing took no revision, so the rules cannot tell."""
        statement = (
            "SELECT 1 FROM jobs WHERE capture_id = ? AND id > ? AND kind = 'add' AND status = 'indexed'"
        )
        return bool(self.ledger.value(statement, job.capture_id, job.id))

    def forget(self, job_ids: Iterable[int]) -> None:
        for job_id in job_ids:
            self.ledger.run("DELETE FROM jobs WHERE id = ?", job_id)

    def forget_before(self, time: datetime) -> None:
        statement = "DELETE FROM jobs WHERE at < ? AND status != 'queued'"
        self.ledger.run(statement, time.timestamp())


def failed_among(failed: Iterable[Job], job_ids: Iterable[int]) -> list[Job]:
    """Those with these ids, or with none all of them; the oldest first."""
    jobs = {job.id: job for job in failed}
    wanted = sorted(set(job_ids) or jobs)
    if unknown := [job_id for job_id in wanted if job_id not in jobs]:
        raise InputError(f"job {unknown[0]}", "is not a failed job; `garosu jobs --failed` lists them")
    return [jobs[job_id] for job_id in wanted]
