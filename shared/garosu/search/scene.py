"""What else a recognised photo tells: the buildings in it, and the camera that took it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from garosu.arrays import F32, F64
from garosu.captures.images import Picture
from garosu.search.answer import CameraPose
from garosu.search.camera import Fit, fit_camera
from garosu.search.outline import FEWEST_INLIERS, NO_OUTLINE, Sheet, hull_of, photo_from_view
from garosu.search.pooling import Standing
from garosu.search.shapes import Shapes
from garosu.search.verification import CHANCE_SCORE, Verification
from garosu.search.walls import view_from_world

_WITNESS_SUPPORT = 2.5 * CHANCE_SCORE
"""For a view to have a say in the camera, where the others check it."""
_NEIGHBOUR_SUPPORT = 4 * CHANCE_SCORE
"""For a view to name a building by itself."""
_MOST_TAKEN = 0.3
"""Of a neighbour's inliers. With more on a better match's pixels, it is a look-alike of that."""
_MOST_HIDDEN = 0.7
"""Of what matched. A camera that sees other walls there is wrong: a crop's can land across the street."""
_LEAST_SHARE = 0.02
_NEAR_M = 60.0
"""What a panorama further from the camera saw is likely to be hidden by walls that none has told of."""


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    outlines: dict[str, tuple[F32, float]]
    """Corners and share of the photo: the named building, then the rest by share, removed ones too."""
    camera: CameraPose | None


def read_scene(named: str, views: Sequence[Standing], photo: Picture, photo_size: tuple[int, int]) -> Scene:
    """The named building's best view claims its pixels first, and then the others' claim what is left."""
    matched = sorted(
        (view for view in views if len(view.verification.inliers) >= FEWEST_INLIERS),
        key=lambda view: (view.key.building_id != named, -view.verification.support, view.key),
    )
    if not matched or matched[0].key.building_id != named:
        return Scene({named: (NO_OUTLINE, 0.0)}, None)
    sheet, best = Sheet(photo_size), matched[0]
    witnesses = [view for view in matched if view.is_of_panorama and _has(view, _WITNESS_SUPPORT, best)]
    fit, may_fit = None, True
    for view in matched:
        found, is_named = view.verification, view.key.building_id == named
        is_new = _has(view, _NEIGHBOUR_SUPPORT, best) and view.key.building_id not in sheet
        if not is_new or (view is not best and _share_taken(sheet, view) > _MOST_TAKEN):
            continue
        if not view.is_of_panorama:
            _claim_masks(sheet, found)
        elif may_fit:
            # Once only: a panorama that disagrees with this one shows a look-alike.
            may_fit, others = False, (other for other in witnesses if other is not view)
            found_fit, tried = (
                fit_camera([view, *others], photo_size, photo.metadata.focal_35mm),
                sheet.copy(),
            )
            if found_fit:
                _claim_walls(tried, found_fit.eyes, found_fit.photo_from_world)
                _claim_walls(tried, _bystanders(found_fit, matched), found_fit.photo_from_world)
            if found_fit and _share_taken(tried, view) <= _MOST_HIDDEN:
                fit, sheet = found_fit, tried
            elif is_named:
                _claim_own_walls(sheet, view)
        if is_named and named not in sheet:
            sheet.claim_one(named, hull_of(found.inliers))

    outlines = sheet.outlines()
    first = {named: outlines.pop(named, (NO_OUTLINE, 0.0))}
    ranked = sorted(outlines.items(), key=lambda item: (-item[1][1], item[0]))
    return Scene(first | {id_: o for id_, o in ranked if o[1] >= _LEAST_SHARE}, fit.pose if fit else None)


def _has(view: Standing, support: float, best: Standing) -> bool:
    return view is best or view.verification.support >= support


def _share_taken(sheet: Sheet, view: Standing) -> float:
    return sheet.share_taken(view.verification.inliers[:, :2], view.key.building_id)


def _claim_masks(sheet: Sheet, found: Verification) -> None:
    """Every building in a reference photo, as if all were in the plane that matched."""
    if shapes := found.shapes:
        sheet.claim(
            shapes.building_ids, shapes.corner_counts, shapes.corners @ photo_from_view(found.inliers).T
        )


def _claim_own_walls(sheet: Sheet, view: Standing) -> None:
    """No camera explains a cropped or warped photo, but the plane that matched can still be carried."""
    (building_id, _, number), found = view.key, view.verification
    assert found.shapes
    own = found.shapes.corners.reshape(-1, 4, 3)[[id_ == building_id for id_ in found.shapes.building_ids]]
    photo_from_world = photo_from_view(found.inliers) @ view_from_world(number)
    sheet.claim([building_id] * len(own), [4] * len(own), own.reshape(-1, 3) @ photo_from_world.T)


def _bystanders(fit: Fit, views: Sequence[Standing]) -> dict[Shapes, F64]:
    """Once the camera is known, any panorama near it can say what stands there, whether it agrees or not."""
    each = dict.fromkeys(view.verification.shapes for view in views if fit.pose)
    eyes = {s: fit.eye_from(s.panorama) for s in each if s and s.panorama and s not in fit.eyes}
    return {shapes: eye for shapes, eye in eyes.items() if math.hypot(*eye) < _NEAR_M}


def _claim_walls(sheet: Sheet, eyes: Mapping[Shapes, F64], photo_from_world: F64) -> None:
    if eyes:
        building_ids = [building_id for shapes in eyes for building_id in shapes.building_ids]
        walls = np.concatenate([shapes.corners - eye for shapes, eye in eyes.items()]).reshape(-1, 4, 3)
        order = np.argsort(np.hypot(*(walls[:, 0] + walls[:, 1]).T[:2]), kind="stable")
        corners = walls[order].reshape(-1, 3) @ photo_from_world.T
        sheet.claim([building_ids[n] for n in order.tolist()], [4] * len(order), corners)
