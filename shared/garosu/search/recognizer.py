"""From where the cascade stops to the answer that a user gets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from garosu.captures.images import Picture
from garosu.search.answer import Answer, Candidate
from garosu.search.cascade import Cascade, settle
from garosu.search.options import QueryOptions
from garosu.search.pooling import Standing
from garosu.search.segment import Key


@dataclass(frozen=True, slots=True)
class Recognizer(Cascade):
    facts: Callable[[str], dict[str, str]] = lambda building_id: {}

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer:
        verdict = settle(self.verdicts(photo, options), options)
        if verdict is None:
            return Answer(None, 0.0, (), "geometry", None, {})
        candidates = tuple(
            Candidate(
                s.key.building_id,
                s.score,
                s.key.capture_id,
                s.key.view,
                s.verification.inliers,
                self.facts(s.key.building_id),
            )
            for s in verdict.standings[: options.top]
        )
        return Answer(
            candidates[0].building_id if verdict.confidence >= options.min_confidence else None,
            verdict.confidence,
            candidates,
            verdict.stage,
            verdict.area.radius_m if verdict.area else None,
            verdict.timings_ms,
            _distinct_views(verdict.views, options.top),
        )


def _distinct_views(ranked: Iterable[Standing], count: int) -> tuple[Key, ...]:
    """A view of two buildings has two descriptors, and takes the place of the better."""
    best: dict[tuple[str, int], Key] = {}
    for view in ranked:
        if len(best) == count:
            break
        best.setdefault((view.key.capture_id, view.key.view), view.key)
    return tuple(best.values())
