"""`site import`, `site edit` and `site restore`."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import garosu
from garosu import InputError, SiteOptions
from garosu.opening import exists
from garosu.store.reports import SiteReport
from garosu_services.cli import flags
from garosu_services.cli.captures import say_views
from garosu_services.cli.console import complain_of_some, counted, progress, say, say_json

app = Typer(help="The model of the buildings.", no_args_is_help=True, rich_markup_mode=None)

_DEFAULT = SiteOptions()
_BuildingId = Annotated[str, Argument(metavar="BUILDING_ID", show_default=False)]


@app.command("import")
def import_files(
    files: Annotated[list[Path], Argument(metavar="MODEL_FILE...", show_default=False)],
    db: flags.Db,
    source: Annotated[
        str | None, Option(metavar="NAME", help="The source that this file replaces. By default, its name.")
    ] = None,
    dry_run: flags.DryRun = False,
    crs: Annotated[str | None, Option(metavar="EPSG:N", help="For a file that names none.")] = None,
    layer: Annotated[str | None, Option(metavar="NAME", help="Of a GeoPackage with several.")] = None,
    id_field: Annotated[str | None, Option(metavar="FIELD")] = None,
    name_field: Annotated[str | None, Option(metavar="FIELD")] = None,
    height_field: Annotated[str | None, Option(metavar="FIELD", help="Height above the ground.")] = None,
    base_field: Annotated[str | None, Option(metavar="FIELD", help="Elevation of the ground.")] = None,
    height_unit: Annotated[Literal["m", "ft"] | None, Option(help="By default, the CRS's unit.")] = None,
    default_height: Annotated[
        float, Option(metavar="M", help="Where a building has none.")
    ] = _DEFAULT.default_height_m,
    up_axis: Annotated[Literal["z", "y"], Option(help="Of an OBJ file.")] = _DEFAULT.up_axis,
    profile: flags.NewProfile = None,
    as_json: flags.Json = False,
    model: flags.Model = None,
) -> None:
    """Import footprints, OpenStreetMap, CityJSON, CityGML or OBJ, making the database if need be."""
    options = SiteOptions(
        crs, layer, id_field, name_field, height_field, base_field, height_unit, default_height, up_axis
    )
    if len({source or file.name for file in files}) < len(files):
        raise InputError(
            source or "site import", "these files would replace one another: each needs its own source"
        )
    for file in files:
        # Before the database is made, so that a bad file leaves nothing behind.
        contents = garosu.read_site(file, options)
        with ExitStack() as stack:
            location, chosen = db, profile
            if dry_run and not exists(db):
                location, chosen = stack.enter_context(TemporaryDirectory()), "fast"
            database = stack.enter_context(garosu.create(location, chosen, model=model))
            on_progress = stack.enter_context(progress("Updating panoramas"))
            report = database.import_site(contents, source=source, dry_run=dry_run, on_progress=on_progress)
        if as_json:
            say_json(report)
        else:
            _say_report(report, default_height, dry_run)


def _say_report(report: SiteReport, default_height_m: float, dry_run: bool) -> None:
    changes = report.changes
    complain_of_some("skipped", report.skipped)
    total = changes.added + changes.changed + changes.unchanged + changes.kept_removed
    say(
        f"{changes.source}: {counted(total, 'building')} in {report.crs}: {changes.added:,} added, "
        f"{changes.changed:,} changed, {changes.unchanged:,} unchanged, {changes.dropped:,} dropped"
    )
    details = {
        f"with the default height of {default_height_m:g} m": report.defaulted_heights,
        "with ids made from their positions": report.derived_ids,
        "hiding nothing (canopies, or underground)": report.hiding_nothing,
        "still removed, as an operator asked": changes.kept_removed,
    }
    for detail, count in details.items():
        if count:
            say(f"  {count:,} {detail}")
    if dry_run:
        say(f"Dry run: nothing changed. {counted(changes.panoramas_in_reach, 'panorama')} would be checked")
    elif changes.panoramas_in_reach or report.panoramas_extracted:
        say(f"  {counted(report.panoramas_extracted, 'panorama')} extracted again")
        say_views(report.extracted)


@app.command()
def edit(
    building_id: _BuildingId,
    facts: Annotated[list[str], Argument(metavar="NAME=VALUE...", show_default=False)],
    db: flags.Db,
) -> None:
    """Set a building's name, address, url or any other fact. Its shape stays. NAME= clears a fact."""
    with garosu.open(db) as database:
        database.edit_building(building_id, flags.pairs_of("fact", facts))
    say(f"Edited building {building_id}")


@app.command()
def restore(building_id: _BuildingId, db: flags.Db, model: flags.Model = None) -> None:
    """Bring back a removed building."""
    with garosu.open(db, model=model) as database, progress("Updating panoramas") as on_progress:
        database.restore_building(building_id, on_progress)
        has_views = any(b.descriptors for b in database.buildings() if b.id == building_id)
    say(
        f"Restored building {building_id}"
        + ("" if has_views else "; it has no views until photos of it are added")
    )
