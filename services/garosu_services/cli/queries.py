"""`query`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import garosu
from garosu import Answer, InputError
from garosu.parallel import map_in_order
from garosu.search.options import QueryOptions
from garosu_services.cli import flags
from garosu_services.cli.console import (
    check_picture_name,
    complain,
    save_picture,
    say,
    say_json,
    say_table,
)

_DEFAULT = QueryOptions()


def query(
    images: Annotated[list[str], Argument(metavar="IMAGE...", show_default=False)],
    db: flags.Db,
    lat: flags.Lat = None,
    lon: flags.Lon = None,
    radius: flags.Radius = _DEFAULT.radius_m,
    no_gps: flags.NoGps = False,
    top: Annotated[int, Option(metavar="K", help="Candidates to list.")] = _DEFAULT.top,
    min_confidence: flags.MinConfidence = _DEFAULT.min_confidence,
    thorough: Annotated[
        bool, Option("--thorough", help="Look for the other buildings in the photo in many more views.")
    ] = False,
    as_json: flags.Json = False,
    draw: Annotated[
        Path | None,
        Option(metavar="OUT.png", help="Draw the photo beside its match. Several are numbered OUT-1.png..."),
    ] = None,
    model: flags.Model = None,
) -> None:
    """Name the building in each photo. Without --lat and --lon, a photo's own position is used."""
    position = flags.position_of(lat, lon)
    QueryOptions(position, not no_gps, radius, top, min_confidence)
    drawings = _drawing_paths(draw, images)
    failed = False
    with garosu.open(db, model=model) as database:

        def ask(number: int) -> Answer | InputError:
            try:
                answer = database.recognize(
                    images[number],
                    position=position,
                    use_gps=not no_gps,
                    radius_m=radius,
                    top=top,
                    min_confidence=min_confidence,
                    thorough=thorough,
                )
                if drawings:
                    save_picture(drawings[number], database.draw(images[number], answer))
            except InputError as error:
                return error
            return answer

        for image, result in zip(images, map_in_order(ask, range(len(images))), strict=True):
            if isinstance(result, InputError):
                failed = True
                if as_json:
                    say_json({"image": image, "error": str(result)})
                else:
                    complain(f"error: {result}")
            elif as_json:
                say_json({"image": image, **result.as_json()})
            else:
                _say_answer(image, result)
    if failed:
        raise Exit(1)


def _drawing_paths(draw: Path | None, images: list[str]) -> list[Path]:
    if draw is None:
        return []
    check_picture_name(draw)
    paths = [draw.with_stem(f"{draw.stem}-{n + 1}") for n in range(len(images))] if images[1:] else [draw]
    if clash := {path.resolve() for path in paths} & {Path(image).resolve() for image in images}:
        raise InputError(clash.pop(), "--draw would overwrite one of the photos")
    return paths


def _say_answer(image: str, answer: Answer) -> None:
    limited = answer.building_id is None and answer.radius_m
    hint = f"; searched within {answer.radius_m:g} m, and --no-gps searches everywhere" if limited else ""
    say(f"{image}: {answer.building_id or 'unknown'} (confidence {answer.confidence:.2f}){hint}")
    say_table(
        (
            f"  {rank}.",
            c.building_id,
            f"score {c.score:.2f}",
            f"capture {c.capture_id}",
            c.attributes.get("name", ""),
        )
        for rank, c in enumerate(answer.candidates, 1)
    )
    if outlined := [f"{b.building_id} ({b.share:.0%})" for b in answer.buildings if b.share]:
        say(f"  in the photo: {', '.join(outlined)}")
    if answer.camera:
        say(f"  {answer.camera}")
