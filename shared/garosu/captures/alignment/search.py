"""The offset that best lays the site on the image, and how clearly each part of it beats its rivals."""

from dataclasses import dataclass

import numpy as np

from garosu.arrays import F32
from garosu.captures.alignment.evidence import COLUMN_DEG, COLUMNS, Evidence
from garosu.captures.alignment.outline import Outline, Sight
from garosu.captures.alignment.scores import TURNS_DEG, corner_scores, roof_scores, wall_scores

REACH_M, REACH_UP_M, REACH_DEG = 6.5, 6.0, 15.0

_STEP_M, _STEP_UP_M = 0.5, 1.0
_RADIUS_M = REACH_M + _STEP_M
_LIFTS_M = np.arange(-REACH_UP_M, REACH_UP_M + _STEP_UP_M, _STEP_UP_M, dtype=np.float32)
# A roof that the site puts in the sky counts against a pose. A hidden one does not: trees hide roofs.
_SKY_WEIGHT = 0.5
# At a true pose, these make the three cues about equal.
_WALL_WEIGHT, _CORNER_WEIGHT = 3.0, 0.4
# A pose this far from the best is another reading of the image, and not the same one blurred.
_RIVAL_DEG, _RIVAL_M, _RIVAL_UP_M = 2.5, 2.0, 3.0


@dataclass(frozen=True, slots=True)
class Contest:
    """For one part of an offset, such as its turn. Both are shares of the score of the best pose."""

    gain: float
    """Over the best pose that leaves this part as given."""
    lead: float
    """Over the best pose in which this part is clearly another."""


@dataclass(frozen=True, slots=True)
class Agreement:
    """Each cue's score, for each degree of the horizon that has the site's buildings."""

    skyline: float
    sky: float
    """Where the site has a building, and the image sky."""
    corners: float
    walls: float
    corners_backwards: float
    """The most that they reach with the heading half a turn more."""


@dataclass(frozen=True, slots=True)
class Match:
    turn_deg: float
    east_m: float
    north_m: float
    up_m: float
    span_deg: float
    """How much of the horizon has the site's buildings."""
    agreement: Agreement
    turn: Contest
    move: Contest
    lift: Contest
    turn_by_walls: Contest
    move_by_corners: Contest
    """Second opinions, which wrong heights cannot mislead."""


def best_match(evidence: Evidence, triangles: F32) -> Match:
    """For (T, 3, 3) triangles, in metres east, north and up of the given camera."""
    outline = Outline.of(triangles, _disc(_RADIUS_M, _RADIUS_M / 2))
    eyes = _disc(_RADIUS_M, _STEP_M)
    sights = outline.seen_from(eyes)
    scores, corners, _ = _scores(evidence, sights, _LIFTS_M)
    eye, lift, _ = np.unravel_index(scores.argmax(), scores.shape)

    near_eyes = eyes[eye] + _disc(_STEP_M, _STEP_M / 4)
    near_lifts_m = _LIFTS_M[lift] + np.linspace(-_STEP_UP_M, _STEP_UP_M, 9, dtype=np.float32)
    near, near_corners, near_walls = _scores(evidence, outline.seen_from(near_eyes), near_lifts_m)
    eye, lift, turn = np.unravel_index(near.argmax(), near.shape)
    place, up_m, turn_deg = near_eyes[eye], near_lifts_m[lift], TURNS_DEG[turn]

    sight = outline.seen_from(place[None])
    span_deg = COLUMN_DEG * int(np.count_nonzero(sight.roof_out_m[0, evidence.present]))
    roofs = (roof_scores(table, sight, up_m[None])[0, 0, turn] for table in (evidence.skyline, evidence.sky))
    same_turns = abs(TURNS_DEG - turn_deg) <= 2 * COLUMN_DEG
    backwards = corner_scores(np.roll(evidence.corners, COLUMNS // 2, axis=1), sights)[:, same_turns].max()
    cues = *roofs, near_corners[eye, turn], near_walls[eye, turn], backwards
    return Match(
        float(turn_deg + COLUMN_DEG * _peak_offset(near[eye, lift], int(turn))),
        float(place[0]),
        float(place[1]),
        float(up_m),
        span_deg,
        Agreement(*(float(score) / max(span_deg, 1) for score in cues)),
        _contest(scores.max(axis=(0, 1)), TURNS_DEG[:, None], turn_deg, COLUMN_DEG, _RIVAL_DEG),
        _contest(scores.max(axis=(1, 2)), eyes, place, _STEP_M, _RIVAL_M),
        _contest(scores.max(axis=(0, 2)), _LIFTS_M[:, None], up_m, _STEP_UP_M / 2, _RIVAL_UP_M),
        _contest(near_walls[eye], TURNS_DEG[:, None], turn_deg, COLUMN_DEG, _RIVAL_DEG),
        _contest(corners[:, same_turns].max(axis=1), eyes, place, _STEP_M, _RIVAL_M),
    )


def _scores(evidence: Evidence, sight: Sight, lifts_m: F32) -> tuple[F32, F32, F32]:
    """Of all cues, (eyes, lifts, turns); then of the corners and of the walls, (eyes, turns)."""
    roofs = roof_scores(evidence.skyline - _SKY_WEIGHT * evidence.sky, sight, lifts_m)
    corners, walls = corner_scores(evidence.corners, sight), wall_scores(evidence.walls, sight)
    return roofs + (_CORNER_WEIGHT * corners + _WALL_WEIGHT * walls)[:, None], corners, walls


def _contest(scores: F32, values: F32, found: F32, same_within: float, rival_beyond: float) -> Contest:
    """From the best score for each of a part's (N, D) values."""
    from_found, from_given = (np.linalg.norm(values - value, axis=1) for value in (found, 0))
    best = scores[from_found <= max(same_within, from_found.min())].max()
    others = scores[from_given <= same_within].max(), scores[from_found >= rival_beyond].max()
    return Contest(*(float((best - other) / max(best, 1)) for other in others))


def _disc(radius_m: float, step_m: float) -> F32:
    """(N, 2) points of a grid, 0 among them."""
    side = np.linspace(-radius_m, radius_m, 2 * round(radius_m / step_m) + 1, dtype=np.float32)
    points = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    return points[np.hypot(*points.T) <= radius_m]


def _peak_offset(values: F32, peak: int) -> float:
    """Of the parabola through a maximum and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, top, after = values[peak - 1 : peak + 2].tolist()
    return (after - before) / max(2 * (2 * top - before - after), 1e-6)
