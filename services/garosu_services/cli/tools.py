"""`train` and `synthetic`, which need no database."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from garosu import InputError
from garosu.atomic import write_whole
from garosu.profiles import profile_named
from garosu.synthetic.options import DistrictOptions
from garosu_services.cli import flags
from garosu_services.cli.console import complain, counted, progress, say

_DEFAULT = DistrictOptions()


def train(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...", show_default=False)],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE.npz")] = Path("tables.npz"),
    seed: Annotated[int, Option(min=0)] = 0,
    profile: Annotated[
        str, Option(metavar=flags.PROFILES, help="`default` and `fast` share tables.")
    ] = "default",
    model: flags.Model = None,
) -> None:
    """Fit the frozen tables on photos of buildings, for `init --tables` and `reindex --tables`."""
    from garosu.training import fitting, paper_fitting

    if out.suffix != ".npz":
        raise InputError(out, "the name of a file of tables must end in .npz")
    with progress("Training") as on_progress:
        tables, left_out = (
            paper_fitting.train(folders, seed, on_progress)
            if profile_named(profile).paper
            else fitting.train(folders, seed, model, on_progress)
        )
    for error in left_out:
        complain(f"skipped: {error}")
    write_whole(out, tables.to_bytes())
    say(f"Wrote {out}")


def synthetic(
    folder: Annotated[Path, Argument(metavar="FOLDER", show_default=False)],
    seed: int = _DEFAULT.seed,
    panoramas: int = _DEFAULT.panoramas,
    queries: int = _DEFAULT.queries,
    query_buildings: Annotated[
        int, Option(help="At most this many share the queries.")
    ] = _DEFAULT.query_buildings,
    panorama_width: int = _DEFAULT.panorama_width,
    query_size: int = _DEFAULT.query_size,
    twin_share: Annotated[float, Option(help="Of buildings that repeat a design.")] = _DEFAULT.twin_share,
    steepness_deg: Annotated[
        float, Option(help="How far off square a query can be.")
    ] = _DEFAULT.steepness_deg,
    least_steepness_deg: Annotated[
        float, Option(help="How far off square a query should be.")
    ] = _DEFAULT.least_steepness_deg,
    zoom: Annotated[float, Option(help="How far a query can be zoomed in.")] = _DEFAULT.zoom,
    occluders: Annotated[int, Option(help="The most trees in a query's way.")] = _DEFAULT.occluders,
    gps_error_m: Annotated[float, Option(help="The mean error of a query's fix.")] = _DEFAULT.gps_error_m,
    textures: Annotated[Path | None, Option(metavar="FOLDER", help="Photos of real facades.")] = None,
) -> None:
    """Render a district whose truth is known: panoramas, footprints and phone queries."""
    from garosu.synthetic.district import write_district

    options = DistrictOptions(
        seed=seed,
        panoramas=panoramas,
        queries=queries,
        query_buildings=query_buildings,
        panorama_width=panorama_width,
        query_size=query_size,
        twin_share=twin_share,
        steepness_deg=steepness_deg,
        least_steepness_deg=least_steepness_deg,
        zoom=zoom,
        occluders=occluders,
        gps_error_m=gps_error_m,
        textures=textures,
    )
    with progress("Rendering") as on_progress:
        write_district(folder, options, on_progress)
    say(f"Wrote {counted(panoramas, 'panorama')} and {queries:,} queries to {folder}")
