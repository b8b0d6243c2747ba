"""Counts what a set of trials came to."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from garosu.errors import InputError
from garosu.evaluation.intervals import interval_of
from garosu.evaluation.trials import Trial
from garosu.search.answer import Answer

RANKS = (1, 3, 5)
_MEASURES: dict[str, Callable[[Trial], bool]] = {
    "recall_at_1": lambda trial: trial.is_in_top(1),
    "recall_at_3": lambda trial: trial.is_in_top(3),
    "recall_at_5": lambda trial: trial.is_in_top(5),
    "view_recall_at_1": lambda trial: trial.has_view_in_top(1),
    "view_recall_at_3": lambda trial: trial.has_view_in_top(3),
    "view_recall_at_5": lambda trial: trial.has_view_in_top(5),
    "answered": lambda trial: trial.outcome == "right",
    "wrong": lambda trial: trial.outcome == "wrong",
    "unknown": lambda trial: trial.outcome == "unknown",
}


@dataclass(frozen=True, slots=True)
class StageTime:
    """Over the photos that ran the stage."""

    photos: int
    median_ms: float
    mean_ms: float
    p95_ms: float


@dataclass(frozen=True, slots=True)
class Scores:
    """Shares are of the queries that have a building, and None without any. An unreadable one is a miss."""

    queries: int
    recall_at_1: float | None
    recall_at_3: float | None
    recall_at_5: float | None
    view_recall_at_1: float | None
    view_recall_at_3: float | None
    view_recall_at_5: float | None
    answered: float | None
    """Right, and not "unknown"."""
    wrong: float | None
    unknown: float | None
    intervals: dict[str, tuple[float, float]]
    """At 95%, for each of the shares above, by its name."""
    strangers: int
    """Queries whose right answer is "unknown"."""
    strangers_answered: int
    strangers_unknown: float | None
    """The share of them that got it."""
    settled_by_geometry: float | None
    median_ms: float | None
    mean_ms: float | None
    p95_ms: float | None
    stages: dict[str, StageTime]
    errors: list[str]


def score(trials: Sequence[Trial]) -> Scores:
    known = [trial for trial in trials if trial.query.building_id is not None]
    strangers = [trial for trial in trials if trial.query.building_id is None]
    answers = [trial.answer for trial in trials if isinstance(trial.answer, Answer)]
    buildings = [trial.query.building_id or "" for trial in known]
    results = {name: [measure(trial) for trial in known] for name, measure in _MEASURES.items()}
    stages = _stage_times(answers)
    total = stages.pop("total", None)
    return Scores(
        queries=len(known),
        **{name: _mean(found) for name, found in results.items()},
        intervals={name: interval_of(found, buildings) for name, found in results.items() if found},
        strangers=len(strangers),
        strangers_answered=sum(trial.outcome == "wrong" for trial in strangers),
        strangers_unknown=_mean([trial.outcome == "right" for trial in strangers]),
        settled_by_geometry=_mean([answer.stage == "geometry" for answer in answers]),
        median_ms=total.median_ms if total else None,
        mean_ms=total.mean_ms if total else None,
        p95_ms=total.p95_ms if total else None,
        stages=stages,
        errors=[str(trial.answer) for trial in trials if isinstance(trial.answer, InputError)],
    )


def _stage_times(answers: Sequence[Answer]) -> dict[str, StageTime]:
    times_ms = defaultdict(list)
    for answer in answers:
        for stage, ms in answer.timings_ms.items():
            times_ms[stage].append(ms)
    return {
        stage: StageTime(len(ms), float(np.median(ms)), float(np.mean(ms)), float(np.percentile(ms, 95)))
        for stage, ms in times_ms.items()
    }


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if values else None
