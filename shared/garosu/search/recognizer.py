"""The cascade: cheap evidence first, and more only while the answer is in doubt."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from garosu.arrays import F64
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

SURE = 0.9
"""At this confidence the cascade stops."""


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    """Where the evidence stands after one step."""

    standings: list[Standing]
    cues: F64
    confidence: float
    stage: Stage
    area: Area | None
    timings_ms: dict[str, float]


def settle(verdicts: Iterable[Verdict], options: QueryOptions) -> Verdict | None:
    """The first that is sure, or else the last."""
    verdict = None
    for verdict in verdicts:
        if verdict.confidence >= max(SURE, options.min_confidence):
            break
    return verdict


@dataclass(frozen=True, slots=True)
class Recognizer:
    profile: Profile
    describer: Describer
    retriever: Retriever
    verifier: Verifier

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer:
        verdict = settle(self.verdicts(photo, options), options)
        if verdict is None:
            return Answer(None, 0.0, (), "geometry", None, {})
        candidates = tuple(
            Candidate(s.key.building_id, s.score, s.key.capture_id, s.key.view, s.verification.inliers)
            for s in verdict.standings[: options.top]
        )
        return Answer(
            candidates[0].building_id if verdict.confidence >= options.min_confidence else None,
            verdict.confidence,
            candidates,
            verdict.stage,
            verdict.area.radius_m if verdict.area else None,
            verdict.timings_ms,
        )

    def verdicts(self, photo: Picture, options: QueryOptions) -> Iterator[Verdict]:
        """Each step runs only when its verdict is asked for. A blank photo, or no candidate, gives none."""
        inquiry = Inquiry(photo, self.describer, self.retriever, self.verifier)
        if inquiry.keypoint_count < FEWEST_KEYPOINTS:
            return
        position = (options.position or photo.metadata.position) if options.use_gps else None
        for number, area in enumerate(self._areas(position, options.radius_m)):
            for stage in self._steps(inquiry, area, options.top):
                # Once the last stage has run, a wider square is not judged without it.
                if (number == 0 or stage != "geometry") and (verdict := self._judge(inquiry, stage, area)):
                    yield verdict

    def _judge(self, inquiry: Inquiry, stage: Stage, area: Area | None) -> Verdict | None:
        """Removed buildings count as rivals, and are never listed."""
        everyone = inquiry.standings()
        views = [self.retriever.views_of(standing.key.building_id) for standing in everyone]
        live = [(standing, count) for standing, count in zip(everyone, views, strict=True) if count]
        if not live:
            return None
        first, first_views = live[0]
        cues = cues_of([first, *(standing for standing in everyone if standing is not first)], first_views)
        confidence = float((FUSED if stage == "learned" else GEOMETRIC).confidence(cues))
        return Verdict(
            [standing for standing, _ in live], cues, confidence, stage, area, dict(inquiry.timings_ms)
        )

    def _steps(self, inquiry: Inquiry, area: Area | None, top: int) -> Iterator[Stage]:
        inquiry.glance(area, max(self.profile.verified, VIEWS_PER_BUILDING * top))
        yield "geometry"
        inquiry.verify_more(self.profile.verified)
        yield "geometry"
        if self.profile.learned:
            inquiry.consult_learned(area)
            yield "learned"
        else:
            inquiry.look_again(area)
            yield "second_look"

    def _areas(self, position: Position | None, radius_m: float) -> Iterator[Area | None]:
        """Each square that holds more views than the last; everywhere, if neither holds any."""
        found = 0
        if position:
            for area in (Area(position, radius_m), Area(position, max(radius_m, WIDE_RADIUS_M))):
                if (near := self.retriever.count(area)) > found:
                    found = near
                    yield area
        if not found and self.retriever.count(None):
            yield None
