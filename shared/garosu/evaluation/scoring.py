"""Asks a database questions whose answers are known, and counts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from garosu.captures.gather import Query
from garosu.database import Database
from garosu.errors import InputError
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions

_QUERY = QueryOptions()


@dataclass(frozen=True, slots=True)
class Trial:
    query: Query
    answer: Answer | InputError

    @property
    def named(self) -> str | None:
        return self.answer.building_id if isinstance(self.answer, Answer) else None

    def is_in_top(self, count: int) -> bool:
        ranked = self.answer.candidates[:count] if isinstance(self.answer, Answer) else ()
        return any(candidate.building_id == self.query.building_id for candidate in ranked)


@dataclass(frozen=True, slots=True)
class Scores:
    """Shares are of the queries that have a building, and None without any. An unreadable one is a miss."""

    queries: int
    recall_at_1: float | None
    recall_at_5: float | None
    answered: float | None
    """Right, and not "unknown"."""
    wrong: float | None
    unknown: float | None
    strangers: int
    """Queries whose right answer is "unknown"."""
    strangers_answered: int
    settled_by_geometry: float | None
    median_ms: float | None
    mean_ms: float | None
    p95_ms: float | None
    errors: list[str]


def run_trials(
    database: Database,
    queries: Sequence[Query],
    use_gps: bool = True,
    radius_m: float = _QUERY.radius_m,
    min_confidence: float = _QUERY.min_confidence,
    on_progress: Progress = no_progress,
) -> list[Trial]:
    QueryOptions(radius_m=radius_m, min_confidence=min_confidence)

    def ask(query: Query) -> Trial:
        try:
            answer = database.recognize(
                query.image,
                position=query.position,
                use_gps=use_gps,
                radius_m=radius_m,
                min_confidence=min_confidence,
            )
        except InputError as error:
            return Trial(query, error)
        return Trial(query, answer)

    # A photo that is never sure runs every stage, so no timing includes loading the kernels or the model.
    with suppress(InputError):
        for query in queries[:1]:
            database.recognize(query.image, min_confidence=1)
    trials = []
    for trial in map_in_order(ask, queries):
        trials.append(trial)
        on_progress(len(trials), len(queries))
    return trials


def score(trials: Sequence[Trial]) -> Scores:
    known = [trial for trial in trials if trial.query.building_id is not None]
    strangers = [trial for trial in trials if trial.query.building_id is None]
    answers = [trial.answer for trial in trials if isinstance(trial.answer, Answer)]
    times_ms = [answer.timings_ms["total"] for answer in answers]
    return Scores(
        queries=len(known),
        recall_at_1=_mean([trial.is_in_top(1) for trial in known]),
        recall_at_5=_mean([trial.is_in_top(5) for trial in known]),
        answered=_mean([trial.named == trial.query.building_id for trial in known]),
        wrong=_mean([trial.named not in (None, trial.query.building_id) for trial in known]),
        unknown=_mean([isinstance(trial.answer, Answer) and trial.named is None for trial in known]),
        strangers=len(strangers),
        strangers_answered=sum(trial.named is not None for trial in strangers),
        settled_by_geometry=_mean([answer.stage == "geometry" for answer in answers]),
        median_ms=float(np.median(times_ms)) if answers else None,
        mean_ms=_mean(times_ms),
        p95_ms=float(np.percentile(times_ms, 95)) if answers else None,
        errors=[str(trial.answer) for trial in trials if isinstance(trial.answer, InputError)],
    )


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
