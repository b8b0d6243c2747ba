"""`coverage`."""

from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

import garosu
from garosu.atomic import write_whole
from garosu_services.cli import flags
from garosu_services.cli.console import counted, say, say_json


def coverage(
    db: flags.Db,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="OUT.geojson", help="Instead of standard output.")
    ] = None,
) -> None:
    """Write GeoJSON for a GIS: which buildings can be recognised, from how many views, and their age."""
    with garosu.open(db) as database:
        collection = database.coverage()
    if out is None:
        say_json(collection)
        return
    write_whole(out, msgspec.json.encode(collection))
    views = [feature["properties"]["views"] for feature in collection["features"]]
    say(f"Wrote {out}: {sum(map(bool, views)):,} of {counted(len(views), 'building')} can be recognised")
