"""The variants that the paper compares, as databases in memory that derive from one extraction."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from garosu.arrays import U8, Bools
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.captures.panorama import resolve_pose
from garosu.captures.views import PlacedPanorama, ViewOptions, cut_views
from garosu.errors import InputError
from garosu.features.descriptor import Descriptor
from garosu.features.extractor import FEWEST_KEYPOINTS, Extractor, descriptor_of
from garosu.features.paper.blobs import LogBlobs
from garosu.features.paper.coder import PaperCoder
from garosu.features.paper.tables import PaperTables
from garosu.geo import Position
from garosu.profiles import PaperOptions, Profile
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.search.recognizer import Recognizer
from garosu.search.segment import Key, Row, segment_in_memory
from garosu.search.stack import Part, Stack
from garosu.site.building import Building

NO_BUILDING = "(no building)"
"""The id of a view that shows none."""
RIGHT_SHARE = 0.25
"""A view is a right answer for each building that fills more of it than this, whatever tau is."""
_QUERY = QueryOptions()


@dataclass(frozen=True, slots=True, eq=False)
class ExtractedView:
    capture_id: str
    index: int
    position: Position
    shares: dict[str, float]
    """Equation 1: how much of the view each building fills."""
    descriptors: dict[PaperOptions, list[Descriptor]]
    """By the options that decide them, which variants may have in common."""

    def is_kept(self, tau: float | None) -> bool:
        """Equation 3."""
        return tau is None or max(self.shares.values(), default=0) > tau


def extract_views(
    panorama: Capture,
    buildings: Sequence[Building],
    variants: Collection[PaperOptions],
    tables: bytes | None = None,
) -> list[ExtractedView]:
    """All 36 views. Each is cut, and its keypoints are detected and described, once for every variant."""
    picture = open_picture(panorama.image)
    pose, trained = resolve_pose(panorama, picture), PaperTables.from_bytes(tables or PaperTables.read())
    views = []
    for index, gray, masks in _every_view(picture, pose, buildings):
        shares = {id_: int(np.count_nonzero(mask)) / mask.size for id_, mask in masks.items()}
        view, blobs = (
            ExtractedView(panorama.id or picture.name, index, pose.position, shares, {}),
            LogBlobs(gray),
        )
        for options in dict.fromkeys(_extraction_of(each) for each in variants if view.is_kept(each.tau)):
            coder, subjects = PaperCoder(options, trained), _subjects(options, masks, shares)
            view.descriptors[options] = [
                descriptor_of(building_id, index, features, mask)
                for building_id, mask in subjects.items()
                if len((features := coder.reference(blobs, mask)).local.points) >= FEWEST_KEYPOINTS
            ]
        views.append(view)
    return views


def _every_view(
    picture: Picture, pose: Pose, buildings: Sequence[Building]
) -> Iterator[tuple[int, U8, dict[str, Bools]]]:
    options, bare = ViewOptions(tau=0), PlacedPanorama(picture, pose, [])
    cut = {view.index: view for view in cut_views(picture, pose, buildings, options=options).views}
    for index, (pitch_deg, yaw_deg) in enumerate(options.directions_deg):
        if view := cut.get(index):
            yield index, view.gray, view.masks
        else:
            yield index, bare.gray(options.camera, yaw_deg, pitch_deg), {}


def _extraction_of(options: PaperOptions) -> PaperOptions:
    """Without the options that only choose among finished descriptors."""
    return replace(options, shortlist=None, tau=options.tau if options.selection == "per_building" else None)


def _subjects(
    options: PaperOptions, masks: dict[str, Bools], shares: dict[str, float]
) -> dict[str, Bools | None]:
    """What gets a descriptor. One of a whole view takes the id of the building that fills most of it."""
    if options.selection == "per_building":
        return {id_: mask for id_, mask in masks.items() if shares[id_] > (options.tau or 0)}
    dominant = max(shares, key=shares.__getitem__, default=NO_BUILDING)
    if options.selection == "on_buildings":
        return {dominant: np.logical_or.reduce(list(masks.values()))} if masks else {}
    return {dominant: None}


def right_views(views: Iterable[ExtractedView]) -> dict[str, list[Key]]:
    """The paper's ground-truth list of each building."""
    found = defaultdict(list)
    for view in views:
        for building_id, share in view.shares.items():
            if share > RIGHT_SHARE:
                found[building_id].append(Key(building_id, view.capture_id, view.index))
    return dict(found)


class VariantDatabase:
    """Stands in for a `Database` in `run_trials`. R, or no GPS, is chosen there."""

    def __init__(
        self, views: Sequence[ExtractedView], options: PaperOptions, tables: bytes | None = None
    ) -> None:
        kept, extraction = [view for view in views if view.is_kept(options.tau)], _extraction_of(options)
        if not all(extraction in view.descriptors for view in kept):
            raise InputError(options, "is not among the variants that these views were extracted for")
        rows = [Row(v.capture_id, 0, v.position, each) for v in kept for each in v.descriptors[extraction]]
        self.stack = Stack([Part.whole(segment_in_memory(rows))] if rows else [])
        self.kept_views = len(kept)
        self._right_views = right_views(views)
        profile = Profile("paper", paper=options)
        extractor = Extractor(profile, tables or PaperTables.read())
        self._recognizer = Recognizer(profile, extractor, self.stack, self.stack)

    def recognize(
        self,
        photo: Path,
        *,
        position: Position | None = None,
        use_gps: bool = True,
        radius_m: float = _QUERY.radius_m,
        min_confidence: float = _QUERY.min_confidence,
    ) -> Answer:
        start = time.perf_counter()
        options = QueryOptions(position, use_gps, radius_m, min_confidence=min_confidence)
        answer = self._recognizer.recognize(open_picture(photo), options)
        return replace(answer, timings_ms=answer.timings_ms | {"total": 1e3 * (time.perf_counter() - start)})

    def views_of(self, building_id: str) -> list[Key]:
        """Its ground-truth list, which is the same for every variant."""
        return self._right_views.get(building_id, [])
