"""`jobs`."""

from typing import Annotated

from typer import Argument, Option

import garosu
from garosu import InputError
from garosu.store.jobs import JobStatus
from garosu_services.cli import flags
from garosu_services.cli.captures import report_outcomes
from garosu_services.cli.console import progress, say_json, say_table


def jobs(
    db: flags.Db,
    ids: Annotated[
        list[int] | None, Argument(metavar="[JOB]...", help="With --retry.", show_default=False)
    ] = None,
    failed: Annotated[bool, Option("--failed", help="Only those that failed.")] = False,
    queued: Annotated[bool, Option("--queued", help="Only those that are not finished.")] = False,
    capture: Annotated[str | None, Option(metavar="ID", help="Only those of this capture.")] = None,
    limit: Annotated[int, Option(metavar="N")] = 100,
    retry: Annotated[bool, Option("--retry", help="Try these failed jobs again, or all of them.")] = False,
    as_json: flags.Json = False,
    model: flags.Model = None,
) -> None:
    """List what became of each capture in the last week, the newest first; or retry what failed."""
    if (failed and queued) or (ids and not retry) or (retry and (queued or capture)):
        raise InputError("jobs", "give --failed or --queued to list, or --retry with any numbers of jobs")
    status: JobStatus | None = "failed" if failed else "queued" if queued else None
    with garosu.open(db, model=model) as database:
        if retry:
            with progress("Retrying") as on_progress:
                retried = database.retry(ids or (), on_progress)
            report_outcomes([job.outcome for job in retried], as_json)
            return
        found = database.jobs(status, capture_id=capture, limit=limit)
    if as_json:
        for job in found:
            say_json({name: getattr(job, name) for name in job.__slots__ if name != "info"})
        return
    rows = [
        (j.id, f"{j.at:%Y-%m-%d %H:%M:%S}", j.kind, j.status, j.capture_id, j.reason or j.name) for j in found
    ]
    say_table([("job", "time (UTC)", "kind", "status", "capture", "file, or reason"), *rows])
