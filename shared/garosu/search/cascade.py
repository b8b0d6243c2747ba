"""The cascade: cheap evidence first, and more only while the answer is in doubt."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from garosu.arrays import F64
from garosu.captures.images import Picture
from garosu.features.extractor import FEWEST_KEYPOINTS
from garosu.profiles import Profile
from garosu.search.answer import Stage
from garosu.search.confidence import DISTRAT, FUSED, GEOMETRIC, cues_of
from garosu.search.inquiry import Inquiry
from garosu.search.options import WIDE_RADIUS_M, QueryOptions
from garosu.search.pooling import OWN_SCALE, PAPER_SCALE, Standing, pool
from garosu.search.protocols import VIEWS_PER_BUILDING, Area, Describer, Retriever, Verifier

_EVERY_VIEW = 2**31 - 1


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    """Where the evidence stands after one step."""

    standings: list[Standing]
    views: list[Standing]
    cues: F64
    confidence: float
    is_sure: bool
    stage: Stage
    area: Area | None
    timings_ms: dict[str, float]
    inquiry: Inquiry
    views_with_removed: Sequence[Standing] = ()


def first_area(photo: Picture, options: QueryOptions) -> Area | None:
    position = (options.position or photo.metadata.position) if options.use_gps else None
    return Area(position, options.radius_m) if position else None


def settle(verdicts: Iterable[Verdict], options: QueryOptions) -> Verdict | None:
    """The first that is sure, or else the last."""
    verdict = None
    for verdict in verdicts:
        if verdict.is_sure and verdict.confidence >= options.min_confidence:
            break
    return verdict


@dataclass(frozen=True, slots=True)
class Cascade:
    profile: Profile
    describer: Describer
    retriever: Retriever
    verifier: Verifier

    def verdicts(self, photo: Picture, options: QueryOptions) -> Iterator[Verdict]:
        """Each step runs only when its verdict is asked for. A blank photo, or no candidate, gives none."""
        inquiry = Inquiry(photo, self.describer, self.retriever, self.verifier)
        if inquiry.keypoint_count < FEWEST_KEYPOINTS:
            return
        areas = self._areas(first_area(photo, options))
        for number, area in enumerate(islice(areas, 1) if self.profile.paper else areas):
            for stage in self._steps(inquiry, area, options.top):
                # Once the last stage has run, a wider square is not judged without it.
                if (number == 0 or stage != "geometry") and (verdict := self._judge(inquiry, stage, area)):
                    yield verdict

    def _judge(self, inquiry: Inquiry, stage: Stage, area: Area | None) -> Verdict | None:
        """Removed buildings count as rivals, and are never listed."""
        scale = PAPER_SCALE if self.profile.paper else OWN_SCALE
        views = inquiry.ranked_views(scale)
        everyone = pool(views)
        counts = {s.key.building_id: self.retriever.views_of(s.key.building_id) for s in everyone}
        if not (live := [standing for standing in everyone if counts[standing.key.building_id]]):
            return None
        first = live[0]
        rivals = [standing for standing in everyone if standing is not first]
        cues = cues_of(first, rivals, counts[first.key.building_id], scale)
        calibration = DISTRAT if self.profile.paper else FUSED if stage == "learned" else GEOMETRIC
        live_views = [view for view in views if counts[view.key.building_id]]
        confidence = float(calibration.confidence(cues))
        is_sure = confidence >= self.profile.sure and not any(rival.is_twin_of(first) for rival in rivals[:1])
        return Verdict(
            live,
            live_views,
            cues,
            confidence,
            is_sure,
            stage,
            area,
            dict(inquiry.timings_ms),
            inquiry,
            views,
        )

    def _steps(self, inquiry: Inquiry, area: Area | None, top: int) -> Iterator[Stage]:
        if paper := self.profile.paper:
            inquiry.shortlist(area, paper.shortlist or _EVERY_VIEW)
            inquiry.verify_more(_EVERY_VIEW)
            yield "geometry"
            return
        inquiry.glance(area, max(self.profile.verified, VIEWS_PER_BUILDING * top))
        yield "geometry"
        inquiry.verify_more(self.profile.verified)
        yield "geometry"
        if inquiry.look_closer():
            yield "geometry"
        if self.profile.learned:
            inquiry.consult_learned(area)
            yield "learned"
        inquiry.look_again(area)
        last: Stage = "learned" if self.profile.learned else "second_look"
        yield last
        if inquiry.look_closer():
            yield last

    def _areas(self, first: Area | None) -> Iterator[Area | None]:
        """Each square that holds more views than the last; everywhere, if neither holds any."""
        found = 0
        if first:
            for area in (first, Area(first.centre, max(first.radius_m, WIDE_RADIUS_M))):
                if (near := self.retriever.count(area)) > found:
                    found = near
                    yield area
        if not found:
            yield None
