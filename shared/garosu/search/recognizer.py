"""From where the cascade stops to the answer that a user gets."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from garosu.captures.images import Picture
from garosu.search.answer import Answer, BuildingInPhoto, CameraPose, Candidate
from garosu.search.cascade import Cascade, Verdict, settle
from garosu.search.options import QueryOptions
from garosu.search.pooling import OWN_SCALE, Standing
from garosu.search.scene import read_scene
from garosu.search.segment import Key

_THOROUGH_VIEWS = 64


@dataclass(frozen=True, slots=True)
class Recognizer(Cascade):
    facts: Callable[[str], dict[str, str]] = lambda building_id: {}

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer:
        verdict = settle(self.verdicts(photo, options), options)
        if verdict is None:
            return Answer(None, 0.0, (), "geometry", None, {})
        listed = verdict.standings[: options.top]
        facts = {standing.key.building_id: self.facts(standing.key.building_id) for standing in listed}
        timings_ms, start = verdict.timings_ms, time.perf_counter()
        named = verdict.standings[0].key.building_id if verdict.confidence >= options.min_confidence else None
        buildings, camera = (
            self._scene(named, verdict, photo, options, facts) if named is not None else ((), None)
        )
        if buildings:
            timings_ms = timings_ms | {"scene": 1e3 * (time.perf_counter() - start)}
        outlines = {building.building_id: building.outline for building in buildings}
        candidates = tuple(
            Candidate(
                s.key.building_id,
                s.score,
                s.key.capture_id,
                s.key.view,
                s.verification.inliers,
                facts[s.key.building_id],
                outlines.get(s.key.building_id),
            )
            for s in listed
        )
        return Answer(
            named,
            verdict.confidence,
            candidates,
            verdict.stage,
            verdict.area.radius_m if verdict.area else None,
            timings_ms,
            _distinct_views(verdict.views, options.top),
            buildings,
            camera,
        )

    def _scene(
        self,
        named: str,
        verdict: Verdict,
        photo: Picture,
        options: QueryOptions,
        facts: Mapping[str, dict[str, str]],
    ) -> tuple[tuple[BuildingInPhoto, ...], CameraPose | None]:
        """Removed buildings claim their pixels, so that no look-alike does, and are never listed."""
        inquiry, views = verdict.inquiry, verdict.views_with_removed
        if options.thorough and not self.profile.paper:
            inquiry.shortlist(verdict.area, _THOROUGH_VIEWS)
            inquiry.verify_more(_THOROUGH_VIEWS)
            views = inquiry.ranked_views(OWN_SCALE)
        scene = read_scene(named, views, photo, inquiry.photo_size)
        buildings = tuple(
            BuildingInPhoto(id_, outline, share, facts[id_] if id_ in facts else self.facts(id_))
            for id_, (outline, share) in scene.outlines.items()
            if id_ in facts or self.retriever.views_of(id_)
        )
        return buildings, scene.camera


def _distinct_views(ranked: Iterable[Standing], count: int) -> tuple[Key, ...]:
    """A view of two buildings has two descriptors, and takes the place of the better."""
    best: dict[tuple[str, int], Key] = {}
    for view in ranked:
        if len(best) == count:
            break
        best.setdefault((view.key.capture_id, view.key.view), view.key)
    return tuple(best.values())
