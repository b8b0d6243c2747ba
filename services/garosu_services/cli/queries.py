"""`query` and `eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import garosu
from garosu import Answer, InputError
from garosu.captures.gather import read_queries
from garosu.evaluation.scoring import Scores, run_trials, score
from garosu.parallel import map_in_order
from garosu.search.options import QueryOptions
from garosu_services.cli import flags
from garosu_services.cli.console import (
    check_picture_name,
    complain,
    progress,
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


def evaluate(
    queries: Annotated[Path, Argument(metavar="QUERIES.csv", show_default=False)],
    db: flags.Db,
    no_gps: flags.NoGps = False,
    radius: flags.Radius = _DEFAULT.radius_m,
    min_confidence: flags.MinConfidence = _DEFAULT.min_confidence,
    as_json: flags.Json = False,
    model: flags.Model = None,
) -> None:
    """Measure recognition on a table of image and building_id. An empty id means "unknown" is right."""
    listed = read_queries(queries)
    with garosu.open(db, model=model) as database, progress("Recognising") as on_progress:
        scores = score(run_trials(database, listed, not no_gps, radius, min_confidence, on_progress))
        known = {building.id for building in database.buildings() if building.descriptors}
    if absent := [q.building_id for q in listed if q.building_id and q.building_id not in known]:
        complain(
            f"note: {len(absent):,} of the queries show buildings with no views here, such as {absent[0]}"
        )
    if as_json:
        fields = asdict(scores).items()
        say_json({k.replace("_at_", "@"): round(v, 4) if isinstance(v, float) else v for k, v in fields})
    else:
        say_scores(scores)
    for error in scores.errors:
        complain(f"error: {error}")
    if scores.errors:
        raise Exit(1)


def say_scores(scores: Scores) -> None:
    shares = {
        "recall@1": scores.recall_at_1,
        "recall@5": scores.recall_at_5,
        'right and not "unknown"': scores.answered,
        "wrong": scores.wrong,
        '"unknown"': scores.unknown,
        "settled by geometry": scores.settled_by_geometry,
    }
    rows = [("queries", f"{scores.queries:,}")] if scores.queries else []
    rows += [(name, f"{share:.3f}") for name, share in shares.items() if share is not None]
    if scores.strangers:
        rows.append(("strangers given a building", f"{scores.strangers_answered} of {scores.strangers}"))
    if scores.median_ms is not None:
        rows.append(
            ("ms: median, mean, p95", f"{scores.median_ms:.1f}, {scores.mean_ms:.1f}, {scores.p95_ms:.1f}")
        )
    say_table(rows)
