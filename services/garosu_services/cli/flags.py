"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from garosu import InputError, Position

PROFILES = "default|fast|paper"

Db = Annotated[str, Option("--db", envvar="GAROSU_DB", metavar="DB", help="A folder, or grpc://HOST:PORT.")]
Model = Annotated[
    Path | None,
    Option(
        "--model", metavar="FOLDER", help="DINOv2-small's weights, instead of the download. Or GAROSU_MODEL."
    ),
]
NewProfile = Annotated[
    str | None,
    Option("--profile", metavar=PROFILES, help="For a new database. Only `default` needs a model."),
]
TablesFile = Annotated[Path | None, Option("--tables", metavar="FILE", help="Tables from `garosu train`.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would change, and change nothing.")]
Lat = Annotated[float | None, Option("--lat", help="Degrees north.")]
Lon = Annotated[float | None, Option("--lon", help="Degrees east.")]
Radius = Annotated[float, Option("--radius", metavar="M", help="Half the side of the search square.")]
NoGps = Annotated[bool, Option("--no-gps", help="Search everywhere.")]
MinConfidence = Annotated[float, Option("--min-confidence", help='Below it, the answer is "unknown".')]
Collection = Annotated[
    str | None, Option("--collection", metavar="NAME", help="Captures of this collection.")
]
Before = Annotated[str | None, Option("--before", metavar="DATE", help="Captures taken before this.")]
Bbox = Annotated[
    str | None, Option("--bbox", metavar="W,S,E,N", help="Captures within these longitudes and latitudes.")
]


def position_of(lat: float | None, lon: float | None) -> Position | None:
    return Position.given(lat, lon, "--lat, --lon")


def pairs_of(what: str, pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if not all(pair.partition("=")[:2]):
            raise InputError(f"{what} {pair}", "must be written NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)
