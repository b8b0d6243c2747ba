"""The cascade: cheap evidence first, and more only while the answer is in doubt."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from garosu.captures.images import Picture
from garosu.features.extractor import FEWEST_KEYPOINTS
from garosu.geo import Position
from garosu.profiles import Profile
from garosu.search.answer import Answer, Candidate, Stage
from garosu.search.confidence import FUSED, GEOMETRIC, cues_of
from garosu.search.inquiry import Inquiry
from garosu.search.options import WIDE_RADIUS_M, QueryOptions
from garosu.search.pooling import Standing
from garosu.search.protocols import Area, Describer, Retriever, Verifier
from garosu.search.stack import VIEWS_PER_BUILDING

SURE = 0.97
"""At this confidence the cascade stops."""


@dataclass(frozen=True, slots=True)
class Verdict:
    standings: list[Standing]
    confidence: float
    stage: Stage
    area: Area | None


@dataclass(frozen=True, slots=True)
class Recognizer:
    profile: Profile
    describer: Describer
    retriever: Retriever
    verifier: Verifier

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer:
        start = time.perf_counter()
        inquiry = Inquiry(photo, self.describer, self.retriever, self.verifier)
        position = (options.position or photo.metadata.position) if options.use_gps else None
        verdict = Verdict([], 0.0, "geometry", None)
        if inquiry.keypoint_count >= FEWEST_KEYPOINTS:
            for verdict in self._verdicts(inquiry, position, options):
                if verdict.confidence >= max(SURE, options.min_confidence):
                    break
        candidates = tuple(
            Candidate(s.key.building_id, s.score, s.key.capture_id, s.key.view, s.verification.inliers)
            for s in verdict.standings[: options.top]
        )
        return Answer(
            candidates[0].building_id
            if candidates and verdict.confidence >= options.min_confidence
            else None,
            verdict.confidence,
            candidates,
            verdict.stage,
            verdict.area.radius_m if verdict.area else None,
            {**inquiry.timings_ms, "total": 1e3 * (time.perf_counter() - start)},
        )

    def _verdicts(
        self, inquiry: Inquiry, position: Position | None, options: QueryOptions
    ) -> Iterator[Verdict]:
        stage: Stage = "geometry"

        def verdict() -> Verdict:
            standings = inquiry.standings()
            calibration = FUSED if stage == "learned" else GEOMETRIC
            return Verdict(standings, float(calibration.confidence(cues_of(standings, views))), stage, area)

        for area, views in self._areas(position, options.radius_m):  # noqa: B007 (read by `verdict`)
            inquiry.glance(area, max(self.profile.verified, VIEWS_PER_BUILDING * options.top))
            # Once the learned stage has run, new views are not judged without it.
            if stage == "geometry":
                yield verdict()
            inquiry.verify_more(self.profile.verified)
            if stage == "geometry":
                yield verdict()
            if self.profile.learned:
                inquiry.consult_learned(area)
                stage = "learned"
            else:
                inquiry.look_again(area)
                stage = "second_look"
            yield verdict()

    def _areas(self, position: Position | None, radius_m: float) -> Iterator[tuple[Area | None, int]]:
        """Each square that holds more than the last, with its candidates; everywhere, if none holds any."""
        found = 0
        if position:
            for area in (Area(position, radius_m), Area(position, max(radius_m, WIDE_RADIUS_M))):
                views, near = self.retriever.count(area)
                if near > found:
                    found = near
                    yield area, views
        if not found and (views := self.retriever.count(None)[0]):
            yield None, views
