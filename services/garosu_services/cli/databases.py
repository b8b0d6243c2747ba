"""`init`, `info`, `export`, `import` and `reindex`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import garosu
from garosu.opening import is_address
from garosu_services.cli import flags
from garosu_services.cli.captures import report_outcomes
from garosu_services.cli.console import counted, progress, say, say_json, say_table

_ArchiveFile = Annotated[Path, Argument(metavar="ARCHIVE.zip", show_default=False)]


def init(
    db: flags.Db, profile: flags.NewProfile = None, tables: flags.TablesFile = None, model: flags.Model = None
) -> None:
    """Make an empty database. Optional: the first `add` makes one too."""
    with garosu.create(db, profile, tables=tables, model=model) as database:
        say(f"{db}: ready, with profile {database.info().profile}")


def info(db: flags.Db, as_json: flags.Json = False) -> None:
    """Say what a database holds."""
    with garosu.open(db) as database:
        summary = database.info()
    if as_json:
        say_json(summary)
        return
    rows: list[tuple[str, object]] = [
        ("path", summary.path),
        ("profile", summary.profile),
        ("format", summary.format),
        ("fingerprint", summary.fingerprint + (" (run `garosu reindex`)" if summary.needs_reindex else "")),
        ("photos", f"{summary.photos:,}"),
        ("panoramas", f"{summary.panoramas:,}"),
        ("descriptors", f"{summary.descriptors:,}"),
        ("recognisable buildings", f"{summary.recognisable_buildings:,}"),
        ("removed buildings", f"{summary.removed_buildings:,}"),
        *((f"source {name}", counted(count, "building")) for name, count in summary.sources.items()),
        *((f"collection {name}", counted(count, "capture")) for name, count in summary.collections.items()),
        ("size", f"{summary.size_bytes / 1e6:,.1f} MB"),
    ]
    if summary.stale_panoramas:
        advice = "" if is_address(db) else ": run the import again"
        rows.append(("out of date", counted(summary.stale_panoramas, "panorama") + advice))
    for name, count in (("queued", summary.queued_jobs), ("failed", summary.failed_jobs)):
        if count:
            rows.append((name, f"{counted(count, 'job')}: see `garosu jobs --{name}`"))
    say_table(rows)


def export(archive: _ArchiveFile, db: flags.Db) -> None:
    """Write the whole database, images included, to one file."""
    with garosu.open(db) as database, progress("Exporting") as on_progress:
        database.export(archive, on_progress)
    say(f"Wrote {archive}")


def import_archive(
    archive: _ArchiveFile,
    db: flags.Db,
    profile: flags.NewProfile = None,
    as_json: flags.Json = False,
    model: flags.Model = None,
) -> None:
    """Add an export to a database, making it if need be."""
    with progress("Importing") as on_progress:
        outcomes = garosu.import_database(archive, db, profile=profile, model=model, on_progress=on_progress)
    report_outcomes(outcomes, as_json)


def reindex(
    db: flags.Db,
    profile: Annotated[str | None, Option(metavar=flags.PROFILES, help="Change to this profile.")] = None,
    tables: flags.TablesFile = None,
    model: flags.Model = None,
) -> None:
    """Extract every capture again from its stored image. Queries go on meanwhile; run it again to resume."""
    with garosu.open(db, model=model) as database:
        with progress("Reindexing") as on_progress:
            database.reindex(profile, tables=tables, on_progress=on_progress)
        summary = database.info()
    say(f"Reindexed {counted(summary.photos + summary.panoramas, 'capture')} with profile {summary.profile}")
