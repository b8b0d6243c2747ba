"""Asks a database questions whose answers are known."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from garosu.captures.gather import Query
from garosu.errors import InputError
from garosu.geo import Position
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.search.segment import Key

Outcome = Literal["right", "wrong", "unknown", "unreadable"]
_QUERY = QueryOptions()


class Searchable(Protocol):
    """A database, embedded or remote, or a variant of the paper's."""

    def recognize(
        self,
        photo: Path,
        *,
        position: Position | None = ...,
        use_gps: bool = ...,
        radius_m: float = ...,
        min_confidence: float = ...,
    ) -> Answer: ...

    def views_of(self, building_id: str) -> list[Key]: ...


@dataclass(frozen=True, slots=True)
class Trial:
    query: Query
    answer: Answer | InputError
    right_views: frozenset[tuple[str, int]] = frozenset()
    """The paper's ground-truth list: the capture and index of each view of the query's building."""

    @property
    def named(self) -> str | None:
        return self.answer.building_id if isinstance(self.answer, Answer) else None

    @property
    def outcome(self) -> Outcome:
        """For a stranger, "unknown" is right."""
        if isinstance(self.answer, InputError):
            return "unreadable"
        return "right" if self.named == self.query.building_id else "wrong" if self.named else "unknown"

    def is_in_top(self, count: int) -> bool:
        ranked = self.answer.candidates[:count] if isinstance(self.answer, Answer) else ()
        return any(candidate.building_id == self.query.building_id for candidate in ranked)

    def has_view_in_top(self, count: int) -> bool:
        """The paper's measure. A view of two buildings is right for both, whichever of them matched."""
        ranked = self.answer.views[:count] if isinstance(self.answer, Answer) else ()
        truth = self.query.building_id
        return any(id_ == truth or (capture, view) in self.right_views for id_, capture, view in ranked)


def run_trials(
    database: Searchable,
    queries: Sequence[Query],
    use_gps: bool = True,
    radius_m: float = _QUERY.radius_m,
    min_confidence: float = _QUERY.min_confidence,
    on_progress: Progress = no_progress,
) -> list[Trial]:
    QueryOptions(radius_m=radius_m, min_confidence=min_confidence)
    right_views = {
        id_: frozenset((key.capture_id, key.view) for key in (database.views_of(id_) if id_ else ()))
        for id_ in {query.building_id for query in queries}
    }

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
        return Trial(query, answer, right_views[query.building_id])

    # A photo that is never sure runs every stage, so no timing includes loading the kernels or the model.
    with suppress(InputError):
        for query in queries[:1]:
            database.recognize(query.image, min_confidence=1)
    trials = []
    for trial in map_in_order(ask, queries):
        trials.append(trial)
        on_progress(len(trials), len(queries))
    return trials
