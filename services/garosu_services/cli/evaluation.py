"""`eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import garosu
from garosu import InputError
from garosu.atomic import write_whole
from garosu.captures.gather import read_queries
from garosu.evaluation.scoring import RANKS, Scores, score
from garosu.evaluation.trials import run_trials
from garosu.search.options import QueryOptions
from garosu_services.cli import flags
from garosu_services.cli.console import complain, progress, say, say_json, say_table

_DEFAULT = QueryOptions()


def evaluate(
    queries: Annotated[Path, Argument(metavar="QUERIES.csv", show_default=False)],
    db: flags.Db,
    no_gps: flags.NoGps = False,
    radius: flags.Radius = _DEFAULT.radius_m,
    min_confidence: flags.MinConfidence = _DEFAULT.min_confidence,
    as_json: flags.Json = False,
    misses: Annotated[
        Path | None, Option(metavar="OUT.html", help="Write a page of the photos that were missed.")
    ] = None,
    model: flags.Model = None,
) -> None:
    """Measure recognition on a table of image and building_id. An empty id means "unknown" is right."""
    if misses and misses.suffix.lower() not in (".html", ".htm"):
        raise InputError(misses, "the name of the page must end in .html")
    listed = read_queries(queries)
    with garosu.open(db, model=model) as database:
        with progress("Recognising") as on_progress:
            trials = run_trials(database, listed, not no_gps, radius, min_confidence, on_progress)
        known = {building.id for building in database.buildings() if building.descriptors}
        if absent := [q.building_id for q in listed if q.building_id and q.building_id not in known]:
            complain(
                f"note: {len(absent):,} of the queries show buildings with no views here, such as {absent[0]}"
            )
        scores = score(trials)
        if as_json:
            say_json(_as_json(asdict(scores)))
        else:
            _say_scores(scores)
        if misses:
            from garosu.evaluation.misses import page_of_misses

            with progress("Drawing misses") as on_progress:
                write_whole(misses, page_of_misses(database, trials, on_progress))
    for error in scores.errors:
        complain(f"error: {error}")
    if scores.errors:
        raise Exit(1)


def _as_json(value: object) -> object:
    if isinstance(value, dict):
        return {name.replace("_at_", "@"): _as_json(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_as_json(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value


def _say_scores(scores: Scores) -> None:
    def share(name: str) -> str:
        low, high = scores.intervals[name]
        return f"{getattr(scores, name):.3f} ({low:.3f} to {high:.3f})"

    rows = []
    if scores.queries:
        rows += [("queries", f"{scores.queries:,}, with 95% intervals")]
        rows += [(f"recall@{rank} by building", share(f"recall_at_{rank}")) for rank in RANKS]
        rows += [(f"recall@{rank} by views", share(f"view_recall_at_{rank}")) for rank in RANKS]
        rows += [('right and not "unknown"', share("answered")), ("wrong", share("wrong"))]
        rows += [('"unknown"', share("unknown"))]
    if scores.settled_by_geometry is not None:
        rows += [("settled by geometry", f"{scores.settled_by_geometry:.3f}")]
    if scores.strangers:
        rows += [("strangers given a building", f"{scores.strangers_answered} of {scores.strangers}")]
    say_table(rows)
    if scores.median_ms is not None:
        photos = scores.queries + scores.strangers - len(scores.errors)
        times = [(name, s.photos, s.median_ms, s.mean_ms, s.p95_ms) for name, s in scores.stages.items()]
        times += [("total", photos, scores.median_ms, scores.mean_ms or 0, scores.p95_ms or 0)]
        say()
        say_table(
            [
                ("ms", "photos", "median", "mean", "p95"),
                *((name, f"{count:,}", *(f"{ms:.1f}" for ms in spread)) for name, count, *spread in times),
            ]
        )
