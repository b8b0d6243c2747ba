"""`add`, `remove` and `list`."""

import signal
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import garosu
from garosu import GatherOptions, InputError, Selection, UnavailableError
from garosu.captures.capture import DEFAULT_CAMERA_HEIGHT_M
from garosu.captures.dates import parse_date
from garosu.captures.watching import Watcher
from garosu.store.events import CaptureInfo
from garosu.store.jobs import Outcome
from garosu.store.reference_views import count_views
from garosu_services.cli import alignment, flags
from garosu_services.cli.console import (
    complain,
    complain_of_some,
    counted,
    progress,
    say,
    say_json,
    say_table,
)


def add(
    inputs: Annotated[list[Path], Argument(metavar="TABLE.csv | FOLDER | IMAGE...", show_default=False)],
    db: flags.Db,
    building: Annotated[str | None, Option(metavar="ID", help="The building that the photos show.")] = None,
    collection: Annotated[str | None, Option(metavar="NAME", help="For rows that name none.")] = None,
    date: Annotated[
        str | None, Option("--date", metavar="DATE", help="When taken, for rows that do not say.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="FOLDER", help="Where a table's images are.")] = None,
    column: Annotated[
        list[str] | None, Option(metavar="OURS=THEIRS", help="A table's own name for a column. Repeatable.")
    ] = None,
    camera_height: Annotated[
        float, Option(metavar="M", help="Above the site's ground.")
    ] = DEFAULT_CAMERA_HEIGHT_M,
    altitude_column: Annotated[
        str | None, Option(metavar="NAME", help="Altitudes in the site's datum, instead of a camera height.")
    ] = None,
    altitude_offset: Annotated[float, Option(metavar="M", help="Added to that column.")] = 0.0,
    heading_offset: Annotated[float, Option(metavar="DEG", help="Added to every heading.")] = 0.0,
    no_align: Annotated[bool, Option("--no-align", help="Keep panoramas' poses as given.")] = False,
    by_reference: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep no copies: this folder is GAROSU_IMAGE_ROOT, or mirrors it."),
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Keep adding what arrives in the folders, until Ctrl-C.")
    ] = False,
    profile: flags.NewProfile = None,
    as_json: flags.Json = False,
    model: flags.Model = None,
) -> None:
    """Add labelled photos or panoramas, making the database if need be. Run it again to resume."""
    options = GatherOptions(
        building_id=building,
        collection=collection,
        captured_at=None if date is None else parse_date(date),
        images_dir=images,
        columns=flags.pairs_of("--column", column or []),
        altitude_column=altitude_column,
        altitude_offset_m=altitude_offset,
        heading_offset_deg=heading_offset,
        camera_height_m=camera_height,
        reference_root=by_reference,
        align=not no_align,
    )
    if watch:
        _watch(Watcher(inputs, options), garosu.create(db, profile, model=model), as_json)
        return
    captures = garosu.gather(inputs, options)
    with garosu.create(db, profile, model=model) as database, progress("Adding") as on_progress:
        outcomes = database.add(captures, on_progress)
    report_outcomes(outcomes, as_json)


def _watch(watcher: Watcher, database: garosu.Database, as_json: bool) -> None:
    # What is left undone is picked up by the next run, which looks at every file again.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    complain("Watching. Ctrl-C stops it")
    outage = None
    with database, suppress(KeyboardInterrupt):
        for captures in watcher.batches(lambda error: complain(f"error: {error}")):
            try:
                with suppress(Exit):
                    report_outcomes(database.add(captures), as_json)
            except UnavailableError as error:
                if outage != (outage := str(error)):
                    complain(f"waiting: {error}")
                watcher.forget(captures)


def report_outcomes(outcomes: Sequence[Outcome], as_json: bool = False) -> None:
    if as_json:
        for outcome in outcomes:
            fields = {"image": outcome.image, "status": outcome.status, "id": outcome.capture_id}
            say_json(fields | {"reason": outcome.reason} | (_described(outcome.info) if outcome.info else {}))
    else:
        _say_outcomes(outcomes)
    if any(outcome.status == "failed" for outcome in outcomes):
        raise Exit(1)


def _say_outcomes(outcomes: Sequence[Outcome]) -> None:
    notes: dict[str, list[str | None]] = {
        "error": [o.reason for o in outcomes if o.status == "failed"],
        "skipped": [o.reason for o in outcomes if o.status == "skipped"],
        "note": [o.reason for o in outcomes if o.status == "replaced" and o.reason],
    }
    for kind, lines in notes.items():
        complain_of_some(kind, lines)
    counts = Counter(outcome.status for outcome in outcomes)
    parts = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
    say(f"{counted(len(outcomes), 'capture')}{': ' if parts else ''}{parts}")
    say_views([outcome.info for outcome in outcomes if outcome.info and outcome.info.record.pose])


def say_views(cut: Sequence[CaptureInfo]) -> None:
    complain_of_some("no views", [f"{info.record.name}: {info.note}" for info in cut if info.note])
    alignment.say_alignments([info.record for info in cut])
    if cut:
        kept, dropped = sum(info.views_kept for info in cut), sum(info.views_dropped for info in cut)
        buildings = {building for info in cut for building in info.building_ids}
        say(f"{counted(kept, 'view')} kept and {dropped:,} dropped, of {counted(len(buildings), 'building')}")


def remove(
    db: flags.Db,
    capture: Annotated[list[str] | None, Option(metavar="ID", help="Or its file's name. Repeatable.")] = None,
    building: Annotated[str | None, Option(metavar="ID", help="With the photos that show only it.")] = None,
    collection: flags.Collection = None,
    before: flags.Before = None,
    bbox: flags.Bbox = None,
    dry_run: flags.DryRun = False,
) -> None:
    """Remove captures with their images, or a building. --collection, --before and --bbox combine."""
    selection = Selection.from_text(collection, before, bbox)
    if [bool(capture), building is not None, selection != Selection()].count(True) != 1:
        raise InputError(
            "remove", "give --capture, or --building, or any of --collection, --before and --bbox"
        )
    verb = "Would remove" if dry_run else "Removed"
    with garosu.open(db) as database:
        if building is not None:
            photos = database.remove_building(building, dry_run=dry_run)
            say(f"{verb} building {building}" + (f" and {counted(len(photos), 'photo')}" if photos else ""))
        else:
            removed = database.remove_captures(capture or selection, dry_run=dry_run)
            say(f"{verb} {counted(len(removed), 'capture')}")
            if dry_run and removed:
                _list_captures([database.capture(capture_id) for capture_id in removed], as_json=False)


def list_contents(
    db: flags.Db,
    buildings: Annotated[bool, Option("--buildings", help="List buildings, not captures.")] = False,
    building: Annotated[str | None, Option(metavar="ID", help="Captures that show this building.")] = None,
    collection: flags.Collection = None,
    before: flags.Before = None,
    bbox: flags.Bbox = None,
    as_json: flags.Json = False,
) -> None:
    """List captures, or buildings."""
    selection = Selection.from_text(collection, before, bbox)
    with garosu.open(db) as database:
        if buildings:
            if selection != Selection():
                raise InputError(
                    "--buildings", "--collection, --before and --bbox select captures, not buildings"
                )
            _list_buildings(database, building, as_json)
        else:
            infos = [
                i for i in database.captures(selection) if building is None or building in i.building_ids
            ]
            _list_captures(infos, as_json)


def _list_captures(infos: Sequence[CaptureInfo], as_json: bool) -> None:
    if as_json:
        for info in infos:
            say_json(_described(info))
        return
    header = "id", "file", "buildings", "views", "position", "date", "collection", "pose"
    rows: list[Sequence[object]] = [header]
    for info in infos:
        record, ids = info.record, info.building_ids
        position = record.current_position
        rows.append(
            (
                record.id,
                record.name,
                ids[0] if len(ids) == 1 else counted(len(ids), "building"),
                count_views(info),
                position and f"{position.lat:.6f},{position.lon:.6f}",
                record.captured_at and record.captured_at.date(),
                record.collection,
                alignment.in_brief(record),
            )
        )
    has_poses = any(info.record.pose for info in infos)
    say_table(rows if has_poses else [row[:-1] for row in rows])


def _described(info: CaptureInfo) -> dict[str, object]:
    record = info.record
    return {
        "id": record.id,
        "file": record.name,
        "kind": "panorama" if record.pose else "photo",
        "building_ids": info.building_ids,
        "position": record.current_position,
        "pose": record.current_pose,
        "given_pose": record.pose,
        "alignment": record.alignment,
        "captured_at": record.captured_at,
        "collection": record.collection,
        "descriptors": info.descriptor_count,
        "views_kept": info.views_kept,
        "views_dropped": info.views_dropped,
        "note": info.note,
    }


def _list_buildings(database: garosu.Database, only: str | None, as_json: bool) -> None:
    found = [building for building in database.buildings() if only in (None, building.id)]
    if as_json:
        for building in found:
            say_json(building)
        return
    rows = [
        (
            b.id,
            "removed" if b.removed else b.descriptors,
            b.attributes.get("name"),
            ", ".join(b.sources) or None,
        )
        for b in found
    ]
    say_table([("id", "descriptors", "name", "source"), *rows])
